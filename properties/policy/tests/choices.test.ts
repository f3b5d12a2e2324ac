/** A merge writes nothing that nobody chose, and doubles nothing. */
import * as fs from "node:fs";
import { describe, expect, test } from "vitest";
import { codes, installer, machine } from "./machine.js";
import { entry, group, hooks, host, own, policyOf, said, seed } from "./support.js";

describe("a server", () => {
  const wanting = (value) => policyOf(entry(["tool"], value));
  const LOCAL = { command: "npx", args: ["-y", "tool@1"] };
  const REMOTE = { url: "https://tool.example/mcp" };

  test.each([
    [LOCAL, REMOTE],
    [REMOTE, LOCAL],
    [
      { ...LOCAL, enabled: true },
      { ...REMOTE, enabled: true },
    ],
    [{ cmd: "tool" }, { uri: REMOTE.url }],
  ])("of the operator's, %j, is not mixed with %j", (tool, ours) => {
    const site = host({ tool });
    expect([codes(site.assert(wanting(ours))), site.value()]).toEqual([["not-on-record"], { tool }]);
    expect([codes(site.assert(wanting(ours), { claim: true })), site.value()]).toEqual([["copied"], { tool: ours }]);
  });

  test("gets no URL beside its command from a single key", () => {
    const site = host({ tool: LOCAL });
    expect([site.assert(policyOf(own(["tool", "url"], REMOTE.url))).ok, site.value()]).toEqual([
      false,
      { tool: LOCAL },
    ]);
  });

  test.each([
    [{ command: "bunx" }, { command: "/opt/tool", args: ["mcp"] }],
    [{ args: ["-y", "tool@1.4"] }, { command: "/opt/tool", args: ["mcp"] }],
    [{ args: ["--registry=x", "-y", "tool@1"] }, { command: "uvx", args: ["tool"] }],
    [{ command: "bunx" }, REMOTE],
    [{ env: { KEY: "k" } }, REMOTE],
  ])("that the operator gave %j stays whole through an upgrade to %j, until a restore", (edit, next) => {
    const site = host({});
    site.assert(wanting(LOCAL));
    site.write({ tool: { ...LOCAL, ...edit } });
    expect([codes(site.assert(wanting(next))), site.value().tool]).toEqual([["conflict"], { ...LOCAL, ...edit }]);
    expect([codes(site.restore(wanting(next))), site.value().tool]).toEqual([["copied"], next]);
  });

  test("keeps the operator's env through a change of its command", () => {
    const site = host({});
    site.assert(wanting(LOCAL));
    site.write({ tool: { ...LOCAL, env: { KEY: "k" } } });
    site.assert(wanting({ command: "/opt/tool" }));
    expect(site.value().tool).toEqual({ command: "/opt/tool", env: { KEY: "k" } });
  });
});

describe("a hook", () => {
  const LINT = { id: "lint", event: "PostToolUse", matcher: "Edit", command: "/opt/acme/lint", timeout: 5 };
  const wanting = (changes) => policyOf(hooks({ ...LINT, ...changes }));
  function edited(fields) {
    const site = host({});
    site.assert(wanting());
    site.edit((value) => Object.assign(value.hooks.PostToolUse[0].hooks[0], fields));
    return site;
  }

  describe.each([{ if: "Edit(*.ts)" }, { timeout: 120 }, { statusMessage: "mine" }])(
    "with the operator's %j",
    (fields) => {
      test.each([{}, { matcher: "Edit|Write" }, { event: "PreToolUse" }, { command: "/opt/acme/v2/lint" }])(
        "keeps it through an upgrade of %j",
        (changes) => {
          const [site, { event, matcher, command }] = [edited(fields), { ...LINT, ...changes }];
          site.assert(wanting(changes));
          expect(site.value().hooks).toEqual({ [event]: [group(command, { timeout: 5, ...fields }, matcher)] });
        },
      );

      test("is removed with a copy", () => {
        const report = edited(fields).remove(wanting());
        expect(codes(report)).toEqual(["copied"]);
        expect(JSON.parse(fs.readFileSync(report.actions[0].copy, "utf8"))).toMatchObject(fields);
      });
    },
  );

  test("that the operator has wrapped is upgraded inside the wrapping", () => {
    const site = edited({ command: "/opt/acme/lint 2>/dev/null" });
    site.assert(wanting({ matcher: "Edit|Write", command: "/opt/acme/check" }));
    expect(site.commands("PostToolUse")).toEqual(["/opt/acme/check 2>/dev/null"]);
  });

  test("whose timeout both sides changed keeps the operator's, until a restore", () => {
    const site = edited({ timeout: 120 });
    expect([codes(site.assert(wanting({ timeout: 9 }))), site.text()]).toEqual([
      ["conflict"],
      expect.stringContaining("120"),
    ]);
    expect([codes(site.restore(wanting({ timeout: 9 }))), site.text()]).toEqual([
      ["reset"],
      expect.stringContaining(": 9"),
    ]);
  });
});

