/** The real objects that hold what Node offers: built-in modules, the global object and some objects on it. */
import { isBuiltin } from "node:module";
import { remembered } from "../../base/remembered.js";
import { currentGuest } from "../guest.js";
import { GLOBAL_CLASSES, PURE } from "./inventory.js";
import { isPure, reasonFor, type Members } from "./sorting.js";
import { askThread } from "./thread.js";

const { getBuiltinModule } = process;

export const GLOBAL_HOLDERS = Object.keys(PURE).filter((holder) => holder.startsWith("globalThis"));

/** The global classes that Node has made by now. To make the others would cost more than a small check does. */
export const madeGlobalClasses = (): unknown[] =>
  [...GLOBAL_CLASSES].map((name) => Object.getOwnPropertyDescriptor(globalThis, name)?.value as unknown);

/** With the real system. Node warns of some modules and getters, which the user's code may never have touched. */
export function quietly<T>(action: () => T): T {
  const muted = (): T => {
    const { emitWarning } = process;
    process.emitWarning = () => undefined;
    try {
      return action();
    } finally {
      process.emitWarning = emitWarning;
    }
  };
  const guest = currentGuest();
  return guest ? guest.aside(muted) : muted();
}

const holders = new Map<string, object | undefined>();

/** Undefined if this Node lacks it. */
export function realHolder(holder: string, global: object = globalThis): object | undefined {
  if (!holder.startsWith("globalThis"))
    return remembered(holders, holder, () => quietly(() => getBuiltinModule(`node:${holder}`)));
  const [, ...path] = holder.split(".");
  return path.reduce<object | undefined>((above, name) => above && (Reflect.get(above, name) as object), global);
}

const bindings = new Map<string, Members>();

/** The native calls under a built-in module. */
export const bindingOf = (name: string): Members =>
  remembered(bindings, name, () =>
    quietly(() => (process as unknown as { binding(name: string): Members }).binding(name)),
  );

/** The modules that the test can have in hand. To load the others would change the real process. */
export function loadedBuiltins(): string[] {
  const { moduleLoadList } = process as unknown as { moduleLoadList: string[] };
  const loaded = moduleLoadList.flatMap((line) => /^NativeModule (.*)/.exec(line)?.[1] ?? []);
  return [
    ...new Set([
      ...loaded.filter((name) => isBuiltin(`node:${name}`)),
      "fs/promises",
      "path/posix",
      "path/win32",
      "util/types",
    ]),
  ];
}

let untouchedGlobals: readonly string[] | undefined;

/** The test and its runner have globals too. A new thread shows which are Node's. */
function isNodes(name: string): boolean {
  if (isPure("globalThis", name) || reasonFor("globalThis", name)) return true;
  // Code that is evaluated from a string gets each built-in module as a global.
  if (isBuiltin(name) || /^(require|exports|__filename|__dirname)$/.test(name)) return false;
  return (untouchedGlobals ??= askThread("globals") as string[]).includes(name);
}

/** Of an object such as `performance`, also what its class gives it. */
export function namesIn(holder: string): string[] {
  const real = realHolder(holder) ?? {};
  if (holder === "globalThis") return Object.getOwnPropertyNames(real).filter(isNodes);
  if (typeof real === "function") return Object.keys(real);
  const prototype = Object.getPrototypeOf(real) as object | null;
  const inherits = holder.startsWith("globalThis") && prototype !== null && prototype !== Object.prototype;
  const names = [real, ...(inherits ? [prototype] : [])].flatMap((one) => Object.getOwnPropertyNames(one));
  return [...new Set(names)].filter((name) => name !== "constructor");
}
