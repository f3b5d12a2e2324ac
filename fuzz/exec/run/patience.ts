/** Lets real time pass for a strand that waits, until it stops waiting by itself. */
import type { Wait } from "../stage/happens-before.js";
import type { Names } from "../stage/names.js";
import { WAIT } from "../tracing/linux.js";
import { perform, type Played, type Surroundings } from "./perform.js";
import { WAKING_MS, type Next, type Running, type Strand } from "./running.js";
import { takesLocks, watchesAge, type Cycle } from "./waiting.js";
import { callText } from "./words.js";

/** Marks the strand of a thread that is let wake. */
export const TIMER = "~";
/** A thread that wakes again and again would otherwise make the search endless. */
const TIMERS_IN_A_ROW = 2;
/** So would a heartbeat, which changes a file each time that it wakes. */
const CHANGES_BETWEEN_SLEEPS = 2;

export interface Waiter {
  readonly running: Running;
  readonly strand: Strand;
}

/** The step in which a strand stopped waiting. */
export interface WaitEnd extends Waiter {
  /** Absent where its next call is still to be made. */
  readonly made?: Pick<Played, "signature" | "footprint">;
  /** The strands that forked in it. */
  readonly born?: readonly Strand[];
  readonly pinned?: boolean;
  readonly text?: string;
  /** The last call, if it was not like those before. */
  readonly last?: Played | undefined;
}

export interface Patient {
  readonly surroundings: Surroundings;
  readonly patienceMs: number;
  /** Brings the strands of all actors up to date. */
  survey(): void;
}

/**
 * A loop is the same wait wherever in its round it rests, and whichever actor runs its command. With other replies it
 * is another: a lock file that is still empty may be broken sooner than one that names its holder.
 */
export function waitOf({ running, strand }: Waiter, names: Names): Wait | undefined {
  const { request, cycle } = strand.next as Next;
  if (!cycle && !(running.hasTimer && request.lock?.action === "wait")) return undefined;
  const calls = cycle?.tries.map(({ outline }) => outline).sort() ?? [callText(request, names)];
  return {
    key: JSON.stringify([running.script.line, strand.name.replace(/^\d+/, ""), running.progress, calls]),
    passive: !cycle || !takesLocks(cycle),
  };
}

/** The name of the strand that lets a sleeping thread wake before the next call of `strand`. */
export function timerOf(strand: Strand): string | undefined {
  if (strand.name.split(TIMER).length > TIMERS_IN_A_ROW) return undefined;
  return `${strand.name}${TIMER}${strand.steps}`;
}

/** Goes round an await loop once. All its rounds are one step, with all that they looked at as its footprint. */
export function goRound(
  patient: Patient,
  waiter: Waiter,
  { tries, footprint }: Cycle,
  title: string,
): WaitEnd | undefined {
  const { running, strand } = waiter;
  const strands = [...running.strands];
  for (const [index, { outcome }] of tries.entries()) {
    const made = perform(patient.surroundings, running, strand, undefined);
    patient.survey();
    const last = made.outcome === outcome ? undefined : made;
    const goesOn = strand.next?.key === tries[(index + 1) % tries.length]?.call && strand.next?.state !== "blocked";
    const born = running.strands.filter((one) => !strands.includes(one));
    if (!last && goesOn && born.length === 0) continue;
    const whole = { signature: "stops waiting", footprint: [...footprint, ...made.footprint] };
    return {
      ...waiter,
      made: whole,
      pinned: takesLocks({ footprint }) && tries.some(({ refused }) => refused),
      born,
      text: `keeps trying to ${title}, until it stops waiting`,
      last,
    };
  }
  return undefined;
}

/** Undefined if the strand is still waiting after `ms`. */
export function outwait(patient: Patient, waiter: Waiter, ms: number): WaitEnd | undefined {
  const { running, strand } = waiter;
  const { cycle, state, request } = strand.next as Next;
  const until = performance.now() + ms;
  if (state === "blocked" || cycle === undefined) {
    while (running.hasTimer && strand.next?.state === "blocked" && performance.now() < until) {
      patient.surroundings.workspace.tracer.pump();
      patient.survey();
    }
    return strand.next?.state === "free" ? waiter : undefined;
  }
  // A loop that counts its rounds, as SQLite's does, then gives up at once. One that reads the clock is not fooled.
  running.hurried = !watchesAge(cycle);
  let end: WaitEnd | undefined;
  do end = goRound(patient, waiter, cycle, callText(request));
  while (end === undefined && performance.now() < until);
  running.hurried = false;
  return end;
}

const allowanceOf = ({ patienceMs }: Patient): Strand["allowance"] => ({
  ms: patienceMs,
  changes: CHANGES_BETWEEN_SLEEPS,
});

/** Waits for a strand that has no call to make, in case it is only asleep. True if it has come to one. */
export function rouse(patient: Patient, { running, strand }: Waiter): boolean {
  if (running.deadline > patient.patienceMs || (strand.allowance?.changes ?? 0) < 0) return false;
  const { current } = running;
  strand.allowance ??= allowanceOf(patient);
  running.current = strand;
  running.awaitWaking(strand, false);
  patient.survey();
  if (!strand.next) running.current = current;
  return strand.next !== undefined;
}

/** Holds the actor's calls back until a sleeping thread has woken and come to one, which starts the strand `name`. */
export function letWake(patient: Patient, { running, strand }: Waiter, name: string, ms: number): WaitEnd | undefined {
  if (running.deadline === Infinity) return undefined;
  const strands = [...running.strands];
  const born = (): Strand[] => running.strands.filter((one) => !strands.includes(one));
  const until = performance.now() + Math.min(running.deadline, ms) + WAKING_MS;
  const timer = running.fork(strand, name.slice(strand.name.length));
  // The sleep may have begun with the actor's last step.
  timer.after = Math.max(timer.after, running.current.after);
  timer.allowance = allowanceOf(patient);
  running.current = timer;
  while (born().length === 0 && performance.now() < until) {
    if (patient.surroundings.workspace.tracer.pump()) while (patient.surroundings.workspace.tracer.pump(WAIT.noHang));
    patient.survey();
  }
  if (born().length === 0) return undefined;
  return {
    running,
    strand: timer,
    born: born(),
    made: { signature: "wakes", footprint: [] },
    text: "is slow, and a sleeping thread wakes",
  };
}
