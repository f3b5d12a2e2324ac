/**
 * Reads and stores a ledger. Any of its values may be secret, so it lies in the kept folder (POLICY-16). Beside the file
 * is only its stub, which the journal commits together with the file: the waiting audit lines, and the name under which
 * the next ledger was staged. Once that has become the ledger, no checkout or clean-up of the stub can lose it.
 */
import * as v from "valibot";
import { RECORD_LIMIT_BYTES } from "../../../spec/policy/limits.js";
import type { Op, Stat } from "../../../spec/syscalls.js";
import { recordPath, storeRecord } from "../../durable/journal.js";
import { decodeJson, parseJson } from "../../durable/json.js";
import { keptFolder, keptPath } from "../../durable/names.js";
import { inOwnFolder, readOwn, statOwn } from "../../durable/own.js";
import { requireWithin } from "../../durable/read.js";
import { foresee } from "../../durable/recovery.js";
import { committedNote } from "../../durable/transaction.js";
import * as sys from "../../sys/calls.js";
import { DENIED, HoldfastError } from "../../sys/errors.js";
import { labelOf } from "../installs/identity.js";
import type { Rejection } from "../load.js";
import { equal, fieldOf, pathKey, type Json } from "../values.js";
import { attributesFor, unlessShutOut } from "./access.js";
import { keep, LEDGER, tidyKept } from "./kept.js";
import { EMPTY_LEDGER, ledgerSchema, VERSION, type Ledger } from "./ledger.js";

const isEmpty = ({ holdings, made, leaving }: Ledger): boolean => holdings.length === 0 && !made && !leaving;

/** What the kept folder holds of `ledger`. */
const keptPart = (ledger: Ledger): Ledger =>
  isEmpty(ledger) ? EMPTY_LEDGER : { ...ledger, next: undefined, unlogged: [] };

/** As they would be read back, so that a run with nothing to do writes nothing. */
export const isSameLedger = (one: Ledger, other: Ledger): boolean =>
  equal(one as unknown as Json, other as unknown as Json);

export const stubBytes = ({ next, unlogged }: Ledger, more: object = {}): Uint8Array =>
  Buffer.from(`${JSON.stringify({ ...EMPTY_LEDGER, next, unlogged, ...more })}\n`);

