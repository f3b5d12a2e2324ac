import { driveSync } from "../../io/sync-driver.js";
import { boxOf, defaultHome } from "../../mailbox/layout.js";
import { read, type ReadResult } from "../../mailbox/read.js";
import type { Output } from "../output.js";
import { shortcutFor } from "../shortcut.js";

export const ON_ITS_RECEIPT = "the note was consumed, and holdfast mailbox receipt shows it";

export function outputOf(found: ReadResult, none = "no note is pending"): Output {
  return { json: found, text: found.note === null ? none : `sha ${found.sha}\n${found.note}` };
}

export const shortcut = shortcutFor({ "--dir": /./ }, (id, { "--dir": dir = defaultHome() }) =>
  outputOf(driveSync(read(boxOf(dir, id)))),
);
