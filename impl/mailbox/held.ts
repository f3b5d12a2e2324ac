/** The lock, which all ids of a home share. */
import type { Op } from "../../spec/syscalls.js";
import { makeFolder } from "../files/folders.js";
import { holding } from "../files/lock.js";
import * as sys from "../io/sys.js";
import type { Box } from "./layout.js";
import { spelled } from "./spelling.js";

/** An id whose lock we hold, with the names that it has in its folder. */
export interface Held extends Box {
  readonly folderFd: number;
}

/** Runs `body` under the lock. Without the folder there is no note, so that gives `otherwise` and creates nothing. */
export function* withFolder<T>(folder: string, otherwise: T, body: (folderFd: number) => Op<T>): Op<T> {
  const folderFd = yield* sys.open(folder, "folder", "ENOENT");
  return folderFd === "ENOENT" ? otherwise : yield* holding(folderFd, folder, body(folderFd));
}

export function* heldBox(box: Box, folderFd: number): Op<Held> {
  return { ...(yield* spelled(box)), folderFd };
}

function* forId<T>(box: Box, folderFd: number, body: (held: Held) => Op<T>): Op<T> {
  return yield* body(yield* heldBox(box, folderFd));
}

/** {@link withFolder}, for one id. */
export function underLock<T>(box: Box, otherwise: T, body: (held: Held) => Op<T>): Op<T> {
  return withFolder(box.folder, otherwise, (folderFd) => forId(box, folderFd, body));
}

/** Like {@link underLock}, making the folder if need be. */
export function* underNewLock<T>(box: Box, body: (held: Held) => Op<T>): Op<T> {
  yield* makeFolder(box.folder);
  const folderFd = yield* sys.open(box.folder, "folder");
  return yield* holding(folderFd, box.folder, forId(box, folderFd, body));
}
