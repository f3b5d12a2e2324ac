/** What the engine runs. A subject is modelled, which is what a suite is, or else it has a judge of its own. */
import type { Op } from "../../spec/syscalls.js";
import type { View } from "../disk/disk.js";
import type { Story } from "../suite/events.js";
import type { Judgement, Race, Suite, Workload } from "../suite/suite.js";
import type { Launch, Process } from "./front-end.js";

/** Its runs take place in memory only. */
interface Judged extends Workload {
  /**
   * Judges each run at its end. It may look at the files, and at how each actor's operations ended and which faults
   * they met, but not at the order of events among actors.
   */
  judge(story: Story, view: View): Judgement;
}

/** Generators. As in a suite, each must end, close what it opened, and fail only because of a fault. */
export interface JudgedOperations extends Judged {
  perform(operation: unknown, root: string): Op<unknown>;
}

/** Ordinary programs, which may fail, may leave descriptors for their exit to close, and see the times of files. */
export interface JudgedPrograms extends Judged {
  launch(operation: unknown, launch: Launch): Process;
  /** The whole check is the search of these. The judge counts on every actor, so shrinking keeps them. */
  readonly races: readonly Race[];
  /**
   * What the closing actor is. A recovery is the first to run after a power cut, so an actor that had not begun never
   * does. One that is restartable meets faults too, and then starts again.
   */
  readonly recovery: "none" | "once" | "restartable";
}

export type Subject = Suite | JudgedOperations | JudgedPrograms;

export const isModelled = (subject: Subject): subject is Suite => "model" in subject;

export const runsPrograms = (subject: Subject): subject is JudgedPrograms =>
  !isModelled(subject) && "launch" in subject;

export const hasClosingFaults = (subject: Subject): boolean =>
  runsPrograms(subject) && subject.recovery === "restartable";
