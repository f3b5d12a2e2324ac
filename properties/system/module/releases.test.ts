// What users have from the last release: its traces, and the types that they write tests with.
import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, run } from "../../tests/support/index.js";
import { secondRelease } from "../../tests/support/release.js";
import { project } from "../../tests/module/support.js";

const STORE = `import fs from "node:fs";
  export const get = (dir) => fs.readFileSync(dir + "/n", "utf8");
  export const set = (dir, n) => fs.writeFileSync(dir + "/n", String(n));
  export const add = (dir) => { fs.writeFileSync(dir + "/" + process.pid, String(Number(get(dir)) + 1)); fs.renameSync(dir + "/" + process.pid, dir + "/n"); };`;

test("the traces of the last release replay, also where Node's steps are now counted otherwise", () => {
  const check = (from: string) => `import fs from "node:fs";
    import { checkModule } from ${JSON.stringify(join(from, "dist/fuzz/index.js"))};
    const [add, set] = [(store, dir) => store.add(dir), (store, dir) => store.set(dir, 7)];
    const tests = { race: { actors: [add, add] }, kill: { actors: [set], faults: ["kill"] }, cut: { actors: [add], faults: ["power-cut"] } };
    const violated = [];
    for (const [name, own] of Object.entries(tests)) {
      const saved = fs.existsSync(name) && { replay: name + "/" + fs.readdirSync(name)[0] };
      const common = { module: "./store.js", setup: (store, dir) => store.set(dir, 0), recover: (store, dir) => store.get(dir) };
      violated.push((await checkModule({ ...common, ...own, traces: name, ...saved })).violated);
    }
    console.log(violated.join());`;
  const cwd = project({ "store.js": STORE, "old.js": check(secondRelease()), "new.js": check(ROOT) });
  const [before, after] = ["old.js", "new.js"].map((file) => run(process.execPath, [file], { cwd }));
  expect(before.stdout).toMatch(/^serial-order,atomicity,(durability|atomicity)\n$/);
  expect(after).toMatchObject({ stdout: before.stdout, stderr: "" });
});

test("types flow from the module, from open and from the arbitraries", () => {
  const source = `import * as fc from "fast-check";
    import { crashTest } from "holdfast/vitest";
    interface Module { Store: new (dir: string) => { put(key: "a" | "b", value: number): void }; get(dir: string): number }
    const args = fc.record({ key: fc.constantFrom("a", "b"), value: fc.nat() });
    crashTest("inferred", {
      module: "store",
      open: async ({ Store }: Module, dir) => new Store(dir),
      operations: {
        put: { args, run: (store, _, { key, value }) => store.put(key, value) },
        // @ts-expect-error A string is no number.
        wrong: { args: fc.string(), run: (store, _, text) => store.put("a", text) },
        // @ts-expect-error A store has no such method.
        compact: (store) => store.compact(),
      },
      accept: ["race", "power-cut:lost"],
    });
    // @ts-expect-error There is no such harm.
    crashTest("misspelt", { module: "store", actors: [], accept: ["power-cut:gone"] });
    crashTest<Module>("given", { module: "store", open: (m, dir) => new m.Store(dir), operations: { put: (store) => store.put("a", 1) } });
    // @ts-expect-error The module has no such export.
    crashTest<Module>("of the last release", { module: "store", actors: [(m, dir) => m.get(dir)], recover: (m) => m.all() });
    crashTest("from setup", {
      module: "store",
      setup: (m: Module, dir) => m.get(dir),
      // @ts-expect-error A number is no string.
      operations: { get: { args: fc.nat(), run: (m, _, n) => m.get(n) } },
    });
    crashTest("untyped", { module: "store", operations: { put: { args: fc.nat(), run: (m, dir, n) => m.put(dir, n.toFixed()) } } });`;
  const cwd = project({ "store.test.ts": source });
  for (const name of ["fast-check", "@types"])
    fs.symlinkSync(join(ROOT, "node_modules", name), join(cwd, "node_modules", name));
  const flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node", "store.test.ts"];
  const { status, stdout } = run(process.execPath, [join(ROOT, "node_modules/typescript/bin/tsc"), ...flags], { cwd });
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
});
