// Scripts of `node:fs` calls, and a way to run one in a simulated process.
import fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { simulating } from "../../../fuzz/module/check-module.js";
import { Overlay } from "../../../fuzz/module/fs/overlay.js";
import { partsOf, quietDisk, runAlone } from "../../../fuzz/module/judging/quiet.js";
import { ModuleGraph } from "../../../fuzz/module/load/graph.js";
import { emptyMachine, onMachine } from "../../../fuzz/module/machine.js";
import { planOf } from "../../../fuzz/module/plan.js";
import { Processes } from "../../../fuzz/module/processes.js";
import { EPOCH_MS } from "../../../fuzz/suite/suite.js";

export const SCRIPT = join(import.meta.dirname, "fixtures/script.ts");
const graph = new ModuleGraph(SCRIPT);

export const FORMS = ["sync", "callback", "promise"] as const;

const of = fc.constantFrom;
const path = fc
  .oneof(
    { weight: 12, arbitrary: of("a", "a", "b", "d", "d/a", "d/e", "link", "é") },
    { weight: 3, arbitrary: of("a/", "d/", "a/b", "d/../a", "d/e/f/g", "link/a", "x".repeat(256)) },
    { weight: 1, arbitrary: of(null, "a\0") },
  )
  .map((path) => ({ path }));
const plain = of("a", "b", "d", "d/e").map((path) => ({ path }));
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
  cp: [[plain, plain, fc.record({ recursive: fc.boolean(), force: fc.boolean(), errorOnExist: fc.boolean() })]],
  stat: [[path, of({}, { bigint: true }, { throwIfNoEntry: false })]],
  lstat: [[path, of({}, { throwIfNoEntry: false })]],
  access: [[path, of(0, 1, 6)]],
  exists: [[path]],
  chmod: [[path, folderMode]],
  utimes: [[path, time, time]],
  lutimes: [[path, time, time]],
  mkdir: [[path], [path, fc.record({ recursive: fc.boolean(), mode: folderMode })]],
  rmdir: [[path], [plain, of({ recursive: true })]],
  rm: [[path, fc.record({ recursive: fc.boolean(), force: fc.boolean() })]],
  unlink: [[path]],
  rename: [[path, path]],
  link: [[path, path]],
  symlink: [[of("a", "d", "link", "gone"), path]],
  readlink: [[path, maybe(of("buffer"))]],
  realpath: [[path]],
  "realpath.native": [[path]],
  readdir: [
    [path, maybe(of({ withFileTypes: true }, { recursive: true }, { recursive: true, withFileTypes: true }, "buffer"))],
  ],
  opendir: [[path]],
};

export const line = fc.oneof(
  ...Object.entries(ARGUMENTS).flatMap(([name, forms]) =>
    forms.map((args) => fc.record({ name: of(name), args: fc.tuple(...args) })),
  ),
);
export const START = [
  { name: "mkdir", args: [{ path: "d" }] },
  { name: "writeFile", args: [{ path: "a" }, "first"] },
  { name: "open", args: [{ path: "a" }, "r+"] },
];
export const END = ["a", "b", "d/a", "d/e", "é"].map((path) => ({ name: "readFile", args: [{ path }] }));

const call = (name, path, ...rest) => ({ name, args: [typeof path === "string" ? { path } : path, ...rest] });
const sized = (size) => [call("writeFile", "big", { size }), call("readFile", "big", "utf8"), call("readFile", "big")];
const TREE = [call("mkdir", "d/e"), call("writeFile", "d/e/x", "x"), call("utimes", "d/e/x", 1, 2)];
const LINKED = [...TREE, { name: "symlink", args: ["e", { path: "d/link" }] }];
const copied = (options) => [
  call("cp", "d", { path: "n/copy" }, { recursive: true, ...options }),
  call("stat", "n/copy/e/x"),
];

/** Where versions differ, and the sizes at which the steps do. */
export const KNOWN = {
  "sizes of reads and writes": [0, 8192, 10_000, 65_536, 70_000, 600_000].flatMap(sized),
  flush: [{}, { encoding: "utf8" }].flatMap((more) =>
    ["writeFile", "appendFile"].flatMap((name) =>
      ["x", ""].map((text) => call(name, "b", text, { flush: true, ...more })),
    ),
  ),
  "readFile into a buffer": [9, 2].map((size) => call("readFile", "a", { buffer: { size } })),
  "stat that does not throw": ["stat", "lstat"].map((name) => call(name, "gone", { throwIfNoEntry: false })),
  "truncate of a descriptor": [call("open", "a", "r+"), call("truncate", { descriptor: 1 }, 2)],
  "the times of a copy": [call("utimes", "a", 1, 2), call("copyFile", "a", { path: "b" }), call("stat", "b")],
  "rmdir with recursive": [...TREE, call("rmdir", "d", { recursive: true }), call("exists", "d")],
  "rm of a tree": [...LINKED, call("rm", "d", { recursive: true }), call("exists", "d")],
  "walks through links": [
    ...LINKED,
    ...[true, false].map((withFileTypes) => call("readdir", "d", { recursive: true, withFileTypes })),
  ],
  "realpath through links": [...LINKED, call("realpath", "d/link/x"), call("realpath.native", "d/link/x")],
  "cp of a file": [{}, {}, { preserveTimestamps: true }].map((options) => call("cp", "a", { path: "b" }, options)),
  "cp of a tree": [...LINKED, ...copied({}), call("readlink", "n/copy/link")],
  "cp over a tree": [...TREE, ...copied({ preserveTimestamps: true }), ...copied({}), ...copied({ force: false })],
  "cp with a filter": [...TREE, ...copied({ filter: "all", preserveTimestamps: true }), ...copied({ filter: "all" })],
  "cp onto a folder with errorOnExist": [
    call("mkdir", "n/copy", { recursive: true }),
    ...copied({ force: false, errorOnExist: true }),
  ],
};

/** What each line gives in a simulated process, and all its steps with their replies. */
export async function simulated(form, lines) {
  const plan = planOf({ module: SCRIPT, actors: [(script, dir) => script.perform(dir, form, lines)] });
  const run = () => {
    const processes = new Processes(plan, graph);
    const resident = { slot: 1, parts: partsOf(plan.actors[0]) };
    return runAlone(processes, resident, quietDisk(processes, emptyMachine()), EPOCH_MS);
  };
  const { ending, steps } = await simulating(() => onMachine(new Overlay(SCRIPT), run));
  return { results: ending.result, steps };
}
