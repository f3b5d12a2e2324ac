/** Puts a start on a disk. */
import * as sys from "../../impl/io/sys.js";
import type { Op } from "../../spec/syscalls.js";
import type { Disk } from "../disk/disk.js";
import { EPOCH_MS, UsageError, type Start, type StartFile } from "../suite/suite.js";
import { Thread } from "./thread.js";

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

function runAlone(disk: Disk, begin: () => Op<unknown>): void {
  let thread = Thread.begin({ begin, salt: 0, remember: false });
  for (let next = thread.next; "name" in next; next = thread.next) {
    const isClock = next.name === "now" || next.name === "monotonic" || next.name === "sleep";
    thread = thread.advance(isClock ? EPOCH_MS : disk.perform(SETUP_ACTOR, next));
  }
  if ("error" in thread.next) throw new UsageError(`a start cannot be set up: ${thread.next.error.message}`);
  if ("crash" in thread.next) throw new UsageError(`a start cannot be set up: ${thread.next.crash}`);
}

export function setUp(disk: Disk, { files = {}, setup }: Start<unknown>): void {
  runAlone(disk, () => layOut(disk.root, Object.entries(files)));
  if (setup) runAlone(disk, () => setup(disk.root));
  disk.syncAll();
  runAlone(disk, () => layOutUnsynced(disk.root, Object.entries(files)));
}
