/** Step numbers shift with the code, so these replays find each saved fault by the call that came just before it. */
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { Simulator } from "../../../fuzz/engine/run.js";
import { scratch } from "../../tests/support/index.js";
import suite from "../suite.js";

const FOLDER = join(import.meta.dirname, "../traces");

test.each(readdirSync(FOLDER))("%s is reached, and no state that its power cut can leave is a violation", (file) => {
  const { scenario, steps } = JSON.parse(readFileSync(join(FOLDER, file), "utf8"));
  const simulator = new Simulator(suite, scratch());
  const lastCalls = steps.filter((_, index) => /^\w: (KILLED|POWER CUT)/.test(steps[index + 1]));
  const actors = [];
  const run = () => simulator.run({ ...scenario, actors }, "memory");

  for (const [actor, [{ command, decisions }]] of scenario.actors.entries()) {
    actors.push([{ command, decisions: [] }]);
    const { events, root } = run();
    const calls = events.flatMap((event) => (event.type === "call" && event.actor === actor ? [event.call] : []));
    const words = calls.map(
      ({ name, path = root, to = root }) => `${name} ${relative(root, path)} → ${relative(root, to)}`,
    );
    const at = words.lastIndexOf(lastCalls[actor].slice("A: ".length)) + 1;
    expect(at, lastCalls[actor]).toBeGreaterThan(0);
    actors[actor][0].decisions = [{ at, fault: decisions[0].fault }];
  }

  const [cut] = actors.at(-1)[0].decisions;
  const losses = new Set();
  for (let choice = 0; choice < 64; choice++) {
    cut.fault = { kind: "power-cut", choice };
    const { breach, events } = run();
    expect(breach).toBeNull();
    losses.add(String(events.find(({ fault }) => fault?.kind === "power-cut").lost));
  }
  // Some states lose the last call and some keep it, and the choices have gone round them all.
  expect(losses.size).toBeGreaterThan(1);
  expect(losses.size).toBeLessThan(64);
});
