/** The record of a run: what each step did to the disk and showed to the world. Power-cut states are built from it. */
import fs from "node:fs";
import type { Snapshot } from "../../disk/disk.js";
import { writeSnapshot } from "../../disk/folder.js";
import type { Inode } from "../../disk/inodes.js";
import type { DiskProfile } from "../../disk/profiles.js";
import { Tree } from "../../disk/tree.js";
import type { Change } from "../../disk/unsynced.js";
import { reveal } from "../stage/names.js";
import type { Files } from "../stage/stage.js";
import type { ProcessEvent } from "../stage/subject.js";

/** Each state costs a run of `verify`. With more than this at one moment, representative ones are tried. */
const STATES_PER_MOMENT = 128;

export type DiskEvent =
  | { readonly type: "create"; readonly id: string; readonly inode: Inode }
  | { readonly type: "change"; readonly change: Change }
  | { readonly type: "write"; readonly id: string; readonly from: number; readonly bytes: string }
  | { readonly type: "resize"; readonly id: string; readonly size: number }
  | { readonly type: "rewrite"; readonly id: string; readonly content: string }
  | { readonly type: "chmod"; readonly id: string; readonly mode: number }
  | { readonly type: "touch"; readonly id: string; readonly mtimeMs: number }
  | { readonly type: "sync" | "failSync"; readonly id: string; readonly range?: readonly [from: number, to: number] }
  | { readonly type: "syncData"; readonly id: string }
  | { readonly type: "syncAll" };

/** What one step did. */
export interface Effects {
  readonly actor: number;
  readonly disk: readonly DiskEvent[];
  readonly events: readonly ProcessEvent[];
  /** One character per byte. */
  readonly printed: string;
  /** An error was injected into it. */
  readonly faulted: boolean;
}

export interface Recording {
  readonly root: string;
  /** All durable. Its names are aliases, as are those of the steps, so that random ones do not reorder the states. */
  readonly start: Files;
  readonly realNames: ReadonlyMap<string, string>;
  /** What came before the start. */
  readonly history: readonly ProcessEvent[];
  readonly steps: readonly Effects[];
}

export function apply(tree: Tree, event: DiskEvent): void {
  switch (event.type) {
    case "create":
      return tree.set(event.id, event.inode);
    case "change":
      return tree.change(event.change);
    case "write":
      return tree.write(event.id, event.from, event.bytes);
    case "resize":
      return tree.resize(event.id, event.size);
    case "rewrite":
      return tree.rewrite(event.id, event.content);
    case "chmod":
      return tree.set(event.id, { ...tree.get(event.id), mode: event.mode });
    case "sync":
      return event.range ? tree.syncRange(event.id, ...event.range) : tree.sync(event.id);
    case "syncData":
      return tree.sync(event.id, true);
    case "failSync":
      return tree.failSync(event.id, event.range?.[0], event.range?.[1]);
    case "syncAll":
      return tree.syncAll();
    case "touch":
      return;
  }
}

/** The disk model after `steps`. */
export function treeAfter(
  { start }: Recording,
  steps: readonly Effects[],
  profile: DiskProfile,
  cutLimit = STATES_PER_MOMENT,
): Tree {
  const tree = Tree.holding("run", { profile, cutLimit });
  tree.load(start.snapshot);
  for (const event of steps.flatMap(({ disk }) => disk)) apply(tree, event);
  return tree;
}

/** The history of a run in which the power goes after `steps`. */
export function historyAtCut({ history }: Recording, steps: readonly Effects[]): ProcessEvent[] {
  const open = new Map<number, { printed: string; faulted: boolean }>();
  for (const { actor, events, printed, faulted } of steps) {
    const before = open.get(actor);
    if (events.some(({ type }) => type === "end")) open.delete(actor);
    else open.set(actor, { printed: (before?.printed ?? "") + printed, faulted: faulted || !!before?.faulted });
  }
  const ends = Array.from(open, ([actor, { printed, faulted }]): ProcessEvent => {
    return { type: "end", actor, faulted, exit: null, stdout: Buffer.from(printed, "latin1").toString(), stderr: "" };
  });
  return [...history, ...steps.flatMap(({ events }) => events), { type: "power-cut" }, ...ends];
}

/** `snapshot`, a state of the model after `steps`, under its real names and with its times. */
export function filesOf({ start, realNames }: Recording, steps: readonly Effects[], snapshot: Snapshot): Files {
  const mtimesMs = new Map(start.mtimesMs);
  for (const event of steps.flatMap(({ disk }) => disk)) {
    if (event.type === "touch") mtimesMs.set(event.id, event.mtimeMs);
    else if (event.type === "write" || event.type === "resize" || event.type === "rewrite") mtimesMs.delete(event.id);
  }
  const entries = Array.from(snapshot, ([path, entry]) => [reveal(path, realNames), entry] as const);
  return { snapshot: new Map(entries.sort(([one], [other]) => (one < other ? -1 : 1))), mtimesMs };
}

export function writeFiles(root: string, { snapshot, mtimesMs }: Files): void {
  writeSnapshot(root, snapshot);
  for (const [path, { inode }] of snapshot) {
    const mtimeMs = mtimesMs.get(inode);
    if (mtimeMs !== undefined) fs.lutimesSync(`${root}/${path}`, mtimeMs / 1000, mtimeMs / 1000);
  }
}
