/** Keeps several runners busy with the agenda until a run fails, none is left or the budget is spent. */
import { programsOf } from "../../engine/run.js";
import type { Counterexample } from "../../report/counterexample.js";
import type { Tally } from "../../report/tally.js";
import { VERIFY } from "../../suite/invariants.js";
import type { CheckOptions } from "../../suite/options.js";
import { countFault, decisionsOf } from "../../suite/scenario.js";
import { addActivity, failureOf, idleness, type Activity } from "../run/activity.js";
import type { RemoteRunner, TracedRun } from "../run/runner.js";
import type { TracedSubject } from "../stage/subject.js";
import { Agenda, type AgendaItem } from "./agenda.js";
import { movesOf, runExperiment, type TracedExperiment } from "./experiments.js";
import { Omissions } from "./omissions.js";

export type FailedRun = TracedRun & { readonly counterexample: Counterexample };

export interface TracedSearchOptions {
  /** On the clock of `performance.now()`. */
  readonly deadline: number;
  readonly runs: number;
  readonly shard?: CheckOptions["shard"];
  /** Hears of each violation once it is confirmed and shrunk. The search goes on if it returns true. */
  readonly onViolation: (
    failed: FailedRun,
    experiment: (change: TracedExperiment) => Promise<TracedRun>,
  ) => Promise<boolean> | boolean;
}

export function count(tally: Tally, run: TracedRun): void {
  tally.runs++;
  tally.realFolderRuns++;
  tally.steps += run.steps;
  for (const decision of decisionsOf(run.scenario))
    if ("fault" in decision) countFault(tally.faults, decision.fault.kind);
}

export const hasFailed = (run: TracedRun): run is FailedRun => run.counterexample !== null;

/** Adds what a reader should know of the circumstances. */
export function withNotes(run: FailedRun): FailedRun {
  const { counterexample, cuts, scenario, waits, version } = run;
  const isQuiet = decisionsOf(scenario).length === 0 && Object.keys(waits).length === 0;
  const needsWeakest = cuts.some(({ disk }) => disk === "weakest");
  const culprits = counterexample.invariant === VERIFY ? "verify or the program is" : "the program is";
  const notes = [
    isQuiet && `This run has no fault and no preemption, so ${culprits} wrong to begin with.`,
    version > 1 &&
      needsWeakest &&
      'This needs the weakest disk: no state that was tried of an ordered one, such as ext4 or XFS, fails in this schedule. With "disk": "ordered", the check assumes one.',
    cuts.length > 0 &&
      !needsWeakest &&
      "This does not need the weakest disk: an ordered one, such as ext4 or XFS, can leave this state too.",
  ].filter((note) => typeof note === "string");
  return notes.length > 0 ? { ...run, counterexample: { ...counterexample, notes } } : run;
}

/** Runs what failed again, from the very start. Undefined if it does not fail again. */
async function confirm(
  runner: RemoteRunner,
  { start: { race, origin } }: AgendaItem,
  run: FailedRun,
): Promise<FailedRun | undefined> {
  const plan = origin && { race, moves: [...origin.moves, ...movesOf(run)], cuts: origin.cuts };
  let again = await (plan ? runner("rerun", plan, {}) : runner("replay", race, run));
  // Random names and contents can give a state other words in this run than it had in the record.
  if (plan && !hasFailed(again)) again = await runner("rerun", plan, { worstCut: true });
  return hasFailed(again) ? ((await runner("shrink", again)) as FailedRun) : undefined;
}

