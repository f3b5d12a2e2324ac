/** Makes one held call, with or without a fault, and says what it did. */
import { constants } from "node:os";
import type { Act } from "../../report/acts.js";
import { describeFault } from "../../report/trace.js";
import type { Fault } from "../../suite/scenario.js";
import type { Recorder } from "../power-cuts/recorder.js";
import type { ProcessStep } from "../stage/happens-before.js";
import type { Names } from "../stage/names.js";
import type { Workspace } from "../stage/workspace.js";
import { changesFiles, footprintOf, releasing, rewrittenBy, wantedBy, type Footprint } from "../tracing/footprint.js";
import { failureBy, isShort, lengthOf, rewriteFor } from "../tracing/inject.js";
import type { Mappings } from "../tracing/mappings.js";
import { commandOf } from "../tracing/proc.js";
import type { Request } from "../tracing/request.js";
import { inodeOf, stat } from "../tracing/targets.js";
import type { Next, Running, Strand } from "./running.js";
import { actOf } from "./acts.js";
import { callText, dataOf, dataText, errnoOf, resultText } from "./words.js";

export interface Played extends Pick<ProcessStep, "signature" | "footprint" | "awaits" | "acquires"> {
  /** Equal for two calls that got the same reply. */
  readonly outcome: string;
  readonly text: string;
  readonly outline: string;
  /** What it named in the folder, as in the outline. */
  readonly paths: readonly string[];
  /** With the paths under their real names. */
  readonly act: Act;
  /** The command line of the process that made it. */
  readonly process: string;
}

export interface Surroundings {
  readonly workspace: Workspace;
  readonly names: Names;
  readonly mappings: Mappings;
  /** Absent where no power cut can follow. */
  readonly recorder: Recorder | undefined;
}

/** A `chown` or `chmod` that has left the file as it was. It races only with one that changes something. */
function isIdle({ label, targets: [file] }: Request): boolean {
  if ((label !== "chown" && label !== "chmod") || !file?.stats?.isFile()) return false;
  const [before, now] = [file.stats, stat(file.via)];
  return now !== undefined && before.mode === now.mode && before.uid === now.uid && before.gid === now.gid;
}

/** Stores to mapped memory count as writes of the step that they follow. */
function takeStores({ mappings, recorder }: Surroundings): Footprint {
  const stores = mappings.stores();
  for (const store of stores) recorder?.store(store);
  if (stores.length === 0) return [];
  return [
    ...[...new Set(stores.map(({ inode }) => inode))].map((inode) => [`data ${inode}`, "write"] as const),
    ["disk", "part"],
  ];
}

/** The step lasts until the actor is held again, so a lock that it releases on the way is part of it. */
export function perform(
  surroundings: Surroundings,
  running: Running,
  strand: Strand,
  fault: Fault | undefined,
): Played {
  const { workspace, names, mappings, recorder } = surroundings;
  const { tracer } = workspace;
  const { thread, request, key } = strand.next as Next;
  const { locks, sleeps } = running;
  const injected = fault !== undefined && failureBy(fault) !== undefined;
  const length = lengthOf(request);
  const sent = request.label === "write" ? ` ${dataText(dataOf(thread.tid, request, length), request, length)}` : "";

  const process = commandOf(thread.tid);

  strand.next = undefined;
  running.current = strand;
  const result = tracer.perform(thread, rewriteFor(request, fault));
  const succeeded = result !== null && result >= 0;
  const data = dataOf(thread.tid, request, succeeded && request.label === "read" ? result : 0);
  const reply = injected ? describeFault(fault) : result === null ? "" : resultText(request, result, data);
  const errno = result !== null && result < 0 ? errnoOf(result) : "";
  if (succeeded) {
    const rewritten = rewrittenBy(request)?.stats;
    recorder?.follow(request, result);
    mappings.follow(thread.tid, request, rewritten && inodeOf(rewritten));
  }
  // EINVAL says that the filesystem has no such call, so nothing was written or dropped.
  if (injected && request.effect === "sync" && errno !== "EINVAL") recorder?.sync(request, "failSync");
  const own = injected ? [] : footprintOf(request, succeeded && !isIdle(request), recorder !== undefined);
  // Even a read moves a position, which the actor's other threads may share.
  if (changesFiles(own) || running.forked) workspace.requests.clear();
  if (fault?.kind === "signal") {
    running.signalled = true;
    tracer.signal(thread, constants.signals[fault.signal]);
  }
  tracer.resume(thread);
  running.settle();
  running.awaitWaking(strand, changesFiles(own));

  const released = running.updateLocks();
  const sought = running.sought.splice(0).map((inode) => [`data ${inode}`, "read"] as const);
  const footprint = [...own, ...sought, ...releasing(released), ...takeStores(surroundings)];
  const refused = injected ? null : request.lock && errno ? "lock" : errno === "EEXIST" ? "name" : null;
  const outcome = reply + data.toString("latin1");
  const brief = fault ? describeFault(fault) : errno;
  const outline = callText(request, names) + (brief && `: ${brief}`);
  const slept = running.sleeps > sleeps;
  const shape = outline + (data.length > 0 ? ": some bytes" : "");
  strand.trail.add({ call: key, outcome, outline: shape, refused, footprint, locks, slept });
  running.faulted ||= injected;
  if (changesFiles(footprint)) running.progress++;

  const freed = request.lock ? [] : [...new Set(released.map(({ path }) => path))];
  const parts = [
    `${callText(request)}${sent}${reply && `: ${reply}`}`,
    ...(isShort(fault) ? [`a ${brief}`] : []),
    ...(fault?.kind === "signal" ? [`then ${fault.signal} arrives`] : []),
    ...(freed.length > 0 ? [`then releases the lock on ${freed.join(" and ")}`] : []),
  ];
  return {
    signature: `${request.label} ${errno}`,
    footprint,
    awaits: request.lock?.action === "wait" && errno !== "EINTR" ? wantedBy(request) : undefined,
    acquires: succeeded ? wantedBy(request) : undefined,
    outcome,
    text: parts.join(", "),
    outline,
    paths: request.targets.flatMap(({ path }) => (path === null ? [] : names.alias(path))),
    act: actOf(request, errno),
    process,
  };
}
