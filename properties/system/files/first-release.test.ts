/** What the first release leaves when it is killed at any step opens whole. */
import fs from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import * as today from "../../../impl/files/index.js";
import { scratch } from "../../tests/support/index.js";
import { firstRelease } from "../../tests/support/release.js";
import { runUntil, save, textAt } from "../../files/tests/support.js";

let old;
beforeAll(() => {
  const load = (name) => createRequire(import.meta.url)(join(firstRelease(), "dist", name));
  old = {
    perform: load("impl/io/sync-driver.js").performSync,
    write: load("impl/files/write-atomic.js").writeAtomic,
    update: load("impl/files/update-json.js").updateJson,
    merge: load("impl/policy/merge.js").merge,
    jobOf: load("properties/policy/perform.js").jobOf,
  };
}, 300_000);

const quickly = { durability: "process" };
const adding =
  (entry) =>
  ({ deny }) => ({ deny: [...deny, entry] });
const litterIn = (folder) => fs.readdirSync(folder).filter((name) => !/^settings.json$|\.(lock|ledger)$/.test(name));

/** Kills `begin` at each step in turn. With `edited`, an editor saves just before the first exchange. */
function* killedAtEachStep(begin, perform, edited) {
  for (let limit = 0, done = false; !done; limit++) {
    const root = scratch({ "host/settings.json": '{"deny":["s"]}' });
    const path = join(root, "host/settings.json");
    let saved = false;
    const stop = (call, step) => {
      if (edited && !saved && call.name === "exchange") saved = (save(path, { deny: ["s", "saved"] }), true);
      return step === limit;
    };
    const run = runUntil(begin(path, root), stop, perform);
    run.die();
    done = run.done;
    yield { path, folder: join(root, "host"), before: saved ? ["s", "saved"] : ["s"], done };
  }
}

function expectWhole(runs, open) {
  const seen = new Set();
  for (const { path, folder, before, done } of runs) {
    const { deny } = open(path);
    expect([[...before, "rule:x"], ...(done ? [] : [before])]).toContainEqual(deny);
    expect(litterIn(folder)).toEqual([]);
    seen.add(deny.join());
  }
  expect(seen.size).toBeGreaterThan(1);
}

describe.each([false, true])("with an editor's save: %s", (edited) => {
  const byUpdate = (path) => today.updateJsonSync(path, (value) => value, quickly).value;
  const byLock = (path) => today.withLockSync(path, () => JSON.parse(textAt(path)), quickly);

  test("its update is recovered", () => {
    expectWhole(
      killedAtEachStep((path) => old.update(path, adding("rule:x")), old.perform, edited),
      byUpdate,
    );
  });

  test.each([byUpdate, byLock])("its policy merge is recovered %o", (open) => {
    const merge = (_, root) => old.merge(old.jobOf({ owner: "acme", wanted: ["x"] }, root));
    expectWhole(killedAtEachStep(merge, old.perform, edited), (path) => {
      const value = open(path);
      expect(fs.existsSync(join(path, "../.holdfast.settings.json.ledger"))).toBe(value.deny.includes("rule:x"));
      return value;
    });
  });
});

test("its killed write is cleaned up", () => {
  const write = (path) => old.write(path, Buffer.from('{"deny":["s","rule:x"]}'));
  expectWhole(killedAtEachStep(write, old.perform, false), (path) => {
    today.writeAtomicSync(path, textAt(path), quickly);
    return JSON.parse(textAt(path));
  });
});
