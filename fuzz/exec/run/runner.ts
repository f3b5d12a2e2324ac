/** Runs, shrinks and confirms schedules of real processes. All of it blocks the thread. */
import { Inconclusive } from "../../base/errors.js";
import { play, transcribe, type Machine, type Move } from "../../engine/scheduler.js";
import type { Counterexample } from "../../report/counterexample.js";
import type { AddedSync } from "../../report/blame/experiment.js";
import { describeFiles, type Row } from "../../report/trace.js";
import { faultOf, isRace, partsOf, type Condition, type FindingId } from "../../scenario/conditions.js";
import { shrink } from "../../search/shrink.js";
import { decisionsOf, type Decision, type FaultKind, type Scenario } from "../../suite/scenario.js";
import type { Recording } from "../power-cuts/record.js";
import { circumstancesOf, conditionIn } from "../stage/circumstances.js";
import { actorOf, faultsIn, type ProcessStep, type StrandMove } from "../stage/happens-before.js";
import type { Aftermath, CutChoice, Schedule, TracedStage } from "../stage/stage.js";
import type { TracedSubject } from "../stage/subject.js";
import { Workspace } from "../stage/workspace.js";
import { OutOfTime } from "../tracing/tracer.js";
import { activityOf, type Activity } from "./activity.js";
import { TracedExecution } from "./execution.js";
import type { EndlessWait } from "./readiness.js";
import type { NumberedCall } from "./transcript.js";

/** Each attempt starts real processes, and the search has tried the simpler schedules already. */
const SHRINK_LIMIT = { runs: 24, ms: 15_000 };

/** Make `moves` in a race, and go on quietly. A move that cannot be made is left out, but for the last. */
export interface RunPlan {
  readonly race: number;
  readonly moves: readonly StrandMove[];
  readonly cuts?: readonly CutChoice[];
  readonly aftermath?: Aftermath | undefined;
  /** The last move too may be left out, and so may a wait that is not given up soon. */
  readonly lenient?: boolean;
  /** The waits that are known not to be given up. */
  readonly endless?: ReadonlySet<string>;
}

/** How a schedule is run again. */
export interface Alteration {
  readonly worstCut?: TracedStage["worstCut"];
  readonly syncs?: readonly AddedSync[] | undefined;
}

/** Plain data, so that it can pass between threads. */
export interface TracedRun extends Schedule {
  readonly race: number;
  /** How many system calls were steps. */
  readonly steps: number;
  readonly made: readonly ProcessStep[];
  readonly calls: readonly NumberedCall[];
  /** The rows as a replay must repeat them. */
  readonly outline: readonly Row[];
  readonly counterexample: Counterexample | null;
  /** The condition of the run and the harm that it did, if it has a counterexample. */
  readonly finding?: FindingId | undefined;
  /** What its judge left out. */
  readonly gaps?: readonly string[];
  /** Why it could not be followed to its end. */
  readonly abandoned?: string;
  /** Why it keeps the check from a pass, although the search can go on. */
  readonly doubt?: string | null;
  /** A thread slept for longer than the subject's patience. */
  readonly overslept?: boolean;
  /** The last move of its plan could not be made. If that was to give up a wait, `endless` says which. */
  readonly refused?: boolean;
  readonly endless?: EndlessWait | undefined;
  /** Present if a power cut may still be added to it. */
  readonly recording?: Recording | undefined;
  /** By actor. Empty for a run with a fault. */
  readonly activity: readonly Activity[];
  /** The files that were mapped shared and writable. */
  readonly mapped: readonly string[];
}

type Outcome = Pick<TracedRun, "scenario" | "refused" | "endless">;

const machineOf = (execution: TracedExecution, ready: () => readonly number[]): Machine => ({
  ready,
  position: (actor) => execution.position(actor),
  choices: (actor) => execution.choices(actor),
  fit: (actor, fault, pick) => execution.fit(actor, fault, pick),
  move: (move) => execution.move(move),
});

