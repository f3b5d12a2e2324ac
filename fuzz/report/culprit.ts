/**
 * Finds the step to blame for a counterexample, by experiment as in delta debugging: it changes one thing, runs the
 * same schedule again, and sees whether the violation is gone. A front end only has to carry out the experiments.
 */
import { dirname } from "node:path";
import type { Row } from "./trace.js";

export interface Culprit {
  /** Its number in the trace, from 1. */
  readonly step: number;
  /** What is wrong with it, and what to do. */
  readonly advice: string;
  /** Where the program makes the call, as `file:line`. */
  readonly source?: string;
  /** Other steps that the advice names. */
  readonly related?: readonly number[];
}

/** What a step does, as far as blame goes. */
export type Effect = "write" | "truncate" | "create" | "move" | "remove" | "sync" | "other";

export interface Called {
  /** Equal for the steps that one thread makes in one operation. */
  readonly strand: string;
  readonly effect: Effect;
  /** Relative to the root, which is `.`. A move has the old name and then the new one. */
  readonly paths: readonly string[];
  readonly source?: string | undefined;
  /** The paths as the trace spells them, if not as an experiment must. */
  readonly spelled?: readonly string[];
}

/** `path` is synced just after the step with the number `after`. */
export interface AddedSync {
  readonly after: number;
  readonly path: string;
}

/** Steps go by their numbers in the trace. */
export type Experiment =
  | { readonly syncs: readonly AddedSync[] }
  /** No other actor moves between these two steps of one strand. */
  | { readonly together: readonly [first: number, second: number] }
  /** The step's process is killed just before it. */
  | { readonly stop: number }
  /** The fault that was injected into the step is not. */
  | { readonly spare: number }
  /** The kill or power cut that follows the step comes only when its operation has ended. */
  | { readonly finish: number };

/** Yields experiments, and is told of each whether the run then passes. */
type Inquiry = Generator<Experiment, Culprit | null, boolean>;

interface Numbered extends Called {
  readonly step: number;
  readonly row: Row;
  /** Its place among the rows. */
  readonly at: number;
}

/** Of each kind, so that a trace of thousands of steps is not run thousands of times. The latest steps are tried. */
const EXPERIMENT_LIMIT = 60;
const PAIR_LIMIT = 3;
const ANSWER_LIMIT = 80;

export const isStep = ({ kind }: Row): boolean => kind === "call" || kind === "spoiled";
const changes = ({ effect }: Called): boolean => effect !== "other" && effect !== "sync";
/** Making a lock file or a folder does not count. */
const rewrites = (one: Called): boolean => changes(one) && one.effect !== "create";
const quoted = (path: string): string => `\`${path}\``;

function doing({ effect, paths, spelled = paths, row }: Numbered): string {
  const [path = "", to] = spelled;
  const verb = row.text.replace(/^\(.*?\) /, "").split(" ", 1)[0] ?? "";
  if (effect === "move" && to !== undefined) {
    const word = verb.startsWith("link") ? "links" : verb === "exchange" ? "exchanges" : "renames";
    return `${word} ${quoted(path)} ${word === "exchanges" ? "with" : "to"} ${quoted(to)}`;
  }
  if (effect === "sync") return `syncs ${quoted(path)}`;
  if (effect !== "other" && effect !== "move") return `${effect}s ${quoted(path)}`;
  if (path === "") return `runs ${quoted((row.shown ?? row.text).slice(0, 60))}`;
  return /read/.test(verb) ? `reads ${quoted(path)}` : `calls ${verb} on ${quoted(path)}`;
}

function answerOf({ kind, text }: Row): string {
  if (kind === "throw") return text;
  const value = text.replace(/^returns /, "").replaceAll("`", "'");
  return `returns ${quoted(value.length > ANSWER_LIMIT ? `${value.slice(0, ANSWER_LIMIT)}…` : value)}`;
}

function blaming({ step, source }: Numbered, advice: string, ...others: Numbered[]): Culprit {
  const related = others.map((other) => other.step);
  return { step, advice: `step ${step} ${advice}`, ...(source && { source }), ...(related.length > 0 && { related }) };
}

/** Whether the operation that made `one` ran to its end. */
function hasEnded(rows: readonly Row[], one: Numbered): boolean {
  const isOwnEnd = ({ actor, kind, text }: Row): boolean =>
    actor === one.row.actor && (kind === "return" || kind === "throw" || text === "KILLED");
  const end = rows.slice(one.at).find((row) => row.lost !== undefined || isOwnEnd(row));
  return end !== undefined && end.kind !== "fault";
}

