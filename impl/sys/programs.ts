/** The programs that we start: for the `run` call, and in place of the addon. `node:child_process` loads on first use. */
import type * as ChildProcess from "node:child_process";
import { Failure, type Errno, type Exit, type Program } from "../../spec/syscalls.js";
import { builtin, fs } from "./builtins.js";
import { toFailure } from "./errors.js";
import { onAbort } from "./timers.js";

const childProcess = (): typeof ChildProcess => builtin("node:child_process");
const NOTHING = new Uint8Array();

function launch<T>(program: Program, spawn: (options: ChildProcess.SpawnOptions) => T): T | Failure {
  const { cwd, env = {}, inherit = [], log } = program;
  const { O_APPEND, O_DSYNC, O_WRONLY } = fs.constants;
  const variables = Object.entries({ ...process.env, ...env }).filter(([, value]) => value !== null);
  let output: number | "pipe" = "pipe";
  try {
    if (log) output = fs.openSync(log.path, O_WRONLY | O_APPEND | (log.durable ? O_DSYNC : 0));
    const stdio = ["pipe" as const, output, output, ...inherit];
    return spawn({ cwd, env: Object.fromEntries(variables) as NodeJS.ProcessEnv, stdio, windowsHide: true });
  } catch (error) {
    return toFailure(error);
  } finally {
    if (output !== "pipe") fs.closeSync(output);
  }
}

export function runProgramSync(program: Program): Exit | Failure {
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

/** If `signal` fires, the program is killed and the call fails with ECANCELED. */
export function runProgram(program: Program, signal?: AbortSignal): Promise<Exit | Failure> {
  const { command, args, stdin, timeoutMs, outputLimit = Infinity } = program;
  return new Promise((resolve) => {
    const child = launch(program, (options) => childProcess().spawn(command, args, options));
    if (child instanceof Failure) return resolve(child);
    const finish = (reply: Exit | Failure): void => {
      clearTimeout(timer);
      ignoreSignal();
      resolve(reply);
    };
    const stop = (errno: Errno): void => {
      child.kill("SIGKILL");
      // Its own children may hold the pipes for ever.
      for (const stream of child.stdio ?? []) stream?.destroy();
      finish(new Failure(errno));
    };
    const ignoreSignal = onAbort(signal, () => stop("ECANCELED"));
    const timer = timeoutMs === undefined ? undefined : setTimeout(stop, timeoutMs, "ETIMEDOUT");
    let size = 0;
    const collect = (stream: typeof child.stdout): Buffer[] => {
      const chunks: Buffer[] = [];
      stream?.on("data", (chunk: Buffer) =>
        (size += chunk.length) > outputLimit ? stop("ENOBUFS") : chunks.push(chunk),
      );
      return chunks;
    };
    const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
    child.stdin?.on("error", () => undefined).end(stdin);
    child.on("error", (error) => finish(toFailure(error)));
    child.on("close", (status) => finish({ status, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr) }));
    if (signal?.aborted) stop("ECANCELED");
  });
}

/** For a tool, which is a program that stands in for the addon. `fd` becomes its descriptor 3. */
function optionsFor(fd: number | undefined, timeoutMs: number): ChildProcess.SpawnOptions {
  // A hook or a service often runs with a PATH of its own.
  const PATH = [process.env["PATH"], "/usr/bin:/bin"].filter(Boolean).join(":");
  return { env: { PATH }, stdio: ["ignore", "pipe", "pipe", fd ?? "ignore"], timeout: Math.ceil(timeoutMs) };
}

export const runTool = (
  command: string,
  args: string[],
  fd?: number,
  timeoutMs = 0,
): ChildProcess.SpawnSyncReturns<Buffer | string> =>
  childProcess().spawnSync(command, args, optionsFor(fd, timeoutMs));

/** Calls `ended` when the tool ends, however it does. The returned function stops the tool, and that call. */
export function startTool(
  command: string,
  args: string[],
  fd: number,
  timeoutMs: number,
  ended: () => void,
): () => void {
  let isWanted = true;
  const end = (): void => void (isWanted && ended());
  const child = childProcess().spawn(command, args, optionsFor(fd, timeoutMs));
  child.on("error", end).on("close", end);
  return () => void ((isWanted = false), child.kill());
}
