import fs from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { sha256 } from "../../../impl/durable/names.js";
import * as writing from "../../../impl/durable/write-atomic.js";
import { updateJsonSync, withLockSync, writeAtomic, writeAtomicSync } from "../../../impl/files/index.js";
import { driveSync } from "../../../impl/runtime/entry.js";
import { drivePlainly } from "../../../impl/sys/driver.js";
import { LISTING_AGE_MS } from "../../../spec/files.js";
import { Failure } from "../../../spec/syscalls.js";
import { pretend, tamper } from "../../tamper.js";
import { filesIn, run, scratch } from "../../tests/support/index.js";
import { besidesCrowd, CROWD, failsWith, isRoot, runUntil, textAt } from "./support.js";

const stopBeforeRename = (path, text) =>
  runUntil(writing.writeAtomic(path, Buffer.from(text)), ({ name }) => name === "rename");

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

describe.each([writeAtomic, writeAtomicSync])("a process that has just listed the folder for %o", (write) => {
  const STAGED = ".holdfast.file.tmp-0123456789abcdef";
  async function listed() {
    let seconds = process.uptime();
    const clock = vi.spyOn(process, "uptime").mockImplementation(() => seconds);
    onTestFinished(() => clock.mockRestore());
    const folder = scratch();
    await write(join(folder, "file"), "1");
    fs.writeFileSync(join(folder, STAGED), "2");
    return { folder, path: join(folder, "file"), wait: (ms) => (seconds += ms / 1000) };
  }

  test("FILES-5: removes a dead writer's file once the listing is old", async () => {
    const { folder, path, wait } = await listed();
    await write(path, "3");
    expect(filesIn(folder)).toEqual({ file: "3", [STAGED]: "2" });
    wait(LISTING_AGE_MS + 1);
    await write(path, "4");
    expect(filesIn(folder)).toEqual({ file: "4" });
  });

  test("FILES-5: removes it at once if the disk is full", async () => {
    const { folder, path } = await listed();
    const full = (call) => (call.name === "write" ? pretend(new Failure("ENOSPC")) : undefined);
    expect(() => driveSync(tamper(writing.writeAtomic(path, Buffer.from("3")), full))).toThrow(failsWith("io"));
    expect(filesIn(folder)).toEqual({ file: "1" });
  });

  test("FILES-7, FILES-11: in an update, still finds an announced write and a displaced save", async () => {
    const { folder, path } = await listed();
    fs.symlinkSync(`1-${sha256("0").slice(0, 26)}-${sha256("1").slice(0, 26)}`, join(folder, ".holdfast.file.intent"));
    fs.writeFileSync(join(folder, ".holdfast.file.swap"), "7");
    expect(updateJsonSync(path, (count) => count + 1).value).toBe(8);
    expect(filesIn(folder)).toEqual({ ".holdfast.file.lock": "", file: "8" });
  });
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

test("a chain of links is followed as far as the kernel follows one", () => {
  const folder = scratch({ 0: "old" });
  for (let link = 1; link <= 40; link++) fs.symlinkSync(`${link - 1}`, join(folder, `${link}`));
  writeAtomicSync(join(folder, "40"), "new");
  expect(filesIn(folder)).toEqual({ 0: "new" });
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
  expect(stagedModes.map((staged) => staged & 0o577 & ~mode)).toEqual([0]);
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

describe.each([
  ["a small folder", {}],
  ["a large folder", CROWD],
])("FILES-5, in %s", (_, crowd) => {
  test("the next write cleans up after fifty dead writers, foreign files stay, and a paused writer finishes", () => {
    const foreign = { "file.tmp": "theirs", ".file.1234": "theirs too", ".holdfast.file2.tmp-0123456789abcdef": "" };
    const folder = scratch({ file: "old", ...foreign, ...crowd });
    const path = join(folder, "file");
    const paused = stopBeforeRename(path, "paused");
    const doomed = Array.from({ length: 50 }, () => stopBeforeRename(path, "dead"));
    expect(Object.values(filesIn(folder)).filter((text) => text === "dead")).toHaveLength(50);
    for (const { die } of doomed) die();

    const clean = ["file", ...Object.keys(foreign)].sort();
    writeAtomicSync(path, "next");
    expect([textAt(path), besidesCrowd(folder)]).toEqual(["next", clean]);
    paused.resume();
    expect([textAt(path), besidesCrowd(folder)]).toEqual(["paused", clean]);
  });
});

test("a slow writer that is overtaken at every try gets a lease, and finishes", () => {
  const path = join(scratch({ file: "old" }), "file");
  let tries = 0;
  // The plain driver remembers no listing, so each of these writes is like a new process's.
  const quick = () => drivePlainly(writing.writeAtomic(path, Buffer.from("quick")), { durable: false, timeoutMs: 0 });
  const overtaking = (call) => void (call.name === "rename" && ++tries && quick());
  driveSync(tamper(writing.writeAtomic(path, Buffer.from("slow")), overtaking));
  expect([textAt(path), tries > 1]).toEqual(["slow", true]);
});

test("a lease spares a staged file only while it runs, and only if it is plausible", () => {
  const name = (ms) => `.holdfast.file.tmp-0123456789abcdef-${Date.now() + ms}`;
  const [over, running, implausible] = [name(-1), name(300_000), name(86_400_000)];
  const folder = scratch({ [over]: "", [running]: "", [implausible]: "" });
  writeAtomicSync(join(folder, "file"), "x");
  expect(fs.readdirSync(folder).sort()).toEqual([running, "file"]);
});

test("a later write wins, whether it is Sync or goes through a link", async () => {
  const folder = scratch({ file: "" });
  const [path, link] = [join(folder, "file"), join(folder, "link")];
  fs.symlinkSync(path, link);
  const earlier = writeAtomic(path, "old");
  writeAtomicSync(path, "new");
  await earlier;
  expect(textAt(path)).toBe("new");
  await Promise.all([writeAtomic(link, "o".repeat(2e6)), writeAtomic(path, "newer")]);
  expect(textAt(path)).toBe("newer");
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
    [path, "aGk=", "base64"],
    [path, "x", () => {}],
    [path, "x", {}, () => {}],
    [path, "x", { encoding: "utf9" }],
    [path, "x", { chown: "root" }],
    [path, Promise.resolve("x")],
  ]) {
    await expect(writeAtomic(...args)).rejects.toMatchObject({ code: "bad-input" });
  }
  await expect(writeAtomic(path, "x", { signal: AbortSignal.abort() })).rejects.toMatchObject({ code: "aborted" });
  expect(fs.readdirSync(folder)).toEqual([]);
});
