/**
 * Random scenarios, from fast-check. Schedules follow PCT (probabilistic concurrency testing), and each run has its
 * own mix of faults, which is swarm testing.
 */
import fc from "fast-check";
import { remembered } from "../base/remembered.js";
import type { Simulator } from "../engine/run.js";
import { commandsFrom, drawnCommands } from "../scenario/commands.js";
import { plainFaults } from "../suite/faults.js";
import { clockStep, killedStep, startAfter } from "../suite/history.js";
import { task, type Decision, type Fault, type FaultKind, type Scenario, type Task } from "../suite/scenario.js";
import { DEFAULT_REACH, faultKindsOf, operationsFrom, startOf, startsOf, type Suite } from "../suite/suite.js";

const TASK_LIMIT = 3;
const PREEMPTION_LIMIT = 4;
const FAULT_LIMIT = 3;
const HISTORY_LIMIT = 8;
/** A kill in a history comes before a step below this, or else never. */
const KILL_LIMIT = 60;

/** Numbers that are taken modulo whatever they choose from, which is known only once the programs are. */
const pick = fc.nat({ max: 2 ** 20 });
const point = fc.record({ task: pick, step: pick, which: pick, detail: pick });
const nth = <T>(values: readonly T[], index: number): T => values[index % values.length] as T;

/** How many steps a command makes when it is alone, so that faults and preemptions land inside operations. */
function measure(simulator: Simulator, start: string, command: string): number {
  const scenario = { start, actors: [[task(command)]], closing: [] };
  const { steps } = simulator.run(scenario, simulator.quickest, { steer: (execution) => !execution.closing });
  return Math.max(steps, 1);
}

function faultOf(suite: Suite, kind: FaultKind, detail: number): Fault {
  if (kind === "power-cut") return { kind, choice: detail };
  return nth(
    plainFaults(suite.clockJumpsMs).filter((fault) => fault.kind === kind),
    detail,
  );
}

/** The listed start itself, or one that a drawn history reaches from it. */
function startsFrom(suite: Suite, listed: string): fc.Arbitrary<string> {
  const { alone, reach } = startOf(suite, listed);
  if (!operationsFrom(suite, listed) || alone || reach === 0) return fc.constant(listed);
  const [command, kinds] = [drawnCommands(suite, listed), faultKindsOf(suite, listed)];
  const others = [
    ...(kinds.includes("kill") ? [fc.tuple(command, fc.nat(KILL_LIMIT)).map((kill) => killedStep(...kill))] : []),
    ...(kinds.includes("clock-jump") ? [fc.constantFrom(...(suite.clockJumpsMs ?? [])).map(clockStep)] : []),
  ];
  const step = fc.oneof({ weight: 5, arbitrary: command }, ...others.map((arbitrary) => ({ weight: 1, arbitrary })));
  return fc.array(step, { maxLength: HISTORY_LIMIT, size: "max" }).map((steps) => startAfter(listed, ...steps));
}

/** The starts that the suite's `runs` are drawn from. With `everywhere`, those on all of its platforms. */
export const mixedStarts = (suite: Suite, everywhere = false): string[] =>
  startsOf(suite, everywhere).filter((start) => commandsFrom(suite, start).length > 0 && !startOf(suite, start).alone);

/** A start that reaches many others is drawn more often. */
export function scenarios(simulator: Simulator, starts = mixedStarts(simulator.subject)): fc.Arbitrary<Scenario> {
  const { subject: suite } = simulator;
  const weightOf = (start: string): number =>
    operationsFrom(suite, start) ? 1 + (startOf(suite, start).reach ?? DEFAULT_REACH) : 1;
  return fc.oneof(...starts.map((start) => ({ weight: weightOf(start), arbitrary: scenariosFrom(simulator, start) })));
}

function scenariosFrom(simulator: Simulator, listed: string): fc.Arbitrary<Scenario> {
  const { subject: suite } = simulator;
  const { alone } = startOf(suite, listed);
  const [actorLimit, maxLength] = alone ? [1, 1] : [suite.actorLimit ?? 4, TASK_LIMIT];
  const lengths = new Map<string, number>();
  const actor = fc.record({
    program: fc.array(drawnCommands(suite, listed), { minLength: 1, maxLength }),
    priority: pick,
  });
  const parts = fc.record({
    start: startsFrom(suite, listed),
    cast: fc.oneof(
      { weight: 1, arbitrary: fc.tuple(actor) },
      { weight: 7, arbitrary: fc.array(actor, { minLength: Math.min(2, actorLimit), maxLength: actorLimit }) },
    ),
    // A fault that is always on can keep the runs from ever reaching what another exposes.
    kinds: fc.subarray([...faultKindsOf(suite, listed)]),
    // Most races need only one or two preemptions, and more of them only dilute the chance of hitting those.
    changes: fc.array(pick, { minLength: 1, maxLength: PREEMPTION_LIMIT }),
    faults: fc.array(point, { maxLength: FAULT_LIMIT }),
    picks: pick,
  });
  return parts.map(({ start, cast, kinds, changes, faults, picks }) => {
    const { broken } = start === listed ? {} : simulator.outsetOf(start);
    if (broken) return broken;
    const actors = cast.map(({ program }) => program.map((command) => ({ command, decisions: [] as Decision[] })));
    const lengthOf = ({ command }: Task): number =>
      remembered(lengths, `${start}\n${command}`, () => measure(simulator, start, command));
    const tasks = actors.flat();
    const closing: Decision[] = [];
    for (const { task, step, which, detail } of kinds.length > 0 ? faults : []) {
      const fault = faultOf(suite, nth(kinds, which), detail);
      if (fault.kind === "power-cut" && task % 4 === 0) closing.push({ at: 0, fault });
      else nth(tasks, task).decisions.push({ at: step % lengthOf(nth(tasks, task)), fault });
    }
    const order = cast
      .map(({ priority }, index) => ({ priority, index }))
      .sort((one, other) => other.priority - one.priority)
      .map(({ index }) => index);
    // Left alone, the last actor runs when there is nobody else to switch to.
    const contested = order.slice(0, -1).flatMap((index) => nth(actors, index));
    const steps = contested.reduce((sum, one) => sum + lengthOf(one) - 1, 0) || 1;
    return { start, actors, closing, priorities: { order, changes: changes.map((at) => at % steps), picks } };
  });
}

/** The same seed and batch always give the same scenarios, whichever process asks. */
export function sample(arbitrary: fc.Arbitrary<Scenario>, seed: number, batch: number, count: number): Scenario[] {
  return fc.sample(arbitrary, { seed: (Math.imul(seed, 0x9e3779b1) + batch) | 0, numRuns: count, unbiased: true });
}
