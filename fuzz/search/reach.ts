/**
 * Writes the scenarios of a suite that lists its operations. From one listed start, histories of operations, crashes and
 * clock steps reach further starts, and every command meets each of them. Whatever behaves in a new way there gets the
 * deeper searches of `leads.ts`.
 */
import { firstTimes } from "../base/remembered.js";
import type { Run, Simulator } from "../engine/run.js";
import { commandsFrom } from "../scenario/commands.js";
import { parseCommand } from "../suite/commands.js";
import { clockStep, cutStep, killedStep, lineageOf, startAfter } from "../suite/history.js";
import { task } from "../suite/scenario.js";
import { DEFAULT_REACH, faultKindsOf, startOf } from "../suite/suite.js";
import { behaviourIn, edgesIn, flagsOf, Novelty, outlineOf, shapesOf, type Behaviour } from "./behaviour.js";
import { Frontier } from "./frontier.js";
import { Pairing, type Affected, type Pair } from "./pairing.js";
import { roundTripOf } from "./round-trips.js";
import { Sweep, type FaultPoint } from "./sweep.js";

/** `--exhaustive` reaches so many times as many starts. */
const WIDER = 3;
/** How often a cycle of operations that makes the folder grow is repeated, to reach what comes only at a limit. */
const REPEATS = 80;
/** Repeats are slow, and are left to the starts that reach at least so many others. */
const REPEATING_REACH = 8;

/** Something that is worth a deeper search, from the start of `sweep`. */
export type Lead = { readonly sweep: Sweep } & (
  | {
      readonly kind: "faults";
      readonly behaviour: Behaviour;
      readonly steps: ReadonlySet<number>;
      readonly isFirst: boolean;
    }
  /** The command meets the fault before its step `at`, and then comes each of `next`. */
  | {
      readonly kind: "aftermath";
      readonly command: string;
      readonly at: number;
      readonly fault: FaultPoint["fault"];
      readonly next: readonly string[];
    }
  | { readonly kind: "round trip"; readonly behaviour: Behaviour; readonly trip: readonly string[] }
  | Pair
);

export class Reach {
  /** In the order found. */
  readonly leads: Readonly<Record<Lead["kind"], Lead[]>> = {
    faults: [],
    aftermath: [],
    rival: [],
    "round trip": [],
    race: [],
  };
  readonly starts: string[] = [];
  /** Each kind of call that some operation has made by itself. */
  readonly signs = new Set<string>();
  /** How many further starts it may reach. */
  readonly limit: number;
  readonly #simulator: Simulator;
  readonly #listed: string;
  readonly #frontier: Frontier;
  readonly #pairing: Pairing;
  readonly #novelty: Novelty;
  /** Commands that have done the same as an earlier one with the same arguments, as two forms of one function do. */
  readonly #twins = new Map<string, string>();
  readonly #whole: boolean;
  readonly #isNew = firstTimes();
  /** The operations that have been repeated, each with the length of its cycle. */
  readonly #repeated = new Set<string>();

  constructor(simulator: Simulator, listed: string, whole: boolean) {
    const { reach = DEFAULT_REACH, alone } = startOf(simulator.subject, listed);
    this.#simulator = simulator;
    this.#listed = listed;
    this.limit = alone ? 0 : reach * (whole ? WIDER : 1);
    this.#frontier = new Frontier(simulator);
    this.#whole = whole;
    this.#pairing = new Pairing(new Novelty(!whole));
    this.#novelty = new Novelty(!whole);
  }

  /** How many further starts were reached and left out. */
  get unvisited(): number {
    return this.#frontier.size;
  }

  /** Yields the runs in which each command meets each start. */
  *explore(): Generator<Run> {
    this.#frontier.offer(this.#listed);
    while (this.starts.length <= this.limit) {
      const start = this.#frontier.take();
      if (start === undefined) break;
      this.starts.push(start);
      yield* this.#visit(start);
    }
    this.#add(...this.#pairing.rest());
  }

