import { constants } from "node:fs";
import { MemoryDisk } from "../../../fuzz/disk/memory-disk.js";
import { setUp } from "../../../fuzz/engine/setup.js";

const { O_DSYNC, O_WRONLY } = constants;

/** Runs a script such as "write a new; sync a; rename a b" on a disk that holds `files`. It closes nothing. */
export function diskAfter(files, script, options) {
  const disk = new MemoryDisk(undefined, options);
  setUp(disk, { state: null, files });
  const at = (name) => (name === "." ? disk.root : `${disk.root}/${name}`);
  const open = (name, how, flags) => disk.perform(0, { name: "open", path: at(name), how, flags, mode: 0o644 });
  const write = (fd, text, position) => disk.perform(0, { name: "write", fd, bytes: Buffer.from(text), position });
  for (const [verb, name, other, offset] of script.split("; ").map((line) => line.split(" "))) {
    if (verb === "write") write(open(name, "append"), other);
    else if (verb === "put") write(open(name, "write"), other, Number(offset));
    else if (verb === "dsync") write(open(name, "write", O_WRONLY | O_DSYNC), other, Number(offset));
    else if (verb === "truncate") disk.perform(0, { name: "ftruncate", fd: open(name, "write"), size: Number(other) });
    else if (verb === "create") open(name, "truncate");
    else if (verb === "sync") disk.perform(0, { name: "fsync", fd: open(name, "read") });
    else if (verb === "datasync") disk.perform(0, { name: "fsync", fd: open(name, "read"), dataOnly: true });
    else if (verb === "syncfs") disk.syncAll();
    else if (verb === "failSync") disk.failSync(0, open(name, "read"));
    else disk.perform(0, { name: verb, path: at(name), mode: 0o755, ...(other && { to: at(other) }) });
  }
  return disk;
}

export const show = (snapshot) =>
  [...snapshot]
    .map(([path, entry]) => (entry.kind === "file" ? `${path}=${entry.content.replaceAll("\0", "0")}` : `${path}/`))
    .join(" ");
