/** What the engine runs. A subject is modelled, which is what a suite is, or else it has a judge of its own. */
import type { Op } from "../../spec/syscalls.js";
import type { CopyableDisk, View } from "../disk/disk.js";
import type { Event, Story } from "../suite/events.js";
import type { Judgement, Suite, Workload } from "../suite/suite.js";
import type { Launch, Process } from "./front-end.js";

/** Its runs take place in memory only. */
interface Judged extends Workload {
  readonly commands: readonly string[];
  /**
   * Judges each run at its end. It may look at the files, and at how each actor's operations ended and which faults
   * they met. Of the order of events among actors, only programs may ask which had ended when another began.
   */
  judge(story: Story, view: View, events: readonly Event[]): Judgement;
}

/** Generators. As in a suite, each must end, close what it opened, and fail only because of a fault. */
export interface JudgedOperations extends Judged {
  perform(operation: unknown, root: string): Op<unknown>;
}

/** Ordinary programs, which may fail, may leave descriptors for their exit to close, and see the times of files. */
export interface JudgedPrograms extends Judged {
  launch(operation: unknown, launch: Launch): Process;
  /** By actor. One begins only when those of all lower rounds are gone, and the closing actor's round is the last. */
  readonly rounds: readonly number[];
  /** The time at which a round begins, if the one before has ended at `now`. */
  begins(round: number, now: number, disk: CopyableDisk): number;
  /** Faults strike only the first round. */
  readonly sparesLaterRounds?: boolean;
  /** What the closing actor does next, once it has done its commands, and when. */
  sequel?(
    story: Story,
    disk: CopyableDisk,
    now: number,
    events: readonly Event[],
  ): { readonly command: string; readonly at: number } | undefined;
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
