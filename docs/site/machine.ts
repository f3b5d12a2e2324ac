/** A model's explored transitions, reduced to a state machine that is small enough to draw. */
import { describeValue } from "../../fuzz/report/trace.js";
import { commandsFrom } from "../../fuzz/scenario/commands.js";
import { modelTransitions, type Transition } from "../../fuzz/search/model-search.js";
import { mixedStarts } from "../../fuzz/search/random.js";
import type { Suite } from "../../fuzz/suite/suite.js";
import { describeField, fieldsOf, shapesOf, uncounted, type Shape } from "./shapes.js";

const STATE_LIMIT = 10;
/** A detail is a field inside another, or one that no step changes. It is shown only in a picture with room to spare. */
const DETAIL_STATE_LIMIT = 7;
const ARROW_LIMIT = 26;
const WIDER_TRANSITION_LIMIT = 20_000;

export interface Arrow<State = number> {
  readonly from: State;
  readonly operation: string;
  /** What it returns, or the step that it goes on with. */
  readonly outcome: string;
  readonly to: State;
}

export interface Machine {
  /** Each state's fields, and whether some start of the suite is in it. */
  readonly states: readonly { readonly fields: readonly string[]; readonly isStart: boolean }[];
  readonly steps: readonly Arrow[];
  /** Fields that would have made the picture too large. */
  readonly omitted: readonly string[];
}

const unique = <T>(values: readonly T[]): T[] => [...new Map(values.map((one) => [JSON.stringify(one), one])).values()];

const everyCommandOf = (suite: Suite): string[] =>
  unique(mixedStarts(suite).flatMap((start) => commandsFrom(suite, start)));

export const nameOf = (operation: unknown): string => String(Object(operation).op ?? describeValue(operation));

/** A result keeps its flags and words. Of any other field, it says only that it is there. */
function describeResult(result: unknown, shape: Shape): string {
  if (typeof result !== "object" || result === null || Array.isArray(result)) {
    return typeof result === "boolean" ? String(result) : describeField("", shape.get(""));
  }
  const fields = Object.entries(result).map(([name, value]) =>
    typeof value === "boolean" ? `${name}: ${value}` : describeField(name, shape.get(name)),
  );
  return fields.join(", ") || "nothing";
}

/**
 * What the checker explores, and then the nearest transitions of all commands from each start. A start may allow
 * only a few commands, which would make its state look like a dead end.
 */
function* transitionsOf(suite: Suite): Generator<Transition> {
  yield* modelTransitions(suite);
  const commands = unique([...everyCommandOf(suite), ...(suite.races ?? []).flatMap(({ actors }) => actors.flat())]);
  for (const state of unique(Object.values(suite.starts).map(({ state }) => state))) {
    let count = 0;
    for (const transition of modelTransitions({ ...suite, starts: { start: { state, commands } } })) {
      if (count++ === WIDER_TRANSITION_LIMIT) break;
      yield transition;
    }
  }
}

/** Every distinct step, between states as JSON texts. */
function explore(suite: Suite): Arrow<string>[] {
  const found = new Map<string, Arrow<string> & { readonly returns: boolean; readonly durable: boolean }>();
  for (const { before, operation, outcome } of transitionsOf(suite)) {
    // What the suite does beside an intruder is no step of the model.
    if (Object(operation).exposed) continue;
    const step = {
      from: JSON.stringify(before),
      operation: nameOf(operation),
      outcome: "then" in outcome ? nameOf(outcome.then) : JSON.stringify(outcome.result ?? null),
      to: JSON.stringify(outcome.next),
      returns: !("then" in outcome),
      durable: "durable" in outcome && outcome.durable === true,
    };
    found.set(Object.values(step).join("\n"), step);
  }
  const steps = [...found.values()];
  const results = shapesOf(new Set(steps.flatMap(({ returns, outcome }) => (returns ? [outcome] : []))));
  const described = new Map([...results].map(([json, shape]) => [json, describeResult(JSON.parse(json), shape)]));
  return steps.map(({ returns, durable, outcome, ...step }) => ({
    ...step,
    outcome: returns ? `${described.get(outcome)}${durable ? " (durable)" : ""}` : `goes on with ${outcome}`,
  }));
}

/** The fields to show, each with whether it tells the lengths of lists apart. */
type View = ReadonlyMap<string, boolean>;

const wordsIn = (view: View, shape: Shape): (string | undefined)[] =>
  [...view].map(([field, counted]) => (counted ? shape.get(field) : uncounted(shape.get(field))));

/** Takes each field, and then each length, if it tells states apart and the picture stays within its limits. */
function chooseView(
  shapes: ReadonlyMap<string, Shape>,
  steps: readonly Arrow<string>[],
  drawn: readonly string[],
): [View, string[]] {
  const fields = fieldsOf([...shapes.values()]);
  const changing = fields.filter((field) =>
    steps.some(({ from, to }) => shapes.get(from)?.get(field) !== shapes.get(to)?.get(field)),
  );
  const omitted: string[] = [];
  let view: View = new Map();
  let size = 1;
  const attempt = (field: string, counted: boolean, limit: number): void => {
    const finer = new Map(view).set(field, counted);
    const keys = new Map([...shapes].map(([json, shape]) => [json, wordsIn(finer, shape).join()]));
    const states = new Set(keys.values()).size;
    const moves = steps.filter(({ from, to }) => keys.get(from) !== keys.get(to));
    const arrows = new Set(moves.map(({ from, to }) => `${keys.get(from)}>${keys.get(to)}`)).size;
    if (states === size) return;
    if (view.size === 0 || (states <= limit && arrows <= ARROW_LIMIT)) [view, size] = [finer, states];
    else if (!counted && !omitted.some((outer) => `${field}.`.startsWith(`${outer}.`))) omitted.push(field);
  };
  for (const field of drawn) attempt(field, false, STATE_LIMIT);
  const details: string[] = [];
  for (const field of fields) {
    if (!changing.includes(field) || changing.some((outer) => field.startsWith(`${outer}.`))) details.push(field);
    else attempt(field, false, STATE_LIMIT);
  }
  for (const field of view.keys()) attempt(field, true, STATE_LIMIT);
  for (const field of details) attempt(field, false, DETAIL_STATE_LIMIT);
  return [view, omitted];
}

export function machineOf(suite: Suite, drawn: readonly string[] = []): Machine {
  const explored = explore(suite);
  const starts = Object.values(suite.starts).map(({ state }) => JSON.stringify(state));
  const shapes = shapesOf(new Set([...starts, ...explored.flatMap(({ from, to }) => [from, to])]));
  const [view, omitted] = chooseView(shapes, explored, drawn);
  const fields = [...view.keys()];
  const absent = fields.map((field) => ([...shapes.values()].some((one) => one.get(field) === "yes") ? "no" : "none"));
  const describe = (shape: Shape): string[] =>
    wordsIn(view, shape).map((word, index) => describeField(fields[index] ?? "", word ?? absent[index]));
  const described = new Map([...shapes].map(([json, shape]) => [json, describe(shape).join("\n")]));
  const states = [...new Set(described.values())];
  const numberOf = (json: string): number => states.indexOf(described.get(json) ?? "");
  return {
    states: states.map((text, index) => ({ fields: text.split("\n"), isStart: starts.map(numberOf).includes(index) })),
    steps: unique(explored.map((step) => ({ ...step, from: numberOf(step.from), to: numberOf(step.to) }))),
    omitted,
  };
}
