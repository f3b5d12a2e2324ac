/** The model's operations, carried out by the shipped code, beside a plain git that knows nothing of our lock. */
import { closeSync, fsyncSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { closing } from "../../impl/durable/steps.js";
import { askerOf, type Verdict } from "../../impl/hold/control.js";
import { git, textOf } from "../../impl/hold/git.js";
import { objectPath, placeOf, refFolders, type Place } from "../../impl/hold/layout.js";
import * as hold from "../../impl/hold/operations.js";
import type { ShowResult } from "../../impl/hold/read.js";
import { runWindow, type Agent } from "../../impl/hold/window.js";
import type { Request } from "../../impl/runtime/request.js";
import * as sys from "../../impl/sys/calls.js";
import { HoldfastError } from "../../impl/sys/errors.js";
import { runProgramSync } from "../../impl/sys/programs.js";
import { CALLS, CORRUPT, type Operation, type Result, type Verdicts } from "../../model/hold.js";
import type { Op } from "../../spec/syscalls.js";
import { pretend, tamper } from "../tamper.js";
import { audited } from "./audit.js";
import { asStranger, ignoringCase, TWIN, withKnownGit } from "./devices.js";
import { AGENT, linesOf, LOG, markOf, OTHER_GIT, PACKED, REASON, REPO } from "./repository.js";

const LOG_LIMIT_BYTES = 4096;
const ANSWERS = {
  pass: { verdict: "pass" },
  refuse: { verdict: "refuse", reason: REASON },
  hold: { verdict: "hold", reason: REASON },
  // Neither may be acted on.
  ungranted: { verdict: "pass" },
  stop: { verdict: "pass" },
  // The fault that comes closest to a pass.
  broken: { verdict: "pass", reason: "why" },
};

export const placeIn = (root: string): Place => placeOf(`${root}/${REPO}`, AGENT);
const GARBLED = "garbled";

function callIn({ state, mark }: Pick<ShowResult, "state" | "mark">): string | null {
  if (mark === null) return state === "corrupt" ? CORRUPT : null;
  return state === "held" && isDeepStrictEqual(mark, markOf(mark.tool_use_id)) ? mark.tool_use_id : GARBLED;
}

export const opOf = <T>({ op }: Request<T>): Op<T> => tamper(op as Op<T>, withKnownGit);

function* refusedWith(code: string, op: Op<unknown>): Op<Result> {
  try {
    yield* op;
    return { refused: false };
  } catch (error) {
    if (error instanceof HoldfastError && error.code === code) return { refused: true };
    throw error;
  }
}

/** An agent whose transcript and tools are the log, which is open as `fd`. */
function agentOf(place: Place, fd: number, verdicts: Verdicts): Agent<void> {
  function* record(line: string): Op<void> {
    yield* sys.write(fd, Buffer.from(`${line}\n`));
    yield* sys.fsync(fd);
  }
  const verdictOn = (id: string): Verdicts[number] => verdicts[CALLS.indexOf(id)] ?? "broken";
  const ask = askerOf(place.repo, AGENT, { control: ({ id }) => ANSWERS[verdictOn(id)] as Verdict }, runProgramSync);
  let stopping = false;
  return {
    place,
    *step() {
      const lines = linesOf(textOf(yield* sys.read(fd, LOG_LIMIT_BYTES, 0)));
      const answered = lines.filter((line) => !line.endsWith("started")).map((line) => line.replace(/ .*/, ""));
      return { calls: CALLS.map((id) => ({ id, name: "bash" })), answered };
    },
    granted: ({ id }) => pretend(verdictOn(id) !== "ungranted") as Op<boolean>,
    ask(call) {
      stopping = verdictOn(call.id) === "stop";
      return ask(call);
    },
    run: ({ id }) => record(`${id} started`),
    commit: ({ id }, { kind }) => record(`${id} ${kind}`),
    stopping: () => stopping,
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
    const result = yield* opOf(hold.clear(place.repo, AGENT, call, {}));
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
      return { mark: callIn(yield* opOf(hold.set(place.repo, AGENT, markOf(operation.call), {}))) };
    case "strangerSet":
      return yield* refusedWith("git-failed", tamper(opOf(hold.set(place.repo, AGENT, markOf("t2"), {})), asStranger));
    case "twinSet":
      return yield* refusedWith("bad-input", tamper(opOf(hold.set(place.repo, TWIN, markOf("t2"), {})), ignoringCase));
    case "list": {
      const { marks } = yield* opOf(hold.list(place.repo, {}));
      const ours = marks.find(({ agent }) => agent === AGENT);
      const others = marks.filter((entry) => entry !== ours && callIn(entry) === "t1");
      return { mark: ours ? callIn(ours) : null, others: others.map(({ agent }) => agent) };
    }
    case "plainSet":
      return yield* plainSet(place, operation.call);
    case "show":
      return { mark: callIn(yield* opOf(hold.show(place.repo, AGENT, {}))) };
    case "clear":
      return yield* clearUnlessBlocked(place, operation.call);
    case "gitLocks":
      yield* sys.link(`${root}/${OTHER_GIT}`, `${root}/${PACKED}.lock`, "EEXIST");
      return { blocked: true };
    case "begin":
    case "resume": {
      const fd = yield* sys.create(`${root}/${LOG}`, "append", 0o644);
      const window = runWindow(agentOf(place, fd, operation.verdicts), operation.op === "begin");
      const result = yield* closing(fd, LOG, window);
      return result.outcome === "held" ? { ...result, mark: callIn({ state: "held", mark: result.mark }) } : result;
    }
    case "window":
      throw new Error("a window is opened by begin or resume");
  }
}

export const perform = (operation: Operation, root: string): Op<Result> =>
  ["plainSet", "strangerSet", "twinSet"].includes(operation.op)
    ? performBare(operation, root)
    : audited(performBare(operation, root), root);
