/** A thread that does for the checker what cannot be done in a blocking call on this one. It starts on first use. */
import threads from "node:worker_threads";

/** Taken now, since these are refused while a check runs. */
const { MessageChannel, receiveMessageOnPort, Worker } = threads;
const { wait } = Atomics;
const PATIENCE_MS = 120_000;

const PROGRAM = `
  const { port, answered } = require("node:worker_threads").workerData;
  const tasks = {
    globals: () => Object.getOwnPropertyNames(globalThis),
    subtle: (name, ...args) => crypto.subtle[name](...args),
  };
  port.on("message", async ([task, ...args]) => {
    try {
      port.postMessage({ value: await tasks[task](...args) });
    } catch (error) {
      port.postMessage({ error: { name: error.name, message: error.message, code: error.code } });
    }
    Atomics.store(answered, 0, 1);
    Atomics.notify(answered, 0);
  });`;

interface Reply {
  readonly value?: unknown;
  readonly error?: { readonly name: string; readonly message: string; readonly code: unknown };
}

function start(): { readonly port: threads.MessagePort; readonly answered: Int32Array } {
  const { port1, port2 } = new MessageChannel();
  const answered = new Int32Array(new SharedArrayBuffer(4));
  const options = {
    workerData: { port: port2, answered },
    transferList: [port2],
    execArgv: [],
    env: { NODE_NO_WARNINGS: "1" },
  };
  new Worker(PROGRAM, { eval: true, ...options }).unref();
  return { port: port1, answered };
}

let thread: ReturnType<typeof start> | undefined;

/** A guest calls it aside. */
export function askThread(task: "globals" | "subtle", ...args: unknown[]): unknown {
  const { port, answered } = (thread ??= start());
  Atomics.store(answered, 0, 0);
  port.postMessage([task, ...args]);
  if (wait(answered, 0, 0, PATIENCE_MS) === "timed-out") throw new Error("the checker's own thread does not answer");
  const { value, error } = receiveMessageOnPort(port)?.message as Reply;
  if (error === undefined) return value;
  const { name, message, code } = error;
  throw name === "TypeError" ? Object.assign(new TypeError(message), { code }) : new DOMException(message, name);
}
