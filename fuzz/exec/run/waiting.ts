/**
 * Recognises an await loop: a strand that waits by making the same calls again and again. The search then need not
 * try every number of rounds. It lets the others go first, and in another run lets the waiter go on until it gives up.
 */
import { changes, changesFiles, conflict, isLock, type Footprint } from "../tracing/footprint.js";
import type { Lock } from "../tracing/locks.js";

const LONGEST_CYCLE = 64;
/** How often a cycle must have come round. The more it looks like waiting, the fewer rounds are searched one by one. */
const ROUNDS = { refusedLock: 1, refused: 2, sleeping: 2, looking: 8 };

export interface Try {
  readonly call: string;
  readonly outcome: string;
  /** The call and the kind of its reply, in words that are the same in every run. */
  readonly outline: string;
  readonly refused: "lock" | "name" | null;
  readonly footprint: Footprint;
  /** What the actor held before it. */
  readonly locks: readonly Lock[];
  /** The actor slept between this call and its next. */
  readonly slept: boolean;
}

export interface Cycle {
  readonly tries: readonly Try[];
  readonly footprint: Footprint;
  /** The first step that changed something that the cycle saw. Until there is one, the strand is waiting. */
  readonly wokenBy: number | undefined;
  /** The steps of its last round, if that was refused just as the round before was, and nothing changed meanwhile. */
  readonly echoes: readonly number[];
}

interface Noted extends Try {
  /** Absent for a try that met a fault, or was one of many in a step. */
  step?: number;
  outdatedBy?: number;
}

/**
 * What a rival or a fault could do in such a round, it can do in the one before. A loop that is never refused may be
 * taking samples to compare, and one that takes locks is in others' way, so all their rounds count.
 */
function echoesIn(rounds: readonly Noted[], length: number): number[] {
  const steps = rounds.flatMap(({ step }) => step ?? []);
  const isUndisturbed = rounds.every(({ outdatedBy = Infinity }) => outdatedBy > (steps.at(-1) ?? Infinity));
  const isPlain = rounds.some(({ refused }) => refused) && !rounds.some(takesLocks);
  return isPlain && isUndisturbed && steps.length === rounds.length ? steps.slice(length) : [];
}

const linesOf = (locks: readonly Lock[]): string =>
  [...new Set(locks.map(({ line }) => line.replace(/ \d+ /, " ")))].sort().join();

export const takesLocks = ({ footprint }: Pick<Cycle, "footprint">): boolean => changes(footprint);

/** A loop that may judge a lock file by its age goes another way if its sleeps are skipped. */
export const watchesAge = ({ tries }: Cycle): boolean =>
  tries.some(({ refused }) => refused === "name") && tries.some(({ call }) => /^(stat|read) /.test(call));

/** The calls that one strand has made since it last changed a file. */
export class Trail {
  #tries: Noted[] = [];
  readonly #plainOnly: boolean;

  /** With `plainOnly`, it knows only the loops that a trace of version 1 was recorded with. */
  constructor(plainOnly: boolean) {
    this.#plainOnly = plainOnly;
  }

  copy(): Trail {
    const copy = new Trail(this.#plainOnly);
    copy.#tries = this.#tries.map((one) => ({ ...one }));
    return copy;
  }

  add(one: Try): void {
    if ((this.#plainOnly ? changes : changesFiles)(one.footprint)) this.#tries = [];
    else if (this.#tries.push({ ...one }) > 2 * LONGEST_CYCLE * ROUNDS.looking)
      this.#tries.splice(0, LONGEST_CYCLE * ROUNDS.looking);
  }

  /** The try that was just added was a step of its own, with no fault. */
  number(step: number): void {
    const last = this.#tries.at(-1);
    if (last) last.step = step;
  }

  /** Takes note of another strand's step. A lock that the loop got anyway wakes nobody, or two waiters would take turns for ever. */
  outdate(step: number, footprint: Footprint): void {
    const files = footprint.filter((touch) => !isLock(touch));
    for (const one of this.#tries) {
      if (conflict(one.footprint, changes(one.footprint) ? files : footprint)) one.outdatedBy ??= step;
    }
  }

  /** The cycle that `call` would go round again, if any. `locks` are what the actor holds now. */
  cycleBefore(call: string, locks: readonly Lock[]): Cycle | undefined {
    const all = this.#tries;
    for (let length = 1; length <= Math.min(all.length, LONGEST_CYCLE); length++) {
      const first = all.at(-length);
      if (first?.call !== call) continue;
      const tries = all.slice(-length);
      const footprint = tries.flatMap((one) => one.footprint);
      const locking = takesLocks({ footprint });
      // A loop that takes locks rests where it holds the fewest, so that it is in nobody's way.
      if (locking && (linesOf(first.locks) !== linesOf(locks) || tries.some((one) => one.locks.length < locks.length)))
        continue;
      const span = length * this.#roundsOf(tries, locking);
      const repeats = (one: Try, index: number): boolean =>
        one.call === tries[index % length]?.call && one.outcome === tries[index % length]?.outcome;
      if (span > all.length || !all.slice(-span).every(repeats)) continue;
      // It is enough to wake one that is kept out by a lock, and takes others meanwhile, when that lock is free.
      const refusals = locking ? tries.filter(({ refused }) => refused === "lock") : [];
      const outdated = (refusals.length > 0 ? refusals : tries).flatMap(({ outdatedBy }) => outdatedBy ?? []);
      const wokenBy = outdated.length > 0 ? Math.min(...outdated) : undefined;
      return { tries, footprint, wokenBy, echoes: echoesIn(all.slice(-span), length) };
    }
    return undefined;
  }

  #roundsOf(tries: readonly Try[], locking: boolean): number {
    if ((tries.length === 1 || locking) && tries.some(({ refused }) => refused === "lock")) return ROUNDS.refusedLock;
    if (tries.some(({ refused }) => refused)) return ROUNDS.refused;
    return !this.#plainOnly && tries.some(({ slept }) => slept) ? ROUNDS.sleeping : ROUNDS.looking;
  }
}
