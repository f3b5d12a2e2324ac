/** POLICY-16: a conflict file is a whole save of the operator's, so it moves into the kept folder. */
import { dirname } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { syncFolder } from "../../durable/folders.js";
import { isKeptToo, keepAsConflict } from "../../durable/leftovers.js";
import { beside, keptFolder, keptPath } from "../../durable/names.js";
import { statOwn } from "../../durable/own.js";
import * as sys from "../../sys/calls.js";
import { unlessShutOut } from "./access.js";
import { filling } from "./kept.js";

const CONFLICT = /^conflict-\d+$/;
/** The release 0.1.0 made its copies beside the file. */
const COPY = /^copy-[0-9a-f]+$/;

const byNumber = (one: string, other: string): number => one.length - other.length || (one < other ? -1 : 1);

/** Moves the conflicts and copies among `suffixes`, and says whether there were any. The caller holds the lock of `path`. */
export function* keepConflicts(path: string, suffixes: readonly string[]): Op<boolean> {
  const exposed: string[] = [];
  for (const suffix of suffixes.filter((one) => CONFLICT.test(one) || COPY.test(one)).sort(byNumber)) {
    // A stranger's file under that name is no save of anybody's.
    const found = yield* unlessShutOut(statOwn(beside(path, suffix), path));
    if (found && !("refused" in found) && found.kind === "file") exposed.push(suffix);
  }
  if (exposed.length === 0) return false;
  function* moveAll(): Op<void> {
    // Otherwise a power cut could keep the move and lose the `.gitignore`, or take back the step that made the conflict.
    for (const folder of [keptFolder(path), dirname(path)]) yield* syncFolder(folder);
    for (const suffix of exposed) {
      const file = beside(path, suffix);
      if (yield* isKeptToo(yield* sys.lstat(file), path)) yield* sys.unlink(file);
      else
        yield* COPY.test(suffix) ? sys.rename(file, keptPath(path, suffix)) : keepAsConflict(file, keptPath(path, ""));
    }
  }
  yield* filling(path, new Map(), undefined, moveAll());
  // Otherwise a power cut could bring back the exposed name.
  yield* syncFolder(dirname(path));
  return true;
}
