/** Limits that the specification states, so to change one is to change a promise. A bundle needs none of its prose. */

/** For JSON and text. */
export const SETTINGS_LIMIT_BYTES = 256 * 1024 * 1024;
/** For TOML and YAML. */
export const PARSED_LIMIT_BYTES = 4 * 1024 * 1024;
/** Their parsers take memory by the value. A mark is a comment, or a sign that starts or parts keys and values. */
export const PARSED_LIMIT_MARKS = 200_000;
/**
 * The lines or backslashes of a text file, the comments of a JSON file, the values in the parts of one that a policy
 * reaches, and the escapes, quotes and separators of a command.
 */
export const PART_LIMIT = 1_000_000;
/** From a file's first change to its last, in characters. Past this, a plan's diff says only where they begin. */
export const DIFF_LIMIT = 16 * 1024 * 1024;
/** For the instruction files that `harden` scans. */
export const SCANNED_LIMIT_BYTES = 2 * 1024 * 1024;
/** Each is locked, and a lock takes a descriptor. */
export const TARGET_LIMIT = 100;
/** A file that has been empty for this long has no settings. Before that, a program may be about to fill it. */
export const BLANK_AGE_MS = 2000;
export const POLICY_LIMIT_BYTES = 8 * 1024 * 1024;
/** For the ledger, the journal and the manifest. */
export const RECORD_LIMIT_BYTES = 64 * 1024 * 1024;
/** Only recovery reads the audit log. */
export const AUDIT_LIMIT_BYTES = 256 * 1024 * 1024;
/** Low enough that nothing which a policy writes can nest past what can be read again. */
export const POLICY_DEPTH_LIMIT = 64;
/** How often a merge starts again because a writer that takes no lock saved first. */
export const MERGE_ATTEMPT_LIMIT = 16;
/** The waits between reads of a file that does not parse, since another program may be halfway through writing it. */
export const REREAD_WAITS_MS: readonly number[] = [50, 150];
