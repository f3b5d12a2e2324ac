/** `rm` and `rmdir`. Node has one walk in JavaScript, and a later one from the C++ library for the synchronous form. */
import { Failure, type Kind } from "../../../spec/syscalls.js";
import type { DiskStat } from "../../disk/disk-call.js";
import { running } from "../guest.js";
import { newPromise } from "../promises.js";
import { optionsOf, pathOf, refuse, type Options } from "./arguments.js";
import { promised, type Form } from "./forms.js";
import { listing } from "./listing.js";
import { attempt, make, statOf, systemError, type FsWork } from "./system.js";
import { nodeHas } from "./traits.js";

const RETRIED = ["EBUSY", "EMFILE", "ENFILE", "ENOTEMPTY", "EPERM"];

function* removeEach(paths: readonly string[], form: Form): FsWork<void> {
  for (const path of paths) yield* removeTree(path, form);
}

/** Node removes all of a folder's names at once. Two at a time show that they have no order, and can be searched. */
function* removeAll(paths: readonly string[], form: Form): FsWork<void> {
  if (form === "sync" || paths.length < 2 || running().identity.inSuite) return yield* removeEach(paths, form);
  const half = paths.length >> 1;
  yield Promise.all([paths.slice(0, half), paths.slice(half)].map((part) => promised(() => removeEach(part, form))));
}

/** What a rival has removed meanwhile is no error. */
function* removeTree(path: string, form: Form, known?: DiskStat): FsWork<void> {
  const stat = known ?? (yield* statOf(path, false));
  if (stat instanceof Failure && stat.errno === "ENOENT") return;
  const name = !(stat instanceof Failure) && stat.kind === "folder" ? "rmdir" : "unlink";
  let reply = yield* attempt({ name, path });
  if (name === "rmdir" && reply?.errno === "ENOTEMPTY") {
    const names = yield* attempt<string[]>({ name: "readdir", path });
    if (names instanceof Failure && names.errno !== "ENOENT") throw systemError(names.errno, "scandir", path);
    yield* removeAll(names instanceof Failure ? [] : names.map((child) => `${path}/${child}`), form);
    reply = yield* attempt({ name, path });
  }
  if (reply && reply.errno !== "ENOENT") throw systemError(reply.errno, name, path);
}

/** As `std::filesystem::remove_all`, which stops at its first failure. */
function* emptyNatively(folder: string): FsWork<Failure | undefined> {
  const entries = yield* listing(folder);
  if (entries instanceof Failure) return entries;
  for (const [name, kind] of entries) {
    const failure = yield* removeNatively(`${folder}/${name}`, kind);
    if (failure) return failure;
  }
  return undefined;
}

function* removeNatively(path: string, kind: Kind): FsWork<Failure | undefined> {
  if (kind !== "folder") return yield* attempt({ name: "unlink", path });
  return (yield* emptyNatively(path)) ?? (yield* attempt({ name: "rmdir", path }));
}

function* removeOnce(path: string, form: Form, known: DiskStat | undefined): FsWork<void> {
  if (form !== "sync" || !nodeHas("nativeRm")) return yield* removeTree(path, form, known);
  const stat = known ?? (yield* statOf(path, false));
  const failure = stat instanceof Failure ? stat : yield* removeNatively(path, stat.kind);
  if (failure && failure.errno !== "ENOENT") throw systemError(failure.errno, "rm", path);
}

function* pause(ms: number, form: Form): FsWork<void> {
  const { clock, identity } = running();
  if (identity.inSuite || ms <= 0) return;
  if (form === "sync") clock.sleep(ms);
  else yield newPromise<void>((resolve) => clock.set(resolve, ms, false));
}

function* removeRetrying(path: string, form: Form, stat: DiskStat | undefined, options: Options): FsWork<void> {
  const { maxRetries = 0, retryDelay = 100 } = options;
  for (let tries = 0; ; tries++) {
    try {
      return yield* removeOnce(path, form, tries === 0 ? stat : undefined);
    } catch (error) {
      if (tries >= Number(maxRetries) || !RETRIED.includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    }
    yield* pause((tries + 1) * Number(retryDelay), form);
  }
}

export function* rm(given: unknown, how: unknown, form: Form): FsWork<void> {
  const [path, options] = [pathOf(given), optionsOf(how)];
  const stat = yield* statOf(path, false);
  if (stat instanceof Failure) {
    if (options["force"] && stat.errno === "ENOENT") return;
    // With both options, this form goes to its walk without a look of its own.
    if (form === "sync" && options["force"] && options["recursive"] && !nodeHas("nativeRm"))
      return yield* removeRetrying(path, form, undefined, options);
    throw systemError(stat.errno, "lstat", path);
  }
  if (stat.kind === "folder" && !options["recursive"]) {
    const error = new Error(`Path is a directory: rm returned EISDIR (is a directory) ${path}`);
    throw Object.assign(error, { code: "ERR_FS_EISDIR", errno: 21, syscall: "rm", path });
  }
  yield* removeRetrying(path, form, stat, options);
}

export function* rmdir(given: unknown, how: unknown, form: Form): FsWork<void> {
  const [path, options] = [pathOf(given), optionsOf(how)];
  const { recursive } = options;
  if (recursive !== undefined && nodeHas("rmdirNeverRecurses"))
    refuse(
      "ERR_INVALID_ARG_VALUE",
      `The property 'options.recursive' is no longer supported. Received ${String(recursive)}`,
    );
  const stat = recursive ? yield* make<DiskStat>({ name: "lstat", path }) : undefined;
  yield* stat?.kind === "folder" ? removeRetrying(path, form, stat, options) : make({ name: "rmdir", path });
}
