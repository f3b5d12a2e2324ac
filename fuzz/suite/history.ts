/**
 * The name of a reached start holds the listed start and the history that leads on from it, as in
 * `empty → post → consume [kill at 12] → [clock 3600000]`. So a trace replays whatever the seed, and the searches need to
 * know nothing of histories.
 */
import { task, type Fault, type Scenario, type Task } from "./scenario.js";

const ARROW = " → ";
const AGAIN = /^the last (\d) again, (\d{1,3}) times$/;
const PERIODS = [1, 2];
const FEWEST_REPEATS = 3;

export interface Lineage {
  readonly listed: string;
  readonly steps: readonly string[];
}

export const listedOf = (start: string): string => start.split(ARROW, 1)[0] as string;

export function lineageOf(start: string): Lineage {
  const [listed = "", ...parts] = start.split(ARROW);
  const steps: string[] = [];
  for (const part of parts) {
    const [, period, times] = AGAIN.exec(part) ?? [];
    steps.push(...(period ? Array<string[]>(Number(times)).fill(steps.slice(-period)).flat() : [part]));
  }
  return { listed, steps };
}

/** How many more times the `period` steps before `at` follow themselves. */
function repeatsAt(steps: readonly string[], at: number, period: number): number {
  let end = at;
  while (at >= period && end < steps.length && steps[end] === steps[end - period]) end++;
  return Math.floor((end - at) / period);
}

export function reachedName({ listed, steps }: Lineage): string {
  const parts = [listed];
  for (let at = 0; at < steps.length;) {
    const period = PERIODS.find((one) => repeatsAt(steps, at, one) >= FEWEST_REPEATS);
    const times = period ? repeatsAt(steps, at, period) : 1;
    parts.push(period ? `the last ${period} again, ${times} times` : (steps[at] as string));
    at += (period ?? 1) * times;
  }
  return parts.join(ARROW);
}

export function startAfter(start: string, ...more: readonly string[]): string {
  const { listed, steps } = lineageOf(start);
  return reachedName({ listed, steps: [...steps, ...more] });
}

export const killedStep = (command: string, at: number): string => `${command} [kill at ${at}]`;
export const cutStep = (command: string, at: number, choice: number): string =>
  `${command} [power-cut ${choice} at ${at}]`;
export const clockStep = (ms: number): string => `[clock ${ms}]`;

/** A task for one actor, or the milliseconds by which the clock moves. */
export function parseStep(step: string): Task | number {
  const [, ms] = /^\[clock (-?\d+)\]$/.exec(step) ?? [];
  if (ms !== undefined) return Number(ms);
  const [, command, choice, at] = /^(.*) \[(?:kill|power-cut (\d+)) at (\d+)\]$/s.exec(step) ?? [];
  const fault: Fault = choice === undefined ? { kind: "kill" } : { kind: "power-cut", choice: Number(choice) };
  return command === undefined ? task(step) : task(command, { at: Number(at), fault });
}

export const isCutStep = (step: string): boolean => / \[power-cut \d+ at \d+\]$/.test(step);

/** The same run, if its first actor makes the last steps of the history itself, from the last power cut on. */
export function fromLastCut(scenario: Scenario): Scenario | undefined {
  const { listed, steps } = lineageOf(scenario.start);
  const cut = steps.findLastIndex(isCutStep);
  const tasks = steps.slice(cut).map(parseStep);
  if (cut === -1 || !tasks.every((one) => typeof one !== "number")) return undefined;
  const [first = [], ...others] = scenario.actors;
  const start = reachedName({ listed, steps: steps.slice(0, cut) });
  return { ...scenario, start, actors: [[...tasks, ...first], ...others] };
}
