/** The model's operations, carried out by the shipped code. */
import { hash } from "node:crypto";
import { consumeUnlessClaimed } from "../../impl/mailbox/consume.js";
import type * as mailbox from "../../impl/mailbox/index.js";
import { boxOf } from "../../impl/mailbox/layout.js";
import { readUnlessClaimed } from "../../impl/mailbox/read.js";
import * as requests from "../../impl/mailbox/requests.js";
import { TORN, type Note, type Operation, type Result } from "../../model/mailbox.js";
import type { Op } from "../../spec/syscalls.js";
import { publicCalls, type Calls, type Via } from "../public-calls.js";
import { timed, WAIT_MS } from "../waits.js";
import { exposed, swapIn, VAULT } from "./intruder.js";
import { land } from "./land.js";
import { briefly, bytesOf, FOLDER, ID, noteOf, RECEIPTS, shaOf } from "./notes.js";

/** An operation, with what the model does not care about: the id, the form of the call, and a prune's scope. */
export type Bound = Operation & {
  readonly id?: string;
  readonly via?: Via;
  readonly alone?: true;
  /** What runs exposed to an intruder. Without it, the operation is the intruder's own. */
  readonly inner?: Bound;
  /** The intruder swaps `steer/` itself, and not the receipts. */
  readonly swapsFolder?: true;
};

const MODULE = import.meta.resolve("../../impl/mailbox/index.js");
const callsOf = publicCalls<typeof mailbox>(MODULE, requests);

/** A note that comes with another's hash counts as torn. */
function shown({ note, sha }: mailbox.ReadResult): Note | null {
  return (note && hash("sha256", note)) === sha ? noteOf(note) : TORN;
}

const withBriefSha = <T extends object>(result: T): Result =>
  "sha" in result ? { ...result, sha: briefly(result.sha as string) } : result;

/** A torn note's bytes are whatever the power cut left, so its hash has to be looked up. */
function* expectedSha(calls: Calls<typeof mailbox>, root: string, id: string, expect: Note): Op<string> {
  return expect === TORN ? ((yield* calls.read(root, id, {})).sha ?? "none") : shaOf(expect);
}

const swap = (root: string, { swapsFolder }: Bound): Op<void> =>
  swapsFolder ? swapIn(`${root}/${FOLDER}`, VAULT) : swapIn(`${root}/${RECEIPTS}`, `../${VAULT}`);

export function* perform(operation: Bound, root: string): Op<Result> {
  const { id = ID } = operation;
  const calls = callsOf(root, operation.via);
  switch (operation.op) {
    case "post":
      return withBriefSha(yield* calls.post(root, id, bytesOf(operation.note), {}));
    case "replace":
    case "merge":
      return withBriefSha(yield* calls.post(root, id, bytesOf(operation.note), { ifPending: operation.op }));
    case "land":
      return yield* land(root, operation.note);
    case "read":
      return { note: shown(yield* calls.read(root, id, {})) };
    case "wait":
    case "keepWaiting": {
      const { result, ...timing } = yield* timed(calls.read(root, id, { waitMs: WAIT_MS }));
      return { note: shown(result), ...timing };
    }
    case "steerRead": {
      const found = yield* readUnlessClaimed(boxOf(root, id));
      return found === "claimed" ? { halted: true } : { note: shown(found) };
    }
    case "consume": {
      const sha = yield* expectedSha(calls, root, id, operation.expect);
      return withBriefSha(yield* calls.consume(root, id, sha, { consumer: operation.consumer ?? undefined }));
    }
    case "steerConsume": {
      const result = yield* consumeUnlessClaimed(boxOf(root, id), shaOf(operation.expect));
      return result === "claimed" ? { halted: true } : { consumed: result.consumed };
    }
    case "receipt": {
      const found = yield* calls.receipt(root, id, {
        sha: operation.of && shaOf(operation.of),
        consumer: operation.by,
      });
      return { note: shown(found), consumer: found.consumer };
    }
    case "list": {
      const { ids } = yield* calls.list(root, {});
      const place = ids.indexOf(id);
      return { listed: place !== -1, neighbours: ids.filter((_, index) => index !== place) };
    }
    case "prune":
      return yield* calls.prune(root, operation.alone ? { id } : { olderThanMs: 0 });
    case "pruneOld":
      return yield* calls.prune(root, {});
    case "exposed":
      return yield* exposed(operation.inner ? perform(operation.inner, root) : swap(root, operation));
    case "clear":
    case "clearRest":
      return yield* calls.clear(root, id, {});
  }
}
