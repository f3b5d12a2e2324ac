/** Other programs, which know nothing of the lock. */
import { syncFolder } from "../../impl/durable/folders.js";
import { readFile } from "../../impl/durable/read.js";
import { closing } from "../../impl/durable/steps.js";
import { stageAt, writeAll } from "../../impl/durable/write.js";
import * as sys from "../../impl/sys/calls.js";
import { afterCommit } from "../../impl/sys/errors.js";
import type { Content, Meeting, Result } from "../../model/files.js";
import { JSON_LIMIT_BYTES } from "../../spec/files.js";
import type { Call, Op } from "../../spec/syscalls.js";
import { interrupted, type Tampering } from "../tamper.js";
import { contentOf, DRAFT, FILE, textOf } from "./contents.js";

export function* read(path: string): Op<Content | null> {
  const file = yield* readFile(path, JSON_LIMIT_BYTES);
  return file && contentOf(Buffer.from(file.bytes).toString());
}

/** As a careful editor saves: by rename. */
export function* save(root: string, content: Content): Op<Result> {
  const draft = `${root}/${DRAFT}${content}`;
  yield* stageAt(draft, Buffer.from(textOf(content)));
  yield* sys.rename(draft, `${root}/${FILE}`);
  yield* afterCommit(syncFolder(`${root}/state`));
  return { content };
}

/** As a shell's `>>` does. */
export function* appendLine(path: string, label: string): Op<Result> {
  const fd = yield* sys.create(path, "append", 0o644);
  yield* closing(fd, path, writeAll(fd, Buffer.from(`${label}\n`)));
  return { content: null };
}

const replacesFile = (call: Call): call is Call & { readonly path: string } => "to" in call && call.to.endsWith(FILE);

/** Has an editor save once in the middle of `update`. */
export function meeting<T>(update: Op<T>, root: string, { label, during }: Meeting): Op<T> {
  let hasRead = false;
  const isTime = (call: Call): boolean =>
    (hasRead ||= call.name === "invoke") && (during === "callback" || replacesFile(call));
  return interrupted(update, isTime, save(root, label));
}

/** Another writer's clean-up removes a staged file just before it is renamed, once. */
export function overtaking(): Tampering {
  let isDone = false;
  function* removingFirst(call: Call & { readonly path: string }): Op<unknown> {
    isDone = true;
    yield { name: "unlink", path: call.path };
    return yield call;
  }
  return (call) =>
    !isDone && call.name === "rename" && call.path.includes(".tmp-") && replacesFile(call)
      ? removingFirst(call)
      : undefined;
}
