/** The engine's front end for ordinary `node:fs` code. It makes a subject of a module and the functions that use it. */
import { existsSync } from "node:fs";
import { setImmediate } from "node:timers";
import { Inconclusive, UsageError } from "../base/errors.js";
import { checkSubject } from "../campaign/check.js";
import { MEMORY_ROOT } from "../disk/memory-disk.js";
import type { JudgedPrograms, Subject } from "../engine/subject.js";
import { replay, type Trace } from "../report/replay.js";
import { counterexamplesOf, emptyTally, suiteReport, type SuiteReport, type Tally } from "../report/tally.js";
import { invariantsOf, PROGRESS } from "../suite/invariants.js";
import { EARLY } from "./clock.js";
import { Judge } from "./judge.js";
import { onMachine } from "./machine.js";
import { ModuleGraph } from "./load/graph.js";
import { withAllRerouted } from "./node/host.js";
import { notesOn } from "./notes.js";
import { checkOutside, isSandboxed } from "./outer-realm.js";
import { planOf, type ModuleOptions, type ModulePlan } from "./options.js";
import { commandOf, END, FIRST_PID, launcherOf, RECOVER } from "./processes.js";
import { begin, specify } from "./serial-runs.js";
import { save, traceToReplay } from "./traces.js";
import { Values } from "./values.js";

/** With a `verify`, serial runs only help to name what broke, which is not worth more than their 65 orders. */
const NAMING_ACTOR_LIMIT = 4;
const OTHER_FIRST_PID = FIRST_PID + 1111;

/** Taken now, in case a test fakes the timers. */
const fromEventLoop = setImmediate;

const specOf = ({ name, verify, durable, faults, faultLimit, actors }: ModulePlan): Subject["spec"] => ({
  name,
  invariants: invariantsOf({
    verify: verify && "verify accepts every run, and recover does not fail.",
    progress: `${actors.length > 1 ? "Every process" : "The process"} comes to an end, and none gives up because Windows has a file open for a moment.`,
    faults: faultLimit > 0 ? faults : [],
    durable,
  }),
});
const reportOf = (plan: ModulePlan, found: Partial<Tally>): SuiteReport =>
  suiteReport({ spec: specOf(plan) }, { ...emptyTally(), ...found }, {});

/** It must be used inside {@link simulating}. */
export function subjectOf(plan: ModulePlan): { readonly subject: JudgedPrograms; readonly judge: Judge } {
  const graph = new ModuleGraph(plan.module, { stubs: plan.stubs });
  const values = new Values();
  const launch = launcherOf(plan, graph, values);
  const beginning = begin(plan, launch);
  const serial =
    plan.verify === undefined || plan.actors.length <= NAMING_ACTOR_LIMIT
      ? specify(plan, launch, launcherOf(plan, graph, values, OTHER_FIRST_PID), beginning)
      : undefined;
  if (serial?.specification.objection) throw new Inconclusive(serial.specification.objection);
  if (plan.verify === undefined && serial?.unrepeatable) throw new Inconclusive(serial.unrepeatable);

  const judge = new Judge(plan, values, serial);
  const commands = plan.actors.map((_, actor) => commandOf(actor));
  const faults = plan.faults.length > 0 ? plan.faultLimit : 0;
  const race = { start: "setup", actors: commands.map((command) => [command]), faults, kinds: plan.faults };
  const subject: JudgedPrograms = {
    bind: (op) => ({ op }),
    spec: specOf(plan),
    starts: { setup: { state: null, ...beginning } },
    commands,
    // Even with nothing to do, it gives the power a moment to fail after the last actor has returned.
    closing: [plan.recover ? RECOVER : END],
    // Code with a recovery may count on its having run before anything else touches the files.
    recovery: plan.recover === undefined ? "none" : serial?.recoversTwice ? "restartable" : "once",
    progress: PROGRESS,
    disk: plan.disk,
    faults: plan.faults,
    // A race is looked for first, or it would be blamed on whatever fault came with it.
    races: [...(faults > 0 && commands.length > 1 ? [{ ...race, faults: 0 }] : []), race],
    launch,
    judge: judge.judge,
  };
  return { subject, judge };
}

