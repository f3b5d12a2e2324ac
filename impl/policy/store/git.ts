/**
 * POLICY-16: where git ignores a file, it must ignore our records too. A ledger has the policy's values, which a
 * variable may have given a token, and a staged file or a conflict has the whole file.
 */
import { basename, dirname, isAbsolute } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { recordPath } from "../../durable/journal.js";
import { beside, inside } from "../../durable/names.js";
import { inOwnFolder, makeOwnFolder, readOwn } from "../../durable/own.js";
import * as sys from "../../sys/calls.js";
import { bestEffort, DENIED } from "../../sys/errors.js";
import { GIT_ENVIRONMENT } from "../../sys/git-environment.js";
import type { Warning } from "../notices.js";
import { append } from "./audit.js";

const EXCLUDE_LIMIT_BYTES = 8 * 1024 * 1024;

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

function* isIgnored(path: string): Op<boolean> {
  return Boolean((yield* git(dirname(path), "check-ignore", "--", `./${basename(path)}`))?.length);
}

/** Adds our names for `path` to the repository's `info/exclude`, which is no part of what it shares. */
function* exclude(path: string): Op<void> {
  const [where, prefix = ""] =
    (yield* git(dirname(path), "rev-parse", "--git-path", "info/exclude", "--show-prefix")) ?? [];
  if (where === undefined) return;
  const file = isAbsolute(where) ? where : inside(dirname(path), where);
  const line = `/${(prefix + basename(beside(path, ""))).replace(/[\\*?[]/g, "\\$&").replace(/[\r\n]/g, "?")}*`;
  function* add(): Op<void> {
    const found = Buffer.from((yield* readOwn(file, EXCLUDE_LIMIT_BYTES))?.bytes ?? []).toString();
    if (!found.split(/\r?\n/).includes(line)) yield* append(file, [line]);
  }
  if ((yield* sys.lstat(dirname(file), "ENOENT")) === "ENOENT") yield* makeOwnFolder(dirname(file));
  yield* inOwnFolder(dirname(file), undefined, add);
}

/** Call it before any record of `path` is written. It gives a warning where git still takes them. */
export function* hideFromGit(path: string, home: string | undefined): Op<Warning | undefined> {
  if (!(yield* mayBeInRepository(dirname(path), home)) || !(yield* isIgnored(path))) return undefined;
  yield* bestEffort(exclude(path));
  if (yield* isIgnored(recordPath(path))) return undefined;
  const advice = "add .holdfast.* to .gitignore, and run git rm --cached on it if it is tracked";
  return { code: "git-sees-records", message: `git ignores ${path}, but not ${recordPath(path)}: ${advice}` };
}
