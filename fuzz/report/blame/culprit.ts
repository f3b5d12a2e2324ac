/**
 * Finds the step to blame for a counterexample, by experiment as in delta debugging: it changes one thing, runs the
 * same schedule again, and sees whether the violation is gone. A front end only has to carry out the experiments.
 */
import type { Frame } from "../../suite/events.js";
import type { Row } from "../trace.js";
import type { Inquiry } from "./experiment.js";
import { ignoredFailure, mishandledFault } from "./faults.js";
import { halfDone } from "./half-done.js";
import { orphanedLock, stolenLock, unsafeLock } from "./locks.js";
import { frameOf, frameOfBoth, onlyDelegates, placeOf, withoutWrappers, type CodePlace } from "./places.js";
import { missingExclusion } from "./races.js";
import { missingSyncs } from "./syncs.js";
import { timelineOf, type Called, type Step, type Timeline } from "./timeline.js";
import type { Cure, Diagnosis } from "./words.js";
import { wrongStep, type Indication } from "./wrong-step.js";

/** Where a step is made. */
export interface Whereabouts extends Partial<CodePlace> {
  /** Its number in the trace, from 1. */
  readonly step: number;
  /** The command line of its process, under exec. */
  readonly process?: string;
}

export interface Culprit extends Whereabouts {
  /** What is wrong with it and, if a cure was found, what to do. */
  readonly advice: string;
  /** The kind of change that made the run pass. */
  readonly cure?: Cure;
  /** Other steps that the advice names. */
  readonly related?: readonly number[];
  /** Where those are made. */
  readonly others?: readonly Whereabouts[];
  /** The function that makes both the step and the first of those, if they belong to one operation. */
  readonly within?: CodePlace;
  /** The frames above the step's, innermost first. */
  readonly callers?: readonly CodePlace[];
}

export interface Blame {
  /** Null if no experiment has singled out a step. */
  readonly culprit: Culprit | null;
  /** In place of a culprit: the steps that the wrong outcome rests on. */
  readonly suspects?: Culprit;
}

const PROCESS_LIMIT = 100;

function whereaboutsOf({ number, process }: Step, frames: readonly Frame[]): Whereabouts {
  const frame = frameOf(frames);
  const command = process && process.length > PROCESS_LIMIT ? `${process.slice(0, PROCESS_LIMIT)}…` : process;
  return { step: number, ...(frame && placeOf(frame)), ...(command && { process: command }) };
}

function culpritOf(diagnosis: Diagnosis, { steps }: Timeline): Culprit {
  const stackOf = (one: Step): readonly Frame[] => (one.isNested ? withoutWrappers(one, steps) : (one.stack ?? []));
  const { step, story, cure, related = [], stack = stackOf(step) } = diagnosis;
  const [other] = related;
  const others = [...new Set(related)];
  const [frame, both] = [frameOf(stack), other && frameOfBoth(step, other)];
  const callers =
    frame &&
    stack
      .slice(stack.indexOf(frame) + 1)
      .filter((one) => one.age === frame.age && (one.isOwn || !frame.isOwn) && !onlyDelegates(one));
  return {
    ...whereaboutsOf(step, stack),
    advice: `step ${step.number} ${story}${cure ? `: ${cure[1]}` : ""}`,
    ...(cure && { cure: cure[0] }),
    ...(other && {
      related: others.map(({ number }) => number),
      others: others.map((one) => whereaboutsOf(one, stackOf(one))),
    }),
    ...(both && both !== frame && { within: placeOf(both) }),
    ...(callers?.length && { callers: callers.map(placeOf) }),
  };
}

/** `calls` has one entry for each step of `rows`. */
export function* inquire(rows: readonly Row[], calls: readonly Called[], indication: Indication): Inquiry<Blame> {
  const timeline = timelineOf(rows, calls);
  const diagnosis =
    (yield* ignoredFailure(timeline)) ??
    (yield* missingSyncs(timeline)) ??
    (yield* stolenLock(timeline)) ??
    (yield* orphanedLock(timeline)) ??
    (yield* unsafeLock(timeline)) ??
    (yield* missingExclusion(timeline)) ??
    (yield* mishandledFault(timeline)) ??
    // A suite's later operations are meant to repair what a dead one has left.
    (indication === "state" || indication === "some answer" ? yield* halfDone(timeline) : null) ??
    (yield* wrongStep(timeline, indication));
  if (diagnosis === null) return { culprit: null };
  const culprit = culpritOf(diagnosis, timeline);
  return diagnosis.isUnsure ? { culprit: null, suspects: culprit } : { culprit };
}

/** Equal for two counterexamples that one fix would cure, as far as can be told. */
export function culpritKey(example: Partial<Blame> & { invariant: string; rows: readonly Row[] }): string {
  const { invariant, culprit, rows } = example;
  if (!culprit) return invariant;
  const { action, paths = [] } = rows.filter(({ act }) => act)[culprit.step - 1]?.act ?? {};
  // Numbers and random names differ from run to run.
  const step = `${action} ${paths.at(-1)?.replace(/\b[0-9a-f]{8,}\b|\d+/g, "")}`;
  return `${culprit.source ?? step} ${culprit.cure}`;
}
