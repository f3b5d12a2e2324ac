/** Makes the counterexample of each finding, in the time that is left, and saves its trace. */
import type { Counterexample } from "../../report/counterexample.js";
import { compareFindings, isAccepted, isNews, type FindingId } from "../../scenario/conditions.js";
import type { Sighting } from "./timetable.js";
import type { Stopwatch } from "./stopwatch.js";
import { explain, shrunk } from "./explain.js";
import { notesOn } from "./notes.js";
import { save } from "./traces.js";
import type { Trials } from "./trials.js";

/** The worst finding is shown whole, so its notes may run over by this share. Its culprit is always looked for. */
const GRACE = 1.1;

/** Those that fail the check come first, since the time may end. */
export function* explainAll(
  trials: Trials,
  sightings: ReadonlyMap<FindingId, Sighting>,
  stopwatch: Stopwatch,
): Generator<void, Map<FindingId, Counterexample | undefined>> {
  const { plan } = trials;
  const ids = [...sightings.keys()].sort(compareFindings);
  const found = new Map<FindingId, Counterexample | undefined>(ids.map((id) => [id, undefined]));
  const news = ids.filter((id) => isNews(id, ids));
  const ordered = [false, true].flatMap((accepted) => news.filter((id) => isAccepted(plan.accept, id) === accepted));
  for (const [index, id] of ordered.entries()) {
    const { total, spent } = stopwatch;
    const isWorst = index === 0 && !isAccepted(plan.accept, id);
    const share =
      total === Infinity
        ? 1
        : (spent + (total - spent) / Math.min(ordered.length - index, isWorst ? 2 : Infinity)) / total;
    const sighting = yield* shrunk(trials, id, sightings.get(id) as Sighting, () => stopwatch.isWithin(share));
    const hasTime = (): boolean => stopwatch.isWithin(isWorst ? GRACE : 1);
    const example = explain(trials, id, sighting, isWorst ? () => true : hasTime);
    const notes = yield* notesOn(trials, id, sighting, example, hasTime);
    found.set(id, { ...example, notes: [...notes, ...save(plan, id, sighting.script, example)] });
    yield;
  }
  return found;
}
