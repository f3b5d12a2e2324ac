/** Shares the jobs of a check among child processes, one per core. */
import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { delimiter } from "node:path";
import { fileURLToPath } from "node:url";
import type { Counterexample } from "../report/counterexample.js";
import { makeScratch } from "../disk/folder.js";
import type { Job } from "../campaign/jobs.js";
import type { Trace } from "../report/replay.js";
import { UsageError } from "../suite/suite.js";
import { addTally, emptyTally, type Tally } from "../campaign/tally.js";
import type { Copy } from "./copy-hooks.js";
import type { Answer, Order } from "./worker.js";

const WORKER = fileURLToPath(import.meta.url.replace(/pool(\.\w+)$/, "worker$1"));
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export interface Pooling {
  /** The suites, as `locateSuite` gave them. */
  readonly located: readonly string[];
  readonly jobs: Iterator<Job>;
  readonly workers: number;
  readonly copy?: Copy | undefined;
  readonly onProgress: (tallies: readonly Tally[]) => void;
}

function startWorker(copy: Copy | undefined): ChildProcess {
  // Where a copy's `require` finds no package of its own, it gets ours.
  const env = copy && {
    ...process.env,
    NODE_PATH: createRequire(import.meta.url)
      .resolve.paths("koffi")
      ?.join(delimiter),
  };
  // What a suite prints must not end up inside the JSON on standard output.
  return fork(WORKER, copy ? [JSON.stringify(copy)] : [], { env, stdio: ["ignore", 2, 2, "ipc"] });
}

function ask<T>(child: ChildProcess, order: Order): Promise<T> {
  return new Promise((resolve, reject) => {
    const died = (status: number | null, signal: string | null): void =>
      reject(new Error(`a worker ended with ${signal ?? `status ${status}`} while checking ${order.located}`));
    child.once("exit", died).once("message", (answer: Answer) => {
      child.off("exit", died);
      if ("done" in answer) resolve(answer.done as T);
      else reject(answer.usage ? new UsageError(answer.error) : new Error(`${order.located}: ${answer.error}`));
    });
    child.send(order, () => undefined);
  });
}

/** Returns a tally per suite. No child or scratch folder outlives it, even on Ctrl-C. */
export async function runJobs({ located, jobs, workers, copy, onProgress }: Pooling): Promise<Tally[]> {
  const tallies = located.map(emptyTally);
  const scratch = makeScratch();
  const children: ChildProcess[] = [];
  const stop = async (): Promise<void> => {
    const running = children.filter((child) => child.exitCode === null && child.signalCode === null);
    await Promise.all(running.map((child) => child.kill("SIGKILL") && once(child, "exit")));
    rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  };
  let interrupted: NodeJS.Signals | undefined;
  const interrupt = (signal: NodeJS.Signals): void => {
    interrupted = signal;
    for (const child of children) child.kill("SIGKILL");
  };
  /** The suite whose race each child is searching. A race can take minutes, and is of no interest once its suite has a counterexample. */
  const racing = new Map<ChildProcess, number>();
  const work = async (): Promise<void> => {
    let child: ChildProcess | undefined;
    for (let next = jobs.next(); !next.done && !tallies.every(isViolated); next = jobs.next()) {
      const job = next.value;
      const tally = tallies[job.suite] as Tally;
      if (isViolated(tally)) continue;
      if (!child) children.push((child = startWorker(copy)));
      if (job.kind === "race") racing.set(child, job.suite);
      const done = await ask<Tally>(child, { located: located[job.suite] as string, scratch, job }).catch(
        (error: unknown) => {
          if (interrupted || !child?.killed) throw error;
          return emptyTally();
        },
      );
      racing.delete(child);
      if (child.killed) child = undefined;
      addTally(tally, done);
      for (const [other, suite] of racing) if (suite === job.suite && isViolated(tally)) other.kill("SIGKILL");
      onProgress(tallies);
    }
  };
  for (const signal of SIGNALS) process.on(signal, interrupt);
  try {
    await Promise.all(Array.from({ length: workers }, work));
    return tallies;
  } finally {
    await stop();
    if (interrupted) process.exit(128 + constants.signals[interrupted]);
    for (const signal of SIGNALS) process.off(signal, interrupt);
  }
}

/** Only a worker can load a copy, since this process has loaded the shipped code already. */
export function replayOnCopy(located: string, trace: Trace, copy: Copy): Promise<Counterexample> {
  const child = startWorker(copy);
  return ask<Counterexample>(child, { located, trace }).finally(() => child.kill("SIGKILL"));
}

const isViolated = (tally: Tally): boolean => tally.counterexample !== null;
