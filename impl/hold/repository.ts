/** What a repository must be like before we work in it: trusted by git, with its refs in files, and no twin of ours. */
import { basename, dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { inside } from "../durable/names.js";
import { exists, readFile } from "../durable/read.js";
import { folded, otherSpellingOf } from "../durable/spelling.js";
import * as sys from "../sys/calls.js";
import { badInput, HoldfastError } from "../sys/errors.js";
import { git, gitFailed, searchingGit, textOf } from "./git.js";
import { listRepository, refsOf, type Place } from "./layout.js";

const CONFIG_LIMIT_BYTES = 64 * 1024 * 1024;

/**
 * HOLD-10: another user's repository can make git run that user's hooks with our rights. Git refuses one only when it
 * finds the repository by itself, so we let it search once, and `safe.directory` and `sudo` count as they do for git.
 */
export function* requireTrusted(repo: string): Op<void> {
  const stat = yield* sys.stat(repo, "ENOENT", "ENOTDIR");
  if (typeof stat === "string" || stat.uid === (yield* sys.user())) return;
  yield* listRepository(repo);
  // `safe.directory` may name the work tree or its `.git` folder. The work tree is last, so its advice is quoted.
  const searches = [[repo, "."], ...(basename(repo) === ".git" ? [[dirname(repo), ".git"]] : [])];
  let said = "";
  for (const [cwd = repo, found] of searches) {
    const { stdout, stderr } = yield* searchingGit(cwd, ["-c", "safe.bareRepository=all", "rev-parse", "--git-dir"]);
    if (textOf(stdout).trim() === found) return;
    said = textOf(stderr) || "it belongs to another user, and git finds another repository from there";
  }
  throw gitFailed(repo, "rev-parse", said);
}

function* refStorageOf(repo: string): Op<string> {
  const config = yield* readFile(inside(repo, "config"), CONFIG_LIMIT_BYTES);
  // Git takes extensions from this file alone, so most repositories need no process to tell.
  if (config === null || !/refstorage/i.test(textOf(config.bytes))) return "files";
  const { status, stdout, stderr } = yield* git(repo, ["config", "--file", "config", "--get", "extensions.refStorage"]);
  if (status !== 0 && status !== 1) throw gitFailed(repo, "config", textOf(stderr));
  return status === 0 ? textOf(stdout).trim() : "files";
}

/** HOLD-7, HOLD-9: we can sync and recover only refs that are files under `refs`. `names` lists the repository. */
export function* requireRefFiles(repo: string, names: readonly string[]): Op<void> {
  const storage = names.includes("reftable") ? "reftable" : yield* refStorageOf(repo);
  if (storage === "files") return;
  const problem =
    storage === "reftable"
      ? "in the reftable format: convert it with git refs migrate --ref-format=files"
      : `at ${JSON.stringify(storage)}, by extensions.refStorage: use a repository that keeps them in its own refs folder`;
  throw new HoldfastError("unsupported", `${repo} keeps its refs ${problem}`, { path: repo });
}

/** Every repository has `HEAD`, so only a filesystem that ignores letter case finds it by another spelling. */
export const ignoresCase = (repo: string): Op<boolean> => exists(inside(repo, "hEAD"));

export const twinError = (ours: string, theirs: string): HoldfastError =>
  badInput(`this filesystem cannot tell ${ours} from ${theirs}, which is in use: choose a name that differs by more`);

/** HOLD-11: where letter case is ignored, the file of `bob` is the file of `Bob`. Call it holding our lock. */
export function* requireNoTwin(place: Place): Op<void> {
  const { repo, ref } = place;
  if (!(yield* ignoresCase(repo))) return;
  const parts = ref.split("/");
  for (let count = 2; count <= parts.length; count++) {
    const other = yield* otherSpellingOf(inside(repo, parts.slice(0, count).join("/")));
    if (other !== null) throw twinError(ref, [...parts.slice(0, count - 1), other].join("/"));
  }
  // A packed twin has no file, and ours would hide it from git.
  const { status, stdout, stderr } = yield* git(repo, ["for-each-ref", "--format=%(refname)"]);
  if (status !== 0) throw gitFailed(repo, "for-each-ref", textOf(stderr));
  const ours = refsOf(place);
  const wanted = ours.map(folded);
  const twin = textOf(stdout)
    .split("\n")
    .find((name) => !ours.includes(name) && wanted.includes(folded(name)));
  if (twin !== undefined) throw twinError(ref, twin);
}
