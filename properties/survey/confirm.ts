/** Looks for a finding of `checkModule` in real processes: exec gets the finding's own script, and only its fault. */
import { hash } from "node:crypto";
import { cpSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { checkExec, type ExecScenario, type SuiteReport } from "../../fuzz/index.js";
import { serialOrders } from "../../fuzz/oracle/serial.js";
import { conditionOf, faultOf, isRace, partsOf, type FindingId } from "../../fuzz/scenario/conditions.js";
import { shellWord } from "../../impl/sys/terminal.js";
import { cached } from "./cache.js";
import { argumentsOf, DAY_SECONDS, HOUR_SECONDS, NEXT_PROCESS, redate, runIn } from "./real.js";
import type { SpeltScript } from "./simulated.js";
import type { Charge, SerialAnswers } from "./verify.js";

const VERIFY = join(import.meta.dirname, "verify.js");
/** Exec goes on for other harms after the one that is looked for, so its budget begins small and grows. */
const FIRST_RUNS = 24;
const GROWTH = 5;
/** Five operations have 326 serial runs. */
const OPERATION_LIMIT = 4;
/** Only `runs` should end a search, so that its result does not depend on the machine's load. */
const SECONDS = { check: DAY_SECONDS, command: 120 };

export type Confirmation =
  | {
      readonly confirmed: true;
      /** `exec` is its own judge, and `verify` that of this folder. With `dates`, the files' times stood in for a clock. */
      readonly by: "exec" | "verify" | "dates";
      readonly detail: string;
    }
  | { readonly confirmed: false; readonly reason: string };

export interface Bench {
  /** The path of its installed copy. */
  readonly adapter: string;
  /** For this package's states and results. */
  readonly folder: string;
  /** The most runs of one check. */
  readonly runs: number;
  readonly workers: number | undefined;
}

const nodeLine = (words: readonly string[]): string => [process.execPath, ...words].map(shellWord).join(" ");

/** The same inputs have the same path, so findings share what they can. */
const pathFor = ({ folder }: Bench, kind: string, ...inputs: unknown[]): string =>
  join(folder, `${kind}-${hash("sha256", JSON.stringify(inputs)).slice(0, 12)}`);

function fresh(path: string, from?: string): string {
  rmSync(path, { recursive: true, force: true });
  if (from === undefined) mkdirSync(path, { recursive: true });
  else cpSync(from, path, { recursive: true, preserveTimestamps: true });
  return path;
}

/** The folder that a real process leaves after the history. */
function stateAfter(bench: Bench, history: readonly string[]): string {
  const state = fresh(pathFor(bench, "history", history));
  if (history.length > 0) runIn(state, bench.adapter, history);
  return state;
}

function serialAnswers(bench: Bench, from: string, operations: readonly string[]): Promise<SerialAnswers> {
  const path = pathFor(bench, "serial", from, operations);
  return cached(`${path}.json`, () => {
    const stateOf = (order: readonly number[]): string => join(path, `after-${order.join("")}`);
    const answers: SerialAnswers = {};
    for (const order of serialOrders(operations.length)) {
      const state = fresh(stateOf(order), order.length > 0 ? stateOf(order.slice(0, -1)) : from);
      const own = order.slice(-1).map((id) => operations[id] as string);
      const last = own.length > 0 ? runIn(state, bench.adapter, own) : { text: "" };
      // Reading may repair or rewrite the files, so it gets a copy.
      answers[order.join()] = { last, read: runIn(fresh(join(path, "read"), state), bench.adapter, []) };
    }
    rmSync(path, { recursive: true });
    return answers;
  });
}

function exec(bench: Bench, scenario: ExecScenario, runs: number): Promise<SuiteReport> {
  const options = { runs, time: SECONDS.check, ...(bench.workers !== undefined && { workers: bench.workers }) };
  return cached(`${pathFor(bench, "exec", scenario, runs)}.json`, () =>
    checkExec({ ...scenario, timeout: SECONDS.command }, options),
  );
}

function actorsOf({ adapter }: Bench, { processes, form }: Pick<SpeltScript, "processes" | "form">): string[] {
  const lines = processes.map((own) => nodeLine(argumentsOf(adapter, own.length > 1 ? form : "in turn", ...own)));
  return form === "in turn" ? [lines.join(`; echo ${NEXT_PROCESS}; `)] : lines;
}

async function lookFor(
  bench: Bench,
  wanted: FindingId,
  scenario: ExecScenario,
  by: "exec" | "verify" | "dates",
): Promise<Confirmation> {
  for (let runs = scenario.verify ? bench.runs : Math.min(FIRST_RUNS, bench.runs); ;) {
    const report = await exec(bench, scenario, runs);
    const found = report.findings.find(({ id }) => id === wanted);
    if (found) return { confirmed: true, by, detail: found.counterexample.detail };
    // Exec stops early only in a check that fails, so what it has found is accepted.
    if (!scenario.accept && report.runs < runs && report.notCovered.some((gap) => gap.startsWith("other harms")))
      return lookFor(bench, wanted, { ...scenario, accept: report.findings.map(({ id }) => id) }, by);
    if (report.runs < runs || runs === bench.runs) {
      const others = report.findings.map(({ id }) => id).join(", ") || "nothing";
      return { confirmed: false, reason: `exec found ${others} in ${report.runs} runs` };
    }
    runs = Math.min(runs * GROWTH, bench.runs);
  }
}

async function firstOf<T>(ways: Iterable<T>, attempt: (way: T) => Promise<Confirmation>): Promise<Confirmation> {
  let last: Confirmation = { confirmed: false, reason: "exec had no state to start from" };
  for (const way of ways) if ((last = await attempt(way)).confirmed) break;
  return last;
}

async function confirmFrom(bench: Bench, from: string, id: FindingId, script: SpeltScript): Promise<Confirmation> {
  const [condition, harm] = partsOf(id);
  const fault = faultOf(condition);
  if (fault === "pause") return { confirmed: false, reason: "exec cannot pause a process" };
  const faults = fault === undefined ? [] : [fault === "clock" ? "kill" : fault];
  // To exec, operations that overlap are one actor whose threads race.
  const real = conditionOf(isRace(condition) ? "race" : "alone", faults);
  const scenario = { from, actors: actorsOf(bench, script), faults };
  const operations = [...script.processes.flat(), ...script.after];
  if (operations.length === scenario.actors.length && harm !== "wrong-answer" && fault !== "clock") {
    const recover = nodeLine(argumentsOf(bench.adapter, "read"));
    return lookFor(bench, `${real}:${harm}`, { ...scenario, recover }, "exec");
  }

  if (operations.length > OPERATION_LIMIT)
    return { confirmed: false, reason: `its ${operations.length} operations have too many serial runs` };
  const serial = await serialAnswers(bench, from, operations);
  return firstOf(fault === "clock" ? [DAY_SECONDS, -DAY_SECONDS] : [0], (ahead) => {
    const charge: Charge = { adapter: bench.adapter, script, harm, faulted: fault !== undefined, ahead, serial };
    const path = `${pathFor(bench, "charge", charge)}.json`;
    writeFileSync(path, JSON.stringify(charge));
    const verify = nodeLine([VERIFY, path]);
    return lookFor(bench, `${real}:verify`, { ...scenario, verify }, ahead === 0 ? "verify" : "dates");
  });
}

/** Each state that exec's kills of the process leave, as a folder. */
function statesAfterKills(bench: Bench, from: string, dead: readonly string[]): Promise<string[]> {
  const kept = pathFor(bench, "killed", from, dead);
  return cached(`${kept}.json`, async () => {
    const copy = `cp -a . "$(mktemp -d ${shellWord(join(fresh(kept), "XXXXXX"))})"`;
    const verify = `if grep -q '"exit":null' "$HOLDFAST_RESULTS"; then ${copy}; fi`;
    const actors = actorsOf(bench, { processes: [dead], form: "in turn" });
    await checkExec({ from, actors, faults: ["kill"], verify, timeout: SECONDS.command }, { workers: 1 });
    // The more a process has left behind, the more there is for others to trip over.
    const countIn = (state: string): number => readdirSync(state, { recursive: true }).length;
    const states = readdirSync(kept).map((name) => join(kept, name));
    return states.sort((one, other) => countIn(other) - countIn(one));
  });
}

/** Exec has no rounds. So one check kills the first process, and another races the rest from what that has left. */
async function confirmAfterDeath(
  bench: Bench,
  from: string,
  id: FindingId,
  script: SpeltScript,
): Promise<Confirmation> {
  const [condition, harm] = partsOf(id);
  const [dead = [], ...processes] = script.processes;
  const states = await statesAfterKills(bench, from, dead);
  const shifts = faultOf(condition) === "clock" ? [-DAY_SECONDS, DAY_SECONDS] : [0];
  const starts = shifts.flatMap((shift) => states.map((state) => ({ state, ahead: shift - HOUR_SECONDS })));
  const result = await firstOf(starts, ({ state, ahead }) => {
    const start = fresh(pathFor(bench, "dated", state, ahead), state);
    redate(start, ahead);
    const rest: SpeltScript = { ...script, processes, form: "race" };
    return confirmFrom(bench, start, `${isRace(condition) ? "race" : "alone"}:${harm}`, rest);
  });
  return result.confirmed ? { ...result, by: "dates" } : result;
}

/** A script that allows a race may have shown a finding that needs none. Then its races would only use up the budget. */
function readingsOf(id: FindingId, script: SpeltScript): SpeltScript[] {
  const { processes, form } = script;
  if (isRace(partsOf(id)[0]) || form === "after a death" || processes.length === 1) return [script];
  return serialOrders(processes.length)
    .filter(({ length }) => length === processes.length)
    .map((order) => ({ ...script, form: "in turn", processes: order.map((at) => processes[at] ?? []) }));
}

export async function confirm(bench: Bench, id: FindingId, script: SpeltScript): Promise<Confirmation> {
  const from = stateAfter(bench, script.history);
  const result = await firstOf(readingsOf(id, script), (one) =>
    (one.form === "after a death" ? confirmAfterDeath : confirmFrom)(bench, from, id, one),
  );
  if (result.confirmed || !script.samePid) return result;
  return { confirmed: false, reason: `it needs a pid to be used again, and without that ${result.reason}` };
}
