/** What the planner is asked for. Whatever depends on the machine is settled before, so the planner is pure. */
import type { Claimant } from "../installs/identity.js";
import type { Hook } from "../schema.js";
import type { Sibling } from "../store/ledger.js";
import type { Json, Path } from "../values.js";

export interface ValueRule {
  readonly kind: "value";
  readonly path: Path;
  /** A `block` is an `entry` whose value is its lines, and whose markers prove it ours. */
  readonly policy: "own" | "seed" | "entry" | "block";
  readonly value: Json;
  /** It stays while the file has anything else. */
  readonly keep?: boolean | undefined;
  /** Where an entry used to be. */
  readonly was?: readonly Path[] | undefined;
}

export interface ItemsRule {
  readonly kind: "items";
  readonly path: Path;
  readonly items: readonly Json[];
  /** What the list starts with, if it has to be made. */
  readonly initial: readonly Json[];
  readonly extensions: readonly string[];
  /** The items are permissions, which the operator may withdraw. */
  readonly grants?: boolean | undefined;
  /** Why the extensions could not be read. */
  readonly problem?: string;
}

export interface HooksRule {
  readonly kind: "hooks";
  readonly path: Path;
  readonly hooks: readonly Hook[];
  readonly formerFolders: readonly string[];
  /** By id: the hook with each other suffix, and whether that script exists. */
  readonly twins?: Readonly<Record<string, readonly { readonly hook: Hook; readonly exists: boolean }[]>> | undefined;
  readonly reset?: readonly string[] | undefined;
}

export type Rule = ValueRule | ItemsRule | HooksRule | { readonly kind: "operator"; readonly path: Path };

export interface Intent extends Claimant {
  /** The policy's other targets. */
  readonly siblings?: Sibling[] | undefined;
  readonly rules: readonly Rule[];
  /** Takes out all that the owner has added. The rules then only help to recognise it. */
  readonly remove?: boolean | undefined;
  /** Overrides what the operator has changed. */
  readonly restore?: boolean | undefined;
  /** Takes entries that were there already as ours. */
  readonly claim?: boolean | undefined;
  /** There is no file, so what is missing was not deleted from one. */
  readonly isNew?: boolean | undefined;
  /** What `~` and `$HOME` stand for in a hook's command. */
  readonly home?: string | undefined;
}
