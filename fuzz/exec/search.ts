/** Keeps several runners busy with the frontier's branches until one fails, none is left or the budget is spent. */
import type { Counterexample } from "../report/counterexample.js";
import { programsOf } from "../engine/run.js";
import { decisionsOf } from "../suite/scenario.js";
import type { Move } from "../engine/scheduler.js";
import type { Tally } from "../campaign/tally.js";
import { Frontier, scheduleOf, type Branch } from "./frontier.js";
import type { TracedRun } from "./runner.js";
import type { Subject } from "./subject.js";

/** A runner in another thread. */
export interface Remote {
  explore(race: number, moves: readonly Move[]): Promise<TracedRun>;
  shrink(failed: Counterexample): Promise<TracedRun | null>;
}

export interface Budget {
  /** On the clock of `performance.now()`. */
  readonly deadline: number;
  readonly runs: number;
}

interface Flight {
  readonly remote: Remote;
  readonly race: number;
  readonly branch?: Branch;
  readonly run: Promise<TracedRun>;
}

export function count(tally: Tally, run: TracedRun): void {
  tally.runs++;
  tally.realFolderRuns++;
  tally.steps += run.steps;
  for (const decision of decisionsOf(run.scenario)) if ("fault" in decision) tally.faults[decision.fault.kind]++;
}

/** Keeps `tally` up to date, and returns the shrunk run that failed, if any. */
export async function search(
  subject: Subject,
  remotes: readonly Remote[],
  budget: Budget,
  tally: Tally,
): Promise<TracedRun | null> {
  const { races, faultLimit } = subject;
  const frontier = new Frontier(
    races.map(({ scenario }) => scenario.actors.length),
    faultLimit,
  );
  const unstarted = [...races.keys()];
  const idle = [...remotes];
  const flights: Flight[] = [];
  const doubts = new Set<string>();
  let failed: TracedRun | null = null;
  let spent = false;

  const dispatch = (): void => {
    for (let remote = idle.at(-1); remote && !spent; remote = idle.at(-1)) {
      const quiet = unstarted.shift();
      const { branch, cost = 0 } = (quiet === undefined && frontier.take()) || {};
      const race = branch?.race ?? quiet;
      if (race === undefined) return;
      spent = performance.now() > budget.deadline || tally.runs + flights.length >= budget.runs;
      if (spent) {
        const which = performance.now() > budget.deadline ? "--time" : "--runs";
        return void doubts.add(`its budget ran out among the runs with ${cost} preemptions and faults: raise ${which}`);
      }
      const run = remote.explore(race, branch ? scheduleOf(branch).moves : []);
      // A failure is met when its turn comes, or not at all if the search has ended by then.
      run.catch(() => undefined);
      flights.push({ remote, race, run, ...(branch && { branch }) });
      idle.pop();
    }
  };

  dispatch();
  // Results are taken in the order of their dispatch, so that the search does not depend on timing.
  for (let flight = flights.shift(); flight; flight = flights.shift()) {
    const { remote, race, branch } = flight;
    const run = await flight.run;
    count(tally, run);
    for (const doubt of run.doubts) doubts.add(doubt);
    if (run.abandoned) break;
    if (run.counterexample) {
      failed = await remote.shrink(run.counterexample);
      if (failed === null) doubts.add("the same schedule did not fail again, so the trace may not replay");
      failed ??= run;
      break;
    }
    if (!frontier.add(race, run.made, branch)) {
      doubts.add("an actor made other calls when given the same replies, so some schedules may have been missed");
    }
    idle.push(remote);
    dispatch();
  }

  tally.counterexample = failed?.counterexample ?? null;
  tally.doubts = [...doubts];
  tally.races = races.map(({ scenario, kinds }, race) => ({
    start: scenario.start,
    actors: programsOf(scenario),
    faults: kinds.length > 0 ? faultLimit : 0,
    kinds,
    ...frontier.progressOf(race),
  }));
  return failed;
}
