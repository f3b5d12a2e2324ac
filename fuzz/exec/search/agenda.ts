/** Decides which run comes next: a power-cut state that is waiting to be verified, or a branch of some backtrack set. */
import type { CheckOptions } from "../../suite/options.js";
import { Aftermaths, type CutOrigin } from "../power-cuts/aftermaths.js";
import type { RemoteRunner, RunPlan, TracedRun } from "../run/runner.js";
import type { HappensBefore } from "../stage/happens-before.js";
import type { TracedSubject } from "../stage/subject.js";
import { scheduleOf, type Branch } from "./branch.js";
import { BacktrackSet } from "./dpor.js";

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

export interface AgendaItem {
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
  readonly #states: { readonly origins: Iterator<CutOrigin>; readonly race: number; readonly runner: RemoteRunner }[] =
    [];
  /** All shards are making the same runs. They make them one at a time, so that all find the same branches. */
  #inStep: boolean;
  #awaited = false;

  constructor(subject: TracedSubject, shard: CheckOptions["shard"]) {
    this.#subject = subject;
    this.#shard = shard ?? { index: 1, count: 1 };
    this.#inStep = this.#shard.count > 1;
    this.aftermaths = new Aftermaths(subject);
    this.races = subject.races.map((_, race) => this.#start(race, undefined, undefined));
    this.#unstarted = [...this.races];
  }

  /** Undefined if there is none, or none before a run that is under way has ended. */
  take(): AgendaItem | undefined {
    for (let source = this.#states[0]; source; source = this.#states[0]) {
      const next = source.origins.next();
      if (!next.done)
        return this.#job(this.#start(source.race, next.value, next.value.needsItsFolder ? source.runner : undefined));
      this.#states.shift();
    }
    for (const start of this.#recoveries) {
      const branch = start.branches.take();
      if (branch) return this.#job(start, branch);
      this.#recoveries.delete(start);
    }
    if (this.#inStep && this.#awaited) return undefined;
    const quiet = this.#unstarted.shift();
    const start = quiet ?? this.races.reduce((best, one) => (one.branches.cost < best.branches.cost ? one : best));
    const branch = quiet ? undefined : start.branches.take();
    this.#awaited = quiet !== undefined || branch !== undefined;
    return this.#awaited ? this.#job(start, branch) : undefined;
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
      const origins = this.aftermaths.of(run.recording, order, start, this.#inStep && !origin ? isOwn : () => true);
      this.#states.push({ origins, race, runner });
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
    start.branches = new BacktrackSet(this.#subject.faultLimit, this.#endless, start.stamps === "needed");
    this.#unstarted.push(start);
    return true;
  }

  #start(race: number, origin: CutOrigin | undefined, home: RemoteRunner | undefined): Start {
    const faultLimit = this.#subject.faultLimit - (origin?.aftermath.faults ?? 0);
    return {
      race,
      origin,
      home,
      branches: new BacktrackSet(faultLimit, this.#endless),
      stamps: "searched",
      runs: 0,
      known: new Set(),
    };
  }

  #job(start: Start, branch?: Branch): AgendaItem {
    const moves = branch ? scheduleOf(branch).moves : [];
    return {
      start,
      branch,
      branches: start.branches,
      plan: { race: start.race, moves, aftermath: start.origin?.aftermath, endless: this.#endless },
    };
  }
}
