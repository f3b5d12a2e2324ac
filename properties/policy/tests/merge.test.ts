import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { updateJsonSync } from "../../../impl/files/index.js";
import { ACME, ARKAOS, deny, group, GUARD, hooks, host, once, own, policyOf, said, seed } from "./support.js";
import { STATUS_LINE, STOP } from "./support.js";

describe("situations that users meet", () => {
  test.each(["", '{"model": "op'])("POLICY-7: a file caught halfway through a rewrite (%j) is awaited", (half) => {
    const site = host(half);
    expect(site.assert()).toMatchObject({ refused: "invalid-json", changed: false, actions: [] });
    expect([site.text(), existsSync(site.state)]).toEqual([half, false]);
    site.interrupted(
      once(
        ({ name }) => name === "sleep",
        () => site.write({ model: "opus" }),
      ),
    );
    expect(site.value()).toMatchObject({ model: "opus", statusLine: STATUS_LINE });
  });

  test("the operator's two hooks on our event survive in order, and remove restores every byte", () => {
    const site = host({ hooks: { Stop: [group("first"), group("second")] } });
    const before = site.text();
    site.assert();
    expect(site.commands("Stop")).toEqual(["first", "second", STOP.command]);
    site.remove();
    expect(site.text()).toBe(before);
  });

  test("the plan of a second version lists every removal, and is what happens", () => {
    const site = host({});
    site.assert();
    const second = policyOf(hooks({ ...STOP, timeout: undefined, async: true }), deny("Bash(sudo *)", "New"));
    const plan = site.plan(second);
    expect(said(plan)).toEqual([
      "removed hooks.PreToolUse[matcher=Bash] guard",
      "removed settings:permissions.deny 1 removed",
      "removed settings:statusLine",
      "removed settings:env.ACME_HOME",
      "repaired hooks.Stop timeout,async",
      "repaired settings:permissions.deny 1 added",
    ]);
    expect(plan.actions[1].items).toEqual(["Read(~/.ssh/**)"]);
    expect(site.assert(second).actions).toEqual(plan.actions);
    expect(site.value()).toEqual({
      hooks: { Stop: [group(STOP.command, { async: true })] },
      permissions: { deny: ["Bash(sudo *)", "New"] },
    });
  });

  test("when the install folder moves, our entries follow and the operator's namesake does not", () => {
    const site = host({ hooks: { Stop: [group("/home/op/stop.sh")] } });
    site.assert();
    const moved = JSON.parse(JSON.stringify(ACME).replaceAll("/opt/acme", "/srv/acme"));
    site.assert(moved);
    expect(site.commands("Stop")).toEqual(["/home/op/stop.sh", "/srv/acme/stop.sh"]);
    expect(site.text()).not.toContain("/opt/acme");
    expect(site.assert(moved).changed).toBe(false);
  });

  test("comments and a trailing comma are kept, with a warning for a host that is strict", () => {
    const text = '{\n  // mine\n  "permissions": {\n    "deny": [\n      "A", // why\n    ],\n  },\n}\n';
    const site = host(text);
    expect(site.assert(policyOf(deny("B"))).warnings).toEqual([
      expect.stringMatching(/comments and a trailing comma.*strict/),
    ]);
    expect(site.text()).toBe(text.replace("// why", '// why\n      "B",'));
    expect(site.assert({ ...policyOf(deny("B")), runtime: "json" }).warnings).toEqual([]);
  });

  test.each([
    ['{\n  "a": 1\n  "b": 2\n}', 'line 3, column 3: not valid JSON (a comma or } is expected, not ")'],
    ['{\r\n  "a": [1,\r\n', "line 3, column 1: not valid JSON (it ends where a value is expected)"],
    ['{"a": "C:\\Users"}', "line 1, column 7: not valid JSON (a string holds"],
    ["\uFEFF{a: 1}", "line 1, column 2: not valid JSON (a key in double quotes is expected"],
    ["{} /* open", "line 1, column 4: not valid JSON (a comment is never closed)"],
    ["{}{}", "line 1, column 3"],
    ['{"a": 01}', "line 1, column 7"],
    ["[]", "holds an array, not an object"],
    [Buffer.from("\uFEFF{}", "utf16le"), "is not UTF-8"],
  ])("an unusable file is refused with its cause, and no byte changes (%#)", (content, cause) => {
    const site = host(content);
    expect(site.assert().error).toContain(cause);
    expect(readFileSync(site.target).equals(Buffer.from(content))).toBe(true);
  });
});

