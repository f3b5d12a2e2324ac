/** What two mechanisms of `holdfast/files` gain: group commit, and the subfolder in which a large folder stages. */
import { updateJson } from "../../impl/files/index.js";
import { fileAmong, fileIn, increment, PAIR, updateWithPeers } from "./files.js";
import { raceFolders } from "./library.js";
import { race, timeRow, type Places, type Row } from "./measure.js";

const BURST = 100;

export async function* mechanismRows({ disk }: Places): AsyncGenerator<Row> {
  const [ours, theirs] = [fileIn(disk()), fileIn(disk())];
  const burst = await race({
    ours: async () => Promise.all(Array.from({ length: BURST }, () => updateJson(ours, increment))),
    async [`${PAIR}, in turn`]() {
      for (let left = BURST; left > 0; left--) await updateWithPeers(theirs);
    },
  });
  yield timeRow("100 `updateJson` at once, one file, disk", burst as { ours: number }, 0.1);
  const crowded = await raceFolders(fileAmong(100_000, disk()), "an empty folder", fileIn(disk()));
  yield timeRow("A write among 100,000 files, disk", crowded, 1.5);
}
