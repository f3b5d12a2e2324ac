/**
 * The programs that we start: for the `run` call, and as tools that stand in for the addon. `node:child_process` loads
 * on first use.
 */
import type * as ChildProcess from "node:child_process";
import { Failure, type Exit, type Program } from "../../spec/syscalls.js";
import { builtin, fs, IS_WINDOWS, shared } from "./builtins.js";
import { descriptors, inodeOf } from "./descriptors.js";
import { toFailure } from "./errors.js";
import { after, onAbort, sleepSync, soon } from "./timers.js";

const childProcess = (): typeof ChildProcess => builtin("node:child_process");
const NOTHING = new Uint8Array();

export type Ended = Exit | Failure;

function launch<T>(program: Program, spawn: (options: ChildProcess.SpawnOptions) => T): T | Failure {
  const { cwd, env = {}, inherit = [], log } = program;
  const { O_APPEND, O_DSYNC, O_NOFOLLOW, O_WRONLY } = fs.constants;
  const variables = Object.entries({ ...process.env, ...env }).filter(([, value]) => value !== null);
  let output: number | "pipe" = "pipe";
  try {
    if (log) output = fs.openSync(log.path, O_WRONLY | O_APPEND | O_NOFOLLOW | (log.durable ? O_DSYNC : 0));
    // The child must get the descriptor that has the lock.
    const stdio = ["pipe" as const, output, output, ...inherit.map((fd) => descriptors.get(fd)?.twin ?? fd)];
    return spawn({ cwd, env: Object.fromEntries(variables) as NodeJS.ProcessEnv, stdio, windowsHide: true });
  } catch (error) {
    return toFailure(error);
  } finally {
    if (output !== "pipe") fs.closeSync(output);
  }
}

export function runProgramSync(program: Program): Ended {
  const { command, args, stdin: input = "", timeoutMs: timeout, outputLimit: maxBuffer = Infinity } = program;
  const ended = launch(program, (options) =>
    childProcess().spawnSync(command, args, { ...options, input, timeout, maxBuffer, killSignal: "SIGKILL" }),
  );
  if (ended instanceof Failure) return ended;
  const { error, status, stdout, stderr } = ended;
  // EPIPE only says that the program did not read all of its input.
  if (error && (error as NodeJS.ErrnoException).code !== "EPIPE") return toFailure(error);
  return { status, stdout: (stdout as Buffer | null) ?? NOTHING, stderr: (stderr as Buffer | null) ?? NOTHING };
}

/** Returns the function that kills the program. */
function spawnProgram(program: Program, done: (ended: Ended) => void): (() => void) | undefined {
  const { command, args, stdin, timeoutMs, outputLimit = Infinity } = program;
  const child = launch(program, (options) => childProcess().spawn(command, args, options));
  if (child instanceof Failure) return void done(child);
  const kill = (): void => {
    cancelTimer?.();
    child.kill("SIGKILL");
    // Its own children may hold the pipes for ever.
    for (const stream of child.stdio ?? []) stream?.destroy();
  };
  const cancelTimer = timeoutMs === undefined ? undefined : after(timeoutMs, () => stop(new Failure("ETIMEDOUT")));
  const stop = (failure: Failure): void => (kill(), done(failure));
  let size = 0;
  const collect = (stream: typeof child.stdout): Buffer[] => {
    const chunks: Buffer[] = [];
    stream?.on("data", (chunk: Buffer) =>
      (size += chunk.length) > outputLimit ? stop(new Failure("ENOBUFS")) : chunks.push(chunk),
    );
    return chunks;
  };
  const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
  child.stdin?.on("error", () => undefined).end(stdin);
  child.on("error", (error) => (cancelTimer?.(), done(toFailure(error))));
  child.on("close", (status) => {
    cancelTimer?.();
    done({ status, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr) });
  });
  return kill;
}

/** A fork blocks for a time that grows with the heap, so each gets a turn of the event loop to itself. */
const starts = new Set<() => void>();
let isStarting = false;

function startNext(): void {
  const [start] = starts;
  isStarting = start !== undefined;
  if (!start) return;
  soon(startNext);
  starts.delete(start);
  start();
}

/** Calls `done` once, and never at once, unless the returned function is called first: that kills the program. */
function startProgram(program: Program, done: (ended: Ended) => void): () => void {
  let isWanted = true;
  let kill: (() => void) | undefined;
  const end = (ended: Ended): void => void (isWanted && ((isWanted = false), done(ended)));
  const start = (): void => {
    try {
      kill = spawnProgram(program, end);
    } catch {
      // Node refuses some arguments outright, such as one with a NUL.
      end(new Failure("EINVAL"));
    }
  };
  starts.add(start);
  if (!isStarting) soon(startNext);
  isStarting = true;
  return () => void (starts.delete(start), isWanted && ((isWanted = false), kill?.()));
}

/** If `signal` fires, the program is killed and the call fails with ECANCELED. */
export function runProgram(program: Program, signal?: AbortSignal): Promise<Ended> {
  return new Promise((resolve) => {
    const stop = startProgram(program, (ended) => (ignoreSignal(), resolve(ended)));
    const abort = (): void => (stop(), ignoreSignal(), resolve(new Failure("ECANCELED")));
    const ignoreSignal = onAbort(signal, abort);
    if (signal?.aborted) abort();
  });
}

/** A tool to run, or a pause in milliseconds. With `locks`, the tool may take the lock of that descriptor. */
export type Errand = (Program & { readonly locks?: number }) | number;

/** A call that may need tools or pauses. It is written once, and each driver runs the errands in its own way. */
export type Work<T> = Generator<Errand, T, unknown>;

/** `fd` becomes the tool's descriptor 3. */
export function* tool(command: string, args: string[], fd?: number, more: Partial<Errand & object> = {}): Work<Ended> {
  // A hook or a service often runs with a PATH of its own.
  const env: Record<string, string> = IS_WINDOWS
    ? {}
    : { PATH: [process.env["PATH"], "/usr/bin:/bin"].filter(Boolean).join(":"), LC_ALL: "C" };
  return (yield { command, args, env, inherit: fd === undefined ? [] : [fd], ...more }) as Ended;
}

/** By descriptor: how to start again the tool that is after its lock for an asynchronous call. */
const restarts = shared("tools", () => new Map<number, () => void>());

/** Such a tool could take the lock while we block the thread, and its call could then never let go. */
function recallRivalsOf(fd: number): void {
  for (const [other, restart] of restarts) {
    if (inodeOf(other) !== inodeOf(fd)) continue;
    restart();
    if (other !== fd) finish(tool("flock", ["-u", "3"], other));
  }
}

export function runErrand(errand: Errand): unknown {
  if (typeof errand === "number") return sleepSync(errand);
  if (errand.locks !== undefined) recallRivalsOf(errand.locks);
  return runProgramSync(errand);
}

/** Calls `done` with the reply, unless the returned function is called first. */
export function startErrand(errand: Errand, done: (reply: unknown) => void): () => void {
  if (typeof errand === "number") return after(errand, () => done(undefined));
  const { locks } = errand;
  if (locks === undefined) return startProgram(errand, done);
  const start = (): (() => void) => startProgram(errand, (ended) => (restarts.delete(locks), done(ended)));
  let stop = start();
  restarts.set(locks, () => (stop(), (stop = start())));
  return () => (restarts.delete(locks), stop());
}

/** Does all of `work`, blocking the thread. */
export function finish<T>(work: Work<T>): T {
  let state = work.next();
  while (!state.done) state = work.next(runErrand(state.value));
  return state.value;
}
