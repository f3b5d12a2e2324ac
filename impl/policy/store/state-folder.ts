/** Reaches the files of a state folder. The caller names the folder, and all the names in it are ours (POLICY-12). */
import { basename, dirname } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { syncFolder } from "../../durable/folders.js";
import { beside } from "../../durable/names.js";
import { removeOwn } from "../../durable/own.js";
import { newFileAttributes, storeBeside } from "./access.js";
import { requireNoLure } from "./trust.js";

export function* requireSoundState(state: string): Op<void> {
  // The default state folders lie in one more of our own.
  if (basename(dirname(state)) === "holdfast") yield* requireNoLure(dirname(state));
  yield* requireNoLure(state);
}

/** Durably replaces `path`, and never what a link there leads to. The caller holds the lock of the state folder. */
export function* replaceOwn(path: string, content: string | Uint8Array): Op<void> {
  yield* storeBeside(path, path, content, yield* newFileAttributes(path));
  yield* syncFolder(dirname(path));
}

/** Removes what a dead {@link replaceOwn} has staged. */
export const dropStaged = (path: string): Op<void> => removeOwn(beside(path, "record"));
