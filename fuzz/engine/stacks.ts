/** Gives each call of a generator its whole stack, in the lines that a person wrote. Only reports can afford that. */
import fs from "node:fs";
import { findSourceMap, type SourceMap } from "node:module";
import { isAbsolute } from "node:path";
import { fileURLToPath } from "node:url";
import type { Call } from "../../spec/syscalls.js";
import { remembered } from "../base/remembered.js";
import { sourceMapOf } from "../base/source-maps.js";
import type { Frame } from "../suite/events.js";
import { withHook } from "./sites.js";

const DEEPEST = 80;

type Position = readonly [file: string, line: number, column: number];

const linkedMaps = new Map<string, SourceMap | null>();

const pathOf = (file: string): string => (file.startsWith("file:") ? fileURLToPath(file) : file);

function mappedBy(map: SourceMap | null | undefined, [, line, column]: Position): Position | undefined {
  const entry = map?.findEntry(line - 1, column - 1);
  if (!entry || !("originalSource" in entry)) return undefined;
  return [pathOf(entry.originalSource), entry.originalLine + 1, entry.originalColumn + 1];
}

/** A loader's map is known to Node, a test runner's only to its own `format`, and a compiler's lies beside the file. */
function frameAt(site: NodeJS.CallSite, format: typeof Error.prepareStackTrace): Frame[] {
  const file = site.getFileName() ?? "";
  if (!isAbsolute(pathOf(file))) return [];
  const running: Position = [pathOf(file), site.getLineNumber() ?? 1, site.getColumnNumber() ?? 1];
  const [, path = "", ...place] =
    /at (?:.*\()?(.+):(\d+):(\d+)\)?\s*$/.exec(String(format?.(new Error(), [site]))) ?? [];
  const loaded =
    mappedBy(findSourceMap(file), running) ??
    (path ? ([pathOf(path), Number(place[0]), Number(place[1])] as const) : running);
  const [built] = loaded;
  const linked = remembered(linkedMaps, built, () =>
    /\.[cm]?js$/.test(built) && fs.existsSync(built) ? sourceMapOf(built, fs.readFileSync(built, "utf8")) : null,
  );
  const [written, line] = mappedBy(linked, loaded) ?? loaded;
  return [{ file: written, line, name: site.getFunctionName() ?? undefined }];
}

function note(call: Call): void {
  const { prepareStackTrace: format, stackTraceLimit } = Error;
  const holder: { stack?: NodeJS.CallSite[] } = {};
  Object.assign(Error, { prepareStackTrace: (_: Error, sites: unknown) => sites, stackTraceLimit: DEEPEST });
  Error.captureStackTrace(holder, note);
  const sites = holder.stack ?? [];
  Object.assign(Error, { prepareStackTrace: format, stackTraceLimit });
  // On the call itself, so that it is still there if the code hands on a copy.
  Object.assign(call, { stack: () => sites.flatMap((site) => frameAt(site, format)) });
}

export const withStacks = <T>(work: () => T): T => withHook(note, work);
