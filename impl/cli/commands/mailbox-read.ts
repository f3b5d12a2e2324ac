import { inside } from "../../durable/names.js";
import type { ReadResult } from "../../mailbox/held.js";
import { boxOf } from "../../mailbox/layout.js";
import { read } from "../../mailbox/read.js";
import { drivePlainly } from "../../sys/driver.js";
import { homeFolder } from "../../sys/home.js";
import type { Output } from "../output.js";
import { shortcutFor } from "../shortcut.js";

export const camusHome = (): string => inside(homeFolder(), ".camus");
export const defaultHome = (): string => process.env["CAMUS_HOME"] || camusHome();

export const ON_ITS_RECEIPT = "the note was consumed, and holdfast mailbox receipt shows it";

export function outputOf(found: ReadResult, none = "no note is pending"): Output {
  return { json: found, text: found.note === null ? none : `sha ${found.sha}\n${found.note}` };
}

export const shortcut = shortcutFor(
  { "--dir": /./, "--wait": /^\d{1,9}$/ },
  (id, { "--dir": dir = defaultHome(), "--wait": wait = "0" }) =>
    outputOf(drivePlainly(read(boxOf(dir, id), Number(wait)))),
);
