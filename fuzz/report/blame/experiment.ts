/** What blame asks of a front end: to run the same schedule again with one thing changed. Steps go by their numbers. */
import type { Frame } from "../../suite/events.js";
import type { Act } from "../acts.js";

/** `path` is synced just after the step `after`. */
export interface AddedSync {
  readonly after: number;
  readonly path: string;
}

export type Experiment =
  | { readonly syncs: readonly AddedSync[] }
  /** Nobody else moves between these two steps of one strand, nor with `toEnd` until its operation has ended. */
  | { readonly together: readonly [first: number, second: number]; readonly toEnd?: boolean }
  /** The step's process is killed just before it. With `observed`, all the closing commands then run. */
  | { readonly stop: number; readonly observed?: boolean }
  /** The run's last power cut comes just before the step. */
  | { readonly cutBefore: number }
  /** The fault that was injected into the step is not. */
  | { readonly spare: number }
  /** The removal finds nothing to remove. */
  | { readonly omit: number }
  /** The kill or power cut that follows the step comes only when its operation has ended, and all is on the disk. */
  | { readonly finish: number }
  /** From the step on, its operation makes so many steps with no fault. Then it is killed, or all is synced and the power fails. */
  | { readonly resume: number; readonly steps: number; readonly hasCut: boolean }
  /** The signal that follows the step makes its process exit, in place of killing it. */
  | { readonly exit: number };

/** The step at which the run begins to differ. */
export function stepOf(experiment: Exclude<Experiment, { syncs: unknown }>): number {
  return Object.values(experiment).flat()[0] as number;
}

export interface Outcome {
  /** It did none of the harm that the run did, and none that is worse. */
  readonly cured: boolean;
  /** The steps that the experiment's step was followed by in its process. */
  readonly sequel?: readonly (Act & { readonly stack?: readonly Frame[] })[];
}

/** Yields experiments. It is told the outcome of each, or undefined for one that the front end cannot make. */
export type Inquiry<Result> = Generator<Experiment, Result, Outcome | undefined>;

export function* cures(experiment: Experiment): Inquiry<boolean> {
  return (yield experiment)?.cured === true;
}

/** Of each kind, so that a trace of thousands of steps is not run thousands of times. The latest steps are tried. */
export const EXPERIMENT_LIMIT = 60;
