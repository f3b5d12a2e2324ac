/** POLICY-15: an install is known by its place, however a policy or the environment spells that. */
import * as fs from "node:fs";
import { afterEach, describe, expect, test, vi } from "vitest";
import { codes, installer, machine } from "./machine.js";
import { block, entry } from "./support.js";

const server = (name = "tool") => entry(["servers", name], { command: "tool" });
const NOTE = block("note", "true");
const PROJECT = { variables: { project: "." } };
afterEach(() => vi.unstubAllEnvs());

describe("a project that a variable names", () => {
  const policy = installer({ "{{project}}/a.json": [server("project")], "~/u.json": [server()] }, PROJECT);

  test("leaves the user's install alone when it is the home folder", () => {
    const pc = machine();
    pc.assert(installer({ "~/a.json": [server()], "~/.zshrc": [NOTE] }));
    const installed = pc.theirs();
    for (const verb of ["assert", "remove"]) pc[verb](policy, { variables: { project: pc.folder } });
    expect(pc.theirs()).toEqual(installed);
  });

  test.each(["a", "./a/", "~/a", "a/../a"])("is the same as %s", (project) => {
    const pc = machine();
    pc.assert(policy, { from: "a" });
    expect([codes(pc.remove(policy, { variables: { project } })), pc.theirs()]).toEqual([[], {}]);
  });

  test("shares a file that it links to", () => {
    const pc = machine({ "shared.json": "{}", "a/x": "", "b/x": "" });
    for (const name of ["a", "b"]) {
      fs.symlinkSync("../shared.json", pc.at(`${name}/a.json`));
      pc.assert(policy, { variables: { project: pc.at(name) } });
    }
    pc.remove(policy, { variables: { project: pc.at("a") } });
    expect(pc.value("shared.json").servers).toHaveProperty("project");
  });
});

describe("a project whose files are given in full", () => {
  const policy = (pc, name) => installer({ [pc.at(`${name}/sub/a.json`)]: [server()], "~/u.json": [server()] });

  test("is not dropped by the next project, or by the user's install", () => {
    const pc = machine();
    pc.assert(policy(pc, "a"), { from: "a" });
    const installed = pc.theirs();
    for (const other of [policy(pc, "b"), installer({ "~/u.json": [server()] })])
      for (const verb of ["assert", "remove"]) pc[verb](other, { from: "b" });
    expect(pc.theirs()).toEqual(installed);
  });

  test.each([".", "src"])("is known by its repository from %s", (from) => {
    const pc = machine({ "src/a/.git/HEAD": "", "src/b/.git": "" });
    pc.assert(policy(pc, "src/a"), { from });
    const installed = pc.theirs();
    for (const verb of ["assert", "remove"]) pc[verb](policy(pc, "src/b"), { from });
    expect(pc.theirs()).toEqual(installed);
    pc.remove(installer({ [pc.at("src/a/sub/a.json")]: [server()] }), { from });
    expect([pc.read("src/a/sub/a.json"), pc.read("u.json")]).toEqual([null, null]);
  });

  test.each([
    ["a", "."],
    [".", "a"],
    ["a", "a/sub"],
    ["a", "elsewhere"],
  ])("is installed from %s and removed from %s", (first, then) => {
    const pc = machine();
    pc.assert(policy(pc, "a"), { from: first });
    pc.remove(policy(pc, "a"), { from: then });
    expect(pc.theirs()).toEqual({});
  });

  test.each(["b", "."])("is moved, and removed from %s", (from) => {
    const pc = machine();
    pc.assert(policy(pc, "a"), { from: "a" });
    pc.move("a", "b");
    pc.remove(policy(pc, "b"), { from });
    expect(pc.theirs()).toEqual({});
  });
});

describe.each([
  ["HOST_HOME", "~/.host/a.json", { folderFrom: "HOST_HOME" }, ".host"],
  ["HOST_HOME", "~/.host/a.json", { homeFrom: "HOST_HOME" }, "."],
  ["XDG_CONFIG_HOME", "{{xdgConfig}}/a.json", {}, ".config"],
])("the folder that %s chooses for %s", (name, file, fields, usual) => {
  const policy = installer({ [file]: { ...fields, surfaces: [server()] }, "~/.zshrc": [NOTE] });
  const under = (pc, folder, verb, version = policy) => (vi.stubEnv(name, folder && pc.at(folder)), pc[verb](version));

  test.each(["", "first"])("tells an install from that in %j", (first) => {
    const pc = machine();
    under(pc, first, "assert");
    const installed = pc.theirs();
    for (const verb of ["assert", "remove"]) under(pc, "second", verb);
    expect(pc.theirs()).toEqual(installed);
    under(pc, first, "remove");
    expect(pc.theirs()).toEqual({});
  });

  test("may be the usual one, or move", () => {
    const pc = machine();
    under(pc, "", "assert");
    under(pc, usual, "remove");
    under(pc, "first", "assert");
    pc.move("first", "second");
    under(pc, "second", "remove");
    expect(pc.theirs()).toEqual({});
  });

  test("may come and go with a version", () => {
    const [pc, without] = [machine(), installer({ "~/.zshrc": [NOTE] })];
    for (const version of [without, policy, without]) under(pc, "first", "assert", version);
    under(pc, "first", "remove", without);
    expect(pc.theirs()).toEqual({});
  });
});

