import fs from "node:fs";
import { expect, test } from "vitest";
import { checkExec, checkModule, formatReport } from "../../../dist/fuzz/index.js";
import { act, checked, look, project } from "../../tests/module/support.js";

const READ = 'export const look = (dir) => fs.readFileSync(dir + "/f", "utf8");';
const setup = (module, dir) => module.begin(dir);
const BEGIN = 'export const begin = (dir) => fs.writeFileSync(dir + "/f", "0");';
const SYNC = "const sync = (path) => { const fd = fs.openSync(path); fs.fsyncSync(fd); fs.closeSync(fd); };";

/** Each of `lines` is on a line of its own, from line 2. */
const storing = (lines, options) =>
  checked([`${READ} ${BEGIN} ${SYNC} export function act(dir) {`, ...lines, "}"].join("\n"), {
    setup,
    recover: look,
    ...options,
  });

const [WRITE, RENAME] = ['fs.writeFileSync(dir + "/t", "new");', 'fs.renameSync(dir + "/t", dir + "/f");'];
const CUT = { faults: ["power-cut"] };

test.each([
  [
    "a file's sync",
    [WRITE, RENAME, "sync(dir);"],
    CUT,
    3,
    /renames `t` to `f` before its data is synced: fsync it first$/,
  ],
  [
    "a folder's sync",
    [WRITE, 'sync(dir + "/t");', RENAME],
    CUT,
    4,
    /renames `t` to `f`, .*: fsync its folder after it$/,
  ],
  [
    "a rename",
    ['fs.writeFileSync(dir + "/f", "new");'],
    { faults: ["kill"] },
    2,
    /truncates `f`, and its process is killed/,
  ],
  [
    "a lock",
    [
      "const n = Number(look(dir));",
      'fs.writeFileSync(dir + "/" + process.pid, String(n + 1));',
      'fs.renameSync(dir + "/" + process.pid, dir + "/f");',
    ],
    { actors: [act, act], faults: [] },
    4,
    /Its own step \d+ (reads|opens) `f`, and in between comes \w's step \d+, which renames .*: both need one lock/,
  ],
  [
    "a look at a write's count",
    ['const fd = fs.openSync(dir + "/t", "w");', 'fs.writeSync(fd, "new");', RENAME],
    { faults: ["short-write"] },
    3,
    /writes `t` only in part/,
  ],
  [
    "a rename, under a power cut",
    ['fs.writeFileSync(dir + "/f", "new");'],
    CUT,
    2,
    /truncates `f`, and the power fails .*: write a new file, fsync it and rename it into place$/,
  ],
  [
    "a rename, under an error",
    ['fs.writeFileSync(dir + "/f", "new");'],
    { faults: ["error"] },
    2,
    /truncates `f`, and step 2 fails with \w+ .*: write a new file and rename it into place$/,
  ],
  [
    "the syncs of a new folder and of its file",
    ['fs.mkdirSync(dir + "/a");', 'fs.writeFileSync(dir + "/a/f", "new");'],
    {
      ...CUT,
      recover: (_, dir) => fs.existsSync(`${dir}/a/f`) && fs.readFileSync(`${dir}/a/f`, "utf8"),
      accept: ["power-cut:corrupt"],
    },
    3,
    /: fsync the file after it\. Also fsync the top folder after step 1 and the folder `a` after step 2$/,
  ],
  [
    "a way past a dead holder's lock",
    ['fs.closeSync(fs.openSync(dir + "/lock", "wx"));', "look(dir);", 'fs.unlinkSync(dir + "/lock");'],
    { faults: ["kill"], recover: act },
    2,
    /takes the lock `lock`, .*: use a lock that the kernel frees/,
  ],
  [
    "a handler that lets its clean-up run",
    [
      'let holds = false; process.on("exit", () =>',
      'holds && fs.rmSync(dir + "/lock", { force: true }));',
      'fs.closeSync(fs.openSync(dir + "/lock", "wx")); holds = true;',
      'return fsp.stat(dir + "/f").then(() => fsp.stat(dir + "/f")).then(() => fs.unlinkSync(dir + "/lock"));',
    ],
    { faults: ["signal"], recover: act },
    3,
    /call `process.exit` on SIGINT and SIGTERM/,
  ],
  [
    "one commit for two files",
    ['fs.writeFileSync(dir + "/f", "new");', 'fs.writeFileSync(dir + "/g", "new");'],
    { faults: ["kill"], recover: undefined },
    2,
    /before it writes `g`: make the whole change one atomic step/,
  ],
  [
    "a rename, in a folder that it makes",
    ['fs.mkdirSync(dir + "/a", { recursive: true });', 'fs.writeFileSync(dir + "/a/f", "new");'],
    { faults: ["kill"], recover: undefined },
    3,
    /creates `a\/f`, .*: write a new file and rename it into place/,
  ],
  [
    "an exclusive creation of its lock",
    [
      'while (fs.existsSync(dir + "/lock"));',
      'fs.writeFileSync(dir + "/lock", "");',
      'fs.writeFileSync(dir + "/f", look(dir) + "x");',
      'fs.rmSync(dir + "/lock", { force: true });',
    ],
    { actors: [act, act], faults: [] },
    3,
    /takes the lock `lock`, which was free at its step \d+ .*`wx`/,
  ],
  [
    "a wait for its lock",
    ['fs.mkdirSync(dir + "/lock");', 'fs.rmdirSync(dir + "/lock");', 'fs.appendFileSync(dir + "/f", "x");'],
    { operations: { act }, faults: [], runs: 0 },
    2,
    /fails to create `lock` after .*: wait until that is gone/,
  ],
  [
    "a finally",
    ['fs.mkdirSync(dir + "/lock");', "look(dir);", 'fs.rmdirSync(dir + "/lock");'],
    { faults: ["error"], recover: act },
    2,
    /takes the lock `lock`, .*: release it also when the operation fails/,
  ],
  [
    "whole records",
    ['fs.appendFileSync(dir + "/f", "a");', 'fs.appendFileSync(dir + "/f", "b");'],
    { faults: ["kill"] },
    2,
    /appends to `f`, .*: write each record with one call/,
  ],
  [
    "a word of a failed sync",
    [
      WRITE,
      'sync(dir + "/t");',
      RENAME,
      'try { const fd = fs.openSync(dir); fs.fsyncSync(fd); } catch (error) { if (error.syscall !== "fsync") throw error; }',
    ],
    { faults: ["error", "power-cut"], faultLimit: 2 },
    5,
    /fails to sync `\.`, with \w+, and its operation still returns .*: report the failure$/,
  ],
])("code that lacks %s is told so, with the line", async (_, lines, options, line, advice) => {
  const { counterexample, text } = await storing(lines, options);
  expect(counterexample.culprit.advice).toMatch(advice);
  expect(counterexample.culprit.source).toMatch(new RegExp(`store\\.ts:${line}$`));
  expect(text.indexOf("Culprit: step")).toBeLessThan(text.indexOf("step │"));
});

