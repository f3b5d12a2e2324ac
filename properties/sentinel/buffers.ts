/** The key that the suite uses, and its files as a start lays them out. */
import type { Operation, Result, Work } from "../../model/sentinel.js";

export const KEY = "k";
export const FOLDER = "buffers";
export const PAYLOAD = `${FOLDER}/${KEY}.buffer.json`;
export const SENTINEL = `${FOLDER}/${KEY}.buffer.done`;
export const LEDGER = `${FOLDER}/.holdfast.${KEY}.ledger`;
export const LOCK = `${FOLDER}/.holdfast.${KEY}.lock`;
export const CAP_MS = 20;

/** An operation with the number that the model knows only by its work: a ticket, or the token of `after`. */
export type Bound = Operation & { readonly number?: string };
/** A result with the work and the number that later operations of the actor need. */
export type Seen = Result & { readonly work?: Work; readonly ticket?: string; readonly token?: string };

/**
 * The works that starts hold: the buffer `s`, and the tickets `t` and then `u`. They date from an hour after the
 * run's clock, as if that had been set back since.
 */
export const NUMBERS = { s: "1893459600000000001", t: "1893459600000001001", u: "1893459600000002001" } as const;

export const textOf = (work: Work): string => `text of ${work}`;
export const workOf = (text: string): Work => text.replace(/^text of /, "");

export const payloadText = (work: Work, token?: string): string =>
  JSON.stringify({ schema: 1, session_id: KEY, context: textOf(work), query: "", telemetry: {}, token });

export const sentinelText = (token: string | bigint, writer: "ours" | "original"): string =>
  `{"schema":1,"token":${token}${writer === "ours" ? ',"holdfast":1' : ""}}`;

export const ledgerText = (written: string, open: readonly string[]): string =>
  JSON.stringify({ version: 1, last: NUMBERS.u, open, written, fence: null, revoked: null, cursor: null });

export function tokenIn(text: string | null): bigint | null {
  const digits = /"token":"?(\d+)"?[,}]/.exec(text ?? "")?.[1];
  return digits === undefined ? null : BigInt(digits);
}
