import type { ErrorCode } from "../../spec/errors.js";
import { Failure, type Errno, type Op } from "../../spec/syscalls.js";
import { builtin, IS_WINDOWS } from "./builtins.js";

export interface ErrorDetails {
  readonly path?: string | undefined;
  readonly errno?: Errno | undefined;
  readonly cause?: unknown;
}

const MARK = Symbol.for("holdfast.HoldfastError");

/** Every failure of a holdfast operation. Expected outcomes, such as "no note", are results instead. */
export class HoldfastError<Code extends string = ErrorCode> extends Error {
  override name = "HoldfastError";
  /** Stable across releases. */
  declare readonly code: Code;
  /** Whether the change took place: `"maybe"` for the code `unconfirmed`, and `"no"` for all others. */
  declare readonly applied: "no" | "maybe";
  declare readonly path: string | undefined;
  /** The system's name for the failure, such as `ENOSPC`, if a system call failed. */
  declare readonly errno: Errno | undefined;

  constructor(code: Code, message: string, details: ErrorDetails = {}) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.code = code;
    this.applied = code === "unconfirmed" ? "maybe" : "no";
    this.path = details.path;
    this.errno = details.errno;
    Object.defineProperty(this, MARK, {});
  }

  /** By a mark, so that an error from another copy of this class, such as a vendored one, counts too. */
  static override [Symbol.hasInstance](error: unknown): boolean {
    if (this !== HoldfastError) return Object.prototype.isPrototypeOf.call(this.prototype, error as object);
    return typeof error === "object" && error !== null && MARK in error;
  }
}

export const IF_CONFINED = " (under Node's permission model, add --allow-addons or --allow-child-process)";

const HINTS: Readonly<Record<string, string>> = {
  EBUSY: "it is a mount point, which cannot be replaced; mount its folder instead",
  EXDEV: "it is on another filesystem than its folder; mount its folder instead",
  ENOSYS: "this system lacks that call, or Node's permission model has turned it off",
  ENOLCK: `there is no lock here that the kernel frees; use a local filesystem, and install koffi or the flock program${IF_CONFINED}`,
};

/** The errnos by which a system says that it lacks a call. */
export const LACKING = ["ENOSYS", "ENOTSUP", "EOPNOTSUPP", "ENOLCK"];

/** The errnos by which a system denies access. On Windows, libuv says EPERM for all of it. */
export const DENIED = ["EACCES", "EPERM"] as const;

export const isDenied = (error: unknown): boolean =>
  error instanceof HoldfastError && DENIED.some((errno) => errno === error.errno);

function describe(errno: Errno): string {
  if (IS_WINDOWS && (errno === "EPERM" || errno === "EBUSY")) {
    return "another program has it open, it is read-only, or access is denied";
  }
  const known = builtin("node:util").getSystemErrorMap().values();
  return HINTS[errno] ?? new Map(known).get(errno) ?? "failed";
}

export const badInput = (message: string, path?: string): HoldfastError =>
  new HoldfastError("bad-input", message, { path });

/** An error about `path`. `problem` goes on from there, as in "is too large". */
export const refusal = (code: ErrorCode, path: string, problem: string): HoldfastError =>
  new HoldfastError(code, `${path} ${problem}`, { path });

/** A promise that was not awaited, a map or a signal is an object, but has none of the fields that were meant. */
export const lookalike = (value: object): string | undefined =>
  /Promise|Map|AbortSignal/.exec((value as { [Symbol.toStringTag]: string })[Symbol.toStringTag])?.[0];

/** Names a wrong value in a message, briefly and without running any of its code. */
export function shown(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  return Array.isArray(value) ? "a list" : (lookalike(value) ?? "an object");
}

export function busyError(path: string): HoldfastError {
  return new HoldfastError("busy", `${path} is locked by a running process: try again, or wait longer`, { path });
}

/** How Linux reports a damaged filesystem. Node knows no name for it. */
const EUCLEAN = 117;

let errnoNames: Map<number, Errno> | undefined;

/** libuv has no name for some errnos, such as ENOLCK and EDQUOT. The system's own table has. */
export function errnoName(number: number): Errno {
  // Reversed, so that of two names for one number the first wins: EAGAIN, and not EWOULDBLOCK.
  const named = (): [string, number][] => Object.entries({ ...builtin("node:os").constants.errno, EUCLEAN }).reverse();
  errnoNames ??= new Map(named().map(([name, value]) => [value, name as Errno]));
  return errnoNames.get(number) ?? `E${number}`;
}

/** A system error becomes a reply. Anything else is a bug, and is thrown on. */
export function toFailure(error: unknown): Failure {
  const { code, errno, resource } = error as NodeJS.ErrnoException & { resource?: string };
  // Node's permission model names the path that it guards. With none, it has turned the whole call off.
  if (code === "ERR_ACCESS_DENIED") return new Failure(resource ? "EACCES" : "ENOSYS");
  if (typeof errno !== "number" || code === undefined) throw error;
  return new Failure(code.startsWith("E") ? (code as Errno) : errnoName(Math.abs(errno)));
}

/** The error for a failed system call. `paths` is empty for a call on a descriptor. */
export function callError(call: string, errno: Errno, paths: readonly string[]): HoldfastError {
  const path = paths.at(-1);
  if (errno === "ECANCELED") return new HoldfastError("aborted", "the operation was aborted", { path });
  const subject = [call, paths.join(" to ")].join(" ").trim();
  const code = LACKING.includes(errno) ? "unsupported" : "io";
  return new HoldfastError(code, `${subject}: ${describe(errno)} (${errno})`, { path, errno });
}

/** The error for a failure that came at or after the commit point. */
export function unconfirmed(error: HoldfastError): HoldfastError {
  const { path, errno } = error;
  const message = `${error.message}. The change may have been applied: read before you retry.`;
  return new HoldfastError("unconfirmed", message, { path, errno, cause: error });
}

/** Counts the commit points passed. From how it moves during a step, a driver knows whether its operation has committed. */
export const commits = { count: 0 };

/**
 * Runs the part of an operation that follows its commit point. A failure there no longer means "not applied", and from
 * there to the end of the operation an abort is ignored.
 *
 * @throws `HoldfastError`
 * - `unconfirmed` in place of any other code that `rest` throws.
 * @example
 * ```ts
 * yield* sys.rename(staged, path);
 * yield* afterCommit(syncFolder(dirname(path)));
 * ```
 * @see [The checker](../../docs/checker.md)
 */
export function* afterCommit<T>(rest: Op<T>): Op<T> {
  commits.count++;
  try {
    return yield* rest;
  } catch (error) {
    throw error instanceof HoldfastError && error.applied === "no" ? unconfirmed(error) : error;
  }
}

/** Takes back the last {@link afterCommit}, whose change has turned out not to stand. An abort counts again (FILES-15). */
export function commitUndone(): void {
  commits.count--;
}

/** Runs a clean-up whose failure changes no result, because the next operation repeats it. */
export function* bestEffort(cleanUp: Op<unknown>): Op<void> {
  try {
    yield* cleanUp;
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
  }
}

/** Names `path` in the error of a call on a descriptor, which cannot know it. */
export function naming(path: string, error: unknown): unknown {
  if (!(error instanceof HoldfastError) || error.path !== undefined || error.errno === undefined) return error;
  return new HoldfastError(error.code, `${path}: ${error.message}`, { path, errno: error.errno });
}
