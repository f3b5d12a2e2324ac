/** Tracing blocks its thread, so it is done in workers, and this thread stays free to hear Ctrl-C. */
import { once } from "node:events";
import { constants } from "node:os";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import type { Counterexample } from "../report/counterexample.js";
import { makeScratch } from "../disk/folder.js";
import { removeTree } from "./remove.js";
import type { TracedRun } from "./runner.js";
import type { Remote } from "./search.js";
import type { Scenario } from "../suite/scenario.js";
import type { Move } from "../engine/scheduler.js";
import { HoldfastError } from "../../impl/io/errors.js";
import type { ScenarioFile } from "./scenario-file.js";

const WORKER = new URL(import.meta.url.replace(/pool(\.\w+)$/, "worker$1"));
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export interface WorkerData {
  readonly file: ScenarioFile;
  readonly scratch: string;
  /** Shared. Once it is not zero, a worker ends its processes and gives up. */
  readonly cancel: Int32Array;
}

export type Order =
  | { readonly race: number; readonly moves: readonly Move[] }
  | { readonly shrink: Counterexample }
  | { readonly replay: Scenario };

export type Answer =
  { readonly run: TracedRun | null } | { readonly message: string; readonly code: HoldfastError["code"] | undefined };

export class RemoteRunner implements Remote {
  readonly #data: WorkerData;
  #worker: Worker | undefined;
  #busy: Promise<unknown> = Promise.resolve();

  constructor(data: WorkerData) {
    this.#data = data;
  }

  explore(race: number, moves: readonly Move[]): Promise<TracedRun> {
    return this.#ask({ race, moves }) as Promise<TracedRun>;
  }

  shrink(failed: Counterexample): Promise<TracedRun | null> {
    return this.#ask({ shrink: failed });
  }

  replay(scenario: Scenario): Promise<TracedRun> {
    return this.#ask({ replay: scenario }) as Promise<TracedRun>;
  }

  async close(): Promise<void> {
    await this.#busy.catch(() => undefined);
    await this.#worker?.terminate();
  }

  async #ask(order: Order): Promise<TracedRun | null> {
    this.#worker ??= new Worker(WORKER, { workerData: this.#data });
    this.#worker.postMessage(order);
    const [answer] = (await (this.#busy = once(this.#worker, "message"))) as [Answer];
    if ("run" in answer) return answer.run;
    throw answer.code ? new HoldfastError(answer.code, answer.message) : new Error(answer.message);
  }
}

/** No process or scratch folder outlives it, even on Ctrl-C. */
export async function withRunners<T>(
  file: ScenarioFile,
  count: number,
  use: (runners: readonly RemoteRunner[]) => Promise<T>,
): Promise<T> {
  const cancel = new Int32Array(new SharedArrayBuffer(4));
  let interruption: NodeJS.Signals | undefined;
  const interrupt = (signal: NodeJS.Signals): void => {
    interruption = signal;
    Atomics.store(cancel, 0, 1);
  };
  for (const signal of SIGNALS) process.on(signal, interrupt);
  const scratch = makeScratch();
  const runners = Array.from(
    { length: count },
    (_, index) => new RemoteRunner({ file, scratch: join(scratch, String(index).padStart(3, "0")), cancel }),
  );
  try {
    return await use(runners);
  } finally {
    Atomics.store(cancel, 0, 1);
    await Promise.all(runners.map((runner) => runner.close()));
    removeTree(scratch);
    for (const signal of SIGNALS) process.off(signal, interrupt);
    if (interruption) process.exit(128 + constants.signals[interruption]);
  }
}
