/**
 * Learns from quiet runs what is worth a search. An operation that makes calls which it has not made before has reached
 * new code, as a put does that compacts, and the history that led there is kept.
 */
import fc from "fast-check";
import { Inconclusive } from "../../base/errors.js";
import { sampleArguments, type Argument } from "../../scenario/arguments.js";
import { invocations } from "../../scenario/drawn.js";
import type { Invocation, Operation } from "../../scenario/script.js";
import { shapeOf, signsOf } from "../../scenario/signs.js";
import { shorter } from "../../scenario/simpler.js";
import type { Material, Situation } from "../../scenario/small.js";
import { changesDisk } from "../../suite/faults.js";
import { partsOf, quietDisk, runAlone, type QuietRun } from "../judging/quiet.js";
import { observedFiles } from "../machine.js";
import { badOption } from "../plan.js";
import { pidOf, SLOTS } from "../processes.js";
import type { Trials } from "./trials.js";

type List = readonly Invocation[];

/** How long the quiet runs are: of mixed operations, and of one operation again and again. */
const WALK = { mixed: 60, repeated: 130 };
const MIXED_WALKS = 3;
/** So many operations of a walk show what the rest would cost. */
const FIRST_STRETCH = 4;
const SHORTENING_LIMIT = 80;
/** What takes more operations than this in one process, since a restart starts its count again, is not reached. */
const PROCESS_LIMIT = 32;
/** After so many of a walk's operations, the process is restarted too. */
const RESTARTS = [4, 16, 130];
/** For each operation. */
const SITUATION_LIMIT = 8;

function samplesOf(operations: readonly Operation[], seed: number): Invocation[][] {
  let like: Argument | undefined;
  return operations.map((operation, index) => {
    if (operation.args === undefined) return [{ operation }];
    try {
      const sample = sampleArguments(operation.args, Math.imul(seed, 0x9e3779b1) + index * 1000, like);
      like ??= sample[0];
      return sample.map((args) => ({ operation, args }));
    } catch (error) {
      throw badOption(`operations.${operation.name}.args`, `throws when a value is drawn: ${String(error)}`);
    }
  });
}

const kindOf = (path: string): string => shapeOf(path.replace(/[^/.]+(?=[^/]*$)/, "#"));

const signatureOf = (name: string, steps: QuietRun["steps"]): string =>
  JSON.stringify([name, ...signsOf(steps, kindOf)]);

const changesIn = (steps: QuietRun["steps"]): string[] => [
  ...signsOf(
    steps.filter(({ call }) => changesDisk(call)),
    kindOf,
  ),
];

const writes = ({ steps, ending }: QuietRun): boolean =>
  "result" in ending && steps.some(({ call }) => changesDisk(call));

class Survey {
  readonly situations: Situation[] = [];
  hasWritten = false;
  readonly #trials: Trials;
  readonly #signatures = new Set<string>();
  readonly #inWalks = new Set<string>();
  /** In seconds for one operation. */
  #slowest = 0;

  constructor(trials: Trials) {
    this.#trials = trials;
  }

  run(history: List, process: List, pid?: number): QuietRun {
    const { processes } = this.#trials.court;
    const { image, now } = this.#trials.after(history);
    return runAlone(processes, { slot: SLOTS.actors, pid, parts: partsOf(process) }, quietDisk(processes, image), now);
  }

