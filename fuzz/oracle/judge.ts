/** Follows the events of a run, and names the invariant behind a history that its oracle rejects. */
import type { View } from "../disk/disk.js";
import { storyOf, type Event } from "../suite/events.js";
import type { Scenario } from "../suite/scenario.js";
import { EPOCH_MS, type Breach, type Start, type Suite } from "../suite/suite.js";
import { Oracle, type Rules } from "./linearizability.js";

/** How things stand when a run begins. */
export interface Outset {
  /** The model is in one of these. There are several if the history has an operation whose fate nobody has seen. */
  readonly states: readonly unknown[];
  readonly now: number;
  /** What the history's operations returned. */
  readonly seen: readonly unknown[];
  /** The step of the history that failed, if one did, as a scenario of its own. */
  readonly broken?: Scenario;
}

export const plainOutset = ({ state, now = EPOCH_MS }: Start<unknown>): Outset => ({ states: [state], now, seen: [] });

export function openOracle(
  suite: Suite,
  { states, now }: Outset,
  powerCuts: boolean,
  rules: Partial<Rules> = {},
): Oracle {
  return Oracle.begin({ model: suite.model, durable: true, ...rules }, states, now, powerCuts);
}

/** The one loop over a recorded history. It stops before the first event that `oracle` rejects, if there is one. */
function follow(oracle: Oracle, events: readonly Event[]): { oracle: Oracle; rejected: number | null } {
  for (const [index, event] of events.entries()) {
    const after = oracle.after(event);
    if (!after.satisfied) return { oracle, rejected: index };
    oracle = after;
  }
  return { oracle, rejected: null };
}

const hasCut = (events: readonly Event[]): boolean =>
  events.some((event) => event.type === "fault" && event.fault.kind === "power-cut");

/** Explains the last of `events`, which `before`, the oracle up to there, does not accept. */
export function accuse(suite: Suite, outset: Outset, events: readonly Event[], before: Oracle): Breach {
  const story = storyOf(events);
  const entry = story.history.find(({ end }) => end === events.length - 1);
  if (entry === undefined) return { invariant: suite.progress, detail: "the model has no state for this history" };
  const { operation, error } = entry;
  const expected = before.expected(entry.actor);
  // An error is rejected when it says "not applied" of a change that was seen. What is blamed is then that change.
  const result = error ? expected[0] : entry.result;
  const allowed = expected.map((one) => JSON.stringify(one)).join(" or ") || "no result at all";
  const detail = error
    ? `it failed with "${error.code}", which says that nothing was changed, but the change had been seen`
    : `it returned ${JSON.stringify(result)}, where the model allows ${allowed}`;
  if (error && expected.length === 0) return { invariant: suite.progress, detail };
  // Durability is to blame if the history would pass had no result promised it.
  if (suite.durability !== undefined && hasCut(events)) {
    const { rejected } = follow(openOracle(suite, outset, true, { durable: false }), events);
    if (rejected === null) return { invariant: suite.durability, detail };
  }
  return { invariant: suite.blame({ ...story, operation, result, expected, states: before.states }), detail };
}

/** The files that a run leaves must suit one of the states that the model could be in. */
export function judgeFiles(suite: Suite, view: View, oracle: Oracle): Breach | null {
  const breaches = oracle.states.map((state) => suite.atEnd?.(view, state) ?? null);
  return breaches.includes(null) ? null : (breaches[0] ?? null);
}

/** Judges a history that was recorded outside the scheduler and, if there is a `view`, the files that it left. */
export function breachIn(suite: Suite, outset: Outset, events: readonly Event[], view?: View): Breach | null {
  const { oracle, rejected } = follow(openOracle(suite, outset, hasCut(events)), events);
  if (rejected !== null) return accuse(suite, outset, events.slice(0, rejected + 1), oracle);
  return view ? (suite.watch?.(view) ?? judgeFiles(suite, view, oracle)) : null;
}
