/** Names the invariant behind a history that the oracle rejects. */
import { storyOf, type Event } from "./events.js";
import { Oracle } from "./oracle.js";
import { EPOCH_MS, startOf, type Breach, type Suite } from "./suite.js";

export function openOracle(suite: Suite, start: string, powerCuts: boolean, durable = true): Oracle {
  return Oracle.begin({ model: suite.model, durable }, startOf(suite, start).state, EPOCH_MS, powerCuts);
}

function passesWithoutDurability(suite: Suite, start: string, events: readonly Event[]): boolean {
  return events.reduce((oracle, event) => oracle.after(event), openOracle(suite, start, true, false)).satisfied;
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
