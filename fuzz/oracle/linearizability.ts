/**
 * Linearizability checking, after Wing and Gong, done one event at a time by keeping every way to explain the history.
 * An oracle is immutable, so the search can branch from it and take it into a state's identity.
 */
import { isDeepStrictEqual } from "node:util";
import type { Model } from "../../spec/model.js";
import { remembered } from "../base/remembered.js";
import { Digest } from "../disk/tree-key.js";
import type { Event } from "../suite/events.js";

/** A pending operation. It has a `next` step to take, or has taken its last and knows its result. */
type Pending =
  | { readonly operation: unknown; readonly next: unknown }
  /** `owed`: the result promises durability, and this explanation has not yet put its state on the disk. */
  | { readonly result: unknown; readonly owed: boolean };

interface Explanation {
  readonly state: unknown;
  /** The state that a power cut would go back to. Absent when no cut can follow. */
  readonly kept?: unknown;
  /** By actor. */
  readonly pending: readonly (Pending | null)[];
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
export function matches(expected: unknown, actual: unknown): boolean {
  if (!isRecord(expected) || !isRecord(actual)) return isDeepStrictEqual(expected, actual);
  return Object.keys(expected).every((key) => isDeepStrictEqual(expected[key], actual[key]));
}

function withPending({ pending }: Explanation, actor: number, call: Pending | null): (Pending | null)[] {
  const changed = [...pending];
  while (changed.length < actor) changed.push(null);
  changed[actor] = call;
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
  #digest: Digest | undefined;
  #killed: Oracle[] | undefined;
  #uncut: Oracle | undefined;
  /** By actor, and then begin or end: the value in the last such event, and the oracle after it. */
  readonly #latest: unknown[] = [];
  #following: Map<string, Oracle> | undefined;

  private constructor(rules: Rules, now: number, explanations: readonly Explanation[]) {
    this.#rules = rules;
    this.#now = now;
    this.#explanations = explanations;
  }

  /** The model is in one of `states`. */
  static begin(rules: Rules, states: readonly unknown[], now: number, powerCuts: boolean): Oracle {
    return Oracle.#of(
      rules,
      now,
      states.map((state) => (powerCuts ? { state, kept: state, pending: [] } : { state, pending: [] })),
    );
  }

  static #of(rules: Rules, now: number, explanations: readonly Explanation[]): Oracle {
    const fresh = new Oracle(rules, now, explanations);
    const { known } = rules;
    if (known === undefined) return fresh;
    fresh.#key = fresh.digest.toString();
    return remembered(known, fresh.#key, () => fresh);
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

  get digest(): Digest {
    return (this.#digest ??= Digest.of(this.key));
  }

  /** The results that `actor` could return now. */
  expected(actor: number): unknown[] {
    const pending = this.#advance().map(({ pending }) => pending[actor]);
    return distinct(pending.flatMap((call) => (call && "result" in call ? [call.result] : [])));
  }

  /** Forgets what only a power cut could reveal, so that more states of the search are equal. */
  withoutPowerCuts(): Oracle {
    return (this.#uncut ??= this.#next("no cuts", () =>
      distinct(this.#explanations.map(({ state, pending }) => ({ state, pending: paid(pending) }))),
    ));
  }

  after(event: Event): Oracle {
    if (!this.#rules.known || (event.type !== "begin" && event.type !== "return")) return this.#after(event);
    // A search meets the very same operation or result here again and again, and need not compare it each time.
    const value = event.type === "begin" ? event.operation : event.result;
    const at = event.actor * 4 + (event.type === "begin" ? 0 : 2);
    const latest = this.#latest;
    if (latest[at] !== value || latest[at + 1] === undefined)
      [latest[at], latest[at + 1]] = [value, this.#after(event)];
    return latest[at + 1] as Oracle;
  }

  #after(event: Event): Oracle {
    switch (event.type) {
      case "begin": {
        const call = { operation: event.operation, next: event.operation };
        return this.#next(`begin ${event.actor} ${JSON.stringify(event.operation)}`, () =>
          this.#explanations.map((one) => ({ ...one, pending: withPending(one, event.actor, call) })),
        );
      }
      case "return":
        return this.#end(event.actor, (call) => "result" in call && !call.owed && matches(call.result, event.result));
      case "throw":
        return this.#end(
          event.actor,
          (call) => event.error.applied === "maybe" || ("next" in call && isDeepStrictEqual(call.next, call.operation)),
        );
      case "fault":
        if (event.fault.kind === "power-cut") return this.#cut();
        // A process may be killed after it has given its result.
        if (event.fault.kind !== "kill" || !this.#explanations[0]?.pending[event.actor]) return this;
        return ((this.#killed ??= [])[event.actor] ??= this.#end(event.actor, () => true));
      case "clock":
        // Steps may have been taken at the old time, so they are tried before it is gone.
        return this.#next(`clock ${event.now}`, () => this.#advance(), event.now);
      case "call":
      case "mark":
        return this;
    }
  }

  /** `cause` must determine what `explain` returns. */
  #next(cause: string, explain: () => readonly Explanation[], now = this.#now): Oracle {
    const make = (): Oracle => Oracle.#of(this.#rules, now, explain());
    return this.#rules.known ? remembered((this.#following ??= new Map()), cause, make) : make();
  }

  #end(actor: number, accepts: (call: Pending) => boolean): Oracle {
    const advanced = this.#advance();
    const accepted = advanced.map(({ pending }) => (pending[actor] && accepts(pending[actor]) ? 1 : 0));
    return this.#next(`end ${actor} ${accepted.join("")}`, () =>
      distinct(
        advanced
          .filter((_, index) => accepted[index])
          .map((one) => ({ ...one, pending: withPending(one, actor, null) })),
      ),
    );
  }

  #cut(): Oracle {
    const { model } = this.#rules;
    return this.#next("cut", () => {
      const states = this.#advance().flatMap(({ kept, state }) => model.afterPowerCut?.(kept, state) ?? [kept]);
      return distinct(states).map((state) => ({ state, kept: state, pending: [] }));
    });
  }

  #advance(): readonly Explanation[] {
    return (this.#advanced ??= reachable(this.#rules, this.#now, this.#explanations));
  }
}

