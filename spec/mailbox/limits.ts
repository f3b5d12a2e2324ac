/** Limits that the specification states, so to change one is to change a promise. A bundle needs none of its prose. */

export const NOTE_LIMIT_BYTES = 16 * 1024 * 1024;
/** So that `<id>.json.consuming` is a legal name. */
export const ID_LIMIT_BYTES = 240;
export const CONSUMER_LIMIT_BYTES = 128;
export const RECEIPTS_KEPT = 16;
/** How long a prune of all ids spares receipts, unless it is given an age. A job that crashed needs its own. */
export const RECEIPT_AGE_MS = 7 * 86_400_000;
/** The largest size of the folder at which a clear lists it. That is about 600 names. */
export const LISTED_FOLDER_BYTES = 16 * 1024;
/** The age at which a prune takes a note that the original has staged for a dead writer's. */
export const ABANDONED_AGE_MS = 3_600_000;
