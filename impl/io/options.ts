import { HoldfastError } from "./errors.js";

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

export function settingsOf({ durability = "power", timeoutMs = 10_000 }: Options = {}): Settings {
  if (durability !== "power" && durability !== "process") {
    throw new HoldfastError("bad-input", `durability must be "power" or "process", not ${JSON.stringify(durability)}`);
  }
  if (typeof timeoutMs !== "number" || !(timeoutMs >= 0)) {
    throw new HoldfastError("bad-input", `timeoutMs must be a number, 0 or more, not ${String(timeoutMs)}`);
  }
  return { durable: durability === "power", timeoutMs };
}
