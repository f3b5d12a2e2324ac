/**
 * MAILBOX-10: keeps ids apart on a filesystem that ignores letter case, and legal on Windows. An id keeps its plain
 * names wherever it can, since that is where the original and the first release look.
 */
import { basename, dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { inside, isWindowsName, NAME_LIMIT_BYTES } from "../files/names.js";
import { exists } from "../files/read.js";
import { HoldfastError } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { escapedBox, type Box } from "./layout.js";

/** Costs one call where letter case counts. */
function* ignoresCase(folder: string): Op<boolean> {
  const [home, name] = [dirname(folder), basename(folder)];
  const other = name === name.toUpperCase() ? name.toLowerCase() : name.toUpperCase();
  if (!(yield* exists(inside(home, other)))) return false;
  const names = yield* sys.readdir(home, "EACCES");
  return names === "EACCES" || !names.includes(name) || !names.includes(other);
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

/** The names that the id of `plain` has in its folder. The caller holds the lock, so they stay its own. */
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
