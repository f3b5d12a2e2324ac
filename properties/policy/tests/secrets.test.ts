/** POLICY-16: a secret stays where the operator put it. */
import * as fs from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { fingerprint } from "../../../impl/policy/installs/identity.js";
import { filesIn, holdfast, run } from "../../tests/support/index.js";
import { codes, installer, machine } from "./machine.js";
import { block, entry, hooks, interrupted, own, STOP } from "./support.js";

const SECRET = "hunter2x";
const server = (more = {}) => entry(["servers", "tool"], { command: "tool", ...more });
const TOKEN = own(["env", "TOKEN"], "proxy");

describe("a plan", () => {
  test.each([
    [".zshrc", `export DB="postgres://app:${SECRET}@db/app"\n`],
    [".zshrc", `# was ${SECRET}`],
    ["config.fish", `set -gx KEY ${SECRET}\n`],
    ["profile.ps1", `$env:KEY = "${SECRET}"\n`],
    [".npmrc", `//host/:_auth=${SECRET}\n`],
    [".env", `KEY="first line\n${SECRET}\nlast line"\n`],
    ["a.toml", `[servers.a]\nargs = ["--key", "${SECRET}"]\n`],
    ["a.toml", `[servers.a]\nkey = """\n${SECRET}\n""" # ${SECRET}\n`],
    ["a.yaml", `servers:\n  a:\n    key: |\n      ${SECRET}\n`],
    ["a.yaml", `servers: {a: {url: "https://a/?key=${SECRET}"}}\n`],
    ["a.json", `{"servers":{"a":{"${SECRET}":"${SECRET}"}}}`],
    ["a.json", `{\n  "servers": {\n    "a": "${SECRET}" // ${SECRET}\n  }\n}`],
  ])("shows our change to %s, and nothing of the operator's: %j", (name, text) => {
    const pc = machine({ [name]: text });
    const policy = installer({ [name]: [name.startsWith("a.") ? server() : block("a", "command tool")] });
    for (const verb of ["assert", "remove"]) {
      const report = pc.plan(policy, { verb });
      expect(report.diff).toMatch(/^[-+].*command.*tool/m);
      expect(JSON.stringify(report)).not.toContain(SECRET);
      pc.assert(policy);
    }
  });

  test.each([
    ["a.json", `{"servers": {"tool": {"command": "tool", "key": "${SECRET}"}}}`],
    ["a.toml", `[servers.tool]\ncommand = "tool"\nkey = "${SECRET}"\n`],
    ["a.yaml", `servers:\n  tool:\n    command: tool\n    key: ${SECRET}\n`],
  ])("hides the operator's part of an entry that we completed in %s", (name, text) => {
    const pc = machine({ [name]: text });
    pc.assert(installer({ [name]: [server({ v: 1 })] }));
    for (const verb of ["assert", "remove"]) {
      const { diff } = pc.plan(installer({ [name]: [server({ v: 2 })] }), { verb });
      expect([diff.includes("command"), diff.includes(SECRET)]).toEqual([true, false]);
    }
  });

  test("hides what the operator has put into our hook and our block", () => {
    const pc = machine();
    const policy = (n) =>
      installer({ "a.json": [hooks({ ...STOP, timeout: n })], ".zshrc": [block("a", `A=${n}\nB=1`)] });
    pc.assert(policy(1));
    pc.replace("a.json", STOP.command, `KEY=${SECRET} ${STOP.command}`);
    pc.replace(".zshrc", "B=1", `B=${SECRET}`);
    for (const verb of ["assert", "restore", "remove"])
      expect(JSON.stringify(pc.plan(policy(2), { verb }))).not.toContain(SECRET);
  });
});

test.each(["assert", "remove"])(
  "a claim's %s shows and records none of what it takes for ours, and keeps a copy",
  (verb) => {
    const command = (version, more = "") => `/opt/tool/${version}/stop.sh${more}`;
    const old = { type: "command", command: command(1, ` --key ${SECRET}`) };
    const pc = machine({ "a.json": JSON.stringify({ hooks: { Stop: [{ hooks: [old] }] }, list: [{ ...old, n: 1 }] }) });
    const items = { path: ["list"], policy: "own-subset", items: [{ ...old, command: command(2) }] };
    const policy = installer({ "a.json": [hooks({ ...STOP, command: command(2) }), items] });
    expect(JSON.stringify([pc.plan(policy, { verb, claim: true }), pc[verb](policy, { claim: true })])).not.toContain(
      SECRET,
    );
    const holders = Object.entries(filesIn(pc.folder)).filter(([, text]) => text.includes(SECRET));
    expect(holders.map(([name]) => /kept.copy-/.test(name))).toEqual([true, true]);
  },
);

