/** The model's notes as bytes, spelled as the original's writer spells them, and the paths that the code gives them. */
import { hash } from "node:crypto";
import { relative } from "node:path";
import { EPOCH_MS } from "../../fuzz/suite/suite.js";
import { boxOf, type Box } from "../../impl/mailbox/layout.js";
import { TORN, type Note } from "../../model/mailbox.js";

export const ID = "job";
/** Windows forbids two of its characters, and takes its start for a device. */
export const ODD_ID = "Aux.é: 100%?";

/** The plain paths of an id, relative to the root. They come from the code under test, which may have renamed them. */
export function pathsOf(id: string): Omit<Box, "id"> {
  const { folder, live, claim, staged, receipts } = boxOf("/", id);
  const paths = Object.entries({ folder, live, claim, staged, receipts });
  return Object.fromEntries(paths.map(([name, path]) => [name, relative("/", path)])) as Omit<Box, "id">;
}

export const { folder: FOLDER, live: LIVE, claim: CLAIM, staged: STAGED, receipts: RECEIPTS } = pathsOf(ID);

export const receiptPath = (number: number, folder = RECEIPTS): string =>
  `${folder}/${String(number).padStart(12, "0")}`;

/** Over 64 KiB, in characters of one to four bytes, some of which lie across the ends of blocks. */
const LONG_PREFIX = "aé会😀\r\n".repeat(5600);

/**
 * A note has every field that a merge treats specially: an answer for each part, the last part's guidance, and a
 * pause if one of its parts is `s`. Notes whose name starts with `large` differ only in their last bytes.
 */
export function textOf(note: Note): string {
  if (note.startsWith("large")) return `\ufeff${LONG_PREFIX}"${note}": "yes"`;
  const parts = note.split("+");
  const fields = {
    answers: Object.fromEntries(parts.map((label) => [label, "yes"])),
    guidance: `é ${parts.at(-1)}`,
    pause: parts.includes("s"),
    writtenAt: EPOCH_MS / 1000,
  };
  return `${JSON.stringify(fields, null, 2).replace("é", "\\u00e9")}\n`;
}

export const bytesOf = (note: Note): Uint8Array => Buffer.from(textOf(note));
export const shaOf = (note: Note): string => hash("sha256", textOf(note));

/** Enough of a hash to tell notes apart in a trace. */
export const briefly = (sha: string): string => `${sha.slice(0, 4)}…${sha.slice(60)}`;

/** Any text that is not exactly some note's is torn. */
export function noteOf(text: string | null): Note | null {
  if (text === null) return null;
  const note = [...text.matchAll(/"(\w+)": "yes"/g)].map(([, label]) => label).join("+");
  return textOf(note) === text ? note : TORN;
}
