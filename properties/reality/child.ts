/** A real process that carries out operations through the shipped drivers, and signals itself when told to. */
import type { OperationError } from "../../fuzz/suite/events.js";
import { lackingErrno } from "../../fuzz/suite/faults.js";
import { withVariant } from "../../fuzz/suite/suite.js";
import { drive, driveSync } from "../../impl/runtime/entry.js";
import { HoldfastError } from "../../impl/sys/errors.js";
import { Failure, type CallName, type Op } from "../../spec/syscalls.js";
import { loadSuite } from "../suites.js";
import { instead, pretend, tamper } from "../tamper.js";
import { moveClock, timesOf } from "./clock.js";

const DAWDLE_MS = 3;

export interface Assignment {
  readonly operation: unknown;
  readonly root: string;
  /** The path of the shared clock. */
  readonly clock: string;
  readonly lacks: readonly CallName[];
  readonly driver: "sync" | "async";
  readonly timeoutMs: number;
  /** Sent to this process before that step. */
  readonly signal?: { readonly name: "SIGKILL" | "SIGSTOP"; readonly step: number } | undefined;
  /** Before that step the process sleeps a little, which widens the races. */
  readonly dawdleAt?: number | undefined;
}

export type Answer = { readonly result: unknown } | { readonly error: OperationError };

const [located = "", variant] = process.argv.slice(2);
const loading = loadSuite(located).then((suite) => (variant === undefined ? suite : withVariant(suite, variant)));

async function carryOut({
  operation,
  root,
  clock,
  lacks,
  driver,
  timeoutMs,
  signal,
  dawdleAt,
}: Assignment): Promise<Answer> {
  let step = 0;
  let sleptMs = 0;
  const op: Op<unknown> = tamper((await loading).perform(operation, root), (call) => {
    if (step === signal?.step) process.kill(process.pid, signal.name);
    if (step++ === dawdleAt) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, DAWDLE_MS);
    if (call.name === "now") return pretend(timesOf(clock).at(-1));
    if (call.name === "monotonic") return pretend(sleptMs);
    if (call.name === "sleep") {
      moveClock(clock, call.ms);
      sleptMs += call.ms;
      return instead({ name: "sleep", ms: Math.min(call.ms, DAWDLE_MS) });
    }
    return lacks.includes(call.name) ? pretend(new Failure(lackingErrno(call.name))) : undefined;
  });
  try {
    return { result: driver === "sync" ? driveSync(op, { timeoutMs }) : await drive(op, { timeoutMs }) };
  } catch (error) {
    const { code, applied } = error instanceof HoldfastError ? error : { code: "crash", applied: "maybe" as const };
    return { error: { code, applied, message: String(error) } };
  }
}

process.on("message", (assignment: Assignment) => void carryOut(assignment).then((answer) => process.send?.(answer)));
await loading;
process.send?.("ready");