function follow(
  execution: TracedExecution,
  { subject, scenario }: TracedStage,
  { moves, lenient, endless: known }: RunPlan,
): Outcome {
  const possible: Move[] = [];
  const left = moves.toReversed();
  let endless: TracedRun["endless"];
  let refused = false;
  const asMove = ({ strand, fault }: StrandMove): Move | undefined => {
    // The power goes for all, so any actor that is ready can carry that fault.
    if (fault?.kind === "power-cut") {
      const ready = execution.ready();
      const last = possible.at(-1)?.actor ?? 0;
      const actor = ready.includes(last) ? last : ready[0];
      return actor === undefined || !execution.fit(actor, fault) ? undefined : { actor, fault };
    }
    // A wait among the steps that a branch keeps has been given up before.
    endless = execution.outwait(strand, (key) =>
      left.length > 0 && !lenient ? subject.timeoutMs : known?.has(key) ? 0 : subject.patienceMs,
    );
    const actor = actorOf(strand);
    const pick = !endless && execution.ready().includes(actor) ? execution.strandsOf(actor).indexOf(strand) : -1;
    return pick === -1 || (fault && !execution.fit(actor, fault, pick)) ? undefined : { actor, fault, pick };
  };
  const ready = (): readonly number[] => {
    for (let wanted = left.pop(); wanted; wanted = left.pop()) {
      const move = asMove(wanted);
      refused = move === undefined && left.length === 0 && !lenient;
      if (move === undefined) continue;
      possible.push(move);
      break;
    }
    return refused ? [] : execution.ready();
  };
  return { scenario: transcribe(machineOf(execution, ready), scenario, possible), refused, endless };
}

function keeping(scenario: Scenario, keeps: (decision: Decision) => boolean): Scenario {
  const actors = scenario.actors.map((tasks) =>
    tasks.map((task) => ({ ...task, decisions: task.decisions.filter(keeps) })),
  );
  return { ...scenario, actors, closing: scenario.closing.filter(keeps) };
}

/** For a run with a race and a fault: each part alone, and its condition. */
function partsAlone(scenario: Scenario, condition: Condition): [Condition, Scenario][] {
  const fault = faultOf(condition);
  if (fault === undefined || !isRace(condition)) return [];
  return [
    ["race", keeping(scenario, (decision) => !("fault" in decision))],
    [fault, keeping(scenario, (decision) => !("switchTo" in decision) || decision.at === 0)],
  ];
}

export class Runner {
  readonly #subject: TracedSubject;
  readonly #scratch: string;
  readonly #cancelled: () => boolean;
  readonly #sound = new Set<string>();

  constructor(subject: TracedSubject, scratch: string, cancelled: () => boolean) {
    this.#subject = subject;
    this.#scratch = scratch;
    this.#cancelled = cancelled;
  }

