/**
 * Makes a failing scenario smaller. It works on scenarios as played, so a counterexample from the sweep or the
 * search shrinks just as a random one does.
 */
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

function* simplerTasks(tasks: readonly Task[], commands: readonly string[]): Generator<readonly Task[]> {
  if (tasks.length > 1) for (const index of tasks.keys()) yield tasks.toSpliced(index, 1);
  for (const [index, task] of tasks.entries()) {
    for (const decisions of simplerDecisions(task.decisions)) yield tasks.with(index, { ...task, decisions });
    for (const command of commands) if (command !== task.command) yield tasks.with(index, { ...task, command });
  }
}

/** For each start, the commands that are allowed from it. */
export type Alternatives = ReadonlyMap<string, readonly string[]>;

function* candidates(scenario: Scenario, alternatives: Alternatives): Generator<Scenario> {
  const { actors } = scenario;
  if (actors.length > 1) for (const actor of actors.keys()) yield withoutActor(scenario, actor);
  for (const closing of simplerDecisions(scenario.closing)) yield { ...scenario, closing };
  for (const [actor, tasks] of actors.entries()) {
    for (const simpler of simplerTasks(tasks, alternatives.get(scenario.start) ?? [])) {
      yield { ...scenario, actors: actors.with(actor, simpler) };
    }
  }
  // Another start may stand in for an actor or task that only prepared the ground.
  for (const [start, commands] of alternatives) {
    if (start === scenario.start || !actors.flat().every(({ command }) => commands.includes(command))) continue;
    yield { ...scenario, start };
    for (const [actor, tasks] of actors.entries()) {
      if (tasks.length > 1) yield { ...scenario, start, actors: actors.with(actor, tasks.slice(1)) };
      else if (actors.length > 1) yield withoutActor({ ...scenario, start }, actor);
    }
  }
}

/** Fewer steps first; among equals, fewer decisions and tasks. */
export function isSmaller(one: Attempt, other: Attempt): boolean {
  const parts = ({ scenario }: Attempt): number => decisionsOf(scenario).length + scenario.actors.flat().length;
  return one.steps < other.steps || (one.steps === other.steps && parts(one) < parts(other));
}

/** `retry` runs a scenario, and returns null unless it fails in the same way. */
export function shrink<T extends Attempt>(
  first: T,
  retry: (scenario: Scenario) => T | null,
  alternatives: Alternatives,
): T {
  for (const candidate of candidates(first.scenario, alternatives)) {
    const attempt = retry(candidate);
    if (attempt && isSmaller(attempt, first)) return shrink(attempt, retry, alternatives);
  }
  return first;
}
