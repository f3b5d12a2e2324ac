// What a module is loaded with, and what a process has of its own.
import fs from "node:fs";
import os from "node:os";
import { join, relative } from "node:path";
import { env } from "node:process";
import { Readable } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { checkModule } from "../../../fuzz/index.js";
import { act, checked, look, outcomes, project } from "./support.js";

const CALM = { faults: [] };
/** What `expression` gives in a process. */
const valueOf = async (expression: string, options = {}, files = {}, imports = "") =>
  (
    await outcomes(
      `${imports}; export const act = async (dir) => (fs.statSync(dir), ${expression});`,
      { ...CALM, ...options },
      files,
    )
  )[0];

function workIn(folder: string) {
  const before = process.cwd();
  process.chdir(folder);
  onTestFinished(() => process.chdir(before));
}

const naming = (name: string) => `import fs from "fs"; export const act = (dir) => (fs.statSync(dir), "${name}");`;

test.each([
  ["store", "import"],
  ["store/part", "part"],
  ["src/own.js", "own"],
  ["./src/own", "own"],
])("the module %s is found from the working folder", async (module, expected) => {
  const exports = { ".": { require: "./r.cjs", import: "./i.mjs" }, "./part": "./part.mjs" };
  const files = { "package.json": JSON.stringify({ exports }), "i.mjs": naming("import"), "part.mjs": naming("part") };
  const installed = Object.entries(files).map(([name, text]) => [`node_modules/store/${name}`, text]);
  workIn(project({ ...Object.fromEntries(installed), "src/own.ts": naming("own") }));
  let result;
  await checkModule({ ...CALM, module, actors: [act], verify: ({ results }) => void ([result] = results) });
  expect(result).toBe(expected);
  await expect(checkModule({ module: "store/hidden", actors: [act] })).rejects.toThrow(/"module" cannot be resolved/);
});

test("a name that ends in .node is an addon only if the file is one", async () => {
  const files = { "part.node.js": `export default "plain";`, "built.node": "", "quiet.js": `export default "stub";` };
  const loading = (name: string) => `export const act = () => require("./${name}.node");`;
  expect(await valueOf(`require("./part.node").default`, {}, files)).toBe("plain");
  const stubs = { "./built.node": join(project(files), "quiet.js") };
  expect(await valueOf(`require("./built.node").default`, { stubs }, files)).toBe("stub");
  for (const name of ["built", "unbuilt"])
    expect((await checked(loading(name), CALM, files)).doubts[0]).toMatch(`native addon`);
});

test("a stub takes the place of a file, a package or a built-in module, and can wrap it", async () => {
  const stubbing = project({
    "quiet.js": `export default "quiet";`,
    "os.js": `import os from "os"; export default typeof os.cpus;`,
  });
  const [quiet, system] = ["quiet.js", "os.js"].map((name) => relative(".", join(stubbing, name)));
  const imports = `import a from "./notify.js"; import b from "./deep/b.js"; import c from "absent"; import d from "node:os"`;
  const files = { "notify.ts": `throw 1`, "deep/b.js": `export { default } from "../notify.js";` };
  const stubs = { "./notify.js": quiet, absent: quiet, os: system };
  expect(await valueOf("[a, b, c, d]", { stubs }, files, imports)).toEqual(["quiet", "quiet", "quiet", "function"]);
});

test.each([
  [{ stubs: { a: "./absent.js" } }, /stubs.*absent\.js, which does not exist/],
  [{ stubs: ["a"] }, /"stubs" must be an object/],
  [{ env: { A: 1 } }, /"env.A" must be text/],
])("the mistake %o is a usage error", async (options, message) => {
  await expect(checked("", options)).rejects.toMatchObject({
    code: "bad-input",
    message: expect.stringMatching(message),
  });
});

test("TypeScript may use its aliases, and pass a type on as if it were a value", async () => {
  const files = {
    "tsconfig.json": '{ "compilerOptions": { "paths": { "@/*": ["./lib/*"] } } } // ',
    "lib/index.ts": `export { Shape, Kind } from "./shape";`,
    "lib/shape.ts": `export interface Shape {} export const enum Kind { Round = 7 }`,
  };
  expect(await valueOf("Kind.Round", {}, files, `import { Kind } from "@/index"`)).toBe(7);
});

