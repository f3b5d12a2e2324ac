/** Faults that the checker once found. Step numbers shift with the code, so each decision names the call that it follows. */
import { relative } from "node:path";
import { expect, test } from "vitest";
import { Simulator } from "../../../fuzz/engine/run.js";
import { storyOf } from "../../../fuzz/suite/events.js";
import { withVariant } from "../../../fuzz/suite/suite.js";
import { scratch } from "./index.js";

/** `after` matches words such as "rename a → b", and each call that matches is tried. `by` is an actor and its task. */
const deciding =
  (what) =>
  (after, by = [0, 0]) => ({ after, by, what });
export const kill = deciding({ fault: { kind: "kill" } });
export const powerCut = deciding({ fault: { kind: "power-cut" } });
export const clockJump = (ms, after, by) => deciding({ fault: { kind: "clock-jump", ms } })(after, by);
export const switchTo = (actor, after, by) => deciding({ switchTo: actor })(after, by);
/** The call that matches fails. */
export const error = (call, by) => ({ ...deciding({ fault: { kind: "error", errno: "EIO" } })(call, by), isAt: true });
export const LAST_POWER_CUT = { what: { fault: { kind: "power-cut" } } };

function wordsOf(calls, root) {
  const opened = new Map();
  return calls.map(({ call, reply }) => {
    if (call.name === "open") opened.set(reply, call.path);
    const paths = [call.path ?? opened.get(call.fd), call.to].filter((path) => typeof path === "string");
    return `${call.name} ${paths.map((path) => relative(root, path)).join(" → ")}`;
  });
}

function placed(scenario, by, decision) {
  const copy = structuredClone(scenario);
  (by ? copy.actors[by[0]][by[1]].decisions : copy.closing).push(decision);
  return copy;
}

function stepsOf({ events, root }, scenario, { after, by, isAt }) {
  if (!by) return [0];
  const [actor, task] = by;
  const { calls = [] } = storyOf(events).history.filter((entry) => entry.actor === actor)[task] ?? {};
  const earliest = scenario.actors[actor][task].decisions.at(-1)?.at ?? -1;
  const steps = wordsOf(calls, root).flatMap((words, at) => (after.test(words) ? [isAt ? at : at + 1] : []));
  return steps.filter((at) => at > earliest);
}

function* runsOf(simulator, scenario, [next, ...rest]) {
  const run = simulator.run(scenario, "memory");
  if (!next) return yield run;
  for (const at of stepsOf(run, scenario, next)) {
    if (next.what.fault?.kind !== "power-cut") {
      yield* runsOf(simulator, placed(scenario, next.by, { at, ...next.what }), rest);
      continue;
    }
    // The choices go round the states that the cut can leave.
    for (let choice = 0, losses = new Set(); ; choice++) {
      const cut = simulator.run(placed(scenario, next.by, { at, fault: { kind: "power-cut", choice } }), "memory");
      const event = cut.events.find(({ fault }) => fault?.kind === "power-cut");
      if (!event || losses.size === losses.add(String(event.lost)).size) break;
      yield cut;
    }
  }
}

/** No run of the trace is a violation. With a `variant`, which has the fault still, some run is. */
export function keepTraces(suite, traces) {
  test.each(Object.entries(traces))("no longer: %s", (_, { start, actors, decisions, variant }) => {
    const tasks = actors.map((commands) => commands.map((command) => ({ command, decisions: [] })));
    const breachesOf = (subject) =>
      [...runsOf(new Simulator(subject, scratch()), { start, actors: tasks, closing: [] }, decisions)].map(
        ({ breach, doubt }) => breach ?? doubt ?? null,
      );
    const breaches = breachesOf(suite);
    expect(breaches.length, "the trace is reached").toBeGreaterThan(0);
    expect(breaches.filter(Boolean)).toEqual([]);
    if (variant) expect(breachesOf(withVariant(suite, variant)).filter(Boolean)).not.toEqual([]);
  });
}
