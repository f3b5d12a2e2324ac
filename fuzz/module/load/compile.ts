/** Compiles each file once, for all processes, and leads from a stack frame back to its line in the sources. */
import fs from "node:fs";
import { SourceMap } from "node:module";
import { dirname, extname } from "node:path";
import { compileFunction } from "node:vm";
import { remembered } from "../../base/remembered.js";
import { sourceMapOf } from "../../base/source-maps.js";
import { instrument, type SourceKind, type EsModule, type Hooks, type Instrumented } from "./instrument.js";
import { isInstalled, manifestIn, shownPath, tsconfigOf } from "./resolve.js";
import { bundle, translate, type Translation } from "./translate.js";

export interface Compiled {
  /** Gives CommonJS's wrapper, or an ES module's generator function. */
  readonly make: (hooks: Hooks) => (...args: unknown[]) => unknown;
  readonly esModule: EsModule | undefined;
  /** Node takes it for an ES module by its name or its package, so it follows Node's rules for importing CommonJS. */
  readonly isDeclaredModule: boolean;
}

export interface SourceLine {
  /** Absolute. */
  readonly file: string;
  readonly line: number;
}

/** The global names that a file takes from its process, so that each can have its own. */
const OWN_GLOBALS = [
  ...["setTimeout", "setInterval", "setImmediate", "clearTimeout", "clearInterval", "clearImmediate", "queueMicrotask"],
  ...["process", "Date", "Promise", "console", "globalThis", "global"],
];

type Locate = (line: number, column: number) => SourceLine | undefined;

/** By the name that stack frames show. */
const locators = new Map<string, Locate>();

/** Undefined if the frame is in no file of a simulated process. */
export const originOf = (frame: NodeJS.CallSite): SourceLine | undefined =>
  locators.get(frame.getFileName() ?? "")?.(frame.getLineNumber() ?? 1, frame.getColumnNumber() ?? 1);

export const isTyped = (file: string): boolean => /\.([cm]?ts|[jt]sx)$/.test(file);

function locator(file: string, translation: Translation, { edits }: Instrumented): Locate {
  if (!translation.map && !translation.code.includes("sourceMappingURL=")) return (line) => ({ file, line });
  let maps: (SourceMap | null)[] | undefined;
  return (line, column) => {
    const [edited, original] = (maps ??= [
      new SourceMap(edits.generateMap({ hires: "boundary", source: file }) as never),
      sourceMapOf(file, translation.code, translation.map),
    ]);
    const before = edited?.findEntry(line - 1, column - 1);
    if (!original || !before || !("originalLine" in before)) return { file, line };
    const entry = original.findEntry(before.originalLine, before.originalColumn);
    return "originalSource" in entry ? { file: entry.originalSource, line: entry.originalLine + 1 } : undefined;
  };
}

/** Where nothing says which it is, Node too tries CommonJS first. */
function inEitherDialect(code: string, isModule: boolean, mixes: boolean): Instrumented {
  const as = (sourceType: SourceKind["sourceType"]): Instrumented =>
    instrument(code, { sourceType, globals: OWN_GLOBALS, mixes });
  try {
    return as(isModule ? "module" : "commonjs");
  } catch (error) {
    if (isModule) throw error;
    return as("module");
  }
}

function compileText(filename: string, translation: Translation, isDeclaredModule: boolean): Compiled {
  const instrumented = inEitherDialect(translation.code, isDeclaredModule, !isInstalled(filename));
  const make = compileFunction(instrumented.body, ["__holdfast"], { filename, lineOffset: -1 }) as Compiled["make"];
  const [locate, places] = [locator(filename, translation, instrumented), new Map<string, SourceLine | undefined>()];
  locators.set(filename, (line, column) => remembered(places, `${line} ${column}`, () => locate(line, column)));
  return { make, esModule: instrumented.esModule, isDeclaredModule };
}

function isDeclaredModule(file: string): boolean {
  if (file.startsWith("data:") || /^\.m[jt]s$/.test(extname(file))) return true;
  return /^\.[jt]sx?$/.test(extname(file)) && manifestIn(dirname(file)).type === "module";
}

function compileAfresh(file: string, text: string, isModule: boolean): Compiled {
  if (isTyped(file)) return compileText(file, translate(file), isModule);
  try {
    return compileText(file, { code: text }, isModule);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    if (!/^\.[cm]?js$/.test(extname(file)) || !fs.existsSync(file))
      throw new SyntaxError(`${shownPath(file)}: ${error.message}`, { cause: error });
    // It may be syntax that is newer than this Node. If not, the translator says best what is wrong.
    return compileText(file, translate(file), isModule);
  }
}

const compiledFiles = new Map<
  string,
  { readonly text: string; readonly settings: string; readonly compiled: Compiled }
>();

/** `text` is the file's content. A later check gets the same function, as warm as V8 has made it. */
export function compile(file: string, text: string): Compiled {
  const [known, isModule] = [compiledFiles.get(file), isDeclaredModule(file)];
  const settings = JSON.stringify([isModule, isTyped(file) && tsconfigOf(file)?.config.compilerOptions]);
  if (known?.text === text && known.settings === settings) return known.compiled;
  const compiled = compileAfresh(file, text, isModule);
  compiledFiles.set(file, { text, settings, compiled });
  return compiled;
}

export const compileBundle = (file: string): Compiled => compileText(`${file}#bundle`, bundle(file), true);