describe("a version", () => {
  const shared = { "~/u.json": [server()] };
  const spelled = installer({ "~/tool/a.json": [server()], ...shared });

  test.each([
    ["its folder", installer({ "{{dir}}/a.json": [server()], ...shared }, { variables: { dir: "~/tool" } })],
    ["a file's name", installer({ "~/tool/{{n}}.json": [server()], ...shared }, { variables: { n: "a" } })],
    ["a path", installer({ "~/tool/a.json": [server("{{n}}")], ...shared }, { variables: { n: "tool" } })],
  ])("that gains or loses a variable for %s is the same install", (_, variable) => {
    for (const [older, newer] of [
      [spelled, variable],
      [variable, spelled],
    ]) {
      const pc = machine();
      pc.assert(older);
      expect(pc.assert(newer).changed).toBe(false);
      pc.remove(newer);
      expect(pc.theirs()).toEqual({});
    }
  });

  test.each([
    ["a relative target", installer({ "a.json": [server()], ...shared })],
    ["a variable's file", installer({ "~/{{n}}.json": [server()], ...shared }, { variables: { n: "a" } })],
    ["a variable's path", installer({ "~/u.json": [server(), server("{{n}}")] }, { variables: { n: "a" } })],
  ])("that gains %s is another install, until it claims the first", (_, newer) => {
    const pc = machine();
    const older = installer(shared);
    pc.assert(older);
    const installed = pc.theirs();
    for (const verb of ["assert", "remove"]) pc[verb](newer, { from: "p" });
    expect(pc.theirs()).toEqual(installed);
    pc.assert(newer, { from: "p" });
    const both = pc.theirs();
    for (const verb of ["remove", "assert"]) pc[verb](older, { from: "p" });
    expect(pc.theirs()).toEqual(both);
    pc.assert(newer, { from: "p", claim: true });
    pc.remove(newer, { from: "p" });
    expect(pc.theirs()).toEqual({});
  });

  test("that would drop a file of the user's install cannot claim it", () => {
    const pc = machine();
    pc.assert(spelled);
    const installed = pc.theirs();
    for (const verb of ["assert", "remove"])
      pc[verb](installer({ "a.json": [server()], ...shared }), { from: "p", claim: true });
    expect(pc.theirs()).toEqual(installed);
  });
});

test("a project is the same through a link to its folder", () => {
  const pc = machine({ "a/x": "" });
  const policy = installer({ "{{project}}/a.json": [server()], "~/u.json": [server()] }, PROJECT);
  fs.symlinkSync("a", pc.at("link"));
  pc.assert(policy, { from: "a" });
  pc.remove(policy, { variables: { project: pc.at("link") } });
  expect([pc.read("a/a.json"), pc.read("u.json")]).toEqual([null, null]);
});

test("an install follows its file behind a link, also where another has come first", () => {
  const pc = machine({ "a.json": "{}" });
  const policy = (file, scope) => installer({ [file]: [server(scope)] }, { scope });
  pc.assert(policy("~/a.json", "first"));
  pc.move("a.json", "b.json");
  fs.symlinkSync("b.json", pc.at("a.json"));
  pc.assert(policy("~/b.json", "second"));
  pc.remove(policy("~/a.json", "first"));
  expect(Object.keys(pc.value("b.json").servers)).toEqual(["second"]);
});

test("a target that a version keeps for another system is dropped", () => {
  const pc = machine();
  const policy = (systems) => installer({ "~/a.json": [server()], "~/b.json": { systems, surfaces: [server()] } });
  pc.assert(policy());
  const { targets } = pc.assert(policy([process.platform === "linux" ? "macos" : "linux"]));
  expect([pc.read("b.json"), targets.map(({ changed }) => changed)]).toEqual([null, [false, true]]);
});

test("an optional target that is broken does not stop the version that drops it", () => {
  const pc = machine();
  pc.assert(installer({ "~/a.json": [server()], "~/b.json": { optional: true, surfaces: [server()] } }));
  pc.write("b.json", "{ unfinished");
  const report = pc.assert(installer({ "~/a.json": [server("new")] }));
  expect([report.changed, codes(report)]).toEqual([true, ["target-skipped"]]);
});
