/** Finds the line of the user's source that is making a call. */
import { dirname, sep } from "node:path";
import { fileURLToPath } from "node:url";
import type { Frame } from "../suite/events.js";
import { originOf, type SourceLine } from "./load/compile.js";
import { isInstalled, shownPath } from "./load/resolve.js";

/** How many frames of a stack are looked at. */
const DEEPEST = 100;
const NEAR = 12;
/** How many are kept, with those of the calls whose callbacks led here. */
const KEPT = 40;
/** Where holdfast's own code is, which need not be under `node_modules` when the package is linked. */
const OWN_FOLDER = dirname(dirname(dirname(fileURLToPath(import.meta.url)))) + sep;
const OWN_PARTS = ["impl", "spec", "fuzz"].map((part) => OWN_FOLDER + part + sep);

export interface Source {
  /** The line that a person would edit, as `file:line`. */
  readonly text: string;
  /** Innermost first. It goes on with what led to the callback or promise that is running. */
  readonly stack: readonly Frame[];
}

const isHoldfast = (file: string): boolean => OWN_PARTS.some((part) => file.startsWith(part));

/** The folder of the installed package that `file` belongs to. */
export const packageOf = (file: string): string | undefined => /^.*\/node_modules\/(@[^/]+\/)?[^/]+\//.exec(file)?.[0];

const isOwn = (file: string, home: string | undefined): boolean =>
  isInstalled(file) ? packageOf(file) === home : !isHoldfast(file);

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

/** Those that lie in the files of the simulated process. */
function framesWithin(limit: number, home?: string): Frame[] {
  return stack<NodeJS.CallSite[]>(limit, true).flatMap((site) => {
    const origin = originOf(site);
    return origin ? { ...origin, name: site.getFunctionName() ?? undefined, isOwn: isOwn(origin.file, home) } : [];
  });
}

/** A function in the test file is not compiled by the checker. The test runner has its source map, and applies it to stack texts. */
function lineInTest(): SourceLine[] {
  for (const [, path = "", line] of stack<string>(DEEPEST, false).matchAll(
    /^\s+at (?:.*\(|async )?(.+):(\d+):\d+\)?$/gm,
  )) {
    const file = path.startsWith("file:") ? fileURLToPath(path) : path;
    if (file.includes(sep) && !file.startsWith("node:") && isOwn(file, undefined))
      return [{ file, line: Number(line) }];
  }
  return [];
}

const lineOf = ({ file, line }: Frame): string => `${shownPath(file)}:${line}`;
const chosen = (frames: readonly Frame[]): Frame | undefined => frames.find((frame) => frame.isOwn) ?? frames[0];

/** `cause` is the source of the call whose completion is running now: a library's callbacks have no other trace. */
export function currentSource(cause: Source | undefined, home: string | undefined): Source | undefined {
  const running = framesWithin(DEEPEST, home);
  const inTest = running.length === 0 ? lineInTest() : [];
  if (running.length + inTest.length === 0) return cause;
  // A long chain of a library's callbacks must not push out the user's line.
  const earlier = inTest.length > 0 ? [] : (cause?.stack ?? []).filter((frame, at) => frame.isOwn || at < NEAR);
  const frames = [
    ...running,
    ...inTest,
    ...earlier.slice(0, KEPT).map((frame) => ({ ...frame, age: (frame.age ?? 0) + 1 })),
  ];
  return { text: lineOf(chosen(frames) as Frame), stack: frames };
}

/** A line that tells this place from others, found quickly. */
export function nearbyLine(): string {
  const frame = chosen(framesWithin(NEAR));
  return frame ? lineOf(frame) : "";
}
