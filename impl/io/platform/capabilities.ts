import { POSIX_CAPABILITIES } from "../../../spec/back-ends.js";
import type { Capability } from "../../../spec/syscalls.js";
import { IS_WINDOWS } from "../builtins.js";
import { native } from "./native/index.js";

/** Loads the addon only for a capability that depends on it. */
export function can(capability: Capability): boolean {
  return !IS_WINDOWS && (POSIX_CAPABILITIES.includes(capability) || native() !== null);
}
