/**
 * A replaced file is a new inode, which must get the old one's owner, mode, ACL and other extended attributes: nobody
 * gains access (FILES-9).
 */
import type { Op, Stat } from "../../spec/syscalls.js";
import { ACL } from "../sys/access.js";
import * as sys from "../sys/calls.js";
import { DENIED, HoldfastError, IF_CONFINED } from "../sys/errors.js";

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
  /** Where an ACL cannot be read as an attribute: the path whose ACL to copy. */
  readonly aclOf?: string | undefined;
  /** The other extended attributes, by name. */
  readonly extended?: readonly (readonly [name: string, value: Uint8Array])[] | undefined;
}

/** These vouch for the old content, as a write in place would also make void, or describe the old inode. */
const NOT_KEPT = /^(security\.(capability|ima|evm)$|(trusted|user)\.overlay\.)/;
/** How a filesystem without owners or modes, or a caller without the right, is refused. */
const REFUSALS = ["EPERM", "EINVAL"] as const;
const OWNER = 0x01;
const USER = 0x02;
const GROUP = 0x04;
const MASK = 0x10;
const OTHERS = 0x20;

const groupBits = (mode: number): number => (mode >> 3) & 7;
const otherBits = (mode: number): number => mode & 7;

function aclError(path: string): HoldfastError {
  const remedy = `install the package koffi${IF_CONFINED}, or set HOLDFAST_ACL=0 if no file here has an ACL`;
  const message = `${path} or its folder may have an ACL, which cannot be kept here: ${remedy}`;
  return new HoldfastError("unsupported", message, { path, errno: "ENOSYS" });
}

function* extendedOf(path: string): Op<Pick<Attributes, "acl" | "aclOf" | "extended">> {
  const names = (yield* sys.can("attributes")) ? yield* sys.listxattr(path, "ENOTSUP", "ENOSYS", "ENOENT") : "ENOSYS";
  if (typeof names === "string") return names === "ENOSYS" ? { aclOf: path } : {};
  const extended: [string, Uint8Array][] = [];
  let acl: Uint8Array | null = null;
  for (const name of names.filter((one) => !NOT_KEPT.test(one))) {
    // EACCES: a user's attributes are for those who may read the file.
    const value = yield* sys.getxattr(path, name, "ENODATA", "ENOENT", ...(name === ACL ? [] : DENIED));
    if (typeof value === "string") continue;
    if (name === ACL) acl = value;
    else extended.push([name, value]);
  }
  return { acl, extended };
}

/** FILES-9: what the file that replaces `path` should get: what `old` has, unless `overrides` says otherwise. */
export function* keptAttributes(path: string, old: Stat | null, overrides: Attributes = {}): Op<Attributes> {
  if (old === null) return overrides;
  if (!(yield* sys.can("permissions"))) return { aclOf: path };
  const { mode = old.mode, uid = old.uid, gid = old.gid, insistOnOwner } = overrides;
  return { mode, uid, gid, insistOnOwner, insistOnMode: true, ...(yield* extendedOf(path)) };
}

/** The mode to create a staged file with. Whoever opens it early can read it later, so it starts as ours alone. */
export const stagingMode = ({ mode }: Attributes): number => (mode === undefined ? 0o666 : 0o600);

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

/** `acl` with an entry for `uid`, who owned the file and would else be shut out by a colleague's write. */
function withFormerOwner(acl: Buffer, uid: number, mode: number): Buffer {
  let at = 12;
  while (acl[at] === USER && acl.readUInt32LE(at + 4) < uid) at += 8;
  const end = acl[at] === USER && acl.readUInt32LE(at + 4) === uid ? at + 8 : at;
  const entry = Buffer.from([USER, 0, (mode >> 6) & 7, 0, 0, 0, 0, 0]);
  entry.writeUInt32LE(uid, 4);
  return Buffer.concat([acl.subarray(0, at), entry, acl.subarray(end)]);
}

function* setExtended(fd: number, { extended = [] }: Attributes): Op<void> {
  for (const [name, value] of extended) {
    // As with the owner, we keep what we may. But the kernel's own attributes, such as NFS's ACL, say who has access.
    yield* sys.fsetxattr(fd, name, value, ...(name.startsWith("system.") ? [] : [...DENIED, "ENOTSUP" as const]));
  }
}

/** Gives a new file its owner, its extended attributes and its ACL. Returns the mode that it should get once it is written. */
export function* setAccess(fd: number, fresh: Stat, attributes: Attributes): Op<number | undefined> {
  const { acl, aclOf } = attributes;
  const kept = (yield* sys.can("permissions")) ? yield* setOwner(fd, fresh, attributes) : undefined;
  // Set-id bits would now lend the writer's own identity to whoever runs the file.
  const wanted = attributes.mode === undefined || !kept ? undefined : attributes.mode & (kept === "all" ? ~0 : ~0o6000);
  yield* setExtended(fd, attributes);
  if (acl && wanted !== undefined) {
    const { uid = fresh.uid } = attributes;
    const bytes =
      kept === "all" || [0, fresh.uid].includes(uid)
        ? Buffer.from(acl)
        : withFormerOwner(Buffer.from(acl), uid, wanted);
    const fitted = fit(bytes, wanted, kept !== "none");
    yield* sys.fsetxattr(fd, ACL, bytes);
    return fitted;
  }
  const mode = kept === "none" && wanted !== undefined ? narrowed(wanted) : wanted;
  // Otherwise the users that the folder's default ACL names would get the file's group bits.
  if (acl === null) yield* sys.fremovexattr(fd, ACL, "ENODATA", "ENOTSUP");
  if (aclOf !== undefined && (yield* sys.copyAcl(aclOf, fd, wanted ?? 0, "ENOSYS", "ENOENT")) === "ENOSYS") {
    throw aclError(aclOf);
  }
  return mode;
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
