// What a check of a module finds, how it says so, and what it refuses to start on.
import fs from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { checkModule, formatReport } from "../../../fuzz/index.js";
import { scratch } from "../support/index.js";
import { act, checked, look, project } from "./support.js";

const QUEUE = fs.readFileSync(join(import.meta.dirname, "../../bench/queue.ts"), "utf8");
const claim = (queue, dir) => queue.claim(dir);
const queueCheck = {
  setup: (queue, dir) => queue.enqueue(dir, "a"),
  actors: [claim, claim, (queue, dir) => queue.enqueue(dir, "b")],
  recover: (queue, dir) => queue.drain(dir),
  faults: ["kill", "error", "short-write", "power-cut"],
  traces: false,
};
const RACY = QUEUE.replace(
  /await rename\(join\(dir, name\), taken\);/,
  'await (await import("node:fs/promises")).copyFile(join(dir, name), taken); await (await import("node:fs/promises")).rm(join(dir, name), { force: true });',
);
const UNSYNCED = QUEUE.replace(/await syncFolder\(dir\); \/\/ Makes/, "// Makes");

const queueAt = (source: string) => join(project({ "queue.ts": source }), "queue.ts");
const lineOf = (source: string, part: string) => source.slice(0, source.indexOf(part)).split("\n").length;
const linesIn = ({ counterexample }, call: RegExp) =>
  counterexample.rows
    .filter(({ text }) => call.test(text))
    .map(({ source }) => Number(/queue\.ts:(\d+)$/.exec(source)![1]));

test("a sound queue passes under every fault", async () => {
  const report = await checkModule({ ...queueCheck, module: queueAt(QUEUE) });
  expect(report.verdict, formatReport(report)).toBe("pass");
  expect(report.invariants.map(({ id }) => id)).toEqual(["serial-order", "atomicity", "durability", "progress"]);
});

test("a race is found, with its line", async () => {
  const report = await checkModule({ ...queueCheck, module: queueAt(RACY) });
  expect(report.violated).toBe("serial-order");
  expect(linesIn(report, /^open a\.job$/)).toContain(lineOf(RACY, "copyFile"));
});

test("a missing folder sync is found, with the line of the rename that it loses", async () => {
  const module = queueAt(UNSYNCED);
  const report = await checkModule({ ...queueCheck, module });
  expect(report.violated).toBe("durability");
  expect(linesIn(report, /^rename b\..*tmp/)).toEqual([lineOf(UNSYNCED, "await rename(staged")]);
  const alone = { ...queueCheck, module, actors: queueCheck.actors.slice(2) };
  expect((await checkModule({ ...alone, durable: false })).verdict).toBe("pass");
});

