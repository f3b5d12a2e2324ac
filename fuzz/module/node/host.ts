/**
 * Reroutes the real process's functions to the running guest, if there is one. The module's own code does not need
 * this for `node:fs` or timers, but Node's streams do, and so do the functions that a test passes in.
 */
import channels from "node:diagnostics_channel";
import { syncBuiltinESMExports } from "node:module";
import type { Worker } from "node:worker_threads";
import { BUFFER_FUNCTIONS } from "../fs/buffers.js";
import { currentGuest } from "../guest.js";
import { DEFINERS } from "../patches.js";
import { inherit } from "./environment.js";
import { GLOBAL_HOLDERS, loadedBuiltins, quietly, realHolder } from "./holders.js";
import { guestProcess } from "./process.js";
import { currentSandbox, syncCopies, type Sandbox } from "./sandbox.js";
import { COMMON_METHODS, languageMethods, nodeMethods, standInsOf } from "./simulated.js";
import type { Members } from "./sorting.js";
import { descriptorOf } from "./stand-ins.js";
import { SimulatedDate } from "./time.js";

type AnyFunction = (...args: unknown[]) => unknown;
type Undo = () => void;

function replace(holder: object, name: string, descriptor: PropertyDescriptor): Undo {
  const before = Object.getOwnPropertyDescriptor(holder, name);
  Reflect.defineProperty(holder, name, { configurable: true, enumerable: before?.enumerable ?? false, ...descriptor });
  return () => (before ? Reflect.defineProperty(holder, name, before) : Reflect.deleteProperty(holder, name));
}

/** Properties follow too, such as `realpath.native` and what `promisify` looks for. */
function router(real: AnyFunction, simulated: AnyFunction, above: readonly unknown[] = []): AnyFunction {
  const route = function (this: unknown, ...args: unknown[]): unknown {
    const chosen = currentGuest() ? simulated : real;
    if (new.target === undefined) return chosen.apply(this, args);
    return Reflect.construct(chosen, args, (new.target as unknown) === route ? chosen : new.target) as unknown;
  };
  route.prototype = real.prototype as unknown;
  for (const key of Reflect.ownKeys(real).filter((name) => !(name in route))) {
    const [own, other] = [real, simulated].map((holder) => Reflect.get(holder, key) as unknown);
    if (own === real || above.includes(own)) continue;
    const routed = typeof own === "function" && typeof other === "function";
    Reflect.set(route, key, routed ? router(own as AnyFunction, other as AnyFunction, [...above, real]) : own);
  }
  return route;
}

/** A function is replaced by one that chooses at each call, so that a named import of it follows too. */
function reroute(holder: object, standIns: Members): Undo[] {
  return Object.keys(standIns).flatMap((name) => {
    const real = descriptorOf(holder, name);
    if (real === undefined) return [];
    if (typeof real.value === "function" && typeof standIns[name] === "function")
      return replace(holder, name, {
        value: router(real.value as AnyFunction, standIns[name] as AnyFunction),
        writable: true,
      });
    return replace(holder, name, {
      get(this: object) {
        if (currentGuest()) return Reflect.get(standIns, name, this) as unknown;
        return real.get ? (real.get.call(this) as unknown) : (real.value as unknown);
      },
      set(this: object, value: unknown) {
        if (!currentGuest()) real.set?.call(this, value);
      },
    });
  });
}

/** It follows whichever guest is running, so that a named import of it does. */
function routedEnvironment(real: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const chosen = (): object => (currentGuest() ? guestProcess().env : real);
  return new Proxy(
    {},
    {
      get: (_, name) => Reflect.get(chosen(), name) as unknown,
      has: (_, name) => name in chosen(),
      set: (_, name, value) => Reflect.set(chosen(), name, value),
      defineProperty: (_, name, descriptor) => Reflect.defineProperty(chosen(), name, descriptor),
      deleteProperty: (_, name) => Reflect.deleteProperty(chosen(), name),
      ownKeys: () => Reflect.ownKeys(chosen()),
      getOwnPropertyDescriptor: (_, name) => Reflect.getOwnPropertyDescriptor(chosen(), name),
    },
  );
}

/** A function of the test can still reach these: `exitCode` cannot be replaced, and `env` may be in a variable. */
function restorer(real: NodeJS.Process): Undo {
  const [{ env, exitCode }, variables] = [real, { ...real.env }];
  return () => {
    real.exitCode = exitCode;
    for (const name of Object.keys(env)) if (!(name in variables)) Reflect.deleteProperty(env, name);
    for (const [name, value] of Object.entries(variables)) if (env[name] !== value) env[name] = value;
  };
}

/** Methods that the guest has on its own `process`. */
const FORWARDED =
  `getBuiltinModule on once off addListener removeListener prependListener prependOnceListener removeAllListeners listeners
  rawListeners listenerCount setMaxListeners`.split(/\s+/);

