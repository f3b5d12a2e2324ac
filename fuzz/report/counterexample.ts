/** From a failing run to what is reported: shrunk, confirmed in a real folder, and told in words. */
import { withoutRealPaths } from "../disk/layout.js";
import { isDeepStrictEqual } from "node:util";
import { programsOf, type Run, type Simulator } from "../engine/run.js";
import { runsPrograms, type Subject } from "../engine/subject.js";
import { commandsFrom, simplerCommands } from "../scenario/commands.js";
import { shrink, type Alternatives } from "../search/shrink.js";
import { storyOf } from "../suite/events.js";
import { fromLastCut } from "../suite/history.js";
import type { Scenario } from "../suite/scenario.js";
import type { Symptom, Suite } from "../suite/suite.js";
import type { Blame } from "./blame/culprit.js";
import { findBlame } from "./blame/laboratory.js";
import { describeFiles, rowsOf, type Row } from "./trace.js";

export interface Counterexample extends Partial<Blame> {
  readonly invariant: string;
  readonly sentence: string;
  /** What was seen. */
  readonly detail: string;
  readonly steps: number;
  readonly scenario: Scenario;
  readonly rows: readonly Row[];
  /** The operations that built up the state from which it starts. */
  readonly history?: string;
  /** The operations that ran, in one line, if the rows do not begin with them. */
  readonly gist?: string;
  /** What else a reader should know, such as that it needs the weakest disk. */
  readonly notes?: readonly string[];
  /** What was left on the disk. */
  readonly files: Readonly<Record<string, string>>;
}

export const sentenceOf = (subject: Pick<Suite, "spec">, invariant: string): string =>
  subject.spec.invariants[invariant]?.sentence ?? "";

export function shows(run: Run, finding: Symptom<unknown, unknown>): boolean {
  return run.breach?.invariant === finding.invariant && (finding.shows?.(storyOf(run.events)) ?? true);
}

export function counterexampleOf(subject: Subject, run: Run): Counterexample | null {
  if (run.breach === null) return null;
  const [{ invariant }, detail] = [run.breach, withoutRealPaths(run.breach.detail)];
  const { steps, scenario } = run;
  const files = describeFiles(run.files ?? new Map());
  return { invariant, sentence: sentenceOf(subject, invariant), detail, steps, scenario, rows: rowsOf(run), files };
}

/** The smallest run found from `failed` that still shows `finding`. */
export function shrinkRun(simulator: Simulator<Subject>, failed: Run, finding: Symptom<unknown, unknown>): Run {
  const { subject } = simulator;
  const alternatives: Alternatives = {
    starts: runsPrograms(subject) ? [] : Object.keys(subject.starts),
    allows: (start, command) => commandsFrom(subject, start).includes(command),
    simpler: (start, command) => (runsPrograms(subject) ? [] : simplerCommands(subject, start, command)),
  };
  // A failure that only the real folder has is shrunk there.
  const where = shows(simulator.run(failed.scenario, simulator.quickest), finding) ? simulator.quickest : failed.where;
  const retry = (scenario: Scenario): Run | null => {
    // A judge may count on every actor being there.
    if (runsPrograms(subject) && !isDeepStrictEqual(programsOf(scenario), programsOf(failed.scenario))) return null;
    const run = simulator.run(scenario, where);
    return shows(run, finding) ? run : null;
  };
  return shrink(failed, retry, alternatives);
}

export const withCulprit = (simulator: Simulator<Subject>, example: Counterexample): Counterexample => ({
  ...example,
  ...findBlame(simulator, example.scenario),
});

/** Null if the real folder does not show what the simulated one did. */
export function confirm(
  simulator: Simulator<Subject>,
  run: Run,
  finding: Symptom<unknown, unknown>,
): Counterexample | null {
  const told = (scenario: Scenario): Counterexample | null => {
    const real = simulator.run(scenario, "folder");
    const example = shows(real, finding) ? counterexampleOf(simulator.subject, real) : null;
    return example && withCulprit(simulator, example);
  };
  const example = told(run.scenario);
  // The sync that is missing may be one that the start's history lacked.
  const longer = example?.culprit?.cure === undefined ? fromLastCut(run.scenario) : undefined;
  const earlier = example && longer && told(longer);
  return earlier?.culprit?.cure?.startsWith("sync") ? earlier : example;
}
