/**
 * Changes the file and its ledger as one, against writers that take no lock. The caller holds the file's lock.
 *
 * The journal is the next ledger. While it exists, the staged name alone tells whether the change was committed,
 * whatever anybody has saved since: it holds the new content before the exchange, and what was displaced after it.
 */
import { dirname } from "node:path";
import { RECORD_LIMIT_BYTES, SETTINGS_LIMIT_BYTES } from "../../spec/policy/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { syncFolder } from "../files/folders.js";
import { beside, sha256 } from "../files/names.js";
import { exists, readFile, requireWithin, type FileContent } from "../files/read.js";
import { listConflicts, type Guard } from "../files/swap.js";
import { discardingOnError, stageAt, type Attributes } from "../files/write.js";
import { afterCommit, bestEffort } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { EMPTY_LEDGER, readLedger, type Ledger } from "./ledger.js";

type Change = NonNullable<Ledger["change"]>;

/** `displaced`: a rival's save is under the staged name. `forked`: a later save has landed on our content as well. */
type Verdict = "committed" | "uncommitted" | "displaced" | "forked";

export interface Committed {
  /** `undone`: a rival saved first, and nothing of ours is left. `forked`: ours counts, but may not be live. */
  readonly outcome: "committed" | "undone" | "forked";
  readonly guard: Guard;
}

const ledgerPath = (path: string): string => beside(path, "ledger");
const journalPath = (path: string): string => beside(path, "journal");
const stagedPath = (path: string): string => beside(path, "merged");
const scratchPath = (path: string): string => beside(path, "record");

/** Null if nothing is there, and `other` for what cannot be a content that we read or wrote. */
function* contentAt(path: string): Op<string | null> {
  const stat = yield* sys.lstat(path, "ENOENT");
  if (stat === "ENOENT") return null;
  if (stat.kind !== "file" || stat.size > SETTINGS_LIMIT_BYTES) return "other";
  const file = yield* readFile(path, SETTINGS_LIMIT_BYTES);
  return file && sha256(file.bytes);
}

function* judge(path: string, { base, next }: Change): Op<Verdict> {
  const staged = yield* contentAt(stagedPath(path));
  if (staged === null || staged === base) return "committed";
  if (staged === next) return "uncommitted";
  return (yield* contentAt(path)) === next ? "displaced" : "forked";
}

function* sweep(path: string): Op<void> {
  if (yield* exists(stagedPath(path))) {
    // Otherwise a power cut could bring back the journal alone, which reads as a committed change.
    yield* syncFolder(dirname(path));
    yield* sys.unlink(stagedPath(path));
  }
  if (yield* exists(scratchPath(path))) yield* sys.unlink(scratchPath(path));
}

/** Makes the journal the ledger, or drops it. A run does this for itself, and for a run that died. */
function* conclude(path: string, change: Change): Op<Committed["outcome"]> {
  const staged = stagedPath(path);
  let verdict = yield* judge(path, change);
  if (verdict === "displaced") {
    yield* sys.exchange(staged, path);
    // A save may have landed since we looked, in which case we have just displaced that one.
    verdict = (yield* contentAt(staged)) === change.next ? "uncommitted" : "forked";
  }
  if (verdict === "committed") yield* sys.unlink(staged, "ENOENT");
  if (verdict === "forked") {
    // POLICY-2: neither side of a fork may be dropped.
    yield* sys.rename(staged, beside(path, `conflict-${(yield* listConflicts(path)).length + 1}`));
  }
  // Otherwise a power cut could keep the verdict, and take back the exchange on which it rests.
  yield* syncFolder(dirname(path));
  if (verdict !== "uncommitted") {
    yield* sys.rename(journalPath(path), ledgerPath(path));
    return verdict;
  }
  yield* sys.unlink(journalPath(path));
  yield* sweep(path);
  return "undone";
}

function* currentLedger(path: string): Op<Ledger> {
  const { change: _, ...ledger } = (yield* readLedger(ledgerPath(path))) ?? EMPTY_LEDGER;
  return ledger;
}

/** Finishes or undoes what a dead run left, whichever owner's it was, and returns the ledger. */
export function* recover(path: string): Op<Ledger> {
  const change = (yield* readLedger(journalPath(path)))?.change;
  if (change) yield* conclude(path, change);
  // Also beside a journal: a power cut can bring that back and keep what its run staged later.
  yield* sweep(path);
  return yield* currentLedger(path);
}

/** What `recover` would leave, found without a write: the ledger, and the name that holds the file's content. */
export function* foresee(path: string): Op<{ ledger: Ledger; source: string; interrupted: boolean }> {
  const { change, ...journal } = (yield* readLedger(journalPath(path))) ?? EMPTY_LEDGER;
  const verdict = change && (yield* judge(path, change));
  const ledger = verdict === "committed" || verdict === "forked" ? journal : yield* currentLedger(path);
  return { ledger, source: verdict === "displaced" ? stagedPath(path) : path, interrupted: change !== undefined };
}

/** The ledger may hold a value that we overwrote, so it is never more readable than the file. */
function stageRecord(path: string, ledger: Ledger, attributes: Attributes): Op<void> {
  const bytes = Buffer.from(`${JSON.stringify(ledger)}\n`);
  requireWithin(ledgerPath(path), bytes.length, RECORD_LIMIT_BYTES);
  return stageAt(scratchPath(path), bytes, { ...attributes, mode: (attributes.mode ?? 0o600) | 0o600 });
}

/** Replaces the ledger alone. The caller syncs the folder if the change must last. */
export function* storeLedger(path: string, ledger: Ledger, attributes: Attributes): Op<void> {
  if (ledger.holdings.length + ledger.unlogged.length === 0) return yield* sys.unlink(ledgerPath(path));
  yield* stageRecord(path, ledger, { ...attributes, insistOnOwner: false });
  yield* discardingOnError(scratchPath(path), sys.rename(scratchPath(path), ledgerPath(path)));
}

function* publish(path: string, base: string | null): Op<Guard> {
  const staged = stagedPath(path);
  const refusal =
    base === null
      ? yield* sys.renameNoReplace(staged, path, "EEXIST", "EINVAL")
      : yield* sys.exchange(staged, path, "ENOENT", "EINVAL");
  if (refusal !== "EINVAL") return "exchange";
  if ((yield* contentAt(path)) === base) yield* sys.rename(staged, path);
  return "reread";
}

/** Replaces the file with `next` and its ledger with `ledger`, unless the file no longer holds `base`. */
export function* commit(
  path: string,
  base: FileContent | null,
  next: Uint8Array,
  ledger: Ledger,
  attributes: Attributes,
): Op<Committed> {
  const change = { base: base && sha256(base.bytes), next: sha256(next) };
  let guard: Guard;
  try {
    // Otherwise a power cut could bring back the last journal, which would take this staged file for a displaced save.
    yield* syncFolder(dirname(path));
    yield* stageAt(stagedPath(path), next, attributes);
    yield* stageRecord(path, { ...ledger, change }, attributes);
    // Otherwise a power cut could keep the journal without the staged file, which reads as a committed change.
    yield* syncFolder(dirname(path));
    yield* sys.rename(scratchPath(path), journalPath(path));
    // POLICY-3: otherwise a power cut could keep the change and lose its record.
    yield* syncFolder(dirname(path));
    guard = yield* publish(path, change.base); // Commit point, unless `conclude` undoes it.
  } catch (error) {
    yield* bestEffort(recover(path));
    throw error;
  }
  return { outcome: yield* afterCommit(conclude(path, change)), guard };
}
