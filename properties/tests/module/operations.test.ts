// The scenarios that the checker writes from a list of operations, and what they reach.
import fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scratch } from "../support/index.js";
import { entries, FILES, idsOf, keyValue, keyValueModel, oneFile, SOUND } from "./stores.js";
import { checked } from "./support.js";

const findingOf = (report, wanted) => report.findings.find(({ id }) => id === wanted)?.counterexample;

test("a sound store passes under every condition, and the report says how much was tried", async () => {
  const report = await checked(SOUND, { ...keyValue, runs: 15 });
  expect(report.verdict, report.text).toBe("pass");
  const faults = ["kill", "signal", "error", "short-write", "power-cut", "clock"];
  expect(Object.keys(report.conditions)).toEqual([
    "alone",
    "overlap",
    "race",
    ...faults,
    ...faults.map((one) => `race+${one}`),
  ]);
  expect(report.text).toMatch(/\d+ scenarios with up to \d+ operations of history, and then up to 3 processes/);
  for (const kind of ["kill", "signal", "error", "shortWrite", "powerCut", "clock"])
    expect(report.faults[kind]).toBeGreaterThan(0);
});

test("each condition has its findings, worst first, and only the worst is shown whole", async () => {
  const report = await checked(oneFile('fs.writeFileSync(dir + "/all", text)'), {
    ...keyValue,
    faults: ["kill", "short-write"],
  });
  expect(idsOf(report)).toEqual(expect.arrayContaining(["kill:corrupt", "race:lost"]));
  expect(idsOf(report).indexOf("kill:corrupt")).toBeLessThan(idsOf(report).indexOf("race:lost"));
  expect(idsOf(report)).not.toContain("race+kill:corrupt");
  expect(report.conditions).toMatchObject({ alone: "pass", "short-write": "pass", kill: "violation" });
  expect(report.counterexample).toBe(report.findings[0].counterexample);
  expect(report.text.match(/^step │/gm)).toHaveLength(1);
  // Operations and arguments have shrunk to the least that has something to lose.
  expect(findingOf(report, "kill:corrupt")).toMatchObject({
    history: "put(key: a, value: 0)",
    gist: "put(key: a, value: 0)",
  });
});

const LOG = `${FILES}
  const lines = (dir) => read(dir + "/log").split("\\n").slice(0, -1);
  export const all = (dir) => Object.fromEntries(lines(dir).flatMap((line) => { try { return [JSON.parse(line)]; } catch { return []; } }));
  const append = (dir, key, value) => fs.appendFileSync(dir + "/log", JSON.stringify([key, value]) + "\\n", { flush: true });
  const compact = (dir) => fs.writeFileSync(dir + "/log", Object.entries(all(dir)).map((entry) => JSON.stringify(entry) + "\\n").join(""));`;

test.each([
  ["the fifth line", "lines(dir).length === 5"],
  ["the hundredth line", "lines(dir).length === 100"],
  ["the fifth put of one process", "++puts % 5 === 0"],
])("a compaction that comes at %s is reached", async (_, isDue) => {
  const source = `${LOG} let puts = 0; export function put(dir, key, value) { append(dir, key, value); if (${isDue}) compact(dir); }`;
  const report = await checked(source, { ...keyValue, faults: ["kill"], accept: ["race"] });
  expect(
    report.counterexample?.rows.some(({ text }) => text.startsWith("open (truncate) log")),
    report.text,
  ).toBe(true);
});

