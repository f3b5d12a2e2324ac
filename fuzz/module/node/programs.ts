/**
 * The addon and the programs that holdfast's own drivers use, simulated, so that the drivers run unchanged, and `ps`. Any
 * other foreign function or child process is beyond the checker.
 */
import { EventEmitter } from "node:events";
import { constants } from "node:os";
import { promisify } from "node:util";
import { Failure } from "../../../spec/syscalls.js";
import type { DiskCall } from "../../disk/disk-call.js";
import { blocking, withCallback } from "../fs/forms.js";
import { attempt, type FsWork } from "../fs/system.js";
import { perGuest, running } from "../guest.js";
import { newPromise } from "../promises.js";
import { ps } from "./ps.js";

const [LOCK_EX_NB, LOCK_SH_NB, LOCK_UN] = [2 | 4, 1 | 4, 8];
const [F_SETLEASE, F_RDLCK] = [1024, 0];
const RENAMEAT2_NUMBERS = [316, 276, 353, 382, 357];

const last = perGuest(() => ({ errno: 0, shared: undefined as unknown }));

/** As C reports it: -1, and the reason in `errno`. */
function failing(errno: string): number {
  last().errno = (constants.errno as Record<string, number>)[errno] ?? constants.errno.EIO;
  return -1;
}

function* status(call: DiskCall): FsWork<number> {
  const reply = yield* attempt<unknown>(call);
  return reply instanceof Failure ? failing(reply.errno) : reply === false ? failing("EAGAIN") : 0;
}

const lockCall = (fd: unknown): DiskCall => ({ name: "flock", fd: Number(fd), wait: false });

const renameCall = (path: unknown, to: unknown, flag: unknown): DiskCall => ({
  name: flag === 2 ? "exchange" : "renameNoReplace",
  path: String(path),
  to: String(to),
});

/** For a share of a lock or a lease, which holdfast takes for an instant only, to learn whether it can be had. */
function* probe(name: "isLocked" | "hasWriter", fd: unknown): FsWork<number> {
  const reply = yield* attempt<boolean>({ name, fd: Number(fd) });
  return reply instanceof Failure ? failing(reply.errno) : reply ? failing("EAGAIN") : 0;
}

function* foreign(name: string, args: readonly unknown[]): FsWork<number> {
  const [first, second, third, , fifth, sixth] = args;
  if (name === "flock") {
    const { shared } = last();
    last().shared = second === LOCK_SH_NB ? first : undefined;
    if (second === LOCK_EX_NB) return yield* status(lockCall(first));
    if (second === LOCK_SH_NB) return yield* probe("isLocked", first);
    if (second === LOCK_UN && shared === first) return 0;
  }
  if (name === "fcntl") return second === F_SETLEASE && third === F_RDLCK ? yield* probe("hasWriter", first) : 0;
  // It leaves the type 0, which is no remote filesystem's.
  if (name === "fstatfs") return 0;
  if (name === "renamex_np") return yield* status(renameCall(first, second, third));
  if (name === "syscall" && RENAMEAT2_NUMBERS.includes(Number(first)))
    return yield* status(renameCall(third, fifth, sixth));
  // The simulated disk is a filesystem without extended attributes, where all files have the same Windows ACL.
  if (/^f?(list|get|set|remove)xattr$/.test(name)) return failing("ENOTSUP");
  if (/^[GS]etFileSecurityW$/.test(name)) return 1;
  return running().unseen(`calls the C function ${name} through the native addon koffi`);
}

/** It only makes holdfast's waiters fair. Without it every waiter may win. */
const DECLINED = "int fcntl(int, int, void *)";

