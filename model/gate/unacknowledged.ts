/**
 * What a power cut does to the gate. A write whose caller was told of it stays. A write whose caller died, or got
 * `unconfirmed`, shows at once, but may be taken back, each by itself.
 */
import type { Model, Outcome } from "../../spec/model.js";
import type { Event, Result, State as Shown } from "../gate.js";

const VALUES = ["hold", "work", "delivery"] as const;

export interface State extends Shown {
  /** An event is `loose` if it was never acknowledged. */
  readonly events: readonly (Event & { readonly loose?: true })[];
  /** What a power cut may bring back, because the write that replaced it was never acknowledged. */
  readonly earlier: { readonly [Name in (typeof VALUES)[number]]: readonly Shown[Name][] };
}

/** Has no outcome: only a kill, a power cut or `unconfirmed` ends an operation that has come to this step. */
export const UNACKNOWLEDGED = { op: "unacknowledged" } as const;
export const NOTHING_EARLIER: State["earlier"] = { hold: [], work: [], delivery: [] };

/** Each event is kept or lost by itself. */
function afterPowerCut(kept: State): State[] {
  let states: State[] = [{ ...kept, events: [], earlier: NOTHING_EARLIER }];
  for (const { loose, ...event } of kept.events) {
    const keeping = states.map((state) => ({ ...state, events: [...state.events, event] }));
    states = loose ? [...states, ...keeping] : keeping;
  }
  for (const name of VALUES) {
    states = states.flatMap((state) => [state, ...kept.earlier[name].map((value) => ({ ...state, [name]: value }))]);
  }
  return states;
}

/** The states that the write from `before` to `after` leaves: first if it is acknowledged, and then if it is not. */
function endings(before: State, after: Shown, written: (typeof VALUES)[number] | undefined): State[] {
  const added = after.events.slice(before.events.length).map((event) => ({ ...event, loose: true as const }));
  const next = { ...before, ...after };
  if (written === undefined) {
    // An append that is cut short may have written only its first events.
    return [next, ...added.map((_, last) => ({ ...next, events: [...before.events, ...added.slice(0, last + 1)] }))];
  }
  // GATE-9: a publish first makes durable the hold that it relies on.
  const earlier = written === "delivery" ? { ...before.earlier, hold: [] } : before.earlier;
  return [[], [...earlier[written], before[written]]].map((values) => ({
    ...next,
    earlier: { ...earlier, [written]: values },
  }));
}

/** Adds power cuts to `step`. `writes` names the value that each writing operation replaces. */
export function withPowerCuts<Operation extends { readonly op: string }>(
  step: (state: Shown, operation: Operation, now: number) => readonly Outcome<Shown, Operation, Result>[],
  writes: Readonly<Record<string, (typeof VALUES)[number]>>,
): Model<State, Operation | typeof UNACKNOWLEDGED, Result> {
  return {
    afterPowerCut,
    step(state, operation, now) {
      if (operation.op === UNACKNOWLEDGED.op) return [];
      return step(state, operation as Operation, now).flatMap((outcome) => {
        if (outcome.next === state) return [{ ...outcome, next: state }];
        const [next = state, ...others] = endings(state, outcome.next, writes[operation.op]);
        return [{ ...outcome, next }, ...others.map((other) => ({ next: other, then: UNACKNOWLEDGED }))];
      });
    },
  };
}

/** The gate's own writes of a value. Its other writes append events. */
export const WRITES = { assign: "hold", deliver: "delivery" } as const;
