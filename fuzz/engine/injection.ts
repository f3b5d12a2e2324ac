/** Which faults can be injected into an actor's next call, and what they make of it. */
import { Failure, type Call } from "../../spec/syscalls.js";
import type { Disk } from "../disk/disk.js";
import { canFail, lackingErrno } from "../suite/faults.js";
import type { Fault } from "../suite/scenario.js";
import { backEndOf, startOf, type Workload } from "../suite/suite.js";
import type { Actor } from "./actors.js";

const isDivisible = (call: Call): boolean => call.name === "write" && call.bytes.length > 1;

/** Whether `fault`, which is no power cut, can happen to `actor` as it is about to make `call`. */
export function canInject({ sticky, begun, paused, thread }: Actor, call: Call, fault: Fault): boolean {
  switch (fault.kind) {
    case "error":
      return sticky === undefined && (fault.short ? isDivisible(call) : canFail(call, fault.errno));
    case "sticky-error":
      return sticky === undefined && canFail(call, fault.errno);
    case "short-write":
      return sticky === undefined && isDivisible(call);
    case "signal":
      // To a process with no handlers, the two are the same.
      return fault.signal === "SIGINT" || Boolean(thread?.handles.length);
    case "pause":
      return begun && !paused;
    default:
      return true;
  }
}

/** Whether `fault` changes the reply to one call. The others happen between calls. */
export const spoilsCall = ({ kind }: Fault): boolean =>
  kind === "error" || kind === "sticky-error" || kind === "short-write";

/** The fault that an earlier one brings to `call`, if any. */
export function lingeringFault({ sticky, owed }: Actor, call: Call): Fault | undefined {
  if (owed && call.name === "write") return { kind: "error", errno: owed };
  return sticky && canFail(call, sticky) ? { kind: "sticky-error", errno: sticky } : undefined;
}

/** Makes as much of `call` as `fault` lets through, and returns the reply. */
export function spoil(disk: Disk, actor: number, call: Call, fault: Fault): unknown {
  if ("errno" in fault && !("short" in fault)) {
    if (call.name === "fsync") disk.failSync(actor, call.fd);
    return new Failure(fault.errno);
  }
  const write = call as Call<"write">;
  return disk.perform(actor, { ...write, bytes: write.bytes.subarray(0, write.bytes.length >> 1) });
}

/** By name, the replies to the calls that never reach the disk, since the start or its back end lacks them. */
export function refusalsOf(suite: Workload, start: string): ReadonlyMap<string, Failure> {
  const { lacks = [], users } = startOf(suite, start);
  const errnos = [
    // A real folder may keep no extended attributes, and a run that can take place in both must go the same way.
    ...(suite.realFolderOnly || users ? [] : [["fsetxattr", "ENOTSUP"] as const]),
    ...lacks.map((name) => [name, lackingErrno(name)] as const),
    ...Object.entries(backEndOf(suite, start).lacks),
  ];
  return new Map(errnos.map(([name, errno]) => [name, new Failure(errno)]));
}
