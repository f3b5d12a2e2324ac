/** The budget of a search of real processes, and its share. */
import * as v from "valibot";
import { UsageError } from "../suite/suite.js";

export interface ExecOptions {
  /** A budget in seconds: 600 by default. A search that spends it is inconclusive. */
  readonly time?: number | undefined;
  /** A budget in runs. */
  readonly runs?: number | undefined;
  /** How many runs are made at a time: by default one per core, up to 8. */
  readonly workers?: number | undefined;
  /** Go on after a violation, and keep a counterexample for each distinct culprit. */
  readonly all?: boolean | undefined;
  /** Makes only the `index`-th, from 1, of `count` shares of the search. */
  readonly shard?: { readonly index: number; readonly count: number } | undefined;
}

const WHOLE = "must be a whole number from 1";
const whole = v.pipe(v.number(WHOLE), v.integer(WHOLE), v.minValue(1, WHOLE));
const SECONDS = "must be a number of seconds";
const SHARD = "must be { index, count }, with an index from 1 to count";

const schema = v.object(
  {
    time: v.optional(v.pipe(v.number(SECONDS), v.minValue(0, SECONDS))),
    runs: v.optional(whole),
    workers: v.optional(whole),
    all: v.optional(v.boolean("must be true or false")),
    shard: v.optional(
      v.pipe(
        v.object({ index: whole, count: whole }, SHARD),
        v.check(({ index, count }) => index <= count, SHARD),
      ),
    ),
  },
  "must be an object",
);

export function parseOptions(options: unknown): ExecOptions {
  const parsed = v.safeParse(schema, options);
  if (parsed.success) return parsed.output;
  const [issue] = parsed.issues;
  throw new UsageError(`${["options", v.getDotPath(issue) ?? []].flat().join(".")} ${issue.message}`);
}
