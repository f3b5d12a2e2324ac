/** Saves a module's counterexamples, and finds the one to replay. A trace names no absolute path, and needs no seed. */
import { hash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative, resolve, sep } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as v from "valibot";
import { UsageError } from "../../base/errors.js";
import type { Counterexample } from "../../report/counterexample.js";
import { parseTrace, traceOf, type Trace } from "../../report/replay.js";
import { restoreArgument } from "../../scenario/arguments.js";
import type { FindingId } from "../../scenario/conditions.js";
import { FORMS, raceOf, type Invocation, type Script } from "../../scenario/script.js";
import { ACTOR_LIMIT } from "../../suite/schema.js";
import type { ModulePlan } from "../plan.js";
import type { TestPlace } from "../test-place.js";

const REPLAY_VARIABLE = "HOLDFAST_REPLAY";
/** Format 1 has no script, since its actors always race. */
const FORMAT = 2;

const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const storedArgument = v.union([
  v.object({ seed: v.number(), path: v.array(count), text: v.string() }),
  v.object({ value: v.unknown() }),
]);
const list = v.array(v.object({ op: v.string(), args: v.optional(storedArgument) }));
const storedScript = v.object({
  history: list,
  processes: v.pipe(v.array(v.pipe(list, v.minLength(1))), v.minLength(1), v.maxLength(ACTOR_LIMIT)),
  form: v.picklist(FORMS),
  first: v.optional(count),
  after: list,
  samePid: v.optional(v.boolean()),
});

const storedPlace = v.object({ file: v.string(), groups: v.array(v.string()) });

export interface ModuleTrace extends Trace {
  /** A stored trace may lack it. */
  readonly test?: TestPlace;
  /** Undefined in format 1. */
  readonly script: v.InferOutput<typeof storedScript> | undefined;
}

const suiteName = ({ name }: ModulePlan): string => `module:${name}`;

function mapped<From, To>(
  script: Record<"history" | "after", readonly From[]> & { readonly processes: readonly (readonly From[])[] },
  change: (one: From) => To,
): Record<"history" | "after", To[]> & { processes: To[][] } {
  const { history, processes, after } = script;
  return { history: history.map(change), processes: processes.map((own) => own.map(change)), after: after.map(change) };
}

/** Returns a note that says how to replay it. */
export function save(
  plan: ModulePlan,
  finding: FindingId | undefined,
  script: Script,
  example: Counterexample,
): string[] {
  if (plan.traces === false) return [];
  const stored = {
    ...script,
    ...mapped(script, ({ operation, args }: Invocation) => ({ op: operation.name, args: args?.stored })),
  };
  const trace = {
    ...traceOf(suiteName(plan), undefined, example),
    format: FORMAT,
    test: plan.test,
    finding,
    script: stored,
  };
  const text = `${JSON.stringify(trace, null, 2)}\n`;
  const stem = `${plan.name}-${finding ?? example.invariant}-${hash("sha256", text).slice(0, 8)}`;
  const path = join(plan.traces, `${stem.replace(/[^\w-]/g, "_").slice(-200)}.json`);
  try {
    mkdirSync(plan.traces, { recursive: true });
    writeFileSync(path, text);
  } catch (error) {
    // The verdict matters more than its trace.
    return [`The trace was not saved, so try the option "traces": ${(error as Error).message}`];
  }
  const shown = relative(process.cwd(), resolve(path)).replaceAll(sep, "/");
  return [`To replay it, run this test again with ${REPLAY_VARIABLE}=${shown}`];
}

function read(path: string): ModuleTrace {
  let json: Record<string, unknown>;
  try {
    json = Object(JSON.parse(new TextDecoder().decode(readFileSync(path)))) as typeof json;
  } catch (error) {
    throw new UsageError(`the trace ${path} cannot be read: ${(error as Error).message}`);
  }
  if (json["format"] !== FORMAT) return { ...parseTrace(path, json), script: undefined };
  const script = v.safeParse(storedScript, json["script"]);
  const test = v.is(storedPlace, json["test"]) && { test: json["test"] };
  if (script.success) return { ...parseTrace(path, { ...json, format: 1 }), ...test, script: script.output };
  const [issue] = script.issues;
  throw new UsageError(`${path} is not the trace of a module: script.${v.getDotPath(issue) ?? ""}: ${issue.message}`);
}

/** If the trace's file is not here, it has moved or the tests run from another folder. Only the name is left to go by. */
function isOfAnotherTest({ test }: ModuleTrace, plan: ModulePlan): boolean {
  if (test === undefined || plan.test === undefined || !existsSync(test.file)) return false;
  return test.file !== plan.test.file || !isDeepStrictEqual(test.groups, [...plan.test.groups]);
}

/** The variable is set for a whole test run, so it applies only to the check that its trace names. */
export function traceToReplay(plan: ModulePlan): ModuleTrace | undefined {
  if (plan.replay !== undefined) return read(plan.replay);
  const path = process.env[REPLAY_VARIABLE];
  const trace = path ? read(path) : undefined;
  return trace?.suite === suiteName(plan) && !isOfAnotherTest(trace, plan) ? trace : undefined;
}

export function scriptOf({ script, scenario }: ModuleTrace, { operations, actors }: ModulePlan): Script {
  const unfit = (why: string): never => {
    throw new UsageError(`the trace no longer fits the test: ${why}. Run the check again.`);
  };
  const restored = script && {
    ...script,
    ...mapped(script, ({ op, args: stored }): Invocation => {
      const operation = operations.find(({ name }) => name === op) ?? unfit(`it has no operation "${op}"`);
      if (stored === undefined) return { operation };
      const args = operation.args && restoreArgument(operation.args, stored as never);
      return { operation, args: args ?? unfit(`"${op}" no longer takes the arguments that it had`) };
    }),
  };
  const whole = restored ?? raceOf(actors ?? unfit("it has no actors"));
  const isSame =
    whole.processes.length === scenario.actors.length &&
    (!actors || actors.flat().length === whole.processes.flat().length);
  return isSame ? whole : unfit("it has other actors");
}
