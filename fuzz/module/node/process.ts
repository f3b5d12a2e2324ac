/** A guest's own `process`: its pid, folder, environment, events and exit. */
import { EventEmitter } from "node:events";
import { posix } from "node:path";
import { located } from "../fs/forms.js";
import { PARENT_PID } from "../fs/place.js";
import { absolute, place, systemError } from "../fs/system.js";
import { failure, perGuest, running } from "../guest.js";
import { getBuiltinModule, provideBuiltin } from "./builtins.js";
import { Input, Output } from "./stdio.js";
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

/** Also put on the real `process` while a module is checked, for Node's own code and the test's functions. */
export const PROCESS_FUNCTIONS = {
  nextTick,
  hrtime,
  kill,
  exit,
  umask,
  uptime: () => elapsed() / 1000,
  cwd: () => place().cwd,
  chdir: (path: string) => void (place().cwd = posix.resolve(absolute(path))),
};

const UNSEEN = [
  "loadEnvFile",
  "abort",
  "dlopen",
  "setuid",
  "setgid",
  "seteuid",
  "setegid",
  "setgroups",
  "binding",
  "execve",
];

/** Copies the environment only when the guest changes it, since reading all of it is slow. */
function environment(changes: Readonly<Record<string, string | undefined>>): NodeJS.ProcessEnv {
  const own = new Map<string | symbol, string | undefined>(Object.entries(changes));
  const get = (name: string | symbol): string | undefined =>
    own.has(name) ? own.get(name) : process.env[name as string];
  return new Proxy(
    {},
    {
      get: (target, name) => get(name) ?? (Reflect.get(target, name) as unknown),
      has: (_, name) => get(name) !== undefined,
      set: (_, name, value) => Boolean(own.set(name, String(value))),
      deleteProperty: (_, name) => Boolean(own.set(name, undefined)),
      ownKeys: () =>
        [...new Set([...Object.keys(process.env), ...own.keys()])].filter((name) => get(name) !== undefined),
      getOwnPropertyDescriptor: (_, name) =>
        get(name) === undefined
          ? undefined
          : { value: get(name), writable: true, enumerable: true, configurable: true },
    },
  );
}

/** What all guests share. Each property is plain and writable, so that setting one never reaches the real process. */
const shared = ((): object => {
  const real = process as unknown as Record<string, unknown>;
  const apart = /^(_|std(in|out|err)$|exitCode$|domain$|config$|allowedNodeEnvironmentFlags$|report$|send$|channel$)/;
  const names = Object.keys(real).filter((name) => !apart.test(name) && !(name in EventEmitter.prototype));
  const unseen = UNSEEN.map((name) => [name, () => running().unseen(`calls process.${name}`)]);
  return Object.assign(
    Object.create(EventEmitter.prototype, { [Symbol.toStringTag]: { value: "process" } }) as object,
    Object.fromEntries([...names.map((name) => [name, real[name]]), ...unseen]),
    PROCESS_FUNCTIONS,
    { report: { getReport: () => process.report.getReport(), writeReport: () => running().unseen("writes a report") } },
    { ppid: PARENT_PID, config: process.config, reallyExit: exit, emitWarning: () => undefined },
    { getBuiltinModule: (name: string) => getBuiltinModule(name) },
  );
})();

export const guestProcess = perGuest((guest): NodeJS.Process => {
  const { pid, platform, env } = guest.identity;
  const own = Object.create(shared) as NodeJS.Process;
  EventEmitter.call(own as never);
  // Through the property, since libraries such as signal-exit replace it.
  guest.emit = (event, ...args) => (own as EventEmitter).emit(event, ...args);
  provideBuiltin("process", () => own);
  return Object.assign(own, {
    pid,
    platform,
    env: environment(env),
    stdin: new Input(),
    stdout: new Output(1),
    stderr: new Output(2),
  });
});
