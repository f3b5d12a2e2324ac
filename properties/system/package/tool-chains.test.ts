/** The ways in which users load and ship the package. It is installed without the addon here. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { describe, expect, test } from "vitest";
import { ROOT, scratch, script } from "../../tests/support/index.js";
import { hasRuntimes, installedProject, nodeOf, NPM_ENV, OLDEST_NODES, succeed, tool, write } from "./installed.js";

const { folder, project, tarball } = installedProject("--omit=optional");

const PROTOCOLS = ["files", "mailbox", "sentinel", "briefing", "policy", "gate"];
const IMPORTS = PROTOCOLS.map((name) => `import * as ${name} from "holdfast/${name}";\n`).join("");
const REQUIRES = PROTOCOLS.map((name) => `const ${name} = require("holdfast/${name}");\n`).join("");

/** Uses each protocol in the folder `dir`. It is valid as JavaScript and as loosely typed TypeScript. */
const USE_ALL = `async function useAll(dir = ".") {
  await files.writeAtomic(dir + "/n.json", "1");
  const { value, guard } = await files.withLock(dir + "/n.json", () => files.updateJson(dir + "/n.json", (n) => Number(n) + 1));
  mailbox.postSync(dir, "job", Buffer.from("note"));
  await sentinel.publish(dir, "key", (await sentinel.begin(dir, "key")).ticket, "buffer");
  const edited = [];
  for (const name of ["s.json", "s.yaml", "s.toml"]) {
    const targets = [{ file: dir + "/" + name, surfaces: [JSON.parse('{"path":["a"],"policy":"own","value":1}')] }];
    edited.push((await policy.assert({ owner: name, targets }, { state: dir + "/" + name + ".state" })).changed);
  }
  await gate.claim(dir + "/root/job", { actor: "ann", env: {} });
  await files.writeAtomic(dir + "/site/index.html", "page");
  const { published } = await gate.publish(dir + "/root/job", { actor: "ann", env: {}, repo: dir, from: dir + "/site" });
  const texts = [(await mailbox.read(dir, "job")).note, sentinel.takeSync(dir, "key").context];
  return JSON.stringify([value, guard, ...texts, briefing.estimateTokens("four"), ...edited, published]);
}\n`;
const MAIN = `${USE_ALL} void useAll(process.cwd()).then((said) => console.log(said));`;
const EXPECTED = [2, "reread", "note", "buffer", 1, true, true, true, true];

function expectWorks(program, args, env = {}) {
  const { json, stderr } = succeed(program, args, { cwd: scratch(), env });
  expect([json, stderr]).toEqual([EXPECTED, ""]);
}

/** Bundles `source` into a folder where nothing else is. */
function bundle(source, format, more = {}) {
  const outfile = join(scratch(), format === "esm" ? "app.mjs" : "app.cjs");
  const stdin = { contents: source, resolveDir: project };
  const { warnings } = buildSync({
    stdin,
    outfile,
    format,
    bundle: true,
    platform: "node",
    logLevel: "silent",
    ...more,
  });
  expect(warnings).toEqual([]);
  return outfile;
}

