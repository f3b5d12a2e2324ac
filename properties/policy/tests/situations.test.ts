/** Files, folders and owners as they really are. */
import * as fs from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { updateJsonSync } from "../../../impl/files/index.js";
import * as verbs from "../../../impl/policy/index.js";
import { fillForShell } from "../../../impl/policy/shell-quoting.js";
import { filesIn, run, scratch } from "../../tests/support/index.js";
import { ACME, deny, entry, group, hooks, host, own, policyOf, seed, STOP } from "./support.js";

afterEach(() => vi.unstubAllEnvs());
const beta = (...surfaces) => ({ owner: "beta", surfaces });
const loseLedger = (site) => fs.rmSync(join(site.folder, ".holdfast.settings.json.kept"), { recursive: true });
const naming = (words) => expect.arrayContaining([expect.stringContaining(words)]);

describe("owners that overlap", () => {
  test("a path inside a value that another owns is refused, whoever came first, and the operator's value comes back", () => {
    const policies = [policyOf(own(["env"], { A: "1" })), beta(own(["env", "B"], "2"))];
    for (const [first, second] of [policies, policies.toReversed()]) {
      const site = host({ env: { MINE: "0" } });
      expect([first, second, first].map((policy) => site.assert(policy).ok)).toEqual([true, false, true]);
      for (const policy of policies) site.remove(policy);
      expect(site.value()).toEqual({ env: { MINE: "0" } });
    }
  });

  test.each(["A", "B"])("an item (%s) that another claims inside our seed stays until they leave", (item) => {
    const site = host("{}");
    const [ours, theirs] = [policyOf(seed(["permissions"], { deny: ["A"], ask: [] })), beta(deny(item))];
    for (const policy of [ours, theirs]) site.assert(policy);
    site.remove(ours);
    expect(site.value()).toEqual({ permissions: { deny: [item] } });
    site.remove(theirs);
    expect(site.text()).toBe("{}");
  });
});

describe("settings without their ledger", () => {
  const version = (number) => policyOf(hooks({ ...STOP, command: `/opt/tool-${number}/stop.sh` }));

  test.each([true, false])(
    "an upgrade names --claim, which then leaves one hook (tried without first: %s)",
    (triesFirst) => {
      const site = host({ hooks: { Stop: [group("/home/op/stop.sh")] } });
      site.assert(version(1));
      loseLedger(site);
      expect(site[triesFirst ? "assert" : "plan"](version(2)).warnings).toEqual(naming("--claim"));
      site.assert(version(2), { claim: true });
      expect(site.commands("Stop")).toEqual(["/home/op/stop.sh", "/opt/tool-2/stop.sh"]);
    },
  );

  test.each([1, 2])("a removal of version %i names --claim, which then works", (number) => {
    const site = host({});
    site.assert(version(1));
    loseLedger(site);
    expect(site.remove(version(number))).toMatchObject({ changed: false, warnings: naming("--claim") });
    site.remove(version(number), { claim: true });
    expect(site.commands("Stop")).toEqual([]);
  });
});

test("a refused surface shows in ok and refusals", () => {
  const report = host({ env: 1 }).assert();
  expect(report).toMatchObject({
    ok: false,
    refused: null,
    changed: true,
    refusals: [expect.stringContaining("env is a number")],
  });
});

test("an uninstall deletes the file that we made and the manifest, and with purge all the rest", () => {
  const site = host();
  site.remove();
  expect(filesIn(site.folder)).toEqual({});
  site.assert();
  expect(site.plan(ACME, { verb: "remove" }).diff).toContain("+++ /dev/null");
  site.remove();
  expect(Object.keys(filesIn(site.folder)).filter((name) => !name.endsWith(".lock"))).toEqual([
    "state/audit/harness-mutations.jsonl",
  ]);
  site.remove(ACME, { purge: true });
  expect(fs.readdirSync(site.folder)).toEqual([]);
});

