/** Locks inside locks, handles, and aborts. */
import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { closeSync, fstatSync, openSync, writeFileSync } from "node:fs";
import {
  adding,
  allEnd,
  delay,
  endOf,
  ends,
  endsAfter,
  isPending,
  throwing,
  type Bench,
  type Files,
} from "./support.js";

export async function sections(files: Files, bench: Bench): Promise<void> {
  const path = bench.path();
  const update = (label: string): Promise<unknown> => files.updateText(path, adding(label));
  let afterwards: Promise<unknown> | undefined;
  const section = files.withLock(path, async () => {
    await delay(5);
    await files.withLock(bench.path("g"), () => files.withLock(path, () => update("b")));
    files.withLockSync(path, () => files.updateTextSync(path, adding("c")));
    void files.withLock(
      bench.path("g"),
      () => void files.updateText(path, async (text) => (await delay(5), `${text}d`)),
    );
    afterwards = files.withLock(bench.path("h"), () => delay(100));
    await delay(2);
    return "result";
  });
  const [plain, outsider] = [files.writeAtomic(path, "a"), update("e")];
  await endsAfter(bench, 10, "ok", async () => assert.equal(await section, "result"));
  assert.equal(bench.text(), "abcd");
  await Promise.all([plain, outsider, afterwards]);
  assert.equal(bench.text(), "abcde");

  for (const body of [throwing, async () => throwing()]) await ends(files.withLock(path, body), "own");
  await ends(() => files.withLockSync(path, throwing), "own");
  await ends(() => files.withLockSync(path, () => Promise.resolve().then(throwing)), "bad-input");
  assert.equal(
    files.withLockSync(path, () => 1),
    1,
  );
  await endsAfter(bench, 0, "busy", () => files.updateText(path, async () => String(await update("never"))));
  await ends(() => files.updateTextSync(path, () => files.updateTextSync(path, adding("never")).value), "busy");

  // What a callback leaves to a timer is no longer inside it.
  for (const end of [adding("f"), throwing, async () => "g"]) {
    const resume = bench.stall("fsync");
    const ended = endOf(files.updateText(path, () => ((afterwards = delay(1).then(() => update("h"))), end())));
    await delay(2);
    resume();
    await Promise.all([ended, afterwards]);
  }
  assert.equal(bench.text(), "gh");
}

export async function handles(files: Files, bench: Bench): Promise<void> {
  const path = bench.path();
  for (const take of [files.lock, files.lockSync]) {
    const held = await take(path);
    const waiting = files.updateText(path, adding("b"));
    await endsAfter(bench, 0, "ok", () => files.writeAtomic(path, "a"));
    await endsAfter(bench, 0, "busy", () => files.lockSync(path));
    assert.ok((await isPending(waiting)) && (await files.isLocked(path)));
    held.release();
    const fd = openSync(path, "r");
    held.release();
    assert.ok(fstatSync(fd).isFile());
    closeSync(fd);
    await endsAfter(bench, 0, "ok", () => waiting);
    assert.equal(bench.text(), "ab");
  }
  files.lockSync(path)[Symbol.dispose]();
  await files.lockSync(path)[Symbol.asyncDispose]();
  assert.equal(files.isLockedSync(path), false);
}

export async function aborts(files: Files, bench: Bench): Promise<void> {
  const path = bench.path();
  /** Aborts a call once it has come to rest, and then lets it go on. */
  async function aborting(
    call: (signal: AbortSignal) => Promise<unknown>,
    end: string,
    resume?: () => void,
  ): Promise<void> {
    const controller = new AbortController();
    const called = call(controller.signal);
    assert.ok(await isPending(called));
    controller.abort();
    if (resume) assert.ok(await isPending(called));
    resume?.();
    await endsAfter(bench, 0, end, () => called);
  }
  const updating = (signal: AbortSignal): Promise<unknown> => files.updateText(path, adding("never"), { signal });
  const resume = bench.stall("fsync");
  let unlock = resume;
  await aborting(updating, "aborted", () => ((unlock = bench.lockElsewhere()), resume()));
  await aborting(updating, "aborted");
  const ahead = files.withLock(path, () => 0);
  await aborting((signal) => files.writeAtomic(path, "never", { signal }), "aborted");
  const queued = new AbortController();
  const named = updating(queued.signal).catch((error: { path: string }) => error.path);
  queued.abort();
  assert.equal(await named, path);
  unlock();
  await ahead;
  const resumeLock = bench.stall("fsync");
  await aborting((signal) => files.withLock(bench.path("g"), throwing, { signal }), "aborted", resumeLock);
  const controller = new AbortController();
  await ends(
    files.updateText(path, () => (controller.abort(), "never"), { signal: controller.signal }),
    "aborted",
  );
  assert.equal(bench.text(), null);
  writeFileSync(path, "a".repeat(100_000));
  await aborting((signal) => files.updateText(path, throwing, { signal }), "aborted", bench.stall("read"));

  await aborting((signal) => files.writeAtomic(path, "made", { signal }), "ok", bench.stall("fsync run"));
  const { signal } = new AbortController();
  await allEnd([updating(signal), updating(signal)], "ok", "ok");
  assert.equal(getEventListeners(signal, "abort").length, 0);
}