describe("installed with --omit=optional", () => {
  test("import and require work", () => {
    expect(existsSync(join(project, "node_modules/koffi"))).toBe(false);
    write(project, { "main.mjs": IMPORTS + MAIN, "main.cjs": REQUIRES + MAIN });
    for (const name of ["main.mjs", "main.cjs"]) expectWorks(process.execPath, [join(project, name)]);
  });

  test.runIf(hasRuntimes).each(OLDEST_NODES)("they work on Node %s too, where `engines` starts", (version) => {
    write(project, { "oldest.mjs": IMPORTS + MAIN, "oldest.cjs": REQUIRES + MAIN });
    for (const name of ["oldest.mjs", "oldest.cjs"]) expectWorks(nodeOf(version), [join(project, name)]);
  });

  test.each(["commonjs", "node16"])("TypeScript compiles to require with the module setting %s", (module) => {
    const cwd = join(project, module);
    const compilerOptions = { module, target: "es2022", strict: true, types: ["node"], skipLibCheck: true };
    const typed = "// @ts-expect-error\nconst _wrong: number = files.writeAtomic;\n";
    write(cwd, {
      "package.json": "{}",
      "tsconfig.json": JSON.stringify({ compilerOptions }),
      "main.ts": IMPORTS + typed + MAIN,
    });
    succeed(tool("tsc5"), [], { cwd });
    expectWorks(process.execPath, [join(cwd, "main.js")]);
  });

  test("Jest works as it comes, also with fake timers", () => {
    const cwd = join(project, "jest");
    const body = `jest.useFakeTimers(); expect(JSON.parse(await useAll("${scratch()}"))).toEqual(${JSON.stringify(EXPECTED)});`;
    write(cwd, {
      "package.json": "{}",
      "all.test.js": `${REQUIRES + USE_ALL} test("all", async () => { ${body} }, 100_000);`,
    });
    succeed(tool("jest"), ["--runInBand", "--cacheDirectory", scratch()], { cwd });
  });

  test.runIf(hasRuntimes)("Deno needs no --allow-ffi", () => {
    write(project, { "deno.mjs": IMPORTS + MAIN });
    const allowed = ["read", "write", "env", "run", "sys"].map((what) => `--allow-${what}`);
    expectWorks(tool("deno"), ["run", ...allowed, join(project, "deno.mjs")], { DENO_NO_UPDATE_CHECK: "1" });
  });
});

test("pnpm installs it with the manual's line, where an ignored build script is an error", () => {
  const manual = readFileSync(join(ROOT, "docs/platforms.md"), "utf8");
  const flags = /^pnpm add holdfast (.*)$/m.exec(manual)[1].split(" ");
  const cwd = join(folder, "pnpm");
  write(cwd, { "package.json": "{}", "main.mjs": IMPORTS + MAIN });
  const strictly = [
    "--config.strict-dep-builds=true",
    "--prefer-offline",
    "--store-dir",
    join(ROOT, ".cache/pnpm-store"),
  ];
  succeed(tool("pnpm"), ["add", tarball, ...flags, ...strictly], { cwd, env: NPM_ENV });
  expect(succeed(process.execPath, [join(cwd, "main.mjs")], { cwd: scratch() }).json).toEqual(
    EXPECTED.with(1, "exchange"),
  );
});

describe("a bundle with nothing beside it", () => {
  test.each(["esm", "cjs"])("works when esbuild makes it as %s", (format) => {
    expectWorks(process.execPath, [bundle(IMPORTS + MAIN, format, { minify: true })]);
  });

  test.each(["esm", "cjs"])("as %s uses the addon once koffi is installed beside it", (format) => {
    const program = bundle(IMPORTS + MAIN, format);
    mkdirSync(join(program, "../node_modules"));
    symlinkSync(join(ROOT, "node_modules/koffi"), join(program, "../node_modules/koffi"));
    expect(succeed(process.execPath, [program], { cwd: scratch() }).json).toEqual(EXPECTED.with(1, "exchange"));
  });

  test.runIf(hasRuntimes)("works when Bun compiles it", () => {
    const program = join(scratch(), "app");
    write(project, { "bun.mjs": IMPORTS + MAIN });
    succeed(tool("bun"), ["build", "--compile", "bun.mjs", "--outfile", program], { cwd: project });
    expectWorks(program, []);
  });

  test("loses no update in a race with an installed copy", async () => {
    const file = join(scratch(), "count");
    const count = (from) => `import { updateJsonSync } from "${from}";
      console.log("ready");
      process.stdin.resume().on("end", () => {
        for (let turn = 0; turn < 50; turn++) updateJsonSync("${file}", (n = 0) => n + 1, { timeoutMs: 60_000 });
      });`;
    const racers = [[bundle(count("holdfast/files"), "esm")], script(count("holdfast/files"))].map((args) =>
      spawn(process.execPath, args, { stdio: ["pipe", "pipe", "inherit"] }),
    );
    await Promise.all(racers.map(({ stdout }) => once(stdout, "data")));
    await Promise.all(racers.map((racer) => (racer.stdin.end(), once(racer, "exit"))));
    expect(JSON.parse(readFileSync(file, "utf8"))).toBe(100);
  });
});
