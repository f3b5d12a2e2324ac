/** What a check of a module has covered, what it has left out, and why it may have tested nothing. */
import { SAMPLED } from "../../campaign/races.js";
import { counted } from "../../report/text.js";
import { CONDITION_FAULTS, CONDITIONS, type Condition } from "../../scenario/conditions.js";
import { raceOf } from "../../scenario/script.js";
import { EARLY } from "../clock.js";
import { RECOVER } from "../judging/history.js";
import type { ModulePlan } from "../plan.js";
import type { Timetable } from "./timetable.js";
import { Trial } from "./trial.js";
import type { Trials } from "./trials.js";

export const FICKLE =
  "verify has judged one run in two ways: it must keep nothing between its calls that changes what it says";

/** What `verify` now says of the actors' quiet run. Its answers are remembered, which is wrong if it changes its mind. */
export function verifiedQuietly(trials: Trials): string | undefined {
  const { verify, actors } = trials.plan;
  return verify && actors && new Trial(trials.court, raceOf(actors), trials.after([])).quietRun().breach?.invariant;
}

/** A function that never succeeded has tested nothing, and nor has one that never used the disk. */
export function untested({ plan, court: { failures, active, processes, observations, unseen } }: Trials): string[] {
  const { actors, operations } = plan;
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

function leftByWork(retired: ReadonlySet<Condition>, work: number): string {
  const names = CONDITIONS.filter((one) => retired.has(one)).join(", ");
  return `the scenarios and schedules that were left after ${counted(work, "unit")} of work beyond the verdict, under ${names}: raise "work"`;
}

export function gapsIn(timetable: Timetable, trials: Trials): string[] {
  const { bound, isSampled, isLoose, isCutShort, retired } = timetable;
  const { work, actors, faults, faultLimit, recover, disk } = trials.plan;
  const missing = CONDITION_FAULTS.filter((fault) => !faults.includes(fault));
  const isRecoveryStruck = (): boolean =>
    faultLimit > 1 && (!actors || trials.of(raceOf(actors)).simulator.subject.recovery === "restartable");
  const why = faultLimit < 2 ? "which need a faultLimit of 2" : `since a second ${RECOVER} gives another answer`;
  return [
    ...(isCutShort
      ? ['an unknown number of scenarios and schedules that were left when the time ended: raise "time"']
      : []),
    ...(retired.size > 0 ? [leftByWork(retired, work)] : []),
    ...(isCutShort && faultLimit > 1 ? ["some runs with several faults, which come last"] : []),
    ...(bound === undefined
      ? []
      : [
          `in the largest scenarios, ${bound < 0 ? "some runs" : `schedules with more than ${counted(bound, "preemption")}`}`,
        ]),
    ...(trials.court.processes.hasSkippedReads ? ["most orders of three or more reads that are pending together"] : []),
    ...(isSampled ? [SAMPLED] : []),
    ...(isLoose ? ["the times and random values in the answers of runs that wait or overlap"] : []),
    `runs with ${actors ? "other actors, or with " : ""}${faults.length > 0 ? `more than ${counted(faultLimit, "fault")}` : "a fault"}`,
    ...(missing.length > 0 ? [`faults that were not injected: ${missing.join(", ")}`] : []),
    ...(faults.includes("power-cut") ? [`power cuts beyond the disk model (${disk})`] : []),
    ...(recover && faults.length > 0 && !isRecoveryStruck() ? [`faults during recover, ${why}`] : []),
    `a timer that fires while another call is pending, beyond at most each process's first ${EARLY.timers} of up to ${EARLY.ms} ms`,
  ];
}

export function scopeOf({ scripts, extent, states }: Timetable, { actors }: ModulePlan): string {
  const processes = `${extent.processes} process${extent.processes === 1 ? "" : "es"}`;
  const size = actors
    ? `of ${counted(actors.length, "actor")}`
    : `with up to ${counted(extent.history, "operation")} of history, and then up to ${processes} of up to ${counted(extent.operations, "operation")}`;
  return `${counted(scripts.size, "scenario")} ${size}; ${counted(states, "state")}`;
}
