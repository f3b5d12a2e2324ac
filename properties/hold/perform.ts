/** The model's operations, carried out by the public functions. */
import { isDeepStrictEqual, types } from "node:util";
import { closing } from "../../impl/durable/steps.js";
import * as hold from "../../impl/hold/index.js";
import * as sys from "../../impl/sys/calls.js";
import { HoldfastError } from "../../impl/sys/errors.js";
import { CALLS, CORRUPT, type Verdicts } from "../../model/hold.js";
import type { Call, Op } from "../../spec/syscalls.js";
import { publicCalls, type Calls } from "../public-calls.js";
import { tamper } from "../tamper.js";
import { audited } from "./audit.js";
import { callOf, controlOf, verdictOn } from "./controls.js";
import { amongMany, asStranger, ignoringCase, TWIN, withKnownGit } from "./devices.js";
import { plainSet } from "./plain-git.js";
import { AGENT, BEGUN, linesOf, LOG, markOf, OTHER_GIT, PACKED, REASON, REPO, textOf } from "./repository.js";
import type { Operation, Particulars, Result } from "./surroundings.js";

const library = publicCalls(hold, import.meta.resolve("../../impl/hold/index.js"));
const callsOf = (root: string, { sync }: Particulars): Calls<typeof hold> => library(root, sync ? { sync } : {});

const LOG_LIMIT_BYTES = 4096;
const GARBLED = "garbled";

type Shown = Pick<hold.ShowResult, "state" | "mark">;

export function callIn({ state, mark }: Shown): string | null {
  if (mark === null) return state === "corrupt" ? CORRUPT : null;
  return state === "held" && isDeepStrictEqual(mark, markOf(mark.tool_use_id)) ? mark.tool_use_id : GARBLED;
}

export function listingOf(marks: readonly (Shown & { readonly agent: string })[]): Result {
  const ours = marks.find(({ agent }) => agent === AGENT);
  const others = marks.filter((entry) => entry !== ours && callIn(entry) === "t1");
  return { mark: ours ? callIn(ours) : null, others: others.map(({ agent }) => agent) };
}

/** Whether a failure is for another git's lock. */
export const isBlocked = ({
  code,
  path,
}: {
  readonly code: string;
  readonly path?: string | null | undefined;
}): boolean => code === "busy" && /refs\.|refs\//.test(path ?? "");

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

/** The word for an answer in the log. It must carry what the tool or the control said. */
function wordFor(id: string, answer: hold.Answer): string {
  const isRight = answer.kind === "ran" ? answer.output === id : answer.kind !== "refused" || answer.reason === REASON;
  return isRight ? answer.kind : GARBLED;
}

/** The window of an agent whose transcript and tools are the log, which is open as `fd`. */
function* drive(
  root: string,
  fd: number,
  operation: Particulars & { readonly verdicts: Verdicts },
  isNew: boolean,
): Op<Result> {
  const { verdicts, namespace, ownLease } = operation;
  function* record(line: string, output?: string): Op<unknown> {
    yield* sys.write(fd, Buffer.from(`${line}\n`));
    yield* sys.fsync(fd);
    return output;
  }
  function* step(): Op<hold.Step> {
    const lines = linesOf(textOf(yield* sys.read(fd, LOG_LIMIT_BYTES, 0)));
    const answered = lines.filter((line) => !line.endsWith("started")).map((line) => line.replace(/ .*/, ""));
    return { calls: CALLS.map(callOf), answered };
  }
  const stop = new AbortController();
  const harness: hold.Harness = {
    ...controlOf(verdicts, operation, () => stop.abort()),
    lease: ownLease && `${root}/${LOG}`,
    step: () => step() as unknown as hold.Step,
    granted: ({ id }) => verdictOn(verdicts, id) !== "ungranted",
    run: ({ id }) => record(`${id} started`, id),
    commit: ({ id }, answer) => record(`${id} ${wordFor(id, answer)}`),
  };
  const options = { namespace, signal: stop.signal };
  const window = callsOf(root, operation)[isNew ? "begin" : "resume"](`${root}/${REPO}`, AGENT, harness, options);
  const result = yield* tamper(window, (call) => (call.name === "invoke" ? stepping(call) : undefined));
  if (result.outcome === "control-failed") return { outcome: result.outcome, call: result.call };
  return result.outcome === "held" ? { ...result, mark: callIn({ state: "held", mark: result.mark }) } : result;
}

