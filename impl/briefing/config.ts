import type { Schema } from "../../spec/schema.js";
import { inside } from "../durable/names.js";
import { fits, isObject } from "../durable/schema.js";
import { requireType } from "../runtime/entry.js";
import { hindsightHome, readText, type Environment } from "./local-files.js";
import { pluginFolderIn, pluginListPath } from "./plugin.js";

const BANK_FIELDS = ["agent", "project", "session", "channel", "user"];
const USUAL_FIELDS = ["agent", "project"];

/** The keys are the original's. */
export interface Config {
  readonly memoryOrientationEnabled: boolean;
  readonly memoryOrientationModel: string;
  readonly memoryOrientationCadenceHours: number;
  /** Carried for callers. The hook does not use it. */
  readonly memoryOrientationReinjectTurns: number;
  readonly injectDirectives: boolean;
  /** Empty if there is none, as are the token and the prefix. */
  readonly hindsightApiUrl: string;
  readonly hindsightApiToken: string;
  readonly apiPort: number;
  readonly bankId: string;
  readonly bankIdPrefix: string;
  readonly dynamicBankId: boolean;
  readonly dynamicBankGranularity: readonly string[];
  readonly agentName: string;
  readonly resolveWorktrees: boolean;
  readonly directoryBankMap: Readonly<Record<string, string>>;
}

export interface LoadedConfig {
  /** A value that is not valid has its default here. */
  readonly config: Config;
  /** What was wrong, by file and key. Values are left out, since one of them is a secret. */
  readonly problems: readonly string[];
  /** False if a file or value has the wrong shape, so that we cannot tell what was meant. */
  readonly usable: boolean;
}

interface Kind<T> {
  readonly wanted: string;
  readonly schema: Schema;
  /** Given a value that fits the schema. Undefined if it is still not valid. */
  readonly parse: (value: unknown) => T | undefined;
  /** Undefined for a variable that is to be ignored. */
  readonly fromEnv: (text: string) => unknown;
}

const flag: Kind<boolean> = {
  wanted: "true or false",
  schema: { type: ["boolean", "string"], pattern: "^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee])$" },
  parse: (value) => /^t/i.test(`${value}`),
  fromEnv: (text) => /^(true|1|yes)$/i.test(text),
};

const number = (wanted: string, isValid: (value: number) => boolean): Kind<number> => ({
  wanted,
  schema: { type: ["number", "string"], pattern: "^\\s*-?[0-9]+(\\.[0-9]+)?\\s*$" },
  parse: (value) => (isValid(Number(value)) ? Number(value) : undefined),
  fromEnv: (text) => (/^\s*[+-]?\d+\s*$/.test(text) ? Number(text) : undefined),
});

const text: Kind<string> = {
  wanted: "text on one line",
  schema: { type: "string" },
  parse: (value) => (typeof value === "string" && !/\p{Cc}/u.test(value.trim()) ? value.trim() : undefined),
  fromEnv: (value) => value,
};

/** As in the plugin, anything but a list with something in it means the default. */
const bankFields: Kind<readonly string[]> = {
  wanted: "a list",
  schema: {},
  parse: (value) =>
    Array.isArray(value) && value.length > 0
      ? value.map((field) => (typeof field === "string" ? field : ""))
      : USUAL_FIELDS,
  fromEnv: () => undefined,
};

const bankMap: Kind<Config["directoryBankMap"]> = {
  wanted: "an object that gives each folder a bank's id",
  schema: { type: "object" },
  parse(value) {
    const entries = Object.entries(value as object).flatMap(([path, bank]) =>
      bank === null ? [] : [[path, text.parse(bank)]],
    );
    return entries.every(([, bank]) => bank !== undefined) ? Object.fromEntries(entries) : undefined;
  },
  fromEnv: () => undefined,
};

const port = number("a port", (value) => Number.isInteger(value) && value > 0 && value < 2 ** 16);

type Setting<T> = readonly [kind: Kind<T>, fallback: T, variable?: string];

