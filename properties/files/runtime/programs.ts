/** Draws the programs of one process: a few tasks, whose calls have further calls inside their callbacks. */
import fc from "fast-check";
import type { Program, Step } from "../../../model/runtime.js";

/** Left out, unless one draw in `rarity` has it. */
const sometimes = <T>(rarity: number, ...values: T[]): fc.Arbitrary<T | undefined> =>
  fc.oneof(
    { weight: rarity - 1, arbitrary: fc.constant(undefined) },
    { weight: 1, arbitrary: fc.constantFrom(...values) },
  );

/** A record that holds only the fields which were not left out, so that a trace is short. */
function sparse<T>(fields: Record<string, fc.Arbitrary<unknown>>): fc.Arbitrary<T> {
  const blank = Object.fromEntries(Object.keys(fields).map((name) => [name, undefined]));
  return fc.record(fields, { noNullPrototype: true }).map(
    (all) => Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined)) as T,
    (given) => ({ ...blank, ...(given as object) }),
  );
}

function steps(depth: number): fc.Arbitrary<Step[]> {
  const common = {
    file: sometimes(3, "other", "alias", "alias"),
    sync: sometimes(6, true),
    loose: sometimes(2, true),
    abort: sometimes(7, 0, 1, 2, 3, 5),
    timeoutMs: sometimes(14, 0),
  };
  const inside: Record<string, fc.Arbitrary<unknown>> = depth === 0
    ? {}
    : { inside: fc.option(steps(depth - 1), { nil: undefined, freq: 2 }) };
  const changing = { ...common, durability: sometimes(10, "process"), large: sometimes(16, true) };
  const of = (
    call: Step["call"],
    weight: number,
    fields: Record<string, fc.Arbitrary<unknown>> = {},
  ): fc.WeightedArbitrary<Step> => ({
    weight,
    arbitrary: sparse({ call: fc.constant(call), ...fields }),
  });
  const step = fc.oneof(
    of("update", 10, { ...changing, does: sometimes(4, "nothing", "throws") }),
    of("write", 6, changing),
    of("write", 1, {
      ...changing,
      sync: fc.constant(undefined),
      takes: fc.constant("async"),
      does: sometimes(3, "throws"),
    }),
    of("update", 4, {
      ...changing,
      takes: sometimes(1, "async", "promise"),
      does: sometimes(5, "nothing", "throws"),
      ...inside,
    }),
    of("withLock", 8, { ...common, takes: sometimes(1, "async"), does: sometimes(8, "throws"), ...inside }),
    of("lock", 3, { ...common, ...inside }),
    of("pause", 4),
    of("isLocked", 1, { file: common.file, sync: common.sync }),
    ...(depth === 0 ? [] : [of("burst", 1)]),
  );
  return fc.array(step, { minLength: 1, maxLength: 3 });
}

export const programs = sparse<Program>({
  tasks: fc.array(steps(2), { minLength: 1, maxLength: 3 }),
  pool: fc.nat(9999),
  failing: fc.oneof({ weight: 4, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary: fc.nat(40) }),
  rival: sometimes<unknown>(4, true, "commits"),
  addon: sometimes(8, false),
  absent: sometimes(3, true),
});
