/** What the suite adds to the gate's model in order to test it: other programs at work. */
import { step, type Operation as GateOperation, type Result, type State as Shown } from "../../model/gate.js";
import { withPowerCuts, WRITES, type State, type UNACKNOWLEDGED } from "../../model/gate/unacknowledged.js";
import type { Model, Outcome } from "../../spec/model.js";
import type { Manner } from "../public-calls.js";

export type { Result, State };
export const GRACE_MS = 5000;
/** The name of the one bundle that fails the shape tier. */
export const UNSOUND = "unsound";

type Device =
  /** A writer that takes no lock replaces the bundle. */
  | { readonly op: "edit"; readonly bundle: string }
  /** The holder of another subject publishes it again. It must succeed, and nothing of ours may change. */
  | { readonly op: "neighbour" }
  /** A stranger publishes our subject's name in another letter case, where that is ignored and we have a delivery. */
  | { readonly op: "twin" }
  /** A subject of our name is published in another repository, whose `delivery` is a link. */
  | { readonly op: "linked" }
  /** Root claims and publishes in a user's repository, or the user swaps a link in for one of the gate's folders. */
  | { readonly op: "visit" | "swap"; readonly path: string }
  /** Root publishes a user's folder that has ACLs. */
  | { readonly op: "copyAccess" };

export type Operation = (GateOperation | Device | typeof UNACKNOWLEDGED) & Manner;

function stepWithDevices(
  state: Shown,
  operation: GateOperation | Device,
  now: number,
): Outcome<Shown, GateOperation | Device, Result>[] {
  if (operation.op === "neighbour" || operation.op === "copyAccess" || "path" in operation)
    return [{ next: state, result: { ok: true } }];
  if (operation.op === "twin" || operation.op === "linked") return [{ next: state, result: { ok: false } }];
  if (operation.op !== "edit") return step(state, operation, now);
  const work = { ...state.work, name: operation.bundle, sound: operation.bundle !== UNSOUND };
  return [{ next: { ...state, work }, result: { ok: true }, durable: true }];
}

export const model: Model<State, Operation, Result> = withPowerCuts(stepWithDevices, { ...WRITES, edit: "work" });