export const SETTINGS: { readonly [Key in keyof Config]: Setting<Config[Key]> } = {
  memoryOrientationEnabled: [flag, false, "HINDSIGHT_ORIENTATION_ENABLED"],
  memoryOrientationModel: [text, "orientation", "HINDSIGHT_ORIENTATION_MODEL"],
  memoryOrientationCadenceHours: [
    number("a number of hours", Number.isFinite),
    48,
    "HINDSIGHT_ORIENTATION_CADENCE_HOURS",
  ],
  memoryOrientationReinjectTurns: [
    number("a whole number", Number.isInteger),
    0,
    "HINDSIGHT_ORIENTATION_REINJECT_TURNS",
  ],
  injectDirectives: [flag, true, "HINDSIGHT_INJECT_DIRECTIVES"],
  hindsightApiUrl: [text, "", "HINDSIGHT_API_URL"],
  hindsightApiToken: [text, "", "HINDSIGHT_API_TOKEN"],
  apiPort: [port, 9077, "HINDSIGHT_API_PORT"],
  bankId: [text, "claude-code", "HINDSIGHT_BANK_ID"],
  bankIdPrefix: [text, ""],
  dynamicBankId: [flag, false, "HINDSIGHT_DYNAMIC_BANK_ID"],
  dynamicBankGranularity: [bankFields, USUAL_FIELDS],
  agentName: [text, "claude-code", "HINDSIGHT_AGENT_NAME"],
  resolveWorktrees: [flag, true],
  directoryBankMap: [bankMap, {}],
};

/**
 * Merges the defaults, the plugin's `settings.json`, `~/.hindsight/claude-code.json` and the environment.
 *
 * @throws {@link HoldfastError}
 * - `bad-input` if `env` is not an object.
 *
 * A bad file or value is listed in `problems` instead.
 * @example
 * ```ts
 * const { config, problems } = loadConfig();
 * ```
 * @see [The manual](../../docs/briefing.md#the-library) and [the specification](../../docs/spec/briefing.md)
 */
export function loadConfig(env: Environment = process.env): LoadedConfig {
  requireType("env", env, "object");
  const problems: string[] = [];
  let usable = true;
  const reject = (problem: string): void => {
    problems.push(problem);
    usable = false;
  };

  function readJson(path: string): unknown {
    try {
      return JSON.parse(readText(path) ?? "{}");
    } catch (error) {
      // The parser's message quotes the file, which may hold the token.
      problems.push(
        `${path} is skipped: ${error instanceof SyntaxError ? "it is not JSON" : (error as Error).message}`,
      );
      return {};
    }
  }

  function readLayer(path: string): Record<string, unknown> {
    const fields = readJson(path);
    if (isObject(fields)) return fields;
    reject(`${path} must hold a JSON object`);
    return {};
  }

  // Only a hook that a plugin declares is given that variable.
  const root = env["CLAUDE_PLUGIN_ROOT"] || pluginFolderIn(readJson(pluginListPath(env)));
  const paths = [...(root ? [inside(root, "settings.json")] : []), inside(hindsightHome(env), "claude-code.json")];
  const layers = paths.map((path) => ({ path, fields: readLayer(path) }));

  function resolve(key: string, [kind, fallback, variable]: Setting<unknown>): unknown {
    const given = layers.map(({ path, fields }) => ({ source: `${key} in ${path}`, value: fields[key] }));
    if (variable && env[variable] !== undefined) given.push({ source: variable, value: kind.fromEnv(env[variable]) });
    const winner = given.findLast(({ value }) => value !== undefined && value !== null);
    if (winner === undefined) return fallback;
    const value = fits(kind.schema, winner.value) ? kind.parse(winner.value) : undefined;
    if (value === undefined) reject(`${winner.source} must be ${kind.wanted}`);
    if (typeof value === "number" && value < 0) problems.push(`${winner.source} is negative, so it is ${fallback}`);
    // The plugin puts an empty name into a bank's id as it is.
    const meansDefault =
      value === undefined || (value === "" && key !== "agentName") || (typeof value === "number" && value <= 0);
    return meansDefault ? fallback : value;
  }

  const entries = Object.entries(SETTINGS).map(([key, setting]) => [key, resolve(key, setting)]);
  const config = Object.fromEntries(entries) as Config;
  if (config.dynamicBankId && !config.dynamicBankGranularity.every((field) => BANK_FIELDS.includes(field))) {
    problems.push(`a field of dynamicBankGranularity is none of ${BANK_FIELDS.join(", ")}, so its value is "unknown"`);
  }
  return { config, problems, usable };
}
