/** What an operator should hear of. A code stays the same from release to release, and a message may not. */
import { printable } from "../sys/terminal.js";

export type NoticeCode =
  | "block-misplaced"
  | "conflict"
  | "copied"
  | "edited"
  | "git-sees-records"
  | "hook-never-runs"
  | "left-behind"
  | "missing-script"
  | "no-exchange"
  | "not-executable"
  | "not-on-record"
  | "not-strict-json"
  | "other-install"
  | "reset"
  | "target-skipped"
  | "unknown-event";

export interface Warning {
  readonly code: NoticeCode;
  readonly message: string;
}

/** A warning, with its code and the files that it is about. */
export interface Notice extends Warning {
  readonly files: readonly string[];
}

/** Keys and paths are somebody's text, which must not forge a line of ours or steer a terminal. */
export const oneLine = (text: string): string =>
  printable(text).replace(/[\r\n\u2028\u2029]/g, (odd) => `\\u${odd.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Each warning once, with all of its files. */
export function distinct(notices: readonly Notice[]): Notice[] {
  const byMessage = new Map<string, Notice>();
  for (const notice of notices) {
    const files = new Set([...(byMessage.get(notice.message)?.files ?? []), ...notice.files]);
    byMessage.set(notice.message, { ...notice, files: [...files] });
  }
  return [...byMessage.values()];
}
