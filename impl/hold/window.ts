/**
 * The window: the stretch in which a step's calls are passed, refused or held. Its commit point is the first thing
 * that it runs, answers or changes.
 */
import { dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { lockPathOf, openLock } from "../durable/lock.js";
import { inside } from "../durable/names.js";
import { inOwnFolder, makeOwnFolder } from "../durable/own.js";
import { otherSpellingOf } from "../durable/spelling.js";
import { closing } from "../durable/steps.js";
import * as sys from "../sys/calls.js";
import { afterCommit, badInput, callError } from "../sys/errors.js";
import type { Ruling, ToolCall } from "./control.js";
import { listRepository, type Place } from "./layout.js";
import { requireCallId, type Mark } from "./mark.js";
import { look, type Found } from "./read.js";
import { twinError } from "./repository.js";
import { release, set } from "./write.js";

/** The agent's latest step, as its transcript has it now. */
export interface Step {
  readonly calls: readonly ToolCall[];
  /** The ids of the calls that have a result. */
  readonly answered: readonly string[];
}

/** The result of a call. All but `ran` are errors, and `reason` is a sentence for the model to read. */
export type Answer<Output = unknown> =
  | { readonly kind: "ran"; readonly output: Output }
  | { readonly kind: "refused" | "ungranted" | "interrupted" | "unknown"; readonly reason: string };

export type WindowResult =
  /** Every call has a result. */
  | { readonly outcome: "completed" }
  /** The agent is parked. */
  | { readonly outcome: "held"; readonly mark: Mark }
  /** A resume found no live mark, and answered these calls `unknown`. `corrupt` says that there was a damaged one. */
  | { readonly outcome: "crashed"; readonly unknown: readonly string[]; readonly corrupt: boolean }
  /** The control gave no verdict on `call`, which has not run. */
  | { readonly outcome: "control-failed"; readonly call: string; readonly reason: string }
  /** A stop was requested, and the remaining calls were answered `interrupted`. */
  | { readonly outcome: "stopped" }
  /** Another driver has the lease, so nothing was done. */
  | { readonly outcome: "leased" }
  /** A writer without the lease changed the mark before it could be cleared. Resume again. */
  | { readonly outcome: "superseded" };

/** The caller's side of a window. */
export interface Agent<Output> {
  readonly place: Place;
  /** A file or folder to lock in place of our own. */
  readonly lease?: string | undefined;
  step(): Op<Step>;
  granted(call: ToolCall): Op<boolean>;
  ask(call: ToolCall): Op<Ruling>;
  run(call: ToolCall): Op<Output>;
  commit(call: ToolCall, answer: Answer<Output>): Op<void>;
  stopping(): boolean;
}

const UNKNOWN = {
  kind: "unknown",
  reason: "The outcome of this call is unknown: the agent stopped without recording it. It may or may not have run.",
} as const;
const INTERRUPTED = { kind: "interrupted", reason: "The agent was stopped before this call ran." } as const;
const UNGRANTED = { kind: "ungranted", reason: "This role is not granted this tool." } as const;

function unanswered(step: Step): ToolCall[] {
  if (!Array.isArray(step?.calls) || !Array.isArray(step.answered)) {
    throw badInput("a step must have the arrays calls and answered");
  }
  const ids = new Set<string>();
  for (const call of step.calls as readonly ToolCall[]) {
    const id = requireCallId(call?.id);
    if (typeof call.name !== "string") throw badInput(`the call ${id} has no name`);
    // A mark could not say which of the two it means.
    if (ids.has(id)) throw badInput(`two calls of the step have the id ${id}`);
    ids.add(id);
  }
  // Anything else would match no call, and so make an answered one look new.
  const answered = new Set(step.answered.map(requireCallId));
  return step.calls.filter(({ id }) => !answered.has(id));
}

function* answerAll<Output>(agent: Agent<Output>, calls: readonly ToolCall[], answer: Answer<Output>): Op<void> {
  for (const call of calls) yield* afterCommit(agent.commit(call, answer));
}

/** Deals with `call`, which has not run, and returns null if the window goes on. `live` is its mark, if it has one. */
function* take<Output>(agent: Agent<Output>, call: ToolCall, live: Found | null): Op<WindowResult | null> {
  if (!agent.stopping() && !(yield* agent.granted(call))) {
    yield* afterCommit(agent.commit(call, UNGRANTED));
    if (live !== null) yield* afterCommit(release(agent.place, live));
    return null;
  }
  const ruling = agent.stopping() ? null : yield* agent.ask(call);
  if (ruling === null || agent.stopping()) return { outcome: "stopped" };
  // HOLD-1, HOLD-3: a fault or a hold ends the window here, before this call and all later ones.
  if (ruling.verdict === "fault") return { outcome: "control-failed", call: call.id, reason: ruling.reason };
  if (ruling.verdict === "hold") {
    const { mark } = yield* set(agent.place, { tool_use_id: call.id, tool: call.name, reason: ruling.reason });
    return { outcome: "held", mark };
  }
  // HOLD-1, HOLD-2: the mark goes first, or a crash in the tool would leave it saying that the call has not run.
  if (live !== null && !(yield* release(agent.place, live))) return { outcome: "superseded" };
  const answer: Answer<Output> =
    ruling.verdict === "refuse"
      ? { kind: "refused", reason: ruling.reason }
      : { kind: "ran", output: yield* afterCommit(agent.run(call)) };
  yield* afterCommit(agent.commit(call, answer));
  return null;
}

/** Takes `calls`, none of which has run, in order. `live` is the mark on the first, if it is parked. */
function* proceed<Output>(agent: Agent<Output>, calls: readonly ToolCall[], live: Found | null): Op<WindowResult> {
  for (const [index, call] of calls.entries()) {
    const ending = yield* index === 0 ? take(agent, call, live) : afterCommit(take(agent, call, null));
    if (ending?.outcome === "stopped") {
      yield* answerAll(agent, calls.slice(index), INTERRUPTED);
      // Nothing runs, so the answers go first: a crash then leaves only a stale mark, which the next resume clears.
      if (index === 0 && live !== null) yield* afterCommit(release(agent.place, live));
    }
    if (ending !== null) return ending;
  }
  return { outcome: "completed" };
}

function* decide<Output>(
  agent: Agent<Output>,
  isNew: boolean,
  calls: ToolCall[],
  found: Found | null,
): Op<WindowResult> {
  const marked = calls.findIndex(({ id }) => id === found?.shown.mark?.tool_use_id);
  if (marked === 0) return yield* proceed(agent, calls, found);
  if (marked > 0) {
    // HOLD-6: the mark vouches only for its own call and the later ones.
    yield* answerAll(agent, calls.slice(0, marked), UNKNOWN);
    return yield* afterCommit(proceed(agent, calls.slice(marked), found));
  }
  if (found?.shown.state === "held") {
    if (!(yield* release(agent.place, found))) return { outcome: "superseded" };
    return yield* afterCommit(decide(agent, isNew, calls, null));
  }
  // HOLD-6: with no mark, only the caller's word that the step is new shows that no call has run.
  if (isNew || calls.length === 0) return yield* proceed(agent, calls, null);
  yield* answerAll(agent, calls, UNKNOWN);
  return { outcome: "crashed", unknown: calls.map(({ id }) => id), corrupt: found !== null };
}

function* underLease<Output>(fd: number, path: string, agent: Agent<Output>, isNew: boolean): Op<WindowResult> {
  // HOLD-2: one driver at a time.
  if (!(yield* sys.flock(fd, "try"))) {
    // HOLD-11: `leased` would leave this agent to a driver that runs another.
    const other = agent.lease === undefined ? yield* otherSpellingOf(path) : null;
    if (other !== null) throw twinError(`the lease of ${agent.place.ref}`, other);
    return { outcome: "leased" };
  }
  // HOLD-2: read only now, since the last holder of the lease may have answered calls or moved to another step.
  const calls = unanswered(yield* agent.step());
  return yield* decide(agent, isNew, calls, yield* look(agent.place));
}

/** HOLD-13: reached through no link, and open only to those who may read the repository. */
function* openLease(repo: string, path: string): Op<number> {
  const guarded = { path: repo, stat: yield* sys.stat(repo) };
  yield* makeOwnFolder(dirname(path));
  const fd = yield* inOwnFolder<number | null>(dirname(path), null, () => openLock(path, undefined, guarded));
  if (fd === null) throw callError("open", "ENOENT", [path]);
  return fd;
}

/** `isNew` is the caller's word that no call of the step has been started. */
export function* runWindow<Output>(agent: Agent<Output>, isNew: boolean): Op<WindowResult> {
  // A driver that names the former namespace sees the same mark, so it must meet the same lease.
  const { repo, ref, former = ref } = agent.place;
  yield* listRepository(repo);
  const path = agent.lease ?? lockPathOf(inside(repo, `.holdfast.leases/${encodeURIComponent(former)}`));
  const fd = yield* agent.lease === undefined ? openLease(repo, path) : sys.open(path, "read");
  return yield* closing(fd, path, underLease(fd, path, agent, isNew));
}
