// What a simulated process is: its copy of the module, its death, its pending calls, its time and its chance.
import fs from "node:fs";
import { expect, test } from "vitest";
import { act, checked, look, outcomes } from "../../tests/module/support.js";

const LOOK = "export const look = (dir) => fs.readdirSync(dir);";
const COUNT = `const get = (dir) => Number(fs.readFileSync(dir + "/n", "utf8")); export const look = get;
  const set = (dir, n) => { fs.writeFileSync(dir + "/t" + process.pid, String(n)); fs.renameSync(dir + "/t" + process.pid, dir + "/n"); };`;
const counting = { setup: (_, dir) => fs.writeFileSync(`${dir}/n`, "0"), actors: [act, act], recover: look };

test("a mutex in memory, in a dependency or on the global object hides no race", async () => {
  const source = `import { turn } from "mutex"; ${COUNT}
    export const act = (dir) => turn(async () => { globalThis.busy ??= 0; if (busy++) throw new Error("shared"); set(dir, get(dir) + 1); });`;
  const mutex = "let last = Promise.resolve(); exports.turn = (task) => (last = last.then(task));";
  const report = await checked(source, counting, {
    "node_modules/mutex/index.js": mutex,
    "node_modules/mutex/package.json": "{}",
  });
  expect(report.violated, report.text).toBe("serial-order");
  expect(globalThis).not.toHaveProperty("busy");
});

test.each([
  ["finally", `try { fs.mkdirSync(dir + "/a"); fs.mkdirSync(dir + "/b"); } finally { fs.rmdirSync(dir + "/a"); }`],
  [
    "an exit handler",
    `process.on("exit", () => fs.rmdirSync(dir + "/a")); fs.mkdirSync(dir + "/a"); fs.mkdirSync(dir + "/b");`,
  ],
  [
    "a catch",
    `fs.mkdirSync(dir + "/a"); try { fs.mkdirSync(dir + "/b"); } catch { fs.mkdirSync(dir + "/caught"); } fs.rmdirSync(dir + "/a");`,
  ],
  [
    "an awaited finally",
    `try { await fsp.mkdir(dir + "/a"); await fsp.mkdir(dir + "/b"); } finally { await fsp.rmdir(dir + "/a"); }`,
  ],
])("a kill does not run %s", async (_, body) => {
  const left = await outcomes(`export async function act(dir) { ${body} } ${LOOK}`, {
    recover: look,
    faults: ["kill"],
  });
  expect(left).toEqual([["a", "b"], ["a"], ["b"], []]);
});

test.each([
  ["spins", `for (;;) { try { fs.mkdirSync(lock); break; } catch {} }`],
  [
    "spins on a look",
    `do { while (fs.existsSync(lock)); } while (!(await fsp.mkdir(lock).then(() => true, () => false)));`,
  ],
  [
    "retries a rejection",
    `const take = async () => fs.mkdirSync(lock); const again = () => take().catch(again); await again();`,
  ],
  [
    "sleeps",
    `while (!(await fsp.mkdir(lock).then(() => true, () => false))) await new Promise((done) => setTimeout(done, 5000));`,
  ],
  [
    "blocks",
    `for (;;) try { fs.mkdirSync(lock); break; } catch { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10); }`,
  ],
  [
    "reads the clock",
    `for (;;) try { fs.mkdirSync(lock); break; } catch { const end = Date.now() + 5; while (Date.now() < end); }`,
  ],
])("a lock that %s excludes, and hangs once its holder is killed", async (_, take) => {
  const source = `${COUNT} export async function act(dir) { const lock = dir + "/lock"; ${take} set(dir, get(dir) + 1); fs.rmdirSync(lock); }`;
  const quiet = await checked(source, counting);
  expect(quiet.verdict, quiet.text).toBe("pass");
  const killed = await checked(source, { ...counting, faults: ["kill"] });
  expect(killed.violated, killed.text).toBe("progress");
});

test("a retry loop in the test's own function ends too", async () => {
  const locking = (_, dir) => {
    for (;;) {
      try {
        fs.mkdirSync(`${dir}/lock`);
        return fs.rmdirSync(`${dir}/lock`);
      } catch {
        continue;
      }
    }
  };
  expect((await checked("", { actors: [locking, locking] })).verdict).toBe("pass");
});

test("a process is alive for its rivals until it ends, and has a pid of its own", async () => {
  const source = `export function act(dir) { fs.symlinkSync(String(process.pid), dir + "/pid"); fs.mkdirSync(dir + "/d"); }
    export function ask(dir) {
      if (!fs.readdirSync(dir).includes("pid")) return "early";
      const pid = Number(fs.readlinkSync(dir + "/pid"));
      try { return process.kill(pid, 0) && pid !== process.pid && "alive"; } catch (error) { return error.code; }
    }`;
  expect(await outcomes(source, { actors: [(module, dir) => module.ask(dir), act] })).toEqual([
    "ESRCH",
    "alive",
    "early",
  ]);
});

test("calls that are pending at once are made in every order", async () => {
  const source = `export async function act(dir) {
    const file = await fsp.open(dir + "/f", "a");
    await Promise.all([..."abc"].map((letter) => file.write(letter)));
    return fsp.readFile(dir + "/f", "utf8");
  }`;
  expect(await outcomes(source)).toEqual(["abc", "acb", "bac", "bca", "cab", "cba"]);
  expect((await checked(source)).doubts).toEqual([expect.stringContaining("give a verify")]);
});

