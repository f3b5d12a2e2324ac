/**
 * Sets a write, two updates and a shell's `>>` on one file, as real processes on every mix of back ends, and holds what
 * is left to FILES-6 and FILES-11.
 */
import { spawn, type ChildProcessByStdio } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { makeScratch } from "../../fuzz/disk/folder.js";
import { withLock } from "../../impl/files/index.js";

const WRITER = fileURLToPath(import.meta.url.replace(/s(\.\w+)$/, "$1"));
const APPENDER = `i=0; until [ -e "$0.stop" ]; do i=$((i+1)); echo "$1 $i" >> "$0" && echo "$1 $i"; sleep 0.005; done`;

/** Whether the writer, and each of the two updaters, has the addon. */
type Mix = readonly [writer: boolean, one: boolean, other: boolean];
const MIXES: readonly Mix[] = [true, false].flatMap((writer): Mix[] => [
  [writer, true, true],
  [writer, true, false],
  [writer, false, false],
]);

export interface MixReport {
  writes: number;
  updates: number;
  /** The appended lines that are promised, and how many of those are only in a conflict file. */
  appends: number;
  inConflicts: number;
  readonly losses: string[];
}

class Party {
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #closed: Promise<unknown[]>;
  readonly started: Promise<unknown>;
  #said = "";

  constructor(command: string, args: string[], hasAddon = true) {
    const env = { ...process.env, HOLDFAST_ADDON: hasAddon ? "1" : "0" };
    this.#child = spawn(command, args, { env, stdio: ["pipe", "pipe", "inherit"] });
    this.#closed = once(this.#child, "close");
    this.#child.stdout.on("data", (chunk) => (this.#said += String(chunk)));
    this.started = Promise.race([once(this.#child.stdout, "data"), this.#closed]);
  }

  /** Gives what it has acknowledged. */
  async end(how: "ask" | "kill" = "ask"): Promise<string[]> {
    if (how === "kill") this.#child.kill("SIGKILL");
    else this.#child.stdin.end();
    const [status] = await this.#closed;
    if (status) throw new Error(`a process failed with the status ${String(status)}`);
    return this.#said.split("\n").slice(0, -1);
  }
}

async function playMix([writer, ...updaters]: Mix, folder: string, phaseMs: number, report: MixReport): Promise<void> {
  const path = join(folder, "file");
  const node = (hasAddon: boolean, role: string, name = ""): Party =>
    new Party(process.execPath, [WRITER, role, path, name], hasAddon);
  const shell = async (word: string, during: () => Promise<unknown>): Promise<string[]> => {
    const party = new Party("sh", ["-c", APPENDER, path, word]);
    await during().finally(() => writeFileSync(`${path}.stop`, ""));
    return party.end().finally(() => rmSync(`${path}.stop`));
  };
  writeFileSync(path, "write 0\n");
  const parties = [node(writer, "write"), ...updaters.map((hasAddon, index) => node(hasAddon, "update", `${index}`))];
  const [writing, doomed, lasting] = parties as [Party, Party, Party];
  let writes: string[] = [];
  // A write may replace these lines, as it may anything. Those that follow the last write are promised.
  await shell("early", async () => {
    await Promise.all(parties.map(({ started }) => started));
    await pause(phaseMs);
    writes = await writing.end();
  });
  const updates: string[] = [];
  const appends = await shell("late", async () => {
    await pause(phaseMs / 2);
    updates.push(...(await doomed.end("kill")));
    await pause(phaseMs / 2);
    updates.push(...(await lasting.end()));
  });
  await withLock(path, () => undefined);

  const linesOf = (name: string): string[] => readFileSync(join(folder, name), "utf8").split("\n");
  const [head, ...live] = linesOf("file");
  const aside = readdirSync(folder).flatMap((name) => (name.includes(".conflict-") ? linesOf(name) : []));
  const lose = (what: string): void => void report.losses.push(`${what} (addon: ${[writer, ...updaters].join(", ")})`);
  const pairs = (lines: string[]): string[][] => lines.map((line) => line.split(","));
  for (const [written, read] of pairs(writes)) if (read !== written) lose(`"${written}" was undone to "${read}"`);
  const last = pairs(writes).at(-1)?.[0];
  if (head !== last) lose(`the file is built on "${head}", and not on "${last}"`);
  for (const [line = "", base] of pairs(updates)) if (base === last && !live.includes(line)) lose(`"${line}" is gone`);
  // Without an exchange, a save in the last instant can be overwritten.
  const promised = updaters.every(Boolean) ? appends : [];
  const displaced = promised.filter((line) => !live.includes(line));
  for (const line of displaced) if (!aside.includes(line)) lose(`"${line}" is in no file`);
  report.writes += writes.length;
  report.updates += updates.length;
  report.appends += promised.length;
  report.inConflicts += displaced.length;
}

/** Each mix runs for twice `phaseMs`. */
export async function mixWriters(phaseMs: number): Promise<MixReport> {
  const report: MixReport = { writes: 0, updates: 0, appends: 0, inConflicts: 0, losses: [] };
  for (const mix of MIXES) {
    const folder = makeScratch();
    await playMix(mix, folder, phaseMs, report).finally(() => rmSync(folder, { recursive: true, force: true }));
  }
  return report;
}
