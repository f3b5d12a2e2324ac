/** Counts the runs of a search, and turns those that fail into counterexamples. */
import type { Run, Simulator } from "../engine/run.js";
import { siteOf, untraced } from "../engine/sites.js";
import { isModelled, type Subject } from "../engine/subject.js";
import { confirm, shrinkRun } from "../report/counterexample.js";
import { Findings } from "../report/findings.js";
import type { Tally } from "../report/tally.js";
import { storyOf } from "../suite/events.js";
import { countFault } from "../suite/scenario.js";

/** In a real folder, code can act behind the checker's back. Only the same run in memory shows that it does. */
function unlessUnseen(simulator: Simulator<Subject>, run: Run): Run {
  if (run.breach === null || run.where === simulator.quickest) return run;
  const { doubt } = untraced(() => simulator.run(run.scenario, simulator.quickest));
  return doubt === null ? run : { ...run, breach: null, doubt };
}

/** Whether it came to the end of `runs`. `needed` names the work if leaving it unfinished makes the verdict inconclusive. */
export function judgeRuns(
  simulator: Simulator<Subject>,
  runs: Iterable<Run>,
  tally: Tally,
  deadline: number,
  needed: string | null,
  all = false,
): boolean {
  let isFinished = true;
  const findings = all ? new Findings(simulator) : undefined;
  const sites = { ran: new Set<string>(), faulted: new Set<string>() };
  for (const made of runs) {
    const run = unlessUnseen(simulator, made);
    count(tally, simulator.subject, run);
    noteSites(run, sites);
    if (run.doubt !== null && !tally.doubts.includes(run.doubt)) tally.doubts.push(run.doubt);
    if (run.breach && findings) findings.add(run);
    else if (run.breach) {
      const finding = { invariant: run.breach.invariant };
      const shrunk = untraced(() => shrinkRun(simulator, run, finding));
      tally.counterexample = confirm(simulator, shrunk, finding);
      const scenario = JSON.stringify(run.scenario);
      if (!tally.counterexample) {
        tally.doubts.push(`${finding.invariant} failed once but not again in a real folder: ${scenario}`);
      }
      isFinished = false;
      break;
    }
    if (deadline === Infinity || Date.now() <= deadline) continue;
    if (needed) tally.doubts.push(`the time ran out during ${needed}`);
    isFinished = false;
    break;
  }
  if (findings) findings.addTo(tally);
  tally.sites = { ran: [...sites.ran], faulted: [...sites.faulted] };
  return isFinished;
}

function count(tally: Tally, subject: Subject, run: Run): void {
  const { witnesses = {} } = isModelled(subject) ? subject : {};
  const story = storyOf(run.events);
  tally.runs++;
  tally.steps += run.steps;
  if (run.where === "folder") tally.realFolderRuns++;
  for (const { kind } of story.faults) countFault(tally.faults, kind);
  for (const invariant in witnesses) {
    if (witnesses[invariant]?.reached(story)) tally.witnessed[invariant] = (tally.witnessed[invariant] ?? 0) + 1;
  }
}

function noteSites({ events }: Run, { ran, faulted }: Record<"ran" | "faulted", Set<string>>): void {
  for (const event of events) {
    const site = (event.type === "call" || event.type === "fault") && event.call && siteOf(event.call);
    if (site) (event.fault ? faulted : ran).add(site);
  }
}
