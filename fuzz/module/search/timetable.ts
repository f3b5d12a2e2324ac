/**
 * Searches each condition of a check, until it has its verdict and has done its work. Whichever has done the least goes
 * next, and those without a verdict go before the others. The clock decides only when all must stop.
 */
import { Inconclusive } from "../../base/errors.js";
import { remembered } from "../../base/remembered.js";
import type { Run } from "../../engine/run.js";
import { Findings } from "../../report/findings.js";
import { emptyTally, type Tally } from "../../report/tally.js";
import { counted } from "../../report/text.js";
import { covers, faultOf, isAccepted, type Condition, type FindingId } from "../../scenario/conditions.js";
import { distinctScripts, Extent, overlaps, scriptKey, type Script } from "../../scenario/script.js";
import { deepen, type Depth } from "../../search/deepening.js";
import { STATE_LIMIT } from "../../search/exhaustive.js";
import type { FaultKind } from "../../suite/scenario.js";
import { Quotas } from "./quotas.js";
import type { Stopwatch } from "./stopwatch.js";
import type { Syllabus } from "./syllabus.js";
import type { Trial } from "./trial.js";
import type { Trials } from "./trials.js";

/** A condition passes only if its first scripts were searched in every schedule with this many preemptions. */
const ENOUGH_PREEMPTIONS = 2;
/** The states that a search may visit: of a script that a verdict needs, of another small one at first and then, and of a drawn one. */
const STATES = { needed: 200_000, glance: 150, small: 10_000, drawn: 1500 };
/** Few, since a state may cost many runs of the module. */
const SLICE = 4;
/** A race under a fault is news only beside its parts, and a drawn script seldom is, so they get this much of the work. */
const LESSER_SHARE = 0.5;
/** What is left of the time goes to shrinking, if something was found. */
const SEARCHING_SHARE = 0.8;

/** A run that shows a finding. */
export interface Sighting {
  readonly script: Script;
  readonly run: Run;
}

interface Lane {
  readonly condition: Condition;
  /** The condition's verdict rests on its `small` lane. */
  readonly role: "small" | "mixed" | "leads" | "drawn";
  readonly work: Iterator<void>;
  /** In units of work. */
  spent: number;
}

const loadOf = ({ condition, role, spent }: Lane): number =>
  spent / (role === "drawn" || condition.includes("+") ? LESSER_SHARE : 1);

/** `isWhole`: nothing is left to do, which is also so if the search `isSkipped`. */
type Reach = Depth & { isWhole?: boolean; isSkipped?: boolean };

export class Timetable {
  readonly tally: Tally = emptyTally();
  readonly sightings = new Map<FindingId, Sighting>();
  /** By condition: why it cannot pass. */
  readonly doubts = new Map<Condition, Set<string>>();
  /** The conditions that have not yet been searched enough for a verdict. */
  readonly pending: Set<Condition>;
  /** The conditions with a script that was not searched, since it fails alone already. */
  readonly inherited = new Set<Condition>();
  readonly scripts = new Set<string>();
  readonly extent = new Extent();
  /** The least bound on preemptions at which the search of a small script has stopped, or -1 if it finished none. */
  bound: number | undefined;
  states = 0;
  isSampled = false;
  isLoose = false;
  /** The time has ended with scripts left. */
  isCutShort = false;
  /** The conditions that had scripts left when they had done their work. */
  readonly retired = new Set<Condition>();
  readonly #trials: Trials;
  readonly #stopwatch: Stopwatch;
  #lanes: Lane[];
  readonly #quotas: Quotas;
  /** The scripts in which a race has done harm with no fault. */
  readonly #badRaces = new Set<Script>();
  readonly #culprits = new Map<Trial, Findings>();

