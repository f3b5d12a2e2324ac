/**
 * Random scenarios, from fast-check. Schedules follow PCT (probabilistic concurrency testing), and each run has its
 * own mix of faults, which is swarm testing.
 */
import fc from "fast-check";
import { remembered } from "../base/remembered.js";
import type { Simulator } from "../engine/run.js";
import { plainFaults } from "../suite/faults.js";
import { task, type Decision, type Fault, type FaultKind, type Scenario, type Task } from "../suite/scenario.js";
import { commandsFrom, faultKindsOf, startsOf, type Suite } from "../suite/suite.js";

const TASK_LIMIT = 3;
const PREEMPTION_LIMIT = 4;
const FAULT_LIMIT = 3;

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

/** With `everywhere`, the starts on all of the suite's platforms are used, and not just the quick ones. */
export function scenarios(simulator: Simulator, everywhere = false): fc.Arbitrary<Scenario> {
  const { subject: suite } = simulator;
  const { actorLimit = 4 } = suite;
  const lengths = new Map<string, number>();
  const actor = fc.record({ program: fc.array(pick, { minLength: 1, maxLength: TASK_LIMIT }), priority: pick });
  const parts = fc.record({
    start: fc.constantFrom(...startsOf(suite, everywhere).filter((start) => commandsFrom(suite, start).length > 0)),
    cast: fc.oneof(
      { weight: 1, arbitrary: fc.tuple(actor) },
      { weight: 7, arbitrary: fc.array(actor, { minLength: Math.min(2, actorLimit), maxLength: actorLimit }) },
    ),
    // A fault that is always on can keep the runs from ever reaching what another exposes.
    kinds: fc.subarray([...faultKindsOf(suite)]),
    // Most races need only one or two preemptions, and more of them only dilute the chance of hitting those.
    changes: fc.array(pick, { minLength: 1, maxLength: PREEMPTION_LIMIT }),
    faults: fc.array(point, { maxLength: FAULT_LIMIT }),
    picks: pick,
  });
  return parts.map(({ start, cast, kinds, changes, faults, picks }) => {
    const commands = commandsFrom(suite, start);
    const actors = cast.map(({ program }) =>
      program.map((index) => ({ command: nth(commands, index), decisions: [] as Decision[] })),
    );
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
