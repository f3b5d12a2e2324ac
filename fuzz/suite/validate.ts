/** A mistake in a suite is a usage error. Left alone, it would show up as a violation or a crash. */
import { types } from "node:util";
import * as v from "valibot";
import { BACK_ENDS } from "../../spec/back-ends.js";
import { UsageError } from "../base/errors.js";
import { DISK_PROFILES } from "../disk/profiles.js";
import { SUITE_FAULTS } from "./scenario.js";
import { faultsOf, fields, flag, oneOf, onlyFields, parse, text, wholeNumber, type Field } from "./schema.js";
import type { Suite } from "./suite.js";

const REQUIRED = ["spec", "model", "starts", "bind", "perform", "closing", "blame", "progress"] as const;

const synchronous = (message: string): v.GenericSchema =>
  v.pipe(
    v.function("must be a function"),
    v.check((given) => !types.isAsyncFunction(given), message),
  );
const plain = synchronous("must not be async");
const generator = synchronous(
  "must be a generator (function*), and not async. To check code that calls node:fs itself, use checkModule",
);
const names = v.array(text, "must be a list of names");
const anything = v.optional(v.unknown());
const kinds = faultsOf(SUITE_FAULTS);
const table = (value: Field<unknown>): Field<object> => v.record(v.string(), value, "must be an object");
const arbitrary = v.custom(
  (given) => typeof (Object(given) as { generate?: unknown }).generate === "function",
  "must be a fast-check arbitrary, such as fc.record({ key: fc.string() })",
);
const operations = v.optional(
  v.record(
    v.pipe(v.string(), v.regex(/^[^()[\]→]+$/, "is no name for an operation: it must have no brackets or arrows")),
    onlyFields({ args: v.optional(arbitrary) }),
    "must be an object",
  ),
);
const disk = v.optional(oneOf(DISK_PROFILES));
const backEnds = Object.keys(BACK_ENDS);
const backEnd = v.optional(oneOf(backEnds));
const platforms = [...new Set([...backEnds, ...DISK_PROFILES])];

const race = onlyFields({
  start: v.string("must be the name of a start"),
  actors: v.pipe(v.array(names, "must be a list of programs"), v.maxLength(25, "must have at most 25 programs")),
  faults: wholeNumber(0),
  kinds,
  preemptions: v.optional(wholeNumber(0)),
  quick: v.optional(flag),
  disk,
  backEnd,
});

const suiteSchema = onlyFields({
  spec: fields({ name: text, invariants: table(v.unknown()) }),
  model: fields({ step: plain, afterPowerCut: v.optional(plain) }),
  starts: v.pipe(
    table(
      onlyFields({
        ...{ state: v.unknown(), files: anything, snapshot: anything, image: anything, lacks: v.optional(names) },
        ...{ now: v.optional(v.number("must be a number")), users: v.optional(flag) },
        ...{ setup: v.optional(generator), commands: v.optional(names), closing: v.optional(names), disk, backEnd },
        ...{
          operations,
          faults: v.optional(kinds),
          reach: v.optional(wholeNumber(0)),
          repeats: v.optional(wholeNumber(0, 999)),
          alone: v.optional(wholeNumber(1)),
        },
      }),
    ),
    v.check((starts) => Object.keys(starts).length > 0, "must have at least one start"),
  ),
  operations,
  commands: v.optional(names),
  closing: names,
  bind: plain,
  perform: generator,
  blame: plain,
  isForeign: v.optional(plain),
  progress: v.string("must be the name of an invariant"),
  durability: v.optional(text),
  exclusion: v.optional(text),
  sweep: anything,
  sources: anything,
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
  pauseMs: v.optional(v.pipe(v.number("must be a number"), v.minValue(0, "must not be negative"))),
  runs: v.optional(wholeNumber(0)),
  actorLimit: v.optional(wholeNumber(1, 25)),
  realFolderOnly: v.optional(flag),
  repeatablePrograms: v.optional(flag),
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

/** `expectation` opens the message when `given` is hardly a suite at all. */
export function requireSuite(given: unknown, expectation = "check needs a suite"): Suite {
  const suite = Object(given) as Partial<Suite>;
  const missing: string[] = REQUIRED.filter((field) => suite[field] === undefined);
  if (!suite.operations && !suite.commands) missing.push("operations");
  if (missing.length > 0) throw new UsageError(`${expectation}; it lacks ${missing.join(", ")}`);
  parse(suiteSchema, given, "a mistake in the suite");
  if (suite.operations && (suite.commands || suite.realFolderOnly)) {
    const other = suite.commands ? "commands" : "realFolderOnly, which needs commands";
    throw new UsageError(`a mistake in the suite: it has both operations and ${other}`);
  }
  return given as Suite;
}
