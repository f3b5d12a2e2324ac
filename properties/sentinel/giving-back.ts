/** The operation that only the command line has. It is always our own code's, so a copy is spared it. */
import { slotOf } from "../../impl/sentinel/layout.js";
import { giveBack } from "../../impl/sentinel/take.js";
import type { Op } from "../../spec/syscalls.js";

export const givingBack = (dir: string, key: string, token: string): Op<boolean> =>
  giveBack(slotOf(dir, key), BigInt(token));
