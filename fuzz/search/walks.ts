/** Long runs without faults. Each keeps to a few operations, so that those build on each other's results. */
import fc from "fast-check";
import { commandsFrom } from "../scenario/commands.js";
import { parseCommand } from "../suite/commands.js";
import { task, type Scenario } from "../suite/scenario.js";
import type { Suite } from "../suite/suite.js";

const OPERATIONS = { fewest: 3, most: 4 };
const LENGTH = 12;
/** A straggler stops before a step below this, while another actor runs several commands. */
const STEP_LIMIT = 60;
const OVERTAKING = { minLength: 2, maxLength: 4 };

export function walks(suite: Suite, start: string): fc.Arbitrary<Scenario> {
  const commands = commandsFrom(suite, start);
  const nameOf = (command: string): string => parseCommand(command).name;
  const names = [...new Set(commands.map(nameOf))];
  const [minLength, maxLength] = [Math.min(OPERATIONS.fewest, names.length), Math.min(OPERATIONS.most, names.length)];
  return fc.shuffledSubarray(names, { minLength, maxLength }).chain((chosen) => {
    const command = fc.oneof(
      ...chosen.map((name) => fc.constantFrom(...commands.filter((one) => nameOf(one) === name))),
    );
    const straggler = fc.record({
      index: fc.nat(LENGTH - 1),
      at: fc.integer({ min: 1, max: STEP_LIMIT }),
      others: fc.array(command, OVERTAKING),
    });
    const mayRace = (suite.actorLimit ?? 2) > 1 && !suite.realFolderOnly;
    return fc
      .tuple(
        fc.array(command, { minLength: LENGTH, maxLength: LENGTH }),
        mayRace ? fc.option(straggler, { freq: 2 }) : fc.constant(null),
      )
      .map(([own, pause]) => {
        const tasks = own.map((one, index) =>
          index === pause?.index ? task(one, { at: pause.at, switchTo: 1 }) : task(one),
        );
        return { start, actors: pause ? [tasks, pause.others.map((one) => task(one))] : [tasks], closing: [] };
      });
  });
}
