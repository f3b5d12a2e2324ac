/** What a reader should know of a module's counterexample, above all where the verdict is stricter than they expect. */
import { VERIFY } from "../suite/invariants.js";
import type { Counterexample } from "../report/counterexample.js";
import { decisionsOf } from "../suite/scenario.js";
import type { ModulePlan } from "./options.js";

const WRONG_AT_ONCE = "This run has no fault and no preemption, so verify or the module is wrong to begin with.";
const NEEDS_WEAKEST =
  'This needs the weakest disk. With disk: "ordered", which stands for ext4 and XFS, the whole check passes.';
const ALSO_ORDERED = 'The check also fails with disk: "ordered", which stands for ext4 and XFS.';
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

/** `onOrdered` gives the verdict of the same check on an ordered disk. */
export function notesOn(plan: ModulePlan, example: Counterexample, onOrdered: () => string): string[] {
  const decisions = decisionsOf(example.scenario);
  if (decisions.length === 0) return example.invariant === VERIFY ? [WRONG_AT_ONCE] : [];
  const isCut = decisions.some((decision) => "fault" in decision && decision.fault.kind === "power-cut");
  if (!isCut || plan.disk !== "weakest") return [];
  const verdict = onOrdered();
  if (verdict !== "pass") return verdict === "violation" ? [ALSO_ORDERED] : [];
  const keepsBoth = example.rows.some(({ lost = [] }) => lost.some((what) => what.includes("removal of the old name")));
  const isStrict = plan.verify === undefined && cutOffIn(example) > 1;
  return [NEEDS_WEAKEST, ...(isStrict ? [SEVERAL_CUT_OFF] : []), ...(keepsBoth ? [BOTH_NAMES] : [])];
}
