// All that the running Node offers is simulated, pure or refused, and so is what it does not offer yet.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checked, outcomes, project } from "../../tests/module/support.js";

const node = (args: string[], cwd?: string) =>
  JSON.parse(execFileSync(process.execPath, args, { cwd, encoding: "utf8" }));

test("every member of this Node is sorted", () => {
  const { members, unsorted } = node([join(import.meta.dirname, "unsorted.mjs")]);
  expect(members).toBeGreaterThan(1500);
  expect(unsorted).toEqual([]);
});

test("what a later Node adds does no harm until it is used, and is then refused by name", () => {
  const uses = [
    "os.later()",
    "new later()",
    "process.later()",
    "performance.later()",
    "events.later()",
    "os.more.later()",
  ];
  const cwd = project({
    "m.js": `import fs from "fs"; import os, { later } from "os"; import events from "events"; import { promisify } from "util";
      class Mine extends later {} promisify(os.later); if (typeof process.later !== "function" || !os.more.later) throw 1;
      export const act = (dir, use) => { fs.statSync(dir); try { [${uses.map((use) => `() => ${use}`)}][use]?.(); } catch {} };`,
    "check.js": `import os from "os"; import events from "events";
      for (const holder of [os, events, process, performance, (os.more = {})]) holder.later = function () { process.exit(9); };
      const { checkModule } = await import("holdfast/check");
      const actors = [...Array(${uses.length + 1}).keys()].map((use) => (m, dir) => m.act(dir, use));
      const doubts = [];
      for (const actor of [...actors, () => os.later()]) doubts.push((await checkModule({ module: "m.js", actors: [actor], faults: [] })).doubts[0]);
      console.log(JSON.stringify(doubts.map((doubt) => /uses (\\S+), a part of Node/.exec(doubt)?.[1] ?? doubt)));`,
  });
  const names = [
    "os.later",
    "os.later",
    "process.later",
    "performance.later",
    "events.later",
    "os.more",
    null,
    "os.later",
  ];
  expect(node(["check.js"], cwd)).toEqual(names);
});

const NETWORK = ["net", "tls", "http", "https", "dns", "stream"]
  .map((name) => `import ${name} from "${name}";`)
  .join("");

test("sockets, agents, servers and resolvers that lead nowhere do no harm", async () => {
  // As got does when it loads.
  const wrapper = "new tls.TLSSocket(new stream.PassThrough())._handle._parentWrap";
  const made = `[${wrapper}, new net.Socket(), new https.Agent(), http.createServer(), https.createServer(), new dns.Resolver(), new dns.promises.Resolver()]`;
  const source = `${NETWORK} dns.setDefaultResultOrder("ipv4first");
    export const act = (dir) => (fs.statSync(dir), ${made}.map((one) => one instanceof net.Socket));`;
  expect(await outcomes(source, { faults: [] })).toEqual([[true, true, false, false, false, false, false]]);
});

test("a data: URL can be fetched, and compiled as it comes", async () => {
  const source = `export async function act(dir) {
    const text = await (await fetch("data:,é%20b")).text();
    fs.statSync(dir);
    const { instance } = await WebAssembly.instantiateStreaming(fetch("data:application/wasm;base64,AGFzbQEAAAA="));
    return [text, instance instanceof WebAssembly.Instance];
  }`;
  expect(await outcomes(source, { faults: [] })).toEqual([["é b", true]]);
});

test.each([
  "fetch('http://127.0.0.1:1')",
  "new net.Socket().connect(`${dir}/socket`)",
  "new net.Socket({ fd: 1 })",
  // Node would reject these names before it sent anything.
  "new dns.Resolver().resolve4(0)",
  "new dns.promises.Resolver().resolveTxt(0)",
  "http.createServer().listen(`${dir}/socket`)",
  "new https.Agent().createConnection({ path: `${dir}/socket` })",
  "new tls.TLSSocket(new stream.PassThrough()).write('x')",
])("%s uses the network", async (use) => {
  expect((await checked(`${NETWORK} export const act = (dir) => void ${use};`)).doubts[0]).toContain("the network");
});

test.runIf("Temporal" in globalThis)("Temporal follows the simulated clock", async () => {
  const source = `export const act = (dir) => (fs.statSync(dir), [Temporal.Now.instant().epochMilliseconds - Date.now(), Temporal.Now.plainDateISO("UTC").year]);`;
  expect(await outcomes(source, { faults: [] })).toEqual([[0, 2030]]);
});

const sqlite = process.getBuiltinModule("node:sqlite");

test.runIf(sqlite)("node:sqlite is refused, under each name of its database", async () => {
  for (const name of Object.keys(sqlite).filter((one) => one.startsWith("Database"))) {
    const source = `import { ${name} as Database } from "node:sqlite"; export const act = () => new Database(":memory:");`;
    expect((await checked(source, { faults: [] })).doubts[0]).toContain(`SQLite (sqlite.${name})`);
  }
});
