/** Reads the scratch folder, and tells two of its states apart. */
import { createHash, hash } from "node:crypto";
import type { Snapshot } from "../../disk/disk.js";
import { readSnapshot } from "../../disk/folder.js";
import type { Files } from "../stage/stage.js";
import { lstat } from "../tracing/targets.js";

export function readFiles(root: string): Files {
  const snapshot = readSnapshot(root);
  const times = Array.from(
    snapshot,
    ([path, { inode }]) => [inode, Number(lstat(`${root}/${path}`)?.mtimeMs ?? 0)] as const,
  );
  return { snapshot, mtimesMs: new Map(times) };
}

/** Digests the states of one folder. Most files are the same from one state to the next, and are hashed once. */
export class Digester {
  /** Whether some file has held the path of the folder, so that its states mean nothing in another. */
  sawRoot = false;
  readonly #root: string;
  readonly #last = new Map<string, { readonly data: string; readonly digest: string }>();

  constructor(root: string) {
    this.#root = root;
  }

  /** Equal for two states with the same `summary`, names, hard links, modes and contents. */
  digest(summary: string, snapshot: Snapshot): string {
    const firstNames = new Map<string, string>();
    const whole = createHash("sha1").update(summary);
    this.sawRoot ||= summary.includes(this.#root);
    for (const [path, entry] of [...snapshot].sort(([one], [other]) => (one < other ? -1 : 1))) {
      const first = firstNames.get(entry.inode) ?? path;
      firstNames.set(entry.inode, first);
      const data = entry.kind === "file" ? entry.content : entry.kind === "symlink" ? entry.text : "";
      const mode = entry.kind === "symlink" ? 0 : entry.mode;
      whole.update([path, entry.kind, first, mode, this.#digestOf(entry.inode, data), ""].join("\0"));
    }
    return whole.digest("base64");
  }

  #digestOf(inode: string, data: string): string {
    const last = this.#last.get(inode);
    if (last?.data === data) return last.digest;
    this.sawRoot ||= data.includes(this.#root);
    const digest = hash("sha1", data, "base64");
    this.#last.set(inode, { data, digest });
    return digest;
  }
}

/** A judge may ask which of two files is newer, as `make` does. */
export function byAge({ snapshot, mtimesMs }: Files): string {
  const times = Array.from(snapshot.values(), ({ kind, inode }) => (kind === "file" ? (mtimesMs.get(inode) ?? 0) : 0));
  return [...times.keys()].sort((one, other) => (times[one] ?? 0) - (times[other] ?? 0)).join();
}
