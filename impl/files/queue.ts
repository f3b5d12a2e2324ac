import { callError } from "../io/errors.js";
import { settingsOf, type AsyncOptions } from "../io/options.js";
import { busyError } from "./lock.js";

/** Node's timers fire at once when given more than this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Admits the tasks of one process in order of arrival, `width` at a time. */
export class Queue {
  readonly #width: number;
  readonly #waiting = new Set<() => void>();
  #running = 0;

  constructor(width = 1) {
    this.#width = width;
  }

  get idle(): boolean {
    return this.#running === 0;
  }

  /** Waiting counts against `timeoutMs`, so `task` is given the options with the time that is left. */
  async run<T>(path: string, options: AsyncOptions, task: (options: AsyncOptions) => Promise<T>): Promise<T> {
    const { timeoutMs } = settingsOf(options);
    const arrived = performance.now();
    if (this.#running < this.#width) this.#running++;
    else await this.#turn(path, timeoutMs, options.signal);
    try {
      return await task({ ...options, timeoutMs: Math.max(0, timeoutMs - (performance.now() - arrived)) });
    } finally {
      const [admitNext] = this.#waiting;
      if (admitNext) admitNext();
      else this.#running--;
    }
  }

  #turn(path: string, timeoutMs: number, signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const leave = (error?: Error): void => {
        this.#waiting.delete(admit);
        clearTimeout(timer);
        signal?.removeEventListener("abort", abort);
        if (error) reject(error);
        else resolve();
      };
      const admit = (): void => leave();
      const abort = (): void => leave(callError("wait", "ECANCELED", [path]));
      const timer = timeoutMs > LONGEST_TIMER_MS ? undefined : setTimeout(() => leave(busyError(path)), timeoutMs);
      this.#waiting.add(admit);
      signal?.addEventListener("abort", abort);
      if (signal?.aborted) abort();
    });
  }
}

/** A queue for each path that has tasks. */
export class PathQueues {
  readonly #queues = new Map<string, Queue>();

  async run<T>(path: string, options: AsyncOptions, task: (options: AsyncOptions) => Promise<T>): Promise<T> {
    const queue = this.#queues.get(path) ?? new Queue();
    this.#queues.set(path, queue);
    try {
      return await queue.run(path, options, task);
    } finally {
      if (queue.idle && this.#queues.get(path) === queue) this.#queues.delete(path);
    }
  }
}
