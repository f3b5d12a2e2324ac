/** The folders and processes of one run. */
import fs from "node:fs";
import { join } from "node:path";
import { Inconclusive } from "../../base/errors.js";
import { removeTree } from "../../campaign/remove-tree.js";
import { rewrite, type SyscallEntry } from "../tracing/linux.js";
import { orElse } from "../tracing/proc.js";
import type { Request } from "../tracing/request.js";
import { readRange } from "../tracing/targets.js";
import { heldThreads, OutOfTime, Tracer, type TracedJob, type Tracee, type Watch } from "../tracing/tracer.js";
import { advance, CLOCK_CALLS, stoppedClock } from "../tracing/wall-clock.js";
import type { CommandEnding, Shell, TracedSubject } from "./subject.js";

export interface Started {
  readonly job: TracedJob;
  /** What it has printed so far. */
  output(): Omit<CommandEnding, "exit">;
  /** What it has added to its standard output since the last time, one character per byte. */
  newlyPrinted(): string;
}

/** Where the runs below `scratch` take place, and where their other files go. */
export const foldersIn = (scratch: string): Pick<Shell, "root" | "aside"> => ({
  root: join(scratch, "run"),
  aside: join(scratch, "aside"),
});

export class Workspace implements Shell {
  readonly root: string;
  readonly aside: string;
  readonly tracer: Tracer;
  /** What the held calls would do. It is cleared whenever the folder changes. */
  readonly requests = new Map<SyscallEntry, Request>();
  readonly #subject: TracedSubject;
  readonly #scratch: string;
  #started = 0;

  constructor(subject: TracedSubject, scratch: string, cancelled: () => boolean) {
    this.#subject = subject;
    this.#scratch = scratch;
    ({ root: this.root, aside: this.aside } = foldersIn(scratch));
    for (const folder of [this.root, this.aside]) fs.mkdirSync(folder, { recursive: true });
    this.tracer = new Tracer(cancelled);
  }

  /** Gives what follows the whole of the time limit. */
  restartClock(): void {
    this.tracer.deadline = performance.now() + this.#subject.timeoutMs;
  }

  lateness(what: string): Inconclusive {
    const limit = `${this.#subject.timeoutMs / 1000} s`;
    return new Inconclusive(`${what} did not end within the time limit of ${limit}: if it needs more, raise "timeout"`);
  }

  start(line: string, watch: Watch | null, more: Readonly<Record<string, string>> = {}): Started {
    const stdout = join(this.aside, `${++this.#started}.out`);
    const stderr = join(this.aside, `${this.#started}.err`);
    // Some versions of libuv would otherwise reach files through io_uring.
    const variables = { ...process.env, UV_USE_IO_URING: "0", ...this.#subject.env(this.root), ...more };
    const env = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
    const text = (path: string): string => orElse("", () => fs.readFileSync(path, "utf8"));
    let seen = 0;
    return {
      job: this.tracer.start({ line, folder: this.root, stdout, stderr, env }, watch),
      output: () => ({ stdout: text(stdout), stderr: text(stderr) }),
      newlyPrinted: () => {
        const size = fs.statSync(stdout, { throwIfNoEntry: false })?.size ?? 0;
        const text = size > seen ? readRange(stdout, seen, size - seen) : "";
        seen = size;
        return text;
      },
    };
  }

  run(what: string, line: string, env?: Readonly<Record<string, string>>): CommandEnding {
    return this.#inTime(what, this.#finish(this.start(line, null, env), "exit"));
  }

  runToEnd(what: string, line: string): CommandEnding {
    return this.#inTime(what, this.attempt(line, "end"));
  }

  attempt(line: string, until: "exit" | "end", aheadSeconds = 0): CommandEnding | null {
    const watch = aheadSeconds === 0 ? null : { calls: CLOCK_CALLS, withoutVdso: true, holds: () => true };
    return this.#finish(this.start(line, watch), until, aheadSeconds);
  }

  attemptAt(line: string, clockMs: number): CommandEnding | null {
    const clock = stoppedClock(clockMs);
    const holds: Watch["holds"] = ({ tid }, entry) => (clock(tid, entry), false);
    return this.#finish(this.start(line, { calls: CLOCK_CALLS, withoutVdso: true, holds }), "end");
  }

  #inTime(what: string, ending: CommandEnding | null): CommandEnding {
    if (ending === null) throw this.lateness(what);
    return ending;
  }

  #finish({ job, output }: Started, until: "exit" | "end", aheadSeconds = 0): CommandEnding | null {
    const { tracer } = this;
    let isLate = false;
    this.restartClock();
    try {
      while (until === "exit" ? job.exit === null : job.threads.size > 0) {
        const [thread] = aheadSeconds === 0 ? [] : heldThreads(job);
        if (thread?.held) this.#readClock(thread, thread.held, aheadSeconds);
        else tracer.pump();
      }
    } catch (error) {
      if (!(error instanceof OutOfTime)) throw error;
      isLate = true;
    }
    this.restartClock();
    tracer.kill(job);
    return isLate ? null : { exit: job.exit, ...output() };
  }

  #readClock(thread: Tracee, entry: SyscallEntry, aheadSeconds: number): void {
    // The filter stops at a few other calls too.
    const result = entry.name && CLOCK_CALLS.includes(entry.name) ? this.tracer.perform(thread) : null;
    const changed = result === null ? null : advance(thread.tid, entry, result, aheadSeconds);
    if (changed !== null && changed !== result) rewrite(thread.tid, { result: changed });
    thread.held = undefined;
    this.tracer.resume(thread);
  }

  empty(): void {
    const paths = fs.readdirSync(this.#scratch).map((name) => join(this.#scratch, name));
    for (const path of paths) if (path !== this.aside) removeTree(path);
    fs.mkdirSync(this.root);
  }

  close(): void {
    this.tracer.close();
    // With it goes what a program has put beside the root.
    removeTree(this.#scratch);
  }
}
