/**
 * Parks a tool call in a git repository before it runs, and resumes it safely. The mark is litany's. `repo` is a bare
 * repository or a `.git` folder.
 *
 * @module hold
 */
import { enter, enterSync, type AsyncOptions, type Options } from "../runtime/entry.js";
import { HoldfastError } from "../sys/errors.js";
import { runProgram, runProgramSync } from "../sys/programs.js";
import type { Control, ControlCommand, ControlOptions, ControlRequest, ToolCall, Verdict } from "./control.js";
import type { Mark } from "./mark.js";
import * as operations from "./operations.js";
import { OPTION_TYPES, type EntryVerdict, type Harness, type MarkOptions } from "./operations.js";
import type { ListEntry, ListResult, ShowResult } from "./read.js";
import type { Answer, Step, WindowResult } from "./window.js";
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
  EntryVerdict,
  Harness,
  ListEntry,
  ListResult,
  Mark,
  MarkOptions,
  Options,
  SetResult,
  ShowResult,
  Step,
  ToolCall,
  Verdict,
  WindowResult,
};

function enterWindow<Output>(
  repo: string,
  agent: string,
  harness: Harness<Output>,
  options: MarkOptions & AsyncOptions,
  isNew: boolean,
): Promise<WindowResult> {
  return enter(options, OPTION_TYPES, () => {
    const { namespace, signal } = options;
    return operations.window(repo, agent, harness, {
      namespace,
      signal,
      isNew,
      launch: (program) => runProgram(program, signal),
    });
  });
}

function enterWindowSync<Output>(
  repo: string,
  agent: string,
  harness: Harness<Output>,
  options: MarkOptions & Options,
  isNew: boolean,
): WindowResult {
  return enterSync(options, OPTION_TYPES, () =>
    operations.window(repo, agent, harness, { ...options, isNew, launch: runProgramSync }),
  );
}

/**
 * Marks a call as held, replacing any mark that the agent has. Once set, it survives a power cut.
 *
 * @throws {@link HoldfastError}
 * - `not-a-repository` or `git-failed`.
 * - `unsupported` if git is missing or too old, the system is Windows, or the refs are not plain files.
 * - `bad-input`, `too-large`, `not-a-file`, `untrusted`, `busy`, `aborted`, `io` or `unconfirmed`.
 * @example
 * ```js
 * await set("repo.git", "agent1", { tool_use_id: "t1", tool: "bash", reason: "needs review" });
 * ```
 * @see [The manual](../../docs/hold.md#the-library) and [the specification](../../docs/spec/hold.md).
 */
export async function set(
  repo: string,
  agent: string,
  mark: Mark,
  options: MarkOptions & AsyncOptions = {},
): Promise<SetResult> {
  return enter(options, OPTION_TYPES, () => operations.set(repo, agent, mark, options));
}

/** Like {@link set}, blocking the thread. */
export function setSync(repo: string, agent: string, mark: Mark, options: MarkOptions & Options = {}): SetResult {
  return enterSync(options, OPTION_TYPES, () => operations.set(repo, agent, mark, options));
}

/**
 * Returns the agent's mark, or says that it is absent or corrupt. It writes nothing and takes no lock.
 *
 * @throws {@link HoldfastError}
 * - `not-a-repository` or `git-failed`.
 * - `unsupported` if git is missing or too old, or the system is Windows.
 * - `busy` only if so many calls of the process wait that no descriptor is left.
 * - `bad-input`, `too-large`, `not-a-file`, `aborted` or `io`.
 * @example
 * ```js
 * const { state, mark } = await show("repo.git", "agent1");
 * ```
 * @see [The manual](../../docs/hold.md#the-library) and [the specification](../../docs/spec/hold.md).
 */
export async function show(repo: string, agent: string, options: MarkOptions & AsyncOptions = {}): Promise<ShowResult> {
  return enter(options, OPTION_TYPES, () => operations.show(repo, agent, options));
}

/**
 * Like {@link show}, blocking the thread.
 *
 * @throws {@link HoldfastError}
 * - `not-a-repository` or `git-failed`.
 * - `unsupported` if git is missing or too old, or the system is Windows.
 * - `bad-input`, `too-large`, `not-a-file` or `io`.
 */
export function showSync(repo: string, agent: string, options: MarkOptions & Options = {}): ShowResult {
  return enterSync(options, OPTION_TYPES, () => operations.show(repo, agent, options));
}

/**
 * Returns every mark of the namespace, held or corrupt.
 *
 * @throws {@link HoldfastError}
 * - `not-a-repository` or `git-failed`.
 * - `unsupported` if git is missing or too old, or the system is Windows.
 * - `busy` only if so many calls of the process wait that no descriptor is left.
 * - `bad-input`, `too-large`, `not-a-file`, `aborted` or `io`.
 * @example
 * ```js
 * for (const { agent, state } of (await list("repo.git")).marks) console.log(agent, state);
 * ```
 * @see [The manual](../../docs/hold.md#the-library) and [the specification](../../docs/spec/hold.md).
 */
export async function list(repo: string, options: MarkOptions & AsyncOptions = {}): Promise<ListResult> {
  return enter(options, OPTION_TYPES, () => operations.list(repo, options));
}

/**
 * Like {@link list}, blocking the thread.
 *
 * @throws {@link HoldfastError}
 * - `not-a-repository` or `git-failed`.
 * - `unsupported` if git is missing or too old, or the system is Windows.
 * - `bad-input`, `too-large`, `not-a-file` or `io`.
 */
