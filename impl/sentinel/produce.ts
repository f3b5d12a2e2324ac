/** The producer's side: a ticket, then the payload, then the sentinel. */
import { LEASE_MS, OPEN_TICKETS_KEPT } from "../../spec/sentinel/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { STICKY } from "../durable/folders.js";
import { exists } from "../durable/read.js";
import { discardingOnError } from "../durable/write.js";
import * as sys from "../sys/calls.js";
import { afterCommit } from "../sys/errors.js";
import {
  Damage,
  encodePayload,
  encodeSentinel,
  highest,
  NONE,
  readPayload,
  type Content,
  type Lease,
} from "./formats.js";
import { firstLedger, land, record, replace, stagePayload, syncChanges, withKey, type Held } from "./held.js";
import { FOLDER_MODE, isOriginalFolder, type Slot } from "./layout.js";
import { locate } from "./locate.js";
import { usableTickets } from "./tickets.js";

const NS_PER_MS = 1_000_000n;

/**
 * - `invalidated`: the key was invalidated after this ticket began, or pruned after its lease had ended.
 * - `superseded`: the ticket is spent or abandoned, or a later one has written.
 * - `unknown-ticket`: it is above every ticket that this key has given out.
 * - `not-written`: a seal found no payload of this ticket.
 */
export type Refusal = "invalidated" | "superseded" | "unknown-ticket" | "not-written";

export type WriteResult = { readonly written: true } | { readonly written: false; readonly reason: Refusal };

export type PublishResult =
  | { readonly published: true; readonly token: bigint }
  | { readonly published: false; readonly token: null; readonly reason: Refusal };

const isUsable = ({ ledger, seals }: Held, ticket: bigint): boolean => usableTickets(ledger, seals).includes(ticket);

function whyClosed({ ledger }: Pick<Held, "ledger">, ticket: bigint): Refusal {
  if (ticket > ledger.last) return "unknown-ticket";
  return ticket <= ledger.fence ? "invalidated" : "superseded";
}

/** A key without a ledger has no open ticket. Taking its lock would leave a file that no prune can tell for a key's. */
function* withLedger<T>(
  named: Slot,
  ticket: bigint,
  refuse: (reason: Refusal) => T,
  body: (held: Held) => Op<T>,
): Op<T> {
  const slot = yield* locate(named);
  if (yield* exists(slot.ledger)) return yield* withKey(slot, body);
  return refuse(whyClosed({ ledger: yield* firstLedger(slot) }, ticket));
}

const unwritten = (reason: Refusal): WriteResult => ({ written: false, reason });
const refused = (reason: Refusal): PublishResult => ({ published: false, token: null, reason });

export function begin(slot: Slot, leaseMs = LEASE_MS, producer?: string): Op<{ ticket: bigint }> {
  return withKey(slot, function* (held) {
    const { ledger } = held;
    const now = yield* sys.now();
    const ticket = highest(BigInt(now) * NS_PER_MS, ledger.last + 1n); // SENTINEL-2.
    const open = [...ledger.open, ticket].slice(-OPEN_TICKETS_KEPT);
    // JSON has no infinity.
    const lengthMs = Math.min(leaseMs, Number.MAX_SAFE_INTEGER);
    const lease: Lease = producer === undefined ? [now, lengthMs] : [now, lengthMs, producer];
    yield* record(held, { ...ledger, last: ticket, open, leases: { ...ledger.leases, [String(ticket)]: lease } });
    yield* syncChanges(held);
    return { ticket };
  });
}

export function abandon(slot: Slot, ticket: bigint): Op<{ abandoned: boolean }> {
  const notOpen = (): { abandoned: boolean } => ({ abandoned: false });
  return withLedger(slot, ticket, notOpen, function* (held) {
    if (!isUsable(held, ticket)) return notOpen();
    const { open, written } = held.ledger;
    const rest = { open: open.filter((other) => other !== ticket), written: written === ticket ? NONE : written };
    yield* record(held, { ...held.ledger, ...rest });
    yield* syncChanges(held);
    return { abandoned: true };
  });
}

/** SENTINEL-15: the original narrows its own folder at each write. Any other that we did not make may be shared on purpose. */
function* makePrivate({ slot, folderFd, folder: { mode, inode } }: Held): Op<void> {
  if (!isOriginalFolder(slot.folder) || (mode & 0o777) === FOLDER_MODE || mode & STICKY) return;
  // Behind a link it is some other folder.
  if (!(yield* sys.can("permissions")) || (yield* sys.lstat(slot.folder)).inode !== inode) return;
  yield* sys.fchmod(folderFd, FOLDER_MODE, "EPERM");
}

/** Spends the ticket and replaces the payload. False if the ticket is not open (SENTINEL-3, SENTINEL-4). */
function* store(held: Held, ticket: bigint, payload: Uint8Array): Op<boolean> {
  const { ledger, slot } = held;
  if (!isUsable(held, ticket) || ticket === ledger.written) return false;
  yield* makePrivate(held);
  // SENTINEL-6: staged first, so that a full disk leaves the ticket open and the old buffer whole.
  const like = yield* stagePayload(held, payload);
  const spent = { ...ledger, open: ledger.open.filter((other) => other > ticket), written: ticket };
  yield* discardingOnError(slot.staged.payload, record(held, spent)); // Commit point.
  yield* afterCommit(land(held, "payload", like));
  return true;
}

function* payloadOf({ key }: Slot, ticket: bigint, content: Content): Op<Uint8Array> {
  return encodePayload(key, ticket, content, yield* sys.now());
}

export function* write(slot: Slot, ticket: bigint, content: Content): Op<WriteResult> {
  const payload = yield* payloadOf(slot, ticket, content);
  return yield* withLedger(slot, ticket, unwritten, function* (held) {
    if (!(yield* store(held, ticket, payload))) return unwritten(whyClosed(held, ticket));
    yield* syncChanges(held);
    return { written: true };
  });
}

function* writeSentinel(held: Held, token: bigint): Op<PublishResult> {
  yield* replace(held, "sentinel", encodeSentinel(token)); // Served from here on (SENTINEL-1, SENTINEL-9).
  yield* syncChanges(held);
  return { published: true, token };
}

export function seal(slot: Slot, ticket: bigint): Op<PublishResult> {
  return withLedger(slot, ticket, refused, function* (held) {
    if (!isUsable(held, ticket)) return refused(whyClosed(held, ticket));
    // The ledger alone does not show it: the write may have been killed after it spent the ticket.
    const payload = yield* readPayload(held.slot.payload);
    if (payload instanceof Damage || payload.token !== ticket) return refused("not-written");
    return yield* writeSentinel(held, ticket);
  });
}

export function* publish(slot: Slot, ticket: bigint, content: Content): Op<PublishResult> {
  const payload = yield* payloadOf(slot, ticket, content);
  return yield* withLedger(slot, ticket, refused, function* (held) {
    if (!(yield* store(held, ticket, payload))) return refused(whyClosed(held, ticket));
    return yield* afterCommit(writeSentinel(held, ticket));
  });
}
