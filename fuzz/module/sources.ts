/** Finds the line of the user's source that is making a call. */
import { dirname, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { remembered } from "../base/remembered.js";
import { originOf, type SourceLine } from "./load/compile.js";
import { shownPath } from "./load/resolve.js";

/** How many frames of a stack are looked at. */
const DEEPEST = 100;
const NEAR = 12;
/** Where holdfast's own code is, which need not be under `node_modules` when the package is linked. */
const OWN_FOLDER = dirname(dirname(dirname(fileURLToPath(import.meta.url)))) + sep;
const OWN_PARTS = ["impl", "spec", "fuzz"].map((part) => OWN_FOLDER + part + sep);

export interface Source {
  /** As `file:line`. */
  readonly text: string;
  /** It lies in a dependency, since no frame of the user's own was on the stack. */
  readonly inLibrary: boolean;
}

const isLibrary = (file: string): boolean =>
  file.includes(`${sep}node_modules${sep}`) || OWN_PARTS.some((part) => file.startsWith(part));

function stack<T>(limit: number, structured: boolean): T {
  const { prepareStackTrace, stackTraceLimit } = Error;
  if (structured) Error.prepareStackTrace = (_, frames) => frames;
  Error.stackTraceLimit = limit;
  try {
    return new Error().stack as T;
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
    Error.stackTraceLimit = stackTraceLimit;
  }
}

const sourceOf = ({ file, line }: SourceLine): Source => ({
  text: `${shownPath(file)}:${line}`,
  inLibrary: isLibrary(file),
});

const known = new WeakMap<SourceLine, Source>();

function sourceAt(frame: NodeJS.CallSite): Source | undefined {
  const origin = originOf(frame);
  return origin && remembered(known, origin, () => sourceOf(origin));
}

/** A function in the test file is not compiled by the checker. The test runner has its source map, and applies it to stack texts. */
function lineInTest(): SourceLine | undefined {
  for (const [, path = "", line] of stack<string>(DEEPEST, false).matchAll(
    /^\s+at (?:.*\(|async )?(.+):(\d+):\d+\)?$/gm,
  )) {
    const file = path.startsWith("file:") ? fileURLToPath(path) : path;
    if (file.includes(sep) && !file.startsWith("node:") && !isLibrary(file)) return { file, line: Number(line) };
  }
  return undefined;
}

/** The user's innermost frame, or else the innermost frame of a library. */
function sourceWithin(limit: number): Source | undefined {
  const sources = stack<NodeJS.CallSite[]>(limit, true).flatMap((frame) => sourceAt(frame) ?? []);
  return sources.find(({ inLibrary }) => !inLibrary) ?? sources[0];
}

/** `cause` is the source of the call whose completion is running now: a library's callbacks have no other trace. */
export function currentSource(cause: Source | undefined): Source | undefined {
  const found = sourceWithin(DEEPEST);
  if (found && !found.inLibrary) return found;
  if (cause && !cause.inLibrary && found) return cause;
  const own = found ? undefined : lineInTest();
  return found ?? (own ? sourceOf(own) : cause);
}

/** A line that tells this place from others, found quickly. */
export const nearbyLine = (): string => sourceWithin(NEAR)?.text ?? "";