test.each([
  ["a.json", `{"a": ${SECRET}}`],
  ["a.toml", `a = ${SECRET}\n`],
  ["a.yaml", `a: [${SECRET}\nb: "${SECRET}" ${SECRET}\n`],
  ["b.yaml", `a: *${SECRET}\n`],
  ["c.yaml", `a: |${SECRET}\n`],
  ["d.yaml", `a: !x!${SECRET} 1\n`],
])("the refusal of a broken %s quotes none of it", (name, text) => {
  const report = machine({ [name]: text }).plan(installer({ [name]: [server()] }));
  expect([report.ok, JSON.stringify(report).includes(SECRET)]).toEqual([false, false]);
});

describe("git add -A", () => {
  function repository(files) {
    const pc = machine({ "p/.gitignore": "*.local.json\n", ...files });
    const git = (...args) => run("git", args, { cwd: pc.at("p") }).stdout;
    const staged = (text = SECRET) => (git("init", "-q"), git("add", "-A"), git("grep", "--cached", "-l", text));
    return { pc, git, staged };
  }
  const from = "p";

  test.each(["before", "after"])("takes no overwritten value and no copy, in a repository made %s them", (when) => {
    const { pc, git, staged } = repository({ "p/a.local.json": JSON.stringify({ env: { TOKEN: SECRET } }) });
    if (when === "before") git("init", "-q");
    pc.assert(installer({ "a.local.json": [TOKEN, server()] }), { from });
    pc.edit("p/a.local.json", (value) => (value.servers.tool.env = { KEY: SECRET }));
    const { copy } = pc.assert(installer({ "a.local.json": [TOKEN] }), { from }).actions.find((one) => one.copy);
    expect([fs.readFileSync(copy, "utf8"), staged()]).toEqual([expect.stringContaining(SECRET), ""]);
    pc.remove(installer({ "a.local.json": [TOKEN] }), { from });
    expect(pc.value("p/a.local.json")).toEqual({ env: { TOKEN: SECRET } });
  });

  test("takes no token that a variable put into an ignored file, and no digest of it", () => {
    const { pc, git, staged } = repository({});
    git("init", "-q");
    const files = { "é [1]/a.local.json": [server({ key: "{{key}}" })], "shared.json": [server()] };
    pc.assert(installer(files, { variables: { key: "" } }), { from, variables: { key: SECRET } });
    expect([staged(), staged(fingerprint(SECRET))]).toEqual(["", ""]);
  });

  const withKey = (more) =>
    installer({ "sub/b.json": [server({ key: "{{key}}" })], ...more }, { variables: { key: "" } });

  test.each(["before", "after"])(
    "takes no token from a file that is ignored later, in a repository made %s",
    (when) => {
      const { pc, git, staged } = repository({});
      if (when === "before") git("init", "-q");
      pc.assert(withKey({ "c.json": [server({ key: SECRET })] }), { from, variables: { key: SECRET } });
      pc.write("p/.gitignore", "b.json\nc.json");
      expect(staged()).toBe("");
    },
  );

  test.each(["before", "after"])("takes nothing of a killed install, in a repository made %s it", (when) => {
    const theirs = JSON.stringify({ env: { TOKEN: SECRET } });
    const { pc, git, staged } = repository({ "p/a.json": theirs, "p/b.json": theirs });
    const surfaces = [TOKEN, server({ key: SECRET })];
    if (when === "before") git("init", "-q");
    pc.write("p/.gitignore", "a.json\nb.json");
    const policy = installer({ "~/p/a.json": surfaces, "~/p/b.json": surfaces });
    // What a kill would leave before each call that moves a file.
    const taken = [];
    interrupted(policy, { verb: "assert" }, (call) => {
      if (!("to" in call)) return;
      taken.push(staged());
      if (when === "after") fs.rmSync(pc.at("p/.git"), { recursive: true });
    });
    expect([taken.length > 10, taken.join("")]).toEqual([true, ""]);
  });

  test("takes no conflict, and no copy of an earlier release, that a merge has seen", () => {
    const { pc, staged } = repository({
      "p/a.json": "{}",
      "p/.holdfast.a.json.conflict-1": SECRET,
      "p/.holdfast.a.json.copy-0a": SECRET,
    });
    const { conflicts } = pc.assert(installer({ "a.json": [TOKEN] }), { from });
    const kept = [...conflicts, pc.at("p/.holdfast.a.json.kept/copy-0a")];
    expect(kept.map((path) => [fs.readFileSync(path, "utf8"), fs.statSync(path).mode & 0o77])).toEqual([
      [SECRET, 0],
      [SECRET, 0],
    ]);
    expect([staged(), pc.status(installer({ "a.json": [TOKEN] }), { from }).conflicts]).toEqual(["", conflicts]);
  });

  test("takes nothing once a merge has seen that our .gitignore is gone", () => {
    const { pc, staged } = repository({ "p/a.local.json": JSON.stringify({ env: { TOKEN: SECRET } }) });
    pc.assert(installer({ "a.local.json": [TOKEN] }), { from });
    fs.rmSync(pc.at("p/.holdfast.a.local.json.kept/.gitignore"));
    expect([pc.assert(installer({ "a.local.json": [TOKEN] }), { from }).changed, staged()]).toEqual([false, ""]);
  });

  test("takes nothing of a file that the install itself has git ignore", () => {
    const { pc, git, staged } = repository({});
    git("init", "-q");
    pc.assert(installer({ "b.json": [server({ key: SECRET })], ".gitignore": [block("a", "b.json")] }), { from });
    expect(staged()).toBe("");
  });

  test.each(["p", "worktree", "link"])("takes no token from %s where git gave the installer no answer", (place) => {
    const { pc, git } = repository({ "p/sub/.gitignore": "b.json\n" });
    for (const command of [
      "init -q",
      "add -A",
      "-c user.name=a -c user.email=a@example.org commit -m a",
      "worktree add ../worktree",
    ])
      git(...command.split(" "));
    pc.write("link/x", "");
    fs.symlinkSync("../p/sub", pc.at("link/sub"));
    vi.stubEnv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    expect(git("status")).toBe("");
    expect(codes(pc.assert(installer({ "sub/b.json": [server({ key: SECRET })] }), { from: place }))).toEqual([]);
    vi.stubEnv("GIT_TEST_ASSUME_DIFFERENT_OWNER", undefined);
    expect(run("git", ["status", "--short"], { cwd: pc.at(`${place}/sub`) })).toMatchObject({ status: 0, stdout: "" });
  });

  test("is warned of where nothing can be excluded", () => {
    const { pc } = repository({ "p/.git/HEAD": "", "p/.git/info": "no folder" });
    expect(codes(pc.assert(installer({ "a.local.json": [TOKEN] }), { from }))).toEqual(["git-sees-records"]);
  });
});

