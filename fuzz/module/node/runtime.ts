/** Parts of V8 and Node that would outlive a guest, or that would show it the real clock. */
import { AsyncLocalStorage } from "node:async_hooks";
import diagnostics from "node:diagnostics_channel";
import vm from "node:vm";
import { perGuest, running } from "../guest.js";
import { random } from "./chance.js";
import type { Members } from "./sorting.js";
import { wallClock } from "./time.js";

/** Until it is disabled, each instance slows every promise of the real process. */
export class GuestStorage<T> extends AsyncLocalStorage<T> {
  constructor(...options: []) {
    super(...options);
    running().hasContexts = true;
    running().cleanUps.push(() => this.disable());
  }
}

const { channel, tracingChannel } = diagnostics;

type Listener = diagnostics.ChannelListener;
const subscribersOf = (one: object): Listener[] => [...((one as { _subscribers?: Listener[] })._subscribers ?? [])];
const watched = perGuest(() => new Set<object>());

/** Whoever subscribes to it from now on is taken off again when the guest ends. */
function forThisGuest(one: diagnostics.Channel): diagnostics.Channel {
  if (watched().has(one)) return one;
  watched().add(one);
  const before = subscribersOf(one);
  running().cleanUps.push(() => subscribersOf(one).forEach((late) => before.includes(late) || one.unsubscribe(late)));
  return one;
}

export const DIAGNOSTICS: Members = {
  channel: (name: string) => forThisGuest(channel(name)),
  subscribe: (name: string, listener: Listener) => forThisGuest(channel(name)).subscribe(listener),
  tracingChannel(name: string): object {
    const all = tracingChannel(name);
    for (const one of [all.start, all.end, all.asyncStart, all.asyncEnd, all.error]) forThisGuest(one);
    return all;
  },
};

type Constructor = new (...args: unknown[]) => object;
const wasm = (): Record<"Module" | "Instance", Constructor> => Reflect.get(globalThis, "WebAssembly") as never;

/** Node's own `fetch` may be the caller, and must get its answer even if the guest is stopped at its next step. */
const atOnce = (compute: () => unknown): Promise<unknown> => new Promise((resolve) => resolve(compute()));

const compile = (bytes: unknown): Promise<unknown> => atOnce(() => new (wasm().Module)(bytes));

const instantiate = (source: unknown, imports: unknown): Promise<unknown> =>
  atOnce(() => {
    const { Module, Instance } = wasm();
    if (source instanceof Module) return new Instance(source, imports);
    const module = new Module(source);
    return { module, instance: new Instance(module, imports) };
  });

async function bytesOf(source: Response | Promise<Response>): Promise<ArrayBuffer> {
  const response = await source;
  const type = response.headers.get("content-type");
  if (type !== "application/wasm") throw new TypeError(`WebAssembly response has unsupported MIME type '${type}'`);
  return response.arrayBuffer();
}

/** V8 would compile on another thread. */
export const WEB_ASSEMBLY: Members = {
  compile,
  instantiate,
  compileStreaming: async (source: Response) => compile(await bytesOf(source)),
  instantiateStreaming: async (source: Response, imports: unknown) => instantiate(await bytesOf(source), imports),
};

interface ByteController {
  readonly byobRequest: { respond(bytes: number): void } | null;
  enqueue(bytes: Uint8Array): void;
  close(): void;
}

/** Node's own turns to the real event loop between its pieces. */
export const BLOB: Members = {
  stream(this: Blob): ReadableStream {
    const pull = async (controller: ByteController): Promise<void> => {
      if (this.size > 0) controller.enqueue(new Uint8Array(await this.arrayBuffer()));
      controller.close();
      controller.byobRequest?.respond(0);
    };
    return new ReadableStream({ type: "bytes", pull: pull as never });
  },
};

const { runInContext } = vm.Script.prototype;
const prepared = new WeakSet<object>();

/** A new context has a `Date` and a `Math` of its own. */
const PREPARE = `(now, random) => {
  Math.random = random;
  Date.now = now;
  const value = new Proxy(Date, {
    apply: (Real) => new Real(now()).toString(),
    construct: (Real, args, kind) => Reflect.construct(Real, args.length > 0 ? args : [now()], kind),
  });
  Date.prototype.constructor = value;
  Object.defineProperty(globalThis, "Date", { value, writable: true, configurable: true });
}`;

export const SCRIPT: Members = {
  runInContext(this: vm.Script, context: vm.Context, options?: vm.RunningScriptOptions): unknown {
    // What it is given from outside is simulated already.
    if (!prepared.has(context) && !("Date" in context) && !("Math" in context)) {
      const prepare = runInContext.call(new vm.Script(PREPARE), context) as (...args: unknown[]) => void;
      prepare(wallClock, random);
      prepared.add(context);
    }
    return runInContext.call(this, context, options);
  },
};
