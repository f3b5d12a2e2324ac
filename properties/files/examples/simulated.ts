/**
 * Runs a user's program in a simulated process, on a disk of its own, under one schedule that the program can steer.
 * A search replays such a process for each new reply. This runs it once, so a long program costs next to nothing.
 */
import { fileURLToPath } from "node:url";
import type { DiskCall } from "../../../fuzz/disk/disk-call.js";
import { MemoryDisk } from "../../../fuzz/disk/memory-disk.js";
import type { PendingCall } from "../../../fuzz/engine/front-end.js";
import { remembered } from "../../../fuzz/engine/remembered.js";
import { bundle, type Factory } from "../../../fuzz/module/bundle.js";
import { Guest, type Answer, type Answers } from "../../../fuzz/module/guest.js";
import { load } from "../../../fuzz/module/loader.js";
import { withMethodsRerouted } from "../../../fuzz/module/node/host.js";
import { EPOCH_MS } from "../../../fuzz/suite/suite.js";
import * as sys from "../../../impl/io/sys.js";
import { Failure, type Errno } from "../../../spec/syscalls.js";
import { fits, type Pattern } from "../../examples/arrange.js";
import type { Example } from "../../examples/examples.js";
import { expect, Unexpected } from "../../examples/expect.js";
import type * as Exported from "./programs/index.js";

const [PROGRAM, RIVAL] = [0, 1];
const CALL_LIMIT = 20_000;

/** What a program sees of the system under it, and can do to it. */
export class Bench implements Answers {
  readonly tracing = false;
  readonly disk = new MemoryDisk();
  /** Milliseconds since the start. They pass only while the program has nothing to do but wait for a timer. */
  elapsed = 0;
  /** When the program returned. */
  returnedAt: number | undefined;
  readonly #made: { readonly call: PendingCall; readonly path: string }[] = [];
  readonly #paths = new Map<unknown, string>();
  readonly #stalled = new Set<Pattern>();
  readonly #failures = new Map<Pattern, { errno: Errno; skipped: number }>();

  /** The path of a file in the program's folder. */
  path(name = "f"): string {
    return `${this.disk.root}/${name}`;
  }

  text(name = "f"): string | null {
    return this.disk.text(name);
  }

  count(pattern: Pattern): number {
    return this.#made.filter(({ call, path }) => fits(pattern, call, () => path)).length;
  }

  /** The thread pool does not get to such calls until the returned function is called. Blocking calls still go on. */
  stall(pattern: Pattern): () => void {
    this.#stalled.add(pattern);
    return () => void this.#stalled.delete(pattern);
  }

  /** The next such call, after `skipped` of them, fails. */
  fail(pattern: Pattern, errno: Errno = "EIO", skipped = 0): void {
    this.#failures.set(pattern, { errno, skipped });
  }

  /** Another process holds the lock of `f` until the returned function is called. */
  lockElsewhere(): () => void {
    const path = this.path(".holdfast.f.lock");
    const fd = this.disk.perform(RIVAL, { name: "open", path, how: "append", mode: 0o644 }) as number;
    expect("whether the lock was free", this.disk.perform(RIVAL, { name: "flock", fd, wait: false }), true);
    return () => this.disk.closeAll(RIVAL);
  }

  #fits(pattern: Pattern, call: PendingCall): boolean {
    return fits(pattern, call, (fd) => this.#paths.get(fd) ?? "");
  }

  #reply(call: PendingCall): unknown {
    if (call.name === "now") return EPOCH_MS + this.elapsed;
    if (call.name === "sleep") return void (this.elapsed = Math.max(this.elapsed, (call.until ?? 0) - EPOCH_MS));
    for (const [pattern, failure] of this.#failures) {
      if (this.#fits(pattern, call) && failure.skipped-- === 0) return new Failure(failure.errno);
    }
    const reply = this.disk.perform(PROGRAM, call as DiskCall);
    if (call.name === "open") this.#paths.set(reply, call.path);
    return reply;
  }

  next(calls: readonly PendingCall[], returned: unknown): Answer | undefined {
    if (returned) this.returnedAt ??= this.elapsed;
    if (this.#made.length > CALL_LIMIT) return undefined;
    const free = calls.findIndex((call) => ![...this.#stalled].some((pattern) => this.#fits(pattern, call)));
    const index = Math.max(free, 0);
    const call = calls[index] as PendingCall;
    this.#made.push({ call, path: ("fd" in call && this.#paths.get(call.fd)) || "" });
    const reply = this.#reply(call);
    return { index, reply, now: EPOCH_MS + this.elapsed };
  }
}

type Name = keyof typeof Exported;
type Programs = Readonly<Record<Name, (library: unknown, bench: Bench) => unknown>>;

const bundles = new Map<string, Factory>();
const factoryOf = (url: string): Factory => remembered(bundles, url, () => bundle(fileURLToPath(url), true));

function simulate(module: string, name: Name): void {
  const [library, programs] = [factoryOf(module), factoryOf(import.meta.resolve("./programs/index.js"))];
  const bench = new Bench();
  bench.disk.stopTracking();
  const identity = { root: bench.disk.root, pid: 4000, seed: 1, platform: "linux", env: {}, inSuite: true } as const;
  const guest = new Guest({ ...identity, peers: new Map(), modes: { restricted: false } }, EPOCH_MS, bench);
  // A search lets a timer fire once it has been overtaken a few times. Here all that is ready comes first.
  guest.immediates.add = (callback) => (guest.soon(callback), guest.immediates);
  const action = (): unknown =>
    load(library, (loaded) => load(programs, (all) => (all as Programs)[name](loaded, bench)));
  const ending = withMethodsRerouted(() => guest.run(() => guest.perform(action, () => null)));
  if (ending === undefined) throw new Unexpected(`the program ${name} does not end`);
  if (!("result" in ending)) {
    throw new Unexpected(
      `the program ${name} failed: ${"error" in ending ? ending.error.message : Object.values(ending)[0]}`,
    );
  }
  expect(`the number of descriptors that ${name} leaves open`, bench.disk.openCount(PROGRAM), 0);
  expect(`how long timers keep ${name} alive`, bench.elapsed - (bench.returnedAt ?? bench.elapsed), 0);
}

/** `name` is an export of `programs/index.ts`, which is given the library at the URL `module`. */
export const program = (invariant: string, module: string, name: Name): Example => ({
  invariant,
  run: () => sys.invoke(() => simulate(module, name)),
});
