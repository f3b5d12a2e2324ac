/** The whole check of a module, as work that can be put aside at each yield. */
import { Inconclusive } from "../../base/errors.js";
import { SAMPLED } from "../../campaign/races.js";
import type { Counterexample } from "../../report/counterexample.js";
import { distinct } from "../../report/findings.js";
import { tabulate } from "../../report/table.js";
import { emptyTally, type Tally } from "../../report/tally.js";
import { counted } from "../../report/text.js";
import { compareFindings, CONDITION_FAULTS, faultOf, isAccepted, isNews, isRace } from "../../scenario/conditions.js";
import type { Condition, FindingId } from "../../scenario/conditions.js";
import { drawnScripts } from "../../scenario/drawn.js";
import type { Script } from "../../scenario/script.js";
import { actorScripts, overlappingScripts, smallScripts } from "../../scenario/small.js";
import { EARLY } from "../clock.js";
import { RECOVER } from "../judging/history.js";
import type { ModulePlan } from "../plan.js";
import { Agenda, type Sighting, type Syllabus } from "./agenda.js";
import type { Budget } from "./budget.js";
import { explain, shrunk, withPlainerConditions } from "./explain.js";
import { gatherMaterial, usesPid } from "./material.js";
import { notesOn } from "./notes.js";
import { replayed } from "./replay.js";
import { save, type ModuleTrace } from "./traces.js";
import { Trial } from "./trial.js";
import { Trials } from "./trials.js";

/** Of the time, at most this share goes to the quiet runs that find histories. */
const MATERIAL_SHARE = 0.15;
const PLAINER_SHARE = 0.9;
/** Without a culprit a report is of little use, so the worst finding may run over by this share. */
const GRACE = 1.1;

const FICKLE =
  "verify has judged one run in two ways: it must keep nothing between its calls that changes what it says";

function conditionsOf({ actors, faults }: ModulePlan): Condition[] {
  const company: Condition[] = actors === undefined ? ["overlap", "race"] : actors.length > 1 ? ["race"] : [];
  return [
    "alone",
    ...company,
    ...faults,
    ...(company.length > 0 ? faults.map((fault) => `race+${fault}` as const) : []),
  ];
}

export class Campaign {
  readonly #plan: ModulePlan;
  readonly #budget: Budget;
  readonly #gaps: string[] = [];
  /** They keep every condition from a pass. */
  readonly #doubts: string[] = [];
  #agenda: Agenda | undefined;
  /** What `verify` said at first of the run with no fault and no preemption. */
  #first: string | undefined;

  constructor(plan: ModulePlan, budget: Budget) {
    this.#plan = plan;
    this.#budget = budget;
  }

