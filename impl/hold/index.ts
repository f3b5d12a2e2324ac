/**
 * Parks a tool call in a git repository before it runs, and resumes it safely. The mark is lernie's. `repo` is a bare
 * repository or a `.git` folder.
 *
 * @module hold
 */
import type { Op } from "../../spec/syscalls.js";
import { absolute } from "../files/names.js";
import { drive } from "../io/async-driver.js";
import { callError, HoldfastError } from "../io/errors.js";
import type { AsyncOptions, Options } from "../io/options.js";
import { runProgram, runProgramSync } from "../io/programs.js";
import { driveSync } from "../io/sync-driver.js";
import * as sys from "../io/sys.js";
import { askerOf } from "./control.js";
import type {
  Control,
  ControlCommand,
  ControlOptions,
  ControlRequest,
  Launcher,
  ToolCall,
  Verdict,
} from "./control.js";
import { requireGit } from "./git.js";
import { badInput, namespaceOf, placeOf } from "./layout.js";
import { requireCallId, type Mark } from "./mark.js";
import * as reading from "./read.js";
import type { ListEntry, ListResult, ShowResult } from "./read.js";
import { runWindow, type Agent, type Answer, type Step, type WindowResult } from "./window.js";
import * as writing from "./write.js";
import type { ClearResult, SetResult } from "./write.js";

export { HoldfastError };
export type {
  Answer,
  AsyncOptions,
  ClearResult,
  Control,
  ControlCommand,
  ControlOptions,
  ControlRequest,
  ListEntry,
  ListResult,
  Mark,
  Options,
  SetResult,
  ShowResult,
  Step,
  ToolCall,
  Verdict,
  WindowResult,
};

export interface MarkOptions {
  /** The refs under which marks are kept. The default is `refs/lernie/held`. */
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
  /** An existing file or folder to `flock` as the lease, such as the agent's inbox in lernie. The default is ours. */
  readonly lease?: string | undefined;
}

/** The verdict on an entry of an envelope, where a hold is not possible. */
export type EntryVerdict = Exclude<Verdict, { verdict: "hold" }>;

/** The PATH on which git was last found to be recent enough. */
let approvedPath: string | undefined | null = null;

function* withGit<T>(op: Op<T>): Op<T> {
  const path = process.env["PATH"];
  if (approvedPath !== path) yield* requireGit();
  approvedPath = path;
  return yield* op;
}

function agentOf<Output>(
  repo: string,
  id: string,
  harness: Harness<Output>,
  { namespace, signal }: MarkOptions & AsyncOptions,
  launch: Launcher,
): Agent<Output> {
  for (const name of ["step", "run", "commit"] as const) {
    if (typeof harness?.[name] !== "function") throw badInput(`the harness needs a function named ${name}`);
  }
  const place = placeOf(repo, id, namespace);
  return {
    place,
    lease: harness.lease === undefined ? undefined : absolute(harness.lease),
    step: () => sys.invoke(() => harness.step()),
    granted: (call) => sys.invoke(() => (harness.granted ? harness.granted(call) : true)),
    ask: askerOf(place.repo, id, harness, launch),
    run: (call) => sys.invoke(() => harness.run(call)),
    commit: (call, answer) => sys.invoke(() => harness.commit(call, answer)) as Op<void>,
    stopping: () => signal?.aborted === true,
  };
}

function driveWindow<Output>(
  repo: string,
  id: string,
  harness: Harness<Output>,
  options: MarkOptions & AsyncOptions,
  isNew: boolean,
): Promise<WindowResult> {
  const { signal, ...rest } = options;
  if (signal?.aborted) throw callError("start", "ECANCELED", []);
  const agent = agentOf(repo, id, harness, options, (program) => runProgram(program, signal));
  // The driver does not get the signal: after a stop, results must still be committed.
  return drive(withGit(runWindow(agent, isNew)), rest);
}

function* screenOp(
  repo: string,
  id: string,
  entry: ToolCall,
  options: ControlOptions,
  launch: Launcher,
): Op<EntryVerdict> {
  requireCallId(entry?.id);
  const ruling = yield* askerOf(placeOf(repo, id).repo, id, options, launch)(entry);
  if (ruling.verdict === "fault") throw new HoldfastError("control-failed", `${entry.id}: ${ruling.reason}`);
  return ruling.verdict === "hold" ? { verdict: "refuse", reason: ruling.reason } : ruling;
}

