/**
 * POLICY-16: where git ignores a file, it must ignore our records too. A ledger has the policy's values, which a
 * variable may have given a token, and a staged file or a conflict has the whole file.
 */
import { basename, dirname, isAbsolute, resolve } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { recordPath } from "../../durable/journal.js";
import { beside, inside } from "../../durable/names.js";
import { inOwnFolder, makeOwnFolder, mayLeadTo, readOwn } from "../../durable/own.js";
import { exists, readFile } from "../../durable/read.js";
import * as sys from "../../sys/calls.js";
import { DENIED, HoldfastError } from "../../sys/errors.js";
import { GIT_ENVIRONMENT } from "../../sys/git-environment.js";
import { LINK_LIMIT } from "../installs/project.js";
import type { Job } from "../job.js";
import type { Warning } from "../notices.js";
import { append } from "./audit.js";

const EXCLUDE_LIMIT_BYTES = 8 * 1024 * 1024;
const POINTER_LIMIT_BYTES = 64 * 1024;

/** Spares most merges the start of a program. Behind a link to a folder, only git can tell. */
function* mayBeInRepository(folder: string, home: string | undefined): Op<boolean> {
  if (typeof (yield* sys.lstat(inside(folder, ".git"), "ENOENT", "ENOTDIR", ...DENIED)) !== "string") return true;
  if (folder === home || dirname(folder) === folder) return false;
  const entry = yield* sys.lstat(folder, "ENOENT", "ENOTDIR", ...DENIED);
  return (typeof entry !== "string" && entry.kind === "symlink") || (yield* mayBeInRepository(dirname(folder), home));
}

/** The lines that git prints, or undefined if it is missing or fails. */
function* git(cwd: string, ...args: string[]): Op<string[] | undefined> {
  // A repository's own settings must not name a program for us to run.
  const program = { command: "git", args: ["-c", "core.fsmonitor=false", ...args], cwd, env: GIT_ENVIRONMENT };
  const exit = yield* sys.run({ ...program, timeoutMs: 10_000 }, "ENOENT", "ETIMEDOUT", ...DENIED);
  if (typeof exit === "string" || ![0, 1].includes(exit.status ?? -1)) return undefined;
  return Buffer.from(exit.stdout).toString().split("\n").slice(0, -1);
}

/** Undefined where git gives no answer, as in a repository of another user's. */
function* isIgnored(path: string): Op<boolean | undefined> {
  const lines = yield* git(dirname(path), "check-ignore", "--", `./${basename(path)}`);
  return lines && lines.length > 0;
}

function* isTracked(path: string): Op<boolean> {
  return Boolean((yield* git(dirname(path), "--literal-pathspecs", "ls-files", "--", basename(path)))?.length);
}

/** A repository's `info/exclude`, and the way from its top to a folder. */
interface Exclusions {
  readonly file: string;
  readonly prefix: string;
}

function* exclusionsByGit(folder: string): Op<Exclusions | undefined> {
  const [where, prefix = ""] = (yield* git(folder, "rev-parse", "--git-path", "info/exclude", "--show-prefix")) ?? [];
  return where === undefined ? undefined : { file: isAbsolute(where) ? where : inside(folder, where), prefix };
}

/** The folder that `file` names, as the `.git` and `commondir` of a worktree do. */
function* pointedAt(file: string): Op<string | undefined> {
  const found = yield* readFile(file, POINTER_LIMIT_BYTES);
  const path =
    found &&
    Buffer.from(found.bytes)
      .toString()
      .replace(/^gitdir: |\s+$/g, "");
  return path ? resolve(dirname(file), path) : undefined;
}

/** Without git, so that no setting of a repository which it distrusts is read. */
function* exclusionsByHand(folder: string, prefix = "", links = 0): Op<Exclusions | undefined> {
  const marker = inside(folder, ".git");
  const entry = yield* sys.lstat(marker, "ENOENT", "ENOTDIR", ...DENIED);
  if (typeof entry !== "string") {
    const own = entry.kind === "file" ? yield* pointedAt(marker) : marker;
    const common = own && ((yield* pointedAt(inside(own, "commondir"))) ?? own);
    // POLICY-12: a user's pointer must not choose a folder of somebody else's for root to write in.
    const isRepository =
      common && (yield* exists(inside(common, "HEAD"))) && (yield* mayLeadTo(entry, inside(common, "HEAD")));
    return isRepository ? { file: inside(common, "info/exclude"), prefix } : undefined;
  }
  const found = yield* sys.lstat(folder, "ENOENT", "ENOTDIR", ...DENIED);
  if (typeof found !== "string" && found.kind === "symlink" && links < LINK_LIMIT)
    return yield* exclusionsByHand(resolve(dirname(folder), yield* sys.readlink(folder)), prefix, links + 1);
  if (dirname(folder) === folder) return undefined;
  return yield* exclusionsByHand(dirname(folder), `${basename(folder)}/${prefix}`, links);
}

/** Adds our names for `path` to the repository's `info/exclude`, which is no part of what it shares. False if that fails. */
function* exclude(path: string, finding: Op<Exclusions | undefined>): Op<boolean> {
  try {
    const { file, prefix = "" } = (yield* finding) ?? {};
    if (file === undefined) return true;
    const line = `/${(prefix + basename(beside(path, ""))).replace(/[\\*?[]/g, "\\$&").replace(/[\r\n]/g, "?")}*`;
    if ((yield* sys.lstat(dirname(file), "ENOENT")) === "ENOENT") yield* makeOwnFolder(dirname(file));
    return yield* inOwnFolder(dirname(file), false, function* () {
      const found = Buffer.from((yield* readOwn(file, EXCLUDE_LIMIT_BYTES))?.bytes ?? []).toString();
      if (!found.split(/\r?\n/).includes(line)) yield* append(file, [line]);
      return true;
    });
  } catch (error) {
    if (error instanceof HoldfastError && error.code !== "aborted") return false;
    throw error;
  }
}

/** Under `sudo`, git does not read the patterns that the user keeps in their home folder. */
function* isAnothers(folder: string): Op<boolean> {
  const found = yield* sys.stat(folder, "ENOENT");
  return found !== "ENOENT" && (yield* sys.can("permissions")) && found.uid !== (yield* sys.user());
}

/**
 * Call it before any record of `path` is written, and once the install is done, since that may have changed what git
 * ignores. It gives a warning where git still takes the records.
 */
export function* hideFromGit(
  path: string,
  { home, mayBeSecret }: Pick<Job, "home" | "mayBeSecret">,
): Op<Warning | undefined> {
  const [folder, ledger] = [dirname(path), recordPath(path)];
  if (!(yield* mayBeInRepository(folder, home))) return undefined;
  const ignored = yield* isIgnored(path);
  const advice = "add .holdfast.* to .gitignore, and run git rm --cached on it if it is tracked";
  if (ignored === undefined) {
    if (yield* exclude(path, exclusionsByHand(folder))) return undefined;
    return { code: "git-sees-records", message: `git may ignore ${path}, and ${ledger} cannot be excluded: ${advice}` };
  }
  // A file with a token is often ignored only after the install.
  const mayBeIgnored = ignored || ((mayBeSecret || (yield* isAnothers(folder))) && !(yield* isTracked(path)));
  if (!mayBeIgnored) return undefined;
  yield* exclude(path, exclusionsByGit(folder));
  if (!ignored || (yield* isIgnored(ledger))) return undefined;
  return { code: "git-sees-records", message: `git ignores ${path}, but not ${ledger}: ${advice}` };
}
