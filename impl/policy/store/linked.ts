/** A file that was moved into a dotfiles repository and linked has left its ledger beside the link. */
import { dirname } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { syncFolder } from "../../durable/folders.js";
import { recordPath } from "../../durable/journal.js";
import { mayLeadTo } from "../../durable/own.js";
import * as sys from "../../sys/calls.js";
import { labelOf } from "../installs/identity.js";
import { pathKey } from "../values.js";
import { mayWriteIn, unlessShutOut } from "./access.js";
import { tidyKept } from "./kept.js";
import { readLedger, type Ledger, type Stored } from "./ledger.js";

/** The ledger beside `link`, if that leads to `path`, and the ledger may speak for it and can be taken away. */
export function* ledgerBesideLink(link: string, path: string): Op<Stored | undefined> {
  if (link === path) return undefined;
  const found = yield* unlessShutOut(readLedger(recordPath(link), link));
  if ("refused" in found || !found.stat) return undefined;
  return (yield* mayLeadTo(found.stat, path)) && (yield* mayWriteIn(dirname(link))) ? found : undefined;
}

/** `ledger`, with the installs that only `left` knows. */
export function joinLedgers(ledger: Ledger, left: Ledger): Ledger {
  const holdings = left.holdings.filter(
    ({ owner, install }) =>
      !ledger.holdings.some((one) => one.owner === owner && labelOf(one.install) === labelOf(install)),
  );
  if (holdings.length === 0) return ledger;
  const scaffolds = new Map([...left.scaffolds, ...ledger.scaffolds].map((one) => [pathKey(one.path), one]));
  return {
    ...ledger,
    holdings: [...ledger.holdings, ...holdings],
    scaffolds: [...scaffolds.values()],
    unlogged: [...ledger.unlogged, ...left.unlogged],
  };
}

/** The ledger of the file that `link` leads to is durable, and has all that this one had. */
export function* dropLedgerBesideLink(link: string): Op<void> {
  yield* sys.unlink(recordPath(link), "ENOENT");
  yield* syncFolder(dirname(link));
  yield* tidyKept(link, undefined);
}
