/** The model's notes as bytes, spelled as the original's writer spells them, and where they lie. */
import { hash } from "node:crypto";
import { EPOCH_MS } from "../../fuzz/suite/suite.js";
import type { ReadResult } from "../../impl/mailbox/index.js";
import { TORN, type Note } from "../../model/mailbox.js";

export const ID = "job";
/** Windows forbids two of its characters, and takes its start for a device. */
export const ODD_ID = "Aux.é: 100%?";

export const MODULE = import.meta.resolve("../../impl/mailbox/index.js");
export const FOLDER = "steer";

/** The plain paths of an id, as the specification names them. No verdict rests on a copy's keeping the last three. */
export function pathsOf(id: string): Record<"live" | "claim" | "staged" | "receipts" | "pruned", string> {
  const [live, own] = [`${FOLDER}/${id}.json`, `${FOLDER}/.holdfast.${id}.json`];
  return {
    live,
    claim: `${live}.consuming`,
    staged: `${own}.post`,
    receipts: `${own}.receipts-v1`,
    pruned: `${own}.pruned-v1`,
  };
}

export const { live: LIVE, claim: CLAIM, staged: STAGED, receipts: RECEIPTS, pruned: PRUNED } = pathsOf(ID);

export const receiptPath = (number: number, folder = RECEIPTS): string =>
  `${folder}/${String(number).padStart(12, "0")}`;

/** Over 64 KiB, in characters of one to four bytes, some of which lie across the ends of blocks. */
const LONG_PREFIX = "aé会😀\r\n".repeat(5600);

/**
 * A note has every field that a merge treats specially: an answer for each part, the last part's guidance, and a
 * pause if one of its parts was there before the run. Notes whose name starts with `large` differ only in their last bytes.
 */
export function textOf(note: Note): string {
  if (note.startsWith("large")) return `\ufeff${LONG_PREFIX}"${note}": "yes"`;
  const parts = note.split("+");
  const fields = {
    answers: Object.fromEntries(parts.map((label) => [label, "yes"])),
    guidance: `é ${parts.at(-1)}`,
    pause: parts.some((part) => /^(s|pre\d+)$/.test(part)),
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

/** A note that comes with another's hash counts as torn. */
export function shown({ note, sha }: ReadResult): Note | null {
  return (note && hash("sha256", note)) === sha ? noteOf(note) : TORN;
}
