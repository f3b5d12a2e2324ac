/** The options of `checkModule` as they are used. Every complaint about them names the field. */
import { basename, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import * as v from "valibot";
import { UsageError } from "../base/errors.js";
import { DISK_PROFILES, type DiskProfile } from "../disk/profiles.js";
import { requireSerialActors } from "../oracle/serial-specification.js";
import { acceptances, CONDITION_FAULTS, STANDARD_FAULTS, type Acceptance } from "../scenario/conditions.js";
import type { Invocation, Operation } from "../scenario/script.js";
import { OPTIONS, seed } from "../suite/options.js";
import { badField, conditionFields, durable, faultsOf, flag, listOf, onlyFields, parse } from "../suite/schema.js";
import { seconds, text, wholeNumber, type Field } from "../suite/schema.js";
import { filesOf, loadingFields } from "./load/options.js";
import type { ModuleFault, ModuleFunction, ModuleModel, ModuleOptions } from "./options.js";
import { placeOf, type TestPlace } from "./test-place.js";

type Functions = Pick<ModuleOptions<unknown, unknown>, "open" | "close" | "setup" | "recover" | "verify" | "failed">;

export interface ModulePlan extends Functions {
  readonly module: string;
  readonly stubs: Readonly<Record<string, string>>;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Those that were listed, or else the functions of the actors. */
  readonly operations: readonly Operation[];
  /** Undefined if the checker writes the scenarios. */
  readonly actors: readonly (readonly Invocation[])[] | undefined;
  readonly model: ModuleModel<unknown> | undefined;
  readonly accept: readonly Acceptance[];
  /** None if `faultLimit` is 0. */
  readonly faults: readonly ModuleFault[];
  readonly faultLimit: number;
  readonly disk: DiskProfile;
  readonly durable: boolean;
  readonly time: number;
  /** The units of work that a condition does beyond its verdict. */
  readonly work: number;
  readonly runs: number;
  readonly seed: number;
  readonly all: boolean;
  readonly exhaustive: boolean;
  readonly name: string;
  readonly test: TestPlace | undefined;
  readonly traces: string | false;
  readonly replay: string | undefined;
}

const DEFAULT_SECONDS = 60;
export const DEFAULT_WORK = 3000;
const DEFAULT_RUNS = 100;
const OPERATION_LIMIT = 64;

const action = v.function("must be a function, such as (module, dir) => module.save(dir)");
const file = v.pipe(
  v.union([v.string(), v.instance(URL)], "must be a path or a URL"),
  v.check((given) => given !== "" && (typeof given === "string" || given.protocol === "file:"), "must name a file"),
  v.transform((given) => (given instanceof URL || given.startsWith("file:") ? fileURLToPath(given) : resolve(given))),
);

const isFunction = (value: unknown): boolean => typeof value === "function";
const arbitrary = v.custom<Operation["args"]>(
  (given) => isFunction(Object(given).generate) && isFunction(Object(given).shrink),
  "must be a fast-check arbitrary, such as fc.nat() or fc.record({ key: fc.string() })",
);
const withArguments = onlyFields({
  args: v.optional(arbitrary),
  run: v.function("must be a function, such as (module, dir, args) => module.put(dir, args)"),
});
const operation = v.lazy((given) => (typeof given === "object" && given !== null ? withArguments : action));

const NO_OPERATIONS = "must be an object of functions, such as { save: (module, dir) => module.save(dir) }";
const operations = v.pipe(
  v.custom<Record<string, unknown>>((given) => !Array.isArray(given), NO_OPERATIONS),
  v.record(v.pipe(text, v.notValue("recover", "has the name that a model knows recover by")), operation, NO_OPERATIONS),
  v.minEntries(1, "must not be empty"),
  v.maxEntries(OPERATION_LIMIT, `may list at most ${OPERATION_LIMIT}`),
);

/** It is kept as it is, since its functions may be methods. */
const model = v.pipe(
  v.custom<ModuleModel<unknown>>(
    (given) => isFunction(Object(given).step),
    "must have a function step(state, operation)",
  ),
  v.check((given) => "initial" in given, "must have initial, the state after setup"),
);

const actor = v.lazy((given): Field<unknown> => (Array.isArray(given) ? listOf(action, "functions") : action));

const schema = onlyFields({
  ...loadingFields,
  open: v.optional(action),
  close: v.optional(action),
  setup: v.optional(action),
  operations: v.optional(operations),
  actors: v.optional(listOf(actor, "functions")),
  recover: v.optional(action),
  model: v.optional(model),
  verify: v.optional(v.function("must be a function that throws if a run is wrong")),
  failed: v.optional(v.function("must be a function, such as (result) => result === false")),
  accept: v.optional(acceptances, []),
  ...conditionFields<ModuleFault, DiskProfile>(CONDITION_FAULTS, DISK_PROFILES),
  faults: v.optional(faultsOf(CONDITION_FAULTS), [...STANDARD_FAULTS]),
  durable,
  time: v.optional(seconds()),
  work: v.optional(v.union([wholeNumber(0), v.literal(Infinity)], "must be a whole number, or Infinity")),
  runs: v.optional(wholeNumber(0), DEFAULT_RUNS),
  seed: v.optional(seed, 1),
  exhaustive: v.optional(flag, false),
  all: v.optional(flag, false),
  name: v.optional(v.pipe(text, v.nonEmpty("must not be empty"))),
  traces: v.optional(v.union([v.string(), v.literal(false)], "must be a folder or false"), "holdfast-traces"),
  replay: v.optional(file),
});

export const badOption = (field: string, complaint: string): UsageError => badField(OPTIONS, field, complaint);

/** As the user would point to it in the options. */
export const actorAt = (index: number): string => `actors[${index}]`;

function invocationsOf(given: unknown, index: number): Invocation[] {
  const named = (name: string, run: ModuleFunction<unknown>): Invocation => ({
    operation: { name, run: (opened, dir) => run(opened, dir) },
  });
  if (!Array.isArray(given)) return [named(actorAt(index), given as ModuleFunction<unknown>)];
  return given.map((run: ModuleFunction<unknown>, part) => named(`${actorAt(index)}[${part}]`, run));
}

export function planOf(options: unknown): ModulePlan {
  const given = parse(schema, options, OPTIONS);
  if ((given.actors === undefined) === (given.operations === undefined))
    throw new UsageError(`${OPTIONS}: give either "operations", for which the checker writes scenarios, or "actors"`);
  if (given.verify === undefined) requireSerialActors(OPTIONS, given.actors?.length ?? 0);
  else if (given.verify.length > 1) {
    throw badOption(
      "verify",
      "gets one argument, { results, recovered }, and no folder: read what it needs in recover",
    );
  }
  const actors = given.actors?.map(invocationsOf);
  const listed = Object.entries(given.operations ?? {}).map(([name, one]): Operation =>
    typeof one === "function" ? { name, run: one } : { name, ...one },
  );
  const time = given.time ?? (given.exhaustive ? Infinity : DEFAULT_SECONDS);
  const asksForMore =
    time > DEFAULT_SECONDS || given.runs > DEFAULT_RUNS || given.faultLimit > 1 || given.exhaustive || given.all;
  return {
    ...given,
    ...filesOf(given),
    operations: actors?.flat().map((one) => one.operation) ?? listed,
    actors,
    model: given.model,
    failed: given.failed as ModulePlan["failed"],
    faults: given.faultLimit === 0 ? [] : given.faults,
    time,
    work: given.work ?? (actors || asksForMore ? Infinity : DEFAULT_WORK),
    name: given.name ?? basename(given.module),
    test: placeOf(options),
    replay: given.replay,
  };
}
