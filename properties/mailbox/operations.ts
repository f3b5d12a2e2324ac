/** What the suite's actors can be told to do, and what each command means to the model. */
import fc from "fast-check";
import type { Binding, Operations } from "../../fuzz/suite/suite.js";
import { TORN, type Note, type Operation, type Result } from "../../model/mailbox.js";
import { RECEIPT_AGE_MS, RECEIPTS_KEPT } from "../../spec/mailbox.js";
import type { Exposure } from "../intruder.js";
import { formOf, inBothForms, isShipped, options, YES, type Manner } from "../public-calls.js";
import { MODULE } from "./notes.js";

/** An operation, with what the model does not care about. */
export type Bound = (Operation | { readonly op: "swap"; readonly folder?: true }) &
  Manner &
  Exposure & { readonly id?: string; readonly asText?: true; readonly explicit?: true };

const consumer = fc.constantFrom("ann", "zoë");

export const PUBLIC = inBothForms({
  post: { args: options({ ifPending: fc.constantFrom("replace", "merge", "refuse"), asText: YES }) },
  read: { args: options({ waits: YES }) },
  consume: { args: options({ consumer, stale: YES }) },
  receipt: { args: options({ consumer, back: fc.constantFrom(1, 2, RECEIPTS_KEPT) }) },
  list: {},
  clear: {},
  prune: {
    args: options({
      alone: YES,
      olderThanMs: fc.constantFrom(0, 1, 2 * RECEIPT_AGE_MS),
      ageMs: fc.constantFrom(RECEIPT_AGE_MS, RECEIPT_AGE_MS - 1),
    }),
  },
});

/** What `holdfast mailbox steer-read` does. */
export const STEERING: Operations = { steerRead: {}, steerConsume: { args: options({ stale: YES }) } };

export const WITHOUT_LANDING: Operations = { ...PUBLIC, ...(isShipped(MODULE) && STEERING) };
export const operations: Operations = { ...WITHOUT_LANDING, land: {} };

interface Given {
  readonly ifPending?: "refuse" | "replace" | "merge";
  readonly large?: true;
  readonly waits?: true;
  readonly consumer?: string;
  readonly stale?: true;
  /** Asks for the receipt of the note that was consumed so many consumes ago. */
  readonly back?: number;
}

/** A consume expects the note that its actor posted or read last, or else the one that an original's files hold. */
export function bind(command: string, { label, seen, args }: Binding<Result & { readonly wrote?: Note }>): Bound {
  const { name: op, manner } = formOf(command, args);
  const { ifPending, large, waits, consumer, stale, back, ...rest } = args as Given;
  const common = { ...rest, ...manner };
  const note = large ? `large${label}` : label;
  if (op === "land") return { op, note, ...common };
  if (op === "post")
    return ifPending === "refuse" ? { op, note, explicit: true, ...common } : { op: ifPending ?? op, note, ...common };
  if (op === "consume" || op === "steerConsume") {
    const known = seen.flatMap((one) => one.wrote ?? ("consumer" in one ? null : one.note) ?? []);
    return { op, expect: stale ? `${note}x` : (known.at(-1) ?? "s"), consumer: consumer ?? null, ...common };
  }
  if (op !== "receipt") return { op: waits ? "wait" : op, ...common } as Bound;
  const consumed = seen.flatMap((one) => (one.consumed && one.wrote !== TORN && one.wrote) || []);
  const of = back && (consumed.at(-back) ?? consumed[0] ?? "s");
  return { op, ...(of && { of }), ...(consumer && { by: consumer }), ...common };
}
