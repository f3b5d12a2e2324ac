/** The faults of arkaos 4.47.0, P1 to P28, each with its correct result. */
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import * as verbs from "../../../impl/policy/index.js";
import { filesIn, run } from "../../tests/support/index.js";
import { home } from "./example-home.js";
import { ACME, ARKAOS, deny, group, GUARD, hooks, host, once, own, policyOf, said, seed, STOP } from "./support.js";

const isCommit = ({ name }) => name === "exchange" || name === "renameNoReplace";
const hardDeny = (...items) => policyOf({ path: ["autoMode", "hard_deny"], policy: "own-subset", items });
const stopPolicy = (fields = {}) => policyOf(hooks({ ...STOP, ...fields }));

describe("races and crashes", () => {
  test.each([
    ["saves a deny rule", {}],
    ["creates the file", undefined],
  ])("P1: the operator %s between our read and our commit", (_, content) => {
    const site = host(content);
    const report = site.interrupted(once(isCommit, () => site.write({ permissions: { deny: ["Theirs"] } })));
    expect(site.value().permissions.deny).toEqual(["Theirs", "Bash(sudo *)", "Read(~/.ssh/**)"]);
    expect(report).toMatchObject({ changed: true, conflicts: [] });
    expect(site.logged()).toHaveLength(5);
  });

  test("P1: a save that was displaced when we were killed is merged by the next run, as its plan says", () => {
    const site = host({});
    let exchanged = false;
    site.interrupted((call) =>
      exchanged ? "kill" : void ((exchanged = isCommit(call)) && site.write({ model: "x" })),
    );
    expect(site.value().model).toBeUndefined();
    const plan = site.plan();
    expect(plan.pending).not.toBeNull();
    expect(site.assert().actions).toEqual(plan.actions);
    expect(site.value()).toMatchObject({ model: "x", env: { ACME_HOME: "/opt/acme" } });
    expect(site.logged()).toHaveLength(5);
  });

  test("P1: when a second save forks the history, the first is kept and reported", () => {
    const site = host({});
    let exchanged = false;
    site.interrupted((call) => (exchanged ? "kill" : void ((exchanged = isCommit(call)) && site.write({ first: 1 }))));
    site.edit((value) => (value.second = 2));
    const { conflicts } = site.assert();
    expect(conflicts.map((path) => JSON.parse(fs.readFileSync(path, "utf8")))).toEqual([{ first: 1 }]);
    expect(site.value().second).toBe(2);
    expect(site.status().conflicts).toEqual(conflicts);
  });

  test("P2: rival asserts, restores and flags give the outcome of a serial order", async () => {
    const site = host({ worktree: { baseRef: "fresh" } });
    const options = { target: site.target, state: site.state };
    const reports = await Promise.all([
      ...[verbs.assert, verbs.restore, verbs.assert].map((verb) => verb(ARKAOS, options)),
      verbs.flags(ARKAOS, { ...options, set: { hardEnforcement: true } }),
      verbs.flags(ARKAOS, { ...options, set: { frontendGate: "warn" } }),
    ]);
    expect(reports.map(({ pending }) => pending)).toEqual(Array(5).fill(null));
    expect(site.value().worktree).toEqual({ baseRef: "head" });
    expect(site.flags(ARKAOS).flags).toMatchObject({ hardEnforcement: true, frontendGate: "warn" });
    expect(site.logged()).toHaveLength(13 + 2);
  });

  test("P3 and P6: after a kill at any call and an edit, each change is logged once and nothing staged is left", () => {
    let steps = 0;
    for (let result = "killed"; result === "killed"; steps++) {
      const site = host({ env: { THEIRS: "1" } });
      let calls = 0;
      result = site.interrupted(() => (calls++ === steps ? "kill" : undefined));
      site.edit((value) => (value.model = "x"));
      site.assert();
      expect(site.logged()).toHaveLength(5);
      expect(
        Object.keys(filesIn(site.folder)).filter((name) => /\.holdfast\..*(?<!lock|ledger|gitignore)$/.test(name)),
      ).toEqual([]);
      site.remove();
      expect(site.value()).toEqual({ env: { THEIRS: "1" }, model: "x" });
    }
    expect(steps).toBeGreaterThan(60);
  });

  test.each(["audit/harness-mutations.jsonl", "ownership.json"])(
    "P4: with %s blocked, the record is pending",
    (name) => {
      const site = host({});
      fs.mkdirSync(join(site.state, name), { recursive: true });
      expect(site.assert()).toMatchObject({ changed: true, pending: expect.stringContaining(name) });
      expect(site.status().pending).not.toBeNull();
      fs.rmdirSync(join(site.state, name));
      expect(site.assert()).toMatchObject({ changed: false, pending: null });
      expect(site.logged()).toHaveLength(5);
      expect(site.manifest().surfaces).toHaveLength(4);
    },
  );

  test("P5: half a line in the log is isolated", () => {
    const site = host({}, { "state/audit/harness-mutations.jsonl": '{"action": "crea' });
    site.assert(stopPolicy());
    const [fragment, line] = fs.readFileSync(site.log, "utf8").split("\n");
    expect([fragment, JSON.parse(line).surface]).toEqual(['{"action": "crea', "hooks.Stop"]);
  });
});

