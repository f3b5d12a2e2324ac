/** Each stored form of an unfinished change, and what the next holder of the lock makes of it. */
import { hash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { canFail } from "../../../fuzz/suite/faults.js";
import { updateTextSync, withLockSync, writeAtomicSync } from "../../../impl/files/index.js";
import { driveSync } from "../../../impl/runtime/entry.js";
import { Failure } from "../../../spec/syscalls.js";
import { pretend, tamper } from "../../tamper.js";
import { failing } from "../../tests/support/arrange.js";
import { filesIn, scratch } from "../../tests/support/index.js";
import { appending, failsWith, textAt } from "./support.js";

const quickly = { durability: "process" };
const digest = (text) => hash("sha256", text);
const journalOf = (base, next) => JSON.stringify({ change: { base: digest(base), next: digest(next) } });
/** As earlier releases wrote it. */
const JOURNAL = journalOf("old", "new");
const REPLACE = JOURNAL.replace("change", "replace");
const INTENT = { link: `1-${digest("old").slice(0, 26)}-${digest("new").slice(0, 26)}` };
const REMOVAL = { link: `1-${digest("old").slice(0, 26)}-${"0".repeat(26)}` };

/** `files` are by suffix, with `f` for the file itself. Gives the file's path. */
function layOut(files, folder = scratch()) {
  for (const [key, file] of Object.entries(files)) {
    const path = join(folder, key === "f" ? key : `.holdfast.f.${key}`);
    fs.mkdirSync(join(path, ".."), { recursive: true });
    if (typeof file === "string") fs.writeFileSync(path, file);
    else fs.symlinkSync(file.link, path);
  }
  return join(folder, "f");
}

function leftBeside(path) {
  const folder = join(path, "..");
  const names = fs.readdirSync(folder, { recursive: true }).filter((name) => !/\.(lock|kept)$/.test(name));
  return Object.fromEntries(names.map((name) => [name.replace(".holdfast.f.", ""), textAt(join(folder, name))]));
}

const takeLock = (path) => withLockSync(path, () => undefined, quickly);

describe.each([
  ["an intent on its way", { f: "old", swap: INTENT, new: "new" }, { f: "old" }],
  ["an intent before the exchange", { f: "old", intent: INTENT, swap: "new" }, { f: "old" }],
  ["an intent after the exchange", { f: "new", intent: INTENT, swap: "old" }, { f: "new" }],
  ["an intent with a save", { f: "new", intent: INTENT, swap: "saved" }, { f: "saved" }],
  ["an intent with two saves", { f: "later", intent: INTENT, swap: "saved" }, { f: "later", "conflict-1": "saved" }],
  ["an intent to remove", { intent: REMOVAL, swap: "saved" }, { f: "saved" }],
  ["a swap with no intent", { f: "new", swap: "saved" }, { f: "new", "conflict-1": "saved" }],
  ["a journal on its way", { f: "old", merged: "new", record: "{" }, { f: "old" }],
  [
    "a journal before the exchange",
    { f: "old", merged: "new", journal: JOURNAL, ledger: "last" },
    { f: "old", ledger: "last" },
  ],
  [
    "a journal after the exchange",
    { f: "new", merged: "old", journal: JOURNAL, record: "{" },
    { f: "new", ledger: JOURNAL },
  ],
  ["a journal with a save", { f: "new", merged: "saved", journal: JOURNAL }, { f: "saved" }],
  [
    "a journal with two saves",
    { f: "later", merged: "saved", journal: JOURNAL, "conflict-1": "first" },
    { f: "later", ledger: JOURNAL, "conflict-1": "first", "conflict-2": "saved" },
  ],
  ["a kept file with no journal", { f: "old", "kept/merged": "new" }, { f: "old" }],
  ["a kept file before the exchange", { f: "old", "kept/merged": "new", journal: REPLACE }, { f: "old" }],
  [
    "a kept file after the exchange",
    { f: "new", "kept/merged": "old", journal: REPLACE },
    { f: "new", ledger: REPLACE },
  ],
  ["a kept file with a save", { f: "new", "kept/merged": "saved", journal: REPLACE }, { f: "saved" }],
  [
    "a kept file with two saves",
    { f: "later", "kept/merged": "saved", journal: REPLACE },
    { f: "later", ledger: REPLACE, "kept/conflict-1": "saved" },
  ],
  ["a staged file under both names", { f: "old", "kept/merged": "new", merged: "new", journal: REPLACE }, { f: "old" }],
  [
    "an intent after a journal",
    { f: "new", intent: INTENT, swap: "merged", journal: journalOf("base", "merged"), merged: "saved" },
    { f: "saved" },
  ],
])("FILES-6: %s", (_, before, after) => {
  test("is finished or undone", () => {
    const path = layOut(before);
    takeLock(path);
    expect(leftBeside(path)).toEqual(after);
  });

  test("comes to the same if any one call fails first", () => {
    for (let place = 0, hasFailed = true; hasFailed; place++) {
      const path = layOut(before);
      let calls = 0;
      const spoiling = (call) => (canFail(call, "EIO") && calls++ === place ? pretend(new Failure("EIO")) : undefined);
      try {
        expect(driveSync(tamper(appending(path, ""), spoiling), quickly).value).toBe(after.f);
      } catch (error) {
        expect(error).toMatchObject({ name: "HoldfastError", message: expect.stringContaining("EIO") });
      }
      hasFailed = calls > place;
      takeLock(path);
      expect(leftBeside(path), `call ${place}`).toEqual(after);
    }
  });
});

test("FILES-6: an update reports the conflicts of a merge too", () => {
  const path = layOut({ f: "later", "kept/merged": "saved", journal: REPLACE });
  takeLock(path);
  expect(updateTextSync(path, (text) => text).conflicts.map(textAt)).toEqual(["saved"]);
});

test("FILES-6: without an exchange, a displaced save is kept as a conflict", () => {
  const path = layOut({ f: "new", intent: INTENT, swap: "saved" });
  const { conflicts } = driveSync(failing(appending(path, ""), "exchange", "EINVAL"));
  expect([textAt(path), conflicts.map(textAt)]).toEqual(["new", ["saved"]]);
});

test.each(["{", "null", '{"change":{"base":null,"next":"short"}}'])(
  "the damaged journal %s is refused, and nothing is touched",
  (journal) => {
    const files = { f: "old", merged: "saved", journal };
    const path = layOut(files);
    expect(() => takeLock(path)).toThrow(failsWith("unsupported", "damaged"));
    expect(leftBeside(path)).toEqual(files);
  },
);

test("a staged file that a dead update had linked into place is not written through", () => {
  const path = layOut({ f: "live" });
  const [staged, other] = [join(path, "../.holdfast.f.new"), join(scratch(), "other")];
  for (const name of [staged, other]) fs.linkSync(path, name);
  updateTextSync(path, () => "next");
  expect([leftBeside(path), textAt(other)]).toEqual([{ f: "next" }, "live"]);
});

test("FILES-5: a write removes what is staged under the names `tmp` and `overflow`, and nothing else", () => {
  const kept = { ".holdfast.f.tmp-notes": "", ".holdfast.f.swap": "saved" };
  const folder = scratch({ ...kept, ".holdfast.f.tmp": "", ".holdfast.f.overflow/.holdfast.0123456789abcdef": "" });
  writeAtomicSync(join(folder, "f"), "new");
  expect(filesIn(folder)).toEqual({ ...kept, f: "new" });
});

describe("a change to two files", () => {
  /** Both are staged. It is committed if the first file has its note. */
  function staged(firstId, first = {}, second = {}) {
    const folders = [scratch(), scratch()];
    const files = folders.map((folder) => join(folder, "f"));
    const common = (id) => ({
      f: "old",
      lock: "",
      merged: "new",
      journal: JOURNAL,
      install: JSON.stringify({ version: 1, id, files }),
    });
    layOut({ ...common(firstId), ...first }, folders[0]);
    layOut({ ...common("ours"), ...second }, folders[1]);
    return files;
  }

  test.each([0, 1])("is finished for both by whoever locks file %d", (index) => {
    const files = staged("ours");
    takeLock(files[index]);
    expect(files.map(textAt)).toEqual(["new", "new"]);
  });

  test("is undone if it was never committed", () => {
    const files = staged("another");
    takeLock(files[1]);
    expect(files.map(textAt)).toEqual(["old", "old"]);
  });

  test("spares a save that was made meanwhile", () => {
    const files = staged("ours", { f: "saved" }, { f: "new", merged: "old" });
    takeLock(files[0]);
    expect(files.map(textAt)).toEqual(["saved", "new"]);
  });
});
