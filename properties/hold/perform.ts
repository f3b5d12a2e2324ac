/** The model's operations, carried out by the requests behind the public functions. */
import { isDeepStrictEqual, types } from "node:util";
import { closing } from "../../impl/durable/steps.js";
import type { Harness, ShowResult, Step, Verdict } from "../../impl/hold/index.js";
import * as hold from "../../impl/hold/operations.js";
import type { Request } from "../../impl/runtime/request.js";
import * as sys from "../../impl/sys/calls.js";
import { HoldfastError } from "../../impl/sys/errors.js";
import { runProgramSync } from "../../impl/sys/programs.js";
import { CALLS, CORRUPT, type Verdicts } from "../../model/hold.js";
import type { Call, Op } from "../../spec/syscalls.js";
import { tamper } from "../tamper.js";
import { audited } from "./audit.js";
import { asStranger, ignoringCase, TWIN, withKnownGit } from "./devices.js";
import { plainSet } from "./plain-git.js";
import { AGENT, linesOf, LOG, markOf, OTHER_GIT, PACKED, REASON, REPO, textOf } from "./repository.js";
import type { Operation, Result } from "./surroundings.js";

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

const GARBLED = "garbled";

function callIn({ state, mark }: Pick<ShowResult, "state" | "mark">): string | null {
  if (mark === null) return state === "corrupt" ? CORRUPT : null;
  return state === "held" && isDeepStrictEqual(mark, markOf(mark.tool_use_id)) ? mark.tool_use_id : GARBLED;
}

const opOf = <T>({ op }: Request<T>): Op<T> => tamper(op as Op<T>, withKnownGit);

function* refusedWith(code: string, op: Op<unknown>): Op<Result> {
  try {
    yield* op;
    return { refused: false };
  } catch (error) {
    if (error instanceof HoldfastError && error.code === code) return { refused: true };
    throw error;
  }
}

/** A link that is followed may end in any other error, which is no refusal. */
function* refusedForLink(op: Op<unknown>): Op<Result> {
  try {
    yield* op;
    return { refused: false };
  } catch (error) {
    if (error instanceof HoldfastError) return { refused: error.code === "untrusted" };
    throw error;
  }
}

/** A callback is no step of a run. One that returns an operation has that carried out in its place, step by step. */
function* stepping(call: Call): Op<unknown> {
  const reply = yield call;
  return types.isGeneratorObject(reply) ? yield* reply as Op<unknown> : reply;
}

/** The window of an agent whose transcript and tools are the log, which is open as `fd`. */
function* drive(repo: string, fd: number, verdicts: Verdicts, isNew: boolean): Op<Result> {
  function* record(line: string): Op<void> {
    yield* sys.write(fd, Buffer.from(`${line}\n`));
    yield* sys.fsync(fd);
  }
  function* step(): Op<Step> {
    const lines = linesOf(textOf(yield* sys.read(fd, LOG_LIMIT_BYTES, 0)));
    const answered = lines.filter((line) => !line.endsWith("started")).map((line) => line.replace(/ .*/, ""));
    return { calls: CALLS.map((id) => ({ id, name: "bash" })), answered };
  }
  const verdictOn = (id: string): Verdicts[number] => verdicts[CALLS.indexOf(id)] ?? "broken";
  const stop = new AbortController();
  const harness: Harness = {
    step: () => step() as unknown as Step,
    granted: ({ id }) => verdictOn(id) !== "ungranted",
    control({ id }) {
      if (verdictOn(id) === "stop") stop.abort();
      return ANSWERS[verdictOn(id)] as Verdict;
    },
    run: ({ id }) => record(`${id} started`),
    commit: ({ id }, { kind }) => record(`${id} ${kind}`),
  };
  const window = opOf(hold.window(repo, AGENT, harness, { isNew, launch: runProgramSync, signal: stop.signal }));
  const result = yield* tamper(window, (call) => (call.name === "invoke" ? stepping(call) : undefined));
  return result.outcome === "held" ? { ...result, mark: callIn({ state: "held", mark: result.mark }) } : result;
}

function* clearUnlessBlocked(repo: string, call: string): Op<Result> {
  try {
    const result = yield* opOf(hold.clear(repo, AGENT, call, {}));
    return { cleared: result.cleared, mark: callIn(result) };
  } catch (error) {
    if (error instanceof HoldfastError && error.code === "busy" && /refs\.|refs\//.test(error.path ?? ""))
      return { blocked: true };
    throw error;
  }
}

/** Without the audit of syncs, which a variant puts outside its own tampering. */
export function* performBare(operation: Operation, root: string): Op<Result> {
  const repo = `${root}/${REPO}`;
  switch (operation.op) {
    case "set":
      return { mark: callIn(yield* opOf(hold.set(repo, AGENT, markOf(operation.call), {}))) };
    case "strangerSet":
      return yield* refusedWith("git-failed", tamper(opOf(hold.set(repo, AGENT, markOf("t2"), {})), asStranger));
    case "twinSet":
      return yield* refusedWith("bad-input", tamper(opOf(hold.set(repo, TWIN, markOf("t2"), {})), ignoringCase));
    case "linkedSet":
      return yield* refusedForLink(opOf(hold.set(repo, AGENT, markOf("t2"), {})));
    case "linkedResume":
      return yield* refusedForLink(performBare({ op: "resume", driver: "z", verdicts: ["broken"] }, root));
    case "list": {
      const { marks } = yield* opOf(hold.list(repo, {}));
      const ours = marks.find(({ agent }) => agent === AGENT);
      const others = marks.filter((entry) => entry !== ours && callIn(entry) === "t1");
      return { mark: ours ? callIn(ours) : null, others: others.map(({ agent }) => agent) };
    }
    case "plainSet":
      return yield* plainSet(root, operation.call);
    case "show":
      return { mark: callIn(yield* opOf(hold.show(repo, AGENT, {}))) };
    case "clear":
      return yield* clearUnlessBlocked(repo, operation.call);
    case "gitLocks":
      yield* sys.link(`${root}/${OTHER_GIT}`, `${root}/${PACKED}.lock`, "EEXIST");
      return { blocked: true };
    case "begin":
    case "resume": {
      const fd = yield* sys.create(`${root}/${LOG}`, "append", 0o644);
      return yield* closing(fd, LOG, drive(repo, fd, operation.verdicts, operation.op === "begin"));
    }
    case "window":
      throw new Error("a window is opened by begin or resume");
  }
}

export const perform = (operation: Operation, root: string): Op<Result> =>
  ["plainSet", "strangerSet", "twinSet", "linkedSet", "linkedResume"].includes(operation.op)
    ? performBare(operation, root)
    : audited(performBare(operation, root), root);
