/** What the dialects of `holdfast-check port` share. */
import { commandOf, parseCommand } from "../fuzz/suite/commands.js";
import type { Operations, Start, Suite } from "../fuzz/suite/suite.js";
import { WAIT_MS } from "./waits.js";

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

/** Far longer than a run may take. */
const UNREACHABLE_MS = 3_600_000;

/** An operation that may wait, as {@link uncapped} leaves it. */
export interface Waiting {
  readonly uncapped?: true;
}

export function uncapped(command: string): string | undefined {
  const { name, args } = parseCommand(command);
  return args["waits"] ? commandOf(name, { ...args, uncapped: true }) : undefined;
}

/**
 * The cap of a wait, and what its answer says of it. No time is measured. A short cap counts as reached. A long one
 * cannot have been, and a command that sleeps when it must not then never ends.
 */
export const waitOf = ({ uncapped }: Waiting): { capMs: number; timing: { slept: false; reachedCap: boolean } } => ({
  capMs: uncapped ? UNREACHABLE_MS : WAIT_MS,
  timing: { slept: false, reachedCap: !uncapped },
});
