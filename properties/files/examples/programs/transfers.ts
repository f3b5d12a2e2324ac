/** Streams, and the calls that go to the thread pool. */
import assert from "node:assert/strict";
import { adding, allEnd, delay, ends, isPending, OWN_ERROR, type Bench, type Files } from "./support.js";

const PART = 64 * 1024;

async function* streamOf(...pieces: unknown[]): AsyncGenerator<string> {
  for (const piece of pieces) {
    if (piece instanceof Error) throw piece;
    yield (await piece) as string;
  }
}

export async function streams(files: Files, bench: Bench): Promise<void> {
  const path = bench.path();
  const pieces = [1, PART - 1, 1, PART, PART + 1, 2].map((size, index) => String(index).repeat(size));
  await files.writeAtomic(path, streamOf(...pieces, "\uD83D", "\uDE00", Buffer.from("é")));
  assert.ok(bench.text() === `${pieces.join("")}😀é`, "the stream's text has changed");
  await files.writeAtomic(path, streamOf("6", "86", "9"), { encoding: "hex" });
  assert.equal(bench.text(), "hi");
  await files.writeAtomic(path, streamOf("b", "2\n", "s="), { encoding: "base64" });
  await ends(files.writeAtomic(path, streamOf(pieces[3], OWN_ERROR)), "own");
  await ends(files.writeAtomic(path, streamOf(1)), "bad-input");

  let destroyed = false;
  const endless = Object.assign(streamOf(new Promise(() => undefined)), { destroy: () => (destroyed = true) });
  const controller = new AbortController();
  const writing = files.writeAtomic(path, endless, { signal: controller.signal });
  await ends(() => files.writeAtomicSync(path, "overtaking"), "busy");
  await delay(1);
  controller.abort();
  await ends(writing, "aborted");
  assert.deepEqual([destroyed, bench.text(), [...bench.disk.snapshot().keys()]], [true, "ok", ["f"]]);
}

export async function threadPool(files: Files, bench: Bench): Promise<void> {
  const path = bench.path();
  const goesToPool = async (pattern: string, call: () => Promise<unknown>): Promise<boolean> => {
    const resume = bench.stall(pattern);
    const called = call();
    const waits = await isPending(called);
    resume();
    await called;
    return waits;
  };
  for (const size of [PART - 1, PART, PART + 1]) {
    const text = "a".repeat(size);
    assert.equal(await goesToPool("write", () => files.writeAtomic(path, text)), size > PART);
    const reading = (): Promise<unknown> => files.updateText(path, (read) => (assert.ok(read === text), text));
    assert.equal(await goesToPool("read", reading), size >= PART);
  }
  for (const pattern of ["fsync .tmp-*", "fsync run"])
    assert.ok(await goesToPool(pattern, () => files.writeAtomic(path, "")));
  assert.ok(!(await goesToPool("rename", () => files.writeAtomic(path, ""))));
  const burst = (call: (path: string) => Promise<unknown>) => (): Promise<unknown> =>
    Promise.all([call(bench.path("g")), call(bench.path("h"))]);
  assert.ok(
    await goesToPool(
      "rename",
      burst((one) => files.writeAtomic(one, "")),
    ),
  );
  assert.ok(
    !(await goesToPool(
      "rename",
      burst((one) => files.updateText(one, adding("a"))),
    )),
  );
  const listed = bench.count("readdir");
  await burst((one) => files.writeAtomic(one, ""))();
  assert.equal(bench.count("readdir") - listed, 1, "a burst makes one new listing");
  bench.fail("write");
  await ends(files.writeAtomic(path, "a".repeat(PART + 1)), "io");
}

/** A sync covers only what was done before it began, so those who come later share the next one. */
export async function sharedFolderSyncs(files: Files, bench: Bench): Promise<void> {
  for (const name of ["a", "b", "c"]) files.writeAtomicSync(bench.path(name), "");
  const before = bench.count("fsync run");
  const resume = bench.stall("fsync run");
  const first = files.writeAtomic(bench.path("a"), "");
  await delay(1);
  const later = ["b", "c"].map((name) => files.writeAtomic(bench.path(name), ""));
  await delay(1);
  bench.fail("fsync run", "EIO", 1);
  resume();
  await allEnd([first, ...later], "ok", "unconfirmed", "unconfirmed");
  assert.equal(bench.count("fsync run") - before, 2);

  // The Sync calls close descriptors that the pool has yet to sync. The write that is left needs a sync of its own.
  const resumeAgain = bench.stall("fsync run");
  const calls = ["a", "b", "c"].map((name) => files.writeAtomic(bench.path(name), ""));
  await delay(1);
  for (const name of ["a", "c"]) files.writeAtomicSync(bench.path(name), "");
  const made = bench.count("fsync run");
  resumeAgain();
  await allEnd(calls, "ok", "ok", "ok");
  assert.equal(bench.count("fsync run") - made, 2);

  // The same, while the descriptor that was closed stands for a whole group.
  const resumeFirst = bench.stall("fsync run");
  const [alone, ...group] = ["a", "b", "c"].map((name) => files.writeAtomic(bench.path(name), ""));
  await delay(1);
  resumeFirst();
  await alone;
  const resumeGroup = bench.stall("fsync run");
  files.writeAtomicSync(bench.path("b"), "");
  resumeGroup();
  await allEnd(group, "ok", "ok");
}

/** More calls than may work at once. Each waits for all the others to be inside their locks. */
export async function burst(files: Files, bench: Bench): Promise<void> {
  const paths = Array.from({ length: 70 }, (_, index) => bench.path(`${index}`));
  const quick = { durability: "process" } as const;
  let [inside, open] = [0, (): void => undefined];
  const everyone = new Promise<void>((resolve) => (open = resolve));
  await Promise.all(
    paths.map((path) => files.withLock(path, () => (++inside < paths.length ? everyone : open()), quick)),
  );
  const resume = bench.stall("fsync .tmp-*");
  const writes = paths.map((path) => files.writeAtomic(path, ""));
  await delay(1);
  assert.equal(bench.count("open .tmp-*"), 64);
  resume();
  await Promise.all(writes);
}
