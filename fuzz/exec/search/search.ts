/** Keeps several runners busy with the agenda until no run is left or the budget is spent, and fills in the table. */
import { programsOf } from "../../engine/run.js";
import type { Counterexample } from "../../report/counterexample.js";
import { culpritKey } from "../../report/blame/culprit.js";
import type { Tally } from "../../report/tally.js";
import { isNews, partsOf, type Condition, type FindingId } from "../../scenario/conditions.js";
import { VERIFY } from "../../suite/invariants.js";
import type { CheckOptions } from "../../suite/options.js";
import { countFault, decisionsOf } from "../../suite/scenario.js";
import { addActivity, failureOf, idleness, type Activity } from "../run/activity.js";
import type { RemoteRunner, TracedRun } from "../run/runner.js";
import type { TracedSubject } from "../stage/subject.js";
import { Agenda, type AgendaItem } from "./agenda.js";
import { withCulprit } from "./culprit.js";
import { movesOf } from "./experiments.js";
import { Ledger } from "./ledger.js";
import { Omissions } from "./omissions.js";
import { Shares } from "./shares.js";

export type FailedRun = TracedRun & { readonly counterexample: Counterexample; readonly finding: FindingId };

export interface TracedSearchOptions {
  /** On the clock of `performance.now()`. */
  readonly deadline: number;
  readonly runs: number;
  readonly shard?: CheckOptions["shard"];
  /** Searches every condition to its end, and keeps a counterexample for each culprit as well as for each finding. */
  readonly all?: boolean | undefined;
  /** How long the search for one culprit may go on. */
  readonly culpritMs?: number;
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
      'This needs the weakest disk: no state that was tried of an ordered one, such as ext4 or XFS, does this harm in this schedule. With "disk": "ordered", the check assumes one.',
    cuts.length > 0 &&
      !needsWeakest &&
      "This does not need the weakest disk: an ordered one, such as ext4 or XFS, can leave this state too.",
  ].filter((note) => typeof note === "string");
  return notes.length > 0 ? { ...run, counterexample: { ...counterexample, notes } } : run;
}

/** Runs what failed again, from the very start, and shrinks it if it fails again. */
async function confirm(
  runner: RemoteRunner,
  { start: { race, origin } }: AgendaItem,
  run: FailedRun,
): Promise<TracedRun> {
  const plan = origin && { race, moves: [...origin.moves, ...movesOf(run)], cuts: origin.cuts };
  let again = await (plan ? runner("rerun", plan, {}) : runner("replay", race, run));
  // Random names and contents can give a state other words in this run than it had in the record.
  if (plan && again.finding !== run.finding && again.abandoned === undefined)
    again = await runner("rerun", plan, { worstCut: partsOf(run.finding)[1] });
  return hasFailed(again) ? runner("shrink", again) : again;
}

