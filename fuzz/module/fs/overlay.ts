/**
 * Which real paths the simulated disk has taken over, in one check.
 *
 * A path that no process ever changes is read from the real disk, and that is no step: it adds nothing to the search,
 * and a trace does not depend on where the project lies. A path that some process changes is copied to the simulated
 * disk before anything runs, and every call on it is a step. Which is which shows only as the processes run, so a
 * check begins again when a change comes too late for what it has done so far.
 */
import { posix } from "node:path";
import { Inconclusive } from "../../base/errors.js";
import type { SnapshotEntry } from "../../disk/disk.js";
import { allAt } from "../../disk/inodes.js";
import { HOME, isBelow, SIMULATED, TEMPORARY_DEVICE } from "../../disk/layout.js";
import { LINK_LIMIT } from "../../disk/names.js";
import { EPOCH_MS } from "../../suite/suite.js";
import { lineageOf, RealFiles } from "./real-files.js";

/** Each state of the search holds the copies. */
const COPY_LIMIT = { names: 2000, bytes: 64 * 2 ** 20 };
const BEGINNING_LIMIT = 100;

export class Overlay {
  readonly real: RealFiles;
  /** What the simulated disk starts with, by path without the first slash, and each folder before what it holds. */
  readonly copies = new Map<string, SnapshotEntry>();
  /** Set once the runs so far are no longer those of the machine. */
  isOutdated = false;
  /** These, and all below them, are on the simulated disk alone. */
  readonly #taken = new Set([SIMULATED]);
  /** Real folders in which names are taken, or whose own attributes change. Their other names stay real. */
  readonly #mixed = new Set<string>();
  /** Names in the real home that stand for those in the simulated one. */
  readonly #aliases = new Map<string, string>();
  /** What has been looked up on the real disk. */
  readonly #seen = new Set<string>();
  /** Those, and the folders on the way to them. */
  readonly #passed = new Set<string>();
  readonly #inodes = new Map<string, string>();
  #bytes = 0;
  #beginnings = 0;

  constructor(module: string | undefined) {
    this.real = new RealFiles(module);
  }

  beginAgain(): void {
    this.isOutdated = false;
    this.#seen.clear();
    this.#passed.clear();
    this.#beginnings++;
  }

  /** Follows the real links of an absolute path, up to where the simulated disk takes over. It resolves the rest. */
  resolve(path: string, follow: boolean): string {
    const names = path.split("/").reverse();
    let at = "/";
    let links = 0;
    for (let name = names.pop(); name !== undefined; name = names.pop()) {
      const next = posix.join(at, name);
      const rest = (): string => (names.length > 0 ? `/${names.toReversed().join("/")}` : "");
      if (this.#taken.has(next)) {
        const there = this.#aliases.get(next) ?? next;
        if (isBelow(posix.resolve(there + rest()), there)) return there + rest();
        return this.resolve(posix.normalize(there + rest()), follow);
      }
      // The links of these folders lead to what the real process has open.
      if (next === "/proc" || (next === "/dev" && names.at(-1) !== "shm")) return posix.normalize(next + rest());
      const text = names.length > 0 || follow ? this.real.link(next) : undefined;
      if (text === undefined || ++links > LINK_LIMIT) at = next;
      else {
        this.#hasTaken(next);
        if (text.startsWith("/")) at = "/";
        names.push(...text.split("/").reverse());
      }
    }
    return path.endsWith("/") && !this.real.lstat(at)?.isDirectory() ? `${at}/` : at;
  }

