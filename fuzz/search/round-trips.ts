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

/** The rival makes the trip while `command` waits before its step `at`, and again afterwards, to meet what it has done. */
export function aroundTrip(start: string, command: string, at: number, trip: readonly string[]): Scenario {
  const again = trip.map((one, index) => (index === 0 ? task(one, { at: 0, switchTo: 0 }) : task(one)));
  const actors = [[task(command, { at, switchTo: 1 })], [...trip.map((one) => task(one)), ...again]];
  return { start, actors, closing: [] };
}
