/** holdfast's own share of the closing commands, done without starting a process. That is some twenty times quicker. */
import { fstatSync } from "node:fs";
import { loadAddon } from "../../impl/sys/addon.js";
import { perform } from "../../impl/sys/perform.js";
import { BACK_ENDS } from "../../spec/back-ends.js";
import type { Call, Op } from "../../spec/syscalls.js";
import { Inconclusive } from "../base/errors.js";
import { hasEnded } from "../engine/front-end.js";
import { GeneratorProcess } from "../engine/generator.js";
import type { CommandAnswer } from "./answer.js";

/** No power cut follows. */
const SETTINGS = { durable: false, timeoutMs: 0 };
const CALL_LIMIT = 100_000;

/**
 * Makes real calls, but keeps the locks itself, since nobody else is in the folder. A real one could outlast its close:
 * when another worker starts a process, that has a copy of each of our descriptors for a moment.
 */
function performer(): (call: Call) => unknown {
  const locks = new Map<number, bigint>();
  return (call) => {
    if (call.name === "close") locks.delete(call.fd);
    if (call.name !== "flock" && call.name !== "isLocked") return perform(call, SETTINGS);
    const inode = fstatSync(call.fd, { bigint: true }).ino;
    const isHeld = [...locks].some(([fd, locked]) => fd !== call.fd && locked === inode);
    if (call.name === "isLocked") return isHeld;
    if (!isHeld) locks.set(call.fd, inode);
    return !isHeld;
  };
}

/** Runs an operation in a real folder. Its sleeps take no time, and move the clock on from `began`. */
export function inProcess(
  begin: () => Op<unknown>,
  salt: number,
  began: number,
): { answer: CommandAnswer; now: number } {
  loadAddon();
  const process = new GeneratorProcess(begin, salt, BACK_ENDS.addon);
  const reply = performer();
  let [{ next }, now] = [process, began];
  for (let calls = 0; !hasEnded(next); { next } = process) {
    if (calls++ > CALL_LIMIT)
      return { answer: { failure: { code: "endless", message: "it never ends", applied: "maybe" } }, now };
    const call = next[0] as Call;
    if (call.name === "sleep") now += Math.ceil(call.ms);
    const isClock = call.name === "now" || call.name === "monotonic";
    process.answer(0, isClock ? now : call.name === "sleep" ? undefined : reply(call));
  }
  if ("inconclusive" in next) throw new Inconclusive(next.inconclusive);
  if ("crash" in next) return { answer: { failure: { code: "internal", message: next.crash, applied: "maybe" } }, now };
  return { answer: "error" in next ? { failure: next.error } : next, now };
}