/** Keeps `tally` up to date, and gives the runs of its counterexamples. */
export async function search(
  subject: TracedSubject,
  runners: readonly RemoteRunner[],
  options: TracedSearchOptions,
  tally: Tally,
): Promise<FailedRun[]> {
  const shares = new Shares(subject, { runs: options.runs, ms: options.deadline - performance.now() });
  const ledger = new Ledger(subject, shares);
  const agenda = new Agenda(subject, shares, options.shard);
  const coverage = new Omissions();
  const failures: FailedRun[] = [];
  const activities: Activity[] = [];
  /** These count only where no harm was found. */
  const unjudged = new Map<Condition, string>();
  const abandoned = new Set<Condition>();
  const idle = new Set(runners);
  const underWay: { readonly runner: RemoteRunner; readonly job: AgendaItem; readonly run: Promise<TracedRun> }[] = [];
  let next: AgendaItem | undefined;

  const take = (): AgendaItem | undefined => {
    const job = agenda.take(underWay.map(({ job }) => job));
    if (job) shares.spend(job.condition, { runs: 1, ms: 0 });
    return job;
  };
  const dispatch = (): void => {
    // One job more than there are runners is made ready, so that building a state and verifying one overlap.
    for (next ??= take(); next; next = take()) {
      const [runner] = next.start.home ? [next.start.home] : idle;
      const isSpent = performance.now() > options.deadline || tally.runs + underWay.length >= options.runs;
      if (runner === undefined || isSpent || !idle.delete(runner)) return;
      const run = runner("explore", next.plan);
      // A failure is met when its turn comes, or not at all if the search has ended by then.
      run.catch(() => undefined);
      underWay.push({ runner, job: next, run });
    }
  };
  const abandon = ({ condition }: AgendaItem, reason: string): void => {
    ledger.doubt(shares.reachOf(condition), reason);
    abandoned.add(condition);
    shares.close(condition);
  };

  /** The judge is right to complain if an actor never got going, but that is no fault of a protocol. */
  const provesNothing = ({ start, branch }: AgendaItem, run: FailedRun): boolean => {
    const isBeside = (one: Activity, actor: number): boolean => !one.involved && idleness(one, actor) !== undefined;
    const isQuiet = !start.origin && !branch && run.counterexample.invariant !== subject.progress;
    return isQuiet && subject.fixedActors && run.activity.some(isBeside);
  };

  const report = async (runner: RemoteRunner, job: AgendaItem, run: FailedRun): Promise<void> => {
    const { origin } = job.start;
    if (!options.all && !ledger.wants(run.finding)) return ledger.add(run.finding);
    const again = await confirm(runner, job, run);
    if (again.abandoned !== undefined) return abandon(job, again.abandoned);
    if (!subject.tellsHarms || !hasFailed(again)) origin?.skipMoment();
    if (!hasFailed(again) && origin) {
      const doubt = `a state of a power cut failed, but not when its schedule was run again: ${run.counterexample.detail}`;
      return origin.reordersThreads ? undefined : ledger.doubt([job.condition], doubt);
    }
    if (!hasFailed(again))
      ledger.doubt([job.condition], "the same schedule did not fail again, so the trace may not replay");
    const shrunk = withNotes(hasFailed(again) ? again : run);
    const isNew = ledger.wants(shrunk.finding);
    // A race with a fault has done harm, even if one of the two proves to be enough.
    if (!ledger.wants(run.finding) || !isNews(run.finding, [shrunk.finding])) ledger.add(run.finding);
    if (!isNew && !options.all) return;
    const failed = await withCulprit(runner, shrunk, options.culpritMs);
    const key = culpritKey(failed.counterexample);
    if (isNew || !failures.some(({ counterexample }) => culpritKey(counterexample) === key)) failures.push(failed);
    ledger.add(failed.finding, failed.counterexample);
    tally.counterexample = ledger.tabulate().counterexample;
  };

  let stopped = false;
  let since = performance.now();
  dispatch();
  // Results are taken in the order of their dispatch, so that the search does not depend on timing.
  for (let first = underWay.shift(); first; first = underWay.shift()) {
    const { runner, job } = first;
    const { condition } = job;
    const run = await first.run;
    shares.spend(condition, { runs: 0, ms: performance.now() - since });
    count(tally, run);
    if (job.start.origin) countFault(tally.faults, "power-cut");
    coverage.add(run);
    for (const [actor, activity] of run.activity.entries())
      activities[actor] = addActivity(activities[actor], activity);
    if (run.doubt && !unjudged.has(condition)) unjudged.set(condition, run.doubt);
    stopped = hasFailed(run) && provesNothing(job, run);
    if (stopped) break;
    if (hasFailed(run)) await report(runner, job, run);
    since = performance.now();
    if (run.abandoned !== undefined) abandon(job, run.abandoned);
    else if (!agenda.add(job, run, runner)) {
      const doubt = "an actor made other calls when given the same replies, so some schedules may have been missed";
      ledger.doubt(shares.reachOf(condition), doubt);
    }
    if (!options.all) ledger.review(condition);
    idle.add(runner);
    dispatch();
  }

  const unfinished = stopped ? [] : [...new Set([...(next ? [next.condition] : []), ...agenda.unfinished()])];
  const settled = unfinished.filter((condition) => ledger.settled.has(condition));
  const which = performance.now() > options.deadline ? "--time" : "--runs";
  const spent = `its budget ran out after ${tally.runs} runs, those with the fewest preemptions and faults: raise ${which}`;
  for (const condition of unfinished.filter((one) => !abandoned.has(one))) {
    const reach = shares.reachOf(condition);
    if (!settled.includes(condition)) ledger.doubt(reach, spent);
    else {
      const unharmed = reach.filter((one) => !ledger.isHarmed(one));
      ledger.doubt(unharmed, `its runs follow from those of ${condition}, whose search ended early (--all goes on)`);
    }
  }
  const [someUnjudged] = unjudged.values();
  const isOpen = (condition: Condition): boolean => !ledger.fails || !ledger.isHarmed(condition);
  if (someUnjudged) ledger.doubt([...unjudged.keys()].filter(isOpen), someUnjudged);
  if (subject.fixedActors && !ledger.fails) {
    for (const doubt of activities.flatMap((one, actor) => idleness(one, actor) ?? []))
      ledger.doubt(shares.conditions, doubt);
  }

  const { table, counterexample, doubts } = ledger.tabulate();
  const isShard = (options.shard?.count ?? 1) > 1;
  // A finding has gone only if all of its condition was searched.
  const partial = isShard ? shares.conditions : settled.flatMap((condition) => shares.reachOf(condition));
  const gone = table.gone.filter((item) => !partial.includes(partsOf(item as FindingId)[0]));
  Object.assign(tally, { table: { ...table, gone }, counterexample, doubts });
  tally.notCovered = [
    ...(settled.length > 0
      ? [`other harms under ${settled.join(", ")}, in the runs that were left (--all goes on)`]
      : []),
    ...activities.flatMap((one, actor) => (subject.fixedActors && failureOf(one, actor)) || []),
    ...coverage.gaps(subject, agenda, options.shard),
  ];
  const isWhole =
    !stopped && unfinished.length + abandoned.size + doubts.length === 0 && !agenda.aftermaths.tried && !isShard;
  tally.races = subject.races.map(({ scenario, kinds }, race) => ({
    start: scenario.start,
    actors: programsOf(scenario),
    faults: kinds.length > 0 ? subject.faultLimit : 0,
    kinds,
    states: agenda.races[race]?.branches.states ?? 0,
    complete: isWhole && agenda.races[race]?.stamps !== "left out",
  }));
  return failures;
}
