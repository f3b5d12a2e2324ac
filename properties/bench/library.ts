/** The main figures of `holdfast/files`: beside its peers, beside bare code, and among many files. */
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { updateJson, writeAtomic, writeAtomicSync } from "../../impl/files/index.js";
import { BARE, byHand, fileAmong, fileIn, fill, increment, KIBIBYTE, PAIR, updateWithPeers } from "./files.js";
import { race, timeRow, type Places, type Row } from "./measure.js";
import type { Overlay } from "./overlay.js";

const LARGE_BYTES = 10 * 1024 * 1024;

/** As a rival. The package is loaded late, since it asks for Node 22 and other groups do not need it. */
export async function safeReplace(filePath: string): Promise<Record<string, () => unknown>> {
  const { replaceFileAtomic } = await import("@openclaw/fs-safe/atomic");
  const options = { filePath, content: KIBIBYTE, syncTempFile: true, syncParentDir: true };
  return { "fs-safe's `replaceFileAtomic`, with both syncs": async () => replaceFileAtomic(options) };
}

async function* writeRows(disk: Places["disk"]): AsyncGenerator<Row> {
  const [ours, theirs] = [fileAmong(200, disk()), fileAmong(200, disk())];
  const blocking = await race({ ours: () => writeAtomicSync(ours, KIBIBYTE), [BARE]: () => byHand(theirs) }, 300);
  yield timeRow("`writeAtomicSync` among 200 files, disk", blocking, 1.2);
  const rivals = { ours: async () => writeAtomic(ours, KIBIBYTE), ...(await safeReplace(theirs)) };
  yield timeRow("`writeAtomic` among 200 files, disk", await race(rivals, 300), 0.65);
}

export function raceUpdates(disk: Places["disk"]): Promise<{ ours: number }> {
  const [ours, theirs] = [fileIn(disk()), fileIn(disk())];
  return race({ ours: async () => updateJson(ours, increment), [PAIR]: async () => updateWithPeers(theirs) }, 300);
}

async function* updateRows(disk: Places["disk"]): AsyncGenerator<Row> {
  const { jsonStore } = await import("@openclaw/fs-safe/store");
  const [ours, store] = [
    fileIn(disk()),
    jsonStore<ReturnType<typeof increment>>({ filePath: fileIn(disk()), lock: true }),
  ];
  const rivals = {
    ours: async () => updateJson(ours, increment),
    "fs-safe's `jsonStore`, with its lock": async () => store.update(increment),
  };
  yield timeRow("`updateJson`, disk", await race(rivals, 300), 0.25);
  yield timeRow("`updateJson`, disk", await raceUpdates(disk), 0.6);
  // A process has one back end.
  const args = [join(import.meta.dirname, "without-addon.js"), disk()];
  const printed = execFileSync(process.execPath, args, { env: { ...process.env, HOLDFAST_ADDON: "0" } });
  yield timeRow("The same without the addon", JSON.parse(printed.toString()) as { ours: number }, 1);
}

export const raceFolders = (ours: string, name: string, other: string): Promise<{ ours: number }> =>
  race<"ours">({ ours: () => writeAtomicSync(ours, KIBIBYTE), [name]: () => writeAtomicSync(other, KIBIBYTE) });

async function overlayRow(overlay: Overlay): Promise<Row> {
  const among = (count: number): string => fileIn(overlay((folder) => fill(folder, count)));
  const times = await raceFolders(among(100_000), "among 200", among(200));
  return timeRow("A write among 100,000 files on an overlay", times, 1.5);
}

interface Records {
  runs: number;
  readonly records: readonly object[];
}

/** Records of short strings, numbers, lists and nested objects, as a program's state has them. */
function largeFileIn(folder: string): string {
  const record = (id: number): object => ({
    id,
    name: `record ${id}`,
    path: `/srv/projects/${(id * 7919).toString(36)}/index.ts`,
    score: (id % 1000) / 8,
    isDone: id % 3 === 0,
    tags: ["one", `tag-${id % 50}`],
    owner: { login: `user${id % 400}`, since: 1_700_000_000_000 + id },
  });
  const textOf = (length: number): string =>
    `${JSON.stringify({ runs: 0, records: Array.from({ length }, (_, id) => record(id)) }, null, 2)}\n`;
  const path = join(folder, "large.json");
  fs.writeFileSync(path, textOf(Math.ceil((LARGE_BYTES / textOf(1000).length) * 1000)));
  return path;
}

async function largeRow(disk: Places["disk"]): Promise<Row> {
  const [ours, theirs] = [largeFileIn(disk()), largeFileIn(disk())];
  const count = (state?: Records): Records => ({ records: [], ...state, runs: (state?.runs ?? 0) + 1 });
  async function plainly(): Promise<void> {
    const state = JSON.parse(await fs.promises.readFile(theirs, "utf8")) as Records;
    await fs.promises.writeFile(theirs, `${JSON.stringify(count(state), null, 2)}\n`);
  }
  const rivals = { ours: async () => updateJson(ours, count), "read, parse, stringify and write": plainly };
  return timeRow("`updateJson` of 10 MiB, disk", await race(rivals, 600), 2);
}

export async function* libraryRows({ disk, tmpfs, overlay }: Places): AsyncGenerator<Row> {
  yield* writeRows(disk);
  yield* updateRows(disk);
  const crowded = await raceFolders(fileAmong(400, tmpfs()), "an empty folder", fileIn(tmpfs()));
  yield timeRow("A write among 400 files, tmpfs", crowded, 1.2);
  if (overlay) yield await overlayRow(overlay);
  yield await largeRow(disk);
}
