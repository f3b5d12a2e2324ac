/** A worker of `holdfast-check`, which does jobs and slices of races, and replays traces. */
import { mkdtempSync } from "node:fs";
import { register } from "node:module";
import { join } from "node:path";
import type { Job } from "../campaign/jobs.js";
import { serve } from "../campaign/serve.js";
import type { Slice, Worker } from "../campaign/worker.js";
import type { Trace } from "../report/replay.js";
import type { Suite } from "../suite/suite.js";
import type { Catalog } from "./catalog.js";
import type { Copy } from "./copy-hooks.js";

export interface WorkerData {
  readonly catalog: Catalog;
  /** A vendored copy to check in place of the shipped code. */
  readonly copy: Copy | undefined;
  /** For a thread that shares a race with others: the states that any of them has visited. */
  readonly table?: SharedArrayBuffer;
}

/** A job is answered with a tally, and a trace with its counterexample. */
export type WorkerRequest = { readonly located: string } & (
  { readonly job: Job; readonly soloLimit: number | undefined } | { readonly slice: Slice } | { readonly trace: Trace }
);

// A run makes many errors, whose stacks are slow to capture. Only a message ever leaves this process.
// tsx reads the first frames to tell who calls `require`.
Error.stackTraceLimit = 3;

async function load({ catalog, copy }: WorkerData, located: string): Promise<Suite> {
  try {
    await import("../campaign/worker.js");
    return await (await import("./catalog.js")).loadSuite(catalog, located);
  } catch (error) {
    if (!copy) throw error;
    const advice =
      "The suite needs the files and exports of this version. `holdfast vendor diff` shows your own edits.";
    const message = `the copy does not load: ${(error as Error).message}\n${advice}`;
    // Not a UsageError, whose base class may be what failed to load.
    throw Object.assign(new Error(message), { code: "bad-input", applied: "no" });
  }
}

serve<WorkerData, WorkerRequest>(async ({ data, scratch }) => {
  // The checker itself is imported only after this, so that it makes its calls through the copy's driver.
  if (data.copy) {
    (await import("tsx/esm/api")).register({ tsconfig: false });
    register(import.meta.url.replace(/worker(\.\w+)$/, "copy-hooks$1"), { data: data.copy });
    (await import("../module/logs.js")).dropLogsInMemory();
  }
  const workers = new Map<string, Worker>();
  return async (request) => {
    const { located } = request;
    const suite = await load(data, located);
    if ("trace" in request) return (await import("../report/replay.js")).replay(suite, request.trace);
    const { Worker } = await import("../campaign/worker.js");
    const worker = workers.get(located) ?? new Worker(suite, mkdtempSync(join(scratch, "suite-")));
    workers.set(located, worker);
    if ("slice" in request) return worker.slice(request.slice, data.table as SharedArrayBuffer);
    return worker.do(request.job, request.soloLimit);
  };
});
