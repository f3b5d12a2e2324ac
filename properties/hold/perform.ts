/** The model's operations, carried out by the shipped code, beside a plain git that knows nothing of our lock. */
import { closeSync, fsyncSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { closing } from "../../impl/files/descriptors.js";
import { askerOf, type Verdict } from "../../impl/hold/control.js";
import { git, textOf } from "../../impl/hold/git.js";
import { objectPath, placeOf, refFolders, type Place } from "../../impl/hold/layout.js";
import { show, type ShowResult } from "../../impl/hold/read.js";
import { runWindow, type Agent } from "../../impl/hold/window.js";
import { clear, set } from "../../impl/hold/write.js";
import { HoldfastError } from "../../impl/io/errors.js";
import { runProgramSync } from "../../impl/io/programs.js";
import * as sys from "../../impl/io/sys.js";
import { CALLS, CORRUPT, type Operation, type Result, type Verdicts } from "../../model/hold.js";
import type { Op } from "../../spec/syscalls.js";
import { pretend } from "../tamper.js";
import { audited } from "./audit.js";
import { AGENT, linesOf, LOG, markOf, OTHER_GIT, PACKED, REPO } from "./repository.js";

const LOG_LIMIT_BYTES = 4096;
const ANSWERS = {
  pass: { verdict: "pass" },
  refuse: { verdict: "refuse", reason: "why" },
  hold: { verdict: "hold", reason: "why" },
  // The fault that comes closest to a pass.
  broken: { verdict: "pass", reason: "why" },
};

export const placeIn = (root: string): Place => placeOf(`${root}/${REPO}`, AGENT);
const callIn = ({ state, mark }: ShowResult): string | null =>
  state === "corrupt" ? CORRUPT : (mark?.tool_use_id ?? null);

/** An agent whose transcript and tools are the log, which is open as `fd`. */
function agentOf(place: Place, fd: number, verdicts: Verdicts): Agent<void> {
  function* record(line: string): Op<void> {
    yield* sys.write(fd, Buffer.from(`${line}\n`));
    yield* sys.fsync(fd);
  }
  const control = ({ id }: { id: string }): Verdict => ANSWERS[verdicts[CALLS.indexOf(id)] ?? "broken"] as Verdict;
  return {
    place,
    *step() {
      const lines = linesOf(textOf(yield* sys.read(fd, LOG_LIMIT_BYTES, 0)));
      const answered = lines.filter((line) => !line.endsWith("started")).map((line) => line.replace(/ .*/, ""));
      return { calls: CALLS.map((id) => ({ id, name: "bash" })), answered };
    },
    granted: () => pretend(true) as Op<boolean>,
    ask: askerOf(place.repo, AGENT, { control }, runProgramSync),
    run: ({ id }) => record(`${id} started`),
    commit: ({ id }, { kind }) => record(`${id} ${kind}`),
    stopping: () => false,
  };
}

/** Syncs within the step before. What a power cut does to another program's git is not ours to answer for. */
function flush(...paths: string[]): Op<void> {
  return sys.invoke(() => {
    for (const fd of paths.map((path) => openSync(path, "r"))) {
      fsyncSync(fd);
      closeSync(fd);
    }
  });
}

function* plainSet({ repo, ref }: Place, call: string): Op<Result> {
  const stdin = Buffer.from(JSON.stringify(markOf(call)));
  const oid = textOf((yield* git(repo, ["hash-object", "-w", "--stdin"], { stdin })).stdout).trim();
  const blob = objectPath(repo, oid);
  yield* flush(blob, dirname(blob), `${repo}/objects`);
  const { status } = yield* git(repo, ["update-ref", ref, oid]);
  yield* flush(`${repo}/${ref}`, ...refFolders({ repo, ref }));
  return { mark: status === 0 ? call : null };
}

function* clearUnlessBlocked(place: Place, call: string): Op<Result> {
  try {
    const result = yield* clear(place, call);
    return { cleared: result.cleared, mark: callIn(result) };
  } catch (error) {
    if (error instanceof HoldfastError && error.code === "busy" && /refs\.|refs\//.test(error.path ?? ""))
      return { blocked: true };
    throw error;
  }
}

/** Without the audit of syncs, which a variant puts outside its own tampering. */
export function* performBare(operation: Operation, root: string): Op<Result> {
  const place = placeIn(root);
  switch (operation.op) {
    case "set":
      return { mark: callIn(yield* set(place, markOf(operation.call))) };
    case "plainSet":
      return yield* plainSet(place, operation.call);
    case "show":
      return { mark: callIn(yield* show(place)) };
    case "clear":
      return yield* clearUnlessBlocked(place, operation.call);
    case "gitLocks":
      yield* sys.link(`${root}/${OTHER_GIT}`, `${root}/${PACKED}.lock`, "EEXIST");
      return { blocked: true };
    case "begin":
    case "resume": {
      const fd = yield* sys.create(`${root}/${LOG}`, "append", 0o644);
      const window = runWindow(agentOf(place, fd, operation.verdicts), operation.op === "begin");
      return { outcome: (yield* closing(fd, LOG, window)).outcome };
    }
    case "window":
      throw new Error("a window is opened by begin or resume");
  }
}

export const perform = (operation: Operation, root: string): Op<Result> =>
  operation.op === "plainSet" ? performBare(operation, root) : audited(performBare(operation, root), root);
