/** A replaced file is a new inode, which must get the old one's owner, mode and ACL: nobody gains access (FILES-9). */
import type { Op, Stat } from "../../spec/syscalls.js";
import * as sys from "../sys/calls.js";
import { HoldfastError } from "../sys/errors.js";

/** The mode and owner to give a file. A `Stat` will do. What is left out is as for any new file. */
export interface Attributes {
  readonly mode?: number | undefined;
  readonly uid?: number | undefined;
  readonly gid?: number | undefined;
  /** Fail if the owner cannot be set. Otherwise a writer who may not give files away becomes the owner. */
  readonly insistOnOwner?: boolean | undefined;
  /** Fail if the filesystem refuses the mode and the file would be more open than it. */
  readonly insistOnMode?: boolean | undefined;
  /** The POSIX ACL as Linux stores it. Null removes one that the file inherits from its folder. */
  readonly acl?: Uint8Array | null | undefined;
}

const ACL = "system.posix_acl_access";
const NO_ACL = ["ENODATA", "ENOTSUP"] as const;
/** How a filesystem without owners or modes, or a caller without the right, is refused. */
const REFUSALS = ["EPERM", "EINVAL"] as const;
const OWNER = 0x01;
const GROUP = 0x04;
const MASK = 0x10;
const OTHERS = 0x20;

const groupBits = (mode: number): number => (mode >> 3) & 7;
const otherBits = (mode: number): number => mode & 7;

/** An ACL's mask shows as the group bits. If they equal everyone's, no entry of it grants anything more. */
const mayGrantByAcl = (mode: number): boolean => groupBits(mode) !== 0 && groupBits(mode) !== otherBits(mode);

/** The errno makes the caller name the file. */
const aclError = (path?: string): HoldfastError =>
  new HoldfastError(
    "unsupported",
    `${path ?? "its folder"} may have an ACL, which needs the package koffi: install that, or remove the ACL`,
    { path, errno: "ENOSYS" },
  );

/** What the file that replaces `path` should get: what `old` has, unless `overrides` says otherwise. */
export function* keptAttributes(path: string, old: Stat | null, overrides: Attributes = {}): Op<Attributes> {
  if (old === null) return overrides;
  if (!(yield* sys.can("permissions"))) return {};
  const { mode = old.mode, uid = old.uid, gid = old.gid, insistOnOwner } = overrides;
  const matters = mayGrantByAcl(old.mode) || mayGrantByAcl(mode);
  const found = yield* (matters ? sys.getxattr : sys.getxattrIfCheap)(path, ACL, ...NO_ACL, "ENOSYS", "ENOENT");
  if (found === "ENOSYS" && matters) throw aclError(path);
  const acl = typeof found !== "string" ? found : found === "ENODATA" || found === "ENOENT" ? null : undefined;
  return { mode, uid, gid, insistOnOwner, insistOnMode: true, acl };
}

/** The mode to create a staged file with. Until it has its group and ACL, it grants only what everyone will have. */
export function stagingMode({ mode, acl }: Attributes): number {
  if (mode === undefined) return 0o666;
  return !acl && groupBits(mode) === otherBits(mode) ? mode & 0o777 : mode & 0o600;
}

/** Returns how much of the wanted owner the file now has. */
export function* setOwner(fd: number, current: Stat, wanted: Attributes): Op<"all" | "group" | "none"> {
  const { uid = current.uid, gid = current.gid } = wanted;
  if (uid === current.uid && gid === current.gid) return "all";
  const refusals = wanted.insistOnOwner ? [] : REFUSALS;
  if ((yield* sys.fchown(fd, uid, gid, ...refusals)) === undefined) return "all";
  return gid === current.gid || !(yield* sys.fchown(fd, current.uid, gid, ...refusals)) ? "group" : "none";
}

/** With another group, people move between "group" and "others". So each gets only what both had. */
function narrowed(mode: number): number {
  const common = groupBits(mode) & otherBits(mode);
  return (mode & ~0o77) | (common << 3) | common;
}

/**
 * Sets the bits of `mode` in `acl`, so that it opens the file no wider than it will end. With another group, the group
 * and others each get only what both had. Returns the mode that goes with it.
 */
function fit(acl: Buffer, mode: number, groupKept: boolean): number {
  let others = otherBits(mode);
  // A version of four bytes, then entries of eight, sorted by tag: a tag, permissions and an id, in little-endian order.
  for (let at = 4; at < acl.length; at += 8) {
    const tag = acl[at];
    if (tag === OWNER) acl[at + 2] = (mode >> 6) & 7;
    if (tag === GROUP && !groupKept) acl[at + 2] = others &= acl.readUInt8(at + 2) & groupBits(mode);
    if (tag === MASK) acl[at + 2] = groupBits(mode);
    if (tag === OTHERS) acl[at + 2] = others;
  }
  return (mode & ~0o7) | others;
}

/** Gives a new, empty file its owner and ACL. Returns the mode that it should get once it is written. */
export function* setAccess(fd: number, fresh: Stat, attributes: Attributes): Op<number | undefined> {
  const { acl } = attributes;
  if (!(yield* sys.can("permissions"))) return undefined;
  const kept = yield* setOwner(fd, fresh, attributes);
  if (attributes.mode === undefined) return undefined;
  // Set-id bits would now lend the writer's own identity to whoever runs the file.
  const [mode, groupKept] = [kept === "all" ? attributes.mode : attributes.mode & ~0o6000, kept !== "none"];
  if (acl) {
    const bytes = Buffer.from(acl);
    const fitted = fit(bytes, mode, groupKept);
    yield* sys.fsetxattr(fd, ACL, bytes);
    return fitted;
  }
  if (acl === null) {
    // Otherwise the users that the folder's default ACL names would get the file's group bits.
    const refusal = yield* sys.fremovexattr(fd, ACL, ...NO_ACL, "ENOSYS");
    if (refusal === "ENOSYS") throw aclError();
  }
  return groupKept ? mode : narrowed(mode);
}

/** Some mounts show one mode for all files, and refuse to change it. */
export function* setMode(fd: number, current: Stat, mode: number, { insistOnMode }: Attributes): Op<void> {
  const errno = yield* sys.fchmod(fd, mode, ...REFUSALS);
  if (errno === undefined || !insistOnMode || (current.mode & ~mode & 0o066) === 0) return;
  const [wanted, got] = [mode, current.mode].map((bits) => bits.toString(8).padStart(4, "0"));
  throw new HoldfastError("unsupported", `the filesystem refuses the mode ${wanted}, and ${got} is more open`, {
    errno,
  });
}
