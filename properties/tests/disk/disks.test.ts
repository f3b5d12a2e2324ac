import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fingerprint } from "../../../fuzz/disk/disk.js";
import { writeSnapshot } from "../../../fuzz/disk/folder.js";
import { MemoryDisk } from "../../../fuzz/disk/memory-disk.js";
import { RealDisk } from "../../../fuzz/disk/real-disk.js";
import { Failure } from "../../../spec/syscalls.js";
import { scratch } from "../support/index.js";

const path = fc.constantFrom(..."a a b b d d d/a d/d a/b d/d/a a/ d/".split(" "), "n".repeat(256));
const fd = fc.nat(2);
const named = (name, fields) => fc.record({ name: fc.constantFrom(...name.split(" ")), ...fields });
/** Kernels differ in whether they first see a slash after a file, or that one name lies below the other. */
const hasOneError = ({ path, to }) => ![path, to].some((one) => one.endsWith("/")) || !/\/\w/.test(`${path} ${to}`);
const call = fc.oneof(
  {
    weight: 4,
    arbitrary: named("open", {
      path,
      how: fc.constantFrom("read", "write", "folder", "create-new", "append", "truncate"),
      mode: fc.constant(0o666),
    }),
  },
  { weight: 3, arbitrary: named("link rename renameNoReplace exchange", { path, to: path }).filter(hasOneError) },
  { weight: 2, arbitrary: named("stat lstat readlink readdir rmdir unlink", { path }) },
  { weight: 2, arbitrary: named("close fsync fstat flock", { fd, wait: fc.constant(false) }) },
  { weight: 2, arbitrary: named("mkdir", { path, mode: fc.constant(0o777) }) },
  named("symlink", { path, text: fc.constantFrom("a", "b", "d", "d/a", "d/../b") }),
  named("write", { fd, bytes: fc.uint8Array({ maxLength: 4 }) }),
  named("read", { fd, length: fc.integer({ min: 1, max: 6 }), position: fc.nat(4) }),
  named("ftruncate", { fd, size: fc.nat(6) }),
  named("fchmod", { fd, mode: fc.constantFrom(0o700, 0o755) }),
);

/** Replies with what is free to differ taken out: descriptor and inode numbers, times, and a folder's size and link count. */
function replies(disk, calls) {
  const open = [[], []];
  return calls.map(([actor, { ...call }]) => {
    for (const field of ["path", "to"]) if (field in call) call[field] = `${disk.root}/${call[field]}`;
    if ("fd" in call) call.fd = open[actor].at(-1 - (call.fd % open[actor].length)) ?? 999;
    const reply = disk.perform(actor, call);
    if (reply instanceof Failure) return `${call.name} ${reply.errno}`;
    if (call.name === "open") return open[actor].push(reply);
    if (call.name === "close") open[actor] = open[actor].filter((fd) => fd !== call.fd);
    if (call.name === "read") return [...reply];
    if (!reply?.inode) return reply;
    delete reply.modifiedMs;
    delete reply.changedMs;
    // A real filesystem reuses inode numbers, so only those of open files can be compared.
    if (call.name !== "fstat") return { ...reply, inode: null, ...(reply.kind === "folder" && { size: 0, links: 0 }) };
    const sharing = open[actor].map((fd) => disk.perform(actor, { name: "fstat", fd }).inode === reply.inode);
    return { ...reply, inode: sharing, ...(reply.kind === "folder" && { size: 0, links: 0 }) };
  });
}

test("the in-memory disk answers as a real folder does, call by call and errors included", () => {
  const root = join(scratch(), "run");
  const errors = new Set();
  const same = fc.property(
    fc.array(fc.tuple(fc.nat(1), call), { minLength: 10, maxLength: 60, size: "max" }),
    (calls) => {
      const [real, memory] = [new RealDisk(root, false), new MemoryDisk(root)];
      try {
        const expected = replies(real, calls);
        expect(replies(memory, calls)).toEqual(expected);
        expect(fingerprint(memory.snapshot())).toBe(fingerprint(real.snapshot()));
        for (const reply of expected) if (typeof reply === "string") errors.add(reply.split(" ")[1]);
        writeSnapshot(root, memory.snapshot());
        expect(fingerprint(real.snapshot())).toBe(fingerprint(memory.snapshot()));
      } finally {
        real.closeAll();
      }
    },
  );
  fc.assert(same, { seed: 1, numRuns: 1000 });
  const wanted = "EBADF EEXIST EINVAL EISDIR ELOOP ENAMETOOLONG ENOENT ENOTDIR ENOTEMPTY EPERM".split(" ");
  expect([...errors]).toEqual(expect.arrayContaining(wanted));
});
