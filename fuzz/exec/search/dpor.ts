/**
 * Dynamic partial-order reduction (DPOR), after Flanagan and Godefroid. A process cannot be copied, so every schedule
 * is run from the start. Each run adds to the backtrack set: the same run with one race reversed, or with one more
 * fault. A branch that some run has covered is dropped, and of the rest the one with the fewest preemptions and faults
 * goes first. When the set is empty, every order of conflicting steps has been run.
 *
 * Branches are sorted by condition, so that each can have its share of the budget. The runs of one actor at a time lead
 * to each other, and only they cover each other. So those conditions can be finished however many races there are.
 */
import { remembered } from "../../base/remembered.js";
import { isRace, type Condition } from "../../scenario/conditions.js";
import { circumstancesOf, conditionIn, QUIET, type Circumstances } from "../stage/circumstances.js";
import {
  actorOf,
  faultKey,
  happensBefore,
  includes,
  joined,
  keyAt,
  type HappensBefore,
  type PlacedStep,
  type ProcessStep,
  type StrandMove,
  type VectorClock,
} from "../stage/happens-before.js";
import { isStamp } from "../tracing/footprint.js";
import { contains, covers, endsIdly, reordersThreads, scheduleOf, type Branch } from "./branch.js";

export interface BacktrackOptions {
  /** The waits that were not given up in the time allowed. */
  readonly endless?: ReadonlySet<string>;
  /** If false, a `stat` races only with the first write to a file, and with truncations. */
  readonly stamps?: boolean;
  /** What has led to the start. Its faults count towards the limit. */
  readonly before?: Circumstances | undefined;
  /** Actors that share nothing take turns in every order too, since a power cut can show which went first. */
  readonly everyOrder?: boolean;
  /** The actors whose commands are those of an earlier one. */
  readonly twins?: readonly number[];
}

/** A race that a twin begins mostly mirrors another. Pids or `verify` may tell them apart, so it is only put off. */
const MIRROR_COST = 3;

/** The search from one start. */
export class BacktrackSet {
  readonly #faultLimit: number;
  readonly #endless: ReadonlySet<string>;
  readonly #stamps: boolean;
  readonly #before: Circumstances;
  readonly #everyOrder: boolean;
  readonly #twins: readonly number[];
  readonly #places = new Map<string, number>();
  readonly #runs: HappensBefore[] = [];
  readonly #serialRuns: HappensBefore[] = [];
  readonly #suggested = new Set<string>();
  /** The waits after which an actor that gave up went straight to its end. Where it gives up makes no difference. */
  readonly #harmless = new Set<string>();
  #skippedGivingUp = false;
  readonly #states = new Set<string>();
  /** By condition and then by cost, each oldest first. */
  readonly #queues = new Map<Condition, Branch[][]>();

  constructor(
    faultLimit: number,
    { endless = new Set(), stamps = true, before = QUIET, everyOrder = false, twins = [] }: BacktrackOptions = {},
  ) {
    this.#before = before;
    this.#everyOrder = everyOrder;
    this.#twins = twins;
    this.#stamps = stamps;
    this.#faultLimit = faultLimit;
    this.#endless = endless;
  }

  /** How many different sets of steps the runs have passed through. */
  get states(): number {
    return this.#states.size;
  }

  /** Whether a branch was dropped because its waiter had given up elsewhere, and then used no file. */
  get skippedGivingUp(): boolean {
    return this.#skippedGivingUp;
  }

