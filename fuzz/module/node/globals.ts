/** A guest's own values of the globals that its files do not share, and its view of the rest. */
import { perGuest, type Guest } from "../guest.js";
import { audit, borrowPatched } from "../patches.js";
import { promiseClass } from "../promises.js";
import { getBuiltinModule, provideBuiltin } from "./builtins.js";
import { GLOBAL_CLASSES } from "./inventory.js";
import { guestProcess } from "./process.js";
import { consoleOf } from "./stdio.js";
import { queueMicrotask, SimulatedDate, TIMERS } from "./time.js";

/** Takes back what sloppy code, or a function of the test, has put on the real global object. */
function tidyAfter(guest: Guest): void {
  const names = Object.keys(globalThis);
  const { prepareStackTrace, stackTraceLimit } = Error;
  guest.cleanUps.push(() => {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
    // Node's own turn up there when they are first used.
    for (const name of Object.keys(globalThis))
      if (!names.includes(name) && !BEFORE.has(name)) Reflect.deleteProperty(globalThis, name);
  });
}

const BEFORE = new Set(Object.getOwnPropertyNames(globalThis));

/** Node makes some on first use, so they cannot all be audited from the start. */
function auditedGlobal(name: string | symbol): unknown {
  const value = Reflect.get(globalThis, name) as unknown;
  return GLOBAL_CLASSES.has(name as string) ? audit(value) : value;
}

/** What a guest puts on the global object is really there, for code that uses the bare name, until the guest ends. */
export const guestGlobals = perGuest((guest) => {
  const own: Record<string | symbol, unknown> = {
    ...TIMERS,
    queueMicrotask,
    process: Object.assign(guestProcess(), { getBuiltinModule }),
    Date: SimulatedDate,
    Promise: promiseClass(),
    console: consoleOf(guestProcess),
  };
  provideBuiltin("console", () => own["console"]);
  if (!guest.identity.inSuite) tidyAfter(guest);
  borrowPatched();
  const change = (name: string | symbol, descriptor?: PropertyDescriptor): boolean => {
    const before = Object.getOwnPropertyDescriptor(globalThis, name);
    const put = (one?: PropertyDescriptor): boolean =>
      one
        ? Reflect.defineProperty(globalThis, name, { ...one, configurable: true })
        : Reflect.deleteProperty(globalThis, name);
    guest.cleanUps.push(() => put(before));
    return put(descriptor);
  };
  // Under a symbol, the real process may have a library's state of its own, which the guest must not share.
  const isOwn = (name: string | symbol): boolean => typeof name === "symbol" || Object.hasOwn(own, name);
  own["globalThis"] = own["global"] = new Proxy(own, {
    get: (_, name) => (isOwn(name) ? own[name] : auditedGlobal(name)),
    has: (_, name) => (isOwn(name) ? name in own : name in globalThis),
    set: (_, name, value: unknown) =>
      isOwn(name) ? Reflect.set(own, name, value) : change(name, { value, writable: true, enumerable: true }),
    deleteProperty: (_, name) => (isOwn(name) ? Reflect.deleteProperty(own, name) : change(name)),
    defineProperty(_, name, descriptor) {
      // A proxy may call a property permanent only if its target has it so.
      const isPermanent = descriptor.configurable === false;
      if (isOwn(name)) return Reflect.defineProperty(own, name, descriptor);
      return change(name, descriptor) && (!isPermanent || Reflect.defineProperty(own, name, descriptor));
    },
    getOwnPropertyDescriptor(_, name) {
      const descriptor = Object.getOwnPropertyDescriptor(isOwn(name) ? own : globalThis, name);
      return descriptor && !isOwn(name) ? { ...descriptor, configurable: true } : descriptor;
    },
    ownKeys: () => [...new Set([...Object.getOwnPropertyNames(globalThis), ...Reflect.ownKeys(own)])],
  });
  return own;
});
