/** Makes one held call, with or without a fault, and says what it did. */
import { describeFault } from "../report/trace.js";
import type { Fault } from "../suite/scenario.js";
import { changes, footprintOf, releasing, wantedBy } from "./footprint.js";
import { lengthOf, rewriteFor } from "./inject.js";
import type { Names } from "./names.js";
import type { Next, Running } from "./running.js";
import type { Shadow } from "./shadow.js";
import type { Step } from "./steps.js";
import type { Tracer } from "./tracer.js";
import { callText, dataText, errnoOf, resultText } from "./words.js";

export type Made = Pick<Step, "signature" | "footprint" | "acquires">;

export interface Surroundings {
  readonly tracer: Tracer;
  readonly names: Names;
  /** Absent where no power cut can follow. */
  readonly shadow: Shadow | undefined;
}

/** The step lasts until the actor is held again, so a lock that it releases on the way is part of it. */
export function perform(
  { tracer, names, shadow }: Surroundings,
  running: Running,
  { thread, request, key }: Next,
  fault: Fault | undefined,
): { made: Made; text: string; outline: string } {
  const injected = fault && "errno" in fault;
  const data = request.label === "write" ? ` ${dataText(thread.tid, request, lengthOf(request))}` : "";
  const printed = running.started.printedBytes();

  const result = tracer.perform(thread, fault && rewriteFor(request, fault));
  const succeeded = result !== null && result >= 0;
  const outcome = injected ? describeFault(fault) : result === null ? "" : resultText(thread.tid, request, result);
  const errno = result !== null && result < 0 ? errnoOf(result) : "";
  if (succeeded) shadow?.follow(thread.tid, request, result);
  if (injected && request.effect === "sync" && request.targets[0]) shadow?.failSync(request.targets[0]);
  tracer.resume(thread);
  running.settle();

  const released = running.updateLocks();
  const footprint = [...(injected ? [] : footprintOf(request, succeeded, !!shadow)), ...releasing(released)];
  const refused = injected ? null : request.lock && errno ? "lock" : errno === "EEXIST" ? "name" : null;
  running.trail.add({ call: key, outcome, refused, footprint });
  running.struck ||= !!injected;
  running.changed = changes(footprint) || request.effect === "sync" || running.started.printedBytes() > printed;

  const freed = request.lock ? [] : [...new Set(released.map(({ path }) => path))];
  const brief = fault ? describeFault(fault) : errno;
  const parts = [
    `${callText(request)}${data}${outcome && `: ${outcome}`}`,
    ...(fault?.kind === "shortWrite" ? [`a ${brief}`] : []),
    ...(freed.length > 0 ? [`then releases the lock on ${freed.join(" and ")}`] : []),
  ];
  return {
    made: { signature: `${request.label} ${errno}`, footprint, acquires: succeeded ? wantedBy(request) : undefined },
    text: parts.join(", "),
    outline: callText(request, names) + (brief && `: ${brief}`),
  };
}
