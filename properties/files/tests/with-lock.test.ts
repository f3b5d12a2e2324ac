import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  updateJson,
  updateJsonSync,
  withLock,
  withLockSync,
  writeAtomic,
  writeAtomicSync,
} from "../../../impl/files/index.js";
import { run, scratch } from "../../tests/support/index.js";

const BUSY = { code: "busy", applied: "no" };
const increment = (count = 0) => count + 1;

test("a shell takes the same lock with flock(1), and all names of a file share it", () => {
  const folder = scratch({ file: "" });
  fs.symlinkSync("file", join(folder, "alias"));
  const tryFromShell = () => run("flock", ["--nonblock", join(folder, ".holdfast.file.lock"), "true"]).status;
  expect(withLockSync(join(folder, "alias"), tryFromShell)).toBe(1);
  expect(tryFromShell()).toBe(0);
});

test("a holder does not wait for itself, whichever way it nests", async () => {
  const path = join(scratch(), "file");
  const now = { timeoutMs: 0 };
  withLockSync(path, () => {
    writeAtomicSync(path, "1");
    withLockSync(path, () => updateJsonSync(path, increment, now), now);
  });
  await withLock(path, async () => {
    await writeAtomic(path, String(updateJsonSync(path, increment, now).value + 1));
    await withLock(path, () => updateJson(path, increment, now), now);
    await Promise.all(Array.from({ length: 10 }, () => updateJson(path, increment)));
  });
  expect(fs.readFileSync(path, "utf8")).toBe("15");
});

test("an unrelated task of the same process waits, and keeps its deadline", async () => {
  const path = join(scratch(), "file");
  const order = [];
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const first = withLock(path, () => released.then(() => order.push("holder")));
  const second = updateJson(path, () => order.push("unrelated"));
  await expect(withLock(path, () => order.push("impatient"), { timeoutMs: 30 })).rejects.toMatchObject(BUSY);
  release();
  await Promise.all([first, second]);
  expect(order).toEqual(["holder", "unrelated"]);
});

test("a folder can be locked, and a failing body frees the lock", async () => {
  const path = join(scratch({ "folder/file": "" }), "folder");
  await expect(withLock(path, () => Promise.reject(new RangeError("mine")))).rejects.toThrow(RangeError);
  expect(withLockSync(`${path}/`, () => 1, { timeoutMs: 0 })).toBe(1);
});
