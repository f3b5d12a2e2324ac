/** Operations whose every call fails in turn. The files then show what the model cannot: what each of them holds. */
import type { Probe } from "../../fuzz/suite/suite.js";
import {
  LEDGER,
  ledgerText,
  LOCK,
  NUMBERS,
  PAYLOAD,
  payloadText,
  SENTINEL,
  sentinelText,
  type Bound,
} from "./buffers.js";
import { perform } from "./perform.js";

const { s, u } = NUMBERS;
const STORED = new RegExp(`^(${PAYLOAD}|${SENTINEL}|${LEDGER})$`);
const SEALED = { [PAYLOAD]: payloadText("s", s), [SENTINEL]: sentinelText(s, "ours"), [LEDGER]: ledgerText(s, [u]) };

function probe(invariant: string, operation: Bound, files: Record<string, string>): Probe {
  return { invariant, files: { [LOCK]: "", ...files }, kept: STORED, run: (root) => perform(operation, root) };
}

export const probes: Record<string, Probe> = {
  "a publish": probe("SENTINEL-8", { op: "publish", work: "u", number: u }, SEALED),
  "an invalidation": probe("SENTINEL-11", { op: "invalidate" }, SEALED),
  "a prune": probe("SENTINEL-12", { op: "prune" }, { [LEDGER]: ledgerText(null, [], { fence: u }) }),
};
