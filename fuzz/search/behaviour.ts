/** What the search of a suite tells apart: the ways in which an operation behaves, and the shapes of a state. */
import { hash } from "node:crypto";
import type { Call } from "../../spec/syscalls.js";
import { attached, firstTimes, remembered } from "../base/remembered.js";
import type { Snapshot } from "../disk/disk.js";
import { bindingOf } from "../engine/actors.js";
import type { Run } from "../engine/run.js";
import type { Outset } from "../oracle/judge.js";
import { shapeOf, signOf, signsOf } from "../scenario/signs.js";
import { parseCommand } from "../suite/commands.js";
import { storyOf, type Entry, type Story } from "../suite/events.js";
import { changesDisk } from "../suite/faults.js";
import { bound, type Suite } from "../suite/suite.js";

/** How one command has behaved in one run. */
export interface Behaviour {
  readonly command: string;
  /** The model's name for the operation, which two forms of one function share. */
  readonly op: string;
  readonly signs: ReadonlySet<string>;
  /** For each step: the kind of its call, with that of the one before. As an edge does in a fuzzer, it stands for code. */
  readonly edges: readonly string[];
  /** Equal for two behaviours that run the same code, as far as their calls show. */
  readonly signature: string;
  /** The same for its changes alone. Empty if it only looks. */
  readonly effect: string;
  /** The paths that it locks, and those that it removes. */
  readonly locks: readonly string[];
  readonly removes: readonly string[];
  /** Whether it moves a file that it has not made itself, as when it finishes a dead process's work. */
  readonly repairs: boolean;
  /** The steps at which it takes a lock after it has read something, which may have changed by then. */
  readonly lateLocks: readonly number[];
}

export const isChange = (call: Call): boolean => changesDisk(call) && call.name !== "fsync";

export const signsIn = (calls: Parameters<typeof signsOf>[0], root: string): Set<string> =>
  signsOf(calls, (path) => shapeOf(path.slice(root.length)));

type Calls = Entry<unknown, unknown>["calls"];

/** For each call: its path, or that of its descriptor. */
function pathsOf(calls: Calls): string[] {
  const opened = new Map<unknown, string>();
  return calls.map(({ call, reply }) => {
    if (call.name === "open") opened.set(reply, call.path);
    return ("path" in call ? call.path : "fd" in call && opened.get(call.fd)) || "";
  });
}

/** What others do may expire during such a sleep, so it counts as other code than a short one. */
const LONG_SLEEP_MS = 60_000;

function edgesOf(op: string, calls: Calls, root: string): string[] {
  const paths = pathsOf(calls);
  let before = "";
  return calls.map(({ call, reply }, at) => {
    const path = paths[at];
    const kind = signOf({ ...call, path } as Call, reply, (one) => shapeOf(one.slice(root.length)));
    const [last, sign] = [before, call.name === "sleep" && call.ms >= LONG_SLEEP_MS ? `${kind} long` : kind];
    before = sign;
    return `${op} ${last} ${sign}`;
  });
}

const histories = attached<Run, Story["history"]>();
const historyOf = (run: Run): Story["history"] => remembered(histories, run, () => storyOf(run.events).history);

/** Of the run's operations from the `first`. */
export const edgesIn = (run: Run, first = 0): string[] =>
  historyOf(run)
    .slice(first)
    .flatMap(({ calls }) => edgesOf("", calls, run.root));

/** After new code, so many further steps count as new, since they may now meet what they did not before. */
const WAKE = 3;

/** Knows which edges a kind of search has been at. */
export class Novelty {
  readonly #isNew = firstTimes();
  readonly #byEdge: boolean;

  /** Otherwise only a behaviour as a whole can be known, so every mixture of known code is new. */
  constructor(byEdge: boolean) {
    this.#byEdge = byEdge;
  }

