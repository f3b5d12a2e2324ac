/**
 * A call of a public function as an operation of a suite. The function runs in a fresh simulated process, through the
 * real entry layer and driver, and what reaches `node:fs` or the addon is yielded as the protocol's calls are.
 */
import { constants } from "node:os";
import { fileURLToPath } from "node:url";
import { HoldfastError } from "../../impl/sys/errors.js";
import type { Call, Op } from "../../spec/syscalls.js";
import { Inconclusive } from "../base/errors.js";
import { remembered } from "../base/remembered.js";
import type { DiskStat } from "../disk/disk-call.js";
import { hasEnded, type Ending, type Process } from "../engine/front-end.js";
import { strayCall } from "../engine/generator.js";
import type { PendingCall } from "../suite/events.js";
import { EPOCH_MS } from "../suite/suite.js";
import { Executions } from "./executions.js";
import { Guest, type Answers, type Identity } from "./guest.js";
import { ModuleGraph } from "./load/graph.js";
import { load } from "./load/loader.js";
import { resolveGiven } from "./load/resolve.js";
import { withMethodsRerouted } from "./node/host.js";

export interface ExportCall {
  /** The folder of the run. */
  readonly root: string;
  /** A file URL, such as `import.meta.resolve` gives. */
  readonly module: string;
  /** A second module. If it is given, `name` is its export, and gets the first module before `args`. */
  readonly script?: string | undefined;
  readonly name: string;
  /** JSON data or bytes. */
  readonly args: readonly unknown[];
  /** Changes to the environment. */
  readonly env?: Readonly<Record<string, string>> | undefined;
  readonly platform?: NodeJS.Platform | undefined;
}

/** Longer than any deadline for a lock. */
const GIVING_UP_MS = 3_600_000;
const DAY_MS = 86_400_000;
/** The calls whose executions are remembered. Runs in real folders have a new root now and then. */
const REMEMBERED_LIMIT = 2000;

const graphs = new Map<string, ModuleGraph>();
const executions = new Map<string, Executions>();

/** Under a test runner the URL ends in `.js`, and the file in `.ts`. */
const graphOf = (url: string): ModuleGraph =>
  remembered(graphs, url, () => new ModuleGraph(resolveGiven(fileURLToPath(url), process.cwd()), { bundled: true }));

function identityOf({ root, env = {}, platform = process.platform }: ExportCall, seed: number): Identity {
  const own = { root, pid: 4000 + (seed % 4000), seed, platform, env };
  return { ...own, inSuite: true, peers: new Map(), modes: { restricted: false } };
}

function mainOf({ module, script, name }: ExportCall, args: () => readonly unknown[]): (guest: Guest) => void {
  const [main, second] = [graphOf(module), script === undefined ? undefined : graphOf(script)];
  const invoke = (exports: unknown, ...first: unknown[]): unknown =>
    (exports as Record<string, (...all: unknown[]) => unknown>)[name]?.(...first, ...args());
  const action = (): unknown =>
    load(main, (library) => (second ? load(second, (own) => invoke(own, library)) : invoke(library)));
  return (guest) => guest.perform(action, (value) => value);
}

const executionsOf = (call: ExportCall, seed: number): Executions =>
  new Executions(
    identityOf(call, seed),
    mainOf(call, () => structuredClone(call.args)),
  );

/** Runs the process once, from its start to its end, so its arguments may be functions. It makes no step of a run. */
export function runExport(call: ExportCall, next: Answers["next"]): Ending | undefined {
  const guest = new Guest(identityOf(call, 0), EPOCH_MS, { next, tracing: false });
  const main = mainOf(call, () => call.args);
  return withMethodsRerouted(() => guest.run(() => main(guest)));
}

function resultOf(ending: Ending): unknown {
  if ("result" in ending) return ending.result;
  if ("inconclusive" in ending) throw new Inconclusive(ending.inconclusive);
  if ("crash" in ending) throw new Error(ending.crash);
  const { code, message, applied } = ending.error;
  if (Object.hasOwn(constants.errno, code)) throw strayCall(message);
  if (!/^[a-z]/.test(code)) throw new Error(`${code}: ${message}`);
  throw Object.assign(new HoldfastError(code as never, message), { applied });
}

/**
 * Real folders give new inode numbers and times in every run, and each new reply would cost a replay. So inodes are
 * numbered in the order that this process meets them, and a real time is cut to its day.
 */
function normalised(stat: DiskStat, inodes: string[]): DiskStat {
  const { kind, size, mode, uid, gid, links, modifiedMs = 0, mtimeMs = modifiedMs - (modifiedMs % DAY_MS) } = stat;
  const inode = `1:${inodes.indexOf(stat.inode) + 1 || inodes.push(stat.inode)}`;
  return { kind, inode, size, mode, uid, gid, links, mtimeMs };
}

/**
 * A driver has one call pending, unless it has failed to wait for one. So the newest is made first, and the operation
 * is over when the function returns: a sync that nobody awaited is then still to come.
 */
function* answering(process: Process): Op<unknown> {
  const inodes: string[] = [];
  let now = EPOCH_MS;
  /** The descriptor whose lock the process is polling for. */
  let refused: number | undefined;
  /** The lock that the wait has taken already. */
  let granted: number | undefined;
  for (;;) {
    if (process.returned) return process.returned.result;
    if (hasEnded(process.next)) return resultOf(process.next);
    const { until, idle: _idle, ...call } = process.next[0] as PendingCall;
    let reply: unknown;
    if (call.name === "sleep" && refused !== undefined) {
      // The engine knows how to wait for a lock, which spares it every round of the polling.
      const outcome: unknown = yield { name: "flock", fd: refused, wait: true };
      if (outcome === true) granted = refused;
      if (outcome === false) now += GIVING_UP_MS;
    } else if (call.name === "flock" && call.fd === granted) [reply, granted] = [true, undefined];
    else reply = yield call as Call;
    if (Object.hasOwn(Object(reply) as object, "inode")) reply = normalised(reply as DiskStat, inodes);
    refused = call.name === "flock" && reply === false ? call.fd : call.name === "sleep" ? undefined : refused;
    now = Math.max(now, until ?? 0);
    process.answer(0, reply, now);
  }
}

/** For a caller that has changed what the code does since it was last run. */
export const forgetExecutions = (): void => executions.clear();

/** Calls an export of a module in a fresh process. What it returns or throws is the operation's. */
export function* callExport(call: ExportCall): Op<unknown> {
  const seed = parseInt(((yield { name: "random" }) as string).slice(0, 8), 16);
  if (executions.size > REMEMBERED_LIMIT) executions.clear();
  const key = `${seed} ${JSON.stringify(call)}`;
  return yield* answering(remembered(executions, key, () => executionsOf(call, seed)).launch(EPOCH_MS));
}
