/** Limits that the specification states, so to change one is to change a promise. A bundle needs none of its prose. */

export const CONTENT_BUDGET_TOKENS = 1800;
export const CAP_TOKENS = 2048;
export const CLOCK_SKEW_MINUTES = 5;
export const DEADLINE_MS = 5000;
export const MODELS_LIMIT = 100_000;
export const RESPONSE_LIMIT_BYTES = 32 * 1024 * 1024;
export const FILE_LIMIT_BYTES = 16 * 1024 * 1024;
