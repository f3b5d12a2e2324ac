/** The folders and processes of one run. */
import fs from "node:fs";
import { join } from "node:path";
import { orElse } from "./proc.js";
import type { Ending, Shell, Subject } from "./subject.js";
import { Inconclusive, OutOfTime, Tracer, type Job, type Watch } from "./tracer.js";
import { removeTree } from "./remove.js";

export interface Started {
  readonly job: Job;
  /** What it has printed so far. */
  output(): Omit<Ending, "exit">;
  printedBytes(): number;
}

export class Workspace implements Shell {
  readonly root: string;
  readonly aside: string;
  readonly tracer: Tracer;
  readonly #subject: Subject;
  #started = 0;

  constructor(subject: Subject, scratch: string, cancelled: () => boolean) {
    this.#subject = subject;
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
    return {
      job: this.tracer.start({ line, folder: this.root, stdout, stderr, env }, watch),
      output: () => ({ stdout: text(stdout), stderr: text(stderr) }),
      printedBytes: () => fs.statSync(stdout, { throwIfNoEntry: false })?.size ?? 0,
    };
  }

  run(what: string, line: string, env?: Readonly<Record<string, string>>): Ending {
    this.restartClock();
    const { job, output } = this.start(line, null, env);
    try {
      while (job.exit === null) this.tracer.pump();
      this.tracer.kill(job);
    } catch (error) {
      throw error instanceof OutOfTime ? this.lateness(what) : error;
    }
    return { exit: job.exit, ...output() };
  }

  close(): void {
    this.tracer.close();
    for (const folder of [this.root, this.aside]) removeTree(folder);
  }
}
