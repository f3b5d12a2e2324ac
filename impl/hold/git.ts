/** Running git, and saying why it failed. */
import { LEAST_GIT } from "../../spec/hold/limits.js";
import type { Exit, Op, Program } from "../../spec/syscalls.js";
import * as sys from "../sys/calls.js";
import { DENIED, HoldfastError } from "../sys/errors.js";
import { GIT_ENVIRONMENT } from "../sys/git-environment.js";
import { listRepository } from "./layout.js";

const ENVIRONMENT = {
  ...GIT_ENVIRONMENT,
  // Naming the repository stops git from searching the folders above it. `requireTrusted` has checked its owner.
  GIT_DIR: ".",
  // Otherwise a ref whose blob is lost would be skipped or replaced, and not reported.
  GIT_REF_PARANOIA: "1",
  GIT_NO_REPLACE_OBJECTS: "1",
};
/** The status with which git ends after a `fatal:` message of its own. */
export const GIT_REFUSES = 128;
const QUOTE_LIMIT = 500;
const NEEDED = `hold marks need git ${LEAST_GIT.join(".")} or later`;

export const textOf = (bytes: Uint8Array): string => new TextDecoder().decode(bytes);

/** The start of what a program said, on one line. */
export const quoted = (said: string): string => said.trimStart().slice(0, QUOTE_LIMIT).replace(/\s+/g, " ").trim();

const noGit = (): HoldfastError => new HoldfastError("unsupported", `${NEEDED}, and there is no git on PATH`);

export function gitFailed(repo: string, command: string, said: string): HoldfastError<"git-failed"> {
  const message = `git ${command} failed in ${repo}: ${quoted(said) || "it ended without a word"}`;
  return new HoldfastError("git-failed", message, { path: repo });
}

type Extras = Pick<Program, "stdin" | "inherit" | "log" | "outputLimit">;

export function* git(repo: string, args: readonly string[], extras: Extras = {}): Op<Exit> {
  const program = { command: "git", args, cwd: repo, env: ENVIRONMENT, ...extras };
  const exit = yield* sys.run(program, "ENOENT", "ENOTDIR", "ENOBUFS");
  if (typeof exit !== "string") return exit;
  if (exit === "ENOBUFS") {
    const message = `${repo}: the marks to read are over the limit of ${extras.outputLimit} bytes`;
    throw new HoldfastError("too-large", message, { path: repo });
  }
  // A missing folder and a missing program give the same errno.
  yield* listRepository(repo);
  throw noGit();
}

/** Runs a git that has to find the repository from `cwd`, as one that a user starts does. */
export const searchingGit = (cwd: string, args: readonly string[]): Op<Exit> =>
  sys.run({ command: "git", args, cwd, env: GIT_ENVIRONMENT });

/** HOLD-9: arguments that make git sync a new file before naming it, so that a power cut never leaves it empty. */
export function* syncingArguments(what: "loose-object" | "reference"): Op<string[]> {
  return (yield* sys.durable()) ? ["-c", `core.fsync=${what}`, "-c", "core.fsyncMethod=fsync"] : [];
}

/** An older git would ignore the settings above without a word. */
export function* requireGit(): Op<void> {
  const exit = yield* sys.run({ command: "git", args: ["--version"], env: GIT_ENVIRONMENT }, "ENOENT", ...DENIED);
  if (typeof exit === "string") throw noGit();
  const said = quoted(textOf(exit.stdout) + textOf(exit.stderr));
  const [, major = 0, minor = 0] = /^git version (\d+)\.(\d+)/.exec(said)?.map(Number) ?? [];
  if (major > LEAST_GIT[0] || (major === LEAST_GIT[0] && minor >= LEAST_GIT[1])) return;
  throw new HoldfastError("unsupported", `${NEEDED}, and the one on PATH says ${JSON.stringify(said)}`);
}
