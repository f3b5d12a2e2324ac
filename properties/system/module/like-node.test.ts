// Each project's `main.mjs` exports a result, which must be the same in a simulated process as in the real Node.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkModule, formatReport } from "../../../fuzz/index.js";
import { scratch } from "../../tests/support/index.js";

const CODE = `const code = async (action) => { try { await action(); return "fine"; } catch (error) { return error.code ?? error.name; } };`;

const LOADING = {
  "loops without braces": `let n = 0;
    for (const x of [1, 2]) switch (x) { case 1: n++; }
    outer: for (const x of [1, 2]) for (const y in [0, 0]) if (y > 0) continue outer; else n += x
    do n++; while (n < 9)
    while (n++ < 10);
    for await (const x of [1]) try { n += x } finally { n *= 2 }
    export const result = [n, \`
    for (;;) {
    \`];`,
  "live bindings": {
    "main.mjs": `import { n, add } from "./b.mjs"; import * as all from "./b.mjs"; ${CODE}
      const before = n
      add()
      export const result = [before, { n }, all.n, Object.keys(all), await code(() => { n = 5; }), add.call(1), all.again];`,
    "a.mjs": `export let n = 1; export function add() { n++; return typeof this; } export const { p, q: [r = 2] } = { q: [] };`,
    "b.mjs": `export * from "./a.mjs"; import { n } from "./a.mjs"; export { n as again, n as "a name" }; export * as a from "./a.mjs";`,
  },
  "names that hide an import": {
    "main.mjs": `import { x, K, tag } from "./a.mjs";
      function f(y = x) { var x = 2; return [x, y]; }
      const g = ({ x }) => x, h = function x() { return typeof x; };
      const seen = []; { let x = 3; seen.push(x); } try { throw 4; } catch (x) { seen.push(x); }
      for (const x of [5]) seen.push(x); switch (x) { case 1: let x = 6; seen.push(x); }
      class L extends K { x = x; static x() { return x; } [x]() {} }
      x: for (const _ of [0]) break x;
      const { z = x, [x]: w } = { 1: "w" };
      export const result = [f(), g({ x: 7 }), h(), seen, new L().x, L.x(), new K().k, new K.Inner().k, tag\`a\`, z, w, { x: 8 }.x];`,
    "a.mjs": `export const x = 1, tag = ([text]) => text; export class K { k = "k"; static Inner = K; }`,
  },
  "default exports": {
    "main.mjs": `import a from "./a.mjs"; import b from "./b.mjs"; import c from "./c.mjs"; import d from "./d.mjs"; import e from "./e.mjs";
      export const result = [a.name, b.name, c.name, d, e.name];`,
    "a.mjs": `export default async function* /* ( */ () {}`,
    "b.mjs": `export default class {}\n[1].map(String)`,
    "c.mjs": `export default (() => {}) // the end`,
    "d.mjs": `#!/usr/bin/env node\nimport { sep } from "path"; export default sep`,
    "e.mjs": `export default function named() {}`,
  },
  "a cycle": {
    "main.mjs": `import { seen } from "./b.mjs"; export const result = seen;`,
    "b.mjs": `import { seen } from "./a.mjs"; export { seen }; export const late = 1; export default function () { return "hoisted"; }`,
    "a.mjs": `import early, { late } from "./b.mjs"; export const seen = [early()]; try { late; } catch ({ name }) { seen.push(name); }`,
  },
  "awaits at the top": {
    "main.mjs": `import "./a.mjs"; import "./b.mjs"; import { log } from "./log.mjs"; export const result = [...log, "main"];`,
    "a.mjs": `import "./slow.mjs"; import { log } from "./log.mjs"; log.push("a");`,
    "slow.mjs": `import { log } from "./log.mjs"; log.push("begins"); await new Promise((done) => setTimeout(done, 5)); log.push("ends");`,
    "b.mjs": `import { log } from "./log.mjs"; log.push("b");`,
    "log.mjs": `export const log = [];`,
  },
  "JSON, data and queries": {
    "main.mjs": `import data from "./d.json" with { type: "json" }; import one from "data:text/javascript,export default 1";
      const [a, b, c] = await Promise.all(["./a.mjs", "./a.mjs", "./a.mjs?2"].map((name) => import(name)));
      export const result = [data, one, a === b, a.own === c.own, c.url.endsWith("a.mjs?2"), import.meta.resolve("fs")];`,
    "d.json": '\uFEFF{"a":1}',
    "a.mjs": `export const own = {}, { url } = import.meta;`,
  },
  "stars of other kinds": {
    "main.mjs": `import { join, fromOld } from "./a.mjs"; import * as all from "./a.mjs"; import old, { count } from "./old.cjs"; old.add();
      export const result = [join("a", "b"), fromOld, typeof all.readFileSync, "default" in all, count, old.default];`,
    "a.mjs": `export * from "node:path"; export * from "fs"; export * from "./old.cjs";`,
    "old.cjs": `exports.__esModule = true; exports.fromOld = 1; exports.default = 2; exports.count = 0; exports.add = () => exports.count++;`,
  },
  "imports that fail, or never run": {
    "main.mjs": `${CODE} const never = () => [import("./absent.js"), import("./a.wasm"), import("./broken.mjs"), import("a:b")];
      const names = ["./absent.js", "absent", "node:absent", "./a.txt", "./broken.mjs", "./lacks.mjs", "./lacks-fs.mjs", "p/hidden", "./throws.mjs", "./throws.mjs"];
      export const result = []; for (const name of names) result.push(await code(() => import(name)));`,
    "a.txt": "",
    "broken.mjs": "export const = 1",
    "lacks.mjs": `import { absent } from "./throws.mjs";`,
    "lacks-fs.mjs": `import { absent } from "fs";`,
    "throws.mjs": `throw new RangeError()`,
    "node_modules/p/package.json": '{"exports":{".":"./i.js"}}',
  },
  "strict beside sloppy": {
    "main.mjs": `import old from "./old.cjs"; ${CODE} export const result = [old, this, await code(() => { Object.freeze({}).a = 1; })];`,
    "old.cjs": `with ({ a: 010 }) module.exports = [a, this === exports, (function () { return typeof this; })()]; return; throw 1;`,
  },
  "the module object": {
    "main.mjs": `export { default as result } from "./a.cjs";`,
    "a.cjs": `const Module = require("module"), first = require("./b"), same = require("./" + "b.js") === first;
      delete require.cache[require.resolve("./b")];
      require.extensions[".up"] = (module, file) => module._compile("module.exports = 'up'", file);
      const load = Module._load; Module._load = (name, ...rest) => (name === "made-up" ? 7 : load(name, ...rest));
      let code; try { require("./absent"); } catch (error) { code = error.code; }
      module.exports = [same, require("./b") === first, require.main === module, first.parent === module, module.loaded,
        require("./c.up"), require("made-up"), code, module instanceof Module, module.paths[0] === __dirname + "/node_modules"];`,
    "b.js": `exports.parent = module.parent;`,
    "c.up": "",
  },
  "conditions, and require of an ES module": {
    "main.mjs": `import p from "p"; import own from "#own"; import { createRequire } from "module"; import * as a from "./a.mjs"; ${CODE}
      const require = createRequire(import.meta.url);
      export const result = [p, require("p"), own, require("./a.mjs").own === a.own, require("./b.mjs"), await code(() => require("./c.mjs"))];`,
    "package.json": '{"imports":{"#own":"./node.mjs"}}',
    "node.mjs": `export default typeof import.meta.dirname;`,
    "a.mjs": `export const own = {};`,
    "b.mjs": `const b = 1; export { b as "module.exports" };`,
    "c.mjs": `await 0;`,
    "node_modules/p/package.json":
      '{"type":"module","exports":{"module":"./no.js","import":"./i.js","require":"./r.cjs"}}',
    "node_modules/p/i.js": `export default ["import", typeof require];`,
    "node_modules/p/r.cjs": `module.exports = "require";`,
  },
};

