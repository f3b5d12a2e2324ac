import { basename } from "node:path";
import type { Story } from "../../fuzz/suite/events.js";
import type { Variant } from "../../fuzz/suite/suite.js";
import { readFile } from "../../impl/durable/read.js";
import { stageAt } from "../../impl/durable/write.js";
import * as sys from "../../impl/sys/calls.js";
import { bestEffort } from "../../impl/sys/errors.js";
import type { Result, State } from "../../model/mailbox.js";
import { NOTE_LIMIT_BYTES } from "../../spec/mailbox.js";
import { Failure, type Call, type Op, type Stat } from "../../spec/syscalls.js";
import { shownFrom } from "../shown-from.js";
import { some } from "../public-calls.js";
import { ignoringFailure, withoutSharingRetry } from "../refusals.js";
import { made, spoiled } from "../stories.js";
import { instead, pretend, tamper, trustingWrites, withoutLocks, withoutSyncOf, type Tampering } from "../tamper.js";
import { believingAll, droppingOwner, followingLinks } from "../intruder.js";
import { bytesOf, CLAIM, FOLDER, RECEIPTS, STAGED } from "./notes.js";
import { performOriginal } from "./original.js";
import { STEERING, type Bound } from "./operations.js";
import { perform } from "./perform.js";
import { pending, starts } from "./starts.js";

type MailboxVariant = Variant<State, Bound, Result>;

/** Tampers with the shipped operations only: the writer that ignores the lock stays as it is. */
function tampered(flaw: string, breaks: string, tampering: (operation: Bound) => Tampering): MailboxVariant {
  return {
    flaw,
    breaks,
    perform: (operation, root) =>
      operation.op === "land" ? perform(operation, root) : tamper(perform(operation, root), tampering(operation)),
  };
}

const isClaim = (path: string): boolean => path.endsWith(CLAIM);
const unlinksClaim = (call: Call): boolean => call.name === "unlink" && isClaim(call.path);

function* deleteIfStuck(call: Call<"renameNoReplace">): Op<unknown> {
  const reply = yield call;
  return reply instanceof Failure ? yield { name: "unlink", path: call.path } : reply;
}

function* copyThenDelete({ path, to }: Call<"rename">): Op<void> {
  const note = yield* readFile(path, NOTE_LIMIT_BYTES);
  yield* stageAt(`${to}.copy~`, note?.bytes ?? new Uint8Array());
  yield* sys.rename(`${to}.copy~`, to);
  yield* bestEffort(sys.unlink(path));
}

function* linkOnly(call: Call<"renameNoReplace">): Op<unknown> {
  return (yield { ...call, name: "link" }) ?? (yield { name: "unlink", path: call.path });
}

function unpinned({ pin, toPin, ...call }: Call): Op<unknown> | undefined {
  return (pin ?? toPin) && instead(call);
}

const original: MailboxVariant = {
  flaw: "The algorithm of Camus steer notes, which takes no lock and deletes a claim that it cannot put back.",
  perform: performOriginal,
  overrides: {
    starts: { pending: { ...pending, reach: 6 } },
    operations: { ...STEERING, ...some({}, ["post"], { ifPending: "merge" }), clear: {} },
    closing: ["steerRead", "steerConsume", "steerRead"],
    faults: ["kill", "error", "sticky-error"],
    sweep: { look: "steerRead" },
  },
  breaks: {
    "M1, a read puts back a claim that is in use": {
      invariant: "MAILBOX-1",
      shows: ({ faults, history }: Story<Bound, Result>) =>
        faults.length === 0 && history.some((entry) => entry.operation.op === "steerRead" && made(entry, unlinksClaim)),
    },
    "M2, a recovery that is cut short halts every read": {
      invariant: "MAILBOX-6",
      shows: ({ history }) =>
        history.some(
          (entry) =>
            entry.faults.length > 0 && entry.operation.op === "steerRead" && made(entry, ({ name }) => name === "link"),
        ),
    },
    "M5, a claim that cannot be put back is deleted": {
      invariant: "MAILBOX-2",
      shows: ({ history }) =>
        history.some((entry) => spoiled(entry, "link") && spoiled(entry, "rename") && made(entry, unlinksClaim)),
    },
    "M6, a consume succeeds although its claim stays": {
      invariant: "MAILBOX-1",
      shows: ({ history }) => history.some((entry) => entry.result?.consumed === true && spoiled(entry, "unlink")),
    },
  },
};

