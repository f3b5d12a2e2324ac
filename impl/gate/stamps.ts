const STAMP = /^(\d{4})-(\d\d)-(\d\d)[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|[+-]\d\d:?\d\d)$/i;

/** The instant of an ISO 8601 stamp with a zone, in Unix milliseconds, or NaN. `Date.parse` alone takes "1" for 2001. */
export function instantOf(stamp: string): number {
  const [, year, month, day] = STAMP.exec(stamp) ?? [];
  if (day === undefined) return NaN;
  const overruns = Number(day) > 28 && Number(day) > new Date(Date.UTC(Number(year), Number(month), 0)).getUTCDate();
  return overruns ? NaN : Date.parse(stamp.replace(/ (?=[Z+-])/i, ""));
}

/** Keeps the milliseconds, so that a short lease does not lose most of a second. */
export const eventStamp = (ms: number): string => new Date(ms).toISOString().replace(".000Z", "Z");

export const recordStamp = (ms: number): string => eventStamp(Math.floor(ms / 1000) * 1000);