  constructor(trials: Trials, conditions: readonly Condition[], syllabus: Syllabus, stopwatch: Stopwatch) {
    const lane = (condition: Condition, role: Lane["role"], work: Iterator<void>): Lane => ({
      condition,
      role,
      work,
      spent: 0,
    });
    const { faults, faultLimit } = trials.plan;
    this.#trials = trials;
    this.#stopwatch = stopwatch;
    this.#quotas = new Quotas(trials.plan, this.sightings);
    this.pending = new Set(conditions);
    for (const condition of conditions) this.doubts.set(condition, new Set());
    const mixed = conditions.filter(
      (condition) => faults.length > 1 && faultLimit > 1 && faultOf(condition) === faults[0],
    );
    this.#lanes = [
      ...conditions.map((condition) => lane(condition, "small", this.#small(condition, syllabus))),
      ...mixed.map((condition) => lane(condition, "mixed", this.#mixed(condition, syllabus.small(condition).needed))),
      ...conditions.map((condition) => lane(condition, "leads", this.#leads(condition))),
      ...conditions.map((condition) => lane(condition, "drawn", this.#larger(condition, syllabus.larger(condition)))),
    ];
  }

  /** Yields after each slice of work. */
  *search(): Generator<void> {
    const { accept } = this.#trials.plan;
    const isUrgent = ({ condition, role }: Lane): boolean =>
      role === "small" && this.pending.has(condition) && !isAccepted(accept, condition);
    while (this.#lanes.length > 0) {
      const urgent = this.#lanes.filter(isUrgent);
      // Accepted findings need no shrinking to decide the verdict, and urgent work does.
      const isFailing = [...this.sightings.keys()].some((id) => !isAccepted(accept, id));
      const share = isFailing || (urgent.length === 0 && this.sightings.size > 0) ? SEARCHING_SHARE : 1;
      if (!this.#stopwatch.isWithin(share)) break;
      const lane = (urgent.length > 0 ? urgent : this.#lanes).reduce((least, one) =>
        loadOf(one) < loadOf(least) ? one : least,
      );
      this.#advance(lane);
      yield;
    }
    this.isCutShort = this.#lanes.length > 0;
    for (const lane of this.#lanes) lane.work.return?.();
    for (const findings of this.#culprits.values()) {
      const part = emptyTally();
      findings.addTo(part);
      this.tally.counterexamples.push(...part.counterexamples);
      this.tally.notCovered.push(...part.notCovered);
    }
  }

  #advance(lane: Lane): void {
    const { condition, role } = lane;
    const { work } = this.#trials.court.processes;
    const [before, wasPending] = [work.units, this.pending.has(condition)];
    const isDone = lane.work.next().done;
    work.units += SLICE;
    const units = work.units - before;
    lane.spent += units;
    if (isDone || (role === "leads" && lane.spent > this.#quotas.forLeads)) this.#end(condition, (one) => one === lane);
    // What a verdict has cost does not put its further scripts behind the drawn ones.
    if (wasPending && !this.pending.has(condition)) lane.spent = 0;
    if (role !== "leads") this.#quotas.spend(condition, units, !wasPending);
    if (this.#quotas.isExhausted(condition)) this.#end(condition, () => true);
    else if (this.#quotas.isMet(condition) && this.#end(condition, (one) => one.role !== "leads"))
      this.retired.add(condition);
  }

  /** False if none of those lanes was left. */
  #end(condition: Condition, isMeant: (lane: Lane) => boolean): boolean {
    const ended = this.#lanes.filter((lane) => lane.condition === condition && isMeant(lane));
    for (const { work } of ended) work.return?.();
    this.#lanes = this.#lanes.filter((lane) => !ended.includes(lane));
    if (ended.some(({ role }) => role === "small")) this.pending.delete(condition);
    return ended.length > 0;
  }

  *#small(condition: Condition, syllabus: Syllabus): Generator<void> {
    const { needed, all } = syllabus.small(condition);
    const { exhaustive, actors, faultLimit } = this.#trials.plan;
    const reached = new Map<string, Reach>();
    const reachOf = (script: Script): Reach => remembered(reached, scriptKey(script), () => this.#newReach());
    const kinds = kindsOf(condition);
    const first = [...needed];
    for (let bound = 0; bound <= ENOUGH_PREEMPTIONS; bound++) {
      for (const script of first.filter((one) => bound <= this.#enoughFor(one, kinds))) {
        const reach = reachOf(script);
        if (reach.isWhole || reach.gaveUp !== null) continue;
        yield* this.#search(condition, script, kinds, 1, reach, exhaustive ? STATE_LIMIT : STATES.needed, bound);
        if (reach.gaveUp === null) continue;
        const advice = "use fewer actors or faults, or exhaustive: true";
        this.#doubt(
          condition,
          `${STATES.needed} states do not cover the schedules with ${counted(bound, "preemption")}: ${advice}`,
        );
      }
    }
    this.pending.delete(condition);
    // Most faults lie near the quiet path of some script, so each gets a glance before any is searched wholly.
    for (const script of actors ? [] : syllabus.small(condition).all) {
      if (this.#isConceded(condition)) return;
      const reach = reachOf(script);
      if (reach.isWhole || reach.preemptions !== null || reach.gaveUp !== null) continue;
      yield* this.#search(condition, script, kinds, 1, reach, STATES.glance, this.#enoughFor(script, kinds));
      reach.gaveUp = null;
    }
    const limit = exhaustive ? STATE_LIMIT : actors ? STATES.needed : STATES.small;
    for (const script of all) {
      if (!actors && this.#isConceded(condition)) return;
      const reach = faultLimit > 1 && kinds.length > 0 ? this.#newReach() : reachOf(script);
      try {
        if (!reach.isWhole && reach.gaveUp === null)
          yield* this.#search(condition, script, kinds, faultLimit, reach, limit);
      } finally {
        this.#noteReach(script, kinds, reach);
      }
    }
  }

  /** Of the many scripts that the checker writes, a verdict needs two departures from the quiet path, and a fault is one. */
  #enoughFor({ form }: Script, kinds: readonly FaultKind[]): number {
    const hasFault = form !== "after a death" && kinds.length > 0 && this.#trials.plan.actors === undefined;
    return ENOUGH_PREEMPTIONS - (hasFault ? 1 : 0);
  }

  /** Where a race does harm by itself, a fault often adds another, so those scripts are searched wholly first. */
  *#leads(condition: Condition): Generator<void> {
    if (!condition.includes("+") || this.#trials.plan.work === Infinity) return;
    for (const script of distinctScripts(this.#badRaces)) {
      if (this.#isConceded(condition)) return;
      yield* this.#search(condition, script, kindsOf(condition), 1, this.#newReach(), STATES.small);
    }
  }

  /** Runs with faults of several kinds. */
  *#mixed(condition: Condition, scripts: Iterable<Script>): Generator<void> {
    const { faults, faultLimit, exhaustive } = this.#trials.plan;
    for (const script of scripts) {
      const reach = this.#newReach();
      try {
        yield* this.#search(condition, script, faults, faultLimit, reach, exhaustive ? STATE_LIMIT : STATES.needed);
      } finally {
        this.#noteReach(script, faults, reach);
      }
    }
  }

  *#larger(condition: Condition, scripts: Iterable<Script>): Generator<void> {
    const { faultLimit } = this.#trials.plan;
    for (const script of scripts) {
      if (this.#isConceded(condition)) return;
      yield* this.#search(condition, script, kindsOf(condition), faultLimit, this.#newReach(), STATES.drawn);
    }
  }

  /** It is accepted whole, and with reason, so no further script could change anything. */
  #isConceded(condition: Condition): boolean {
    const found = [...this.sightings.keys()];
    return this.#trials.plan.accept.some((item) => covers(item, condition) && found.some((id) => covers(item, id)));
  }

  #newReach(): Reach {
    return { states: 0, steps: 0, gaveUp: null, preemptions: null, faults: this.tally.faults };
  }

  #noteReach(
    script: Script,
    kinds: readonly FaultKind[],
    { isWhole = false, isSkipped, sampled, preemptions, states, gaveUp }: Reach,
  ): void {
    const { actors, faultLimit } = this.#trials.plan;
    if (!isWhole && (gaveUp || (actors && preemptions !== null)))
      this.bound = Math.min(this.bound ?? Infinity, preemptions ?? -1);
    if (actors === undefined) return;
    const race = this.#trials.of(script).race(kinds, kinds.length > 0 ? faultLimit : 0);
    const bound = !isWhole && preemptions !== null && { preemptions };
    this.tally.races.push({ ...race, kinds, states, complete: isWhole && !isSkipped && !sampled, ...bound });
  }

  *#search(
    condition: Condition,
    script: Script,
    kinds: readonly FaultKind[],
    faults: number,
    reach: Reach,
    stateLimit: number,
    preemptions?: number,
  ): Generator<void> {
    const [states, steps] = [reach.states, reach.steps];
    try {
      const trial = this.#trials.of(script);
      if (!trial.judge.isGrounded) {
        // Its history shows a finding by itself.
        reach.isWhole = reach.isSkipped = true;
        this.inherited.add(condition);
        const alone: Script = { history: [], processes: [script.history], form: "in turn", after: [] };
        return yield* this.#search("alone", alone, [], 0, this.#newReach(), STATES.drawn, 0);
      }
      // What goes wrong with no fault and no rival must not be blamed on one.
      const plain = overlaps(script) ? this.#trials.of({ ...script, form: "in turn" }) : trial;
      const quiet = condition !== "alone" && this.#trials.plan.actors === undefined && plain.quietRun();
      if (quiet && plain.findingOf(quiet)?.startsWith("alone:")) {
        reach.isWhole = reach.isSkipped = true;
        this.inherited.add(condition);
        return yield this.#count(plain, quiet, condition);
      }
      const race = {
        ...trial.race(kinds, kinds.length > 0 ? faults : 0),
        ...(preemptions !== undefined && { preemptions }),
      };
      for (const run of deepen(trial.simulator, race, reach, { stateLimit, slice: SLICE, cache: trial.cache })) {
        if (run) this.#count(trial, run, condition);
        else yield;
      }
      reach.isWhole = reach.gaveUp === null && !reach.bounded;
      this.scripts.add(scriptKey(script));
      this.extent.add(script);
    } catch (error) {
      if (!(error instanceof Inconclusive)) throw error;
      this.#doubt(condition, error.message);
      reach.isWhole = reach.isSkipped = true;
    } finally {
      this.states += reach.states - states;
      this.tally.steps += reach.steps - steps;
      if (reach.sampled) this.isSampled = true;
    }
    yield;
  }

  #count(trial: Trial, run: Run, searched: Condition): void {
    const { plan } = this.#trials;
    const { judge, script } = trial;
    this.tally.runs++;
    this.isLoose ||= judge.isLoose;
    for (const doubt of [...judge.doubts, ...(run.doubt === null ? [] : [run.doubt])]) this.#doubt(searched, doubt);
    judge.doubts.clear();
    const id = trial.findingOf(run);
    if (id === undefined) return;
    if (id.startsWith("race:")) this.#badRaces.add(script);
    const known = this.sightings.get(id);
    if (known === undefined) this.#quotas.renew(id);
    if (known === undefined || sizeOf({ script, run }) < sizeOf(known)) this.sightings.set(id, { script, run });
    if (plan.all && !isAccepted(plan.accept, id))
      remembered(this.#culprits, trial, () => new Findings(trial.simulator)).add(run);
  }

  #doubt(condition: Condition, doubt: string): void {
    const own = this.doubts.get(condition);
    if (own && own.size < DOUBT_LIMIT) own.add(doubt);
  }
}

/** For each condition. More of them would only be the same in other words. */
const DOUBT_LIMIT = 2;

const kindsOf = (condition: Condition): FaultKind[] => [faultOf(condition) ?? []].flat();

/** A run that needs no reused pid is the plainer one, however long it is. */
const sizeOf = ({ script, run }: Sighting): number =>
  (script.samePid ? 1e6 : 0) +
  1000 * (script.history.length + script.processes.flat().length + script.after.length) +
  run.steps;