test("no record is open to the file's readers, so a chmod needs no merge", () => {
  const pc = machine({ "a.json": JSON.stringify({ env: { TOKEN: SECRET } }) });
  const open = (text) =>
    Object.entries(filesIn(pc.folder)).flatMap(([name, content]) =>
      content.includes(text) && fs.statSync(pc.at(name)).mode & 0o077 ? [name] : [],
    );
  fs.chmodSync(pc.at("a.json"), 0o644);
  pc.assert(installer({ "a.json": [TOKEN] }));
  expect([open(SECRET), open("proxy")]).toEqual([[], ["a.json"]]);
  fs.chmodSync(pc.at("a.json"), 0o600);
  expect(open("proxy")).toEqual([]);
});

test("a kill leaves the staged file where no reader of the file can reach it, also in an earlier release's folder", () => {
  const pc = machine({ "a.json": JSON.stringify({ env: { TOKEN: SECRET } }) });
  fs.chmodSync(pc.folder, 0o755);
  fs.mkdirSync(pc.at(".holdfast.a.json.kept"), { mode: 0o755 });
  interrupted(installer({ "~/a.json": [server()] }), { verb: "assert" }, ({ name }) => name === "exchange" && "kill");
  const holders = Object.entries(filesIn(pc.folder)).flatMap(([name, text]) => (text.includes(SECRET) ? [name] : []));
  expect(holders.sort()).toEqual([".holdfast.a.json.kept/merged", "a.json"]);
  expect(fs.statSync(pc.at(".holdfast.a.json.kept")).mode & 0o777).toBe(0o700);
});

test("a line break in a key of the operator's forges no line of output", () => {
  const policy = installer({ "~/a.json": [server()] });
  const pc = machine({ "p.json": JSON.stringify(policy) });
  pc.assert(policy);
  pc.edit("a.json", (value) => (value.servers.tool["a\nforged\r\u001b[2J"] = 1));
  const { stdout, stderr } = holdfast(["policy", "remove", pc.at("p.json")]);
  expect(stderr).toContain("a\\u000aforged");
  expect((stdout + stderr).split("\n").filter((line) => /^forged|\p{Cc}/u.test(line))).toEqual([]);
});
