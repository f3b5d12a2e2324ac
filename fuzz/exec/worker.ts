/** A thread that traces processes. Linux gives each tracing thread its own tracees, so several can work at once. */
import { parentPort, workerData } from "node:worker_threads";
import { Runner } from "./runner.js";
import { HoldfastError } from "../../impl/io/errors.js";
import type { Answer, Order, WorkerData } from "./pool.js";
import { subjectOf } from "./load-subject.js";

const { file, scratch, cancel } = workerData as WorkerData;
const runner = new Runner(await subjectOf(file), scratch, () => Atomics.load(cancel, 0) !== 0);

function answer(order: Order): Answer {
  try {
    if ("moves" in order) return { run: runner.explore(order.race, order.moves) };
    return { run: "shrink" in order ? runner.shrink(order.shrink) : runner.replay(order.replay) };
  } catch (error) {
    return { message: (error as Error).message, code: error instanceof HoldfastError ? error.code : undefined };
  }
}

parentPort?.on("message", (order: Order) => parentPort?.postMessage(answer(order)));
