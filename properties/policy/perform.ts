/** The model's operations, carried out by the shipped code. The file's entries are the items of one list. */
import { dirname } from "node:path";
import { syncFolder } from "../../impl/files/folders.js";
import { readFile } from "../../impl/files/read.js";
import { stageAt } from "../../impl/files/write.js";
import { afterCommit, HoldfastError } from "../../impl/io/errors.js";
import * as sys from "../../impl/io/sys.js";
import { merge } from "../../impl/policy/merge.js";
import type { Job } from "../../impl/policy/proposal.js";
import { entriesOf, UNUSABLE, type Content, type Operation, type Result } from "../../model/policy.js";
import { SETTINGS_LIMIT_BYTES } from "../../spec/policy/limits.js";
import type { Op } from "../../spec/syscalls.js";

export const FILE = "host/settings.json";
export const TORN: Content = "torn";
export const HALF_WRITTEN = '{"deny": ["rule:s", ';
/** Every value in the file starts with this, so that one in a log is easy to find. */
export const MARK = "rule:";

export const manifestOf = (owner: string): string => `${owner}/ownership.json`;
export const logOf = (owner: string): string => `${owner}/audit/harness-mutations.jsonl`;
export const itemsOf = (content: Content | null): string[] => entriesOf(content).map((entry) => MARK + entry);
export const textOf = (content: Content): string => JSON.stringify({ deny: itemsOf(content) });

export function contentOf(text: string): Content {
  if (text === HALF_WRITTEN) return UNUSABLE;
  try {
    const { deny = [] } = JSON.parse(text) as { deny?: string[] };
    return deny.map((item) => item.slice(MARK.length)).join("+");
  } catch {
    return TORN;
  }
}

export function* read(root: string): Op<Content | null> {
  const file = yield* readFile(`${root}/${FILE}`, SETTINGS_LIMIT_BYTES);
  return file && contentOf(Buffer.from(file.bytes).toString());
}

/** Where an editor stages `content`. */
export const draftOf = (content: Content): string => `${FILE}.${content}~`;

/** An editor saves by rename, and knows nothing of our lock. */
function* publish(root: string, content: Content): Op<Result> {
  const path = `${root}/${FILE}`;
  yield* sys.rename(`${root}/${draftOf(content)}`, path);
  yield* afterCommit(syncFolder(dirname(path)));
  return { content };
}

export function* save(root: string, content: Content): Op<Result> {
  yield* stageAt(`${root}/${draftOf(content)}`, Buffer.from(textOf(content)));
  return yield* publish(root, content);
}

/** Each owner has its own state folder. */
export function jobOf({ owner, wanted }: { owner: string; wanted: readonly string[] }, root: string): Job {
  const remove = wanted.length === 0;
  return {
    verb: remove ? "remove" : "assert",
    remove,
    owner,
    runtime: "json",
    rules: [{ kind: "items", path: ["deny"], items: itemsOf(wanted.join("+")), initial: [], extensions: [] }],
    warnings: [],
    target: `${root}/${FILE}`,
    state: `${root}/${owner}`,
  };
}

export function* perform(operation: Operation, root: string): Op<Result> {
  if (operation.op === "edit") return yield* save(root, [...entriesOf(yield* read(root)), operation.label].join("+"));
  if (operation.op === "save") return yield* publish(root, operation.content);
  if (!("owner" in operation)) return { content: yield* read(root) };
  const { refused, changed, pending } = yield* merge(jobOf(operation, root));
  // Only a fault may leave the records behind, which is the checker's rule for an error.
  if (pending !== null) throw new HoldfastError("unconfirmed", pending);
  return refused === null ? { changed } : { refused: true };
}
