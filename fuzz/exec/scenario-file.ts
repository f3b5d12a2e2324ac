/** The scenario file of `holdfast-check exec`. Every complaint about one names the field. */
import { basename } from "node:path";
import * as v from "valibot";
import { SERIAL_ACTOR_LIMIT } from "../oracle/serial.js";
import type { FaultKind } from "../suite/scenario.js";
import { UsageError } from "../suite/suite.js";

const ACTOR_LIMIT = 16;
/** Linux takes no longer argument. */
const COMMAND_LIMIT_BYTES = 128 * 1024 - 1;

export const FAULTS: Readonly<Record<string, FaultKind>> = {
  kill: "kill",
  error: "error",
  "sticky-error": "sticky-error",
  "short-write": "short-write",
  "power-cut": "power-cut",
};

const squashed = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, "");
const kindOf = (name: string): FaultKind | undefined =>
  Object.entries(FAULTS).find(([known]) => squashed(known) === squashed(name))?.[1];

const shellText = v.pipe(
  v.string("must be a shell command, as one string"),
  v.excludes("\0", "must not hold a NUL character"),
  v.maxBytes(COMMAND_LIMIT_BYTES, "is longer than Linux allows: put it in a script"),
);
const command = v.pipe(shellText, v.regex(/\S/, "must not be empty"));
const listOf = <Item extends v.GenericSchema>(
  item: Item,
  what: string,
): v.GenericSchema<unknown, v.InferOutput<Item>[]> =>
  v.pipe(
    v.array(item, `must be a list of ${what}`),
    v.minLength(1, "must not be empty"),
    v.maxLength(ACTOR_LIMIT, `may list at most ${ACTOR_LIMIT}`),
  );

const notAFault = ({ received }: { received: string }): string =>
  `is ${received}, and must be one of ${Object.keys(FAULTS).join(", ")}`;
const faults = v.pipe(
  v.array(
    v.pipe(
      v.string(notAFault),
      v.check((name) => kindOf(name) !== undefined, notAFault),
    ),
    'must be a list, such as ["kill"] or []',
  ),
  v.transform((names) => [...new Set(names.flatMap((name) => kindOf(name) ?? []))]),
);
const between = (least: number, most: number, what: string): v.GenericSchema<number> => {
  const message = `must be ${what} from ${least} to ${most}`;
  return v.pipe(v.number(message), v.minValue(least, message), v.maxValue(most, message));
};

function fields<Entries extends v.ObjectEntries>(
  entries: Entries,
): v.GenericSchema<unknown, v.InferOutput<v.ObjectSchema<Entries, undefined>>> {
  const unknown = `is not a field here. The fields are ${Object.keys(entries).join(", ")}`;
  // A misspelt field is named before the one that it leaves missing.
  return v.pipe(
    v.custom<object>(
      (value) => typeof value === "object" && value !== null && !Array.isArray(value),
      "must be a JSON object",
    ),
    v.record(v.picklist(Object.keys(entries), unknown), v.unknown()),
    v.object(entries, "is missing"),
  );
}

const notADisk = ({ received }: { received: string }): string => `is ${received}, and must be "weakest" or "ordered"`;

const shared = {
  faults: v.optional(faults, []),
  faultLimit: v.optional(v.pipe(between(0, 8, "a whole number"), v.integer("must be a whole number")), 1),
  disk: v.optional(
    v.pipe(v.string(notADisk), v.trim(), v.toLowerCase(), v.picklist(["weakest", "ordered"], notADisk)),
    "weakest",
  ),
  patience: v.optional(between(0, 3600, "a number of seconds"), 3),
  timeout: v.optional(between(0.1, 3600, "a number of seconds"), 20),
  description: v.optional(v.string("must be text")),
  format: v.optional(v.literal(1, "must be 1: this release reads no other")),
};

const scripted = fields({
  from: v.optional(
    v.pipe(
      v.string("must be the path of a folder"),
      v.nonEmpty("must not be empty"),
      v.excludes("\0", "must not hold a NUL character"),
    ),
  ),
  setup: v.optional(shellText, ""),
  actors: listOf(command, "shell commands"),
  recover: v.optional(command),
  verify: v.optional(command),
  durable: v.optional(v.boolean("must be true or false"), true),
  ...shared,
});

const race = fields({
  start: v.string("must be the name of a start"),
  actors: listOf(listOf(v.string("must be the name of an operation"), "operations"), "actors"),
  faults: v.optional(faults),
});
const modelled = fields({
  model: v.string("must be the name of a model"),
  program: command,
  races: listOf(race, "races"),
  ...shared,
});

export type ScriptedScenario = v.InferOutput<typeof scripted>;
export type ModelledScenario = v.InferOutput<typeof modelled>;

/** A scenario file that has been read. Plain data, so that it can pass between threads. */
export interface ScenarioFile {
  /** Absolute. */
  readonly path: string;
  /** How a report names it. */
  readonly name: string;
  readonly content: ScriptedScenario | ModelledScenario;
  /** For each model that a scenario may name, the URL of a module that exports `modelled`. */
  readonly models: Readonly<Record<string, string>>;
}

export const badField = (path: string, field: string, complaint: string): UsageError =>
  new UsageError(`${path}: "${field}" ${complaint}`);

export function parseScenario(path: string, json: unknown, models: ScenarioFile["models"] = {}): ScenarioFile {
  const hasModel = typeof json === "object" && json !== null && ("model" in json || "races" in json);
  const parsed = v.safeParse(hasModel ? modelled : scripted, json, { abortEarly: true });
  if (parsed.success) {
    const content = parsed.output;
    if ("actors" in content && content.verify === undefined && content.actors.length > SERIAL_ACTOR_LIMIT) {
      throw badField(
        path,
        "verify",
        `is needed with more than ${SERIAL_ACTOR_LIMIT} actors, whose serial orders are too many to run`,
      );
    }
    return { path, name: basename(path, ".json"), content, models };
  }
  const [{ message, path: keys = [] }] = parsed.issues;
  const field = keys.map(({ key }) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("");
  throw field === "" ? new UsageError(`${path} ${message}`) : badField(path, field.slice(1), message);
}
