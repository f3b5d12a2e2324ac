/** Tells whether an actor did anything that could be checked. A run of one that did not proves nothing. */
import { actorName } from "../../engine/actors.js";
import { actorOf, type ProcessStep } from "../stage/happens-before.js";
import { CANNOT_RUN, type CommandEnding, type ProcessEvent } from "../stage/subject.js";
import { changes, changesFiles, conflict, type Footprint } from "../tracing/footprint.js";
import { complaintOf } from "./words.js";

/** What one actor did in the runs without faults. */
export interface Activity {
  /** It changed a file or a name in the folder. */
  readonly changed: boolean;
  readonly locked: boolean;
  /** It read a file there. */
  readonly read: boolean;
  /** It changed or locked something, or looked at a file that another actor changed. */
  readonly involved: boolean;
  /** It listed a folder that another actor changed. */
  readonly listed: boolean;
  /** It changed a file outside the folder. */
  readonly elsewhere: boolean;
  /** It succeeded at least once. */
  readonly succeeded: boolean;
  readonly ending: CommandEnding;
}

const NO_ENDING: CommandEnding = { exit: 0, stdout: "", stderr: "" };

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
  const [changed, locked] = [changesFiles(footprint), changes(footprint) && !changesFiles(footprint)];
  const ending = history.findLast((event) => event.type === "end" && event.actor === actor) as
    CommandEnding | undefined;
  return {
    changed,
    locked,
    read: own.some(({ signature }) => /^(read|copy|mmap) $/.test(signature)),
    involved: changed || locked || conflict(ofFiles(footprint), others),
    listed: conflict(footprint, others),
    elsewhere: strayed,
    succeeded: ending?.exit === 0,
    ending: ending ?? NO_ENDING,
  };
}

export const addActivity = (one: Activity | undefined, other: Activity): Activity => ({
  ...(one ?? other),
  changed: other.changed || !!one?.changed,
  locked: other.locked || !!one?.locked,
  listed: other.listed || !!one?.listed,
  read: other.read || !!one?.read,
  involved: other.involved || !!one?.involved,
  succeeded: other.succeeded || !!one?.succeeded,
});

/** Why the actor has checked nothing, if it has not. */
export function idleness(
  { changed, locked, read, involved, listed, elsewhere, succeeded, ending }: Activity,
  actor: number,
): string | undefined {
  const name = `actor ${actorName(actor, false)}`;
  const complains = ending.stderr.trim() !== "";
  // A shell makes the file of a redirection before it looks for the program.
  if (changed && !succeeded && complains && CANNOT_RUN.includes(ending.exit))
    return `${name} cannot be run: it ${complaintOf(ending)}`;
  if (changed || (locked && succeeded)) return undefined;
  // One that only looks, such as `grep -q`, may well answer with its status. It then has nothing to complain of.
  if (!succeeded && (!involved || complains))
    return `${name} died before it changed anything: it ${complaintOf(ending)}`;
  if (involved || read || (listed && !elsewhere && !complains)) return undefined;
  const errors = complains ? `. It ${complaintOf(ending)}` : "";
  return `${name} did nothing in the scratch folder, where alone calls are checked: give it relative paths${errors}`;
}

/** Says so if the actor did some work, but always ended with an error. That may be meant, so it is no doubt. */
export function failureOf({ changed, succeeded, ending }: Activity, actor: number): string | undefined {
  if (!changed || succeeded || ending.stderr.trim() === "") return undefined;
  return `a run in which actor ${actorName(actor, false)} succeeds: even with no fault, it ${complaintOf(ending)}`;
}