const broken: Record<string, MailboxVariant> = {
  original,
  "copies-to-receipt": tampered(
    "A consume copies the note to the receipts, and then deletes the claim.",
    "MAILBOX-1",
    () => (call) => (call.name === "rename" && call.to.includes(RECEIPTS) ? copyThenDelete(call) : undefined),
  ),
  "deletes-stuck-claim": tampered(
    "It deletes a claim that cannot be put back.",
    "MAILBOX-2",
    () => (call) => (call.name === "renameNoReplace" && isClaim(call.path) ? deleteIfStuck(call) : undefined),
  ),
  "trusts-first-look": tampered(
    "A consume does not hash the claim again.",
    "MAILBOX-3",
    (operation) => (call, pathOf) =>
      call.name === "read" && "expect" in operation && isClaim(pathOf(call.fd))
        ? pretend(bytesOf(operation.expect).subarray(call.position))
        : undefined,
  ),
  "post-overwrites": tampered(
    "A post checks that the mailbox is empty, then renames.",
    "MAILBOX-2",
    () => (call) =>
      call.name === "renameNoReplace" && call.path.endsWith(STAGED) ? instead({ ...call, name: "rename" }) : undefined,
  ),
  "always-replaces": {
    flaw: "A post replaces a pending note without being told to.",
    breaks: "MAILBOX-4",
    perform: (operation, root) => perform(operation.op === "post" ? { ...operation, op: "replace" } : operation, root),
  },
  "no-receipt": tampered(
    "A consume deletes the note.",
    "MAILBOX-5",
    () => (call) =>
      call.name === "rename" && call.to.includes(RECEIPTS) ? instead({ name: "unlink", path: call.path }) : undefined,
  ),
  "halts-on-twins": {
    ...tampered(
      "It puts back by link, and takes one inode under both names for two notes.",
      "MAILBOX-6",
      () => (call) => {
        if (call.name === "renameNoReplace" && isClaim(call.path)) return linkOnly(call);
        return call.name === "lstat" && isClaim(call.path) ? amended(call, { inode: "another" }) : undefined;
      },
    ),
  },
  "no-folder-sync": tampered("It never syncs the folder.", "MAILBOX-7", () => withoutSyncOf(new RegExp(`/${FOLDER}$`))),
  "trusts-write": tampered("A post reports success after a short write.", "MAILBOX-8", () => trustingWrites),
  "clear-without-lock": tampered("A clear takes no lock, so a claim can slip past it.", "MAILBOX-9", ({ op }) =>
    op === "clear" ? withoutLocks : () => undefined,
  ),
  "ignores-failed-sync": tampered(
    "A consume reports success although its last syncs failed.",
    "MAILBOX-7",
    ({ op }) => {
      let isCommitted = false;
      return (call) => {
        isCommitted ||= op === "consume" && call.name === "rename" && call.to.includes(RECEIPTS);
        return isCommitted && call.name === "fsync" ? ignoringFailure(call) : undefined;
      };
    },
  ),
  "no-sync-before-receipt": tampered(
    "A consume moves the note to the receipts before its claim and their folder are on the disk.",
    "MAILBOX-2",
    ({ op }) => {
      let isCommitted = false;
      return (call, pathOf) => {
        isCommitted ||= call.name === "rename" && call.to.includes(RECEIPTS);
        const isEarly = op === "consume" && !isCommitted && call.name === "fsync" && pathOf(call.fd).endsWith(FOLDER);
        return isEarly ? pretend() : undefined;
      };
    },
  ),
  "revives-consumed-claim": tampered(
    "It puts back a claim that a power cut has left as the second name of a receipt.",
    "MAILBOX-1",
    () => (call) => (call.name === "lstat" && isClaim(call.path) ? amended(call, { links: 1 }) : undefined),
  ),
  "ignores-case": tampered("It takes letter case to count on every filesystem.", "MAILBOX-10", ({ id }) => (call) => {
    // The illegal id would fail first, which is another flaw.
    if (id !== undefined) return undefined;
    if (call.name === "can" && call.capability === "anyName") return pretend(true);
    return call.name === "lstat" && call.path.endsWith(FOLDER.toUpperCase())
      ? pretend(new Failure("ENOENT"))
      : undefined;
  }),
  "clears-by-prefix": tampered(
    "A clear removes every staged file of the original's writer, whichever id it is for.",
    "MAILBOX-10",
    ({ op }) =>
      (call) =>
        op === "clear" && call.name === "readdir" ? removingStaged(call) : undefined,
  ),
  "no-sharing-retry": tampered(
    "It gives up when Windows refuses to move a file that a virus scanner has open.",
    "MAILBOX-6",
    () => withoutSharingRetry,
  ),
  "never-waits": {
    flaw: "A read looks once, whatever its `waitMs`.",
    breaks: "MAILBOX-11",
    perform: (operation, root) => perform(operation.op === "wait" ? { op: "read" } : operation, root),
  },
  "lists-live-notes-only": tampered(
    "A list overlooks a note that is stranded under its claim's name.",
    "MAILBOX-12",
    ({ op }) =>
      (call) =>
        op === "list" && call.name === "lstat" && call.path.endsWith(basename(CLAIM))
          ? pretend(new Failure("ENOENT"))
          : undefined,
  ),
  "follows-links": tampered("It follows a link under one of its names.", "MAILBOX-14", () => followingLinks),
  "looks-for-links-once": tampered(
    "It checks that a folder is no link, and then reaches it by its name.",
    "MAILBOX-14",
    () => unpinned,
  ),
  "believes-strangers": tampered("It does not ask whose a note is.", "MAILBOX-14", () => believingAll),
  "drops-owner": tampered("A replaced note goes to its writer.", "MAILBOX-15", () => droppingOwner),
  "prunes-recent": {
    flaw: "A prune with neither an id nor an age takes every receipt.",
    breaks: "MAILBOX-13",
    perform: (operation, root) =>
      perform(operation.op === "prune" ? { olderThanMs: 0, ...operation } : operation, root),
  },
  "prunes-in-place": tampered(
    "A prune deletes receipts before their move is on the disk, so a power cut can leave an old one as the newest.",
    "MAILBOX-13",
    ({ op }) => {
      let hasMoved = false;
      return (call) => {
        hasMoved ||= op === "prune" && call.name === "rename";
        return hasMoved && call.name === "fsync" ? pretend() : undefined;
      };
    },
  ),
};

export const variants = shownFrom(broken, starts, {
  "links under our names": ["follows-links"],
  "in a user's home": ["looks-for-links-once"],
  "a stranger's files": ["believes-strangers"],
  "a restricted note": ["drops-owner"],
  "among neighbours": ["clears-by-prefix"],
  "on Windows, among neighbours": ["ignores-case", "no-sharing-retry"],
});

function* removingStaged(call: Call<"readdir">): Op<unknown> {
  const names = yield call;
  if (!Array.isArray(names)) return names;
  const staged = (names as string[]).filter((name) => /\.writing\.\d+$/.test(name));
  for (const name of staged) yield { name: "unlink", path: `${call.path}/${name}` };
  return names;
}

function* amended(call: Call<"lstat">, fields: Partial<Stat>): Op<unknown> {
  const reply = yield call;
  return reply instanceof Failure ? reply : { ...(reply as Stat), ...fields };
}
