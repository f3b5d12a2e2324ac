/** Readies a user's suite for a check. What only a call can show of its mistakes becomes a usage error too. */
import { inspect } from "node:util";
import { UsageError } from "../base/errors.js";
import { simplestOf } from "../scenario/commands.js";
import { parseCommand } from "../suite/commands.js";
import { startOf, type Suite } from "../suite/suite.js";
import { requireSuite } from "../suite/validate.js";

const OUTCOME_FIELDS = ["next", "result", "durable", "then"];

const mistake = (what: string): UsageError => new UsageError(`a mistake in the suite: ${what}`);
const shown = (value: unknown): string => inspect(value, { breakLength: Infinity, maxStringLength: 80 });

/** Its errors say which of the suite's functions threw, where, and for what. */
function named<Args extends unknown[], Result>(
  name: string,
  own: (...args: Args) => Result,
  given: (...args: Args) => unknown[],
): (...args: Args) => Result {
  return (...args) => {
    try {
      return own(...args);
    } catch (error) {
      const place = /\n\s+(at .*)/.exec(String((Object(error) as Error).stack))?.[1];
      throw mistake(
        `${name}(${given(...args)
          .map(shown)
          .join(", ")}) threw ${String(error)}${place ? `, ${place}` : ""}`,
      );
    }
  };
}

function guardedModel({ model }: Suite): Suite["model"] {
  const step = named("model.step", model.step.bind(model), (state, operation) => [state, operation]);
  return {
    ...(model.afterPowerCut && { afterPowerCut: model.afterPowerCut.bind(model) }),
    step(state, operation, now) {
      const given: unknown = step(state, operation, now);
      if (!(Symbol.iterator in Object(given)))
        throw mistake(`model.step must return a list of outcomes, and returned ${shown(given)}`);
      const outcomes = [...(given as Iterable<object>)];
      for (const outcome of outcomes) {
        const fields = Object.keys(Object(outcome));
        if (fields.includes("next") && fields.every((field) => OUTCOME_FIELDS.includes(field))) continue;
        throw mistake(`an outcome has next, and result and durable or else then. model.step gave ${shown(outcome)}`);
      }
      return outcomes as never;
    },
  };
}

/** A bare name takes the simplest arguments of its operation. */
function completed(suite: Suite, where: string, start: string | undefined, commands: readonly string[]): string[] {
  if (start !== undefined && startOf(suite, start).commands) return [...commands];
  const starts = [...(start === undefined ? [] : [startOf(suite, start)]), suite, ...Object.values(suite.starts)];
  return commands.map((command) => {
    const { name } = parseCommand(command);
    const operations = starts.find((one) => Object.hasOwn(one.operations ?? {}, name))?.operations;
    if (operations === undefined) throw mistake(`${where} names "${name}", which is none of its operations`);
    return name === command ? simplestOf(operations, name) : command;
  });
}

function withArguments(suite: Suite): Partial<Suite> {
  if (!suite.operations) return {};
  const starts = Object.entries(suite.starts).map(([name, start]) => [
    name,
    start.closing ? { ...start, closing: completed(suite, `starts.${name}.closing`, name, start.closing) } : start,
  ]);
  const races = suite.races?.map((race, at) => ({
    ...race,
    actors: race.actors.map((program) => completed(suite, `races[${at}]`, race.start, program)),
  }));
  return {
    closing: completed(suite, "closing", undefined, suite.closing),
    starts: Object.fromEntries(starts) as Suite["starts"],
    ...(races && { races }),
  };
}

/** `expectation` opens the message when `given` is hardly a suite at all. */
export function guardedSuite(given: unknown, expectation?: string): Suite {
  const suite = requireSuite(given, expectation);
  const blame = named("blame", suite.blame.bind(suite), ({ operation, result }) => [{ operation, result }]);
  return {
    ...suite,
    ...withArguments(suite),
    model: guardedModel(suite),
    bind: named("bind", suite.bind.bind(suite), (name, { args }) => [name, { args }]),
    blame(mismatch) {
      const id = blame(mismatch);
      if (Object.hasOwn(suite.spec.invariants, id)) return id;
      throw mistake(`blame gave ${shown(id)}, which spec.invariants does not have`);
    },
  };
}
