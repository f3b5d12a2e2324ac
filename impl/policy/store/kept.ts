/**
 * POLICY-16: the folder beside a file that keeps what we took from its operator, which may be secret: copies, and the
 * texts that a removal puts back. It has its own `.gitignore`, so no repository takes it, not even one made later.
 */
import { dirname } from "node:path";
import { RECORD_LIMIT_BYTES } from "../../../spec/policy/limits.js";
import type { Op } from "../../../spec/syscalls.js";
import { syncFolder } from "../../durable/folders.js";
import { beside, inside } from "../../durable/names.js";
import { inOwnFolder, makeOwnFolder, readRecord } from "../../durable/own.js";
import { exists } from "../../durable/read.js";
import { discardingOnError, likenessOf, stageAt } from "../../durable/write.js";
import * as sys from "../../sys/calls.js";
import { refusal } from "../../sys/errors.js";
import { attributesFor } from "./access.js";

const [IGNORE, STAGED] = [".gitignore", "staged"];

export const keptFolder = (path: string): string => beside(path, "kept");
export const keptPath = (path: string, name: string): string => inside(keptFolder(path), name);

/** Only those who may change the file need what is kept, so there is nothing to follow when it is made private. */
const forWriters = (mode: number): number =>
  0o600 | (mode & 0o020 ? mode & 0o060 : 0) | (mode & 0o002 ? mode & 0o006 : 0);

/** Durably stores `files`, which are by path. The caller holds the lock of `path`. */
export function* keep(path: string, files: ReadonlyMap<string, string>): Op<void> {
  const [folder, staged, ignore] = [keptFolder(path), keptPath(path, STAGED), keptPath(path, IGNORE)];
  const given = yield* attributesFor(path);
  const { attributes } = yield* likenessOf(path, { ...given, mode: forWriters(given.mode ?? 0) });
  function* put(file: string, text: string, mode = attributes.mode): Op<void> {
    yield* stageAt(staged, Buffer.from(text), { ...attributes, mode, extended: [], insistOnOwner: false });
    yield* discardingOnError(staged, sys.rename(staged, file));
    // Otherwise a power cut could keep a secret and lose the `.gitignore`, or keep the change and lose what it took.
    yield* syncFolder(folder);
  }
  function* putAll(): Op<boolean> {
    if (!(yield* exists(ignore))) yield* put(ignore, "*\n", attributes.mode && attributes.mode | 0o044);
    for (const [file, text] of files) yield* put(file, text);
    return true;
  }
  yield* makeOwnFolder(folder);
  if (!(yield* inOwnFolder(folder, false, putAll))) throw refusal("busy", folder, "is being removed: try again");
  yield* syncFolder(dirname(path));
}

/** The texts under `name`, or null if they are not there. */
export const readKept = (path: string, name: string): Op<string[] | null> =>
  inOwnFolder(keptFolder(path), null, () =>
    readRecord<string[]>(keptPath(path, name), path, RECORD_LIMIT_BYTES, (all) =>
      all.every((one) => typeof one === "string"),
    ),
  );

/** Deletes the texts of every ledger but the one that has `quotes`, and the folder once nothing else is in it. */
export function* tidyKept(path: string, quotes: string | undefined): Op<void> {
  const folder = keptFolder(path);
  function* tidy(): Op<boolean> {
    const names = yield* sys.readdir(folder);
    const spent = names.filter((name) => name === STAGED || (name.startsWith("quotes-") && name !== quotes));
    // Otherwise a power cut could bring back a ledger that needs them.
    if (spent.length > 0) yield* syncFolder(dirname(path));
    for (const name of spent) yield* sys.unlink(inside(folder, name));
    if (names.some((name) => name !== IGNORE && !spent.includes(name))) return false;
    // Otherwise a power cut could bring them back with no `.gitignore`.
    yield* syncFolder(folder);
    yield* sys.unlink(inside(folder, IGNORE), "ENOENT");
    return true;
  }
  if (yield* inOwnFolder(folder, false, tidy)) yield* sys.rmdir(folder);
}