test("a put that follows a torn one is reached", async () => {
  const source = `${LOG} export const put = append;`;
  const report = await checked(source, { ...keyValue, faults: ["error"], accept: ["race"] });
  expect(
    findingOf(report, "error:lost")
      ?.rows.map(({ text }) => text)
      .join("\n"),
    report.text,
  ).toMatch(/SHORT WRITE, and ENOSPC[^]*put\(/);
});

const locked = (whenTaken: string) => `${FILES}
  export const all = (dir) => read(dir + "/count");
  export async function add(dir) {
    const lock = dir + "/lock";
    for (;;) {
      try { fs.symlinkSync(String(process.pid), lock); break; } catch (error) { if (error.code !== "EEXIST") throw error; }
      try { ${whenTaken} } catch {}
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
    try { replace(dir, "count", all(dir) + "i"); } finally { fs.rmSync(lock, { force: true }); }
  }`;
const counter = {
  operations: { add: (store, dir) => store.add(dir) },
  recover: (store, dir) => store.all(dir),
  runs: 0,
};
const BY_AGE = "if (Date.now() - fs.lstatSync(lock).mtimeMs > 600_000) fs.unlinkSync(lock);";

test("two processes meet the lock of a dead one, and a clock that is behind keeps it fresh", async () => {
  const report = await checked(locked(BY_AGE), { ...counter, faults: ["kill"] });
  expect(idsOf(report), report.text).toEqual(["race+kill:lost"]);
  const impatient = locked(
    `${BY_AGE} else if (performance.now() > 7_200_000) return Promise.reject(new Error("busy"));`,
  );
  expect(idsOf(await checked(impatient, { ...counter, faults: ["clock"], accept: ["race"] }))).toContain(
    "clock:unusable",
  );
});

test("a process that gets a dead one's pid takes its lock for held", async () => {
  const source = locked(
    `const pid = Number(fs.readlinkSync(lock)); try { process.kill(pid, 0); } catch { fs.unlinkSync(lock); }`,
  );
  const report = await checked(source, { ...counter, faults: ["kill"], accept: ["race"] });
  expect(
    findingOf(report, "kill:unusable")?.rows.map(({ text }) => text),
    report.text,
  ).toContain("add(), with the same pid");
});

test("a lock that is never freed makes the store unusable, also for actors with no recover", async () => {
  const source = `${FILES} export function act(dir) { fs.mkdirSync(dir + "/lock"); try { replace(dir, "f", "1"); } finally { fs.rmdirSync(dir + "/lock"); } }`;
  const report = await checked(source, { faults: ["kill"] });
  expect(idsOf(report)).toEqual(["kill:unusable"]);
  expect(report.text).toContain("actors[0]() again, an hour later");
});

test("a signal's handlers run, and an exit from one acknowledges nothing", async () => {
  const holding = (handler: string) => `${FILES} export const all = (dir) => read(dir + "/count");
    export async function add(dir) {
      const release = () => fs.rmSync(dir + "/lock", { recursive: true, force: true });
      for (const signal of ${handler}) process.on(signal, () => { release(); process.exit(0); });
      fs.mkdirSync(dir + "/lock");
      await fsp.stat(dir);
      replace(dir, "count", all(dir) + "i");
      release();
    }`;
  const options = { ...counter, faults: ["signal"], accept: ["race", "overlap"] };
  expect((await checked(holding('["SIGINT", "SIGTERM"]'), options)).conditions.signal).toBe("pass");
  const half = await checked(holding('["SIGINT"]'), options);
  expect(findingOf(half, "signal:unusable")?.rows.map(({ text }) => text)).toContain("SIGNAL SIGTERM");
});

test("a call fails with the errnos that make a fallback run", async () => {
  const save = `fs.writeFileSync(dir + "/t", text); try { fs.renameSync(dir + "/t", dir + "/all"); } catch (error) { if (error.code !== "EXDEV") throw error; fs.writeFileSync(dir + "/all", "{}"); }`;
  const report = await checked(oneFile(save), { ...keyValue, faults: ["error"], accept: ["race"] });
  expect(report.text).toMatch(/error:corrupt:[^]*INJECTED EXDEV/);
});

const cached = (put: string) => `${FILES}
  export class Store {
    constructor(dir) { this.dir = dir; this.data = JSON.parse(read(dir + "/all") || "{}"); this.queue = Promise.resolve(); }
    save() { replace(this.dir, "all", JSON.stringify(this.data)); }
    async put(key, value) { ${put} }
  }`;
const opened = {
  ...keyValue,
  open: ({ Store }, dir) => new Store(dir),
  operations: { put: { ...keyValue.operations.put, run: (store, _, { key, value }) => store.put(key, value) } },
  recover: (store) => store.data,
  accept: ["race"],
};

test("operations that overlap in one process are judged like any others", async () => {
  const put = "const data = { ...this.data, [key]: value }; await fsp.stat(this.dir); this.data = data; this.save();";
  const report = await checked(cached(put), { ...opened, faults: [] });
  expect(new Set(findingOf(report, "overlap:lost")?.rows.map(({ actor }) => actor))).toEqual(
    new Set(["A", "A1", "A2", "Z"]),
  );
  const queued = `return (this.queue = this.queue.then(async () => { ${put} }));`;
  expect((await checked(cached(queued), { ...opened, faults: [] })).verdict).toBe("pass");
  // One error leaves that queue rejected for ever.
  expect(idsOf(await checked(cached(queued), { ...opened, faults: ["error"] }))).toContain("error:wrong-answer");
});

test("an operation that has failed is tried again in the same process, and may return its store", async () => {
  const put = "if (this.data[key] === value) return this; this.data[key] = value; this.save(); return this;";
  const report = await checked(cached(put), { ...opened, faults: ["error"] });
  expect(idsOf(report)).toContain("error:lost");
  expect(report.conditions.alone).toBe("pass");
});

test("a transaction of several operations is reached, and a sound one raises no alarm", async () => {
  const transacting = (commit: string) => `${FILES} let pending;
    export const all = (dir) => ({ ...JSON.parse(read(dir + "/all") || "{}") });
    export const begin = () => void (pending = {});
    const open = () => { if (!pending) throw Object.assign(new Error("no transaction"), { code: "NONE" }); return pending; };
    export const set = (key, value) => void (open()[key] = value);
    const save = (dir, more) => replace(dir, "all", JSON.stringify({ ...all(dir), ...more }));
    export function commit(dir) { const changes = open(); pending = undefined; ${commit}; }`;
  const set = { args: entries, run: (store, _, { key, value }) => store.set(key, value) };
  const operations = { begin: (store) => store.begin(), set, commit: (store, dir) => store.commit(dir) };
  const options = { ...keyValue, operations, faults: ["kill", "error"], accept: ["race"] };
  const byKey = await checked(transacting("for (const key in changes) save(dir, { [key]: changes[key] })"), options);
  expect(idsOf(byKey)).toEqual(expect.arrayContaining(["kill:lost", "race:lost"]));
  const sound = await checked(transacting("save(dir, changes)"), options);
  expect(
    idsOf(sound).filter((id) => id !== "race:lost"),
    sound.text,
  ).toEqual([]);
});

test("what a clock that is behind makes the code lose is lost, though serial runs would lose it too", async () => {
  const source = `${FILES}
    const latest = (dir) => fs.readdirSync(dir).filter((name) => name.endsWith(".json")).sort().at(-1);
    export const all = (dir) => (latest(dir) ? JSON.parse(read(dir + "/" + latest(dir))) : {});
    export const put = (dir, key, value) => replace(dir, Date.now() + ".json", JSON.stringify({ ...all(dir), [key]: value }));`;
  expect(idsOf(await checked(source, { ...keyValue, faults: ["clock"], accept: ["race"] }))).toContain("clock:lost");
});

test("writes of one key that differ in length overlap", async () => {
  const source = SOUND.replace(
    /export const put.*/,
    "export const put = (dir, key, value) => fsp.writeFile(`${dir}/${key}.json`, JSON.stringify(value));",
  );
  expect(idsOf(await checked(source, { ...keyValue, faults: [] }))).toContainEqual(
    expect.stringMatching(/^overlap:(corrupt|unusable)/),
  );
});

test("an id that open gives a new store is no corruption, and hides no lost update", async () => {
  const source = `${oneFile('replace(dir, "all", text)')} export function open(dir) { if (!all(dir).id) put(dir, "id", crypto.randomUUID()); }`;
  const report = await checked(source, {
    ...keyValue,
    open: (store, dir) => store.open(dir),
    faults: ["kill"],
    accept: ["race"],
  });
  expect(report.conditions.kill, report.text).toBe("pass");
  expect(idsOf(report)).toContain("race:lost");
});

test("a lost write is found though its value is the time, and no time passes that a model must know of", async () => {
  const touch = async (store, dir) => (
    await new Promise((resolve) => setTimeout(resolve, 5)),
    store.put(dir, "a", Date.now())
  );
  const touching = {
    ...keyValue,
    setup: (store, dir) => store.put(dir, "a", 1),
    operations: { touch },
    faults: ["power-cut"],
  };
  expect(idsOf(await checked(SOUND.replace("sync(dir);", ""), touching))).toContain("power-cut:lost");
  const expiring = SOUND.replace(
    'name.endsWith(".json")',
    'name.endsWith(".json") && Date.now() - fs.statSync(dir + "/" + name).mtimeMs < 60_000',
  );
  expect(idsOf(await checked(expiring, { ...keyValue, model: keyValueModel, faults: ["kill"] }))).toEqual([]);
});

test("many reads that are pending together do not multiply the search", async () => {
  const source = `${SOUND} export const act = async (dir) => void (await Promise.all([..."abcdefghij"].map((name) => fsp.readFile(dir + "/" + name).catch(() => 0))), put(dir, "a", 1));`;
  const report = await checked(source);
  expect(report).toMatchObject({ verdict: "pass", races: [{ complete: true }] });
  expect(report.notCovered).toContainEqual(expect.stringContaining("three or more reads"));
});

test("an operation is acknowledged when it returns, and close comes after that", async () => {
  const report = await checked(cached("this.data[key] = value;"), {
    ...opened,
    close: (store) => store.save(),
    faults: ["kill"],
  });
  expect(report.conditions.alone).toBe("pass");
  expect(idsOf(report).filter((id) => id.startsWith("kill"))).toEqual(["kill:lost"]);
  expect(report.text).toContain("only queues its work");
});

test("each function of an actor that is a list is acknowledged on its own", async () => {
  const puts = ["a", "b"].map((key) => (store, dir) => store.put(dir, key, 1));
  const options = { actors: [puts], recover: keyValue.recover, faults: ["kill", "power-cut"] };
  expect((await checked(SOUND, options)).verdict).toBe("pass");
  const lazy = SOUND.replace("sync(dir);", 'if (name !== "a.json") sync(dir);');
  expect(idsOf(await checked(lazy, options))).toEqual(["power-cut:lost"]);
});

test("failed says which results are failures", async () => {
  const source = oneFile('try { replace(dir, "all", text); return true; } catch { return false; }');
  const options = { ...keyValue, faults: ["error"], accept: ["race"] };
  expect((await checked(source, options)).verdict).toBe("violation");
  expect((await checked(source, { ...options, failed: (result) => result === false })).verdict).toBe("pass");
});

test("a model finds what is wrong even alone, and holds acknowledged writes to be durable", async () => {
  const options = { ...keyValue, model: keyValueModel, faults: ["power-cut"] };
  expect((await checked(SOUND, options)).verdict).toBe("pass");
  expect(idsOf(await checked(SOUND.replace("sync(dir);", ""), options))).toEqual(["power-cut:lost"]);
  const keepsFirst = SOUND.replace("=> replace(", '=> void (read(dir + "/" + key + ".json") || replace(').replace(
    "(value));",
    "(value)));",
  );
  expect((await checked(keepsFirst, { ...keyValue, faults: [] })).conditions.alone).toBe("pass");
  expect(idsOf(await checked(keepsFirst, { ...options, faults: [] }))).toContainEqual(expect.stringMatching(/^alone:/));
  const withExtra = SOUND.replace("Object.fromEntries(", "Object.fromEntries([['ghost', 1]].concat(").replace(
    /\)\);$/,
    ")));",
  );
  const wrong = await checked(withExtra, options);
  expect([idsOf(wrong), wrong.conditions.race]).toEqual([["alone:corrupt"], "violation"]);
});

