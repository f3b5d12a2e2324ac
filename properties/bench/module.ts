/** The speed of `checkModule` on a job queue, beside `exec` on the same code. */
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import fc from "fast-check";
import { checkModule, type ModuleOptions, type SuiteReport } from "../../fuzz/index.js";
import { simulating } from "../../fuzz/module/check-module.js";
import { Overlay } from "../../fuzz/module/fs/overlay.js";
import { onMachine } from "../../fuzz/module/machine.js";
import { planOf } from "../../fuzz/module/plan.js";
import { Trials } from "../../fuzz/module/search/trials.js";
import { raceOf } from "../../fuzz/scenario/script.js";
import { task, type Fault, type Scenario } from "../../fuzz/suite/scenario.js";
import { shellWord } from "../../impl/sys/terminal.js";
import { perSecond, type Places, type Row } from "./measure.js";
import type * as Queue from "./queue.js";

const HOLDFAST_CHECK = join(import.meta.dirname, "../main.js");
const MODULE = join(import.meta.dirname, "queue.js");
const WHOLE_RUNS = 10_000;
const EXEC_RUNS = 40;
/** The unit of the times in /proc. */
const TICKS_PER_SECOND = 100;

const OPTIONS: ModuleOptions<typeof Queue> = {
  module: MODULE,
  setup: (queue, dir) => queue.enqueue(dir, "a"),
  actors: [(queue, dir) => queue.claim(dir), (queue, dir) => queue.claim(dir), (queue, dir) => queue.enqueue(dir, "b")],
  recover: (queue, dir) => queue.drain(dir),
  faults: ["kill", "error", "short-write", "power-cut"],
};

/** Of this process and of the children that it has waited for. */
function cpuSeconds(): number {
  const fields = readFileSync("/proc/self/stat", "latin1").split(") ")[1]?.split(" ") ?? [];
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / TICKS_PER_SECOND;
}

async function timed<T>(action: () => T | Promise<T>): Promise<{ value: T; seconds: number }> {
  const began = cpuSeconds();
  return { value: await action(), seconds: cpuSeconds() - began };
}

/** Each actor is preempted once, and one of them meets a fault. */
function schedules(commands: readonly string[]): Scenario[] {
  const [at, actor] = [fc.nat(9), fc.nat(commands.length - 1)];
  const fault = fc.oneof(
    fc.constantFrom<Fault>({ kind: "kill" }, { kind: "error", errno: "EIO" }, { kind: "short-write" }),
    fc.nat(7).map((choice): Fault => ({ kind: "power-cut", choice })),
  );
  const switches = fc.array(fc.record({ at, switchTo: actor }), {
    minLength: commands.length,
    maxLength: commands.length,
  });
  const parts = fc.sample(fc.tuple(switches, actor, fc.record({ at, fault })), {
    seed: 1,
    numRuns: WHOLE_RUNS,
    unbiased: true,
  });
  return parts.map(([preemptions, struck, decision]) => ({
    start: "setup",
    actors: commands.map((command, index) => [
      task(command, ...preemptions.slice(index, index + 1), ...(index === struck ? [decision] : [])),
    ]),
    closing: [],
  }));
}

/** The search drops a run once it meets a known state. To compare with exec, these go on to their end and are judged. */
function wholeRuns(): number {
  const plan = planOf(OPTIONS);
  const { simulator } = new Trials(plan).of(raceOf(plan.actors ?? []));
  return schedules(simulator.subject.commands).filter((scenario) => simulator.run(scenario, "memory").breach === null)
    .length;
}

function execRuns(scratch: string): number {
  const call = (code: string): string => {
    const program = `import * as queue from ${JSON.stringify(pathToFileURL(MODULE))}; console.log(await queue.${code});`;
    return [process.execPath, "--input-type=module", "--eval", program].map(shellWord).join(" ");
  };
  const actors = ['claim(".")', 'claim(".")', 'enqueue(".", "b")'].map(call);
  const scenario = { setup: call('enqueue(".", "a")'), actors, recover: call('drain(".")'), faults: OPTIONS.faults };
  const path = join(scratch, "queue.json");
  // A verify spares exec its serial runs, which would otherwise weigh on so short a search.
  writeFileSync(path, JSON.stringify({ ...scenario, verify: "true" }));
  const args = [HOLDFAST_CHECK, "exec", path, "--json", "--runs", String(EXEC_RUNS), "--workers", "1"];
  const { stdout } = spawnSync(process.execPath, args, { encoding: "utf8", cwd: scratch });
  return (JSON.parse(stdout) as { suites: SuiteReport[] }).suites[0]?.runs ?? 0;
}

export async function* moduleRows({ tmpfs }: Places): AsyncGenerator<Row> {
  const check = await timed(() => checkModule(OPTIONS));
  if (check.value.verdict !== "pass") throw new Error(`the queue's verdict is ${check.value.verdict}`);
  yield {
    work: "checkModule, the whole check of a queue",
    ours: `${check.seconds.toFixed(1)} CPU s`,
    beside: "5 s",
    ratio: check.seconds / 5,
    target: { atMost: 1 },
  };
  const ours = await timed(() => simulating(() => onMachine(new Overlay(MODULE), wholeRuns)));
  const real = await timed(() => execRuns(tmpfs()));
  const [rate, execRate] = [ours.value / ours.seconds, real.value / real.seconds];
  const work = "checkModule, whole runs of that queue, by CPU time";
  yield { work, ours: perSecond(rate, "runs"), beside: "1,000 runs/s", ratio: rate / 1000, target: { atLeast: 1 } };
  yield {
    work,
    ours: perSecond(rate, "runs"),
    beside: `exec on the same code: ${execRate.toFixed(1)} runs/s`,
    ratio: rate / execRate,
    target: { atLeast: 100 },
  };
}