function* missingSync(rows: readonly Row[], steps: readonly Numbered[]): Inquiry {
  const cut = rows.findLastIndex(({ lost }) => lost !== undefined);
  // The power could always fail just before the added sync, so something must have happened after the step.
  const before = steps
    .filter((one) => changes(one) && one.at < cut - 1)
    .slice(-EXPERIMENT_LIMIT)
    .reverse();
  const isData = ({ effect }: Numbered): boolean => effect === "write" || effect === "truncate";
  const ofFiles = before.filter(isData).map((one) => {
    const [path = "."] = one.paths;
    const move = steps.find(
      ({ step, at, effect, paths }) => step > one.step && at < cut && effect === "move" && paths[0] === path,
    );
    const culprit = move
      ? blaming(move, `${doing(move)} before its data is synced: fsync it first`, one)
      : blaming(one, `${doing(one)}, and the code goes on before that is synced: fsync the file after it`);
    return { sync: { after: one.step, path }, culprit };
  });
  const ofFolders = before
    .filter((one) => !isData(one))
    .flatMap((one) =>
      [...new Set(one.paths.map((path) => dirname(path)).reverse())].map((path) => {
        const which = path === "." ? "its folder" : `the folder ${quoted(path)}`;
        const culprit = blaming(
          one,
          `${doing(one)}, and the code goes on before that is synced: fsync ${which} after it`,
        );
        return { sync: { after: one.step, path }, culprit };
      }),
    );
  for (const { sync, culprit } of [...ofFiles, ...ofFolders]) {
    if (!(yield { syncs: [sync] })) continue;
    const change = steps[sync.after - 1] as Numbered;
    if (hasEnded(rows, change)) return culprit;
    // Its own operation never got as far as a sync, so the fault is with the one that built on it.
    const builders = steps.filter(({ strand, step, at }) => strand !== change.strand && step > change.step && at < cut);
    for (const one of builders.slice(-EXPERIMENT_LIMIT).reverse()) {
      if (!(yield { syncs: [{ after: one.step, path: sync.path }] })) continue;
      const story = `goes on while step ${change.step}, which ${doing(change)}, is not yet durable`;
      return blaming(one, `${story}: fsync ${quoted(sync.path)} first`, change);
    }
    return culprit;
  }

  // Code that syncs nothing at all needs two. The culprit is the one whose loss this trace shows.
  const losesData = rows[cut]?.lost?.every((loss) => loss.startsWith("data of"));
  for (const folder of ofFolders.slice(0, PAIR_LIMIT)) {
    for (const file of ofFiles.slice(0, PAIR_LIMIT)) {
      if (!(yield { syncs: [file.sync, folder.sync] })) continue;
      const [{ culprit }, other] = losesData ? [file, folder] : [folder, file];
      const what = losesData ? "folder" : "data";
      return { ...culprit, advice: `${culprit.advice}. The ${what} of step ${other.sync.after} needs a sync too` };
    }
  }
  return null;
}

/** The shortest stretch of a preempted operation that must not be interrupted. */
function* missingExclusion(steps: readonly Numbered[]): Inquiry {
  let tried = 0;
  for (const last of steps) {
    const rival = steps[last.step];
    if (rival === undefined || rival.strand === last.strand) continue;
    const own = steps.filter(({ strand }) => strand === last.strand);
    const later = own.filter(({ step }) => step > last.step);
    if (later.length === 0) continue;
    // A step that only happens to shift the schedule cures it too, so those that meet a rival's change come first.
    const contested = steps
      .filter((other) => other.strand !== last.strand && changes(other))
      .flatMap(({ paths }) => paths);
    const meets = (one: Numbered): boolean => changes(one) || one.paths.some((path) => contested.includes(path));
    for (const end of [...later.filter(meets), ...later.filter((other) => !meets(other))]) {
      if (tried++ === 2 * EXPERIMENT_LIMIT) return null;
      if (!(yield { together: [last.step, end.step] })) continue;
      const one = later.findLast((other) => other.step <= end.step && meets(other)) ?? end;
      const earlier = own.filter(({ step }) => step <= last.step);
      const related = earlier.filter(
        ({ paths, row }) => !row.text.startsWith("close") && paths.some((path) => one.paths.includes(path)),
      );
      const since =
        related.findLast(({ effect }) => effect === "other") ??
        earlier.findLast(({ row }) => /^read/.test(row.text)) ??
        last;
      const between = steps.slice(last.step, one.step).filter(({ strand }) => strand !== one.strand);
      const harm =
        between.findLast((other) => changes(other) && other.paths.some((path) => one.paths.includes(path))) ??
        between.findLast(changes) ??
        rival;
      const story = `${doing(one)}, but since its step ${since.step}, which ${doing(since)}, step ${harm.step} ${doing(harm)}`;
      return blaming(
        one,
        `${story}: both need one lock, or steps ${since.step} and ${one.step} must be one atomic step`,
        since,
        harm,
      );
    }
  }
  return null;
}