test("a module may pass on a namespace under the name of one of its imports", async () => {
  const files = {
    "part.mjs": "export const one = 1;",
    "index.mjs": 'export * as part from "./part.mjs"; import * as part from "./part.mjs"; export default part;',
  };
  expect(await valueOf("[all.one, part.one]", {}, files, `import all, { part } from "./index.mjs"`)).toEqual([1, 1]);
});

test("of a package that has no side effects, only what is imported runs", async () => {
  const files = (sideEffects) => ({
    "node_modules/p/package.json": JSON.stringify({ type: "module", sideEffects }),
    "node_modules/p/index.js": `export * from "./a.js"; export * from "./b.js";`,
    "node_modules/p/a.js": `export const a = 1;`,
    "node_modules/p/b.js": `export const b = (globalThis.ran = true);`,
  });
  expect(await valueOf("[a, 'ran' in globalThis]", {}, files(false), `import { a } from "p"`)).toEqual([1, false]);
  expect(await valueOf("[a, 'ran' in globalThis]", {}, files(true), `import { a } from "p"`)).toEqual([1, true]);
});

test("require reads a file of the simulated disk, in steps", async () => {
  const source = `export const act = (dir) => fs.writeFileSync(dir + "/f.json", "1");
    export function look(dir) { try { return require(dir + "/f"); } catch (error) { return error.code ?? error.name; } }`;
  expect(await outcomes(source, { recover: look, faults: ["kill"] })).toEqual(["MODULE_NOT_FOUND", "SyntaxError", 1]);
});

test("env changes each process's environment, and node:os reads it", async () => {
  const options = { env: { HOME: "/holdfast/run", TMPDIR: "/holdfast/run/t/", PATH: undefined } };
  const expression = `[os.homedir(), os.tmpdir(), "PATH" in process.env, (process.env.HOME = "/x", os.homedir())]`;
  expect(await valueOf(expression, options, {}, `import os from "os"`)).toEqual([
    "/holdfast/run",
    "/holdfast/run/t",
    false,
    "/x",
  ]);
});

test("nothing that a function of the test does to its process outlives that", async () => {
  const stateOf = () => [
    process.env.A,
    env.B,
    os.homedir(),
    process.cwd(),
    process.umask(),
    process.listenerCount("SIGHUP"),
    "left" in globalThis,
  ];
  const before = stateOf();
  const change = (_, dir) => {
    const seen = stateOf();
    fs.statSync(dir);
    Object.assign(process.env, { A: "a", HOME: dir });
    env.B = "b";
    process.chdir(dir);
    process.umask(0o777);
    process.prependListener("SIGHUP", () => undefined);
    globalThis.left = true;
    return [seen, stateOf()];
  };
  let first, changed, later;
  const verify = ({ results, recovered }) => void (([[first, changed]] = results), (later = recovered));
  await checked("", { ...CALM, setup: change, actors: [change], recover: stateOf, verify });
  expect(changed).toEqual(["a", "b", "/holdfast/run", "/holdfast/run", 0o777, 1, true]);
  expect(later).toEqual(first);
  expect(later.slice(0, 2)).toEqual([undefined, undefined]);
  expect(stateOf()).toEqual(before);
});

test("TZ is each process's own", async () => {
  const hour = "new Date(0).getHours()";
  const before = [new Date(0).getHours(), process.env.TZ];
  const expression = `[${hour}, (process.env.TZ = "Etc/GMT-3", ${hour})]`;
  expect(await valueOf(expression, { env: { TZ: "Asia/Tokyo" } })).toEqual([9, 3]);
  expect([new Date(0).getHours(), process.env.TZ]).toEqual(before);
});