/** Keeps `tally` up to date, but for its counterexample. */
export async function search(
  subject: TracedSubject,
  runners: readonly RemoteRunner[],
  options: TracedSearchOptions,
  tally: Tally,
): Promise<void> {
  const agenda = new Agenda(subject, options.shard);
  const coverage = new Omissions();
  const activities: Activity[] = [];
  const doubts = new Set<string>();
  const idle = new Set(runners);
  const underWay: { readonly runner: RemoteRunner; readonly job: AgendaItem; readonly run: Promise<TracedRun> }[] = [];
  let next: AgendaItem | undefined;

  const dispatch = (): void => {
    // One job more than there are runners is made ready, so that building a state and verifying one overlap.
    for (next ??= agenda.take(); next; next = agenda.take()) {
      const [runner] = next.start.home ? [next.start.home] : idle;
      const isSpent = performance.now() > options.deadline || tally.runs + underWay.length >= options.runs;
      if (runner === undefined || isSpent || !idle.delete(runner)) return;
      const run = runner("explore", next.plan);
      // A failure is met when its turn comes, or not at all if the search has ended by then.
      run.catch(() => undefined);
      underWay.push({ runner, job: next, run });
    }
  };
  const idleActors = (): string[] =>
    subject.fixedActors ? activities.flatMap((one, actor) => idleness(one, actor) ?? []) : [];

  /** True if the search is to go on. */
  const report = async (runner: RemoteRunner, job: AgendaItem, run: FailedRun): Promise<boolean> => {
    const { origin } = job.start;
    const isBeside = (one: Activity, actor: number): boolean => !one.involved && idleness(one, actor) !== undefined;
    // The judge is right to complain if an actor never got going, but that is no fault of a protocol.
    const isQuiet = !origin && !job.branch && run.counterexample.invariant !== subject.progress;
    if (isQuiet && subject.fixedActors && run.activity.some(isBeside)) return false;
    const confirmed = await confirm(runner, job, run);
    origin?.skipMoment();
    if (!confirmed && origin) {
      if (!origin.reordersThreads)
        doubts.add(
          `a state of a power cut failed, but not when its schedule was run again: ${run.counterexample.detail}`,
        );
      return true;
    }
    if (!confirmed) doubts.add("the same schedule did not fail again, so the trace may not replay");
    const failed = withNotes(confirmed ?? run);
    return options.onViolation(failed, (change) => runExperiment(runner, failed, change));
  };

  let stopped = false;
  let unjudged: string | null | undefined;
  dispatch();
  // Results are taken in the order of their dispatch, so that the search does not depend on timing.
  for (let first = underWay.shift(); first; first = underWay.shift()) {
    const { runner, job } = first;
    const run = await first.run;
    count(tally, run);
    if (job.start.origin) countFault(tally.faults, "power-cut");
    coverage.add(run);
    for (const [actor, activity] of run.activity.entries())
      activities[actor] = addActivity(activities[actor], activity);
    unjudged ??= run.doubt;
    if (run.abandoned !== undefined) doubts.add(run.abandoned);
    stopped = run.abandoned !== undefined || (hasFailed(run) && !(await report(runner, job, run)));
    if (stopped) break;
    if (!agenda.add(job, run, runner))
      doubts.add("an actor made other calls when given the same replies, so some schedules may have been missed");
    idle.add(runner);
    dispatch();
  }

  if (!stopped && next) {
    const which = performance.now() > options.deadline ? "--time" : "--runs";
    doubts.add(
      `its budget ran out after ${tally.runs} runs, those with the fewest preemptions and faults: raise ${which}`,
    );
  }
  if (unjudged && !tally.counterexample) doubts.add(unjudged);
  tally.doubts = [...doubts, ...(tally.counterexample ? [] : idleActors())];
  tally.notCovered = [
    ...activities.flatMap((one, actor) => (subject.fixedActors && failureOf(one, actor)) || []),
    ...coverage.gaps(subject, agenda, options.shard),
  ];
  const isWhole =
    !stopped && !next && doubts.size === 0 && !agenda.aftermaths.tried && (options.shard?.count ?? 1) === 1;
  tally.races = subject.races.map(({ scenario, kinds }, race) => ({
    start: scenario.start,
    actors: programsOf(scenario),
    faults: kinds.length > 0 ? subject.faultLimit : 0,
    kinds,
    states: agenda.races[race]?.branches.states ?? 0,
    complete: isWhole && agenda.races[race]?.stamps !== "left out",
  }));
}