function* mishandledFault(steps: readonly Numbered[]): Inquiry {
  for (const one of steps.filter(({ row }) => row.kind === "spoiled").slice(0, EXPERIMENT_LIMIT)) {
    if (!(yield { spare: one.step })) continue;
    const [, signal] = /then (SIG\w+) arrives/.exec(one.row.text) ?? [];
    const [, errno] = /(?:INJECTED|SHORT WRITE, and) (\w+)/.exec(one.row.text) ?? [];
    if (signal !== undefined) {
      const cure = "let a handler undo only what its own process has done, and be safe to stop here";
      return blaming(one, `${doing(one)}, and then ${signal} arrives: ${cure}`);
    }
    if (errno === undefined) return blaming(one, `${doing(one)} only in part: check the count, and write the rest`);
    const cure = "leave the files as they were and report the failure, or say that the change may have been applied";
    return blaming(one, `${doing(one)} and fails with ${errno}, which the code handles wrongly: ${cure}`);
  }
  return null;
}

/** For an answer that no rival's change explains. `final` is the last step before the answer that ended the run. */
function blamingAnswer(one: Numbered, story: string, steps: readonly Numbered[], final?: Numbered): Culprit {
  const locks = steps.filter(({ row, step }) => step <= one.step && row.text.startsWith("flock"));
  const wasKeptOut = locks.some(({ strand, row }) => strand === one.strand && row.text.endsWith("held by another"));
  const rival = wasKeptOut ? locks.findLast(({ strand }) => strand !== one.strand) : undefined;
  if (rival) return blaming(one, `${story}: either it is wrong, or step ${rival.step} should not hold the lock`, rival);
  const advice = `${story}: the answer is wrong, or a step that it promises is missing`;
  if (final === undefined || final.strand === one.strand) return blaming(one, advice);
  return blaming(one, `${advice}. If not, the answer after step ${final.step} is wrong`, final);
}

/** The step before which an operation could be killed with no harm done, and after which it could not. */
function* pointOfNoReturn(rows: readonly Row[], steps: readonly Numbered[], closing: boolean): Inquiry {
  const final = steps.at(-1);
  const wasAnswer = rows.at(-1)?.kind === "return" || rows.at(-1)?.kind === "throw";
  // An answer that took no step has no step to blame.
  if (wasAnswer && rows.at(-2)?.kind === "begin") return null;
  // What a dead or unfinished operation leaves, the others must cope with.
  const candidates = steps.filter((one) => (!wasAnswer && one.strand === final?.strand) || hasEnded(rows, one));
  const isLast = (one: Numbered): boolean => one === steps.findLast(({ strand }) => strand === one.strand);
  const own = candidates.filter(({ row }) => (row.actor === "Z") === closing);
  // Stopping an earlier operation might only take away the occasion for the fault.
  const suspects = [
    own.at(-1)?.strand,
    steps.findLast((one) => changes(one) && (one.row.actor === "Z") === closing)?.strand,
  ];
  const acting = own.filter(
    (one) => suspects.includes(one.strand) && (isLast(one) || changes(one) || /^f?ch(mod|own)/.test(one.row.text)),
  );
  for (const one of acting.slice(-EXPERIMENT_LIMIT).reverse()) {
    if (!(yield { stop: one.step })) continue;
    if (changes(one) || !isLast(one)) {
      const story = `${doing(one)}, and the run passes only if its operation stops before that: check first that it is right to`;
      if (final === undefined || final.strand === one.strand) return blaming(one, story);
      // The step may only have given a later operation the occasion to go wrong.
      const next = steps.find((other) => other.step > one.step && other.strand !== one.strand && rewrites(other));
      const others = [
        ...(next ? [{ step: next, words: `the operation of step ${next.step}` }] : []),
        ...(wasAnswer && final.strand !== next?.strand
          ? [{ step: final, words: `the answer after step ${final.step}` }]
          : []),
      ];
      const otherwise =
        others.length > 0 ? `. If it is, ${others.map(({ words }) => words).join(" or ")} is wrong` : "";
      return blaming(one, story + otherwise, ...others.map(({ step }) => step));
    }
    const answer = rows
      .slice(one.at)
      .find(({ kind, actor }) => actor === one.row.actor && (kind === "return" || kind === "throw"));
    const story = `is the last before its operation ${answer ? answerOf(answer) : "ends"}, and the run passes only without that answer`;
    // An operation that only looks may be telling the truth about what another left.
    const earlier = steps.filter((other) => changes(other) && other.strand !== one.strand && other.step < one.step);
    const cause = earlier.findLast((other) => !hasEnded(rows, other)) ?? earlier.at(-1);
    const looksOnly = !steps.some((other) => other.strand === one.strand && changes(other));
    // With several finished writers before it, any choice would be a guess.
    if (looksOnly && cause && hasEnded(rows, cause) && earlier.some(({ strand }) => strand !== cause.strand))
      return null;
    if (cause === undefined) return blamingAnswer(one, story, steps, wasAnswer ? final : undefined);
    return blaming(
      one,
      `${story}: either it is wrong, or the files were left wrong after step ${cause.step}, which ${doing(cause)}`,
      cause,
    );
  }
  return null;
}

