/** All that is simulated, by the holder of the real thing. */
import net from "node:net";
import timerPromises from "node:timers/promises";
import v8 from "node:v8";
import vm from "node:vm";
import { remembered } from "../../base/remembered.js";
import { FS, FS_PROMISES } from "../fs/index.js";
import { nativeMethods } from "../fs/natives.js";
import { running } from "../guest.js";
import { DATE_TIME_FORMAT, TEMPORAL_NOW } from "./calendars.js";
import { CRYPTO, random, WEB_CRYPTO } from "./chance.js";
import { compressionMethods } from "./compression.js";
import { CRYPTOGRAPHY, CRYPTOGRAPHY_METHODS, SUBTLE } from "./cryptography.js";
import { frozen } from "./gauges.js";
import { bindingOf } from "./holders.js";
import { OS } from "./os.js";
import { PERF_HOOKS, PERFORMANCE, PerformanceObserver } from "./performance.js";
import { PROCESS } from "./process.js";
import { CHILD_PROCESS } from "./programs.js";
import { BLOB, DIAGNOSTICS, GuestStorage, SCRIPT, WEB_ASSEMBLY } from "./runtime.js";
import { fetchData, resolverMethods, SOCKETS, TLS } from "./network.js";
import type { Members } from "./sorting.js";
import { makeStandIns, sortOf, type Sort } from "./stand-ins.js";
import { atomicsWait, queueMicrotask, SCHEDULER, signalTimeout, TIMER_PROMISES, TIMERS, wallClock } from "./time.js";

const nothing = (): void => undefined;

const SIMULATED: Readonly<Record<string, Members>> = {
  globalThis: { ...TIMERS, queueMicrotask, PerformanceObserver, fetch: fetchData },
  "globalThis.Atomics": { wait: atomicsWait },
  "globalThis.Temporal.Now": TEMPORAL_NOW,
  "globalThis.WebAssembly": WEB_ASSEMBLY,
  "globalThis.crypto": WEB_CRYPTO,
  "globalThis.crypto.subtle": SUBTLE,
  "globalThis.performance": PERFORMANCE,
  async_hooks: { AsyncLocalStorage: GuestStorage },
  child_process: CHILD_PROCESS,
  crypto: { ...CRYPTO, ...CRYPTOGRAPHY },
  diagnostics_channel: DIAGNOSTICS,
  dns: { setDefaultResultOrder: nothing },
  "dns/promises": { setDefaultResultOrder: nothing },
  fs: FS,
  "fs/promises": FS_PROMISES,
  module: {
    enableCompileCache: () => ({ status: 3 }),
    flushCompileCache: nothing,
    getCompileCacheDir: nothing,
    setSourceMapsSupport: nothing,
  },
  net: { ...SOCKETS, setDefaultAutoSelectFamily: nothing, setDefaultAutoSelectFamilyAttemptTimeout: nothing },
  os: OS,
  perf_hooks: PERF_HOOKS,
  process: PROCESS,
  timers: TIMERS,
  "timers/promises": TIMER_PROMISES,
  tls: TLS,
  tty: { isatty: () => false },
  util: { log: nothing },
  v8: frozen(v8, "getHeapStatistics", "getHeapSpaceStatistics", "getHeapCodeStatistics", "getCppHeapStatistics"),
  worker_threads: { isMainThread: true, threadId: 0, parentPort: null, workerData: null },
};

/** `sys` is an old name of `util`. */
const canonical = (holder: string): string => (holder === "sys" ? "util" : holder);

export const sortOfMember = (holder: string, name: string): Sort =>
  sortOf(canonical(holder), name, SIMULATED[canonical(holder)] ?? {});

const standIns = new Map<string, Members>();

export const standInsOf = (holder: string): Members =>
  remembered(standIns, holder, () => makeStandIns(canonical(holder), SIMULATED[canonical(holder)] ?? {}));

type Methods = readonly (readonly [holder: object, standIns: Members])[];

/** Methods of objects that all code shares. A suite replaces these for each run, and holdfast's own code needs no more. */
export const COMMON_METHODS: Methods = [
  [Math, { random }],
  [Atomics, { wait: atomicsWait }],
  [performance, { now: PERFORMANCE["now"] }],
  [AbortSignal, { timeout: signalTimeout }],
  [crypto, WEB_CRYPTO],
  [timerPromises.scheduler, SCHEDULER],
];

const refuseChild = (): never => running().unseen("starts a child process");

let ofNode: Methods | undefined;

/** Those of Node's classes that the check of a module replaces too. */
export const nodeMethods = (): Methods =>
  (ofNode ??= [
    ...nativeMethods(),
    // Under a function of `node:child_process` that the test has stored in a variable.
    [bindingOf("spawn_sync"), { spawn: refuseChild }],
    [(bindingOf("process_wrap")["Process"] as { prototype: object }).prototype, { spawn: refuseChild }],
    ...compressionMethods(),
    ...CRYPTOGRAPHY_METHODS,
    [Blob.prototype, BLOB],
    [vm.Script.prototype, SCRIPT],
    // Sockets, agents and servers can be made, and get no further than this.
    ...resolverMethods(),
    [net.Socket.prototype, { connect: () => running().unseen("uses the network (net.Socket)") }],
    [net.Server.prototype, { listen: () => running().unseen("uses the network (net.Server)") }],
  ]);

/** And those of the language's own, of which each realm has a set. */
export const languageMethods = ({ Math, Date, Intl, FinalizationRegistry }: typeof globalThis): Methods => [
  [Math, { random }],
  [Date, { now: wallClock }],
  [Intl.DateTimeFormat.prototype, DATE_TIME_FORMAT],
  // Its callback would come when the guest is long gone, and need never come.
  [FinalizationRegistry.prototype, { register: nothing }],
];
