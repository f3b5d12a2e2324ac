/** Questions about one operation of a run. */
import type { Entry } from "../../fuzz/suite/events.js";
import type { Operation, Result } from "./devices.js";

export type GateEntry = Readonly<Entry<Operation, Result>>;

export const is =
  (op: Operation["op"]) =>
  ({ operation }: GateEntry): boolean =>
    operation.op === op;

/** It was accepted. */
export const did =
  (op: Operation["op"]) =>
  (entry: GateEntry): boolean =>
    is(op)(entry) && entry.result?.ok === true;

export const actorOf = (operation: Operation): string => ("actor" in operation ? operation.actor : "");
