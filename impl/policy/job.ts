/** What is to be done to one file. A job is plain JSON, so that an unfinished install can record it. */
import type { Op } from "../../spec/syscalls.js";
import type { Format } from "./formats/index.js";
import type { Warning } from "./notices.js";
import type { Intent } from "./plan/rules.js";
import type { Sibling } from "./store/ledger.js";

export type Verb = "status" | "plan" | "assert" | "restore" | "remove" | "harden" | "flags";

export interface Job extends Intent, Format {
  readonly verb: Verb;
  readonly runtime: "claude-code" | "json";
  readonly warnings: readonly Warning[];
  /** The file as the caller named it, and the state folder. */
  readonly target: string;
  readonly state: string;
  /** The files that only an earlier version of the policy listed, and that this run takes its entries out of. */
  readonly dropped?: Sibling[] | undefined;
  /** A refusal of it does not stop the install. */
  readonly optional?: boolean | undefined;
  /** For the file, if it has to be made. */
  readonly mode?: number | undefined;
}

/** What a policy comes to on this machine. */
export interface Install {
  readonly verb: Verb;
  readonly jobs: readonly Job[];
  /** Only for a policy with `targets`, whose jobs are done all or not at all: every file, and why it is skipped. */
  readonly targets?: readonly { readonly file: string; readonly skipped: string | null }[] | undefined;
  readonly state: string;
  /** For such a policy: the same, by what the ledgers now say of the files that an earlier version listed. */
  readonly afresh?: (() => Op<Install>) | undefined;
}
