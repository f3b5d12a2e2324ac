/** Locks between processes. */
import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import lockfile from "proper-lockfile";
import { withLock } from "../../impl/files/index.js";
import { fileIn, PROMPT_RETRIES, type Counter } from "./files.js";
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

/** Four processes do `job` as fast as they can. Returns the longest that any one call took, in milliseconds. */
async function contend(library: Library, path: string, job: string): Promise<number> {
  const children = await Promise.all([1, 2, 3, 4].map(() => contender(library, job, path, String(ROUND_SECONDS))));
  const answers = await Promise.all(children.map((child) => (child.send("go"), once(child, "message"))));
  const reports = answers.map(([answer]) => answer) as { updates: number; slowestMs: number }[];
  const updates = reports.reduce((sum, report) => sum + report.updates, 0);
  const { count } = JSON.parse(readFileSync(path, "utf8")) as Counter;
  if (count !== updates) throw new Error(`${library}: ${updates} updates were acknowledged, and the file has ${count}`);
  return Math.max(...reports.map(({ slowestMs }) => slowestMs));
}

async function takeOver(library: Library, path: string): Promise<number> {
  const holder = await contender(library, "hold", path);
  const began = performance.now();
  holder.kill("SIGKILL");
  if (library === "ours") await withLock(path, () => undefined);
  else await lockfile.lock(path, PROMPT_RETRIES).then((release) => release());
  return performance.now() - began;
}

async function lineRow(work: string, job: string, places: Places): Promise<Row> {
  const slowest = { ours: [] as number[], unlined: [] as number[] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const library of ["ours", "unlined"] as const) {
      slowest[library].push(await contend(library, fileIn(places.disk()), job));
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
