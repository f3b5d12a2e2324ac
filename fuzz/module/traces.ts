/** Saves a module's counterexample, and finds the one to replay. A trace names no absolute path. */
import { hash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { UsageError } from "../base/errors.js";
import type { Counterexample } from "../report/counterexample.js";
import { parseTrace, traceOf, type Trace } from "../report/replay.js";
import { shownPath } from "./load/resolve.js";
import type { ModulePlan } from "./options.js";

const REPLAY_VARIABLE = "HOLDFAST_REPLAY";

const suiteName = ({ name }: ModulePlan): string => `module:${name}`;

/** Returns a note that says how to replay it. */
export function save(plan: ModulePlan, example: Counterexample): string[] {
  if (plan.traces === false) return [];
  const text = `${JSON.stringify(traceOf(suiteName(plan), undefined, example), null, 2)}\n`;
  const stem = `${plan.name}-${example.invariant}-${hash("sha256", text).slice(0, 8)}`;
  const path = join(plan.traces, `${stem.replace(/[^\w-]/g, "_").slice(-200)}.json`);
  try {
    mkdirSync(plan.traces, { recursive: true });
    writeFileSync(path, text);
  } catch (error) {
    // The verdict matters more than its trace.
    return [`The trace was not saved, so try the option "traces": ${(error as Error).message}`];
  }
  return [`To replay it, run this test again with ${REPLAY_VARIABLE}=${shownPath(resolve(path))}`];
}

function read(path: string): Trace {
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder().decode(readFileSync(path)));
  } catch (error) {
    throw new UsageError(`the trace ${path} cannot be read: ${(error as Error).message}`);
  }
  return parseTrace(path, json);
}

/** The variable is set for a whole test run, so it applies only to the check that its trace names. */
export function traceToReplay(plan: ModulePlan): Trace | undefined {
  if (plan.replay !== undefined) return read(plan.replay);
  const path = process.env[REPLAY_VARIABLE];
  const trace = path ? read(path) : undefined;
  return trace?.suite === suiteName(plan) ? trace : undefined;
}
