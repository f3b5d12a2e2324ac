import { BACK_ENDS } from "../../../spec/back-ends.js";
import type { Capability } from "../../../spec/syscalls.js";
import { addon } from "./addon.js";

/** Loads the addon only for a capability that depends on it. */
export function can(capability: Capability): boolean {
  if (process.platform === "win32") return BACK_ENDS.windows.can[capability];
  return BACK_ENDS["no-addon"].can[capability] || addon() !== null;
}
