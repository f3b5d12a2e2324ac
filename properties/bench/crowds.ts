/** Calls on one id among many others, beside the same among few. */
import { readdirSync } from "node:fs";
import { clearSync, consumeSync, postSync, pruneSync } from "../../impl/mailbox/index.js";
import { invalidateSync } from "../../impl/sentinel/index.js";
import { median, race, timeRow, type Places, type Row } from "./measure.js";
import { addNotes } from "./wide/mailbox.js";
import type { Site } from "./wide/scene.js";
import { addNames } from "./wide/sentinel.js";

const TARGET = 1.5;
const ROUNDS = 101;

function filled({ disk }: Places, fill: (site: Site) => void, size: number): string {
  const folder = disk();
  fill({ folder, size });
  return folder;
}

/** The median time of `work` in each folder, in turns. Each call uses up what `prepare` has made, which is not timed. */
function racePrepared(
  folders: readonly string[],
  prepare: (folder: string) => unknown,
  work: (folder: string) => unknown,
): number[] {
  const times = folders.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, folder] of folders.entries()) {
      prepare(folder);
      const start = performance.now();
      work(folder);
      times[index]?.push(performance.now() - start);
    }
  }
  return times.map(median);
}

function post(home: string): string {
  const result = postSync(home, "job", "x".repeat(1024));
  return result.posted ? result.sha : "";
}

export async function* idRows(places: Places): AsyncGenerator<Row> {
  const homes = [5000, 50].map((size) => filled(places, addNotes, size));
  const mailboxRow = (work: string, [ours = NaN, few = NaN]: number[]): Row =>
    timeRow(`Mailbox ${work} among 5,000 notes`, { ours, "among 50": few }, TARGET);
  yield mailboxRow(
    "`clear`",
    racePrepared(homes, post, (home) => clearSync(home, "job")),
  );
  const consume = (home: string): unknown => consumeSync(home, "job", post(home));
  yield mailboxRow(
    "`prune` of one id",
    racePrepared(homes, consume, (home) => pruneSync(home, { id: "job" })),
  );

  const [many, few] = [filled(places, addNames, 100_000), filled(places, addNames, 10)];
  const { ours, ...beside } = await race({
    ours: () => invalidateSync(many, "key"),
    few: () => invalidateSync(few, "key"),
    floor: () => [invalidateSync(few, "key"), readdirSync(many)],
  });
  const work = "Sentinel `invalidate` among 100,000 names";
  yield timeRow(work, { ours, "among 10": beside.few }, TARGET);
  yield timeRow(work, { ours, "its floor, that and a bare `readdirSync`": beside.floor });
}