function notCovered(plan: ModulePlan, { recovery }: JudgedPrograms): string[] {
  const why = plan.faultLimit < 2 ? "which need a faultLimit of 2" : "since a second recover gives another answer";
  return [
    ...(recovery === "once" && plan.faults.length > 0 ? [`faults during recover, ${why}`] : []),
    `a timer that fires while another call is pending, beyond at most each process's first ${EARLY.timers} of up to ${EARLY.ms} ms`,
  ];
}

const search = (plan: ModulePlan, trace: Trace | undefined): SuiteReport =>
  onMachine(plan.module, () => searchOnce(plan, trace));

function searchOnce(plan: ModulePlan, trace: Trace | undefined): SuiteReport {
  try {
    const { subject, judge } = subjectOf(plan);
    if (trace) return reportOf(plan, { runs: 1, counterexample: replay(subject, trace) });
    const report = checkSubject(subject, { all: plan.all, exhaustive: plan.exhaustive });
    if (report.counterexample) return report;
    const doubts = [...report.doubts, ...judge.doubts()];
    const verdict = doubts.length > 0 ? "inconclusive" : report.verdict;
    return { ...report, verdict, doubts, notCovered: [...report.notCovered, ...notCovered(plan, subject)] };
  } catch (error) {
    if (error instanceof Inconclusive) return reportOf(plan, { doubts: [error.message] });
    throw error;
  }
}

function withNotes(plan: ModulePlan, report: SuiteReport): SuiteReport {
  let verdict: string | undefined;
  const onOrdered = (): string => (verdict ??= search({ ...plan, disk: "ordered", all: false }, undefined).verdict);
  const examples = counterexamplesOf(report).map((one) => ({
    ...one,
    notes: [...(one.notes ?? []), ...notesOn(plan, one, onOrdered), ...save(plan, one)],
  }));
  return { ...report, counterexample: examples[0] ?? null, counterexamples: plan.all ? examples : [] };
}

/** Runs `action` where simulated processes can run: at the top of the event loop, with Node's functions rerouted. */
export function simulating<T>(action: () => T): Promise<T> {
  return new Promise((resolve, reject) => {
    fromEventLoop(() => {
      try {
        resolve(withAllRerouted(action));
      } catch (error) {
        reject(error);
      }
    });
  });
}

/**
 * Checks unmodified code that uses `node:fs`. It runs the actors as processes on a simulated disk, in every order and
 * with each fault at each step, and judges each run by `verify` or else against runs of one actor at a time.
 *
 * It never throws for what the code does. Look at the report's `verdict`, which is `inconclusive` if the code does
 * something that cannot be simulated.
 *
 * @throws A `HoldfastError` with the code `bad-input` if an option is wrong, the module does not load, `setup`
 * throws, or the trace to replay no longer fits the code.
 * @example
 * ```ts
 * const report = await checkModule({
 *   module: new URL("./counter.js", import.meta.url),
 *   actors: [(counter, dir) => counter.add(dir), (counter, dir) => counter.add(dir)],
 *   recover: (counter, dir) => counter.get(dir),
 *   faults: ["kill", "power-cut"],
 * });
 * assert.equal(report.verdict, "pass", formatReport(report));
 * ```
 * @see [The manual](../../docs/modules.md)
 * @see [The disk model](../../docs/disk-model.md)
 */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- Without type arguments, a test should need no casts.
export async function checkModule<Module = any, Recovered = any>(
  options: ModuleOptions<Module, Recovered>,
): Promise<SuiteReport> {
  if (isSandboxed) return checkOutside(options, (name) => import(name));
  if (process.platform === "win32")
    throw new UsageError('checkModule needs Linux, macOS or WSL: there, disk: "windows" simulates Windows');
  const plan = planOf(options);
  const trace = traceToReplay(plan);
  const root = MEMORY_ROOT;
  const existed = existsSync(root);
  const report = await simulating(() => search(plan, trace));
  // Only a function that was taken from `node:fs` before the check began can get past the simulation.
  if (!existed && existsSync(root)) {
    const cause = `a function of the test wrote to the real ${root}, with a part of node:fs that it had stored in a variable`;
    return reportOf(plan, { doubts: [`${cause}: remove that folder, and move the call into the module`] });
  }
  return trace || !report.counterexample ? report : simulating(() => withNotes(plan, report));
}
