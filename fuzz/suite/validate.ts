/** A mistake in a suite or in the options is a usage error. Left alone, it would show up as a violation or a crash. */
import { types } from "node:util";
import * as v from "valibot";
import { BACK_ENDS } from "../../spec/back-ends.js";
import { DISK_PROFILES } from "../disk/profiles.js";
import { FAULT_KINDS } from "./scenario.js";
import { UsageError, type Suite } from "./suite.js";

const REQUIRED = ["spec", "model", "starts", "commands", "bind", "perform", "closing", "blame", "progress"] as const;

const synchronous = (message: string): v.GenericSchema =>
  v.pipe(
    v.function("must be a function"),
    v.check((given) => !types.isAsyncFunction(given), message),
  );
const plain = synchronous("must not be async");
const generator = synchronous(
  "must be a generator (function*), and not async. To check code that calls node:fs itself, use checkModule",
);
const whole = (least: number): v.GenericSchema => {
  const message = `must be a whole number, ${least} or more`;
  return v.pipe(v.number(message), v.safeInteger(message), v.minValue(least, message));
};
const amount = v.pipe(v.number("must be a number"), v.minValue(0, "must not be negative"));
const names = v.array(v.string("must be a string"), "must be a list of names");
const kinds = v.array(v.picklist(FAULT_KINDS, `must be one of ${FAULT_KINDS.join(", ")}`), "must be a list");
const fields = <Entries extends v.ObjectEntries>(entries: Entries): v.GenericSchema =>
  v.object(entries, (issue) => (issue.input === undefined ? "is missing" : "must be an object"));
const table = (value: v.GenericSchema): v.GenericSchema => v.record(v.string(), value, "must be an object");
const flag = v.optional(v.boolean("must be true or false"));

const disk = v.optional(v.picklist(DISK_PROFILES, `must be one of ${DISK_PROFILES.join(", ")}`));

const backEnds = Object.keys(BACK_ENDS);
const backEnd = v.optional(v.picklist(backEnds, `must be one of ${backEnds.join(", ")}`));
const platforms = [...new Set([...backEnds, ...DISK_PROFILES])];

const race = fields({
  start: v.string("must be the name of a start"),
  actors: v.pipe(v.array(names, "must be a list of programs"), v.maxLength(25, "must have at most 25 programs")),
  faults: whole(0),
  kinds,
  preemptions: v.optional(whole(0)),
  quick: flag,
  disk,
  backEnd,
});

const suiteSchema = fields({
  spec: fields({ name: v.string("must be a string"), invariants: table(v.unknown()) }),
  model: fields({ step: plain, afterPowerCut: v.optional(plain) }),
  starts: v.pipe(
    table(
      fields({ setup: v.optional(generator), commands: v.optional(names), closing: v.optional(names), disk, backEnd }),
    ),
    v.check((starts) => Object.keys(starts as object).length > 0, "must have at least one start"),
  ),
  commands: names,
  closing: names,
  bind: plain,
  perform: generator,
  blame: plain,
  progress: v.string("must be the name of an invariant"),
  watch: v.optional(plain),
  atEnd: v.optional(plain),
  laws: v.optional(table(plain)),
  witnesses: v.optional(table(fields({ reached: plain }))),
  variants: v.optional(table(fields({ perform: v.optional(generator) }))),
  races: v.optional(v.array(race, "must be a list")),
  probes: v.optional(
    table(
      fields({
        invariant: v.string("must be the name of an invariant"),
        run: generator,
        setup: v.optional(generator),
        kept: v.optional(v.custom(types.isRegExp, "must be a regular expression")),
      }),
    ),
  ),
  faults: v.optional(kinds),
  clockJumpsMs: v.optional(v.array(v.number("must be a number"), "must be a list")),
  pauseMs: v.optional(amount),
  runs: v.optional(whole(0)),
  actorLimit: v.optional(v.pipe(whole(1) as v.GenericSchema<number>, v.maxValue(25, "must be at most 25"))),
  realFolderOnly: flag,
  disk,
  backEnd,
  platforms: v.optional(
    v.record(
      v.picklist(platforms, `is no platform: they are ${platforms.join(", ")}`),
      fields({ quick: v.optional(names), adapt: v.optional(plain) }),
      "must be an object",
    ),
  ),
});

const optionsSchema = fields({
  seed: v.optional(v.pipe(v.number("must be a number"), v.finite("must be a number"))),
  runs: v.optional(amount),
  time: v.optional(amount),
  exhaustive: flag,
  mutants: flag,
  all: flag,
  variant: v.optional(v.string("must be a string")),
  shard: v.optional(
    v.pipe(
      v.object({ index: v.number(), count: v.number() }, "must be { index, count }"),
      v.check(({ index, count }) => index >= 1 && index <= count, "must have an index from 1 to its count"),
    ),
  ),
});

function requireFit(schema: v.GenericSchema, given: unknown, owner: string): void {
  const [issue] = v.safeParse(schema, given, { abortEarly: true }).issues ?? [];
  if (issue) throw new UsageError(`${owner}: ${v.getDotPath(issue) ?? "it"} ${issue.message}`);
}

/** `expectation` opens the message when `given` is hardly a suite at all. */
export function requireSuite(given: unknown, expectation = "check needs a suite"): Suite {
  const missing = REQUIRED.filter((field) => (given as Partial<Suite> | undefined)?.[field] === undefined);
  if (missing.length > 0) throw new UsageError(`${expectation}; it lacks ${missing.join(", ")}`);
  requireFit(suiteSchema, given, "a mistake in the suite");
  return given as Suite;
}

export function requireOptions(given: unknown): void {
  requireFit(optionsSchema, given, "a mistake in the options");
}