  /** Keeps the situation if it is new, or `anyway`. */
  consider(history: List, invocation: Invocation, anyway = false): QuietRun {
    const run = this.run(history, [invocation]);
    this.hasWritten ||= run.steps.some(({ call }) => changesDisk(call));
    const names = [...observedFiles(this.#trials.after(history).image).keys()];
    const folder = [...new Set(names.map(kindOf))];
    const signature = signatureOf(invocation.operation.name, run.steps) + folder.join();
    const isNew = this.#signatures.size < this.#signatures.add(signature).size;
    if (isNew || anyway) this.#keep({ history, process: [invocation] });
    return run;
  }

  /** As much of `walk` as there is time for. A process cannot be put aside halfway, so ever longer starts are timed. */
  *affordable(walk: List, secondsLeft: () => number): Generator<void, List> {
    for (let length = FIRST_STRETCH; length < walk.length; length *= 2) {
      const before = secondsLeft();
      if (before === Infinity) break;
      this.run([], walk.slice(0, length));
      const each = (before - secondsLeft()) / length;
      // A start that another walk has had is remembered, and seems to cost nothing.
      this.#slowest = Math.max(this.#slowest, each);
      if (this.#slowest * walk.length <= secondsLeft()) break;
      if (each * length * 2 > secondsLeft()) return walk.slice(0, length);
      yield;
    }
    return walk;
  }

  /** One process performs `walk`. An operation of it that does something new is tried alone after those before it. */
  *walk(walk: List): Generator<void> {
    const { steps } = this.run([], walk);
    const byPart = walk.map((): QuietRun["steps"][number][] => []);
    for (const step of steps) byPart[step.begun - 1]?.push(step);
    for (const [at, own] of byPart.entries()) {
      const invocation = walk[at] as Invocation;
      if (RESTARTS.includes(at + 1)) yield void this.consider(walk.slice(0, at), invocation);
      if (this.#inWalks.size === this.#inWalks.add(signatureOf(invocation.operation.name, own)).size) continue;
      const alone = changesIn(this.consider(walk.slice(0, at), invocation).steps);
      const changes = changesIn(own);
      // It rests on what is in memory, such as a count or a transaction, so only the same process gets there.
      if (!changes.every((change) => alone.includes(change)))
        yield* this.#keepInProcess(walk.slice(0, at), invocation, changes);
      yield;
    }
  }

  /** Keeps the fewest of the operations `before` after which `last` still makes these changes. */
  *#keepInProcess(before: List, last: Invocation, changes: readonly string[]): Generator<void> {
    let [kept, candidates] = [before, shorter(before)];
    for (let tries = 0; tries < SHORTENING_LIMIT; tries++) {
      const { done, value: fewer } = candidates.next() as IteratorResult<List, undefined>;
      if (done) break;
      const { steps } = this.run([], [...fewer, last]);
      const made = changesIn(steps.filter(({ begun }) => begun > fewer.length));
      if (changes.every((change) => made.includes(change))) [kept, candidates] = [fewer, shorter(fewer)];
      yield;
    }
    if (kept.length < PROCESS_LIMIT) this.#keep({ history: [], process: [...kept, last] });
  }

  #keep(situation: Situation): void {
    const nameOf = ({ process }: Situation): unknown => process.at(-1)?.operation;
    if (this.situations.filter((one) => nameOf(one) === nameOf(situation)).length < SITUATION_LIMIT)
      this.situations.push(situation);
  }
}

/** Whether `process` makes other calls under another pid. */
export function usesPid(trials: Trials, history: List, process: List): boolean {
  const survey = new Survey(trials);
  const [one, other] = [undefined, pidOf(1111)].map((pid) =>
    JSON.stringify(survey.run(history, process, pid).steps.map(({ call }) => ({ ...call }))),
  );
  return one !== other;
}

/** Yields after each run. Once no seconds are left, it makes only those that every check needs. */
export function* gatherMaterial(
  trials: Trials,
  secondsLeft: () => number,
): Generator<void, Material & Readonly<Record<"isWhole" | "writes", boolean>>> {
  const { operations, seed } = trials.plan;
  const samples = samplesOf(operations, seed);
  const firsts = samples.map(([first]) => first as Invocation);
  const survey = new Survey(trials);
  const writers: Invocation[] = [];
  for (const first of firsts) {
    if (writes(survey.run([], [first]))) writers.push(first);
    yield;
  }
  const sizeAfter = (history: List): number =>
    [...observedFiles(trials.after(history).image)].reduce(
      (sum, [, entry]) => sum + 1 + (entry.kind === "file" ? entry.content.length : 0),
      0,
    );
  const histories = writers.map((writer) => [writer]).sort((one, other) => sizeAfter(other) - sizeAfter(one));
  const [richest = []] = histories;
  // A history that makes its own operation fail, or leaves it nothing to do, would keep that one from being tested.
  const stocked = richest.every((one) => one.args || writes(survey.run(richest, [one]))) ? richest : [];
  for (const own of samples) yield void survey.consider(stocked, (own[1] ?? own[0]) as Invocation, true);
  for (const first of firsts) yield void survey.consider([], first, stocked.length > 0 && !first.args);

  const drawing = { numRuns: WALK.mixed, unbiased: true, examples: [] };
  const walks = Array.from({ length: MIXED_WALKS }, (_, index) =>
    fc.sample(invocations(samples), { ...drawing, seed: seed + index }),
  );
  const repeats = samples
    .filter(([first]) => writers.includes(first as Invocation))
    .map((own) => fc.sample(invocations([own]), { ...drawing, numRuns: WALK.repeated, seed }));
  let isCut = false;
  function* rest(): Generator<void> {
    for (const history of histories) for (const first of firsts) yield void survey.consider(history, first);
    for (const one of samples.flat()) yield void survey.consider(stocked, one);
    for (const walk of [...repeats, ...walks]) {
      try {
        const start = yield* survey.affordable(walk, secondsLeft);
        isCut ||= start.length < walk.length;
        yield* survey.walk(start);
      } catch (error) {
        // A search of the same operations says so, if they get that far.
        if (!(error instanceof Inconclusive)) throw error;
      }
    }
  }
  const work = rest();
  let isDone = false;
  while (secondsLeft() > 0 && !(isDone = work.next().done === true)) yield;
  const showsPid = writers.some((writer) => usesPid(trials, [], [writer]));
  return {
    samples,
    stocked,
    situations: survey.situations,
    walks,
    usesPid: showsPid,
    isWhole: isDone && !isCut,
    writes: survey.hasWritten,
  };
}
