/** Each function heeds each of its options, in both its forms. */
import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import * as files from "../../../impl/files/index.js";
import { scratch } from "../../tests/support/index.js";
import { failsWith, isRoot, textAt } from "./support.js";

const bothForms = (calls) =>
  Object.entries(calls).flatMap(([name, call]) =>
    [name, `${name}Sync`].map((form) => [form, async (path, options) => call(files[form], path, options)]),
  );

const WRITERS = bothForms({ writeAtomic: (write, path, options) => write(path, "2", options) });
const UPDATERS = bothForms({
  updateJson: (update, path, options) => update(path, () => 2, options),
  updateText: (update, path, options) => update(path, () => "2", options),
});
const LOCKERS = bothForms({
  withLock: (withLock, path, options) => withLock(path, () => 0, options),
  lock: (lock, path, options) => lock(path, options),
});

const oldFile = () => join(scratch({ f: "1" }), "f");

describe.each([...WRITERS, ...UPDATERS])("%s", (_, change) => {
  test("sets the mode exactly", async () => {
    const path = oldFile();
    await change(path, { mode: 0o666 });
    expect([textAt(path), fs.statSync(path).mode & 0o777]).toEqual(["2", 0o666]);
  });

  test.runIf(isRoot)("sets the owner, also if the content stays, and keeps set-id bits", async () => {
    const path = oldFile();
    fs.chmodSync(path, 0o6750);
    for (const chown of [
      { uid: 20, gid: 30 },
      { uid: 21, gid: 31 },
    ]) {
      await change(path, { chown });
      expect(fs.statSync(path)).toMatchObject({ ...chown, mode: 0o106750 });
    }
  });

  test("refuses an option of the right type that it cannot use", async () => {
    const path = oldFile();
    const unreadable = Object.defineProperty({}, "chown", { get: () => JSON.parse("") });
    for (const options of [
      { mode: -1 },
      { chown: { uid: 1 } },
      { durability: "soon" },
      { timeoutMs: -1 },
      unreadable,
    ]) {
      await expect(change(path, options)).rejects.toEqual(failsWith("bad-input"));
    }
    expect(fs.readdirSync(join(path, ".."))).toEqual(["f"]);
  });
});

test.each([...UPDATERS, ...LOCKERS])("%s gives up on a lock that stays taken", async (_, call) => {
  const path = oldFile();
  const held = files.lockSync(path);
  for (const timeoutMs of [0, 5]) await expect(call(path, { timeoutMs })).rejects.toEqual(failsWith("busy"));
  held.release();
  expect(textAt(path)).toBe("1");
});

test("an update that is refused does not set its mode", () => {
  const path = oldFile();
  fs.chmodSync(path, 0o644);
  expect(() => files.updateTextSync(path, () => "\uD800", { mode: 0o600 })).toThrow(failsWith("bad-input"));
  expect(fs.statSync(path).mode & 0o777).toBe(0o644);
});

test("any view of bytes is written, and only its own part", () => {
  const path = oldFile();
  files.writeAtomicSync(path, new DataView(Uint8Array.from([97, 98, 99, 100]).buffer, 1, 2));
  expect(textAt(path)).toBe("bc");
});
