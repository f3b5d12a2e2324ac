/** The files of a module and of its dependencies, as all processes share them. Each is found and read on first use. */
import fs from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, extname, join } from "node:path";
import { remembered } from "../../base/remembered.js";
import { compile, compileBundle, type Compiled } from "./compile.js";
import { isPath, resolveFile, resolveGiven, type Way } from "./resolve.js";

/** One module. Its file is a real path, a `data:` URL or, for a built-in module, its name with `node:`. */
export class Unit {
  readonly file: string;
  readonly folder: string;
  /** An `import` with another query gets another copy. */
  readonly query: string;
  readonly kind: "built-in" | "json" | "addon" | "code";
  #text: string | undefined;
  #compiled: Compiled | undefined;

  constructor(file: string, query = "", compiled?: Compiled) {
    this.file = file;
    this.folder = dirname(file);
    this.query = query;
    this.#compiled = compiled;
    const isJson = file.startsWith("data:") ? file.startsWith("data:application/json") : extname(file) === ".json";
    this.kind = isBuiltin(file) ? "built-in" : isJson ? "json" : extname(file) === ".node" ? "addon" : "code";
  }

  get text(): string {
    if (this.#text !== undefined) return this.#text;
    const [, type, data = ""] = /^data:([^,]*),(.*)/s.exec(this.file) ?? [];
    if (type === undefined) return (this.#text = fs.readFileSync(this.file, "utf8").replace(/^\uFEFF/, ""));
    return (this.#text = type.endsWith(";base64") ? Buffer.from(data, "base64").toString() : decodeURIComponent(data));
  }

  /** Whether it has been read, and says this. */
  hasText(text: string): boolean {
    return this.#text === text;
  }

  get compiled(): Compiled {
    return (this.#compiled ??= compile(this.file, this.text));
  }
}

/** The checker has its own: see `programs.ts`. */
export const isKoffi = ({ file }: Unit): boolean => file === "koffi";

const withScheme = (name: string): string => (isBuiltin(name) && !name.startsWith("node:") ? `node:${name}` : name);

function attempt<T>(action: () => T): T | Error {
  try {
    return action();
  } catch (error) {
    return error as Error;
  }
}

/** By specifier. */
type Resolved = Map<string, Unit | Error>;

export interface GraphOptions {
  /** The file to load in place of each module. */
  readonly stubs?: Readonly<Record<string, string>> | undefined;
  /** For a suite: see {@link compileBundle}. */
  readonly bundled?: boolean | undefined;
}

/** Its methods use the real filesystem, so a guest calls them aside. */
export class ModuleGraph {
  readonly entry: Unit;
  readonly #units = new Map<string, Unit>();
  readonly #resolved = { import: new Map<string, Resolved>(), require: new Map<string, Resolved>() };
  /** By the file that is replaced, or else by the specifier as it is written. */
  readonly #stubs = new Map<string, string>();

  constructor(entry: string, { stubs = {}, bundled = false }: GraphOptions = {}) {
    const file = fs.realpathSync(entry);
    this.entry = bundled ? new Unit(file, "", compileBundle(file)) : this.unitAt(file);
    for (const [name, stub] of Object.entries(stubs)) {
      // A package stays a name, since `import` and `require` may find different files of it.
      const folders =
        isPath(name) || (extname(name) !== "" && fs.existsSync(name)) ? [process.cwd(), dirname(file)] : [];
      const files = folders.map((folder) => attempt(() => resolveGiven(name, folder)));
      this.#stubs.set(files.find((one) => typeof one === "string") ?? withScheme(name), withScheme(stub));
    }
  }

  unitAt(file: string, query = ""): Unit {
    return remembered(this.#units, file + query, () => new Unit(file, query));
  }

  /** Throws what Node would. */
  resolve(name: string, from: string, way: Way): Unit {
    const known = remembered(this.#resolved[way], from, (): Resolved => new Map());
    const found = remembered(known, name, () => attempt(() => this.#find(withScheme(name), from, way)));
    if (found instanceof Unit) return found;
    // Each process gets an error of its own, which it may change.
    throw Object.assign(new Error(found.message), found);
  }

  #find(name: string, from: string, way: Way): Unit {
    // A stub may wrap the module that it stands for.
    const stubOf = (key: string): string | undefined =>
      this.#stubs.get(key) === from ? undefined : this.#stubs.get(key);
    const base = from.startsWith("data:") ? join(process.cwd(), "package.json") : from;
    const file = stubOf(name) ?? (isBuiltin(name) ? name : resolveFile(name, base, way));
    if (name === "koffi" && stubOf(name) === undefined) return this.unitAt(name);
    const query = way === "import" && /^(\.|\/|file:)/.test(name) ? /[?#].*/.exec(name)?.[0] : undefined;
    return this.unitAt(stubOf(file) ?? file, query);
  }
}
