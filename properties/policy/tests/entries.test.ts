/** Entries and blocks: what happens to the operator's changes on an upgrade, a move and a removal. */
import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { age, block, entry, host, own, policyOf, said, seed } from "./support.js";

const AT = ["servers", "acme"];
const server = (command, args, more = {}, path = AT) => policyOf(entry(path, { command, args }, more));
const copyIn = ({ actions }) => readFileSync(actions.find(({ copy }) => copy).copy, "utf8");

describe("entry", () => {
  test.each([
    [
      ["mcp", "-p", "1", "-v"],
      ["mcp", "-p", "2"],
      ["mcp", "-p", "2", "-v"],
    ],
    [
      ["-v", "mcp", "-p", "1"],
      ["serve", "-p", "1"],
      ["-v", "serve", "-p", "1"],
    ],
    [["mcp", "-v", "-p", "1"], ["mcp"], ["mcp", "-v"]],
    [
      ["mcp", "-v", "-p", "1"],
      ["mcp", "-p", "1", "-v"],
      ["mcp", "-v", "-p", "1"],
    ],
    [
      ["mcp", "-p", "1", "/data"],
      ["mcp", "-p", "1", "-q"],
      ["mcp", "-p", "1", "-q", "/data"],
    ],
  ])("the operator's %j and our %j give %j", (theirs, ours, merged) => {
    const site = host({});
    site.assert(server("one", ["mcp", "-p", "1"]));
    site.edit(({ servers }) => Object.assign(servers.acme, { args: theirs, env: { A: "1" } }));
    expect(said(site.assert(server("two", ours)))).toEqual(["repaired settings:servers.acme updated"]);
    expect(site.value().servers.acme).toEqual({ command: "two", args: merged, env: { A: "1" } });
    expect(site.status(server("two", ours))).toMatchObject({ changed: false, drift: { ok: true } });
  });

  test.each([
    ["we drop what they moved", ["-q", "mcp", "-p", "1"], ["mcp", "-p", "1"], undefined],
    ["we change what they moved", ["-q", "mcp", "-p", "1"], ["mcp", "-p", "1", "-s"], undefined],
    ["we move what they dropped", ["mcp", "-p", "1"], ["-q", "mcp", "-p", "1"], undefined],
    ["we change one far away", ["mcp", "-q", "-p", "1"], ["serve", "-p", "1", "-q"], ["serve", "-q", "-p", "1"]],
    ["both move it", ["-q", "mcp", "-p", "1"], ["-q", "mcp", "-p", "1"], ["-q", "mcp", "-p", "1"]],
  ])("reordered arguments are merged or reported, and restore doubles none: %s", (_, theirs, ours, merged) => {
    const site = host({});
    site.assert(server("one", ["mcp", "-p", "1", "-q"]));
    site.edit(({ servers }) => (servers.acme.args = theirs));
    const { actions } = site.assert(server("one", ours));
    expect([site.value().servers.acme.args, actions.at(-1).action === "unrepaired"]).toEqual([
      merged ?? theirs,
      !merged,
    ]);
    site.restore(server("one", ours));
    expect(site.value().servers.acme.args).toEqual(ours);
  });

  test("a field that both changed is reported until it is settled, and restore keeps a copy", () => {
    const site = host({});
    site.assert(server("one", ["a"]));
    site.edit(({ servers }) => Object.assign(servers.acme, { command: "mine", env: {} }));
    expect(site.assert(server("one", ["a"])).actions).toMatchObject([{ action: "adopted-skip", fields: ["command"] }]);
    for (let run = 0; run < 2; run++) {
      expect(site.assert(server("two", ["b"])).actions.at(-1)).toMatchObject({
        action: "unrepaired",
        fields: ["command"],
      });
      expect(site.value().servers.acme).toEqual({ command: "mine", args: ["a"], env: {} });
    }
    expect(copyIn(site.restore(server("two", ["b"])))).toContain("mine");
    expect(site.value().servers.acme).toEqual({ command: "two", args: ["b"], env: {} });
  });

  test.each([
    ["a.json", '{\n  "x": 1\n}\n', (text) => text.replace('"one",', '"one",\n      "token": "theirs", // why')],
    ["a.toml", "x = 1\n", (text) => `${text}\n[other]\n\n[servers.old.env]\ntoken = "theirs" # why\n`],
    ["a.yaml", "x: 1\n", (text) => `${text}    token: theirs # why\n`],
  ])("in %s, was moves it with the operator's additions, and remove says where they are", (name, before, add) => {
    const site = host(before, {}, name);
    site.assert(server("one", ["a"], {}, ["servers", "old"]));
    site.write(add(site.text()));
    const [edited, next] = [site.text(), server("two", ["a"], { was: [["servers", "old"]] })];
    site.assert(next);
    expect(site.text()).toBe(edited.replaceAll("old", "acme").replace("one", "two"));
    const report = site.remove(next);
    expect(site.text()).not.toMatch(/acme|theirs/);
    expect(report.warnings).toEqual([expect.stringMatching(/operator's changes to (token|env).*a copy is in/)]);
    expect(copyIn(report)).toMatch(/theirs.*why/);
    expect(statSync(report.actions[0].copy).mode & ~statSync(site.target).mode).toBe(0);
    expect(readFileSync(site.log, "utf8")).not.toContain("theirs");
  });

  test("it moves to another parent, and from keys that were owned one by one", () => {
    const site = host("{}");
    site.assert(policyOf({ path: ["old", "acme"], policy: "own-subset", entries: { command: "one", args: [] } }));
    site.edit(({ old }) => (old.acme.env = {}));
    site.assert(server("two", [], { was: [["old", "acme"]] }));
    expect(site.value()).toEqual({ servers: { acme: { command: "two", args: [], env: {} } } });
  });

  test("another's entry of the same name is left alone, unless we are told to claim it", () => {
    const site = host({ servers: { acme: { command: "one", args: ["a", "-v"], env: {} } } });
    expect(site.assert(server("two", ["a"]))).toMatchObject({
      changed: false,
      warnings: [expect.stringContaining("--claim")],
    });
    expect(site.remove(server("two", ["a"]))).toMatchObject({
      changed: false,
      warnings: [expect.stringContaining("--claim")],
    });
    site.assert(server("two", ["a"]), { claim: true });
    expect(site.value().servers.acme).toEqual({ command: "two", args: ["a", "-v"], env: {} });
  });

  test.each([
    ["a.json", '{"list": [{"name": "theirs"}]}'],
    ["a.toml", '[[list]]\nname = "theirs"\n\n[z]\n'],
    ["a.yaml", "list:\n  - name: theirs\nz: 1\n"],
  ])("in %s, a selector finds our element, and makes it", (name, before) => {
    const site = host(before, {}, name);
    for (const path of [
      ["list", { name: "acme" }],
      ["list", { name: "acme" }, "inner"],
    ]) {
      for (const command of ["one", "two"]) site.assert(server(command, [], {}, path));
      expect(site.text().match(/theirs|acme|one|two/g)).toEqual(["theirs", "acme", "two"]);
      site.remove(policyOf());
      expect(site.text()).toBe(before);
    }
    site.write(before.replace("theirs", "x"));
    expect(said(site.assert(policyOf(own(["list", { name: "x" }, "a"], 1))))).toEqual([
      "created settings:list[name=x].a",
    ]);
  });

  test("a selector that fits two elements is refused", () => {
    expect(
      host({ list: [{ a: 1 }, { a: 1 }] }).assert(policyOf(own(["list", { a: 1 }, "b"], 1))).refusals[0],
    ).toContain("several");
  });
});

describe("no surface brings back a value that was ours", () => {
  test.each([own, seed, entry])("%#", (kind) => {
    const version = (command) => policyOf(kind(AT, { command, args: ["mcp"] }));
    for (const change of [(one) => (one.args = ["x"]), (one) => (one.env = {})]) {
      const site = host({});
      site.assert(version("v1"));
      site.edit(({ servers }) => change(servers.acme));
      site.restore(version("v2"));
      site.remove(version("v2"));
      expect(site.text()).not.toContain("v1");
    }
  });

  test("nor after the operator has gone back to an older file", () => {
    const site = host({});
    site.assert(policyOf(own(["a"], "v1")));
    const older = site.text();
    site.assert(policyOf(own(["a"], "v2")));
    site.write(older);
    site.assert(policyOf(own(["a"], "v3")));
    site.remove(policyOf());
    expect(site.value()).toEqual({});
  });

  test("nor a command of ours with their words around it, while a command of their own does come back", () => {
    for (const [theirs, left] of [
      ["/v1/line.sh --short", {}],
      ["mine.sh", { line: { type: "command", command: "mine.sh" } }],
    ]) {
      const site = host({});
      const version = (command) => policyOf(seed(["line"], { type: "command", command }));
      site.assert(version("/v1/line.sh"));
      site.edit(({ line }) => (line.command = theirs));
      site.restore(version("/v2/line.sh"));
      site.remove(policyOf());
      expect(site.value()).toEqual(left);
    }
  });

  test("a value that we overwrote and cannot put back is kept in a copy", () => {
    const site = host({ a: "first" });
    site.assert(policyOf(own(["a"], "ours")));
    site.write({ a: "second" });
    expect(copyIn(site.remove(policyOf()))).toBe('"first"\n');
  });
});

test("a value with keep stays exactly while the file has anything else", () => {
  const policy = policyOf({ ...seed(["version"], 1), keep: true }, own(["hooks", "a"], 1));
  for (const [more, left] of [
    [{}, {}],
    [{ b: 2 }, { version: 1, hooks: { b: 2 } }],
  ]) {
    const site = host({});
    site.assert(policy);
    site.edit(({ hooks }) => Object.assign(hooks, more));
    site.remove(policy);
    expect(site.value()).toEqual(left);
  }
});

describe("block", () => {
  const version = (...lines) => policyOf(block("path", lines.join("\n")));

  test.each([
    [".zshrc", "a\n", "a\n\n# BEGIN holdfast acme:path\nb\n# END holdfast acme:path\n"],
    [".gitignore", "\uFEFFa\r\nc", "\uFEFFa\r\nc\r\n# BEGIN holdfast acme:path\r\nb\r\n# END holdfast acme:path\r\n"],
    ["CLAUDE.md", "\n", "\n\n<!-- BEGIN holdfast acme:path -->\nb\n<!-- END holdfast acme:path -->\n"],
    ["init.lua", "a\n", "a\n\n-- BEGIN holdfast acme:path\nb\n-- END holdfast acme:path\n"],
  ])("in %s it has that file's comments, and two owners leave in either order", (name, before, after) => {
    const policies = [version("b"), { ...version("c"), owner: "Beta Tool--2" }];
    for (const leaving of [policies, policies.toReversed()]) {
      const site = host(before, {}, name);
      site.assert(policies[0]);
      expect(site.text()).toBe(after);
      site.assert(policies[1]);
      for (const policy of leaving) expect(site.remove(policy).changed).toBe(true);
      expect(site.text()).toBe(before);
    }
  });

  test("edits inside it are reported, survive an upgrade, and are copied before they go", () => {
    const site = host("top\n", {}, ".zshrc");
    site.assert(version("one", "same"));
    site.write(`${site.text().replace("same\n", "same\nmine\n")}bottom\n`);
    expect(site.assert(version("two", "same")).warnings).toEqual([expect.stringContaining("has edited block:path")]);
    expect(site.text()).toContain("two\nsame\nmine\n");
    site.write(site.text().replace("two", "changed"));
    expect(site.assert(version("three", "same"))).toMatchObject({
      changed: false,
      actions: [{ action: "unrepaired" }],
    });
    expect(copyIn(site.remove(version()))).toBe("changed\nsame\nmine\n");
    expect(site.text()).toBe("top\nbottom\n");
  });

  test.each([
    [(text) => text.replace(/# END.*\n/, ""), "BEGIN marker on line 3 has no END"],
    [(text) => text.replace(/# BEGIN.*\n/, ""), "END marker on line 4 has no BEGIN"],
    [(text) => text + text, "on line 3 is doubled on line 8"],
  ])("a missing or doubled marker is refused with its line (%#)", (damage, cause) => {
    const site = host("top\n", {}, ".zshrc");
    site.assert(version("one"));
    const text = damage(site.text());
    site.write(text);
    for (const verb of [site.assert, site.remove])
      expect(verb(version("one")).refusals).toEqual([expect.stringContaining(cause)]);
    expect(site.text()).toBe(text);
  });

  test("the operator's last line keeps its line break, though the blank line after it was deleted", () => {
    const site = host("top\n", {}, ".zshrc");
    site.assert(version("one"));
    site.write(site.text().replace("\n\n", "\n"));
    site.remove(version("one"));
    expect(site.text()).toBe("top\n");
  });

  test.each(["a", "a\n", "a\r\n\r\n", "\uFEFFa\r\nb", "a\rb", "a\r\nb\n", "\uFEFF", " "])(
    "%j comes back after one block has given way to others",
    (before) => {
      const site = host(before, {}, "CLAUDE.md");
      for (const ids of [["a"], ["b"], ["b", "c"], ["b"]]) site.assert(policyOf(...ids.map((id) => block(id, "x"))));
      site.remove(policyOf());
      expect(site.text()).toBe(before);
    },
  );

  test("a file that is not UTF-8 is refused with the line", () => {
    const site = host(Buffer.from("a\ncafé\n", "latin1"), {}, ".zshrc");
    expect(site.assert(version("one")).error).toContain("line 2, column 4: it is not UTF-8");
  });

  test("a file that our removal has just left empty takes the block again", () => {
    const site = host("", {}, ".zshrc");
    age(site.target);
    site.assert(version("one"));
    site.remove(version("one"));
    expect([site.text(), site.assert(version("one")).changed]).toEqual(["", true]);
  });

  test("its markers prove it ours when the ledger is lost", () => {
    for (const verb of ["assert", "remove"]) {
      const site = host("top\n", {}, ".zshrc");
      site.assert(version("one"));
      rmSync(join(site.folder, ".holdfast..zshrc.kept"), { recursive: true });
      expect(copyIn(site[verb](version("two")))).toBe("one\n");
      expect(site.text()).not.toContain("one");
    }
  });
});
