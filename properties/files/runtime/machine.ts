/** Answers the calls of one process from a disk of its own: a thread pool in any order, a clock, a rival and one failure. */
import { MemoryDisk } from "../../../fuzz/disk/memory-disk.js";
import type { Answer } from "../../../fuzz/engine/front-end.js";
import { STEP_LIMIT } from "../../../fuzz/engine/step-limit.js";
import type { PendingCall } from "../../../fuzz/suite/events.js";
import { changesDisk } from "../../../fuzz/suite/faults.js";
import { EPOCH_MS } from "../../../fuzz/suite/suite.js";
import type { Program } from "../../../model/runtime.js";
import { Failure } from "../../../spec/syscalls.js";

export const DESCRIPTOR_LIMIT = 40;
const RIVAL_MS = 45;
/** Smaller reads and writes are answered at once, as the other calls are. */
const POOLED_BYTES = 32 * 1024;
const [OURS, RIVAL] = [0, 1];

interface Observer {
  changed(): void;
  failed(): void;
  rivalLeft(): void;
}

function isSlow(call: PendingCall): boolean {
  if (call.name === "write" || call.name === "read") return ("bytes" in call ? call.bytes : call).length > POOLED_BYTES;
  return call.name === "fsync" || call.name === "rename" || call.name === "sleep";
}

export class Machine {
  readonly disk = new MemoryDisk();
  now = EPOCH_MS;
  readonly #observer: Observer;
  readonly #failing: number | undefined;
  /** The calls that the pool has made, and not yet answered. */
  readonly #made = new Map<PendingCall, unknown>();
  #draw: number;
  #hasRival = false;
  #changes = 0;
  #steps = 0;

  constructor({ pool, failing }: Program, observer: Observer) {
    this.#draw = pool * 7919 + 1;
    this.#failing = failing;
    this.#observer = observer;
  }

  lockAsRival(path: string): void {
    const fd = this.disk.perform(RIVAL, { name: "open", path, how: "append", mode: 0o644 }) as number;
    this.#hasRival = this.disk.perform(RIVAL, { name: "flock", fd, wait: false }) === true;
  }

  get openCount(): number {
    return this.disk.openCount(OURS);
  }

  /** The Park-Miller generator. */
  #below(count: number): number {
    return (this.#draw = (this.#draw * 48_271) % 2_147_483_647) % count;
  }

  /** Undefined if the process goes on for ever. Time passes only when nothing else can happen. */
  answer(calls: readonly PendingCall[]): Answer | undefined {
    if (this.#steps++ > STEP_LIMIT) return undefined;
    const due = calls.filter(({ until = this.now }) => until <= this.now);
    let call = due.find((one) => !isSlow(one));
    // A sync covers only what was done before it began, and the pool may be slow to answer.
    for (const one of call ? [] : due)
      if (!this.#made.has(one) && one.name !== "sleep" && this.#below(2)) this.#made.set(one, this.#make(one));
    call ??= due.length > 0 ? due[this.#below(due.length)] : undefined;
    call ??= calls.reduce((one, other) => ((other.until ?? 0) < (one.until ?? 0) ? other : one));
    const reply = this.#made.has(call) ? this.#made.get(call) : this.#make(call);
    this.#made.delete(call);
    return { index: calls.indexOf(call), reply, now: this.now };
  }

  #make(call: PendingCall): unknown {
    if (call.name === "now") return this.now;
    if (call.name === "sleep") return this.#passTo(call.until ?? this.now + call.ms);
    if (call.name === "open" && this.openCount >= DESCRIPTOR_LIMIT) return new Failure("EMFILE");
    if (!changesDisk(call)) return this.disk.perform(OURS, call);
    if (this.#changes++ === this.#failing) return (this.#observer.failed(), new Failure("EIO"));
    const reply = this.disk.perform(OURS, call);
    if ("to" in call) this.#observer.changed();
    return reply;
  }

  #passTo(time: number): undefined {
    this.now = Math.max(this.now, time);
    if (!this.#hasRival || this.now < EPOCH_MS + RIVAL_MS) return;
    this.#hasRival = false;
    this.disk.closeAll(RIVAL);
    this.#observer.rivalLeft();
  }
}
