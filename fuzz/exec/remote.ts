/** Tracing blocks its thread, so it is done in workers, and this thread stays free to hear Ctrl-C. */
import { extname } from "node:path";
import { withPool } from "../campaign/pool.js";
import type { Runner, TracedRun } from "./runner.js";
import type { ScenarioFile } from "./scenario-file.js";

const WORKER = new URL(`worker${extname(import.meta.url)}`, import.meta.url);

export interface RunnerRequest {
  readonly method: keyof Runner;
  readonly args: readonly unknown[];
}

/** Calls a method of a runner in another thread. One call at a time. */
export type RemoteRunner = <Method extends keyof Runner>(
  method: Method,
  ...args: Parameters<Runner[Method]>
) => Promise<TracedRun>;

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
