/** The two operations that only `holdfast mailbox steer-read` has. They are always our own code's, so a copy is spared them. */
import { consumeUnlessClaimed } from "../../impl/mailbox/consume.js";
import { boxOf } from "../../impl/mailbox/layout.js";
import { readUnlessClaimed } from "../../impl/mailbox/read.js";
import type { Note, Result } from "../../model/mailbox.js";
import type { Op } from "../../spec/syscalls.js";
import { ID, shaOf, shown } from "./notes.js";

export function* steerRead(root: string): Op<Result> {
  const found = yield* readUnlessClaimed(boxOf(root, ID));
  return found === "claimed" ? { halted: true } : { note: shown(found) };
}

export function* steerConsume(root: string, expect: Note): Op<Result> {
  const result = yield* consumeUnlessClaimed(boxOf(root, ID), shaOf(expect));
  return result === "claimed" ? { halted: true } : { consumed: result.consumed };
}