describe("hooks", () => {
  test("P7: an event of the wrong type is refused alone, named, and not stamped", () => {
    const site = host({ hooks: { Stop: "echo" } });
    expect(said(site.assert())).toContain("refused hooks.Stop hooks.Stop is a string, not an array");
    expect(site.value().hooks).toMatchObject({ Stop: "echo", PreToolUse: [{ matcher: "Bash" }] });
    expect(site.manifest().surfaces[0]).toMatchObject({
      surface: "settings:hooks",
      content_sha256: null,
      last_asserted: null,
    });
    expect(site.status().drift.findings).toMatchObject([
      { status: "refused", detail: expect.stringContaining("a string") },
    ]);
  });

  test("P8: a script or status line with our base name stays the operator's", () => {
    const statusLine = { type: "command", command: "/x/statusline.sh" };
    const site = host({ hooks: { Stop: [group("/x/stop.sh --graceful")] }, statusLine });
    expect(said(site.assert())).toContain("adopted-skip settings:statusLine the operator has another value");
    expect(site.commands("Stop")).toEqual(["/x/stop.sh --graceful", STOP.command]);
    expect(site.manifest().surfaces[2]).toMatchObject({ surface: "settings:statusLine", content_sha256: null });
  });

  test.each(["a b", "it's", "a&b"])(
    "P10: a hook under a folder named %s runs, and a second run is all noop",
    (name) => {
      const site = host({}, { [`${name}/stop.sh`]: "#!/bin/sh\necho ran" });
      const script = join(site.folder, name, "stop.sh");
      fs.chmodSync(script, 0o755);
      const byVariable = {
        ...stopPolicy({ command: "{{root}}/stop.sh" }),
        variables: { root: join(site.folder, name) },
      };
      for (const policy of [stopPolicy({ command: script }), byVariable]) {
        site.assert(policy);
        expect(site.commands("Stop").map((command) => run("sh", ["-c", command]).stdout)).toEqual(["ran\n"]);
        expect(said(site.assert(policy))).toEqual([]);
        expect(site.harden(policy).scan_findings).toEqual([]);
      }
    },
  );

  test("P11: a command with backslashes is recognised", () => {
    const site = host({});
    const policy = stopPolicy({ command: "C:\\Users\\a\\hooks\\stop.ps1", shell: "powershell" });
    expect([1, 2, 3].map(() => site.assert(policy).changed)).toEqual([true, false, false]);
  });

  test("P12: only the path of a moved script changes, and a missing script is reported", () => {
    const site = host({ hooks: { Stop: [group("bash /old/stop.sh --fast >>log 2>&1"), group("node /old/stop.cjs")] } });
    const report = site.assert(policyOf({ ...hooks(STOP), formerFolders: ["/old"] }));
    expect(site.commands("Stop")).toEqual(["bash /opt/acme/stop.sh --fast >>log 2>&1", "node /old/stop.cjs"]);
    expect(said(report)).toEqual(["repaired hooks.Stop timeout,stale-root"]);
    expect(report.warnings).toEqual(["the hook stop runs /opt/acme/stop.sh, which does not exist"]);
  });

  test.each([
    ["under the matcher *", group(GUARD.command, { timeout: 10 }, "*")],
    ["under a wider matcher", group(GUARD.command, { timeout: 10 }, "Edit, Bash")],
    ["after cd", group(`cd x && ${GUARD.command}`, { timeout: 10 }, "Bash")],
    ["with a .sh argument", group(`"${GUARD.command}" other.sh`, { timeout: 10 }, "Bash")],
    ["in args form", group("bash", { args: [GUARD.command], timeout: 10 }, "Bash")],
  ])("P13: our handler %s is recognised", (_, existing) => {
    expect(host({ hooks: { PreToolUse: [existing] } }).assert(policyOf(hooks(GUARD))).changed).toBe(false);
  });

  test("P13: a command that only mentions our script is not our handler", () => {
    const site = host({ hooks: { Stop: [group(`shellcheck ${STOP.command}`)] } });
    expect(said(site.assert(stopPolicy()))).toEqual(["created hooks.Stop"]);
  });

  test.each([
    ["commented-out", (value) => (value.hooks.Stop[0].hooks[0].command = `# ${STOP.command}`)],
    ["other-type", (value) => (value.hooks.Stop[0].hooks[0].type = "prompt")],
    ["narrowed", (value) => (value.hooks.Stop[0].hooks[0].if = "Bash(git *)")],
    ["other-matcher", (value) => (value.hooks.PreToolUse[0].matcher = "Edit")],
    ["stale-copy", (value) => value.hooks.Stop.push(group("/old/stop.sh"))],
    ["disableAllHooks", (value) => (value.disableAllHooks = true)],
  ])("P14: %s is reported, and left as the operator made it", (detail, change) => {
    const site = host({});
    const policy = policyOf({ ...hooks(STOP, GUARD), formerFolders: ["/old"] });
    site.assert(policy);
    site.edit(change);
    expect(site.status(policy).drift).toMatchObject({ ok: false, findings: [{ status: "diverged", detail }] });
    expect(site.assert(policy).changed).toBe(false);
    site.restore(policy);
    expect(site.status(policy).drift.ok).toBe(!["stale-copy", "disableAllHooks"].includes(detail));
  });
});

