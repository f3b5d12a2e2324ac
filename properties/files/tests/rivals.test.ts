/** Other programs act at the worst moment. */
import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lockSync, updateTextSync, writeAtomicSync } from "../../../impl/files/index.js";
import { driveSync } from "../../../impl/runtime/entry.js";
import * as sys from "../../../impl/sys/calls.js";
import { amending, answering, failing, interrupted, put, replacing } from "../../tests/support/arrange.js";
import { filesIn, scratch } from "../../tests/support/index.js";
import { appending, besidesCrowd, CROWD, failsWith, isRoot, textAt, writing } from "./support.js";

const fileWith = (content) => join(scratch({ f: content }), "f");

/** Another program does `rival` before every call that fits. */
function contested(op, pattern, rival) {
  let count = 0;
  function* afterRival(call) {
    rival(call, count++);
    return yield call;
  }
  return driveSync(replacing(op, pattern, afterRival, Infinity), { durability: "process" });
}

test("FILES-6: an update gives up on an editor that saves at every try, and keeps the last save", () => {
  const path = fileWith("old");
  let saves = 0;
  expect(() => updateTextSync(path, () => (fs.writeFileSync(path, `${++saves}`), "never"))).toThrow(failsWith("busy"));
  expect(textAt(path)).toBe(`${saves}`);
});

test("a write gives up if it loses its staged file at every try, and the old file stays", () => {
  const path = fileWith("old");
  const overtaken = () => contested(writing(path, "never"), "rename → */f", (call) => fs.rmSync(call.path));
  expect(overtaken).toThrow(failsWith("busy"));
  expect(filesIn(join(path, ".."))).toEqual({ f: "old" });
});

test("an update gives up on a link that keeps moving", () => {
  const folder = scratch({ 0: "", 1: "" });
  const path = join(folder, "link");
  fs.symlinkSync("1", path);
  const move = (_, count) => (fs.rmSync(path), fs.symlinkSync(`${count % 2}`, path));
  expect(() => contested(appending(path, "never"), "flock", move)).toThrow(failsWith("busy"));
  expect(filesIn(folder)).toMatchObject({ 0: "", 1: "" });
});

test("an update starts again from nothing if the file is removed in the last instant", () => {
  const path = fileWith("old");
  expect(driveSync(interrupted(appending(path, "+"), "exchange", sys.unlink(path))).value).toBe("+");
  expect(textAt(path)).toBe("+");
});

const byLink = (op) => failing(op, "renameNoReplace", "EINVAL");

test.each([
  ["a rename that never overwrites", (op) => op],
  ["hard links", byLink],
  ["neither", (op) => failing(byLink(op), "link", "EPERM")],
])("FILES-6: with %s, a file that appears during an update is not overwritten", (_, limited) => {
  const folder = scratch();
  const path = join(folder, "f");
  driveSync(limited(interrupted(appending(path, "+"), "write", put(path, "saved"))));
  expect(filesIn(folder)).toEqual({ f: "saved+", ".holdfast.f.lock": "" });
});

test("FILES-6: a save that lands while Windows refuses the rename is read before the next try", () => {
  const path = fileWith("old");
  const refused = interrupted(failing(appending(path, "+"), "rename → */f", "EPERM"), "sleep", put(path, "saved"));
  const onWindows = answering(answering(refused, "can exchange", false, Infinity), "can replaceOpenFiles", false);
  expect(driveSync(onWindows)).toMatchObject({ value: "saved+", guard: "reread" });
});

test.each([0, 2000])("a file is read to its end, although it had %d bytes when it was opened", (size) => {
  const text = "é".repeat(500);
  expect(driveSync(amending(appending(fileWith(text), "+"), "fstat /f", { size })).value).toBe(`${text}+`);
});

test("two long names that differ only at their ends have a lock each", () => {
  const folder = scratch();
  const [one, other] = ["a", "b"].map((end) => join(folder, "é".repeat(127) + end));
  const held = lockSync(one);
  expect(updateTextSync(other, () => "free", { timeoutMs: 0 }).value).toBe("free");
  held.release();
});

test("a write in a large folder goes on if a clean-up removes its subfolder", () => {
  const folder = scratch(CROWD);
  const subfolder = join(folder, ".holdfast.staging");
  driveSync(interrupted(writing(join(folder, "f"), "new"), "open .tmp-*", sys.rmdir(subfolder, "ENOENT")));
  expect([besidesCrowd(folder), textAt(join(folder, "f"))]).toEqual([["f"], "new"]);
});

test.runIf(isRoot)("in a sticky folder, a stranger who made the subfolder cannot swap the staged file", () => {
  const folder = scratch(CROWD);
  const [path, subfolder] = [join(folder, "f"), join(folder, ".holdfast.staging")];
  fs.chmodSync(folder, 0o1777);
  fs.mkdirSync(subfolder);
  fs.chownSync(subfolder, 1234, 1234);
  contested(
    writing(path, "ours"),
    "rename",
    (call) => call.path.startsWith(subfolder) && writeAtomicSync(call.path, "theirs"),
  );
  expect(textAt(path)).toBe("ours");
});

test.runIf(isRoot)("FILES-9: root does not give away a folder that a user links in place of its new one", () => {
  const [folder, roots] = [scratch(), scratch()];
  const made = join(folder, "new");
  fs.chownSync(folder, 1234, 1234);
  const planting = sys.invoke(() => (fs.rmdirSync(made), fs.symlinkSync(roots, made)));
  driveSync(interrupted(writing(join(made, "f"), "x"), "open /new", planting));
  expect([fs.readlinkSync(made), fs.statSync(roots).uid]).toEqual([roots, 0]);
});
