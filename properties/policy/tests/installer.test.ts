/** The example installer, and what a policy with several targets promises. */
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { updateJsonSync } from "../../../impl/files/index.js";
import * as verbs from "../../../impl/policy/index.js";
import { filesIn, run } from "../../tests/support/index.js";
import { APP_DATA, EXAMPLE, home, QUICK, V2 } from "./example-home.js";
import { block, entry, interrupted, once, own } from "./support.js";

const two = (...surfaces) => ({
  owner: "acme",
  targets: ["a/a.json", "b/b.toml"].map((file) => ({ file: `~/${file}`, surfaces })),
});
const TWO = { "a/a.json": "{}", "b/b.toml": "x = 1\n" };
const isCommit = ({ name, to }) => name === "rename" && to.endsWith("a.json.install");

/** For `interrupted`: does `act` just after the first call that fits, and then kills. */
function killAfter(fits, act = () => {}) {
  let isPast = false;
  return (call) => (isPast ? (act(), "kill") : void (isPast = fits(call)));
}

test("the example installs for eight hosts, keeps the user's edits through an upgrade, and leaves every byte as it was", () => {
  const { folder, read, edit, theirs, litter } = home();
  const before = theirs();
  expect(verbs.planSync(EXAMPLE).diff.match(/^\+\+\+ /gm)).toHaveLength(11);
  expect(filesIn(folder)).toEqual(before);
  const report = verbs.assertSync(EXAMPLE, QUICK);
  expect(report.targets.filter(({ skipped }) => skipped).map(({ file }) => file.slice(folder.length))).toEqual([
    `/${APP_DATA}/Block/goose/config/config.yaml`,
    "/.bashrc",
  ]);
  expect(report.warnings.filter((warning) => !warning.endsWith("which does not exist"))).toEqual([]);
  expect(run("sh", ["-c", `. "$0"; echo "$PATH"`, join(folder, ".zshrc")]).stdout).toContain(`${folder}/.lintbot/bin:`);
  expect(JSON.parse(read(".gemini/settings.json")).hooks.AfterTool[0].hooks[0]).toMatchObject({
    name: "lintbot",
    type: "command",
  });

  edit(".codex/config.toml", '["mcp"]', '["mcp", "--mine"]\nenv = { A = "1" }');
  edit(".config/goose/config.yaml", "timeout: 300", "timeout: 300\n    envs: {A: b}");
  expect(verbs.assertSync(V2, QUICK).ok).toBe(true);
  expect(read(".codex/config.toml")).toContain('/v2/bin/lintbot"\nargs = ["mcp", "--v2", "--mine"]\nenv = { A = "1" }');
  expect(read(".config/goose/config.yaml")).toContain("- --v2\n    timeout: 300\n    envs: {A: b}");
  expect(Object.values(theirs()).join()).not.toContain(".lintbot/bin");
  expect(verbs.statusSync(V2).drift.ok).toBe(true);

  const { warnings } = verbs.removeSync(V2, { ...QUICK, purge: true });
  expect(warnings).toEqual([expect.stringContaining("args, env"), expect.stringContaining("envs")]);
  expect([theirs(), litter()]).toEqual([before, []]);
  expect(Object.keys(filesIn(folder)).filter((name) => !(name in before) && !name.includes(".kept/"))).toEqual([]);
});

test.each([
  ["a file", { "b/b.toml": "x = " }, "invalid-toml"],
  ["a surface", { "b/b.toml": "s = 1" }, "surface"],
])("POLICY-11: the refusal of %s changes nothing, and the plan says the same", (_, broken, refused) => {
  const { folder } = home(broken);
  for (const verb of [verbs.planSync, verbs.assertSync]) {
    expect(verb(two(own(["s", "k"], 1)))).toMatchObject({
      ok: false,
      changed: false,
      refused,
      targets: [{ refused: "other-target" }, { refused }],
    });
  }
  expect([filesIn(folder), existsSync(join(folder, "a"))]).toEqual([broken, false]);
});

