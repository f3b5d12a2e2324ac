/** Limits that the specification states, so to change one is to change a promise. A bundle needs none of its prose. */

export const PAYLOAD_LIMIT_BYTES = 16 * 1024 * 1024;
export const KEY_LIMIT_BYTES = 4096;
export const PLAIN_KEY_LIMIT_BYTES = 200;
export const TELEMETRY_DEPTH_LIMIT = 64;
export const OPEN_TICKETS_KEPT = 256;
export const LEASE_MS = 30_000;