function* halfDone(rows: readonly Row[], steps: readonly Numbered[]): Inquiry {
  for (const [at, { actor, text, lost }] of rows.entries()) {
    if (text !== "KILLED" && lost === undefined) continue;
    const last = steps.findLast((one) => one.at < at && one.row.actor === actor);
    const one = steps.findLast((other) => other.at < at && other.strand === last?.strand && changes(other));
    if (!last || !one || hasEnded(rows, last) || !(yield { finish: last.step })) continue;
    const fault = lost ? "the power fails" : "its process is killed";
    const inPlace = one.effect === "write" || one.effect === "truncate";
    const cure = inPlace
      ? "write a new file and rename it into place, or let recovery repair this"
      : "make the change one atomic step, or let recovery finish it";
    return blaming(one, `${doing(one)}, and ${fault} before the rest is done: ${cure}`);
  }
  return null;
}

/** Whom to suspect when nothing else explains a run: an operation that was cut short, or the one that came after. */
export type LastResort = "interrupted" | "closing" | "nobody";

/** `calls` has one entry for each step of `rows`. Null if no single change makes the run pass. */
export function* inquire(rows: readonly Row[], calls: readonly Called[], lastResort: LastResort): Inquiry {
  const steps = [...rows.entries()]
    .filter(([, row]) => isStep(row))
    .flatMap(([at, row], index): Numbered[] => {
      const call = calls[index];
      return call ? [{ ...call, source: row.source ?? call.source, step: index + 1, row, at }] : [];
    });
  // A closing operation that changes files, after another has looked and found them sound, answers for itself.
  const closing = steps.filter(({ row }) => row.actor === "Z");
  const last = closing.filter(({ strand }) => strand === closing.at(-1)?.strand);
  const actsLast = last.length < closing.length && last.some(({ effect }) => effect === "move" || effect === "remove");
  return (
    (yield* missingSync(rows, steps)) ??
    (yield* missingExclusion(steps)) ??
    (yield* mishandledFault(steps)) ??
    (lastResort === "closing" && actsLast ? null : yield* pointOfNoReturn(rows, steps, false)) ??
    (lastResort === "closing" ? yield* pointOfNoReturn(rows, steps, true) : null) ??
    (lastResort === "interrupted" ? yield* halfDone(rows, steps) : null)
  );
}

/** Equal for two counterexamples that one fix would cure, as far as can be told. */
export function culpritKey({
  invariant,
  culprit,
}: {
  invariant: string;
  culprit?: Culprit | null | undefined;
}): string {
  if (!culprit) return invariant;
  // Numbers, random names and the actors' own values differ from run to run.
  const advice = culprit.advice.replace(/\. (The|If) .*/, "");
  const cure = advice.replace(/^.*: /, "").replace(/`[^`]*`|\d+/g, "");
  return culprit.source
    ? `${culprit.source} ${cure}`
    : advice.replace(/, but .*:|`[^`]*` (?=to )|\b[0-9a-f]{8,}\b|\d+/g, "");
}
