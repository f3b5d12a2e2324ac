/** Broken implementations, which the check must catch. Most are the shipped code with some of its calls changed. */
import type { Variant } from "../../fuzz/suite/suite.js";
import { syncFolder } from "../../impl/durable/folders.js";
import * as sys from "../../impl/sys/calls.js";
import type { State } from "../../model/files.js";
import { Failure, type Call, type Op, type Stat } from "../../spec/syscalls.js";
import { ignoringFailure, withoutSharingRetry } from "../refusals.js";
import { shownFrom } from "../shown-from.js";
import { instead, pretend, tamper, trustingWrites, withoutSyncOf, type Tampering } from "../tamper.js";
import type { Answer as Result, Bound as Operation } from "./operations.js";
import { append, MODULE, perform } from "./perform.js";
import type { Flaw } from "./runtime/flaws.js";
import { performTasks } from "./runtime/perform.js";
import { starts } from "./starts.js";
import { replying } from "./systems.js";
import { STRANGER } from "./users.js";

type Broken = Variant<State, Operation, Result>;

/** `tampering` may be made afresh for each operation, if it keeps notes or concerns only some. An editor has no flaw. */
function tampered(
  flaw: string,
  breaks: string,
  tampering: Tampering | { for(operation: Operation): Tampering },
): Broken {
  const tamperingFor = (operation: Operation): Tampering =>
    operation.op === "save" ? NO_TAMPERING : "for" in tampering ? tampering.for(operation) : tampering;
  return { flaw, breaks, perform: (operation, root) => tamper(perform(operation, root), tamperingFor(operation)) };
}

const NO_TAMPERING: Tampering = () => undefined;
const only = (
  fits: (operation: Operation) => boolean,
  tampering: Tampering,
): { for(operation: Operation): Tampering } => ({
  for: (operation) => (fits(operation) ? tampering : NO_TAMPERING),
});
const withoutFolderSync = withoutSyncOf(/\/state$/);
const ignoringFailedSyncOf =
  (end: string): Tampering =>
  (call, pathOf) =>
    call.name === "fsync" && pathOf(call.fd).endsWith(end) ? ignoringFailure(call) : undefined;
const firstEdit = (operation: Operation): string | null => (operation.op === "update" && operation.edits[0]) || null;

/** A lock that is a folder, which a dead holder leaves behind. */
function* withFolderLock(operation: Operation, root: string): Op<Result> {
  if (operation.op !== "update" && operation.op !== "appendLocked") return yield* perform(operation, root);
  const lock = `${root}/lock`;
  yield* sys.mkdir(lock, 0o777);
  const result = yield* perform(operation, root);
  yield* sys.rmdir(lock);
  return result;
}

const hiding =
  (pattern: RegExp): Tampering =>
  (call) => {
    if (call.name === "lstat" && pattern.test(call.path)) return pretend(new Failure("ENOENT"));
    if (call.name !== "readdir") return undefined;
    return replying(call, (names) =>
      Array.isArray(names) ? names.filter((name: string) => !pattern.test(name)) : names,
    );
  };

function* linkByWayOfSwap(call: Call<"symlink">): Op<unknown> {
  const swap = call.path.replace(/intent$/, "swap");
  return (yield { ...call, path: swap }) ?? (yield { name: "rename", path: swap, to: call.path });
}

/** It does not sync the folder between the intent and `swap`. */
function withUnsyncedIntent(link: (call: Call<"symlink">) => Op<unknown>): Tampering {
  let isUnsynced = false;
  return (call, pathOf) => {
    if (call.name === "rename" && call.path.endsWith(".new")) isUnsynced = false;
    if (call.name === "fsync") return isUnsynced ? withoutFolderSync(call, pathOf) : undefined;
    if (call.name !== "symlink" || !call.path.endsWith(".intent")) return undefined;
    isUnsynced = true;
    return link(call);
  };
}

function* unlinkBoth(intent: string, swap: string): Op<unknown> {
  const reply = yield { name: "unlink", path: swap };
  return reply instanceof Failure && reply.errno !== "ENOENT" ? reply : yield { name: "unlink", path: intent };
}

function droppingIntentInPlace(): Tampering {
  let dropped = false;
  return (call) => {
    if (call.name === "unlink" && dropped) return ((dropped = false), pretend());
    if (call.name !== "rename" || !call.path.endsWith(".intent")) return undefined;
    return (function* (): Op<unknown> {
      const reply = yield* unlinkBoth(call.path, call.to);
      dropped = !(reply instanceof Failure);
      return reply;
    })();
  };
}

function skippingSyncBeforeConflict(): Tampering {
  let isSettling = false;
  return (call, pathOf) => {
    if (call.name === "lstat" && call.path.endsWith(".swap")) isSettling = true;
    if (call.name === "rename") isSettling = false;
    return isSettling ? withoutFolderSync(call, pathOf) : undefined;
  };
}

