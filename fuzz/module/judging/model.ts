/** A user's model, as the oracle takes it. */
import { isDeepStrictEqual } from "node:util";
import type { Outcome } from "../../../spec/model.js";
import { remembered } from "../../base/remembered.js";
import type { Answered } from "../../oracle/answers.js";
import type { Possibility, Reference } from "../../oracle/harm.js";
import { matches } from "../../oracle/linearizability.js";
import type { Invocation } from "../../scenario/script.js";
import { copyOf } from "../copies.js";
import { titleOf } from "../life.js";
import type { ModuleModel } from "../options.js";
import { badOption } from "../plan.js";
import { textOf, toData } from "../values.js";

const SHAPE = "must return a list of outcomes from step, such as [{ next: state, result }]";
/** So many steps that go on with `then` are a model that never answers. */
const THEN_LIMIT = 1000;

type AnyOutcome = Outcome<unknown, unknown, unknown>;

export const operationOf = ({ operation, args }: Invocation): { op: string; args?: unknown } =>
  args ? { op: operation.name, args: args.value() } : { op: operation.name };

/** It names each state, and hands the model copies, so a step that changes its state does no harm. */
export class NamedModel {
  readonly initial: string;
  readonly #model: ModuleModel<unknown>;
  readonly #names = new Map<string, string>();
  readonly #states: unknown[] = [];
  readonly #thens: unknown[] = [];

  constructor(model: ModuleModel<unknown>) {
    this.#model = model;
    this.initial = this.#nameOf(model.initial);
  }

  /** `invocationOf` gives undefined for the observer. */
  reference(initial: readonly string[], invocationOf: (id: number) => Invocation | undefined): Reference {
    const known = new Map<string, Possibility[]>();
    const step: Reference["step"] = (state, id, now, then) =>
      remembered(known, `${state} ${id} ${now} ${String(then)}`, () => this.#step(state, invocationOf(id), now, then));
    const afterPowerCut = (kept: string, latest: string): string[] =>
      this.#model.afterPowerCut?.(this.#stateOf(kept), this.#stateOf(latest)).map((one) => this.#nameOf(one)) ?? [kept];
    return { source: "the model", initial, step, afterPowerCut };
  }

  /** The states that are left when `invocation` has given `answered` in one of `states`. */
  after(states: readonly string[], invocation: Invocation, answered: Answered, now: number): string[] {
    const found = new Set<string>();
    const waiting = states.flatMap((state) => this.#step(state, invocation, now, undefined));
    for (const [index, one] of waiting.entries()) {
      if (index > THEN_LIMIT * states.length) throw badOption("model", `never answers ${titleOf(invocation)}`);
      if (one.then !== undefined) waiting.push(...this.#step(one.next, invocation, now, one.then));
      else if (one.accepts(answered)) found.add(one.next);
    }
    return [...found];
  }

  #nameOf(state: unknown): string {
    const opaque = (kind: string): never => {
      throw badOption("model", `has ${kind} in its state, which cannot be compared: use plain data, a Map or a Set`);
    };
    return remembered(this.#names, textOf(toData(state, opaque)), () => String(this.#states.push(copyOf(state)) - 1));
  }

  #stateOf(name: string): unknown {
    return copyOf(this.#states[Number(name)]);
  }

  #outcomes(state: string, operation: unknown, now: number, title: string): readonly AnyOutcome[] {
    let outcomes: unknown;
    try {
      outcomes = this.#model.step(this.#stateOf(state), operation as never, now);
    } catch (error) {
      throw badOption("model", `throws for ${title}: ${String(error)}`);
    }
    if (Array.isArray(outcomes) && outcomes.every((one) => "next" in Object(one))) return outcomes as AnyOutcome[];
    throw badOption("model", `${SHAPE}, and for ${title} returns ${textOf(toData(outcomes))}`);
  }

  #step(state: string, invocation: Invocation | undefined, now: number, then: unknown): Possibility[] {
    const first = invocation ? operationOf(invocation) : { op: "recover" };
    const operation = then === undefined ? first : copyOf(this.#thens[then as number]);
    return this.#outcomes(state, operation, now, invocation ? titleOf(invocation) : "recover").map((outcome) => {
      const next = this.#nameOf(outcome.next);
      const { result, durable, then: rest } = outcome as Partial<Record<"result" | "durable" | "then", unknown>>;
      const data = toData(result);
      const thenAt = this.#thens.findIndex((one) => isDeepStrictEqual(one, rest));
      return {
        next,
        then: rest === undefined ? undefined : thenAt === -1 ? this.#thens.push(rest) - 1 : thenAt,
        expected: () => ({ text: data === undefined ? "" : textOf(data) }),
        // A state that has more than the model's is wrong, though a result may say more.
        accepts: (given) => (invocation ? matches : isDeepStrictEqual)(data ?? null, given.data ?? null),
        effect: () => (durable === false ? "volatile" : durable === true || next !== state ? "durable" : "none"),
      };
    });
  }
}
