/** Turns what the traced calls did to the real folder into events of the disk model. */
import fs from "node:fs";
import { Inconclusive } from "../../base/errors.js";
import type { Edit } from "../../disk/inodes.js";
import { newFile, newFolder, newSymlink, ROOT } from "../../disk/tree.js";
import type { Names } from "../stage/names.js";
import type { Files } from "../stage/stage.js";
import type { ProcessEvent } from "../stage/subject.js";
import { renamedBy, rewrittenBy } from "../tracing/footprint.js";
import type { Store } from "../tracing/mappings.js";
import type { Outside } from "../tracing/outside.js";
import type { Request } from "../tracing/request.js";
import { inodeOf, lstat, readRange, stat, type Target } from "../tracing/targets.js";
import { Digester, readFiles } from "./files.js";
import { filesOf, treeAfter, type DiskEvent, type Effects, type Recording } from "./record.js";

const WRITTEN_LIMIT_MIB = 64;

const modeOf = ({ mode }: fs.BigIntStats): number => Number(mode) & 0o7777;

export class Recorder {
  readonly recording: Recording;
  readonly #steps: Effects[] = [];
  readonly #names: Names;
  readonly #outside: Outside;
  /** The model's inode for each real one. */
  readonly #ids = new Map<string, string>();
  /** Of the step that is being made. */
  #events: DiskEvent[] = [];
  #created = 0;
  #written = 0;

  /** `start` is what `root` holds now. */
  constructor(root: string, start: Files, history: readonly ProcessEvent[], names: Names, outside: Outside) {
    this.#names = names;
    this.#outside = outside;
    const snapshot = new Map(Array.from(start.snapshot, ([path, entry]) => [names.alias(path), entry]));
    this.recording = { root, start: { ...start, snapshot }, realNames: names.real, history, steps: this.#steps };
    for (const { inode } of snapshot.values()) this.#ids.set(inode, inode);
    this.#ids.set(inodeOf(fs.statSync(root, { bigint: true })), ROOT);
  }

  /** Follows a call that has succeeded, while its thread is still held. */
  follow(request: Request, result: number): void {
    const { effect, label, targets } = request;
    const renamed = renamedBy(request);
    if (renamed.length > 0) {
      const paths = targets.map(({ path }) => (path === null ? "elsewhere" : this.#names.alias(path)));
      const description = `${effect === "open" ? "create" : label} ${paths.join(" → ")}`;
      const edits = renamed.flatMap((target) => this.#edit(target, effect === "open" || effect === "make"));
      this.#events.push({ type: "change", change: { description, edits } });
    }
    const rewritten = rewrittenBy(request);
    if (rewritten) this.#rewrite(request, rewritten, result);
    if (effect === "sync") this.sync(request, request.name === "fdatasync" ? "syncData" : "sync");
    if (effect === "syncAll") {
      this.#events.push({ type: "syncAll" });
      this.#outside.syncAll();
    }
  }

  sync(
    { targets: [target], extent }: Pick<Request, "targets" | "extent">,
    type: "sync" | "syncData" | "failSync",
  ): void {
    if (!target?.stats) return;
    const id = this.#idOf(target.stats, target.via);
    this.#events.push({ type, id, ...(extent && { range: [extent.from, extent.from + extent.length] }) });
  }

  store({ inode, from, bytes }: Store): void {
    const id = this.#ids.get(inode);
    if (id !== undefined) this.#events.push({ type: "write", id, from, bytes: this.#counted(bytes) });
  }

  endStep(effects: Omit<Effects, "disk">): void {
    this.#steps.push({ ...effects, disk: this.#events });
    this.#events = [];
  }

  /** A change that we did not see would make every power-cut state a fiction. */
  requireFaithful(real: Files = readFiles(this.recording.root)): void {
    const { recording } = this;
    const modelled = filesOf(recording, [], treeAfter(recording, this.#steps, "weakest").snapshot());
    // Modes are left out, since the kernel clears a set-user-id bit on its own.
    const [one, other] = [modelled, real].map(({ snapshot }) =>
      new Digester(recording.root).digest(
        "",
        new Map(Array.from(snapshot, ([path, entry]) => [path, { ...entry, mode: 0 }])),
      ),
    );
    if (one !== other)
      throw new Inconclusive("the folder was changed by something other than the calls that were followed");
  }

  #edit({ place, via }: Target, created: boolean): Edit[] {
    const folder = place && this.#ids.get(place.folder);
    if (place === undefined || folder === undefined) return [];
    const stats = lstat(via);
    // A filesystem may use a freed inode's number again.
    if (stats && created) this.#ids.delete(inodeOf(stats));
    return [{ folder, name: this.#names.alias(place.name), inode: stats && this.#idOf(stats, via) }];
  }

  /** An inode that is new to the model has just been made, and is empty, or has been moved in from outside. */
  #idOf(stats: fs.BigIntStats, via: string): string {
    const known = this.#ids.get(inodeOf(stats));
    if (known !== undefined) return known;
    const id = `new ${++this.#created}`;
    this.#ids.set(inodeOf(stats), id);
    if (stats.isSymbolicLink()) this.#events.push({ type: "create", id, inode: newSymlink(fs.readlinkSync(via)) });
    else if (stats.isDirectory()) this.#adoptFolder(id, stats, via);
    else {
      const content = stats.size > 0n ? this.#counted(fs.readFileSync(via, "latin1")) : "";
      const durable = this.#outside.durableContent(stats) ?? content;
      this.#events.push({ type: "create", id, inode: newFile(modeOf(stats), durable) });
      if (durable !== content) this.#events.push({ type: "rewrite", id, content });
    }
    return id;
  }

  /** The names in a folder that comes from outside count as durable. */
  #adoptFolder(id: string, stats: fs.BigIntStats, via: string): void {
    this.#events.push({ type: "create", id, inode: newFolder(modeOf(stats)) });
    const edits = fs
      .readdirSync(via)
      .sort()
      .map((name) => {
        const child = lstat(`${via}/${name}`);
        return { folder: id, name: this.#names.alias(name), inode: child && this.#idOf(child, `${via}/${name}`) };
      });
    if (edits.length > 0)
      this.#events.push({ type: "change", change: { description: "", edits } }, { type: "sync", id });
  }

  #counted(bytes: string): string {
    this.#written += bytes.length;
    if (this.#written <= WRITTEN_LIMIT_MIB * 2 ** 20) return bytes;
    throw new Inconclusive(
      `one run writes more than ${WRITTEN_LIMIT_MIB} MiB, which is too much to keep for power cuts`,
    );
  }

  #rewrite({ label, effect, extent }: Request, { stats, via }: Target, result: number): void {
    if (stats === undefined) return;
    const id = this.#idOf(stats, via);
    const now = stat(via) ?? stats;
    if (label === "chmod") this.#events.push({ type: "chmod", id, mode: modeOf(now) });
    if (label === "utimes") this.#events.push({ type: "touch", id, mtimeMs: Number(now.mtimeMs) });
    if (effect === "attributes" || !stats.isFile()) return;
    if (label === "fallocate")
      this.#events.push({ type: "rewrite", id, content: this.#counted(fs.readFileSync(via, "latin1")) });
    else if (extent === undefined) this.#events.push({ type: "resize", id, size: Number(now.size) });
    else if (result > 0) {
      const { from, durable } = extent;
      this.#events.push({ type: "write", id, from, bytes: this.#counted(readRange(via, from, result)) });
      if (durable) this.#events.push({ type: "sync", id, range: [from, from + result] });
    }
  }
}