function sparingWritesInRecovery(): Tampering {
  let isRecovering = false;
  return (call) => {
    if (call.name === "open" && call.path.endsWith(".journal")) isRecovering = true;
    if (call.name === "exchange") isRecovering = false;
    return isRecovering && call.name === "unlink" && call.path.includes(".tmp-") ? pretend() : undefined;
  };
}

/** Two writers that draw the same name. The later one removes the file that it finds there. */
const reusingName: Tampering = (call) => {
  if (call.name === "random") return pretend("0".repeat(16));
  if (call.name !== "open" || call.how !== "create-new" || !call.path.includes(".tmp-")) return undefined;
  return (function* (): Op<unknown> {
    yield { name: "unlink", path: call.path };
    return yield { ...call, how: "truncate" };
  })();
};

function* endingAtError(callback: () => unknown): Op<unknown> {
  try {
    return yield { name: "invoke", callback };
  } catch {
    return null;
  }
}

/** What a failing member did to its value before it threw stays in the file. */
function* withSharedValue(operation: Operation, root: string): Op<Result> {
  if (operation.op !== "together") return yield* perform(operation, root);
  const result = yield* perform(
    { ...operation, edits: operation.edits.map((edit) => (edit === false ? "spoiled" : edit)) },
    root,
  );
  if (!("values" in result)) return result;
  const failed = (index: number): boolean => operation.edits[index] === false;
  return {
    ...result,
    values: result.values.map((value, index) => (failed(index) ? "failed" : value)),
    changed: result.changed.map((changed, index) => changed && !failed(index)),
  };
}

/** Every later look at the file is answered as the first was. */
function rereadingBase(): Tampering {
  const first = new Map<string, unknown>();
  return (call, pathOf) => {
    const path = "path" in call ? call.path : "fd" in call ? pathOf(call.fd) : "";
    if (!path.endsWith("/data.json") || !/^(read|[fl]?stat)$/.test(call.name)) return undefined;
    const key = `${call.name} ${"position" in call && call.position}`;
    return replying(call, (reply) => (first.has(key) ? first : first.set(key, reply)).get(key));
  };
}

const takingLockToAsk: Tampering = (call) =>
  call.name === "isLocked"
    ? replying({ name: "flock", fd: call.fd, wait: false }, (reply) => (reply instanceof Failure ? reply : !reply))
    : undefined;

/** The library with a flaw in what one process adds. */
const inProcess = (flaw: string, breaks: string, name: Flaw): Broken => ({
  flaw,
  breaks,
  perform: (operation, root) =>
    (operation.op === "tasks"
      ? pretend(performTasks(operation, MODULE, name))
      : perform(operation, root)) as Op<Result>,
});

