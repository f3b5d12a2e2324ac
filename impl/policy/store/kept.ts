/**
 * POLICY-16: the folder beside a file that keeps all that may quote it: the ledger, the staged content and the job of an
 * unfinished change, copies and conflicts. It has its own `.gitignore`, so no repository takes it, not even one made later.
 */
import { dirname } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { syncFolder } from "../../durable/folders.js";
import { inside, keptFolder, keptPath } from "../../durable/names.js";
import { inOwnFolder, makeOwnFolder } from "../../durable/own.js";
import { exists } from "../../durable/read.js";
import { notePath } from "../../durable/transaction.js";
import { discardingOnError, likenessOf, stageAt } from "../../durable/write.js";
import * as sys from "../../sys/calls.js";
import { refusal } from "../../sys/errors.js";
import { attributesFor } from "./access.js";

export const [IGNORE, LEDGER, STAGED] = [".gitignore", "ledger", "staged"];

/** POLICY-16: only those who may change the file need what is kept, so its other readers never get to see that. */
export const forWriters = (mode: number): number =>
  0o600 | (mode & 0o020 ? mode & 0o060 : 0) | (mode & 0o002 ? mode & 0o006 : 0);

type Files = ReadonlyMap<string, string>;

/**
 * Durably stores `files`, which are by path, in the folder, and then runs `more` there. `newMode` is the mode of `path`,
 * if that has yet to be made.
 */
export function* filling(path: string, files: Files, newMode?: number, more?: Op<void>): Op<void> {
  const [folder, staged, ignore] = [keptFolder(path), keptPath(path, STAGED), keptPath(path, IGNORE)];
  const given = yield* attributesFor(path, newMode);
  const { attributes } = yield* likenessOf(path, { ...given, mode: forWriters(given.mode ?? 0) });
  function* put(file: string, text: string, mode = attributes.mode): Op<void> {
    yield* stageAt(staged, Buffer.from(text), { ...attributes, mode, extended: [], insistOnOwner: false });
    yield* discardingOnError(staged, sys.rename(staged, file));
  }
  function* fillAndSync(): Op<boolean> {
    if (!(yield* exists(ignore))) {
      // First, so that a folder with a `.gitignore` is sure to have a durable name.
      yield* syncFolder(dirname(path));
      // POLICY-16: before any value lies there.
      yield* put(ignore, "*\n", attributes.mode && attributes.mode | 0o044);
    }
    // Otherwise a power cut could keep a value and lose the `.gitignore`, whose writer may have died before its sync.
    yield* syncFolder(folder);
    for (const [file, text] of files) yield* put(file, text);
    if (more) yield* more;
    // Otherwise a power cut could keep a change, and lose its record or what it took.
    yield* syncFolder(folder);
    return true;
  }
  yield* makeOwnFolder(folder, "writers");
  if (!(yield* inOwnFolder(folder, false, fillAndSync))) throw refusal("busy", folder, "is being removed: try again");
}

/** Makes the folder only if there is something to keep. The caller holds the lock of `path`. */
export function* keep(path: string, files: Files, newMode?: number): Op<void> {
  if (files.size > 0) yield* filling(path, files, newMode);
}

/**
 * Makes `next`, which is committed, the ledger, and deletes what other changes have staged. If the ledger `isEmpty` it
 * goes too, durably, and so does the folder once nothing else is in it.
 */
export function* tidyKept(path: string, next: string | undefined, isEmpty: boolean): Op<void> {
  const folder = keptFolder(path);
  function* tidy(): Op<boolean> {
    const names = yield* sys.readdir(folder);
    const needsJob = names.some((name) => name.startsWith("job-")) && (yield* exists(notePath(path)));
    const spent = names.filter(
      (name) => name === STAGED || name.startsWith("next-") || (name.startsWith("job-") && !needsJob),
    );
    // Otherwise a power cut could bring back a stub or a note that needs them.
    if (spent.length > 0) yield* syncFolder(dirname(path));
    for (const name of spent) {
      const file = inside(folder, name);
      yield* name === next ? sys.rename(file, inside(folder, LEDGER)) : sys.unlink(file);
    }
    if (isEmpty) yield* sys.unlink(inside(folder, LEDGER), "ENOENT");
    // Otherwise a power cut could bring them back with no `.gitignore`, or an older ledger with no stub.
    if (isEmpty || spent.length > 0) yield* syncFolder(folder);
    if (!isEmpty || names.some((name) => ![IGNORE, LEDGER, ...spent].includes(name))) {
      // A copy of the project may have left it out.
      if (!names.includes(IGNORE)) yield* filling(path, new Map());
      return false;
    }
    yield* sys.unlink(inside(folder, IGNORE), "ENOENT");
    return true;
  }
  if (yield* inOwnFolder(folder, false, tidy)) yield* sys.rmdir(folder);
}
