/** What decides one run of real processes, besides its moves. */
import type { Snapshot } from "../../disk/disk.js";
import type { DiskProfile } from "../../disk/profiles.js";
import type { AddedSync } from "../../report/blame/experiment.js";
import type { Harm } from "../../scenario/conditions.js";
import type { FaultKind, Scenario } from "../../suite/scenario.js";
import type { Circumstances } from "./circumstances.js";
import type { ProcessEvent, TracedSubject } from "./subject.js";

/** The state that a power cut left. Its words find it again, even where its number has changed. */
export interface CutChoice {
  readonly disk: DiskProfile;
  readonly lost: readonly string[];
}

/** All that a replay needs. */
export interface Schedule {
  readonly scenario: Scenario;
  /** By the number of the move: the strand that was let wait until it stopped. */
  readonly waits: Readonly<Record<number, string>>;
  readonly cuts: readonly CutChoice[];
  /** A trace of version 1 was recorded with threads in one fixed order, and with fewer loops known as waiting. */
  readonly version: 1 | 2;
}

/** A folder as it is to be written out. Programs tell a stale lock by its age, so old files keep their times. */
export interface Files {
  readonly snapshot: Snapshot;
  /** By inode. What is not listed has just been changed. */
  readonly mtimesMs: ReadonlyMap<string, number>;
}

/** A run can start just after a power cut, with only `recover` and the judge left to do. */
export interface Aftermath {
  readonly files: Files;
  readonly history: readonly ProcessEvent[];
  /** What has led to it, the power cut included. */
  readonly circumstances: Circumstances;
}

export interface TracedStage extends Pick<Schedule, "scenario" | "cuts" | "version"> {
  readonly subject: TracedSubject;
  readonly kinds: readonly FaultKind[];
  /** The kinds of fault to list at each step, for the search. */
  readonly offered: readonly FaultKind[];
  readonly aftermath?: Aftermath | undefined;
  /** If the chosen state of the last power cut does not do this harm, it leaves one that does, should there be one. */
  readonly worstCut?: Harm | "any" | undefined;
  readonly syncs?: readonly AddedSync[] | undefined;
  /** The digests of states that the judge has accepted. */
  readonly sound?: Set<string>;
}