describe.each([
  ["a hook", (verb) => hooks({ id: "stop", event: "Stop", command: `npx tool ${verb}` })],
  [
    "an object among items",
    (verb) => ({ path: ["stop"], policy: "own-subset", items: [{ command: `npx tool ${verb}` }] }),
  ],
  ["an entry", (verb) => entry(["tool"], { command: `npx tool ${verb}` })],
])("%s is there once", (kind, surface) => {
  const policy = (verb) => installer({ "~/host/a.json": [surface(verb)] });
  const commands = (pc) => pc.read("host/a.json").match(/npx tool \w+/g);
  function installed() {
    const pc = machine({ "host/a.json": "{}" });
    pc.assert(policy("lint"));
    return pc;
  }

  test("on a second machine that installs, and later upgrades", () => {
    const pc = machine({ "host/a.json": installed().read("host/a.json") });
    pc.assert(policy("lint"));
    pc.assert(policy("check"));
    expect(commands(pc)).toEqual(["npx tool check"]);
  });

  test("on a second machine that begins with the later version", () => {
    const pc = machine({ "host/a.json": installed().read("host/a.json") });
    expect([codes(pc.assert(policy("check"))), commands(pc)]).toEqual([["not-on-record"], ["npx tool lint"]]);
    pc.assert(policy("check"), { claim: true });
    expect(commands(pc)).toEqual(["npx tool check"]);
  });

  test("and no more after a later version's removal with a claim on a second machine", () => {
    const pc = machine({ "host/a.json": installed().read("host/a.json") });
    pc.remove(policy("check"), { claim: true });
    expect(commands(pc)).toBeNull();
  });

  test("behind a new link, and goes with the removal", () => {
    const pc = installed();
    pc.move("host/a.json", "dotfiles.json");
    fs.symlinkSync("../dotfiles.json", pc.at("host/a.json"));
    pc.assert(policy("check"));
    expect(commands(pc)).toEqual(["npx tool check"]);
    pc.remove(policy("check"));
    expect(pc.read("dotfiles.json")).toBe("{}");
  });

  test("after a revert", () => {
    const pc = installed();
    const older = pc.read("host/a.json");
    pc.assert(policy("check"));
    pc.write("host/a.json", older);
    pc.assert(policy("check"));
    // An operator may well pin a server to its earlier version.
    expect(commands(pc)).toEqual([kind === "an entry" ? "npx tool lint" : "npx tool check"]);
  });
});

test("an object among items is still ours with a field of the operator's", () => {
  const wanting = (command) => policyOf({ path: ["stop"], policy: "own-subset", items: [{ command }] });
  const site = host({ stop: [{ command: "theirs" }] });
  site.assert(wanting("acme lint"));
  site.edit((value) => (value.stop[1].timeout = 9));
  expect(site.assert(wanting("acme lint")).changed).toBe(false);
  site.assert(wanting("acme check"));
  expect(site.value().stop).toEqual([{ command: "theirs" }, { command: "acme check", timeout: 9 }]);
  expect([codes(site.remove(wanting("acme check"))), site.value().stop]).toEqual([["copied"], [{ command: "theirs" }]]);
});

test("a permission that the operator withdrew stays away until a restore, and a prohibition comes back", () => {
  const policy = policyOf(
    ...["allow", "deny"].map((key) => ({ path: ["permissions", key], policy: "own-subset", items: ["A"] })),
  );
  const site = host({});
  site.assert(policy);
  site.write({ permissions: { allow: [], deny: [] } });
  site.assert(policy);
  expect(said(site.assert(policy))).toEqual(["adopted-skip settings:permissions.allow the operator has withdrawn 1"]);
  expect(site.value().permissions).toEqual({ allow: [], deny: ["A"] });
  site.restore(policy);
  expect(site.value().permissions.allow).toEqual(["A"]);
});

test.each(["assert", "remove"])("%s with a claim names the seed and the hook that this version has dropped", (verb) => {
  const stop = { id: "stop", event: "Stop", command: "/opt/acme/stop" };
  const old = host({});
  old.assert(
    policyOf(
      hooks(stop, { id: "end", event: "SessionEnd", command: "/opt/acme/end" }),
      seed(["statusLine"], { command: "/opt/acme/line" }),
    ),
  );
  const report = host(old.text())[verb](policyOf(hooks(stop)), { claim: true });
  expect([codes(report), report.warnings.join()]).toEqual([
    ["left-behind"],
    expect.stringMatching(/SessionEnd.*statusLine/),
  ]);
});

test.each([
  [
    ["--port", "2"],
    ["--port", "1"],
    ["--port", "2"],
  ],
  [["--port=2"], ["--port", "1"], ["--port=2"]],
  [
    ["--env", "A"],
    ["--env", "B"],
    ["--env", "B", "--env", "A"],
  ],
])("the operator's %j and our new %j give %j", (theirs, ours, merged) => {
  const pc = machine();
  const policy = (args) => installer({ "a.json": [entry(["tool"], { command: "tool", args: ["mcp", ...args] })] });
  pc.assert(policy([]));
  pc.edit("a.json", ({ tool }) => tool.args.push(...theirs));
  pc.assert(policy(ours));
  expect(pc.value("a.json").tool.args).toEqual(["mcp", ...merged]);
});
