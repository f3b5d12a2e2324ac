/** Loads a bundle into the running guest, and answers its `require` and `import`. */
import fs from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { resolve as resolvePath } from "node:path";
import { fileURLToPath } from "node:url";
import { remembered } from "../base/remembered.js";
import { metaOf, SHADOWED_GLOBALS, shownPath, singleFile, type Factory, type Hooks } from "./bundle.js";
import { perGuest, running } from "./guest.js";
import { guestGlobals } from "./node/globals.js";
import { guestProcess } from "./node/process.js";
import { KOFFI } from "./node/programs.js";
import { MODULES, MODULES_OF_GUEST } from "./node/replacements.js";

const { readFileSync } = fs;

const templates = new Map<string, object>();

/** `promisify` learns from a symbol on the real function what to call the results, as for `fs.read`. */
function withResultNames(simulated: unknown, real: unknown): unknown {
  if (typeof simulated !== "function" || typeof real !== "function") return simulated;
  const names = Object.getOwnPropertySymbols(real).filter((symbol) => Array.isArray(Reflect.get(real, symbol)));
  return Object.assign(simulated, Object.fromEntries(names.map((symbol) => [symbol, Reflect.get(real, symbol)])));
}

function templateOf(name: string): object {
  const real = (process.getBuiltinModule(`node:${name}`) ?? {}) as Record<string, unknown>;
  const replaced = Object.entries({ ...MODULES[name], ...MODULES_OF_GUEST[name] });
  const own = Object.fromEntries(replaced.map(([key, simulated]) => [key, withResultNames(simulated, real[key])]));
  // Some getters warn that they are deprecated.
  const kept = Object.keys(real).filter((key) => !(key in own) && key !== "fips");
  return { ...Object.fromEntries(kept.map((key) => [key, real[key]])), ...own };
}

const loadedModules = perGuest(() => new Map<string, { exports: unknown }>());

/** A module that has replacements is copied for each guest, since libraries such as graceful-fs change theirs. */
function builtin(name: string): unknown {
  if (name === "process") return Object.assign(guestProcess(), { getBuiltinModule });
  if (name === "console") return guestGlobals()["console"];
  if (name === "module") {
    const own = { ...process.getBuiltinModule(name), createRequire: requireFrom };
    return Object.assign(own, { Module: own, _load: () => running().unseen("loads code through Module._load") });
  }
  if (!Object.hasOwn(MODULES, name) && !Object.hasOwn(MODULES_OF_GUEST, name))
    return process.getBuiltinModule(`node:${name}`);
  return remembered(loadedModules(), name, () => {
    const exports = { ...remembered(templates, name, () => templateOf(name)) };
    return {
      exports:
        Object.hasOwn(MODULES, `${name}/promises`) || name === "dns"
          ? { ...exports, promises: builtin(`${name}/promises`) }
          : exports,
    };
  }).exports;
}

const getBuiltinModule = (name: string): unknown => (isBuiltin(name) ? builtin(name.replace(/^node:/, "")) : undefined);

const resolved = new Map<string, string>();

function requireFrom(from: string | URL): NodeJS.Require {
  const file = from instanceof URL || from.startsWith("file:") ? fileURLToPath(from) : from;
  const resolve = (name: string): string => {
    const { root } = running().identity;
    // Node's loader reads the real disk, where the file would seem to be missing.
    if (/^[./]/.test(name) && `${resolvePath(file, "..", name)}/`.startsWith(`${root}/`))
      running().unseen(`loads ${name} with require or import`);
    return remembered(resolved, `${file}\0${name}`, () => running().aside(() => createRequire(file).resolve(name)));
  };
  const require = (name: string): unknown => {
    if (isBuiltin(name)) return getBuiltinModule(name);
    if (name.endsWith(".node")) running().unseen(`loads the native addon ${name}`);
    const path = resolve(name.startsWith("file:") ? fileURLToPath(name) : name);
    if (path.endsWith(".node")) running().unseen(`loads the native addon ${shownPath(path)}`);
    return name === "koffi" ? KOFFI : loadFile(path);
  };
  return Object.assign(require, { resolve, cache: {} }) as NodeJS.Require;
}

function loadFile(path: string): unknown {
  const guest = running();
  const known = loadedModules().get(path);
  if (known) return known.exports;
  const module = { exports: {} as unknown };
  loadedModules().set(path, module);
  if (path.endsWith(".json")) module.exports = JSON.parse(guest.aside(() => readFileSync(path, "utf8")));
  else
    instantiate(
      guest.aside(() => singleFile(path, guest.identity.inSuite)),
      module,
    );
  return module.exports;
}

function importFrom(name: string, file: string): object {
  const exports = requireFrom(file)(name) as object;
  if (name === "koffi") return { default: exports };
  // The guest's `process` inherits most of what it has.
  return exports === guestProcess()
    ? Object.assign(Object.create(exports) as object, { default: exports })
    : { ...exports, default: exports };
}

function instantiate(factory: Factory, module: { exports: unknown }): unknown {
  const guest = running();
  const globals = guestGlobals();
  builtin("process");
  const imported = new Map<string, object>();
  const hooks: Hooks = {
    guard: () => guest.guard(),
    require: requireFrom,
    meta: metaOf,
    import: (name, file) => remembered(imported, name, () => importFrom(name, file)),
    loaded: (exports) => void (module.exports = exports),
    module,
  };
  return factory(hooks, ...SHADOWED_GLOBALS.map((name) => globals[name]));
}

/** Calls `use` with a fresh copy of the module: at once, unless the module awaits as it loads. */
export function load(factory: Factory, use: (module: unknown) => unknown): unknown {
  const module = { exports: undefined as unknown };
  const loading = instantiate(factory, module);
  return loading instanceof Promise ? loading.then(() => use(module.exports)) : use(module.exports);
}
