/** All that a guest must not get from the real Node, by the object that holds it. */
import { AsyncLocalStorage } from "node:async_hooks";
import crypto from "node:crypto";
import dns from "node:dns";
import timerPromises from "node:timers/promises";
import zlib from "node:zlib";
import { FS, FS_PROMISES } from "../fs/index.js";
import { running } from "../guest.js";
import { CRYPTO, random, SUBTLE, WEB_CRYPTO, withOptionalCallback } from "./chance.js";
import { CHILD_PROCESS } from "./programs.js";
import { atomicsWait, elapsed, queueMicrotask, SCHEDULER, signalTimeout, TIMER_PROMISES, TIMERS } from "./time.js";

export type Functions = Readonly<Record<string, unknown>>;

/** Plain functions, so that `new` and `extends` get as far as the verdict. */
function unseen(what: string, names: readonly string[]): Functions {
  const refusal = (name: string) =>
    function (): never {
      return running().unseen(`${what} (${name})`);
    };
  return Object.fromEntries(names.map((name) => [name, refusal(name)]));
}

const network = (...names: string[]): Functions => unseen("uses the network", names);
const threadPool = (names: readonly string[]): Functions => unseen("gives work to Node's thread pool", names);

/** Compression with a callback is done at once. A compressing stream works on the thread pool. */
function compression(): Functions {
  const all = zlib as unknown as Record<string, (...args: never[]) => unknown>;
  const names = Object.keys(all);
  const plain = names.flatMap((name) =>
    name.endsWith("Sync") ? [[name.slice(0, -4), withOptionalCallback(all[name] as never)]] : [],
  );
  return {
    ...Object.fromEntries(plain),
    ...threadPool(names.filter((name) => name.startsWith("create"))),
  } as Functions;
}

/** Until it is disabled, each instance slows every promise of the real process. */
class GuestStorage<T> extends AsyncLocalStorage<T> {
  constructor() {
    super();
    running().hasContexts = true;
    running().cleanUps.push(() => this.disable());
  }
}

/** By built-in module. These are also put on the real modules, for the functions of the test itself. */
export const MODULES: Readonly<Record<string, Functions>> = {
  fs: FS,
  "fs/promises": FS_PROMISES,
  timers: TIMERS,
  "timers/promises": TIMER_PROMISES,
  crypto: { ...CRYPTO, ...threadPool(["generateKey", "generateKeyPair", "generatePrime", "checkPrime"]) },
  zlib: compression(),
  child_process: {
    ...unseen("starts a child process", ["exec", "execFile", "execFileSync", "execSync", "fork"]),
    ...CHILD_PROCESS,
  },
  worker_threads: unseen("starts a worker", ["Worker"]),
  net: network("connect", "createConnection", "createServer"),
  http: network("request", "get", "createServer"),
  https: network("request", "get", "createServer"),
};

const LOOKUPS = Object.keys(dns).filter((name) => /^(lookup|resolve|reverse)/i.test(name));
/** Their messages arrive through the real event loop, when the simulated process is long gone. */
const CHANNELS = unseen("sends messages between threads", ["MessageChannel", "BroadcastChannel"]);

/** These are given only to the module's own code. */
export const MODULES_OF_GUEST: Readonly<Record<string, Functions>> = {
  async_hooks: { AsyncLocalStorage: GuestStorage },
  worker_threads: { isMainThread: true, threadId: 0, parentPort: null, workerData: null, ...CHANNELS },
  cluster: unseen("starts a child process", ["fork"]),
  child_process: unseen("starts a child process", ["ChildProcess"]),
  zlib: threadPool(
    Object.keys(zlib).filter((name) => /^(Gzip|Gunzip|Unzip|Deflate|Inflate|Brotli|Zstd)[A-Za-z]*$/.test(name)),
  ),
  net: network("Socket", "Server"),
  http: network("Server", "ClientRequest"),
  https: network("Server"),
  tls: network("connect", "createServer", "Server", "TLSSocket"),
  http2: network("connect", "createServer", "createSecureServer"),
  dgram: network("createSocket", "Socket"),
  dns: network(...LOOKUPS),
  "dns/promises": network(...LOOKUPS),
  sqlite: unseen("uses Node's native SQLite", ["DatabaseSync"]),
  wasi: unseen("runs WebAssembly with access to files", ["WASI"]),
  v8: unseen("writes a file through V8", ["writeHeapSnapshot", "takeCoverage"]),
  vm: unseen("runs code that is not part of the module", ["runInThisContext", "compileFunction"]),
};

export const GLOBAL_FUNCTIONS: Functions = { ...TIMERS, queueMicrotask, ...network("fetch") };
export const GLOBALS_OF_GUEST: Functions = { ...CHANNELS, ...network("WebSocket", "EventSource") };

const subtleNames = Object.getOwnPropertyNames(Object.getPrototypeOf(crypto.subtle)).filter(
  (name) => name !== "constructor",
);

/** Methods of objects that every piece of code shares. They are replaced on the objects themselves. */
export const METHODS: readonly (readonly [object, Functions])[] = [
  [Math, { random }],
  [Atomics, { wait: atomicsWait }],
  [performance, { now: elapsed }],
  [AbortSignal, { timeout: signalTimeout }],
  [crypto.webcrypto, WEB_CRYPTO],
  [crypto.subtle, { ...threadPool(subtleNames), ...SUBTLE }],
  [timerPromises.scheduler, SCHEDULER],
];
