/** Runs the manual's examples as they are printed. The tutorial and exec have tests of their own. */
import fs from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import { expect, test } from "vitest";
import { HOLDFAST, HOLDFAST_CHECK, holdfastCheck, onPath, ROOT, run, scratch } from "../../tests/support/index.js";

const blocksOf = (page) =>
  [...fs.readFileSync(join(ROOT, page), "utf8").matchAll(/^```(\w*)\n([^]*?)^```/gm)].map(([, language, source]) => ({
    language,
    source,
  }));

const SHELL = `
  holdfast() { "${process.execPath}" "${HOLDFAST}" "$@"; }
  npx() {
    case $1 in holdfast-check) shift; "${process.execPath}" "${HOLDFAST_CHECK}" "$@" --runs 0 --shard 1/9;; *) "$@";; esac
  }
  # Installing has its own test, and the project here is installed already.
  npm() { :; }
`;

/** What each page's examples take for granted, by the text of the block that needs it, and what they must leave. */
const PAGES = {
  "README.md": {
    says: ["+export ACME=1"],
    leaves: { "notes.txt": "survives a power cut", "count.json": "1" },
  },
  "docs/files.md": {
    given: { "./migrate.sh": "printf '#!/bin/sh\\necho migrated' > migrate.sh; chmod +x migrate.sh" },
    says: ["migrated"],
    leaves: { "cache/index.txt": "hello", "state.json": '"runs": 1' },
  },
  "docs/migrating.md": {
    files: { "count.json": "0" },
    leaves: { "notes.txt": "after", "count.json": "2" },
  },
  "docs/mailbox.md": {
    needs: "jq",
    given: {
      "apply(note)": `
        import { postSync } from "holdfast/mailbox";
        postSync("state", "job1", "a second note");
        const apply = (note: string) => console.log("applied", note);`,
    },
    says: ["applied a second note"],
    leaves: { ".camus/steer/job1.json": "skip the docs" },
  },
  "docs/sentinel.md": {
    given: {
      "await begin(": `
        const [dir, sessionId, query] = ["buffers", "s1", "what next"];
        const recall = async (query: string) => "memories of " + query;
        const inject = (context: string) => console.log("injected", context);`,
      'recall "$query" |': "recall() { echo from the shell; }",
    },
    says: ["injected memories of what next", "from the shell"],
  },
  "docs/briefing.md": {
    given: {
      fetchBriefing: `
        import { createServer } from "node:http";
        const model = { id: "m1", name: "orientation", content: "Ship on Mondays.", last_refreshed_at: new Date() };
        const server = createServer((request, response) =>
          response.end(JSON.stringify(request.url?.includes("m1") ? model : { items: [model] })));
        await new Promise<void>((listening) => server.unref().listen(0, "127.0.0.1", listening));
        const url = "http://127.0.0.1:" + (server.address() as { port: number }).port;
        process.on("exit", () => console.log(text));`,
    },
    says: ["Ship on Mondays."],
  },
  "docs/gate.md": {
    given: {
      "--from ann": `
        holdfast gate release work/site --actor ann
        holdfast gate claim work/site --actor ann --ttl 1
        sleep 1.1
        holdfast() { [ "$2" != supersede ] || set -- "$@" --grace 0; "${process.execPath}" "${HOLDFAST}" "$@"; }`,
    },
    says: ["grace-then-supersede"],
    leaves: { "delivery/fix-login/trust.bundle": "verified", "work/assignment/site.json": '"actor_key": "bob"' },
  },
  "docs/hold.md": { says: ["needs review", "held\ncompleted"] },
  "docs/policy.md": {
    files: { "policy.json": blocksOf("docs/policy.md")[0].source, ".codex/config.toml": 'model = "mine"\n' },
    says: ["+[mcp_servers.lintbot]"],
    leaves: { ".codex/config.toml": 'model = "mine"\n\n[mcp_servers.lintbot]', ".zshrc": "/opt/lintbot/bin" },
  },
  "docs/vendoring.md": { says: ["use the cache", "mailbox: pass"] },
};

function project(files = {}) {
  const cwd = scratch({ "package.json": '{ "type": "module" }', "node_modules/.keep": "", "src/.keep": "", ...files });
  fs.symlinkSync(ROOT, join(cwd, "node_modules/holdfast"));
  for (const name of ["@types", "koffi", "jsonc-parser", "valibot", "proper-lockfile", "write-file-atomic"]) {
    fs.symlinkSync(join(ROOT, "node_modules", name), join(cwd, "node_modules", name));
  }
  return cwd;
}

/** The blocks that can be run, each with what it takes for granted in front. */
function examplesOf(page) {
  const given = Object.entries(PAGES[page].given ?? {});
  return blocksOf(page)
    .filter(({ language, source }) => ["sh", "js", "ts"].includes(language) && !source.includes("holdfast/vitest"))
    .map(({ language, source }) => ({
      language,
      source: [...given.flatMap(([sign, code]) => (source.includes(sign) ? [code] : [])), source].join("\n"),
    }));
}

function runExample({ language, source }, cwd) {
  const options = { cwd, env: { HOME: cwd } };
  if (language === "sh") return run("sh", ["-ec", SHELL + source.replaceAll("/path/to/holdfast", ROOT)], options);
  const path = join(cwd, "src/example.ts");
  // A vendored copy is TypeScript itself, and so needs a loader.
  const vendored = source.includes('"./holdfast/');
  fs.writeFileSync(vendored ? path : `${path}.js`, vendored ? source : transformSync(source, { loader: "ts" }).code);
  return run(
    process.execPath,
    vendored ? [join(ROOT, "node_modules/tsx/dist/cli.mjs"), path] : [`${path}.js`],
    options,
  );
}

for (const [page, { needs, files, says = [], leaves = {} }] of Object.entries(PAGES)) {
  test.skipIf(needs && !onPath(needs))(`the examples of ${page} run`, () => {
    const cwd = project(files);
    let printed = "";
    for (const example of examplesOf(page)) {
      const { status, stdout, stderr } = runExample(example, cwd);
      expect(status, example.source + stdout + stderr).toBe(0);
      printed += stdout;
    }
    for (const text of says) expect(printed).toContain(text);
    for (const [name, text] of Object.entries(leaves)) expect(fs.readFileSync(join(cwd, name), "utf8")).toContain(text);
  });
}

test("the TypeScript examples compile in a strict project", () => {
  const examples = Object.keys(PAGES)
    .flatMap(examplesOf)
    .filter(({ language, source }) => language === "ts" && !source.includes('"./holdfast/'));
  const files = Object.fromEntries(examples.map(({ source }, index) => [`src/${index}.ts`, source]));
  const flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node"];
  const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
  const { status, stdout } = run(process.execPath, [tsc, ...flags, ...Object.keys(files)], { cwd: project(files) });
  expect(examples.length).toBeGreaterThan(4);
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
});

test("the README's counterexample is what the checker prints", () => {
  const cwd = scratch({ "fixture/f": "abc\n" });
  const [command, ...shown] = blocksOf("README.md")
    .find(({ language }) => language === "console")
    .source.split("\n");
  const { stdout } = holdfastCheck(command.split(" ").slice(3), { cwd });
  const anyName = (text) => text.replace(/sed\w{6}/g, "sed…");
  for (const line of shown.filter((one) => one !== "…")) expect(anyName(stdout)).toContain(anyName(line));
});