/** Marks a call as held, replacing any mark that the agent has. Once set, it survives a power cut. */
export async function set(
  repo: string,
  agent: string,
  mark: Mark,
  options: MarkOptions & AsyncOptions = {},
): Promise<SetResult> {
  return drive(withGit(writing.set(placeOf(repo, agent, options.namespace), mark)), options);
}

/** Like {@link set}, blocking the thread. */
export function setSync(repo: string, agent: string, mark: Mark, options: MarkOptions & Options = {}): SetResult {
  return driveSync(withGit(writing.set(placeOf(repo, agent, options.namespace), mark)), options);
}

/** Returns the agent's mark, or says that it is absent or corrupt. It writes nothing and never waits. */
export async function show(repo: string, agent: string, options: MarkOptions & AsyncOptions = {}): Promise<ShowResult> {
  return drive(withGit(reading.show(placeOf(repo, agent, options.namespace))), options);
}

/** Like {@link show}, blocking the thread. */
export function showSync(repo: string, agent: string, options: MarkOptions & Options = {}): ShowResult {
  return driveSync(withGit(reading.show(placeOf(repo, agent, options.namespace))), options);
}

/** Returns every mark of the namespace, held or corrupt. */
export async function list(repo: string, options: MarkOptions & AsyncOptions = {}): Promise<ListResult> {
  return drive(withGit(reading.list(namespaceOf(repo, options.namespace))), options);
}

/** Like {@link list}, blocking the thread. */
export function listSync(repo: string, options: MarkOptions & Options = {}): ListResult {
  return driveSync(withGit(reading.list(namespaceOf(repo, options.namespace))), options);
}

/** Removes the agent's mark if it names the call with the id `call`, or is corrupt. */
export async function clear(
  repo: string,
  agent: string,
  call: string,
  options: MarkOptions & AsyncOptions = {},
): Promise<ClearResult> {
  return drive(withGit(writing.clear(placeOf(repo, agent, options.namespace), requireCallId(call))), options);
}

/** Like {@link clear}, blocking the thread. */
export function clearSync(repo: string, agent: string, call: string, options: MarkOptions & Options = {}): ClearResult {
  return driveSync(withGit(writing.clear(placeOf(repo, agent, options.namespace), requireCallId(call))), options);
}

/**
 * Runs the calls of a step that the model has just made. Call it at most once for a step: after a hold, an error or
 * a crash, call {@link resume}. A `signal` that fires meanwhile requests a stop.
 */
export async function begin<Output>(
  repo: string,
  agent: string,
  harness: Harness<Output>,
  options: MarkOptions & AsyncOptions = {},
): Promise<WindowResult> {
  return driveWindow(repo, agent, harness, options, true);
}

/** Like {@link begin}, blocking the thread. */
export function beginSync<Output>(
  repo: string,
  agent: string,
  harness: Harness<Output>,
  options: MarkOptions & Options = {},
): WindowResult {
  return driveSync(withGit(runWindow(agentOf(repo, agent, harness, options, runProgramSync), true)), options);
}

/**
 * Takes up an agent in any state. Under a live mark it asks the control afresh and goes on. Otherwise it sweeps a
 * stale mark, and answers `unknown` to each call without a result. It is always safe to call.
 */
export async function resume<Output>(
  repo: string,
  agent: string,
  harness: Harness<Output>,
  options: MarkOptions & AsyncOptions = {},
): Promise<WindowResult> {
  return driveWindow(repo, agent, harness, options, false);
}

/** Like {@link resume}, blocking the thread. */
export function resumeSync<Output>(
  repo: string,
  agent: string,
  harness: Harness<Output>,
  options: MarkOptions & Options = {},
): WindowResult {
  return driveSync(withGit(runWindow(agentOf(repo, agent, harness, options, runProgramSync), false)), options);
}

/**
 * Asks the control about one entry of an envelope, a tool call that holds several. Earlier entries have run, so a hold
 * cannot park the agent and becomes a refusal. A broken control is the error `control-failed`.
 */
export async function screenEntry(
  repo: string,
  agent: string,
  entry: ToolCall,
  options: ControlOptions & Pick<AsyncOptions, "signal">,
): Promise<EntryVerdict> {
  const { signal } = options;
  return drive(
    screenOp(repo, agent, entry, options, (program) => runProgram(program, signal)),
    { signal },
  );
}

/** Like {@link screenEntry}, blocking the thread. */
export function screenEntrySync(repo: string, agent: string, entry: ToolCall, options: ControlOptions): EntryVerdict {
  return driveSync(screenOp(repo, agent, entry, options, runProgramSync));
}
