/** What the benchmarks of `holdfast/files` share: their files, hand-written code and the packages that it replaces. */
import fs from "node:fs";
import { dirname, join } from "node:path";
import lockfile from "proper-lockfile";
import writeFileAtomic from "write-file-atomic";

export const KIBIBYTE = Buffer.alloc(1024, "x");
export const BARE = "a bare durable replace";
export const PAIR = "proper-lockfile with write-file-atomic";

/** proper-lockfile does not retry by default. These pauses are as short as our own. */
export const PROMPT_RETRIES = { retries: { forever: true, factor: 1, minTimeout: 1, maxTimeout: 4, randomize: true } };

export interface Counter {
  readonly count: number;
  readonly padding: string;
}

const spell = (counter: Counter): string => `${JSON.stringify(counter, null, 2)}\n`;
export const increment = (counter?: Counter): Counter => ({
  padding: "x".repeat(990),
  count: (counter?.count ?? -1) + 1,
});

export function fileIn(folder: string): string {
  const path = join(folder, "file.json");
  fs.writeFileSync(path, spell(increment()));
  return path;
}

/** The files are empty, since only their names cost anything. */
export function fill(folder: string, count: number): void {
  for (let index = 0; index < count; index++) fs.writeFileSync(join(folder, `file-${index}.json`), "");
}

export function fileAmong(count: number, folder: string): string {
  fill(folder, count);
  return fileIn(folder);
}

export function byHand(path: string): void {
  const fd = fs.openSync(`${path}.tmp`, "wx");
  fs.writeSync(fd, KIBIBYTE);
  fs.fsyncSync(fd);
  fs.closeSync(fd);
  fs.renameSync(`${path}.tmp`, path);
  const folder = fs.openSync(dirname(path), "r");
  fs.fsyncSync(folder);
  fs.closeSync(folder);
}

export async function updateWithPeers(path: string): Promise<void> {
  const release = await lockfile.lock(path);
  await writeFileAtomic(path, spell(increment(JSON.parse(await fs.promises.readFile(path, "utf8")))));
  await release();
}
