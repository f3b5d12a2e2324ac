/**
 * Where Windows differs, as Node sees it there. libuv opens a file for sharing with readers, writers and deleters,
 * unless it is asked to share with nobody. Before libuv 1.49 a deleted name stays until the last handle closes, and
 * since then it goes at once. A virus scanner opens each file that a writer has closed, and shares it with no deleter.
 */
import { constants } from "node:fs";
import { Failure } from "../../spec/syscalls.js";
import type { Descriptor } from "./descriptors.js";
import { canWrite, flagsOf, has, O_UNSHARED, type OnDescriptor, type OnPath } from "./disk-call.js";
import type { Edit } from "./inodes.js";
import { fail, setting, type Place } from "./names.js";
import type { Tree } from "./tree.js";

// eslint-disable-next-line no-control-regex -- Windows forbids them
const FORBIDDEN = /[<>:"|?*\0-\x1f]/;

export const isForbidden = (name: string): boolean => FORBIDDEN.test(name);

const [UV_MAJOR = 0, UV_MINOR = 0] = process.versions.uv.split(".").map(Number);
/** Whether the running Node has libuv 1.`minor` or a later one. */
export const hasLibuv = (minor: number): boolean => UV_MAJOR > 1 || UV_MINOR >= minor;

export class Windows {
  readonly #tree: Tree;
  readonly #descriptors: readonly Descriptor[];

  constructor(tree: Tree, descriptors: readonly Descriptor[]) {
    this.#tree = tree;
    this.#descriptors = descriptors;
  }

  isOpen(id: string): boolean {
    return this.#descriptors.some(({ inode }) => inode === id);
  }

  /** Whether a delete must wait. A module meets the Node that checks it. A suite must hold on the oldest one too. */
  keepsName(id: string): boolean {
    return !(this.#tree.isMachine && hasLibuv(49)) && this.isOpen(id);
  }

  #isUnshared(id: string): boolean {
    return this.#descriptors.some(({ inode, flags }) => inode === id && has(flags, O_UNSHARED));
  }

  /** Whether the scanner is in the way. It lets go once it has been, so that a second try succeeds. */
  #meetsScanner(id: string): boolean {
    const { scanned, ...inode } = this.#tree.get<"file">(id);
    if (scanned) this.#tree.set(id, inode);
    return scanned === true;
  }

  #isDeleted({ folder, name, inode }: Place): boolean {
    const { deleted } = inode === undefined ? {} : this.#tree.get<"file">(inode);
    return deleted?.some((edit) => edit.folder === folder && edit.name === name) ?? false;
  }

  #filesBelow(id: string): string[] {
    const inode = this.#tree.get(id);
    return inode.kind === "folder"
      ? [...inode.entries.values()].flatMap((child) => [child, ...this.#filesBelow(child)])
      : [];
  }

  /** Why Windows refuses a call on one path, if that differs from Linux. */
  refusal(call: OnPath, place: Place): Failure | undefined {
    if (call.name === "symlink") return fail("EPERM");
    if (call.name === "exchange") return fail("EINVAL");
    const id = place.inode;
    if (id === undefined) return undefined;
    if (this.#isDeleted(place)) return fail("EPERM");
    const isFolder = this.#tree.get(id).kind === "folder";
    if (call.name === "rmdir" && !isFolder) return fail("ENOENT");
    if (call.name === "unlink" && isFolder) return fail("EPERM");
    if (call.name === "unlink" && (this.#isUnshared(id) || this.#meetsScanner(id))) return fail("EBUSY");
    if (call.name !== "open" || has(flagsOf(call), constants.O_CREAT | constants.O_EXCL)) return undefined;
    const isAlone = has(flagsOf(call), O_UNSHARED);
    return this.#isUnshared(id) || (isAlone && (this.isOpen(id) || this.#meetsScanner(id))) ? fail("EBUSY") : undefined;
  }

  descriptorRefusal(call: OnDescriptor, { flags }: Descriptor): Failure | undefined {
    if (call.name === "fsync" && !canWrite(flags)) return fail("EPERM");
    // A handle for appending has no right to write anywhere else.
    if (call.name === "ftruncate" && (!canWrite(flags) || has(flags, constants.O_APPEND))) return fail("EPERM");
    return undefined;
  }

  renaming(call: "rename" | "renameNoReplace", from: Place, to: Place): Edit[] | Failure {
    if (from.inode === undefined) return fail("ENOENT");
    if (this.#isUnshared(from.inode) || this.#meetsScanner(from.inode)) return fail("EBUSY");
    if (to.folders.includes(from.inode)) return fail("EINVAL");
    if (this.#filesBelow(from.inode).some((id) => this.isOpen(id) || this.#meetsScanner(id))) return fail("EPERM");
    const { spelling } = to;
    const arrival = { folder: to.folder, name: spelling, inode: from.inode };
    if (from.folder === to.folder && from.name === to.name) {
      return spelling === from.name ? [] : [arrival, setting(from, undefined)];
    }
    if (to.inode !== undefined) {
      if (call === "renameNoReplace") return fail("EEXIST");
      const isFolder = this.#tree.get(to.inode).kind === "folder";
      if (isFolder || this.isOpen(to.inode) || this.#meetsScanner(to.inode)) return fail("EPERM");
    }
    const respelled = to.inode !== undefined && to.name !== spelling;
    return [arrival, setting(from, undefined), ...(respelled ? [setting(to, undefined)] : [])];
  }
}
