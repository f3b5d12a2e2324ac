/** What a reader should know of a module's counterexample, above all where the verdict is stricter than they expect. */
import type { Counterexample } from "../../report/counterexample.js";
import { partsOf, type FindingId } from "../../scenario/conditions.js";
import { VERIFY } from "../../suite/invariants.js";
import { decisionsOf, hasPowerCut } from "../../suite/scenario.js";
import { HOUR_MS } from "../judging/quiet.js";
import type { Sighting } from "./timetable.js";
import { seek } from "./explain.js";
import type { Trials } from "./trials.js";

const OVERLAPPING =
  "These operations overlap in one process, as under Promise.all. To rule that out, let each wait for the one before.";
const AN_HOUR_LATER = "B and C begin over an hour after A has gone, so what it has left may have gone stale.";
const QUEUED =
  "An operation is acknowledged when it returns. If it only queues its work, for close or a timer to write, accept this.";
const WRONG_AT_ONCE = "This run has no fault and no preemption, so verify or the module is wrong to begin with.";
const NEEDS_WEAKEST =
  'This needs the weakest disk. With disk: "ordered", which stands for ext4 and XFS, this scenario passes.';
const ALSO_ORDERED = 'It also fails with disk: "ordered", which stands for ext4 and XFS.';
const BOTH_NAMES =
  "A file that moves to another folder can keep both names until its old folder is synced, as on btrfs, and a rename " +
  "of the one name to the other then does nothing. If that is the trouble, rename within one folder.";
const SEVERAL_CUT_OFF =
  "The power cut struck several actors, and can keep the work of one while it undoes earlier work of another. No run " +
  "of one actor at a time ends so, even if nothing is lost. To rule it out, sync the folder after reading it and " +
  "before acting on what it holds. To accept it, give a verify.";

/** How many actors had changed a name, and not yet returned, when the power went. */
function cutOffIn({ rows }: Counterexample): number {
  const cut = rows.findIndex(({ kind, text }) => kind === "fault" && text.startsWith("POWER CUT"));
  const unfinished = new Set<string>();
  for (const { actor, kind, text } of rows.slice(0, Math.max(cut, 0))) {
    if (kind === "return" || kind === "throw") unfinished.delete(actor);
    else if (/^(rename|link|unlink|mkdir|rmdir) /.test(text)) unfinished.add(actor);
  }
  return unfinished.size;
}

/** Whether a process went on to change something after its last acknowledgement. */
function hasQueued({ rows }: Counterexample): boolean {
  const death = rows.findIndex(({ kind }) => kind === "fault");
  return (
    rows.slice(0, death).findLast(({ actor, kind }) => actor === rows[death]?.actor && kind !== "call")?.kind ===
    "return"
  );
}

export function* notesOn(
  trials: Trials,
  id: FindingId,
  { script, run }: Sighting,
  example: Counterexample,
  hasTime: () => boolean,
): Generator<void, string[]> {
  const { verify, disk } = trials.plan;
  if (partsOf(id)[0] === "overlap") return [OVERLAPPING];
  const times = run.events.flatMap((event) => (event.type === "clock" ? event.now : []));
  if (script.form === "after a death" && (times[0] ?? 0) - trials.after(script.history).now > HOUR_MS)
    return [AN_HOUR_LATER];
  if (decisionsOf(run.scenario).length === 0) return example.invariant === VERIFY ? [WRONG_AT_ONCE] : [];
  if (id === "kill:lost" && hasQueued(example)) return [QUEUED];
  if (!hasPowerCut(run.scenario) || disk !== "weakest") return [];
  const onOrdered = yield* seek(
    trials.of(script, "ordered"),
    run.scenario,
    ({ breach }) => breach !== null,
    hasTime,
    50_000,
  );
  if (onOrdered !== null) return onOrdered ? [ALSO_ORDERED] : [];
  const keepsBoth = example.rows.some(({ lost = [] }) => lost.some((what) => what.includes("removal of the old name")));
  const isStrict = verify === undefined && cutOffIn(example) > 1;
  return [NEEDS_WEAKEST, ...(isStrict ? [SEVERAL_CUT_OFF] : []), ...(keepsBoth ? [BOTH_NAMES] : [])];
}
