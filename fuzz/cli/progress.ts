import type { Tally } from "../report/tally.js";
import { number } from "../report/text.js";

const PLAIN_INTERVAL_MS = 10_000;

/** One line that rewrites itself on a terminal, and an occasional plain line anywhere else. */
export class ProgressLine {
  readonly #began = performance.now();
  readonly #live = process.stderr.isTTY && !process.env["CI"] && process.env["TERM"] !== "dumb";
  readonly #timer: NodeJS.Timeout;
  #tallies: readonly Tally[] = [];

  constructor() {
    this.#timer = setInterval(() => this.#show(), this.#live ? 250 : PLAIN_INTERVAL_MS).unref();
  }

  get seconds(): number {
    return (performance.now() - this.#began) / 1000;
  }

  update(tallies: readonly Tally[]): void {
    this.#tallies = tallies;
  }

  end(): void {
    clearInterval(this.#timer);
    if (this.#live) process.stderr.write("\r\x1b[K");
  }

  #show(): void {
    const total = (of: (tally: Tally) => number): number => this.#tallies.reduce((sum, tally) => sum + of(tally), 0);
    const hunted = total(({ catches }) => catches.length);
    const runs = total((tally) => tally.runs);
    // Runs are counted when their job ends, which can take minutes.
    const done = hunted > 0 ? `${hunted} variants, ` : runs > 0 ? `${number(runs)} runs, ` : "";
    const line = `checking: ${done}${this.seconds.toFixed(0)} s`;
    process.stderr.write(this.#live ? `\r\x1b[K${line}` : `${line}\n`);
  }
}
