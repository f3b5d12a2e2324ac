/** To the model a group of updates is one operation. How large one may be is a tuning, so the code under test is asked. */
import { UsageError } from "../../fuzz/base/errors.js";
import { MemoryDisk } from "../../fuzz/disk/memory-disk.js";
import { setUp } from "../../fuzz/engine/setup.js";
import type { Edit } from "../../model/files.js";
import { FILE } from "./contents.js";
import { lead } from "./perform.js";

/** No command has more. */
const OFFERED: readonly Edit[] = ["a", "b", "c", "d"];

let groupLimit: number | undefined;

function measure(): number {
  let left = 0;
  try {
    setUp(new MemoryDisk(), {
      state: null,
      *setup(root) {
        ({ left } = yield* lead(`${root}/${FILE}`, OFFERED));
      },
    });
  } catch (error) {
    // An update that fails with no fault is for the search to report, with a trace.
    if (!(error instanceof UsageError)) throw error;
  }
  return OFFERED.length - left;
}

/** As many of `edits` as take effect together. */
export const oneGroupOf = (...edits: Edit[]): Edit[] => edits.slice(0, (groupLimit ??= measure()));
