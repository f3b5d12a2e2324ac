/** POLICY-15: the installs of one owner are told apart, and each touches only its own. */
import * as fs from "node:fs";
import { describe, expect, test } from "vitest";
import { filesIn, holdfast, run } from "../../tests/support/index.js";
import { codes, installer, machine } from "./machine.js";
import { block, entry, hooks, interrupted, ITEM, own, STOP } from "./support.js";

const server = (command = "tool") => entry(["servers", "tool"], { command });
const NOTE = block("note", "Use the tool.");
const USER = '{"servers": {}}';

describe.each([
  ["the working folder", (file) => file, (from) => ({ from })],
  ["a variable", (file) => `{{project}}/${file}`, (name, pc) => ({ variables: { project: pc.at(name) } })],
  ["the caller, in full", (file, folder) => `${folder}/${file}`, () => ({})],
])("a project whose files are named by %s", (_, named, optionsFor) => {
  function projects() {
    const pc = machine({ "user.json": USER });
    const run = (verb, name, version, shared = {}) => {
      const dropped = version === 1 && { [named(".cursor/mcp.json", pc.at(name))]: [server()] };
      const files = { [named("AGENTS.md", pc.at(name))]: [NOTE], ...dropped, ...shared };
      return pc[verb](installer(files, { variables: { project: "" } }), optionsFor(name, pc));
    };
    return { pc, run };
  }

  test.each(["assert", "remove"])("is left alone by %s of a later version in its copy", (verb) => {
    const { pc, run } = projects();
    run("assert", "first", 1);
    const before = filesIn(pc.at("first"));
    pc.copy("first", "copy");
    expect(run(verb, "copy", 2).ok).toBe(true);
    expect([filesIn(pc.at("first")), pc.read("copy/.cursor/mcp.json")]).toEqual([before, null]);
  });

  test("is left alone by a copy that lies inside it", () => {
    const { pc, run } = projects();
    run("assert", "first", 1);
    pc.copy("first", "copy");
    pc.move("copy", "first/worktree");
    run("assert", "first/worktree", 2);
    expect(pc.value("first/.cursor/mcp.json").servers).toHaveProperty("tool");
    expect(pc.read("first/worktree/.cursor/mcp.json")).toBeNull();
  });

  test("is uninstalled in full after a move", () => {
    const { pc, run } = projects();
    run("assert", "old", 1, { "~/user.json": [server()] });
    pc.move("old", "new");
    run("assert", "new", 2, { "~/user.json": [server()] });
    run("remove", "new", 2, { "~/user.json": [server()] });
    expect(pc.theirs()).toEqual({ "user.json": USER });
  });
});

describe("a file that two projects share", () => {
  const policy = (command) => installer({ "AGENTS.md": [NOTE], "~/user.json": [server(command), hooks(STOP), ITEM] });

  test.each([
    ["a", "b"],
    ["b", "a"],
  ])("keeps its entries when %s leaves, and until %s does", (first, last) => {
    const pc = machine({ "user.json": USER });
    for (const from of ["a", "b"]) pc.assert(policy(), { from });
    const installed = pc.read("user.json");
    pc.remove(policy(), { from: first });
    expect(pc.read("user.json")).toBe(installed);
    pc.remove(policy(), { from: last });
    expect(pc.theirs()).toEqual({ "user.json": USER });
  });

  test("is not touched by a removal in a copy that never asserted", () => {
    const pc = machine({ "user.json": USER });
    pc.assert(policy(), { from: "a" });
    const installed = pc.read("user.json");
    pc.copy("a", "b");
    expect(codes(pc.remove(policy(), { from: "b" }))).toEqual(["other-install"]);
    expect([pc.read("user.json"), pc.read("b/AGENTS.md")]).toEqual([installed, null]);
  });

  test("is upgraded once for both, and a warning says so", () => {
    const pc = machine({ "user.json": USER });
    for (const from of ["a", "b"]) pc.assert(policy(), { from });
    expect(codes(pc.assert(policy("tool2"), { from: "a" }))).toEqual(["other-install"]);
    expect(pc.assert(policy("tool2"), { from: "b" }).changed).toBe(false);
    expect(pc.value("user.json").servers.tool).toEqual({ command: "tool2" });
  });

  test("is freed of a deleted project by a claim", () => {
    const pc = machine({ "user.json": USER });
    for (const from of ["a", "b"]) pc.assert(policy(), { from });
    fs.rmSync(pc.at("a"), { recursive: true });
    pc.remove(policy(), { from: "b", claim: true });
    expect(pc.theirs()).toEqual({ "user.json": USER });
  });

  test("is shared also behind a link in each project", () => {
    const pc = machine({ "shared.json": USER, "a/x": "", "b/x": "" });
    const linked = installer({ "mcp.json": [server()] });
    for (const from of ["a", "b"]) {
      fs.symlinkSync("../shared.json", pc.at(`${from}/mcp.json`));
      pc.assert(linked, { from });
    }
    pc.remove(linked, { from: "a" });
    expect(pc.value("shared.json").servers).toHaveProperty("tool");
  });
});

