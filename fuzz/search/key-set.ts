/** The visited states of a search, as hashes in an open-addressing table: what SPIN calls hash compaction. */
import { Digest } from "../disk/tree-key.js";

/** Of a digest's four, less a bit each. Among 25 million keys, the chance that two agree in 93 bits is below 10⁻¹³. */
const WORDS = 3;
const FIRST_SLOTS = 1024;
const LOAD = 0.75;

/** A table for `limit` keys, which several threads can fill at once. Its pages take memory only once they are used. */
export function sharedTable(limit: number): SharedArrayBuffer {
  return new SharedArrayBuffer(2 ** Math.ceil(Math.log2(limit / LOAD)) * WORDS * Int32Array.BYTES_PER_ELEMENT);
}

/** Takes a sixth of the memory of a `Set`, and makes no work for the garbage collector. */
export class KeySet {
  /** How many keys were new to this object. */
  size = 0;
  /** No word of a key is zero, so a slot is free while its last word is. */
  #slots: Int32Array;
  readonly #isShared: boolean;

  /** A `shared` table cannot grow, so its users must stop at its limit. */
  constructor(shared?: SharedArrayBuffer) {
    this.#slots = shared ? new Int32Array(shared) : new Int32Array(FIRST_SLOTS * WORDS);
    this.#isShared = shared !== undefined;
  }

  /** Whether `key` is new. */
  add(key: Digest | string): boolean {
    const digest = typeof key === "string" ? Digest.of(key) : key;
    const first = digest.lane(0) | 1;
    const second = digest.lane(1) | 1;
    const last = digest.lane(2) | 1;
    if (!(this.#isShared ? this.#claim(first, second, last) : this.#place(first, second, last))) return false;
    if (++this.size * WORDS > this.#slots.length * LOAD && !this.#isShared) this.#grow();
    return true;
  }

  #place(first: number, second: number, last: number): boolean {
    const slots = this.#slots;
    const mask = slots.length / WORDS - 1;
    for (let slot = (first >> 1) & mask; ; slot = (slot + 1) & mask) {
      const at = slot * WORDS;
      if (slots[at] === first && slots[at + 1] === second && slots[at + 2] === last) return false;
      if (slots[at + 2] !== 0) continue;
      slots[at] = first;
      slots[at + 1] = second;
      slots[at + 2] = last;
      return true;
    }
  }

  /**
   * A slot belongs to the thread that sets its last word. Another thread that looks before the other two words are
   * there takes the same key for new, which only costs a state's being expanded twice.
   */
  #claim(first: number, second: number, last: number): boolean {
    const slots = this.#slots;
    const mask = slots.length / WORDS - 1;
    for (let slot = (first >> 1) & mask; ; slot = (slot + 1) & mask) {
      const at = slot * WORDS;
      if (slots[at + 2] === 0 && Atomics.compareExchange(slots, at + 2, 0, last) === 0) {
        slots[at] = first;
        slots[at + 1] = second;
        return true;
      }
      if (slots[at + 2] === last && slots[at] === first && slots[at + 1] === second) return false;
    }
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(old.length * 2);
    for (let at = 0; at < old.length; at += WORDS) {
      if (old[at + 2]) this.#place(old[at] as number, old[at + 1] as number, old[at + 2] as number);
    }
  }
}