  get size(): number {
    return [...this.#queues.values()].flat().reduce((sum, { length }) => sum + length, 0);
  }

  /** The preemptions and faults of a condition's next branch, or infinity if it has none. */
  costOf(condition: Condition): number {
    for (const [cost, queue] of this.#queues.get(condition)?.entries() ?? []) {
      while (queue[0] && !this.#isNeeded(queue[0], condition)) queue.shift();
      if (queue.length > 0) return cost;
    }
    return Infinity;
  }

  take(condition: Condition): Branch | undefined {
    return this.#queues.get(condition)?.[this.costOf(condition)]?.shift();
  }

  /** Leaves the branches that are waiting to other shards, but for those that `isOwn` accepts in turn. */
  deal(isOwn: () => boolean): void {
    for (const [condition, queues] of this.#queues) {
      const own = queues.map((queue) => queue.filter((branch) => this.#isNeeded(branch, condition) && isOwn()));
      this.#queues.set(condition, own);
    }
  }

  order(steps: readonly ProcessStep[]): HappensBefore {
    const withoutStamps = (step: ProcessStep): ProcessStep => ({
      ...step,
      footprint: step.footprint.filter((touch) => !isStamp(touch)),
    });
    return happensBefore(this.#stamps ? steps : steps.map(withoutStamps), (strand) => this.#placeOf(strand));
  }

  /** Learns from a run that reached its end. False if it should have repeated the steps of its branch, and did not. */
  add(run: HappensBefore, branch?: Branch): boolean {
    this.#runs.push(run);
    if (!circumstancesOf(run.steps).raced) {
      this.#serialRuns.push(run);
      this.#suggestTurns(run);
    }
    if (branch?.wait && endsIdly(run, branch)) this.#harmless.add(branch.wait.key);
    let before: VectorClock = [];
    for (const step of run.steps) {
      this.#suggestAt(run, step, before);
      before = joined(before, step.past);
      this.#states.add(keyAt(run, before));
    }
    return this.#repeats(run, branch);
  }

  /** Learns from a run whose last move could not be made, as when a third actor holds the lock. False as for `add`. */
  refuse(run: HappensBefore, branch: Branch): boolean {
    if (branch.least && reordersThreads(branch)) this.#suggest({ ...branch, kept: branch.least, least: undefined });
    return this.#repeats(run, branch);
  }

  #repeats(run: HappensBefore, branch: Branch | undefined): boolean {
    return branch === undefined || contains(run, branch) || reordersThreads(branch);
  }

  #placeOf(strand: string): number {
    return remembered(this.#places, strand, () => this.#places.size);
  }

  #isNeeded(branch: Branch, condition: Condition): boolean {
    if (branch.wait?.passive && this.#endless.has(branch.wait.key)) return false;
    const isHarmless = branch.wait !== undefined && this.#harmless.has(branch.wait.key);
    const inTurn = !isRace(condition);
    const runs = inTurn ? this.#serialRuns : this.#runs;
    if ((isHarmless && this.#skippedGivingUp) || runs.some((run) => covers(run, branch, inTurn))) return false;
    this.#skippedGivingUp ||= isHarmless;
    return !isHarmless;
  }

  /** In a run of one actor at a time, another takes the turn of each that makes a difference to those after it. */
  #suggestTurns(from: HappensBefore): void {
    const turns: { readonly first: PlacedStep; readonly kept: VectorClock; past: VectorClock }[] = [];
    let before: VectorClock = [];
    for (const step of from.steps) {
      // `recover` can only come last.
      if (step.barrier) break;
      const turn = turns.at(-1);
      if (turn && actorOf(turn.first.strand) === actorOf(step.strand)) turn.past = joined(turn.past, step.past);
      else turns.push({ first: step, kept: before, past: step.past });
      before = joined(before, step.past);
    }
    for (const [index, { first, kept }] of turns.entries()) {
      const later = turns.slice(index + 1);
      // One that depends on it may do so only after some others.
      const involved = later.reduce<VectorClock>(
        (all, { past }) => (includes(past, first) ? joined(all, past) : all),
        [],
      );
      for (const { first: other } of later) {
        if (this.#everyOrder || includes(involved, other))
          this.#suggest({ from, kept, move: { strand: other.strand }, place: other.place });
      }
    }
  }

  #suggestAt(from: HappensBefore, step: PlacedStep, before: VectorClock): void {
    const { strand, place, cause } = step;
    const suggestWithout = (dropped: PlacedStep, move: StrandMove, more?: Partial<Branch>): void => {
      const keeps = ({ past }: PlacedStep): boolean => !includes(past, dropped) && !includes(past, step);
      // The shorter branch is cheaper. The longer one makes the search complete, and is mostly covered by then.
      const all = Array.from(from.byStrand, (steps = []) => steps.findLastIndex(keeps) + 1);
      const earlier = all.map((count, other) => Math.min(count, before[other] ?? 0));
      for (const kept of [earlier, all]) this.#suggest({ from, kept, move, place, ...more });
    };
    const stepAt = (index: number): PlacedStep => from.steps[index] as PlacedStep;
    const suggestOther = (other: string, kept: VectorClock, more?: Partial<Branch>): void =>
      this.#suggest({ from, kept, move: { strand: other }, place: this.#placeOf(other), ...more });

    for (const index of step.races) suggestWithout(stepAt(index), { strand, fault: step.fault }, { least: cause });
    for (const fault of step.faults) suggestWithout(step, { strand, fault });
    if (step.fault) return;
    // Waiting postpones a schedule and never drops it: the waiter may give up before what it waits for comes.
    for (const index of step.waitedFor) suggestWithout(stepAt(index), { strand }, { wait: step.wait });
    for (const other of step.disables ?? []) suggestOther(other, before);
    // The calls of a thread that wakes here race with all that follow, so one place for each sleep is enough.
    if (step.timer !== undefined && from.steps[step.after]?.timer === undefined) {
      // Any earlier step of its actor may be the one after which the thread fell asleep.
      const own = from.steps.slice(0, step.index).filter((one) => actorOf(one.strand) === actorOf(strand));
      suggestOther(
        step.timer,
        own.reduce((clock, { past }) => joined(clock, past), cause),
        { wait: { key: step.timer, passive: true } },
      );
    }
  }

  #suggest(branch: Branch): void {
    const { from, kept, move } = branch;
    const key = [keyAt(from, kept), move.strand, faultKey(move.fault)].join();
    if (this.#suggested.has(key)) return;
    this.#suggested.add(key);
    const { moves, preemptions } = scheduleOf(branch);
    const circumstances = circumstancesOf(moves, this.#before);
    const faults = circumstances.faults.length;
    if (faults > this.#faultLimit) return;
    const isMirror = circumstances.raced && this.#twins.includes(actorOf(moves[0]?.strand ?? ""));
    const cost = preemptions + faults + (branch.wait ? 1 : 0) + (isMirror ? MIRROR_COST : 0);
    const queues = remembered(this.#queues, conditionIn(circumstances), () => []);
    while (queues.length <= cost) queues.push([]);
    queues[cost]?.push(branch);
  }
}
