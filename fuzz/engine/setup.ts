/** Puts a start on a disk. */
import * as sys from "../../impl/sys/calls.js";
import { BACK_ENDS, type BackEnd } from "../../spec/back-ends.js";
import type { Call, Op } from "../../spec/syscalls.js";
import { Inconclusive, UsageError } from "../base/errors.js";
import type { Disk, Snapshot } from "../disk/disk.js";
import { EPOCH_MS, type Start, type StartFile } from "../suite/suite.js";
import { hasEnded } from "./front-end.js";
import { GeneratorProcess } from "./generator.js";
import { untraced } from "./sites.js";

const SETUP_ACTOR = -1;

function* writeText(path: string, text: string): Op<void> {
  const fd = yield* sys.create(path, "append", 0o644);
  yield* sys.write(fd, Buffer.from(text));
  yield* sys.close(fd);
}

function* layOut(root: string, files: readonly [string, StartFile][]): Op<void> {
  const made = new Set<string>();
  for (const [name, file] of files) {
    for (let slash = name.indexOf("/"); slash !== -1; slash = name.indexOf("/", slash + 1)) {
      const folder = `${root}/${name.slice(0, slash)}`;
      if (!made.has(folder)) yield* sys.mkdir(folder, 0o755);
      made.add(folder);
    }
    const path = `${root}/${name}`;
    if (name.endsWith("/")) continue;
    if (typeof file === "string") yield* writeText(path, file);
    else if ("symlink" in file) yield* sys.symlink(file.symlink, path);
    else if ("link" in file) yield* sys.link(`${root}/${file.link}`, path);
    else if ("unsynced" in file) yield* writeText(path, "");
  }
}

function* layOutUnsynced(root: string, files: readonly [string, StartFile][]): Op<void> {
  for (const [name, file] of files) {
    if (typeof file === "string") continue;
    if ("unsynced" in file) yield* writeText(`${root}/${name}`, file.unsynced);
    if ("unsyncedLink" in file) yield* sys.link(`${root}/${file.unsyncedLink}`, `${root}/${name}`);
  }
}

function* restore(root: string, snapshot: Snapshot): Op<void> {
  const firstNames = new Map<string, string>();
  for (const [name, entry] of snapshot) {
    const path = `${root}/${name}`;
    const first = firstNames.get(entry.inode);
    firstNames.set(entry.inode, first ?? path);
    if (first !== undefined) yield* sys.link(first, path);
    else if (entry.kind === "symlink") yield* sys.symlink(entry.text, path);
    else {
      if (entry.kind === "folder") yield* sys.mkdir(path, 0o700);
      const fd = yield* entry.kind === "folder" ? sys.open(path, "folder") : sys.create(path, "create-new", 0o600);
      if (entry.kind === "file") yield* sys.write(fd, Buffer.from(entry.content, "latin1"));
      yield* sys.fchmod(fd, entry.mode);
      yield* sys.close(fd);
    }
  }
}

function runAlone(disk: Disk, backEnd: BackEnd, begin: () => Op<unknown>): void {
  const process = new GeneratorProcess(begin, 0, backEnd);
  let { next } = process;
  for (; !hasEnded(next); { next } = process) {
    const call = next[0] as Call;
    const isClock = call.name === "now" || call.name === "monotonic" || call.name === "sleep";
    process.answer(0, isClock ? EPOCH_MS : disk.perform(SETUP_ACTOR, call));
  }
  if ("error" in next) throw new UsageError(`a start cannot be set up: ${next.error.message}`);
  if ("inconclusive" in next) throw new Inconclusive(next.inconclusive);
  if ("crash" in next) throw new UsageError(`a start cannot be set up: ${next.crash}`);
}

export function setUp(disk: Disk, start: Start<unknown>, backEnd: BackEnd = BACK_ENDS.addon): void {
  // These calls are no steps of the run, so nobody asks for their sites.
  untraced(() => putOn(disk, start, backEnd));
}

function putOn(disk: Disk, { snapshot, files = {}, setup }: Start<unknown>, backEnd: BackEnd): void {
  if (snapshot) runAlone(disk, backEnd, () => restore(disk.root, snapshot));
  runAlone(disk, backEnd, () => layOut(disk.root, Object.entries(files)));
  if (setup) runAlone(disk, backEnd, () => setup(disk.root));
  disk.syncAll();
  runAlone(disk, backEnd, () => layOutUnsynced(disk.root, Object.entries(files)));
}
