/** Folders and lock files that one user makes for others: under `sudo`, and in a folder that a team shares. */
import { giveToFolderOwner, makeFolder, makeSubfolder } from "../../../impl/durable/folders.js";
import { isLocked, locked, openLock } from "../../../impl/durable/lock.js";
import * as sys from "../../../impl/sys/calls.js";
import type { Op, Stat } from "../../../spec/syscalls.js";
import { amending, answering, failing, interrupted, put } from "../../examples/arrange.js";
import type { Examples } from "../../examples/examples.js";
import { expect, fails, gives, hasMode, lists, makes } from "../../examples/expect.js";
import { tamper } from "../../tamper.js";
import { replying } from "../systems.js";
import { asUser } from "./support.js";

const ROOT = { uid: 0, gid: 0 };
const USER = { uid: 20, gid: 30 };
const GIVEN = ["20:30"];

interface Situation {
  /** Who we are. The default is root. */
  readonly uid?: number;
  /** What the folder above is like, and what we have made in it. */
  readonly above?: Partial<Stat>;
  readonly made?: Partial<Stat>;
}

/** The owners and modes that `op` sets. It hears of no refusal, so the check need not run as root. */
function* changesBy(op: Op<unknown>, { uid = 0, above = {}, made = {} }: Situation = {}): Op<string[]> {
  const changes: string[] = [];
  const seeing = amending(amending(asUser(uid, op), "stat", { ...USER, ...above }), "fstat", { ...ROOT, ...made });
  yield* tamper(seeing, (call) => {
    if (call.name === "fchown") changes.push(`${call.uid}:${call.gid}`);
    else if (call.name === "fchmod") changes.push(call.mode.toString(8));
    else return undefined;
    return replying(call, () => undefined);
  });
  return changes;
}

function* makingLock(path: string): Op<void> {
  yield* sys.close(yield* openLock(path));
}

function* makingFile(path: string): Op<void> {
  const fd = yield* sys.create(path, "create-new", 0o644);
  try {
    yield* giveToFolderOwner(fd, path);
  } finally {
    yield* sys.close(fd);
  }
}

type Case = readonly [Situation, changes: readonly string[]];

function* trying(prefix: string, make: (path: string) => Op<unknown>, cases: readonly Case[]): Op<void> {
  for (const [index, [situation, changes]] of cases.entries()) {
    expect(`what is set in ${JSON.stringify(situation)}`, yield* changesBy(make(prefix + index), situation), changes);
  }
}

const UNDER_SUDO: readonly Case[] = [
  [{}, GIVEN],
  [{ uid: 10 }, []],
  [{ above: ROOT }, []],
  [{ made: { inode: "another's" } }, []],
];
const MEMBER = { uid: 10, gid: 10, mode: 0o600 };

export const owners: Examples = {
  "folders made under sudo": {
    invariant: "FILES-9",
    *run(root) {
      yield* trying(`${root}/a`, makeFolder, UNDER_SUDO);
      yield* trying(`${root}/b`, makeSubfolder, [...UNDER_SUDO, [{ above: { mode: 0o1777 } }, []]]);
      yield* trying(`${root}/c`, makingFile, [...UNDER_SUDO, [{ made: { links: 2 } }, []], [{ made: USER }, []]]);
      yield* gives(changesBy(makeFolder(`${root}/d/e`)), [...GIVEN, ...GIVEN]);
      for (const make of [makeFolder, makeSubfolder] as ((path: string) => Op<unknown>)[]) {
        const folder = `${root}/${make.name}`;
        yield* gives(changesBy(interrupted(make(folder), "mkdir", sys.mkdir(folder, 0o777))), []);
        yield* gives(changesBy(interrupted(make(`${folder}2`), "open 2", put(`${folder}2/planted`, ""))), []);
        yield* gives(changesBy(failing(make(`${folder}3`), "fchown")), []);
      }
      yield* gives(makeSubfolder(`${root}/none/a`), false);
      yield* gives(makeSubfolder(`${root}/d`), true);
    },
  },
  "lock files in shared folders": {
    invariant: "FILES-4",
    *run(root) {
      yield* gives(isLocked(`${root}/none/f`), false);
      yield* lists(root, []);
      yield* gives(locked(`${root}/f`, isLocked(`${root}/f`)), true);
      yield* fails(answering(locked(`${root}/f`, isLocked(`${root}/f`)), "flock", false), "busy");
      yield* trying(`${root}/a`, makingLock, [
        [{}, GIVEN],
        [{ above: ROOT }, []],
        [{ made: MEMBER }, []],
        [{ made: MEMBER, above: { mode: 0o775 } }, ["640", "10:30"]],
        [{ made: { ...MEMBER, mode: 0o644 }, above: { mode: 0o775 } }, []],
        [{ made: { ...MEMBER, gid: USER.gid }, above: { mode: 0o777 } }, ["644"]],
      ]);
      yield* changesBy(failing(makingLock(`${root}/b`), "fchown", "EPERM"));
      yield* interrupted(makingLock(`${root}/c`), "stat", put(`${root}/c`, ""));
      yield* makes(makeFolder(`${root}/d/e`, 0o700), "mkdir d", "fsync example", "mkdir e", "fsync d");
      for (const folder of ["d", "d/e"]) yield* hasMode(`${root}/${folder}`, 0o700);
    },
  },
};