describe("hooks", () => {
  test("another host's hook has no default file, and keeps its own fields", () => {
    vi.stubEnv("HOME", scratch());
    vi.stubEnv("CLAUDE_CONFIG_DIR", "");
    for (const fields of [{ event: "BeforeTool" }, { event: "stop" }, { event: "SessionStart", name: "x" }]) {
      expect(() => verbs.planSync(policyOf(hooks({ ...STOP, ...fields })))).toThrow("does not say which file");
    }
    const site = host({});
    site.assert(policyOf(hooks({ ...STOP, event: "BeforeTool", name: "x", commandWindows: "y" })));
    expect(site.value().hooks.BeforeTool).toEqual([
      group(STOP.command, { timeout: 5, name: "x", commandWindows: "y" }),
    ]);
  });

  test.each([
    [{ event: "SesionStart" }, "did you mean SessionStart"],
    [{ shell: "zsh" }, "only bash and powershell"],
    [{ event: "SessionStart", if: "Bash(ls)" }, "never runs"],
    [{ event: "PreToolUse", matcher: "Edit|(" }, "not a regular expression"],
    [{ event: "PreToolUse", matcher: "Bash(git *)" }, "permission rule"],
    [{ matcher: "Bash" }, "which Stop ignores"],
  ])("%j gets a warning", (fields, words) => {
    expect(host({}).plan(policyOf(hooks({ ...STOP, ...fields }))).warnings).toEqual(naming(words));
  });

  test.each(
    "UserPromptSubmit PostToolBatch Stop TeammateIdle TaskCreated TaskCompleted WorktreeCreate WorktreeRemove MessageDisplay CwdChanged".split(
      " ",
    ),
  )("%s ignores matchers, so a handler under one is not doubled", (event) => {
    const site = host({ hooks: { [event]: [group(STOP.command, { timeout: 5 }, "x")] } });
    expect(site.assert(policyOf(hooks({ ...STOP, event }))).changed).toBe(false);
  });

  test.each([
    ["$HOME/t/stop.sh", true],
    ['"$HOME"/t/stop.sh', true],
    ['"${HOME}/t/stop.sh"', true],
    ["~/t/stop.sh", true],
    ["'$HOME/t/stop.sh'", false],
  ])("%s is our hook: %s", (spelling, isOurs) => {
    vi.stubEnv("HOME", "/home/some one");
    const site = host({});
    const policy = { ...policyOf(hooks({ ...STOP, command: "{{home}}/t/stop.sh" })), variables: {} };
    site.assert(policy);
    site.edit((value) => (value.hooks.Stop[0].hooks[0].command = spelling));
    expect(site.assert(policy).changed).toBe(!isOurs);
    site.remove(policy);
    expect(site.text().includes("stop.sh")).toBe(!isOurs);
  });

  test("in a list written as [{ … }] over several lines, our group spreads as well", () => {
    const site = host('{\n  "hooks": {\n    "Stop": [{\n      "hooks": []\n    }]\n  }\n}');
    site.assert(policyOf(hooks(STOP)));
    expect(site.text()).toContain('    }, {\n      "hooks": [\n        {\n          "type"');
  });
});

describe("a variable's value is never run as shell", () => {
  const VALUE = `a b'c"d$(echo ran)\`echo ran\`\\;e\n*`;
  const commandFor = (fields) => {
    const site = host({});
    site.assert({ ...policyOf(hooks({ id: "a", event: "Stop", ...fields })), variables: { v: VALUE } });
    return site.value().hooks.Stop[0].hooks[0];
  };

  test.each([
    "{{v}}",
    '"{{v}}"',
    "'{{v}}'",
    `"$(printf %s "{{v}}")"`,
    `"$(printf %s {{v}})" # it's {{v}}`,
    `""'{{v}}'`,
  ])("in %s", (word) => {
    expect(run("sh", ["-c", commandFor({ command: `printf %s ${word}` }).command]).stdout).toBe(VALUE);
  });

  test.each([`sh -c 'printf %s "$1"' sh {{v}}`, "printf %.0s%s watch {{v}}", 'eval "$(: {{v}})"; printf %s {{v}}'])(
    "as an argument in %s",
    (command) => expect(run("sh", ["-c", commandFor({ command }).command]).stdout).toBe(VALUE),
  );

  test.each(["sh -c", "sh -c -e --", "nice sh -c"])("in the script after %s in args", (start) => {
    const [program, ...flags] = start.split(" ");
    const { command, args } = commandFor({ command: program, args: [...flags, 'printf %s%s "{{v}}" "$0"', "{{v}}"] });
    expect(run(command, args).stdout).toBe(VALUE + VALUE);
  });

  test.each([
    'sh -c "{{v}}"',
    "bash -lc '{{v}}'",
    "eval {{v}}",
    "echo `echo {{v}}`",
    "cat <<E\n{{v}}\nE",
    "echo ${a:-{{v}}}",
    "echo \\{{v}}",
    "echo $(({{v}}))",
    "echo ${{v}}",
    `"/bin/sh" -e -c -- '{{v}}'`,
    'if true; then A=1 $SHELL -c "a {{v}}"; fi',
    'sh <<< "{{v}}"',
    'PROMPT_COMMAND="{{v}}"',
    "(( {{v}} ))",
    'echo "$(case a in a) echo {{v}};; esac)"',
    'cat <<"E-1"\n{{v}}\nE-1',
    `: ${"a ".repeat(300)}; ${"A=1 ".repeat(200)}eval {{v}}`,
  ])("where no quoting can ensure that, it is refused: %j", (command) =>
    expect(() => commandFor({ command })).toThrow("could be run as code"),
  );

  test.each([
    ["powershell", "{{v}}\\a.ps1 '{{v}}'", "C:\\it's $x", "& \"C:\\it's `$x\\a.ps1\" 'C:\\it''s $x'"],
    ["fish", "set a '{{v}}'", "a\\'", "set a 'a\\\\\\''"],
    ["cmd", 'run {{v}} "{{v}}"', "a&b", 'run "a&b" "a&b"'],
  ])("for %s", (shell, template, value, filled) => {
    expect(fillForShell(shell, template, { valueOf: () => value, refuse: expect.unreachable })).toBe(filled);
  });

  test("an entry's command is a path, and is not quoted, unless the entry is a hook", () => {
    const site = host({});
    const surfaces = [["a"], ["hooks", "stop", { name: "a" }]].map((path) => entry(path, { command: "{{v}}" }));
    site.assert({ ...policyOf(...surfaces), variables: { v: "a b" } });
    expect([site.value().a.command, site.value().hooks.stop[0].command]).toEqual(["a b", "'a b'"]);
  });
});

