/** Finds the site of each call that a generator makes: the place in its source that calls a function of `sys`. */
import { findSourceMap } from "node:module";
import { basename } from "node:path";
import * as sys from "../../impl/sys/calls.js";
import type { Call } from "../../spec/syscalls.js";
import { attached, remembered } from "../base/remembered.js";

const hook = sys.tracing;

/** Each frame takes time to capture. The first number gets out of `sys` for most calls, and the second for all. */
const FRAMES = [3, 6];

const sites = attached<Call, string>();
/** By file, and then by position in it. Null for a frame inside `sys` itself. */
const known = new Map<string, Map<number, string> | null>();

/** How stacks were formatted before we stepped in. A test runner that compiles its files maps their lines there. */
let format: typeof Error.prepareStackTrace;

function describe(file: string, frame: NodeJS.CallSite): string {
  const [line, column] = [frame.getLineNumber() ?? 1, frame.getColumnNumber() ?? 1];
  const entry = findSourceMap(file)?.findEntry(line - 1, column - 1);
  const [, path = "", number] = /([^/]*):(\d+):\d+\)?\s*$/.exec(String(format?.(new Error(), [frame]))) ?? [];
  const [source, mapped] =
    entry && "originalLine" in entry ? [entry.originalSource, entry.originalLine + 1] : [path, number];
  // Sites are counted in the file that runs, so the lines of a built file's source are of no use.
  const nameOf = (one: string): string => basename(one).replace(/\?.*/, "");
  return `${file}:${nameOf(source) === nameOf(file) ? mapped : line}`;
}

function siteIn(_error: Error, frames: NodeJS.CallSite[]): string | undefined {
  for (const frame of frames) {
    const file = frame.getFileName();
    const inFile = file && remembered(known, file, () => (/\/sys\/calls\.[jt]s\b/.test(file) ? null : new Map()));
    if (inFile) return remembered(inFile, frame.getPosition(), () => describe(file, frame));
  }
  return undefined;
}

function note(call: Call): void {
  const { stackTraceLimit } = Error;
  format = Error.prepareStackTrace;
  const holder: { stack?: string } = {};
  Error.prepareStackTrace = siteIn;
  for (const frames of FRAMES) {
    Error.stackTraceLimit = frames;
    Error.captureStackTrace(holder, note);
    if (holder.stack === undefined) continue;
    sites.set(call, holder.stack);
    break;
  }
  Error.prepareStackTrace = format;
  Error.stackTraceLimit = stackTraceLimit;
}

export function withHook<T>(onCall: typeof note | undefined, work: () => T): T {
  const before = hook.onCall;
  hook.onCall = onCall;
  try {
    return work();
  } finally {
    hook.onCall = before;
  }
}

/** Runs `work`, noting the site of each call. That costs some microseconds a call. */
export const traced = <T>(work: () => T): T => withHook(note, work);
export const untraced = <T>(work: () => T): T => withHook(undefined, work);

/** As `file:line`, where the file is a path or a URL. Undefined for a call that was not made under {@link traced}. */
export const siteOf = (call: Call): string | undefined => sites.get(call);