test("times and random ids in the data raise no alarm, and hide no loss", async () => {
  const stamped = (text) =>
    text.replace("JSON.stringify(value)", "JSON.stringify({ value, id: crypto.randomUUID(), at: new Date() })");
  const options = { ...keyValue, faults: ["kill", "clock", "power-cut"], accept: ["race"] };
  expect(idsOf(await checked(stamped(SOUND), options))).toEqual([]);
  expect(idsOf(await checked(stamped(SOUND).replace("sync(dir);", ""), options))).toEqual(["power-cut:lost"]);
});

test("the printed line makes the check pass, and an accepted finding that has gone is mentioned", async () => {
  const [source, options] = [
    oneFile('replace(dir, "all", text)').replace("sync(dir);", ""),
    { ...keyValue, faults: ["power-cut"] },
  ];
  const accept = JSON.parse(/accept: (\[.*\]),/.exec((await checked(source, options)).text)![1]);
  expect(accept).toEqual(["race:lost", "power-cut:lost"]);
  const accepted = await checked(source, { ...options, accept: ["Race", "powerCut : lost"] });
  expect(accepted).toMatchObject({
    verdict: "pass",
    counterexample: null,
    findings: accept.map((id) => ({ id, accepted: true })),
  });
  expect((await checked(source, { ...options, accept: ["power-cut"] })).counterexample).toMatchObject({
    invariant: "serial-order",
  });
  expect((await checked(SOUND, { ...options, accept })).text).toContain(
    'no longer found: "race:lost", "power-cut:lost"',
  );
});