test("a sync that nobody awaits does not make a result durable", async () => {
  const source = (wait) => `export async function act(dir) {
    await fsp.mkdir(dir + "/made"); const folder = await fsp.open(dir); ${wait} folder.sync(); }`;
  expect((await checked(source("await"), { faults: ["power-cut"] })).verdict).toBe("pass");
  expect((await checked(source("void"), { faults: ["power-cut"] })).violated).toBe("durability");
});

test("writeFile writes the rest after a short write, and write does not", async () => {
  const options = { recover: look, faults: ["short-write"] };
  const reading = `export const look = (dir) => fs.readFileSync(dir + "/f", "utf8");`;
  expect(await outcomes(`export const act = (dir) => fsp.writeFile(dir + "/f", "abcd"); ${reading}`, options)).toEqual([
    "abcd",
  ]);
  expect(
    await outcomes(
      `export const act = (dir) => fs.writeSync(fs.openSync(dir + "/f", "w"), "abcd"); ${reading}`,
      options,
    ),
  ).toEqual(["ab", "abcd"]);
});

test("timers fire at once and in order, and move Date and the times of files", async () => {
  const source = `import { setTimeout as sleep } from "node:timers/promises";
    export async function act(dir) {
      const [began, order] = [Date.now(), []];
      const interval = setInterval(() => order.push("tick"), 25 * 60_000);
      clearTimeout(setTimeout(() => order.push("cleared"), 1));
      setImmediate(() => order.push("immediate"));
      process.nextTick(() => order.push("next"));
      await sleep(3_600_000);
      clearInterval(interval);
      fs.writeFileSync(dir + "/f", "");
      return [order, new Date() - began, performance.now(), fs.statSync(dir + "/f").mtimeMs - began];
    }`;
  expect(await outcomes(source)).toEqual([[["next", "immediate", "tick", "tick"], 3_600_000, 3_600_000, 3_600_000]]);
});

test("a short sleep can end in the middle of a rival's work", async () => {
  const source = `${COUNT} export const act = (dir) => set(dir, get(dir) + 1);
    export const late = async (dir) => { await new Promise((done) => setTimeout(done, 20)); act(dir); };`;
  const report = await checked(source, { ...counting, actors: [act, (module, dir) => module.late(dir)] });
  expect(report.violated).toBe("serial-order");
});

test("random values differ between processes, and are the same in every check", async () => {
  const source = `import { randomBytes, randomInt, randomUUID } from "node:crypto";
    export const act = (dir) => [Math.random(), randomUUID(), crypto.randomUUID(), randomBytes(8).toString("hex"), randomInt(1e9),
      String(crypto.getRandomValues(new Uint32Array(2))), fs.mkdtempSync(dir + "/t")];`;
  const drawn = async () => {
    let all;
    await checked(source, { actors: [act, act], verify: ({ results }) => void (all = results.flat()) });
    return all;
  };
  const first = await drawn();
  expect(new Set(first).size).toBe(14);
  expect(await drawn()).toEqual(first);
});

test("names that are made of the time collide", async () => {
  const source = `export const act = (dir) => fs.mkdirSync(dir + "/" + Date.now(), { recursive: true }) && undefined;
    export const look = (dir) => fs.readdirSync(dir).length;`;
  expect((await checked(source, { actors: [act, act], recover: look })).violated).toBe("serial-order");
});

test.each([
  ["a throw in a timer", `await new Promise(() => setTimeout(() => { throw new Error("boom"); }, 1));`],
  ["a rejection that nobody handles", `void Promise.reject(new Error("boom")); await fsp.stat(dir);`],
  [
    "an error event that nobody hears",
    `fs.createReadStream(dir + "/boom"); await new Promise((done) => setTimeout(done, 9000));`,
  ],
])("%s ends only the simulated process", async (_, body) => {
  const { doubts } = await checked(`export async function act(dir) { ${body} }`);
  expect(doubts).toEqual([expect.stringMatching(/actors\[0\] never succeeds.*boom/)]);
});

test("the real process is as it was", async () => {
  const parts = () => [
    fs.readFileSync,
    fs.promises.open,
    setTimeout,
    Date,
    Math.random,
    process.pid,
    process.cwd(),
    Promise.prototype.then,
  ];
  const before = parts();
  await checked(
    `export function act(dir) { process.chdir(dir); process.env.LEFT = "1"; fs.writeFileSync("f", "x"); process.exit(0); }`,
  );
  expect(parts()).toEqual(before);
  expect(process.env).not.toHaveProperty("LEFT");
});

test("waiters find a dead holder's lock stale together, and a finite count of retries is no hang", async () => {
  const locking = (waiting: string) => `${COUNT} export async function act(dir) {
    for (let tries = 0; !(await fsp.mkdir(dir + "/lock").then(() => true, () => false)); tries++) { ${waiting} }
    set(dir, get(dir) + 1);
    await fsp.rmdir(dir + "/lock").catch(() => {});
  }`;
  const pause = "await new Promise((done) => setTimeout(done, 300 + Math.random() * 300));";
  const breaking = `const stats = await fsp.stat(dir + "/lock").catch(() => null);
    if (stats && Date.now() - stats.mtimeMs > 30_000) await fsp.rmdir(dir + "/lock").catch(() => {}); else ${pause}`;
  const justDied = (module, dir) => (counting.setup(module, dir), fs.mkdirSync(`${dir}/lock`));
  expect((await checked(locking(breaking), { ...counting, setup: justDied })).violated).toBe("serial-order");
  const givingUp = await checked(locking(`if (tries > 100) throw new Error("busy"); ${pause}`), {
    ...counting,
    faults: ["kill"],
  });
  expect(givingUp.counterexample?.detail, givingUp.text).toContain("still throws Error: busy");
});
