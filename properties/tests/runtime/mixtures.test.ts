/** Random mixtures of calls in one process: Sync among asynchronous, nested in sections, batched and aborted. */
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as tick } from "node:timers/promises";
import { fc, test } from "@fast-check/vitest";
import { expect } from "vitest";
import { lock, updateJson, updateJsonSync, withLock, writeAtomic, writeAtomicSync } from "../../../impl/files/index.js";
import { scratch } from "../support/index.js";

const { program } = fc.letrec((tie) => ({
  program: fc.array(fc.oneof({ maxDepth: 2 }, tie("call"), tie("call"), tie("section")), { maxLength: 8 }),
  call: fc.record({
    kind: fc.constantFrom("update", "slow", "promise", "sync", "aborted", "handle", "write", "writeSync"),
    ticks: fc.nat(3),
  }),
  section: fc.record({ kind: fc.constant("section"), ticks: fc.nat(3), inner: tie("program") }),
}));

test.prop([program], { seed: 1, numRuns: 120 })(
  "each call ends, and is applied exactly if it says so",
  async (calls) => {
    const folder = scratch();
    const [list, last] = [join(folder, "list"), join(folder, "last")];
    writeFileSync(list, "[]");
    writeFileSync(last, "0");
    updateJsonSync(list, (items) => items);
    const descriptors = readdirSync("/proc/self/fd").length;
    const [options, applied] = [{ timeoutMs: Infinity }, []];
    let [count, written] = [0, 0];

    async function make({ kind, inner }) {
      const id = ++count;
      const add = (items) => [...items, id];
      if (kind === "section") return withLock(list, () => makeAll(inner), options);
      if (kind === "handle") return lock(list, options).then((held) => tick().then(held.release));
      if (kind.startsWith("write")) {
        // Two in flight make a burst, in which renames go to the thread pool. The padding sends the write there too.
        const write = kind === "write" ? writeAtomic : writeAtomicSync;
        return Promise.all([
          write(last, String((written = id)).padEnd((id % 2) * 70_000)),
          writeAtomic(join(folder, "other"), ""),
        ]);
      }
      try {
        if (kind === "sync") updateJsonSync(list, add, options);
        else if (kind === "slow") await updateJson(list, async (items) => tick(add(items)), options);
        else if (kind === "promise") await updateJson(list, (items) => tick(add(items)), options);
        else if (kind === "update") await updateJson(list, add, options);
        else {
          const controller = new AbortController();
          void tick().then(() => controller.abort());
          await updateJson(list, add, { ...options, signal: controller.signal });
        }
        applied.push(id);
      } catch (error) {
        expect([kind, error.code, error.applied]).toEqual([kind, { sync: "busy", aborted: "aborted" }[kind], "no"]);
      }
    }

    async function makeAll(some) {
      const made = [];
      for (const call of some) {
        made.push(make(call));
        for (let turn = 0; turn < call.ticks; turn++) await tick();
      }
      await Promise.all(made);
    }

    await makeAll(calls);
    expect(JSON.parse(readFileSync(list, "utf8")).sort()).toEqual(applied.sort());
    expect(Number(readFileSync(last, "utf8"))).toBe(written);
    await expect.poll(() => readdirSync("/proc/self/fd").length).toBeLessThanOrEqual(descriptors);
  },
);