test("a trace replays in another checkout, and is an error once the code is fixed", async () => {
  const traces = scratch();
  const options = { ...queueCheck, actors: queueCheck.actors.slice(2) };
  const found = await checkModule({ ...options, module: queueAt(UNSYNCED), traces });
  const replay = join(traces, fs.readdirSync(traces)[0]);
  expect(formatReport(found)).toContain("HOLDFAST_REPLAY=");
  expect(fs.readFileSync(replay, "utf8")).not.toMatch(/"\/|holdfast-test-/);

  const again = await checkModule({ ...options, module: queueAt(UNSYNCED), replay });
  expect(again).toMatchObject({
    runs: 1,
    violated: "durability",
    counterexample: { scenario: found.counterexample!.scenario },
  });
  vi.stubEnv("HOLDFAST_REPLAY", replay);
  try {
    await expect(checkModule({ ...options, module: queueAt(QUEUE) })).rejects.toThrow(/no longer fits/);
    expect((await checkModule({ ...options, module: queueAt(QUEUE), name: "another" })).verdict).toBe("pass");
  } finally {
    vi.unstubAllEnvs();
  }
});

test.each([
  ["short-write", "atomicity"],
  ["power-cut", "durability"],
])("write-file-atomic under a %s breaks %s, in both of its forms", async (fault, violated) => {
  for (const call of ["write", "write.sync"]) {
    const source = `import write from "write-file-atomic"; export const act = (dir, text = "the new text") => ${call}(dir + "/f", text);`;
    const report = await checked(source, { setup: (module, dir) => module.act(dir, "old"), faults: [fault] });
    expect(report.violated).toBe(violated);
    expect(report.counterexample!.rows.find(({ text }) => text.startsWith("rename"))!.source).toMatch(/store\.ts:1$/);
  }
});

test("two processes can both take over proper-lockfile's stale lock", async () => {
  const source = `import lockfile from "proper-lockfile";
    export async function act(dir) {
      const release = await lockfile.lock(dir + "/log", { retries: 2 });
      for (const word of ["enters ", "leaves "]) fs.appendFileSync(dir + "/log", word);
      await release();
    }
    export const look = (dir) => fs.readFileSync(dir + "/log", "utf8");`;
  const fresh = (_, dir) => fs.writeFileSync(`${dir}/log`, "");
  const stale = (_, dir) => (fresh(_, dir), fs.mkdirSync(`${dir}/log.lock`), fs.utimesSync(`${dir}/log.lock`, 0, 0));
  const options = {
    actors: [act, act],
    recover: look,
    verify: ({ recovered }) => expect(recovered).not.toContain("enters enters"),
  };
  expect((await checked(source, { ...options, setup: fresh })).verdict).toBe("pass");
  expect((await checked(source, { ...options, setup: stale })).violated).toBe("verify");
  expect((await checked(source, { ...options, setup: fresh, faults: ["pause"] })).violated).toBe("verify");
});

test("the disk decides what a power cut may leave, and whether a rename can be refused", async () => {
  const source = `export function act(dir) { fs.mkdirSync(dir + "/first"); fs.mkdirSync(dir + "/second"); } export const look = (dir) => fs.readdirSync(dir);`;
  const options = {
    recover: look,
    faults: ["power-cut"],
    verify: ({ recovered }) => expect(recovered).not.toEqual(["second"]),
  };
  expect((await checked(source, options)).verdict).toBe("violation");
  expect((await checked(source, { ...options, disk: "ordered" })).verdict).toBe("pass");

  const replacing = (from) => `import mover from "${from}";
    export const act = async (dir) => { fs.writeFileSync(dir + "/t", "x"); await new Promise((done, fail) => mover.rename(dir + "/t", dir + "/f", (error) => error ? fail(error) : done())); };`;
  expect((await checked(replacing("node:fs"), { disk: "windows" })).violated).toBe("progress");
  expect((await checked(replacing("graceful-fs"), { disk: "windows" })).verdict).toBe("pass");
});

test("with a second fault, a recover that can run twice is crashed too", async () => {
  const source = `export function act(dir) { fs.writeFileSync(dir + "/t", "new"); fs.renameSync(dir + "/t", dir + "/f"); }
    export function look(dir) { const text = fs.readFileSync(dir + "/f", "utf8"); fs.writeFileSync(dir + "/f", text); return text; }`;
  const options = { setup: (_, dir) => fs.writeFileSync(`${dir}/f`, "old"), recover: look, faults: ["kill"] };
  expect((await checked(source, options)).notCovered.join()).toContain("faults during recover");
  expect((await checked(source, { ...options, faultLimit: 2 })).violated).toBe("atomicity");
});

test("verify may be asynchronous, may change what it is given, and learns how each actor ended", async () => {
  const seen = new Set();
  const verify = async ({ results, endings, errors }) =>
    void seen.add(`${endings} ${results[0]?.pop()} ${errors[0]?.code}`);
  const source = `export const act = (dir) => (fs.mkdirSync(dir + "/d"), [Buffer.from("x")]);`;
  await checked(source, { verify, faults: ["kill", "error"] });
  expect([...seen].sort()).toEqual([
    "interrupted undefined undefined",
    "returned x undefined",
    ...["EACCES", "EIO", "ENOSPC", "EROFS"].map((code) => `threw undefined ${code}`),
  ]);
  const rejected = await checked(source, { verify: async () => expect(1).toBe(2) });
  expect(rejected.counterexample!.detail).toContain("expected 1 to be 2");
});

test.each([
  ["an actor that always throws", { actors: [(module) => module.misspelt()] }, /never succeeds.*not a function/],
  ["a recover that always throws", { recover: (module) => module.misspelt() }, /recover never succeeds/],
  ["an actor that forgets to call the module", { actors: [(module) => module.act] }, /actors\[0\] makes no call/],
  [
    "a generator from recover",
    {
      recover: function* () {
        yield 1;
      },
    },
    /recover returns a generator/,
  ],
  [
    "a verify that changes its mind",
    {
      actors: [(_, dir) => fs.existsSync(dir)],
      verify: (
        (calls) => () =>
          calls++ > 0
      )(0),
    },
    /in two ways/,
  ],
  ["a promise that nothing settles", { actors: [() => new Promise(() => {})] }, /waits for a promise/],
  ["a promise within its result", { recover: () => [Promise.resolve(1)] }, /recover returns a promise/],
  ["a pid in a result", { actors: [(_, dir) => [fs.existsSync(dir), process.pid]] }, /give a verify/],
])("%s is inconclusive", async (_, options, doubt) => {
  expect(await checked("export const act = () => 1;", options)).toMatchObject({
    verdict: "inconclusive",
    doubts: [expect.stringMatching(doubt)],
  });
});

test.each([
  [{ module: undefined }, /"module" must be a path/],
  [{ module: "absent.ts" }, /"module" names .*absent\.ts/],
  [{ module: new URL("data:,") }, /"module" must name a file/],
  [{ actors: [] }, /"actors" must not be empty/],
  [{ actors: act }, /"actors" must be a list/],
  [{ actors: [act, "claim"] }, /"actors\[1\]" must be a function/],
  [{ actors: Array(7).fill(act) }, /"verify" is needed with more than 6 actors/],
  [{ faults: ["crash"] }, /"faults\[0\]" is "crash", and must be one of kill/],
  [{ faults: "kill" }, /"faults" must be a list/],
  [{ faultLimit: 1.5 }, /"faultLimit" must be a whole number/],
  [{ disk: "ntfs" }, /"disk" is "ntfs"/],
  [{ durable: "no" }, /"durable" must be true or false/],
  [{ recovery: look }, /"recovery" is not known/],
  [{ setup: () => Promise.reject(new Error("no")) }, /"setup" throws Error: no/],
  [{ verify: () => new Promise(() => undefined) }, /"verify" must not wait/],
  [{ verify: (_run, dir) => dir }, /"verify" gets one argument/],
  [{ verify: () => fs.readFileSync("absent") }, /"verify" cannot read the simulated disk/],
  [{ verify: () => misspelt }, /"verify" has a mistake: misspelt/],
  [{ replay: "absent.json" }, /cannot be read/],
])("the mistake %o is a usage error", async (options, message) => {
  await expect(checked("export const act = () => 1;", options)).rejects.toMatchObject({
    code: "bad-input",
    message: expect.stringMatching(message),
  });
});

test.each([
  ["export const = 1;", /store\.ts:1: Expected/],
  ['import "./absent.js";', /Cannot find module .*absent\.js/],
  ['import "absent";', /Cannot find package 'absent'/],
  ['throw new Error("early");', /early/],
])("a module that says %s is a usage error", async (source, message) => {
  await expect(checked(source)).rejects.toMatchObject({ code: "bad-input", message: expect.stringMatching(message) });
});
