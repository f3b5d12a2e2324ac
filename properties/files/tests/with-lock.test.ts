import fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import {
  updateJson,
  updateJsonSync,
  withLock,
  withLockSync,
  writeAtomic,
  writeAtomicSync,
} from "../../../impl/files/index.js";
import { run, scratch, start } from "../../tests/support/index.js";

const BUSY = { code: "busy", applied: "no" };
const increment = (count = 0) => count + 1;

async function holder(path) {
  const started = start(`import { withLock } from "holdfast/files";
    await withLock("${path}", () => new Promise(() => { console.log("in"); setInterval(() => {}, 1000); }));`);
  await started.spoke;
  return started;
}

test("FILES-7: a killed holder's lock is free at the first try", async () => {
  const path = join(scratch(), "file");
  const { child, exited } = await holder(path);
  child.kill("SIGKILL");
  await exited;
  expect(withLockSync(path, () => "in", { timeoutMs: 0 })).toBe("in");
});

test("FILES-4: nobody gets past a stopped holder, and the event loop keeps turning meanwhile", async () => {
  const path = join(scratch(), "file");
  const { child } = await holder(path);
  child.kill("SIGSTOP");
  expect(() => withLockSync(path, () => "in", { timeoutMs: 20 })).toThrow(expect.objectContaining(BUSY));
  await expect(updateJson(path, increment, { timeoutMs: 20 })).rejects.toMatchObject(BUSY);

  // Only a timer can end this wait, and it could not fire if the wait blocked the loop.
  const waiting = withLock(path, () => "in", { timeoutMs: Infinity, signal: AbortSignal.timeout(30) });
  await expect(waiting).rejects.toMatchObject({ code: "aborted", applied: "no" });
});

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

test("a task begun inside a lock keeps it held, and one that comes later must take it again", async () => {
  const path = join(scratch(), "file");
  let late;
  let go;
  await withLock(path, () => {
    void updateJson(path, () => sleep(20, "early"));
    late = new Promise((resolve) => (go = resolve)).then(() => updateJson(path, () => "late", { timeoutMs: 0 }));
  });
  expect(fs.readFileSync(path, "utf8")).toBe('"early"\n');
  await holder(path);
  go();
  await expect(late).rejects.toMatchObject(BUSY);
});

test("a folder can be locked, and a failing body frees the lock", async () => {
  const path = join(scratch({ "folder/file": "" }), "folder");
  await expect(withLock(path, () => Promise.reject(new RangeError("mine")))).rejects.toThrow(RangeError);
  expect(withLockSync(`${path}/`, () => 1, { timeoutMs: 0 })).toBe(1);
});
