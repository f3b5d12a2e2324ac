/** The worker's side of the pool: it answers one request at a time. */
import { mkdirSync } from "node:fs";
import { parentPort, workerData } from "node:worker_threads";

/** What a worker is told once, when it starts. */
export interface Greeting<Data> {
  readonly data: Data;
  readonly scratch: string;
  /** Shared with a thread, which cannot be killed safely. Once it is not zero, the thread gives up. */
  readonly cancel?: Int32Array;
}

export type Reply = { readonly answer: unknown } | { readonly message: string; readonly code: string | undefined };

export interface Workplace<Data> {
  readonly data: Data;
  /** A folder of this worker's own, which the pool removes. */
  readonly scratch: string;
  readonly cancelled: () => boolean;
}

type Handler<Request> = (request: Request) => unknown;

/** Call this once in a worker's entry file. `open` runs at the first request, and gives what answers them all. */
export function serve<Data, Request>(
  open: (workplace: Workplace<Data>) => Handler<Request> | Promise<Handler<Request>>,
): void {
  const { data, scratch, cancel } = (parentPort ? workerData : JSON.parse(process.argv[2] ?? "")) as Greeting<Data>;
  const cancelled = (): boolean => cancel !== undefined && Atomics.load(cancel, 0) !== 0;
  let handler: Handler<Request> | undefined;
  const reply = async (request: Request): Promise<Reply> => {
    try {
      mkdirSync(scratch, { recursive: true });
      handler ??= await open({ data, scratch, cancelled });
      return { answer: await handler(request) };
    } catch (error) {
      const { message = String(error), code, applied } = Object(error) as Record<string, string | undefined>;
      // Only a HoldfastError has `applied`. Its class is not imported, since a copy may be about to replace it.
      return { message, code: applied && code };
    }
  };
  const send = (message: Reply): void => void (parentPort ? parentPort.postMessage(message) : process.send?.(message));
  (parentPort ?? process).on("message", (request: Request) => void reply(request).then(send));
}
