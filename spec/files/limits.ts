/** Limits that the specification states, so to change one is to change a promise. A bundle needs none of its prose. */

/** For a file that is updated, as JSON or as text. */
export const JSON_LIMIT_BYTES = 64 * 1024 * 1024;
/** How often an update starts again because a writer that takes no lock saved first. */
export const UPDATE_ATTEMPT_LIMIT = 16;

/** How many waiting updates share one commit. */
export const GROUP_LIMIT = 1024;
/** The most that the updates of one commit parse between them, unless there is only one. The event loop waits meanwhile. */
export const GROUP_LIMIT_BYTES = 256 * 1024;
/** How often a write stages its content, when other writers keep removing the staged file. */
export const WRITE_ATTEMPT_LIMIT = 24;
/** The longest that the clean-up spares a file which its writer has staged more than once. */
export const LEASE_LIMIT_MS = 10 * 60 * 1000;
export { LISTING_AGE_MS } from "../syscalls.js";
/** How long a change waits for a program that has the file open for writing. */
export const WRITER_WAIT_MS = 1000;
/** For a journal, and the record that it becomes. */
export const RECORD_LIMIT_BYTES = 64 * 1024 * 1024;
