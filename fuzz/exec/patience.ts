/** Lets real time pass for a strand that waits, until it stops waiting by itself. */
import type { Wait } from "./happens-before.js";
import { WAIT } from "./linux.js";
import type { Names } from "./names.js";
import { perform, type Performed, type Surroundings } from "./perform.js";
import type { Next, Running, Strand } from "./running.js";
import { takesLocks, watchesAge, type Cycle } from "./waiting.js";
import { callText } from "./words.js";

/** From when a thread wakes until it has come to its call, on a busy machine. */
const WAKING_MS = 500;
/** Marks the strand of a thread that is let wake. */
export const TIMER = "~";
/** A thread that wakes again and again would otherwise make the search endless. */
const TIMERS_IN_A_ROW = 2;

export interface Waiter {
  readonly running: Running;
  readonly strand: Strand;
}

/** The step in which a strand stopped waiting. */
export interface WaitEnd extends Waiter {
  /** Absent where its next call is still to be made. */
  readonly made?: Pick<Performed, "signature" | "footprint">;
  /** The strands that forked in it. */
  readonly born?: readonly Strand[];
  readonly pinned?: boolean;
  readonly text?: string;
  /** The last call, if it was not like those before. */
  readonly last?: Performed | undefined;
}

export interface Patient {
  readonly surroundings: Surroundings;
  /** Brings the strands of all actors up to date. */
  survey(): void;
}

export function waitOf({ running, strand }: Waiter, names: Names): Wait | undefined {
  const { request, cycle } = strand.next as Next;
  if (!cycle && !(running.hasTimer && request.lock?.action === "wait")) return undefined;
  return {
    key: `${strand.name} ${running.progress} ${callText(request, names)}`,
    passive: !cycle || !takesLocks(cycle),
  };
}

/** The name of the strand that lets a sleeping thread wake before the next call of `strand`, if one will soon. */
export function timerOf({ running, strand }: Waiter, patienceMs: number): string | undefined {
  if (strand.name.split(TIMER).length > TIMERS_IN_A_ROW || running.deadline > patienceMs) return undefined;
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

/** Holds the actor's calls back until a sleeping thread has woken and come to one, which starts the strand `name`. */
export function letWake(patient: Patient, { running, strand }: Waiter, name: string, ms: number): WaitEnd | undefined {
  const strands = [...running.strands];
  const born = (): Strand[] => running.strands.filter((one) => !strands.includes(one));
  const until = performance.now() + Math.min(running.deadline, ms) + WAKING_MS;
  const timer = running.fork(strand, name.slice(strand.name.length));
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
