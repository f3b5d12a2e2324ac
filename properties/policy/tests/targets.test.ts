/** From a policy to its files: which they are, and what each gets. */
import { existsSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import * as verbs from "../../../impl/policy/index.js";
import { TARGET_LIMIT } from "../../../spec/policy/limits.js";
import { home } from "./example-home.js";
import { block, entry, failure, hooks, host, ITEM, own, policyOf, project, said, seed, THEIRS } from "./support.js";

const ours = (file, more = {}) => ({ file, surfaces: [block("b", "ours")], ...more });

test.each([
  ["none.json", failure("bad-input", /does not exist/)],
  ["empty.json", failure("invalid-json", /holds no value/)],
])("the policy file %s is an error that names the cause", (name, error) => {
  const site = host({}, { "empty.json": "// nothing\n" });
  expect(() => site.plan(join(site.folder, name))).toThrow(error);
});

test.each([
  ["assert", { claim: "yes" }],
  ["assert", { variables: { name: null } }],
  ["plan", { verb: "harden" }],
  ["remove", { purge: "yes" }],
  ["flags", { set: "all" }],
])("%s refuses the option %j in both its forms", async (name, wrong) => {
  const { target, state, [name]: blocking } = host({});
  expect(() => blocking(policyOf(), wrong)).toThrow(failure("bad-input"));
  await expect(verbs[name](policyOf(), { target, state, ...wrong })).rejects.toEqual(failure("bad-input"));
});

test.each(["", "Sync"])("each function%s takes variables, and the options of its own", async (form) => {
  const site = host({});
  const policy = { ...policyOf(seed(["seed"], "{{value}}")), variables: { value: "default" } };
  const options = { target: site.target, state: site.state, variables: { value: "é" } };
  const call = (name, more = {}) => verbs[name + form](policy, { ...options, ...more });
  await call("assert");
  expect([site.value(), (await call("status")).drift.findings]).toEqual([{ seed: "é" }, []]);
  site.write({ seed: "theirs" });
  expect([(await call("plan")).changed, (await call("plan", { verb: "restore" })).changed]).toEqual([false, true]);
  expect([(await call("harden")).scan_grade, site.value()]).toEqual(["A", { seed: "theirs" }]);
  await call("restore");
  expect(site.value()).toEqual({ seed: "é" });
  await call("remove");
  expect(existsSync(site.log)).toBe(true);
  await call("remove", { purge: true });
  expect(existsSync(site.log)).toBe(false);
});

describe("which files", () => {
  test("a policy that names Claude Code needs no target, and one with targets takes none", () => {
    const { folder } = home({});
    const report = verbs.planSync({ ...policyOf(ITEM), runtime: "claude-code" });
    expect(report.settings_path).toBe(join(folder, ".claude/settings.json"));
    expect(() => project().plan(["a.json"], { target: "b.json" })).toThrow(failure("bad-input", /its own targets/));
  });

  test("the limit on targets is exact", () => {
    const absent = (length) => Array.from({ length }, (_, index) => ({ file: `${index}.json`, when: "file-exists" }));
    expect(project().plan(absent(TARGET_LIMIT)).ok).toBe(true);
    expect(() => project().plan(absent(TARGET_LIMIT + 1))).toThrow(failure("bad-input", /targets/));
  });

  test("a target is skipped with its reason, but a removal forgets a file that has been deleted", () => {
    const site = project({ "one/a.json": THEIRS });
    const targets = [
      { file: "one/a.json", when: "file-exists" },
      { file: "one/none.json", when: "file-exists" },
      { file: "one/new.json", when: "folder-exists" },
      { file: "two/b.json", when: "folder-exists" },
      "three/c.json",
    ];
    const absent = (name) => `${site.at(name)} does not exist`;
    const reasons = site.assert(targets).targets.map(({ skipped }) => skipped);
    expect(reasons).toEqual([null, absent("one/none.json"), null, absent("two"), null]);
    expect(existsSync(site.at("two"))).toBe(false);
    rmSync(site.at("one/a.json"));
    expect(site.remove(targets).targets[0].skipped).toBeNull();
    expect(existsSync(site.at("one/.holdfast.a.json.ledger"))).toBe(false);
  });

  test("a file that an upgrade lists under another name stays, and one that it drops is given back", () => {
    const site = project({ "a.json": THEIRS, "b.json": THEIRS });
    symlinkSync("b.json", site.at("link.json"));
    site.assert(["a.json", "b.json", ours("rc")]);
    expect(site.plan(["a.json", "link.json", ours("rc")])).toMatchObject({ changed: false, targets: [{}, {}, {}] });
    expect(site.assert(["a.json"])).toMatchObject({ ok: true, changed: true });
    expect([site.text("b.json"), existsSync(site.at("rc"))]).toEqual([THEIRS, false]);
  });

  test("a text file whose last block is dropped is given back", () => {
    const site = project({ rc: "theirs\n" });
    site.assert([ours("rc")]);
    expect(site.value("state/ownership.json").surfaces).toMatchObject([{ surface: "block:b" }]);
    expect([site.assert([{ file: "rc", surfaces: [] }]).ok, site.text("rc")]).toEqual([true, "theirs\n"]);
  });

  test.each([
    ["a.json", ["s", "x"]],
    ["new/a.json", ["x"]],
  ])("%s, named twice through a link to its folder, gets the surfaces of both", (name, deny) => {
    const site = project({ "one/a.json": THEIRS });
    symlinkSync("one", site.at("alias"));
    expect(site.assert([`one/${name}`, { file: `alias/${name}`, surfaces: [seed(["seed"], 1)] }]).ok).toBe(true);
    expect(site.value(`one/${name}`)).toEqual({ deny, seed: 1 });
  });

  test("status names the file of each finding, and like plan makes nothing", () => {
    const site = project({ "a.json": THEIRS });
    const targets = ["a.json", "two/b.json"];
    expect(site.status(targets).drift.findings.map(({ file }) => file)).toEqual(targets.map(site.at));
    expect([site.plan(targets).ok, existsSync(site.at("two"))]).toEqual([true, false]);
  });
});

describe("what a file gets", () => {
  test("a new file is in its format, and may be a list", () => {
    const site = project();
    const targets = [{ file: "list.json", surfaces: [{ ...ITEM, path: [] }] }, "a.toml"];
    expect(site.plan(["a.toml"]).diff).toMatch(/^--- \/dev\/null\n(?:[+@].*\n)+$/);
    expect(site.assert(targets)).toMatchObject({ ok: true, warnings: [] });
    expect([site.value("list.json"), site.text("a.toml")]).toEqual([["x"], expect.stringMatching(/^deny = \[\s*"x"/)]);
  });

  test.each([
    ["REM", /^\+REM .*\n\+ours/m],
    [["(*", "*)"], /^\+\(\* .* \*\)$/m],
  ])("a block's markers take the comment %j", (comment, diff) => {
    expect(project().plan([ours("a", { comment })]).diff).toMatch(diff);
  });

  test("only Claude Code's settings get $defaults, and the warning about comments", () => {
    const site = host("// mine\n{}");
    const policy = policyOf({ ...ITEM, path: ["autoMode", "allow"] });
    const [claude, other] = [policy, { ...policy, runtime: "json" }].map((one) => site.plan(one));
    expect([claude.diff.includes("$defaults"), claude.warnings.length]).toEqual([true, 1]);
    expect([other.diff.includes("$defaults"), other.warnings]).toEqual([false, []]);
  });

  test("an optional hook waits for its script, and a removal does not warn of a missing one", () => {
    const site = host({});
    const hook = { id: "a", event: "Stop", command: join(site.folder, "my hook"), args: [] };
    const optional = policyOf(hooks({ ...hook, optional: true }));
    expect([site.plan(optional).changed, site.remove(policyOf(hooks(hook))).warnings]).toEqual([false, []]);
    writeFileSync(hook.command, "");
    expect(site.plan(optional)).toMatchObject({ changed: true, warnings: [] });
  });

  test("of two hooks with one command the first counts, and its words stay as they are", () => {
    const site = host({});
    const command = "/opt/sh -c true";
    site.assert(policyOf(hooks(...[1, 2].map((timeout) => ({ id: `h${timeout}`, event: "Stop", command, timeout })))));
    expect(site.value().hooks.Stop).toEqual([{ hooks: [{ type: "command", command, timeout: 1 }] }]);
  });

  test("extensions that are not strings are refused", () => {
    const site = host({}, { "state/more": '{"k": [1]}' });
    const report = site.plan(policyOf({ ...ITEM, extensions: { file: "more", key: "k" } }));
    expect(said(report)).toContainEqual(expect.stringMatching(/^refused .*array of strings/));
  });

  test("an entry cannot move from a path that the policy leaves to the operator", () => {
    const policy = policyOf(entry(["new"], {}, { was: [["old"]] }), { path: ["old"], policy: "operator" });
    expect(() => host({}).plan(policy)).toThrow(failure("bad-input", /overlap/));
  });

  test("a variable has its default", () => {
    expect(host({}).plan({ ...policyOf(own(["k"], "{{v}}")), variables: { v: "é" } }).diff).toContain('"é"');
  });
});
