/** Finds the file that an `import` or a `require` names: where Node does, or else where TypeScript does. */
import fs from "node:fs";
import { createRequire } from "node:module";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { createPathsMatcher, getTsconfig, type TsConfigResult } from "get-tsconfig";
import { moduleResolve } from "import-meta-resolve";
import { remembered } from "../../base/remembered.js";

export type Way = "import" | "require";

const CONDITIONS = new Set([
  "node",
  "import",
  "node-addons",
  ...(process.features.require_module ? ["module-sync"] : []),
]);
const EXTENSIONS = [".ts", ".tsx", ".js", ".jsx", ".json"];

/** Relative, and with slashes, so that a report reads the same in every checkout. */
export const shownPath = (file: string): string => relative(process.cwd(), file).replaceAll(sep, "/");

export const isInstalled = (file: string): boolean => file.includes(`${sep}node_modules${sep}`);

export const isPath = (name: string): boolean => isAbsolute(name) || /^\.\.?(\/|$)/.test(name);

export interface Manifest {
  readonly type?: unknown;
  readonly sideEffects?: unknown;
}

const manifests = new Map<string, Manifest>();

/** The nearest `package.json`. Only an installed one is remembered, since the user's own may change between checks. */
export function manifestIn(folder: string): Manifest {
  const read = (): Manifest => {
    const file = join(folder, "package.json");
    if (fs.existsSync(file))
      return Object(JSON.parse(fs.readFileSync(file, "utf8").replace(/^\uFEFF/, ""))) as Manifest;
    return folder === dirname(folder) || folder.endsWith(`${sep}node_modules`) ? {} : manifestIn(dirname(folder));
  };
  return isInstalled(folder) ? remembered(manifests, folder, read) : read();
}

function isFile(path: string): boolean {
  try {
    return fs.statSync(path).isFile();
  } catch {
    return false;
  }
}

/** TypeScript leaves the extension out, or names a `.ts` file by the `.js` file that it will become. */
function sourceAt(path: string): string | undefined {
  const typed = [path.replace(/\.([cm]?)js(x?)$/, ".$1ts$2"), path.replace(/\.js$/, ".tsx")];
  const completed = [path, join(path, "index")].flatMap((stem) => EXTENSIONS.map((extension) => stem + extension));
  const found = [path, ...typed, ...completed].find(isFile);
  return found && fs.realpathSync(found);
}

/** One that is broken, or extends one that is not installed, is as none. */
export function tsconfigOf(file: string): TsConfigResult | null {
  try {
    return isInstalled(file) ? null : (getTsconfig(dirname(file)) ?? getTsconfig(dirname(file), "jsconfig.json"));
  } catch {
    return null;
  }
}

/** By the `paths` of a `tsconfig.json`. */
function aliased(name: string, from: string): string | undefined {
  const config = isPath(name) ? null : tsconfigOf(from);
  const paths = config && createPathsMatcher(config)?.(name);
  return paths?.map(sourceAt).find(Boolean);
}

function asNodeDoes(name: string, from: string, way: Way): string {
  if (way === "require") return createRequire(from).resolve(name);
  const url = moduleResolve(name, pathToFileURL(from), CONDITIONS);
  if (url.protocol === "file:") return fileURLToPath(url);
  if (url.protocol === "data:") return url.href;
  const code = url.protocol === "node:" ? "ERR_UNKNOWN_BUILTIN_MODULE" : "ERR_UNSUPPORTED_ESM_URL_SCHEME";
  throw Object.assign(new Error(`${name} cannot be imported`), { code });
}

/** Test runners also take what only a bundler would find, such as an `import` with no extension. */
function asBundlersDo(name: string, from: string, { url }: { url?: string }): string | undefined {
  const path = isPath(name) ? resolve(dirname(from), name) : url?.startsWith("file:") && fileURLToPath(url);
  try {
    return (path && sourceAt(path)) || createRequire(from).resolve(name);
  } catch {
    return undefined;
  }
}

/** The real path, or a `data:` URL. It throws Node's own error. `name` is no built-in module. */
export function resolveFile(name: string, from: string, way: Way): string {
  try {
    return aliased(name, from) ?? asNodeDoes(name, from, way);
  } catch (error) {
    const isMissing = /NOT_FOUND|DIR_IMPORT/.test((error as NodeJS.ErrnoException).code ?? "");
    const found = isMissing ? asBundlersDo(name, from, error as object) : undefined;
    if (found === undefined) throw error;
    return found;
  }
}

/** What an option names: a path, which need not start with `./`, or else a package. */
export function resolveGiven(name: string, folder = process.cwd()): string {
  const [path, from] = [resolve(folder, name), join(folder, "package.json")];
  if (isFile(path)) return fs.realpathSync(path);
  try {
    return resolveFile(name, from, "import");
  } catch (error) {
    const found = asBundlersDo(path, from, {});
    if (found === undefined) throw error;
    return found;
  }
}
