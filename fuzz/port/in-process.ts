/** holdfast's own share of the closing commands, done without starting a process. That is some twenty times quicker. */
import { loadAddon } from "../../impl/sys/addon.js";
import { perform } from "../../impl/sys/perform.js";
import { BACK_ENDS } from "../../spec/back-ends.js";
import type { Call, Op } from "../../spec/syscalls.js";
import { Inconclusive } from "../base/errors.js";
import { hasEnded } from "../engine/front-end.js";
import { GeneratorProcess } from "../engine/generator.js";
import type { Answer } from "./answer.js";

/** Nobody else is running, so no lock is worth waiting for, and no power cut follows. */
const SETTINGS = { durable: false, timeoutMs: 0 };
const CALL_LIMIT = 100_000;

/** Runs an operation in a real folder. Its sleeps take no time, and move the clock on from `began`. */
export function inProcess(begin: () => Op<unknown>, salt: number, began: number): { answer: Answer; now: number } {
  loadAddon();
  const process = new GeneratorProcess(begin, salt, BACK_ENDS.addon);
  let [{ next }, now] = [process, began];
  for (let calls = 0; !hasEnded(next); { next } = process) {
    if (calls++ > CALL_LIMIT)
      return { answer: { failure: { code: "endless", message: "it never ends", applied: "maybe" } }, now };
    const call = next[0] as Call;
    if (call.name === "sleep") now += Math.ceil(call.ms);
    const isClock = call.name === "now" || call.name === "monotonic";
    process.answer(0, isClock ? now : call.name === "sleep" ? undefined : perform(call, SETTINGS));
  }
  if ("inconclusive" in next) throw new Inconclusive(next.inconclusive);
  if ("crash" in next) return { answer: { failure: { code: "internal", message: next.crash, applied: "maybe" } }, now };
  return { answer: "error" in next ? { failure: next.error } : next, now };
}
