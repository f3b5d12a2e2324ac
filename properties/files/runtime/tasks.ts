/** Carries out a program with the public functions. It runs in a simulated process, and tells the suite what it sees. */
import fs from "node:fs";
import type * as Library from "../../../impl/files/index.js";
import type { Called, Content, Step } from "../../../model/runtime.js";
import { FLAWS, type Flaw } from "./flaws.js";

export interface Host {
  readonly tasks: readonly (readonly Step[])[];
  readonly descriptorLimit: number;
  pathOf(step: Step, id: number): string;
  textOf(content: Content, isLarge: boolean): string;
  /** The next place in the order of events. */
  now(): number;
  made(step: Step, within: readonly Called[], file?: number): Called;
  ended(call: Called, outcome: Pick<Called, "code" | "result">): void;
}

const OWN_ERROR = new Error("the caller's own");
/** Long enough for all else to come to rest. */
const PAUSE_MS = 30;
const BURST = 10;

const turn = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));
const pause = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
/** A section stays open until the calls inside it have ended. */
const isOpen = ({ step, runs, ended }: Called): boolean =>
  (step.call === "withLock" ? ended : runs.at(-1)?.to) === Infinity;
const idsIn = (list: readonly unknown[]): Content => list.filter((one) => typeof one === "number");

class Tasks {
  readonly unfinished: Promise<unknown>[] = [];
  readonly #files: typeof Library;
  readonly #host: Host;

  constructor(files: typeof Library, host: Host) {
    this.#files = files;
    this.#host = host;
  }

  async run(steps: readonly Step[], within: readonly Called[]): Promise<void> {
    for (const step of steps) {
      const work = this.#begin(step, within);
      if (!step.loose && !step.sync) await work;
    }
  }

  #begin(step: Step, within: readonly Called[]): Promise<unknown> {
    const work =
      step.call === "pause"
        ? pause()
        : step.call === "burst"
          ? Promise.all(Array.from({ length: BURST }, (_, file) => this.#call({ call: "write" }, within, file)))
          : this.#call(step, within);
    this.unfinished.push(work);
    return work;
  }

  async #call(given: Step, outer: readonly Called[], file?: number): Promise<void> {
    const { takes: _, abort, ...plain } = given;
    const step = given.sync ? plain : given;
    const controller = new AbortController();
    const firedBefore = step.call !== "isLocked" && !step.sync && abort === 0 ? this.#host.now() : undefined;
    const call = this.#host.made(step, outer.filter(isOpen), file);
    const fire = (at: number): void => ((call.aborted = at), controller.abort());
    if (firedBefore !== undefined) fire(firedBefore);
    else if (!step.sync && abort) this.unfinished.push(this.#after(abort, () => fire(this.#host.now())));
    let lock: Library.Lock | undefined;
    try {
      const answer = this.#make(call, {
        timeoutMs: step.timeoutMs,
        durability: step.durability,
        signal: controller.signal,
      });
      const result = step.sync ? answer : await answer;
      if (step.call === "lock")
        [lock] = [result as Library.Lock, call.runs.push({ from: this.#host.now(), to: Infinity })];
      const { value = [], changed } = step.call === "update" ? (result as Library.UpdateResult<unknown[]>) : {};
      this.#host.ended(call, {
        result:
          step.call === "isLocked"
            ? { locked: result as boolean }
            : changed === undefined
              ? {}
              : { value: idsIn(value), changed },
      });
    } catch (error) {
      this.#host.ended(call, {
        code: error === OWN_ERROR ? "own" : String((error as Library.HoldfastError).code ?? error),
      });
    }
    if (lock === undefined) return;
    await this.run(step.inside ?? [], outer);
    this.#leave(call);
    lock.release();
  }

  async #after(turns: number, action: () => void): Promise<void> {
    for (let left = turns; left > 0; left--) await turn();
    action();
  }

  #make(call: Called, options: Library.AsyncOptions): unknown {
    const [files, { id, step }] = [this.#files, call];
    const path = this.#host.pathOf(step, id);
    const text = this.#host.textOf([id], step.large === true);
    const edit = (list: unknown[] = []): unknown[] => {
      // One that throws has changed its value in place first, which nobody may see.
      if (step.does !== "nothing") list.push(...(JSON.parse(text) as unknown[]));
      return list;
    };
    switch (step.call) {
      case "write":
        return step.sync
          ? files.writeAtomicSync(path, text, options)
          : files.writeAtomic(path, step.takes ? this.#stream(text, step) : text, options);
      case "update":
        return (step.sync ? files.updateJsonSync : files.updateJson)(path, this.#callback(call, edit), options);
      case "withLock":
        return (step.sync ? files.withLockSync : files.withLock)(
          path,
          this.#callback(call, () => undefined),
          options,
        );
      case "lock":
        return (step.sync ? files.lockSync : files.lock)(path, options);
      default:
        return (step.sync ? files.isLockedSync : files.isLocked)(path);
    }
  }

  async *#stream(text: string, { does }: Step): AsyncGenerator<string> {
    yield text.slice(0, 1);
    await turn();
    if (does === "throws") throw OWN_ERROR;
    yield text.slice(1);
  }

  #leave({ runs }: Called): void {
    for (const run of runs) if (run.to === Infinity) run.to = this.#host.now();
  }

  /** A callback that runs again makes no further calls, or an update could keep itself from ever committing. */
  #callback<T>(call: Called, body: (list?: unknown[]) => T): (list?: unknown[]) => T {
    const { step, within, runs } = call;
    const enter = (): readonly Step[] =>
      (runs.push({ from: this.#host.now(), to: Infinity }) === 1 && step.inside) || [];
    const leave = (list?: unknown[]): T => {
      this.#leave(call);
      const value = body(list);
      if (step.does === "throws") throw OWN_ERROR;
      return value;
    };
    const later = async (list?: unknown[]): Promise<T> => {
      await this.run(enter(), [...within, call]);
      await turn();
      return leave(list);
    };
    // A simulated process runs it as a plain function, and the library asks whether it is `async`.
    if (step.takes === "async")
      return Object.defineProperty(later, Symbol.toStringTag, { value: "AsyncFunction" }) as never;
    if (step.takes === "promise") return (list) => later(list) as T;
    return (list) => {
      for (const inner of enter()) void this.#begin(inner, [...within, call]);
      return leave(list);
    };
  }
}

export async function runTasks(library: typeof Library, host: Host, flaw?: Flaw): Promise<void> {
  const { readFileSync } = fs;
  const limits = `Max open files ${host.descriptorLimit}`;
  fs.readFileSync = ((path: string, ...rest: []) =>
    path === "/proc/self/limits" ? limits : readFileSync(path, ...rest)) as never;
  try {
    const tasks = new Tasks({ ...library, ...(flaw && FLAWS[flaw](library)) } as typeof Library, host);
    await Promise.all(host.tasks.map((steps) => tasks.run(steps, [])));
    while (tasks.unfinished.length > 0) await tasks.unfinished.pop();
  } finally {
    fs.readFileSync = readFileSync;
  }
}
