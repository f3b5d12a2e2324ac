/** Random scenarios, from fast-check. */
import fc from "fast-check";
import { plainFaults } from "../suite/faults.js";
import type { Simulator } from "../engine/run.js";
import { task, type Decision, type Fault, type FaultKind, type Scenario, type Task } from "../suite/scenario.js";
import { commandsFrom, faultKindsOf, type Suite } from "../suite/suite.js";

const TASK_LIMIT = 3;
const PREEMPTION_LIMIT = 4;
const FAULT_LIMIT = 3;

/** Numbers that are taken modulo whatever they choose from, which is known only once the programs are. */
const pick = fc.nat({ max: 2 ** 20 });
const point = fc.record({ task: pick, step: pick, which: pick, detail: pick });
const nth = <T>(values: readonly T[], index: number): T => values[index % values.length] as T;

/** How many steps each command makes at most when alone, so that decisions land inside operations. */
function measure(simulator: Simulator): Map<string, number> {
  const lengths = new Map<string, number>();
  for (const start of Object.keys(simulator.suite.starts)) {
    for (const command of commandsFrom(simulator.suite, start)) {
      const scenario = { start, actors: [[task(command)]], closing: [] };
      const { steps } = simulator.run(scenario, simulator.quickest, { steer: (execution) => !execution.closing });
      lengths.set(command, Math.max(steps, lengths.get(command) ?? 1));
    }
  }
  return lengths;
}

function faultOf(suite: Suite, kind: FaultKind, detail: number): Fault {
  if (kind === "powerCut") return { kind, choice: detail };
  return nth(
    plainFaults(suite.clockJumpsMs ?? []).filter((fault) => fault.kind === kind),
    detail,
  );
}

export function scenarios(simulator: Simulator): fc.Arbitrary<Scenario> {
  const { suite } = simulator;
  const lengths = measure(simulator);
  const program = fc.array(pick, { minLength: 1, maxLength: TASK_LIMIT });
  const parts = fc.record({
    start: fc.constantFrom(...Object.keys(suite.starts)),
    programs: fc.array(program, { minLength: 1, maxLength: suite.actorLimit ?? 4 }),
    // Each run has its own mix: a fault that is always on can keep the runs from ever reaching what another exposes.
    kinds: fc.subarray([...faultKindsOf(suite)]),
    // Most races need only one or two preemptions, and more of them only dilute the chance of hitting those.
    preemptions: fc.array(point, { maxLength: PREEMPTION_LIMIT }),
    faults: fc.array(point, { maxLength: FAULT_LIMIT }),
  });
  return parts.map(({ start, programs, kinds, preemptions, faults }) => {
    const commands = commandsFrom(suite, start);
    const actors = programs.map((picks) =>
      picks.map((index) => ({ command: nth(commands, index), decisions: [] as Decision[] })),
    );
    const tasks = actors.flat();
    const closing: Decision[] = [];
    const stepIn = ({ command }: Task, step: number): number => step % (lengths.get(command) ?? 1);
    for (const { task, step, which } of preemptions) {
      nth(tasks, task).decisions.push({ at: stepIn(nth(tasks, task), step), switchTo: which % actors.length });
    }
    for (const { task, step, which, detail } of kinds.length > 0 ? faults : []) {
      const fault = faultOf(suite, nth(kinds, which), detail);
      if (fault.kind === "powerCut" && task % 4 === 0) closing.push({ at: 0, fault });
      else nth(tasks, task).decisions.push({ at: stepIn(nth(tasks, task), step), fault });
    }
    return { start, actors, closing };
  });
}

/** The same seed and batch always give the same scenarios, whichever process asks. */
export function sample(arbitrary: fc.Arbitrary<Scenario>, seed: number, batch: number, count: number): Scenario[] {
  return fc.sample(arbitrary, { seed: (Math.imul(seed, 0x9e3779b1) + batch) | 0, numRuns: count, unbiased: true });
}