test("a test that could not notice a loss is no pass", async () => {
  const unclosed = await checked(cached("this.data[key] = value;"), { ...opened, faults: [] });
  expect(unclosed.doubts).toContainEqual(expect.stringContaining("give close"));
  const elsewhere = {
    ...keyValue,
    recover: (store, dir) => store.all(`${dir}/other`),
    faults: ["kill"],
    accept: ["race"],
  };
  const blind = await checked(oneFile('fs.writeFileSync(dir + "/all", text)'), elsewhere);
  expect(blind).toMatchObject({
    verdict: "inconclusive",
    doubts: [expect.stringContaining("gives the same after every run")],
  });
});

test("a condition that the time did not reach is inconclusive", async () => {
  const report = await checked(SOUND, { ...keyValue, time: 0 });
  expect(report.verdict).toBe("inconclusive");
  expect(new Set(Object.values(report.conditions))).toEqual(new Set(["inconclusive"]));
});

test("a condition ends when it has done its work, the same on a slow machine, and the report says so", async () => {
  const options = { ...keyValue, faults: ["kill"], work: 100 };
  const quick = await checked(SOUND, options);
  expect(quick.verdict).toBe("pass");
  expect(quick.text).toMatch(
    /not covered: .* after 100 units of work beyond the verdict, under .*race\+kill: raise "work"/,
  );
  const { uptime } = process;
  const recover = (store, dir) => {
    for (const end = uptime() + 0.002; uptime() < end;);
    return keyValue.recover(store, dir);
  };
  expect(await checked(SOUND, { ...options, recover })).toMatchObject({ scope: quick.scope, runs: quick.runs });
  expect((await checked(SOUND, { ...options, work: 500 })).runs).toBeGreaterThan(quick.runs);
});

