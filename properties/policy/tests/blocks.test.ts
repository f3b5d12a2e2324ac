/** A block respects the language around it. The shell and git say what each file means. */
import * as fs from "node:fs";
import { describe, expect, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { run } from "../../tests/support/index.js";
import { codes, installer, machine } from "./machine.js";
import { block } from "./support.js";

/** `text` as a block in the file `name`, which holds `before`. */
function placing(name, before, text, { place, root = "", ...target } = {}) {
  const pc = machine(before === undefined ? {} : { [name]: before });
  const surfaces = [{ ...block("a", text), place }];
  const policy = installer({ [name]: { ...target, surfaces } }, { variables: { root: "" } });
  return {
    ...pc,
    assert: () => pc.assert(policy, { variables: { root } }),
    remove: () => pc.remove(policy, { variables: { root } }),
    text: () => pc.read(name),
    sh: () => run("sh", [pc.at(name)], { cwd: pc.folder }),
    git: (...args) => run("git", ["config", "-f", pc.at(name), ...args]).stdout,
  };
}

describe("in a git hook", () => {
  test.each([
    ["#!/bin/sh\nfalse\n", 1],
    ["#!/bin/sh\ntrue\nexit 0\n", 0],
    ["#!/bin/sh\nset -eu\nexec sh -c 'exit 3'\n", 3],
    ["#!/bin/sh\nif true; then\n  exit 4\nfi", 4],
    ["false\n", 1],
  ])("it runs, and %j still exits with %i", (before, status) => {
    const site = placing(".git/hooks/pre-commit", before, "echo ours");
    site.assert();
    expect(site.sh()).toMatchObject({ stdout: "ours\n", status });
    site.remove();
    expect(site.text()).toBe(before);
  });

  test.each([
    ["command -v absent || exit 0", "false"],
    ["exec true", "false"],
    ["if true; then\n  exit\nfi", "false"],
    ["set +e", "set -e\nfalse\ntrue"],
    ["cd /", "test ! -d .git"],
    ["trap 'exit 0' EXIT", "false"],
  ])("%j leaves %j failing, also as an upgrade and beside another block", (text, theirs) => {
    const [name, before] = [".git/hooks/pre-commit", `#!/bin/sh\n${theirs}\n`];
    const pc = machine({ [name]: before });
    const policy = (first) => installer({ [name]: [block("a", first), block("b", `echo ours\n${text}`)] });
    for (const first of ["true", text, text, "true"]) {
      expect(codes(pc.assert(policy(first)))).toEqual(["not-executable"]);
      expect(run("sh", [name], { cwd: pc.folder })).toMatchObject({ stdout: "ours\n", status: 1 });
    }
    pc.remove(policy("true"));
    expect(pc.read(name)).toBe(before);
  });

  test("what it exports reaches the rest", () => {
    const site = placing(".husky/pre-commit", 'echo "$A"\n', "export A=ours");
    site.assert();
    expect(site.sh().stdout).toBe("ours\n");
  });

  test.each(["", "a $b `c` \\\nHOLDFAST\n"])("both it and the rest read the input %j", (input) => {
    const site = placing(".git/hooks/pre-push", "#!/bin/sh\ncat\n", "cat\nexit 0");
    site.assert();
    expect([run("sh", [site.at(".git/hooks/pre-push")], { input }).stdout, site.assert().changed]).toEqual([
      input + input,
      false,
    ]);
  });

  test("its own failure fails the hook", () => {
    const site = placing(".husky/pre-push", "true\n", "false");
    site.assert();
    expect(site.sh().status).toBe(1);
  });

  test("a new one can be run, and is gone after the removal", () => {
    const site = placing(".git/hooks/post-commit", undefined, "echo ours");
    site.assert();
    expect(run(site.at(".git/hooks/post-commit"), []).stdout).toBe("ours\n");
    site.remove();
    expect(site.text()).toBeNull();
  });

  test("one that git would not run is named", () => {
    expect(codes(placing(".git/hooks/pre-commit", "#!/bin/sh\n", "true").assert())).toEqual(["not-executable"]);
  });
});

test.each([
  ["a hook in another language", "pre-commit", "#!/usr/bin/env python3\n", "true", {}, /no POSIX shell/],
  ["a script whose status it would hide", "pre-commit", "#!/bin/sh\nfalse\n", "true", { place: "end" }, /exit status/],
  ["an open here-document", ".zshrc", "cat <<E\ntext\n", "true", {}, /quoted text/],
  ["an unfinished line", ".zshrc", "echo a \\\n", "true", {}, /unfinished line 1/],
  ["a file without its anchor", ".zshrc", "a\n", "true", { place: { after: "b" } }, /no line starts/],
  ["a table that it would repeat", "a.toml", "[t]\na = 1\n", "[t]\nb = 1", {}, /no longer be readable/],
  ["a key that it would repeat", "a.yaml", "a: 1\n", "a: 2", {}, /would change/],
  ["keys that it would capture", "a.ini", "a = 1\n", "[t]\nb = 1", { place: "start" }, /into its section/],
  [
    "a signed profile",
    "a.ps1",
    "a\r\n# SIG # Begin signature block\r\n# SIG # End signature block\r\n",
    "b",
    {},
    /signed/,
  ],
  ["UTF-16 with no mark", "a.ps1", Buffer.from("a\r\n", "utf16le"), "b", {}, /UTF-8/],
  ["UTF-16 with a mark", "a.ps1", Buffer.from("\uFEFFa\r\n", "utf16le"), "b", {}, /UTF-8/],
])("it is refused in %s", (_, name, before, text, options, cause) => {
  const site = placing(name, before, text, options);
  expect(site.assert().refusals).toEqual([expect.stringMatching(cause)]);
  expect(fs.readFileSync(site.at(name))).toEqual(Buffer.from(before));
});

test.each([
  [".zshrc", "a\nexec tmux\n", "ours", undefined, ["a", "ours", "exec tmux"]],
  [".zshrc", 'a="$(b "(")"\nexit\n', "ours", undefined, ['a="$(b "(")"', "ours", "exit"]],
  [".zshrc", "a\nb\n", "ours", "start", ["ours", "a", "b"]],
  [".zshrc", "a\nb\n", "ours", { before: "b" }, ["a", "ours", "b"]],
  [".zshrc", "a\nb\n", "ours", { after: "a" }, ["a", "ours", "b"]],
  ["a.toml", "a = 1\n[t]\n", "b = 1", undefined, ["a = 1", "b = 1", "[t]"]],
  [".ssh/config", "Host a\n User b\n", "Include x", undefined, ["Include x", "Host a", " User b"]],
  ["a.md", "---\na: 1\n---\nb\n", "ours", "start", ["---", "a: 1", "---", "ours", "b"]],
  ["init.lua", "a()\nreturn {}\n", "ours()", undefined, ["a()", "ours()", "return {}"]],
])("in %s, %j gets %j at the place %j, and is given back", (name, before, text, place, lines) => {
  const site = placing(name, before, text, { place });
  site.assert();
  expect(
    site
      .text()
      .split("\n")
      .filter((line) => line !== "" && !line.includes("holdfast")),
  ).toEqual(lines);
  site.remove();
  expect(site.text()).toBe(before);
});

test.each([
  "if true; then\n  true\nfi; exit\n",
  "true; exit 0 # done\n",
  "for a in 1; do\n  true\ndone; exec true\n",
  "case a in\n  a) true ;;\nesac; exit\n",
  "true &&\n  true; exit\n",
  "true \\\n  a; exit\n",
  ': "a\nb"; exit\n',
  ": <<E; exit\ntext\nE\n",
  "{ true; exit; }\n",
  "a=$(if true; then \\\n  true; \\\nfi); exit\n",
  "true && exit 0 || exit 1\n",
  "true & A=1 exec true\n",
])("a block runs, though the file ends in %j", (end) => {
  const site = placing(".zshrc", `echo theirs\n${end}`, "echo ours");
  site.assert();
  expect([site.sh().stdout, site.text().endsWith(end)]).toEqual(["theirs\nours\n", true]);
  const hook = placing("pre-commit", `#!/bin/sh\n${end}echo never\n`, "true", { place: { before: "echo never" } });
  expect(hook.assert().refusals).toEqual([expect.stringContaining("never run")]);
});

test.each([
  [".zshrc", "false && exit\n", true],
  [".zshrc", "false &&\nexit\n", true],
  [".zshrc", "if false; then a; exit; fi\n", true],
  [".zshrc", "f() { a; exit; }\nfunction g\n{\na; return\n}\n", true],
  [".zshrc", "false && { a; exit; }\n", true],
  [".zshrc", "(a; exit); b=$(a; exit) `a; exit`\n", true],
  [".zshrc", 'echo \'a; exit\' "b\\"; exit" \\; exit # c; exit\n', true],
  [".zshrc", "case a in\nb) a; exit ;;\nesac; exec 2>&1; exit_code=1\n", true],
  ["config.fish", "if a; b; exit; end; a; and exit\n", true],
  ["config.fish", "if a\n  b\nelse if c\n  d\nend; exit\n", false],
  ["profile.ps1", "if ($a) { b; exit }\n", true],
  ["profile.ps1", "if ($a) {\n  b\n}; exit\n", false],
])("in %s, the end of %j is reached: %s", (name, before, isReached) => {
  const site = placing(name, before, "ours");
  site.assert();
  expect([site.text().startsWith(before), site.text().endsWith(before)]).toEqual([isReached, !isReached]);
});

test("a key that the operator puts below our section stays in it after the removal", () => {
  const site = placing(".gitconfig", "[user]\n\tname = A\n", "[core]\n\tpager = tool");
  site.assert();
  site.write(".gitconfig", `${site.text()}\teditor = vi\n`);
  site.remove();
  expect(site.git("-l")).toBe("user.name=A\ncore.editor=vi\n");
});

describe.each(["C:\\Users\\é b\\tool", "/src/C#/a;touch ran", `it's "$(touch ran)" \`touch ran\``])(
  "the value %s",
  (root) => {
    test.each([
      [".gitconfig", "[a]\n\tb = {{root}}", (site) => site.git("a.b").slice(0, -1)],
      [".config/git/config", '[a]\n\tb = "{{root}}"', (site) => site.git("a.b").slice(0, -1)],
      [".bashrc.d/tool", 'A={{root}}\nprintf %s "$A"', (site) => site.sh().stdout],
      [".envrc", 'printf %s "{{root}}"', (site) => site.sh().stdout],
      ["a.yaml", "a: '{{root}}'", (site) => parseYaml(site.text()).a],
      ["a.cjs", "process.stdout.write('{{root}}');", (site) => run(process.execPath, [site.at("a.cjs")]).stdout],
    ])("is read back from %s", (name, text, read) => {
      const site = placing(name, undefined, text, { root });
      site.assert();
      expect([read(site), site.read("ran")]).toEqual([root, null]);
    });

    test("is refused where the language is unknown, until the target names it", () => {
      expect(placing("tool.rc", undefined, "printf %s {{root}}", { root }).assert).toThrow(/language is not known/);
      const site = placing("tool.rc", undefined, "printf %s {{root}}", { root, language: "sh" });
      site.assert();
      expect(site.sh().stdout).toBe(root);
    });
  },
);

test("a built-in name is filled in a policy with no variables", () => {
  const pc = machine();
  pc.assert(installer({ "{{home}}/.zshrc": [block("a", 'PATH="{{home}}/bin"')] }));
  expect(pc.read(".zshrc")).toContain(`PATH="${pc.folder}/bin"`);
});

test("a PowerShell profile has a byte-order mark while our text needs one", () => {
  const site = placing("profile.ps1", "a\r\n", ". '{{root}}/init.ps1'", { root: "C:/café" });
  site.assert();
  expect(site.text()).toMatch(/^\uFEFFa\r\n.*café/s);
  site.remove();
  expect(site.text()).toBe("a\r\n");
});

test.each([
  ["a.md", "```\n<!-- BEGIN holdfast tool:a -->\ntheirs\n<!-- END holdfast tool:a -->\n```\n"],
  ["a.md", "    <!-- BEGIN holdfast tool:a -->\n    theirs\n    <!-- END holdfast tool:a -->\n"],
  ["a.md", "> <!-- BEGIN holdfast tool:a -->\n"],
  [".zshrc", "cat <<E\n# BEGIN holdfast tool:a\ntheirs\n# END holdfast tool:a\nE\n"],
])("text that only quotes our markers is the operator's: %s, %j", (name, before) => {
  const site = placing(name, before, "ours");
  site.assert();
  expect(site.text().split(before)).toEqual(["", expect.stringContaining("\nours\n")]);
  site.remove();
  expect(site.text()).toBe(before);
});
