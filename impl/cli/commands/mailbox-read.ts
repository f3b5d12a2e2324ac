import { driveSync } from "../../io/sync-driver.js";
import { boxOf, defaultHome } from "../../mailbox/layout.js";
import type { ReadResult } from "../../mailbox/note.js";
import { read } from "../../mailbox/read.js";
import type { Output } from "../output.js";
import { shortcutFor } from "../shortcut.js";

export const ON_ITS_RECEIPT = "the note was consumed, and holdfast mailbox receipt shows it";

export function outputOf(found: ReadResult, none = "no note is pending"): Output {
  return { json: found, text: found.note === null ? none : `sha ${found.sha}\n${found.note}` };
}

export const shortcut = shortcutFor(
  { "--dir": /./, "--wait": /^\d{1,9}$/ },
  (id, { "--dir": dir = defaultHome(), "--wait": wait = "0" }) =>
    outputOf(driveSync(read(boxOf(dir, id), Number(wait)))),
);
