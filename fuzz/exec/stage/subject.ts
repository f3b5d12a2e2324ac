/** What is checked: commands to run, and a way to judge a run of them. It is all that `exec` knows of a program. */
import type { Snapshot } from "../../disk/disk.js";
import type { DiskProfile } from "../../disk/profiles.js";
import type { Row } from "../../report/trace.js";
import type { Acceptance, Harm } from "../../scenario/conditions.js";
import type { Invariants } from "../../suite/invariants.js";
import type { Fault, FaultKind, Scenario } from "../../suite/scenario.js";
import type { Breach } from "../../suite/suite.js";

/** What a shell exits with when it cannot run a command. */
export const CANNOT_RUN: readonly (number | null)[] = [126, 127];

export interface CommandEnding {
  /** Null for a command that was killed, signalled or cut off. */
  readonly exit: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** What a run looks like from outside, in order. A task begins at its first step. */
export type ProcessEvent =
  | { readonly type: "begin"; readonly actor: number; readonly task: number; readonly command: string }
  /** `faulted`: an error was injected into it. */
  | ({ readonly type: "end"; readonly actor: number; readonly faulted: boolean } & CommandEnding)
  /** It comes before the ends of the tasks that it cuts off. */
  | { readonly type: "power-cut" };

/** How each of the first `count` actors last ended. Undefined for one that a power cut came before. */
export function endingsOf(history: readonly ProcessEvent[], count: number): (CommandEnding | undefined)[] {
  const ends = history.filter((event) => event.type === "end");
  return Array.from({ length: count }, (_, actor) => ends.findLast((end) => end.actor === actor));
}

/** Whether the last thing that happened is that `recover` ran to its end, with no fault. */
export function isRecovered(history: readonly ProcessEvent[], closing: number): boolean {
  const last = history.at(-1);
  return last?.type === "end" && last.actor === closing && last.exit !== null && !last.faulted;
}

/** Whether the power went, or some command was killed or signalled. */
export const hasCrashed = (history: readonly ProcessEvent[]): boolean =>
  history.some((event) => event.type === "power-cut" || (event.type === "end" && event.exit === null));

/** Runs commands without steps or faults. */
export interface Shell {
  readonly root: string;
  /** A folder beside the root, for files that are no part of the run. */
  readonly aside: string;
  /** `what` names the command in a message. What it leaves running is killed when it exits. */
  run(what: string, line: string, env?: Readonly<Record<string, string>>): CommandEnding;
  /** The same, but it ends as an actor does: when all its processes have. */
  runToEnd(what: string, line: string): CommandEnding;
  /** The same, with a wall clock that is `aheadSeconds` ahead if that is not 0. Null if it outlasts the time limit. */
  attempt(line: string, until: "exit" | "end", aheadSeconds?: number): CommandEnding | null;
  /** The same, to its end and with its wall clock stopped at `clockMs`. */
  attemptAt(line: string, clockMs: number): CommandEnding | null;
  /** Removes all that is in the root, and all that a program has put beside it. */
  empty(): void;
}

export interface CommandLine {
  readonly line: string;
  /** How a trace introduces it. */
  readonly title: string;
  /** It only provides a rival, so only a power cut strikes it. */
  readonly spared?: boolean;
  /** Its wall clock is stopped at this time, in Unix milliseconds. */
  readonly clockMs?: number;
}

export interface TracedBreach extends Breach {
  readonly harm: Harm;
}

export interface TracedJudgement {
  readonly breach: TracedBreach | null;
  /** What the judge has had to leave out, in words. */
  readonly gaps?: readonly string[];
  /** Why the run, though it breaks nothing, keeps the check from a pass. */
  readonly doubt?: string | null;
  /** What was run in order to judge. */
  readonly rows?: readonly Row[];
  /** The files to show, if not those that it was given. */
  readonly files?: Snapshot;
}

export interface TracedSubject {
  readonly name: string;
  readonly invariants: Invariants;
  /** The invariant that a deadlock violates. */
  readonly progress: string;
  /** Each is searched from its quiet run, with these kinds of fault. */
  readonly races: readonly { readonly scenario: Scenario; readonly kinds: readonly FaultKind[] }[];
  /** The most faults in one run. */
  readonly faultLimit: number;
  readonly accept: readonly Acceptance[];
  /** Its judge tells several harms apart, so that one finding may well hide a worse one. */
  readonly tellsHarms: boolean;
  readonly disk: DiskProfile;
  /** Runs once the actors are done or dead, as the closing actor, and again each time that a fault strikes it. */
  readonly recover?: CommandLine | undefined;
  readonly timeoutMs: number;
  /** How long an actor that waits is given to stop waiting, while another could move. */
  readonly patienceMs: number;
  /** What its judge leaves out, in words. */
  readonly notCovered?: readonly string[];
  /** The judge counts on every actor being there, so the shrinker may drop none. */
  readonly fixedActors: boolean;
  /** Whether a fault of one of its kinds is worth a run. By default all are. */
  tries?(fault: Fault): boolean;
  env(root: string): Readonly<Record<string, string>>;
  setUp(start: string, shell: Shell): void;
  script(command: string, actor: number, task: number, history: readonly ProcessEvent[]): CommandLine;
  /** Equal for two histories that are judged alike when they leave the same files. */
  summary(history: readonly ProcessEvent[]): string;
  /** With `reported`, a breach would go into the report, so it is worth making sure. */
  judge(scenario: Scenario, history: readonly ProcessEvent[], shell: Shell, reported?: boolean): TracedJudgement;
}
