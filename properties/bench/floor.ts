/** The floor under each time: the system calls of our work, made with no protocol around them. */
import fs from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import * as atomically from "atomically";
import { asJson } from "../../impl/files/formats.js";
import { updateRequest, writeRequest } from "../../impl/files/requests.js";
import { settingsOf } from "../../impl/runtime/entry.js";
import { operationOf, type Request } from "../../impl/runtime/request.js";
import { Progress } from "../../impl/sys/driver.js";
import { perform } from "../../impl/sys/perform.js";
import type { Call } from "../../spec/syscalls.js";
import {
  BURST_OF_PEER,
  burstOfPeer,
  byHand,
  fileIn,
  filesIn,
  increment,
  KIBIBYTE,
  PAIR,
  updateWithPeersSync,
} from "./files.js";
import { contend } from "./locks.js";
import { median, race, timeRow, type Places, type Row } from "./measure.js";

const SETTINGS = settingsOf();
/** The driver answers these without the system. */
const FREE: readonly string[] = ["invoke", "can", "user", "durable", "random"];

function record(request: Request<unknown>): [call: Call, reply: unknown][] {
  const progress = new Progress(operationOf(request, () => []));
  const made: [Call, unknown][] = [];
  for (let state = progress.step(undefined); !state.done; state = progress.step(made.at(-1)?.[1])) {
    made.push([state.value, perform(state.value, SETTINGS)]);
  }
  return made.filter(([{ name }]) => !FREE.includes(name));
}

/** Records the calls of one operation, and makes them again. With `untilUnlocked`, the sync of the folder is left out. */
function replayOf(prepare: () => Request<unknown>, untilUnlocked = false): () => void {
  // The first update makes the lock file, which no later one does.
  record(prepare());
  const made = record(prepare());
  if (untilUnlocked) made.length = made.findLastIndex(([call]) => call.name === "open" && call.how === "folder");
  return () => {
    for (const [call, recorded] of made) {
      const reply = perform(call, SETTINGS);
      if (call.name === "open" && reply !== recorded) throw new Error(`${call.path} got another descriptor`);
    }
  };
}

const [fsync, rename] = [promisify(fs.fsync), promisify(fs.rename)];

/** The least that makes a burst durable: a bare replace of each file, and one sync of their folder. */
function bareBurst(paths: readonly string[]): () => Promise<void> {
  async function replace(path: string): Promise<void> {
    const fd = fs.openSync(`${path}.tmp`, "wx");
    fs.writeSync(fd, KIBIBYTE);
    await fsync(fd);
    fs.closeSync(fd);
    await rename(`${path}.tmp`, path);
  }
  return async () => {
    await Promise.all(paths.map(replace));
    const folder = fs.openSync(dirname(paths[0] as string), "r");
    await fsync(folder);
    fs.closeSync(folder);
  };
}

/** However many processes there are, the calls under the lock are made one update at a time. */
async function contentionRow(disk: Places["disk"]): Promise<Row> {
  const rounds: [ours: number, peers: number][] = [];
  for (let round = 0; round < 3; round++) {
    const path = fileIn(disk());
    const { ours } = await race({ ours: replayOf(() => updateRequest(asJson, path, increment, {}), true) }, 50);
    rounds.push([ours, 1000 / (await contend("peers", fileIn(disk()))).rate]);
  }
  const times = { ours: median(rounds.map(([ms]) => ms)), [PAIR]: median(rounds.map(([, ms]) => ms)) };
  return timeRow("Four processes updating one file, disk", times);
}

export async function* floorRows({ disk, tmpfs }: Places): AsyncGenerator<Row> {
  const burst = await race({ ours: bareBurst(filesIn(disk())), [BURST_OF_PEER]: burstOfPeer(disk()) });
  yield timeRow("100 `writeAtomic` at once, one folder, disk", burst);
  const writing = (path: string): (() => void) => replayOf(() => writeRequest(path, KIBIBYTE, {}));
  const [bare, peer] = [fileIn(disk()), fileIn(tmpfs())];
  const onDisk = await race({ ours: writing(fileIn(disk())), "a bare durable replace": () => byHand(bare) });
  yield timeRow("`writeAtomicSync`, disk", onDisk, 1.1);
  const inMemory = await race({
    ours: writing(fileIn(tmpfs())),
    atomically: () => atomically.writeFileSync(peer, KIBIBYTE),
  });
  yield timeRow("`writeAtomicSync`, tmpfs", inMemory);
  for (const [where, folder] of Object.entries({ disk, tmpfs })) {
    const [ours, theirs] = [fileIn(folder()), fileIn(folder())];
    const updating = replayOf(() => updateRequest(asJson, ours, increment, {}));
    const times = await race({ ours: updating, [PAIR]: () => updateWithPeersSync(theirs) });
    yield timeRow(`\`updateJsonSync\`, ${where}`, times, where === "disk" ? 1 : undefined);
  }
  yield await contentionRow(disk);
}
