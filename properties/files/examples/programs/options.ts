/** Every public function, in both forms, with every option. */
import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { rejectionOf } from "../../../examples/rejection.js";
import { adding, ends, endsAfter, marked, type Bench, type Files } from "./support.js";

type Callers = Record<string, (options: object) => unknown>;

const writers = (files: Files, path: string): Callers => ({
  writeAtomic: (options) => files.writeAtomic(path, "1", options),
  writeAtomicSync: (options) => files.writeAtomicSync(path, "1", options),
});

const updaters = (files: Files, path: string): Callers => ({
  updateJson: (options) => files.updateJson<number>(path, (count = 0) => count + 1, options),
  updateJsonSync: (options) => files.updateJsonSync<number>(path, (count = 0) => count + 1, options),
  updateText: (options) => files.updateText(path, adding(" "), options),
  updateTextSync: (options) => files.updateTextSync(path, adding(" "), options),
});

const lockers = (files: Files, path: string): Callers => ({
  withLock: (options) => files.withLock(path, () => 0, options),
  withLockSync: (options) => files.withLockSync(path, () => 0, options),
  lock: async (options) => (await files.lock(path, options)).release(),
  lockSync: (options) => files.lockSync(path, options).release(),
});

const everyCaller = (files: Files, path: string): Callers => ({
  ...writers(files, path),
  ...updaters(files, path),
  ...lockers(files, path),
  isLocked: (options) => files.isLocked(path, options),
  isLockedSync: (options) => files.isLockedSync(path, options),
});

function rethrow(value: unknown): never {
  throw value;
}

export async function wrongArguments(files: Files, bench: Bench): Promise<void> {
  const path = bench.path();
  for (const call of Object.values(everyCaller(files, path))) {
    for (const options of [{ durability: "soon" }, { timeoutMs: -1 }, { signal: 1 }, "base64"]) {
      await ends(() => call(options as object), "bad-input");
    }
  }
  for (const call of Object.values(everyCaller(files, ""))) await ends(() => call({}), "bad-input");
  const unreadable = Object.defineProperty({}, "chown", { get: () => assert.fail("a getter") });
  for (const call of Object.values({ ...writers(files, path), ...updaters(files, path) })) {
    for (const options of [{ mode: "644" }, { mode: -1 }, { chown: { uid: 1 } }, unreadable]) {
      await ends(() => call(options), "bad-input");
    }
    assert.match(await rejectionOf(() => call({ mode: "644" })), /^HoldfastError: mode must be a number, /);
  }
  const rude = Object.defineProperty({}, "chown", { get: () => rethrow("a word") });
  assert.throws(() => files.writeAtomicSync(path, "", rude), /cannot be used: a word$/);
  assert.throws(() => files.writeAtomicSync(path, "", unreadable), /cannot be used: a getter$/);
  await ends(files.writeAtomic(path, "", { encoding: "morse" as never }), "bad-input");
  await ends(files.writeAtomic(path, "", {}, (() => 0) as never), "bad-input");
  await ends(files.writeAtomic(path, 1 as never), "bad-input");
  await ends(files.updateJson(path, 1 as never), "bad-input");
  await ends(() => files.updateTextSync(path, marked(async () => "") as never), "bad-input");
  await ends(
    () =>
      files.withLockSync(
        path,
        marked(async () => 0),
      ),
    "bad-input",
  );
  for (const [name, call] of Object.entries(everyCaller(files, path))) {
    if (!name.endsWith("Sync")) await ends(() => call({ signal: AbortSignal.abort() }), "aborted");
  }
  assert.equal(bench.count("open"), 0);
}

export async function eachOption(files: Files, bench: Bench): Promise<void> {
  const path = bench.path();
  for (const [name, call] of Object.entries({ ...writers(files, path), ...updaters(files, path) })) {
    const before = bench.count("fsync");
    await call({ mode: 0o666, chown: { uid: 20, gid: 30 }, durability: "process" });
    const { mode, uid, gid } = statSync(path);
    assert.deepEqual([name, mode & 0o777, uid, gid, bench.count("fsync")], [name, 0o666, 20, 30, before]);
    await call({ mode: 0o600, chown: { uid: 0, gid: 0 } });
    assert.deepEqual([name, bench.count("fsync")], [name, before + 2]);
    bench.fail("fsync run");
    await ends(() => call({}), "unconfirmed");
  }
  const unlock = bench.lockElsewhere();
  for (const call of Object.values({ ...updaters(files, path), ...lockers(files, path) })) {
    for (const timeoutMs of [0, 20]) await endsAfter(bench, timeoutMs, "busy", () => call({ timeoutMs }));
  }
  for (const call of Object.values(writers(files, path))) await call({ timeoutMs: 0 });
  await endsAfter(bench, 0, "ok", async () => assert.ok((await files.isLocked(path)) && files.isLockedSync(path)));
  assert.ok(bench.count("flock") < 500, "a waiter tries the lock without a pause");
  unlock();
  assert.deepEqual([await files.isLocked(path), files.isLockedSync(path)], [false, false]);
}

export async function values(files: Files, bench: Bench): Promise<void> {
  const path = bench.path();
  for (const write of [files.writeAtomic, files.writeAtomicSync]) {
    await write(pathToFileURL(path), "aGk=", { encoding: "base64" });
    assert.equal(bench.text(), "hi");
    await write(path, new DataView(Uint8Array.from([97, 98, 99, 100]).buffer, 1, 2));
    assert.equal(bench.text(), "bc");
  }
  for (const update of [files.updateJson, files.updateJsonSync]) {
    writeFileSync(path, '\uFEFF{\r\n\t"a": 1.10\r\n}\r\n');
    assert.equal((await update(path, (value) => value)).changed, false);
    for (const spoiled of [new Map(), NaN, [undefined], undefined])
      await ends(() => update(path, () => spoiled), "bad-input");
    const result = await update<object>(path, (value) => ({ ...value, é: 2 }));
    assert.deepEqual(result, { value: { a: 1.1, é: 2 }, changed: true, conflicts: [], guard: "exchange" });
    assert.equal(readFileSync(path, "utf8"), '\uFEFF{\r\n\t"a": 1.1,\r\n\t"é": 2\r\n}\r\n');
  }
  for (const update of [files.updateText, files.updateTextSync]) {
    writeFileSync(path, "\uFEFFa");
    assert.equal((await update(path, adding("é"))).value, "aé");
    assert.equal(readFileSync(path, "utf8"), "\uFEFFaé");
    await ends(() => update(path, adding("\uD800")), "bad-input");
    writeFileSync(path, Buffer.from([0xff]));
    await ends(() => update(path, adding("a")), "bad-input");
  }
}
