/** One process's copies of ES modules, and what `import` shows it of every other kind. */
import { extname } from "node:path";
import { remembered } from "../../base/remembered.js";
import { running } from "../guest.js";
import { builtin, namedExports } from "../node/builtins.js";
import { promiseClass } from "../promises.js";
import type { Unit } from "./graph.js";
import type { Getter } from "./instrument.js";
import { esModuleOf, type ImportBinding, type Linker } from "./link.js";
import type { Loader } from "./loader.js";
import { shownPath } from "./resolve.js";

interface Instance {
  /** Of an ES module's own exported variables. */
  getters: readonly Getter[];
  body?: Generator | AsyncGenerator;
  linking?: Promise<unknown> | undefined;
  started: boolean;
  /** Until it has finished, if it or a dependency awaits. */
  pending?: Promise<unknown> | undefined;
  failure?: { readonly error: unknown };
  /** For any other kind: its `module.exports`, and the values that they had when it had run. */
  exports?: unknown;
  values?: Readonly<Record<string, unknown>> | undefined;
}

function valuesOf(exports: unknown): Record<string, unknown> {
  const values = Object.create(null) as Record<string, unknown>;
  for (const name of Object(exports) === exports ? Object.keys(exports as object) : []) {
    // A getter may load more, or warn, so it runs only if its name is used.
    const { value } = (Object.getOwnPropertyDescriptor(exports, name) ?? {}) as { value?: unknown };
    if (value !== undefined) values[name] = value;
  }
  return values;
}

export class EsModules {
  readonly #loader: Loader;
  readonly #linker: Linker;
  readonly #instances = new Map<Unit, Instance>();
  readonly #namespaces = [new Map<Unit, object>(), new Map<Unit, object>()] as const;

  constructor(loader: Loader, linker: Linker) {
    this.#loader = loader;
    this.#linker = linker;
  }

