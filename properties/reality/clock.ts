/**
 * The wall clock that real processes share. As in the checker, only a sleep moves it, so that the oracle knows every
 * time that an operation can have seen. Each move is a line of a file.
 */
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";

export const resetClock = (path: string, now: number): void => writeFileSync(path, `${now}\n`);
export const moveClock = (path: string, ms: number): void => appendFileSync(path, `${Math.ceil(ms)}\n`);

/** Each time that the clock has shown, the present one last. */
export function timesOf(path: string): number[] {
  let now = 0;
  const moves = readFileSync(path, "utf8").split("\n").slice(0, -1);
  return moves.map((ms) => (now += Number(ms)));
}
