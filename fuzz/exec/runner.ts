/** Runs, shrinks and confirms scenarios of real processes. All of it blocks the thread. */
import type { Counterexample } from "../report/counterexample.js";
import { describeFiles, type Row } from "../report/trace.js";
import { hasPowerCut, type FaultKind, type Scenario } from "../suite/scenario.js";
import { play, transcribe, type Machine, type Move } from "../engine/scheduler.js";
import { shrink } from "../search/shrink.js";
import { TracedExecution, type Stage } from "./execution.js";
import { faultsIn, type Step } from "./steps.js";
import { CANNOT_RUN, type Subject } from "./subject.js";
import { Inconclusive, OutOfTime } from "./tracer.js";
import { endingText } from "./words.js";
import { Workspace } from "./workspace.js";

/** Each attempt starts real processes, and the search has tried the simpler schedules already. */
const SHRINK_LIMIT = { runs: 24, ms: 15_000 };

/** Plain data, so that it can pass between threads. */
export interface TracedRun {
  /** As played. */
  readonly scenario: Scenario;
  /** How many system calls were steps. */
  readonly steps: number;
  readonly made: readonly Step[];
  /** The rows as a replay must repeat them. */
  readonly outline: readonly Row[];
  readonly counterexample: Counterexample | null;
  readonly doubts: readonly string[];
  /** It could not be followed to its end. */
  readonly abandoned: boolean;
}

/** Ends the run at the first of `moves` that cannot be made. */
function keepingTo(execution: TracedExecution, moves: readonly Move[]): Machine {
  const isPossible = (move: Move | undefined): boolean =>
    move === undefined ||
    (execution.ready().includes(move.actor) && (!move.fault || execution.fit(move.actor, move.fault) !== null));
  return {
    ready: () => (isPossible(moves[execution.steps.length]) ? execution.ready() : []),
    position: (actor) => execution.position(actor),
    fit: (actor, fault) => execution.fit(actor, fault),
    move: (move) => execution.move(move),
  };
}

export class Runner {
  readonly #subject: Subject;
  readonly #scratch: string;
  readonly #cancelled: () => boolean;

  constructor(subject: Subject, scratch: string, cancelled: () => boolean) {
    this.#subject = subject;
    this.#scratch = scratch;
    this.#cancelled = cancelled;
  }

  /** Makes `moves` in a race, goes on quietly, and lists the faults that each step could have met. */
  explore(race: number, moves: readonly Move[]): TracedRun {
    const { races, faultLimit } = this.#subject;
    const { scenario, kinds } = races[race] as Subject["races"][number];
    const offered: readonly FaultKind[] = faultsIn(moves) < faultLimit ? kinds : [];
    const stage = { subject: this.#subject, scenario, offered, powerCuts: kinds.includes("powerCut") };
    return this.#run(stage, (execution) => {
      const played = transcribe(keepingTo(execution, moves), scenario, moves);
      for (const happening of moves.length === 0 ? execution.history : []) {
        if (happening.type !== "end" || !CANNOT_RUN.includes(happening.exit)) continue;
        execution.doubts.add(`an actor cannot be run: it ${endingText(happening)}`);
      }
      return played;
    });
  }

  replay(scenario: Scenario): TracedRun {
    const stage = { subject: this.#subject, scenario, offered: [], powerCuts: hasPowerCut(scenario) };
    return this.#run(stage, (execution) => play(execution, scenario));
  }

  /** The smallest run found that fails as `failed` did. Null if not even its own scenario fails again. */
  shrink(failed: Pick<Counterexample, "scenario" | "invariant">): TracedRun | null {
    const deadline = performance.now() + SHRINK_LIMIT.ms;
    const tried = new Set<string>();
    const attempt = (scenario: Scenario): TracedRun | null => {
      tried.add(JSON.stringify(scenario));
      const run = this.replay(scenario);
      return run.counterexample?.invariant === failed.invariant ? run : null;
    };
    const retry = (scenario: Scenario): TracedRun | null => {
      if (this.#subject.fixedActors && scenario.actors.length !== failed.scenario.actors.length) return null;
      const spent = tried.size > SHRINK_LIMIT.runs || performance.now() > deadline;
      return spent || tried.has(JSON.stringify(scenario)) ? null : attempt(scenario);
    };
    const first = attempt(failed.scenario);
    return first && shrink(first, retry, new Map());
  }

  #run(stage: Stage, conduct: (execution: TracedExecution) => Scenario): TracedRun {
    const workspace = new Workspace(this.#subject, this.#scratch, this.#cancelled);
    let execution: TracedExecution | undefined;
    try {
      execution = new TracedExecution(stage, workspace);
      return this.#told(execution, conduct(execution));
    } catch (error) {
      const reason = error instanceof OutOfTime ? workspace.lateness(`actor ${execution?.alive.join(" or ")}`) : error;
      if (!(reason instanceof Inconclusive)) throw error;
      const faults = execution?.lines.filter(({ row }) => row.kind === "fault" || row.kind === "spoiled") ?? [];
      const after = faults.slice(0, 1).map(({ row }) => ` (in a run with "${row.actor}: ${row.text}")`);
      const nothing = { made: [], outline: [], counterexample: null, abandoned: true };
      const doubts = [reason.message + after.join("")];
      return { ...nothing, scenario: stage.scenario, steps: execution?.calls ?? 0, doubts };
    } finally {
      workspace.close();
    }
  }

  #told({ breach, calls: steps, steps: made, lines, files, doubts }: TracedExecution, scenario: Scenario): TracedRun {
    const counterexample = breach && {
      ...breach,
      sentence: this.#subject.invariants[breach.invariant]?.sentence ?? "",
      steps,
      scenario,
      rows: lines.map(({ row }) => row),
      files: describeFiles(files),
    };
    const outline = lines.map((line) => line.outline);
    return { scenario, steps, made, outline, counterexample, doubts: [...doubts], abandoned: false };
  }
}
