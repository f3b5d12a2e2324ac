import { type Subject } from "../engine/subject.js";
import type { Cache, Simulator } from "../engine/run.js";
import type { Scenario } from "../suite/scenario.js";

/** `scenario` with a power cut once its actors have ended: one for each state that the cut could leave. */
export function cutsAfter(simulator: Simulator<Subject>, scenario: Scenario, cache?: Cache): Scenario[] {
  let count = 0;
  simulator.run(scenario, simulator.quickest, {
    powerCuts: true,
    ...(cache && { cache }),
    steer(execution) {
      if (execution.closing) count = execution.disk.cutCount();
      return !execution.closing;
    },
  });
  return Array.from({ length: count }, (_, choice) => ({
    ...scenario,
    closing: [{ at: 0, fault: { kind: "power-cut", choice } }],
  }));
}