function* screen(root: string, operation: Particulars & { readonly verdicts: Verdicts }): Op<Result> {
  try {
    const control = controlOf(operation.verdicts, operation, () => undefined);
    const said = yield* callsOf(root, operation).screenEntry(`${root}/${REPO}`, AGENT, callOf("t1"), control);
    return { verdict: said.verdict === "refuse" && said.reason !== REASON ? GARBLED : said.verdict };
  } catch (error) {
    if (error instanceof HoldfastError && error.code === "control-failed") return { outcome: error.code };
    throw error;
  }
}

function* clearUnlessBlocked(clear: ReturnType<Calls<typeof hold>["clear"]>): Op<Result> {
  try {
    const result = yield* clear;
    return { cleared: result.cleared, mark: callIn(result) };
  } catch (error) {
    if (error instanceof HoldfastError && isBlocked(error)) return { blocked: true };
    throw error;
  }
}

function* dispatch(operation: Operation, root: string): Op<Result> {
  const [repo, calls, options] = [`${root}/${REPO}`, callsOf(root, operation), { namespace: operation.namespace }];
  switch (operation.op) {
    case "set":
      return { mark: callIn(yield* calls.set(repo, AGENT, markOf(operation.call), options)) };
    case "strangerSet":
      return yield* refusedWith("git-failed", tamper(calls.set(repo, AGENT, markOf("t2")), asStranger));
    case "twinSet":
      return yield* refusedWith("bad-input", tamper(calls.set(repo, TWIN, markOf("t2")), ignoringCase));
    case "linkedSet":
      return yield* refusedForLink(calls.set(repo, AGENT, markOf("t2")));
    case "linkedResume":
      return yield* refusedForLink(dispatch({ op: "resume", driver: "z", verdicts: ["broken"] }, root));
    case "list":
      return listingOf((yield* calls.list(repo, options)).marks);
    case "plainSet":
      return yield* plainSet(root, operation.call);
    case "show":
      return { mark: callIn(yield* calls.show(repo, AGENT, options)) };
    case "clear":
      return yield* clearUnlessBlocked(calls.clear(repo, AGENT, operation.call, options));
    case "screenEntry":
      return yield* screen(root, operation);
    case "gitLocks":
      yield* sys.link(`${root}/${OTHER_GIT}`, `${root}/${PACKED}.lock`, "EEXIST");
      return { blocked: true };
    case "begin":
    case "resume": {
      const isNew =
        operation.op === "begin" && (operation.isNew ?? !(yield* sys.mkdir(`${root}/${BEGUN}`, 0o755, "EEXIST")));
      const fd = yield* sys.create(`${root}/${LOG}`, "append", 0o644);
      const result = yield* closing(fd, LOG, drive(root, fd, operation, isNew));
      return operation.op === "begin" ? { ...result, isNew } : result;
    }
    case "window":
      throw new Error("a window is opened by begin or resume");
  }
}

/** Without the audit of syncs, which a variant puts outside its own tampering. */
export const performBare = (operation: Operation, root: string): Op<Result> =>
  tamper(operation.crowded ? tamper(dispatch(operation, root), amongMany) : dispatch(operation, root), withKnownGit);

export const perform = (operation: Operation, root: string): Op<Result> =>
  operation.namespace || ["plainSet", "strangerSet", "twinSet", "linkedSet", "linkedResume"].includes(operation.op)
    ? performBare(operation, root)
    : audited(performBare(operation, root), root);