describe("a project that is committed with all that git takes", () => {
  const BEFORE = '{"mode": "theirs"}';
  const version = (n) => installer({ "a.json": [own(["mode"], "ours"), entry(["server"], { command: "tool", n })] });
  function committed() {
    const pc = machine({ "a/a.json": BEFORE });
    function git(from, ...commands) {
      const user = ["-c", "user.name=a", "-c", "user.email=a@example.org"];
      for (const command of commands)
        expect(run("git", [...user, ...command.split(" ")], { cwd: pc.at(from) }).status).toBe(0);
    }
    pc.assert(version(1), { from: "a" });
    git("a", "init", "add -A", "commit -m a", "clone . ../b");
    return { pc, git };
  }

  test("has nothing on record in a clone, where only a claim takes or upgrades an entry", () => {
    const { pc } = committed();
    for (const verb of ["assert", "remove"]) {
      expect(codes(pc[verb](version(2), { from: "b" }))).toContain("not-on-record");
      expect(pc.read("b/a.json")).toBe(pc.read("a/a.json"));
    }
    pc.assert(version(2), { from: "b", claim: true });
    expect(pc.value("b/a.json").server.n).toBe(2);
    pc.remove(version(2), { from: "b" });
    expect(pc.value("b/a.json")).toEqual({});
  });

  test.each([["pull ../b"], ["rm .holdfast.a.json.ledger"]])("keeps its own record through a git %s", (command) => {
    const { pc, git } = committed();
    pc.assert(version(1), { from: "b" });
    git("b", "commit -am b");
    git("a", command);
    pc.remove(version(1), { from: "a" });
    expect(pc.read("a/a.json")).toBe(BEFORE);
  });
});

test("a copy whose original is gone changes no file and takes no entry of another install", () => {
  const pc = machine({ "user.json": "{}" });
  const files = { "a.md": [NOTE], "~/user.json": [server()] };
  const older = installer({ ...files, "mcp.json": [server()], "../other/extra.json": [server()] });
  for (const from of ["a", "other"]) pc.assert(older, { from });
  for (const copy of ["b", "c"]) pc.copy("a", copy);
  pc.assert(older, { from: "c" });
  fs.rmSync(pc.at("a"), { recursive: true });
  const outside = () => Object.entries(pc.theirs()).filter(([name]) => !name.startsWith("b/"));
  const before = outside();
  for (const verb of ["assert", "remove"]) pc[verb](installer(files), { from: "b" });
  expect([outside(), pc.read("b/mcp.json")]).toEqual([before, null]);
  for (const from of ["c", "other"]) pc.remove(older, { from });
  expect(pc.theirs()).toEqual({ "user.json": "{}" });
});

test("two projects each keep the hook that runs their own script", () => {
  const pc = machine();
  const policy = installer(
    { "{{project}}/a.md": [NOTE], "~/user.json": [hooks({ ...STOP, command: "{{project}}/stop.sh" })] },
    { variables: { project: "" } },
  );
  const after = (verb, name) => (
    pc[verb](policy, { variables: { project: pc.at(name) } }),
    pc.read("user.json").match(/\w+(?=\/stop)/g)
  );
  expect([after("assert", "a"), after("assert", "b"), after("remove", "a")]).toEqual([["a"], ["a", "b"], ["b"]]);
});

test("a project install in the home folder comes and goes beside the user's", () => {
  const pc = machine();
  const user = installer({ "~/.claude/settings.json": [ITEM], "~/.codex/config.toml": [server()], "~/.zshrc": [NOTE] });
  const project = installer({ ".claude/settings.json": [ITEM] });
  pc.assert(user);
  const installed = pc.theirs();
  for (const verb of ["assert", "remove"]) expect([pc[verb](project).ok, pc.theirs()]).toEqual([true, installed]);
  pc.remove(user, { from: "elsewhere" });
  expect(pc.theirs()).toEqual({});
});

