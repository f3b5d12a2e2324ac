/**
 * POLICY-16: the names that must lie beside a file are excluded from its repository. While a change is unfinished they
 * hold the whole file, which git may ignore today or tomorrow.
 */
import { basename, dirname, resolve } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { beside, inside } from "../../durable/names.js";
import { inOwnFolder, makeOwnFolder, mayLeadTo, readOwn } from "../../durable/own.js";
import { exists, readFile } from "../../durable/read.js";
import * as sys from "../../sys/calls.js";
import { DENIED, HoldfastError } from "../../sys/errors.js";
import { LINK_LIMIT } from "../installs/project.js";
import type { Warning } from "../notices.js";
import { append } from "./audit.js";

const EXCLUDE_LIMIT_BYTES = 8 * 1024 * 1024;
const POINTER_LIMIT_BYTES = 64 * 1024;

/** A repository's `info/exclude`, and the way from its top to a folder. */
interface Exclusions {
  readonly file: string;
  readonly prefix: string;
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

/** Without git, which may be missing or distrust the repository. */
function* exclusionsFor(folder: string, home: string | undefined, prefix = "", links = 0): Op<Exclusions | undefined> {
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
  if (folder === home || dirname(folder) === folder) return undefined;
  const found = yield* sys.lstat(folder, "ENOENT", "ENOTDIR", ...DENIED);
  if (typeof found !== "string" && found.kind === "symlink" && links < LINK_LIMIT)
    return yield* exclusionsFor(resolve(dirname(folder), yield* sys.readlink(folder)), home, prefix, links + 1);
  return yield* exclusionsFor(dirname(folder), home, `${basename(folder)}/${prefix}`, links);
}

function* exclude(path: string, home: string | undefined): Op<void> {
  const { file, prefix = "" } = (yield* exclusionsFor(dirname(path), home)) ?? {};
  // Git takes nothing from its own folder, where its hooks are.
  if (file === undefined || prefix.startsWith(".git/")) return;
  const line = `/${(prefix + basename(beside(path, ""))).replace(/[\\*?[]/g, "\\$&").replace(/[\r\n]/g, "?")}*`;
  if ((yield* sys.lstat(dirname(file), "ENOENT")) === "ENOENT") yield* makeOwnFolder(dirname(file));
  yield* inOwnFolder(dirname(file), undefined, function* () {
    const found = Buffer.from((yield* readOwn(file, EXCLUDE_LIMIT_BYTES))?.bytes ?? []).toString();
    if (!found.split(/\r?\n/).includes(line)) yield* append(file, [line]);
  });
}

/** POLICY-16: adds our names for `path` to the repository's own `info/exclude`. Call it before staging. */
export function* hideFromGit(path: string, home: string | undefined): Op<Warning[]> {
  try {
    yield* exclude(path, home);
    return [];
  } catch (error) {
    if (!(error instanceof HoldfastError) || error.code === "aborted") throw error;
    const advice = "add .holdfast.* to .gitignore";
    return [{ code: "git-sees-records", message: `git may take what is staged for ${path}: ${advice}` }];
  }
}
