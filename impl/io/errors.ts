import type { ErrorCode } from "../../spec/errors.js";
import type { Errno, Op } from "../../spec/syscalls.js";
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

const HINTS: Readonly<Record<string, string>> = {
  EBUSY: "it is a mount point, which cannot be replaced; mount its folder instead",
  EXDEV: "it is on another filesystem than its folder; mount its folder instead",
  ENOLCK: "there is no lock here that the kernel frees; use a local filesystem, and install koffi or the flock program",
};

/** The errnos by which a system says that it lacks a call. */
export const LACKING = ["ENOSYS", "ENOTSUP", "EOPNOTSUPP", "ENOLCK"];

function describe(errno: Errno): string {
  if (IS_WINDOWS && (errno === "EPERM" || errno === "EBUSY")) {
    return "another program has it open, or it is read-only";
  }
  const known = builtin("node:util").getSystemErrorMap().values();
  return HINTS[errno] ?? new Map(known).get(errno) ?? "failed";
}

export const badInput = (message: string, path?: string): HoldfastError =>
  new HoldfastError("bad-input", message, { path });

export function busyError(path: string): HoldfastError {
  return new HoldfastError("busy", `${path} is locked by a running process: try again, or wait longer`, { path });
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

/** Counts the commit points passed. A driver that sees it rise during a step knows that its operation has committed. */
export const commits = { count: 0 };

/**
 * Runs the part of an operation that follows its commit point. A failure there no longer means "not applied", and from
 * there to the end of the operation an abort is ignored.
 *
 * @throws `HoldfastError` with the code `unconfirmed`, in place of any other that `rest` throws.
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
