/** Builds one state that a power cut may leave, from a choice of what is lost. */
import { remembered } from "../base/remembered.js";
import { DirtyFile, type Fate, type Remains } from "./dirty-file.js";
import type { Snapshot, SnapshotEntry } from "./disk.js";
import { edited, inodeOf, OWNER, walk, type Inode, type Inodes } from "./inodes.js";
import { isChange, isResize, modifies, needs, type Change, type Unsynced } from "./unsynced.js";

export interface CutState {
  /** Equal for two states of one moment exactly when their files are. */
  readonly key: string;
  readonly snapshot: Snapshot;
  readonly lost: readonly string[];
}

/** The names that are left when some changes are lost. */
export interface Layout {
  readonly number: number;
  readonly paths: readonly (readonly [path: string, id: string])[];
  /** The dirty files that have a name, each with one of its paths. */
  readonly dirty: ReadonlyMap<string, string>;
}

export function snapshotEntry(id: string, inode: Inode, content?: string): SnapshotEntry {
  const { mode, times, uid, gid, extended } = inode;
  const entry: SnapshotEntry =
    inode.kind === "file"
      ? { kind: "file", content: content ?? inode.content, mode, inode: id }
      : inode.kind === "folder"
        ? { kind: "folder", mode, inode: id }
        : { kind: "symlink", text: inode.text, inode: id };
  const owner = uid !== OWNER.uid || gid !== OWNER.gid ? { uid, gid } : undefined;
  if (!times && !owner && !extended) return entry;
  return { ...entry, ...(times && { times }), ...(owner && { owner }), ...(extended && { extended }) };
}

export class CrashStates {
  readonly log: readonly Unsynced[];
  readonly changes: readonly Change[];
  /** The files with unsynced writes or holes, by inode. */
  readonly files = new Map<string, DirtyFile>();
  readonly ordered: boolean;
  readonly inodes: Inodes;
  /** How a report names a path of a snapshot. */
  readonly shown: (path: string) => string;
  readonly #root: string;
  readonly #layouts = new Map<readonly Change[], Layout>();
  readonly #byPaths = new Map<string, Layout>();

  constructor(inodes: Inodes, root: string, log: readonly Unsynced[], ordered: boolean, shown: CrashStates["shown"]) {
    this.shown = shown;
    this.inodes = inodes;
    this.#root = root;
    this.log = log;
    this.ordered = ordered;
    this.changes = log.filter(isChange);
    for (const [id, inode] of inodes) {
      if (inode.kind !== "file") continue;
      const modifications = log.filter((entry) => modifies(entry, id));
      if (modifications.length + inode.holes.length > 0) this.files.set(id, new DirtyFile(inode, modifications));
    }
  }

  fileOf(id: string): DirtyFile {
    return this.files.get(id) as DirtyFile;
  }

  /** DISK-4's exception: the renames of a file that has never had a durable name, whose old name is used again. */
  skippable(): Change[] {
    const isReused = ({ edits: [, left] }: Change, at: number): boolean =>
      left !== undefined &&
      left.inode === undefined &&
      this.changes.slice(at + 1).some((later) => needs(later, { description: "", edits: [left] }));
    const isDurable = (id: string | undefined): boolean =>
      [...this.inodes].some(([, inode]) => inode.kind === "folder" && [...inode.synced.values()].includes(id ?? ""));
    return this.ordered ? [] : this.changes.filter((one, at) => isReused(one, at) && !isDurable(one.edits[0]?.inode));
  }

  /** Whether `change` is lost whenever one of the `earlier` ones is. Of those `skipped`, only the new name counts. */
  fallsWith(change: Change, earlier: readonly Change[], skipped: readonly Change[] = []): boolean {
    const counted = (one: Change): Change => (skipped.includes(one) ? { ...one, edits: one.edits.slice(0, 1) } : one);
    return earlier.some((one) => this.ordered || needs(change, counted(one)));
  }

  /** These changes and all that cannot survive without them, in order. */
  closure(chosen: readonly Change[], skipped?: readonly Change[]): Change[] {
    const lost: Change[] = [];
    for (const one of this.changes) if (chosen.includes(one) || this.fallsWith(one, lost, skipped)) lost.push(one);
    return lost;
  }

