import type { Start } from "../../fuzz/suite/suite.js";
import { UNUSABLE, type Content, type Operation, type State } from "../../model/policy.js";
import { draftOf, FILE, HALF_WRITTEN, perform, textOf } from "./perform.js";

/** Both owners want `y`. Only acme wants `x`. */
export const MERGES = {
  assert: { op: "merge", owner: "acme", wanted: ["x", "y"] },
  remove: { op: "merge", owner: "acme", wanted: [] },
  assertBeta: { op: "merge", owner: "beta", wanted: ["y"] },
  removeBeta: { op: "merge", owner: "beta", wanted: [] },
} as const satisfies Record<string, Operation>;

const holding = (live: Content | null): State => ({
  live,
  claims: {},
  log: [],
  saved: false,
  displaced: null,
  conflicts: [],
});

export const starts = {
  /** The operator has `y` before anyone. */
  present: { state: holding("s+y"), files: { [FILE]: textOf("s+y") } },
  installed: {
    state: {
      ...holding("s+x+y"),
      claims: { acme: { wanted: ["x", "y"], added: ["x", "y"] } },
      log: ["acme repaired"],
    },
    files: { [FILE]: textOf("s"), [draftOf("s+b1")]: textOf("s+b1") },
    setup: (root) => perform(MERGES.assert, root),
    commands: ["assertBeta"],
    closing: ["remove", "read", "removeBeta", "read"],
  },
  absent: { state: holding(null), files: { "host/": "" }, commands: ["assert"], closing: ["read", "assert"] },
  /** Actor B's saves are staged already, which spares a race the steps that no merge can see. */
  "editor open": {
    state: holding("s"),
    files: { [FILE]: textOf("s"), [draftOf("s+b1")]: textOf("s+b1"), [draftOf("s+b2")]: textOf("s+b2") },
    commands: ["read"],
  },
  /** Merges start from here only in a race, to keep the default check short. */
  "no exchange": {
    state: holding(null),
    files: { "host/": "" },
    lacks: ["exchange", "renameNoReplace"],
    commands: ["read"],
    closing: ["assert", "read", "remove", "read"],
  },
  "half written": {
    state: holding(UNUSABLE),
    files: { [FILE]: HALF_WRITTEN },
    commands: ["assert"],
    closing: ["assert", "read"],
  },
} as const satisfies Record<string, Start<State>>;
