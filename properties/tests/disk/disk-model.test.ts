/** One litmus test for each rule of docs/disk-model.md. */
import { expect, test } from "vitest";
import { MemoryDisk } from "../../../fuzz/disk/memory-disk.js";
import { setUp } from "../../../fuzz/engine/setup.js";

/** Runs a script such as "write a new; sync a; rename a b", and gives each state that a power cut could then leave. */
function statesAfter(files, script) {
  const disk = new MemoryDisk();
  setUp(disk, { state: null, files });
  const at = (name) => (name === "." ? disk.root : `${disk.root}/${name}`);
  const open = (name, how) => disk.perform(0, { name: "open", path: at(name), how, mode: 0o644 });
  for (const [verb, name, other] of script.split("; ").map((line) => line.split(" "))) {
    if (verb === "write") disk.perform(0, { name: "write", fd: open(name, "append"), bytes: Buffer.from(other) });
    else if (verb === "create") open(name, "truncate");
    else if (verb === "sync") disk.perform(0, { name: "fsync", fd: open(name, "read") });
    else if (verb === "failSync") disk.failSync(0, open(name, "read"));
    else disk.perform(0, { name: verb, path: at(name), mode: 0o755, ...(other && { to: at(other) }) });
  }
  const show = ([path, entry]) =>
    entry.kind === "file" ? `${path}=${entry.content.replaceAll("\0", "0")}` : `${path}/`;
  return disk
    .cuts()
    .map(({ snapshot }) => [...snapshot].map(show).join(" "))
    .sort();
}

test("DISK-1: unsynced data may be lost, torn or zeroed, and synced data stays", () => {
  expect(statesAfter({ a: "old" }, "write a NEWS")).toEqual(["a=old", "a=old0000", "a=oldNE", "a=oldNEWS"]);
  expect(statesAfter({ a: "old" }, "write a NEWS; sync a")).toEqual(["a=oldNEWS"]);
  expect(statesAfter({ a: "old" }, "create a")).toEqual(["a=", "a=old"]);
});

test("DISK-1: an append across the end of a block may stop there, as a real cut of ext4 showed", () => {
  const tails = statesAfter({ a: "x".repeat(4095) }, "write a NEWS").map((state) => state.replace(/^a=x+/, ""));
  expect(tails).toEqual(["", "0", "0000", "0EWS", "N", "N000", "NE", "NEWS"]);
});

test("DISK-2: a name and its data reach the disk apart", () => {
  expect(statesAfter({}, "write a XY; sync a")).toEqual(["", "a=XY"]);
  expect(statesAfter({ a: "old" }, "write t XY; rename t a; sync .")).toEqual(["a=", "a=00", "a=X", "a=XY"]);
});

test("DISK-3: a folder's sync makes its own entries durable, and no other folder's", () => {
  expect(statesAfter({ "d/": "" }, "create a; create d/b; sync .")).toEqual(["a= d/", "a= d/ d/b="]);
  expect(statesAfter({}, "mkdir d; create d/b; sync d")).toEqual(["", "d/ d/b="]);
});

test("DISK-4: changes to different names are lost in any order, and those to one name stay in order", () => {
  expect(statesAfter({ a: "1" }, "link a b; unlink a")).toEqual(["", "a=1", "a=1 b=1", "b=1"]);
  expect(statesAfter({ a: "1" }, "rename a b; create a")).toEqual(["a= b=1", "a=1", "b=1"]);
});

test("DISK-5: a rename or exchange survives whole or not at all, across folders too", () => {
  expect(statesAfter({ a: "1", b: "2" }, "rename a b")).toEqual(["a=1 b=2", "b=1"]);
  expect(statesAfter({ a: "1", b: "2" }, "exchange a b")).toEqual(["a=1 b=2", "a=2 b=1"]);
  expect(statesAfter({ a: "1", "d/": "" }, "rename a d/a; sync .")).toEqual(["d/ d/a=1"]);
});

test("DISK-6: a failed sync may drop data for good, though a second sync succeeds", () => {
  expect(statesAfter({ a: "old" }, "write a XY; failSync a; write a Z; sync a")).toEqual(["a=old00Z", "a=oldXYZ"]);
});

test("DISK-7: what a power cut leaves is durable, and its locks are gone", () => {
  const disk = new MemoryDisk();
  const lock = (actor) => {
    const fd = disk.perform(actor, { name: "open", path: `${disk.root}/lock`, how: "append", mode: 0o644 });
    return disk.perform(actor, { name: "flock", fd, wait: false });
  };
  expect([lock(0), lock(1), disk.cutCount()]).toEqual([true, false, 2]);
  expect(disk.copy().cut(0)).toEqual(["create lock"]);
  expect(disk.cut(1)).toEqual([]);
  expect([lock(1), disk.cutCount()]).toEqual([true, 1]);
});
