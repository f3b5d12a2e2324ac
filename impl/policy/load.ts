/** Reads a JSON file of someone else's, or says why it must be left alone (POLICY-7). */
import { REREAD_WAITS_MS, SETTINGS_LIMIT_BYTES } from "../../spec/policy/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { readFile, type FileContent } from "../files/read.js";
import { HoldfastError } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { decode, parse, type Document } from "./syntax.js";

/** Why a whole file was refused. */
export type Refused =
  "oversized" | "unreadable" | "invalid-json" | "not-an-object" | "not-a-file" | "hard-link" | "read-only";

export interface Rejection {
  readonly refused: Refused;
  readonly error: string;
}

export interface Source {
  readonly file: FileContent;
  readonly text: string;
  readonly document: Document;
}

const BY_CODE: Readonly<Record<string, Refused>> = {
  "too-large": "oversized",
  "invalid-json": "invalid-json",
  "not-a-file": "not-a-file",
};

/** Rethrows a failure that says nothing about the file itself. */
export function rejectionFor(error: unknown): Rejection {
  if (!(error instanceof HoldfastError)) throw error;
  const unreadable = ["EACCES", "ENOTDIR", "ELOOP", "ENXIO"].includes(error.errno ?? "");
  const refused = unreadable ? "unreadable" : BY_CODE[error.code];
  if (refused === undefined) throw error;
  return { refused, error: error.message };
}

/** Null if there is no such file. */
export function* load(path: string, limit = SETTINGS_LIMIT_BYTES): Op<Source | Rejection | null> {
  try {
    const file = yield* readFile(path, limit);
    if (file === null) return null;
    const text = decode(path, file.bytes);
    return { file, text, document: parse(path, text) };
  } catch (error) {
    return rejectionFor(error);
  }
}

/** Like `load`, but gives a program that is rewriting the file in place a moment to finish. */
export function* loadPatiently(path: string): Op<Source | Rejection | null> {
  let loaded = yield* load(path);
  for (const ms of REREAD_WAITS_MS) {
    if (loaded === null || !("refused" in loaded) || loaded.refused !== "invalid-json") break;
    yield* sys.sleep(ms);
    loaded = yield* load(path);
  }
  return loaded;
}
