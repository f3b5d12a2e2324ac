/** Operations whose every call fails in turn. The files then show what the model cannot: where each note lies. */
import type { Probe, StartFile } from "../../fuzz/suite/suite.js";
import type { Operation } from "../../model/mailbox.js";
import { CLAIM, FOLDER, LIVE, receiptPath, RECEIPTS, textOf } from "./notes.js";
import { perform } from "./perform.js";

const [S, T] = [textOf("s"), textOf("t")];
const NOTES = new RegExp(`^(${LIVE}|${CLAIM}|${RECEIPTS}/.+)$`);

function probe(invariant: string, operation: Operation, files: Record<string, StartFile>): Probe {
  return { invariant, files, kept: NOTES, run: (root) => perform(operation, root) };
}

export const probes: Record<string, Probe> = {
  "a first post": probe("MAILBOX-4", { op: "post", note: "t" }, { [`${FOLDER}/`]: "" }),
  "a merge": probe("MAILBOX-4", { op: "merge", note: "t" }, { [LIVE]: S }),
  "a first consume": probe("MAILBOX-5", { op: "consume", expect: "s", consumer: null }, { [LIVE]: S }),
  "a consume of an unsynced note": probe(
    "MAILBOX-8",
    { op: "consume", expect: "s", consumer: null },
    { [LIVE]: { unsynced: S } },
  ),
  "asking for a receipt": probe("MAILBOX-7", { op: "receipt" }, { [receiptPath(1)]: S }),
  "a clear of two notes": probe("MAILBOX-9", { op: "clear" }, { [CLAIM]: S, [LIVE]: T }),
  "a prune": probe("MAILBOX-13", { op: "prune", alone: true }, { [receiptPath(1)]: S }),
};