  /** Follows a plan, and lists the faults that each step could have met. */
  explore(plan: RunPlan): TracedRun {
    const { race, moves, aftermath } = plan;
    const stage = this.#stageOf(race);
    const faults = faultsIn(moves) + (aftermath?.circumstances.faults.length ?? 0);
    const offered: readonly FaultKind[] = faults < this.#subject.faultLimit ? stage.kinds : [];
    const exploring = { ...stage, offered, aftermath, sound: this.#sound };
    return this.#run(race, exploring, (execution) => follow(execution, exploring, plan));
  }

  /** Follows a plan from the very start. */
  rerun(plan: RunPlan, variation: Alteration): TracedRun {
    const stage = { ...this.#stageOf(plan.race), cuts: plan.cuts ?? [], ...variation };
    return this.#run(plan.race, stage, (execution) => follow(execution, stage, plan));
  }

  replay(race: number, { scenario, waits, cuts, version }: Schedule, variation: Alteration = {}): TracedRun {
    const stage = this.#stageOf(race);
    // The scenario file may have lost the kind since the trace was saved.
    const kinds: readonly FaultKind[] = cuts.length > 0 ? [...stage.kinds, "power-cut"] : stage.kinds;
    return this.#run(race, { ...stage, kinds, scenario, cuts, version, ...variation }, (execution) => {
      const ready = (): readonly number[] => {
        const strand = waits[execution.steps.length];
        if (strand !== undefined) execution.outwait(strand, () => this.#subject.timeoutMs);
        return execution.ready();
      };
      return { scenario: play(machineOf(execution, ready), scenario) };
    });
  }

  /** The smallest run found that has the finding of `failed`, or its harm with only the race or only the fault. */
  shrink(failed: TracedRun): TracedRun {
    // Its waits are tied to the numbers of its moves, and one out of place could last until the time limit.
    if (failed.finding === undefined || Object.keys(failed.waits).length > 0) return failed;
    const [condition, harm] = partsOf(failed.finding);
    for (const [part, scenario] of partsAlone(failed.scenario, condition)) {
      const run = this.replay(failed.race, { ...failed, scenario });
      if (run.finding === `${part}:${harm}`) return this.shrink(run);
    }
    // The search has tried a single fault or preemption at each earlier place.
    if (decisionsOf(failed.scenario).length <= 1) return failed;
    const deadline = performance.now() + SHRINK_LIMIT.ms;
    const tried = new Set([JSON.stringify(failed.scenario)]);
    const retry = (scenario: Scenario): TracedRun | null => {
      if (this.#subject.fixedActors && scenario.actors.length !== failed.scenario.actors.length) return null;
      const spent = tried.size > SHRINK_LIMIT.runs || performance.now() > deadline;
      if (spent || tried.size === tried.add(JSON.stringify(scenario)).size) return null;
      const run = this.replay(failed.race, { ...failed, scenario });
      const isSame = run.counterexample?.invariant === failed.counterexample?.invariant;
      return isSame && run.finding === failed.finding ? run : null;
    };
    return shrink(failed, retry);
  }

  #stageOf(race: number): TracedStage {
    const { scenario, kinds } = this.#subject.races[race] as TracedSubject["races"][number];
    return { subject: this.#subject, scenario, kinds, offered: [], cuts: [], version: 2 };
  }

  #run(race: number, stage: TracedStage, conduct: (execution: TracedExecution) => Outcome): TracedRun {
    const workspace = new Workspace(this.#subject, this.#scratch, this.#cancelled);
    let execution: TracedExecution | undefined;
    try {
      execution = new TracedExecution(stage, workspace);
      return { race, ...this.#told(stage, execution, conduct(execution), workspace.root) };
    } catch (error) {
      const reason = error instanceof OutOfTime ? workspace.lateness(`actor ${execution?.alive.join(" or ")}`) : error;
      if (!(reason instanceof Inconclusive)) throw error;
      const fault = execution?.transcript.rows.find(({ kind }) => kind === "fault" || kind === "spoiled");
      const circumstance = stage.aftermath
        ? " (after a power cut)"
        : fault && ` (in a run with "${fault.actor}: ${fault.text}")`;
      const nothing = {
        made: [],
        calls: [],
        outline: [],
        activity: [],
        mapped: [],
        waits: {},
        cuts: [],
        counterexample: null,
      };
      const steps = execution?.transcript.calls.length ?? 0;
      return {
        ...nothing,
        race,
        scenario: stage.scenario,
        version: stage.version,
        steps,
        abandoned: reason.message + (circumstance ?? ""),
      };
    } finally {
      execution?.close();
      workspace.close();
    }
  }

  #told(stage: TracedStage, execution: TracedExecution, outcome: Outcome, root: string): Omit<TracedRun, "race"> {
    const { breach, made, transcript, files, waits, cuts, history, strayed, surroundings } = execution;
    const { rows, outline, calls } = transcript;
    const counterexample = breach && {
      invariant: breach.invariant,
      detail: breach.detail.replaceAll(root, "."),
      sentence: this.#subject.invariants[breach.invariant]?.sentence ?? "",
      steps: calls.length,
      scenario: outcome.scenario,
      rows,
      files: describeFiles(files),
    };
    const condition = conditionIn(circumstancesOf(made, stage.aftermath?.circumstances));
    const isPlain = !outcome.refused && !stage.aftermath && made.every(({ fault }) => !fault);
    return {
      ...outcome,
      waits,
      cuts,
      version: stage.version,
      steps: calls.length,
      made,
      calls,
      outline,
      counterexample,
      finding: breach ? `${condition}:${breach.harm}` : undefined,
      gaps: execution.gaps,
      doubt: execution.doubt,
      overslept: execution.overslept,
      recording: stage.offered.includes("power-cut") && !outcome.refused ? surroundings.recorder?.recording : undefined,
      activity: isPlain
        ? stage.scenario.actors.map((_, actor) => activityOf(actor, made, history, strayed.has(actor)))
        : [],
      mapped: [...surroundings.mappings.paths],
    };
  }
}

/** Calls a method of a runner in another thread. One call at a time. */
export type RemoteRunner = <Method extends keyof Runner>(
  method: Method,
  ...args: Parameters<Runner[Method]>
) => Promise<TracedRun>;
