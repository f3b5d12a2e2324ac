/** The commands of a suite that lists its operations: a few that every start meets, drawn ones, and simpler ones. */
import fc from "fast-check";
import { UsageError } from "../base/errors.js";
import { remembered } from "../base/remembered.js";
import { commandOf, parseCommand } from "../suite/commands.js";
import { operationsFrom, startOf, type Operations, type Suite, type Workload } from "../suite/suite.js";
import { simplerData, variationsOf, type Argument } from "./arguments.js";

function commandWith(name: string, { stored, text }: Argument): string {
  const isRecord = "value" in stored && Object.getPrototypeOf(stored.value ?? 0) === Object.prototype;
  if (isRecord) return commandOf(name, stored.value as object);
  throw new UsageError(
    `a mistake in the suite: operations.${name}.args must give objects of JSON data, and gave ${text}`,
  );
}

const sampled = new WeakMap<Operations, readonly string[]>();

/** Each operation in its simplest form comes first, so that a counterexample has an option only if it needs one. */
function samplesOf(operations: Operations): readonly string[] {
  return remembered(sampled, operations, () => {
    const all = Object.entries(operations).map(([name, { args }]) =>
      args ? variationsOf(args).map((one) => commandWith(name, one)) : [name],
    );
    return [...all.flatMap((own) => own.slice(0, 1)), ...all.flatMap((own) => own.slice(1))];
  });
}

export const simplestOf = (operations: Operations, name: string): string =>
  samplesOf(operations)[Object.keys(operations).indexOf(name)] as string;

export function commandsFrom(suite: Workload, start: string): readonly string[] {
  const operations = operationsFrom(suite, start);
  return operations ? samplesOf(operations) : (startOf(suite, start).commands ?? suite.commands ?? []);
}

/** The samples make operations meet, and new values reach what those do not. */
export function drawnCommands(suite: Workload, start: string): fc.Arbitrary<string> {
  const samples = fc.constantFrom(...commandsFrom(suite, start));
  const drawn = Object.entries(operationsFrom(suite, start) ?? {}).map(([name, { args }]) =>
    args ? (args as fc.Arbitrary<object>).map((value) => commandOf(name, value)) : fc.constant(name),
  );
  if (drawn.length === 0) return samples;
  return startOf(suite, start).alone ? fc.oneof(...drawn) : fc.oneof(samples, fc.oneof(...drawn));
}

export function isAllowed(suite: Workload, start: string, command: string): boolean {
  const operations = operationsFrom(suite, start);
  return operations
    ? Object.hasOwn(operations, parseCommand(command).name)
    : commandsFrom(suite, start).includes(command);
}

/** What to try in place of `command`, in a counterexample. */
export function* simplerCommands(suite: Workload, start: string, command: string): Generator<string> {
  const operations = operationsFrom(suite, start);
  if (operations === undefined) return yield* commandsFrom(suite, start);
  const { name, args } = parseCommand(command);
  const arbitrary = operations[name]?.args;
  for (const simpler of arbitrary ? simplerData(arbitrary, args) : []) yield commandOf(name, simpler as object);
  yield* commandsFrom(suite, start).slice(0, Object.keys(operations).length);
}

/** What a rival of the sweep runs after it has acted. */
export function lookFrom(suite: Suite, start: string): string | undefined {
  const { closing = suite.closing } = startOf(suite, start);
  const look = suite.sweep?.look;
  return look !== undefined && [...closing, ...commandsFrom(suite, start)].includes(look) ? look : closing[0];
}
