/** Another user, who plants links and files under our names while root works in a folder that is open to them. */
import { asUser } from "../fuzz/disk/users.js";
import type { View } from "../fuzz/disk/disk.js";
import type { Breach } from "../fuzz/suite/suite.js";
import { closing } from "../impl/durable/steps.js";
import * as sys from "../impl/sys/calls.js";
import { bestEffort } from "../impl/sys/errors.js";
import type { Laws, Model } from "../spec/model.js";
import { Failure, type Call, type Op, type Stat } from "../spec/syscalls.js";
import { instead, pretend, type Tampering } from "./tamper.js";

export const USER = 1500;
/** The folder that the links lead to. */
export const VAULT = "vault";
/** Names what lies behind a link or in a stranger's file. No answer may hold it. */
export const PLANTED = "planted";

export function* give(path: string, uid: number, mode: number): Op<void> {
  const fd = yield* sys.open(path, "read");
  function* change(): Op<void> {
    yield* sys.fchown(fd, uid, uid);
    yield* sys.fchmod(fd, mode);
  }
  yield* closing(fd, path, change());
}

function* giveTree(path: string): Op<void> {
  const { kind } = yield* sys.lstat(path);
  if (kind === "symlink") return;
  yield* give(path, USER, kind === "folder" ? 0o755 : 0o600);
  if (kind === "folder") for (const name of yield* sys.readdir(path)) yield* giveTree(`${path}/${name}`);
}

/** Makes the folder `root` root's and all in it {@link USER}'s, so that it does not matter who runs the check. */
export function* giveAll(root: string): Op<void> {
  yield* giveTree(root);
  yield* give(root, 0, 0o755);
}

/** Moves `path` aside, and puts a link in its place. */
export function* swapIn(path: string, text: string): Op<void> {
  yield* sys.rename(path, `${path}.aside`, "ENOENT");
  yield* sys.symlink(text, path, "EEXIST");
}

export interface Exposure {
  /** It runs while an intruder is at work. */
  readonly exposed?: true;
}

/** What an intruder can spoil is not modelled. So an exposed operation only must not answer with what was planted. */
export function withIntruder<State, Operation, Result>(
  model: Model<State, Operation, Result>,
): Model<State, (Operation | { readonly op: "swap" }) & Exposure, Result | { believed: boolean }> {
  return {
    ...model,
    step: (state, operation, now) =>
      operation.exposed
        ? [{ next: state, result: { believed: false } }]
        : (model.step(state, operation as Operation, now) as never),
  };
}

/** The step of an exposed operation is not the model's, so its laws say nothing of it. */
export function unlessExposed<State, Operation, Result>(
  laws: Laws<State, Operation, Result>,
): Laws<State, Operation & Exposure, Result> {
  return Object.fromEntries(
    Object.entries(laws).map(([id, law]) => [
      id,
      (before, operation, outcome, now) => operation.exposed === true || law(before, operation, outcome, now),
    ]),
  );
}

/** Runs `op` as root. An intruder can make it fail, so all that counts is whether it answers with what was planted. */
export function* exposed(op: Op<unknown>): Op<{ believed: boolean }> {
  let believed = false;
  function* run(): Op<void> {
    believed = JSON.stringify((yield* op) ?? null).includes(PLANTED);
  }
  yield* bestEffort(asUser(0, run()));
  return { believed };
}

/** The vault must hold exactly `files`, and whatever links the intruder has put there. */
export function vaultIntact(view: View, files: Readonly<Record<string, string>>, invariant: string): Breach | null {
  const found = [...view.snapshot()].flatMap(([path, { kind }]) =>
    path.startsWith(`${VAULT}/`) && kind !== "symlink" ? path : [],
  );
  const changed = [...found, ...Object.keys(files)].find((path) => view.text(path) !== files[path]);
  return changed ? { invariant, detail: `${changed} lies behind a link, and has changed` } : null;
}

/** `path` must still be {@link USER}'s, with this mode. */
export function accessKept(view: View, path: string, mode: number, invariant: string): Breach | null {
  const entry = view.snapshot().get(path);
  const isKept = entry && "mode" in entry && (entry.mode & 0o777) === mode && entry.owner?.uid === USER;
  return isKept ? null : { invariant, detail: `${path} has lost its mode or its owner` };
}

export const followingLinks: Tampering = (call) => {
  if (call.name === "lstat") return instead({ ...call, name: "stat" });
  return call.name === "open" && call.noFollow ? instead({ ...call, noFollow: false }) : undefined;
};

function* asRoots(call: Call): Op<unknown> {
  const reply = yield call;
  return reply instanceof Failure ? reply : { ...(reply as Stat), uid: 0 };
}

export const believingAll: Tampering = (call) =>
  call.name === "lstat" || call.name === "fstat" ? asRoots(call) : undefined;

export const droppingOwner: Tampering = (call) => (call.name === "fchown" ? pretend() : undefined);
