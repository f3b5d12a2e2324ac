/** Real folders: scratch space, and copying between a folder and a snapshot. */
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Snapshot, SnapshotEntry } from "./disk.js";

/** A new private folder, on tmpfs if there is one: the simulation decides what a power cut loses, not the device. */
export function makeScratch(): string {
  const chosen = process.env["HOLDFAST_SCRATCH"];
  if (chosen) return fs.realpathSync(fs.mkdtempSync(join(chosen, "holdfast-check-")));
  try {
    return fs.mkdtempSync("/dev/shm/holdfast-check-");
  } catch {
    return fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "holdfast-check-")));
  }
}

export function withScratch<T>(use: (scratch: string) => T): T {
  const scratch = makeScratch();
  try {
    return use(scratch);
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}

export function emptyFolder(folder: string): void {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const path = `${folder}/${entry.name}`;
    if (entry.isDirectory()) {
      emptyFolder(path);
      fs.rmdirSync(path);
    } else fs.unlinkSync(path);
  }
}

function* entriesBelow(root: string, prefix: string): Generator<[string, SnapshotEntry]> {
  for (const name of fs.readdirSync(`${root}/${prefix}`).sort()) {
    const path = prefix + name;
    const stats = fs.lstatSync(`${root}/${path}`, { bigint: true });
    const inode = `${stats.dev}:${stats.ino}`;
    const mode = Number(stats.mode) & 0o7777;
    if (stats.isFile())
      yield [path, { kind: "file", content: fs.readFileSync(`${root}/${path}`, "latin1"), mode, inode }];
    if (stats.isSymbolicLink()) yield [path, { kind: "symlink", text: fs.readlinkSync(`${root}/${path}`), inode }];
    if (stats.isDirectory()) {
      yield [path, { kind: "folder", mode, inode }];
      yield* entriesBelow(root, `${path}/`);
    }
  }
}

export const readSnapshot = (root: string): Snapshot => new Map(entriesBelow(root, ""));

/** Makes `root` hold `snapshot` and nothing else. */
export function writeSnapshot(root: string, snapshot: Snapshot): void {
  emptyFolder(root);
  const written = new Map<string, string>();
  for (const [name, entry] of snapshot) {
    const path = `${root}/${name}`;
    const first = written.get(entry.inode);
    if (first !== undefined) fs.linkSync(first, path);
    else if (entry.kind === "symlink") fs.symlinkSync(entry.text, path);
    else {
      if (entry.kind === "file") fs.writeFileSync(path, entry.content, "latin1");
      else fs.mkdirSync(path);
      fs.chmodSync(path, entry.mode);
    }
    written.set(entry.inode, path);
  }
}
