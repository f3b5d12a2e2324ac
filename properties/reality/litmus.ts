/**
 * Litmus tests for the disk model itself: short scripts of writes in place, truncations, moves and syncs run on a real
 * filesystem and on the model. Chosen pages are forced out before the cut, so that blocks reach the disk out of order.
 */
import fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import koffi from "koffi";
import { BLOCK_BYTES } from "../../fuzz/disk/dirty-file.js";
import { fingerprint, type Snapshot } from "../../fuzz/disk/disk.js";
import { readSnapshot, writeSnapshot } from "../../fuzz/disk/folder.js";
import { MemoryDisk } from "../../fuzz/disk/memory-disk.js";
import type { DiskProfile } from "../../fuzz/disk/profiles.js";
import type { Mount } from "./mount.js";

const { O_APPEND, O_CREAT, O_DSYNC, O_RDONLY, O_WRONLY } = fs.constants;
const WAIT_AND_WRITE = 7;

export type Instruction =
  /** Without `at` it appends. */
  | {
      readonly op: "write";
      readonly path: string;
      readonly at: number | null;
      readonly length: number;
      readonly dsync: boolean;
    }
  | { readonly op: "truncate"; readonly path: string; readonly size: number }
  | { readonly op: "rename" | "link"; readonly path: string; readonly to: string }
  | { readonly op: "unlink" | "fsync" | "fdatasync"; readonly path: string }
  /** `sync_file_range`, which promises nothing, and so is no step of the model. */
  | { readonly op: "force"; readonly path: string; readonly block: number };

export interface Litmus {
  readonly script: readonly Instruction[];
  readonly keepJournal: boolean;
}

const START: Snapshot = new Map([
  ["a", { kind: "file", content: "a".repeat(3 * BLOCK_BYTES), mode: 0o644, inode: "a" }],
  ["d", { kind: "folder", mode: 0o755, inode: "d" }],
  ["d/b", { kind: "file", content: "b".repeat(BLOCK_BYTES + 100), mode: 0o644, inode: "b" }],
]);

const write = (path: string, at: number | null, dsync = false): Instruction => ({
  op: "write",
  path,
  at,
  length: 4,
  dsync,
});

const dataSync = (path: string): Instruction => ({ op: "fdatasync", path });

/** The cases that set a rule of the model. */
const KNOWN: readonly (readonly Instruction[])[] = [
  [write("a", 2 * BLOCK_BYTES), write("a", 0), { op: "force", path: "a", block: 0 }],
  [write("a", 0), write("a", 2 * BLOCK_BYTES, true)],
  [write("d/b", 3 * BLOCK_BYTES), write("d/b", BLOCK_BYTES + 200, true)],
  [{ op: "truncate", path: "a", size: 10 }, write("a", 4 * BLOCK_BYTES, true)],
  [
    { op: "truncate", path: "a", size: 10 },
    { op: "force", path: "a", block: 0 },
  ],
  [
    { op: "rename", path: "a", to: "d/a" },
    { op: "fsync", path: "d" },
  ],
  [
    { op: "rename", path: "a", to: "d/a" },
    { op: "fsync", path: "." },
  ],
  [write("c", null), { op: "rename", path: "c", to: "a" }, { op: "fsync", path: "." }],
  [write("c", null), dataSync("c"), { op: "rename", path: "c", to: "a" }, dataSync("a")],
  [write("c", null), { op: "force", path: "c", block: 0 }, { op: "rename", path: "c", to: "e" }, dataSync("e")],
  [{ op: "unlink", path: "d/b" }, write("c", null), dataSync("c")],
  [{ op: "rename", path: "a", to: "c" }, dataSync(".")],
  [write("c", null), { op: "rename", path: "c", to: "e" }, write("c", null), { op: "fsync", path: "c" }],
];

export function litmusTests(count: number, seed: number): Litmus[] {
  const path = fc.constantFrom("a", "a", "a", "d/b", "d/b", "c", "d/a");
  const offset = fc.constantFrom(0, 10, BLOCK_BYTES - 2, BLOCK_BYTES, 2 * BLOCK_BYTES + 7, 4 * BLOCK_BYTES);
  const op = <Op extends string>(...names: Op[]): fc.Arbitrary<Op> => fc.constantFrom(...names);
  const writes = fc.record({
    op: op("write"),
    path,
    at: fc.option(offset, { freq: 3 }),
    length: fc.constantFrom(4, BLOCK_BYTES, BLOCK_BYTES + 4),
    dsync: fc.constantFrom(false, false, false, true),
  });
  const instruction = fc.oneof<fc.MaybeWeightedArbitrary<Instruction>[]>(
    { weight: 5, arbitrary: writes },
    { weight: 4, arbitrary: fc.record({ op: op("force"), path, block: fc.nat(4) }) },
    { weight: 2, arbitrary: fc.record({ op: op("rename", "rename", "link"), path, to: path }) },
    {
      weight: 3,
      arbitrary: fc.record({ op: op("fsync", "fdatasync"), path: fc.oneof(path, fc.constantFrom(".", "d")) }),
    },
    fc.record({ op: op("truncate"), path, size: offset }),
    fc.record({ op: op("unlink"), path }),
  );
  const litmus = fc.record({
    script: fc.array(instruction, { minLength: 2, maxLength: 6 }),
    keepJournal: fc.boolean(),
  });
  return [
    ...KNOWN.flatMap((script) => [false, true].map((keepJournal) => ({ script, keepJournal }))),
    ...fc.sample(litmus, { numRuns: count, seed, unbiased: true }),
  ];
}

