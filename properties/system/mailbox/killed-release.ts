/** The first release, killed at each step of an operation. The sentinel's tests share it. */
import { createRequire } from "node:module";
import { expect } from "vitest";
import { runUntil } from "../../files/tests/support.js";
import { scratch } from "../../tests/support/index.js";
import { firstRelease } from "../../tests/support/release.js";

export const first = (path) => createRequire(import.meta.url)(`${firstRelease()}/dist/impl/${path}.js`);

export const QUICK = { durability: "process" };

/** Kills the first release at each step in two folders. It then looks at one, and today's code at the other. */
export function expectSameAfterEachKill(prepare, observe, old, today) {
  const outcomes = new Set();
  for (let last = 0, done = false; !done; last++) {
    const [theirs, ours] = [old, today].map((library) => {
      const dir = scratch();
      const run = runUntil(prepare(dir), (_, step) => step === last, first("io/sync-driver").performSync);
      run.die();
      done = run.done;
      return observe(library, dir);
    });
    expect(ours, `killed before step ${last}`).toEqual(theirs);
    outcomes.add(JSON.stringify(ours));
  }
  expect(outcomes.size).toBeGreaterThan(1);
}
