/** The steps of a run as a partial order: which had to come before which. */
import { hash } from "node:crypto";
import type { Fault } from "../suite/scenario.js";
import type { Move } from "../engine/scheduler.js";
import { clash, type Access, type Footprint } from "./footprint.js";

export interface Step extends Move {
  /** The call and its errno. */
  readonly signature: string;
  readonly footprint: Footprint;
  /** The lock that it would wait for, and the lock that it took, as resources of a footprint. */
  readonly awaits: string | undefined;
  readonly acquires: string | undefined;
  /** It could come only after all earlier steps, such as when time had to pass. */
  readonly barrier: boolean;
  /** The step for which its actor was polling, or -1. */
  readonly notBefore: number;
  /** The faults that could have struck it, and a key for each state that a power cut before it could have left. */
  readonly faults: readonly Fault[];
  readonly cuts: readonly string[];
}

/** The first so many steps of each actor. */
export type Counts = readonly number[];

export interface Placed extends Omit<Step, "footprint"> {
  /** Its place in the run. */
  readonly index: number;
  /** The steps that it depends on, itself included. */
  readonly past: Counts;
  /** Equal in two runs exactly when the step has the same past in both. It holds no name, pid or inode. */
  readonly id: string;
  /** The conflicting steps of other actors that it could have overtaken, where no later one stands for them. */
  readonly overtakes: readonly number[];
}

export interface Order {
  readonly steps: readonly Placed[];
  /** The same steps by actor, the closing one last. */
  readonly byActor: readonly (readonly Placed[])[];
  readonly faulted: readonly Placed[];
}

export const faultKey = (fault: Fault | undefined): string => (fault ? Object.values(fault).join() : "");

/**
 * A write is mostly short because the disk has filled up, and then the write of the rest fails. Runtimes such as libuv
 * hide a short write unless that happens, so the two together count as one fault.
 */
export const DISK_FILLS: Fault = { kind: "error", errno: "ENOSPC" };

export const faultsIn = (moves: readonly Move[]): number =>
  moves.filter(({ fault }) => fault && faultKey(fault) !== faultKey(DISK_FILLS)).length;

/** Whether `later` depends on `step`, or is it. */
export const follows = (later: Placed, step: Placed): boolean =>
  (later.past[step.actor] ?? 0) >= (step.past[step.actor] ?? 0);

export const idsAt = ({ byActor }: Pick<Order, "byActor">, counts: Counts): string[] =>
  byActor.map((steps, actor) => steps[(counts[actor] ?? 0) - 1]?.id ?? "");

export function orderOf(made: readonly Step[], actors: number): Order {
  const byActor = Array.from({ length: actors + 1 }, (): Placed[] => []);
  const steps: Placed[] = [];
  const accesses = new Map<string, [Placed, Access][]>();
  for (const [index, { footprint, ...step }] of made.entries()) {
    const own = byActor[step.actor] as Placed[];
    const previous = own.at(-1);
    // Even a fault can strike a waiter only once the lock is free.
    const awaited: Footprint = step.awaits === undefined ? [] : [[step.awaits, "read"]];
    const touched: Footprint = [...footprint, ...awaited, ["time", step.barrier ? "write" : "read"]];
    const past = byActor.map((_, actor) => previous?.past[actor] ?? 0);
    const overtakes = new Map<string, number>();
    for (const [resource, access] of touched) {
      for (const [earlier, how] of accesses.get(resource) ?? []) {
        if (!clash(access, how) || (previous && follows(previous, earlier))) continue;
        for (const [actor, count] of earlier.past.entries()) past[actor] = Math.max(past[actor] ?? 0, count);
        if (step.barrier || earlier.barrier || earlier.index <= step.notBefore) continue;
        if (resource !== step.awaits) overtakes.set(`${earlier.actor} ${resource}`, earlier.index);
        // A wait for a lock cannot end before the release, but it can before another's try for the lock.
        else if (how === "read" || earlier.acquires === resource) overtakes.set(String(earlier.index), earlier.index);
      }
    }
    const identity = [step.actor, step.signature, faultKey(step.fault), ...idsAt({ byActor }, past)];
    past[step.actor] = own.length + 1;
    const id = hash("sha1", identity.join(), "base64");
    const placed = { ...step, index, past, id, overtakes: [...new Set(overtakes.values())] };
    own.push(placed);
    steps.push(placed);
    for (const [resource, access] of touched) {
      if (!accesses.has(resource)) accesses.set(resource, []);
      accesses.get(resource)?.push([placed, access]);
    }
  }
  return { steps, byActor, faulted: steps.filter(({ fault }) => fault) };
}
