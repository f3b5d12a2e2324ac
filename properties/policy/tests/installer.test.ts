/** The example installer, and what a policy with several targets promises. */
import { cpSync, existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { updateJsonSync } from "../../../impl/files/index.js";
import * as verbs from "../../../impl/policy/index.js";
import { filesIn, holdfast, run, scratch } from "../../tests/support/index.js";
import { block, entry, EXAMPLES, interrupted, once, own } from "./support.js";

const EXAMPLE = join(EXAMPLES, "installer.json");
const V1 = JSON.parse(readFileSync(EXAMPLE, "utf8"));
const V2 = JSON.parse(JSON.stringify(V1).replaceAll('["mcp"]', '["mcp","--v2"]').replaceAll("/bin", "/v2/bin"));
const QUICK = { durability: "process" };
const APP_DATA = process.platform === "darwin" ? "Library/Application Support" : ".config";

const HOSTS = {
  ".claude.json": '{\n  "numStartups": 3\n}',
  ".claude/settings.json": '{\n  "model": "opus"\n}\n',
  ".claude/CLAUDE.md": "# Mine\n",
  [`${APP_DATA}/Claude/claude_desktop_config.json`]: '{"mcpServers": {}}',
  ".codex/config.toml": 'model = "o" # mine\n\n[mcp_servers.theirs]\ncommand = "t"\n',
  ".cursor/argv.json": "{}",
  [`${APP_DATA}/Code/User/mcp.json`]: '{\n\t// mine\n\t"servers": {},\n}\n',
  ".gemini/settings.json": '{\r\n  "theme": "x"\r\n}\r\n',
  ".config/goose/config.yaml": "extensions:\n  developer:\n    enabled: true\nGOOSE_MODE: auto\n",
  ".zshrc": "alias l=ls",
};

function home(files = HOSTS) {
  const folder = scratch(files);
  vi.stubEnv("HOME", folder);
  for (const name of ["XDG_CONFIG_HOME", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "ZDOTDIR"])
    vi.stubEnv(name, "");
  const read = (name) => readFileSync(join(folder, name), "utf8");
  return {
    ...{ folder, read },
    edit: (name, from, to) => writeFileSync(join(folder, name), read(name).replace(from, to)),
    /** Every file but our own. */
    theirs: () =>
      Object.fromEntries(Object.entries(filesIn(folder)).filter(([name]) => !/\.holdfast\.|^\.local|\/$/.test(name))),
    litter: () => Object.keys(filesIn(folder)).filter((name) => /\.holdfast\..*(?<!lock|ledger|copy-\w+)$/.test(name)),
  };
}
afterEach(() => vi.unstubAllEnvs());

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
  expect(Object.keys(filesIn(folder)).filter((name) => !(name in before) && !name.includes(".copy-"))).toEqual([]);
});

test.each([
  ["install", null, V1, "assert"],
  ["upgrade", V1, V2, "assert"],
  ["removal", V1, V1, "remove"],
])(
  "POLICY-11: the example's %s, killed at every step that changes a host's folder, is all or nothing",
  (_, earlier, policy, verb) => {
    const { folder, edit, theirs, litter } = home();
    if (earlier) verbs.assertSync(earlier, QUICK);
    if (earlier) edit(".codex/config.toml", '["mcp"]', '["mcp", "--mine"]');
    // A kill leaves the files as they are at that moment, so one run gives every state that a kill can leave.
    const [before, states] = [theirs(), []];
    let hasChanged = true;
    interrupted(policy, { verb }, ({ name, path = "", to = path }) => {
      if (hasChanged) cpSync(folder, states[states.push(scratch()) - 1], { recursive: true, verbatimSymlinks: true });
      hasChanged =
        ["rename", "renameNoReplace", "exchange", "unlink"].includes(name) &&
        !to.includes("/.local/") &&
        !states.isOver;
      // Once the last note is gone, only the records are left to write.
      if (name === "unlink" && path.endsWith(".claude.json.install")) states.isOver = true;
    });
    const after = theirs();
    const names = Object.keys(HOSTS).filter((name) => name !== ".cursor/argv.json");
    const seen = new Set();
    for (const [index, state] of states.entries()) {
      rmSync(folder, { recursive: true });
      cpSync(state, folder, { recursive: true, verbatimSymlinks: true });
      // The next command is another owner's, on any one of the files.
      const file = states.isOver && index >= states.length - 12 ? ".claude.json" : names[index % names.length];
      const format = /md$|rc$/.test(file) ? "text" : undefined;
      verbs.assertSync({ owner: "other", targets: [{ file: join(folder, file), format, surfaces: [] }] }, QUICK);
      const found = theirs();
      expect([before, after]).toContainEqual(found);
      seen.add(JSON.stringify(found) === JSON.stringify(before));
      if (index % 8 > 0) continue;
      verbs[`${verb}Sync`](policy, QUICK);
      expect([theirs(), litter()]).toEqual([after, []]);
    }
    expect([states.length > 50, seen.size]).toEqual([true, 2]);
  },
);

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

test("the command reports each target", () => {
  const { folder } = home({ ".codex/config.toml": "a = 1\n" });
  const { status, stdout } = holdfast(["policy", "assert", EXAMPLE], { env: { HOME: folder } });
  expect([status, stdout]).toEqual([
    0,
    expect.stringMatching(/\.claude\.json: skipped[^]*created +settings:mcp_servers\.lintbot\n.*config\.toml: changed/),
  ]);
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
