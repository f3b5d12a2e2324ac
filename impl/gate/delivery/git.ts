/** The little that the gate asks of git. It only reads, and git finds the repository, so it checks who owns it. */
import { dirname } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { exists } from "../../durable/read.js";
import * as sys from "../../sys/calls.js";
import { HoldfastError } from "../../sys/errors.js";
import { GIT_ENVIRONMENT } from "../../sys/git-environment.js";

interface Answer {
  readonly status: number | null;
  readonly text: string;
  readonly complaint: string;
}

function* git(folder: string, args: readonly string[], input = ""): Op<Answer> {
  const program = { command: "git", args: ["-C", folder, ...args], env: GIT_ENVIRONMENT, stdin: Buffer.from(input) };
  const exit = yield* sys.run(program, "ENOENT");
  if (exit === "ENOENT")
    throw new HoldfastError("unsupported", `git is needed to look at ${folder}, and is not on PATH`);
  const text = Buffer.from(exit.stdout).toString().replace(/\n$/, "");
  return { status: exit.status, text, complaint: Buffer.from(exit.stderr).toString().trim() };
}

const failed = (path: string, { complaint }: Answer): HoldfastError =>
  new HoldfastError("io", `git failed in ${path}: ${complaint}`, { path });

/** The top of the work tree around `folder`, or null if there is none. A repository that git refuses is an error. */
export function* workTreeAround(folder: string): Op<string | null> {
  // A subject that is published from elsewhere needs no folder of its own.
  if (dirname(folder) !== folder && !(yield* exists(folder))) return yield* workTreeAround(dirname(folder));
  const answer = yield* git(folder, ["rev-parse", "--show-toplevel"]);
  if (answer.status === 0) return answer.text;
  if (/not a git repository \(or any|must be run in a work tree/.test(answer.complaint)) return null;
  throw failed(folder, answer);
}

/** The full id of each revision that names a commit. A revision must be one line. */
export function* commitsNamed(repo: string, revisions: readonly string[]): Op<Map<string, string>> {
  const input = revisions.map((revision) => `${revision}^{commit}\n`).join("");
  const answer = yield* git(repo, ["cat-file", "--batch-check=%(objectname)"], input);
  if (answer.status !== 0) throw failed(repo, answer);
  const lines = answer.text.split("\n");
  const pairs = revisions.map((revision, index) => [revision, lines[index] ?? ""] as const);
  return new Map(pairs.filter(([, id]) => /^[0-9a-f]+$/.test(id)));
}

/** For two full ids. A commit counts as its own ancestor. */
export function* isAncestor(repo: string, ancestor: string, commit: string): Op<boolean> {
  const answer = yield* git(repo, ["merge-base", "--is-ancestor", ancestor, commit]);
  if (answer.status !== 0 && answer.status !== 1) throw failed(repo, answer);
  return answer.status === 0;
}

/** Of distinct full ids, those that are no ancestor of another. */
export function* tipsOf(repo: string, ids: readonly string[]): Op<readonly string[]> {
  if (ids.length < 2) return ids;
  const answer = yield* git(repo, ["merge-base", "--independent", ...ids]);
  if (answer.status !== 0) throw failed(repo, answer);
  return answer.text.split("\n");
}

/** Those of the distinct full `ids` that are `commit` or an ancestor of it. */
export function* ancestorsAmong(repo: string, ids: readonly string[], commit: string): Op<readonly string[]> {
  for (let left = ids; ;) {
    // Any other tip is no ancestor, but it may hide more that are none.
    const strangers = (yield* tipsOf(repo, [...new Set([commit, ...left])])).filter((id) => id !== commit);
    const rest = left.filter((id) => !strangers.includes(id));
    if (rest.length === left.length) return left;
    left = rest;
  }
}
