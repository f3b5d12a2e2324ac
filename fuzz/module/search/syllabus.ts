/** Which scripts a check searches under each condition. */
import { Inconclusive } from "../../base/errors.js";
import { faultOf, isRace, type Condition } from "../../scenario/conditions.js";
import { drawnScripts } from "../../scenario/drawn.js";
import { raceOf, type Script } from "../../scenario/script.js";
import { actorScripts, overlappingScripts, smallScripts, type Scripts } from "../../scenario/small.js";
import type { Stopwatch } from "./stopwatch.js";
import { gatherMaterial, usesPid } from "./material.js";
import type { Trials } from "./trials.js";

/** Of the time, at most this share goes to the quiet runs that find histories. */
const MATERIAL_SHARE = 0.15;

export interface Syllabus {
  small(condition: Condition): Scripts;
  /** Those that are searched only as far as time and their few states go. */
  larger(condition: Condition): Iterable<Script>;
  /** What the quiet runs have shown that keeps every condition from a pass, and what they have left out. */
  readonly doubts: readonly string[];
  readonly gaps: readonly string[];
}

/** Throws if serial runs are needed as the model, and cannot be one. */
function requireSerialRuns(trials: Trials, script: Script, doubts: string[]): void {
  const { verify, model, recover } = trials.plan;
  const { serial } = trials.of(script).judge;
  const objection = trials.plan.actors ? serial.oracle.objection() : null;
  if (objection) throw new Inconclusive(objection);
  if (model && recover) return;
  const unrepeatable = serial.differenceWith({ reversed: true });
  if (unrepeatable && verify === undefined) throw new Inconclusive(unrepeatable);
  trials.court.isUnrepeatable ||= unrepeatable !== null;
  const showsPid = verify === undefined && serial.differenceWith({ otherPids: true });
  if (showsPid && doubts.length === 0) doubts.push(showsPid);
}

/** Yields after each quiet run. */
export function* syllabusOf(
  trials: Trials,
  conditions: readonly Condition[],
  stopwatch: Stopwatch,
  isOverlapSound: () => boolean,
): Generator<void, Syllabus> {
  const [doubts, gaps]: [string[], string[]] = [[], []];
  const { actors, runs, seed } = trials.plan;
  if (actors) {
    requireSerialRuns(trials, raceOf(actors), doubts);
    const showsPid = trials.plan.faults.length > 0 && actors.some((process) => usesPid(trials, [], process));
    return { small: (condition) => actorScripts(condition, actors, showsPid), larger: () => [], doubts, gaps };
  }
  const material = yield* gatherMaterial(trials, () => stopwatch.total * MATERIAL_SHARE - stopwatch.spent);
  if (!material.writes)
    doubts.push("no operation changes a file: if the store writes only when it is closed, give close");
  if (!material.isWhole) gaps.push('long histories, for which the time was too short: raise "time"');
  for (const { history, process } of material.situations.slice(0, material.samples.length))
    yield requireSerialRuns(trials, { history, processes: [process], form: "in turn", after: [] }, doubts);
  function* larger(condition: Condition): Generator<Script> {
    const index = conditions.indexOf(condition);
    const share = Math.floor(runs / conditions.length) + (index < runs % conditions.length ? 1 : 0);
    yield* drawnScripts(condition, material, seed + index * 7919, share);
  }
  function* small(condition: Condition): Generator<Script> {
    yield* smallScripts(condition, material).all;
    if (faultOf(condition) === undefined || isRace(condition)) return;
    // What overlap does by itself must not be blamed on a fault.
    for (const script of overlappingScripts(material)) if (isOverlapSound()) yield script;
  }
  return {
    small: (condition) => ({ needed: smallScripts(condition, material).needed, all: small(condition) }),
    larger,
    doubts,
    gaps,
  };
}
