/**
 * The names of an id's files. An id has plain names, which are the original's, and escaped ones for a filesystem on
 * which the plain names are illegal or belong to another id.
 */
import { basename, dirname } from "node:path";
import { ID_LIMIT_BYTES } from "../../spec/mailbox/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { absolute, beside, inside, isWindowsName, NAME_LIMIT_BYTES, sha256 } from "../durable/names.js";
import { exists } from "../durable/read.js";
import * as sys from "../sys/calls.js";
import { DENIED, HoldfastError } from "../sys/errors.js";

const PLAIN_NOTE = /^(.+)\.json(\.consuming)?$/s;
const ESCAPED_NOTE = /^\.holdfast\.(.+)~[\da-f]{16}\.(?:note|claim)-v1$/s;
const ESCAPED = /[%<>:"\\|?*\p{Cc}]/gu;
const RECEIPTS = /^\.holdfast\..+\.receipts-v1$/s;

/** The paths of one id. */
export interface Box {
  readonly id: string;
  /** Shared by all ids of a home, and so is its lock. */
  readonly folder: string;
  readonly live: string;
  readonly claim: string;
  readonly staged: string;
  readonly receipts: string;
}

export const folderOf = (home: string): string => inside(absolute(home), "steer");

export function plainBox(folder: string, id: string): Box {
  const live = inside(folder, `${id}.json`);
  return {
    id,
    folder,
    live,
    claim: `${live}.consuming`,
    staged: beside(live, "post"),
    receipts: beside(live, "receipts-v1"),
  };
}

/** The hash keeps `Job` and `job` apart. No such name ends in `.json`, so none is another id's plain name. */
export function escapedBox(folder: string, id: string): Box {
  const legal = id.replace(ESCAPED, (mark) => `%${mark.charCodeAt(0).toString(16).padStart(2, "0")}`);
  const stem = inside(folder, `.holdfast.${legal}~${sha256(id).slice(0, 16)}`);
  return {
    id,
    folder,
    live: `${stem}.note-v1`,
    claim: `${stem}.claim-v1`,
    staged: `${stem}.post`,
    receipts: `${stem}.receipts-v1`,
  };
}

const isComponent = (id: string): boolean => id !== "" && id !== "." && id !== ".." && !/[/\0]|\p{Cs}/u.test(id);

export function checkedId(id: string): string {
  if (typeof id !== "string") throw new HoldfastError("bad-input", `an id must be text, not ${typeof id}`);
  if (Buffer.byteLength(id) > ID_LIMIT_BYTES) {
    throw new HoldfastError("bad-input", `an id may have at most ${ID_LIMIT_BYTES} bytes`);
  }
  if (!isComponent(id)) throw new HoldfastError("bad-input", `the id ${JSON.stringify(id)} is not one path component`);
  return id;
}

export const boxOf = (home: string, id: string): Box => plainBox(folderOf(home), checkedId(id));

/** The id whose note or claim has this name, if any. */
export function idOf(name: string): string | null {
  const escaped = ESCAPED_NOTE.exec(name)?.[1];
  const id =
    escaped?.replace(/%([\da-f]{2})/g, (_, digits: string) => String.fromCharCode(parseInt(digits, 16))) ??
    PLAIN_NOTE.exec(name)?.[1];
  return id !== undefined && isComponent(id) && Buffer.byteLength(id) <= ID_LIMIT_BYTES ? id : null;
}

export const isReceipts = (name: string): boolean => RECEIPTS.test(name);
export const isStaged = (name: string): boolean => /^\.holdfast\..+\.post$/s.test(name);

/** Where a prune moves a receipts folder before it empties it. */
export const prunedPathOf = (receipts: string): string => receipts.replace(/receipts-v1$/, "pruned-v1");
export const isPruned = (name: string): boolean => /^\.holdfast\..+\.pruned-v1$/s.test(name);

/** If the original's writer stages under this name: the name of the note that it was to become. */
export const stagedByOriginalFor = (name: string): string | null =>
  /^(.+\.json)\.writing\.\d+$/s.exec(name)?.[1] ?? null;

/** Costs one call where letter case counts. */
function* ignoresCase(folder: string): Op<boolean> {
  const [home, name] = [dirname(folder), basename(folder)];
  const other = name === name.toUpperCase() ? name.toLowerCase() : name.toUpperCase();
  if (!(yield* exists(inside(home, other)))) return false;
  const names = yield* sys.readdir(home, ...DENIED);
  return typeof names === "string" || !names.includes(name) || !names.includes(other);
}

/** The folder's names as they are spelled. HFS+ lists an accented letter in two parts, however it was written. */
function* spellingsIn(folder: string): Op<Set<string>> {
  return new Set((yield* sys.readdir(folder)).flatMap((name) => [name, name.normalize()]));
}

/** Whether one group of an id's files, its notes or its receipts, has to use the escaped names. */
function* mustEscape({ id, folder }: Box, listed: Set<string>, plain: string[], escaped: string[]): Op<boolean> {
  const isListed = (path: string): boolean => listed.has(path.slice(inside(folder, "").length));
  if (escaped.some(isListed)) return true;
  // exFAT and SMB refuse the same names as Windows does, on any system.
  if (!isWindowsName(`${id}.json`) || id !== id.normalize()) return !plain.some(isListed);
  // A name that answers, although it is not listed with our spelling, is another id's.
  for (const path of plain) if (!isListed(path) && (yield* exists(path))) return true;
  return false;
}

/**
 * MAILBOX-10: the names that the id of `plain` has in its folder. The caller holds the lock, so they stay its own. An id
 * keeps its plain names wherever it can, since that is where the original looks.
 */
export function* spelled(plain: Box): Op<Box> {
  const { id, folder } = plain;
  if ((yield* sys.can("anyName")) && !(yield* ignoresCase(folder))) return plain;
  const escaped = escapedBox(folder, id);
  const listed = yield* spellingsIn(folder);
  const notes = yield* mustEscape(plain, listed, [plain.live, plain.claim], [escaped.live, escaped.claim]);
  const receipts = yield* mustEscape(plain, listed, [plain.receipts], [escaped.receipts]);
  if ((notes || receipts) && Buffer.byteLength(basename(escaped.receipts)) > NAME_LIMIT_BYTES) {
    const problem = "is illegal on this filesystem or differs from another only in case, and is too long to escape";
    throw new HoldfastError("bad-input", `the id ${JSON.stringify(id)} ${problem}: use a shorter one`, {
      path: folder,
    });
  }
  return { ...(notes ? escaped : plain), receipts: (receipts ? escaped : plain).receipts };
}
