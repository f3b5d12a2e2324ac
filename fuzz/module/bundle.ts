/** Joins a module and its dependencies into one function. Each call of it loads them afresh, as a new process would. */
import { createRequire, SourceMap } from "node:module";
import { dirname, extname, relative, resolve, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { compileFunction } from "node:vm";
import type * as Esbuild from "esbuild";
import { UsageError } from "../base/errors.js";
import { remembered } from "../base/remembered.js";

/** The global names that a bundle gets as parameters, so that each process can have its own. */
export const SHADOWED_GLOBALS = [
  ...["setTimeout", "setInterval", "setImmediate", "clearTimeout", "clearInterval", "clearImmediate", "queueMicrotask"],
  ...["fetch", "process", "Date", "Promise", "console", "globalThis", "global"],
  ...["MessageChannel", "BroadcastChannel", "WebSocket", "EventSource"],
];

/** What bundled code calls, under the name `__holdfast`. */
export interface Hooks {
  /** Opens every `catch`, `finally` and loop body. It throws if the process is no more. */
  guard(): void;
  require(file: string): NodeJS.Require;
  meta(file: string): object;
  /** A built-in module or an addon, as `import` gives it. */
  import(name: string, file: string): object;
  loaded(exports: unknown): void;
  /** For a file that was loaded by a `require` which the bundler could not follow. */
  module: { exports: unknown };
}

/** Takes the hooks, and then the values of {@link SHADOWED_GLOBALS}. Returns a promise if the code awaits at its top. */
export type Factory = (hooks: Hooks, ...globals: unknown[]) => unknown;

export interface SourceLine {
  /** Absolute. */
  readonly file: string;
  readonly line: number;
}

const NAME_PREFIX = "holdfast-bundle-";
const sourceMaps = new Map<string, () => SourceMap>();

export const isBundle = (name: string | null | undefined): boolean => sourceMaps.has(name ?? "");

/** The place in the sources of a stack frame, or undefined if the frame is in no bundle. */
export function originOf(frame: NodeJS.CallSite): SourceLine | undefined {
  const map = sourceMaps.get(frame.getFileName() ?? "");
  const entry = map?.().findEntry((frame.getLineNumber() ?? 1) - 1, (frame.getColumnNumber() ?? 1) - 1);
  return entry && "originalSource" in entry ? { file: entry.originalSource, line: entry.originalLine + 1 } : undefined;
}

/** Loaded on first use, since a suite of generators never needs it. */
const esbuild = (): typeof Esbuild => createRequire(import.meta.url)("esbuild") as typeof Esbuild;

function settings(ownPromises: boolean): Esbuild.BuildOptions {
  const lowered = { "async-await": false, "async-generator": false, "for-await": false };
  return {
    platform: "node",
    target: `node${process.versions.node}`,
    write: false,
    metafile: true,
    outfile: "bundle.js",
    absWorkingDir: process.cwd(),
    sourcemap: "external",
    sourcesContent: false,
    logLevel: "silent",
    legalComments: "none",
    // An error class may take its name from its constructor. A suite's code does not, and is spared the time.
    keepNames: !ownPromises,
    // Without template literals no string spans lines, so `instrumented` cannot mistake one for code.
    supported: { "template-literal": false, "dynamic-import": false, ...(ownPromises && lowered) },
    define: { "import.meta": "__holdfast_meta", __filename: "__holdfast_file", __dirname: "__holdfast_folder" },
  };
}

const GUARDED = /^\s*(?:\} (?:catch(?: \(.*\))?|finally) \{|(?:\w+: )?(?:for|while)(?: await)? \(.*\) \{|do \{)$/;
const IMPORT = /^import (?:([\w$\s,{}*]+?) from )?("[^"]+");$/gm;

function importAsCall(clause: string, name: string, entry: string): string {
  const source = `__holdfast.import(${name}, ${JSON.stringify(entry)})`;
  const [, first, whole, named] = /^([\w$]+)?,? ?(?:\* as ([\w$]+)|\{([^}]*)\})?$/.exec(clause) ?? [];
  const bindings = [first && `${first} = ${source}.default`, whole && `${whole} = ${source}`];
  if (named !== undefined) bindings.push(`{${named.replace(/\s+/g, " ").replaceAll(" as ", ": ")}} = ${source}`);
  if (clause === "") return `${source};`;
  return bindings.map((binding) => (binding ? `var ${binding};` : "")).join("");
}

/**
 * Works on esbuild's regular output, and moves no code to another line, so that the source map still holds. Adds the
 * guards, and gives each file its own `__dirname`, `import.meta` and `require`.
 */
function instrumented(code: string, entry: string, inputs: object): string {
  let imports = "";
  let file = entry;
  const body = code.replace(/^#!.*/, "").replace(IMPORT, (whole, clause: string | undefined, name: string) => {
    imports += importAsCall(clause ?? "", name, entry);
    return whole.replace(/[^\n]/g, "");
  });
  const lines = body.split("\n").map((line) => {
    const heading = /^\s*\/\/ (.+)$/.exec(line)?.[1];
    if (heading !== undefined && Object.hasOwn(inputs, heading)) file = resolve(heading);
    const own = line.replace(
      /\b__holdfast_(?:meta|file|folder)\b|(?<!var |function )\b__require(?=[(.,;)])/g,
      (name) => {
        const path = JSON.stringify(name === "__holdfast_folder" ? dirname(file) : file);
        if (name === "__require") return `__holdfast.require(${path})`;
        return name === "__holdfast_meta" ? `__holdfast.meta(${path})` : path;
      },
    );
    return GUARDED.test(own) ? `${own} __holdfast.guard();` : own;
  });
  return `${imports}\n${lines.join("\n")}`;
}

function compile({ outputFiles = [], metafile }: Esbuild.BuildResult, entry: string, opening: string): Factory {
  const text = (extension: string): string => outputFiles.find(({ path }) => extname(path) === extension)?.text ?? "";
  const filename = `${NAME_PREFIX}${sourceMaps.size}`;
  const folder = process.cwd();
  let map: SourceMap | undefined;
  sourceMaps.set(filename, () => {
    if (map) return map;
    const payload = JSON.parse(text(".map")) as SourceMap["payload"];
    const sources = payload.sources.map((source) => resolve(folder, decodeURI(source)));
    return (map = new SourceMap({ ...payload, sources }));
  });
  const body = `return (${opening}${instrumented(text(".js"), entry, metafile?.inputs ?? {})}\n})();`;
  return compileFunction(body, ["__holdfast", ...SHADOWED_GLOBALS], { filename, lineOffset: -1 }) as Factory;
}

function build(entry: string, ownPromises: boolean, external: readonly string[]): Esbuild.BuildResult {
  const contents = `import * as loaded from ${JSON.stringify(entry)}; __holdfast.loaded(loaded);`;
  try {
    const stdin = { contents, resolveDir: dirname(entry) };
    // Node knows neither the "module" condition nor the "module" field, and would load other files than those.
    const resolving = { conditions: [], mainFields: ["main"], external: [...external] };
    return esbuild().buildSync({ ...settings(ownPromises), ...resolving, stdin, bundle: true, format: "esm" });
  } catch (error) {
    const { errors = [] } = error as Partial<Esbuild.BuildFailure>;
    // A package may name an optional one that it never loads. If it does load it, that fails as it would in Node.
    const missing = errors.flatMap(({ text }) => /^Could not resolve "([^"]+)"/.exec(text)?.[1] ?? []);
    const fresh = missing.filter((name) => !external.includes(name) && !/^[./]/.test(name));
    if (fresh.length > 0) return build(entry, ownPromises, [...external, ...fresh]);
    const [first] = errors;
    if (first === undefined) throw error;
    const place = first.location ? `${first.location.file}:${first.location.line}: ` : "";
    throw new UsageError(`${shownPath(entry)} cannot be loaded: ${place}${first.text}`);
  }
}

