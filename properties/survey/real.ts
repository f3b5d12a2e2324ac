/** Runs an adapter in real processes, with no tracing. */
import { spawnSync } from "node:child_process";
import { lstatSync, lutimesSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Answered } from "../../fuzz/oracle/answers.js";

export const HOUR_SECONDS = 3600;
export const DAY_SECONDS = 24 * HOUR_SECONDS;
/** A line between the outputs of processes that run in turn as one actor. */
export const NEXT_PROCESS = "next";

/** `adapter` is the path of its installed copy. */
export const argumentsOf = (adapter: string, ...words: readonly string[]): string[] => [
  join(dirname(adapter), "run.mjs"),
  basename(adapter, ".mjs"),
  ...words,
];

/** By place, from what a process has printed. Undefined for an operation that did not end. */
export function answersIn(stdout: string): (Answered | undefined)[] {
  const answers: Answered[] = [];
  for (const line of stdout.split("\n").slice(0, -1)) {
    const { place, error } = JSON.parse(line) as { place: number; error?: string };
    answers[place] = error === undefined ? { text: "" } : { text: error, failure: `throws ${error}` };
  }
  return answers;
}

/** What the first of the operations gives, or `read` if there are none. */
export function runIn(folder: string, adapter: string, operations: readonly string[]): Answered {
  const words = operations.length > 0 ? ["in turn", ...operations] : ["read"];
  const { status, stdout, stderr } = spawnSync(process.execPath, argumentsOf(adapter, ...words), {
    cwd: folder,
    encoding: "utf8",
  });
  const answer = operations.length === 0 && status === 0 ? { text: stdout.trim() } : answersIn(stdout)[0];
  if (answer === undefined) throw new Error(`${basename(adapter)} gave no answer: ${stderr}`);
  return answer;
}

/** Moves the times of all that is in `folder`. To the next process, it is as if the clock had moved the other way. */
export function redate(folder: string, seconds: number): void {
  for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
    const time = lstatSync(join(folder, name)).mtimeMs / 1000 + seconds;
    lutimesSync(join(folder, name), time, time);
  }
}
