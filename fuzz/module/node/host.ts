/**
 * Reroutes the real process's functions to the running guest, if there is one. The module's own code does not need
 * this for `node:fs` or timers, but Node's streams do, and so do the functions that a test passes in.
 */
import { syncBuiltinESMExports } from "node:module";
import { currentGuest } from "../guest.js";
import { guestProcess, PROCESS_FUNCTIONS } from "./process.js";
import { GLOBAL_FUNCTIONS, METHODS, MODULES, type Functions } from "./replacements.js";
import { SimulatedDate } from "./time.js";

type AnyFunction = (...args: unknown[]) => unknown;
type Undo = () => void;

function replace(holder: object, name: string, descriptor: PropertyDescriptor): Undo {
  const before = Object.getOwnPropertyDescriptor(holder, name);
  Object.defineProperty(holder, name, { configurable: true, enumerable: before?.enumerable ?? false, ...descriptor });
  return () => (before ? Object.defineProperty(holder, name, before) : Reflect.deleteProperty(holder, name));
}

/** Properties follow too, such as `realpath.native` and what `promisify` looks for. */
function router(real: AnyFunction, simulated: AnyFunction): AnyFunction {
  const route = function (this: unknown, ...args: unknown[]): unknown {
    const chosen = currentGuest() ? simulated : real;
    return new.target ? (Reflect.construct(chosen, args) as unknown) : chosen.apply(this, args);
  };
  for (const key of Reflect.ownKeys(real).filter((name) => !(name in route))) {
    const [own, other] = [real, simulated].map((holder) => Reflect.get(holder, key) as unknown);
    if (typeof own !== "function") Reflect.set(route, key, own);
    else if (typeof other === "function" && own !== real)
      Reflect.set(route, key, router(own as AnyFunction, other as AnyFunction));
  }
  return route;
}

function reroute(holder: object, functions: Functions): Undo[] {
  return Object.entries(functions).flatMap(([name, simulated]) => {
    const real = Reflect.get(holder, name) as unknown;
    if (typeof real !== "function") return [];
    return [replace(holder, name, { value: router(real as AnyFunction, simulated as AnyFunction), writable: true })];
  });
}

/** Node reports a rejection that nobody handles as an event of the real process, where a test runner listens. */
function rerouteProcess(): Undo[] {
  const emit = (event: string, error: unknown, promise: unknown): boolean => {
    if (event === "unhandledRejection") currentGuest()?.uncaught(error, event, promise);
    return true;
  };
  const listening = ["on", "once", "off", "addListener", "removeListener"].map((name) => [
    name,
    (...args: unknown[]) => (Reflect.get(guestProcess(), name) as AnyFunction).apply(guestProcess(), args),
  ]);
  const { pid } = process;
  return [
    ...reroute(process, { ...PROCESS_FUNCTIONS, emit, ...(Object.fromEntries(listening) as Functions) }),
    replace(process, "pid", { get: () => currentGuest()?.identity.pid ?? pid }),
  ];
}

function during<T>(undos: readonly Undo[], action: () => T): T {
  try {
    return action();
  } finally {
    for (const undo of undos.toReversed()) undo();
  }
}

/** Enough for code that is all in a bundle. */
export function withMethodsRerouted<T>(action: () => T): T {
  return during(
    METHODS.flatMap(([holder, functions]) => reroute(holder, functions)),
    action,
  );
}

export function withAllRerouted<T>(action: () => T): T {
  const undos = [
    syncBuiltinESMExports,
    ...Object.entries(MODULES).flatMap(([name, functions]) => reroute(process.getBuiltinModule(name) ?? {}, functions)),
    ...reroute(globalThis, GLOBAL_FUNCTIONS),
    replace(globalThis, "Date", { value: SimulatedDate, writable: true }),
    ...rerouteProcess(),
  ];
  syncBuiltinESMExports();
  return during(undos, () => withMethodsRerouted(action));
}
