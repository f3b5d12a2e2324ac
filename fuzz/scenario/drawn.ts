/** The larger scripts, which fast-check draws. */
import fc from "fast-check";
import { drawArgument } from "./arguments.js";
import { faultOf, isRace, type Condition } from "./conditions.js";
import type { ScriptForm, Invocation, Script } from "./script.js";
import type { Material } from "./small.js";

/** Values that have come before make operations meet, and new ones reach what those do not. */
export function invocations(samples: Material["samples"]): fc.Arbitrary<Invocation> {
  return fc.tuple(fc.constantFrom(...samples), fc.nat(), fc.boolean()).map(([own, seed, isNew]) => {
    const sample = own[seed % own.length] as Invocation;
    const { operation } = sample;
    return isNew && operation.args ? { operation, args: drawArgument(operation.args, seed) } : sample;
  });
}

type Shape = readonly [form: ScriptForm, processes: readonly [number, number], operations: readonly [number, number]];

function shapesOf(condition: Condition): Shape[] {
  if (condition === "overlap")
    return [
      ["together", [1, 1], [2, 3]],
      ["staggered", [1, 1], [2, 3]],
    ];
  if (!isRace(condition))
    return [
      ["in turn", [1, 1], [2, 4]],
      ["in turn", [2, 2], [1, 2]],
    ];
  const racing: Shape[] = [
    ["race", [2, 2], [1, 2]],
    ["race", [3, 3], [1, 1]],
  ];
  return faultOf(condition) === "kill" ? [...racing, ["after a death", [3, 3], [1, 1]]] : racing;
}

function scripts(condition: Condition, { samples, situations }: Material): fc.Arbitrary<Script> {
  const between = <T>(item: fc.Arbitrary<T>, [minLength, maxLength]: readonly [number, number]): fc.Arbitrary<T[]> =>
    fc.array(item, { minLength, maxLength, size: "max" });
  const invocation = invocations(samples);
  const history = fc
    .tuple(fc.constantFrom([], ...situations.map((one) => one.history)), between(invocation, [0, 6]))
    .map((parts) => parts.flat());
  const shaped = ([form, processes, operations]: Shape): fc.Arbitrary<Script> =>
    fc.record({
      history,
      processes: between(between(invocation, operations), processes),
      form: fc.constant(form),
      after: between(invocation, [0, 1]),
    });
  return fc.oneof(...shapesOf(condition).map(shaped));
}

/** The same seed gives the same scripts. */
export function* drawnScripts(
  condition: Condition,
  material: Material,
  seed: number,
  count: number,
): Generator<Script> {
  const arbitrary = scripts(condition, material);
  for (let index = 0; index < count; index++)
    yield* fc.sample(arbitrary, {
      seed: (Math.imul(seed, 0x9e3779b1) + index) | 0,
      numRuns: 1,
      unbiased: true,
      examples: [],
    });
}
