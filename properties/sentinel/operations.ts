/** What the suite's actors can be told to do, and what each command means to the model. */
import fc from "fast-check";
import type { Binding, Operations } from "../../fuzz/suite/suite.js";
import { UNKNOWN } from "../../model/sentinel.js";
import { LEASE_MS } from "../../spec/sentinel.js";
import { formOf, inBothForms, isShipped, options, some, YES } from "../public-calls.js";
import { LONG_LEASE_MS, MODULE, type Bound, type Seen } from "./buffers.js";

const ticket = options({ older: YES });
const prepared = options({ older: YES, bare: YES });

export const PUBLIC = inBothForms({
  begin: { args: options({ leaseMs: fc.constant(0) }) },
  publish: { args: prepared },
  take: { args: options({ waits: YES }) },
  invalidate: {},
  peek: { args: options({ waits: YES, after: fc.constantFrom("the last", "nothing") }) },
  write: { args: prepared },
  seal: { args: ticket },
  abandon: { args: ticket },
  exists: {},
  prune: {},
});

/** Only `holdfast sentinel take` gives a buffer back, when it cannot print it. */
export const operations: Operations = { ...PUBLIC, ...(isShipped(MODULE) && { giveBack: {} }) };

const elapsedMs = fc.constantFrom(LEASE_MS - 5000, LEASE_MS + 5000, -LEASE_MS - 5000);

/** For runs whose clock stands still, in which each reader is told how long ago the producers began. */
export const WITH_LEASES: Operations = {
  ...inBothForms({
    begin: { args: fc.record({ leaseMs: fc.constantFrom("default", 2 * LEASE_MS) }) },
    peek: { args: options({ elapsedMs }) },
    prune: { args: options({ elapsedMs }) },
  }),
  take: { args: options({ elapsedMs }) },
  ...some({ takeSync: { args: options({ elapsedMs }) } }, ["takeSync"], { waits: true }),
  publish: {},
};

/** No clock of a run gets so far. */
const UNKNOWN_TICKET = "9".repeat(19);

interface Given {
  readonly leaseMs?: number | "default";
  readonly large?: true;
  readonly older?: true;
  readonly waits?: true;
  readonly after?: "the last" | "nothing";
}

/** Of the tickets and tokens that an actor has been given. */
function highest(seen: readonly Seen[]): string | undefined {
  const numbers = seen.flatMap(({ done, ticket, token }) => (done && (ticket ?? token)) || []);
  return numbers.sort((one, other) => Number(BigInt(one) - BigInt(other))).at(-1);
}

/** Not told by its ticket, since a search of the model alone has no numbers. */
const isOfBegin = ({ work, token }: Seen): boolean => work !== undefined && token === undefined;

/** A producer uses the ticket that it was given last, or the one before. */
export function bind(command: string, { label, seen, args }: Binding<Seen>): Bound {
  const { name: op, manner } = formOf(command, args);
  const { leaseMs = LONG_LEASE_MS, large, older, waits, after, ...rest } = args as Given;
  const common = { ...rest, ...manner };
  switch (op) {
    case "begin":
      return {
        op,
        work: large ? `large${label}` : label,
        above: highest(seen),
        ...(leaseMs !== "default" && { leaseMs }),
        ...common,
      };
    case "giveBack": {
      const { served, work = served, token = UNKNOWN_TICKET } = seen.findLast(({ served }) => served) ?? {};
      return { op, work: work ?? UNKNOWN, number: token };
    }
    case "abandon":
    case "write":
    case "seal":
    case "publish": {
      const { work = UNKNOWN, ticket = UNKNOWN_TICKET } = seen.filter(isOfBegin).at(older ? -2 : -1) ?? {};
      return { op, work, number: ticket, ...common };
    }
    case "peek": {
      const { work = UNKNOWN, token = "0" } = (after === "the last" && seen.findLast(({ token }) => token)) || {};
      return { op, ...(after && { after: work, number: token }), ...(waits && { waits }), ...common };
    }
    default:
      return { op: waits ? "wait" : op, ...common } as Bound;
  }
}
