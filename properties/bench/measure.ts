/** Times rivals in turns, so that a machine which speeds up or slows down during the run treats them alike. */
import { Bench } from "tinybench";
import type { Overlay } from "./overlay.js";

const ROUNDS = 7;

export interface Row {
  /** The work did not get to its end, so it misses any target. */
  readonly isUnfinished?: boolean;
  readonly work: string;
  readonly ours: string;
  readonly beside: string;
  readonly ratio: number;
  readonly target?: { readonly atMost: number } | { readonly atLeast: number };
}

export interface Places {
  /** Each call makes a new, empty folder. */
  readonly disk: () => string;
  readonly tmpfs: () => string;
  /** Absent where none can be had, which `main.ts` has said. */
  readonly overlay?: Overlay | undefined;
}

export function median(values: readonly number[]): number {
  return values.toSorted((one, other) => one - other)[values.length >> 1] ?? NaN;
}

/** The time of one call of each rival, in milliseconds: the median over the rounds of each round's median. */
export async function race<Name extends string>(
  rivals: Record<Name, () => unknown>,
  roundMs = 150,
): Promise<Record<Name, number>> {
  const entries = Object.entries<() => unknown>(rivals);
  const times = new Map(entries.map(([name]) => [name, [] as number[]]));
  for (let round = 0; round < ROUNDS; round++) {
    const bench = new Bench({ time: roundMs, iterations: 1, warmup: round === 0, warmupIterations: 1, throws: true });
    for (const [name, rival] of round % 2 === 0 ? entries : entries.toReversed()) {
      // Saying which it is spares tinybench a trial call, and a synchronous rival an await.
      bench.add(name, rival, { async: rival.constructor.name === "AsyncFunction" });
    }
    for (const { name, result } of await bench.run())
      if ("latency" in result) times.get(name)?.push(result.latency.p50);
  }
  return Object.fromEntries([...times].map(([name, rounds]) => [name, median(rounds)])) as Record<Name, number>;
}

export function duration(ms: number): string {
  if (ms >= 1000) return `${(ms / 1000).toFixed(1)} s`;
  return ms >= 1 ? `${ms.toPrecision(3)} ms` : `${Math.round(ms * 1000)} µs`;
}

export const perSecond = (rate: number, unit: string): string =>
  `${Math.round(rate).toLocaleString("en-US")} ${unit}/s`;

/** A row for our time against the fastest of the others. */
export function timeRow(
  work: string,
  { ours, ...others }: { ours: number } & Record<string, number>,
  atMost?: number,
): Row {
  const [[name, time] = ["", NaN]] = Object.entries(others).sort(([, one], [, other]) => one - other);
  const target = atMost === undefined ? {} : { target: { atMost } };
  return { work, ours: duration(ours), beside: `${name}: ${duration(time)}`, ratio: ours / time, ...target };
}
