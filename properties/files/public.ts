/** The model's operations, carried out through the public functions, the entry layer and the real drivers. */
import { UsageError } from "../../fuzz/base/errors.js";
import { callExport } from "../../fuzz/module/in-process.js";
import { syncFolder } from "../../impl/durable/folders.js";
import { afterCommit } from "../../impl/sys/errors.js";
import type { Result } from "../../model/files.js";
import { Failure, type Call, type Op } from "../../spec/syscalls.js";
import { tamper } from "../tamper.js";
import { contentOf, FILE, textOf } from "./contents.js";
import { OWN_ERROR, resultOfGroup, type Form, type Operation } from "./operations.js";
import type { Manner, Told } from "./public-calls.js";

function* call<T>(root: string, form: Form, name: string, ...args: unknown[]): Op<T> {
  const manner: Manner = { sync: form === "sync", options: form === "process" ? { durability: form } : {} };
  return (yield* callExport({
    root,
    module: import.meta.resolve("../../impl/files/index.js"),
    script: import.meta.resolve("./public-calls.js"),
    name,
    args: [manner, `${root}/${FILE}`, ...args],
  })) as T;
}

function* dispatch(operation: Operation, root: string, form: Form): Op<Result> {
  if (operation.op === "write") {
    yield* call(root, form, operation.by === "stream" ? "writeStream" : "write", textOf(operation.label));
    return { content: operation.label };
  }
  if (operation.op === "appendLocked")
    return { content: contentOf(yield* call<string>(root, form, "appendInside", operation.label)) };
  if (operation.op !== "update") throw new UsageError(`the suite files has no public form of "${operation.op}"`);
  const told = yield* call<Told[]>(root, form, "update", operation.edits, operation.by === "text");
  return resultOfGroup(told.map((one) => ("refused" in one ? { error: OWN_ERROR } : one)));
}

function* writeAndSync(write: Call<"write">): Op<unknown> {
  const count = yield write;
  return count instanceof Failure ? count : ((yield { name: "fsync", fd: write.fd }) ?? count);
}

/** Power cuts strike every run, so the suite makes the syncs that such a call skips. */
function* syncingForIt(op: Op<Result>, root: string): Op<Result> {
  const result = yield* tamper(op, (one) => (one.name === "write" ? writeAndSync(one) : undefined));
  yield* afterCommit(syncFolder(`${root}/state`));
  return result;
}

export function performPublicly(operation: Operation, root: string, form: Form): Op<Result> {
  const op = dispatch(operation, root, form);
  return form === "process" ? syncingForIt(op, root) : op;
}