describe.runIf(process.getuid?.() === 0)("as other users", () => {
  const POLICY = policyOf(own(["a"], 1));
  function as(uid, work) {
    const [groups, umask] = [process.getgroups(), process.umask(0o077)];
    process.setgroups([2000]);
    process.setegid(uid);
    process.seteuid(uid);
    try {
      return work();
    } finally {
      process.seteuid(0);
      process.setegid(0);
      process.setgroups(groups);
      process.umask(umask);
    }
  }
  function shared(content, folderMode, fileMode) {
    // Whatever loads on first use must load while we may still read it.
    host({}).assert(POLICY);
    const site = host(content);
    for (const [path, mode] of [[site.folder, folderMode], ...(content ? [[site.target, fileMode]] : [])]) {
      fs.chownSync(path, 1500, 2000);
      fs.chmodSync(path, mode);
    }
    return site;
  }

  test("a team shares a folder under a strict umask", () => {
    const site = shared({}, 0o2775, 0o664);
    for (const [uid, verb] of [
      [1500, "assert"],
      [1501, "remove"],
      [1501, "assert"],
      [1500, "remove"],
    ]) {
      expect(as(uid, () => site[verb](POLICY, { state: join(site.folder, `state${uid}`) }))).toMatchObject({
        changed: true,
        pending: null,
      });
    }
  });

  test.each([
    [{}, 0o755, 0o644, "read-only"],
    [{}, 0o2775, 0o644, "read-only"],
    [{}, 0o2775, 0o600, "unreadable"],
    [{ a: 1 }, 0o755, 0o444, null],
  ])("assert agrees with plan on another's file (%#)", (content, folderMode, fileMode, refused) => {
    const site = shared(content, folderMode, fileMode);
    for (const verb of [site.plan, site.assert])
      expect(as(1501, () => verb(POLICY))).toMatchObject({ refused, changed: false });
  });

  test("all that a first run as root makes in a user's home is the user's", () => {
    const { folder } = shared(undefined, 0o755);
    vi.stubEnv("HOME", folder);
    vi.stubEnv("XDG_STATE_HOME", "");
    verbs.assertSync(POLICY, { target: join(folder, ".tool/settings.json") });
    const names = fs.readdirSync(folder, { recursive: true });
    expect(names).toContain(".local/state/holdfast/acme/audit/harness-mutations.jsonl");
    expect(names.filter((name) => fs.statSync(join(folder, name)).uid !== 1500)).toEqual([]);
  });
});

test("a file of 8 MB on one line is merged and given back, and its diff is short", () => {
  const text = JSON.stringify({ history: Array(8000).fill({ display: "é".repeat(500) }) });
  const site = host(text);
  expect(site.plan().diff.length).toBeLessThan(5000);
  expect(site.assert().changed).toBe(true);
  site.remove();
  expect(site.text() === text).toBe(true);
});

test("updateJson puts back a save that a killed merge had displaced", () => {
  const site = host({});
  let exchanged = false;
  site.interrupted(({ name }) =>
    exchanged ? "kill" : void ((exchanged = name === "exchange") && site.write({ saved: 1 })),
  );
  expect(updateJsonSync(site.target, (value) => ({ ...value, b: 2 })).value).toEqual({ saved: 1, b: 2 });
});
