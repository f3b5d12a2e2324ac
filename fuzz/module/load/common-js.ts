/** One process's `require`, and its `node:module`, whose cache and hooks work as Node's do. */
import RealModule, { createRequire, isBuiltin } from "node:module";
import { dirname, extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { running } from "../guest.js";
import { builtin, builtinTemplate } from "../node/builtins.js";
import { KOFFI } from "../node/programs.js";
import { compile } from "./compile.js";
import { isKoffi, Unit } from "./graph.js";
import type { Loader } from "./loader.js";
import { shownPath } from "./resolve.js";
import { isStored, readStored, resolveStored } from "./stored.js";

type Extension = (module: GuestModule, file: string) => void;
type ResolveOptions = { paths?: string[] } | undefined;

interface GuestModule {
  id: string;
  path: string;
  filename: string;
  exports: unknown;
  loaded: boolean;
  parent: GuestModule | null | undefined;
  children: GuestModule[];
  load(file: string): void;
  require(name: string): unknown;
  _compile(text: string, file: string): void;
}

interface ModuleClass {
  new (id?: string, parent?: GuestModule | null): GuestModule;
  _cache: Record<string, GuestModule | undefined>;
  _extensions: Record<string, Extension | undefined>;
  _load(name: string, parent?: GuestModule | null): unknown;
  _resolveFilename(name: string, parent?: GuestModule | null, isMain?: boolean, options?: ResolveOptions): string;
}

const { _nodeModulePaths: searchPaths } = RealModule as unknown as { _nodeModulePaths(folder: string): string[] };

export class CommonJs {
  readonly Module: ModuleClass;
  /** Stands for the program that uses the module, so no file of the module takes itself for the main one. */
  readonly main: GuestModule;
  readonly #loader: Loader;

  constructor(loader: Loader) {
    this.#loader = loader;
    this.Module = this.#moduleClass();
    this.main = Object.assign(this.#moduleAt(process.argv[1] ?? join(process.cwd(), "main.js")), {
      id: ".",
      parent: null,
    });
  }

  #moduleAt(filename: string): GuestModule {
    return Object.assign(new this.Module(filename), { filename, loaded: true });
  }

  exportsOf(unit: Unit): unknown {
    return isKoffi(unit) ? KOFFI : this.#load(unit.file, this.main);
  }

  #load(file: string, parent: GuestModule | null | undefined): unknown {
    const { Module } = this;
    const known = Module._cache[file];
    if (known) return known.exports;
    const module = (Module._cache[file] = new Module(file, parent));
    try {
      module.load(file);
    } catch (error) {
      Reflect.deleteProperty(Module._cache, file);
      throw error;
    }
    return module.exports;
  }

  #resolve(name: string, from: string, { paths }: ResolveOptions = {}): string {
    if (paths) return running().aside(() => createRequire(from).resolve(name, { paths }));
    const stored = this.#loader.storedAt(name, from);
    if (stored !== undefined) return resolveStored(stored);
    const { file, kind } = this.#loader.resolve(name, from, "require");
    return kind === "built-in" ? name : file;
  }

  #run(module: GuestModule, text: string, file: string): void {
    const known = this.#loader.graph.unitAt(file);
    // A hook may have changed the text, or it is from the simulated disk.
    const unit = known.hasText(text)
      ? known
      : new Unit(
          file,
          "",
          running().aside(() => compile(file, text)),
        );
    const { esModule, make } = running().aside(() => unit.compiled);
    if (esModule && isStored(file)) running().unseen(`loads the ES module ${file} from the simulated disk`);
    if (esModule) module.exports = this.#loader.esModules.require(unit);
    else {
      const wrapper = make(this.#loader.hooksOf(unit));
      wrapper.call(module.exports, module.exports, this.#requireOf(module), module, file, unit.folder);
    }
  }

  #extensions(): ModuleClass["_extensions"] {
    const textOf = (file: string): string =>
      isStored(file) ? readStored(file) : running().aside(() => this.#loader.graph.unitAt(file).text);
    return {
      ".js": (module, file) => module._compile(textOf(file), file),
      ".json": (module, file) => void (module.exports = JSON.parse(textOf(file))),
      ".node": (_, file) => running().unseen(`loads the native addon ${shownPath(file)}`),
    };
  }

  #moduleClass(): ModuleClass {
    const run = this.#run.bind(this);
    // No `class`, since Node's can be called without `new`.
    const Module = function Module(this: GuestModule, id = "", parent?: GuestModule | null) {
      this.id = this.filename = id;
      this.path = dirname(id);
      this.exports = {};
      this.loaded = false;
      this.children = [];
      this.parent = parent;
      parent?.children.push(this);
    } as unknown as ModuleClass;
    Module.prototype = {
      constructor: Module,
      get paths(): string[] {
        return (this.paths = searchPaths(this.path));
      },
      set paths(value: string[]) {
        Object.defineProperty(this, "paths", { value, writable: true, enumerable: true, configurable: true });
      },
      load(file: string): void {
        const extension = file.startsWith("data:application/json") ? ".json" : extname(file);
        this.filename = file;
        (Module._extensions[extension] ?? Module._extensions[".js"])?.(this, file);
        this.loaded = true;
      },
      require(name: string): unknown {
        return Module._load(name, this);
      },
      _compile(text: string, file: string): void {
        run(this, text, file);
      },
    } as GuestModule & { paths: string[]; constructor: unknown };
    return Object.assign(Module, builtinTemplate("module"), {
      Module,
      wrap: RealModule.wrap,
      wrapper: [...(Reflect.get(RealModule, "wrapper") as string[])],
      _cache: Object.create(null) as object,
      _extensions: this.#extensions(),
      _resolveFilename: (name: string, parent?: GuestModule | null, _?: boolean, options?: ResolveOptions) =>
        this.#resolve(name, parent?.filename || this.main.filename, options),
      _load: (name: string, parent?: GuestModule | null): unknown => {
        const file = Module._resolveFilename(name, parent);
        return isBuiltin(file) ? builtin(file) : file === "koffi" ? KOFFI : this.#load(file, parent);
      },
      createRequire: (from: string | URL) => this.requireFrom(from),
      syncBuiltinESMExports: () => this.#loader.esModules.syncBuiltins(),
    });
  }

  requireFrom(from: string | URL): NodeJS.Require {
    const file = from instanceof URL || from.startsWith("file:") ? fileURLToPath(from) : from;
    return this.#requireOf(this.#moduleAt(file.endsWith("/") ? `${file}noop.js` : file));
  }

  #requireOf(module: GuestModule): NodeJS.Require {
    const { Module, main } = this;
    const require = (name: string): unknown => module.require(name);
    const resolve = (name: string, options?: ResolveOptions): string =>
      Module._resolveFilename(name, module, false, options);
    resolve.paths = (name: string) => running().aside(() => createRequire(module.filename).resolve.paths(name));
    return Object.assign(require, { resolve, main, cache: Module._cache, extensions: Module._extensions }) as never;
  }
}
