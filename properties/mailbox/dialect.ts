/** The model's operations as `holdfast mailbox` commands, and their answers as its results. */
import * as v from "valibot";
import { defineDialect, optionWords, type CommandUse } from "../../fuzz/port/dialect.js";
import { TORN, type Note, type Result } from "../../model/mailbox.js";
import { RECEIPT_AGE_MS } from "../../spec/mailbox/limits.js";
import { forRealProcesses, uncapped, waitOf, type Waiting } from "../dialects.js";
import { ID, shaOf, shown, textOf } from "./notes.js";
import { STEERING, type Bound } from "./operations.js";
import { listingOf, withBriefSha } from "./perform.js";
import { neighboursIntact, type Setting } from "./starts.js";
import suite from "./suite.js";

type Seen = Result & { readonly wrote?: Note };

const HOUR_MS = 3_600_000;

const sha = v.pipe(v.string(), v.hexadecimal(), v.length(64));
const NOTE = v.variant("note", [v.object({ note: v.string(), sha }), v.object({ note: v.null(), sha: v.null() })]);
const RECEIPT = v.object({ consumer: v.nullable(v.string()) });
const POSTED = v.variant("posted", [
  v.object({ posted: v.literal(true), sha }),
  v.object({ posted: v.literal(false), reason: v.picklist(["pending", "stranded"]) }),
]);
const CONSUMED = v.variant("consumed", [
  v.object({ consumed: v.literal(true) }),
  v.variant("reason", [
    v.object({ consumed: v.literal(false), reason: v.literal("absent") }),
    v.object({ consumed: v.literal(false), reason: v.literal("changed"), sha }),
  ]),
]);

function invocationOf(operation: Bound & Waiting, root: string): CommandUse<Seen> | undefined {
  const { capMs, timing } = waitOf(operation);
  const { id = ID } = operation;
  const command = (verb: string, words: string[], read: CommandUse<Seen>["read"]): CommandUse<Seen> => ({
    verb,
    words: [...words, "--dir", root],
    read,
  });
  switch (operation.op) {
    case "post":
    case "replace":
    case "merge": {
      const { op, note, asText } = operation;
      const words = [id, ...(asText ? [textOf(note)] : []), ...(op === "post" ? [] : [`--${op}`])];
      const post = command("post", words, (json) => {
        const answer = v.parse(POSTED, json);
        // A merge gives only the hash of its note, so its actor has to read that before it can consume it.
        const wrote = answer.posted && answer.sha === shaOf(note) && { wrote: note };
        return { result: { ...withBriefSha(answer), ...wrote }, refused: !answer.posted };
      });
      return { ...post, input: asText ? undefined : textOf(note) };
    }
    case "read":
    case "wait": {
      const waits = operation.op === "wait";
      return command("read", [id, ...optionWords({ wait: waits && capMs })], (json) => ({
        result: { note: shown(v.parse(NOTE, json)), ...(waits && timing) },
      }));
    }
    case "consume": {
      const { expect, consumer } = operation;
      // A torn note's hash has to be looked up first.
      if (expect === TORN) return undefined;
      const words = [id, ...optionWords({ "expect-sha": shaOf(expect), consumer: consumer ?? undefined })];
      return command("consume", words, (json) => {
        const answer = v.parse(CONSUMED, json);
        const result = { ...withBriefSha(answer), ...(answer.consumed && { wrote: expect }) };
        return { result, refused: !answer.consumed };
      });
    }
    case "receipt": {
      const words = [id, ...optionWords({ sha: operation.of && shaOf(operation.of), consumer: operation.by })];
      return command("receipt", words, (json) => ({
        result: { note: shown(v.parse(NOTE, json)), ...v.parse(RECEIPT, json) },
      }));
    }
    case "list":
      return command("list", [], (json) => ({
        result: listingOf(v.parse(v.object({ ids: v.array(v.string()) }), json).ids, id),
      }));
    case "clear":
      return command("clear", [id], (json) => ({ result: v.parse(v.object({ cleared: v.boolean() }), json) }));
    case "prune": {
      const { alone, olderThanMs, ageMs = 0 } = operation;
      const limitMs = olderThanMs ?? (alone ? 0 : RECEIPT_AGE_MS);
      const words = [...(alone ? [id] : []), ...optionWords({ "older-than": olderThanMs })];
      const prune = command("prune", words, (json) => ({ result: v.parse(v.object({ pruned: v.number() }), json) }));
      // The kernel stamps the receipts with the real time. So the clock is put an hour to that side of the limit
      // on which the operation wants them, counted from the real time.
      const sideMs = ageMs >= limitMs ? HOUR_MS : -HOUR_MS;
      return { ...prune, realTimeAheadMs: limitMs + sideMs };
    }
    default:
      return undefined;
  }
}

export default defineDialect<Bound, Seen>({
  suite: {
    ...forRealProcesses(suite, Object.keys(STEERING)),
    // No promise says who removes a note that a killed program had staged under a name of its own.
    atEnd: (view, state) => neighboursIntact(view, state as Setting),
  },
  verbs: {
    post: "changes",
    read: "looks",
    consume: "changes",
    receipt: "looks",
    list: "looks",
    clear: "changes",
    prune: "changes",
  },
  invocationOf,
  uncapped,
  hidden: /^CAMUS_HOME$/,
  notCovered: ["whether --wait keeps to its cap (MAILBOX-11), a prune within an hour of its limit, and steer-read"],
});