describe("lists and seeds", () => {
  test("P9: a new hard_deny starts with $defaults, and an existing one is not given it", () => {
    const [fresh, existing] = [host({}), host({ autoMode: { hard_deny: [] } })];
    for (const site of [fresh, existing]) site.assert(hardDeny("A"));
    expect([fresh, existing].map((site) => site.value().autoMode.hard_deny)).toEqual([["$defaults", "A"], ["A"]]);
    fresh.edit((value) => value.autoMode.hard_deny.push("Theirs"));
    fresh.remove(hardDeny("A"));
    expect(fresh.value().autoMode.hard_deny).toEqual(["$defaults", "Theirs"]);
  });

  test("P15: a list is only appended to", () => {
    const site = host({ autoMode: { hard_deny: [{ a: 1 }, "A", "B", "A", 7] } });
    expect(site.status(hardDeny("A", "B")).drift.ok).toBe(true);
    expect(site.assert(hardDeny("A", "B")).changed).toBe(false);
    expect(said(site.assert(hardDeny("C", "A", "C")))).toEqual(["repaired settings:autoMode.hard_deny 1 added"]);
    expect(site.value().autoMode.hard_deny).toEqual([{ a: 1 }, "A", "B", "A", 7, "C"]);
  });

  test("P22: null is the operator's value everywhere", () => {
    const site = host({ hooks: null, statusLine: null, worktree: null, autoMode: { hard_deny: null } });
    const { changed, actions } = site.assert(ARKAOS);
    expect([changed, ...actions.map(({ action }) => action)]).toEqual([
      false,
      "refused",
      "refused",
      "adopted-skip",
      "adopted-skip",
    ]);
  });

  test("P24: restore resets only the keys that the seed names", () => {
    const site = host({ worktree: { baseRef: "fresh", symlinkDirectories: ["node_modules"] } });
    expect(said(site.restore(policyOf(seed(["worktree"], { baseRef: "head" }))))[0]).toMatch(/^reseeded/);
    expect(site.value().worktree).toEqual({ baseRef: "head", symlinkDirectories: ["node_modules"] });
  });

  test("P25: a new extension is drift, a broken file is reported, and no extension is lifted", () => {
    const site = host({});
    const extend = (text) => fs.writeFileSync(join(site.state, "hard-deny.json"), text);
    site.assert(ARKAOS);
    extend('{"hard_deny": ["Mine", "",]}');
    expect(site.status(ARKAOS).drift.findings).toMatchObject([
      { surface: "settings:autoMode.hard_deny", status: "missing" },
    ]);
    site.assert(ARKAOS);
    extend('{"hard_deny": ["Mine" "More"]}');
    expect(said(site.assert(ARKAOS))).toEqual([expect.stringMatching(/^refused .*hard-deny.json, line 1, column 23/)]);
    extend('{"hard_deny": []}');
    expect(site.assert(ARKAOS).changed).toBe(false);
    expect(site.value().autoMode.hard_deny.at(-1)).toBe("Mine");
  });
});

