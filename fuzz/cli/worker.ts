/** A child process of `holdfast-check`: it is sent orders, and answers each. Its argument, if any, is a copy to check. */
import { mkdtempSync } from "node:fs";
import { register } from "node:module";
import { join } from "node:path";
import type { Job, Worker } from "../campaign/jobs.js";
import type { Trace } from "../report/replay.js";
import type { Copy } from "./copy-hooks.js";

/** A job is answered with a tally, and a trace with its counterexample. */
export type Order = { readonly located: string } & (
  { readonly scratch: string; readonly job: Job } | { readonly trace: Trace }
);

export type Answer = { readonly done: unknown } | { readonly error: string; readonly usage: boolean };

// A run makes many errors, whose stacks are slow to capture. Only a message ever leaves this process.
Error.stackTraceLimit = 0;

const copy = process.argv[2] === undefined ? undefined : (JSON.parse(process.argv[2]) as Copy);
const workers = new Map<string, Worker>();

// The checker itself is imported only after this, so that it makes its calls through the copy's driver.
if (copy) {
  (await import("tsx/esm/api")).register({ tsconfig: false });
  register(import.meta.url.replace(/worker(\.\w+)$/, "copy-hooks$1"), { data: copy });
}

async function answer(order: Order): Promise<Answer> {
  let loaded = false;
  try {
    const { Worker } = await import("../campaign/jobs.js");
    const suite = await (await import("../../properties/suites.js")).loadSuite(order.located);
    loaded = true;
    if ("trace" in order) return { done: (await import("../report/replay.js")).replay(suite, order.trace) };
    const worker = workers.get(order.located) ?? new Worker(suite, mkdtempSync(join(order.scratch, "worker-")));
    workers.set(order.located, worker);
    return { done: worker.do(order.job) };
  } catch (error) {
    const { message = String(error), code } = Object(error) as { message?: string; code?: string };
    if (loaded || !copy) return { error: message, usage: code === "bad-input" };
    const advice = "The suite needs the files and exports of this version: see holdfast vendor diff.";
    return { error: `the copy does not load: ${message}\n${advice}`, usage: true };
  }
}

process.on("message", (order: Order) => void answer(order).then((reply) => process.send?.(reply)));
