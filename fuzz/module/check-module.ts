/** The engine's front end for ordinary `node:fs` code. */
import { existsSync } from "node:fs";
import { setImmediate } from "node:timers";
import { printable } from "../../impl/sys/terminal.js";
import { UsageError } from "../base/errors.js";
import { MEMORY_ROOT } from "../disk/layout.js";
import { emptyTally, suiteReport, type SuiteReport, type Tally } from "../report/tally.js";
import { Overlay } from "./fs/overlay.js";
import { onMachine } from "./machine.js";
import { withAllRerouted } from "./node/host.js";
import type { ModuleOptions, OpeningOptions } from "./options.js";
import { checkOutside, isSandboxed } from "./outer-realm.js";
import { planOf, type ModulePlan } from "./plan.js";
import { SharedObjects, withSharedObjects } from "./shared-objects.js";
import { Stopwatch } from "./search/stopwatch.js";
import { ModuleCampaign } from "./search/campaign.js";
import { traceToReplay } from "./search/traces.js";
import { specOf } from "./search/trial.js";
import { placed } from "./test-place.js";

/** In seconds. A test runner takes a process whose event loop never turns for dead. */
const SLICE = 1;
const PROGRESS_EVERY = 10;

/** Taken now, in case a test fakes the timers. */
const fromEventLoop = setImmediate;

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
 * A process may turn out to write a real path that others have read as if it could never change, or to leave a patch
 * that others have met. Then all begins again.
 */
async function conduct(plan: ModulePlan): Promise<Tally> {
  const trace = traceToReplay(plan);
  const [stopwatch, overlay, shared] = [new Stopwatch(plan.time), new Overlay(plan.module), new SharedObjects()];
  let campaign = new ModuleCampaign(plan, stopwatch);
  let work = campaign.run(trace);
  const slice = (): Tally | undefined => {
    const until = stopwatch.spent + SLICE;
    const goOn = (): Tally | undefined => {
      for (;;) {
        const state = work.next();
        if (state.done || overlay.isOutdated || stopwatch.spent >= until) return state.done ? state.value : undefined;
      }
    };
    const isOutdated = (): boolean => shared.restore() || overlay.isOutdated;
    while (stopwatch.spent < until) {
      try {
        const tally = goOn();
        if (!isOutdated()) return tally;
      } catch (error) {
        if (!isOutdated()) throw error;
      }
      if (overlay.isOutdated) overlay.beginAgain();
      campaign = new ModuleCampaign(plan, stopwatch);
      work = campaign.run(trace);
    }
    return undefined;
  };
  for (let told = 0; ;) {
    const tally = await simulating(() =>
      stopwatch.spending(() => onMachine(overlay, () => withSharedObjects(shared, slice))),
    );
    if (tally) return tally;
    if (stopwatch.spent < told + PROGRESS_EVERY) continue;
    told = stopwatch.spent;
    const of = plan.time === Infinity ? "" : ` of ${plan.time}`;
    process.stderr.write(`${printable(`holdfast: ${plan.name}: ${Math.round(told)}${of} s, ${campaign.progress}`)}\n`);
  }
}

/* eslint-disable @typescript-eslint/no-explicit-any -- Without type arguments, a test should need no casts. */
/**
 * Checks unmodified code that uses `node:fs`. It makes scenarios of the `operations`, and runs them as processes on a
 * simulated machine, in every order and with each fault at each step. The report has a verdict for each condition, and
 * a counterexample for each finding.
 *
 * It never throws for what the code does. Look at the report's `verdict`, which is `inconclusive` if the code does
 * something that cannot be simulated.
 *
 * @throws `HoldfastError`
 * - `bad-input` if an option is wrong, the module does not load, `setup` throws, or the trace to replay no longer fits
 *   the code.
 * @example
 * ```ts
 * const report = await checkModule({
 *   module: new URL("./counter.js", import.meta.url),
 *   operations: { add: (counter, dir) => counter.add(dir) },
 *   recover: (counter, dir) => counter.get(dir),
 * });
 * assert.equal(report.verdict, "pass", formatReport(report));
 * ```
 * @see [The manual](../../docs/modules.md)
 * @see [The disk model](../../docs/disk-model.md)
 */
export function checkModule<Module = any, Recovered = any, Opened = any, Args = Record<string, any>>(
  options: OpeningOptions<Module, Recovered, Opened, Args>,
): Promise<SuiteReport>;
/** The same, for a test whose functions get the module itself. */
export function checkModule<Module = any, Recovered = any, Args = Record<string, any>>(
  options: ModuleOptions<Module, Recovered, Module, Args>,
): Promise<SuiteReport>;
export async function checkModule(options: ModuleOptions): Promise<SuiteReport> {
  if (isSandboxed) return checkOutside(placed(options), (name) => import(name));
  if (process.platform === "win32")
    throw new UsageError('checkModule needs Linux, macOS or WSL: there, disk: "windows" simulates Windows');
  const plan = planOf(placed(options));
  const existed = existsSync(MEMORY_ROOT);
  let tally = await conduct(plan);
  // Only a function that was taken from `node:fs` before the check began can get past the simulation.
  if (!existed && existsSync(MEMORY_ROOT)) {
    const cause = `a function of the test wrote to the real ${MEMORY_ROOT}, with a part of node:fs that it had stored in a variable`;
    tally = { ...emptyTally(), doubts: [`${cause}: remove that folder, and move the call into the module`] };
  }
  return suiteReport({ spec: specOf(plan) }, tally, {});
}
