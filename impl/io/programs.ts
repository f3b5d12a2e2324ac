/** The `run` call. `node:child_process` loads on first use, since most commands never need it. */
import type * as ChildProcess from "node:child_process";
import type { Exit, Failure, Program } from "../../spec/syscalls.js";
import { toFailure } from "./node-calls.js";

const childProcess = (): typeof ChildProcess => process.getBuiltinModule("node:child_process");

function spawnOptions({ cwd, env = {}, inherit = [] }: Program): ChildProcess.SpawnOptions {
  const variables = Object.entries({ ...process.env, ...env }).filter(([, value]) => value !== null);
  return { cwd, env: Object.fromEntries(variables) as NodeJS.ProcessEnv, stdio: ["pipe", "pipe", "pipe", ...inherit] };
}

export function runProgramSync(program: Program): Exit | Failure {
  const options = { ...spawnOptions(program), input: program.stdin ?? "", maxBuffer: Infinity };
  const { error, status, stdout, stderr } = childProcess().spawnSync(program.command, program.args, options);
  // EPIPE only says that the program did not read all of its input.
  if (error && (error as NodeJS.ErrnoException).code !== "EPIPE") return toFailure(error);
  return { status, stdout, stderr };
}

export function runProgram(program: Program): Promise<Exit | Failure> {
  return new Promise((resolve) => {
    const child = childProcess().spawn(program.command, program.args, spawnOptions(program));
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    child.stdout?.on("data", (chunk: Buffer) => stdout.push(chunk));
    child.stderr?.on("data", (chunk: Buffer) => stderr.push(chunk));
    child.stdin?.on("error", () => undefined).end(program.stdin);
    child.on("error", (error) => resolve(toFailure(error)));
    child.on("close", (status) => resolve({ status, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr) }));
  });
}
