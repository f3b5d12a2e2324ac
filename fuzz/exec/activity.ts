/** Tells whether an actor did anything that could be checked. A run of one that did not proves nothing. */
import { actorName } from "../engine/actors.js";
import { changes, conflict, type Footprint } from "./footprint.js";
import { actorOf, type ProcessStep } from "./happens-before.js";
import type { Ending, ProcessEvent } from "./subject.js";
import { complaintOf } from "./words.js";

/** What one actor did in the runs without faults. */
export interface Activity {
  /** It changed a file or a name in the folder, or took a lock. */
  readonly changed: boolean;
  /** It read a file there. */
  readonly read: boolean;
  /** It looked at something that another actor changed. */
  readonly involved: boolean;
  /** It wrote to a file outside the folder, or made no call on the folder at all. */
  readonly elsewhere: boolean;
  /** It succeeded at least once. */
  readonly succeeded: boolean;
  readonly ending: Ending;
}

const NO_ENDING: Ending = { exit: 0, stdout: "", stderr: "" };

/** Runtimes list the folder and look at its attributes as they start, which involves them in nothing. */
const ofFiles = (footprint: Footprint): Footprint =>
  footprint.filter(([resource]) => /^(name|data|size|stamp|lock) /.test(resource));

export function activityOf(
  actor: number,
  steps: readonly ProcessStep[],
  history: readonly ProcessEvent[],
  strayed: boolean,
): Activity {
  const own = steps.filter(({ strand }) => actorOf(strand) === actor);
  const footprint = own.flatMap((step) => step.footprint.filter(([resource]) => !resource.startsWith("life ")));
  const others = steps.flatMap((step) => (actorOf(step.strand) === actor ? [] : step.footprint));
  const changed = changes(footprint);
  const ending = history.findLast((event) => event.type === "end" && event.actor === actor) as Ending | undefined;
  return {
    changed,
    read: own.some(({ signature }) => /^(read|copy|mmap) $/.test(signature)),
    involved: changed || conflict(ofFiles(footprint), others),
    elsewhere: strayed || own.every(({ signature }) => signature === "end"),
    succeeded: ending?.exit === 0,
    ending: ending ?? NO_ENDING,
  };
}

export const addActivity = (one: Activity | undefined, other: Activity): Activity => ({
  ...(one ?? other),
  changed: other.changed || !!one?.changed,
  read: other.read || !!one?.read,
  involved: other.involved || !!one?.involved,
  succeeded: other.succeeded || !!one?.succeeded,
});

/** Why the actor has checked nothing, if it has not. */
export function idleness(
  { changed, read, involved, elsewhere, succeeded, ending }: Activity,
  actor: number,
): string | undefined {
  const name = `actor ${actorName(actor, false)}`;
  if (changed) return undefined;
  // One that only looks, such as `grep -q`, may well answer with its status. It then has nothing to complain of.
  if (!succeeded && (!involved || ending.stderr.trim() !== ""))
    return `${name} died before it changed anything: it ${complaintOf(ending)}`;
  if (involved || read || !elsewhere) return undefined;
  const errors = ending.stderr.trim() === "" ? "" : `. It ${complaintOf(ending)}`;
  return `${name} did nothing in the scratch folder, where alone calls are checked: give it relative paths${errors}`;
}
