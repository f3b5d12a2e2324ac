/** A replaced file is a new inode, which must get the old one's owner, mode and ACL: nobody gains access (FILES-9). */
import type { Op, Stat } from "../../spec/syscalls.js";
import { HoldfastError } from "../io/errors.js";
import * as sys from "../io/sys.js";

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
const [OWNER, GROUP, MASK, OTHERS] = [0x01, 0x04, 0x10, 0x20];

const groupBits = (mode: number): number => (mode >> 3) & 7;
const otherBits = (mode: number): number => mode & 7;

/** An ACL's mask shows as the group bits. If they equal everyone's, no entry of it grants anything more. */
const mayGrantByAcl = (mode: number): boolean => groupBits(mode) !== 0 && groupBits(mode) !== otherBits(mode);

function aclError(path: string | undefined, problem: string): HoldfastError {
  const advice = "install the optional package koffi, or remove the ACL with setfacl";
  return new HoldfastError("unsupported", `${problem}, so the write could give somebody access: ${advice}`, {
    path,
    errno: "ENOSYS",
  });
}

/** What the file that replaces `path` should get: what `old` has, unless `overrides` says otherwise. */
export function* keptAttributes(path: string, old: Stat | null, overrides: Attributes = {}): Op<Attributes> {
  if (old === null) return overrides;
  if (!(yield* sys.can("permissions"))) return {};
  const { mode = old.mode, uid = old.uid, gid = old.gid, insistOnOwner } = overrides;
  const matters = mayGrantByAcl(old.mode) || mayGrantByAcl(mode);
  const found = yield* (matters ? sys.getxattr : sys.getxattrIfCheap)(path, ACL, ...NO_ACL, "ENOSYS", "ENOENT");
  if (found === "ENOSYS" && matters) throw aclError(path, `${path} may have an ACL, which cannot be copied`);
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

/** `acl` with the bits of `mode`, so that setting it opens the file no wider than it will end. */
function fitted(acl: Uint8Array, mode: number, groupKept: boolean): { acl: Uint8Array; mode: number } {
  // A version of four bytes, then entries of eight: a tag, permissions and an id.
  const bytes = Buffer.from(acl);
  const offsets = Array.from({ length: (bytes.length - 4) >> 3 }, (_, index) => 4 + 8 * index);
  const find = (tag: number): number | undefined => offsets.find((offset) => bytes.readUInt16LE(offset) === tag);
  const set = (tag: number, bits: number): void => {
    const offset = find(tag);
    if (offset !== undefined) bytes.writeUInt16LE(bits, offset + 2);
  };
  const group = bytes.readUInt16LE((find(GROUP) ?? 0) + 2);
  const others = groupKept ? otherBits(mode) : otherBits(mode) & group & groupBits(mode);
  if (!groupKept) set(GROUP, others);
  set(OWNER, (mode >> 6) & 7);
  set(MASK, groupBits(mode));
  set(OTHERS, others);
  return { acl: bytes, mode: (mode & ~0o7) | others };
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
    const fit = fitted(acl, mode, groupKept);
    yield* sys.fsetxattr(fd, ACL, fit.acl);
    return fit.mode;
  }
  if (acl === null) {
    // Otherwise the users that the folder's default ACL names would get the file's group bits.
    const refusal = yield* sys.fremovexattr(fd, ACL, ...NO_ACL, "ENOSYS");
    if (refusal === "ENOSYS") throw aclError(undefined, "its folder has a default ACL, which cannot be left out");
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
