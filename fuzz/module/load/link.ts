/** What all processes share of linking ES modules: where each import leads, and the order of evaluation. */
import { dirname, extname } from "node:path";
import { remembered } from "../../base/remembered.js";
import { builtinNames } from "../node/builtins.js";
import { isTyped } from "./compile.js";
import type { Imported } from "./declarations.js";
import { isKoffi, type ModuleGraph, type Unit } from "./graph.js";
import type { EsModule } from "./instrument.js";
import { isInstalled, manifestIn, shownPath } from "./resolve.js";

export type ImportBinding =
  | { readonly kind: "variable"; readonly unit: Unit; readonly index: number }
  | { readonly kind: "namespace"; readonly unit: Unit; readonly asNode: boolean }
  /** Of the first of `units` that has it. They are no ES modules, so their names show only once they have run. */
  | { readonly kind: "property"; readonly units: readonly Unit[]; readonly name: string; readonly asNode: boolean };

export interface Exported {
  readonly bindings: ReadonlyMap<string, ImportBinding>;
  /** The modules of other kinds whose names an `export *` passes on. */
  readonly stars: readonly Unit[];
}

export const esModuleOf = (unit: Unit): EsModule | undefined =>
  unit.kind === "code" && !isKoffi(unit) && extname(unit.file) !== ".wasm" ? unit.compiled.esModule : undefined;

const unitsOf = (binding: ImportBinding): readonly Unit[] =>
  binding.kind === "property" ? binding.units : [binding.unit];

function isSame(one: ImportBinding, other: ImportBinding): boolean {
  const place = (binding: ImportBinding): unknown =>
    "index" in binding ? binding.index : "name" in binding && binding.name;
  return unitsOf(one)[0] === unitsOf(other)[0] && place(one) === place(other);
}

/** Its package says that it does nothing but define its exports. */
const isEffectFree = (unit: Unit): boolean =>
  isInstalled(unit.file) && esModuleOf(unit) !== undefined && manifestIn(dirname(unit.file)).sideEffects === false;

function requireImportable({ file }: Unit): void {
  if (/^(data|node):/.test(file) || /^(|\.([cm]?[jt]s|[jt]sx|json|node|wasm))$/.test(extname(file))) return;
  const message = `Unknown file extension "${extname(file)}" for ${file}`;
  throw Object.assign(new TypeError(message), { code: "ERR_UNKNOWN_FILE_EXTENSION" });
}

/** Its methods use the real filesystem, so a guest calls them aside. */
export class Linker {
  readonly #graph: ModuleGraph;
  readonly #requests = new Map<Unit, readonly Unit[]>();
  readonly #imports = new Map<Unit, readonly ImportBinding[]>();
  readonly #exported = new Map<Unit, Exported>();
  readonly #starred = new Map<Unit, readonly Unit[]>();
  readonly #orders = new Map<Unit, readonly Unit[]>();

  constructor(graph: ModuleGraph) {
    this.#graph = graph;
  }

