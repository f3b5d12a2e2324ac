/** Each public function's arguments, checked and made into a request for the entry layer. */
import type { Op } from "../../spec/syscalls.js";
import { absolute, inside } from "../durable/names.js";
import { isAsyncFunction, isThenable } from "../runtime/callbacks.js";
import { requireType, type OptionTypes } from "../runtime/entry.js";
import type { Request } from "../runtime/request.js";
import * as sys from "../sys/calls.js";
import { badInput, callError, HoldfastError } from "../sys/errors.js";
import { askerOf, type ControlOptions, type Launcher, type ToolCall, type Verdict } from "./control.js";
import { requireGit } from "./git.js";
import { namespaceOf, placeOf, type Place } from "./layout.js";
import { requireCallId, type Mark } from "./mark.js";
import * as reading from "./read.js";
import { requireTrusted } from "./repository.js";
import { runWindow, type Agent, type Answer, type Step, type WindowResult } from "./window.js";
import * as writing from "./write.js";

export interface MarkOptions {
  /** The refs under which marks are kept. The default is `refs/litany/held`, with the marks of `refs/lernie/held`. */
  readonly namespace?: string | undefined;
}

/** Your side of a window. Its functions may return promises, except to `beginSync` and `resumeSync`. */
export interface Harness<Output = unknown> extends ControlOptions {
  /** Reads the agent's latest step from its transcript. It is called once, after the lease is taken. */
  step(): Step | Promise<Step>;
  /** Runs a call. Return a tool's failure as its output: an exception ends the window as a crash would. */
  run(call: ToolCall): Output | Promise<Output>;
  /** Adds a call's result to the transcript, durably. */
  commit(call: ToolCall, answer: Answer<Output>): unknown;
  /** Whether the role may use this tool at all. The default is yes. */
  granted?(call: ToolCall): boolean | Promise<boolean>;
  /** An existing file or folder to `flock` as the lease, such as the agent's inbox in litany. The default is ours. */
  readonly lease?: string | undefined;
}

/** The verdict on an entry of an envelope, where a hold is not possible. */
export type EntryVerdict = Exclude<Verdict, { verdict: "hold" }>;

export const OPTION_TYPES: OptionTypes = { namespace: "string" };

/** The PATH on which git was last found to be recent enough. */
let approvedPath: string | undefined | null = null;

function* withGit<T>({ repo }: Place, op: Op<T>): Op<T> {
  if (!(yield* sys.can("inheritedLocks"))) {
    const message = "hold marks do not work on this system: git cannot inherit the lock that makes its crashes safe";
    throw new HoldfastError("unsupported", message, { path: repo });
  }
  const path = process.env["PATH"];
  if (approvedPath !== path) yield* requireGit();
  approvedPath = path;
  yield* requireTrusted(repo);
  return yield* op;
}

/** All marks of a repository share a lock, and so the changes that one process makes there run in the order made. */
const changing = <T>(place: Place, op: Op<T>): Request<T> => ({
  file: inside(place.repo, "hold"),
  op: withGit(place, op),
});

/** A read takes no lock, and still comes after the changes that this process has asked for. */
const looking = <T>(place: Place, op: Op<T>): Request<T> => ({ ...changing(place, op), lockFree: true });

export function set(repo: string, agent: string, mark: Mark, { namespace }: MarkOptions): Request<writing.SetResult> {
  const place = placeOf(repo, agent, namespace);
  return changing(place, writing.set(place, mark));
}

export function clear(repo: string, agent: string, call: string, options: MarkOptions): Request<writing.ClearResult> {
  const place = placeOf(repo, agent, options.namespace);
  return changing(place, writing.clear(place, requireCallId(call)));
}

export function show(repo: string, agent: string, { namespace }: MarkOptions): Request<reading.ShowResult> {
  const place = placeOf(repo, agent, namespace);
  return looking(place, reading.show(place));
}

export function list(repo: string, { namespace }: MarkOptions): Request<reading.ListResult> {
  const place = namespaceOf(repo, namespace);
  return looking(place, reading.list(place));
}

export interface WindowOptions extends MarkOptions {
  /** Whether no call of the step has been started. */
  readonly isNew: boolean;
  readonly launch: Launcher;
  readonly signal?: AbortSignal | undefined;
}

/** Adds to `thrown` whatever `callback` throws or rejects with. */
function noting<T>(thrown: Set<unknown>, callback: () => T | Promise<T>): () => T | Promise<T> {
  const note = (error: unknown): never => {
    thrown.add(error);
    throw error;
  };
  return () => {
    try {
      const result = callback();
      return isThenable(result) ? Promise.resolve(result).catch(note) : result;
    } catch (error) {
      return note(error);
    }
  };
}

/** A harness may call holdfast too. Such an error is the harness's own, and so must not become `unconfirmed`. */
function* passingThrough<T>(thrown: ReadonlySet<unknown>, op: Op<T>): Op<T> {
  try {
    return yield* op;
  } catch (error) {
    const isWrapped = error instanceof HoldfastError && !thrown.has(error) && thrown.has(error.cause);
    throw isWrapped ? error.cause : error;
  }
}

export function window<Output>(
  repo: string,
  id: string,
  harness: Harness<Output>,
  { namespace, isNew, launch, signal }: WindowOptions,
): Request<WindowResult> {
  const functions = (["step", "run", "commit"] as const).map((name): unknown => {
    if (typeof harness?.[name] !== "function") throw badInput(`the harness needs a function named ${name}`);
    return Reflect.get(harness, name);
  });
  const granted: unknown = Reflect.get(harness, "granted");
  if (granted !== undefined && granted !== null) requireType("granted", granted, "function");
  const place = placeOf(repo, id, namespace);
  const thrown = new Set<unknown>();
  const invoke = <T>(callback: () => T | Promise<T>): Op<T> => sys.invoke(noting(thrown, callback));
  const agent: Agent<Output> = {
    place,
    lease: harness.lease === undefined ? undefined : absolute(harness.lease),
    step: () => invoke(() => harness.step()),
    granted: (call) => invoke(() => (harness.granted ? harness.granted(call) : true)),
    ask: askerOf(place.repo, id, harness, launch),
    run: (call) => invoke(() => harness.run(call)),
    commit: (call, answer) => invoke(() => harness.commit(call, answer)) as Op<void>,
    stopping: () => signal?.aborted === true,
  };
  // After a stop, results must still be committed, so the driver is not to act on the signal.
  const callback = [...functions, granted].find(isAsyncFunction);
  return { op: withGit(place, passingThrough(thrown, runWindow(agent, isNew))), ownsSignal: true, callback };
}

function* screening(entry: ToolCall, ask: Agent<unknown>["ask"], signal?: AbortSignal): Op<EntryVerdict> {
  const ruling = yield* ask(entry);
  // A control that we stopped is not a broken one.
  if (ruling.verdict === "fault" && signal?.aborted) throw callError("run", "ECANCELED", []);
  if (ruling.verdict === "fault") throw new HoldfastError("control-failed", `${entry.id}: ${ruling.reason}`);
  return ruling.verdict === "hold" ? { verdict: "refuse", reason: ruling.reason } : ruling;
}

export function screen(
  repo: string,
  id: string,
  entry: ToolCall,
  options: ControlOptions & Pick<WindowOptions, "signal">,
  launch: Launcher,
): Request<EntryVerdict> {
  requireCallId(entry?.id);
  return { op: screening({ ...entry }, askerOf(placeOf(repo, id).repo, id, options, launch), options.signal) };
}
