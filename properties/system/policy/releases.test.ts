/** What the earlier releases stored opens whole. */
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { codes, installer, machine } from "../../policy/tests/machine.js";
import { ACME, block, entry, hooks, host, own, policyOf, said, STOP } from "../../policy/tests/support.js";
import { filesIn, run, scratch } from "../../tests/support/index.js";
import { firstRelease, secondRelease } from "../../tests/support/release.js";

const load = (release, path) => import(join(release(), "dist/impl", path));
const BEFORE = '{"env": {"ACME_HOME": 1.0}, "hooks": {}}';
const WITH_ENTRY = policyOf(...ACME.surfaces, entry(["servers", { name: "a" }], { k: 1 }));

test.each([
  ["first", 1, firstRelease, ACME],
  ["second", 1, secondRelease, ACME],
  ["second", 2, secondRelease, WITH_ENTRY],
])(
  "what the %s release installed, with a ledger of version %i, is upgraded and removed",
  async (_, version, release, policy) => {
    const site = host(BEFORE);
    const ledger = () => JSON.parse(fs.readFileSync(join(site.folder, ".holdfast.settings.json.ledger"), "utf8"));
    (await load(release, "policy/index.js")).assertSync(policy, { target: site.target, state: site.state });
    expect([ledger().version, said(site.assert(policy))]).toEqual([version, []]);
    site.assert(policyOf(hooks(STOP)));
    expect([ledger().version, site.value().env]).toEqual([3, { ACME_HOME: 1 }]);
    site.remove(policy);
    expect(site.text()).toBe(BEFORE);
  },
  600_000,
);

test.each([
  ["first", firstRelease],
  ["second", secondRelease],
])("a secret in the %s release's ledger moves out of git's sight, and is still put back", async (_, release) => {
  const before = '{"token": "hunter2"}';
  const [site, policy] = [host(before, { ".gitignore": "settings.json\n" }), policyOf(own(["token"], "ours"))];
  const git = (...args) => run("git", args, { cwd: site.folder }).stdout;
  const exposed = () => git("grep", "--untracked", "-l", "hunter2");
  git("init", "-q");
  (await load(release, "policy/index.js")).assertSync(policy, { target: site.target, state: site.state });
  expect(exposed()).toBe(".holdfast.settings.json.ledger\n");
  expect([site.assert(policy).changed, exposed()]).toEqual([false, ""]);
  site.remove(policy);
  expect(site.text()).toBe(before);
});

describe("an install of the second release, which has no identity,", () => {
  const SERVER = entry(["servers", "tool"], { command: "tool" });
  const NOTE = block("note", "echo ours");
  const project = (version) =>
    installer({ "AGENTS.md": [NOTE], ...(version === 1 && { "mcp.json": [SERVER] }), "~/user.json": [SERVER] });

  function installed(policy, { from = ".", files = { "user.json": "{}" }, args = [] } = {}) {
    const pc = machine({ ...files, [`${from}/old.policy`]: JSON.stringify(policy) });
    const command = [join(secondRelease(), "dist/impl/cli/holdfast.cjs"), "policy", "assert", "old.policy", ...args];
    expect(run(process.execPath, command, { cwd: pc.at(from) }).status).toBe(0);
    fs.rmSync(pc.at(`${from}/old.policy`));
    return pc;
  }

  test.each([[[]], [["assert"]]])("is removed whole from its project, after %j", (verbs) => {
    const pc = installed(project(1), { from: "a" });
    for (const verb of [...verbs, "remove"]) expect(codes(pc[verb](project(2), { from: "a" }))).toEqual([]);
    expect(pc.theirs()).toEqual({ "user.json": "{}" });
  });

  test("is left alone by an upgrade and a removal in a copy", () => {
    const pc = installed(project(1), { from: "a" });
    const before = pc.theirs();
    pc.copy("a", "b");
    for (const verb of ["assert", "remove"]) pc[verb](project(2), { from: "b" });
    expect(pc.theirs()).toEqual(before);
    pc.remove(project(2), { from: "a" });
    expect(pc.theirs()).toEqual({ "user.json": "{}" });
  });

  test("is removed whole after a move", () => {
    const pc = installed(project(1), { from: "a" });
    pc.move("a", "b");
    pc.remove(project(2), { from: "b" });
    expect(pc.theirs()).toEqual({ "user.json": "{}" });
  });

  test("is not taken for a project's in the home folder, or for one with a scope", () => {
    const user = installer({ "~/user.json": [SERVER], "~/.zshrc": [NOTE] });
    const pc = installed(user);
    const before = pc.theirs();
    for (const verb of ["assert", "remove"]) pc[verb](installer({ "user.json": [SERVER] }));
    for (const verb of ["assert", "remove"]) pc[verb](user, { scope: "second" });
    expect(pc.theirs()).toEqual(before);
    pc.remove(user);
    expect(pc.theirs()).toEqual({ "user.json": "{}" });
  });

  test("is told from another project's by the variable in its path", () => {
    const policy = installer({ "~/user.json": [entry(["{{project}}"], 1)] }, { variables: { project: "" } });
    const pc = installed(policy, { args: ["--var", "project=a"] });
    pc.assert(policy, { variables: { project: "b" } });
    expect(pc.value("user.json")).toEqual({ a: 1, b: 1 });
    pc.remove(policy, { variables: { project: "a" } });
    expect(pc.value("user.json")).toEqual({ b: 1 });
  });

  test("has its block moved to where a failing hook fails again", () => {
    const [policy, before] = [installer({ "pre-commit": [NOTE] }), "#!/bin/sh\nfalse\n"];
    const pc = installed(policy, { files: { "pre-commit": before } });
    const hook = () => run("sh", [pc.at("pre-commit")]);
    expect(hook().status).toBe(0);
    pc.assert(policy);
    expect(hook()).toMatchObject({ status: 1, stdout: "ours\n" });
    pc.remove(policy);
    expect(pc.read("pre-commit")).toBe(before);
  });
});

test("what the first release leaves when it is killed at any step opens whole", async () => {
  const [{ merge }, { rulesOf, loadPolicy }, { driveSync }] = await Promise.all(
    ["policy/merge.js", "policy/rules.js", "io/sync-driver.js"].map((path) => load(firstRelease, path)),
  );
  const site = host(BEFORE);
  const states = new Map();
  function* noting(op) {
    for (let step = op.next(); !step.done; step = op.next(yield step.value))
      states.set(JSON.stringify(filesIn(site.folder)), filesIn(site.folder));
  }
  const { target, state } = site;
  driveSync(
    noting(merge({ ...driveSync(rulesOf(driveSync(loadPolicy(ACME)), state)), verb: "assert", target, state })),
    { durability: "process" },
  );
  expect(states.size).toBeGreaterThan(12);
  for (const files of states.values()) {
    fs.rmSync(site.folder, { recursive: true });
    fs.cpSync(scratch(files), site.folder, { recursive: true });
    site.assert();
    expect(site.logged()).toHaveLength(5);
    site.remove();
    expect(site.text()).toBe(BEFORE);
  }
});
