import { AsyncLocalStorage } from "node:async_hooks";
import { getEventListeners } from "node:events";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as tick, setTimeout as pause } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import {
  isLocked,
  lock,
  updateJson,
  updateJsonSync,
  withLock,
  withLockSync,
  writeAtomic,
  writeAtomicSync,
} from "../../../impl/files/index.js";
import { enter, enterSync } from "../../../impl/runtime/entry.js";
import * as sys from "../../../impl/sys/calls.js";
import { afterCommit } from "../../../impl/sys/errors.js";
import { ROOT, run, scratch, script } from "../support/index.js";

const text = (path) => readFileSync(path, "utf8");
const push = (item) => (list) => [...(list ?? []), item];
const fileIn = () => join(scratch(), "f");
const fast = { durability: "process" };
/** A call that waited with this would outlast the test. */
const forEver = { timeoutMs: Infinity };

describe("calls on one file land in the order made", () => {
  test("by any spelling, and before its folder exists", async () => {
    const folder = scratch();
    mkdirSync(join(folder, "real"));
    symlinkSync("real", join(folder, "alias"));
    const spellings = ["real/new/f", "alias/new/f", "real/../alias/new/f"].map((name) => `${folder}/${name}`);
    await Promise.all(spellings.map((path, index) => writeAtomic(path, "x".repeat(2e6 >> (10 * index)))));
    expect(text(spellings[0])).toBe("x");
  });

  test("across writes and updates", async () => {
    const file = fileIn();
    const calls = [updateJson(file, push("lost")), writeAtomic(file, '["w"]'), updateJson(file, push("u"))];
    await Promise.all(calls);
    expect(JSON.parse(text(file))).toEqual(["w", "u"]);
  });

  test.each([0, 1, 2, 3, 5, 8])("with a Sync call that comes %i turns of the event loop later", async (turns) => {
    const file = fileIn();
    const earlier = [writeAtomic(file, JSON.stringify(["w"]) + " ".repeat(3e6)), updateJson(file, push("a"))];
    for (let turn = 0; turn < turns; turn++) await tick();
    expect(updateJsonSync(file, push("s")).value).toEqual(["w", "a", "s"]);
    earlier.push(updateJson(file, push("b")), writeAtomic(file, "old"));
    writeAtomicSync(file, "new");
    await Promise.all(earlier);
    expect(text(file)).toBe("new");
  });

  test("time behind calls that are working is no timeout, and time behind a holder is", async () => {
    const file = fileIn();
    await Promise.all([writeAtomic(file, "[]"), updateJson(file, push(1), { timeoutMs: 0 })]);
    const held = await lock(file);
    const waiters = [forEver, { timeoutMs: 5 }].map((options) => updateJson(file, push(2), options));
    await expect(waiters[1]).rejects.toMatchObject({ code: "busy", applied: "no" });
    await held.release();
    expect((await waiters[0]).value).toEqual([1, 2]);
  });
});

describe("a call knows which locks its caller holds", () => {
  test("inside a section it passes a stranger that waits, and nested calls still exclude each other", async () => {
    const file = fileIn();
    const slowly = (item) => async (list) => (await pause(2), push(item)(list));
    const section = withLock(file, async () => {
      await pause(10);
      await Promise.all([1, 2, 3].map((item) => updateJson(file, slowly(item), forEver)));
      withLockSync(file, () => updateJsonSync(file, push(4)));
    });
    await Promise.all([section, updateJson(file, push("stranger"))]);
    expect(JSON.parse(text(file))).toEqual([1, 2, 3, 4, "stranger"]);
  });

  test("a stranger's plain write does not wait for a section", async () => {
    const file = fileIn();
    const section = withLock(file, () => write);
    const write = writeAtomic(file, "x");
    await section;
    expect(text(file)).toBe("x");
  });

  test("a wait for oneself is reported at once", async () => {
    const file = fileIn();
    const selfWait = { code: "busy", message: expect.stringContaining("wait for itself") };
    await expect(updateJson(file, () => withLock(file, () => 1, forEver))).rejects.toMatchObject(selfWait);
    expect(() => updateJsonSync(file, () => withLockSync(file, () => 1, forEver))).toThrow(/wait for itself/);
    const held = await lock(file);
    expect(() => updateJsonSync(file, () => 1, forEver)).toThrow(/wait for itself/);
    await held.release();
    expect(await isLocked(file)).toBe(false);
  });

  test("two copies of the package share what they know", () => {
    const folder = scratch({ "copy/package.json": '{"type":"module"}' });
    for (const part of ["impl", "spec"]) cpSync(`${ROOT}/dist/${part}`, `${folder}/copy/${part}`, { recursive: true });
    const source = `import * as one from "holdfast/files";
      import * as two from "${folder}/copy/impl/files/index.js";
      const [file, options] = ["${folder}/f", { timeoutMs: Infinity }];
      await one.withLock(file, () => two.updateJson(file, () => 0, options));
      one.withLockSync(file, () => two.updateJsonSync(file, (n) => n + 1, options));
      const order = await Promise.all([one, two, two, one].map((copy) => copy.updateJson(file, (n) => n + 1)));
      console.log(JSON.stringify(order.map(({ value }) => value)));`;
    expect(run(process.execPath, script(source), { timeout: 60_000 }).json).toEqual([2, 3, 4, 5]);
  });

  test("a chain of sections that each begin the next keeps no memory", () => {
    const source = `import { withLock } from "holdfast/files";
      const heap = [];
      await new Promise((done) => {
        const next = (n) => withLock("${scratch()}/" + (n % 2), async () => {
          if (n % 2000 === 0) gc(), heap.push(process.memoryUsage().heapUsed);
          if (n < 6000) void next(n + 1); else done();
        });
        next(1);
      });
      console.log((heap[2] - heap[0]) / 4000);`;
    expect(run(process.execPath, ["--expose-gc", ...script(source)]).json).toBeLessThan(100);
  });
});

