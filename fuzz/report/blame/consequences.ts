/** What each step of a run did to the files. */
import { isDeepStrictEqual } from "node:util";
import { fingerprint, toText, type Snapshot, type SnapshotEntry, type View } from "../../disk/disk.js";
import { nameOfPath } from "../../disk/layout.js";
import type { Execution } from "../../engine/execution.js";
import { isModelled, type Subject } from "../../engine/subject.js";
import type { PendingCall } from "../../suite/events.js";
import { changesDisk } from "../../suite/faults.js";
import type { Breach } from "../../suite/suite.js";

const contentOf = (entry: SnapshotEntry | undefined): string => (entry?.kind === "file" ? entry.content : "");
const contentsOf = (snapshot: Snapshot = new Map()): Set<string> => new Set([...snapshot.values()].map(contentOf));

/** The files whose content is nowhere afterwards, and those that something else has taken the only name of. */
function destroyedBy(before: Snapshot, after: Snapshot): Snapshot {
  const [contents, inodes] = [contentsOf(after), new Set([...after.values()].map(({ inode }) => inode))];
  const isGone = ([path, entry]: [string, SnapshotEntry]): boolean =>
    (contentOf(entry) !== "" && !contents.has(contentOf(entry))) ||
    (!inodes.has(entry.inode) && after.has(path) && contentOf(after.get(path)) !== contentOf(entry));
  return new Map([...before].filter(isGone));
}

function viewOf(snapshot: Snapshot): View {
  const text = (path: string): string | null => {
    const entry = snapshot.get(path);
    return entry?.kind === "file" ? toText(entry.content) : null;
  };
  return { snapshot: () => snapshot, text };
}

export class Consequences {
  /** By step, from 0: whether its path was there before it. */
  readonly existed: boolean[] = [];
  /** By the step's number, where there are any: the files that it destroys. */
  readonly destroyed = new Map<number, Snapshot>();
  /** By step, from 0: whether it ran a program that left the files as they were. */
  readonly onlyLooks: boolean[] = [];
  /** The files after so many steps, wherever they have changed. */
  readonly #snapshots = new Map<number, Snapshot>();
  #execution: Execution | undefined;

  /** Notes the files before and after `move`, which may make `call`. */
  around(execution: Execution, call: PendingCall | undefined, move: () => void): void {
    const { steps, disk } = execution;
    const before = call && changesDisk(call) && call.name !== "fsync" ? disk.snapshot() : undefined;
    this.#execution = execution;
    move();
    if (!before || !call || execution.steps === steps) return;
    const after = disk.snapshot();
    if (this.#snapshots.size === 0) this.#snapshots.set(0, before);
    this.#snapshots.set(steps + 1, after);
    this.existed[steps] = "path" in call && before.has(nameOfPath(disk.root, call.path));
    this.onlyLooks[steps] = call.name === "run" && fingerprint(before) === fingerprint(after);
    const destroyed = destroyedBy(before, after);
    if (call.name !== "write" && destroyed.size > 0) this.destroyed.set(steps + 1, destroyed);
  }

  /**
   * If `breach` is what the suite's `atEnd` says: the step that destroyed what it misses, or else the one after which it
   * would first have said so. That is 0 if the start's own files have the fault.
   */
  spoilerIn(subject: Subject, breach: Breach): number | undefined {
    const execution = this.#execution;
    if (!isModelled(subject) || !subject.atEnd || !execution) return undefined;
    const [state] = execution.states;
    if (state === undefined) return undefined;
    const says = (snapshot: Snapshot): string | undefined => subject.atEnd?.(viewOf(snapshot), state)?.detail;
    const complaints = [...this.#snapshots].map(([step, snapshot]) => ({ step, complaint: says(snapshot) }));
    if (complaints.at(-1)?.complaint !== breach.detail) return undefined;
    const since = complaints.findLastIndex(({ complaint }) => complaint === undefined) + 1;
    const first = complaints.slice(since).find(({ complaint }) => complaint === breach.detail)?.step ?? 0;
    // While an operation is under way another complaint may hide this one. So what has been destroyed is put back.
    const [start, end] = [contentsOf(this.#snapshots.get(0)), execution.disk.snapshot()];
    const isMissed = ([step, files]: [number, Snapshot]): boolean => {
      const complaint = step <= first ? says(new Map([...end, ...files])) : breach.detail;
      const isOverwritten = [...files].some(([path, entry]) => end.has(path) && start.has(contentOf(entry)));
      return complaint === undefined || (isOverwritten && complaint !== breach.detail);
    };
    return (
      [...this.destroyed].findLast(isMissed)?.[0] ??
      this.#lastChangeOf(breach.detail.split(" ", 1)[0] ?? "", first) ??
      first
    );
  }

  /** The last step, up to `limit`, that changed what is at `path`. A complaint about one file tends to begin with its path. */
  #lastChangeOf(path: string, limit: number): number | undefined {
    const states = [...this.#snapshots].map(([step, files]) => ({ step, entry: files.get(path) }));
    return states.findLast(
      ({ step, entry }, at) => at > 0 && step <= limit && !isDeepStrictEqual(entry, states[at - 1]?.entry),
    )?.step;
  }
}