function parseLedger(path: string, bytes: Uint8Array): Ledger {
  let stored: Json = null;
  try {
    stored = parseJson(path, decodeJson(path, bytes)) as Json;
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
  }
  const checked = v.safeParse(ledgerSchema, stored, { abortEarly: true });
  if (checked.success) return { ...checked.output, version: VERSION };
  if (Number(fieldOf(stored, "version")) > VERSION) {
    throw new HoldfastError("unsupported", `${path} is from a later release of holdfast: upgrade, or move it away`, {
      path,
    });
  }
  const advice = "Move it away, then assert with --claim to record your entries again";
  throw new HoldfastError("invalid-json", `${path}, the record of who owns what, is damaged. ${advice}`, { path });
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

export interface Stored {
  readonly ledger: Ledger;
  /** Of the file that holds it, which says who may have written it. */
  readonly stat?: Stat;
}

function* readPart(path: string, served: string): Op<Required<Stored> | null> {
  // A stranger's is refused as that, even if we may not read it.
  const file = (yield* statOwn(path, served)) && (yield* readOwn(path, RECORD_LIMIT_BYTES, served));
  return file && { ledger: parseLedger(path, file.bytes), stat: file.stat };
}

/** Reads the ledger of `served`, given its stub or the journal that is to become that. A clone has at most the stub. */
export function* readLedger(stubPath: string, served: string): Op<Stored> {
  const stub = yield* readPart(stubPath, served);
  const { next, unlogged } = stub?.ledger ?? EMPTY_LEDGER;
  const kept = yield* inOwnFolder(keptFolder(served), null, function* () {
    const staged = next === undefined ? null : yield* readPart(keptPath(served, next), served);
    return staged ?? (yield* readPart(keptPath(served, LEDGER), served));
  });
  // In versions 1 and 2 the whole ledger has the stub's place.
  if (kept === null) return stub ?? { ledger: EMPTY_LEDGER };
  // POLICY-12: one user's claims must not gain the authority of another's.
  const ledger = stub?.stat.uid === kept.stat.uid ? joinLedgers(kept.ledger, stub.ledger) : kept.ledger;
  return { ledger: { ...ledger, next, unlogged }, stat: kept.stat };
}

export function* currentLedger(path: string): Op<Ledger | Rejection> {
  const found = yield* unlessShutOut(readLedger(recordPath(path), path));
  return "refused" in found ? found : found.ledger;
}

export interface Foreseen extends Stored {
  /** The name that holds the file's content. */
  readonly source: string;
  readonly interrupted: boolean;
}

function* foreseeing(path: string): Op<Foreseen> {
  const { record, source, interrupted } = yield* foresee(path);
  return {
    ...(yield* readLedger(record, path)),
    source,
    interrupted: interrupted || (yield* committedNote(path)) !== null,
  };
}

/** What recovery would leave, found without a write. To one who may only read the file, nothing is on record. */
export function* foreseeLedger(path: string): Op<Foreseen | Rejection> {
  const found = yield* unlessShutOut(foreseeing(path));
  if (!("refused" in found) || found.refused !== "unreadable") return found;
  const isReader = ((yield* sys.access(path, "ENOENT", "EROFS", ...DENIED)) ?? "ENOENT") !== "ENOENT";
  return isReader ? { ledger: EMPTY_LEDGER, source: path, interrupted: false } : found;
}

/** `after`, with a name to be staged under unless the kept folder has it already. `before` stands until the commit. */
export function* succeeding(before: Ledger, after: Ledger): Op<Ledger> {
  const isKept = (before.next !== undefined || isEmpty(before)) && isSameLedger(keptPart(before), keptPart(after));
  return { ...after, next: isKept ? before.next : `next-${yield* sys.random()}` };
}

/** The file to keep before the stub of `after` is committed, if there is one. */
export function stagedLedger(path: string, before: Ledger, after: Ledger): [file: string, text: string][] {
  if (after.next === undefined || after.next === before.next) return [];
  const text = `${JSON.stringify(keptPart(after))}\n`;
  requireWithin(keptPath(path, LEDGER), Buffer.byteLength(text), RECORD_LIMIT_BYTES);
  return [[keptPath(path, after.next), text]];
}

/** Call it once the stub of `ledger` is committed. */
export const promote = (path: string, ledger: Ledger): Op<void> => tidyKept(path, ledger.next, isEmpty(ledger));

/** Commits `ledger`, which is staged, alone. The caller holds the file's lock, and syncs the folder if the change must last. */
export function* storeStub(path: string, ledger: Ledger): Op<void> {
  yield* storeRecord(path, stubBytes(ledger), yield* attributesFor(path));
}

/** Deletes the records of `path`, whose stub is that of `standing`. */
export function* dropLedger(path: string, standing: Ledger): Op<void> {
  yield* tidyKept(path, standing.next, true);
  yield* sys.unlink(recordPath(path), "ENOENT");
}

export const isSpent = (ledger: Ledger): boolean => isEmpty(ledger) && ledger.unlogged.length === 0;

/** Stages and commits `after` in place of `before`, and returns it as it would be read. */
export function* replaceLedger(path: string, before: Ledger, after: Ledger): Op<Ledger> {
  if (isSpent(after)) return (yield* dropLedger(path, before), EMPTY_LEDGER);
  // A stub with nothing behind it stands for the empty ledger.
  if (isEmpty(after) && !isEmpty(before) && before.next && after.unlogged === before.unlogged)
    return (yield* promote(path, after), after);
  const named = yield* succeeding(before, after);
  yield* keep(path, new Map(stagedLedger(path, before, named)));
  yield* storeStub(path, named);
  return named;
}
