/** Questions about one operation of a run. */
import type { Entry } from "../../fuzz/engine/events.js";
import type { Command, Operation, Result } from "../../model/gate.js";

export type GateEntry = Readonly<Entry<Operation, Result>>;

export const is =
  (op: Command["op"]) =>
  ({ operation }: GateEntry): boolean =>
    operation.op === op;

/** It was accepted. */
export const did =
  (op: Command["op"]) =>
  (entry: GateEntry): boolean =>
    is(op)(entry) && entry.result?.ok === true;
