/**
 * The one way in. Every public function of every protocol passes through {@link enter} or {@link enterSync}, which
 * check its options, fix its paths, order it among the calls on its file, and make each failure a `HoldfastError`.
 */
import type { Op } from "../../spec/syscalls.js";
import { shared } from "../sys/builtins.js";
import { DEFAULTS } from "../sys/driver.js";
import { badInput, HoldfastError, lookalike, shown } from "../sys/errors.js";
import { perform, type Settings } from "../sys/perform.js";
import { operationOf, type Request } from "./request.js";
import { runSync } from "./sync-driver.js";
import { run } from "./task.js";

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

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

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
  return { durable: options.durability !== "process", timeoutMs: options.timeoutMs ?? DEFAULTS.timeoutMs };
}

/** Checks the options and runs `prepare`. A public function that touches no file needs only this. */
export function checked<T>(options: object, types: OptionTypes, prepare: () => T): T {
  try {
    checkOptions(options, types);
    return prepare();
  } catch (cause) {
    if (cause instanceof HoldfastError) throw cause;
    const reason = cause instanceof Error ? cause.message : String(cause);
    throw new HoldfastError("bad-input", `an argument cannot be used: ${reason}`, { cause });
  }
}

/** For the length of one public call, the checker may take the driver's place here. Keep these names in a copy. */
export interface Seam {
  take?: ((work: { begin(): Op<unknown>; settings: Settings; perform: typeof perform }) => unknown) | undefined;
}

const seam = shared<Seam>("seam", () => ({}));

const handedOver = <T>(settings: Settings, request: () => Request<T>): T =>
  seam.take?.({ begin: () => operationOf(request(), () => []), settings, perform }) as T;

/**
 * `prepare` runs at once, before anything is queued. It checks the arguments, and reads all that may change later:
 * the working folder, the environment and the caller's objects.
 */
export async function enter<T>(options: AsyncOptions, types: OptionTypes, prepare: () => Request<T>): Promise<T> {
  const settings = settingsOf(options);
  const request = (): Request<T> => checked(options, types, prepare);
  return seam.take ? handedOver(settings, request) : run(request(), settings, options.signal);
}

/** Like {@link enter}, blocking the thread. */
export function enterSync<T>(options: AsyncOptions, types: OptionTypes, prepare: () => Request<T>): T {
  const settings = settingsOf(options);
  const request = (): Request<T> => checked(options, types, prepare);
  return seam.take ? handedOver(settings, request) : runSync(request(), settings);
}

/**
 * Runs an operation on the real filesystem. It is not ordered among other calls on its files.
 *
 * @throws `HoldfastError` if the operation fails. What a callback of `sys.invoke` throws passes through.
 * @example
 * ```ts
 * const names = await drive(sys.readdir("/srv/state"));
 * ```
 * @see [The checker](../../docs/checker.md)
 */
export function drive<T>(op: Op<T>, options: AsyncOptions = {}): Promise<T> {
  return enter(options, {}, () => ({ op }));
}

/**
 * Like {@link drive}, blocking the thread.
 *
 * @throws `HoldfastError` if the operation fails. What a callback of `sys.invoke` throws passes through.
 * @example
 * ```ts
 * const names = driveSync(sys.readdir("/srv/state"));
 * ```
 * @see [The checker](../../docs/checker.md)
 */
export function driveSync<T>(op: Op<T>, options: Options = {}): T {
  return enterSync(options, {}, () => ({ op }));
}