  /** Whether a call on a resolved path is one for the simulated disk. If not, the path is noted as read. */
  isSimulated(path: string): boolean {
    if (this.#mixed.has(path) || this.#hasTaken(path)) return true;
    this.#seen.add(path);
    return false;
  }

  /** Whether a path is on the simulated disk alone. If not, taking it later outdates the runs so far. */
  #hasTaken(path: string): boolean {
    if (this.#passed.has(path)) return false;
    if (this.#isTaken(path)) return true;
    for (const one of lineageOf(posix.resolve(path))) this.#passed.add(one);
    return false;
  }

  #isTaken(path: string): boolean {
    return isBelow(path, SIMULATED) || lineageOf(path).some((one) => this.#taken.has(one));
  }

  /** The names that a folder has on the real disk alone. */
  realNames(folder: string): string[] {
    if (!this.#mixed.has(folder) || this.#isTaken(folder)) return [];
    return this.real.names(folder).filter((name) => !this.#taken.has(posix.join(folder, name)));
  }

  /** Takes over a resolved path with all below it or, without `whole`, only a folder's own attributes. */
  take(path: string, whole: boolean): void {
    if (this.#isTaken(path)) return;
    const lineage = lineageOf(posix.resolve(path));
    const name = lineage.find((one) => !this.real.lstat(one)?.isDirectory()) ?? (whole ? lineage.at(-1) : undefined);
    const folder = name === undefined ? path : posix.dirname(name);
    if (name !== undefined && this.real.isHidden(name) && this.real.homes.includes(folder)) {
      this.#aliases.set(name, `${HOME}/${posix.basename(name)}`);
    } else {
      for (const one of lineageOf(folder)) this.#copy(one);
      if (!this.#mixed.has(folder) && this.#seen.has(folder)) this.#outdate();
      this.#mixed.add(folder);
    }
    if (name === undefined) return;
    this.#copyTree(name);
    if (this.#passed.has(name)) this.#outdate();
    this.#taken.add(name);
  }

  #outdate(): void {
    if (this.#beginnings >= BEGINNING_LIMIT)
      throw new Inconclusive(`changes more than ${BEGINNING_LIMIT} real paths outside its folders`);
    this.isOutdated = true;
  }

  /** Nothing is copied unless all of it fits. */
  #copyTree(top: string): void {
    const paths = this.real.lstat(top) ? [top] : [];
    let bytes = this.#bytes;
    for (const path of paths) {
      const stats = this.real.lstat(path);
      if (stats?.isDirectory()) paths.push(...this.real.names(path).map((name) => `${path}/${name}`));
      else if (stats?.isFile()) bytes += stats.size;
      else if (!stats?.isSymbolicLink()) throw new Inconclusive(`changes ${path}, which is no ordinary file`);
      if (this.copies.size + paths.length > COPY_LIMIT.names || bytes > COPY_LIMIT.bytes)
        throw new Inconclusive(`changes ${top}, which is too large to copy from the real disk`);
    }
    this.#bytes = bytes;
    for (const path of paths) this.#copy(path);
  }

  #copy(path: string): void {
    const stats = this.real.lstat(path);
    if (stats === undefined || this.copies.has(path.slice(1))) return;
    const device = this.real.isTemporary(path) ? TEMPORARY_DEVICE : "";
    const key = `${stats.dev} ${stats.ino}`;
    const inode = this.#inodes.get(key) ?? `${device}real.${this.#inodes.size}`;
    this.#inodes.set(key, inode);
    const [text, mode] = [this.real.link(path), stats.mode & 0o7777];
    if (text !== undefined) this.#add(path, { kind: "symlink", text, inode });
    else if (stats.isDirectory()) this.#add(path, { kind: "folder", mode, inode });
    else this.#add(path, { kind: "file", content: this.real.content(path), mode, inode });
  }

  /** Its real times would differ from one checkout to the next. */
  #add(path: string, entry: SnapshotEntry): void {
    this.#outdate();
    this.copies.set(path.slice(1), { ...entry, times: allAt(EPOCH_MS) });
  }
}

let current: Overlay | undefined;

export const currentOverlay = (): Overlay | undefined => current;

export function withOverlay<T>(overlay: Overlay, action: () => T): T {
  const before = current;
  current = overlay;
  try {
    return action();
  } finally {
    current = before;
  }
}
