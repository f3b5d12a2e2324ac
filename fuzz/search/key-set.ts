import { hash } from "node:crypto";

/** Of a key's SHA-1. Among 25 million keys, the chance that any two agree in 95 bits is below 10⁻¹⁴. */
const WORDS = 3;

/** Remembers which keys it has seen, in a sixth of the memory of a `Set` and with no work for the garbage collector. */
export class KeySet {
  size = 0;
  /** Open addressing. A slot is free while its last word is zero. */
  #slots = new Int32Array(1024 * WORDS);

  /** Whether `key` is new. */
  add(key: string): boolean {
    const digest = hash("sha1", key, "binary");
    const word = (at: number): number =>
      digest.charCodeAt(at) |
      (digest.charCodeAt(at + 1) << 8) |
      (digest.charCodeAt(at + 2) << 16) |
      (digest.charCodeAt(at + 3) << 24);
    if (!this.#place(word(0), word(4), word(8) | 1)) return false;
    if (++this.size * WORDS > this.#slots.length * 0.75) this.#grow();
    return true;
  }

  #place(first: number, second: number, last: number): boolean {
    const slots = this.#slots;
    const mask = slots.length / WORDS - 1;
    for (let slot = first & mask; ; slot = (slot + 1) & mask) {
      const at = slot * WORDS;
      if (slots[at] === first && slots[at + 1] === second && slots[at + 2] === last) return false;
      if (slots[at + 2] !== 0) continue;
      slots[at] = first;
      slots[at + 1] = second;
      slots[at + 2] = last;
      return true;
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
