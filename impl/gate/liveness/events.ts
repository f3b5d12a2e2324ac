/** Liveness events, and what they add up to for each subject. */
import { EVENT } from "../../../spec/gate/schemas.js";
import { DEFAULT_TTL_SECONDS } from "../../../spec/gate/terms.js";
import { fits } from "../../durable/schema.js";
import { instantOf } from "../stamps.js";

export interface LivenessEvent {
  /** First, because a reader finds an event behind a torn one by this key. */
  readonly type: "claim" | "heartbeat" | "release";
  readonly subjectId: string;
  readonly actor: string;
  readonly at: string;
  readonly ttlSeconds?: number;
}

/** What one actor's events on one subject add up to. */
export interface Lease {
  /** The latest stamp, as it was written and as an instant. */
  lastAt: string;
  lastMs: number;
  ttlSeconds: number;
  claimed: boolean;
  released: boolean;
}

/** Events stamped past a horizon are left out. The sum is the same for every horizon in `[from, until)`. */
export interface Summary {
  from: number;
  until: number;
  /** By actor, in order of first appearance. */
  readonly leases: Map<string, Lease>;
}

export type Summaries = Map<string, Summary>;

export const emptySummary = (): Summary => ({
  from: -Number.MAX_SAFE_INTEGER,
  until: Number.MAX_SAFE_INTEGER,
  leases: new Map(),
});

export const isFresh = (lease: Lease, now: number): boolean =>
  !lease.released && now - lease.lastMs < lease.ttlSeconds * 1000;

function parsed(text: string): unknown {
  const trimmed = text.trim();
  // Spares the cost of an exception on blank lines and most junk.
  if (!trimmed.startsWith("{") || !trimmed.endsWith("}")) return undefined;
  try {
    return JSON.parse(trimmed);
  } catch {
    return undefined;
  }
}

function add(summaries: Summaries, event: unknown, horizon: number): void {
  if (!fits(EVENT, event)) return;
  const { type, subjectId, actor, at, ttlSeconds } = event;
  const ms = instantOf(at);
  if (Number.isNaN(ms)) return;

  let summary = summaries.get(subjectId);
  if (summary === undefined) summaries.set(subjectId, (summary = emptySummary()));
  if (ms > horizon) return void (summary.until = Math.min(summary.until, ms));
  summary.from = Math.max(summary.from, ms);

  let lease = summary.leases.get(actor);
  if (lease === undefined) {
    lease = { lastAt: at, lastMs: ms, ttlSeconds: DEFAULT_TTL_SECONDS, claimed: false, released: false };
    summary.leases.set(actor, lease);
  }
  if (ms > lease.lastMs) [lease.lastAt, lease.lastMs] = [at, ms];
  if (type === "claim" || type === "heartbeat" || type === "release") lease.released = type === "release";
  if (type !== "claim") return;
  lease.claimed = true;
  if (typeof ttlSeconds === "number" && ttlSeconds > 0) lease.ttlSeconds = Math.min(ttlSeconds, Number.MAX_VALUE);
}

/** Adds the events in `text`. With `only`, lines that cannot be about that subject may be skipped. */
export function addLines(summaries: Summaries, text: string, horizon: number, only?: string): void {
  for (const line of text.split("\n")) {
    // An escape could spell the subject in another way.
    if (only !== undefined && !line.includes(only) && !line.includes("\\")) continue;
    const event = parsed(line);
    if (event !== undefined) add(summaries, event, horizon);
    // GATE-8: a writer that does not look at the tail puts its event on the line that a dead one left open.
    else for (const part of line.split(/(?=\{\s?"type"\s?:)/)) add(summaries, parsed(part), horizon);
  }
}
