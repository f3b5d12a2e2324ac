/** `performance` and `node:perf_hooks`, on the checker's clock. Each guest has its own marks and observers. */
import { createHistogram } from "node:perf_hooks";
import { perGuest, running } from "../guest.js";
import type { Members } from "./sorting.js";
import { elapsed, TIMERS } from "./time.js";

interface Timing {
  readonly name: string;
  readonly entryType: string;
  readonly startTime: number;
  readonly duration: number;
  readonly detail: unknown;
}

type Moment = string | number | undefined;

const timeline = perGuest(() => ({ entries: [] as Timing[], observers: new Set<(timing: Timing) => void>() }));

const listOf = (entries: () => readonly Timing[]): Members => ({
  getEntries: () => [...entries()],
  getEntriesByType: (type: string) => entries().filter(({ entryType }) => entryType === type),
  getEntriesByName: (name: string, type?: string) =>
    entries().filter((entry) => entry.name === name && entry.entryType === (type ?? entry.entryType)),
});

function record(timing: Timing): Timing {
  const entry = Object.defineProperty({ ...timing }, "toJSON", { value: () => timing });
  timeline().entries.push(entry);
  for (const observer of timeline().observers) observer(entry);
  return entry;
}

function timeOf(moment: Moment): number | undefined {
  if (typeof moment !== "string") return moment;
  const mark = timeline().entries.findLast(({ name, entryType }) => name === moment && entryType === "mark");
  if (mark === undefined) throw new DOMException(`The "${moment}" performance mark has not been set`, "SyntaxError");
  return mark.startTime;
}

function measure(
  name: string,
  from?: string | { start?: Moment; end?: Moment; duration?: number; detail?: unknown },
  to?: string,
): Timing {
  const { start, end = to, duration, detail = null } = typeof from === "object" ? from : { start: from };
  const began = timeOf(start);
  const ended = timeOf(end) ?? (duration !== undefined && began !== undefined ? began + duration : elapsed());
  const startTime = began ?? (duration === undefined ? 0 : ended - duration);
  return record({ name, entryType: "measure", startTime, duration: ended - startTime, detail });
}

const clearing = (type: string) => (name?: string) => {
  timeline().entries = timeline().entries.filter((one) => one.entryType !== type || one.name !== (name ?? one.name));
};

export class PerformanceObserver {
  static readonly supportedEntryTypes = ["mark", "measure"];
  readonly #types = new Set<string | undefined>();
  readonly #records: Timing[] = [];
  readonly #hear: (timing: Timing) => void;

  constructor(callback: (list: Members, observer: PerformanceObserver) => void) {
    const deliver = (): void => {
      const records = this.takeRecords();
      if (records.length > 0)
        callback(
          listOf(() => records),
          this,
        );
    };
    this.#hear = (timing) => {
      if (this.#types.has(timing.entryType) && this.#records.push(timing) === 1) TIMERS.setImmediate(deliver);
    };
  }

  observe({
    type,
    entryTypes = [type],
    buffered,
  }: {
    type?: string;
    entryTypes?: (string | undefined)[];
    buffered?: boolean;
  }): void {
    for (const one of entryTypes) this.#types.add(one);
    timeline().observers.add(this.#hear);
    if (buffered) timeline().entries.forEach(this.#hear);
  }

  disconnect(): void {
    timeline().observers.delete(this.#hear);
    this.takeRecords();
  }

  takeRecords(): Timing[] {
    return this.#records.splice(0);
  }
}

/** Code takes no simulated time to run. */
const IDLE: Members = {
  eventLoopUtilization: () => ({ idle: elapsed(), active: 0, utilization: 0 }),
  timerify: (timed: unknown) => timed,
};

export const PERFORMANCE: Members = {
  ...IDLE,
  ...listOf(() => timeline().entries),
  now: elapsed,
  get timeOrigin() {
    return running().clock.began;
  },
  toJSON: () => ({ timeOrigin: running().clock.began }),
  mark: (name: string, { startTime = elapsed(), detail = null } = {}) =>
    record({ name, entryType: "mark", startTime, duration: 0, detail }),
  measure,
  clearMarks: clearing("mark"),
  clearMeasures: clearing("measure"),
};

export const PERF_HOOKS: Members = {
  ...IDLE,
  PerformanceObserver,
  monitorEventLoopDelay: () => Object.assign(createHistogram(), { enable: () => true, disable: () => true }),
};
