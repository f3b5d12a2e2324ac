/** What `--replay` does in every front end: runs a saved trace again, or each that a page of `--html` carries. */
import { existsSync, readFileSync } from "node:fs";
import { HoldfastError } from "../../impl/sys/errors.js";
import { UsageError } from "../base/errors.js";
import { readJsonInput } from "../base/json-input.js";
import type { Counterexample } from "../report/counterexample.js";
import { tracesIn } from "../report/html.js";
import type { SuiteReport } from "../report/tally.js";
import type { Saved } from "../report/text.js";
import { finish, replayCommand, type OutputFlags } from "./output.js";

export interface Replayed {
  readonly report: SuiteReport;
  /** What a command needs besides the trace to replay it once more. */
  readonly words: readonly string[];
}

function readTraces(path: string): unknown[] {
  if (!/\.html?$/i.test(path) || !existsSync(path)) return [readJsonInput(path)];
  const texts = tracesIn(readFileSync(path, "utf8"));
  if (texts.length === 0) throw new UsageError(`${path} carries no trace`);
  try {
    return texts.map((text): unknown => JSON.parse(text));
  } catch (error) {
    throw new UsageError(`${path} carries a trace that is damaged: ${(error as Error).message}`);
  }
}

/** A trace that no longer fits, as after one of several fixes, does not keep the others from being replayed. */
export async function replayAll(
  path: string,
  flags: OutputFlags,
  replay: (json: unknown) => Promise<Replayed>,
): Promise<void> {
  const all = readTraces(path);
  const reports: SuiteReport[] = [];
  const traces = new Map<Counterexample, Saved>();
  const refusals: string[] = [];
  for (const [index, json] of all.entries()) {
    try {
      const { report, words } = await replay(json);
      reports.push(report);
      if (report.counterexample)
        traces.set(report.counterexample, { trace: json as object, command: replayCommand(path, words) });
    } catch (error) {
      if (all.length === 1 || !(error instanceof HoldfastError && error.code === "bad-input")) throw error;
      refusals.push(`trace ${index + 1} of ${all.length} was not replayed: ${error.message}`);
    }
  }
  const last = reports.pop();
  if (last === undefined) throw new UsageError(refusals.join("\n"));
  reports.push({ ...last, doubts: [...last.doubts, ...refusals] });
  const footer = all.length === 1 ? "replayed" : `replayed ${reports.length} of the page's ${all.length} traces`;
  finish(reports, { traces, footer }, flags);
}
