/** Decides which run comes next: a power-cut state that is waiting to be verified, or a branch of some backtrack set. */
import { remembered } from "../../base/remembered.js";
import type { Condition } from "../../scenario/conditions.js";
import type { CheckOptions } from "../../suite/options.js";
import { Aftermaths, type CutOrigin } from "../power-cuts/aftermaths.js";
import type { RemoteRunner, RunPlan, TracedRun } from "../run/runner.js";
import { conditionIn } from "../stage/circumstances.js";
import type { HappensBefore } from "../stage/happens-before.js";
import type { TracedSubject } from "../stage/subject.js";
import { scheduleOf, type Branch } from "./branch.js";
import { BacktrackSet } from "./dpor.js";
import type { Shares } from "./shares.js";

/** Shards make the same runs until there are this many branches for each, and then deal them out. */
const BRANCHES_PER_SHARD = 4;

/**
 * Each `stat` of a file races with each write to it, so a program that often looks at its database has too many orders.
 * A search with such races that has more branches than this is begun again without them, and the report says so.
 */
const BRANCHES_WITH_STAMPS = 300;

/** The runs from one start: a race's own, or a state that a power cut left, where faults may strike `recover`. */
interface Start {
  readonly race: number;
  readonly origin: CutOrigin | undefined;
  /** The only runner in whose folder its files mean what they should. */
  readonly home: RemoteRunner | undefined;
  branches: BacktrackSet;
  /** They are `needed` once a run has shown that the program's calls depend on them. */
  stamps: "searched" | "left out" | "needed";
  runs: number;
  readonly known: Set<string>;
}

/** The states that power cuts could leave in one run, built as they are asked for. */
interface States {
  readonly origins: Iterator<CutOrigin>;
  readonly race: number;
  readonly runner: RemoteRunner;
}

export interface AgendaItem {
  /** That whose share it is run from. */
  readonly condition: Condition;
  readonly start: Start;
  readonly branch: Branch | undefined;
  /** The set that it is for, which its start may have given up since. */
  readonly branches: BacktrackSet;
  readonly plan: RunPlan;
}

export class Agenda {
  readonly aftermaths: Aftermaths;
  readonly races: readonly Start[];
  readonly #subject: TracedSubject;
  readonly #shard: NonNullable<CheckOptions["shard"]>;
  readonly #endless = new Set<string>();
  readonly #unstarted: Start[];
  readonly #recoveries = new Set<Start>();
  readonly #states = new Map<Condition, States[]>();
  readonly #shares: Shares;
  /** All shards are making the same runs. They make them one at a time, so that all find the same branches. */
  #inStep: boolean;
  #awaited = false;

