import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../../tests/module/support.js";
import { holdfastCheck, ROOT } from "../../tests/support/index.js";

/** A register. `put` and `get` are the bodies of its operations, on lines 3 and 6. */
function checked({ put = "yield* replaceFile(path, bytes);", get = "return text;", fields = "" }, ...flags) {
  const suite = `import { defineSuite, locked, readFile, replaceFile, sys } from "holdfast/check";
    function* store(path, bytes) {
      ${put}
    }
    function* load(path) {
      const text = Buffer.from((yield* readFile(path, 99)).bytes).toString(); ${get}
    }
    function* put(root) { yield* store(root + "/f", Buffer.from("new")); return true; }
    export default defineSuite({
      spec: { name: "register", invariants: { KEPT: { sentence: "It holds what was put." } } },
      model: { step: (value, op) => [op === "put" ? { next: "new", result: true } : { next: value, result: value }] },
      starts: { old: { state: "old", files: { f: "old", backup: "earlier" } } },
      commands: ["put"], closing: ["get"], runs: 0, faults: [],
      bind: (command) => command, blame: () => "KEPT", progress: "KEPT",
      perform: (op, root) => (op === "put" ? put(root) : load(root + "/f")),
      ${fields}
    });`;
  const result = holdfastCheck(["register.js", "--workers", "1", ...flags], {
    cwd: project({ "register.js": suite }),
  });
  return flags.includes("--json") ? result.json.suites[0].counterexample : result;
}

test("a wrong answer is laid at the read that it rests on, in the suite's own line and with no advice", () => {
  const { culprit } = checked({ get: 'return "lie";', fields: 'commands: ["get"],' }, "--json");
  expect(culprit).toMatchObject({ source: "register.js:6", function: "load" });
  expect(culprit.advice).toMatch(/^step \d+ reads `f`, and its operation returns `lie`$/);
  expect(culprit.cure).toBeUndefined();
});

test("where the writer or the reader may be wrong, neither is called the culprit", () => {
  const { culprit, suspects } = checked({ get: 'return text === "new" ? "lie" : text;' }, "--json");
  expect(culprit).toBeNull();
  expect([suspects.function, suspects.others[0].function]).toEqual(["load", "store"]);
});

test("a file that is missed at the end is traced to the step that destroyed it, and its callers are shown on request", () => {
  const put =
    'yield* sys.link(path, path + "~"); yield* sys.rename(path + "~", path.replace(/f$/, "backup")); yield* replaceFile(path, bytes);';
  const fields =
    'atEnd: (view) => (view.text("backup") === "earlier" ? null : { invariant: "KEPT", detail: "a copy is gone" }),';
  const { stdout } = checked({ put, fields }, "--verbose");
  expect(stdout).toMatch(
    /^Culprit: step 2 renames `f~` to `backup`, which destroys .* \(register\.js:3, in store\)\.$/m,
  );
  expect(stdout).toContain("  from register.js:8, in put");
});

test("a read before the lock is blamed, and not a step under it", () => {
  const put =
    'const { bytes: old } = yield* readFile(path, 99); yield* locked(path + ".lock", replaceFile(path, Buffer.concat([old, bytes])));';
  const model =
    '{ step: (value, op) => [op === "put" ? { next: value + "new", result: true } : { next: value, result: value }] }';
  const { culprit } = checked({ put, fields: `model: ${model},` }, "--json");
  expect(culprit.advice).toMatch(
    /^step \d+ (reads|opens) `f` before step \d+ takes the lock, .*: do it under the lock$/,
  );
});

test("a descriptor that is left open is traced to its open", () => {
  const { culprit } = checked({ put: 'yield* sys.open(path, "read"); yield* replaceFile(path, bytes);' }, "--json");
  expect(culprit.advice).toBe("step 1 opens `f`, and nothing closes it");
});

test("a built-in suite's culprit has its line in the source, and is the protocol's", () => {
  const { json } = holdfastCheck(["mailbox", "--variant", "post-overwrites", "--json", "--workers", "1"], {
    cwd: project({}),
  });
  const { source } = json.suites[0].catches[0].counterexample.culprit;
  expect(source).toMatch(/impl\/mailbox\/\w+\.ts:\d+$/);
});

test("the specification blames the rename over an earlier conflict, and not the exchange", () => {
  const page = fs.readFileSync(join(ROOT, "docs/spec/policy/evidence.md"), "utf8").replace(/\s+/g, " ");
  expect(page).toMatch(
    /`overwrites-conflict`[^!]*The checker blames step \d+, which renames \S+ to `\S+conflict-1`, which destroys/,
  );
});
