/** The states that a power cut may leave. docs/disk-model.md states the rules, DISK-1 to DISK-7. */
import type { Snapshot, SnapshotEntry } from "./disk.js";
import { commonPrefixLength, edited, inodeOf, shareName, walk } from "./inodes.js";
import type { Change, FileInode, Inode, Inodes } from "./inodes.js";

/** Beyond this many states at one moment, the rest go untried, and the report says so. */
export const CUT_LIMIT = 1024;
const BLOCK_BYTES = 4096;

export interface CutState {
  readonly snapshot: Snapshot;
  readonly lost: readonly string[];
}

/** The contents that `file` may be left with, each with what became of its unsynced data. */
function contentsAfterCut({ content, earlier, holes }: FileInode): Map<string, string> {
  const contents = new Map<string, string>();
  const add = (left: string, fate: string): void => {
    if (left !== content && !contents.has(left)) contents.set(left, fate);
  };
  for (const [index, before] of earlier.entries()) {
    add(before, index === 0 ? "all that was unsynced" : "its later writes");
    const after = earlier[index + 1] ?? content;
    const middle = (commonPrefixLength(before, after) + after.length) >> 1;
    if (after.length >= before.length) add(after.slice(0, middle) + before.slice(middle), "torn");
  }
  const [synced = content] = earlier;
  const zeroed = content.slice(0, commonPrefixLength(synced, content)).padEnd(content.length, "\0");
  add(zeroed, "zeroed");
  // ext4 records a file's growth to the end of its last block apart from the growth beyond it.
  const blockEnd = Math.ceil(synced.length / BLOCK_BYTES) * BLOCK_BYTES;
  if (synced.length < blockEnd && blockEnd < content.length) {
    add(content.slice(0, blockEnd), "torn at the end of a block");
    add(zeroed.slice(0, blockEnd), "zeroed to the end of a block");
  }
  const holed = holes.reduce((left, [from, to]) => left.slice(0, from).padEnd(to, "\0") + left.slice(to), content);
  add(holed.slice(0, content.length), "dropped by a failed sync");
  return contents.set(content, "");
}

/** Each set of changes that can survive, nothing first. */
function* survivors(changes: readonly Change[], kept: readonly Change[] = [], from = 0): Generator<readonly Change[]> {
  const change = changes[from];
  if (change === undefined) return yield kept;
  yield* survivors(changes, kept, from + 1);
  const ordered = changes.slice(0, from).every((before) => kept.includes(before) || !shareName(before, change));
  if (ordered) yield* survivors(changes, [...kept, change], from + 1);
}

export function snapshotEntry(id: string, inode: Inode, content?: string): SnapshotEntry {
  if (inode.kind === "file") return { kind: "file", content: content ?? inode.content, mode: inode.mode, inode: id };
  if (inode.kind === "folder") return { kind: "folder", mode: inode.mode, inode: id };
  return { kind: "symlink", text: inode.text, inode: id };
}

type Pick = readonly [id: string, content: string, loss: string];

function* picks(options: readonly (readonly Pick[])[]): Generator<Pick[]> {
  const [first, ...rest] = options;
  if (first === undefined) return yield [];
  for (const pick of first) for (const others of picks(rest)) yield [pick, ...others];
}

function* statesKeeping(
  inodes: Inodes,
  root: string,
  changes: readonly Change[],
  kept: readonly Change[],
): Generator<CutState> {
  const folders = new Map<string, ReadonlyMap<string, string>>();
  const entriesOf = (id: string): ReadonlyMap<string, string> =>
    folders.get(id) ?? inodeOf<"folder">(inodes, id).synced;
  for (const edit of kept.flatMap(({ edits }) => edits)) folders.set(edit.folder, edited(entriesOf(edit.folder), edit));
  const paths = [...walk(inodes, root, entriesOf)];

  const options = [...new Map(paths.map(([path, id]) => [id, path]))].flatMap(([id, path]) => {
    const inode = inodeOf(inodes, id);
    if (inode.kind !== "file" || inode.earlier.length + inode.holes.length === 0) return [];
    return [
      [...contentsAfterCut(inode)].map(([content, fate]): Pick => [id, content, fate && `data of ${path}: ${fate}`]),
    ];
  });
  const lostChanges = changes.filter((change) => !kept.includes(change)).map(({ description }) => description);
  for (const chosen of picks(options)) {
    const contentOf = (id: string): string | undefined => chosen.find((pick) => pick[0] === id)?.[1];
    yield {
      snapshot: new Map(paths.map(([path, id]) => [path, snapshotEntry(id, inodeOf(inodes, id), contentOf(id))])),
      lost: [...lostChanges, ...chosen.map(([, , loss]) => loss).filter((loss) => loss !== "")],
    };
  }
}

/** The states that a power cut may leave below the folder `root`, the emptiest first. */
export function* cutStates(inodes: Inodes, root: string, changes: readonly Change[]): Generator<CutState> {
  for (const kept of survivors(changes)) yield* statesKeeping(inodes, root, changes, kept);
}

/** DISK-3: the changes that a sync of `folder` makes durable, which are its own and those that must precede them. */
export function settledBySync(changes: readonly Change[], folder: string): Change[] {
  const settled: Change[] = [];
  for (const change of changes.toReversed()) {
    const own = change.edits.some((edit) => edit.folder === folder);
    if (own || settled.some((later) => shareName(change, later))) settled.unshift(change);
  }
  return settled;
}