test("a fault that no one change cures has no culprit, and the report says so", async () => {
  const verify = () => expect.fail("always");
  const { counterexample, text } = await storing(["look(dir);"], { verify, faults: [] });
  expect(counterexample.culprit).toBeNull();
  expect(text).toContain("No culprit");
});

test("with all, one fault does not hide the next", async () => {
  const { counterexamples, counterexample } = await storing([WRITE, RENAME], { ...CUT, all: true });
  expect(counterexamples.map(({ culprit }) => culprit.advice)).toEqual([
    expect.stringContaining("before its data is synced"),
    expect.stringContaining("fsync the top folder"),
  ]);
  expect(counterexample).toBe(counterexamples[0]);
});

test("a long trace is folded around its culprit, and binary data is shown by its place and length", async () => {
  const idle = 'for (let i = 0; i < 40; i++) fs.existsSync(dir + "/other");';
  const write = 'fs.writeFileSync(dir + "/t", Buffer.alloc(5000, 255));';
  const { text } = await storing([idle, write, RENAME, "sync(dir);"], CUT);
  expect(text).toMatch(/… 4\d steps/);
  expect(text).toContain("write t: 5000 bytes at offset 0");
  expect(text).toMatch(/50 │ +rename t → f[^]*culprit/);
  expect(text.length).toBeLessThan(6000);
  expect(text).toContain("Legend:");
});

test("exec names culprits too, under the names that the trace has", async () => {
  const scenario = { setup: "echo a > f", actors: ["sed -i s/a/b/ f"], faults: ["power-cut"] };
  const { counterexamples } = await checkExec(scenario, { all: true, workers: 1 });
  expect(counterexamples.map(({ culprit }) => culprit.advice)).toEqual([
    expect.stringMatching(/renames `sed\w{6}` to `f` before its data is synced/),
    expect.stringContaining("fsync the top folder"),
  ]);
  expect(counterexamples[0].culprit.process).toBe("sed -i s/a/b/ f");
});

test("an acknowledgement that is only printed still calls for the folder's sync", async () => {
  const actors = ["echo new > t && sync t && mv t f && echo ack"];
  const report = await checkExec({ setup: "echo old > f", actors, faults: ["power-cut"] }, { workers: 1 });
  expect(formatReport(report)).toMatch(
    /^Culprit: step \d+ renames `t` to `f`, .*: fsync its folder after it \(in the process `mv t f`\)\.$/m,
  );
});

