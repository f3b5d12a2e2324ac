/** A process of the lock benchmarks. It says when it is ready, and begins when it is told to. */
import { once } from "node:events";
import { copyFileSync } from "node:fs";
import { createRequire } from "node:module";
import lockfile from "proper-lockfile";
import { updateJson, withLock } from "../../impl/files/index.js";
import { loadAddon, type Addon } from "../../impl/sys/addon.js";
import { increment } from "./files.js";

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
  // A first call loads code, which would pass for the slowest wait.
  const own = `${path}.${process.pid}`;
  copyFileSync(path, own);
  await updateJson(own, increment);
  process.send?.("ready");
  await once(process, "message");
  const end = performance.now() + Number(seconds) * 1000;
  let updates = 0;
  let slowestMs = 0;
  for (let began = performance.now(); began < end; began = performance.now(), updates++) {
    await updateJson(path, increment);
    slowestMs = Math.max(slowestMs, performance.now() - began);
  }
  process.send?.({ updates, slowestMs }, () => process.disconnect());
}

/** Holds the lock for a millisecond of work at a time, and comes straight back. */
async function takeTurns(): Promise<void> {
  await withLock(`${path}.${process.pid}`, () => undefined);
  process.send?.("ready");
  await once(process, "message");
  const end = performance.now() + Number(seconds) * 1000;
  let slowestMs = 0;
  for (let began = performance.now(); began < end; began = performance.now()) {
    await withLock(path, () => {
      const entered = performance.now();
      slowestMs = Math.max(slowestMs, entered - began);
      while (performance.now() < entered + 1);
    });
  }
  process.send?.({ updates: 0, slowestMs }, () => process.disconnect());
}

async function holdForEver(): Promise<void> {
  process.send?.("ready");
  await once(process, "message");
}

if (job === "update") await update();
else if (job === "section") await takeTurns();
else if (library === "ours") await withLock(path, holdForEver);
else await lockfile.lock(path).then(holdForEver);
