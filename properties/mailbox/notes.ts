/** The model's notes as bytes, spelled as the original's writer spells them. */
import { hash } from "node:crypto";
import { EPOCH_MS } from "../../fuzz/suite/suite.js";
import { TORN, type Note } from "../../model/mailbox.js";

export const ID = "job";
export const LIVE = `steer/${ID}.json`;
export const CLAIM = `${LIVE}.consuming`;

export function textOf(note: Note): string {
  const answers = Object.fromEntries(note.split("+").map((label) => [label, "yes"]));
  return `${JSON.stringify({ answers, writtenAt: EPOCH_MS / 1000 }, null, 2)}\n`;
}

export const bytesOf = (note: Note): Uint8Array => Buffer.from(textOf(note));
export const shaOf = (note: Note): string => hash("sha256", textOf(note));

/** Any text that is not exactly some note's is torn. */
export function noteOf(text: string | null): Note | null {
  if (text === null) return null;
  const note = [...text.matchAll(/"(\w+)": "yes"/g)].map(([, label]) => label).join("+");
  return textOf(note) === text ? note : TORN;
}