/** `real` is the real `process`, or a test runner's copy of it. */
function rerouteProcess(real: NodeJS.Process): Undo[] {
  // Node reports a rejection that nobody handles as an event of the real process, where a test runner listens.
  const emit = (event: string, ...args: unknown[]): boolean => {
    if (event === "unhandledRejection") currentGuest()?.uncaught(args[0], event, args[1]);
    else if (!/^(rejectionHandled|multipleResolves|worker|warning)$/.test(event))
      return currentGuest()?.emit(event, ...args) ?? false;
    return true;
  };
  const forwarded = FORWARDED.map((name) => [
    name,
    (...args: unknown[]) => (Reflect.get(guestProcess(), name) as AnyFunction).apply(guestProcess(), args),
  ]);
  const ownValue = (name: "pid" | "ppid" | "argv" | "env" | "stdin", otherwise: () => unknown): Undo =>
    replace(real, name, {
      get: () => (currentGuest() ? guestProcess()[name] : otherwise()),
      set: (value: unknown) => void (currentGuest() && Reflect.set(guestProcess(), name, value)),
    });
  const [{ pid, ppid, argv }, env, stdin] = [real, routedEnvironment(real.env), descriptorOf(real, "stdin")];
  return [
    restorer(real),
    ...reroute(real, standInsOf("process")),
    ...reroute(real, { emit, ...(Object.fromEntries(forwarded) as Members) }),
    ownValue("pid", () => pid),
    ownValue("ppid", () => ppid),
    ownValue("argv", () => argv),
    ownValue("env", () => env),
    ownValue("stdin", () => stdin?.get?.call(real) ?? stdin?.value),
  ];
}

function during<T>(undos: readonly Undo[], action: () => T): T {
  try {
    return action();
  } finally {
    for (const undo of undos.toReversed()) undo();
  }
}

/** Enough for holdfast's own code. */
export function withMethodsRerouted<T>(action: () => T): T {
  return during(
    COMMON_METHODS.flatMap(([holder, standIns]) => reroute(holder, standIns)),
    action,
  );
}

/** A guest has its own `process`, and the real `module` is the test runner's business. */
const isRerouted = (holder: string): boolean => holder !== "process" && holder !== "module";

const replaceDate = (global: typeof globalThis): Undo[] => [
  replace(global.Date.prototype, "constructor", { value: SimulatedDate, writable: true }),
  replace(global, "Date", { value: SimulatedDate, writable: true }),
];

/** It shares Node's classes with this realm, and has its own of all that the language defines. */
function rerouteSandbox({ global }: Sandbox): Undo[] {
  return [
    inherit(global.process.env),
    ...(global.process === process ? [] : rerouteProcess(global.process)),
    ...GLOBAL_HOLDERS.flatMap((holder) => {
      const own = realHolder(holder, global);
      return own && own !== realHolder(holder) ? reroute(own, standInsOf(holder)) : [];
    }),
    ...languageMethods(global).flatMap(([holder, standIns]) => reroute(holder, standIns)),
    ...replaceDate(global),
  ];
}

const { subscribe, unsubscribe } = channels;

/** The test may have stored the class `Worker` before the check. Node tells of each new one, before its code has begun. */
function refuseWorkers(): Undo {
  const refuse = (message: unknown): void => {
    const guest = currentGuest();
    guest?.aside(() => void (message as { worker: Worker }).worker.terminate());
    try {
      guest?.unseen("starts a worker");
    } catch {
      // The guest has stopped. Node would report what a subscriber throws as uncaught.
    }
  };
  subscribe("worker_threads", refuse);
  return () => void unsubscribe("worker_threads", refuse);
}

export function withAllRerouted<T>(action: () => T): T {
  // All stand-ins are made before anything is replaced, since they are made from the real things.
  const holders = [...loadedBuiltins(), ...GLOBAL_HOLDERS].filter(isRerouted);
  const tables = holders.map((holder) => [realHolder(holder) ?? {}, standInsOf(holder)] as const);
  const methods = [...tables, ...nodeMethods(), ...languageMethods(globalThis)];
  const sandbox = currentSandbox();
  // Node makes each on first use, from classes that are about to be refused.
  void [process.stdout, process.stderr];
  const sync = (): void => {
    quietly(syncBuiltinESMExports);
    if (sandbox) syncCopies(sandbox);
  };
  const undos = [
    sync,
    refuseWorkers(),
    inherit(process.env),
    ...rerouteProcess(process),
    ...methods.flatMap(([holder, standIns]) => reroute(holder, standIns)),
    ...reroute(Buffer, BUFFER_FUNCTIONS),
    ...replaceDate(globalThis),
    ...DEFINERS.map(([holder, name, value]) => replace(holder, name, { value, writable: true })),
    ...(sandbox ? rerouteSandbox(sandbox) : []),
  ];
  sync();
  return during(undos, () => withMethodsRerouted(action));
}
