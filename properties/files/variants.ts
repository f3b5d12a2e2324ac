import type { Variant } from "../../fuzz/suite/suite.js";
import * as sys from "../../impl/io/sys.js";
import type { Operation, Result, State } from "../../model/files.js";
import { Failure, type Op } from "../../spec/syscalls.js";
import { instead, pretend, tamper, trustingWrites, withoutSyncOf, type Tampering } from "../tamper.js";
import { append, FILE, perform } from "./perform.js";

function tampered(flaw: string, breaks: string, tampering: Tampering): Variant<State, Operation, Result> {
  return { flaw, breaks, perform: (operation, root) => tamper(perform(operation, root), tampering) };
}

/** A lock that is a folder, which a dead holder leaves behind. */
function* withFolderLock(operation: Operation, root: string): Op<Result> {
  if (operation.op === "read" || operation.op === "write") return yield* perform(operation, root);
  const lock = `${root}/lock`;
  yield* sys.mkdir(lock, 0o777);
  const result = yield* perform(operation, root);
  yield* sys.rmdir(lock);
  return result;
}

function* failAtDeadline(fd: number): Op<unknown> {
  const reply = yield { name: "flock", fd, wait: true };
  return reply === false ? true : reply;
}

const makingIntentInPlace: Tampering = (call) => {
  if (call.name === "symlink") return instead({ ...call, path: call.path.replace(/swap$/, "intent") });
  return call.name === "rename" && call.to.endsWith(".intent") ? pretend() : undefined;
};

export const variants: Record<string, Variant<State, Operation, Result>> = {
  "trusts-write": tampered("It reports success after a short write.", "FILES-1", trustingWrites),
  "no-file-sync": tampered("It renames the staged file without syncing it.", "FILES-1", withoutSyncOf(/\.(tmp|new)$/)),
  "no-folder-sync": tampered("It never syncs the folder.", "FILES-2", withoutSyncOf(/\/state$/)),
  "no-lock": {
    flaw: "An update is a plain read and a plain write.",
    breaks: "FILES-3",
    perform: (operation, root) =>
      operation.op === "update" ? append(`${root}/${FILE}`, operation.label) : perform(operation, root),
    overrides: { commands: ["update", "read"] },
  },
  "unordered-intent": {
    ...tampered(
      "It makes the intent under its final name, so nothing orders it with `swap`.",
      "FILES-3",
      makingIntentInPlace,
    ),
    overrides: {
      commands: ["update", "read"],
    },
  },
  "breaks-stale-locks": tampered("A waiter judges a slow holder dead, and goes in.", "FILES-4", (call) =>
    call.name === "flock" && call.wait ? failAtDeadline(call.fd) : undefined,
  ),
  "never-sweeps": tampered("It leaves a dead writer's staged file for good.", "FILES-5", (call) =>
    call.name === "open" && call.how === "read" && call.path.endsWith(".tmp")
      ? pretend(new Failure("ENOENT"))
      : undefined,
  ),
  "no-exchange": tampered("An update rereads and renames, where it could exchange.", "FILES-6", (call) =>
    call.name === "exchange" ? pretend(new Failure("EINVAL")) : undefined,
  ),
  "sweeps-displaced": tampered("It deletes a displaced save that cannot be put back.", "FILES-6", (call) =>
    call.name === "rename" && call.to.includes(".conflict-") ? instead({ name: "unlink", path: call.path }) : undefined,
  ),
  "folder-lock": {
    flaw: "Its lock is a folder, which outlives a killed holder.",
    breaks: "FILES-7",
    perform: withFolderLock,
  },
  "starts-afresh": {
    flaw: "An update overwrites a file that it cannot use.",
    breaks: "FILES-8",
    *perform(operation, root) {
      const result = yield* perform(operation, root);
      return "refused" in result && "label" in operation ? yield* append(`${root}/${FILE}`, operation.label) : result;
    },
  },
};
