/** From a run that shows a finding to its counterexample. Operations, arguments, schedule and faults all shrink. */
import { Inconclusive } from "../../base/errors.js";
import type { Run } from "../../engine/run.js";
import { counterexampleOf, withCulprit, type Counterexample } from "../../report/counterexample.js";
import { isNews, isRace, partsOf, type FindingId } from "../../scenario/conditions.js";
import { overlaps, type Invocation, type Script } from "../../scenario/script.js";
import { simplerScripts } from "../../scenario/simpler.js";
import { deepen } from "../../search/deepening.js";
import { shrink } from "../../search/shrink.js";
import { decisionsOf, type FaultKind, type Scenario } from "../../suite/scenario.js";
import { titleOf } from "../life.js";
import type { Sighting } from "./timetable.js";
import type { Trial } from "./trial.js";
import type { Trials } from "./trials.js";

/** How far a simpler script is searched for the same finding. */
const STATE_LIMIT = 3000;
/** How many simpler scripts are tried for one finding. */
const SCRIPT_LIMIT = 150;
const SHOWN_HISTORY = 12;
const GIST_LIMIT = 48;

const faultsIn = (scenario: Scenario): FaultKind[] =>
  decisionsOf(scenario).flatMap((decision) => ("fault" in decision ? decision.fault.kind : []));

/** Searches `trial` with the faults of `like`, until a run is `wanted`. Null if there is none, undefined if it cannot tell. */
export function* seek(
  trial: Trial,
  like: Scenario,
  wanted: (run: Run) => boolean,
  hasTime: () => boolean,
  stateLimit = STATE_LIMIT,
): Generator<void, Run | null | undefined> {
  const faults = faultsIn(like);
  const depth = { states: 0, steps: 0, gaveUp: null, preemptions: null };
  const race = trial.race([...new Set(faults)], faults.length);
  for (const run of deepen(trial.simulator, race, depth, { stateLimit, slice: 8, cache: trial.cache })) {
    if (run && wanted(run)) return run;
    if (run) continue;
    if (!hasTime()) return undefined;
    yield;
  }
  return depth.gaveUp === null ? null : undefined;
}

function* withSimplerScript(
  trials: Trials,
  id: FindingId,
  first: Sighting,
  hasTime: () => boolean,
): Generator<void, Sighting> {
  let best = first;
  let candidates = simplerScripts(best.script);
  for (let tried = 0; tried < SCRIPT_LIMIT && hasTime(); tried++) {
    const { done, value: script } = candidates.next() as IteratorResult<Script, undefined>;
    if (done) break;
    try {
      const trial = trials.of(script);
      const run =
        trial.judge.isGrounded &&
        (yield* seek(trial, best.run.scenario, (one) => trial.findingOf(one) === id, hasTime));
      if (run) [best, candidates] = [{ script, run }, simplerScripts(script)];
    } catch (error) {
      if (!(error instanceof Inconclusive)) throw error;
    }
    yield;
  }
  return best;
}

/** A race under a fault may have shown a harm that needs no fault, in a script that `race` has had no time for. */
export function* withPlainerConditions(
  trials: Trials,
  sightings: Map<FindingId, Sighting>,
  hasTime: () => boolean,
): Generator<void> {
  for (const [id, { script, run }] of [...sightings]) {
    const [condition, harm] = partsOf(id);
    if (!condition.includes("+") || !isNews(id, [...sightings.keys()])) continue;
    const [trial, plainer] = [trials.of(script), `race:${harm}` as const];
    const faultless = { ...run.scenario, actors: [], closing: [] };
    const found = yield* seek(trial, faultless, (one) => trial.findingOf(one) === plainer, hasTime);
    if (found) sightings.set(plainer, { script, run: found });
  }
}

export function* shrunk(
  trials: Trials,
  id: FindingId,
  first: Sighting,
  hasTime: () => boolean,
): Generator<void, Sighting> {
  // Whoever wrote the scenario may count on every actor being there.
  const { script, run } = trials.plan.actors ? first : yield* withSimplerScript(trials, id, first, hasTime);
  const trial = trials.of(script);
  const retry = (scenario: Scenario): Run | null => {
    if (scenario.actors.length !== script.processes.length || !hasTime()) return null;
    const again = trial.simulator.run(scenario, "memory", { cache: trial.cache });
    return trial.findingOf(again) === id ? again : null;
  };
  return { script, run: shrink(run, retry) };
}

/** Without the history. Long arguments are left to the trace. */
function gistOf(script: Script, hasRace: boolean): string {
  const { processes, after, form } = script;
  const spell = (title: (invocation: Invocation) => string): string => {
    const own = processes.map((list) => list.map(title).join(overlaps(script) ? " & " : ", "));
    const alone = own.splice(0, hasRace ? Number(form === "after a death") : own.length);
    return [...alone, ...(own.length > 0 ? [own.join(" ‖ ")] : []), ...after.map(title)].join("; ");
  };
  const whole = spell(titleOf);
  const short = whole.length <= GIST_LIMIT ? whole : spell(({ operation }) => operation.name);
  return script.samePid ? `${short}, with one pid` : short;
}

function historyWords({ history }: Script): string | undefined {
  const earlier = history.length - SHOWN_HISTORY;
  if (history.length === 0) return undefined;
  return `${earlier > 0 ? `${earlier} operations and then ` : ""}${history.slice(-SHOWN_HISTORY).map(titleOf).join(", ")}`;
}

export function explain(
  trials: Trials,
  id: FindingId,
  { script, run }: Sighting,
  hasTime: () => boolean,
): Counterexample {
  const { simulator } = trials.of(script);
  const history = historyWords(script);
  const example = {
    ...(counterexampleOf(simulator.subject, run) as Counterexample),
    gist: gistOf(script, isRace(partsOf(id)[0])),
    ...(history && { history }),
  };
  return hasTime() ? withCulprit(simulator, example) : example;
}
