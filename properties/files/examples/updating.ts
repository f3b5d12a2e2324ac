/** An update among links, large values, editors that keep saving, and conflict files. */
import { CHUNK_BYTES, digestAt } from "../../../impl/durable/digest.js";
import { listConflicts } from "../../../impl/durable/leftovers.js";
import { isLocked } from "../../../impl/durable/lock.js";
import { sha256 } from "../../../impl/durable/names.js";
import { readFile, type FileContent } from "../../../impl/durable/read.js";
import { removeUnlessChanged } from "../../../impl/durable/replace.js";
import { isLockedRequest, lockRequest } from "../../../impl/files/requests.js";
import * as sys from "../../../impl/sys/calls.js";
import { JSON_LIMIT_BYTES, UPDATE_ATTEMPT_LIMIT } from "../../../spec/files.js";
import { Failure, type Op } from "../../../spec/syscalls.js";
import { amending, answering, failing, interrupted, put, whileLocked } from "../../examples/arrange.js";
import type { Examples } from "../../examples/examples.js";
import { avoids, expect, fails, gives, holds, lists, makes, makesExactly } from "../../examples/expect.js";
import { opOf } from "../perform.js";
import { contested, own, relink, save, update, USED, write } from "./support.js";

const LOCK = own("lock");
const conflict = (number: number): RegExp => new RegExp(`/${own("conflict")}-${number}$`);
const withoutExchange = <T>(op: Op<T>): Op<T> => answering(op, "can exchange", false, Infinity);
const byLink = <T>(op: Op<T>): Op<T> => failing(op, "renameNoReplace", "EINVAL");

function* remove(path: string): Op<boolean> {
  return yield* removeUnlessChanged(path, (yield* readFile(path, 100)) as FileContent);
}

