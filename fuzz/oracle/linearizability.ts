/**
 * Decides whether a history is linearizable, one event at a time, by keeping every way to explain it so far.
 * An oracle is immutable, so the search can branch from it and take it into a state's identity.
 */
import { hash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Model } from "../../spec/model.js";
import type { Event } from "../engine/events.js";
import { remembered } from "../engine/remembered.js";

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

export interface Rules {
  readonly model: Model<unknown, unknown, unknown>;
  /** False to ask whether a history would pass if no result promised durability. */
  readonly durable: boolean;
  /** If given, equal oracles are one object, which works out what follows each event only once. */
  readonly known?: Map<string, Oracle> | undefined;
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
  const all = [...values];
  return all.length < 2 ? all : [...new Map(all.map((value) => [JSON.stringify(value), value])).values()];
}

export class Oracle {
  readonly #rules: Rules;
  readonly #now: number;
  readonly #explanations: readonly Explanation[];
  #advanced: readonly Explanation[] | undefined;
  #key: string | undefined;
  #following: Map<string, Oracle> | undefined;

  private constructor(rules: Rules, now: number, explanations: readonly Explanation[]) {
    this.#rules = rules;
    this.#now = now;
    this.#explanations = explanations;
  }

  static begin(rules: Rules, state: unknown, now: number, powerCuts: boolean): Oracle {
    return Oracle.#of(rules, now, [powerCuts ? { state, kept: state, flights: [] } : { state, flights: [] }]);
  }

  static #of(rules: Rules, now: number, explanations: readonly Explanation[]): Oracle {
    const fresh = new Oracle(rules, now, explanations);
    const { known } = rules;
    if (known === undefined) return fresh;
    return remembered(known, hash("sha1", fresh.key, "base64"), () => {
      fresh.#key = `${known.size}`;
      return fresh;
    });
  }

  get satisfied(): boolean {
    return this.#explanations.length > 0;
  }

  get states(): unknown[] {
    return distinct(this.#explanations.map(({ state }) => state));
  }

  /** Covers the clock too. */
  get key(): string {
    return (this.#key ??= [this.#now, ...this.#explanations.map((one) => JSON.stringify(one)).sort()].join());
  }

  /** The results that `actor` could return now. */
  expected(actor: number): unknown[] {
    const flights = this.#advance().map(({ flights }) => flights[actor]);
    return distinct(flights.flatMap((flight) => (flight && "result" in flight ? [flight.result] : [])));
  }

  /** Forgets what only a power cut could reveal, so that more states of the search are equal. */
  withoutPowerCuts(): Oracle {
    return this.#next("no cuts", () =>
      distinct(this.#explanations.map(({ state, flights }) => ({ state, flights: paid(flights) }))),
    );
  }

  after(event: Event): Oracle {
    switch (event.type) {
      case "begin": {
        const flight = { operation: event.operation, next: event.operation };
        return this.#next(`begin ${event.actor} ${JSON.stringify(event.operation)}`, () =>
          this.#explanations.map((one) => ({ ...one, flights: withFlight(one, event.actor, flight) })),
        );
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
        return this.#next(`clock ${event.now}`, () => this.#advance(), event.now);
      case "call":
        return this;
    }
  }

  /** `cause` must determine what `explain` returns. */
  #next(cause: string, explain: () => readonly Explanation[], now = this.#now): Oracle {
    const make = (): Oracle => Oracle.#of(this.#rules, now, explain());
    return this.#rules.known ? remembered((this.#following ??= new Map()), cause, make) : make();
  }

  #end(actor: number, accepts: (flight: Flight) => boolean): Oracle {
    const advanced = this.#advance();
    const accepted = advanced.map(({ flights }) => (flights[actor] && accepts(flights[actor]) ? 1 : 0));
    return this.#next(`end ${actor} ${accepted.join("")}`, () =>
      distinct(
        advanced
          .filter((_, index) => accepted[index])
          .map((one) => ({ ...one, flights: withFlight(one, actor, null) })),
      ),
    );
  }

  #cut(): Oracle {
    const { model } = this.#rules;
    return this.#next("cut", () => {
      const states = this.#advance().flatMap(({ kept, state }) => model.afterPowerCut?.(kept, state) ?? [kept]);
      return distinct(states).map((state) => ({ state, kept: state, flights: [] }));
    });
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
