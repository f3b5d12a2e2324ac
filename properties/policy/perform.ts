/** The model's operations, carried out by the shipped code. Each owner has its own state folder. */
import { dirname } from "node:path";
import { callExport } from "../../fuzz/module/in-process.js";
import { makeFolder, syncFolder } from "../../impl/durable/folders.js";
import { readFile } from "../../impl/durable/read.js";
import { closing } from "../../impl/durable/steps.js";
import { writeAtomic } from "../../impl/durable/write-atomic.js";
import { stageAt } from "../../impl/durable/write.js";
import { harden } from "../../impl/policy/claude-code/harden.js";
import { preview, status } from "../../impl/policy/inspect.js";
import type { Install } from "../../impl/policy/job.js";
import { merge, mergeAndPurge } from "../../impl/policy/merge.js";
import type { Report } from "../../impl/policy/report.js";
import { resolveInstall } from "../../impl/policy/resolve.js";
import * as sys from "../../impl/sys/calls.js";
import { afterCommit, HoldfastError } from "../../impl/sys/errors.js";
import { contentFrom, entriesOf, type Content, type Name, type Operation, type Result } from "../../model/policy.js";
import type { Call, Op } from "../../spec/syscalls.js";
import { tamper } from "../tamper.js";
import { contentOf, COPY, FILES, policyOf, PRIVATE, SECRET, textOf, type Merging } from "./contents.js";

export const manifestOf = (owner: string): string => `${owner}/ownership.json`;
export const logOf = (owner: string): string => `${owner}/audit/harness-mutations.jsonl`;

export function* read(root: string, name: Name = "settings"): Op<Content | null> {
  const file = yield* readFile(`${root}/${FILES[name]}`, 1024 * 1024);
  return file && contentOf(Buffer.from(file.bytes).toString(), name);
}

/** Where an editor stages `content`. */
export const draftOf = (content: Content, name: Name = "settings"): string => `${FILES[name]}.${content}~`;

/** An editor saves by rename, and knows nothing of our lock. */
function* publish(root: string, content: Content, name: Name): Op<Result> {
  const path = `${root}/${FILES[name]}`;
  yield* sys.rename(`${root}/${draftOf(content, name)}`, path);
  yield* afterCommit(syncFolder(dirname(path)));
  return { content };
}

export function* save(root: string, content: Content, name: Name = "settings"): Op<Result> {
  yield* stageAt(`${root}/${draftOf(content, name)}`, Buffer.from(textOf(content, name)));
  return yield* publish(root, content, name);
}

export function* chmod(path: string, mode: number, how: "read" | "folder" = "read"): Op<void> {
  const fd = yield* sys.open(path, how);
  yield* closing(fd, path, sys.fchmod(fd, mode));
}

export function* makePrivate(root: string): Op<void> {
  yield* chmod(`${root}/${FILES.settings}`, 0o600);
  yield* stageAt(`${root}/${PRIVATE}`, Buffer.from(""));
}

function narrowedWhile<T>(root: string, op: Op<T>): Op<T> {
  function* afterNarrowing(call: Call): Op<unknown> {
    yield* makePrivate(root);
    return yield call;
  }
  return tamper(op, (call) => ("to" in call && call.to.endsWith(".json.journal") ? afterNarrowing(call) : undefined));
}

/** As `cp -r` does it, with our records. */
function* copyProject(root: string): Op<Result> {
  for (const folder of Object.values(FILES).map(dirname)) {
    yield* makeFolder(`${root}/${COPY}/${folder}`);
    for (const name of yield* sys.readdir(`${root}/${folder}`)) {
      const file = yield* readFile(`${root}/${folder}/${name}`, 1024 * 1024);
      if (file) yield* stageAt(`${root}/${COPY}/${folder}/${name}`, file.bytes);
    }
    yield* syncFolder(`${root}/${COPY}/${folder}`);
  }
  return { copied: true };
}

/** A diff that shows the secret gives a result that the model has for no plan. */
export const planned = (wouldChange: boolean, diff: string): Result =>
  diff.includes(SECRET) ? { content: SECRET } : { wouldChange };

type Merge = Omit<Merging, "op">;

function optionsOf(
  { owner, names: [name = "settings", second] }: Merge,
  root: string,
): { state: string; target?: string } {
  return { state: `${root}/${owner}`, ...(second === undefined && { target: `${root}/${FILES[name]}` }) };
}

export function installOf(operation: Merge, root: string, claim = false): Op<Install> {
  const remove = operation.wanted.length === 0;
  const policy = { policy: policyOf(operation, root), source: "the suite", folder: root };
  const env = { HOME: root, USERPROFILE: root };
  return resolveInstall({
    verb: remove ? "remove" : "assert",
    remove,
    claim,
    policy,
    cwd: root,
    env,
    ...optionsOf(operation, root),
  });
}

export const kindOf = (action: string): string[] =>
  action === "removed" ? [action] : action === "created" || action === "repaired" ? ["added"] : [];

export function resultOf({ ok, changed, actions, conflicts, pending }: Report): Result {
  // Only a fault may leave the records behind, which is the checker's rule for an error.
  if (pending !== null) throw new HoldfastError("unconfirmed", pending);
  const kinds = [...new Set(actions.flatMap(({ action }) => kindOf(action)))].sort().join();
  return ok ? { changed, actions: kinds, conflicts: conflicts.length } : { refused: true };
}

function* mergeVia(name: string, operation: Merging, root: string): Op<Report> {
  const module = import.meta.resolve("../../impl/policy/index.js");
  return (yield* callExport({
    root,
    module,
    name,
    args: [policyOf(operation, root), optionsOf(operation, root)],
  })) as Report;
}

export function* perform(operation: Operation, original: string): Op<Result> {
  if (operation.op === "copy") return yield* copyProject(original);
  const root = operation.inCopy ? `${original}/${COPY}` : original;
  if (operation.op === "merge") {
    const { via, purges, isNarrowed }: Merging = operation;
    if (via !== undefined && via !== "harden") return resultOf(yield* mergeVia(via, operation, root));
    const work = via ? harden : purges ? mergeAndPurge : merge;
    const merging = work(yield* installOf(operation, root));
    return resultOf(yield* isNarrowed ? narrowedWhile(root, merging) : merging);
  }
  const { name } = operation;
  if (operation.op === "read") return { content: yield* read(root, name) };
  if (operation.op === "save") return yield* publish(root, operation.content, name);
  if (operation.op === "write") {
    yield* writeAtomic(`${root}/${FILES[name]}`, Buffer.from(textOf(operation.content, name)));
    return { content: operation.content };
  }
  if (operation.op === "edit")
    return yield* save(root, contentFrom([...entriesOf(yield* read(root, name)), operation.label]), name);
  const install = yield* installOf({ ...operation, names: [name] }, root);
  if ("asStatus" in operation) return { wouldChange: !(yield* status(install)).drift.ok };
  const { changed, diff } = yield* preview(install);
  if (changed !== (diff !== "")) throw new Error(`the plan says changed: ${changed}, with the diff "${diff}"`);
  return planned(changed, diff);
}
