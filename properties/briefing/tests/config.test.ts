import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { decideDirectives, loadConfig } from "../../../impl/briefing/index.js";
import { scratch } from "../../tests/support/index.js";

function load({ plugin = "{}", user = "{}", env = {} }) {
  const home = scratch({ "plugin/settings.json": plugin, ".hindsight/claude-code.json": user });
  return loadConfig({ HOME: home, CLAUDE_PLUGIN_ROOT: join(home, "plugin"), ...env });
}

describe("configuration", () => {
  test("later sources win, and a null is skipped", () => {
    const { config, problems } = load({
      plugin: '{"bankId":"plugin","apiPort":1,"memoryOrientationModel":"plugin"}',
      user: '\ufeff{\r\n\t"bankId":null,"apiPort":2,"memoryOrientationModel":"user"}\r\n',
      env: { HINDSIGHT_API_PORT: "3" },
    });
    expect(config).toMatchObject({ bankId: "plugin", memoryOrientationModel: "user", apiPort: 3 });
    expect(config).toMatchObject({ memoryOrientationEnabled: false, injectDirectives: true });
    expect(problems).toEqual([]);
  });

  test.each([
    ["true", true],
    ["YES", true],
    ["1", true],
    ["on", false],
    ["", false],
  ])("the variable %j is %s", (text, on) => {
    const user = JSON.stringify({ memoryOrientationEnabled: !on });
    expect(load({ user, env: { HINDSIGHT_ORIENTATION_ENABLED: text } }).config.memoryOrientationEnabled).toBe(on);
  });

  test.each([
    ["2d", 12],
    ["0", 48],
    ["-3", 48],
    [" 6 ", 6],
  ])("a cadence of %j over 12 gives %d", (text, hours) => {
    const env = { HINDSIGHT_ORIENTATION_CADENCE_HOURS: text };
    const { config, usable } = load({ user: '{"memoryOrientationCadenceHours":12}', env });
    expect([config.memoryOrientationCadenceHours, usable]).toEqual([hours, true]);
  });

  test.each(['"false"', '"off"', "[true]"])("%s does not turn the hook on", (value) => {
    expect(load({ user: `{"memoryOrientationEnabled":${value}}` }).config.memoryOrientationEnabled).toBe(false);
  });

  test("a file of bad JSON is skipped and named, without quoting it", () => {
    const { config, problems, usable } = load({ plugin: '{"bankId":"b"}', user: '{"hindsightApiToken":secret}' });
    expect([config.bankId, usable]).toEqual(["b", true]);
    expect(problems).toEqual([expect.stringMatching(/claude-code\.json is skipped: it is not JSON$/)]);
  });
});

describe("directives", () => {
  const block = (body) => `<!-- switchroom:rules:begin -->\n${body}\n<!-- switchroom:rules:end -->\n`;
  const RULES = block("- **R-01** Ask before deleting.");
  const INJECTED = { inject: true, warning: expect.stringContaining("injecting directives") };

  test.each([RULES, `\ufeff${RULES.replaceAll("\n", "\r\n")}`])("real rules take their place: %j", (text) => {
    const cwd = scratch({ "CLAUDE.md": text });
    expect(decideDirectives(false, cwd, {})).toEqual({ inject: false, warning: null });
    expect(decideDirectives(true, cwd, {})).toEqual({ inject: true, warning: null });
  });

  test.each([
    ["a bare marker", { "CLAUDE.md": block("- **R-") }],
    ["an example", { "CLAUDE.md": `\`\`\`\n${RULES}\`\`\`` }],
    ["bytes that are not UTF-8", { "CLAUDE.md": Buffer.from(`${RULES}\xff`, "latin1") }],
    ["a folder", { "CLAUDE.md/x": "" }],
    ["no file", {}],
  ])("%s is no rule", (_, files) => {
    expect(decideDirectives(false, scratch(files), {})).toEqual(INJECTED);
  });

  test("only the first folder is searched", () => {
    const cwd = scratch({ "CLAUDE.md": RULES });
    expect(decideDirectives(false, cwd, { CLAUDE_PROJECT_DIR: scratch() })).toEqual(INJECTED);
    expect(decideDirectives(false, cwd, { CLAUDE_PROJECT_DIR: join(cwd, "absent") }).inject).toBe(false);
    expect(decideDirectives(false, undefined, {})).toEqual(INJECTED);
  });
});
