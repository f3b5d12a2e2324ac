/** A child process of `holdfast-check`: it is sent jobs, and answers each with a tally. */
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { Worker, type Job } from "../../fuzz/jobs.js";
import { UsageError } from "../../fuzz/suite.js";
import type { Tally } from "../../fuzz/tally.js";
import { loadSuite } from "../suites.js";

export interface Order {
  readonly located: string;
  readonly scratch: string;
  readonly job: Job;
}

export type Answer = { readonly tally: Tally } | { readonly error: string; readonly usage: boolean };

const workers = new Map<string, Worker>();

async function answer({ located, scratch, job }: Order): Promise<Answer> {
  try {
    const worker = workers.get(located) ?? new Worker(await loadSuite(located), mkdtempSync(join(scratch, "worker-")));
    workers.set(located, worker);
    return { tally: worker.do(job) };
  } catch (error) {
    return { error: error instanceof Error ? error.message : String(error), usage: error instanceof UsageError };
  }
}

process.on("message", (order: Order) => void answer(order).then((reply) => process.send?.(reply)));
