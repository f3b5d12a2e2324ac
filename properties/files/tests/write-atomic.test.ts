import fs from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import { once } from "node:events";
import { expect, test } from "vitest";
import { updateJsonSync, withLockSync, writeAtomic, writeAtomicSync } from "../../../impl/files/index.js";
import * as writing from "../../../impl/files/write-atomic.js";
import { performSync, driveSync } from "../../../impl/io/sync-driver.js";
import { Failure } from "../../../spec/syscalls.js";
import { pretend, tamper } from "../../tamper.js";
import { filesIn, ROOT, run, scratch, script } from "../../tests/support/index.js";

const isRoot = process.getuid() === 0;
const failsWith = (code, message = "") => expect.objectContaining({ code, message: expect.stringContaining(message) });

/** Runs a write up to its rename, as a paused process would. `die` closes its descriptor, as the kernel would. */
function stopBeforeRename(path, text) {
  const op = writing.writeAtomic(path, Buffer.from(text));
  const settings = { durable: true, timeoutMs: 0 };
  let state = op.next();
  let fd;
  while (state.value.name !== "rename") {
    if (state.value.name === "write") fd = state.value.fd;
    state = op.next(performSync(state.value, settings));
  }
  const resume = () => {
    while (!state.done) state = op.next(performSync(state.value, settings));
  };
  return { die: () => fs.closeSync(fd), resume };
}

test.each([writeAtomic, writeAtomicSync])(
  "%o writes text, bytes and other encodings, and makes folders",
  async (write) => {
    const folder = scratch();
    await write(join(folder, "a/b/text"), "héllo");
    await write(pathToFileURL(join(folder, "bytes")), new Uint8Array([1, 104, 105, 2]).subarray(1, 3));
    await write(join(folder, "hex"), "6869", { encoding: "hex", durability: "process" });
    await write(join(folder, "empty"), "");
    expect(filesIn(folder)).toEqual({ "a/b/text": "héllo", bytes: "hi", hex: "hi", empty: "" });
  },
);

test("FILES-1: a write that the file size limit cuts short fails, and the old file is whole", () => {
  const folder = scratch({ file: "old" });
  const source = `import { writeAtomicSync } from "holdfast/files";
    process.on("SIGXFSZ", () => {});
    try { writeAtomicSync("file", "x".repeat(20000)) } catch (e) { console.log(JSON.stringify({ ...e })) }`;
  const { json } = run("prlimit", ["--fsize=8192", process.execPath, ...script(source)], { cwd: folder });
  expect(json).toMatchObject({ code: "io", errno: "EFBIG", applied: "no", path: join(folder, "file") });
  expect(filesIn(folder)).toEqual({ file: "old" });
});

test("links stay links, through a chain and through a linked folder", () => {
  const folder = scratch({ "deep/real/file": "old", "deep/links/.keep": "" });
  fs.symlinkSync("../real/file", join(folder, "deep/links/first"));
  fs.symlinkSync("deep/links", join(folder, "shortcut"));
  fs.symlinkSync("shortcut/first", join(folder, "second"));
  writeAtomicSync(join(folder, "second"), "new");
  expect(fs.readFileSync(join(folder, "deep/real/file"), "utf8")).toBe("new");
  expect(fs.readlinkSync(join(folder, "second"))).toBe("shortcut/first");
  expect(fs.readlinkSync(join(folder, "deep/links/first"))).toBe("../real/file");
});

test("a dangling link, a loop, a folder and a FIFO are refused by name", () => {
  const folder = scratch({ "folder/.keep": "" });
  fs.symlinkSync("nowhere", join(folder, "dangling"));
  fs.symlinkSync("loop", join(folder, "loop"));
  run("mkfifo", [join(folder, "fifo")]);
  const causes = { dangling: "dangling", loop: "loop of", folder: "is a folder", fifo: "FIFO" };
  for (const [name, cause] of Object.entries(causes)) {
    expect(() => writeAtomicSync(join(folder, name), "x")).toThrow(failsWith("not-a-file", cause));
    expect(() => updateJsonSync(join(folder, name), () => 1)).toThrow(failsWith("not-a-file", cause));
  }
  expect(fs.readdirSync(folder).sort()).toEqual(["dangling", "fifo", "folder", "loop"]);
});

test.each([0o600, 0o400, 0o664, 0o4755])("mode %d is kept, and the staged copy is never more readable", (mode) => {
  const folder = scratch({ file: "old" });
  const path = join(folder, "file");
  fs.chmodSync(path, mode);
  const stagedModes = [];
  const watching = (call) =>
    void ("fd" in call && call.name === "write" && stagedModes.push(fs.fstatSync(call.fd).mode));
  driveSync(tamper(writing.writeAtomic(path, Buffer.from("new")), watching));
  expect(fs.statSync(path).mode & 0o7777).toBe(mode);
  expect(stagedModes.map((staged) => staged & 0o777 & ~mode)).toEqual([0]);
});

