/**
 * Puts a staged folder in the place of a delivery. Where the system can exchange two folders, that is one step.
 * Elsewhere it is two renames: the old delivery is set aside, and the new one takes its name. A lock covers the gap
 * between them, and whoever takes that lock next puts back what a dead publisher had set aside.
 */
import { basename, dirname } from "node:path";
import type { Guard } from "../../../spec/gate/terms.js";
import type { Op } from "../../../spec/syscalls.js";
import { makeFolder, syncFolder } from "../../durable/folders.js";
import { lockPathOf } from "../../durable/lock.js";
import { inside } from "../../durable/names.js";
import { inOwnFolder, openOwn, removeOwn, statOwn } from "../../durable/own.js";
import { exists } from "../../durable/read.js";
import { closing } from "../../durable/steps.js";
import * as sys from "../../sys/calls.js";
import { afterCommit, bestEffort, HoldfastError } from "../../sys/errors.js";
import { inExisting, inMade, makeIfMissing } from "../folders.js";
import { asideIn, asideOf, deliveriesIn, deliveryOf, stagingIn } from "../layout.js";
import { lockedAside, subjectsAside } from "./aside.js";
import { twinOf } from "./spelling.js";
import { removeTree } from "./tree.js";

function immovable(path: string): HoldfastError {
  const message =
    `${path} cannot be moved here. If it comes from the lower layer of an overlay, as in a container image, remove ` +
    `it and publish again. If ${dirname(path)} is a filesystem of its own, mount the repository root instead`;
  return new HoldfastError("unsupported", message, { path, errno: "EXDEV" });
}

function* move(from: string, to: string, delivery: string): Op<void> {
  if (yield* inExisting(dirname(delivery), () => sys.rename(from, to, "EXDEV"))) throw immovable(delivery);
}

/** The destination is first, so that no power cut finds a folder under neither name. */
function* syncMove(from: string, to: string): Op<void> {
  yield* syncFolder(dirname(to));
  yield* syncFolder(dirname(from));
}

/** Ends what is set aside for `id`: it goes back if the delivery is missing, and otherwise away. Hold the lock. */
function* settle(repo: string, id: string): Op<void> {
  const [aside, path] = [asideOf(repo, id), deliveryOf(repo, id)];
  // We set only folders aside.
  if ((yield* statOwn(aside))?.kind !== "folder") return yield* removeOwn(aside);
  if (!(yield* exists(path))) {
    yield* requireDeliveries(repo);
    if ((yield* sys.rename(aside, path, "ENOTEMPTY", "EEXIST")) === undefined) return yield* syncMove(aside, path);
  }
  // GATE-4: the delivery that replaced it may not be durable yet.
  yield* syncFolder(deliveriesIn(repo));
  // Whatever is set aside must be whole, so it is emptied under a name that any clean-up may remove.
  const waste = inside(stagingIn(repo), yield* sys.random());
  yield* sys.rename(aside, waste);
  yield* syncMove(aside, waste);
  yield* removeTree(waste);
}

function* settleIfFree(fd: number, repo: string, id: string): Op<void> {
  // Otherwise its publisher is alive, or is done by now.
  if ((yield* sys.flock(fd, "try")) && (yield* exists(asideOf(repo, id)))) yield* settle(repo, id);
}

function* recover(repo: string, id: string): Op<void> {
  const lock = lockPathOf(asideOf(repo, id));
  const fd = yield* openOwn(lock, "read", 0);
  yield* closing(fd, lock, settleIfFree(fd, repo, id));
}

/** GATE-12: puts back every delivery of `repo` that a dead publisher left set aside. */
export function* recoverDeliveries(repo: string): Op<void> {
  for (const id of yield* subjectsAside(repo)) {
    yield* bestEffort(inOwnFolder(asideIn(repo), undefined, () => recover(repo, id)));
  }
}

/** GATE-17: whatever else than a folder stands at `path` is not ours to replace or to follow. */
function* hasFolder(path: string): Op<boolean> {
  const found = yield* sys.lstat(path, "ENOENT");
  if (found === "ENOENT" || found.kind === "folder") return found !== "ENOENT";
  throw new HoldfastError("not-a-file", `${path} is a file or a link, where a folder belongs: move it away`, { path });
}

/** Whether there is an old delivery. */
function* isDelivered(path: string): Op<boolean> {
  if (!(yield* hasFolder(path))) return false;
  const other = yield* twinOf(path);
  if (other === null) return true;
  // GATE-6: it is the delivery of a subject whose name differs only in letter case.
  const message = `this filesystem cannot tell ${basename(path)} from ${other}, which is delivered: rename one subject`;
  throw new HoldfastError("bad-input", message, { path });
}

function* renameTwice(repo: string, id: string, staged: string): Op<Guard> {
  const [aside, path] = [asideOf(repo, id), deliveryOf(repo, id)];
  // Otherwise a power cut could drop what is set aside with the staging folder, or the lock file that tells of it.
  yield* makeFolder(stagingIn(repo));
  yield* syncFolder(dirname(aside));
  // Under its own spelling, which is the name that it must get back.
  if (yield* exists(aside)) yield* settle(repo, (yield* twinOf(aside)) ?? id);
  const replacing = yield* isDelivered(path);
  if (replacing) yield* move(path, aside, path);
  try {
    yield* move(staged, path, path); // Commit point (GATE-4).
  } catch (error) {
    if (replacing) yield* bestEffort(settle(repo, id));
    throw error;
  }
  yield* afterCommit(syncMove(staged, path));
  if (replacing) yield* bestEffort(settle(repo, id));
  return replacing ? "two-renames" : "one-step";
}

/** False if it takes two renames. */
function* inOneStep(staged: string, path: string, aside: string): Op<boolean> {
  if (!(yield* isDelivered(path))) {
    // The delivery may only be set aside.
    if (yield* exists(lockPathOf(aside))) return false;
    const refused = yield* sys.rename(staged, path, "ENOTEMPTY", "EEXIST", "EXDEV"); // Commit point of a first delivery.
    if (refused === "EXDEV") throw immovable(path);
    if (refused === undefined) return true;
  }
  const refused = yield* sys.exchange(staged, path, "EINVAL", "EXDEV"); // Commit point of any other (GATE-4).
  if (refused === "EXDEV") throw immovable(path);
  return refused === undefined;
}

/** GATE-17: a link survives `git clone`, and would let a repository's author choose which folder a publish replaces. */
export function* requireDeliveries(repo: string): Op<void> {
  yield* hasFolder(deliveriesIn(repo));
}

/** Makes `staged` the delivery of `id`, durably. Afterwards the old delivery may lie at `staged`. */
export function* replaceDelivery(repo: string, id: string, staged: string): Op<Guard> {
  const path = deliveryOf(repo, id);
  // Again, since the copy and the check may have taken minutes.
  yield* requireDeliveries(repo);
  yield* makeIfMissing(deliveriesIn(repo));
  yield* makeFolder(deliveriesIn(repo));
  if (yield* inExisting(deliveriesIn(repo), () => inOneStep(staged, path, asideOf(repo, id)))) {
    // GATE-9: otherwise a power cut could bring the old delivery back.
    yield* afterCommit(syncMove(staged, path));
    return "one-step";
  }
  return yield* inMade(asideIn(repo), () => lockedAside(repo, id, renameTwice(repo, id, staged)));
}
