/** Runs a module's processes alone and without faults: `setup`, the histories, and the serial runs. */
import { Inconclusive, UsageError } from "../../base/errors.js";
import type { CopyableDisk } from "../../disk/disk.js";
import type { MemoryDisk } from "../../disk/memory-disk.js";
import { foresightOf } from "../../engine/foresight.js";
import { hasEnded, type Answer, type Ending, type Foresight } from "../../engine/front-end.js";
import { STEP_LIMIT } from "../../engine/step-limit.js";
import type { Invocation } from "../../scenario/script.js";
import type { Mark, OperationError, PendingCall } from "../../suite/events.js";
import { EPOCH_MS } from "../../suite/suite.js";
import { titleOf, type Part } from "../life.js";
import { emptyMachine, settled } from "../machine.js";
import { SLOTS, type Processes, type Resident } from "../processes.js";

/** How an operation has ended. */
export type Conclusion = { readonly result: unknown } | { readonly error: OperationError };

export const errorText = ({ code, message }: OperationError): string =>
  message.startsWith(code) || code === "thrown" ? message : `${code}: ${message}`;

/** To follow {@link errorText} where a person reads it. */
export const outputText = ({ output }: OperationError): string =>
  output === undefined ? "" : `\nIts error output:\n${output.replace(/^/gm, "  ")}`;

/** Between one process and the next, so that they do not all run in the same millisecond. */
export const GAP_MS = 1;
export const HOUR_MS = 3_600_000;

/** Processes that begin at round times share their executions. */
export const soonAfter = (now: number): number => (Math.floor(now / 10) + 1) * 10;
export const anHourAfter = (now: number): number => (Math.ceil(now / HOUR_MS) + 1) * HOUR_MS;

export const partsOf = (invocations: readonly Invocation[]): Part[] =>
  invocations.map((invocation, place) => ({ invocation, place }));

/**
 * How each of a process's `count` operations has ended, from its marks and its own end. One that was running, or next,
 * when the process gave up has that conclusion too.
 */
export function conclusionsOf(
  count: number,
  marks: readonly Mark[],
  end: Conclusion | undefined,
): (Conclusion | undefined)[] {
  if (count === 1) return [end];
  const begun = marks.filter((mark) => "title" in mark).length;
  const isRunning = marks.length < 2 * begun;
  return Array.from({ length: count }, (_, part) => {
    const own = marks.find((mark): mark is Mark & Conclusion => mark.part === part && !("title" in mark));
    return own ?? (part < begun || (part === begun && !isRunning && end && "error" in end) ? end : undefined);
  });
}

export interface QuietRun {
  /** `crash` if it never ends. */
  readonly ending: Ending;
  readonly conclusions: readonly (Conclusion | undefined)[];
  /** Each step, with how many of the operations had begun. */
  readonly steps: readonly { readonly call: PendingCall; readonly reply: unknown; readonly begun: number }[];
  readonly now: number;
}

/** Changes `disk`. The process is `actor` there, which numbers its inodes. */
export function tryAlone(
  processes: Processes,
  resident: Resident,
  disk: CopyableDisk,
  began: number,
  actor = 0,
): QuietRun {
  disk.setClock?.(began);
  let now = began;
  const foresee = (): Foresight => foresightOf(disk.copy(), actor, now);
  const answering = foresightOf(disk, actor, began);
  const process = processes.launch(resident, began, foresee);
  const steps: QuietRun["steps"][number][] = [];
  const count = resident.parts?.length ?? 0;
  let begun = 0;
  while (!hasEnded(process.next)) {
    if (steps.length > STEP_LIMIT * Math.max(count, 1))
      throw new Inconclusive(`a process made more than ${STEP_LIMIT} calls, which is too many to search`);
    const answer = answering(process.next) as Answer;
    const call = process.next[answer.index] as PendingCall;
    if ((call.name as string) === "begin") begun++;
    else steps.push({ call, reply: answer.reply, begun });
    now = answer.now;
    process.answer(answer.index, answer.reply, now, foresee);
  }
  disk.closeAll(actor);
  const ending = process.next;
  if ("inconclusive" in ending) throw new Inconclusive(ending.inconclusive);
  return {
    ending,
    conclusions: conclusionsOf(count, process.marks ?? [], "crash" in ending ? undefined : ending),
    steps,
    now,
  };
}

/** As {@link tryAlone}, for a process that must end. */
export function runAlone(...given: Parameters<typeof tryAlone>): QuietRun {
  const run = tryAlone(...given);
  if (!("crash" in run.ending)) return run;
  const what =
    given[1].parts
      ?.map(({ invocation }) => titleOf(invocation))
      .slice(-3)
      .join(", ") || "the module";
  throw new Inconclusive(`${what} does not end, even with no fault and no rival: ${run.ending.crash}`);
}

/** The machine and the time after `setup` and a history. */
export interface Beginning {
  readonly image: MemoryDisk;
  readonly now: number;
  /** Of each operation of the history. */
  readonly conclusions: readonly Conclusion[];
}

/** What is right is what the code does when no other program gets in its way. */
export function quietDisk({ plan }: Processes, image: MemoryDisk): MemoryDisk {
  const disk = settled(image, { profile: plan.disk, scanner: false });
  disk.stopTracking();
  return disk;
}

/** Loads the module once, so that a failure to load is not taken for a result, and then runs `setup`. */
export function begin(processes: Processes): Beginning {
  const { plan, setup } = processes;
  const disk = quietDisk(processes, emptyMachine());
  const require = (resident: Resident, on: CopyableDisk, what: string): number => {
    const { ending, now } = runAlone(processes, resident, on, EPOCH_MS);
    if ("error" in ending) throw new UsageError(`${what} ${errorText(ending.error)}${outputText(ending.error)}`);
    return now;
  };
  require({ slot: SLOTS.load, parts: undefined }, disk.copy(), `the module ${plan.name} cannot be loaded: it throws`);
  const first = plan.open ? 'the option "open" or "setup" throws' : 'the option "setup" throws';
  const now = setup ? require({ slot: SLOTS.setup, parts: partsOf([setup]) }, disk, first) : EPOCH_MS;
  const which = [plan.open && '"open"', plan.close && '"close"'].filter(Boolean).join(" or ");
  if (which) require({ slot: SLOTS.load, parts: [] }, disk.copy(), `the option ${which} throws`);
  return { image: settled(disk), now: soonAfter(now), conclusions: [] };
}

/** One process performs the history, and another goes on with it if that one exits. */
export function after(processes: Processes, from: Beginning, history: readonly Invocation[]): Beginning {
  if (history.length === 0) return from;
  const disk = quietDisk(processes, from.image);
  const conclusions: Conclusion[] = [];
  let { now } = from;
  while (conclusions.length < history.length) {
    const resident = { slot: SLOTS.history, parts: partsOf(history).slice(conclusions.length) };
    const run = runAlone(processes, resident, disk, now);
    const ended = run.conclusions.filter((conclusion) => conclusion !== undefined);
    conclusions.push(...(ended.length > 0 ? ended : [run.ending as Conclusion]));
    now = soonAfter(run.now);
  }
  return { image: settled(disk), now, conclusions };
}