describe("inserted text follows the file's style", () => {
  test.each([
    ['{"a":1}', '{"a":1,"x":{"y":["B"]}}'],
    ['{ "a": 1, "b": 2 }', '{ "a": 1, "b": 2, "x": {"y": ["B"]} }'],
    ['{\n    "x": {"y": ["A"]}\n}', '{\n    "x": {"y": ["A", "B"]}\n}'],
    ['{\n    "x": {\n        "y": []\n    }\n}', '{\n    "x": {\n        "y": [\n            "B"\n        ]\n    }\n}'],
    ['{"x": {"y": [\n\t"A" // last\n]}}', '{"x": {"y": [\n\t"A", // last\n\t"B"\n]}}'],
    ["{}", '{\n  "x": {\n    "y": [\n      "B"\n    ]\n  }\n}'],
  ])("%j", (before, after) => {
    const site = host(before);
    site.assert(policyOf({ path: ["x", "y"], policy: "own-subset", items: ["B"] }));
    expect(site.text()).toBe(after);
  });
});

describe("POLICY-6: ownership", () => {
  test("what the operator had before us stays theirs, unless we are told to claim it", () => {
    const before = {
      hooks: { Stop: [group(STOP.command, { timeout: 5 })] },
      permissions: { deny: ["Bash(sudo *)"] },
      statusLine: STATUS_LINE,
    };
    const site = host(before);
    site.assert();
    site.remove();
    site.remove();
    expect(site.text()).toBe(JSON.stringify(before, null, 2));
    site.remove(ACME, { claim: true });
    expect(site.value()).toEqual({ hooks: { Stop: [] }, permissions: { deny: [] } });
  });

  test("a removal with --claim also takes what only an earlier version of the policy added", () => {
    const site = host({ env: { ACME_HOME: "/mine" }, permissions: { deny: ["theirs", "left by an installer"] } });
    site.assert();
    const later = policyOf(
      hooks({ ...STOP, command: "/new/stop.sh" }),
      deny("left by an installer"),
      own(["env", "ACME_HOME"], "/new"),
    );
    site.remove(later, { claim: true });
    expect(site.value()).toEqual({ env: { ACME_HOME: "/mine" }, permissions: { deny: ["theirs"] } });
  });

  test.each([{}, { timeout: 60 }])("a handler of theirs with our command gets its own fields back (%j)", (fields) => {
    const site = host({ hooks: { Stop: [group(STOP.command, fields)] } });
    const before = site.text();
    for (const timeout of [5, 9]) {
      expect(said(site.assert(policyOf(hooks({ ...STOP, timeout }))))).toEqual(["repaired hooks.Stop timeout"]);
    }
    site.remove();
    expect(site.text()).toBe(before);
  });

  test("remove keeps what the operator has changed, added or written beside our entries", () => {
    const site = host({});
    site.assert();
    site.edit((value) => {
      value.statusLine.padding = 1;
      value.hooks.Stop[0].hooks.push({ type: "command", command: "theirs" });
      value.hooks.PreToolUse[0].hooks[0].command += " && theirs";
      value.permissions.deny.unshift("Bash(sudo *)");
    });
    site.write(site.text().replace('"/opt/acme"\n', '"/opt/acme" // a note\n'));
    expect(said(site.remove()).filter((line) => line.startsWith("kept"))).toHaveLength(2);
    expect(JSON.parse(site.text().replace("// a note", ""))).toEqual({
      hooks: { Stop: [group("theirs")], PreToolUse: [group(`${GUARD.command} && theirs`, { timeout: 10 }, "Bash")] },
      permissions: { deny: ["Bash(sudo *)"] },
      statusLine: { ...STATUS_LINE, padding: 1 },
      env: {},
    });
    expect(site.text()).toContain("// a note");
  });

  test("an overwritten value comes back as it was spelled, and never enters the state folder", () => {
    const text = '{"env": {"ACME_HOME": [1.0, /* c */ "theirs"]}}';
    const site = host(text);
    site.assert();
    expect(readFileSync(site.log, "utf8") + JSON.stringify(site.status())).not.toContain("theirs");
    site.remove();
    expect(site.text()).toBe(text);
  });

  test("a seed follows the policy until the operator changes it, and keeps the keys that they add", () => {
    const site = host({});
    const version = (command) => policyOf(seed(["statusLine"], { command }));
    site.assert(version("one"));
    site.edit((value) => (value.statusLine.padding = 1));
    site.assert(version("two"));
    expect(site.value().statusLine).toEqual({ command: "two", padding: 1 });
    expect(site.plan(version("two"), { verb: "remove" }).changed).toBe(false);
    site.edit((value) => (value.statusLine.command = "mine"));
    expect(site.status(version("three")).drift).toMatchObject({ ok: true, findings: [{ status: "adopted" }] });
    site.write({});
    expect(said(site.assert(version("three")))).toEqual(["created settings:statusLine"]);
  });

  test("two owners with their own state folders share an entry, and cannot fight over a value", () => {
    const site = host("{}");
    const beta = { ...policyOf(deny("Bash(sudo *)"), own(["env", "ACME_HOME"], "/beta")), owner: "beta" };
    const options = { state: join(site.folder, "beta") };
    site.assert();
    expect(said(site.assert(beta, options))).toEqual([
      "refused settings:env.ACME_HOME acme owns it, with another value",
    ]);
    site.remove();
    expect(site.value()).toEqual({ permissions: { deny: ["Bash(sudo *)"] } });
    site.remove(beta, options);
    expect(site.text()).toBe("{}");
  });

  test("an entry under a surface that becomes the operator's is left to them", () => {
    const site = host({});
    site.assert(policyOf(own(["env", "A"], "1")));
    site.assert(policyOf({ path: ["env"], policy: "operator" }));
    site.remove();
    expect(site.value()).toEqual({ env: { A: "1" } });
  });

  test("a removal that a repeated key blocks is made once the key is mended", () => {
    const site = host("{}");
    site.assert(policyOf(deny("A")));
    const installed = site.text();
    site.write(installed.replace("{", '{"permissions": {},'));
    expect(said(site.remove())).toEqual([expect.stringMatching(/^refused .* repeated/)]);
    site.write(installed);
    site.remove();
    expect(site.text()).toBe("{}");
  });
});

