/**
 * Decides whether a history is linearizable, one event at a time, by keeping every way to explain it so far.
 * An oracle is immutable, so the search can branch from it and take it into a state's identity.
 */
import { isDeepStrictEqual } from "node:util";
import type { Model } from "../spec/model.js";
import type { Event } from "./events.js";

/** An operation in flight. It has a `next` step to take, or has taken its last and knows its result. */
type Flight =
  | { readonly operation: unknown; readonly next: unknown }
  /** `owed`: the result promises durability, and this explanation has not yet put its state on the disk. */
  | { readonly result: unknown; readonly owed: boolean };

interface Explanation {
  readonly state: unknown;
  /** The state that a power cut would go back to. Absent when no cut can follow. */
  readonly kept?: unknown;
  /** By actor. */
  readonly flights: readonly (Flight | null)[];
}

interface Rules {
  readonly model: Model<unknown, unknown, unknown>;
  /** False to ask whether a history would pass if no result promised durability. */
  readonly durable: boolean;
}

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** The implementation may return more fields than the model states. */
function matches(expected: unknown, actual: unknown): boolean {
  if (!isRecord(expected) || !isRecord(actual)) return isDeepStrictEqual(expected, actual);
  return Object.keys(expected).every((key) => isDeepStrictEqual(expected[key], actual[key]));
}

function withFlight({ flights }: Explanation, actor: number, flight: Flight | null): (Flight | null)[] {
  const changed = [...flights];
  while (changed.length < actor) changed.push(null);
  changed[actor] = flight;
  while (changed.at(-1) === null) changed.pop();
  return changed;
}

export function distinct<T>(values: Iterable<T>): T[] {
  return [...new Map([...values].map((value) => [JSON.stringify(value), value])).values()];
}

export class Oracle {
  readonly #rules: Rules;
  readonly #now: number;
  readonly #explanations: readonly Explanation[];
  #advanced: readonly Explanation[] | undefined;
  #key: string | undefined;

  private constructor(rules: Rules, now: number, explanations: readonly Explanation[]) {
    this.#rules = rules;
    this.#now = now;
    this.#explanations = explanations;
  }

  static begin(rules: Rules, state: unknown, now: number, powerCuts: boolean): Oracle {
    return new Oracle(rules, now, [powerCuts ? { state, kept: state, flights: [] } : { state, flights: [] }]);
  }

  get satisfied(): boolean {
    return this.#explanations.length > 0;
  }

  get states(): unknown[] {
    return distinct(this.#explanations.map(({ state }) => state));
  }

  get key(): string {
    return (this.#key ??= this.#explanations
      .map((explanation) => JSON.stringify(explanation))
      .sort()
      .join());
  }

  /** The results that `actor` could return now. */
  expected(actor: number): unknown[] {
    const flights = this.#advance().map(({ flights }) => flights[actor]);
    return distinct(flights.flatMap((flight) => (flight && "result" in flight ? [flight.result] : [])));
  }

  /** Forgets what only a power cut could reveal, so that more states of the search are equal. */
  withoutPowerCuts(): Oracle {
    return this.#with(this.#explanations.map(({ state, flights }) => ({ state, flights: paid(flights) })));
  }

  after(event: Event): Oracle {
    switch (event.type) {
      case "begin": {
        const flight = { operation: event.operation, next: event.operation };
        const begun = this.#explanations.map((one) => ({ ...one, flights: withFlight(one, event.actor, flight) }));
        return new Oracle(this.#rules, this.#now, begun);
      }
      case "return":
        return this.#end(
          event.actor,
          (flight) => "result" in flight && !flight.owed && matches(flight.result, event.result),
        );
      case "throw":
        return this.#end(
          event.actor,
          (flight) =>
            event.error.applied === "maybe" || ("next" in flight && isDeepStrictEqual(flight.next, flight.operation)),
        );
      case "fault":
        if (event.fault.kind === "kill") return this.#end(event.actor, () => true);
        return event.fault.kind === "powerCut" ? this.#cut() : this;
      case "clock":
        // Steps may have been taken at the old time, so they are tried before it is gone.
        return new Oracle(this.#rules, event.now, this.#advance());
      case "call":
        return this;
    }
  }

  #with(explanations: readonly Explanation[]): Oracle {
    return new Oracle(this.#rules, this.#now, explanations.length > 1 ? distinct(explanations) : explanations);
  }

  #end(actor: number, accepts: (flight: Flight) => boolean): Oracle {
    const accepted = this.#advance().filter(({ flights }) => flights[actor] && accepts(flights[actor]));
    return this.#with(accepted.map((one) => ({ ...one, flights: withFlight(one, actor, null) })));
  }

  #cut(): Oracle {
    const { model } = this.#rules;
    const states = this.#advance().flatMap(({ kept, state }) => model.afterPowerCut?.(kept, state) ?? [kept]);
    return this.#with(states.map((state) => ({ state, kept: state, flights: [] })));
  }

  /** Every explanation that the operations in flight can reach, by any steps in any order. */
  #advance(): readonly Explanation[] {
    if (this.#advanced) return this.#advanced;
    const found = new Map(this.#explanations.map((one) => [JSON.stringify(one), one]));
    // A Map's iterator also visits what is added on the way.
    for (const explanation of found.values()) {
      for (const next of this.#successors(explanation)) {
        const key = JSON.stringify(next);
        if (!found.has(key)) found.set(key, next);
      }
    }
    return (this.#advanced = [...found.values()]);
  }

  *#successors(from: Explanation): Generator<Explanation> {
    for (const [actor, flight] of from.flights.entries()) {
      if (flight === null || !("next" in flight)) continue;
      for (const outcome of this.#rules.model.step(from.state, flight.next, this.#now)) {
        const state = outcome.next;
        const flights = withFlight(
          from,
          actor,
          "then" in outcome
            ? { operation: flight.operation, next: outcome.then }
            : { result: outcome.result, owed: this.#rules.durable && outcome.durable === true },
        );
        if (!("kept" in from)) {
          yield { state, flights: paid(flights) };
          continue;
        }
        // The step has reached the disk, and with it all before it; or it has not.
        yield { state, kept: state, flights: paid(flights) };
        if (state !== from.kept) yield { state, kept: from.kept, flights };
      }
    }
  }
}

function paid(flights: readonly (Flight | null)[]): (Flight | null)[] {
  return flights.map((flight) => (flight && "owed" in flight && flight.owed ? { ...flight, owed: false } : flight));
}
