/** The algorithm of switchroom's prefetch buffer: no lock, no ticket, and a token that only the sentinel holds. */
import { readFile } from "../../impl/durable/read.js";
import { closing } from "../../impl/durable/steps.js";
import { writeAll } from "../../impl/durable/write.js";
import * as sys from "../../impl/sys/calls.js";
import { bestEffort } from "../../impl/sys/errors.js";
import type { Work } from "../../model/sentinel.js";
import { PAYLOAD_LIMIT_BYTES } from "../../spec/sentinel.js";
import type { Op } from "../../spec/syscalls.js";
import {
  FOLDER,
  PAYLOAD,
  payloadText,
  SENTINEL,
  sentinelText,
  tokenIn,
  workOf,
  type Bound,
  type Seen,
} from "./buffers.js";

const CURSOR = `${FOLDER}/prefetch_consumed.json`;
/** It cannot tell whether a producer is in progress. */
const MISS: Seen = { served: null, inProgress: false };

function* readText(path: string): Op<string | null> {
  const file = yield* readFile(path, PAYLOAD_LIMIT_BYTES);
  return file && Buffer.from(file.bytes).toString();
}

function* replace(path: string, text: string): Op<void> {
  const staged = `${path}.tmp.${yield* sys.random()}`;
  const fd = yield* sys.create(staged, "truncate", 0o600);
  yield* closing(fd, staged, writeAll(fd, Buffer.from(text)));
  yield* sys.rename(staged, path);
}

function* writeSentinel(root: string, work: Work): Op<Seen> {
  const present = tokenIn(yield* readText(`${root}/${SENTINEL}`)) ?? 0n;
  const clock = BigInt(yield* sys.now()) * 1_000_000n;
  const token = clock > present ? clock : present + 1n;
  yield* replace(`${root}/${SENTINEL}`, sentinelText(token, "original"));
  return { done: true, work, token: String(token) };
}

function* consume(root: string): Op<Seen> {
  const last = tokenIn(yield* readText(`${root}/${CURSOR}`)) ?? 0n;
  const token = tokenIn(yield* readText(`${root}/${SENTINEL}`));
  const payload = token !== null && token > last ? yield* readText(`${root}/${PAYLOAD}`) : null;
  if (payload === null) return MISS;
  yield* replace(`${root}/${CURSOR}`, `{"token":${token}}`);
  const work = workOf((JSON.parse(payload) as { context: string }).context);
  return { served: work, work, token: String(token) };
}

export function* performOriginal(operation: Bound, root: string): Op<Seen> {
  if (operation.op === "invalidate") {
    for (const file of [SENTINEL, PAYLOAD]) yield* bestEffort(sys.unlink(`${root}/${file}`));
    return { done: true };
  }
  if (!("work" in operation)) return yield* consume(root);
  const { op, work } = operation;
  // Its producer begins to fetch without telling anyone.
  if (op === "begin") return { done: true, work, ticket: "0" };
  if (op !== "seal") yield* replace(`${root}/${PAYLOAD}`, payloadText(work));
  return op === "write" ? { done: true } : yield* writeSentinel(root, work);
}
