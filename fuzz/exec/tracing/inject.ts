/** Which faults can strike a traced call, and how the call is changed to suffer them. */
import { constants as files } from "node:fs";
import { constants } from "node:os";
import type { Errno } from "../../../spec/syscalls.js";
import { effectCanFail, type CallEffect } from "../../suite/faults.js";
import type { Fault } from "../../suite/scenario.js";
import type { Rewrite } from "./linux.js";
import { countPlace, type Request } from "./request.js";

/** The faults that tracing can inject. */
export const EXEC_FAULTS = ["kill", "error", "sticky-error", "short-write", "power-cut"] as const;

export const lengthOf = ({ extent }: Request): number => extent?.length ?? 0;

/** The row of the table of faults for the few calls whose arguments decide it. */
function effectOf({ effect, label, flags, lock }: Request): CallEffect {
  if (label === "sync" || lock?.action === "unlock") return "certain";
  return label === "fallocate" || (flags & files.O_CREAT) !== 0 ? "make" : effect;
}

export const canFail = (request: Request, errno: Errno): boolean =>
  errno in constants.errno && effectCanFail(effectOf(request), errno);

export const canBeShort = (request: Request): boolean => request.effect === "write" && lengthOf(request) > 1;

export function rewriteFor(request: Request, fault: Fault): Rewrite {
  if ("errno" in fault) return { name: null, result: -constants.errno[fault.errno as keyof typeof constants.errno] };
  const { name, label, fd, spans, extent } = request;
  const half = Math.floor(lengthOf(request) / 2);
  if (label === "copy") return { args: request.args.with(countPlace(name), BigInt(half)) };
  // A vector becomes a plain write from its first buffer, which leaves the program's memory as it is.
  const { address = 0n, length = 0 } = spans.find((span) => span.length > 0) ?? {};
  const args = [fd, address, Math.min(length, half)];
  return extent?.positioned ? { name: "pwrite64", args: [...args, extent.from] } : { name: "write", args };
}
