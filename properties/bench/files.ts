/** `holdfast/files` in one process, beside hand-written code and the packages that it replaces. */
import fs from "node:fs";
import { dirname, join } from "node:path";
import * as atomically from "atomically";
import lockfile from "proper-lockfile";
import writeFileAtomic from "write-file-atomic";
import { updateJson, writeAtomic, writeAtomicSync } from "../../impl/files/index.js";
import { race, timeRow, type Places, type Row } from "./measure.js";

export const KIBIBYTE = Buffer.alloc(1024, "x");
export const PAIR = "proper-lockfile with write-file-atomic";
export const BURST_OF_PEER = "write-file-atomic, at once";
export const BURST = [...Array(100).keys()];
const CROWD = 100_000;

/** proper-lockfile does not retry by default. These pauses are as short as our own. */
export const PROMPT_RETRIES = { retries: { forever: true, factor: 1, minTimeout: 1, maxTimeout: 4, randomize: true } };

export interface Counter {
  readonly count: number;
  readonly padding: string;
}

export const spell = (counter: Counter): string => `${JSON.stringify(counter, null, 2)}\n`;
export const increment = (counter?: Counter): Counter => ({
  padding: "x".repeat(990),
  count: (counter?.count ?? -1) + 1,
});

export function fileIn(folder: string): string {
  const path = join(folder, "file.json");
  fs.writeFileSync(path, spell(increment()));
  return path;
}

export function filesIn(folder: string): string[] {
  const paths = BURST.map((index) => join(folder, `file-${index}.json`));
  for (const path of paths) fs.writeFileSync(path, KIBIBYTE);
  return paths;
}

export function burstOfPeer(folder: string): () => Promise<unknown> {
  const paths = filesIn(folder);
  return async () => Promise.all(paths.map((path) => writeFileAtomic(path, KIBIBYTE)));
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

export function updateWithPeersSync(path: string): void {
  const release = lockfile.lockSync(path);
  writeFileAtomic.sync(path, spell(increment(JSON.parse(fs.readFileSync(path, "utf8")))));
  release();
}

export async function updateWithPeers(path: string, options?: lockfile.LockOptions): Promise<void> {
  const release = await lockfile.lock(path, options);
  await writeFileAtomic(path, spell(increment(JSON.parse(await fs.promises.readFile(path, "utf8")))));
  await release();
}

/** Times one kind of write beside both peers. */
export function raceWrites(folder: () => string, form: "sync" | "async", fsync: boolean): Promise<{ ours: number }> {
  const [a, b, c] = [fileIn(folder()), fileIn(folder()), fileIn(folder())];
  const options = { durability: fsync ? "power" : "process" } as const;
  return form === "sync"
    ? race({
        ours: () => writeAtomicSync(a, KIBIBYTE, options),
        "write-file-atomic": () => writeFileAtomic.sync(b, KIBIBYTE, { fsync }),
        atomically: () => atomically.writeFileSync(c, KIBIBYTE, { fsync }),
      })
    : race({
        ours: async () => writeAtomic(a, KIBIBYTE, options),
        "write-file-atomic": async () => writeFileAtomic(b, KIBIBYTE, { fsync }),
        atomically: async () => atomically.writeFile(c, KIBIBYTE, { fsync }),
      });
}

export async function* filesRows(places: Places): AsyncGenerator<Row> {
  yield timeRow("`writeAtomic`, tmpfs", await raceWrites(places.tmpfs, "async", true), 1);
  for (const [where, folder] of Object.entries({ disk: places.disk, tmpfs: places.tmpfs })) {
    yield timeRow(`\`writeAtomicSync\`, ${where}, no syncs`, await raceWrites(folder, "sync", false), 1);
    yield timeRow(`\`writeAtomic\`, ${where}, no syncs`, await raceWrites(folder, "async", false), 1);
    const [a, b] = [fileIn(folder()), fileIn(folder())];
    const times = await race({ ours: async () => updateJson(a, increment), [PAIR]: async () => updateWithPeers(b) });
    yield timeRow(`\`updateJson\`, ${where}`, times, 1);
  }
}

export async function* crowdRows(places: Places): AsyncGenerator<Row> {
  for (const [where, folder] of Object.entries({ disk: places.disk, tmpfs: places.tmpfs })) {
    const [crowded, lonely] = [fileIn(folder()), fileIn(folder())];
    for (let index = 0; index < CROWD; index++) fs.writeFileSync(`${crowded}.${index}`, "");
    const times = await race({
      ours: () => writeAtomicSync(crowded, KIBIBYTE),
      "an empty folder": () => writeAtomicSync(lonely, KIBIBYTE),
    });
    yield timeRow(`A write among 100,000 files, ${where}`, times, 1.5);
  }
}
