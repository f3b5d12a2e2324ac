/** Whether a long campaign's memory stays flat. Reads /proc, so it needs Linux. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { HOLDFAST_CHECK } from "./checker.js";
import { median, type Row } from "./measure.js";

function residentMiB(pid: string): number {
  try {
    const own = Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) / 1024;
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
    return children.reduce((sum, child) => sum + residentMiB(child), own);
  } catch {
    // It ended between the listing and the read.
    return 0;
  }
}

export async function* campaignRows(seconds: number): AsyncGenerator<Row> {
  const child = spawn(process.execPath, [HOLDFAST_CHECK, "--time", String(seconds)], { stdio: "ignore" });
  const samples: number[] = [];
  const timer = setInterval(() => samples.push(residentMiB(String(child.pid))), 1000);
  const [status] = await once(child, "exit");
  clearInterval(timer);
  if (status !== 0) throw new Error(`the campaign exited ${status}: run holdfast-check --time ${seconds} to see why`);
  // The first fifth has the sweeps, which are other work.
  const fifth = (index: number): number =>
    median(samples.slice((samples.length * index) / 5, (samples.length * (index + 1)) / 5));
  yield {
    work: `Memory of a ${seconds} s campaign, all processes`,
    ours: `last fifth: ${fifth(4).toFixed(0)} MiB`,
    beside: `second fifth: ${fifth(1).toFixed(0)} MiB`,
    ratio: fifth(4) / fifth(1),
    target: { atMost: 1.1 },
  };
}
