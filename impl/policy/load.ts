/** Reads a file of someone else's, or says why it must be left alone (POLICY-7). */
import { BLANK_AGE_MS, POLICY_LIMIT_BYTES, REREAD_WAITS_MS } from "../../spec/policy/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { invalidJson } from "../durable/json.js";
import { openOwn, requireNoSquatter, resolveTarget } from "../durable/own.js";
import { readFile, readOpenFile, requireFile, type FileContent } from "../durable/read.js";
import { closing } from "../durable/steps.js";
import * as sys from "../sys/calls.js";
import { DENIED, HoldfastError } from "../sys/errors.js";
import { limitOf, parse, type Format } from "./formats/index.js";
import { parseJson } from "./formats/json.js";
import { SyntaxProblem } from "./formats/lines.js";
import { foreignText, valueOf, type Document } from "./formats/tree.js";
import { isFrozen } from "./store/trust.js";
import { isObject, type Json } from "./values.js";

/** Why a whole file was refused. `surface` and `other-target` occur only for a policy with `targets`. */
export type Refused =
  | "oversized"
  | "unreadable"
  | "untrusted"
  | "invalid-json"
  | "invalid-toml"
  | "invalid-yaml"
  | "invalid-text"
  | "not-an-object"
  | "not-a-file"
  | "hard-link"
  | "read-only"
  | "unsafe-edit"
  | "surface"
  | "other-target";

export interface Rejection {
  readonly refused: Refused;
  readonly error: string;
  /** The install has nothing on record in the file. */
  readonly isUnrecorded?: boolean;
}

export interface Source {
  readonly file: FileContent;
  readonly text: string;
  readonly document: Document;
}

export const isUnparsed = ({ refused }: Rejection): boolean => refused.startsWith("invalid-");

/** Rethrows a failure that says nothing about the file itself. */
export function rejectionFor(error: unknown, { format }: Format = { format: "json" }): Rejection {
  if (error instanceof SyntaxProblem) return { refused: `invalid-${format}`, error: error.message };
  if (!(error instanceof HoldfastError)) throw error;
  const byCode: Record<string, Refused> = {
    "too-large": "oversized",
    "invalid-json": `invalid-${format}`,
    "not-a-file": "not-a-file",
    untrusted: "untrusted",
  };
  const refused = [...DENIED, "ENOTDIR", "ELOOP", "ENXIO"].includes(error.errno ?? "")
    ? "unreadable"
    : byCode[error.code];
  if (refused === undefined) throw error;
  return { refused, error: error.message };
}

/** The file that the target's links lead to. */
export function* locate(target: string): Op<string | Rejection> {
  try {
    const { path, stat } = yield* resolveTarget(target, isFrozen);
    if (stat) requireFile(path, stat);
    if (stat) yield* requireNoSquatter(path, stat);
    return path;
  } catch (error) {
    return rejectionFor(error);
  }
}

/** The text of a file, with its byte-order mark if it has one. */
function decode(path: string, bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    const text = Buffer.from(bytes).toString();
    throw invalidJson(path, text, text.indexOf("\uFFFD"), "it is not UTF-8 text");
  }
}

/** Null if there is no such file. `path` has been located or is a name of ours, so a link there is refused. */
export function* load(path: string, format: Format, limit = limitOf(format)): Op<Source | Rejection | null> {
  try {
    const fd = yield* openOwn(path, "read", 0, "ENOENT");
    if (fd === "ENOENT") return null;
    const file = yield* closing(fd, path, readOpenFile(fd, path, limit));
    yield* requireNoSquatter(path, file.stat);
    const text = decode(path, file.bytes);
    // POLICY-7: a text that does not parse becomes a refusal, so there is nothing to plan a change on.
    return { file, text, document: parse(format, path, text) };
  } catch (error) {
    return rejectionFor(error, format);
  }
}

/**
 * How much longer `source` must stay blank before it counts as having no settings. A program that rewrites a file in
 * place empties it first. Only in JSON is a file of blanks and comments unfinished.
 */
function* probationOf({ document, text, file }: Source, { format }: Format): Op<number> {
  if (!(format === "json" ? document.root.value.vacant : text === "")) return 0;
  return Math.max(BLANK_AGE_MS - Math.abs((yield* sys.now()) - (file.stat.modifiedMs ?? 0)), 0);
}

/** Whether `log` was written after `source` was, as it is when a removal of ours has emptied the file. */
function* isLoggedSince(log: string, { file }: Source): Op<boolean> {
  const found = yield* sys.lstat(log, "ENOENT", "ENOTDIR", ...DENIED);
  return typeof found !== "string" && (found.modifiedMs ?? 0) >= (file.stat.modifiedMs ?? 0);
}

function justEmptied(path: string, { format }: Format): Rejection {
  const problem =
    "it holds no value and has only just been written, so a program may be rewriting it: try again in a moment";
  return { refused: `invalid-${format}`, error: `${path}, line 1, column 1: ${problem}. Nothing was changed.` };
}

export interface Patience {
  /** Any empty file is trusted. */
  readonly mayBeBlank?: boolean;
  /** The audit log of an owner that has no claim on the file, and so may just have left it empty. */
  readonly log?: string | undefined;
}

/** Like `load`, but gives a program that is rewriting the file a moment to finish. */
export function* loadPatiently(
  path: string,
  format: Format,
  { mayBeBlank, log }: Patience = {},
): Op<Source | Rejection | null> {
  for (let reads = 0; ; reads++) {
    let loaded = yield* load(path, format);
    let ms: number | undefined = REREAD_WAITS_MS[reads];
    const probation = loaded && "file" in loaded && !mayBeBlank ? yield* probationOf(loaded, format) : 0;
    if (probation > 0) {
      // A reinstall should not fail. But the log proves nothing, so the file must still stay blank for the whole time.
      if (reads === 0 && log !== undefined && (yield* isLoggedSince(log, loaded as Source))) ms = Math.ceil(probation);
      loaded = justEmptied(path, format);
    }
    if (loaded === null || "file" in loaded || !isUnparsed(loaded) || ms === undefined) return loaded;
    yield* sys.sleep(ms);
  }
}

/** The first bytes of a target as text, or nothing where it cannot be read. The merge then says why. */
export function* startOf(target: string): Op<string> {
  const path = yield* locate(target);
  const fd = typeof path === "string" && (yield* sys.openNoFollow(path, "read", 0, "ENOENT", "ELOOP", ...DENIED));
  return typeof fd === "number" ? Buffer.from(yield* closing(fd, target, sys.read(fd, 256, 0))).toString() : "";
}

/** A number that JSON cannot hold exactly becomes the nearest that it can, for the policy's check to refuse. */
function rounded(value: Json): Json {
  if (Array.isArray(value)) return value.map(rounded);
  if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, rounded(part)]));
  return foreignText(value) === undefined ? value : Number(foreignText(value));
}

/** Reads a policy, or its extensions. Undefined if there is no such file. */
export function* readJson(path: string): Op<Json | undefined> {
  const file = yield* readFile(path, POLICY_LIMIT_BYTES);
  if (file === null) return undefined;
  const { value } = parseJson(path, decode(path, file.bytes), { uniqueKeys: true }).root;
  if (value.vacant) throw invalidJson(path, "", 0, "not valid JSON (it holds no value)");
  return rounded(valueOf(value));
}
