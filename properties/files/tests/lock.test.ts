import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  isLocked,
  isLockedSync,
  lock,
  lockSync,
  updateJson,
  updateJsonSync,
  writeAtomic,
} from "../../../impl/files/index.js";
import { run, scratch } from "../../tests/support/index.js";
import { failsWith, textAt } from "./support.js";

test.each([lock, lockSync])("FILES-4: %o holds the lock that flock(1) takes, until it is released", async (take) => {
  const folder = scratch();
  const path = join(folder, "file");
  const isFree = () => run("flock", ["-n", join(folder, ".holdfast.file.lock"), "true"]).status === 0;
  const held = await take(path);
  expect([isFree(), await isLocked(path), isLockedSync(path)]).toEqual([false, true, true]);
  await expect(lock(path, { timeoutMs: 10 })).rejects.toEqual(failsWith("busy"));
  held.release();
  expect([isFree(), await isLocked(path)]).toEqual([true, false]);
});

test("disposing releases, and a second release leaves the next holder alone", async () => {
  const path = join(scratch(), "file");
  const first = lockSync(path);
  first[Symbol.dispose]();
  const second = lockSync(path, { timeoutMs: 0 });
  first.release();
  expect(isLockedSync(path)).toBe(true);
  await second[Symbol.asyncDispose]();
  expect(isLockedSync(path)).toBe(false);
});

test("while a handle is held, a write goes ahead, an update waits, and a Sync update is told at once", async () => {
  const path = join(scratch(), "file");
  const held = await lock(path);
  await writeAtomic(path, "1");
  expect(() => updateJsonSync(path, () => 0, { timeoutMs: Infinity })).toThrow(failsWith("busy", "this process"));
  const waiting = updateJson(path, (count) => count + 1);
  held.release();
  await waiting;
  expect(textAt(path)).toBe("2");
});

test("the holder can write while another task waits for the lock", async () => {
  const path = join(scratch({ file: "1" }), "file");
  const held = await lock(path);
  const waiting = updateJson(path, (count) => count + 1, { timeoutMs: 2000 });
  const next = lock(path, { timeoutMs: 2000 });
  await writeAtomic(path, "10");
  held.release();
  (await next).release();
  expect((await waiting).value).toBe(11);
});

test("isLocked creates nothing", async () => {
  const folder = scratch({ file: "" });
  expect([await isLocked(join(folder, "file")), isLockedSync(join(folder, "no/folder"))]).toEqual([false, false]);
  expect(fs.readdirSync(folder)).toEqual(["file"]);
});
