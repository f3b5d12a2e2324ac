/** Limits that the specification states, so to change one is to change a promise. A bundle needs none of its prose. */

export const DEFAULT_NAMESPACE = "refs/litany/held";
/** Where litany kept its marks under its former name. They count as marks of the default namespace. */
export const FORMER_NAMESPACE = "refs/lernie/held";
/** The first git that can sync a ref. */
export const LEAST_GIT = [2, 36] as const;
/** So that `<agent>.lock` is a legal name. A namespace has the same limit. */
export const NAME_LIMIT_BYTES = 250;
export const MARK_LIMIT_BYTES = 16 * 1024 * 1024;
export const LIST_LIMIT_BYTES = 256 * 1024 * 1024;
export const VERDICT_LIMIT_BYTES = 1024 * 1024;
