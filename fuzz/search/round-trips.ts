/**
 * Looks for ABA faults. An operation that reads before it takes a lock can be misled by a rival that changes the state
 * and then brings it back to one that looks the same. The history that made a start is a way to make it anew.
 */
import { lineageOf, parseStep } from "../suite/history.js";
import { task, type Scenario } from "../suite/scenario.js";

const LENGTH_LIMIT = 3;

/** The last commands of the start's history, if no fault or clock step is among them. One alone is an ordinary rival. */
export function roundTripOf(start: string): string[] | undefined {
  const steps = lineageOf(start).steps.slice(-LENGTH_LIMIT).map(parseStep);
  const commands = steps.flatMap((step) => (typeof step === "number" || step.decisions.length > 0 ? [] : step.command));
  return commands.length === steps.length && commands.length > 1 ? commands : undefined;
}

/**
 * The rival makes the trip while `command` waits before its step `at`. In a second run it makes the trip again afterwards,
 * which shows what only a caller with a memory can see, and may hide what the closing commands would.
 */
export function aroundTrip(start: string, command: string, at: number, trip: readonly string[]): Scenario[] {
  const once = trip.map((one) => task(one));
  const again = trip.map((one, index) => (index === 0 ? task(one, { at: 0, switchTo: 0 }) : task(one)));
  const waiting = [task(command, { at, switchTo: 1 })];
  return [once, [...once, ...again]].map((rival) => ({ start, actors: [waiting, rival], closing: [] }));
}
