/** Which faults can strike a traced call, and how the call is changed to suffer them. */
import { constants as files } from "node:fs";
import { constants } from "node:os";
import type { Errno } from "../../spec/syscalls.js";
import type { Fault } from "../suite/scenario.js";
import type { Rewrite } from "./linux.js";
import { countPlace, type Request } from "./request.js";

const NEEDS_SPACE = new Set(["write", "sync", "make", "link", "rename"]);

export const lengthOf = ({ extent }: Request): number => extent?.length ?? 0;

/** As on the simulated disk, a full disk still lets files be read and removed. */
export function canFail({ effect, label, flags, lock }: Request, errno: Errno): boolean {
  if (!(errno in constants.errno)) return false;
  if (errno === "ENOSPC") return NEEDS_SPACE.has(effect) || label === "fallocate" || (flags & files.O_CREAT) !== 0;
  return label !== "sync" && lock?.action !== "unlock";
}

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
