/** Mutants that change nothing that a caller could see, by id, each with the reason. */
export const EQUIVALENT: Readonly<Record<string, string>> = {};
