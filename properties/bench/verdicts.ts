/** The checker's time to a verdict on real code: polling locks under exec, and the survey's packages as modules. */
import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { counted } from "../../fuzz/report/text.js";
import { shellWord } from "../../impl/sys/terminal.js";
import { adapterOf, install, PACKAGES } from "../survey/packages.js";
import { check } from "./exec.js";
import type { Places, Row } from "./measure.js";
import type { Timed } from "./survey-process.js";

/** It is not compiled, so it is found from `dist/` in the sources. */
const POLLING = join(import.meta.dirname, "../../../properties/bench/polling.py");
const SURVEY_PROCESS = join(import.meta.dirname, "survey-process.js");
const FILELOCK = "filelock==4.0.8";
const TARGET_SECONDS = { exec: 30, survey: 10 };

const rowOf = (work: string, seconds: number, unit: string, target: number): Row => ({
  work,
  ours: `${seconds.toFixed(1)} ${unit}`,
  beside: `${target} ${unit}`,
  ratio: seconds / target,
  target: { atMost: 1 },
});

/** Undefined, with a note, if `action` fails: the other rows need not wait for a network or a program. */
function ifPossible<T>(rows: string, action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    console.error(`Left out: ${rows}. ${(error as Error).message.split("\n")[0]}`);
    return undefined;
  }
}

export function* pollingRows({ disk }: Places): Generator<Row> {
  const folder = disk();
  // A version manager's `python3` is a shell script that takes longer than Python does.
  const python = ifPossible("the polling locks", () =>
    execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }).trim(),
  );
  if (python === undefined) return;
  const installed = ifPossible("filelock", () =>
    execFileSync(python, ["-m", "pip", "install", "--quiet", "--target", folder, FILELOCK], { stdio: "pipe" }),
  );
  for (const kind of ["O_EXCL", ...(installed ? ["FileLock", "SoftFileLock"] : [])]) {
    const actor = `PYTHONPATH=${[folder, python, POLLING, kind].map(shellWord).join(" ")}`;
    const path = join(folder, `${kind}.json`);
    writeFileSync(
      path,
      JSON.stringify({ setup: "echo 0 > count", actors: [actor, actor], verify: "grep -qx 2 count" }),
    );
    const began = performance.now();
    const { verdict, runs } = check(path, folder).suite;
    const work = `exec, two Python processes on a polling ${kind}: ${verdict} in ${counted(runs, "run")}`;
    yield rowOf(work, (performance.now() - began) / 1000, "s", TARGET_SECONDS.exec);
  }
}

export function* surveyRows({ disk }: Places): Generator<Row> {
  const folder = disk();
  if (!ifPossible("the survey", () => (install(folder), true))) return;
  for (const name of Object.keys(PACKAGES)) {
    const args = [SURVEY_PROCESS, join(folder, `${adapterOf(name)}.mjs`), join(folder, "traces")];
    const { status, stdout } = spawnSync(process.execPath, args, { encoding: "utf8" });
    if (status !== 0) {
      console.error(`Left out: ${name}, which does not run on Node ${process.version}.`);
      continue;
    }
    const { findings, isConclusive, cpuSeconds } = JSON.parse(stdout) as Timed;
    const outcome = counted(findings, "finding") + (isConclusive ? "" : ", and inconclusive in part");
    const row = rowOf(`checkModule, the table of ${name}: ${outcome}`, cpuSeconds, "CPU s", TARGET_SECONDS.survey);
    // A check that its time has cut short has not met the target, however little of that was CPU time.
    yield { ...row, isUnfinished: !isConclusive };
  }
}
