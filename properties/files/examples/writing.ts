/** A plain write among leftovers, rivals that keep overtaking it, and filesystems that misbehave. */
import { EPOCH_MS } from "../../../fuzz/suite/suite.js";
import { makeFolder } from "../../../impl/durable/folders.js";
import { cleanUpStaged } from "../../../impl/durable/staging.js";
import { stageAt } from "../../../impl/durable/write.js";
import { writeRequest } from "../../../impl/files/requests.js";
import * as sys from "../../../impl/sys/calls.js";
import { LEASE_LIMIT_MS, WRITE_ATTEMPT_LIMIT } from "../../../spec/files.js";
import { Failure, type Call, type Op } from "../../../spec/syscalls.js";
import {
  amending,
  answering,
  failing,
  failingAfter,
  interrupted,
  put,
  replacing,
  whileLocked,
} from "../../examples/arrange.js";
import type { Examples } from "../../examples/examples.js";
import { avoids, expect, fails, holds, lists, makes, makesExactly } from "../../examples/expect.js";
import { opOf } from "../perform.js";
import { asUser, own, save, write } from "./support.js";

const SUBFOLDER = ".holdfast.staging";
const COMMIT = "rename .tmp-* → */f";
const staged = (digit: number, until?: number): string =>
  own(`tmp-${String(digit).repeat(16)}${until === undefined ? "" : `-${EPOCH_MS + until}`}`);
const inLargeFolder = <T>(op: Op<T>, mode = 0o755): Op<T> => amending(op, "stat", { size: 2 ** 20, mode });
const onWindows = <T>(op: Op<T>): Op<T> => answering(op, "can replaceOpenFiles", false, Infinity);

function writeStream(path: string, ...parts: Uint8Array[]): Op<void> {
  return opOf(writeRequest(path, () => sys.invoke(() => parts.shift() ?? null), {}));
}

/** Another write's clean-up removes the staged file so many times, each after `ms`. Gives the leases that it had. */
function* overtaken(op: Op<unknown>, times: number, ms = 0): Op<number[]> {
  const leases: number[] = [];
  function* removingFirst(call: Call): Op<unknown> {
    const { path } = call as Call<"rename">;
    const [, until] = /\.tmp-\w+-(\d+)$/.exec(path) ?? [];
    if (until) leases.push(Number(until) - (yield* sys.now()));
    yield* sys.sleep(ms);
    yield* sys.unlink(path);
    return yield call;
  }
  yield* replacing(op, COMMIT, removingFirst, times);
  return leases;
}

