/** The fewest syncs that would have let a run survive its power cut. */
import { changes, changesData, changesName, folderOf, looks } from "../acts.js";
import { cures, EXPERIMENT_LIMIT, type AddedSync, type Inquiry } from "./experiment.js";
import { affects, type Step, type Timeline } from "./timeline.js";
import { doing, naming, quoted, type Diagnosis } from "./words.js";

const LIST = new Intl.ListFormat("en-GB");

interface Candidate extends AddedSync {
  readonly change: Step;
  /** The path as the trace spells it. */
  readonly shown: string;
  readonly ofFolder: boolean;
}

function candidatesAfter(change: Step): Candidate[] {
  const { number: after, paths, aliases = paths } = change;
  const both = paths.map((shown, at) => ({ after, change, shown, path: aliases[at] ?? shown }));
  if (changesData(change)) return both.map((one) => ({ ...one, ofFolder: false }));
  const folders = both.map((one) => ({ ...one, shown: folderOf(one.shown), path: folderOf(one.path), ofFolder: true }));
  // The new name's folder comes first.
  return changesName(change) ? [...new Map(folders.reverse().map((one) => [one.path, one])).values()] : [];
}

const curedBy = (candidates: readonly Candidate[]): Inquiry<boolean> =>
  cures({ syncs: candidates.map(({ after, path }) => ({ after, path })) });

/** Junker's QuickXplain. `base` and `rest` cure the run together, and this is a least part of `rest` that does, as early in it as can be. */
function* needed(base: readonly Candidate[], rest: readonly Candidate[], hasGrown: boolean): Inquiry<Candidate[]> {
  if (hasGrown && (yield* curedBy(base))) return [];
  if (rest.length === 1) return [...rest];
  const [early, late] = [rest.slice(0, rest.length >> 1), rest.slice(rest.length >> 1)];
  const ofLate = yield* needed([...base, ...early], late, true);
  return [...(yield* needed([...base, ...ofLate], early, ofLate.length > 0)), ...ofLate];
}

const what = ({ ofFolder, shown }: Candidate): string =>
  !ofFolder ? quoted(shown) : shown === "." ? "its folder" : `the folder ${quoted(shown)}`;

/** What should have waited until `change` was durable. Undefined if that is the answer of its own operation. */
function hastyStep(change: Step, { steps, operations }: Timeline, cut: number): [Step, how: string] | undefined {
  const later = steps.filter(({ number, at }) => number > change.number && at < cut);
  const answers = operations.filter(({ last, end }) => last?.ends === "well" && change.at < end && end < cut);
  // The run is as short as can be, so the cut follows the very thing that came too soon.
  const answer = answers.toSorted((one, other) => one.end - other.end).at(-1);
  const next = later.findLast((one) => changesName(one) && changes(one)) ?? later.findLast(changes);
  const isAnswer = next === undefined || next.at < (answer?.end ?? -1) || later.some(({ printed }) => printed);
  const builder = isAnswer ? answer : next.operation;
  if (builder === change.operation) return isAnswer ? undefined : [next, ""];
  // An operation that has answered had its turn to sync, and so had one that went on in another folder.
  if (answers.includes(change.operation) && !change.isForeign) return undefined;
  const isElsewhere = (one: Step): boolean => folderOf(one.paths.at(-1) ?? "") !== folderOf(change.paths.at(-1) ?? "");
  const own = later.findLast(
    (one) => one.operation === change.operation && changes(one) && one.paths.length === 2 && isElsewhere(one),
  );
  if (own && !change.isForeign) return [own, ""];
  // Whoever builds on another's change has to sync it where it comes upon it.
  const theirs = later.filter(({ operation }) => operation === builder);
  const seeing = theirs.filter((one) => looks(one) && affects(change, one));
  const look = seeing.findLast(({ action }) => action === "read") ?? seeing.at(-1);
  if (!isAnswer) return look ? [look, `, and its operation goes on to step ${next.number}`] : [next, ""];
  const last = look ?? theirs.findLast((one) => changes(one) || looks(one));
  return last && [last, ", and its operation answers"];
}

function blame(sync: Candidate, timeline: Timeline, cut: number): Diagnosis {
  const { change, ofFolder } = sync;
  const kind = ofFolder ? "sync-folder" : "sync-file";
  const move = change.operation.steps.find(
    (one) =>
      one.at > change.at && one.at < cut && changes(one) && one.paths.length === 2 && one.paths[0] === change.paths[0],
  );
  if (move && !ofFolder)
    return {
      step: move,
      story: `${doing(move)} before its data is synced`,
      cure: [kind, "fsync it first"],
      related: [change],
    };
  const [step, how] = hastyStep(change, timeline, cut) ?? [];
  if (step === undefined) {
    const story = `${doing(change)}, and the code goes on before that is synced`;
    return { step: change, story, cure: [kind, `fsync ${ofFolder ? what(sync) : "the file"} after it`] };
  }
  const story = `${doing(step)}${how} while ${naming(change)}, is not yet durable`;
  return { step, story, cure: [kind, `fsync ${what(sync)} first`], related: [change] };
}

export function* missingSyncs(timeline: Timeline): Inquiry<Diagnosis | null> {
  const { rows, steps } = timeline;
  const cut = rows.findLastIndex(({ lost }) => lost !== undefined);
  // The power could always fail just before an added sync, so a change or an answer must have followed the step.
  const sign = Math.max(
    steps.findLast((one) => one.at < cut && (changes(one) || one.printed === true))?.at ?? -1,
    rows.findLastIndex(({ ends }, at) => at < cut && (ends === "well" || ends === "failed")),
  );
  const candidates = steps
    .filter((one) => changes(one) && (one.at < sign || (one.at === sign && one.printed === true)))
    .slice(-2 * EXPERIMENT_LIMIT)
    .flatMap(candidatesAfter);
  if (candidates.length === 0 || !(yield* curedBy(candidates))) return null;
  const syncs = yield* needed([], candidates, false);
  // What a file holds is worse to lose than its name.
  const first = syncs.find(({ ofFolder }) => !ofFolder) ?? (syncs[0] as Candidate);
  const diagnosis = blame(first, timeline, cut);
  const others = syncs.filter((one) => one !== first);
  if (others.length === 0) return diagnosis;
  const more = LIST.format(
    others.map((one) => `${one.shown === "." ? "the top folder" : what(one)} after step ${one.after}`),
  );
  const related = [...(diagnosis.related ?? []), ...others.map(({ change }) => change)];
  return { ...diagnosis, cure: ["syncs", `${diagnosis.cure?.[1]}. Also fsync ${more}`], related };
}
