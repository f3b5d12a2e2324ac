/** The model's operations, carried out by the shipped code. */
import { clear } from "../../impl/mailbox/clear.js";
import { consume, consumeUnlessClaimed } from "../../impl/mailbox/consume.js";
import { boxOf } from "../../impl/mailbox/layout.js";
import { post } from "../../impl/mailbox/post.js";
import { read, readUnlessClaimed } from "../../impl/mailbox/read.js";
import { receipt } from "../../impl/mailbox/receipts.js";
import { TORN, type Operation, type Result } from "../../model/mailbox.js";
import type { Op } from "../../spec/syscalls.js";
import { land } from "./land.js";
import { bytesOf, ID, noteOf, shaOf } from "./notes.js";

export function* perform(operation: Operation, root: string): Op<Result> {
  const box = boxOf(root, ID);
  switch (operation.op) {
    case "post":
    case "replace":
    case "merge": {
      const { posted } = yield* post(box, bytesOf(operation.note), operation.op === "post" ? "refuse" : operation.op);
      return { posted };
    }
    case "land":
      return yield* land(root, operation.note);
    case "read":
    case "steerRead": {
      const found = operation.op === "read" ? yield* read(box) : yield* readUnlessClaimed(box);
      return found === "claimed" ? { halted: true } : { note: noteOf(found.note) };
    }
    case "consume":
    case "steerConsume": {
      // A torn note's bytes are whatever the power cut left, so its hash has to be looked up.
      const sha = operation.expect === TORN ? ((yield* read(box)).sha ?? "none") : shaOf(operation.expect);
      const result =
        operation.op === "consume"
          ? yield* consume(box, sha, operation.consumer ?? undefined)
          : yield* consumeUnlessClaimed(box, sha);
      return result === "claimed" ? { halted: true } : { consumed: result.consumed };
    }
    case "receipt": {
      const { note, consumer } = yield* receipt(box);
      return { note: noteOf(note), consumer };
    }
    case "clear":
    case "clearRest":
      return yield* clear(box);
  }
}
