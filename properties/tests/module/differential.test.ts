// Holds the simulated `node:fs` against the real one, call by call.
import fs from "node:fs";
import { join } from "node:path";
import { fc, test } from "@fast-check/vitest";
import { expect } from "vitest";
import { ModuleGraph } from "../../../fuzz/module/load/graph.js";
import { simulating } from "../../../fuzz/module/check-module.js";
import { planOf } from "../../../fuzz/module/options.js";
import { launcherOf, SETUP } from "../../../fuzz/module/processes.js";
import { begin } from "../../../fuzz/module/serial-runs.js";
import { toData, Values } from "../../../fuzz/module/values.js";
import { scratch } from "../support/index.js";
import { perform } from "./fixtures/script.js";

const module = join(import.meta.dirname, "fixtures/script.ts");
const graph = new ModuleGraph(module);

const of = fc.constantFrom;
const path = fc
  .oneof(
    { weight: 12, arbitrary: of("a", "a", "b", "d", "d/a", "d/e", "link", "é") },
    { weight: 3, arbitrary: of("a/", "d/", "a/b", "d/../a", "d/e/f/g", "link/a", "x".repeat(256)) },
    { weight: 1, arbitrary: of(null, "a\0") },
  )
  .map((path) => ({ path }));
const file = fc.nat(3).map((file) => ({ file }));
const text = of("", "x", "héllo", "0123456789");
const bytes = of("x", "\0\xff\xfe", "0123456789").map((bytes) => ({ bytes }));
const data = fc.oneof(text, bytes);
const position = of(null, 0, 2, 20);
const flag = of("r", "r+", "w", "wx", "w+", "a", "ax", "a+", "as", "q", fs.constants.O_CREAT | fs.constants.O_RDWR);
const mode = of(0o600, 0o744, "755");
const folderMode = of(0o700, "755");
const time = of(0, 1.5, "20", new Date(3000));
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });

const ARGUMENTS = {
  open: [
    [path, flag],
    [path, flag, mode],
    [path, of("r+", "w+", "a+")],
  ],
  close: [[file]],
  read: [
    [file, bytes, of(0, 1), of(0, 1, 2), position],
    [file, bytes, of({ position: 1 }, { offset: 1 })],
  ],
  readv: [[file, fc.tuple(bytes, bytes), position]],
  write: [
    [file, data],
    [file, text, position],
    [file, bytes, of(0, 1), of(0, 1, 2), position],
  ],
  writev: [[file, fc.tuple(bytes, bytes), position]],
  fsync: [[file]],
  fdatasync: [[file]],
  fstat: [[file, of({}, { bigint: true })]],
  ftruncate: [[file, of(0, 3, 30)]],
  futimes: [[file, time, time]],
  fchmod: [[file, folderMode]],
  readFile: [[path, maybe(of("utf8", "hex", "nonsense"))], [file]],
  writeFile: [
    [path, data],
    [path, data, fc.record({ flag: of("w", "wx", "a", "r+"), mode })],
    [path, of(5)],
    [file, data],
  ],
  appendFile: [[path, data]],
  truncate: [[path, of(0, 3, 30)]],
  copyFile: [[path, path, of(0, fs.constants.COPYFILE_EXCL)]],
  stat: [[path, of({}, { bigint: true })]],
  lstat: [[path, of({}, { throwIfNoEntry: false })]],
  access: [[path, of(0, 1, 6)]],
  exists: [[path]],
  chmod: [[path, folderMode]],
  utimes: [[path, time, time]],
  lutimes: [[path, time, time]],
  mkdir: [[path], [path, fc.record({ recursive: fc.boolean(), mode: folderMode })]],
  rmdir: [[path]],
  rm: [[path, fc.record({ recursive: fc.boolean(), force: fc.boolean() })]],
  unlink: [[path]],
  rename: [[path, path]],
  link: [[path, path]],
  symlink: [[of("a", "d", "link", "gone"), path]],
  readlink: [[path, maybe(of("buffer"))]],
  realpath: [[path]],
  "realpath.native": [[path]],
  readdir: [[path, maybe(of({ withFileTypes: true }, { recursive: true }, "buffer"))]],
  opendir: [[path]],
};

const line = fc.oneof(
  ...Object.entries(ARGUMENTS).flatMap(([name, forms]) =>
    forms.map((args) => fc.record({ name: of(name), args: fc.tuple(...args) })),
  ),
);
const START = [
  { name: "mkdir", args: [{ path: "d" }] },
  { name: "writeFile", args: [{ path: "a" }, "first"] },
  { name: "open", args: [{ path: "a" }, "r+"] },
];
const END = ["a", "b", "d/a", "d/e", "é"].map((path) => ({ name: "readFile", args: [{ path }] }));

async function simulated(form, lines) {
  const setup = (script, dir) => script.perform(dir, form, lines);
  const plan = planOf({ module, actors: [() => undefined], setup });
  const launch = launcherOf(plan, graph, new Values());
  let last;
  const answered = (operation, how) => {
    const process = launch(operation, how);
    return operation.op === SETUP ? (last = process) : process;
  };
  await simulating(() => begin(plan, answered));
  return last.next.result;
}

const numRuns = Number(process.env.HOLDFAST_DIFFERENTIAL_RUNS ?? 40);

for (const form of ["sync", "callback", "promise"]) {
  test.prop([fc.array(line, { minLength: 1, maxLength: 20, size: "max" })], { seed: 16, numRuns })(
    `the ${form} form gives what Node gives, errors included`,
    async (middle) => {
      const lines = [...START, ...middle, ...END];
      expect(await simulated(form, lines)).toEqual(toData(await perform(scratch(), form, lines)));
    },
  );
}