describe("callbacks", () => {
  test("run in their caller's context, also in a batch", async () => {
    const [file, storage] = [fileIn(), new AsyncLocalStorage()];
    const note = (list) => push(storage.getStore())(list);
    await Promise.all([1, 2, 3].map((id) => storage.run(id, () => updateJson(file, note))));
    expect(JSON.parse(text(file))).toEqual([1, 2, 3]);
  });

  test("a Sync form never starts an async one, and leaves no rejection unhandled", async () => {
    const file = fileIn();
    let ran = false;
    expect(() => withLockSync(file, async () => (ran = true))).toThrow(/cannot wait for a promise/);
    expect(() => withLockSync(file, () => Promise.reject(new Error("late")))).toThrow(/cannot wait for a promise/);
    await tick();
    expect(ran).toBe(false);
  });

  test("sections that wait for each other are not held up by the bound on calls", async () => {
    const folder = scratch();
    let [inside, open] = [0, undefined];
    const all = new Promise((resolve) => (open = resolve));
    const meet = (index) => withLock(`${folder}/${index}`, () => (++inside === 100 && open(), all), fast);
    await Promise.all([...Array(100).keys()].map(meet));
    expect(inside).toBe(100);
  });
});

describe.each([enter, enterSync])("%o", (way) => {
  const outcomeOf = async (op) => way({}, {}, () => ({ op }));
  const mine = new RangeError("mine");
  function* fail() {
    yield* sys.now();
    throw mine;
  }

  test("turns a foreign failure into ours, and says whether it came after the commit", async () => {
    await expect(outcomeOf(fail())).rejects.toMatchObject({ code: "io", applied: "no", cause: mine });
    await expect(outcomeOf(afterCommit(fail()))).rejects.toMatchObject({ code: "unconfirmed", applied: "maybe" });
  });

  test("passes on what the user's callback throws", async () => {
    await expect(outcomeOf(sys.invoke(() => [...fail()]))).rejects.toBe(mine);
  });
});

describe("a signal", () => {
  test("gets one listener from many calls, ends them all, and is left with none", async () => {
    const [file, controller] = [fileIn(), new AbortController()];
    const held = await lock(file);
    const calls = Array.from({ length: 50 }, () => updateJson(file, push(1), { signal: controller.signal }));
    await pause(5);
    expect(getEventListeners(controller.signal, "abort")).toHaveLength(1);
    controller.abort();
    const codes = (await Promise.allSettled(calls)).map(({ reason }) => reason.code);
    expect(new Set(codes)).toEqual(new Set(["aborted"]));
    expect(getEventListeners(controller.signal, "abort")).toEqual([]);
    await held.release();
  });

  test("is ignored from the commit to the end", async () => {
    const [file, controller] = [fileIn(), new AbortController()];
    function* op() {
      yield* afterCommit(sys.invoke(() => controller.abort()));
      yield* sys.sleep(1);
      return yield* sys.invoke(() => writeFileSync(file, "done"));
    }
    await enter({ signal: controller.signal }, {}, () => ({ op }));
    expect(text(file)).toBe("done");
  });
});
