/** What the dialects of `holdfast-check port` share. */
import type { Operations, Start, Suite } from "../fuzz/suite/suite.js";

/** A command has one form, and no driver but its own. `without` names further operations to leave out. */
function ofCommands(operations: Operations, without: readonly string[]): Operations {
  const isTwin = (name: string): boolean => name.endsWith("Sync") && name.slice(0, -4) in operations;
  return Object.fromEntries(Object.entries(operations).filter(([name]) => !isTwin(name) && !without.includes(name)));
}

/** `suite` with only the starts that a real process can be given: one user, on a disk that has every call. */
export function forRealProcesses(suite: Suite, without: readonly string[] = []): Suite {
  const starts = Object.entries(suite.starts).flatMap(([name, start]): [string, Start<unknown>][] => {
    if (start.users || start.disk || start.lacks || name === "through the drivers" || without.includes(name)) return [];
    return [[name, { ...start, ...(start.operations && { operations: ofCommands(start.operations, without) }) }]];
  });
  return { ...suite, starts: Object.fromEntries(starts), operations: ofCommands(suite.operations ?? {}, without) };
}

/** How long a command waited cannot be told from outside, so it gets the timing that every model accepts. */
export const UNTIMED = { slept: false, reachedCap: true } as const;
