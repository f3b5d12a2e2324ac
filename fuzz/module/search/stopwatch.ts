/** The time of one check. Only its own work counts, so checks that take turns in one process do not spend each other's. */

/** Taken now, in case a test fakes the clocks. */
const uptime = process.uptime.bind(process);

export class Stopwatch {
  /** In seconds, as all here. */
  readonly total: number;
  #spent = 0;
  #since: number | undefined;

  constructor(total: number) {
    this.total = total;
  }

  get spent(): number {
    return this.#spent + (this.#since === undefined ? 0 : uptime() - this.#since);
  }

  /** Whether less than this share of it is spent. */
  isWithin(share = 1): boolean {
    return this.spent < this.total * share;
  }

  spending<T>(work: () => T): T {
    this.#since = uptime();
    try {
      return work();
    } finally {
      this.#spent = this.spent;
      this.#since = undefined;
    }
  }
}
