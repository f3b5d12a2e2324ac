/** The folders and processes of one run. */
import fs from "node:fs";
import { join } from "node:path";
import { Inconclusive } from "../../base/errors.js";
import { removeTree } from "../../campaign/remove-tree.js";
import type { SyscallEntry } from "../tracing/linux.js";
import { orElse } from "../tracing/proc.js";
import type { Request } from "../tracing/request.js";
import { readRange } from "../tracing/targets.js";
import { OutOfTime, Tracer, type TracedJob, type Watch } from "../tracing/tracer.js";
import type { CommandEnding, Shell, TracedSubject } from "./subject.js";

export interface Started {
  readonly job: TracedJob;
  /** What it has printed so far. */
  output(): Omit<CommandEnding, "exit">;
  /** What it has added to its standard output since the last time, one character per byte. */
  newlyPrinted(): string;
}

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
    this.root = join(scratch, "run");
    this.aside = join(scratch, "aside");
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
    return this.#finish(what, this.start(line, null, env), ({ exit }) => exit !== null);
  }

  runToEnd(what: string, line: string): CommandEnding {
    return this.#finish(what, this.start(line, null), ({ threads }) => threads.size === 0);
  }

  #finish(what: string, { job, output }: Started, isDone: (job: TracedJob) => boolean): CommandEnding {
    this.restartClock();
    try {
      while (!isDone(job)) this.tracer.pump();
      this.tracer.kill(job);
    } catch (error) {
      throw error instanceof OutOfTime ? this.lateness(what) : error;
    }
    return { exit: job.exit, ...output() };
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
