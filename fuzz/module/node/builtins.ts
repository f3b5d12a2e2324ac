/** The built-in modules, as a guest gets them. */
import { isBuiltin } from "node:module";
import { remembered } from "../../base/remembered.js";
import { perGuest } from "../guest.js";
import { MODULES, MODULES_OF_GUEST, type Functions } from "./replacements.js";

const { getBuiltinModule: realBuiltin } = process;

const bare = (name: string): string => name.replace(/^node:/, "");
const realOf = (name: string): Record<string, unknown> => (realBuiltin(`node:${bare(name)}`) ?? {}) as never;

/** `promisify` learns from a symbol on the real function what to call the results, as for `fs.read`. */
function withResultNames(simulated: unknown, real: unknown): unknown {
  if (typeof simulated !== "function" || typeof real !== "function") return simulated;
  const names = Object.getOwnPropertySymbols(real).filter((symbol) => Array.isArray(Reflect.get(real, symbol)));
  return Object.assign(simulated, Object.fromEntries(names.map((symbol) => [symbol, Reflect.get(real, symbol)])));
}

const templates = new Map<string, Functions>();

export function builtinTemplate(name: string): Functions {
  return remembered(templates, name, () => {
    const real = realOf(name);
    const replaced = Object.entries({ ...MODULES[name], ...MODULES_OF_GUEST[name] });
    const own = Object.fromEntries(replaced.map(([key, simulated]) => [key, withResultNames(simulated, real[key])]));
    // Some getters warn that they are deprecated.
    const kept = Object.keys(real).filter((key) => !(key in own) && key !== "fips");
    return { ...Object.fromEntries(kept.map((key) => [key, real[key]])), ...own };
  });
}

export const builtinNames = (name: string): readonly string[] => Object.keys(realOf(name));

export const namedExports = (_name: string): Functions | undefined => undefined;

const provided = perGuest(() => new Map<string, () => unknown>());
const copies = perGuest(() => new Map<string, unknown>());

/** For a module that is made anew for each guest, such as `process`. */
export const provideBuiltin = (name: string, make: () => unknown): void => void provided().set(name, make);

/** A module that has replacements is copied for each guest, since libraries such as graceful-fs change theirs. */
export function builtin(given: string): unknown {
  const name = bare(given);
  return remembered(copies(), name, () => {
    const own = provided().get(name);
    if (own) return own();
    if (!Object.hasOwn(MODULES, name) && !Object.hasOwn(MODULES_OF_GUEST, name)) return realOf(name);
    const exports = { ...builtinTemplate(name) };
    const hasPromises = Object.hasOwn(MODULES, `${name}/promises`) || name === "dns";
    return hasPromises ? { ...exports, promises: builtin(`${name}/promises`) } : exports;
  });
}

export const getBuiltinModule = (name: string): unknown => (isBuiltin(name) ? builtin(name) : undefined);
