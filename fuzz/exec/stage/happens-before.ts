/** The happens-before order of a run, kept with vector clocks: which steps had to come before which, and which raced. */
import { hash } from "node:crypto";
import type { Fault, FaultKind } from "../../suite/scenario.js";
import { changesFiles, clash, isStamp, type Footprint, type Touch } from "../tracing/footprint.js";

/** One strand makes its next step, or meets a fault. A strand that is waiting goes on until it gives up. */
export interface StrandMove {
  readonly strand: string;
  readonly fault?: Fault | undefined;
}

/** A wait that might be given up: an await loop, a wait for a lock with a timer set, or the sleep of a thread. */
export interface Wait {
  /** The same for this wait in every run. */
  readonly key: string;
  /** It takes no lock, so it goes the same way wherever it is put before the step that wakes it. */
  readonly passive: boolean;
}

export interface ProcessStep extends StrandMove {
  /** The call and its errno. */
  readonly signature: string;
  readonly footprint: Footprint;
  /** The step that let its strand come to it, or -1. */
  readonly after: number;
  /** The lock that it would wait for, and the lock that it took, as resources of a footprint. */
  readonly awaits?: string | undefined;
  readonly acquires?: string | undefined;
  /** It could come only after all earlier steps, such as when time had to pass. */
  readonly barrier?: boolean;
  /** It stands for all the rounds of a loop that takes locks, up to its giving up. That is tried at one place only. */
  readonly pinned?: boolean | undefined;
  /** It only repeats a step of the round before, in an await loop. A race with that one stands for a race with it. */
  readonly isEcho?: boolean;
  /** The step that ended its strand's await loop. */
  readonly wokenBy?: number | undefined;
  readonly wait?: Wait | undefined;
  /** The faults that could have struck it. */
  readonly faults: readonly Fault[];
  /** The strands that died with it, their calls unmade. */
  readonly disables?: readonly string[];
  /** A thread of its actor was asleep for a short time. This is the strand that lets it wake first. */
  readonly timer?: string | undefined;
}

/** For each strand, a number of its steps from the first on. Strands beyond its end have none. */
export type VectorClock = readonly number[];

export interface PlacedStep extends Omit<ProcessStep, "footprint"> {
  /** Its place in the run, and its strand's place in a clock. */
  readonly index: number;
  readonly place: number;
  /** It changed a file, or read what one holds. */
  readonly usesFiles: boolean;
  /** The steps without which its strand would not have come to it. */
  readonly cause: VectorClock;
  /** The steps that happen before it, and itself. */
  readonly past: VectorClock;
  /** Equal in two runs exactly when the step has the same past in both. It holds no name, pid or inode. */
  readonly id: string;
  /** The conflicting steps of other strands that it could have overtaken, where no later one stands for them. */
  readonly races: readonly number[];
  /** The steps that it waited for, and could have overtaken by giving up. */
  readonly waitedFor: readonly number[];
}

export interface HappensBefore {
  readonly steps: readonly PlacedStep[];
  readonly byStrand: readonly (readonly PlacedStep[] | undefined)[];
  readonly faulted: readonly PlacedStep[];
  /** Whether a `stat` raced with a write that changed only the exact size or time. */
  readonly racesOnStamps: boolean;
}

export const actorOf = (strand: string): number => parseInt(strand);
export const faultKey = (fault: Fault | undefined): string => (fault ? Object.values(fault).join() : "");

/**
 * A write is mostly short because the disk has filled up, and then the write of the rest fails. Runtimes such as libuv
 * hide a short write unless that happens, so the two together count as one fault.
 */
export const DISK_FILLS: Fault = { kind: "error", errno: "ENOSPC" };

/** The faults among `moves` that count. */
export function kindsIn(moves: readonly StrandMove[]): FaultKind[] {
  return moves.flatMap(({ strand, fault }, index) => {
    if (faultKey(fault) !== faultKey(DISK_FILLS)) return fault?.kind ?? [];
    const before = moves.slice(0, index).findLast((one) => `${strand}.`.startsWith(`${one.strand}.`));
    return before?.fault?.kind === "short-write" ? [] : "error";
  });
}