  /** The steps of `behaviour` that are new in this `setting`. They are known from now on. */
  stepsOf({ edges, signature }: Behaviour, setting = ""): Set<number> {
    const isNew = (key: string): boolean => this.#isNew(setting, key);
    if (!isNew(signature)) return new Set();
    // Its end counts as a step, for an operation that stops short.
    const all = [...edges, `${edges.at(-1)} ends`];
    const fresh = [...all.keys()].filter((at) => isNew(all[at] as string) || !this.#byEdge);
    return new Set(fresh.flatMap((at) => Array.from({ length: WAKE + 2 }, (_, more) => at + more - 1)));
  }
}

function movesAnothers(calls: Calls): boolean {
  const made = new Set<string>();
  for (const { call } of calls) {
    if (!("path" in call) || !isChange(call)) continue;
    if ("to" in call && !made.has(call.path)) return true;
    made.add("to" in call ? call.to : call.path);
  }
  return false;
}

/** Of the operation that began as the `index`-th of the run. Undefined if the run ended before it. */
export function behaviourIn(run: Run, command: string, index = 0): Behaviour | undefined {
  const { root } = run;
  const entry = historyOf(run)[index];
  if (entry === undefined) return undefined;
  const { calls, operation } = entry;
  const op = String((Object(operation) as { op?: string }).op ?? parseCommand(command).name);
  const signs = signsIn(calls, root);
  // Most operations make their lock file if need be, which is no change worth a race.
  const changes = calls.filter(({ call }) => isChange(call) && call.name !== "open" && call.name !== "mkdir");
  const effect = [...signsIn(changes, root)].join(" ");
  const edges = edgesOf(op, calls, root);
  const locks = pathsOf(calls).filter((_, at) => calls[at]?.call.name === "flock");
  const removes = changes.flatMap(({ call }) => (call.name === "unlink" ? call.path : []));
  const firstRead = calls.findIndex(({ call }) => ["read", "readdir", "run"].includes(call.name));
  return {
    command,
    op,
    signs,
    edges,
    signature: hash("sha1", [op, ...new Set(edges)].join(), "base64"),
    effect,
    locks,
    removes,
    repairs: movesAnothers(calls),
    lateLocks: calls.flatMap(({ call }, at) => (call.name === "flock" && 0 <= firstRead && firstRead < at ? at : [])),
  };
}

/** Each kind of name in the folder, with what lies under it. Of many alike, only that there are several counts. */
export function shapesOf(files: Snapshot): string[] {
  const inodes = [...files.values()].map(({ inode }) => inode);
  const shapes = [...files].map(([path, entry]) => {
    const isLinked = inodes.indexOf(entry.inode) !== inodes.lastIndexOf(entry.inode);
    const size = entry.kind === "file" ? Math.ceil(Math.log2(entry.content.length + 1) / 14) : "";
    return [shapeOf(path), entry.kind, isLinked, size, "mode" in entry && entry.mode].join();
  });
  return [...new Set(shapes.map((shape, at) => (shapes.indexOf(shape) === at ? shape : `${shape} several`)))];
}

/** A model may have no end of steps, as when a clock must move first. */
const STEP_LIMIT = 200;

function resultsOf({ model }: Suite, states: readonly unknown[], operation: unknown, now: number): unknown[] {
  const results: unknown[] = [];
  const steps = new Map(states.map((state, at): [unknown, readonly [unknown, unknown]] => [at, [state, operation]]));
  // A Map's iterator also visits what is added on the way.
  for (const [state, next] of steps.values()) {
    for (const outcome of model.step(state, next, now)) {
      if (!("then" in outcome)) results.push(outcome.result);
      else if (steps.size < STEP_LIMIT) steps.set(JSON.stringify(outcome), [outcome.next, outcome.then]);
    }
  }
  return results;
}

/** For each command, what the model lets it answer if it comes next. */
export function answersAt(suite: Suite, { states, now, seen }: Outset, commands: readonly string[]): string[] {
  return commands.map((command) => {
    const operation = bound(suite, command, bindingOf("A", 0, seen));
    const results = resultsOf(suite, states, operation, now);
    return [...new Set(results.map((result) => JSON.stringify(result)))].join(" or ");
  });
}

/** An answer without its labels and times, which every history has its own of. */
export const outlineOf = (answer: string): string =>
  answer.replace(/"[^",:]*\d[^",]*"|\d{3,}/g, "#").replace(/(#,)+#/g, "#");

/** An answer with only its fields and flags. */
export const flagsOf = (answer: string): string =>
  [...new Set(answer.replace(/:("[^"]*"|\d+|\[[^\]]*\])/g, "").split(" or "))].join();