function bind(prototype: string): unknown {
  if (prototype === DECLINED) throw new Error(`the simulated C library has no ${prototype}`);
  const name = /(\w+)\s*(?:\(|$)/.exec(prototype)?.[1] ?? prototype;
  return Object.assign((...args: unknown[]) => blocking(foreign(name, args)), {
    async: (...args: unknown[]) => withCallback(args, (...given) => foreign(name, given)),
  });
}

export const KOFFI: object = new Proxy(
  { load: () => ({ func: bind }), errno: () => last().errno, __esModule: false, then: undefined },
  {
    get: (known, name) =>
      name in known || typeof name === "symbol"
        ? Reflect.get(known, name)
        : running().unseen("uses the native addon koffi"),
  },
);

interface Exit {
  readonly status: number;
  readonly stdout: Buffer;
  readonly stderr: Buffer;
}

const exitOf = (status: number, stdout = "", stderr = ""): Exit => ({
  status,
  stdout: Buffer.from(stdout),
  stderr: Buffer.from(stderr),
});

/** `flock 3` waits for the lock. Its caller then tries again whatever the outcome, so a short sleep can stand for it. */
const WAIT_MS = 4;
const waitsForLock = (command: string, args: readonly string[] = []): boolean =>
  command === "flock" && args[0] === "3" && args.length === 1;

function* run(command: string, args: readonly string[] = [], options: { stdio?: unknown[] } = {}): FsWork<Exit> {
  const line = [command, ...(Array.isArray(args) ? args : [])].join(" ");
  const inherited = options.stdio?.[3];
  if (line === "flock -n 3" && typeof inherited === "number") {
    const reply = yield* attempt<boolean>(lockCall(inherited));
    return reply instanceof Failure ? exitOf(1, "", `flock: ${reply.errno}\n`) : exitOf(reply ? 0 : 1);
  }
  if (line === "flock -s -n /proc/self/fd/3 true") return exitOf((yield* probe("isLocked", inherited)) === 0 ? 0 : 1);
  // Asks whether a file has an ACL, which a `+` after the mode would say.
  if (line.startsWith("/bin/ls -dlnLq ")) return exitOf(0, "-rw-r--r-- 1\n");
  if (command.endsWith("icacls.exe") && args.length === 1) return exitOf(0);
  const listed = /^((\/usr)?\/bin\/)?ps$/.test(command) && !running().identity.inSuite && ps(line.split(" ").slice(1));
  return listed ? exitOf(...listed) : running().unseen(`starts the child process ${command}`);
}

/** The outputs as text, if the last of the arguments `given`, or else `otherwise`, names an encoding. */
function outputsOf(exit: Exit, given: readonly unknown[], otherwise = "buffer"): Record<"stdout" | "stderr", unknown> {
  const options = given.findLast((one) => typeof one === "object" && !Array.isArray(one));
  const { encoding = otherwise } = (options ?? {}) as { encoding?: string | null };
  const decoded = (bytes: Buffer): unknown =>
    encoding && Buffer.isEncoding(encoding) ? bytes.toString(encoding) : bytes;
  return { stdout: decoded(exit.stdout), stderr: decoded(exit.stderr) };
}

type Words = (...given: never[]) => [command: string, args: readonly string[]];

const ofFile: Words = (command: string, args: unknown) => [command, Array.isArray(args) ? (args as string[]) : []];

/** Whatever else a shell would act on stays among the words, where no simulated program accepts it. */
const ofShell: Words = (line: string) => {
  const [command = "", ...args] = line
    .replace(/ 2> ?\/dev\/null$/, "")
    .trim()
    .split(/ +/);
  return [command, args];
};

const failed = (words: ReturnType<Words>, details: object): Error =>
  Object.assign(new Error(`Command failed: ${words.flat().join(" ")}`), { signal: null }, details);

const execSync =
  (wordsOf: Words) =>
  (...given: never[]): unknown => {
    const exit = blocking(run(...wordsOf(...given)));
    const outputs = outputsOf(exit, given);
    if (exit.status !== 0) throw failed(wordsOf(...given), { status: exit.status, ...outputs });
    return outputs.stdout;
  };

type Reported = (error: Error | null, stdout: unknown, stderr: unknown) => void;

function exec(wordsOf: Words): unknown {
  const start = (given: never[], report: Reported | undefined): EventEmitter => {
    const child = CHILD_PROCESS.spawn(...wordsOf(...given));
    const pieces: Buffer[] = [];
    (Reflect.get(child, "stdout") as EventEmitter).on("data", (piece: Buffer) => pieces.push(piece));
    return child.on("close", (code: number) => {
      const { stdout, stderr } = outputsOf(exitOf(code, Buffer.concat(pieces).toString()), given, "utf8");
      report?.(code === 0 ? null : failed(wordsOf(...given), { code }), stdout, stderr);
    });
  };
  const promised = (...given: never[]): Promise<unknown> =>
    newPromise((resolve, reject) =>
      start(given, (error, stdout, stderr) =>
        error ? reject(Object.assign(error, { stdout, stderr })) : resolve({ stdout, stderr }),
      ),
    );
  const withReport = (...given: never[]): EventEmitter =>
    start(
      given,
      given.find((one) => typeof one === "function"),
    );
  return Object.assign(withReport, { [promisify.custom]: promised });
}

export const CHILD_PROCESS = {
  ...{ exec: exec(ofShell), execFile: exec(ofFile), execSync: execSync(ofShell), execFileSync: execSync(ofFile) },
  spawnSync(...args: Parameters<typeof run>): object {
    if (!waitsForLock(args[0], args[1])) {
      const exit = blocking(run(...args));
      return { ...exit, ...outputsOf(exit, args), signal: null };
    }
    running().clock.sleep(WAIT_MS);
    return exitOf(1);
  },
  spawn(...args: Parameters<typeof run>): EventEmitter {
    const pipe = (): EventEmitter =>
      Object.assign(new EventEmitter(), { end: () => undefined, destroy: () => undefined });
    const [stdin, stdout, stderr] = [pipe(), pipe(), pipe()];
    const child = Object.assign(new EventEmitter(), {
      stdin,
      stdout,
      stderr,
      stdio: [stdin, stdout, stderr],
      kill: () => true,
    });
    const ended = (_: unknown, exit: Exit): void => {
      for (const name of ["stdout", "stderr"] as const) if (exit[name].length > 0) child[name].emit("data", exit[name]);
      for (const event of ["exit", "close"]) child.emit(event, exit.status, null);
    };
    if (waitsForLock(args[0], args[1])) running().clock.set(() => ended(null, exitOf(1)), WAIT_MS, false);
    else withCallback([ended], () => run(...args));
    return child;
  },
};
