/** Tracing blocks its thread, so it is done in workers, and this thread stays free to hear Ctrl-C. */
import { extname } from "node:path";
import { withPool } from "../campaign/pool.js";
import type { RemoteRunner, Runner } from "./run/runner.js";
import type { ScenarioFile } from "./scenario/scenario-file.js";

const WORKER = new URL(`worker${extname(import.meta.url)}`, import.meta.url);

export interface RunnerRequest {
  readonly method: keyof Runner;
  readonly args: readonly unknown[];
}

export function withRunners<T>(
  file: ScenarioFile,
  size: number,
  use: (runners: readonly RemoteRunner[]) => Promise<T>,
): Promise<T> {
  return withPool({ entry: WORKER, kind: "thread", size, data: file }, (workers) =>
    use(
      workers.map(
        (worker) =>
          (method, ...args) =>
            worker.ask({ method, args }),
      ),
    ),
  );
}
