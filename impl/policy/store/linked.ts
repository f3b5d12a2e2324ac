/** A file that was moved into a dotfiles repository and linked has left its ledger beside the link. */
import { dirname } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { syncFolder } from "../../durable/folders.js";
import { recordPath } from "../../durable/journal.js";
import { mayLeadTo } from "../../durable/own.js";
import { mayWriteIn, unlessShutOut } from "./access.js";
import { EMPTY_LEDGER } from "./ledger.js";
import { dropLedger, readLedger, type Stored } from "./stub.js";

/** The ledger beside `link`, if that leads to `path`, and the ledger may speak for it and can be taken away. */
export function* ledgerBesideLink(link: string, path: string): Op<Stored | undefined> {
  if (link === path) return undefined;
  const found = yield* unlessShutOut(readLedger(recordPath(link), link));
  if ("refused" in found || !found.stat) return undefined;
  return (yield* mayLeadTo(found.stat, path)) && (yield* mayWriteIn(dirname(link))) ? found : undefined;
}

/** The ledger of the file that `link` leads to is durable, and has all that this one had. */
export function* dropLedgerBesideLink(link: string): Op<void> {
  yield* dropLedger(link, EMPTY_LEDGER);
  yield* syncFolder(dirname(link));
}
