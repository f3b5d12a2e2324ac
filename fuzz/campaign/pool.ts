/** The one pool of workers, for every front end. No worker or scratch folder outlives it, even on Ctrl-C. */
import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Worker as WorkerThread } from "node:worker_threads";
import { HoldfastError } from "../../impl/sys/errors.js";
import { makeScratch } from "../disk/folder.js";
import { removeTree } from "./remove-tree.js";
import type { Reply } from "./serve.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** A search makes garbage fast, and with V8's 16 MiB much of it lives long enough to be copied. */
const SEMI_SPACE_MIB = 64;

export interface PoolOptions {
  /** A file that calls `serve`. */
  readonly entry: URL;
  /**
   * A process can be killed at any moment, and takes JSON. A thread is asked to give up and then waited for, which
   * suits one that has processes of its own to end.
   */
  readonly kind: "process" | "thread";
  readonly size: number;
  readonly data?: unknown;
  readonly env?: NodeJS.ProcessEnv | undefined;
}

/** This process's own flags for Node, but for those that give it a program in place of a file. */
function inheritedFlags(): string[] {
  const givesProgram = (flag = ""): boolean => /^(-e|-p|-pe|--eval|--print|--input-type)$/.test(flag);
  return process.execArgv.filter((flag, at, all) => !givesProgram(flag.split("=")[0]) && !givesProgram(all[at - 1]));
}

/** What a request rejects with when its worker is stopped. */
export class Stopped extends Error {}

/** It starts at its first request, and again at the first after {@link PoolWorker.stop}. */
export class PoolWorker {
  readonly #options: PoolOptions;
  readonly #scratch: string;
  readonly #cancel = new Int32Array(new SharedArrayBuffer(4));
  #remote: ChildProcess | WorkerThread | undefined;
  #busy: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(options: PoolOptions, scratch: string) {
    this.#options = options;
    this.#scratch = scratch;
  }

  /** One request at a time. */
  ask<Answer>(request: object): Promise<Answer> {
    if (this.#closed) return Promise.reject(new Stopped("the check was stopped"));
    const remote = (this.#remote ??= this.#start());
    const answered = new Promise<Answer>((resolve, reject) => {
      const died = (status: number | null, signal?: string | null): void =>
        reject(
          this.#remote === remote
            ? new Error(`a worker ended with ${signal ?? `status ${status}`}`)
            : new Stopped("the worker was stopped"),
        );
      remote.once("exit", died).once("error", reject);
      remote.once("message", (reply: Reply) => {
        remote.off("exit", died).off("error", reject);
        if (!("message" in reply)) resolve(reply.answer as Answer);
        else reject(reply.code ? new HoldfastError(reply.code, reply.message) : new Error(reply.message));
      });
      if (remote instanceof WorkerThread) remote.postMessage(request);
      else remote.send(request, () => undefined);
    });
    this.#busy = answered.catch(() => undefined);
    return answered;
  }

  /** Ends the request that it is working on, if any. */
  async stop(): Promise<void> {
    const remote = this.#remote;
    this.#remote = undefined;
    if (remote instanceof WorkerThread) {
      Atomics.store(this.#cancel, 0, 1);
      await this.#busy;
      await remote.terminate();
    } else if (remote?.kill("SIGKILL")) await once(remote, "exit");
    await this.#busy;
  }

  /** Stops it for good. */
  close(): Promise<void> {
    this.#closed = true;
    return this.stop();
  }

  #start(): ChildProcess | WorkerThread {
    const { entry, kind, data, env } = this.#options;
    const greeting = { data, scratch: this.#scratch };
    Atomics.store(this.#cancel, 0, 0);
    // What a suite prints goes to standard error, so that it cannot end up inside the JSON on standard output.
    if (kind === "process") {
      const execArgv = [...inheritedFlags(), `--max-semi-space-size=${SEMI_SPACE_MIB}`];
      return fork(fileURLToPath(entry), [JSON.stringify(greeting)], { env, execArgv, stdio: ["ignore", 2, 2, "ipc"] });
    }
    const thread = new WorkerThread(entry, {
      workerData: { ...greeting, cancel: this.#cancel },
      resourceLimits: { maxYoungGenerationSizeMb: 3 * SEMI_SPACE_MIB },
      stdout: true,
      ...(inheritedFlags().length < process.execArgv.length && { execArgv: inheritedFlags() }),
    });
    thread.stdout.on("data", (chunk: Buffer) => process.stderr.write(chunk));
    return thread;
  }
}

/** The pools that are open. After a signal, the last one to close ends the process. */
let openPools = 0;

export async function withPool<T>(
  options: PoolOptions,
  use: (workers: readonly PoolWorker[]) => Promise<T>,
): Promise<T> {
  let interruption: NodeJS.Signals | undefined;
  let interrupt!: (signal: NodeJS.Signals) => void;
  const interrupted = new Promise<never>((_, reject) => {
    interrupt = (signal) => reject(new Stopped((interruption = signal)));
  });
  for (const signal of SIGNALS) process.on(signal, interrupt);
  const scratch = makeScratch();
  // The names have one length, so that a path is as long in one worker as in another.
  const workers = Array.from(
    { length: options.size },
    (_, index) => new PoolWorker(options, join(scratch, String(index).padStart(3, "0"))),
  );
  openPools++;
  try {
    return await Promise.race([use(workers), interrupted]);
  } finally {
    await Promise.all(workers.map((worker) => worker.close()));
    removeTree(scratch);
    for (const signal of SIGNALS) process.off(signal, interrupt);
    if (--openPools === 0 && interruption) process.exit(128 + constants.signals[interruption]);
    // The caller must not go on, or report that its workers were stopped, while another pool is cleaning up.
    if (interruption) await new Promise(() => undefined);
  }
}
