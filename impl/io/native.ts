import { IS_LINUX } from "./builtins.js";
import { HoldfastError } from "./errors.js";

export function requireSupportedSystem(): void {
  if (IS_LINUX || process.platform === "darwin") return;
  throw new HoldfastError("unsupported", `the checker needs Linux or macOS, and this is ${process.platform}`);
}
