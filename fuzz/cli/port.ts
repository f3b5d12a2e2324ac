/** `holdfast-check port`, and the replay of its traces. */
import * as v from "valibot";
import { UsageError } from "../base/errors.js";
import { programsOf } from "../engine/run.js";
import { parseExecTrace, traceJson } from "../exec/trace-file.js";
import { abiOf } from "../exec/tracing/abi.js";
import { PortCheck, replayPort, type PortOptions } from "../port/check.js";
import { loadDialect, type Dialect } from "../port/dialect.js";
import { commandIn, PORT_FAULTS, type Port } from "../port/job.js";
import { isAllowed } from "../scenario/commands.js";
import { faultKindOf } from "../suite/scenario.js";
import { findStart } from "../suite/suite.js";
import type { Catalog } from "./catalog.js";
import { itemsOf } from "./list-option.js";
import { finish, saveTrace, type OutputFlags } from "./output.js";
import { ProgressLine } from "./progress.js";
import { replayAll, type Replayed } from "./replay-all.js";

export interface PortFlags extends OutputFlags, PortOptions {
  readonly verbs?: string;
  readonly faults?: string;
  readonly disk?: Port["disk"];
  readonly timeout: number;
  readonly replay?: string;
}

/** What a trace of `port` has besides the fields of one of exec. */
const schema = v.object({
  port: v.object({ protocol: v.string(), verbs: v.array(v.string()), closing: v.array(v.string()) }),
});

function among<Known extends string>(option: string, items: readonly string[], known: readonly Known[]): Known[] {
  const unknown = items.find((item) => !known.includes(item as Known));
  if (unknown !== undefined)
    throw new UsageError(`${option} has "${unknown}", which is not one of ${known.join(", ")}`);
  return known.filter((one) => items.includes(one));
}

async function open(
  { ports }: Catalog,
  protocol: string,
  program: readonly string[],
  flags: PortFlags,
): Promise<[Port, Dialect]> {
  const { dialects = {}, command = "" } = ports ?? {};
  const url = Object.hasOwn(dialects, protocol) && dialects[protocol];
  if (!url) throw new UsageError(`port checks one of ${Object.keys(dialects).join(", ")}, and not "${protocol}"`);
  if (!program[0]) throw new UsageError(`port needs a command, as in: port ${protocol} -- python3 ${protocol}.py`);
  const dialect = await loadDialect(url);
  const all = Object.keys(dialect.verbs);
  const verbs = flags.verbs === undefined ? all : among("--verbs", itemsOf(flags.verbs), all);
  if (verbs.length === 0) throw new UsageError(`--verbs must name at least one of ${all.join(", ")}`);
  const named = flags.faults === undefined ? PORT_FAULTS : itemsOf(flags.faults).map((one) => faultKindOf(one) ?? one);
  const faults = among("--faults", named, PORT_FAULTS);
  const holdfast = [process.execPath, command, protocol];
  const port = {
    protocol,
    dialect: url,
    program,
    holdfast,
    verbs,
    faults,
    disk: flags.disk ?? dialect.disk ?? "weakest",
    timeoutMs: flags.timeout * 1000,
  };
  return [port, dialect];
}

const replayWords = ({ protocol, program }: Port): string[] => ["port", protocol, "--", ...program];

async function replay(port: Port, { suite }: Dialect, path: string, json: unknown): Promise<Replayed> {
  const parsed = v.safeParse(schema, json);
  if (!parsed.success) throw new UsageError(`${path} is not a trace of port: it has no valid "port" field`);
  const { protocol, verbs, closing } = parsed.output.port;
  if (protocol !== port.protocol)
    throw new UsageError(`${path} is a trace of ${protocol}, and not of ${port.protocol}`);
  const trace = parseExecTrace(path, json);
  const [{ start }, actors] = [trace.scenario, programsOf(trace.scenario)];
  const listed = findStart(suite, start);
  if (listed === undefined) throw new UsageError(`the trace no longer fits the suite: there is no start "${start}"`);
  const isKnown = (one: string): boolean =>
    isAllowed(suite, start, one) || (listed.closing ?? suite.closing).includes(one);
  const unknown = [...actors.flat(), ...closing].map(commandIn).find((command) => !isKnown(command));
  if (unknown !== undefined)
    throw new UsageError(`the trace no longer fits the suite: there is no command "${unknown}"`);

  const report = await replayPort({ ...port, verbs }, { start, actors, closing, kinds: [] }, trace);
  return { report, words: replayWords(port) };
}

export async function checkPort(
  catalog: Catalog,
  protocol: string,
  program: string[],
  flags: PortFlags,
): Promise<void> {
  abiOf();
  const [port, dialect] = await open(catalog, protocol, program, flags);
  const { replay: path } = flags;
  if (path !== undefined) return replayAll(path, flags, (json) => replay(port, dialect, path, json));
  const check = new PortCheck(port, dialect, flags);
  const progress = new ProgressLine();
  progress.update([check.tally]);
  const report = await check.run().finally(() => progress.end());
  const traces = check.failures.map(({ run, closing }) => {
    const own = { protocol, verbs: port.verbs, closing };
    const json = { ...traceJson(run, { path: undefined, program: undefined }), port: own };
    const name = `${protocol}-port-${run.counterexample.invariant}`;
    return [run.counterexample, saveTrace(name, json, flags.traces, replayWords(port))] as const;
  });
  finish([report], { traces: new Map(traces), footer: `${progress.seconds.toFixed(1)} s` }, flags);
}
