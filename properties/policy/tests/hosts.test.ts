/** What an installer needs to serve many hosts on many systems. */
import * as fs from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { EXAMPLE } from "./example-home.js";
import { codes, installer, machine } from "./machine.js";
import { ARKAOS, drive, group, hooks, ITEM, merging, STOP } from "./support.js";

const SETTINGS = ".claude/settings.json";

test("an optional target that cannot be merged is skipped, and is merged once it is mended", () => {
  const pc = machine({ "b.json": "{ unfinished", "c.json": '{"deny": 1}' });
  const optional = { optional: true, surfaces: [ITEM] };
  const policy = installer({ "a.json": [ITEM], "b.json": optional, "c.json": optional });
  const report = pc.assert(policy);
  expect([report.ok, codes(report)]).toEqual([true, ["target-skipped", "target-skipped"]]);
  expect(report.targets.map(({ skipped }) => skipped !== null)).toEqual([false, true, true]);
  expect([pc.value("a.json"), pc.read("b.json")]).toEqual([{ deny: ["x"] }, "{ unfinished"]);
  pc.write("b.json", "{}");
  pc.assert(policy);
  expect(pc.value("b.json")).toEqual({ deny: ["x"] });
});

test.each(["linux", "macos", "windows"])("%s gets only its own targets, surfaces and hooks", (system) => {
  const pc = machine();
  const each = (make) => ["linux", "macos", "windows"].map((one) => ({ ...make(one), systems: [one] }));
  const surfaces = [hooks(...each((command) => ({ ...STOP, command }))), ...each((one) => ({ ...ITEM, items: [one] }))];
  const targets = each((one) => ({ file: `~/${one}.json`, surfaces }));
  drive(merging({ owner: "tool", targets }, { system }));
  expect(Object.keys(pc.theirs())).toEqual([`${system}.json`]);
  expect(pc.value(`${system}.json`)).toEqual({ hooks: { Stop: [group(system, { timeout: 5 })] }, deny: [system] });
});

test("a mode is for a new file only", () => {
  const pc = machine({ "old.json": "{}" });
  fs.chmodSync(pc.at("old.json"), 0o600);
  const target = { mode: "644", surfaces: [ITEM] };
  pc.assert(installer({ "old.json": target, "new.json": target }));
  expect(["old.json", "new.json"].map((name) => fs.statSync(pc.at(name)).mode & 0o777)).toEqual([0o600, 0o644]);
});

test("a warning has a code, and is given once for all its files", () => {
  const pc = machine();
  const report = pc.plan(installer({ "a.json": [hooks(STOP)], "b.json": [hooks(STOP)], "c.json": [hooks(STOP)] }));
  expect(report.notices).toMatchObject([{ code: "missing-script", files: ["a.json", "b.json", "c.json"].map(pc.at) }]);
  expect(report.warnings).toHaveLength(1);
});

test.each([
  ["PreToolUse", { onFailure: "block" }, []],
  ["PreToolUse", { someLaterField: [1] }, []],
  ["Interrupt", {}, []],
  ["PreSkillShellCommand", {}, []],
  ["SomeLaterEvent", {}, ["unknown-event"]],
])("Claude Code's %s with %j is registered", (event, fields, warnings) => {
  const pc = machine();
  const report = pc.assert(installer({ [SETTINGS]: [hooks({ id: "a", event, command: "true", ...fields })] }));
  expect([codes(report), pc.value(SETTINGS).hooks]).toEqual([warnings, { [event]: [group("true", fields)] }]);
});

test.each([
  ["XDG_CONFIG_HOME", "goose/config.yaml"],
  ["GEMINI_CLI_HOME", ".gemini/settings.json"],
])("the example installer follows %s", (variable, file) => {
  const pc = machine({ [`moved/${file}`]: '{"a": 1}' });
  vi.stubEnv(variable, pc.at("moved"));
  pc.assert(EXAMPLE);
  expect(pc.read(`moved/${file}`)).toContain("mcp");
});

describe("the example policy for arkaos", () => {
  const HOOKS = ".arkaos/config/hooks";
  const handlers = (pc) =>
    Object.values(pc.value(SETTINGS).hooks).flatMap((groups) => groups.flatMap((one) => one.hooks));
  function registered(folder, files) {
    const pc = machine(files);
    pc.write(SETTINGS, { hooks: { PreToolUse: [group(pc.at(`${folder}/pre-tool-use.cjs`), { timeout: 99 })] } });
    return pc;
  }

  test.each([
    [HOOKS, false],
    [HOOKS, true],
    [".claude/skills/arkaos/config/hooks", false],
  ])("keeps the suffix of a .cjs hook in %s, and resets its timeout (claim: %s)", (folder, claim) => {
    const pc = registered(folder, { [`${HOOKS}/pre-tool-use.cjs`]: "" });
    pc.assert(ARKAOS, { claim });
    expect(pc.value(SETTINGS).hooks.PreToolUse).toEqual([group(pc.at(`${HOOKS}/pre-tool-use.cjs`), { timeout: 10 })]);
    expect(pc.assert(ARKAOS).changed).toBe(false);
  });

  test("neither doubles a .cjs hook nor points it at a script that is not there", () => {
    const pc = registered(".claude/skills/arkaos/config/hooks", {});
    const before = pc.value(SETTINGS).hooks.PreToolUse;
    expect(pc.assert(ARKAOS).actions).toContainEqual({
      surface: "hooks.PreToolUse",
      action: "unrepaired",
      detail: "stale-root",
    });
    expect(pc.value(SETTINGS).hooks.PreToolUse).toEqual(before);
  });

  test("on Windows, it registers ten PowerShell hooks and the status line, once", () => {
    const pc = machine({ [`${HOOKS}/agent-provision.sh`]: "" });
    const policy = JSON.parse(fs.readFileSync(ARKAOS, "utf8"));
    const call = { system: "windows", variables: { config: String.raw`C:\Users\A B\.arkaos\config` } };
    drive(merging(policy, call));
    expect(handlers(pc)).toEqual(
      Array(10).fill(
        expect.objectContaining({ shell: "powershell", command: expect.stringMatching(/^& "C:\\Users\\A B.*\.ps1"$/) }),
      ),
    );
    expect(pc.value(SETTINGS).statusLine.command).toMatch(/^powershell -NoProfile .* -File "C:.*statusline\.ps1"$/);
    expect(drive(merging(policy, call)).changed).toBe(false);
  });
});