describe("any path of any file", () => {
  test("entries, indexes, odd keys and a top-level array", () => {
    const site = host('{"servers": [{"name": "a"}], "scripts": {"test": "t"}}');
    const entries = JSON.parse('{"lint": "l", "__proto__": {"a.b": 1}}');
    const policy = policyOf(
      { path: ["scripts"], policy: "own-subset", entries },
      own(["servers", 0, "port"], 80),
      own(["servers", 1, "port"], 81),
    );
    expect(said(site.assert(policy))).toContain("refused settings:servers.1.port servers has no element 1");
    expect(site.text()).toBe(
      '{"servers": [{"name": "a", "port": 80}], "scripts": {"test": "t", "lint": "l", "__proto__": {"a.b": 1}}}',
    );
    const keys = host();
    keys.assert(policyOf({ path: [], policy: "own-subset", items: [{ key: "f1" }] }));
    expect(keys.value()).toEqual([{ key: "f1" }]);
  });

  test("updateJson between a killed merge and its recovery loses nothing", () => {
    const site = host({});
    site.interrupted(
      once(
        ({ name, path }) => name === "unlink" && path.endsWith(".merged"),
        () => "kill",
      ),
    );
    updateJsonSync(site.target, (value) => ({ ...value, model: "x" }));
    site.remove();
    expect(site.value()).toEqual({ model: "x" });
  });

  test("removing from a folder that does not exist makes nothing", () => {
    const site = host();
    expect(site.remove(ACME, { target: join(site.folder, "gone/settings.json") })).toMatchObject({
      changed: false,
      refused: null,
    });
    expect(existsSync(join(site.folder, "gone"))).toBe(false);
  });
});