  #add(...leads: readonly Lead[]): void {
    for (const lead of leads) this.leads[lead.kind].push(lead);
  }

  *#visit(start: string): Generator<Run> {
    const { subject } = this.#simulator;
    const sweep = new Sweep(this.#simulator, start);
    const answers = this.#frontier.answersAt(start);
    const behaviours: Behaviour[] = [];
    const affected: Affected = new Map();
    /** The commands after which the closing ones run new code. */
    const preparing = new Set<string>();
    const commands = commandsFrom(subject, start);
    const isFirst = this.starts.length === 1;
    // From a reached start, twins take turns.
    const resting = new Set(this.starts.length % 2 === 0 ? this.#twins.keys() : this.#twins.values());
    for (const command of commands.filter((one) => !resting.has(one))) {
      const { run, isNewState } = sweep.quietly([task(command)]);
      yield run;
      const behaviour = run.breach || run.doubt ? undefined : behaviourIn(run, command);
      if (behaviour === undefined) continue;
      behaviours.push(behaviour);
      for (const sign of behaviour.signs) this.signs.add(`${behaviour.op} ${sign}`);
      if (this.limit > 0 && isNewState) {
        const { answers: after, hasNewCode } = this.#frontier.offer(startAfter(start, command), edgesIn(run, 1));
        if (hasNewCode) preparing.add(command);
        affected.set(
          command,
          new Map(commands.flatMap((one, at) => (after[at] === answers[at] ? [] : [[one, flagsOf(after[at] ?? "")]]))),
        );
        if (behaviour.effect && this.limit >= REPEATING_REACH) yield* this.#repeat(start, behaviour);
      }
    }
    if (isFirst && !this.#whole) this.#pairTwins(behaviours);
    // Of the commands that run the same code from here, and get the same answer, one stands for all.
    const keyOf = ({ command, signature }: Behaviour): string =>
      signature + outlineOf(answers[commands.indexOf(command)] ?? "");
    const distinct = behaviours.filter((one) => behaviours.find((other) => keyOf(other) === keyOf(one)) === one);
    const next = [
      ...new Map(distinct.toReversed().map((one) => [this.#whole ? one : one.op + one.effect, one.command])).values(),
    ];
    for (const behaviour of distinct)
      this.#follow(sweep, behaviour, next.toReversed(), preparing.has(behaviour.command));
    if (startOf(subject, start).alone) return;
    this.#addRoundTrips(sweep, distinct);
    const hasClock = this.limit > 0 && faultKindsOf(subject, start).includes("clock-jump");
    for (const ms of (hasClock && subject.clockJumpsMs) || []) this.#frontier.offer(startAfter(start, clockStep(ms)));
    this.#add(...this.#pairing.at(sweep, distinct, affected));
  }

  #addRoundTrips(sweep: Sweep, behaviours: readonly Behaviour[]): void {
    const trip = roundTripOf(sweep.start);
    if (trip === undefined) return;
    for (const behaviour of behaviours) {
      if (behaviour.effect && behaviour.lateLocks.length > 0) this.#add({ kind: "round trip", sweep, behaviour, trip });
    }
  }

  #pairTwins(behaviours: readonly Behaviour[]): void {
    const firsts = new Map<string, string>();
    for (const { command, signature } of behaviours) {
      const key = signature + JSON.stringify(parseCommand(command).args);
      const first = firsts.get(key);
      if (first === undefined) firsts.set(key, command);
      else if (firsts.delete(key)) this.#twins.set(command, first);
    }
  }

  /** New code meets every fault, and what its crashes leave may be new too. So may that of known code which `prepares` new. */
  #follow(sweep: Sweep, behaviour: Behaviour, next: readonly string[], prepares: boolean): void {
    const { start } = sweep;
    const { command, op } = behaviour;
    const [kinds, steps] = [faultKindsOf(this.#simulator.subject, start), this.#novelty.stepsOf(behaviour)];
    if (steps.size === 0 && !prepares) return;
    if (steps.size > 0)
      this.#add({
        kind: "faults",
        sweep,
        behaviour,
        steps,
        isFirst: this.#isNew("first", op, behaviour.effect !== ""),
      });
    if (startOf(this.#simulator.subject, start).alone) return;
    for (const { at, sign, fault, cuts, isDraft } of sweep.changesOf(command)) {
      // The sweep has faults there. What follows them meets one more leftover, as after the file was made.
      if (!kinds.includes(fault) || (isDraft && !this.#whole)) continue;
      if (this.#isNew("aftermath", op, sign, fault) || steps.size === 0)
        this.#add({ kind: "aftermath", sweep, command, at, fault, next });
      if (fault !== "kill" || this.starts.length > this.limit) continue;
      this.#frontier.offer(startAfter(start, killedStep(command, at)));
      for (const [choice, files] of cuts.entries()) {
        const shapes = shapesOf(files).filter((shape) => this.#isNew("after a cut", shape));
        if (shapes.length > 0) this.#frontier.offer(startAfter(start, cutStep(command, at, choice)));
      }
    }
  }

  /** If the command, alone or with the one before it, makes the folder grow and can be repeated, it is, until it does more. */
  *#repeat(start: string, { command, op }: Behaviour): Generator<Run> {
    const before = lineageOf(start)
      .steps.slice(-1)
      .filter((step) => !step.endsWith("]"));
    for (const cycle of [[command], ...before.map((step) => [step, command])]) {
      const key = `${cycle.length} ${op}`;
      if (this.#repeated.has(key) || this.#repeated.has(`1 ${op}`)) continue;
      const repeated = (times: number): string =>
        startAfter(start, command, ...Array<string[]>(times).fill(cycle).flat());
      const [once, twice, thrice] = [1, 2, 3].map((times) => this.#namesAndBytes(repeated(times))) as [
        number,
        number,
        number,
      ];
      if (!(once < twice && twice < thrice)) continue;
      this.#repeated.add(key);
      const { repeats = REPEATS } = startOf(this.#simulator.subject, start);
      const tasks = Array<string[]>(repeats).fill(cycle).flat();
      const run = this.#simulator.run(
        { start: repeated(0), actors: [tasks.map((one) => task(one))], closing: [] },
        "memory",
      );
      yield run;
      for (const [at, next] of tasks.entries()) {
        const behaviour = behaviourIn(run, next, at);
        const isNew = behaviour !== undefined && this.#isNew("repeated", behaviour.signature);
        if (isNew && at >= 3 * cycle.length) this.#frontier.urge(startAfter(repeated(0), ...tasks.slice(0, at)));
      }
    }
  }

  #namesAndBytes(start: string): number {
    const entries = [...this.#simulator.memoryDisk(start, true).snapshot().values()];
    return entries.reduce((sum, entry) => sum + 1 + (entry.kind === "file" ? entry.content.length : 0), 0);
  }
}
