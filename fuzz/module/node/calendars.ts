/** The ways to learn the time of day that do not go through the global `Date`. */
import type { Members } from "./sorting.js";
import { wallClock } from "./time.js";

/** As much of `Temporal` as is used here. */
interface Temporal {
  readonly Now: { timeZoneId(): string };
  readonly Instant: {
    fromEpochMilliseconds(ms: number): { toZonedDateTimeISO(zone: unknown): Record<string, () => unknown> };
  };
}

const temporal = (): Temporal => Reflect.get(globalThis, "Temporal") as Temporal;
const instant = (): ReturnType<Temporal["Instant"]["fromEpochMilliseconds"]> =>
  temporal().Instant.fromEpochMilliseconds(wallClock());
const zoned = (zone: unknown = temporal().Now.timeZoneId()): Record<string, () => unknown> =>
  instant().toZonedDateTimeISO(zone);

export const TEMPORAL_NOW: Members = {
  instant,
  zonedDateTimeISO: zoned,
  plainDateTimeISO: (zone?: unknown) => zoned(zone)["toPlainDateTime"]?.(),
  plainDateISO: (zone?: unknown) => zoned(zone)["toPlainDate"]?.(),
  plainTimeISO: (zone?: unknown) => zoned(zone)["toPlainTime"]?.(),
};

type Format = (date: unknown) => unknown;
const { format, formatToParts } = Object.getOwnPropertyDescriptors(Intl.DateTimeFormat.prototype);

/** Given no date, they format the present. */
export const DATE_TIME_FORMAT: Members = {
  get format() {
    const bound = format.get?.call(this) as Format;
    return (date: unknown = wallClock()) => bound(date);
  },
  formatToParts(date: unknown = wallClock()): unknown {
    return (formatToParts.value as Format).call(this, date);
  },
};