describe("files", () => {
  test("P16: a live link is written through", () => {
    const site = host(undefined, { "dotfiles/real.json": "{}" });
    fs.symlinkSync("dotfiles/real.json", site.target);
    site.assert();
    expect(fs.readlinkSync(site.target)).toBe("dotfiles/real.json");
    expect(site.value().env.ACME_HOME).toBe("/opt/acme");
  });

  test.each([
    ["a dangling link", "not-a-file", (path) => fs.symlinkSync("nowhere", path)],
    ["a loop of links", "not-a-file", (path) => fs.symlinkSync(path, path)],
    ["a FIFO", "not-a-file", (path) => execFileSync("mkfifo", [path])],
    ["a folder", "not-a-file", (path) => fs.mkdirSync(path)],
    ["a hard link", "hard-link", (path) => (fs.writeFileSync(path, "{}"), fs.linkSync(path, `${path}.twin`))],
    ["read-only (P17)", "read-only", (path) => fs.writeFileSync(path, "{}", { mode: 0o444 })],
  ])("P16: a target that is %s is refused", (_, refused, make) => {
    const site = host();
    make(site.target);
    const { ino } = fs.lstatSync(site.target);
    for (const verb of [site.status, site.plan, site.assert]) expect(verb()).toMatchObject({ refused, changed: false });
    expect([fs.lstatSync(site.target).ino, fs.existsSync(site.state)]).toEqual([ino, false]);
  });

  test("P17: mode and owner are kept, and a new file is private", () => {
    const [site, fresh] = [host({}), host()];
    fs.chmodSync(site.target, 0o640);
    if (process.getuid() === 0) fs.chownSync(site.target, 1234, 1234);
    const { mode, uid, gid } = fs.statSync(site.target);
    site.assert();
    fresh.assert();
    expect(fs.statSync(site.target)).toMatchObject({ mode, uid, gid });
    expect(fs.statSync(join(site.folder, ".holdfast.settings.json.ledger"))).toMatchObject({ mode, uid, gid });
    expect(fs.statSync(fresh.target).mode & 0o777).toBe(0o600);
  });

  test("P18, P19 and P21: spellings, repeated keys and a byte-order mark survive", () => {
    const theirs = '\uFEFF{\r\n\t"a": [1.10, 1e3, -0, 0.12345678901234567890123, 1e999],\r\n\t"a": "\\u00e9\\/"';
    const site = host(`${theirs}\r\n}`);
    site.assert(policyOf(deny("A")));
    expect(site.text()).toBe(`${theirs},\r\n\t"permissions": {\r\n\t\t"deny": ["A"]\r\n\t}\r\n}`);
  });

  test("P18: a repeated key on our path refuses that surface", () => {
    const site = host('{"hooks": {"Stop": [], "Stop": []}}');
    expect(said(site.assert(policyOf(hooks(STOP, GUARD))))).toEqual([
      "refused hooks.Stop the key hooks.Stop is repeated: keep one of them",
      "created hooks.PreToolUse[matcher=Bash]",
    ]);
  });

  test("P19: NaN is not JSON", () => {
    expect(host('{"a": NaN}').assert()).toMatchObject({
      refused: "invalid-json",
      error: expect.stringContaining("column 7"),
    });
  });

  test("P20: a file that would outgrow the limit is not written", () => {
    const text = `pad: ${"x".repeat(4 * 1024 * 1024 - 20)}\n`;
    const site = host(undefined, { "big.yaml": text });
    const target = join(site.folder, "big.yaml");
    expect(site.assert(ACME, { target })).toMatchObject({
      refused: "oversized",
      changed: false,
      error: expect.stringContaining("would grow"),
    });
    expect(fs.readFileSync(target, "utf8") === text).toBe(true);
    site.write("");
    fs.truncateSync(site.target, 256 * 1024 * 1024 + 1);
    expect(site.assert()).toMatchObject({ refused: "oversized", error: expect.stringContaining("limit of 268435456") });
  });

  test.each([
    [
      "a group whose hooks is a number",
      '{"hooks": {"Stop": [{"hooks": 5}, {"hooks": true}, 7, {"hooks": [null]}]}}',
      null,
    ],
    ["a lone surrogate", '{"permissions": {"deny": ["\\ud800"]}}', null],
    ["a 5,000-digit integer", `{"permissions": {"deny": [${"9".repeat(5000)}]}}`, null],
    ["5,000 nested arrays", `{"a": ${"[".repeat(5000)}${"]".repeat(5000)}}`, "oversized"],
  ])("P23: %s gives a merge or a named refusal", (_, text, refused) => {
    const site = host(text);
    expect(site.assert()).toMatchObject({ refused, changed: refused === null });
    site.remove();
    expect(site.text()).toBe(text);
  });

  test("P26: a flag takes only its own values, and a corrupt config is reported", () => {
    const site = host();
    for (const set of [
      { hardEnforcement: 1 },
      { hardEnforcement: "1" },
      { frontendGate: true },
      { HardEnforcement: true },
    ]) {
      expect(() => site.flags(ARKAOS, { set })).toThrow(expect.objectContaining({ code: "bad-flag" }));
    }
    for (const text of ['{"hooks": {', '{"hooks": null}', "[]"]) {
      const broken = host(undefined, { "state/config.json": text });
      expect(() => broken.flags(ARKAOS)).toThrow(/config\.json/);
      expect(() => broken.flags(ARKAOS, { set: { frontendGate: "off" } })).toThrow(/config\.json/);
    }
  });

  test("P27: a file that was not scanned in full cannot pass", () => {
    const policy = policyOf(own(["env", "A"], "1"));
    const { scan_grade, scan_findings } = host({ permissions: { allow: ["Bash"], defaultMode: ["x"] } }).harden(policy);
    expect([scan_grade, ...scan_findings.map(({ rule }) => rule)]).toEqual([
      "F",
      "config-unparseable",
      "settings-no-deny",
      "settings-unscoped-allow",
    ]);
    expect(host({}, { "settings.local.json": "{" }).harden(policy)).toMatchObject({ scan_grade: "F", scan_score: 88 });
  });

  test("P28: without a target, the file that the host reads is written", () => {
    const { folder } = home({});
    vi.stubEnv("CLAUDE_CONFIG_DIR", `${folder}/elsewhere`);
    expect(verbs.assertSync(ACME).settings_path).toBe(`${folder}/elsewhere/settings.json`);
    expect(fs.existsSync(`${folder}/.claude`)).toBe(false);
    vi.stubEnv("CLAUDE_CONFIG_DIR", undefined);
    expect(verbs.assertSync(ACME)).toMatchObject({ changed: true, settings_path: `${folder}/.claude/settings.json` });
    expect(fs.existsSync(`${folder}/.local/state/holdfast/acme/ownership.json`)).toBe(true);
  });
});
