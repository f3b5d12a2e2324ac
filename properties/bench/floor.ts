/** The floor under each time: the system calls of our work, made with no protocol around them. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { promisify } from "node:util";
import { asJson } from "../../impl/files/formats.js";
import { updateRequest, writeRequest } from "../../impl/files/requests.js";
import { settingsOf } from "../../impl/runtime/entry.js";
import { operationOf, type Request } from "../../impl/runtime/request.js";
import { Progress } from "../../impl/sys/driver.js";
import { perform } from "../../impl/sys/perform.js";
import type { Call } from "../../spec/syscalls.js";
import { BARE, byHand, fileAmong, fileIn, increment, KIBIBYTE, PAIR, updateWithPeers } from "./files.js";
import { safeReplace } from "./library.js";
import { race, timeRow, type Places, type Row } from "./measure.js";

type Made = readonly (readonly [call: Call, reply: unknown])[];

const SETTINGS = settingsOf();
/** The driver answers these without the system. */
const FREE: readonly string[] = ["invoke", "can", "user", "durable", "random"];
const fsync = promisify(fs.fsync);

function run(request: Request<unknown>): Made {
  const progress = new Progress(operationOf(request, () => []));
  const made: [Call, unknown][] = [];
  for (let state = progress.step(undefined); !state.done; state = progress.step(made.at(-1)?.[1])) {
    made.push([state.value, perform(state.value, SETTINGS)]);
  }
  return made.filter(([call]) => !FREE.includes(call.name) && !("recent" in call));
}

/** The calls of the second run, since the first update makes the lock file. */
const record = (prepare: () => Request<unknown>): Made => (run(prepare()), run(prepare()));

function remake([call, recorded]: Made[number]): void {
  const reply = perform(call, SETTINGS);
  if (call.name === "open" && reply !== recorded) throw new Error(`${call.path} got another descriptor`);
}

/** As an asynchronous call must, it leaves the syncs to the thread pool. */
async function replay(made: Made): Promise<void> {
  for (const one of made) {
    if (one[0].name === "fsync") await fsync(one[0].fd);
    else remake(one);
  }
}

async function lockByProgram(path: string): Promise<void> {
  const fd = fs.openSync(path, "r");
  await once(spawn("flock", ["-n", "3"], { stdio: ["ignore", "ignore", "ignore", fd] }), "exit");
  fs.closeSync(fd);
}

export async function* floorRows({ disk }: Places): AsyncGenerator<Row> {
  const [written, updated, theirs] = [fileAmong(200, disk()), fileIn(disk()), fileAmong(200, disk())];
  const [paired, replacing] = [fileIn(disk()), await safeReplace(theirs)];
  const pair = { [PAIR]: async () => updateWithPeers(paired) };
  await updateWithPeers(paired); // Whatever it keeps open must have its descriptor before we record ours.
  const write = record(() => writeRequest(written, KIBIBYTE, {}));
  const blocking = await race({ ours: () => write.forEach(remake), [BARE]: () => byHand(theirs) });
  yield timeRow("`writeAtomicSync` among 200 files, disk", blocking, 1.2);
  yield timeRow(
    "`writeAtomic` among 200 files, disk",
    await race({ ours: async () => replay(write), ...replacing }),
    0.65,
  );
  const update = record(() => updateRequest(asJson, updated, increment, {}));
  yield timeRow("`updateJson`, disk", await race({ ours: async () => replay(update), ...pair }), 0.6);
  const locking = await race({ ours: async () => lockByProgram(updated), ...pair });
  yield timeRow("The same without the addon: one start of `flock`, and nothing else", locking, 1);
}