export const writing: Examples = {
  "leases, and files that only look staged": {
    invariant: "FILES-5",
    files: Object.fromEntries(
      [
        ...[staged(1), staged(2, 0), staged(3, 1), staged(4, LEASE_LIMIT_MS), staged(5, LEASE_LIMIT_MS + 1)],
        ...[`${SUBFOLDER}/${staged(6)}`, `${SUBFOLDER}/${staged(7).replace(".f.", ".g.")}`],
        ...[own("overflow/.holdfast.0123456789abcdef"), own("overflow/notes"), own("tmp"), own("tmp-notes")],
        ...[own("conflict-1"), own("ledger"), own("new"), own("swap")],
      ].map((name) => [name, ""]),
    ),
    *run(root) {
      const kept = ["conflict-1", "ledger", "new", "overflow", "swap", "tmp", "tmp-notes"].map(own);
      yield* whileLocked(`${root}/${own("tmp")}`, "read", write(`${root}/f`));
      yield* lists(root, [...kept, staged(3, 1), staged(4, LEASE_LIMIT_MS), SUBFOLDER, "f"].sort());
      yield* lists(`${root}/${SUBFOLDER}`, [/\.g\./]);
      yield* lists(`${root}/${own("overflow")}`, ["notes"]);
      yield* interrupted(write(`${root}/f`), "flock", save(`${root}/${own("tmp")}`, ""));
      yield* failing(write(`${root}/f`), "open .tmp", "EACCES");
      yield* holds(`${root}/${own("tmp")}`, "");
      yield* put(`${root}/${staged(1)}`, "");
      yield* cleanUpStaged(`${root}/f`);
      for (const name of [own("tmp"), staged(1)]) yield* holds(`${root}/${name}`, null);
    },
  },
  "a write that is overtaken": {
    invariant: "FILES-7",
    files: { f: "old" },
    *run(root) {
      const path = `${root}/f`;
      expect("the leases", yield* overtaken(write(path), 4, 100), [10, 400, 800]);
      expect("the longest lease", (yield* overtaken(write(path), 3, LEASE_LIMIT_MS))[1], LEASE_LIMIT_MS);
      yield* fails(overtaken(write(path, "never"), WRITE_ATTEMPT_LIMIT), "busy");
      yield* fails(failing(overtaken(write(path, "never"), 1), "open .tmp-*-*"), "unconfirmed");
      yield* fails(overtaken(onWindows(writeStream(path, Buffer.from("never"))), 1), "busy");
      yield* fails(failingAfter(overtaken(writeStream(path, Buffer.from("never")), 1), COMMIT, "write"), "unconfirmed");
      yield* holds(path, "new");
      yield* overtaken(writeStream(path, Buffer.alloc(2 ** 20, "a"), Buffer.from("end")), 2);
      expect("the size", (yield* sys.stat(path)).size, 2 ** 20 + 3);
      yield* makes(onWindows(writeStream(path, Buffer.from("a"))), "close .tmp-*", COMMIT);
      yield* makes(write(path), "close .tmp-*", COMMIT);
      yield* lists(root, ["f"]);
    },
  },
  "a file in a new folder": {
    invariant: "FILES-2",
    run: (root) =>
      makes(write(`${root}/new/f`, "", { mode: 0o666 }), "mkdir new", "fsync example", "fchmod", COMMIT, "fsync new"),
  },
  "a large folder": {
    invariant: "FILES-5",
    files: { f: "old", [own("tmp")]: "", [own("overflow/.holdfast.0123456789abcdef")]: "" },
    *run(root) {
      const [path, subfolder, inside] = [`${root}/f`, `${root}/${SUBFOLDER}`, `rename ${SUBFOLDER}/* → */f`];
      yield* makes(avoids("readdir example", inLargeFolder(write(path))), inside, `open ${SUBFOLDER}`, "fsync example");
      yield* lists(root, ["f"]);
      yield* avoids("mkdir", avoids(`open ${SUBFOLDER}`, avoids("rmdir", write(path))));
      yield* makes(inLargeFolder(interrupted(write(path), "open .tmp-*", sys.rmdir(subfolder))), inside);
      const shutOut = answering(write(path), `open ${SUBFOLDER}/*`, new Failure("EACCES"), Infinity);
      yield* makesExactly(8, "mkdir", avoids(inside, inLargeFolder(shutOut)));
      for (const [mode, uid, count] of [
        [0o1777, 20, 0],
        [0o1777, 10, 1],
        [0o777, 20, 1],
      ] as const) {
        yield* sys.mkdir(subfolder, 0o777);
        const among = amending(asUser(10, write(path)), `lstat ${SUBFOLDER}`, { uid });
        yield* makesExactly(count, inside, inLargeFolder(among, mode));
      }
      yield* put(`${root}/${staged(1)}`, "");
      yield* amending(write(path), "stat", { size: 32 * 1024 });
      yield* lists(root, ["f"]);
    },
  },
  "calls that fail": {
    invariant: "FILES-7",
    files: { f: "old", live: "linked", reserved: { link: "live" } },
    *run(root) {
      const path = `${root}/f`;
      yield* put(`${root}/${staged(1)}`, "");
      yield* fails(answering(write(path), "write", 0), "io", /\/f: .*ENOSPC/);
      yield* fails(failing(write(path), COMMIT, "EPERM"), "io");
      yield* fails(failing(stageAt(`${root}/reserved`, Buffer.from("")), "unlink"), "io", /unlink/);
      yield* fails(failing(stageAt(`${root}/new`, Buffer.from("new")), "write"), "io");
      yield* lists(root, ["f", "live", "reserved"]);
      yield* stageAt(`${root}/reserved`, Buffer.from("new"));
      yield* holds(`${root}/live`, "linked");
      yield* failing(write(path), "fsync example", "EINVAL");
      yield* failing(write(path), "readdir", "EACCES");
      yield* failing(write(`${root}/g`), "open run", "EACCES");
      yield* avoids("open example", answering(write(path), "durable", false, Infinity));
      yield* fails(answering(makeFolder(root), "stat", new Failure("ENOENT"), Infinity), "io");

      const inUse = (times: number): Op<void> => onWindows(answering(write(path), COMMIT, new Failure("EPERM"), times));
      yield* makesExactly(3, "sleep", inUse(3));
      const began = yield* sys.monotonic();
      yield* fails(inUse(Infinity), "io", /EPERM/);
      expect("the seconds waited", Math.round(((yield* sys.monotonic()) - began) / 1000), 2);
      yield* avoids("sleep", fails(onWindows(failing(write(path), COMMIT)), "io"));
    },
  },
};
