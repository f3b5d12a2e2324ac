/** Calls inside callbacks, calls on two names, and a process that has no addon. */
import assert from "node:assert/strict";
import { chmodSync, mkdirSync, statSync, symlinkSync } from "node:fs";
import { adding, allEnd, delay, ends, endsAfter, isPending, type Bench, type Files } from "./support.js";

const QUICK = { durability: "process" } as const;
const WORKING_LIMIT = 64;

/** Others have taken every slot, so the calls inside a callback can only borrow its own, and must do so in turn. */
export async function borrowedSlots(files: Files, bench: Bench): Promise<void> {
  const [resumeOthers, resume] = [bench.stall("fsync .tmp-*"), bench.stall("fsync .new")];
  const section = files.withLock(bench.path(), async () => {
    await delay(3);
    const inner = ["a", "b", "c"].map((name) => files.updateText(bench.path(name), adding(name)));
    await delay(1);
    assert.equal(bench.count("open .new"), 1);
    resume();
    await endsAfter(bench, 0, "ok", () => Promise.all(inner));
  });
  await delay(1);
  const others = Array.from({ length: WORKING_LIMIT + 1 }, (_, index) => files.writeAtomic(bench.path(`${index}`), ""));
  await section;
  assert.equal(bench.count("open .tmp-*"), WORKING_LIMIT);
  resumeOthers();
  await Promise.all(others);
}

export async function otherNames(files: Files, bench: Bench): Promise<void> {
  mkdirSync(bench.path("real"));
  symlinkSync("real", bench.path("alias"));
  const resume = bench.stall("fsync .tmp-*");
  const first = files.writeAtomic(bench.path("real/f"), "first");
  const second = files.writeAtomic(bench.path("alias/f"), "second", QUICK);
  await endsAfter(bench, 0, "ok", () => files.writeAtomic(bench.path("real/F"), "", QUICK));
  assert.ok(await isPending(second));
  resume();
  await allEnd([first, second], "ok", "ok");
  assert.equal(bench.text("real/f"), "second");

  // The lock of one file is no loan for another's.
  const unlock = bench.lockElsewhere();
  const inner = (): Promise<unknown> => files.withLock(bench.path(), () => 0, { timeoutMs: 5 });
  await ends(files.withLock(bench.path("g"), inner), "busy");
  unlock();
  bench.fail("flock");
  await ends(inner(), "io");
  bench.fail("flock", "EINVAL");
  await ends(inner(), "unsupported");
  bench.fail("exchange", "ENOSYS");
  bench.fail("symlink", "ENOSYS", 1);
  files.writeAtomicSync(bench.path(), "");
  for (const label of "ab") assert.equal(files.updateTextSync(bench.path(), adding(label)).guard, "reread");
}

/** The programs `flock` and `ls` stand in for the addon. */
export async function withoutAddon(files: Files, bench: Bench): Promise<void> {
  const path = bench.path();
  assert.equal((await files.updateText(path, adding("a"))).guard, "reread");
  chmodSync(path, 0o640);
  files.updateTextSync(path, adding("b"));
  assert.deepEqual([bench.text(), statSync(path).mode & 0o777], ["ab", 0o640]);
  const unlock = bench.lockElsewhere();
  assert.ok(files.isLockedSync(path));
  await ends(() => files.lockSync(path, { timeoutMs: 0 }), "busy");
  const waiting = files.withLock(path, () => 0);
  assert.ok(await isPending(waiting));
  unlock();
  await waiting;
  bench.fail("flock");
  await ends(() => files.isLockedSync(path), "unsupported");
}
