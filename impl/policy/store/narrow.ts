/** POLICY-13: a file's records quote it, so they follow when the operator lets fewer people read it. */
import type { Op, Stat } from "../../../spec/syscalls.js";
import { keptAttributes, setAccess, setMode, type Attributes } from "../../durable/attributes.js";
import { listSuffixes } from "../../durable/leftovers.js";
import { beside, keptFolder, keptPath } from "../../durable/names.js";
import { inOwnFolder, openOwn, statOwn } from "../../durable/own.js";
import { closing } from "../../durable/steps.js";
import * as sys from "../../sys/calls.js";
import { DENIED, HoldfastError } from "../../sys/errors.js";
import { unlessShutOut } from "./access.js";
import { keepConflicts } from "./conflicts.js";
import { forWriters, IGNORE } from "./kept.js";

const hex = ({ acl }: Attributes): string => Buffer.from(acl ?? []).toString("hex");

function* isMoreOpen(record: string, found: Stat, path: string, file: Stat): Op<boolean> {
  if (found.mode & ~file.mode & 0o077 || found.uid !== file.uid) return true;
  // With an ACL, the group's bits are its mask.
  if (!(found.mode & 0o070)) return false;
  if (found.gid !== file.gid) return true;
  const wanted = yield* keptAttributes(path, file);
  // An ACL that we cannot read shows its change only in the inode's time.
  if (wanted.aclOf) return (file.changedMs ?? 0) > (found.changedMs ?? 0);
  return hex(yield* keptAttributes(record, found)) !== hex(wanted);
}

/** A record that cannot be given its file's ACL becomes its owner's alone. */
function* accessOrPrivate(fd: number, found: Stat, attributes: Attributes): Op<number | undefined> {
  try {
    return yield* setAccess(fd, found, attributes);
  } catch (error) {
    if (error instanceof HoldfastError && error.code === "unsupported") return 0o600;
    throw error;
  }
}

function* narrow(fd: number, path: string, file: Stat): Op<void> {
  const [found, user] = [yield* sys.fstat(fd), yield* sys.user()];
  // With a second name it may be some other file, which a user has put there for root to give away.
  if ((user !== 0 && user !== found.uid) || (found.links !== 1 && found.uid !== file.uid)) return;
  const mode = (found.mode & file.mode & 0o077) | 0o600;
  const attributes = { ...(yield* keptAttributes(path, file, { mode })), extended: [] };
  // Otherwise the old mode would be open to the new group for a moment.
  if (found.gid !== file.gid) yield* sys.fchmod(fd, 0o600, "EPERM");
  yield* setMode(fd, found, (yield* accessOrPrivate(fd, found, attributes)) ?? mode, attributes);
  yield* sys.fsync(fd);
}

/** POLICY-13: puts the records of `path` out of reach, as far as the file is. The caller holds its lock. */
export function* narrowRecords(path: string): Op<void> {
  const suffixes = (yield* listSuffixes(path)) ?? ["ledger", "install", "kept"];
  const hasKept = (yield* keepConflicts(path, suffixes)) || suffixes.includes("kept");
  const records = ["ledger", "install"].filter((one) => suffixes.includes(one)).map((one) => beside(path, one));
  if (!(hasKept || records.length > 0) || !(yield* sys.can("permissions"))) return;
  const file = yield* sys.lstat(path, "ENOENT");
  if (file === "ENOENT" || file.kind !== "file") return;
  yield* narrowEach(records, path, file);
  if (!hasKept) return;
  const closed = { ...file, mode: forWriters(file.mode) };
  function* narrowKept(): Op<void> {
    const names = (yield* sys.readdir(keptFolder(path))).filter((name) => name !== IGNORE);
    yield* narrowEach(
      names.map((name) => keptPath(path, name)),
      path,
      closed,
    );
  }
  yield* unlessShutOut(inOwnFolder(keptFolder(path), undefined, narrowKept));
}

function* narrowEach(records: readonly string[], path: string, file: Stat): Op<void> {
  for (const record of records) {
    // A stranger's stays theirs: with the file's owner it would be believed.
    const found = yield* unlessShutOut(statOwn(record, path));
    if (found === null || "refused" in found || found.kind !== "file") continue;
    if (!(yield* isMoreOpen(record, found, path, file))) continue;
    const fd = yield* openOwn(record, "read", 0, "ENOENT", ...DENIED);
    if (typeof fd === "number") yield* closing(fd, record, narrow(fd, path, file));
  }
}
