/** The key that the suite uses, and its files as a start lays them out. */
import { relative } from "node:path";
import { EPOCH_MS } from "../../fuzz/suite/suite.js";
import { slotOf } from "../../impl/sentinel/layout.js";
import type { Operation, Result, Work } from "../../model/sentinel.js";
import type { Via } from "../public-calls.js";

export const KEY = "k";
/** It is not plain, so its files are named by its hash. Its plain neighbour differs only in case. */
export const ODD_KEY = "K";
export const FOLDER = "buffers";

type FileName = "payload" | "sentinel" | "ledger" | "lock" | "stagedPayload" | "stagedLedger";

/** A key's paths, relative to the root. They come from the code under test, which may have renamed them. */
export function pathsOf(key: string): Record<FileName, string> {
  const { payload, sentinel, ledger, lock, staged } = slotOf(`/${FOLDER}`, key);
  const paths = { payload, sentinel, ledger, lock, stagedPayload: staged.payload, stagedLedger: staged.ledger };
  return Object.fromEntries(Object.entries(paths).map(([name, path]) => [name, relative("/", path)])) as typeof paths;
}

const paths = pathsOf(KEY);
export const { payload: PAYLOAD, sentinel: SENTINEL, ledger: LEDGER, lock: LOCK } = paths;
export const { stagedPayload: STAGED_PAYLOAD, stagedLedger: STAGED_LEDGER } = paths;

/** Longer than any pause or jump of the clock in a run. */
export const LONG_LEASE_MS = 365 * 86_400_000;

/** An operation with what the model does not know: the ticket or token of its work, the key, and the form of the call. */
export type Bound = Operation & {
  readonly number?: string;
  readonly key?: string;
  readonly via?: Via;
  /** What runs exposed to an intruder. Without it, the operation is the intruder's own. */
  readonly inner?: Bound;
};
/** A result with the work and the number that later operations of the actor need. */
export type Seen = Result & {
  readonly work?: Work;
  readonly ticket?: string;
  readonly token?: string;
  readonly reason?: string;
};

/**
 * The works that starts hold: the buffer `s`, and the tickets `t` and then `u`. They date from an hour after the
 * run's clock, as if that had been set back since. The ticket `dead` dates from a week before it.
 */
export const NUMBERS = {
  dead: "1892851200000000000",
  s: "1893459600000000001",
  t: "1893459600000001001",
  u: "1893459600000002001",
} as const;

export const DEAD_SINCE_MS = Number(BigInt(NUMBERS.dead) / 1_000_000n);

/** Over 64 KiB, in characters of one to four bytes and some that JSON escapes. */
const LONG_PREFIX = 'aé会😀"\n'.repeat(4800);

export const textOf = (work: Work): string => `${work === "large" ? LONG_PREFIX : ""}téxt 😀 of ${work}`;
export const contentOf = (work: Work): { context: string; query: string; telemetry: { of: Work[] } } => ({
  context: textOf(work),
  query: `${work}?`,
  telemetry: { of: [work] },
});
export const workOf = (text: string): Work => text.slice(text.lastIndexOf(" ") + 1);

export const payloadText = (work: Work, token?: string, key = KEY): string =>
  JSON.stringify({ schema: 1, session_id: key, ...contentOf(work), token });

export const sentinelText = (token: string | bigint, writer: "ours" | "original"): string =>
  `{"schema":1,"token":${token}${writer === "ours" ? ',"holdfast":1' : ""}}`;

export function ledgerText(written: string | null, open: readonly string[], more: object = {}): string {
  const leases = Object.fromEntries([NUMBERS.t, NUMBERS.u].map((ticket) => [ticket, [EPOCH_MS, LONG_LEASE_MS]]));
  const unset = { fence: null, revoked: null, cursor: null };
  return JSON.stringify({ version: 1, last: NUMBERS.u, open, written, ...unset, leases, ...more });
}

export function tokenIn(text: string | null): bigint | null {
  const digits = /"token":"?(\d+)"?[,}]/.exec(text ?? "")?.[1];
  return digits === undefined ? null : BigInt(digits);
}
