export const SETTINGS_LIMIT_BYTES = 2 * 1024 * 1024;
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
