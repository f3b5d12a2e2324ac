/** The ways into the gate's own folders. None leads through a link (GATE-18). */
import { dirname } from "node:path";
import type { Op, Stat } from "../../spec/syscalls.js";
import { makeFolder, STICKY } from "../durable/folders.js";
import { inOwnFolder, makeOwnFolder } from "../durable/own.js";
import { exists } from "../durable/read.js";
import { callError } from "../sys/errors.js";
import { asideIn, stagingIn } from "./layout.js";

const ABSENT = Symbol("absent");

/** GATE-18: `body` runs with the folder pinned, wherever a user could swap a link in. The folder must be there. */
export function* inExisting<T>(folder: string, body: () => Op<T>): Op<T> {
  const result = yield* inOwnFolder<T | typeof ABSENT>(folder, ABSENT, body);
  if (result === ABSENT) throw callError("open", "ENOENT", [folder]);
  return result;
}

/** One that is there keeps its mode, by which an operator may have shared it. */
export function* makeIfMissing(folder: string): Op<void> {
  if (yield* exists(folder)) return;
  yield* makeFolder(dirname(folder));
  yield* makeOwnFolder(folder);
}

export function* inMade<T>(folder: string, body: () => Op<T>): Op<T> {
  const result = yield* inOwnFolder<T | typeof ABSENT>(folder, ABSENT, body);
  if (result !== ABSENT) return result;
  yield* makeIfMissing(folder);
  return yield* inExisting(folder, body);
}

export const inAside = <T>(repo: string, absent: T, body: () => Op<T>): Op<T> =>
  inOwnFolder(dirname(stagingIn(repo)), absent, () =>
    inOwnFolder(stagingIn(repo), absent, () => inOwnFolder(asideIn(repo), absent, body)),
  );

/** The write bits of those who could replace a file in `folder` anyway. */
export const writersIn = ({ mode }: Stat): number => (mode & STICKY ? 0 : mode & 0o022);
