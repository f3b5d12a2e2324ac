/** The audit trail: how the hold has changed hands. Fencing is read from it, so what is moved out of it is chosen with care. */
import { TRAIL_BATCH, TRAIL_KEPT } from "../../spec/gate/terms.js";
import { exactKey, keysOf, NAMED_RUNTIME, serialised, type Actor, type Identity } from "./actor.js";
import { isHeldBy, type AssignmentRecord } from "./record.js";
import { isObject } from "./text.js";

export interface AuditEntry {
  readonly at: string;
  readonly transition: "claim" | "release" | "supersede";
  readonly from_actor: unknown;
  readonly to_actor: Actor | null;
  readonly reason: string;
  /** An actor does not determine its key, so the keys are recorded too. */
  readonly from_key: string | null;
  readonly to_key: string | null;
  readonly forced_by?: string | undefined;
}

const trailOf = (record: AssignmentRecord | null): readonly unknown[] =>
  (record?.["audit_trail"] as unknown[] | null | undefined) ?? [];

const countIn = (value: unknown): number => (Number.isSafeInteger(value) ? (value as number) : 0);

/** How many entries have been moved out of the record so far. */
export const archivedCount = (record: AssignmentRecord | null): number => countIn(record?.["audit_trail_archived"]);

/** The trail with `entry`. A holder that only repeats its claim is counted in the last entry. */
export function trailWith(record: AssignmentRecord | null, entry: AuditEntry): unknown[] {
  const trail = trailOf(record);
  const last = trail.at(-1);
  const isRepeat =
    entry.transition === "claim" &&
    record?.status === "claimed" &&
    isObject(last) &&
    (["transition", "to_key", "reason"] as const).every((name) => last[name] === entry[name]) &&
    isObject(last["to_actor"]) &&
    (last["to_actor"]["human"] ?? null) === (entry.to_actor?.human ?? null);
  if (!isRepeat) return [...trail, entry];
  return trail.with(-1, { ...last, repeats: countIn(last["repeats"]) + 1, last_at: entry.at });
}

/** The original's entries have no keys. It derives a key from the actor in one of two ways. */
function keysIn(entry: unknown, side: "from" | "to"): unknown[] {
  if (!isObject(entry)) return [];
  const actor = entry[`${side}_actor`];
  const derived = isObject(actor) ? [serialised(actor), actor["session_id"]] : [];
  const stored = `${side}_key` in entry ? [entry[`${side}_key`]] : derived;
  const exact = stored.map((key) => (typeof key === "string" ? exactKey(key, actor) : key));
  // A caller may have quoted the stored key, so a fence covers that too.
  return side === "from" ? [...stored, ...exact] : exact;
}

const keysFencedBy = (entry: unknown): unknown[] =>
  isObject(entry) && (entry["transition"] === "supersede" || "forced_by" in entry) ? keysIn(entry, "from") : [];

/** For each key, the last entry that gave it the hold or took the hold away, and which of the two it did. */
function lastWords(trail: readonly unknown[]): Map<unknown, { readonly index: number; readonly fences: boolean }> {
  const words = new Map<unknown, { index: number; fences: boolean }>();
  for (const [index, entry] of trail.entries()) {
    for (const key of keysFencedBy(entry)) words.set(key, { index, fences: true });
    for (const key of keysIn(entry, "to")) words.set(key, { index, fences: false });
  }
  return words;
}

/** Whether the loser of an entry was named outright, by a writer that keeps names whole. */
const namesLoserExactly = (entry: unknown): boolean =>
  isObject(entry) &&
  "from_key" in entry &&
  isObject(entry["from_actor"]) &&
  entry["from_actor"]["runtime"] === NAMED_RUNTIME;

/** GATE-3: whether the caller had its hold taken away, and has not held the subject since. */
export function isFenced(record: AssignmentRecord | null, caller: Identity): boolean {
  if (record && isHeldBy(record, caller) && record.status !== "released") return record.status === "superseded";
  const trail = trailOf(record);
  const words = lastWords(trail);
  const [last] = keysOf(caller)
    .flatMap((key) => words.get(key) ?? [])
    .sort((one, other) => other.index - one.index);
  if (last) return last.fences;
  // A fence on a key that may have been the caller's counts. That costs another actor only a claim.
  const doubtful = caller.former && words.get(caller.former.key);
  return doubtful?.fences === true && !namesLoserExactly(trail[doubtful.index]);
}

/** GATE-3: parts a long trail into what the record keeps and what it can do without. `kept` fences the same keys. */
export function splitTrail(trail: readonly unknown[]): { kept: readonly unknown[]; archived: readonly unknown[] } {
  const whole = { kept: trail, archived: [] };
  if (trail.length < TRAIL_KEPT + TRAIL_BATCH) return whole;
  const words = lastWords(trail);
  const needed = new Set([...trail.keys()].slice(-TRAIL_KEPT));
  for (const { index, fences } of words.values()) if (fences) needed.add(index);
  // An entry that stays would fence again whoever has come back since, unless their return stays too.
  for (const index of needed) for (const key of keysFencedBy(trail[index])) needed.add(words.get(key)?.index ?? index);
  if (trail.length - needed.size < TRAIL_BATCH) return whole;
  return {
    kept: trail.filter((_, index) => needed.has(index)),
    archived: trail.filter((_, index) => !needed.has(index)),
  };
}