/** Gives equal values one number, and writes each object out only once. */
function numbering(): (value: unknown) => number {
  const [byIdentity, byText] = [new Map<unknown, number>(), new Map<string, number>()];
  return (value) => remembered(byIdentity, value, () => remembered(byText, JSON.stringify(value), () => byText.size));
}

/** Every explanation that the pending operations can reach, by any steps in any order. */
function reachable({ model, durable }: Rules, now: number, explanations: readonly Explanation[]): Explanation[] {
  const numberOf = numbering();
  const keyOf = ({ state, kept, pending }: Explanation): string => [state, kept, ...pending].map(numberOf).join();
  // Most explanations differ only in what is on the disk, or in the other actors, and so take the same steps.
  const steps = new Map<string, (readonly [unknown, Pending])[]>();
  const stepsOf = (state: unknown, call: Extract<Pending, { next: unknown }>): (readonly [unknown, Pending])[] =>
    remembered(steps, `${numberOf(state)} ${numberOf(call)}`, () =>
      [...model.step(state, call.next, now)].map((outcome) => [
        outcome.next,
        "then" in outcome
          ? { operation: call.operation, next: outcome.then }
          : { result: outcome.result, owed: durable && outcome.durable === true },
      ]),
    );
  const found = new Map(explanations.map((one) => [keyOf(one), one]));
  const add = (one: Explanation): unknown => remembered(found, keyOf(one), () => one);
  // A Map's iterator also visits what is added on the way.
  for (const from of found.values()) {
    for (const [actor, call] of from.pending.entries()) {
      if (call === null || !("next" in call)) continue;
      for (const [state, after] of stepsOf(from.state, call)) {
        const pending = withPending(from, actor, after);
        if (!("kept" in from)) {
          add({ state, pending: paid(pending) });
          continue;
        }
        // The step has reached the disk, and with it all before it; or it has not.
        add({ state, kept: state, pending: paid(pending) });
        if (numberOf(state) !== numberOf(from.kept)) add({ state, kept: from.kept, pending });
      }
    }
  }
  return [...found.values()];
}

function paid(pending: readonly (Pending | null)[]): (Pending | null)[] {
  return pending.map((call) => (call && "owed" in call && call.owed ? { ...call, owed: false } : call));
}
