/** Which faults can strike a traced call, and how the call is changed to suffer them. */
import { constants as files } from "node:fs";
import { constants } from "node:os";
import type { Errno } from "../../../spec/syscalls.js";
import { effectCanFail, errnosOfEffect, type CallEffect } from "../../suite/faults.js";
import type { Fault } from "../../suite/scenario.js";
import type { Rewrite } from "./linux.js";
import { countPlace, type Request } from "./request.js";

/** The faults that tracing can inject. */
export const EXEC_FAULTS = ["kill", "signal", "error", "sticky-error", "short-write", "power-cut"] as const;

export const lengthOf = ({ extent }: Request): number => extent?.length ?? 0;

/** The row of the table of faults for the few calls whose arguments decide it. */
function effectOf({ effect, label, flags, lock }: Request): CallEffect {
  if (label === "sync" || lock?.action === "unlock") return "certain";
  return label === "fallocate" || (flags & files.O_CREAT) !== 0 ? "make" : effect;
}

export const canFail = (request: Request, errno: Errno): boolean =>
  errno in constants.errno && effectCanFail(effectOf(request), errno);

/** Only a call that looks up a name, or opens something, can be refused in these ways. */
const OF_PATHS: readonly Errno[] = ["EACCES", "EMFILE", "EROFS"];

/** What the call's manual page says that it can give, whatever the files are like. */
export function errnosOf(request: Request): Errno[] {
  const onDescriptor = request.fd >= 0 || request.targets.some(({ via }) => /\/fd\/\d+$/.test(via));
  return errnosOfEffect(effectOf(request), onDescriptor).filter((errno) => !onDescriptor || !OF_PATHS.includes(errno));
}

export const isShort = (fault: Fault | undefined): boolean =>
  fault?.kind === "short-write" || (fault?.kind === "error" && fault.short === true);

/** The errno with which `fault` makes its own call fail. */
export const failureBy = (fault: Fault | undefined): Errno | undefined =>
  fault && "errno" in fault && !isShort(fault) ? fault.errno : undefined;

export const canBeShort = (request: Request): boolean => request.effect === "write" && lengthOf(request) > 1;

/** Undefined if the call is made as it is. */
export function rewriteFor(request: Request, fault: Fault | undefined): Rewrite | undefined {
  const errno = failureBy(fault);
  if (errno) return { name: null, result: -constants.errno[errno as keyof typeof constants.errno] };
  if (!isShort(fault)) return undefined;
  const { name, label, fd, spans, extent } = request;
  const half = Math.floor(lengthOf(request) / 2);
  if (label === "copy") return { args: request.args.with(countPlace(name), BigInt(half)) };
  // A vector becomes a plain write from its first buffer, which leaves the program's memory as it is.
  const { address = 0n, length = 0 } = spans.find((span) => span.length > 0) ?? {};
  const args = [fd, address, Math.min(length, half)];
  return extent?.positioned ? { name: "pwrite64", args: [...args, extent.from] } : { name: "write", args };
}
