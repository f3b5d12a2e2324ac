import { AsyncLocalStorage } from "node:async_hooks";
import fs from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { updateJson, updateText, writeAtomic } from "../../../impl/files/index.js";
import { LISTING_AGE_MS } from "../../../spec/files.js";
import { scratch } from "../../tests/support/index.js";
import { failsWith, save, textAt, watchingSyncs } from "./support.js";

const fileWith = (content) => join(scratch({ "data.json": content }), "data.json");
const adding = (label) => (list) => (list.push(label), list);
const many = (count, call) => Promise.all(Array.from({ length: count }, (_, index) => call(index)));

test("a hundred updates share their syncs, and each has its own result", async () => {
  const path = fileWith("[]");
  await updateJson(path, (list) => list);
  let syncs = 0;
  watchingSyncs(() => void syncs++);
  const results = await many(100, (index) => updateJson(path, adding(index)));
  expect(results.map(({ value }) => value.length)).toEqual(results.map((_, index) => index + 1));
  expect(JSON.parse(textAt(path))).toEqual([...results.keys()]);
  expect(syncs).toBeLessThan(results.length);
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
  ["folder", "no", "[]"],
  ["folder", "maybe", "[\n  0,\n  1,\n  2\n]"],
])("FILES-2: if the %s cannot be synced, nobody is acknowledged, and applied is %s", async (failing, applied, text) => {
  const path = fileWith("[]");
  await updateJson(path, (list) => list);
  watchingSyncs(
    (kind) => kind === failing && textAt(path) === text && Object.assign(new Error("EIO"), { code: "EIO", errno: -5 }),
  );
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

test("FILES-5: each burst of writes into one folder removes what was left before it", async () => {
  const folder = scratch(Object.fromEntries(Array.from({ length: 40 }, (_, index) => [index, "old"])));
  for (const digit of ["a", "b"]) {
    for (let index = 0; index < 40; index++) save(join(folder, `.holdfast.${index}.tmp-${digit.repeat(16)}`), "dead");
    await setTimeout(LISTING_AGE_MS + 5);
    await many(40, (index) => writeAtomic(join(folder, `${index}`), digit));
    expect(fs.readdirSync(folder).filter((name) => name.startsWith("."))).toEqual([]);
  }
});

test("FILES-2: if a sync that writes share fails, none of them is acknowledged", async () => {
  const folder = scratch({ 0: "old", 1: "old", 2: "old" });
  watchingSyncs((kind) => kind === "folder" && Object.assign(new Error("EIO"), { code: "EIO", errno: -5 }));
  const codes = await many(3, (index) => writeAtomic(join(folder, `${index}`), "new").catch(({ code }) => code));
  expect(codes).toEqual(["unconfirmed", "unconfirmed", "unconfirmed"]);
});

test("FILES-2: an update is synced although the one before it asked for no sync", async () => {
  const path = fileWith("[]");
  await updateJson(path, (list) => list);
  let synced;
  watchingSyncs((kind) => void (kind === "folder" && (synced = JSON.parse(textAt(path)))));
  await Promise.all([updateJson(path, adding("a"), { durability: "process" }), updateJson(path, adding("b"))]);
  expect(synced).toEqual(["a", "b"]);
});

test("an update whose promise is rejected fails alone", async () => {
  const path = fileWith("[]");
  const mine = new Error("mine");
  const updates = [adding("a"), () => Promise.reject(mine), adding("b")];
  const settled = await Promise.allSettled(updates.map((update) => updateJson(path, update)));
  expect([settled.map(({ reason }) => reason), JSON.parse(textAt(path))]).toEqual([
    [undefined, mine, undefined],
    ["a", "b"],
  ]);
});

test.each([0, 1, 2])("an abort of update %d, from any callback of its group, concerns it alone", async (aborted) => {
  const labels = ["a", "b", "c"];
  for (const aborting of labels) {
    const [path, controller] = [fileWith("[]"), new AbortController()];
    const update = (label, index) =>
      updateJson(path, (list) => (label === aborting && controller.abort(), [...list, label]), {
        signal: index === aborted ? controller.signal : undefined,
      });
    const errors = (await Promise.allSettled(labels.map(update))).map(({ reason }) => reason);
    expect(errors.toSpliced(aborted, 1)).toEqual([undefined, undefined]);
    expect([undefined, failsWith("aborted")]).toContainEqual(errors[aborted]);
    expect(JSON.parse(textAt(path))).toEqual(labels.filter((_, index) => !errors[index]));
  }
});
