/** `holdfast/files` in one process, beside hand-written code and the packages that it replaces. */
import fs from "node:fs";
import { dirname, join } from "node:path";
import * as atomically from "atomically";
import lockfile from "proper-lockfile";
import writeFileAtomic from "write-file-atomic";
import { updateJson, updateJsonSync, writeAtomic, writeAtomicSync } from "../../impl/files/index.js";
import { race, timeRow, type Places, type Row } from "./measure.js";

const KIBIBYTE = Buffer.alloc(1024, "x");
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

function byHand(path: string): void {
  const fd = fs.openSync(`${path}.tmp`, "wx");
  fs.writeSync(fd, KIBIBYTE);
  fs.fsyncSync(fd);
  fs.closeSync(fd);
  fs.renameSync(`${path}.tmp`, path);
  const folder = fs.openSync(dirname(path), "r");
  fs.fsyncSync(folder);
  fs.closeSync(folder);
}

function updateWithPeersSync(path: string): void {
  const release = lockfile.lockSync(path);
  writeFileAtomic.sync(path, spell(increment(JSON.parse(fs.readFileSync(path, "utf8")))));
  release();
}

export async function updateWithPeers(path: string, options?: lockfile.LockOptions): Promise<void> {
  const release = await lockfile.lock(path, options);
  await writeFileAtomic(path, spell(increment(JSON.parse(await fs.promises.readFile(path, "utf8")))));
  await release();
}

async function* writes(folder: () => string, where: string, fsync: boolean): AsyncGenerator<Row> {
  const [a, b, c] = [fileIn(folder()), fileIn(folder()), fileIn(folder())];
  const options = { durability: fsync ? "power" : "process" } as const;
  const blocking = await race({
    ours: () => writeAtomicSync(a, KIBIBYTE, options),
    "write-file-atomic": () => writeFileAtomic.sync(b, KIBIBYTE, { fsync }),
    atomically: () => atomically.writeFileSync(c, KIBIBYTE, { fsync }),
  });
  yield timeRow(`\`writeAtomicSync\`, ${where}`, blocking, 1);
  const awaited = await race({
    ours: async () => writeAtomic(a, KIBIBYTE, options),
    "write-file-atomic": async () => writeFileAtomic(b, KIBIBYTE, { fsync }),
    atomically: async () => atomically.writeFile(c, KIBIBYTE, { fsync }),
  });
  yield timeRow(`\`writeAtomic\`, ${where}`, awaited, 1);
}

async function* updates(folder: () => string, where: string, atMost: number): AsyncGenerator<Row> {
  const [a, b] = [fileIn(folder()), fileIn(folder())];
  const peers = "proper-lockfile with write-file-atomic";
  const blocking = await race({ ours: () => updateJsonSync(a, increment), [peers]: () => updateWithPeersSync(b) });
  yield timeRow(`\`updateJsonSync\`, ${where}`, blocking, atMost);
  const awaited = await race({ ours: async () => updateJson(a, increment), [peers]: async () => updateWithPeers(b) });
  yield timeRow(`\`updateJson\`, ${where}`, awaited, atMost);
}

export async function* filesRows({ disk, tmpfs }: Places): AsyncGenerator<Row> {
  const [a, b] = [fileIn(disk()), fileIn(disk())];
  const durable = await race({ ours: () => writeAtomicSync(a, KIBIBYTE), "by hand": () => byHand(b) }, 300);
  yield timeRow("`writeAtomicSync`, disk", durable, 1.15);
  yield* writes(tmpfs, "tmpfs", true);
  yield* writes(tmpfs, "tmpfs, no syncs", false);
  yield* writes(disk, "disk, no syncs", false);
  yield* updates(disk, "disk", 1);
  yield* updates(tmpfs, "tmpfs", 0.5);
}

export async function* crowdRows(places: Places): AsyncGenerator<Row> {
  for (const [where, folder] of Object.entries(places)) {
    const [crowded, lonely] = [fileIn(folder()), fileIn(folder())];
    for (let index = 0; index < CROWD; index++) fs.writeFileSync(`${crowded}.${index}`, "");
    const times = await race({
      ours: () => writeAtomicSync(crowded, KIBIBYTE),
      "an empty folder": () => writeAtomicSync(lonely, KIBIBYTE),
    });
    yield timeRow(`A write among 100,000 files, ${where}`, times, 1.5);
  }
}