const BUILT_IN = {
  "Node's compression streams": `import zlib from "zlib"; import { buffer, text } from "stream/consumers"; import { Readable } from "stream";
    import { promisify } from "util"; ${CODE}
    const long = Array.from({ length: 30_000 }, (_, n) => n).join();
    const pairs = [["Gzip", "Unzip"], ["DeflateRaw", "InflateRaw"], ["BrotliCompress", "BrotliDecompress"], ["ZstdCompress", "ZstdDecompress"]];
    export const result = [await code(() => buffer(zlib.createGunzip().end("no gzip"))), await code(() => promisify(zlib.inflate)("no"))];
    for (const [pack, unpack] of pairs.filter(([name]) => zlib[name]))
      result.push(await text(Readable.from([long, "!"]).pipe(new zlib[pack]()).pipe(zlib["create" + unpack]())) === long + "!");
    const flushed = zlib.createDeflate(); flushed.write("abc"); await new Promise((done) => flushed.params(0, 0, done));
    result.push(flushed.read().toString("hex"));`,
  "the web's compression streams": `const packed = new Blob(["a".repeat(99_999)]).stream().pipeThrough(new CompressionStream("gzip"));
    export const result = (await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).text()).length;`,
  "keys and signatures": `import crypto from "crypto"; import { promisify } from "util"; ${CODE} const { subtle } = globalThis.crypto;
    const key = await subtle.generateKey({ name: "AES-GCM", length: 128 }, false, ["encrypt", "decrypt"]);
    const how = { name: "AES-GCM", iv: crypto.randomBytes(12) }, sealed = await subtle.encrypt(how, key, Buffer.from("secret"));
    const { publicKey, privateKey } = await promisify(crypto.generateKeyPair)("ec", { namedCurve: "P-256" });
    const signature = crypto.createSign("sha256").update("a").sign(privateKey);
    export const result = [String(Buffer.from(await subtle.decrypt(how, key, sealed))), await code(() => subtle.digest("no", sealed)),
      await promisify(crypto.verify)("sha256", Buffer.from("a"), publicKey, signature), crypto.randomUUIDv7?.()[14]];`,
  "marks and measures": `import { performance, PerformanceObserver } from "perf_hooks";
    const heard = new Promise((done) => new PerformanceObserver((list) => done(list.getEntries()[0].name)).observe({ type: "measure" }));
    performance.mark("a", { startTime: 1 }); performance.mark("b", { startTime: 4 });
    export const result = [performance.measure("m", "a", "b").duration, await heard, Math.abs(performance.timeOrigin + performance.now() - Date.now()) < 99];`,
  "small things": `import { AsyncLocalStorage } from "async_hooks"; import tty from "tty"; import vm from "vm"; import readline from "readline";
    const empty = new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0]); let ran = false;
    setImmediate(() => (ran = true))[Symbol.dispose](); await new Promise(setImmediate);
    readline.createInterface({ input: process.stdin }).close();
    export const result = [ran, new AsyncLocalStorage({ defaultValue: 5 }).getStore(), tty.isatty(1), process.stdin.isTTY, process.stdout.fd,
      Object.keys(await WebAssembly.instantiate(empty)).sort(), new Date().constructor === Date, typeof tty.WriteStream.prototype.hasColors(),
      Math.abs(vm.runInNewContext("+new Date()") - Date.now()) < 999, new Intl.DateTimeFormat("en", { year: "numeric" }).format() == new Date().getFullYear()];`,
  "the members of each object that is replaced": `import { createRequire } from "module"; const require = createRequire(import.meta.url);
    const methods = (holder) => (holder === Object.prototype ? [] : [...Object.getOwnPropertyNames(holder), ...methods(Object.getPrototypeOf(holder))]);
    const shown = (names) => [...new Set(names)].filter((name) => !/^(_|(constructor|domain|mainModule)$)/.test(name)).sort();
    export const result = [process, console, require("module"), require].map((holder) => shown(Object.keys(holder).filter((name) => !name.startsWith("wrap"))));
    result.push(...[setTimeout(() => {}), performance].map((holder) => shown(methods(holder))), typeof require("module").wrap(""));`,
  "the members of each module": `import { builtinModules, createRequire } from "module"; const require = createRequire(import.meta.url);
    const kinds = (holder) => Object.keys(holder).filter((name) => !/^_|^(mainModule|domain|exitCode)$/.test(name)).sort().map((name) => name + " " + typeof holder[name]);
    const isComparable = (name) => !/^(_|node:|(process|console|constants|module|domain|repl)$)/.test(name);
    export const result = builtinModules.filter(isComparable).map((name) => kinds(require(name)));
    result.push(["cpuUsage", "release", "features", "stdin", "title", "execPath", "allowedNodeEnvironmentFlags"].map((name) => typeof process[name]));`,
};

test.each(Object.entries({ ...LOADING, ...BUILT_IN }))("%s", async (_, files) => {
  const module = join(scratch(typeof files === "string" ? { "main.mjs": files } : files), "main.mjs");
  const printing = `import(process.argv[1]).then(({ result }) => console.log(JSON.stringify(result)))`;
  const real = execFileSync(process.execPath, ["--input-type=module", "-e", printing, module], {
    encoding: "utf8",
    stdio: "pipe",
  });
  let simulated;
  const report = await checkModule({
    module,
    actors: [({ result }, dir) => (process.getBuiltinModule("fs").statSync(dir), JSON.stringify(result))],
    verify: ({ results }) => void (simulated = results[0]),
    faults: [],
  });
  expect(report.verdict, formatReport(report)).toBe("pass");
  expect(JSON.parse(simulated)).toEqual(JSON.parse(real));
});
