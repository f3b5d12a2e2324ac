/** Plays the history of a reached start, and says what a run from there may assume. */
import type { Disk } from "../disk/disk.js";
import { plainOutset, type Outset } from "../oracle/judge.js";
import { storyOf } from "../suite/events.js";
import { isCutStep, lineageOf, parseStep, reachedName, type Lineage } from "../suite/history.js";
import type { Scenario } from "../suite/scenario.js";
import { backEndOf, startOf } from "../suite/suite.js";
import { Execution } from "./execution.js";
import { play, watched } from "./scheduler.js";
import { setUp } from "./setup.js";
import { untraced } from "./sites.js";
import type { Subject } from "./subject.js";

/** How many of the history's results the actors are told of. */
const SEEN_LIMIT = 40;

/** `disk` holds all of `lineage` but its last step. What that step leaves is on the disk, as with a set-up. */
export function advance(disk: Disk, subject: Subject, { listed, steps }: Lineage, outset: Outset): Outset {
  const last = steps.at(-1) as string;
  const step = parseStep(last);
  if (outset.broken) return outset;
  if (typeof step === "number") return { ...outset, now: outset.now + step };
  const start = reachedName({ listed, steps: steps.slice(0, -1) });
  const scenario: Scenario = { start, actors: [[step]], closing: [] };
  const stage = {
    subject,
    start,
    outset,
    programs: [[step.command]],
    powerCuts: isCutStep(last),
    inHistory: steps.length,
  };
  const execution = new Execution(stage, disk);
  untraced(() =>
    play(
      watched(execution, () => !execution.closing),
      scenario,
    ),
  );
  if (execution.breach || execution.doubt) return { ...outset, broken: scenario };
  disk.syncAll();
  const results = storyOf(execution.events()).history.flatMap((one) => (one.ending === "returned" ? [one.result] : []));
  return { states: execution.states, now: execution.now, seen: [...outset.seen, ...results].slice(-SEEN_LIMIT) };
}

/** Puts a start on an empty disk. */
export function lay(disk: Disk, subject: Subject, start: string): Outset {
  const { listed, steps } = Object.hasOwn(subject.starts, start) ? { listed: start, steps: [] } : lineageOf(start);
  setUp(disk, startOf(subject, listed), backEndOf(subject, listed));
  return steps.reduce(
    (outset, _, at) => advance(disk, subject, { listed, steps: steps.slice(0, at + 1) }, outset),
    plainOutset(startOf(subject, listed)),
  );
}
