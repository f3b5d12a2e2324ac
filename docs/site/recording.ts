/** Records each command's system calls from the implementation, and what follows from a kill at each of them. */
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Snapshot } from "../../fuzz/disk/disk.js";
import { withScratch } from "../../fuzz/disk/folder.js";
import type { Execution } from "../../fuzz/engine/execution.js";
import { Simulator } from "../../fuzz/engine/run.js";
import { describeFiles, rowsOf } from "../../fuzz/report/trace.js";
import { commandsFrom } from "../../fuzz/scenario/commands.js";
import { parseCommand } from "../../fuzz/suite/commands.js";
import { storyOf } from "../../fuzz/suite/events.js";
import { changesDisk } from "../../fuzz/suite/faults.js";
import { task, type Decision } from "../../fuzz/suite/scenario.js";
import { startOf, type Suite } from "../../fuzz/suite/suite.js";
import { Failure } from "../../spec/syscalls.js";
import { nameOf } from "./machine.js";

export interface Difference {
  readonly path: string;
  readonly change: "new" | "changed" | "removed";
  /** How it begins. */
  readonly content: string;
}

export interface Setting {
  readonly start: string;
  /** Commands that the same actor runs first. */
  readonly after: readonly string[];
}

/** One operation of a run, in words. */
export interface Told {
  readonly name: string;
  readonly operation: string;
  readonly calls: readonly { readonly text: string; readonly changes: boolean }[];
  readonly ending: string;
}

export interface Kill {
  /** It is the same after each number of steps from `first` to `last`. */
  readonly first: number;
  last: number;
  /** How the files differ from what the kill before it leaves. */
  readonly left: readonly Difference[];
  /** Whether the closing actor gets the results that follow no operation at all, or a whole one. */
  readonly seen: "undone" | "done" | "either" | "other";
  /** The closing actor's results that it gets after neither. */
  readonly surprises: readonly Told[];
  /** Its operations, with just the changes that it makes beyond its usual ones. */
  readonly recovery: readonly Told[];
}

export interface Recording extends Setting {
  readonly command: string;
  /** The files before it, and the commands of the closing actor. */
  readonly before: readonly string[];
  readonly closing: readonly string[];
  readonly whole: Told;
  readonly kills: readonly Kill[];
}

interface Played {
  readonly subject: Told;
  readonly left: Snapshot;
  readonly closing: readonly Told[];
}

function play(simulator: Simulator, { start, after }: Setting, command: string, ...decisions: Decision[]): Played {
  let left: Snapshot | undefined;
  const steer = (execution: Execution): boolean => {
    if (execution.closing) left ??= execution.disk.snapshot();
    return true;
  };
  const tasks = [...after.map((one) => task(one)), task(command, ...decisions)];
  const run = simulator.run({ start, actors: [tasks], closing: [] }, simulator.quickest, { steer });
  if (run.breach)
    throw new Error(
      `${simulator.subject.spec.name}: ${[...after, command].join(", ")} from "${start}" violates ${run.breach.invariant}: ${run.breach.detail}`,
    );
  // With one actor at a time, each operation is a stretch of rows: its beginning, its calls and its ending.
  const rows = rowsOf(run).map(({ text }) => text);
  const told = storyOf(run.events).history.map(({ operation, calls }): Told => {
    const [begin = "", ...rest] = rows.splice(0, calls.length + 2);
    const made = calls.map(({ call, reply }, index) => ({
      text: rest[index] ?? "",
      changes: changesDisk(call) && call.name !== "fsync" && !(reply instanceof Failure),
    }));
    return { name: nameOf(operation), operation: begin, calls: made, ending: rest.at(-1) ?? "" };
  });
  return { subject: told[after.length] as Told, left: left ?? new Map(), closing: told.slice(after.length + 1) };
}

const killedAt = (at: number): Decision => ({ at, fault: { kind: "kill" } });

/** Lock files and folders come into being even when an operation is refused. */
const contentsOf = (snapshot: Snapshot): string[][] =>
  [...snapshot].flatMap(([path, entry]) => (entry.kind === "file" && entry.content ? [[path, entry.content]] : []));

/** The simplest setting in which the command changes a file, or else the start itself. */
function settingFor(simulator: Simulator, start: string, command: string): Setting {
  const commands = commandsFrom(simulator.subject, start);
  const simplest = commands.filter((one) => commands.find((other) => isSameOperation(one, other)) === one);
  // In a real folder, trying every earlier command would take too long.
  const earlier = simulator.quickest === "memory" ? simplest.map((first) => [first]) : [];
  const changes = (after: string[]): boolean =>
    !isDeepStrictEqual(
      contentsOf(play(simulator, { start, after }, command, killedAt(0)).left),
      contentsOf(play(simulator, { start, after }, command).left),
    );
  return { start, after: [[], ...earlier].find(changes) ?? [] };
}

const isSameOperation = (one: string, other: string): boolean => parseCommand(one).name === parseCommand(other).name;

