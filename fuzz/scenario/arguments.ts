/** The arguments of operations: drawn from the user's arbitraries, made afresh for each call, shrunk, and stored. */
import fc from "fast-check";
import { remembered } from "../base/remembered.js";
import type { Arbitrary } from "../suite/suite.js";

export type { Arbitrary };

/** Plain data stands for itself. Any other value is drawn again from its own seed, and shrunk along the same path. */
export type StoredArgument =
  { readonly value: unknown } | { readonly seed: number; readonly path: readonly number[]; readonly text: string };

/** How many of the values that an arbitrary offers as simpler are tried. */
const SHRINK_LIMIT = 12;
const BIAS = 2;

function isData(value: unknown): boolean {
  if (typeof value === "number") return Number.isFinite(value) && !Object.is(value, -0);
  if (typeof value !== "object") return typeof value === "string" || typeof value === "boolean";
  if (value === null) return true;
  if (Array.isArray(value)) return Array.from(value).every(isData);
  const prototype = Object.getPrototypeOf(value) as object | null;
  const isPlain = prototype === null || Object.getPrototypeOf(prototype) === null;
  return isPlain && Reflect.ownKeys(value).length === Object.keys(value).length && Object.values(value).every(isData);
}

/** Keeps what `generate` gives, since only that can be shrunk. Our fast-check supplies the random numbers alone. */
class Whole extends fc.Arbitrary<fc.Value<unknown>> {
  readonly #make: (random: fc.Random) => fc.Value<unknown>;

  constructor(make: (random: fc.Random) => fc.Value<unknown>) {
    super();
    this.#make = make;
  }

