/** The model's operations, carried out by the public functions. */
import { hash } from "node:crypto";
import { EPOCH_MS } from "../../fuzz/suite/suite.js";
import * as mailbox from "../../impl/mailbox/index.js";
import { TORN, type Note, type Result } from "../../model/mailbox.js";
import { Failure, type Call, type Op, type Stat } from "../../spec/syscalls.js";
import { exposed, swapIn, VAULT } from "../intruder.js";
import { publicCalls, type Calls } from "../public-calls.js";
import { pretend, tamper } from "../tamper.js";
import { timed, WAIT_MS } from "../waits.js";
import { land } from "./land.js";
import { briefly, bytesOf, FOLDER, ID, MODULE, noteOf, RECEIPTS, shaOf, shown, textOf } from "./notes.js";
import type { Bound } from "./operations.js";
import { steerConsume, steerRead } from "./steering.js";

const callsOf = publicCalls(mailbox, MODULE);

export const withBriefSha = <T extends object>(result: T): Result =>
  "sha" in result ? { ...result, sha: briefly(result.sha as string) } : result;

export function listingOf(ids: readonly string[], id: string): Result {
  const place = ids.indexOf(id);
  return { listed: place !== -1, neighbours: ids.filter((_, index) => index !== place) };
}

/** A torn note's bytes are whatever the power cut left, so its hash has to be looked up. */
function* expectedSha(calls: Calls<typeof mailbox>, root: string, id: string, expect: Note): Op<string> {
  return expect === TORN ? ((yield* calls.read(root, id)).sha ?? "none") : shaOf(expect);
}

/** A merge gives only the hash of its note. The actor's later operations need the note. */
function* posting(post: Op<mailbox.PostResult>): Op<Result & { wrote?: Note | null }> {
  const written: Uint8Array[] = [];
  const result = yield* tamper(post, (call) => void (call.name === "write" && written.push(call.bytes)));
  const bytes = result.posted && written.find((one) => hash("sha256", one) === result.sha);
  return { ...withBriefSha(result), ...(bytes && { wrote: noteOf(Buffer.from(bytes).toString()) }) };
}

/** The simulated disk keeps no times for a suite, and a real folder has the real ones. */
function* aged(call: Call, ageMs: number): Op<unknown> {
  const reply = yield call;
  if (reply instanceof Failure || (reply as Stat).kind !== "folder") return reply;
  const modifiedMs = EPOCH_MS - ageMs;
  return { ...(reply as Stat), modifiedMs, mtimeMs: modifiedMs };
}

function* dispatch(operation: Bound, root: string): Op<Result & { wrote?: Note | null }> {
  const { id = ID } = operation;
  const calls = callsOf(root, operation);
  switch (operation.op) {
    case "post":
    case "replace":
    case "merge": {
      const { op, note, asText, explicit } = operation;
      const ifPending = op === "post" ? explicit && "refuse" : op;
      return yield* posting(calls.post(root, id, asText ? textOf(note) : bytesOf(note), { ifPending }));
    }
    case "land":
      return { ...(yield* land(root, operation.note)), wrote: operation.note };
    case "read":
      return { note: shown(yield* calls.read(root, id)) };
    case "wait":
    case "keepWaiting": {
      const { result, ...timing } = yield* timed(calls.read(root, id, { waitMs: WAIT_MS }));
      return { note: shown(result), ...timing };
    }
    case "steerRead":
      return yield* steerRead(root);
    case "consume": {
      const sha = yield* expectedSha(calls, root, id, operation.expect);
      const result = yield* calls.consume(root, id, sha, { consumer: operation.consumer ?? undefined });
      return { ...withBriefSha(result), ...(result.consumed && { wrote: operation.expect }) };
    }
    case "steerConsume":
      return yield* steerConsume(root, operation.expect);
    case "receipt": {
      const found = yield* calls.receipt(root, id, {
        sha: operation.of && shaOf(operation.of),
        consumer: operation.by,
      });
      return { note: shown(found), consumer: found.consumer };
    }
    case "list":
      return listingOf((yield* calls.list(root)).ids, id);
    case "prune": {
      const { alone, olderThanMs, ageMs = 0 } = operation;
      const prune = calls.prune(root, { id: alone && id, olderThanMs });
      return yield* tamper(prune, (call) => {
        if (call.name === "now") return pretend(EPOCH_MS);
        return /^[fl]?stat$/.test(call.name) ? aged(call, ageMs) : undefined;
      });
    }
    case "clear":
    case "clearRest":
      return yield* calls.clear(root, id);
    case "swap":
      yield* operation.folder ? swapIn(`${root}/${FOLDER}`, VAULT) : swapIn(`${root}/${RECEIPTS}`, `../${VAULT}`);
      return {};
  }
}

export const perform = (operation: Bound, root: string): Op<Result> =>
  operation.exposed ? exposed(dispatch(operation, root)) : dispatch(operation, root);