/** `ownPromises` turns `async` and `await` into calls of whatever `Promise` the process is given. */
export function bundle(entry: string, ownPromises: boolean): Factory {
  const result = build(entry, ownPromises, ["koffi", "*.node"]);
  // Strictness only turns silent mistakes into errors, so it is ES modules that give way to sloppy CommonJS.
  const mixed = Object.values(result.metafile?.inputs ?? {}).some(({ format }) => format === "cjs");
  const opening = `() => {${mixed ? "" : '"use strict";'}`;
  try {
    return compile(result, entry, opening);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return compile(result, entry, `async ${opening}`);
  }
}

const singleFiles = new Map<string, Factory>();

/** One file as CommonJS, which loads its own dependencies as it runs. */
export function singleFile(file: string, ownPromises: boolean): Factory {
  return remembered(singleFiles, `${ownPromises} ${file}`, () => {
    const result = esbuild().buildSync({ ...settings(ownPromises), entryPoints: [file], format: "cjs" });
    const require = `require = __holdfast.require(${JSON.stringify(file)})`;
    return compile(result, file, `() => { var { module } = __holdfast, { exports } = module, ${require};`);
  });
}

/** Relative, and with slashes, so that a report reads the same in every checkout. */
export const shownPath = (file: string): string => relative(process.cwd(), file).replaceAll(sep, "/");

export const metaOf = (file: string): object => ({
  url: pathToFileURL(file).href,
  filename: file,
  dirname: dirname(file),
  env: process.env,
  resolve: (name: string) =>
    (name.startsWith(".") ? new URL(name, pathToFileURL(file)) : pathToFileURL(createRequire(file).resolve(name))).href,
});
