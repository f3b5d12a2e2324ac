/**
 * Reads one ref from git's files. Git reads every loose ref of a namespace to find one, so this is for a large
 * namespace. It answers only in the plain cases, and leaves all others to git.
 */
import { dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { inside } from "../durable/names.js";
import { readOwn } from "../durable/own.js";
import { readFile } from "../durable/read.js";
import * as sys from "../sys/calls.js";
import { HoldfastError } from "../sys/errors.js";
import { textOf } from "./git.js";
import { listRepository, refPath, refsOf, type Place } from "./layout.js";
import { ignoresCase, requireRefFiles } from "./repository.js";

/** One block of ext4, or about 150 names. */
const SMALL_FOLDER_BYTES = 4096;
const LOOSE_LIMIT_BYTES = 1024;
/** Git searches a larger one faster than we could read it. */
const PACKED_LIMIT_BYTES = 1024 * 1024;
const OID_LINE = /^([\da-f]{40}|[\da-f]{64})\n$/;
/** Finds a line that is no header, ref or peeled tag. */
const NO_PACKED_LINE =
  /(?:^|\n)(?!(?:# pack-refs with:.*|[\da-f]{40}(?:[\da-f]{24})? refs\/[^\0- ]+|\^[\da-f]{40}(?:[\da-f]{24})?)(?:\n|$))/;

export interface LooseRef {
  readonly ref: string;
  readonly oid: string;
}

/** A folder that an overlay has merged has the size 0, which says nothing. */
function* isCrowded(place: Place): Op<boolean> {
  for (const ref of refsOf(place)) {
    const folder = yield* sys.stat(dirname(refPath({ ...place, ref })), "ENOENT", "ENOTDIR");
    if (typeof folder !== "string" && (folder.size === 0 || folder.size > SMALL_FOLDER_BYTES)) return true;
  }
  return false;
}

function* mayBePacked({ repo, ref }: Place): Op<boolean> {
  const file = yield* readFile(inside(repo, "packed-refs"), PACKED_LIMIT_BYTES);
  if (file === null) return false;
  const text = textOf(file.bytes);
  // HOLD-5: a damaged line may be the one that is sought.
  return !text.endsWith("\n") || NO_PACKED_LINE.test(text.slice(0, -1)) || text.includes(` ${ref}\n`);
}

/** HOLD-12: the ref that counts comes first. Otherwise we could find the hidden mark, and miss both being cleared. */
function* readEach(repo: string, refs: readonly string[]): Op<LooseRef[] | null> {
  const found: LooseRef[] = [];
  for (const ref of refs) {
    const file = yield* readOwn(refPath({ repo, ref }), LOOSE_LIMIT_BYTES);
    // HOLD-5: in this order, since git packs a ref before it removes the loose file.
    if (file === null && !(yield* mayBePacked({ repo, ref }))) continue;
    const oid = file && OID_LINE.exec(textOf(file.bytes))?.[1];
    if (!oid) return null;
    found.push({ ref, oid });
  }
  return found;
}

function* readRefs(place: Place): Op<LooseRef[] | null> {
  const { repo } = place;
  const names = yield* listRepository(repo);
  yield* requireRefFiles(repo, names);
  // HOLD-11: there, or for a name with several spellings, another agent's file may answer.
  if (names.includes("commondir") || /[^ -~]/.test(place.ref) || (yield* ignoresCase(repo))) return null;
  const found = yield* readEach(repo, refsOf(place));
  // HOLD-12: a set may have written the new ref and removed the former one between our two reads.
  return found?.length === 0 && place.former !== undefined ? yield* readEach(repo, [place.ref]) : found;
}

/** Those refs of `place` that exist, or null if git must be asked. */
export function* looseRefs(place: Place): Op<LooseRef[] | null> {
  try {
    return (yield* isCrowded(place)) ? yield* readRefs(place) : null;
  } catch (error) {
    // Git meets the same trouble, and says what it means for the mark.
    if (error instanceof HoldfastError && error.code !== "aborted") return null;
    throw error;
  }
}