/** Each path with all that it holds. A folder goes without saying if something is in it. */
function leavesOf(snapshot: Snapshot): Map<string, string> {
  const folders = new Set([...snapshot.keys()].map((path) => dirname(path)));
  const leaves = [...snapshot].filter(([path]) => !folders.has(path));
  return new Map(
    leaves.map(([path, entry]) =>
      entry.kind === "folder" ? [`${path}/`, ""] : [path, entry.kind === "file" ? entry.content : entry.text],
    ),
  );
}

function differences(before: Snapshot, after: Snapshot): Difference[] {
  const [old, now] = [leavesOf(before), leavesOf(after)];
  const [had, has] = [describeFiles(before), describeFiles(after)];
  const changed = [...now.keys()].filter((path) =>
    path.endsWith("/") ? !(path in had) : old.get(path) !== now.get(path),
  );
  return [
    ...changed.map((path): Difference => ({ path, change: path in had ? "changed" : "new", content: has[path] ?? "" })),
    ...[...old.keys()]
      .filter((path) => !(path in has))
      .map((path): Difference => ({ path, change: "removed", content: "" })),
  ];
}

const endingsOf = ({ closing }: Played): string => closing.map(({ ending }) => ending).join("\n");

/** The changes of `told` that are left once each of `usual` has cancelled its like. Recovery comes first, so the last goes. */
function beyond(told: Told, usual: readonly Told[]): Told["calls"] {
  const count = ({ calls }: Told, text: string): number =>
    calls.filter((call) => call.changes && call.text === text).length;
  const seen = new Map<string, number>();
  return told.calls.filter(({ text, changes }) => {
    if (!changes) return false;
    const place = seen.get(text) ?? 0;
    seen.set(text, place + 1);
    return place < count(told, text) - Math.max(0, ...usual.map((one) => count(one, text)));
  });
}

function judge(killed: Played, undone: Played, done: Played): Omit<Kill, "first" | "last" | "left"> {
  const [isUndone, isDone] = [undone, done].map((one) => endingsOf(one) === endingsOf(killed));
  const seen = isUndone ? (isDone ? "either" : "undone") : isDone ? "done" : "other";
  const usual = (index: number): Told[] => [undone, done].flatMap(({ closing }) => closing[index] ?? []);
  const alike = seen === "undone" ? [undone] : seen === "done" ? [done] : [undone, done];
  const recovery = killed.closing.flatMap((told, index) => {
    const calls = beyond(
      told,
      alike.flatMap(({ closing }) => closing[index] ?? []),
    );
    return calls.length > 0 ? [{ ...told, calls }] : [];
  });
  const surprises = killed.closing.filter((told, index) => usual(index).every(({ ending }) => ending !== told.ending));
  return { seen, surprises, recovery };
}

function record(simulator: Simulator, setting: Setting, command: string): Recording {
  const undone = play(simulator, setting, command, killedAt(0));
  const done = play(simulator, setting, command);
  const { calls } = done.subject;
  const kills: Kill[] = [{ first: 0, last: 0, left: [], ...judge(undone, undone, done) }];
  let files = undone.left;
  for (const [index, { changes }] of calls.entries()) {
    const steps = index + 1;
    const previous = kills.at(-1) as Kill;
    const { first, last, left: _, ...same } = previous;
    // A kill after the last call leaves what a return does.
    const played = changes && (steps === calls.length ? done : play(simulator, setting, command, killedAt(steps)));
    const next = played ? judge(played, undone, done) : same;
    const left = played ? differences(files, played.left) : [];
    if (played) files = played.left;
    if (left.length === 0 && isDeepStrictEqual(next, same)) previous.last = steps;
    else kills.push({ first: steps, last: steps, left, ...next });
  }
  const { closing = simulator.subject.closing } = startOf(simulator.subject, setting.start);
  return { ...setting, command, before: [...leavesOf(undone.left).keys()], closing, whole: done.subject, kills };
}

/** Equal for two runs of an operation that make the same kinds of change, such as those by two actors. */
const outlineOf = ({ name, calls }: Told): string =>
  [name, ...calls.flatMap(({ text, changes }) => (changes ? text.split(" ", 1) : []))].join();

/** The first start has every public operation. The others are special cases, which the searches cover. */
export function recordingsOf(suite: Suite): Recording[] {
  const [start = ""] = Object.keys(suite.starts);
  return withScratch((scratch) => {
    const simulator = new Simulator(suite, scratch);
    const outlines = new Set<string>();
    return commandsFrom(suite, start).flatMap((command) => {
      const first = settingFor(simulator, start, command);
      // What the first time creates, the second replaces.
      const settings = [first, { start, after: [...first.after, command] }];
      return settings.flatMap((setting) => {
        const outline = outlineOf(play(simulator, setting, command).subject);
        return outlines.size < outlines.add(outline).size ? [record(simulator, setting, command)] : [];
      });
    });
  });
}