  constructor(subject: TracedSubject, shares: Shares, shard: CheckOptions["shard"]) {
    this.#shares = shares;
    this.#subject = subject;
    this.#shard = shard ?? { index: 1, count: 1 };
    this.#inStep = this.#shard.count > 1;
    this.aftermaths = new Aftermaths(subject);
    this.races = subject.races.map((_, race) => this.#start(race, undefined, undefined));
    this.#unstarted = [...this.races];
  }

  /** Undefined if there is none, or none before a run that is under way has ended. */
  take(underWay: readonly AgendaItem[]): AgendaItem | undefined {
    for (const condition of this.#shares.ranked(this.#inStep)) {
      // An order of whole actors often covers the first races.
      if (condition === "race" && underWay.some((job) => job.condition === "alone")) return undefined;
      const job = this.#afterCut(condition) ?? (this.#inStep && this.#awaited ? undefined : this.#ofRaces(condition));
      if (job) return job;
    }
    return undefined;
  }

  /** The conditions that have runs left. It uses some of those up, so it is for the end of the search. */
  unfinished(): Condition[] {
    return this.#shares.conditions.filter((condition) => this.#afterCut(condition) ?? this.#ofRaces(condition));
  }

  #afterCut(condition: Condition): AgendaItem | undefined {
    const queue = this.#states.get(condition) ?? [];
    for (let source = queue[0]; source; source = queue[0]) {
      const { done, value: origin } = source.origins.next();
      if (!done)
        return this.#job(
          condition,
          this.#start(source.race, origin, origin.needsItsFolder ? source.runner : undefined),
        );
      queue.shift();
    }
    for (const start of this.#recoveries) {
      if (start.origin && conditionIn(start.origin.aftermath.circumstances) !== condition) continue;
      const branch = start.branches.take(condition);
      if (branch) return this.#job(condition, start, branch);
      this.#recoveries.delete(start);
    }
    return undefined;
  }

  #ofRaces(condition: Condition): AgendaItem | undefined {
    const quiet = condition === "alone" ? this.#unstarted.shift() : undefined;
    const costOf = ({ branches }: Start): number => branches.costOf(condition);
    const start = quiet ?? this.races.reduce((best, one) => (costOf(one) < costOf(best) ? one : best));
    const branch = quiet ? undefined : start.branches.take(condition);
    if (quiet === undefined && branch === undefined) return undefined;
    this.#awaited = true;
    return this.#job(condition, start, branch);
  }

  /** Learns from a job's run. False if the actors did not repeat the steps that they had made before. */
  add({ start, branch, branches }: AgendaItem, run: TracedRun, runner: RemoteRunner): boolean {
    const { race, origin } = start;
    const order = branches.order(run.made);
    if (run.endless) this.#endless.add(run.endless.key);
    const repeated = run.refused && branch ? branches.refuse(order, branch) : branches.add(order, branch);
    const restarted = branches !== start.branches || this.#reconsider(start, order, repeated);
    const { index, count } = this.#shard;
    const isOwn = (turn: number): boolean => turn % count === index - 1;
    if (run.recording) {
      const deal = this.#inStep && !origin ? isOwn : () => true;
      for (const raced of this.#subject.races[race]?.scenario.actors.length === 1 ? [false] : [false, true]) {
        const origins = this.aftermaths.of(run.recording, order, start, raced, deal);
        const queue = remembered(this.#states, raced ? "race+power-cut" : "power-cut", () => []);
        // A record is large, and one is enough to show that a condition has work left.
        if (queue.length === 0 || !this.#shares.isClosed(raced ? "race+power-cut" : "power-cut"))
          queue.push({ origins, race, runner });
      }
    }
    if (origin) this.#recoveries.add(start);
    else if (this.#inStep) {
      this.#awaited = false;
      const waiting = this.races.reduce((sum, one) => sum + one.branches.size, 0);
      this.#inStep = this.#unstarted.length > 0 || waiting < BRANCHES_PER_SHARD * count;
      let turn = 0;
      if (!this.#inStep) for (const one of this.races) one.branches.deal(() => isOwn(turn++));
    }
    return repeated || restarted;
  }

  /** Begins the search of a race again, with or without the races on stamps, if it should. */
  #reconsider(start: Start, run: HappensBefore, repeated: boolean): boolean {
    const isCrowded = ++start.runs + start.branches.size > BRANCHES_WITH_STAMPS;
    if (start.stamps === "searched" && !start.origin && isCrowded && run.racesOnStamps) start.stamps = "left out";
    else if (start.stamps === "left out" && !repeated) start.stamps = "needed";
    else return false;
    start.branches = this.#branches(start.race, undefined, start.stamps === "needed");
    this.#unstarted.push(start);
    return true;
  }

  #start(race: number, origin: CutOrigin | undefined, home: RemoteRunner | undefined): Start {
    return {
      race,
      origin,
      home,
      branches: this.#branches(race, origin, true),
      stamps: "searched",
      runs: 0,
      known: new Set(),
    };
  }

  #branches(race: number, origin: CutOrigin | undefined, stamps: boolean): BacktrackSet {
    const { faultLimit, races } = this.#subject;
    const everyOrder = faultLimit > 0 && races[race]?.kinds.includes("power-cut") === true;
    const before = origin?.aftermath.circumstances;
    const programs = races[race]?.scenario.actors.map((tasks) => JSON.stringify(tasks)) ?? [];
    const twins = programs.flatMap((program, actor) => (programs.indexOf(program) < actor ? actor : []));
    return new BacktrackSet(faultLimit, { endless: this.#endless, stamps, before, everyOrder, twins });
  }

  #job(condition: Condition, start: Start, branch?: Branch): AgendaItem {
    const moves = branch ? scheduleOf(branch).moves : [];
    return {
      condition,
      start,
      branch,
      branches: start.branches,
      plan: { race: start.race, moves, aftermath: start.origin?.aftermath, endless: this.#endless },
    };
  }
}
