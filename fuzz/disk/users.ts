/**
 * More users than one, on the in-memory disk. A call that is made as a user is held to the permission bits and to the
 * sticky bit, and what it creates is that user's. Any other call may do everything, as root's does. ACLs are stored,
 * and not enforced.
 */
import { constants } from "node:fs";
import type { Failure, Op } from "../../spec/syscalls.js";
import { canRead, canWrite, flagsOf, has, type OnPath } from "./disk-call.js";
import type { Inode } from "./inodes.js";
import { fail, type Place } from "./names.js";
import type { Tree } from "./tree.js";

/** Each user is in a group of the same number, and those from {@link FIRST_MEMBER} up are in this one too. */
export const TEAM = 100;
export const FIRST_MEMBER = 2000;

/**
 * Runs `op` as the user `uid`. The start must have `users`, since only the simulated disk can do this.
 *
 * @throws What `op` throws.
 * @example
 * ```ts
 * yield* asUser(1000, replaceFile(`${root}/shared/count`, Buffer.from("1")));
 * ```
 * @see [The checker](../../docs/checker.md)
 */
export function* asUser<T>(uid: number, op: Op<T>): Op<T> {
  let state = op.next();
  while (!state.done) {
    const call = state.value;
    let reply: unknown = uid;
    try {
      if (call.name !== "user") reply = yield "user" in call ? call : Object.assign(call, { user: uid });
    } catch (error) {
      state = op.throw(error);
      continue;
    }
    state = op.next(reply);
  }
  return state.value;
}

const [READ, WRITE, SEARCH] = [4, 2, 1];
const [SET_GROUP, STICKY] = [0o2000, 0o1000];

const isIn = (user: number, gid: number): boolean => gid === user || (gid === TEAM && user >= FIRST_MEMBER);

function may(user: number, { mode, uid, gid }: Inode, wanted: number): boolean {
  return ((mode >> (uid === user ? 6 : isIn(user, gid) ? 3 : 0)) & wanted) === wanted;
}

/** The owner and mode of what `user` creates in `folder`. */
export function createdBy(user: number, folder: Inode, inode: Inode): Inode {
  const inherits = folder.mode & SET_GROUP;
  const mode = inode.mode | (inode.kind === "folder" ? inherits : 0);
  return { ...inode, mode, uid: user, gid: inherits ? folder.gid : user };
}

/** For a change of mode, owner or extended attribute. */
export function changeRefusal(user: number, inode: Inode, call: object): Failure | undefined {
  const { uid = -1, gid = -1 } = call as { uid?: number; gid?: number };
  const keepsOwner = uid < 0 || uid === inode.uid;
  const mayGroup = gid < 0 || gid === inode.gid || isIn(user, gid);
  return user === 0 || (inode.uid === user && keepsOwner && mayGroup) ? undefined : fail("EPERM");
}

/** For adding, replacing or removing the name. */
function nameRefusal(tree: Tree, user: number, place: Place): Failure | undefined {
  const folder = tree.get(place.folder);
  if (!may(user, folder, WRITE | SEARCH)) return fail("EACCES");
  const owners = place.inode === undefined ? [user] : [folder.uid, tree.get(place.inode).uid];
  return folder.mode & STICKY && !owners.includes(user) ? fail("EPERM") : undefined;
}

function wantedBy(call: OnPath): number {
  if (call.name === "open") return (canRead(flagsOf(call)) ? READ : 0) | (canWrite(flagsOf(call)) ? WRITE : 0);
  return call.name === "readdir" ? READ : call.name === "access" ? WRITE : 0;
}

/** `to` is the second place of a call that has two. */
export function pathRefusal(tree: Tree, user: number, call: OnPath, place: Place, to?: Place): Failure | undefined {
  if (user === 0) return undefined;
  // The first is the folder above the root, which belongs to the checker.
  const passed = [place, ...(to ? [to] : [])].flatMap(({ folders }) => folders.slice(1));
  if (passed.some((id) => !may(user, tree.get(id), SEARCH))) return fail("EACCES");
  const creates = call.name === "open" ? has(flagsOf(call), constants.O_CREAT) : /mkdir|symlink/.test(call.name);
  if (place.inode === undefined) return creates ? nameRefusal(tree, user, place) : undefined;
  if (call.name === "unlink" || call.name === "rmdir") return nameRefusal(tree, user, place);
  if (to) {
    if (to.inode !== undefined && (call.name === "link" || call.name === "renameNoReplace")) return undefined;
    return (call.name === "link" ? undefined : nameRefusal(tree, user, place)) ?? nameRefusal(tree, user, to);
  }
  if (call.name === "open" && has(flagsOf(call), constants.O_CREAT | constants.O_EXCL)) return undefined;
  return may(user, tree.get(place.inode), wantedBy(call)) ? undefined : fail("EACCES");
}
