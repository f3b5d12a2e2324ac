/** Loads a fresh copy of a module into the running guest. */
import { isBuiltin } from "node:module";
import { dirname, isAbsolute, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { remembered } from "../../base/remembered.js";
import { isBelow, SIMULATED } from "../../disk/layout.js";
import { currentGuest, running, type Guest } from "../guest.js";
import { provideBuiltin } from "../node/builtins.js";
import { guestGlobals } from "../node/globals.js";
import { guestProcess } from "../node/process.js";
import { audit, borrow } from "../patches.js";
import { CommonJs } from "./common-js.js";
import { EsModules } from "./es-modules.js";
import type { ModuleGraph, Unit } from "./graph.js";
import type { Getter, Hooks } from "./instrument.js";
import { Linker } from "./link.js";
import { isInstalled, isPath, shownPath, type Way } from "./resolve.js";
import { isStored } from "./stored.js";

const linkers = new WeakMap<ModuleGraph, Linker>();

const urlOf = ({ file, query }: Unit): string => (/^(data|node):/.test(file) ? file : pathToFileURL(file).href + query);

class FileHooks implements Hooks {
  readonly link: Hooks["link"];
  readonly #guest = running();
  readonly #loader: Loader;
  readonly #unit: Unit;
  #meta: object | undefined;

  constructor(loader: Loader, unit: Unit, link: Hooks["link"]) {
    this.#loader = loader;
    this.#unit = unit;
    this.link = link;
  }

  guard(): void {
    // A `verify` may call a method of what a process has returned.
    if (currentGuest()) this.#guest.guard();
  }

  get globals(): object {
    return guestGlobals();
  }

  get meta(): object {
    const { file } = this.#unit;
    return (this.#meta ??= {
      url: urlOf(this.#unit),
      filename: file,
      dirname: dirname(file),
      ...("main" in import.meta && { main: false }),
      // As under vitest.
      ...(!isInstalled(file) && { env: guestProcess().env }),
      resolve: (name: string) =>
        isPath(name) ? new URL(name, urlOf(this.#unit)).href : urlOf(this.#loader.resolve(name, file, "import")),
    });
  }

  get commonJs(): object {
    const { file } = this.#unit;
    return { require: this.#loader.commonJs.requireFrom(file), __filename: file, __dirname: dirname(file) };
  }

  import(name: unknown): Promise<unknown> {
    return this.#loader.esModules.import(name, this.#unit);
  }

  borrow(shared: readonly unknown[]): void {
    shared.map(audit).forEach(borrow);
  }

  nameDefault(declared: object): void {
    Object.defineProperty(declared, "name", { value: "default" });
  }
}

/** All the modules of one process. */
export class Loader {
  readonly graph: ModuleGraph;
  readonly esModules: EsModules;
  readonly #guest: Guest = running();
  #commonJs: CommonJs | undefined;

  constructor(graph: ModuleGraph) {
    this.graph = graph;
    this.esModules = new EsModules(
      this,
      remembered(linkers, graph, () => new Linker(graph)),
    );
    guestGlobals();
    provideBuiltin("module", () => this.commonJs.Module);
  }

  get commonJs(): CommonJs {
    return (this.#commonJs ??= new CommonJs(this));
  }

  hooksOf(unit: Unit, link: (getters: Getter[]) => Getter[] = () => []): Hooks {
    return new FileHooks(this, unit, link);
  }

  /** The path that a specifier names, if that is on the simulated disk. */
  storedAt(name: string, from: string): string | undefined {
    // Most are between the files of a package, and this runs for each of them in each process.
    if (name.startsWith("./") && isInstalled(from) && !name.includes("/../")) return undefined;
    const path = name.startsWith("file:") ? fileURLToPath(name) : isPath(name) ? resolve(from, "..", name) : undefined;
    return path !== undefined && isStored(path) ? path : undefined;
  }

  resolve(name: string, from: string, way: Way): Unit {
    const guest = this.#guest;
    if (way === "import" && this.storedAt(name, from)) guest.unseen(`imports ${name} from the simulated disk`);
    if (isBelow(from, SIMULATED) && !isBuiltin(name) && !isAbsolute(name))
      guest.unseen(`loads ${name} from the simulated disk`);
    try {
      return guest.aside(() => this.graph.resolve(name, from, way));
    } catch (error) {
      // An addon that is not built here is built for the code's users, so a pass of its fallback would say too much.
      if (name.endsWith(".node")) guest.unseen(`loads the native addon ${isAbsolute(name) ? shownPath(name) : name}`);
      throw error;
    }
  }
}

/** Calls `use` with a fresh copy of the module: at once, unless the module awaits as it loads. */
export function load(graph: ModuleGraph, use: (module: unknown) => unknown): unknown {
  const { esModules } = new Loader(graph);
  const loaded = (): unknown => use(esModules.namespaceOf(graph.entry, false));
  const pending = esModules.evaluate(graph.entry);
  return pending ? pending.then(loaded) : loaded();
}