function flagsOf(instruction: Instruction): number {
  if (instruction.op !== "write") return instruction.op === "truncate" ? O_WRONLY : O_RDONLY;
  return O_WRONLY | O_CREAT | (instruction.at === null ? O_APPEND : 0) | (instruction.dsync ? O_DSYNC : 0);
}

/** Each write has a digit of its own, so that every block shows which writes reached it. */
const bytesOf = (length: number, index: number): Buffer => Buffer.alloc(length, String(index));

let syncFileRange: ((fd: number, from: number, length: number, flags: number) => number) | undefined;

function runForReal(root: string, instruction: Instruction, index: number): void {
  const path = join(root, instruction.path);
  if (instruction.op === "unlink") return fs.unlinkSync(path);
  if ("to" in instruction) return fs[`${instruction.op}Sync`](path, join(root, instruction.to));
  const fd = fs.openSync(path, flagsOf(instruction), 0o644);
  syncFileRange ??= koffi.load(null).func("int sync_file_range(int, int64_t, int64_t, unsigned int)");
  if (instruction.op === "write")
    fs.writeSync(fd, bytesOf(instruction.length, index), 0, instruction.length, instruction.at);
  else if (instruction.op === "truncate") fs.ftruncateSync(fd, instruction.size);
  else if (instruction.op === "force") syncFileRange(fd, instruction.block * BLOCK_BYTES, BLOCK_BYTES, WAIT_AND_WRITE);
  else if (instruction.op === "fdatasync") fs.fdatasyncSync(fd);
  else fs.fsyncSync(fd);
  fs.closeSync(fd);
}

function runInModel(disk: MemoryDisk, instruction: Instruction, index: number): void {
  const path = join(disk.root, instruction.path);
  if (instruction.op === "unlink") return void disk.perform(0, { name: "unlink", path });
  if ("to" in instruction)
    return void disk.perform(0, { name: instruction.op, path, to: join(disk.root, instruction.to) });
  const fd = disk.perform(0, { name: "open", path, how: "read", flags: flagsOf(instruction), mode: 0o644 }) as number;
  if (instruction.op === "write") {
    disk.perform(0, {
      name: "write",
      fd,
      bytes: bytesOf(instruction.length, index),
      position: instruction.at ?? undefined,
    });
  } else if (instruction.op === "truncate") disk.perform(0, { name: "ftruncate", fd, size: instruction.size });
  else if (instruction.op === "fsync") disk.perform(0, { name: "fsync", fd });
  else if (instruction.op === "fdatasync") disk.perform(0, { name: "fsync", fd, dataOnly: true });
}

export interface Outcome {
  readonly left: Snapshot;
  /** The profiles that have no such state. */
  readonly refuted: readonly DiskProfile[];
  /** The model had too many states to list, and none of those listed was this one. */
  readonly undecided: boolean;
}

export function cutLitmus({ script, keepJournal }: Litmus, mount: Mount, profiles: readonly DiskProfile[]): Outcome {
  const root = join(mount.path, "litmus");
  fs.mkdirSync(root, { recursive: true });
  writeSnapshot(root, START);
  mount.sync();
  const disks = profiles.map((profile) => new MemoryDisk(root, { profile, cutLimit: Infinity }));
  for (const disk of disks) disk.load(START);
  for (const [index, instruction] of script.entries()) {
    try {
      runForReal(root, instruction, index);
    } catch (error) {
      // A script may name a file that is gone, or link to a name that is taken.
      if (["ENOENT", "EEXIST"].includes((error as NodeJS.ErrnoException).code ?? "")) continue;
      throw error;
    }
    for (const disk of disks) runInModel(disk, instruction, index);
  }
  mount.cut(keepJournal);
  const left = readSnapshot(root);
  const real = fingerprint(left);
  const lacking = disks.map((disk) => !disk.cuts().some(({ snapshot }) => fingerprint(snapshot) === real));
  return {
    left,
    refuted: profiles.filter((_, index) => lacking[index] && !disks[index]?.cutsTruncated),
    undecided: disks.some((disk, index) => lacking[index] && disk.cutsTruncated),
  };
}

/** Files as runs of equal bytes, such as `a: 10×a 4×1 4082×a`. */
export function describeRuns(snapshot: Snapshot): string[] {
  return [...snapshot].flatMap(([path, entry]) => {
    if (entry.kind !== "file") return [];
    const runs = entry.content.replaceAll("\0", "∅").match(/(.)\1*/gs) ?? [];
    return [`${path}: ${runs.map((run) => `${run.length}×${run[0]}`).join(" ")}`];
  });
}
