/** Limits that the specification states, so to change one is to change a promise. A bundle needs none of its prose. */

export const NOTE_LIMIT_BYTES = 16 * 1024 * 1024;
/** So that `<id>.json.consuming` is a legal name. */
export const ID_LIMIT_BYTES = 240;
export const CONSUMER_LIMIT_BYTES = 128;
export const RECEIPTS_KEPT = 16;
/** How long a prune of all ids spares receipts, unless it is given an age. A job that crashed needs its own. */
export const RECEIPT_AGE_MS = 7 * 86_400_000;
