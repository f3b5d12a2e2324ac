import { HoldfastError } from "./errors.js";

export function requireSupportedSystem(): void {
  if (process.platform === "linux" || process.platform === "darwin") return;
  throw new HoldfastError("unsupported", `the checker needs Linux or macOS, and this is ${process.platform}`);
}
