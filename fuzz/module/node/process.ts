/** A guest's own `process`: its pid, folder, environment, events and exit. */
import { EventEmitter } from "node:events";
import { constants } from "node:os";
import { posix } from "node:path";
import { format, parseEnv } from "node:util";
import { FS } from "../fs/index.js";
import { located } from "../fs/forms.js";
import { PARENT_PID } from "../fs/place.js";
import { absolute, place, systemError } from "../fs/system.js";
import { failure, perGuest, running } from "../guest.js";
import { environment } from "./environment.js";
import { frozen } from "./gauges.js";
import { quietly } from "./holders.js";
import type { Members } from "./sorting.js";
import { makeStandIns, sharedMembers } from "./stand-ins.js";
import { Input, Output, printError } from "./stdio.js";
import { elapsed, hrtime, nextTick } from "./time.js";

const realUmask = process.umask.bind(process);

function exit(code?: number | string): never {
  const status = Number(code ?? guestProcess().exitCode ?? 0);
  const error = { code: `exit ${status}`, message: `it exited with status ${status}` };
  return running().exit(status, status === 0 ? { result: undefined } : failure(error));
}

/** Signal 0 asks whether a process lives, which is how many locks are judged stale. */
function kill(pid: number, signal: string | number = "SIGTERM"): boolean {
  const guest = running();
  const { pid: own, peers } = guest.identity;
  const name = Object.entries(constants.signals).find((pair) => pair.includes(signal))?.[0] as
    NodeJS.Signals | undefined;
  // A handler that has cleaned up sends the signal again, to die of it.
  if (pid === own && name) return (guest.signals.arrives(name), true);
  if (signal !== 0) guest.unseen(`sends ${signal} to a process`);
  if (pid === own || pid === PARENT_PID || pid === 1) return true;
  const command = peers.get(pid);
  const call = { name: "alive", command, text: `is ${pid} alive?` };
  if (command !== undefined && guest.call(located(call, guest.source()))) return true;
  throw systemError("ESRCH", "kill");
}

function umask(mask?: number | string): number {
  const before = place().umask ?? realUmask();
  if (mask !== undefined) place().umask = typeof mask === "string" ? parseInt(mask, 8) : mask;
  return before;
}

/** What only tells of Node and its build. */
const HARMLESS_BINDINGS = ["constants", "natives", "uv", "buffer", "util", "config"];
const { binding } = process as unknown as { binding(name: string): unknown };

function loadEnvFile(path: unknown = ".env"): void {
  const text = (FS["readFileSync"] as (...args: unknown[]) => string)(path, "utf8");
  for (const [name, value] of Object.entries(parseEnv(text))) guestProcess().env[name] ??= value as string;
}

const nothing = (): void => undefined;
/** Code takes no simulated time to run. */
const cpuUsage = (): NodeJS.CpuUsage => ({ user: 0, system: 0 });
const { report, memoryUsage } = process;
const gauges = frozen(process, "memoryUsage", "resourceUsage", "availableMemory");
const reporting = {
  ...frozen(report, "getReport"),
  writeReport: () => running().unseen("writes a report"),
};

/** Also put on the real `process` while a module is checked, for Node's own code and the test's functions. */
export const PROCESS: Members = {
  ...{ nextTick, hrtime, kill, exit, reallyExit: exit, umask, loadEnvFile, cpuUsage, threadCpuUsage: cpuUsage },
  ...gauges,
  memoryUsage: Object.assign(gauges["memoryUsage"] as object, frozen(memoryUsage, "rss")),
  ...{ emitWarning: nothing, setSourceMapsEnabled: nothing, report: reporting },
  ...{ getActiveResourcesInfo: () => [], _getActiveHandles: () => [], _getActiveRequests: () => [] },
  uptime: () => elapsed() / 1000,
  cwd: () => place().cwd,
  chdir: (path: string) => void (place().cwd = posix.resolve(absolute(path))),
  openStdin: () => guestProcess().stdin.resume(),
  _rawDebug: (...args: unknown[]) => printError(`${format(...args)}\n`),
  binding: (name: string) =>
    HARMLESS_BINDINGS.includes(name)
      ? quietly(() => binding(name))
      : running().unseen(`calls process.binding("${name}")`),
};

/** Made now, while the real `process` is still itself. */
const SHARED = Object.fromEntries(
  Object.entries(sharedMembers("process", makeStandIns("process", PROCESS))).filter(
    ([name]) => !(name in EventEmitter.prototype),
  ),
);
const PROTOTYPE = Object.create(EventEmitter.prototype, { [Symbol.toStringTag]: { value: "process" } }) as object;

/** Most processes never use their streams, so each is made on first use. */
function lazily(name: string, make: () => object): PropertyDescriptorMap {
  const set = (value: unknown): void => void Object.defineProperty(guestProcess(), name, { value, writable: true });
  const made = perGuest(make);
  return { [name]: { get: made, set, enumerable: true, configurable: true } };
}

const STREAMS = {
  ...lazily("stdin", () => new Input()),
  ...lazily("stdout", () => new Output(1)),
  ...lazily("stderr", () => new Output(2)),
};

/** Each member is its own, plain and writable, so that setting one never reaches the real process. */
export const guestProcess: () => NodeJS.Process = perGuest((guest) => {
  const { pid, platform } = guest.identity;
  const own = Object.setPrototypeOf({ ...SHARED, ppid: PARENT_PID, exitCode: undefined }, PROTOTYPE) as NodeJS.Process;
  Object.defineProperties(own, STREAMS);
  EventEmitter.call(own as never);
  // Through the property, since libraries such as signal-exit replace it.
  guest.signals.listens = (signal) => own.listenerCount(signal) > 0;
  guest.emit = (event, ...args) => (own as EventEmitter).emit(event, ...args);
  // The arguments of the test runner are not the module's.
  return Object.assign(own, { pid, platform, env: environment(guest), argv: own.argv.slice(0, 2), execArgv: [] });
});
