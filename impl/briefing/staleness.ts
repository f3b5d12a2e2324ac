import { CLOCK_SKEW_MINUTES } from "../../spec/briefing/limits.js";
import { HoldfastError } from "../sys/errors.js";

const STALE_CADENCES = 1.5;
const DEGRADED_CADENCES = 3;
const TIMESTAMP =
  /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:\.(\d+))?)?)?(?:Z|([+-](?:[01]\d|2[0-3])):?([0-5]\d))?$/;

export type Staleness =
  | { readonly state: "fresh" | "stale" | "degraded"; readonly hoursAgo: number }
  | { readonly state: "unknown"; readonly hoursAgo: null };

const UNKNOWN: Staleness = Object.freeze({ state: "unknown", hoursAgo: null });

function microsecondsSince(timestamp: string, now: Date): number | null {
  const [, date, time = "00:00", seconds = "00", fraction = "", hours = "+00", minutes = "00"] =
    TIMESTAMP.exec(timestamp) ?? [];
  if (date === undefined) return null;
  const local = `${date}T${time}:${seconds}`;
  // `Date` rolls 30 February and hour 24 over, so a time is real only if it comes back as it went in.
  if (!(new Date(`${local}Z`).toJSON() as string | null)?.startsWith(local)) return null;
  const elapsedMs = now.getTime() - Date.parse(`${local}${hours}:${minutes}`);
  return elapsedMs * 1000 - Number(fraction.slice(0, 6).padEnd(6, "0"));
}

/**
 * How old a briefing is, against how often it should be refreshed. A timestamp without a zone is in UTC. One that
 * the server calls `upToDate` is never `degraded`, since the server does not refresh it until it has new memories.
 *
 * @throws {@link HoldfastError}
 * - `bad-input` if the cadence is not above 0, or `now` is not a valid date.
 * @example
 * ```ts
 * const { state, hoursAgo } = classifyStaleness("2030-01-01T09:00:00Z", 48, new Date());
 * ```
 * @see [The manual](../../docs/briefing.md#the-library) and [the specification](../../docs/spec/briefing.md)
 */
export function classifyStaleness(
  lastRefreshedAt: unknown,
  cadenceHours: number,
  now: Date,
  upToDate = false,
): Staleness {
  if (!Number.isFinite(cadenceHours) || cadenceHours <= 0) {
    throw new HoldfastError("bad-input", `the cadence must be a number of hours above 0, not ${String(cadenceHours)}`);
  }
  if (Object.prototype.toString.call(now) !== "[object Date]" || Number.isNaN(now.getTime()))
    throw new HoldfastError("bad-input", "now must be a valid Date");
  const age = typeof lastRefreshedAt === "string" ? microsecondsSince(lastRefreshedAt, now) : null;
  // BRIEFING-2: a date far in the future would otherwise stay fresh for good.
  if (age === null || age < -CLOCK_SKEW_MINUTES * 60e6) return UNKNOWN;
  const hoursAgo = Math.max(0, age / 1e6 / 3600);
  // BRIEFING-2, BRIEFING-9: only a young summary is fresh, and an old one is shown while the server has nothing newer.
  if (hoursAgo < STALE_CADENCES * cadenceHours) return { state: "fresh", hoursAgo };
  return { state: hoursAgo < DEGRADED_CADENCES * cadenceHours || upToDate === true ? "stale" : "degraded", hoursAgo };
}