test("an editor's save after the commit is merged, by the run itself or by the next", () => {
  for (const dies of [false, true]) {
    const { read, edit } = home(TWO);
    const save = () => edit("b/b.toml", "1", "2");
    interrupted(two(own(["k"], 1)), { verb: "assert" }, dies ? killAfter(isCommit, save) : once(isCommit, save));
    expect(verbs.statusSync(two(own(["k"], 1))).pending !== null).toBe(dies);
    verbs.removeSync({ owner: "other", targets: [{ file: "~/a/a.json", surfaces: [] }] });
    expect([JSON.parse(read("a/a.json")), read("b/b.toml")]).toEqual([{ k: 1 }, "x = 2\nk = 1\n"]);
  }
});

test("updateJson on one file finishes a killed install", () => {
  const { folder, read } = home(TWO);
  interrupted(two(own(["k"], 1)), { verb: "assert" }, killAfter(isCommit));
  updateJsonSync(join(folder, "a/a.json"), (value) => ({ ...value, mine: 1 }));
  expect([JSON.parse(read("a/a.json")), read("b/b.toml")]).toEqual([{ k: 1, mine: 1 }, "x = 1\nk = 1\n"]);
});

test("a file that is broken after the commit holds up no other, and is finished once it is mended", () => {
  const { read, edit, litter } = home(TWO);
  const other = (file) => verbs.assertSync({ owner: "other", targets: [{ file, surfaces: [] }] });
  interrupted(
    two(own(["k"], 1)),
    { verb: "assert" },
    killAfter(isCommit, () => edit("b/b.toml", "1", "?")),
  );
  expect([other("~/a/a.json").ok, other("~/b/b.toml").refused, JSON.parse(read("a/a.json"))]).toEqual([
    true,
    "invalid-toml",
    { k: 1 },
  ]);
  edit("b/b.toml", "?", "3");
  expect([other("~/b/b.toml").ok, read("b/b.toml"), litter()]).toEqual([true, "x = 3\nk = 1\n", []]);
});

test("an upgrade leaves a file that the policy no longer lists", () => {
  const { read } = home(TWO);
  const policy = two(entry(["k"], { a: 1 }));
  verbs.assertSync(policy);
  expect(verbs.assertSync({ ...policy, targets: policy.targets.slice(0, 1) }).actions.at(-1)).toMatchObject({
    action: "removed",
  });
  expect(read("b/b.toml")).toBe(TWO["b/b.toml"]);
});

test("two targets that are one file get one block, and an environment variable moves a target", () => {
  const { folder, read } = home({ "moved/AGENTS.md": "mine\n" });
  symlinkSync("moved/AGENTS.md", join(folder, "CLAUDE.md"));
  vi.stubEnv("CODEX_HOME", join(folder, "moved"));
  const surfaces = [block("a", "ours")];
  verbs.assertSync({
    owner: "acme",
    targets: [
      { file: "~/CLAUDE.md", surfaces },
      { file: "~/.codex/AGENTS.md", folderFrom: "CODEX_HOME", surfaces },
    ],
  });
  expect([read("CLAUDE.md").match(/ours/g).length, existsSync(join(folder, ".codex"))]).toEqual([1, false]);
});

test("installs that list the same files in opposite orders do not wait for each other", async () => {
  const { folder, read } = home({ "a/c.json": "{}", "b/c.json": "{}" });
  const reports = await Promise.all(
    Array.from({ length: 6 }, (_, index) => {
      // Each call gets a queue of its own, as it would in another process.
      vi.stubEnv("CLAUDE_CONFIG_DIR", join(folder, `queue${index}`));
      const targets = (index % 2 ? ["a", "b"] : ["b", "a"]).map((name) => ({
        file: `~/${name}/c.json`,
        surfaces: [own([`k${index}`], 1)],
      }));
      return verbs.assert({ owner: `o${index}`, targets }, QUICK);
    }),
  );
  expect(reports.every(({ changed }) => changed)).toBe(true);
  expect([Object.keys(JSON.parse(read("a/c.json"))).length, read("a/c.json")]).toEqual([6, read("b/c.json")]);
});

test("a run that puts a target elsewhere, as for a second profile, leaves the first one's file alone", () => {
  const { folder, read } = home(TWO);
  const policy = two(own(["ours"], 1));
  policy.targets[0].folderFrom = "CODEX_HOME";
  verbs.assertSync(policy, QUICK);
  vi.stubEnv("CODEX_HOME", join(folder, "second"));
  verbs.assertSync(policy, QUICK);
  expect([read("a/a.json"), read("second/a.json")].map(JSON.parse)).toEqual([{ ours: 1 }, { ours: 1 }]);
});
