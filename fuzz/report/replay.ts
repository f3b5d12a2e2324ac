/** Saved counterexamples. A trace holds its scenario and every step in words, since a seed does not survive a change. */
import * as v from "valibot";
import type { Errno } from "../../spec/syscalls.js";
import { UsageError } from "../base/errors.js";
import { withScratch } from "../disk/folder.js";
import { Simulator } from "../engine/run.js";
import { isModelled, type Subject } from "../engine/subject.js";
import { isAllowed, lookFrom } from "../scenario/commands.js";
import { probeAt, probeSimulator } from "../search/probe.js";
import { faultKindOf, type Scenario } from "../suite/scenario.js";
import { findStart, withVariant } from "../suite/suite.js";
import { counterexampleOf, withCulprit, type Counterexample } from "./counterexample.js";
import { rowsOf, type Row } from "./trace.js";

const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const errno = v.custom<Errno>((value) => typeof value === "string" && /^E[A-Z]+$/.test(value));
const knownFault = v.variant("kind", [
  v.object({ kind: v.picklist(["kill", "short-write", "pause"]) }),
  v.object({ kind: v.literal("error"), errno, short: v.exactOptional(v.literal(true)) }),
  v.object({ kind: v.literal("sticky-error"), errno }),
  v.object({ kind: v.literal("signal"), signal: v.picklist(["SIGINT", "SIGTERM"]) }),
  v.object({ kind: v.literal("power-cut"), choice: count }),
  v.object({ kind: v.picklist(["clock-jump", "clock"]), ms: v.number() }),
]);
/** A stored trace may spell a kind as `powerCut`. */
const fault = v.pipe(
  v.looseObject({ kind: v.string() }),
  v.transform((given): unknown => ({ ...given, kind: faultKindOf(given.kind) })),
  knownFault,
);
const decisions = v.array(
  v.union([
    v.object({ at: count, switchTo: count }),
    v.object({ at: count, pick: count }),
    v.object({ at: count, fault }),
  ]),
);

const schema = v.object({
  format: v.literal(1),
  /** A built-in suite's name, or the path of a file from the folder in which the check ran. */
  suite: v.string(),
  variant: v.optional(v.string()),
  invariant: v.string(),
  scenario: v.object({
    start: v.string(),
    actors: v.pipe(v.array(v.array(v.object({ command: v.string(), decisions }))), v.maxLength(25)),
    closing: decisions,
  }),
  steps: v.array(v.string()),
});

export interface Trace {
  readonly format: 1;
  readonly suite: string;
  readonly variant?: string | undefined;
  readonly invariant: string;
  readonly scenario: Scenario;
  readonly steps: readonly string[];
}

const stepsOf = (rows: readonly Row[]): string[] =>
  rows.map(({ actor, text, lost = [] }) => [`${actor}: ${text}`, ...lost].join("; lost: "));

export function traceOf(
  suite: string,
  variant: string | undefined,
  { invariant, scenario, rows }: Counterexample,
): Trace {
  return { format: 1, suite, variant, invariant, scenario, steps: stepsOf(rows) };
}

export function parseTrace(path: string, json: unknown): Trace {
  const parsed = v.safeParse(schema, json);
  if (parsed.success) return parsed.output as Trace;
  const [issue] = parsed.issues;
  throw new UsageError(`${path} is not a trace of format 1: ${v.getDotPath(issue) ?? "the file"}: ${issue.message}`);
}

/** Throws unless a new run made just the steps of `trace`, and ended in its violation. */
export function requireFit(trace: Trace, rows: readonly Row[], example: Counterexample | null): Counterexample {
  const steps = stepsOf(rows);
  const differs = [...trace.steps, undefined].findIndex((step, index) => step !== steps[index]);
  if (differs === -1 && example?.invariant === trace.invariant) return example;
  const how =
    differs === -1
      ? `its steps no longer violate ${trace.invariant}`
      : `its line ${differs + 1} is "${trace.steps[differs] ?? "the end"}", and the code now gives "${steps[differs] ?? "the end"}"`;
  const still = example
    ? `The same schedule now violates ${example.invariant}`
    : "That says nothing of whether it is fixed";
  throw new UsageError(`the trace no longer fits the code: ${how}. ${still}: run the check again.`);
}

function simulatorFor(subject: Subject, { variant, scenario }: Trace, scratch: string): Simulator<Subject> {
  if (!isModelled(subject)) return new Simulator(subject, scratch);
  const probe = probeAt(subject, scenario.start);
  if (probe !== undefined) return probeSimulator(subject, probe, scratch);
  return new Simulator(variant === undefined ? subject : withVariant(subject, variant), scratch);
}

function requireCommands(subject: Subject, { start, actors }: Scenario): void {
  if (!findStart(subject, start))
    throw new UsageError(`the trace no longer fits the code: there is no start "${start}"`);
  const races = subject.races ?? [];
  const known = [isModelled(subject) && lookFrom(subject, start), ...races.flatMap((race) => race.actors.flat())];
  const unknown = actors.flat().find(({ command }) => !known.includes(command) && !isAllowed(subject, start, command));
  if (unknown) throw new UsageError(`the trace no longer fits the code: there is no command "${unknown.command}"`);
}

/** Runs a trace again in a real folder. One that no longer fits the code is an error, never a pass. */
export function replay(subject: Subject, trace: Trace): Counterexample {
  return withScratch((scratch) => {
    const simulator = simulatorFor(subject, trace, scratch);
    requireCommands(simulator.subject, trace.scenario);
    const run = simulator.run(trace.scenario, "folder");
    return withCulprit(simulator, requireFit(trace, rowsOf(run), counterexampleOf(simulator.subject, run)));
  });
}
