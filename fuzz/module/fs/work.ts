import type { DiskCall } from "../../disk/disk-call.js";

/** The work of one `node:fs` function. It yields system calls, or a promise to wait for. */
export type FsWork<T> = Generator<DiskCall | PromiseLike<unknown>, T, unknown>;
