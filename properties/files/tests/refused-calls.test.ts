/** The system refuses a call for a reason of its own. The suite's searches inject only `EIO` and `ENOSPC`. */
import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { driveSync } from "../../../impl/runtime/entry.js";
import { Failure } from "../../../spec/syscalls.js";
import { amending, answering, failing } from "../../tests/support/arrange.js";
import { filesIn, scratch } from "../../tests/support/index.js";
import { appending, failsWith, textAt, writing } from "./support.js";

const modeOf = (path) => fs.statSync(path).mode & 0o7777;
const refusing = (op, pattern, errno) => answering(op, pattern, new Failure(errno), Infinity);
const STRANGER = { uid: 1234, gid: 5678 };

function fileWith(mode = 0o644, others = {}) {
  const path = join(scratch({ f: "old", ...others }), "f");
  fs.chmodSync(path, mode);
  return path;
}

const namesBeside = (path) => Object.keys(filesIn(join(path, ".."))).filter((name) => !name.endsWith(".lock"));

describe.each([
  ["a write", (path, options) => writing(path, "old+", options)],
  ["an update", (path, options) => appending(path, "+", options)],
])("%s", (_, change) => {
  test.each([
    ["a folder cannot be synced on this filesystem", (path) => `fsync ${join(path, "..")}`, "EINVAL"],
    ["the folder may not be listed", () => "readdir", "EACCES"],
  ])("succeeds where %s", (_, pattern, errno) => {
    const path = fileWith();
    driveSync(refusing(change(path), pattern(path), errno));
    expect(textAt(path)).toBe("old+");
  });

  test("fails if the disk accepts no bytes, and leaves nothing", () => {
    const path = fileWith();
    expect(() => driveSync(answering(change(path), "write", 0))).toThrow(failsWith("io", "ENOSPC"));
    expect([textAt(path), namesBeside(path)]).toEqual(["old", ["f"]]);
  });

  test("FILES-9: fails if it may not set the owner that was asked for", () => {
    const path = fileWith();
    expect(() => driveSync(refusing(change(path, { chown: STRANGER }), "fchown", "EPERM"))).toThrow(failsWith("io"));
    expect([textAt(path), namesBeside(path)]).toEqual(["old", ["f"]]);
  });

  test.each([
    [{ uid: STRANGER.uid }, 0o4750, 0o750],
    [STRANGER, 0o665, 0o644],
  ])("FILES-9: if it may not give the file back to %j, nobody gains access", (owner, before, after) => {
    const path = fileWith(before);
    const theirs = amending(amending(change(path), "lstat /f", owner), "fstat /f", owner);
    driveSync(refusing(theirs, "fchown", "EPERM"));
    expect([textAt(path), modeOf(path)]).toEqual(["old+", after]);
  });

  test("FILES-9: goes ahead with a narrower mode where the old one cannot be set", () => {
    const path = fileWith(0o666);
    driveSync(refusing(change(path), "fchmod", "EPERM"));
    expect([textAt(path), modeOf(path) & ~0o666]).toEqual(["old+", 0]);
  });
});

test.each(["EACCES", "EPERM", "EMFILE"])("an update does not take a file that gives %s for an absent one", (errno) => {
  const path = fileWith();
  expect(() => driveSync(refusing(appending(path, "+"), "open /f", errno))).toThrow(failsWith("io", errno));
  expect(textAt(path)).toBe("old");
});

test("without symbolic links, an update reports the weaker guard", () => {
  const op = refusing(appending(fileWith(), "+"), "symlink", "EPERM");
  expect(driveSync(op)).toMatchObject({ value: "old+", guard: "reread" });
});

test("conflict files are reported in a folder that may not be listed", () => {
  const path = fileWith(0o644, { ".holdfast.f.conflict-1": "saved" });
  expect(driveSync(refusing(appending(path, ""), "readdir", "EACCES")).conflicts.map(textAt)).toEqual(["saved"]);
});

test.each([
  [{ chown: STRANGER }, "fchown", "EPERM", "io"],
  [{ mode: 0o600 }, "fchmod", "EPERM", "unsupported"],
  [{ mode: 0o600 }, "fsync /f", "EIO", "unconfirmed"],
])("an update that only sets %j fails if %s gives %s", (options, pattern, errno, code) => {
  expect(() => driveSync(failing(appending(fileWith(), "", options), pattern, errno))).toThrow(failsWith(code));
});

test("without flock, a write works and an update is unsupported", () => {
  const path = fileWith();
  driveSync(refusing(writing(path, "new"), "flock", "ENOLCK"));
  expect(() => driveSync(refusing(appending(path, "+"), "flock", "ENOLCK"))).toThrow(
    failsWith("unsupported", "ENOLCK"),
  );
  expect([textAt(path), namesBeside(path)]).toEqual(["new", ["f"]]);
});