  /** Evaluates `root` and what it imports. Returns a promise only if one of them awaits. */
  evaluate(root: Unit): Promise<unknown> | undefined {
    const order = running().aside(() => this.#linker.orderOf(root));
    // An asynchronous generator takes a moment to reach its `yield`. Only then does it go on at once.
    const unready = order.flatMap((unit) => this.#instanceOf(unit).linking ?? []);
    if (unready.length > 0) return Promise.all(unready).then(() => this.evaluate(root));
    let awaits = false;
    for (const unit of order) {
      const instance = this.#instanceOf(unit);
      if (instance.failure) throw instance.failure.error;
      if (!instance.started) this.#start(unit, instance, awaits ? this.#pendingBelow(unit) : []);
      awaits ||= instance.pending !== undefined;
    }
    return this.#instanceOf(root).pending;
  }

  /** As `require` does it, which cannot wait. */
  require(unit: Unit): unknown {
    if (running().aside(() => this.#linker.orderOf(unit).some((one) => esModuleOf(one)?.awaits))) {
      const message = `require() cannot be used on an ESM graph with top-level await: ${unit.file}`;
      throw Object.assign(new Error(message), { code: "ERR_REQUIRE_ASYNC_MODULE" });
    }
    void this.evaluate(unit);
    const namespace = this.namespaceOf(unit, true);
    if ("module.exports" in namespace) return namespace["module.exports"];
    if (!("default" in namespace) || "__esModule" in namespace) return namespace;
    const marked = { ...Object.getOwnPropertyDescriptors(namespace), __esModule: { value: true, enumerable: true } };
    return Object.create(null, marked);
  }

  /** As `module.syncBuiltinESMExports`. */
  syncBuiltins(): void {
    for (const [{ kind }, instance] of this.#instances)
      if (kind === "built-in" && instance.values) instance.values = { ...(instance.exports as object) };
  }

  #pendingBelow(unit: Unit): Promise<unknown>[] {
    return this.#linker.requestsOf(unit).flatMap((one) => this.#instances.get(one)?.pending ?? []);
  }

  #start(unit: Unit, instance: Instance, waits: readonly Promise<unknown>[]): void {
    instance.started = true;
    const fail = (error: unknown): never => {
      instance.failure = { error };
      throw error;
    };
    const run = (): unknown => (instance.body ? instance.body.next() : this.#require(unit, instance));
    try {
      const ran = waits.length > 0 ? Promise.all(waits).then(run) : run();
      if (ran instanceof Promise) instance.pending = ran.then(() => (instance.pending = undefined), fail);
    } catch (error) {
      fail(error);
    }
  }

  #require(unit: Unit, instance: Instance): void {
    if (extname(unit.file) === ".wasm") running().unseen(`imports ${shownPath(unit.file)} as a module`);
    if (unit.kind === "built-in") [instance.exports, instance.values] = [builtin(unit.file), namedExports(unit.file)];
    else instance.values = valuesOf((instance.exports = this.#loader.commonJs.exportsOf(unit)));
  }

  #instanceOf(unit: Unit): Instance {
    const known = this.#instances.get(unit);
    if (known) return known;
    const instance: Instance = { getters: [], started: false };
    this.#instances.set(unit, instance);
    if (esModuleOf(unit) === undefined) return instance;
    const link = (getters: Getter[]): Getter[] => {
      instance.getters = getters;
      return this.#linker.importsOf(unit).map((binding) => this.#getterOf(binding));
    };
    const begin = unit.compiled.make(this.#loader.hooksOf(unit, link));
    instance.body = begin() as Generator;
    const linking: unknown = instance.body.next();
    if (linking instanceof Promise) instance.linking = linking.then(() => (instance.linking = undefined));
    return instance;
  }

  #getterOf(binding: ImportBinding): Getter {
    if (binding.kind === "variable") return this.#instanceOf(binding.unit).getters[binding.index] as Getter;
    if (binding.kind === "namespace") {
      let namespace: object | undefined;
      return () => (namespace ??= this.namespaceOf(binding.unit, binding.asNode));
    }
    const { name, asNode } = binding;
    const [first, ...others] = binding.units.map((unit) => this.#instanceOf(unit));
    if (first === undefined) return () => undefined;
    if (others.length === 0) return () => propertyOf(first, name, asNode);
    return () => propertyOf(others.find(({ exports }) => name in Object(exports)) ?? first, name, asNode);
  }

  /** `asNode` is false for an importer that is compiled to CommonJS in real life, and so heeds `__esModule`. */
  namespaceOf(unit: Unit, asNode: boolean): object {
    const isEs = esModuleOf(unit) !== undefined;
    return remembered(this.#namespaces[isEs || asNode ? 0 : 1], unit, () => {
      const own = { bindings: new Map<string, ImportBinding>(), stars: [unit] };
      const { bindings, stars } = isEs ? running().aside(() => this.#linker.exportedBy(unit)) : own;
      // What `module.exports` inherits shows too, as the methods of a class do.
      const inherited = isEs ? null : (Object.getPrototypeOf(Object(this.#instanceOf(unit).exports)) as object | null);
      const namespace = Object.create(inherited, { [Symbol.toStringTag]: { value: "Module" } }) as object;
      const define = (name: string, get: Getter): void => {
        if (!Object.hasOwn(namespace, name)) Object.defineProperty(namespace, name, { get, enumerable: true });
      };
      for (const [name, binding] of bindings) define(name, this.#getterOf(binding));
      for (const instance of stars.map((star) => this.#instanceOf(star))) {
        const names = Object(instance.exports) === instance.exports ? Object.keys(instance.exports as object) : [];
        for (const name of isEs ? names.filter((one) => one !== "default") : ["default", ...names])
          define(name, () => propertyOf(instance, name, asNode));
      }
      return namespace;
    });
  }

  /** As `import()`. */
  import(name: unknown, from: Unit): Promise<unknown> {
    const asNode = from.compiled.isDeclaredModule || !/\.c?tsx?$/.test(from.file);
    return promiseClass()
      .resolve()
      .then(() => {
        const unit = this.#loader.resolve(String(name), from.file, "import");
        const namespace = (): object => this.namespaceOf(unit, asNode);
        return this.evaluate(unit)?.then(namespace) ?? namespace();
      });
  }
}

function propertyOf({ exports, values }: Instance, name: string, asNode: boolean): unknown {
  const all = exports as Record<string, unknown> | null | undefined;
  if (name === "default") return !asNode && all?.["__esModule"] ? all["default"] : all;
  return (asNode ? values?.[name] : undefined) ?? all?.[name];
}
