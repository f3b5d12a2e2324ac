/** The calls of one process among each other: order, nesting, deadlines and aborts. */
import fs from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { setImmediate as tick, setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import * as files from "../../../impl/files/index.js";
import { filesIn, scratch } from "../../tests/support/index.js";
import { failsWith, stallingSyncs, textAt } from "./support.js";

const { lock, updateText, updateTextSync, withLock, withLockSync, writeAtomic, writeAtomicSync } = files;
const quickly = { durability: "process" };
/** A call that waited with this would outlast the test. */
const forEver = { timeoutMs: Infinity };
const mine = new RangeError("mine");

const adding = (label) => (text) => text + label;
const throwing = () => {
  throw mine;
};

/** Two empty files whose locks have been used, so that the first sync of a call is that of its content. */
function twoFiles() {
  const folder = scratch({ f: "", g: "", ".holdfast.f.lock": "", ".holdfast.g.lock": "" });
  return [join(folder, "f"), join(folder, "g")];
}

describe("order", () => {
  test("calls through a link and without one land in the order made, whatever each waits for", async () => {
    const [path] = twoFiles();
    const link = `${path}-link`;
    fs.symlinkSync(path, link);
    const results = await Promise.all([
      writeAtomic(path, "a"),
      updateText(link, async (text) => (await sleep(5), `${text}b`)),
      updateText(path, adding("c")),
      writeAtomic(link, "d", quickly),
      updateText(path, adding("e")),
    ]);
    expect([results[2].value, textAt(path)]).toEqual(["abc", "de"]);
  });

  test("a Sync call inside another file's callback does not pass a stream, which would undo it", async () => {
    const [path, other] = twoFiles();
    const stream = new PassThrough();
    const streaming = writeAtomic(path, stream);
    await tick();
    await expect(withLock(other, () => writeAtomicSync(path, "later"))).rejects.toMatchObject({ code: "busy" });
    stream.end("earlier");
    await streaming;
    expect(textAt(path)).toBe("earlier");
  });

  test("a slow disk under one file does not hold up another", async () => {
    const [path, other] = twoFiles();
    const { reached, resume } = stallingSyncs("file");
    const slow = writeAtomic(path, "slow");
    await reached;
    await writeAtomic(other, "quick", quickly);
    expect([textAt(path), textAt(other)]).toEqual(["", "quick"]);
    resume();
    await slow;
  });

  test.each(["file", "folder"])("a Sync call comes after a write that waits for the sync of its %s", async (kind) => {
    const [path] = twoFiles();
    const { reached, resume } = stallingSyncs(kind);
    const earlier = writeAtomic(path, "a");
    await reached;
    expect(updateTextSync(path, adding("b")).value).toBe("ab");
    resume();
    await earlier;
    expect(textAt(path)).toBe("ab");
  });

  test("a Sync write overtakes calls that cannot be hurried, and no earlier write undoes it", async () => {
    const [path] = twoFiles();
    const calls = [
      withLock(path, () => updateText(path, adding("e"))),
      updateText(path, async (text) => `${text}f`),
      writeAtomic(path, "earlier"),
    ];
    writeAtomicSync(path, "d");
    await Promise.all(calls);
    expect(textAt(path)).toMatch(/^d(ef|fe)$/);
  });

  test("a Sync call cannot wait for a stream", async () => {
    const [[path], stream] = [twoFiles(), new PassThrough()];
    const earlier = writeAtomic(path, stream);
    expect(() => writeAtomicSync(path, "overtaking")).toThrow(failsWith("busy"));
    stream.end("streamed");
    await earlier;
    expect(textAt(path)).toBe("streamed");
  });
});

describe("nesting", () => {
  test("a section's lock is lent through the section of another file", async () => {
    const [path, other] = twoFiles();
    const section = withLock(path, async () => {
      await tick();
      await withLock(other, () => withLock(path, () => updateText(path, adding("a"), forEver), forEver));
    });
    await Promise.all([section, updateText(path, adding("b"))]);
    expect(textAt(path)).toBe("ab");
  });

  test("the lock of one file is no loan for another's", async () => {
    const [path, other] = twoFiles();
    const held = await lock(path);
    const inner = () => updateText(path, adding("never"), { timeoutMs: 5 });
    await expect(withLock(other, inner)).rejects.toEqual(failsWith("busy"));
    held.release();
  });

  test("a section does not wait for a section of another file that it has begun", async () => {
    const [path, other] = twoFiles();
    let inner, leave;
    const left = new Promise((resolve) => (leave = resolve));
    await withLock(path, () => void (inner = withLock(other, () => left)));
    expect(withLockSync(path, () => "free", { timeoutMs: 0 })).toBe("free");
    leave();
    await inner;
  });

  test.each([
    ["returned", adding("a"), "ab"],
    ["thrown", throwing, "b"],
    ["kept its promise", async () => "a", "ab"],
  ])("what a callback leaves to a timer is outside it, once it has %s", async (_, end, text) => {
    const [path] = twoFiles();
    const { resume } = stallingSyncs("file");
    let later;
    const afterwards = () => Promise.all([updateText(path, adding("b"), forEver), resume()]);
    await updateText(path, (old) => ((later = sleep(1).then(afterwards)), end(old))).catch(() => undefined);
    await later;
    expect(textAt(path)).toBe(text);
  });

  test("calls inside a section go ahead while a burst of others waits for the disk", async () => {
    const [[path, other], folder] = [twoFiles(), scratch()];
    const { reached, resume } = stallingSyncs("file");
    let enter;
    const entered = new Promise((resolve) => (enter = resolve));
    const section = withLock(path, async () => {
      enter();
      await reached;
      await Promise.all([path, other].map((one) => updateText(one, adding("a"), quickly)));
    });
    await entered;
    const burst = Array.from({ length: 300 }, (_, index) => writeAtomic(join(folder, `${index}`), ""));
    await section;
    expect([textAt(path), textAt(other)]).toEqual(["a", "a"]);
    resume();
    await Promise.all(burst);
  });

  test("what the body of a Sync section throws comes out unchanged, and frees the lock", () => {
    const [path] = twoFiles();
    expect(() => withLockSync(path, throwing)).toThrow(mine);
    expect(files.isLockedSync(path)).toBe(false);
  });
});

describe("deadlines", () => {
  test("each waiter has its own, and those behind one that gave up go on", async () => {
    const [path] = twoFiles();
    const held = await lock(path);
    const [first, impatient, last] = [Infinity, 5, Infinity].map((timeoutMs, index) =>
      withLock(path, () => updateTextSync(path, adding(index)), { timeoutMs }),
    );
    await expect(impatient).rejects.toEqual(failsWith("busy"));
    held.release();
    await Promise.all([first, last]);
    expect(textAt(path)).toBe("02");
  });

  test("time behind a slow disk does not count", async () => {
    const [path] = twoFiles();
    const { reached, resume } = stallingSyncs("file");
    const calls = [updateText(path, adding("a")), withLock(path, () => textAt(path), { timeoutMs: 1 })];
    await reached;
    await sleep(20);
    resume();
    expect((await Promise.all(calls))[1]).toBe("a");
  });

  test("time behind a callback's promise counts", async () => {
    const [path] = twoFiles();
    const slow = updateText(path, async () => impatient.catch(({ code }) => code));
    const impatient = withLock(path, () => "in", { timeoutMs: 5 });
    expect((await slow).value).toBe("busy");
  });
});

describe("aborts", () => {
  test("a call that waits its turn ends at once, and its error names the file", async () => {
    const [[path], controller] = [twoFiles(), new AbortController()];
    const { reached, resume } = stallingSyncs("file");
    const ahead = writeAtomic(path, "ahead");
    const queued = writeAtomic(path, "never", { signal: controller.signal });
    await reached;
    controller.abort();
    await expect(queued).rejects.toMatchObject({ code: "aborted", applied: "no", path });
    resume();
    await ahead;
    expect(textAt(path)).toBe("ahead");
  });

  test("an update that is aborted by its own callback writes nothing", async () => {
    const [[path], controller] = [twoFiles(), new AbortController()];
    const before = filesIn(join(path, ".."));
    const update = updateText(path, () => (controller.abort(), "never"), { signal: controller.signal });
    await expect(update).rejects.toEqual(failsWith("aborted"));
    expect(filesIn(join(path, ".."))).toEqual(before);
  });

  test("an update whose first attempt was undone is still aborted, and its callback does not run again", async () => {
    const [[path], controller] = [twoFiles(), new AbortController()];
    let runs = 0;
    const change = async () => {
      runs++;
      await writeAtomic(path, "saved");
      controller.abort();
      return "never";
    };
    const update = updateText(path, change, { signal: controller.signal });
    const follower = updateText(path, adding("+2"));
    await expect(update).rejects.toEqual(failsWith("aborted"));
    await follower;
    expect([runs, textAt(path)]).toEqual([1, "saved+2"]);
  });

  test("a write that is aborted during its last sync is acknowledged", async () => {
    const [[path], controller] = [twoFiles(), new AbortController()];
    const { reached, resume } = stallingSyncs("folder");
    const write = writeAtomic(path, "made", { signal: controller.signal });
    await reached;
    controller.abort();
    resume();
    await write;
    expect(textAt(path)).toBe("made");
  });
});
