/** FILES-10: folders that several users can write in, and what a stranger does there. */
import type { View } from "../../fuzz/disk/disk.js";
import { asUser, FIRST_MEMBER, TEAM } from "../../fuzz/disk/users.js";
import type { Breach } from "../../fuzz/suite/suite.js";
import { sha256 } from "../../impl/durable/names.js";
import { stageAt } from "../../impl/durable/write.js";
import * as sys from "../../impl/sys/calls.js";
import { bestEffort, HoldfastError } from "../../impl/sys/errors.js";
import type { Result } from "../../model/files.js";
import type { Op } from "../../spec/syscalls.js";
import { FILE, own, textOf } from "./contents.js";

export const OWNER = 1000;
export const STRANGER = 1500;
const PLANTED = "planted";

/** What a link under one of our names leads to. */
export const BAIT = "bait/.holdfast.data.json.tmp-0123456789abcdef";

/** Its presence tells the suite that the folder is sticky. */
export const STICKY_MARK = "sticky";

/** The user that a command names. Each actor is another member of the team. */
export function userNamed(name: string, actor: string): number | undefined {
  return { root: 0, owner: OWNER, member: FIRST_MEMBER + (actor.charCodeAt(0) % 2) }[name];
}

function* give(path: string, uid: number, gid: number, mode: number): Op<void> {
  const fd = yield* sys.open(path, "read");
  yield* sys.fchown(fd, uid, gid);
  yield* sys.fchmod(fd, mode);
  yield* sys.close(fd);
}

export function* makeSticky(root: string): Op<void> {
  yield* give(`${root}/state`, 0, 0, 0o1777);
  yield* give(`${root}/${FILE}`, 0, 0, 0o600);
}

export function* makeUsersOwn(root: string): Op<void> {
  yield* give(`${root}/state`, OWNER, OWNER, 0o755);
  yield* give(`${root}/${FILE}`, OWNER, OWNER, 0o644);
}

export function* makeTeams(root: string): Op<void> {
  yield* give(`${root}/state`, 0, TEAM, 0o2770);
  yield* give(`${root}/${FILE}`, FIRST_MEMBER, TEAM, 0o660);
}

/** Gives a refusal in place of the error of a name that somebody else has taken. */
export function* unlessTaken(op: Op<Result>): Op<Result> {
  try {
    return yield* op;
  } catch (error) {
    if (!(error instanceof HoldfastError) || error.applied !== "no") throw error;
    if (error.code === "untrusted" || /^E(EXIST|PERM|ACCES)$/.test(error.errno ?? "")) return { refused: true };
    throw error;
  }
}

/** What an update leaves when it dies over a save. */
export const FORGERIES = ["intent", "swap", "new", "conflict-1"] as const;
export type Forgery = (typeof FORGERIES)[number];

function* forge(root: string, suffixes: readonly Forgery[]): Op<void> {
  const [base, next] = ["other", "s"].map((content) => sha256(textOf(content)).slice(0, 26));
  yield* sys.symlink("../bait", `${root}/state/.holdfast.staging`, "EEXIST");
  for (const suffix of suffixes) {
    const path = `${root}/${own(suffix)}`;
    if (suffix === "intent") yield* sys.symlink(`1-${base}-${next}`, path, "EEXIST");
    else yield* stageAt(path, Buffer.from(textOf(`${PLANTED} as ${suffix}`)));
  }
}

/** The stranger links the staging folder elsewhere, and makes every forgery, or `only` one. */
export function* plant(root: string, only?: Forgery): Op<Result> {
  yield* asUser(STRANGER, bestEffort(forge(root, only ? [only] : FORGERIES)));
  return { refused: true };
}

export function* makePlanted(root: string): Op<void> {
  yield* makeSticky(root);
  yield* plant(root);
}

/** Nothing of the stranger's is believed or followed, and the stranger cannot hold the private file's lock. */
export function intrusion(view: View): Breach | null {
  const breach = (detail: string): Breach => ({ invariant: "FILES-10", detail });
  for (const path of view.snapshot().keys()) {
    const suffix = FORGERIES.find((one) => view.text(path)?.includes(`${PLANTED} as ${one}`));
    if (suffix && path !== own(suffix)) return breach(`${path} holds what a stranger planted`);
  }
  if (view.text(BAIT) === null) return breach(`${BAIT} was removed through a link`);
  const lock = view.snapshot().get(own("lock"));
  return lock?.kind === "file" && lock.mode & 0o066 ? breach("anybody can open the lock of a private file") : null;
}
