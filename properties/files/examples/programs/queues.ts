/** The order of one process's calls on a file, and how updates share a commit. */
import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { symlinkSync, writeFileSync } from "node:fs";
import {
  adding,
  allEnd,
  delay,
  ends,
  endsAfter,
  isPending,
  marked,
  throwing,
  type Bench,
  type Files,
} from "./support.js";

export async function inOrder(files: Files, bench: Bench): Promise<void> {
  const [path, link] = [bench.path(), bench.path("link")];
  writeFileSync(path, "");
  symlinkSync("f", link);
  const resume = bench.stall("fsync");
  const calls = [
    files.writeAtomic(path, "a"),
    files.updateText(link, async (text) => (await delay(5), `${text}b`)),
    files.updateText(path, adding("c")),
    files.writeAtomic(link, "d", { durability: "process" }),
    files.updateText(path, adding("e")),
  ] as const;
  assert.equal(bench.count("open .tmp-*"), 0);
  await files.writeAtomic(bench.path("f2"), "", { durability: "process" });
  await delay(1);
  resume();
  await Promise.all(calls);
  assert.deepEqual([(await calls[2]).value, bench.text()], ["abc", "de"]);
}

export async function groups(files: Files, bench: Bench): Promise<void> {
  const path = bench.path();
  const update = (change: (text?: string) => string | Promise<string>, options = {}): Promise<unknown> =>
    files.updateText(path, change, options);
  /** Expects so many commits, which leave `text`. */
  const commits = async (
    count: number,
    text: string,
    calls: () => Promise<unknown>[],
    ...ends: string[]
  ): Promise<void> => {
    writeFileSync(path, "");
    const before = bench.count("fsync .new");
    const made = calls();
    await allEnd(made, ...made.map((_, index) => ends[index] ?? "ok"));
    assert.deepEqual([bench.count("fsync .new") - before, bench.text()], [count, text]);
  };
  const [a, b, c] = [adding("a"), adding("b"), adding("c")];
  await commits(1, "ac", () => [update(a), update(throwing), update(c)], "ok", "own");
  await commits(3, "abc", () => [update(a), update(b, { mode: 0o600 }), update(c)]);
  await commits(1, "ab", () => [update(a, { durability: "process" }), update(b)]);
  await commits(2, "1", () => [update(adding("0")), files.updateJson<number>(path, (count = 0) => count + 1)]);
  await commits(2, "abc", () => [update(a), update(marked(async () => b(bench.text() ?? ""))), update(c)]);
  bench.fail("fsync .new", "ENOTSUP");
  await commits(1, "", () => [update(a), update(b)], "unsupported", "unsupported");
  bench.fail("fsync run");
  await commits(1, "ab", () => [update(a), update(b)], "unconfirmed", "unconfirmed");

  let runs = 0;
  const later = (first: Promise<unknown>) => (text?: string) => (runs++, first.then(() => b(text)));
  await commits(2, "abc", () => [update(a)].flatMap((first) => [first, update(later(first)), update(c)]));
  assert.equal(runs, 1);
  await commits(1, "a", () => [update(a), update(() => Promise.resolve().then(throwing))], "ok", "own");
  const saving = (text?: string): string => (text === "a" && writeFileSync(path, "saved"), b(text));
  await commits(2, "savedabc", () => [update(a), update(saving), update(c)]);

  const context = new AsyncLocalStorage<string>();
  const inContext = (label: string): Promise<unknown> =>
    context.run(label, () => update((text) => `${text}${context.getStore()}`));
  await commits(1, "abc", () => ["a", "b", "c"].map(inContext));

  const aborting = (controller: AbortController, change: typeof a) => (text?: string) => (
    controller.abort(),
    change(text)
  );
  const [leader, follower, leaver] = [new AbortController(), new AbortController(), new AbortController()];
  await commits(1, "ab", () => [update(a, { signal: leader.signal }), update(aborting(leader, b))]);
  const calledOff = (): Promise<unknown>[] => [update(aborting(follower, a)), update(b, { signal: follower.signal })];
  await commits(1, "a", calledOff, "ok", "aborted");
  const leaving = (): Promise<string> => (leaver.abort(), Promise.resolve("b"));
  const resume = bench.stall("fsync");
  const leading = update(a);
  await endsAfter(bench, 0, "aborted", () => update(leaving, { signal: leaver.signal }));
  assert.ok(await isPending(leading));
  resume();
  await leading;
  // Once its callback has run, a follower's change is part of the commit.
  const late = new AbortController();
  await commits(1, "ab", () => [update(a), update(aborting(late, b), { signal: late.signal })]);

  // A follower that has thrown is over, although the commit goes on.
  let afterwards: Promise<unknown> | undefined;
  const resumeAgain = bench.stall("fsync");
  const pair = [update(() => "a"), update(() => ((afterwards = delay(1).then(() => update(b))), throwing()))];
  const ended = allEnd(pair, "ok", "own");
  await delay(2);
  resumeAgain();
  await Promise.all([ended, afterwards]);
  assert.equal(bench.text(), "ab");
}