  generate(random: fc.Random): fc.Value<fc.Value<unknown>> {
    return new fc.Value(this.#make(random), undefined);
  }

  canShrinkWithoutContext(_: unknown): _ is fc.Value<unknown> {
    return false;
  }

  shrink(): fc.Stream<fc.Value<fc.Value<unknown>>> {
    return fc.Stream.nil();
  }
}

function* shrinksOf(
  arbitrary: fc.Arbitrary<unknown>,
  { value_, context }: fc.Value<unknown>,
): Generator<fc.Value<unknown>> {
  let count = 0;
  for (const simpler of arbitrary.shrink(value_, context)) {
    yield simpler;
    if (++count === SHRINK_LIMIT) return;
  }
}

function drawn(arbitrary: fc.Arbitrary<unknown>, seed: number, path: readonly number[]): fc.Value<unknown> {
  // Every other value leans towards the edges of its range.
  const whole = new Whole((random) => arbitrary.generate(random, seed % 2 === 0 ? undefined : BIAS));
  const [first] = fc.sample(whole, { seed, numRuns: 1, examples: [] }) as [fc.Value<unknown>];
  return path.reduce((value, choice) => [...shrinksOf(arbitrary, value)][choice] ?? value, first);
}

export interface Argument {
  /** Equal for equal values. */
  readonly text: string;
  readonly stored: StoredArgument;
  /** A copy of its own, which the operation may change. */
  value(): unknown;
  simpler(): Argument[];
}

function dataArgument(text: string, simpler: () => Argument[]): Argument {
  return { text, stored: { value: JSON.parse(text) }, value: (): unknown => JSON.parse(text), simpler };
}

export function drawArgument(given: Arbitrary<unknown>, seed: number, path: readonly number[] = []): Argument {
  const arbitrary = given as fc.Arbitrary<unknown>;
  const first = drawn(arbitrary, seed, path);
  const simpler = (): Argument[] =>
    [...shrinksOf(arbitrary, first)].map((_, choice) => drawArgument(given, seed, [...path, choice]));
  if (isData(first.value)) return dataArgument(JSON.stringify(first.value), simpler);
  const text = fc.stringify(first.value);
  return { text, stored: { seed, path, text }, value: () => drawn(arbitrary, seed, path).value, simpler };
}

/** Undefined if the arbitrary no longer gives that value. */
export function restoreArgument(arbitrary: Arbitrary<unknown>, stored: StoredArgument): Argument | undefined {
  if ("value" in stored) return dataArgument(JSON.stringify(stored.value), () => []);
  const argument = drawArgument(arbitrary, stored.seed, stored.path);
  return argument.text === stored.text ? argument : undefined;
}

/** How many values a sample is chosen from. */
const CANDIDATES = 40;
/** Of the candidates, so many of the shortest are left to choose from, so that a trace is easy to read. */
const SHORT_SHARE = 0.6;

const words = new WeakMap<Argument, ReadonlySet<string>>();
const wordsOf = (argument: Argument): ReadonlySet<string> =>
  remembered(words, argument, () => new Set(argument.text.split(/[{}[\],:]/)));

const shared = (one: Argument, other: Argument): number =>
  [...wordsOf(one)].filter((word) => wordsOf(other).has(word)).length;

/**
 * A few distinct values for the small scenarios. Faults show where operations meet, so the first is much like `like`, if
 * that is given, and the second much like the first, as the same key with a longer value is. The third is unlike both, and
 * the last is the longest.
 */
export function sampleArguments(arbitrary: Arbitrary<unknown>, seed: number, like?: Argument): Argument[] {
  const all = Array.from({ length: CANDIDATES }, (_, index) => drawArgument(arbitrary, (seed + index) | 0));
  const distinct = [...new Map(all.map((one) => [one.text, one])).values()].sort(
    (one, other) => one.text.length - other.text.length,
  );
  // An empty value looks too much like a lost one.
  const isBlank = ({ text }: Argument): boolean => /""|\[\]|\{\}|null|\b0\b/.test(text);
  const short = distinct.slice(0, Math.max(3, Math.ceil(distinct.length * SHORT_SHARE)));
  const pool = [...short.filter((one) => !isBlank(one)), ...short.filter(isBlank)];
  const chosen: Argument[] = [];
  const take = (among: readonly Argument[], score: (one: Argument) => number): Argument | undefined => {
    const left = among.filter((one) => !chosen.includes(one));
    const scores = left.map(score);
    const best = left[scores.indexOf(Math.max(...scores))];
    if (best) chosen.push(best);
    return best;
  };
  const first = take(pool, (one) => (like ? shared(one, like) : 0)) as Argument;
  const second = take(pool, (one) => 2 * shared(one, first) + Number(one.text.length !== first.text.length)) ?? first;
  take([...pool, ...distinct], (one) => -2 * shared(one, second) - shared(one, first));
  take(distinct.slice(-1), () => 0);
  return chosen;
}

/** The same data without one item or field, at any depth. The largest parts go first. */
function* pruned(value: unknown): Generator<unknown> {
  if (typeof value !== "object" || value === null) return;
  const entries = Object.entries(value);
  const rebuilt = (some: [string, unknown][]): unknown =>
    Array.isArray(value) ? some.map(([, item]) => item) : Object.fromEntries(some);
  for (const at of entries.keys()) yield rebuilt(entries.toSpliced(at, 1));
  for (const [at, [key, part]] of entries.entries())
    for (const smaller of pruned(part)) yield rebuilt(entries.with(at, [key, smaller]));
}

/** What the arbitrary could give in place of plain data that it could have given, such as that of a trace. */
export function simplerData(given: Arbitrary<unknown>, value: unknown): unknown[] {
  const arbitrary = given as fc.Arbitrary<unknown>;
  if (!arbitrary.canShrinkWithoutContext(value)) return [];
  const offered = [...shrinksOf(arbitrary, new fc.Value(value, undefined))].map((simpler) => simpler.value);
  return [...[...pruned(value)].filter((one) => arbitrary.canShrinkWithoutContext(one)), ...offered];
}

/** How many values the variations are chosen from, how many there may be, and how many for one field. */
const VARIATIONS = { drawn: 150, kept: 24, perField: 8 };

/** Each field of plain data with its value, as `path=value`. The items of a list share a path, and a list of lists or records has none. */
function settingsIn(value: unknown, path = ""): string[] {
  if (Array.isArray(value) && value.some((item) => typeof item === "object")) return [];
  if (typeof value !== "object" || value === null) return [`${path}=${fc.stringify(value)}`];
  return Object.entries(value).flatMap(([key, field]) =>
    settingsIn(field, Array.isArray(value) ? path : `${path}.${key}`),
  );
}

function simplestWith(argument: Argument, isKept: (one: Argument) => boolean): Argument {
  const simpler = argument.simpler().find(isKept);
  return simpler ? simplestWith(simpler, isKept) : argument;
}

/** The simplest value, and for each value of each field the simplest that has it. So every option is tried by itself. */
export function variationsOf(arbitrary: Arbitrary<unknown>): Argument[] {
  const drawn = Array.from({ length: VARIATIONS.drawn }, (_, index) => drawArgument(arbitrary, 2 * index));
  const settingsOf = (one: Argument): string[] => settingsIn(one.value());
  const fieldOf = (setting: string): string => setting.slice(0, setting.indexOf("="));
  const chosen = [simplestWith(drawn[0] as Argument, () => true)];
  const covered = new Set(chosen.flatMap(settingsOf));
  for (const one of drawn) {
    for (const setting of settingsOf(one)) {
      const isFull = [...covered].filter((other) => fieldOf(other) === fieldOf(setting)).length >= VARIATIONS.perField;
      if (covered.has(setting) || isFull || chosen.length === VARIATIONS.kept) continue;
      chosen.push(simplestWith(one, (simpler) => settingsOf(simpler).includes(setting)));
      for (const own of settingsOf(chosen.at(-1) as Argument)) covered.add(own);
    }
  }
  return [...chosen.slice(0, 1), ...chosen.slice(1).sort((one, other) => one.text.length - other.text.length)];
}