test("a slow operation is not repeated for longer than the check has", async () => {
  const { uptime } = process;
  let longest = 0;
  const put = (store, dir) => {
    for (const end = uptime() + 0.01; uptime() < end;);
    longest = Math.max(longest, store.put(dir));
  };
  const source = `let count = 0; export const put = (dir) => (fs.writeFileSync(dir + "/f", ""), ++count);`;
  const { text } = await checked(source, { operations: { put }, faults: [], runs: 0, time: 1.5 });
  expect(longest).toBeLessThan(60);
  expect(text).toContain("not covered: long histories");
});

test("every finding replays from its trace under another seed, with arguments that are no JSON", async () => {
  const args = fc.tuple(fc.constantFrom("a", "é\n名"), fc.bigInt(), fc.uint8Array({ maxLength: 3 }));
  const operations = {
    put: { args, run: (store, dir, [key, number, bytes]) => store.put(dir, key, `${number} ${bytes}`) },
  };
  const [source, traces] = [oneFile('fs.writeFileSync(dir + "/all", text)'), scratch()];
  const options = { ...keyValue, operations, faults: ["kill", "power-cut"] };
  const { findings } = await checked(source, { ...options, traces });
  expect(findings.length).toBeGreaterThan(3);
  const replayed = [];
  for (const name of fs.readdirSync(traces))
    replayed.push(...idsOf(await checked(source, { ...options, seed: 99, replay: join(traces, name) })));
  expect(replayed.sort()).toEqual(idsOf({ findings }).sort());
});

test.each([
  [{ operations: {} }, /"operations" must not be empty/],
  [{ operations: [() => 1] }, /"operations" must be an object/],
  [{ operations: { put: 1 } }, /"operations.put" must be a function/],
  [{ operations: { put: { args: [1], run() {} } } }, /"operations.put.args" must be a fast-check arbitrary/],
  [{ operations: { put: { args: fc.nat() } } }, /"operations.put.run" is missing/],
  [{ operations: { recover() {} } }, /"operations.recover" has the name/],
  [{ actors: [() => 1] }, /either "operations"/],
  [{ accept: ["power-cut:gone"] }, /"accept\[0\]" is "power-cut:gone"/],
  [{ model: { step() {} } }, /"model" must have initial/],
  [{ model: { initial: 0, step: () => ({ next: 0 }) } }, /"model" must return a list of outcomes/],
  [{ model: { initial: 0, step: (_, { args }) => [{ next: args.key }] } }, /"model" throws for recover/],
  [{ failed: (result) => result.error }, /"failed" throws for the result undefined/],
  [{ close: (store) => store.misspelt() }, /"close" throws TypeError/],
  [{ work: -1 }, /"work" must be a whole number/],
  [{ time: "1m" }, /"time" must be a number of seconds/],
])("the mistake %o is a usage error", async (options, message) => {
  await expect(checked(SOUND, { ...keyValue, ...options })).rejects.toMatchObject({
    code: "bad-input",
    message: expect.stringMatching(message),
  });
});
