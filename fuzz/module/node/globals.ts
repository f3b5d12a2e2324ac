/** A guest's own values of the globals that a bundle shadows. */
import { perGuest } from "../guest.js";
import { promiseClass } from "../promises.js";
import { provideBuiltin } from "./builtins.js";
import { consoleOf } from "./stdio.js";
import { guestProcess } from "./process.js";
import { GLOBAL_FUNCTIONS, GLOBALS_OF_GUEST } from "./replacements.js";
import { SimulatedDate } from "./time.js";

/** What a guest puts on the global object is really there, for code that uses the bare name, until the guest ends. */
export const guestGlobals = perGuest((guest) => {
  const own: Record<string | symbol, unknown> = {
    ...GLOBAL_FUNCTIONS,
    // Code that looks for one of these must find it only where Node has it.
    ...Object.fromEntries(Object.entries(GLOBALS_OF_GUEST).filter(([name]) => name in globalThis)),
    process: guestProcess(),
    Date: SimulatedDate,
    Promise: promiseClass(),
    console: consoleOf(guestProcess),
  };
  provideBuiltin("console", () => own["console"]);
  const undoLater = (name: string | symbol): void => {
    const before = Object.getOwnPropertyDescriptor(globalThis, name);
    guest.cleanUps.push(() =>
      before ? Object.defineProperty(globalThis, name, before) : Reflect.deleteProperty(globalThis, name),
    );
  };
  // Under a symbol, the real process may have a library's state of its own, which the guest must not share.
  const isOwn = (name: string | symbol): boolean => typeof name === "symbol" || Object.hasOwn(own, name);
  own["globalThis"] = own["global"] = new Proxy(own, {
    get: (_, name) => (isOwn(name) ? own[name] : (Reflect.get(globalThis, name) as unknown)),
    has: (_, name) => (isOwn(name) ? name in own : name in globalThis),
    set(_, name, value) {
      if (!isOwn(name)) undoLater(name);
      return Reflect.set(isOwn(name) ? own : globalThis, name, value);
    },
  });
  return own;
});
