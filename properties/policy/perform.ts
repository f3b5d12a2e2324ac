/** The model's operations, carried out by the public functions. Each owner has its own state folder. */
import { writeAtomic } from "../../impl/durable/write-atomic.js";
import * as policy from "../../impl/policy/index.js";
import { HoldfastError } from "../../impl/sys/errors.js";
import { contentFrom, entriesOf, type Merge, type Result } from "../../model/policy.js";
import type { Op } from "../../spec/syscalls.js";
import { publicCalls } from "../public-calls.js";
import { interrupted } from "../tamper.js";
import { COPY, FILES, policyOf, SECRET, textOf } from "./contents.js";
import { copyProject, extend, narrowedWhile, read, save } from "./editors.js";
import type { Bound } from "./operations.js";

export const callsOf = publicCalls(policy, import.meta.resolve("../../impl/policy/index.js"));

export const manifestOf = (owner: string): string => `${owner}/ownership.json`;
export const logOf = (owner: string): string => `${owner}/audit/harness-mutations.jsonl`;

/** A public function reads the working folder and the environment at the moment of its call, which is before its first step. */
export function atHome<T>(root: string, op: Op<T>): Op<T> {
  const next = op.next.bind(op);
  let hasBegun = false;
  op.next = (reply) => {
    if (hasBegun) return next(reply);
    const { cwd, env } = process;
    hasBegun = true;
    Object.assign(process, { cwd: () => root, env: { HOME: root, USERPROFILE: root } });
    try {
      return next();
    } finally {
      Object.assign(process, { cwd, env });
    }
  };
  return op;
}

/** A diff that shows the secret gives a result that the model has for no plan. */
export const planned = (wouldChange: boolean, diff: string): Result =>
  diff.includes(SECRET) ? { content: SECRET } : { wouldChange };

function optionsOf(
  { owner, names: [name = "settings", second], takes, purges }: Omit<Merge, "op">,
  root: string,
): policy.RemoveOptions {
  return {
    state: `${root}/${owner}`,
    claim: takes && true,
    purge: purges,
    ...(second === undefined && { target: `${root}/${FILES[name]}` }),
  };
}

export const kindOf = (action: string): string[] =>
  action === "removed" ? [action] : action === "created" || action === "repaired" ? ["added"] : [];

export function resultOf({
  ok,
  changed,
  actions,
  conflicts,
  pending,
  refusals,
  refused,
  error,
}: policy.Report): Result {
  // Only a fault may leave the records behind, which is the checker's rule for an error.
  if (pending !== null) throw new HoldfastError("unconfirmed", pending);
  const isExplained = refusals.length > 0 && (refused === null) === (error === null);
  if (ok ? refusals.length > 0 || refused !== null : !isExplained)
    throw new Error(`a report says ok: ${ok}, and [${refusals}]`);
  const kinds = [...new Set(actions.flatMap(({ action }) => kindOf(action)))].sort().join();
  return ok ? { changed, actions: kinds, conflicts: conflicts.length } : { refused: true };
}

function* merging(operation: Bound & Merge, root: string): Op<Result> {
  const verb =
    operation.wanted.length === 0 ? "remove" : ((operation.verb as "restore" | "harden" | undefined) ?? "assert");
  const call = callsOf(root, operation)[verb](policyOf(operation, root), optionsOf(operation, root));
  const { driver, meets } = operation;
  const own = driver ? call : atHome(root, call);
  const merge = meets ? interrupted(own, ({ name }) => name === "exchange", save(root, meets)) : own;
  const report = yield* operation.isNarrowed ? narrowedWhile(root, merge) : merge;
  if (report.verb !== verb) throw new Error(`the report of ${verb} says ${report.verb}`);
  return resultOf(report);
}

function* planning(operation: Bound & { readonly op: "plan" }, root: string): Op<Result> {
  const merge = { ...operation, names: [operation.name] };
  const [calls, given, options] = [callsOf(root, operation), policyOf(merge, root), optionsOf(merge, root)];
  if (operation.verb === "status")
    return { wouldChange: !(yield* atHome(root, calls.status(given, options))).drift.ok };
  const verb = operation.wanted.length === 0 ? "remove" : undefined;
  const { changed, diff } = yield* atHome(root, calls.plan(given, { ...options, verb }));
  if (changed !== (diff !== "")) throw new Error(`the plan says changed: ${changed}, with the diff "${diff}"`);
  return planned(changed, diff);
}

export function* perform(operation: Bound, original: string): Op<Result> {
  if (operation.op === "copy") return yield* copyProject(original);
  const root = operation.inCopy ? `${original}/${COPY}` : original;
  switch (operation.op) {
    case "merge":
      return yield* merging(operation, root);
    case "plan":
      return yield* planning(operation, root);
    case "read":
      return { content: yield* read(root, operation.name) };
    case "save":
      return yield* save(root, operation.content, operation.name);
    case "edit":
      return yield* save(
        root,
        contentFrom([...entriesOf(yield* read(root, operation.name)), operation.label]),
        operation.name,
      );
    case "extend":
      return yield* extend(root, operation.part);
    case "write":
      yield* writeAtomic(`${root}/${FILES[operation.name]}`, Buffer.from(textOf(operation.content, operation.name)));
      return { content: operation.content };
  }
}
