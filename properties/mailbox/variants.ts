import type { Story } from "../../fuzz/engine/events.js";
import type { Variant } from "../../fuzz/suite/suite.js";
import type { Operation, Result, State } from "../../model/mailbox.js";
import { Failure, type Call, type Op } from "../../spec/syscalls.js";
import { made, spoiled } from "../stories.js";
import { instead, pretend, tamper, trustingWrites, withoutLocks, withoutSyncOf, type Tampering } from "../tamper.js";
import { bytesOf, LIVE, textOf } from "./notes.js";
import { performOriginal } from "./original.js";
import { perform } from "./perform.js";

type MailboxVariant = Variant<State, Operation, Result>;

/** Tampers with the shipped operations only: the writer that ignores the lock stays as it is. */
function tampered(flaw: string, breaks: string, tampering: (operation: Operation) => Tampering): MailboxVariant {
  return {
    flaw,
    breaks,
    perform: (operation, root) =>
      operation.op === "land" ? perform(operation, root) : tamper(perform(operation, root), tampering(operation)),
  };
}

const isClaim = (path: string): boolean => path.endsWith(".consuming");
const unlinksClaim = (call: Call): boolean => call.name === "unlink" && isClaim(call.path);

function* deleteIfStuck(call: Call<"renameNoReplace">): Op<unknown> {
  const reply = yield call;
  return reply instanceof Failure ? yield { name: "unlink", path: call.path } : reply;
}

function* linkOnly(call: Call<"renameNoReplace">): Op<unknown> {
  return (yield { ...call, name: "link" }) ?? (yield { name: "unlink", path: call.path });
}

const onlyPending = { pending: { state: { pending: ["s"], receipt: null }, files: { [LIVE]: textOf("s") } } };

const original: MailboxVariant = {
  flaw: "The algorithm of Camus steer notes, which takes no lock and deletes a claim that it cannot put back.",
  perform: performOriginal,
  // It starts from no damage, so whatever goes wrong is of its own making.
  overrides: {
    starts: onlyPending,
    commands: ["steerRead", "steerConsume", "steerConsumeStale", "merge", "clear"],
    closing: ["steerRead", "steerConsume", "steerRead"],
    faults: ["kill", "error", "stickyError"],
    races: [],
  },
  breaks: {
    "M1, a read puts back a claim that is in use": {
      invariant: "MAILBOX-1",
      shows: ({ faults, history }: Story<Operation, Result>) =>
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

export const variants: Record<string, MailboxVariant> = {
  original,
  "copies-to-receipt": tampered(
    "A consume links the receipt, and leaves the claim.",
    "MAILBOX-1",
    () => (call) =>
      call.name === "rename" && call.to.includes("receipts") ? instead({ ...call, name: "link" }) : undefined,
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
      call.name === "renameNoReplace" && call.path.endsWith(".post") ? instead({ ...call, name: "rename" }) : undefined,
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
      call.name === "rename" && call.to.includes("receipts") ? instead({ name: "unlink", path: call.path }) : undefined,
  ),
  "halts-on-twins": {
    ...tampered(
      "It puts back by link, and takes one inode under both names for two notes.",
      "MAILBOX-6",
      () => (call) => {
        if (call.name === "renameNoReplace" && isClaim(call.path)) return linkOnly(call);
        return call.name === "lstat" && isClaim(call.path) ? withForeignInode(call) : undefined;
      },
    ),
    // Where there are no links it fails for that reason, which is not its flaw.
    overrides: { starts: onlyPending, commands: ["consume", "steerRead"], closing: ["steerRead"], races: [] },
  },
  "no-folder-sync": tampered("It never syncs the folder.", "MAILBOX-7", () => withoutSyncOf(/\/steer$/)),
  "trusts-write": tampered("A post reports success after a short write.", "MAILBOX-8", () => trustingWrites),
  "clear-without-lock": tampered("A clear takes no lock, so a claim can slip past it.", "MAILBOX-9", ({ op }) =>
    op === "clear" ? withoutLocks : () => undefined,
  ),
};

function* withForeignInode(call: Call<"lstat">): Op<unknown> {
  const reply = yield call;
  return reply instanceof Failure ? reply : { ...(reply as object), inode: "another" };
}
