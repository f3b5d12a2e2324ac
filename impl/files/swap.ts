import type { Op } from "../../spec/syscalls.js";
import { recoverIntent } from "./replace.js";

export type { Guard } from "./guard.js";
export { listConflicts } from "./leftovers.js";
export const recoverSwap = (path: string, _limit: number): Op<void> => recoverIntent(path);
