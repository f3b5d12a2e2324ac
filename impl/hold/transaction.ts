/** Changing one ref through git: under our lock, on record, and durably. */
import type { Op } from "../../spec/syscalls.js";
import { syncFolder } from "../durable/folders.js";
import { holding, lockPathOf, openLock } from "../durable/lock.js";
import { inside } from "../durable/names.js";
import { openOwn, statOwn } from "../durable/own.js";
import { closing } from "../durable/steps.js";
import * as sys from "../sys/calls.js";
import { afterCommit, bestEffort, HoldfastError } from "../sys/errors.js";
import { awaitGitLocks, removeOurGitLocks } from "./git-locks.js";
import { git, GIT_REFUSES, gitFailed, syncingArguments } from "./git.js";
import { closeJournal, openJournal, readJournal, type Change, type Journal, type Lock } from "./journal.js";
import { listRepository, refFolders } from "./layout.js";
import { requireRefFiles } from "./repository.js";

/** How often a change is tried while rivals that ignore our lock keep getting in its way. */
export const ATTEMPTS = 4;
/** We do the waiting, so that a git of ours is never killed while another's lock lies in its path. */
const NO_WAITING = ["-c", "core.filesRefLockTimeout=0", "-c", "core.packedRefsTimeout=0"];

/** HOLD-9: git syncs no folder. It makes and removes the ones above a ref as it needs them. */
export function* syncChange(repo: string, { ref, to }: Change): Op<void> {
  // A delete also replaces `packed-refs`, from which a power cut could otherwise bring the mark back.
  for (const folder of [...refFolders({ repo, ref }), ...(to === null ? [repo] : [])]) {
    yield* syncFolder(folder, "ENOENT");
  }
}

/** HOLD-7: finishes what a dead writer, or a dead git, left. */
function* recover(lock: Lock, { change, unfinished, gaveUp, prepared }: Journal): Op<void> {
  if (change !== null && unfinished && !gaveUp) yield* removeOurGitLocks(lock.repo, change, prepared);
  // Otherwise a power cut could bring back git's locks without the journal that accounts for them.
  if (change !== null) yield* syncChange(lock.repo, change);
  yield* closeJournal(lock);
}

function* recoverThen<T>(lock: Lock, body: (lock: Lock) => Op<T>): Op<T> {
  const journal = yield* readJournal(lock);
  if (journal !== null) yield* recover(lock, journal);
  return yield* body(lock);
}

/** Whoever may write to the repository must be able to write the journal. */
function* shareLike(fd: number, repo: string): Op<void> {
  // With a second name it is some other file, which a user has put there.
  if ((yield* sys.fstat(fd)).links === 1) yield* sys.fchmod(fd, (yield* sys.stat(repo)).mode & 0o666);
}

/** Runs `body` as the only writer of ours in `repo`, with no git of ours alive and nothing left to recover. */
export function* withMarksLocked<T>(repo: string, body: (lock: Lock) => Op<T>): Op<T> {
  const path = lockPathOf(inside(repo, "hold"));
  const names = yield* listRepository(repo);
  yield* requireRefFiles(repo, names);
  if (!names.some((name) => inside(repo, name) === path)) {
    const created = yield* openLock(path, undefined, { path: repo, stat: yield* sys.stat(repo) });
    yield* closing(created, path, bestEffort(shareLike(created, repo)));
    // Otherwise a power cut could keep git's locks and lose the journal's name.
    yield* syncFolder(repo);
  }
  // HOLD-13: a stranger's journal would choose which of git's locks we remove.
  yield* statOwn(path);
  const fd = yield* openOwn(path, "append", 0o600);
  return yield* holding(fd, path, recoverThen({ repo, path, fd }, body));
}

function* acknowledge(lock: Lock, change: Change): Op<null> {
  yield* syncChange(lock.repo, change);
  yield* bestEffort(closeJournal(lock));
  return null;
}

/** Throws if git may have made the change. */
function* refusal(lock: Lock, status: number | null): Op<HoldfastError<"git-failed">> {
  const journal = yield* readJournal(lock);
  const error = gitFailed(lock.repo, "update-ref", journal?.said || (status === null ? "it was killed" : ""));
  if (journal === null) throw error;
  // We saw how git ended, which no hook's words can belie.
  yield* recover(lock, { ...journal, gaveUp: journal.gaveUp && status !== null });
  if (journal.prepared) throw error;
  return error;
}

/**
 * Makes `change` if the ref's value is `from`, or whatever its value if that is omitted. Returns null once it is
 * durable, or the reason why git changed nothing.
 */
export function* transact(lock: Lock, change: Change, from?: string): Op<HoldfastError<"git-failed"> | null> {
  const { repo, path, fd } = lock;
  const command = change.to === null ? ["delete", change.ref] : ["update", change.ref, change.to];
  // HOLD-4: with `from`, git changes the ref only if it still has that value.
  const stdin = Buffer.from(`start\n${[...command, ...(from ? [from] : [])].join(" ")}\nprepare\ncommit\n`);
  const args = [...(yield* syncingArguments("reference")), ...NO_WAITING, "update-ref", "--no-deref", "--stdin"];
  const log = { path, durable: yield* sys.durable() };
  yield* awaitGitLocks(repo, change);
  yield* openJournal(lock, change);
  // Commit point. Git inherits our lock, so that if we die, nobody takes its lock files for a dead git's.
  const { status } = yield* git(repo, args, { stdin, log, inherit: [fd] });
  const refused = yield* afterCommit(status === 0 ? acknowledge(lock, change) : refusal(lock, status));
  // Whoever killed git does not want it started again.
  if (refused !== null && status !== GIT_REFUSES) throw refused;
  return refused;
}