export const updating: Examples = {
  "links and what is not a file": {
    invariant: "FILES-4",
    files: {
      ...USED,
      "folder/": "",
      dangling: { symlink: "none" },
      ...Object.fromEntries(Array.from({ length: 41 }, (_, n) => [`l${n + 1}`, { symlink: n ? `l${n}` : "f" }])),
    },
    *run(root) {
      const [path, moving] = [`${root}/f`, `${root}/moving`];
      for (const change of [write, update]) {
        yield* fails(change(`${root}/dangling`), "not-a-file", /dangling/);
        yield* avoids("getxattr", avoids("open", fails(change(`${root}/folder`), "not-a-file", /a folder/)));
      }
      yield* gives(digestAt(`${root}/l1`), "not a file");
      yield* fails(readFile(`${root}/folder`, 100), "not-a-file");
      yield* fails(write(`${root}/l41`), "not-a-file", /loop/);
      yield* write(`${root}/l40`, "a");
      yield* sys.symlink(path, `${root}/absolute`);
      yield* whileLocked(`${root}/${LOCK}`, "read", gives(opOf(isLockedRequest(`${root}/absolute`)), true));

      for (const pattern of ["flock", "exchange"]) {
        yield* save(moving, "own");
        yield* makes(interrupted(update(moving, "+"), pattern, relink(moving, "f")), `flock ${LOCK}`);
        yield* gives(sys.readlink(moving), "f");
      }
      yield* holds(path, "a++");
      yield* save(moving, "own");
      const fd = yield* interrupted(opOf(lockRequest(moving)), "flock", relink(moving, "f"));
      yield* gives(isLocked(path), true);
      yield* sys.close(fd);
      yield* put(`${root}/g`, "");
      const flipping = contested(update(moving), "flock", (count) => relink(moving, count % 2 ? "f" : "g"));
      yield* makesExactly(10, "flock", fails(flipping, "busy"));
      for (const op of [update(path), opOf(lockRequest(path))])
        yield* fails(answering<unknown>(op, "flock", false), "busy");
      yield* fails(failing(opOf(lockRequest(path)), "readdir"), "io");
      // A file that cannot be read is not an absent one.
      for (const errno of ["EACCES", "EPERM", "EMFILE"] as const) {
        yield* avoids("write", fails(failing(update(path), "open /f", errno), "io"));
      }
    },
  },
  "large values": {
    invariant: "FILES-6",
    files: USED,
    *run(root) {
      const path = `${root}/f`;
      for (const size of [0, 4097, CHUNK_BYTES, CHUNK_BYTES + 1]) {
        const text = "a".repeat(size);
        yield* put(path, text);
        yield* gives(digestAt(path), sha256(text));
        yield* gives(amending(digestAt(path), "lstat", { size: Math.min(size >> 1, CHUNK_BYTES) }), sha256(text));
      }
      yield* gives(amending(digestAt(path), "lstat", { size: CHUNK_BYTES }), sha256("a".repeat(CHUNK_BYTES + 1)));
      const saved = `${"a".repeat(CHUNK_BYTES)}b`;
      yield* gives(interrupted(update(path, "c"), "exchange", save(path, saved)), { value: `${saved}c` });

      yield* put(path, "é".repeat(500));
      yield* gives(makesExactly(1, "read", readFile(path, 1000)), { bytes: { length: 1000 } });
      yield* gives(amending(readFile(path, 1000), "fstat", { size: 0 }), { bytes: { length: 1000 } });
      yield* gives(amending(readFile(path, 2000), "fstat", { size: 2000 }), { bytes: { length: 1000 } });
      yield* fails(amending(readFile(path, 999), "fstat", { size: 1 }), "too-large");
      yield* avoids("read", fails(amending(update(path), "fstat", { size: JSON_LIMIT_BYTES + 1 }), "too-large"));
      yield* gives(failing(digestAt(path), "open", "ENOENT"), null);
    },
  },
  "editors that keep saving": {
    invariant: "FILES-6",
    files: USED,
    *run(root) {
      const path = `${root}/f`;
      const saving = (times: number): Op<unknown> =>
        contested(update(path), "symlink", (count) => (count < times ? put(path, `${count}`) : undefined));
      yield* fails(saving(UPDATE_ATTEMPT_LIMIT), "busy");
      yield* gives(interrupted(update(path), "exchange", sys.unlink(path)), { value: "+new", guard: "exchange" });
      const reread = withoutExchange(interrupted(update(path), "write", save(path, "saved")));
      yield* gives(avoids("symlink", reread), { value: "saved+new", guard: "reread" });
      const keeping = (op: Op<unknown>): Op<unknown> => interrupted(withoutExchange(op), "write", save(path, "saved"));
      yield* makesExactly(2, "open .new", keeping(update(path)));
      yield* fails(failing(keeping(update(path)), "unlink .new"), "io");
      yield* gives(withoutExchange(update(path, "")), { changed: false, guard: "reread" });
      yield* gives(failing(update(path), "symlink", "EPERM"), { guard: "reread" });
      yield* gives(failing(update(path), "exchange", "EINVAL"), { guard: "reread" });
      const whileOpen = interrupted(failing(update(path), "rename → */f", "EPERM"), "sleep", save(path, "open"));
      yield* gives(answering(withoutExchange(whileOpen), "can replaceOpenFiles", false), { value: "open+new" });
      for (const pattern of ["symlink", "rename → *.intent", "rename .new → *", "exchange"]) {
        yield* fails(failing(update(path), pattern), "io");
        yield* lists(root, [LOCK, "f"]);
      }
      yield* fails(failing(update(path), "rename .intent → *"), "unconfirmed");
      yield* fails(failing(update(path, ""), "fsync"), "io");
      for (const times of [1, 2]) {
        const twice = contested(update(path), "exchange", (n) => (n <= times ? save(path, `save ${n}`) : undefined));
        yield* gives(twice, { conflicts: { 0: conflict(1) } });
      }
      yield* holds(`${root}/${own("conflict-1")}`, "save 1");
    },
  },
  "a file that appears": {
    invariant: "FILES-6",
    files: { [LOCK]: "" },
    *run(root) {
      const path = `${root}/f`;
      const withoutLinks = <T>(op: Op<T>): Op<T> => failing(byLink(op), "link", "EPERM");
      for (const way of [<T>(op: Op<T>) => op, byLink, withoutLinks]) {
        const appearing = interrupted(update(path), "write", save(path, "saved"));
        yield* gives(makesExactly(2, "open .new", way(appearing)), { value: "saved+new" });
        yield* sys.unlink(path);
      }
      const taken = interrupted(update(path), "write", save(path, "saved"));
      yield* fails(failing(taken, "unlink .new"), "io");
      yield* sys.unlink(path);
      yield* makes(byLink(update(path)), "fsync example", "link", "fsync example", "unlink .new");
      yield* lists(root, [LOCK, "f"]);
      yield* sys.unlink(path);
      yield* gives(withoutLinks(update(path)), { guard: "reread" });
      for (const [pattern, code] of [
        ["fsync example", "io"],
        ["unlink .new", "unconfirmed"],
      ] as const) {
        yield* sys.unlink(path, "ENOENT");
        yield* fails(failing(byLink(update(path)), pattern), code);
      }
    },
  },
  "conflict files": {
    invariant: "FILES-6",
    files: { ...USED, ...Object.fromEntries([8, 16, 25].map((number) => [own(`conflict-${number}`), "saved"])) },
    *run(root) {
      const path = `${root}/f`;
      yield* gives(makesExactly(3, "lstat .conflict-*", update(path, "")), { conflicts: [8, 16, 25].map(conflict) });
      const inLargeFolder = avoids("readdir", amending(update(path, ""), "stat", { size: 4097 }));
      yield* gives(inLargeFolder, { conflicts: [8, 16].map(conflict) });
      yield* gives(answering(update(path, ""), "readdir", new Failure("EACCES")), { conflicts: { length: 2 } });
      yield* gives(avoids("lstat", listConflicts(`${root}/none/f`)), []);
      yield* makesExactly(1, "readdir", avoids("lstat .intent", avoids("lstat .journal", update(path, ""))));
      yield* avoids("lstat .install", makesExactly(1, "readdir", update(path)));
      // Such long names are told apart only by their hashes.
      const [one, other] = ["a", "b"].map((end) => `${root}/${"é".repeat(127)}${end}`) as [string, string];
      const held = yield* opOf(lockRequest(one));
      expect("the other's lock", yield* isLocked(other), false);
      yield* gives(update(other), { conflicts: [] });
      yield* sys.close(held);
    },
  },
  "a guarded removal": {
    invariant: "FILES-6",
    *run(root) {
      const path = `${root}/f`;
      for (const [op, isRemoved, left] of [
        [remove(path), true, null],
        [withoutExchange(avoids("rename", remove(path))), true, null],
        [withoutExchange(interrupted(remove(path), "lstat", save(path, "saved"))), false, "saved"],
        [interrupted(remove(path), "symlink", save(path, "saved")), false, "saved"],
        [interrupted(remove(path), "symlink", sys.unlink(path)), true, null],
      ] as const) {
        yield* put(path, "old");
        yield* gives(op, isRemoved);
        yield* holds(path, left);
        yield* lists(root, left ? ["f"] : []);
      }
      yield* put(path, "old");
      yield* fails(failing(remove(path), "rename /f → *"), "io");
      yield* fails(failing(withoutExchange(remove(path)), "unlink"), "io");
      yield* lists(root, ["f"]);
      const displacing = interrupted(remove(path), "symlink", save(path, "first"));
      yield* gives(interrupted(displacing, "renameNoReplace", save(path, "second")), false);
      yield* holds(path, "second");
      yield* holds(`${root}/${own("conflict-1")}`, "first");
    },
  },
};