export function listSync(repo: string, options: MarkOptions & Options = {}): ListResult {
  return enterSync(options, OPTION_TYPES, () => operations.list(repo, options));
}

/**
 * Removes the agent's mark if it names the call with the id `call`, or is corrupt.
 *
 * @throws {@link HoldfastError}
 * - `not-a-repository` or `git-failed`.
 * - `unsupported` if git is missing or too old, the system is Windows, or the refs are not plain files.
 * - `bad-input`, `too-large`, `not-a-file`, `untrusted`, `busy`, `aborted`, `io` or `unconfirmed`.
 * @example
 * ```js
 * const { cleared } = await clear("repo.git", "agent1", "t1");
 * ```
 * @see [The manual](../../docs/hold.md#the-library) and [the specification](../../docs/spec/hold.md).
 */
export async function clear(
  repo: string,
  agent: string,
  call: string,
  options: MarkOptions & AsyncOptions = {},
): Promise<ClearResult> {
  return enter(options, OPTION_TYPES, () => operations.clear(repo, agent, call, options));
}

/** Like {@link clear}, blocking the thread. */
export function clearSync(repo: string, agent: string, call: string, options: MarkOptions & Options = {}): ClearResult {
  return enterSync(options, OPTION_TYPES, () => operations.clear(repo, agent, call, options));
}

/**
 * Runs the calls of a step that the model has just made. Call it at most once for a step: after a hold, an error or a
 * crash, call {@link resume}. A `signal` that fires meanwhile requests a stop.
 *
 * @throws {@link HoldfastError}
 * - `not-a-repository` or `git-failed`.
 * - `unsupported` if git is missing or too old, the system is Windows, or the refs are not plain files.
 * - `aborted` if the signal had fired before the call.
 * - `unconfirmed` in place of any other code, once a call has been run or answered.
 * - `bad-input`, `too-large`, `not-a-file`, `untrusted`, `busy` or `io`.
 *
 * What the harness throws passes through.
 * @example
 * ```js
 * const { outcome } = await begin("repo.git", "agent1", { step, control, run, commit });
 * ```
 * @see [The manual](../../docs/hold.md#the-window) and [the specification](../../docs/spec/hold.md).
 */
export async function begin<Output>(
  repo: string,
  agent: string,
  harness: Harness<Output>,
  options: MarkOptions & AsyncOptions = {},
): Promise<WindowResult> {
  return enterWindow(repo, agent, harness, options, true);
}

/** Like {@link begin}, blocking the thread. */
export function beginSync<Output>(
  repo: string,
  agent: string,
  harness: Harness<Output>,
  options: MarkOptions & Options = {},
): WindowResult {
  return enterWindowSync(repo, agent, harness, options, true);
}

/**
 * Takes up an agent in any state. If its mark names an unanswered call, it asks the control afresh and goes on.
 * Otherwise it clears the stale mark, and answers `unknown` to each call without a result. It is always safe to call.
 *
 * @throws {@link HoldfastError}
 * - `not-a-repository` or `git-failed`.
 * - `unsupported` if git is missing or too old, the system is Windows, or the refs are not plain files.
 * - `aborted` if the signal had fired before the call.
 * - `unconfirmed` in place of any other code, once a call has been run or answered.
 * - `bad-input`, `too-large`, `not-a-file`, `untrusted`, `busy` or `io`.
 *
 * What the harness throws passes through.
 * @example
 * ```js
 * const { outcome } = await resume("repo.git", "agent1", { step, control, run, commit });
 * ```
 * @see [The manual](../../docs/hold.md#the-window) and [the specification](../../docs/spec/hold.md).
 */
export async function resume<Output>(
  repo: string,
  agent: string,
  harness: Harness<Output>,
  options: MarkOptions & AsyncOptions = {},
): Promise<WindowResult> {
  return enterWindow(repo, agent, harness, options, false);
}

/** Like {@link resume}, blocking the thread. */
export function resumeSync<Output>(
  repo: string,
  agent: string,
  harness: Harness<Output>,
  options: MarkOptions & Options = {},
): WindowResult {
  return enterWindowSync(repo, agent, harness, options, false);
}

/**
 * Asks the control about one entry of an envelope, a tool call that holds several. Earlier entries have run, so a
 * hold cannot park the agent and becomes a refusal.
 *
 * @throws {@link HoldfastError}
 * - `control-failed` if the control gives no verdict.
 * - `busy` only if so many calls of the process wait that no descriptor is left.
 * - `bad-input` or `aborted`.
 * @example
 * ```js
 * const { verdict } = await screenEntry("repo.git", "agent1", { id: "t1.2", name: "bash" }, { control });
 * ```
 * @see [The manual](../../docs/hold.md#envelopes) and [the specification](../../docs/spec/hold.md).
 */
export async function screenEntry(
  repo: string,
  agent: string,
  entry: ToolCall,
  options: ControlOptions & Pick<AsyncOptions, "signal">,
): Promise<EntryVerdict> {
  return enter(options, {}, () => {
    const { signal } = options;
    return operations.screen(repo, agent, entry, options, (program) => runProgram(program, signal));
  });
}

/**
 * Like {@link screenEntry}, blocking the thread.
 *
 * @throws {@link HoldfastError}
 * - `control-failed` if the control gives no verdict.
 * - `bad-input`.
 */
export function screenEntrySync(repo: string, agent: string, entry: ToolCall, options: ControlOptions): EntryVerdict {
  return enterSync(options as Options, {}, () => operations.screen(repo, agent, entry, options, runProgramSync));
}
