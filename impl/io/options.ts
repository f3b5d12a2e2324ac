import { badInput } from "./errors.js";

/** Options that every operation takes. */
export interface Options {
  /** `"power"`, the default, survives a power cut. `"process"` skips the syncs and survives only a kill. */
  readonly durability?: "power" | "process" | undefined;
  /** How long to wait for a lock before failing with `busy`. The default is 10,000; 0 tries once. */
  readonly timeoutMs?: number | undefined;
}

export interface AsyncOptions extends Options {
  /** Ends a wait, or an operation that has not reached its commit point, with the code `aborted`. */
  readonly signal?: AbortSignal | undefined;
}

export interface Settings {
  readonly durable: boolean;
  readonly timeoutMs: number;
}

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A promise that was not awaited, a map or a signal is an object, but has none of the fields that were meant. */
const lookalike = (value: object): string | undefined =>
  /Promise|Map|AbortSignal/.exec((value as { [Symbol.toStringTag]: string })[Symbol.toStringTag])?.[0];

const TYPES = {
  string: ["a string", (value) => typeof value === "string"],
  number: ["a number", (value) => typeof value === "number" && !Number.isNaN(value)],
  duration: ["a number, 0 or more", (value) => typeof value === "number" && value >= 0],
  boolean: ["true or false", (value) => typeof value === "boolean"],
  function: ["a function", (value) => typeof value === "function"],
  object: ["an object", (value) => isObject(value) && !lookalike(value)],
  path: ["a path", (value) => typeof value === "string" || (isObject(value) && typeof value["href"] === "string")],
  // Null is how `fetch` says "no signal".
  signal: [
    "an AbortSignal",
    (value) => value === null || (isObject(value) && "aborted" in value && "addEventListener" in value),
  ],
} satisfies Record<string, [string, (value: unknown) => boolean]>;

/** The name of a type, or a list of the strings allowed. */
export type ValueType = keyof typeof TYPES | readonly string[];
/** The type of each option of a function, besides those that every operation takes. */
export type OptionTypes = Readonly<Record<string, ValueType>>;

const COMMON: OptionTypes = { durability: ["power", "process"], timeoutMs: "duration", signal: "signal" };

/** Names a wrong value in a message, briefly and without running any of its code. */
export function shown(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  if (typeof value === "function") return "a function";
  return Array.isArray(value) ? "a list" : isObject(value) ? (lookalike(value) ?? "an object") : String(value);
}

/** Fails with `bad-input` unless `value`, which the message calls `name`, has this type. */
export function requireType(name: string, value: unknown, type: ValueType): void {
  if (typeof type === "string" ? TYPES[type][1](value) : type.includes(value as string)) return;
  const wanted = typeof type === "string" ? TYPES[type][0] : type.map(shown).join(" or ");
  throw badInput(`${name} must be ${wanted}, not ${shown(value)}`);
}

/** Checks the type of each option that is given. Options that we do not know are left alone. */
export function checkOptions(options: unknown, types: OptionTypes): void {
  requireType("the options", options, "object");
  for (const name in types) {
    const value = (options as Record<string, unknown>)[name];
    if (value !== undefined) requireType(name, value, types[name] as ValueType);
  }
}

export function settingsOf(options: Options = {}): Settings {
  checkOptions(options, COMMON);
  return { durable: options.durability !== "process", timeoutMs: options.timeoutMs ?? 10_000 };
}