  /** How many modifications of the file `id` are among the first `length` entries of the log. */
  modificationsBefore(length: number, id: string): number {
    return this.log.slice(0, length).filter((entry) => modifies(entry, id)).length;
  }

  layoutOf(lost: readonly Change[]): Layout {
    return remembered(this.#layouts, lost, () => {
      const folders = new Map<string, ReadonlyMap<string, string>>();
      const entriesOf = (id: string): ReadonlyMap<string, string> =>
        folders.get(id) ?? inodeOf<"folder">(this.inodes, id).synced;
      for (const change of this.changes) {
        if (lost.includes(change)) continue;
        for (const edit of change.edits) folders.set(edit.folder, edited(entriesOf(edit.folder), edit));
      }
      const paths = [...walk(this.inodes, this.#root, entriesOf)];
      return remembered(this.#byPaths, paths.join("\0"), () => ({
        number: this.#byPaths.size,
        paths,
        dirty: new Map(paths.filter(([, id]) => this.files.has(id)).map(([path, id]) => [id, path])),
      }));
    });
  }

  /** `lost` is its own {@link closure}. A file that `fates` leaves out loses nothing. */
  stateOf(lost: readonly Change[], fates: ReadonlyMap<string, Fate>): CutState {
    return new State(this, ...(this.ordered ? this.#inOrder(lost, fates) : ([lost, fates] as const)));
  }

  /** On an ordered disk, the first change of a name or truncation that is lost takes all later names and sizes. */
  #inOrder(lost: readonly Change[], fates: ReadonlyMap<string, Fate>): [readonly Change[], ReadonlyMap<string, Fate>] {
    const first = this.log.findIndex((entry, index) => {
      if (!isResize(entry)) return isChange(entry) && lost.includes(entry);
      return (fates.get(entry.file)?.size.done ?? Infinity) <= this.modificationsBefore(index, entry.file);
    });
    if (first === -1) return [lost, fates];
    const later = this.log.slice(first).filter(isChange);
    const sized = [...this.files].map(([id, file]): [string, Fate] => [
      id,
      file.sizedAsOf(this.modificationsBefore(first, id), fates.get(id) ?? file.whole),
    ]);
    return [later.length === lost.length ? lost : later, new Map(sized)];
  }
}

/** Most states are only counted, so their files and words are made on demand. */
class State implements CutState {
  readonly key: string;
  readonly #crash: CrashStates;
  readonly #lost: readonly Change[];
  readonly #fates: ReadonlyMap<string, Fate>;
  #snapshot: Snapshot | undefined;
  #words: readonly string[] | undefined;

  constructor(crash: CrashStates, lost: readonly Change[], fates: ReadonlyMap<string, Fate>) {
    this.#crash = crash;
    this.#lost = lost;
    this.#fates = fates;
    const { number, dirty } = crash.layoutOf(lost);
    this.key = `${number}`;
    for (const id of dirty.keys()) this.key += this.#remainsOf(id).key;
  }

  #fateOf(id: string): Fate {
    return this.#fates.get(id) ?? this.#crash.fileOf(id).whole;
  }

  #remainsOf(id: string): Remains {
    return this.#crash.fileOf(id).remainsOf(this.#fateOf(id));
  }

  get lost(): readonly string[] {
    if (this.#words) return this.#words;
    const lost = this.#lost;
    // A move that is lost whole is told once.
    const told = lost.filter(({ arrival }) => !arrival || !lost.some(({ edits }) => edits.includes(arrival)));
    const words = told.map(({ description }) => description);
    for (const [id, path] of this.#crash.layoutOf(lost).dirty) {
      const file = this.#crash.fileOf(id);
      if (this.#remainsOf(id) === file.remainsOf(file.whole)) continue;
      words.push(...this.#fateOf(id).words.map((loss) => `data of ${this.#crash.shown(path)}: ${loss}`));
    }
    return (this.#words = words);
  }

  get snapshot(): Snapshot {
    if (this.#snapshot) return this.#snapshot;
    const { paths, dirty } = this.#crash.layoutOf(this.#lost);
    const snapshot = new Map<string, SnapshotEntry>();
    for (const [path, id] of paths) {
      const content = dirty.has(id) ? this.#remainsOf(id).content : undefined;
      snapshot.set(path, snapshotEntry(id, inodeOf(this.#crash.inodes, id), content));
    }
    return (this.#snapshot = snapshot);
  }
}
