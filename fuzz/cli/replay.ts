/** `holdfast-check --replay FILE`. */
import { parseTrace, replay } from "../report/replay.js";
import { decisionsOf } from "../suite/scenario.js";
import { UsageError } from "../suite/suite.js";
import { emptyTally, suiteReport } from "../campaign/tally.js";
import { decodeJson, parseJson } from "../../impl/files/json-syntax.js";
import { absolute } from "../../impl/files/names.js";
import { readFile } from "../../impl/files/read.js";
import { driveSync } from "../../impl/io/sync-driver.js";
import { loadSuite, locateSuite } from "../../properties/suites.js";
import type { CheckFlags } from "./check.js";
import { openCopy } from "./copy.js";
import { implFlags, output, replayCommand } from "./output.js";
import { replayOnCopy } from "./pool.js";

const INPUT_LIMIT_BYTES = 16 * 1024 * 1024;

/** Reads a JSON file that was named on the command line. */
export function readJsonInput(path: string): unknown {
  try {
    const file = driveSync(readFile(absolute(path), INPUT_LIMIT_BYTES));
    if (file !== null) return parseJson(path, decodeJson(path, file.bytes));
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
  throw new UsageError(`${path} does not exist`);
}

export async function replayTrace(path: string, flags: CheckFlags): Promise<void> {
  const json = readJsonInput(path);
  const trace = parseTrace(path, json);
  if ("exec" in (json as object)) {
    if (flags.impl !== undefined) throw new UsageError(`--impl is for a suite's trace, and ${path} is one of exec`);
    return (await import("./exec.js")).replayExec(path, json, flags);
  }
  const located = locateSuite(trace.suite);
  const suite = await loadSuite(located);
  const counterexample =
    flags.impl === undefined
      ? replay(suite, trace)
      : await replayOnCopy(located, trace, openCopy(flags.impl, [located]));
  const tally = { ...emptyTally(), runs: 1, realFolderRuns: 1, steps: counterexample.steps, counterexample };
  for (const decision of decisionsOf(trace.scenario)) if ("fault" in decision) tally.faults[decision.fault.kind]++;
  const report = { verdict: "violation", seed: flags.seed, suites: [suiteReport(suite, tally, {})] } as const;
  output(report, new Map([[counterexample, replayCommand(path, implFlags(flags))]]), flags, "replayed");
}
