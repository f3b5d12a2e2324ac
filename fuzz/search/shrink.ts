/**
 * Makes a failing scenario smaller. It works on scenarios as played, so a counterexample from the sweep or the
 * search shrinks just as a random one does.
 */
import { shorter } from "../scenario/simpler.js";
import { lineageOf, reachedName } from "../suite/history.js";
import { decisionsOf, type Decision, type Scenario, type Task } from "../suite/scenario.js";

export interface Attempt {
  readonly scenario: Scenario;
  readonly steps: number;
}

function withoutActor(scenario: Scenario, gone: number): Scenario {
  const renumber = (decision: Decision): Decision[] => {
    if (!("switchTo" in decision) || decision.switchTo < gone) return [decision];
    return decision.switchTo === gone ? [] : [{ ...decision, switchTo: decision.switchTo - 1 }];
  };
  const actors = scenario.actors
    .toSpliced(gone, 1)
    .map((tasks) => tasks.map((task) => ({ ...task, decisions: task.decisions.flatMap(renumber) })));
  return { ...scenario, actors };
}

function* simplerDecisions(decisions: readonly Decision[]): Generator<readonly Decision[]> {
  for (const index of decisions.keys()) yield decisions.toSpliced(index, 1);
  for (const [index, decision] of decisions.entries()) {
    for (let at = 0; at < decision.at; at++) yield decisions.with(index, { ...decision, at });
  }
}

/** Of a longer history or program, only this many cuts are tried at a time, the largest first. */
const CUT_LIMIT = 24;
const cutsOf = <T>(list: readonly T[]): (readonly T[])[] => [...shorter(list)].slice(0, CUT_LIMIT);

function* simplerTasks(
  tasks: readonly Task[],
  simpler: (command: string) => Iterable<string>,
): Generator<readonly Task[]> {
  const isLong = tasks.length > CUT_LIMIT;
  if (isLong) yield* cutsOf(tasks).filter((rest) => rest.length > 0);
  else if (tasks.length > 1) for (const index of tasks.keys()) yield tasks.toSpliced(index, 1);
  for (const [index, task] of [...tasks.entries()].slice(isLong ? -1 : 0)) {
    for (const decisions of simplerDecisions(task.decisions)) yield tasks.with(index, { ...task, decisions });
    for (const command of simpler(task.command))
      if (command !== task.command) yield tasks.with(index, { ...task, command });
  }
}

export interface Alternatives {
  /** The listed starts that may stand in for another. */
  readonly starts: readonly string[];
  allows(start: string, command: string): boolean;
  simpler(start: string, command: string): Iterable<string>;
}

function* earlierStarts(start: string): Generator<string> {
  const { listed, steps } = lineageOf(start);
  for (const rest of cutsOf(steps)) yield reachedName({ listed, steps: rest });
}

function* candidates(scenario: Scenario, alternatives: Alternatives): Generator<Scenario> {
  const { actors } = scenario;
  if (actors.length > 1) for (const actor of actors.keys()) yield withoutActor(scenario, actor);
  for (const start of alternatives.starts.includes(scenario.start) ? [] : earlierStarts(scenario.start))
    yield { ...scenario, start };
  for (const closing of simplerDecisions(scenario.closing)) yield { ...scenario, closing };
  for (const [actor, tasks] of actors.entries()) {
    for (const simpler of simplerTasks(tasks, (command) => alternatives.simpler(scenario.start, command))) {
      yield { ...scenario, actors: actors.with(actor, simpler) };
    }
  }
  // Another start may stand in for an actor or task that only prepared the ground.
  for (const start of alternatives.starts) {
    if (start === scenario.start || !actors.flat().every(({ command }) => alternatives.allows(start, command)))
      continue;
    yield { ...scenario, start };
    for (const [actor, tasks] of actors.entries()) {
      if (tasks.length > 1) yield { ...scenario, start, actors: actors.with(actor, tasks.slice(1)) };
      else if (actors.length > 1) yield withoutActor({ ...scenario, start }, actor);
    }
  }
}

/** A step of the history counts as so many of the run, since a reader has to follow it too. */
const HISTORY_WEIGHT = 10;

function sizesOf({ scenario, steps }: Attempt): number[] {
  const tasks = scenario.actors.flat();
  const argumentsLength = tasks.reduce((sum, { command }) => sum + (/\(.*/s.exec(command)?.[0].length ?? 0), 0);
  const history = lineageOf(scenario.start).steps.length;
  return [steps + HISTORY_WEIGHT * history, decisionsOf(scenario).length + tasks.length, argumentsLength];
}

/** Fewer steps first; among equals, fewer decisions and tasks, and then shorter arguments. */
export function isSmaller(one: Attempt, other: Attempt): boolean {
  const others = sizesOf(other);
  return (
    (sizesOf(one)
      .map((size, at) => size - (others[at] as number))
      .find(Boolean) ?? 0) < 0
  );
}

/** `retry` runs a scenario, and returns null unless it fails in the same way. */
export function shrink<T extends Attempt>(
  first: T,
  retry: (scenario: Scenario) => T | null,
  alternatives: Alternatives = { starts: [], allows: () => false, simpler: () => [] },
): T {
  for (const candidate of candidates(first.scenario, alternatives)) {
    const attempt = retry(candidate);
    if (attempt && isSmaller(attempt, first)) return shrink(attempt, retry, alternatives);
  }
  return first;
}
