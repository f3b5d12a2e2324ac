/** Repeats in the disk model what the traced calls did to the real folder, to know what a power cut could leave. */
import fs from "node:fs";
import { basename } from "node:path";
import { fingerprint, type Snapshot } from "../disk/disk.js";
import { readSnapshot, writeSnapshot } from "../disk/folder.js";
import type { Edit } from "../disk/inodes.js";
import { newFile, newFolder, newSymlink, ROOT, Tree } from "../disk/tree.js";
import { renamedBy, rewrittenBy } from "./footprint.js";
import type { Names } from "./names.js";
import { descriptorInfo } from "./proc.js";
import type { Request } from "./request.js";
import { inodeOf, lstat, stat, type Target } from "./targets.js";
import { Inconclusive } from "./tracer.js";

/** The model keeps every unsynced version of a file. */
const WRITTEN_LIMIT_MIB = 64;

const modeOf = ({ mode }: fs.BigIntStats): number => Number(mode) & 0o7777;

export class Shadow {
  readonly #root: string;
  readonly #names: Names;
  /** It holds aliases, so that random names do not change the order of its power-cut states. */
  readonly #tree: Tree;
  /** The model's inode for each real one. */
  readonly #ids = new Map<string, string>();
  #created = 0;
  #written = 0;

  constructor(root: string, start: Snapshot, names: Names) {
    this.#root = root;
    this.#names = names;
    this.#tree = Tree.holding(basename(root));
    this.#tree.load(start);
    for (const { inode } of start.values()) this.#ids.set(inode, inode);
    this.#ids.set(inodeOf(fs.statSync(root, { bigint: true })), ROOT);
  }

  /** Follows a call that has succeeded, while its thread is still held. */
  follow(tid: number, request: Request, result: number): void {
    const { effect, label, targets } = request;
    const renamed = renamedBy(request);
    if (renamed.length > 0) {
      const paths = targets.map(({ path }) => (path === null ? "elsewhere" : this.#names.alias(path)));
      const description = `${effect === "open" ? "create" : label} ${paths.join(" → ")}`;
      const edits = renamed.flatMap((target) => this.#edit(target, effect === "open" || effect === "make"));
      this.#tree.change({ description, edits });
    }
    const rewritten = rewrittenBy(request);
    if (rewritten) this.#rewrite(tid, request, rewritten, result);
    if (effect === "sync" && targets[0]?.stats) this.#tree.sync(this.#idOf(targets[0].stats, targets[0].via));
    if (effect === "syncAll") this.#tree.syncAll();
  }

  failSync({ stats, via }: Target): void {
    if (stats) this.#tree.failSync(this.#idOf(stats, via));
  }

  /** The states that a power cut could leave now, under their real names. */
  cuts(): Snapshot[] {
    return this.#tree.cuts().map(({ snapshot }) => this.#revealed(snapshot));
  }

  get cutsTruncated(): boolean {
    return this.#tree.cutsTruncated;
  }

  /** Puts the `choice`-th of those states into the real folder. Returns what was lost, with aliases. */
  cut(choice: number): readonly string[] {
    const state = this.#tree.cuts()[choice];
    if (state === undefined) return [];
    const snapshot = this.#revealed(state.snapshot);
    const times = [...snapshot.keys()].map((path) => [path, lstat(`${this.#root}/${path}`)] as const);
    writeSnapshot(this.#root, snapshot);
    // Programs tell a stale lock by its age.
    for (const [path, was] of times) if (was) fs.lutimesSync(`${this.#root}/${path}`, was.atime, was.mtime);
    return state.lost;
  }

  /** A change that we did not see would make every power-cut state a fiction. */
  requireFaithful(): void {
    const sorted = (snapshot: Snapshot): Snapshot => new Map([...snapshot].sort(([a], [b]) => (a < b ? -1 : 1)));
    const modelled = sorted(this.#revealed(this.#tree.snapshot()));
    if (fingerprint(modelled) === fingerprint(sorted(readSnapshot(this.#root)))) return;
    throw new Inconclusive("the folder was changed by something other than the calls that were followed");
  }

  #revealed(snapshot: Snapshot): Snapshot {
    return new Map([...snapshot].map(([path, entry]) => [this.#names.reveal(path), entry]));
  }

  #edit({ place, via }: Target, created: boolean): Edit[] {
    const folder = place && this.#ids.get(place.folder);
    if (place === undefined || folder === undefined) return [];
    const stats = lstat(via);
    // A filesystem may use a freed inode's number again.
    if (stats && created) this.#ids.delete(inodeOf(stats));
    return [{ folder, name: this.#names.alias(place.name), inode: stats && this.#idOf(stats, via) }];
  }

  /** An inode that is new to the model has nothing on the disk yet. */
  #idOf(stats: fs.BigIntStats, via: string): string {
    const known = this.#ids.get(inodeOf(stats));
    if (known !== undefined) return known;
    const id = `new ${++this.#created}`;
    this.#ids.set(inodeOf(stats), id);
    if (stats.isSymbolicLink()) this.#tree.set(id, newSymlink(fs.readlinkSync(via)));
    else this.#tree.set(id, stats.isDirectory() ? newFolder(modeOf(stats)) : newFile(modeOf(stats)));
    if (stats.isFile() && stats.size > 0n) this.#tree.rewrite(id, this.#contentOf(via));
    return id;
  }

  #contentOf(via: string): string {
    const content = fs.readFileSync(via, "latin1");
    this.#written += content.length;
    if (this.#written <= WRITTEN_LIMIT_MIB * 2 ** 20) return content;
    throw new Inconclusive(`the versions of the files in one run exceed ${WRITTEN_LIMIT_MIB} MiB`);
  }

  #rewrite(tid: number, { effect, label, fd, offset }: Request, { stats, via }: Target, result: number): void {
    if (stats === undefined) return;
    const id = this.#idOf(stats, via);
    if (label === "chmod") return this.#tree.set(id, { ...this.#tree.get(id), mode: modeOf(stat(via) ?? stats) });
    if (effect === "attributes" || !stats.isFile()) return;
    if (effect !== "write") return this.#tree.rewrite(id, this.#contentOf(via));
    if (result === 0) return;
    const { position, flags } = descriptorInfo(tid, fd);
    const from = offset ?? position - result;
    this.#tree.rewrite(id, this.#contentOf(via), [from, from + result]);
    if (flags & fs.constants.O_DSYNC) this.#tree.sync(id);
  }
}
