import { expect, test } from "vitest";
import { checkExec } from "../../../dist/fuzz/index.js";
import { act, checked, look } from "../../tests/module/support.js";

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
    /but since its step \d+, which (reads|calls open on) `f`, step \d+ renames .*: both need one lock/,
  ],
  [
    "a look at a write's count",
    ['const fd = fs.openSync(dir + "/t", "w");', 'fs.writeSync(fd, "new");', RENAME],
    { faults: ["short-write"] },
    3,
    /writes `t` only in part/,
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
    expect.stringContaining("fsync its folder"),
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
    expect.stringContaining("fsync its folder"),
  ]);
});
