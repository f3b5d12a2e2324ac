/** The model's operations as `holdfast sentinel` commands, and their answers as its results. */
import * as v from "valibot";
import { toText, type View } from "../../fuzz/disk/disk.js";
import { defineDialect, optionWords, type CommandUse, type Reading } from "../../fuzz/port/dialect.js";
import type { Breach } from "../../fuzz/suite/suite.js";
import { forRealProcesses, uncapped, waitOf, type Waiting } from "../dialects.js";
import { bareContentOf, contentOf, FOLDER, KEY, type Bound, type Seen } from "./buffers.js";
import { published, seenOf } from "./perform.js";
import suite from "./suite.js";

/** As text, since a ticket has more digits than a JSON number keeps. */
const digits = v.pipe(v.string(), v.digits());
const token = v.pipe(
  digits,
  v.transform((text) => BigInt(text)),
);
const refusal = v.picklist(["invalidated", "superseded", "unknown-ticket", "not-written"]);

const WRITTEN = v.variant("written", [
  v.object({ written: v.literal(true) }),
  v.object({ written: v.literal(false), reason: refusal }),
]);
const PUBLISHED = v.variant("published", [
  v.object({ published: v.literal(true), token }),
  v.object({ published: v.literal(false), token: v.null(), reason: refusal }),
]);
const FOUND = v.variant("context", [
  v.object({ context: v.string(), query: v.string(), telemetry: v.record(v.string(), v.unknown()), token }),
  v.object({
    context: v.null(),
    token: v.null(),
    reason: v.picklist(["absent", "not-newer", "invalidated", "unsealed", "other-key", "damaged"]),
    detail: v.exactOptional(v.string()),
    inProgress: v.boolean(),
  }),
]);

function invocationOf(operation: Bound & Waiting, root: string): CommandUse<Seen> | undefined {
  const { capMs, timing } = waitOf(operation);
  const { key = KEY, number: ticket = "0", elapsedMs, bare } = operation;
  const work = "work" in operation ? operation.work : "";
  const command = (verb: string, more: string[], read: CommandUse<Seen>["read"]): CommandUse<Seen> => ({
    verb,
    words: [...(verb === "prune" ? [] : [key]), ...more, "--dir", `${root}/${FOLDER}`],
    aheadMs: elapsedMs,
    read,
  });
  const writing = (verb: string, read: CommandUse<Seen>["read"]): CommandUse<Seen> => {
    if (bare) return { ...command(verb, optionWords({ ticket }), read), input: bareContentOf(work).context };
    const { context, query, telemetry } = contentOf(work);
    return command(verb, [context, ...optionWords({ ticket, query, telemetry: JSON.stringify(telemetry) })], read);
  };
  const sealing = (json: unknown): Reading<Seen> => {
    const answer = v.parse(PUBLISHED, json);
    return { result: published(answer, work, ticket), refused: !answer.published };
  };
  const looking = (verb: string, waits: boolean | undefined, after?: string): CommandUse<Seen> =>
    command(verb, optionWords({ after, wait: waits && capMs }), (json) => ({
      result: { ...seenOf(v.parse(FOUND, json)), ...(waits && timing) },
    }));

  switch (operation.op) {
    case "begin":
      return command("begin", optionWords({ lease: operation.leaseMs }), (json) => {
        const given = v.parse(v.object({ ticket: digits }), json).ticket;
        return { result: { done: BigInt(given) > BigInt(operation.above ?? 0), work, ticket: given } };
      });
    case "publish":
      return writing("publish", sealing);
    case "write":
      return writing("write", (json) => {
        const { written, ...rest } = v.parse(WRITTEN, json);
        return { result: { done: written, ...rest }, refused: !written };
      });
    case "seal":
      return command("seal", optionWords({ ticket }), sealing);
    case "abandon":
      return command("abandon", optionWords({ ticket }), (json) => ({
        result: { done: v.parse(v.object({ abandoned: v.boolean() }), json).abandoned },
      }));
    case "peek":
      return looking("peek", operation.waits, operation.after && ticket);
    case "take":
    case "wait":
      return looking("take", operation.op === "wait");
    case "exists":
      return command("exists", [], (json) => ({ result: v.parse(v.object({ exists: v.boolean() }), json) }));
    case "invalidate":
      return command("invalidate", [], (json) => ({
        result: { done: v.parse(v.object({ invalidated: v.boolean() }), json).invalidated },
      }));
    case "prune":
      return command("prune", [], (json) => ({ result: v.parse(v.object({ pruned: v.number() }), json) }));
    default:
      return undefined;
  }
}

/** SENTINEL-11: no file has a payload of the key, whatever its name. */
function after({ op, key = KEY }: Bound, view: View): Breach | null {
  if (op !== "invalidate") return null;
  const ofKey = new RegExp(String.raw`"session_id":\s*"${key}"`);
  const [copy] =
    [...view.snapshot()].find(([, entry]) => entry.kind === "file" && ofKey.test(toText(entry.content))) ?? [];
  return copy === undefined ? null : { invariant: "SENTINEL-11", detail: `the invalidation has left ${copy}` };
}

export default defineDialect<Bound, Seen>({
  suite: forRealProcesses(suite, ["giveBack"]),
  verbs: {
    begin: "changes",
    publish: "changes",
    write: "changes",
    seal: "changes",
    abandon: "changes",
    take: "changes",
    peek: "looks",
    exists: "looks",
    invalidate: "changes",
    prune: "changes",
  },
  invocationOf,
  uncapped,
  after,
  notCovered: [
    "whether --wait keeps to its cap (SENTINEL-7), --pid, and giving back a buffer that could not be printed",
  ],
});