describe("the original's formats", () => {
  test("a first run has its 14 actions, digests and times", () => {
    const site = host(undefined, { "config/hooks/agent-provision.sh": "" });
    const { actions } = site.assert(ARKAOS, { variables: { config: join(site.folder, "config") } });
    expect(actions.map(({ surface }) => surface)).toContain("hooks.PreToolUse[matcher=Task]");
    expect([actions.length, site.logged().length, site.value().autoMode.hard_deny.length]).toEqual([14, 14, 32]);
    const content_sha256 = "189739e36399060c4f224e70a67f0e96f7ee51de5493174d13ebdedb722cf902";
    const time = expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}\+00:00$/);
    const surface = "settings:worktree";
    expect(site.logged().at(-1)).toMatchObject({
      action: "created",
      content_sha256,
      detail: "",
      surface,
      ts: time,
      verb: "assert",
    });
    expect(site.manifest().surfaces.at(-1)).toMatchObject({
      surface,
      policy: "seed",
      last_asserted: time,
      content_sha256,
    });
    expect(readFileSync(site.log, "utf8")).not.toMatch(/\.sh|sudo|head/);
  });

  test("its manifest is read, and a damaged one is reported and rebuilt", () => {
    const stamp = { surface: "settings:worktree", policy: "seed", last_asserted: null, content_sha256: null };
    const manifest = { version: 1, runtime: "claude-code", surfaces: [stamp] };
    const site = host({}, { "state/ownership.json": JSON.stringify(manifest) });
    expect(site.status(ARKAOS)).toMatchObject({ manifest, manifest_error: null });
    site.assert(ARKAOS);
    expect(site.manifest().surfaces).toHaveLength(4);
    writeFileSync(join(site.state, "ownership.json"), "{}");
    expect(site.status(ARKAOS).manifest_error).toBe("invalid-schema");
    site.assert(ARKAOS);
    expect(site.manifest().surfaces).toHaveLength(4);
  });

  test("a refusal is logged when it first appears", () => {
    const site = host({ hooks: [] });
    for (let run = 0; run < 2; run++) site.assert(policyOf(hooks(STOP)));
    expect(site.logged()).toMatchObject([{ action: "refused", surface: "settings:hooks", content_sha256: null }]);
  });

  test("a flag is stored beside the rest of the config, and logged without its value", () => {
    const site = host(undefined, { "state/config.json": '{"name": 1.0}' });
    const flags = { hardEnforcement: true, specialistEnforcement: null, frontendGate: "warn" };
    expect(site.flags(ARKAOS, { set: { frontendGate: "WARN", hardEnforcement: "True" } }).flags).toEqual(flags);
    expect(readFileSync(join(site.state, "config.json"), "utf8")).toMatch(/^\{"name": 1\.0, "hooks"/);
    expect(site.logged()).toMatchObject([
      { verb: "flags", surface: "config:hooks.frontendGate", action: "set", detail: "str", content_sha256: null },
      { detail: "bool" },
    ]);
  });
});
