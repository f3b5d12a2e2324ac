/** Files and locks among real processes and threads. */
import { once } from "node:events";
import fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { expect, test } from "vitest";
import { isLockedSync, updateJson, withLock, withLockSync, writeAtomic } from "../../../impl/files/index.js";
import { textAt } from "../../files/tests/support.js";
import { filesIn, ROOT, run, scratch, script, start } from "../../tests/support/index.js";

const BUSY = { code: "busy", applied: "no" };
const quickly = { durability: "process" };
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

test("isLocked follows links, and is false once the holder is killed", async () => {
  const folder = scratch({ file: "" });
  fs.symlinkSync("file", join(folder, "link"));
  const { child, spoke, exited } = start(`import { lock } from "holdfast/files";
    await lock("${folder}/file"); console.log("held"); process.stdin.resume();`);
  await spoke;
  expect(isLockedSync(join(folder, "link"))).toBe(true);
  child.kill("SIGKILL");
  await exited;
  expect(isLockedSync(join(folder, "link"))).toBe(false);
});

test("FILES-3: four processes make 100 updates each, and all 400 are there", async () => {
  const path = join(scratch(), "count.json");
  const source = (name) => `import { ${name} as update } from "holdfast/files";
    for (let i = 0; i < 100; i++) await update("${path}", (count = 0) => count + 1, { timeoutMs: 120000 });`;
  const names = ["updateJson", "updateJson", "updateJsonSync", "updateJsonSync"];
  expect(await Promise.all(names.map((name) => start(source(name)).exited))).toEqual([0, 0, 0, 0]);
  expect(textAt(path)).toBe("400\n");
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

test("FILES-1: a write that the file size limit cuts short fails, and the old file is whole", () => {
  const folder = scratch({ file: "old" });
  const source = `import { writeAtomicSync } from "holdfast/files";
    process.on("SIGXFSZ", () => {});
    try { writeAtomicSync("file", "x".repeat(20000)) } catch (e) { console.log(JSON.stringify({ ...e })) }`;
  const { json } = run("prlimit", ["--fsize=8192", process.execPath, ...script(source)], { cwd: folder });
  expect(json).toMatchObject({ code: "io", errno: "EFBIG", applied: "no", path: join(folder, "file") });
  expect(filesIn(folder)).toEqual({ file: "old" });
});

test("a stream whose staged file another process cleans up is still written whole", async () => {
  const folder = scratch({ file: "old" });
  const half = "é".repeat(700_000);
  async function* overtaken() {
    yield half;
    run(process.execPath, script(`(await import("holdfast/files")).writeAtomicSync("file", "rival")`), { cwd: folder });
    expect(filesIn(folder)).toEqual({ file: "rival" });
    yield half;
  }
  await writeAtomic(join(folder, "file"), overtaken(), quickly);
  expect([fs.readdirSync(folder), textAt(join(folder, "file")) === half + half]).toEqual([["file"], true]);
});

test("a write that meets no update makes no lock file", () => {
  const folder = scratch({ old: "old" });
  const source = `import { readdirSync } from "node:fs";
    import { writeAtomic, writeAtomicSync } from "holdfast/files";
    writeAtomicSync("old", "x");
    await writeAtomic("new", "x", { mode: 0o600 });
    await writeAtomic("new", "y");
    console.log(JSON.stringify(readdirSync(".").sort()));`;
  expect(run(process.execPath, script(source), { cwd: folder }).json).toEqual(["new", "old"]);
});
