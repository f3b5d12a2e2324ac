import { AsyncLocalStorage } from "node:async_hooks";
import fs from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { isLockedSync, updateJson, updateText, writeAtomic } from "../../../impl/files/index.js";
import { scratch } from "../../tests/support/index.js";
import { save, textAt } from "./support.js";

const fileWith = (content) => join(scratch({ "data.json": content }), "data.json");
const adding = (label) => (list) => (list.push(label), list);
const many = (count, call) => Promise.all(Array.from({ length: count }, (_, index) => call(index)));

/** Calls `before` at each sync. If that returns an error, the sync fails with it. */
function watchingSyncs(before) {
  const { fsync } = fs;
  const spy = vi.spyOn(fs, "fsync").mockImplementation((fd, done) => {
    const error = before(fs.fstatSync(fd).isDirectory() ? "folder" : "file");
    return error ? process.nextTick(done, error) : fsync(fd, done);
  });
  onTestFinished(() => spy.mockRestore());
}

test("a hundred updates share one pair of syncs, and each has its own result", async () => {
  const path = fileWith("[]");
  await updateJson(path, (list) => list);
  const syncs = [];
  watchingSyncs((kind) => void syncs.push([kind, isLockedSync(path)]));
  const results = await many(100, (index) => updateJson(path, adding(index)));
  expect(results.map(({ value }) => value.length)).toEqual(results.map((_, index) => index + 1));
  expect(JSON.parse(textAt(path))).toEqual([...results.keys()]);
  expect(syncs).toEqual([
    ["file", true],
    ["folder", false],
  ]);
});

test.each([0, 1])("an update that throws, at place %d, fails alone and leaves no trace", async (place) => {
  const path = fileWith("[]");
  const mine = new Error("mine");
  const updates = [adding("a"), (list) => [...list, Promise.resolve()], adding("b")];
  updates.splice(place, 0, (list) => (list.push("spoiled"), vi.fn().mockThrow(mine)()));
  const settled = await Promise.allSettled(updates.map((update) => updateJson(path, update)));
  expect([settled[place].reason, settled[2].reason.code, textAt(path)]).toEqual([
    mine,
    "bad-input",
    '[\n  "a",\n  "b"\n]',
  ]);
});

test.each([
  ["file", "no", "[]"],
  ["folder", "maybe", "[\n  0,\n  1,\n  2\n]"],
])("FILES-2: if the %s cannot be synced, nobody is acknowledged", async (failing, applied, text) => {
  const path = fileWith("[]");
  await updateJson(path, (list) => list);
  watchingSyncs((kind) => kind === failing && Object.assign(new Error("EIO"), { code: "EIO", errno: -5 }));
  const errors = await many(3, (index) => updateJson(path, adding(index)).catch((error) => error));
  expect([errors.map((error) => error.applied), textAt(path)]).toEqual([[applied, applied, applied], text]);
});

test("FILES-6: after an editor's save, the whole group is made again", async () => {
  const path = fileWith("[]");
  const editing = (list) => (list[0] !== "saved" && save(path, ["saved"]), list);
  await Promise.all([adding("a"), editing, adding("b")].map((update) => updateJson(path, update)));
  expect(textAt(path)).toBe('["saved","a","b"]');
});

test("an update may wait for the result of an earlier one, and is called once", async () => {
  const path = fileWith("0");
  const first = updateJson(path, (count) => count + 1);
  const waiting = vi.fn((count) => first.then(() => count * 10));
  await Promise.all([
    updateJson(path, waiting),
    updateJson(path, async (count) => (await first, count + 2)),
    updateJson(path, (count) => count * 3),
  ]);
  expect([textAt(path), waiting.mock.calls.length]).toEqual(["36", 1]);
});

test("calls of other kinds keep their places, options, signals and contexts", async () => {
  const path = fileWith("1");
  const [storage, controller] = [new AsyncLocalStorage(), new AbortController()];
  const calls = [
    updateJson(path, (count) => (controller.abort(), count + 1)),
    updateJson(path, () => -1, { signal: controller.signal }).catch(({ code }) => code),
    storage.run(10, () => updateJson(path, (count) => count * storage.getStore())),
    updateJson(path, (count) => count + 1, { mode: 0o600 }),
    updateText(path, (text) => `${text}7`),
    writeAtomic(path, "5"),
    updateJson(path, (count) => count + 1),
  ];
  expect((await Promise.all(calls)).map((result) => result?.value ?? result)).toEqual([
    2,
    "aborted",
    20,
    21,
    "217",
    undefined,
    6,
  ]);
  expect(fs.statSync(path).mode & 0o777).toBe(0o600);
});

test("FILES-2: writes into one folder share its syncs, but only those that begin after their rename", async () => {
  const folder = scratch(Object.fromEntries(Array.from({ length: 40 }, (_, index) => [index, "old"])));
  const covered = new Set();
  let syncs = 0;
  watchingSyncs((kind) => {
    if (kind !== "folder") return;
    syncs++;
    for (let index = 0; index < 40; index++) if (textAt(join(folder, `${index}`)) === "new") covered.add(index);
  });
  expect(
    await many(40, (index) => writeAtomic(join(folder, `${index}`), "new").then(() => covered.has(index))),
  ).not.toContain(false);
  expect(syncs).toBeLessThan(40);
});

test("FILES-5: writes into one folder share a listing, and a later burst sees what was left since", async () => {
  const folder = scratch(Object.fromEntries(Array.from({ length: 40 }, (_, index) => [index, "old"])));
  const listing = vi.spyOn(fs, "readdirSync");
  onTestFinished(() => listing.mockRestore());
  for (const digit of ["a", "b"]) {
    for (let index = 0; index < 40; index++) save(join(folder, `.holdfast.${index}.tmp-${digit.repeat(16)}`), "dead");
    listing.mockClear();
    await many(40, (index) => writeAtomic(join(folder, `${index}`), digit));
    expect(listing).toHaveBeenCalledOnce();
    expect(fs.readdirSync(folder).filter((name) => name.startsWith("."))).toEqual([]);
  }
});
