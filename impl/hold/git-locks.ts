/** Git's own lock files: waiting for another program's, and removing those of our dead git. */
import type { Op } from "../../spec/syscalls.js";
import { syncFolder } from "../durable/folders.js";
import { inside } from "../durable/names.js";
import { exists, readFile } from "../durable/read.js";
import * as sys from "../sys/calls.js";
import { HoldfastError } from "../sys/errors.js";
import { textOf } from "./git.js";
import type { Change } from "./journal.js";

/** How long git itself waits for `packed-refs.lock` before it suspects a crash. */
const PATIENCE_MS = 1000;
const PAUSES_MS = [0.02, 0.18, 0.8].map((share) => share * PATIENCE_MS);
const LOCK_LIMIT_BYTES = 1024;

const refLock = (repo: string, ref: string): string => inside(repo, `${ref}.lock`);
/** What a delete also makes, even for a ref that is not packed. The lock is last, since it guards the other. */
const packedLocks = (repo: string): string[] => [inside(repo, "packed-refs.new"), inside(repo, "packed-refs.lock")];

function* firstPresent(paths: readonly string[]): Op<string | null> {
  for (const path of paths) if (yield* exists(path)) return path;
  return null;
}

/** HOLD-8: returns once none of the lock files that `change` needs is there, so that none predates the journal. */
export function* awaitGitLocks(repo: string, { ref, to }: Change): Op<void> {
  const paths = [refLock(repo, ref), ...(to === null ? packedLocks(repo).reverse() : [])];
  for (let waits = 0; ; waits++) {
    const path = yield* firstPresent(paths);
    if (path === null) return;
    const pause = PAUSES_MS[waits];
    if (pause === undefined) {
      const message = `${path} is a git lock that we cannot show to be ours: if no git is running there, remove it`;
      throw new HoldfastError("busy", message, { path });
    }
    yield* sys.sleep(pause);
  }
}

/** Null if there is no such file, or it is a `packed-refs.lock` with content, which git's never has. */
function* inodeOf(path: string): Op<string | null> {
  const stat = yield* sys.lstat(path, "ENOENT");
  return stat === "ENOENT" || (stat.size > 0 && path.endsWith("/packed-refs.lock")) ? null : stat.inode;
}

function* removeIfStill(path: string, inode: string): Op<void> {
  if ((yield* inodeOf(path)) === inode) yield* sys.unlink(path);
}

/** A power cut may leave zeros in place of what git had written and not yet synced. */
const isPartOf = (whole: string, content: string): boolean =>
  content.length <= whole.length && [...content].every((letter, at) => letter === whole[at] || letter === "\0");

/** HOLD-7, HOLD-8: removes what a git of ours left when it was cut short in `change`. Call it holding our lock. */
export function* removeOurGitLocks(repo: string, { ref, to }: Change, prepared: boolean): Op<void> {
  const path = refLock(repo, ref);
  const file = yield* readFile(path, LOCK_LIMIT_BYTES);
  const content = file && textOf(file.bytes);
  const whole = to === null ? "" : `${to}\n`;
  // Nobody else had a reason to write this value.
  if (to !== null && content === whole) return yield* sys.unlink(path);

  const fits = content !== null && (prepared ? content === whole : isPartOf(whole, content));
  const packed = new Map<string, string>();
  // Git takes the ref's lock first, so without that one it never reached these.
  for (const each of to === null && (fits || prepared) ? packedLocks(repo) : []) {
    const inode = yield* inodeOf(each);
    if (inode !== null) packed.set(each, inode);
  }
  if (!fits && packed.size === 0) return;

  // These files name no owner. Ours may have died just short of one, which a live git has taken since.
  yield* sys.sleep(PATIENCE_MS);
  for (const [each, inode] of packed) yield* removeIfStill(each, inode);
  if (file === null || !fits) return;
  // The ref's lock is the evidence for the others, so a power cut must not bring them back without it.
  if (to === null) yield* syncFolder(repo);
  yield* removeIfStill(path, file.stat.inode);
}
