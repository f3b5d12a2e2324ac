/** The system under a program of a worked example: a disk in memory, a clock and a thread pool. */
import type { DiskCall } from "../../fuzz/disk/disk-call.js";
import { MemoryDisk } from "../../fuzz/disk/memory-disk.js";
import type { Answer, Answers } from "../../fuzz/module/guest.js";
import type { PendingCall } from "../../fuzz/suite/events.js";
import { EPOCH_MS } from "../../fuzz/suite/suite.js";
import { Failure, type Errno } from "../../spec/syscalls.js";
import { fits, type Pattern } from "./arrange.js";
import { expect } from "./expect.js";

export const [PROGRAM, RIVAL] = [0, 1];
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