test.each([
  ["an entry's path", entry(["projects", "{{project}}", "tool"], { command: "tool" })],
  ["a selector", entry(["servers", { name: "{{project}}" }], { command: "tool" })],
  ["a key of entries", { path: ["trust"], policy: "own-subset", entries: { "{{project}}": true } }],
  ["a variable made from it", { ...ITEM, path: ["{{derived}}"] }],
])("a variable in %s tells two installs in one file apart", (_, surface) => {
  const pc = machine({ "a.json": "{}" });
  const policy = installer({ "~/a.json": [surface] }, { variables: { project: "", derived: "{{project}}/x" } });
  const run = (verb, project) => (pc[verb](policy, { variables: { project } }), pc.read("a.json").match(/\/src\/./g));
  expect([run("assert", "/src/a"), run("assert", "/src/b"), run("remove", "/src/a"), run("remove", "/src/b")]).toEqual([
    ["/src/a"],
    ["/src/a", "/src/b"],
    ["/src/b"],
    null,
  ]);
});

test("a variable that only fills a value makes no second install", () => {
  const pc = machine({ "a.json": USER });
  const policy = installer({ "~/a.json": [server("{{root}}/bin")] }, { variables: { root: "/v1" } });
  pc.assert(policy);
  pc.assert(policy, { variables: { root: "/v2" } });
  expect(pc.value("a.json").servers.tool.command).toBe("/v2/bin");
  pc.remove(policy);
  expect(pc.read("a.json")).toBe(USER);
});

describe("scope", () => {
  const wanting = (...items) => installer({ "~/a.json": [{ ...ITEM, items }] });

  test("it tells installs apart in the policy, the options and the command", () => {
    const pc = machine({ "a.json": '{"deny": []}', "p.json": JSON.stringify(wanting("both", "c")) });
    pc.assert({ ...wanting("both", "a"), scope: "a" });
    pc.assert({ ...wanting("both", "b"), scope: "a" }, { scope: "b" });
    expect(holdfast(["policy", "assert", pc.at("p.json"), "--scope", "c"]).status).toBe(0);
    pc.remove(wanting("both", "a"), { scope: "a" });
    expect(pc.value("a.json").deny).toEqual(["both", "b", "c"]);
    expect(pc.remove(wanting("both"))).toMatchObject({
      changed: false,
      warnings: [/scope b/, /scope c/].map((one) => expect.stringMatching(one)),
    });
  });

  test("a second one that wants another value is refused", () => {
    const pc = machine();
    pc.assert(installer({ "~/a.json": [server("a")] }), { scope: "a" });
    const { refusals } = pc.assert(installer({ "~/a.json": [server("b")] }), { scope: "b" });
    expect([refusals, pc.value("a.json").servers.tool.command]).toEqual([[expect.stringContaining("scope a")], "a"]);
  });

  test.each([" ", 1])("%j is none", (scope) => {
    expect(() => machine().plan(wanting("a"), { scope })).toThrow(/scope/);
  });
});

test.each(["assert", "remove"])("%s of a version that drops a file is completed after a kill at any change", (verb) => {
  const [older, newer] = [["~/a.json", "~/b.json"], ["~/a.json"]].map((files) =>
    installer(Object.fromEntries(files.map((file) => [file, [ITEM]]))),
  );
  for (let step = 0, isKilled = true; isKilled; step++) {
    const pc = machine({ "a.json": "{}", "b.json": "{}" });
    pc.assert(older);
    let changes = 0;
    const killer = ({ name }) => (/^(?:rename|exchange|unlink)/.test(name) && changes++ === step ? "kill" : undefined);
    isKilled = interrupted(newer, { verb }, killer) === "killed";
    pc[verb](newer);
    const records = Object.keys(filesIn(pc.folder)).filter((name) => /^\.holdfast\.(?!.*lock$)/.test(name));
    const needed = ["kept/.gitignore", "kept/ledger", "ledger"].map((suffix) => `.holdfast.a.json.${suffix}`);
    expect([pc.read("b.json"), records.sort()]).toEqual(["{}", verb === "assert" ? needed : []]);
    expect(
      pc.read(".local/state/holdfast/tool/audit/harness-mutations.jsonl").match(/"removed".*b\.json/g),
    ).toHaveLength(1);
    expect(pc.read(".holdfast.a.json.kept/ledger") ?? "").not.toContain("b.json");
  }
});

test("a broken file in which the install has nothing does not stop its removal, and one in which it has does", () => {
  const pc = machine();
  const policy = installer({
    "~/a.json": [server()],
    "~/later/b.json": { when: "folder-exists", surfaces: [server()] },
  });
  pc.assert(policy);
  pc.write("later/b.json", "{ unfinished");
  expect([codes(pc.remove(policy)), pc.read("a.json")]).toEqual([["target-skipped"], null]);
  pc.write("later/b.json", "{}");
  pc.assert(policy);
  pc.write("later/b.json", "{ unfinished");
  expect(pc.remove(policy)).toMatchObject({ ok: false, changed: false });
});