test.each([
  ["[].left", "Array.prototype.left = 1"],
  ["''.left", "Object.defineProperty(String.prototype, 'left', { value: 1 })"],
  ["Map.left", "Object.defineProperties(Map, { left: { value: 1, configurable: false } })"],
  ["new Date().left", "const own = Date.prototype; Reflect.defineProperty(own, 'left', { value: 1 })"],
  ["new Set().left", "const { prototype } = Set; prototype.left = 1"],
  ["Promise.left", "Promise.left ??= 1"],
  ["Math.hypot() || undefined", "Math.hypot = () => 1"],
  ["Date.now() > 1e12 ? undefined : 1", "Date.now = Date.now || 0; fs.statSync(dir); Date.now = () => 1"],
  ["path.left", "path.left = 1"],
  ["new events().left", "events.prototype.__defineGetter__('left', () => 1)"],
  ["new stream.PassThrough().left", "stream.Readable.prototype.left = 1"],
  ["fs.statSync(dir).left", "Object.defineProperty(fs.Stats.prototype, 'left', { value: 1 })"],
  ["process.stdout.left", "Object.getPrototypeOf(process.stdout).left = 1"],
  ["fs.close.left", "fs.close.left = 1"],
  ["fs.constants.left", "Object.setPrototypeOf(fs.constants, { left: 1 })"],
  ["(1).left", "Object.getPrototypeOf(1).left = 1"],
  ["[].keys().left", "[].keys().__proto__.__proto__.left = 1"],
  ["escape('') || undefined", "Function('return this')().escape = () => 1"],
  ["new Headers().left", "globalThis['Headers'].prototype.left = 1"],
])("%s is patched only for the process that does it", async (read, patch) => {
  const source = `import path from "path"; import events from "events"; import stream from "stream";
    export function act(dir) { const before = ${read}; fs.statSync(dir); ${patch}; return [before, ${read}]; }`;
  expect(await outcomes(source, { ...CALM, setup: act, recover: act })).toEqual([[null, 1]]);
});

test("a patch that is made only after a fault reaches neither a later process nor the test", async () => {
  const source = `import { Readable } from "stream";
    export function act(dir) { try { fs.mkdirSync(dir + "/a"); } catch { Readable.prototype.left = 1; } }
    export const look = () => new Readable().left ?? 0;`;
  const verify = ({ recovered }) => expect(recovered).toBe(0);
  expect((await checked(source, { faults: ["error"], recover: look, verify })).verdict).toBe("pass");
  expect(Readable.prototype).not.toHaveProperty("left");
});

test("a thrown object that is no Error is shown by its fields", async () => {
  const { text } = await checked(`export function act(dir) { fs.statSync(dir); throw { status: 404 }; }`);
  expect(text).toContain("{ status: 404 }");
});

test("a server that listens on its standard input still ends", async () => {
  expect(await valueOf("1", {}, {}, `process.stdin.on("data", () => {}).resume(); process.stdout.write("up")`)).toBe(1);
});

test.each([`console.error("no %s", "key")`, `process.stderr.write("no key")`, `fs.writeSync(2, "no key")`])(
  "a process that fails shows what %s has printed",
  async (printing) => {
    const failing = `console.log("chatter"); ${printing}; process.exit(1);`;
    await expect(checked(failing, CALM)).rejects.toThrow(/status 1\nIts error output:\n {2}no key$/);
    expect((await checked(`export function act(dir) { fs.statSync(dir); ${failing} }`, CALM)).text).toContain("no key");
  },
);

test("a key that OpenSSL draws is the same in each replay, and differs between processes", async () => {
  const source = `import crypto from "crypto";
    export async function act(dir) {
      const { privateKey } = crypto.generateKeyPairSync("ec", { namedCurve: "P-256" });
      const secret = await crypto.subtle.exportKey("jwk", await crypto.subtle.generateKey({ name: "HMAC", hash: "SHA-1" }, true, ["sign"]));
      const text = secret.k + crypto.sign("sha256", Buffer.from("a"), privateKey).toString("hex");
      fs.appendFileSync(dir + "/f", text); fs.readFileSync(dir + "/f"); return text;
    }`;
  const verify = ({ results: [one, other] }) => one !== other;
  expect((await checked(source, { ...CALM, actors: [act, act], verify })).verdict).toBe("pass");
});
