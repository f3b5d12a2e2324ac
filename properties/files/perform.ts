/** The model's operations, carried out by the shipped code. */
import { locked } from "../../impl/files/lock.js";
import { readFile } from "../../impl/files/read.js";
import { resolveTarget } from "../../impl/files/target.js";
import { resultOf, updateRequest } from "../../impl/files/requests.js";
import { writeAtomic } from "../../impl/files/write-atomic.js";
import { HoldfastError } from "../../impl/io/errors.js";
import { UNUSABLE, type Content, type Operation, type Result } from "../../model/files.js";
import { JSON_LIMIT_BYTES } from "../../spec/files.js";
import type { Op } from "../../spec/syscalls.js";

export const FILE = "state/data.json";
export const TORN: Content = "torn";
export const UNUSABLE_TEXTS = { syntax: '["s",]', number: '["s",9007199254740993]' };

export const textOf = (content: Content): string => JSON.stringify(content.split("+"));

export function contentOf(text: string): Content {
  if (Object.values(UNUSABLE_TEXTS).includes(text)) return UNUSABLE;
  try {
    return (JSON.parse(text) as string[]).join("+");
  } catch {
    return TORN;
  }
}

export function* read(path: string): Op<Content | null> {
  const file = yield* readFile(path, JSON_LIMIT_BYTES);
  return file && contentOf(Buffer.from(file.bytes).toString());
}

function* write(path: string, content: Content): Op<Result> {
  yield* writeAtomic(path, Buffer.from(textOf(content)));
  return { content };
}

export function* append(path: string, label: string | null): Op<Result> {
  return yield* write(path, [yield* read(path), label].filter(Boolean).join("+"));
}

function* update(path: string, label: string | null): Op<Result> {
  try {
    const { op } = updateRequest(
      "json",
      path,
      (labels: string[] = []) => (label === null ? labels : [...labels, label]),
      {},
    );
    const { value } = resultOf<string[]>(yield* typeof op === "function" ? op(() => []) : op);
    return { content: value.join("+") };
  } catch (error) {
    if (error instanceof HoldfastError && error.code === "invalid-json") return { refused: true };
    throw error;
  }
}

export function* perform(operation: Operation, root: string): Op<Result> {
  const path = `${root}/${FILE}`;
  if (operation.op === "read") return { content: yield* read(path) };
  if (operation.op === "write") return yield* write(path, operation.label);
  if (operation.op !== "appendLocked") return yield* update(path, operation.label);
  return yield* locked((yield* resolveTarget(path)).path, append(path, operation.label));
}
