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
  /** An earlier step that the advice names too. */
  readonly since?: number;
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
}

/** Steps go by their numbers in the trace. */
export type Experiment =
  | { readonly sync: { readonly after: number; readonly path: string } }
  /** No other actor moves between these two steps of one strand. */
  | { readonly together: readonly [first: number, second: number] }
  /** The step does nothing, and seems to succeed. */
  | { readonly omit: number }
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

export const isStep = ({ kind }: Row): boolean => kind === "call" || kind === "spoiled";
const changes = ({ effect }: Called): boolean => effect !== "other" && effect !== "sync";
const quoted = (path: string): string => `\`${path}\``;

function doing({ effect, paths: [path = "", to], row }: Numbered): string {
  const verb = row.text.split(" ", 1)[0] ?? "";
  if (effect === "move" && to !== undefined) {
    const word = verb.startsWith("link") ? "links" : verb === "exchange" ? "exchanges" : "renames";
    return `${word} ${quoted(path)} ${word === "exchanges" ? "with" : "to"} ${quoted(to)}`;
  }
  if (effect === "sync") return `syncs ${quoted(path)}`;
  if (effect !== "other" && effect !== "move") return `${effect}s ${quoted(path)}`;
  if (path === "") return `runs ${quoted((row.shown ?? row.text).slice(0, 60))}`;
  return /read/.test(verb) ? `reads ${quoted(path)}` : `calls ${verb} on ${quoted(path)}`;
}

function blaming({ step, source }: Numbered, advice: string, since?: Numbered): Culprit {
  return { step, advice: `step ${step} ${advice}`, ...(source && { source }), ...(since && { since: since.step }) };
}

function* missingSync(rows: readonly Row[], steps: readonly Numbered[]): Inquiry {
  const cut = rows.findLastIndex(({ lost }) => lost !== undefined);
  // The power could always fail just before the added sync, so something must have happened after the step.
  const before = steps.filter((one) => changes(one) && one.at < cut - 1).slice(-EXPERIMENT_LIMIT);
  for (const one of before.toReversed()) {
    const [path = "."] = one.paths;
    if (one.effect !== "write" && one.effect !== "truncate") continue;
    if (!(yield { sync: { after: one.step, path } })) continue;
    const move = steps.find(
      ({ step, at, effect, paths }) => step > one.step && at < cut && effect === "move" && paths[0] === path,
    );
    if (move) return blaming(move, `${doing(move)} before its data is synced: fsync it first`, one);
    return blaming(one, `${doing(one)}, and the code goes on before that is synced: fsync the file after it`);
  }
  for (const one of before.toReversed()) {
    if (one.effect === "write" || one.effect === "truncate") continue;
    for (const folder of new Set(one.paths.map((path) => dirname(path)).reverse())) {
      if (!(yield { sync: { after: one.step, path: folder } })) continue;
      const which = folder === "." ? "its folder" : `the folder ${quoted(folder)}`;
      return blaming(one, `${doing(one)}, and the code goes on before that is synced: fsync ${which} after it`);
    }
  }
  return null;
}

/** The shortest stretch of a preempted operation that must not be interrupted. */
function* missingExclusion(_rows: readonly Row[], steps: readonly Numbered[]): Inquiry {
  let tried = 0;
  for (const last of steps) {
    const own = steps.filter(({ strand }) => strand === last.strand);
    const later = own.filter(({ step }) => step > last.step);
    const rival = steps[last.step];
    if (rival === undefined || later[0] === undefined || later[0] === rival) continue;
    for (const one of later) {
      if (tried++ === 2 * EXPERIMENT_LIMIT) return null;
      if (!(yield { together: [last.step, one.step] })) continue;
      const earlier = own.filter(({ step }) => step <= last.step);
      const related = earlier.filter(
        ({ paths, row }) => !row.text.startsWith("close") && paths.some((path) => one.paths.includes(path)),
      );
      const since = related.findLast(({ effect }) => effect === "other") ?? related.at(-1) ?? last;
      const who = rival.row.actor === one.row.actor ? "another of its own calls" : rival.row.actor;
      const story = `${doing(one)}, but ${who} has run since step ${since.step}, which ${doing(since)}`;
      return blaming(one, `${story}: hold one lock over both steps, or make them one atomic step`, since);
    }
  }
  return null;
}

function* mishandledFault(_rows: readonly Row[], steps: readonly Numbered[]): Inquiry {
  for (const one of steps.filter(({ row }) => row.kind === "spoiled").slice(0, EXPERIMENT_LIMIT)) {
    if (!(yield { spare: one.step })) continue;
    const [, errno] = /INJECTED (\w+)/.exec(one.row.text) ?? [];
    if (errno === undefined) return blaming(one, `${doing(one)} only in part: check the count, and write the rest`);
    const cure = "leave the files as they were and report the failure, or say that the change may have been applied";
    return blaming(one, `${doing(one)} and fails with ${errno}, which the code handles wrongly: ${cure}`);
  }
  return null;
}

function* harmfulStep(_rows: readonly Row[], steps: readonly Numbered[]): Inquiry {
  const destroying = steps.filter(
    ({ effect, row }) => row.kind === "call" && (effect === "remove" || effect === "move"),
  );
  for (const one of destroying.slice(-EXPERIMENT_LIMIT).reverse()) {
    if (yield { omit: one.step }) {
      return blaming(one, `${doing(one)}, and without that step the run passes: check first that it is safe to`);
    }
  }
  return null;
}

function* halfDone(rows: readonly Row[], steps: readonly Numbered[]): Inquiry {
  for (const [at, { actor, text, lost }] of rows.entries()) {
    if (text !== "KILLED" && lost === undefined) continue;
    const last = steps.findLast((one) => one.at < at && one.row.actor === actor);
    const ended = rows
      .slice(last?.at, at)
      .some((row) => row.actor === actor && row.kind !== "call" && row.kind !== "spoiled");
    const one = steps.findLast((other) => other.at < at && other.strand === last?.strand && changes(other));
    if (!last || !one || ended || !(yield { finish: last.step })) continue;
    const fault = lost ? "the power fails" : "its process is killed";
    const inPlace = one.effect === "write" || one.effect === "truncate";
    const cure = inPlace
      ? "write a new file and rename it into place, or let recovery repair this"
      : "make the change one atomic step, or let recovery finish it";
    return blaming(one, `${doing(one)}, and ${fault} before the rest is done: ${cure}`);
  }
  return null;
}

/** `calls` has one entry for each step of `rows`. Null if no single change makes the run pass. */
export function* inquire(rows: readonly Row[], calls: readonly Called[]): Inquiry {
  const steps = [...rows.entries()]
    .filter(([, row]) => isStep(row))
    .flatMap(([at, row], index): Numbered[] => {
      const call = calls[index];
      return call ? [{ ...call, source: row.source ?? call.source, step: index + 1, row, at }] : [];
    });
  for (const ask of [missingSync, missingExclusion, mishandledFault, harmfulStep, halfDone]) {
    const culprit = yield* ask(rows, steps);
    if (culprit) return culprit;
  }
  return null;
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
  const cure = culprit.advice.replace(/^.*: /, "").replace(/`[^`]*`/g, "");
  return culprit.source ? `${culprit.source} ${cure}` : culprit.advice.replace(/, but .*:|\b[0-9a-f]{8,}\b|\d+/g, "");
}
