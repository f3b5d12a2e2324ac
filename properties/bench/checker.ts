/** The checker's own speed, on the mailbox's suite. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { RealDisk } from "../../fuzz/disk/real-disk.js";
import { Simulator } from "../../fuzz/engine/run.js";
import { sample, scenarios } from "../../fuzz/search/random.js";
import { hasPowerCut } from "../../fuzz/suite/scenario.js";
import { perform } from "../../impl/sys/perform.js";
import type { Call } from "../../spec/syscalls.js";
import mailbox from "../mailbox/suite.js";
import { median, perSecond, race, type Places, type Row } from "./measure.js";

export const HOLDFAST_CHECK = join(import.meta.dirname, "../main.js");
const SETTINGS = { durable: true, timeoutMs: 0 };

/** Notes each call that reaches the folder. Descriptors are numbered alike whenever the same calls are made again. */
class RecordingDisk extends RealDisk {
  readonly calls: Call[] = [];

  override perform(actor: number, call: Call): unknown {
    this.calls.push(call);
    return super.perform(actor, call);
  }
}

async function* stepRows(scratch: string): AsyncGenerator<Row> {
  const simulator = new Simulator(mailbox, scratch);
  // What a power cut writes into the folder is no call, and so could not be replayed bare.
  const runs = sample(scenarios(simulator), 1, 0, 150).filter((scenario) => !hasPowerCut(scenario));
  const recordings: RecordingDisk[] = [];
  const realDisk = (root: string): RealDisk =>
    recordings[recordings.push(new RecordingDisk(root, false)) - 1] as RealDisk;
  const steps = runs.reduce((sum, scenario) => sum + simulator.run(scenario, "folder", { realDisk }).steps, 0);
  const times = await race({
    folder: () => runs.forEach((scenario) => simulator.run(scenario, "folder")),
    bare() {
      for (const { root, calls } of recordings) {
        new RealDisk(root, false);
        for (const call of calls) perform(call, SETTINGS);
      }
    },
  });
  const rate = (ms: number): string => perSecond((steps * 1000) / ms, "steps");
  yield {
    work: "Checker, real folder on tmpfs",
    ours: rate(times.folder),
    beside: `its calls replayed bare: ${rate(times.bare)}`,
    ratio: times.bare / times.folder,
    target: { atLeast: 1 / 3 },
  };
}

function runsPerSecond(workers: number): number {
  const args = [HOLDFAST_CHECK, "mailbox", "--runs", "1000", "--workers", String(workers), "--json"];
  const began = performance.now();
  const { suites } = JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8", stdio: "pipe" }));
  return (suites[0].runs * 1000) / (performance.now() - began);
}

export async function* checkerRows({ tmpfs }: Places): AsyncGenerator<Row> {
  yield* stepRows(tmpfs());
  const rounds = [1, 2, 3].map(() => [runsPerSecond(1), runsPerSecond(2)] as const);
  const [one, two] = [median(rounds.map(([rate]) => rate)), median(rounds.map(([, rate]) => rate))];
  yield {
    work: "Checker on two cores",
    ours: perSecond(two, "runs"),
    beside: `one worker: ${perSecond(one, "runs")}`,
    ratio: two / one,
    target: { atLeast: 1.7 },
  };
}
