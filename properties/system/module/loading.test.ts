// What code can be checked as it is, and what makes the verdict inconclusive.
import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkModule } from "../../../fuzz/index.js";
import { act, checked, look, outcomes, project } from "../../tests/module/support.js";
import { ROOT, scratch } from "../../tests/support/index.js";

const READ = `export const look = (dir) => fs.existsSync(dir + "/f") ? fs.readFileSync(dir + "/f", "utf8") : "absent";`;

test.each([
  [
    "graceful-fs",
    `import graceful from "graceful-fs"; export const act = (dir) => new Promise((done) => graceful.writeFile(dir + "/f", "new", done));`,
  ],
  [
    "its streams",
    `import graceful from "graceful-fs"; export const act = (dir) => new Promise((done) => graceful.createWriteStream(dir + "/f").end("new").on("close", done));`,
  ],
  [
    "a pipeline",
    `import { pipeline } from "node:stream/promises"; export const act = (dir) => pipeline(["new"], fs.createWriteStream(dir + "/f"));`,
  ],
  [
    "a handle's stream",
    `import { finished } from "node:stream/promises"; export const act = async (dir) => finished((await fsp.open(dir + "/f", "w")).createWriteStream().end("new"));`,
  ],
  ["an iterable", `export const act = (dir) => fsp.writeFile(dir + "/f", (async function* () { yield "new"; })());`],
  [
    "promisify",
    `import { promisify } from "node:util"; const write = promisify(fs.write); export const act = async (dir) => (await write(fs.openSync(dir + "/f", "w"), "new")).bytesWritten.toFixed();`,
  ],
  [
    "a named import",
    `import { writeFileSync as write } from "fs"; import * as all from "node:fs"; export const act = (dir) => write(new URL("file://" + dir + "/f"), "new", { flag: all.constants.O_CREAT | 1 });`,
  ],
  ["import()", `export const act = async (dir) => (await import("node:fs/promises")).writeFile(dir + "/f", "new");`],
  [
    "an await at the top",
    `const text = await Promise.resolve("new"); export const act = (dir) => fs.writeFileSync(dir + "/f", text);`,
  ],
  [
    "createRequire",
    `import { createRequire } from "node:module"; export const act = (dir) => createRequire(import.meta.url)("./lib/" + "late.cjs")(dir);`,
  ],
  ["a TypeScript file named as .js", `export { act } from "./lib/typed.js";`],
  [
    "getBuiltinModule",
    `export const act = (dir) => process.getBuiltinModule("fs").promises.writeFile(dir + "/f", "new");`,
  ],
])("a write through %s breaks into steps", async (_, source) => {
  const files = {
    "lib/late.cjs": `module.exports = (dir) => require("fs").writeFileSync(dir + "/f", require("./text.json"));`,
    "lib/text.json": '"new"',
    "lib/typed.ts": `import fs from "node:fs"; enum Text { New = "new" }
      export const act = (dir: string): void => fs.writeFileSync(dir + "/f", fs.existsSync(import.meta.dirname + "/text.json") ? Text.New : "lost");`,
  };
  expect(await outcomes(source + READ, { recover: look, faults: ["kill"] }, files)).toEqual(["", "absent", "new"]);
});

test("a CommonJS module may be sloppy, and may export one function", async () => {
  const source = `const fs = require("fs"); module.exports = function (dir) { made = __filename; fs.mkdirSync(dir + "/d"); return made; };`;
  const module = join(project({ "old.cjs": source }), "old.cjs");
  const verify = ({ results }) => expect(results).toEqual([module]);
  expect((await checkModule({ module, actors: [(old, dir) => old.default(dir)], verify, faults: [] })).verdict).toBe(
    "pass",
  );
});

test("lines, folders and copies can be read in each of Node's ways", async () => {
  const source = `import readline from "node:readline"; import { gunzipSync, gzip } from "node:zlib"; import { promisify } from "node:util";
    export async function act(dir) {
      const seen = [];
      await fsp.mkdir(dir + "/d/e", { recursive: true });
      await fsp.writeFile(dir + "/d/e/f", gunzipSync(await promisify(gzip)("1\\n2\\n")));
      await fsp.cp(dir + "/d", dir + "/copy", { recursive: true });
      for await (const line of readline.createInterface({ input: fs.createReadStream(dir + "/copy/e/f") })) seen.push(line);
      for await (const line of (await fsp.open(dir + "/d/e/f")).readLines()) seen.push(line);
      for await (const entry of await fsp.opendir(dir)) seen.push(entry.name);
      return seen;
    }`;
  expect(await outcomes(source)).toEqual([["1", "2", "1", "2", "copy", "d"]]);
});

