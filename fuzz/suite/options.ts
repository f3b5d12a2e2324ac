/** How far a check goes: its budget and its share. */
import * as v from "valibot";
import { fields, flag, parse, seconds, text, wholeNumber } from "./schema.js";

/** What every kind of search takes. */
export interface Budget {
  /** In seconds. Without `runs`, a suite's random runs go on until it is spent. For exec the default is 600. */
  readonly time?: number | undefined;
  /** For a suite, how many random runs to make besides its other searches. For exec, the most runs in all. */
  readonly runs?: number | undefined;
  /** Go on after a violation, and keep a counterexample for each distinct culprit. */
  readonly all?: boolean | undefined;
  /** Do only part `index` of `count`, counted from 1. */
  readonly shard?: { readonly index: number; readonly count: number } | undefined;
}

export interface CheckOptions extends Budget {
  /** Decides the random runs. The default is 1. */
  readonly seed?: number | undefined;
  /** Also search all of the suite's races to their ends, on all its platforms, and its model alone. */
  readonly exhaustive?: boolean | undefined;
  /** Check the broken variants instead of the implementation. */
  readonly mutants?: boolean | undefined;
  /** With `mutants`, check only the variant of this name. */
  readonly variant?: string | undefined;
}

export interface ExecOptions extends Budget {
  /** How many runs are made at a time: by default one per core, up to 8. */
  readonly workers?: number | undefined;
}

export const OPTIONS = "a mistake in the options";

export const seed = v.pipe(v.number("must be a number"), v.finite("must be a number"));

const budget = {
  time: v.optional(seconds()),
  runs: v.optional(wholeNumber(0)),
  all: v.optional(flag),
  shard: v.optional(
    v.pipe(
      fields({ index: wholeNumber(1), count: wholeNumber(1) }),
      v.check(({ index, count }) => index <= count, "must have an index from 1 to its count"),
    ),
  ),
};

const checkOptions = fields({
  ...budget,
  seed: v.optional(seed),
  exhaustive: v.optional(flag),
  mutants: v.optional(flag),
  variant: v.optional(text),
});

/** All of exec's runs count, so none would check nothing. */
const execOptions = fields({ ...budget, runs: v.optional(wholeNumber(1)), workers: v.optional(wholeNumber(1)) });

export const parseCheckOptions = (given: unknown): CheckOptions => parse(checkOptions, given, OPTIONS);
export const parseExecOptions = (given: unknown): ExecOptions => parse(execOptions, given, OPTIONS);