  /** How far it has come. */
  get progress(): string {
    if (this.#agenda === undefined) return "running the operations alone";
    const { scripts, sightings, pending } = this.#agenda;
    const ids = [...sightings.keys()];
    const rest =
      pending.size > 0
        ? `, no verdict yet for ${pending.size > 3 ? counted(pending.size, "condition") : [...pending].join(", ")}`
        : "";
    return `${counted(scripts.size, "scenario")}, ${counted(ids.filter((id) => isNews(id, ids)).length, "finding")}${rest}`;
  }

  *run(trace: ModuleTrace | undefined): Generator<void, Tally> {
    try {
      const trials = new Trials(this.#plan);
      return yield* trace ? this.#replay(trials, trace) : this.#search(trials);
    } catch (error) {
      if (!(error instanceof Inconclusive)) throw error;
      const doubts = new Map(conditionsOf(this.#plan).map((condition) => [condition, [error.message]]));
      const { table } = tabulate({ doubts, found: new Map() }, this.#plan.accept);
      return { ...emptyTally(), table, doubts: [error.message], scope: "no scenario" };
    }
  }

  /** A replay shows its finding whole, accepted or not. */
  *#replay(trials: Trials, trace: ModuleTrace): Generator<void, Tally> {
    const [id, sighting] = yield* replayed(trials, trace, () => this.#budget.isWithin());
    const found = new Map([[id, explain(trials, id, sighting, () => true)]]);
    return {
      ...emptyTally(),
      ...tabulate({ doubts: new Map(), found }, []),
      runs: 1,
      scope: "only the trace",
      acceptBy: null,
    };
  }

  *#search(trials: Trials): Generator<void, Tally> {
    const conditions = conditionsOf(this.#plan);
    const syllabus = yield* this.#syllabus(trials, conditions);
    const agenda = (this.#agenda = new Agenda(trials, conditions, syllabus, this.#budget));
    yield* agenda.search();
    yield* withPlainerConditions(trials, agenda.sightings, () => this.#budget.isWithin(PLAINER_SHARE));
    const found = yield* this.#counterexamples(trials, agenda.sightings);
    const late = `the ${this.#plan.time} s ended before enough was searched: raise "time"`;
    const doubts = new Map(
      conditions.map((one) => [one, [...(agenda.doubts.get(one) ?? []), ...(agenda.pending.has(one) ? [late] : [])]]),
    );
    const general = [...this.#fickleness(trials), ...this.#doubts, ...this.#untested(trials)];
    for (const own of doubts.values()) own.unshift(...general);
    const tabled = tabulate({ doubts, found, inherited: agenda.inherited }, this.#plan.accept);
    const { counterexample } = tabled;
    const others = distinct([...agenda.tally.counterexamples, ...(counterexample ? [counterexample] : [])]);
    return {
      ...agenda.tally,
      ...tabled,
      doubts: [...new Set([...general, ...tabled.doubts])],
      counterexamples:
        this.#plan.all && counterexample
          ? [counterexample, ...others.filter((one) => !isAlike(one, counterexample))]
          : [],
      notCovered: [...new Set([...agenda.tally.notCovered, ...this.#gaps, ...this.#gapsOf(agenda, trials)])],
      scope: scopeOf(agenda, this.#plan),
    };
  }

  *#syllabus(trials: Trials, conditions: readonly Condition[]): Generator<void, Syllabus> {
    const { actors, runs, seed } = this.#plan;
    if (actors) {
      this.#requireSerialRuns(trials, { history: [], processes: actors, form: "race", after: [] });
      if (this.#plan.verify) this.#first = this.#verdictOnQuietRun(trials, actors);
      const showsPid = this.#plan.faults.length > 0 && actors.some((process) => usesPid(trials, [], process));
      return { small: (condition) => actorScripts(condition, actors, showsPid), larger: () => [] };
    }
    const material = yield* gatherMaterial(trials, () => this.#budget.isWithin(MATERIAL_SHARE));
    if (!material.writes)
      this.#doubts.push("no operation changes a file: if the store writes only when it is closed, give close");
    if (!material.isWhole) this.#gaps.push('long histories, for which the time was too short: raise "time"');
    for (const { history, process } of material.situations.slice(0, material.samples.length))
      yield this.#requireSerialRuns(trials, { history, processes: [process], form: "in turn", after: [] });
    const isOverlapSound = (): boolean =>
      ![...(this.#agenda?.sightings.keys() ?? [])].some((id) => id.startsWith("overlap"));
    function* larger(condition: Condition): Generator<Script> {
      const index = conditions.indexOf(condition);
      const share = Math.floor(runs / conditions.length) + (index < runs % conditions.length ? 1 : 0);
      yield* drawnScripts(condition, material, seed + index * 7919, share);
    }
    function* small(condition: Condition): Generator<Script> {
      yield* smallScripts(condition, material).all;
      if (faultOf(condition) === undefined || isRace(condition)) return;
      // What overlap does by itself must not be blamed on a fault.
      for (const script of overlappingScripts(material)) if (isOverlapSound()) yield script;
    }
    return {
      small: (condition) => ({ needed: smallScripts(condition, material).needed, all: small(condition) }),
      larger,
    };
  }

  /** Throws if serial runs are needed as the model, and cannot be one. */
  #requireSerialRuns(trials: Trials, script: Script): void {
    const { verify, model, recover } = this.#plan;
    const { serial } = trials.of(script).judge;
    const objection = this.#plan.actors ? serial.oracle.objection() : null;
    if (objection) throw new Inconclusive(objection);
    if (model && recover) return;
    const unrepeatable = serial.differenceWith({ reversed: true });
    if (unrepeatable && verify === undefined) throw new Inconclusive(unrepeatable);
    trials.court.isUnrepeatable ||= unrepeatable !== null;
    const showsPid = verify === undefined && serial.differenceWith({ otherPids: true });
    if (showsPid && this.#doubts.length === 0) this.#doubts.push(showsPid);
  }

  /** What `verify` says of a run is remembered, which is wrong if it has changed its mind by the end. */
  #fickleness(trials: Trials): string[] {
    const { verify, actors } = this.#plan;
    if (verify === undefined || actors === undefined || this.#first === undefined) return [];
    return this.#first === this.#verdictOnQuietRun(trials, actors) ? [] : [FICKLE];
  }

  #verdictOnQuietRun(trials: Trials, processes: Script["processes"]): string {
    const trial = new Trial(trials.court, { history: [], processes, form: "race", after: [] }, trials.after([]));
    return trial.quietRun().breach?.invariant ?? "pass";
  }

  /** A function that never succeeded has tested nothing, and nor has one that never used the disk. */
  #untested({ court: { failures, active, processes, observations, unseen } }: Trials): string[] {
    const { actors, operations } = this.#plan;
    const idle = operations.filter(({ name }) => failures.get(name) === null && !active.has(name));
    const unused = actors || active.size === 0 ? idle : [];
    return [
      ...[...failures].flatMap(([name, failure]) =>
        failure === null ? [] : `${name} never succeeds, even with no fault and no rival: it ${failure}`,
      ),
      ...(unused.length > 0 ? [] : processes.values.doubts),
      ...(unseen && observations.size === 1
        ? [`recover gives the same after every run, though after one ${unseen}: let it give what your users would see`]
        : []),
      ...unused.map(({ name }) => `${name} makes no call on its folder: it must call the module, and give it dir`),
    ];
  }

  /** Those that fail the check come first, since the time may end. */
  *#counterexamples(
    trials: Trials,
    sightings: ReadonlyMap<FindingId, Sighting>,
  ): Generator<void, Map<FindingId, Counterexample | undefined>> {
    const plan = this.#plan;
    const ids = [...sightings.keys()].sort(compareFindings);
    const found = new Map<FindingId, Counterexample | undefined>(ids.map((id) => [id, undefined]));
    const news = ids.filter((id) => isNews(id, ids));
    const ordered = [false, true].flatMap((accepted) => news.filter((id) => isAccepted(plan.accept, id) === accepted));
    for (const [index, id] of ordered.entries()) {
      const { total, spent } = this.#budget;
      const isWorst = index === 0 && !isAccepted(plan.accept, id);
      const share =
        total === Infinity
          ? 1
          : (spent + (total - spent) / Math.min(ordered.length - index, isWorst ? 2 : Infinity)) / total;
      const sighting = yield* shrunk(trials, id, sightings.get(id) as Sighting, () => this.#budget.isWithin(share));
      const hasTime = (): boolean => this.#budget.isWithin(isWorst ? GRACE : 1);
      const example = explain(trials, id, sighting, isWorst ? () => true : hasTime);
      const notes = yield* notesOn(trials, id, sighting, example, hasTime);
      found.set(id, { ...example, notes: [...notes, ...save(plan, id, sighting.script, example)] });
      yield;
    }
    return found;
  }

  #gapsOf({ bound, isSampled, isLoose, isCutShort, pending }: Agenda, trials: Trials): string[] {
    const { actors, faults, faultLimit, recover, disk } = this.#plan;
    const missing = CONDITION_FAULTS.filter((fault) => !faults.includes(fault));
    const isRecoveryStruck = (): boolean =>
      faultLimit > 1 &&
      (!actors ||
        trials.of({ history: [], processes: actors, form: "race", after: [] }).simulator.subject.recovery ===
          "restartable");
    const why = faultLimit < 2 ? "which need a faultLimit of 2" : `since a second ${RECOVER} gives another answer`;
    return [
      ...(isCutShort && pending.size === 0
        ? ['the scenarios and schedules that were left when the time ended: raise "time"']
        : []),
      ...(bound === undefined
        ? []
        : [`in the largest scenarios, schedules with more than ${counted(bound, "preemption")}`]),
      ...(trials.court.processes.hasSkippedReads
        ? ["most orders of three or more reads that are pending together"]
        : []),
      ...(isSampled ? [SAMPLED] : []),
      ...(isLoose ? ["the times and random values in the answers of runs that wait or overlap"] : []),
      `runs with ${actors ? "other actors, or with " : ""}more than ${counted(faults.length > 0 ? faultLimit : 0, "fault")}`,
      ...(missing.length > 0 ? [`faults that were not injected: ${missing.join(", ")}`] : []),
      ...(faults.includes("power-cut") ? [`power cuts beyond the disk model (${disk})`] : []),
      ...(recover && faults.length > 0 && !isRecoveryStruck() ? [`faults during recover, ${why}`] : []),
      `a timer that fires while another call is pending, beyond at most each process's first ${EARLY.timers} of up to ${EARLY.ms} ms`,
    ];
  }
}

const isAlike = (one: Counterexample, other: Counterexample): boolean => distinct([one, other]).length === 1;

function scopeOf({ scripts, extent, states }: Agenda, { actors }: ModulePlan): string {
  const processes = `${extent.processes} process${extent.processes === 1 ? "" : "es"}`;
  const size = actors
    ? `of ${counted(actors.length, "actor")}`
    : `with up to ${counted(extent.history, "operation")} of history, and then up to ${processes} of up to ${counted(extent.operations, "operation")}`;
  return `${counted(scripts.size, "scenario")} ${size}; ${counted(states, "state")}`;
}
