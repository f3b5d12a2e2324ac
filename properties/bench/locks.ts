/** Locks between processes. */
import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import lockfile from "proper-lockfile";
import { withLock } from "../../impl/files/index.js";
import { fileIn, PAIR, PROMPT_RETRIES, type Counter } from "./files.js";
import { duration, median, timeRow, type Places, type Row } from "./measure.js";

/** `unlined` is holdfast with the addon, but without the line of waiters. */
type Library = "ours" | "unlined" | "peers";
const ROUNDS = 3;
const ROUND_SECONDS = 1.5;

async function contender(...args: [Library, ...string[]]): Promise<ChildProcess> {
  const child = fork(join(import.meta.dirname, "contender.js"), args);
  await once(child, "message");
  return child;
}

export async function contend(
  library: Library,
  path: string,
  job = "update",
): Promise<{ rate: number; slowestMs: number }> {
  const children = await Promise.all([1, 2, 3, 4].map(() => contender(library, job, path, String(ROUND_SECONDS))));
  const began = performance.now();
  const answers = await Promise.all(children.map((child) => (child.send("go"), once(child, "message"))));
  const reports = answers.map(([answer]) => answer) as { updates: number; slowestMs: number }[];
  const updates = reports.reduce((sum, report) => sum + report.updates, 0);
  const rate = (updates * 1000) / (performance.now() - began);
  const { count } = JSON.parse(readFileSync(path, "utf8")) as Counter;
  if (count !== updates) throw new Error(`${library}: ${updates} updates were acknowledged, and the file has ${count}`);
  return { rate, slowestMs: Math.max(...reports.map(({ slowestMs }) => slowestMs)) };
}

async function takeOver(library: Library, path: string): Promise<number> {
  const holder = await contender(library, "hold", path);
  const began = performance.now();
  holder.kill("SIGKILL");
  if (library === "ours") await withLock(path, () => undefined);
  else await lockfile.lock(path, PROMPT_RETRIES).then((release) => release());
  return performance.now() - began;
}

/** Four processes update one file as fast as they can: the time of an update, and the slowest that any one took. */
export async function* contentionRows(where: string, folder: () => string): AsyncGenerator<Row> {
  const rounds: Record<"ours" | "peers", Awaited<ReturnType<typeof contend>>[]> = { ours: [], peers: [] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const library of ["ours", "peers"] as const) rounds[library].push(await contend(library, fileIn(folder())));
  }
  const each = (library: "ours" | "peers"): number => 1000 / median(rounds[library].map(({ rate }) => rate));
  const slowest = (library: "ours" | "peers"): number => median(rounds[library].map(({ slowestMs }) => slowestMs));
  yield timeRow(`Four processes updating one file, ${where}`, { ours: each("ours"), [PAIR]: each("peers") });
  yield timeRow(`The slowest of those updates, ${where}`, { ours: slowest("ours"), [PAIR]: slowest("peers") }, 1);
}

async function lineRow(work: string, job: string, places: Places): Promise<Row> {
  const slowest = { ours: [] as number[], unlined: [] as number[] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const library of ["ours", "unlined"] as const) {
      slowest[library].push((await contend(library, fileIn(places.disk()), job)).slowestMs);
    }
  }
  return timeRow(work, { ours: median(slowest.ours), "without the line of waiters": median(slowest.unlined) }, 0.5);
}

export async function* lockRows(places: Places): AsyncGenerator<Row> {
  const [ours, peers] = [await takeOver("ours", fileIn(places.disk())), await takeOver("peers", fileIn(places.disk()))];
  yield await lineRow("The slowest wait for a section among four processes", "section", places);
  yield await lineRow("The slowest update among four processes, disk", "update", places);
  yield {
    work: "Getting a killed holder's lock",
    ours: duration(ours),
    beside: `proper-lockfile: ${duration(peers)}`,
    ratio: peers / ours,
    target: { atLeast: 200 },
  };
}