test("a sync that has failed is not advised again", async () => {
  const actors = ["printf new 1<> f && { sync f || sync -f .; } && echo ack"];
  const verify = "! grep -q ack $HOLDFAST_RESULTS || grep -q new f";
  const scenario = { setup: "printf old > f", actors, verify, faults: ["error", "power-cut"], faultLimit: 2 };
  const { counterexample } = await checkExec(scenario, { workers: 1 });
  expect(counterexample.culprit.advice).toMatch(/fails to sync `f`, with \w+, .*: report the failure$/);
});

test("under exec a lost update is paired with its read, and not with a change of the actor's own file", async () => {
  const increment = "n=$(cat f); echo $((n + 1)) > t$$; chmod 600 t$$; mv t$$ f";
  const { counterexample } = await checkExec(
    { setup: "echo 0 > f", actors: [increment, increment], faults: [] },
    { workers: 1 },
  );
  expect(counterexample.culprit.advice).toMatch(/renames `t\d+` to `f`\. Its own step \d+ reads `f`/);
  expect(counterexample.culprit.others[0].process).toBe("cat f");
});

const INCREMENT = [
  'const n = Number(await fsp.readFile(dir + "/f", "utf8")), t = dir + "/t" + Math.random();',
  "await fsp.writeFile(t, String(n + 1)); await fsp.chmod(t, 0o600);",
  'await fsp.rename(t, dir + "/f");',
];
const later = (lines, options, files?) =>
  checked(
    [`${READ} ${BEGIN} export async function act(dir) { await null;`, ...lines, "}"].join("\n"),
    { setup, recover: look, faults: ["kill"], ...options },
    files,
  );

test("operations that overlap in one process have a culprit", async () => {
  const { findings } = await later(INCREMENT, { operations: { act }, faults: [], time: 4 });
  const { culprit } = findings.find(({ id }) => id === "overlap:lost").counterexample;
  expect(culprit.advice).toMatch(/reads `f`, .* which renames .*: let each of these operations wait/);
  expect(culprit.source).toMatch(/store\.ts:4$/);
});

test("a waiter that gives up and removes the holder's lock is blamed, and no step on the lock is folded away", async () => {
  const idle = 'for (let i = 0; i < 9; i++) fs.existsSync(dir + "/other");';
  const lines = [
    'try { fs.closeSync(fs.openSync(dir + "/lock", "wx"));',
    idle,
    ...INCREMENT,
    '} finally { fs.rmSync(dir + "/lock", { force: true }); }',
  ];
  const { counterexample, text } = await later(lines, { actors: [act, act, act], faults: [] });
  expect(counterexample.culprit.advice).toMatch(
    /removes the lock `lock`, which \w has held since step \d+: leave a lock alone/,
  );
  expect(text).toMatch(/… \d+ steps/);
  const onLock = counterexample.rows.filter((row) => /^(unlink|open \(create-new\)) lock/.test(row.text));
  expect(text.match(/│ +(unlink|open \(create-new\)) lock/g)).toHaveLength(onLock.length);
});

test.each([
  ["a promise", ['await fsp.writeFile(dir + "/f", "new");']],
  ["a callback", ['await new Promise((done) => setTimeout(() => fs.writeFile(dir + "/f", "new", done), 5));']],
  [
    "a stream",
    ['const stream = fs.createWriteStream(dir + "/f");', 'await new Promise((done) => stream.end("new", done));'],
  ],
  [
    "a library's wrapper",
    [
      'await (await import("node:util")).promisify((await import("graceful-fs")).default.writeFile)(dir + "/f", "new");',
    ],
  ],
])("a call that is made through %s has the user's own line", async (_, lines) => {
  const { counterexample } = await later(lines, {});
  expect(counterexample.culprit).toMatchObject({ source: expect.stringMatching(/store\.ts:2$/) });
});

test("in an installed package, the line is the package's and not that of a wrapper which it uses", async () => {
  const cwd = project({
    "node_modules/store/index.js":
      'const wrapper = require("wrapper");\nexports.save = (dir) => wrapper.write(dir + "/f", "new");',
    "node_modules/wrapper/index.js":
      'exports.write = (path, text) => new Promise((done) => require("fs").writeFile(path, text, done));',
  });
  const { counterexample } = await checkModule({
    module: `${cwd}/node_modules/store/index.js`,
    actors: [(module, dir) => module.save(dir)],
    faults: ["kill"],
    traces: false,
  });
  expect(counterexample.culprit.source).toMatch(/node_modules\/store\/index\.js:2$/);
});
