/** One litmus test for each rule of docs/disk-model.md. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { MemoryDisk } from "../../../fuzz/disk/memory-disk.js";
import { describeTried } from "../../../fuzz/disk/representative.js";
import { diskAfter, show } from "./script.js";

/** Each state that a power cut could leave after the script. */
const statesAfter = (files, script, options) =>
  diskAfter(files, script, options)
    .cuts()
    .map(({ snapshot }) => show(snapshot))
    .sort();

const BLOCKS = { a: ".".repeat(3 * 4096) };
const marks = (states) => states.map((state) => state.replace(/^a=|\./g, "")).sort();
const ORDERED = { profile: "ordered" };

test("DISK-1: unsynced data may be lost, torn or zeroed, and synced data stays", () => {
  expect(statesAfter({ a: "old" }, "write a NEWS")).toEqual(["a=old", "a=old0000", "a=oldNE", "a=oldNEWS"]);
  expect(statesAfter({ a: "old" }, "write a NEWS; sync a")).toEqual(["a=oldNEWS"]);
  expect(statesAfter({ a: "old" }, "create a")).toEqual(["a=", "a=old"]);
});

test("DISK-1: an append across the end of a block may stop there, as a real cut of ext4 showed", () => {
  const tails = statesAfter({ a: "x".repeat(4095) }, "write a NEWS").map((state) => state.replace(/^a=x+/, ""));
  expect(tails).toEqual(["", "0", "0000", "0EWS", "N", "N000", "NE", "NEWS"]);
});

test("DISK-1: a write in place is kept, lost or torn in its own range, and no other byte changes", () => {
  expect(statesAfter({ a: "abcdefgh" }, "put a WXYZ 2")).toEqual(["a=abWXYZgh", "a=abWXefgh", "a=abcdefgh"]);
  expect(statesAfter(BLOCKS, "put a B 10")).toEqual([`a=${BLOCKS.a}`, `a=${".".repeat(10)}B${".".repeat(12277)}`]);
});

test("DISK-1: blocks reach the disk in any order, and the writes to one block in theirs", () => {
  expect(marks(statesAfter(BLOCKS, "put a D 8192; put a M 0"))).toEqual(["", "D", "M", "MD"]);
  expect(marks(statesAfter(BLOCKS, "put a D 9; put a M 0"))).toEqual(["", "D", "MD"]);
});

test("DISK-1: a truncation that is lost keeps the old blocks, but for the rest of the last one", () => {
  expect(statesAfter({ a: "old" }, "create a; write a XY")).toEqual(["a=", "a=00", "a=X", "a=XY", "a=old"]);
  expect(statesAfter({ a: "abcd" }, "truncate a 2")).toEqual(["a=ab", "a=ab00", "a=abcd"]);
});

test("DISK-1: what a truncation cut off its last block may return until the file is synced, as XFS showed", () => {
  expect(statesAfter({ a: "abcd" }, "truncate a 2; dsync a M 5")).toEqual(["a=ab000M", "a=abcd0M"]);
  expect(statesAfter({ a: "abcd" }, "truncate a 2; dsync a M 5; sync a")).toEqual(["a=ab000M"]);
});

test("DISK-1: an O_DSYNC write syncs its own range and the size that it needs", () => {
  expect(marks(statesAfter(BLOCKS, "put a D 0; dsync a M 8192"))).toEqual(["DM", "M"]);
  expect(statesAfter({ a: "" }, "write a X; dsync a M 1")).toEqual(["a=0M", "a=XM"]);
  expect(statesAfter({ a: "old" }, "create a; dsync a M 0")).toEqual(["a=M"]);
});

