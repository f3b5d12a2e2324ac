/** The faults that the search should try at a step. */
import { constants } from "node:os";
import { plainFaults, PROCESS_FAULTS } from "../../suite/faults.js";
import type { Fault, FaultKind } from "../../suite/scenario.js";
import { errnosOf } from "../tracing/inject.js";
import { dispositionOf } from "../tracing/proc.js";
import type { Waiter } from "./patience.js";

/** Not all of them need fit the call. */
export function candidatesAt({ running, strand }: Waiter, kinds: readonly FaultKind[]): Fault[] {
  const errors = (strand.next ? errnosOf(strand.next.request) : []).map((errno): Fault => ({ kind: "error", errno }));
  const others = plainFaults().filter(({ kind }) => kind !== "error" && (kind !== "kill" || running.changed));
  return [...others, ...errors, ...PROCESS_FAULTS].filter(({ kind }) => kinds.includes(kind));
}

/** Whether some process of the actor has its own way with the signal. If none has, it is only a kill. */
export function isHandled({ running }: Waiter, fault: Fault): boolean {
  if (fault.kind !== "signal") return false;
  const pids = new Set([...running.started.job.threads].map(({ pid }) => pid));
  return [...pids].some((pid) => dispositionOf(pid, constants.signals[fault.signal]) !== "default");
}
