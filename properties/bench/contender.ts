/** A process of the lock benchmarks. It says when it is ready, and begins when it is told to. */
import { once } from "node:events";
import { createRequire } from "node:module";
import lockfile from "proper-lockfile";
import { updateJson, withLock } from "../../impl/files/index.js";
import { loadAddon, type Addon } from "../../impl/sys/addon.js";
import { increment, PROMPT_RETRIES, updateWithPeers } from "./files.js";

const [library, job, path = "", seconds] = process.argv.slice(2);

/** The addon, less the call with which a waiter joins the line. */
function withoutLine(): Addon {
  const koffi = createRequire(import.meta.url)("koffi") as Addon;
  const func: ReturnType<Addon["load"]>["func"] = (signature) =>
    signature === "int fcntl(int, int, void *)" ? () => -1 : koffi.load(null).func(signature);
  return { load: () => ({ func }), errno: () => koffi.errno() };
}

if (library === "unlined") loadAddon(withoutLine);

async function update(): Promise<void> {
  process.send?.("ready");
  await once(process, "message");
  const end = performance.now() + Number(seconds) * 1000;
  let updates = 0;
  let slowestMs = 0;
  for (let began = performance.now(); began < end; began = performance.now(), updates++) {
    await (library !== "peers" ? updateJson(path, increment) : updateWithPeers(path, PROMPT_RETRIES));
    slowestMs = Math.max(slowestMs, performance.now() - began);
  }
  process.send?.({ updates, slowestMs }, () => process.disconnect());
}

async function holdForEver(): Promise<void> {
  process.send?.("ready");
  await once(process, "message");
}

if (job === "update") await update();
else if (library === "ours") await withLock(path, holdForEver);
else await lockfile.lock(path).then(holdForEver);
