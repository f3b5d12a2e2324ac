/**
 * The one way in. Every public function of every protocol passes through {@link enter} or {@link enterSync}, which
 * check its options, fix its paths, order it among the calls on its file, and make each failure a `HoldfastError`.
 */
import { run } from "./async-driver.js";
import { HoldfastError } from "./errors.js";
import { checkOptions, settingsOf, type AsyncOptions, type OptionTypes } from "./options.js";
import type { Request } from "./request.js";
import { runSync } from "./sync-driver.js";

export { requireType, type OptionTypes } from "./options.js";
export type { Follower, Request, TakeFollowers } from "./request.js";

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

/**
 * `prepare` runs at once, before anything is queued. It checks the arguments, and reads all that may change later:
 * the working folder, the environment and the caller's objects.
 */
export async function enter<T>(options: AsyncOptions, types: OptionTypes, prepare: () => Request<T>): Promise<T> {
  const settings = settingsOf(options);
  return run(checked(options, types, prepare), settings, options.signal);
}

/** Like {@link enter}, blocking the thread. */
export function enterSync<T>(options: AsyncOptions, types: OptionTypes, prepare: () => Request<T>): T {
  const settings = settingsOf(options);
  return runSync(checked(options, types, prepare), settings);
}