export const faultsIn = (moves: readonly StrandMove[]): number => kindsIn(moves).length;

export const includes = (clock: VectorClock, { place, past }: PlacedStep): boolean =>
  (clock[place] ?? 0) >= (past[place] ?? 0);

export const joined = (one: VectorClock, other: VectorClock): number[] =>
  Array.from({ length: Math.max(one.length, other.length) }, (_, place) =>
    Math.max(one[place] ?? 0, other[place] ?? 0),
  );

/** Equal for two clocks, of one run or of two, exactly when they hold the same steps. */
export const keyAt = ({ byStrand }: Pick<HappensBefore, "byStrand">, clock: VectorClock): string =>
  clock
    .flatMap((count, place) => byStrand[place]?.[count - 1]?.id ?? [])
    .sort()
    .join();

/** `placeOf` numbers the strands, in the same way for all runs that are compared. */
export function happensBefore(made: readonly ProcessStep[], placeOf: (strand: string) => number): HappensBefore {
  const byStrand: PlacedStep[][] = [];
  const steps: PlacedStep[] = [];
  let racesOnStamps = false;
  const touches = new Map<string, [PlacedStep, Touch][]>();
  for (const [index, { footprint, ...step }] of made.entries()) {
    const place = placeOf(step.strand);
    const own = (byStrand[place] ??= []);
    const cause = joined(own.at(-1)?.past ?? [], steps[step.after]?.past ?? []);
    // Even a fault can strike a waiter only once the lock is free.
    const awaited: Footprint = step.awaits !== undefined && step.fault ? [[step.awaits, "read"]] : [];
    const touched: Footprint = [...footprint, ...awaited, ["time", step.barrier ? "write" : "read"]];
    let past = joined(cause, steps[step.wokenBy ?? -1]?.past ?? []);
    const races = new Map<string, number>();
    let waitedFor = -1;
    for (const touch of touched) {
      const [resource] = touch;
      for (const [earlier, other] of touches.get(resource) ?? []) {
        if (!clash(touch, other) || includes(cause, earlier)) continue;
        if (!includes(past, earlier)) past = joined(past, earlier.past);
        if (step.barrier || earlier.barrier || earlier.isEcho) continue;
        // A wait for a lock cannot end before the release, but it can before another's try for the lock.
        const isTry = other[1] === "read" || other[1] === "peek" || earlier.acquires === resource;
        if (earlier.index === step.wokenBy || (resource === step.awaits && !isTry))
          waitedFor = Math.max(waitedFor, earlier.index);
        else if (resource === step.awaits) races.set(String(earlier.index), earlier.index);
        else if (earlier.index > (step.wokenBy ?? -1)) races.set(`${earlier.place} ${resource}`, earlier.index);
        racesOnStamps ||= isStamp(touch);
      }
    }
    const id = hash(
      "sha1",
      [step.strand, step.signature, faultKey(step.fault), keyAt({ byStrand }, past)].join(),
      "base64",
    );
    const placed = {
      ...step,
      index,
      place,
      id,
      usesFiles:
        changesFiles(footprint.filter(([resource]) => !resource.startsWith("life "))) ||
        /^(read|copy|mmap)/.test(step.signature),
      cause,
      past: joined(
        past,
        Array.from({ length: place + 1 }, (_, other) => (other === place ? own.length + 1 : 0)),
      ),
      races: step.pinned ? [] : [...new Set(races.values())],
      waitedFor: step.wait && waitedFor !== -1 ? [waitedFor] : [],
    };
    own.push(placed);
    steps.push(placed);
    for (const touch of touched) {
      if (!touches.has(touch[0])) touches.set(touch[0], []);
      touches.get(touch[0])?.push([placed, touch]);
    }
  }
  return { steps, byStrand, racesOnStamps, faulted: steps.filter(({ fault }) => fault) };
}
