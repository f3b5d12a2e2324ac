/** The key that the suite uses, and its files as a start lays them out. */
import { EPOCH_MS } from "../../fuzz/suite/suite.js";
import type { Operation, Result, Work } from "../../model/sentinel.js";
import type { Exposure } from "../intruder.js";
import type { Manner } from "../public-calls.js";

export const MODULE = import.meta.resolve("../../impl/sentinel/index.js");
export const KEY = "k";
/** It is not plain, so its files are named by its hash. Its plain neighbour differs only in case. */
export const ODD_KEY = "K";
export const FOLDER = "buffers";

type FileName = "payload" | "sentinel" | "ledger" | "lock" | "stagedPayload" | "stagedLedger";

/** A plain key's paths, as the specification names them. No verdict rests on a copy's keeping more than the first two. */
export function pathsOf(key: string): Record<FileName, string> {
  const [buffer, own] = [`${FOLDER}/${key}.buffer`, `${FOLDER}/.holdfast.${key}`];
  return {
    ...{ payload: `${buffer}.json`, sentinel: `${buffer}.done`, ledger: `${own}.ledger`, lock: `${own}.lock` },
    ...{ stagedPayload: `${own}.new-payload`, stagedLedger: `${own}.new-ledger` },
  };
}

const paths = pathsOf(KEY);
export const { payload: PAYLOAD, sentinel: SENTINEL, ledger: LEDGER, lock: LOCK } = paths;
export const { stagedPayload: STAGED_PAYLOAD, stagedLedger: STAGED_LEDGER } = paths;

/** Longer than any pause or jump of the clock in a run. */
export const LONG_LEASE_MS = 365 * 86_400_000;

/** An operation with what the model does not know: the ticket or token of its work, the key, and the form of the call. */
export type Bound = (Operation | { readonly op: "swap"; readonly elapsedMs?: never }) &
  Manner &
  Exposure & {
    readonly number?: string;
    readonly key?: string;
    /** The last token that its actor knows of, which a new ticket must exceed. */
    readonly above?: string | undefined;
    /** It gives the context alone, with no query or telemetry. */
    readonly bare?: true;
  };
/** A result with the work and the number that later operations of the actor need. */
export type Seen = Result & {
  readonly ticket?: string;
  readonly token?: string;
  readonly reason?: string;
};

/** The works of files that are laid out: the buffer `s`, and the ticket `u`. They date from an hour after the run's clock. */
export const NUMBERS = { s: "1893459600000000001", u: "1893459600000002001" } as const;

/** Over 64 KiB, in characters of one to four bytes and some that JSON escapes. */
const LONG_PREFIX = 'aé会😀"\n'.repeat(4800);

export const textOf = (work: Work): string => `${work.startsWith("large") ? LONG_PREFIX : ""}téxt 😀 of ${work}`;
export const contentOf = (work: Work): { context: string; query: string; telemetry: { of: Work[] } } => ({
  context: textOf(work),
  query: `${work}?`,
  telemetry: { of: [work] },
});
/** What is served of a context that was given alone. Its text says so. */
export const bareContentOf = (work: Work): { context: string; query: string; telemetry: object } => ({
  context: `bare ${textOf(work)}`,
  query: "",
  telemetry: {},
});
export const workOf = (text: string): Work => text.slice(text.lastIndexOf(" ") + 1);

export const payloadText = (work: Work, token?: string, key = KEY): string =>
  JSON.stringify({ schema: 1, session_id: key, ...contentOf(work), token });

export const sentinelText = (token: string | bigint, writer: "ours" | "original"): string =>
  `{"schema":1,"token":${token}${writer === "ours" ? ',"holdfast":1' : ""}}`;

export function ledgerText(written: string | null, open: readonly string[], more: object = {}): string {
  const leases = { [NUMBERS.u]: [EPOCH_MS, LONG_LEASE_MS] };
  const unset = { fence: null, revoked: null, cursor: null };
  return JSON.stringify({ version: 1, last: NUMBERS.u, open, written, ...unset, leases, ...more });
}

export function tokenIn(text: string | null): bigint | null {
  const digits = /"token":\s*"?(\d+)"?\s*[,}]/.exec(text ?? "")?.[1];
  return digits === undefined ? null : BigInt(digits);
}
