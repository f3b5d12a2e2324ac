/** Names the invariant behind a history that the oracle rejects. */
import type { View } from "../disk/disk.js";
import { storyOf, type Event } from "../engine/events.js";
import { Oracle, type Rules } from "./linearizability.js";
import { EPOCH_MS, startOf, type Breach, type Suite } from "../suite/suite.js";

export function openOracle(suite: Suite, start: string, powerCuts: boolean, rules: Partial<Rules> = {}): Oracle {
  return Oracle.begin(
    { model: suite.model, durable: true, ...rules },
    startOf(suite, start).state,
    EPOCH_MS,
    powerCuts,
  );
}

function passesWithoutDurability(suite: Suite, start: string, events: readonly Event[]): boolean {
  return events.reduce((oracle, event) => oracle.after(event), openOracle(suite, start, true, { durable: false }))
    .satisfied;
}

/** Explains the last of `events`, which `before`, the oracle up to there, does not accept. */
export function accuse(suite: Suite, start: string, events: readonly Event[], before: Oracle): Breach {
  const story = storyOf(events);
  const entry = story.history.find(({ end }) => end === events.length - 1);
  if (entry === undefined) return { invariant: suite.progress, detail: "the model has no state for this history" };
  const { operation, result } = entry;
  const expected = before.expected(entry.actor);
  const allowed = expected.map((one) => JSON.stringify(one)).join(" or ") || "no result at all";
  const detail = `it returned ${JSON.stringify(result)}, where the model allows ${allowed}`;
  const cut = story.faults.some(({ kind }) => kind === "powerCut");
  if (suite.durability !== undefined && cut && passesWithoutDurability(suite, start, events)) {
    return { invariant: suite.durability, detail };
  }
  return { invariant: suite.blame({ ...story, operation, result, expected, states: before.states }), detail };
}

/** The files that a run leaves must suit one of the states that the model could be in. */
export function judgeEnd(suite: Suite, view: View, oracle: Oracle): Breach | null {
  const breaches = oracle.states.map((state) => suite.atEnd?.(view, state) ?? null);
  return breaches.includes(null) ? null : (breaches[0] ?? null);
}

/** Judges a whole history that was recorded outside the scheduler, and has no power cut. */
export function judgeHistory(suite: Suite, start: string, events: readonly Event[], view: View): Breach | null {
  let oracle = openOracle(suite, start, false);
  for (const [index, event] of events.entries()) {
    const before = oracle;
    oracle = before.after(event);
    if (!oracle.satisfied) return accuse(suite, start, events.slice(0, index + 1), before);
  }
  return suite.watch?.(view) ?? judgeEnd(suite, view, oracle);
}
