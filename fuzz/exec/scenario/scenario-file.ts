/** The scenario file of `holdfast-check exec`. Every complaint about one names the field. */
import { basename } from "node:path";
import * as v from "valibot";
import { requireSerialActors } from "../../oracle/serial-specification.js";
import { acceptances } from "../../scenario/conditions.js";
import { conditionFields, durable, faultsOf, listOf, onlyFields, parse, seconds, text } from "../../suite/schema.js";
import { EXEC_FAULTS } from "../tracing/inject.js";

/** Linux takes no longer argument. */
const COMMAND_LIMIT_BYTES = 128 * 1024 - 1;

const shellText = v.pipe(
  v.string("must be a shell command, as one string"),
  v.excludes("\0", "must not hold a NUL character"),
  v.maxBytes(COMMAND_LIMIT_BYTES, "is longer than Linux allows: put it in a script"),
);
const command = v.pipe(shellText, v.regex(/\S/, "must not be empty"));

const shared = {
  ...conditionFields(EXEC_FAULTS, ["weakest", "ordered"]),
  accept: v.optional(acceptances, []),
  patience: v.optional(seconds(0, 3600), 3),
  timeout: v.optional(seconds(0.1, 3600), 20),
  description: v.optional(text),
  format: v.optional(v.literal(1, "must be 1: this release reads no other")),
};

const scripted = onlyFields({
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
  durable,
  ...shared,
});

const race = onlyFields({
  start: v.string("must be the name of a start"),
  actors: listOf(listOf(v.string("must be the name of an operation"), "operations"), "actors"),
  faults: v.optional(faultsOf(EXEC_FAULTS)),
});
const modelled = onlyFields({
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

export function parseScenario(path: string, json: unknown, models: ScenarioFile["models"] = {}): ScenarioFile {
  const hasModel = typeof json === "object" && json !== null && ("model" in json || "races" in json);
  const content = parse<ScriptedScenario | ModelledScenario>(hasModel ? modelled : scripted, json, path);
  if ("actors" in content && content.verify === undefined) requireSerialActors(path, content.actors.length);
  return { path, name: basename(path, ".json"), content, models };
}