test("the mode option is exact, whatever the umask", () => {
  const path = join(scratch(), "file");
  writeAtomicSync(path, "x", { mode: 0o666 });
  expect(fs.statSync(path).mode & 0o777).toBe(0o666);
});

test.runIf(isRoot)("root keeps another user's file theirs, and leaves them a lock that they can use", () => {
  const folder = scratch({ file: "1" });
  const path = join(folder, "file");
  for (const owned of [folder, path]) fs.chownSync(owned, 1234, 5678);
  writeAtomicSync(path, "2");
  updateJsonSync(path, () => 3);
  expect(fs.statSync(path)).toMatchObject({ uid: 1234, gid: 5678 });
  expect(fs.statSync(join(folder, ".holdfast.file.lock")).uid).toBe(1234);
  writeAtomicSync(path, "4", { chown: { uid: 1, gid: 2 } });
  expect(fs.statSync(path)).toMatchObject({ uid: 1, gid: 2 });
});

test("a writer that cannot keep the group does not open the file to its own group", () => {
  const path = join(scratch({ file: "old" }), "file");
  const refusing = (call) => (call.name === "fchown" ? pretend(new Failure("EPERM")) : undefined);
  driveSync(tamper(writing.writeAtomic(path, Buffer.from("new"), { mode: 0o660, gid: 4321 }), refusing));
  expect(fs.statSync(path).mode & 0o777).toBe(0o600);
});

test.each(["n".repeat(255), `${"漢".repeat(83)}ab`])("a name of up to 255 bytes works, locks included", (name) => {
  const path = join(scratch(), name);
  writeAtomicSync(path, "1");
  expect(withLockSync(path, () => updateJsonSync(path, (count) => count + 1).value)).toBe(2);
});

test("a name of 265 bytes fails and creates nothing", () => {
  const folder = scratch();
  expect(() => writeAtomicSync(join(folder, "new", "n".repeat(265)), "x")).toThrow(failsWith("bad-input", "255 bytes"));
  expect(fs.readdirSync(folder)).toEqual([]);
});

test.each(["EBUSY", "EXDEV"])("%s from the rename names the cause, and leaves the old file and no litter", (errno) => {
  const folder = scratch({ file: "old" });
  const failing = (call) => (call.name === "rename" ? pretend(new Failure(errno)) : undefined);
  const op = tamper(writing.writeAtomic(join(folder, "file"), Buffer.from("new")), failing);
  expect(() => driveSync(op)).toThrow(failsWith("io", "mount its folder"));
  expect(filesIn(folder)).toEqual({ file: "old" });
});

test("FILES-5: the next write sweeps fifty dead writers, and spares a paused one and foreign files", () => {
  const foreign = { "file.tmp": "theirs", ".file.1234": "theirs too" };
  const folder = scratch({ file: "old", ...foreign });
  const path = join(folder, "file");
  const paused = stopBeforeRename(path, "paused");
  const doomed = Array.from({ length: 50 }, () => stopBeforeRename(path, "dead"));
  expect(Object.values(filesIn(folder)).filter((text) => text === "dead")).toHaveLength(50);
  for (const { die } of doomed) die();

  writeAtomicSync(path, "next");
  expect(filesIn(folder)).toEqual({ file: "next", ".holdfast.file.tmp": "paused", ...foreign });
  paused.resume();
  expect(fs.readdirSync(folder).sort()).toEqual([".file.1234", "file", "file.tmp"]);
  expect(filesIn(folder).file).toBe("paused");
});

test("worker threads, which share a pid, do not collide", async () => {
  const folder = scratch();
  const source = `import("${ROOT}/dist/impl/files/index.js").then(({ writeAtomicSync, updateJsonSync }) => {
    for (let i = 0; i < 50; i++) {
      writeAtomicSync("${folder}/plain", "x".repeat(1000), { durability: "process" });
      updateJsonSync("${folder}/count", (count = 0) => count + 1, { durability: "process" });
    }
  })`;
  await Promise.all([1, 2, 3].map(() => once(new Worker(source, { eval: true }), "exit")));
  expect(filesIn(folder)).toEqual({ plain: "x".repeat(1000), count: "150\n", ".holdfast.count.lock": "" });
});

test("writes that are not awaited land in the order of their calls", async () => {
  const folder = scratch();
  await Promise.all(
    Array.from({ length: 100 }, (_, index) => writeAtomic(join(folder, "file"), "x".repeat(9900 - index * 100))),
  );
  expect(filesIn(folder)).toEqual({ file: "" });
});

test("bad arguments and an aborted signal change nothing", async () => {
  const folder = scratch();
  const path = join(folder, "file");
  for (const args of [
    ["", "x"],
    ["a\0b", "x"],
    [path, 7],
    [path, "x", { mode: "644" }],
    [path, "x", { durability: "fast" }],
  ]) {
    await expect(writeAtomic(...args)).rejects.toMatchObject({ code: "bad-input" });
  }
  await expect(writeAtomic(path, "x", { signal: AbortSignal.abort() })).rejects.toMatchObject({ code: "aborted" });
  expect(fs.readdirSync(folder)).toEqual([]);
});