/** Only the time spent behind a lock or a promise counts towards a timeout. */
export async function deadlines(files: Files, bench: Bench): Promise<void> {
  const path = bench.path();
  const holding = (timeoutMs: number): Promise<unknown> => files.withLock(path, () => 0, { timeoutMs });
  const unlock = bench.lockElsewhere();
  await Promise.all([
    ...[30, 10, 50].map((timeoutMs) => endsAfter(bench, timeoutMs, "busy", () => holding(timeoutMs))),
    endsAfter(bench, 50, "ok", () => files.writeAtomic(path, "", { timeoutMs: 0 })),
  ]);
  const waiting = holding(100);
  await delay(20);
  unlock();
  await endsAfter(bench, 0, "ok", () => waiting);

  const resume = bench.stall("fsync");
  const calls = [files.updateText(path, async () => (await delay(2), "a")), holding(10)] as const;
  assert.ok(await isPending(calls[1]));
  await delay(100);
  resume();
  await allEnd(calls, "ok", "ok");
  await allEnd([files.updateText(path, async () => (await delay(50), "b")), holding(10)], "ok", "busy");
}

/** A Sync call cannot wait for the calls made before it, so it does their work first. */
export async function syncAfterAsync(files: Files, bench: Bench): Promise<void> {
  const path = bench.path();
  const finishing = (): string => files.updateTextSync(path, adding("z")).value;
  const unstarted = [files.writeAtomic(path, "a"), files.updateText(path, adding("b"))];
  assert.equal(finishing(), "abz");
  await allEnd(unstarted, "ok", "ok");
  await delay(1);
  assert.equal(bench.text(), "abz");

  for (const [pattern, errno, end] of [
    ["fsync .tmp-*", undefined, "ok"],
    ["fsync run", undefined, "ok"],
    ["fsync .tmp-*", "EIO", "unconfirmed"],
  ] as const) {
    const resume = bench.stall(pattern);
    const inFlight = files.writeAtomic(path, "c");
    await delay(1);
    assert.equal(finishing(), "cz");
    if (errno) bench.fail("fsync", errno);
    resume();
    await ends(inFlight, end);
  }

  // In a burst the rename goes to the pool too, which may make it after the Sync call has tried and failed.
  const resumeRenames = bench.stall("rename");
  const burst = [files.writeAtomic(path, "c"), files.writeAtomic(bench.path("g"), "")];
  await delay(1);
  bench.fail("rename");
  bench.fail("unlink");
  files.withLockSync(path, () => 0);
  resumeRenames();
  await allEnd(burst, "unconfirmed", "ok");

  const section = files.withLock(path, () => files.updateText(path, adding("e")));
  const awaiting = files.updateText(
    path,
    marked(async (text) => `${text}f`),
  );
  const overtaken = files.writeAtomic(path, "lost");
  files.writeAtomicSync(path, "d");
  await allEnd([section, awaiting, overtaken], "ok", "ok", "ok");
  assert.match(bench.text() ?? "", /^d(ef|fe)$/);

  const outer = files.updateText(path, () => (files.writeAtomicSync(path, "inner"), "outer"));
  const behind = files.writeAtomic(path, "last");
  await Promise.all([outer.catch(() => undefined), behind]);
  assert.equal(bench.text(), "last");
}