const broken: Record<string, Broken> = {
  "trusts-write": tampered("It reports success after a short write.", "FILES-1", trustingWrites),
  "no-file-sync": tampered(
    "It renames the staged file without syncing it.",
    "FILES-1",
    withoutSyncOf(/\.(tmp-[^.]*|new)$/),
  ),
  "reuses-staged-name": tampered(
    "Writers share one staged name, so one renames another's half-written file.",
    "FILES-1",
    reusingName,
  ),
  "commits-failed-stream": tampered(
    "It takes a stream's failure for its end.",
    "FILES-1",
    only(
      ({ op }) => op === "writeFailing",
      (call) => (call.name === "invoke" ? endingAtError(call.callback) : undefined),
    ),
  ),
  "no-folder-sync": tampered("It never syncs the folder.", "FILES-2", withoutFolderSync),
  "ignores-failed-sync": tampered(
    "It puts the staged file in place although its sync failed.",
    "FILES-1",
    ignoringFailedSyncOf(".new"),
  ),
  "ignores-failed-folder-sync": tampered(
    "It acknowledges a change although the sync of the folder failed.",
    "FILES-2",
    ignoringFailedSyncOf("/state"),
  ),
  "joins-running-sync": {
    flaw: "A write shares a sync of the folder that began before its rename.",
    breaks: "FILES-2",
    *perform(operation, root) {
      if (operation.op !== "write") return yield* perform(operation, root);
      yield* syncFolder(`${root}/state`, "ENOENT");
      return yield* tamper(perform(operation, root), withoutFolderSync);
    },
  },
  "trusts-last-holder": tampered(
    "An update that changes nothing skips the sync, though the last holder let go of the lock before its own.",
    "FILES-2",
    only((operation) => operation.op === "update" && firstEdit(operation) === null, withoutFolderSync),
  ),
  "group-answers-early": tampered(
    "Updates that share a commit are acknowledged before the folder is synced.",
    "FILES-2",
    only((operation) => operation.op === "together", withoutFolderSync),
  ),
  "no-lock": {
    flaw: "An update is a plain read and a plain write.",
    breaks: "FILES-3",
    *perform(operation, root) {
      const label = firstEdit(operation);
      const result = label === null ? yield* perform(operation, root) : yield* append(root, label);
      return label !== null && "content" in result
        ? { values: [result.content ?? ""], changed: [true], conflicts: 0, guard: "exchange" }
        : result;
    },
  },
  "group-shares-value": {
    flaw: "Updates that share a commit share one value, so what a failed one changed in place is written.",
    breaks: "FILES-3",
    perform: withSharedValue,
  },
  "unordered-intent": tampered("It does not sync the intent, so nothing orders it with `swap`.", "FILES-6", {
    for: () => withUnsyncedIntent(instead),
  }),
  "intent-by-way-of-swap": tampered(
    "In place of a sync, it makes the intent under the name `swap` and renames it. btrfs can skip that rename.",
    "FILES-6",
    { for: () => withUnsyncedIntent(linkByWayOfSwap) },
  ),
  "breaks-stale-locks": tampered("A waiter judges a slow holder dead, and goes in.", "FILES-4", (call) =>
    call.name === "flock" && call.wait ? replying(call, (reply) => reply === false || reply) : undefined,
  ),
  "never-sweeps": tampered("It leaves a dead writer's staged file for good.", "FILES-5", hiding(/\.tmp(-[^.]*)?$/)),
  "lists-once": {
    flaw: "A process that has listed a folder never looks there again for what dead writers left.",
    breaks: "FILES-5",
    perform: (operation, root) =>
      perform(operation.lasting ? { ...operation, lasting: "with a stopped clock" } : operation, root),
  },
  "cleans-up-neighbours": tampered(
    "It removes the staged files of every name that begins like its own.",
    "FILES-5",
    (call) =>
      call.name === "unlink" && call.path.endsWith(".tmp-0123456789abcdef")
        ? instead({ ...call, path: call.path.replace("data.json.", "data.json2.") })
        : undefined,
  ),
  "no-exchange": tampered("An update rereads and renames, where it could exchange.", "FILES-6", (call) =>
    call.name === "exchange" ? pretend(new Failure("EINVAL")) : undefined,
  ),
  "sweeps-displaced": tampered("It deletes a displaced save that cannot be put back.", "FILES-6", (call) =>
    call.name === "rename" && call.to.includes(".conflict-") ? instead({ name: "unlink", path: call.path }) : undefined,
  ),
  "overwrites-conflict": tampered("A new conflict file takes the place of the first.", "FILES-6", (call) =>
    call.name === "rename" && call.to.includes(".conflict-")
      ? instead({ ...call, to: call.to.replace(/\d+$/, "1") })
      : undefined,
  ),
  "hides-conflicts": tampered("It reports no conflict file after a missing number.", "FILES-6", hiding(/conflict-3$/)),
  "passes-journal-by": tampered(
    "An update does not look for the save that a dead policy merge displaced.",
    "FILES-6",
    hiding(/\.(journal|merged)$/),
  ),
  "no-kept-sync": tampered(
    "Recovery drops a journal while a power cut can still give a conflict its staged name back.",
    "FILES-6",
    withoutSyncOf(/\.kept$/),
  ),
  "recovery-ignores-write": tampered(
    "Recovery puts a save back without stopping a write that found no lock file.",
    "FILES-6",
    { for: sparingWritesInRecovery },
  ),
  "needless-conflict": tampered(
    "It removes the intent and `swap` apart, so a power cut can turn the old content into a conflict.",
    "FILES-6",
    { for: droppingIntentInPlace },
  ),
  "hasty-conflict": tampered(
    "It makes a conflict because of a later save that a power cut can still take back.",
    "FILES-6",
    { for: skippingSyncBeforeConflict },
  ),
  "folder-lock": {
    flaw: "Its lock is a folder, which outlives a killed holder.",
    breaks: "FILES-7",
    perform: withFolderLock,
  },
  "no-sharing-retry": tampered(
    "On Windows it gives up when another program has a file open.",
    "FILES-7",
    withoutSharingRetry,
  ),
  "starts-afresh": {
    flaw: "An update overwrites a file that it cannot use.",
    breaks: "FILES-8",
    *perform(operation, root) {
      const [result, label] = [yield* perform(operation, root), firstEdit(operation)];
      return "refused" in result && label !== null ? yield* append(root, label) : result;
    },
  },
  "writes-promise": {
    flaw: "It writes a promise as `{}`.",
    breaks: "FILES-8",
    perform: (operation, root) => perform(operation.unawaited ? { op: "update", edits: ["{}"] } : operation, root),
  },
  "drops-acl": {
    flaw: "It gives the new file the old mode without the ACL that limited it.",
    breaks: "FILES-9",
    perform: (operation, root) =>
      perform(operation, root, (call) => (call.name === "fsetxattr" ? pretend() : undefined)),
  },
  "ignores-mode": tampered(
    "It does not set the mode if the value is unchanged.",
    "FILES-9",
    only(
      ({ mode }) => mode !== undefined,
      (call) => (call.name === "fchmod" ? pretend() : undefined),
    ),
  ),
  "stages-openly": {
    flaw: "It stages a private file under the usual mode, and narrows it afterwards.",
    breaks: "FILES-9",
    perform: (operation, root) =>
      perform(operation, root, (call) =>
        call.name === "open" && call.how === "create-new" ? instead({ ...call, mode: 0o666 }) : undefined,
      ),
  },
  "restores-old-mode": {
    flaw: "It gives the new file the mode that the old one had when the update began.",
    breaks: "FILES-9",
    perform: (operation, root) =>
      perform(operation, root, (call) => (call.name === "fchmod" ? instead({ ...call, mode: 0o644 }) : undefined)),
  },
  "trusts-stranger": tampered("Recovery believes an intent, whoever made it.", "FILES-10", (call) =>
    call.name === "lstat"
      ? replying(call, (reply) => ((reply as Stat).uid === STRANGER ? { ...(reply as Stat), uid: 0 } : reply))
      : undefined,
  ),
  "follows-staging-link": tampered(
    "A clean-up follows a link that stands for its folder.",
    "FILES-10",
    ({ pin: _pin, ...call }) => {
      if (!("path" in call) || !call.path.endsWith(".staging")) return undefined;
      return instead({ ...call, path: call.path.replace(/state\/[^/]*$/, "bait") });
    },
  ),
  "open-lock": tampered("Anybody can open the lock of a private file, and so hold it.", "FILES-10", (call) =>
    call.name === "open" && call.path.endsWith(".lock") ? instead({ ...call, mode: 0o644 }) : undefined,
  ),
  "write-ignores-update": tampered(
    "A write does not look for an update that is committing.",
    "FILES-11",
    only(({ op }) => op === "write", hiding(/\.(new|intent)$/)),
  ),
  "update-ignores-write": tampered(
    "An update leaves the file of a write that has already looked for it.",
    "FILES-11",
    only(({ op }) => op === "update", hiding(/\.tmp-[^.]*$/)),
  ),
  "drops-open-file": tampered("It drops the old file while an editor has it open to append.", "FILES-6", (call) =>
    call.name === "hasWriter" ? pretend(false) : undefined,
  ),
  "asks-by-locking": tampered("`isLocked` takes the lock for a moment.", "FILES-12", takingLockToAsk),
  "misses-early-save": tampered("Without exchange, it does not read the file again before its rename.", "FILES-6", {
    for: rereadingBase,
  }),
  "lends-to-all": inProcess("While a section runs, any task of its process may use its lock.", "FILES-4", "lendsToAll"),
  "answers-from-callback": inProcess(
    "An update is acknowledged once its callback has returned.",
    "FILES-2",
    "answersEarly",
  ),
  "writes-overtake": inProcess(
    "A write takes a turn of the event loop before it joins the queue.",
    "FILES-13",
    "writesLate",
  ),
  "keeps-its-lock": inProcess("A section's lock is not lent to the calls inside it.", "FILES-14", "lendsToNobody"),
  "aborts-too-late": inProcess("A signal ends the call, and its work goes on.", "FILES-15", "abandons"),
};

export const variants = shownFrom(broken, starts, {
  neighbours: ["cleans-up-neighbours"],
  "through the drivers": ["group-answers-early", "group-shares-value"],
  "in a lasting process": ["lists-once"],
  "with a mode and an owner": ["ignores-mode"],
  "earlier conflicts": ["sweeps-displaced", "overwrites-conflict", "hides-conflicts", "hasty-conflict"],
  "displaced by policy": ["passes-journal-by", "no-kept-sync", "recovery-ignores-write"],
  "not JSON": ["starts-afresh"],
  private: ["drops-acl", "stages-openly"],
  narrowed: ["restores-old-mode"],
  planted: ["trusts-stranger", "follows-staging-link", "open-lock"],
  "no exchange": ["write-ignores-update", "update-ignores-write", "misses-early-save"],
  "no folder": ["no-sharing-retry"],
  "a log": ["drops-open-file"],
  trying: ["asks-by-locking"],
  "in one process": ["lends-to-all", "answers-from-callback", "writes-overtake", "keeps-its-lock", "aborts-too-late"],
});