test("DISK-1: an O_DSYNC write into unsynced growth of the last block may lose its size, as ext4 showed", () => {
  expect(statesAfter({ a: "o" }, "write a XY; dsync a M 1")).toContain("a=o");
  expect(statesAfter({ a: "o" }, "write a XY; dsync a M 2")).toEqual(["a=o0M", "a=oXM"]);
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

test("DISK-4: the rename of a file that never had a durable name may be lost, though its old name is used again", () => {
  expect(statesAfter({}, "create t; rename t x; create t; rename t y")).toEqual([
    "",
    "t=",
    "t=",
    "t= x=",
    "x=",
    "x= y=",
    "y=",
  ]);
  expect(statesAfter({}, "create t; sync .; rename t x; create t; rename t y")).toEqual(["t=", "t= x=", "x=", "x= y="]);
  expect(statesAfter({ a: "1" }, "rename a t; rename t x; create t")).toEqual(["a=1", "t= x=1", "t=1", "x=1"]);
});

test("DISK-5: a rename or exchange survives whole or not at all", () => {
  expect(statesAfter({ a: "1", b: "2" }, "rename a b")).toEqual(["a=1 b=2", "b=1"]);
  expect(statesAfter({ a: "1", b: "2" }, "exchange a b")).toEqual(["a=1 b=2", "a=2 b=1"]);
  expect(statesAfter({ a: "1", "d/": "" }, "rename a d/a; sync .")).toEqual(["d/ d/a=1"]);
});

test("DISK-5: a file that moved between folders may keep both names, until its old folder is synced", () => {
  const files = { a: "1", "d/": "" };
  expect(statesAfter(files, "rename a d/a")).toEqual(["a=1 d/", "a=1 d/ d/a=1", "d/ d/a=1"]);
  expect(statesAfter(files, "rename a d/a; sync d")).toEqual(["a=1 d/ d/a=1", "d/ d/a=1"]);
  expect(statesAfter({ "a/": "", "d/": "" }, "rename a d/a; sync d")).toEqual(["d/ d/a/"]);
});

test("DISK-6: only writing the range again brings back what a failed sync dropped", () => {
  const failed = "put a X 1; failSync a";
  expect(statesAfter({ a: "old" }, `${failed}; syncfs`)).toEqual(["a=oXd", "a=old"]);
  expect(statesAfter({ a: "old" }, `${failed}; sync a; put a Y 1`)).toEqual(["a=oXd", "a=oYd", "a=old"]);
  expect(statesAfter({ a: "old" }, `${failed}; put a X 1; sync a`)).toEqual(["a=oXd"]);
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

test("ordered: changes to names and truncations survive in order", () => {
  expect(statesAfter({ a: "1" }, "link a b; unlink a", ORDERED)).toEqual(["a=1", "a=1 b=1", "b=1"]);
  expect(statesAfter({ a: "1" }, "create a; mkdir d", ORDERED)).toEqual(["a=", "a= d/", "a=1"]);
  expect(statesAfter({ a: "1", "d/": "" }, "rename a d/a; sync d", ORDERED)).toEqual(["d/ d/a=1"]);
});

test("ordered: syncing a new file saves its name and all before it, and a rename still outruns unsynced data", () => {
  expect(statesAfter({}, "mkdir d; write a X; sync a", ORDERED)).toEqual(["a=X d/"]);
  expect(statesAfter({ a: "old" }, "write t X; rename t a; sync .", ORDERED)).toEqual(["a=", "a=0", "a=X"]);
  expect(statesAfter({ a: "" }, "mkdir d; write a X", ORDERED)).toEqual(["a=", "a= d/", "a=0 d/", "a=X d/"]);
});

test("ordered: fdatasync saves what came before the file's last change of size, and no rename after it", () => {
  const saving = (sync) => statesAfter({ a: "old" }, `write t X; ${sync} t; rename t a; ${sync} a`, ORDERED);
  expect(saving("sync")).toEqual(["a=X"]);
  expect(saving("datasync")).toEqual(["a=X", "a=old t=X"]);
  expect(statesAfter({}, "mkdir d; write t X; rename t a; datasync a", ORDERED)).toEqual(["a=X d/", "d/ t=X"]);
  expect(statesAfter({ a: "old" }, "mkdir d; put a X 0; datasync a", ORDERED)).toEqual(["a=Xld", "a=Xld d/"]);
  expect(statesAfter({ a: "old" }, "mkdir d; truncate a 1; datasync a", ORDERED)).toEqual(["a=o d/"]);
  expect(statesAfter({ a: "1" }, "rename a b; datasync .", ORDERED)).toEqual(["b=1"]);
});

test("with too many states, each prefix and each single loss is tried, and the disk says what was", () => {
  const names = [..."abcdefghijklmnop"];
  const disk = diskAfter({}, names.map((name) => `mkdir ${name}`).join("; "));
  const states = disk.cuts().map(({ snapshot }) => show(snapshot).replace(/[/ ]/g, ""));
  expect(states).toEqual(expect.arrayContaining(names.map((_, length) => names.slice(0, length).join(""))));
  expect(states).toEqual(expect.arrayContaining(names.map((name) => names.join("").replace(name, ""))));
  expect(describeTried(disk.cutsTried)).toBe(
    "all 17 prefixes, all 16 single losses, all 120 pairs of losses and 64 samples",
  );
  expect(diskAfter({}, "mkdir a").cutsTried).toBeNull();
});

test("representative states, and those of an ordered disk, are among all that the weakest may leave", () => {
  const line = fc.constantFrom(
    ...["write a XY", "write c Z", "put a P 0", "put a Q 4100", "dsync a R 1", "create a", "truncate a 1", "sync a"],
    ...["sync .", "sync d", "failSync a", "rename a d/a", "rename c a", "link a c", "unlink c", "mkdir e"],
    ...["datasync a", "datasync c"],
  );
  let sampled = 0;
  const within = fc.property(fc.array(line, { minLength: 3, maxLength: 7 }), (lines) => {
    const states = (options) => statesAfter({ a: "old", "d/": "" }, lines.join("; "), options);
    const [all, ordered] = [states({ cutLimit: Infinity }), states({ cutLimit: Infinity, ...ORDERED })];
    if (all.length > 16) sampled++;
    expect(all).toEqual(expect.arrayContaining([...ordered, ...states({ cutLimit: 16 })]));
    expect(ordered).toEqual(expect.arrayContaining(states({ cutLimit: 16, ...ORDERED })));
  });
  fc.assert(within, { seed: 1, numRuns: 300 });
  expect(sampled).toBeGreaterThan(20);
});