test("reads outside the folder work", async () => {
  const outside = scratch({ "template.txt": "hello" });
  const source = `export async function act(dir) { await fsp.copyFile("${outside}/template.txt", dir + "/f"); return fs.readdirSync("${outside}"); } ${READ}`;
  expect(await outcomes(source, { recover: look })).toEqual(["hello"]);
});

test.each([
  ["a child process", `(await import("node:child_process")).execSync("true")`, /child process/],
  ["a spawned one", `(await import("node:child_process")).spawn("true")`, /child process true/],
  ["a worker", `new (await import("node:worker_threads")).Worker("", { eval: true })`, /worker/],
  ["an addon", `(await import("node:module")).createRequire(import.meta.url)("./build/" + "x.node")`, /native addon/],
  [
    "a foreign function",
    `(await import("koffi")).default.load(null).func("int unlink(const char *)")(dir)`,
    /C function unlink/,
  ],
  ["a write to the kernel", `fs.writeFileSync("/proc/self/comm", "x")`, /writes outside/],
  ["an import of a file in the folder", `await import(dir + "/f.js")`, /from the simulated disk/],
  [
    "an addon through Module",
    `(await import("node:module")).Module.createRequire(import.meta.url)("./x.node")`,
    /native addon/,
  ],
  ["a diagnostic report", `process.report.writeReport(OUTSIDE + "/f")`, /writes a report/],
  ["a message channel", `new MessageChannel()`, /between threads/],
  ["a server that listens", `(await import("node:net")).createServer().listen(0, "127.0.0.1")`, /network/],
])("%s is never a pass, even if the code catches everything", async (_, body, cause) => {
  const outside = scratch();
  const report = await checked(
    `const OUTSIDE = "${outside}"; export async function act(dir) { try { ${body}; } catch {} }`,
  );
  expect(report).toMatchObject({ verdict: "inconclusive", doubts: [expect.stringMatching(cause)] });
  expect(report.doubts[0]).toContain("exec");
  expect(fs.readdirSync(outside)).toEqual([]);
});

test("what cannot be seen counts also when only a fault leads to it", async () => {
  const source = `export function act(dir) { try { fs.mkdirSync(dir + "/d"); } catch { new MessageChannel(); } }`;
  expect((await checked(source)).verdict).toBe("pass");
  expect((await checked(source, { faults: ["error"] })).verdict).toBe("inconclusive");
});

test("functions that share a variable of the test cannot be judged", async () => {
  let calls = 0;
  const report = await checked("", {
    actors: [(_, dir) => void fs.readdirSync(fs.mkdirSync(`${dir}/${calls++}`, { recursive: true }))],
  });
  expect(report.verdict).toBe("inconclusive");
});

const UPDATES = `export const act = async (dir) => void (await files.updateJson(dir + "/n", (n = 0) => n + 1));
  export const actSync = (dir) => void files.updateJsonSync(dir + "/n", (n = 0) => n + 1);
  export const look = (dir) => fs.existsSync(dir + "/n") ? JSON.parse(fs.readFileSync(dir + "/n", "utf8")) : 0;`;

test.each([
  ["with the addon", "holdfast/files", "", {}],
  ["without it", "holdfast/files", 'process.env.HOLDFAST_ADDON = "0";', {}],
  ["on Windows", "holdfast/files", "", { disk: "windows" }],
  ["on Windows without it", "holdfast/files", 'process.env.HOLDFAST_ADDON = "0";', { disk: "windows" }],
  ["from their sources", `${ROOT}/impl/files/index.ts`, "", {}],
])("holdfast's own functions work %s", async (_, from, prelude, options) => {
  const actors = [act, (module, dir) => module.actSync(dir)];
  const source = `import * as files from "${from}"; ${prelude} ${UPDATES}`;
  const race = await checked(source, { actors, recover: look, ...options });
  expect(race.verdict, race.text).toBe("pass");
  const alone = await checked(source, {
    recover: look,
    faults: ["kill", "error", "short-write", "power-cut"],
    ...options,
  });
  expect(alone.verdict, alone.text).toBe("pass");
});
