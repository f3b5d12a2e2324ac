/** Measures the rows of `library.ts` on this process's back end, and prints them as JSON. */
import { mkdtempSync } from "node:fs";
import { updateJson, updateJsonSync, writeAtomic, writeAtomicSync } from "../../impl/files/index.js";
import { startUpRows } from "./commands.js";
import {
  BURST,
  BURST_OF_PEER,
  burstOfPeer,
  byHand,
  fileIn,
  filesIn,
  increment,
  KIBIBYTE,
  PAIR,
  raceWrites,
  updateWithPeers,
  updateWithPeersSync,
} from "./files.js";
import { contentionRows } from "./locks.js";
import { race, timeRow, type Places, type Row } from "./measure.js";

async function* writeRows({ disk, tmpfs }: Places): AsyncGenerator<Row> {
  const ours = filesIn(disk());
  const burst = await race({
    ours: async () => Promise.all(ours.map((path) => writeAtomic(path, KIBIBYTE))),
    [BURST_OF_PEER]: burstOfPeer(disk()),
  });
  yield timeRow("100 `writeAtomic` at once, one folder, disk", burst);
  const [a, b] = [fileIn(disk()), fileIn(disk())];
  const durable = await race({ ours: () => writeAtomicSync(a, KIBIBYTE), "a bare durable replace": () => byHand(b) });
  yield timeRow("`writeAtomicSync`, disk", durable, 1.1);
  yield timeRow("`writeAtomicSync`, tmpfs", await raceWrites(tmpfs, "sync", true));
}

async function* updateRows(places: Places): AsyncGenerator<Row> {
  const [ours, theirs] = [fileIn(places.disk()), fileIn(places.disk())];
  const burst = await race({
    ours: async () => Promise.all(BURST.map(() => updateJson(ours, increment))),
    async [`${PAIR}, in turn`]() {
      for (let left = BURST.length; left > 0; left--) await updateWithPeers(theirs);
    },
  });
  yield timeRow("100 `updateJson` at once, one file, disk", burst as { ours: number }, 0.1);
  for (const [where, folder] of Object.entries({ disk: places.disk, tmpfs: places.tmpfs })) {
    const [a, b] = [fileIn(folder()), fileIn(folder())];
    const times = await race({ ours: () => updateJsonSync(a, increment), [PAIR]: () => updateWithPeersSync(b) });
    yield timeRow(`\`updateJsonSync\`, ${where}`, times, where === "disk" ? 1 : undefined);
  }
}

const [disk, tmpfs] = process.argv.slice(2);
const places = { disk: () => mkdtempSync(`${disk}/`), tmpfs: () => mkdtempSync(`${tmpfs}/`) };
const rows: Row[] = [];
for (const source of [
  writeRows(places),
  updateRows(places),
  contentionRows("disk", places.disk),
  startUpRows(places),
]) {
  for await (const row of source) rows.push(row);
}
console.log(JSON.stringify(rows));