  #target(unit: Unit, from: string): Unit {
    return this.#graph.resolve(from, unit.file, "import");
  }

  requestsOf(unit: Unit): readonly Unit[] {
    return remembered(this.#requests, unit, () =>
      [...(esModuleOf(unit)?.requests ?? [])].map((from) => this.#target(unit, from)),
    );
  }

  /** In the order in which the module takes their getters. */
  importsOf(unit: Unit): readonly ImportBinding[] {
    return remembered(this.#imports, unit, () =>
      [...(esModuleOf(unit)?.imports.values() ?? [])].map((one) => this.#required(unit, one)),
    );
  }

  exportedBy(unit: Unit): Exported {
    return remembered(this.#exported, unit, () => {
      const starred = this.#starredBy(unit);
      const names = new Set([unit, ...starred].flatMap((one) => [...(esModuleOf(one)?.exports.keys() ?? [])]));
      const bindings = [...names].sort().flatMap((name) => {
        const binding = this.#find(unit, name, []);
        return binding ? [[name, binding] as const] : [];
      });
      return { bindings: new Map(bindings), stars: starred.filter((one) => !esModuleOf(one)) };
    });
  }

  /** All that `export *` leads to, at any depth. */
  #starredBy(unit: Unit): readonly Unit[] {
    return remembered(this.#starred, unit, () => {
      const reached = new Set([unit]);
      for (const one of reached) for (const from of esModuleOf(one)?.stars ?? []) reached.add(this.#target(one, from));
      return [...reached].slice(1);
    });
  }

  #required(unit: Unit, imported: Imported): ImportBinding {
    const binding = this.#follow(unit, imported, []);
    if (binding) return binding;
    // In TypeScript it may be a type, and test runners let it pass.
    if (isTyped(unit.file)) return { kind: "property", units: [], name: "", asNode: true };
    const missing = `The requested module '${imported.from}' does not provide an export named '${imported.name}'`;
    throw new SyntaxError(`${shownPath(unit.file)}: ${missing}`);
  }

  #follow(unit: Unit, { from, name }: Imported, seen: readonly string[]): ImportBinding | undefined {
    const [target, asNode] = [this.#target(unit, from), unit.compiled.isDeclaredModule];
    if (name === null) return { kind: "namespace", unit: target, asNode };
    if (esModuleOf(target)) return this.#find(target, name, seen);
    return name === "default" || mayHave(target, name)
      ? { kind: "property", units: [target], name, asNode }
      : undefined;
  }

  /** Undefined also for a name that two `export *` give different meanings. */
  #find(unit: Unit, name: string, seen: readonly string[]): ImportBinding | undefined {
    const [{ exports, locals, stars }, key] = [esModuleOf(unit) as EsModule, `${unit.file}\0${name}`];
    const own = exports.get(name);
    if (typeof own === "string") return { kind: "variable", unit, index: locals.indexOf(own) };
    if (seen.includes(key)) return undefined;
    if (own) return this.#follow(unit, own, [...seen, key]);
    if (name === "default") return undefined;
    const found = stars.flatMap((from) => this.#follow(unit, { from, name }, [...seen, key]) ?? []);
    const [first, ...others] = found.filter(({ kind }) => kind !== "property");
    if (first) return others.every((other) => isSame(first, other)) ? first : undefined;
    const [property] = found;
    return property?.kind === "property" ? { ...property, units: found.flatMap(unitsOf) } : undefined;
  }

  /** The modules that importing `root` evaluates, in Node's order. It throws if they cannot be linked. */
  orderOf(root: Unit): readonly Unit[] {
    return remembered(this.#orders, root, () => {
      const [order, seen] = [[] as Unit[], new Set<Unit>()];
      const visit = (unit: Unit): void => {
        if (seen.has(unit)) return;
        seen.add(unit);
        requireImportable(unit);
        this.requestsOf(unit).forEach(visit);
        this.importsOf(unit);
        for (const one of esModuleOf(unit)?.exports.values() ?? [])
          if (typeof one !== "string") this.#required(unit, one);
        order.push(unit);
      };
      visit(root);
      // A module in between may be all that makes one wait for another.
      return order.some((unit) => esModuleOf(unit)?.awaits) ? order : this.#shaken(root, order);
    });
  }

  /** Leaves out the modules that have no effects, and of which nothing is imported. */
  #shaken(root: Unit, order: readonly Unit[]): readonly Unit[] {
    const needed = new Set(order.filter((unit) => !isEffectFree(unit)));
    const opened = new Set<Unit>();
    const need = (binding: ImportBinding): void => {
      for (const unit of unitsOf(binding)) needed.add(unit);
      if (binding.kind !== "namespace" || opened.has(binding.unit) || !esModuleOf(binding.unit)) return;
      opened.add(binding.unit);
      this.exportedBy(binding.unit).bindings.forEach(need);
    };
    need({ kind: "namespace", unit: root, asNode: true });
    for (const unit of needed) this.importsOf(unit).forEach(need);
    return order.filter((unit) => needed.has(unit));
  }
}

const mayHave = ({ kind, file }: Unit, name: string): boolean =>
  kind !== "built-in" || builtinNames(file).includes(name);
