/** The floor under a single call: its own system calls, recorded once and made again with no protocol around them. */
import * as atomically from "atomically";
import { asJson } from "../../impl/files/formats.js";
import { updateRequest, writeRequest } from "../../impl/files/requests.js";
import { settingsOf } from "../../impl/io/options.js";
import { perform } from "../../impl/io/perform.js";
import { Progress, type Request } from "../../impl/io/request.js";
import type { Call } from "../../spec/syscalls.js";
import { byHand, fileIn, increment, KIBIBYTE, PAIR, updateWithPeersSync } from "./files.js";
import { race, timeRow, type Places, type Row } from "./measure.js";

const SETTINGS = settingsOf();
/** The driver answers these without the system. */
const FREE: readonly string[] = ["invoke", "can", "durable", "random"];

function record(request: Request<unknown>): [call: Call, reply: unknown][] {
  const progress = new Progress(request, () => []);
  const made: [Call, unknown][] = [];
  for (let state = progress.step(undefined); !state.done; state = progress.step(made.at(-1)?.[1])) {
    made.push([state.value, perform(state.value, SETTINGS)]);
  }
  return made.filter(([{ name }]) => !FREE.includes(name));
}

function replayOf(prepare: () => Request<unknown>): () => void {
  // The first update makes the lock file, which no later one does.
  record(prepare());
  const made = record(prepare());
  return () => {
    for (const [call, recorded] of made) {
      const reply = perform(call, SETTINGS);
      if (call.name === "open" && reply !== recorded) throw new Error(`${call.path} got another descriptor`);
    }
  };
}

export async function* floorRows({ disk, tmpfs }: Places): AsyncGenerator<Row> {
  const writing = (path: string): (() => void) => replayOf(() => writeRequest(path, KIBIBYTE, {}));
  const [bare, peer] = [fileIn(disk()), fileIn(tmpfs())];
  const onDisk = await race({ ours: writing(fileIn(disk())), "a bare durable replace": () => byHand(bare) });
  yield timeRow("`writeAtomicSync`, disk", onDisk, 1.1);
  const inMemory = await race({
    ours: writing(fileIn(tmpfs())),
    atomically: () => atomically.writeFileSync(peer, KIBIBYTE),
  });
  yield timeRow("`writeAtomicSync`, tmpfs", inMemory, 1);
  for (const [where, folder] of Object.entries({ disk, tmpfs })) {
    const [ours, theirs] = [fileIn(folder()), fileIn(folder())];
    const updating = replayOf(() => updateRequest(asJson, ours, increment, {}));
    const times = await race({ ours: updating, [PAIR]: () => updateWithPeersSync(theirs) });
    yield timeRow(`\`updateJsonSync\`, ${where}`, times, 1);
  }
}
