/** Explores a model alone, with no implementation, and holds each of its steps against the suite's laws. */
import type { Outcome } from "../../spec/model.js";
import { commandsFrom } from "../scenario/commands.js";
import { bound, EPOCH_MS, type Breach, type Suite } from "../suite/suite.js";

/** How many operations or clock jumps a path has, and how many operations may be midway at once. */
export const MODEL_DEPTH = 4;
const MIDWAY_LIMIT = 2;

export interface Transition {
  readonly start: string;
  readonly before: unknown;
  readonly operation: unknown;
  readonly outcome: Outcome<unknown, unknown, unknown>;
  /** The operations and steps that lead here, this one last. */
  readonly path: readonly unknown[];
}

interface Node {
  readonly state: unknown;
  readonly now: number;
  readonly depth: number;
  /** The next steps of operations that have begun. */
  readonly midway: readonly unknown[];
  /** The last result, which is all that the next command is given. */
  readonly seen: readonly unknown[];
}

function* transitionsFrom(suite: Suite, start: string, state: unknown): Generator<Transition> {
  const nodes = new Map<string, { node: Node; path: readonly unknown[] }>();
  const visit = (node: Node, path: readonly unknown[]): void => {
    const key = JSON.stringify(node);
    if (!nodes.has(key)) nodes.set(key, { node, path });
  };
  visit({ state, now: EPOCH_MS, depth: 0, midway: [], seen: [] }, []);
  for (const { node, path } of nodes.values()) {
    const choices: { operation: unknown; from: Node }[] = node.midway.map((operation, index) => ({
      operation,
      from: { ...node, midway: node.midway.toSpliced(index, 1) },
    }));
    // A kill ends an operation where it stands.
    for (const { from } of choices) visit(from, path);
    if (node.depth < MODEL_DEPTH && node.midway.length < MIDWAY_LIMIT) {
      const from = { ...node, depth: node.depth + 1 };
      const actor = node.depth % 2 === 0 ? "A" : "B";
      const binding = { label: `${actor.toLowerCase()}${from.depth}`, actor, seen: node.seen };
      choices.push(
        ...commandsFrom(suite, start).map((command) => ({ operation: bound(suite, command, binding), from })),
      );
      for (const ms of suite.clockJumpsMs ?? []) visit({ ...from, now: node.now + ms }, [...path, { clockJumpMs: ms }]);
    }
    for (const { operation, from } of choices) {
      const longer = [...path, operation];
      for (const outcome of suite.model.step(node.state, operation, node.now)) {
        yield { start, before: node.state, operation, outcome, path: longer };
        const rest = "then" in outcome ? { midway: [...from.midway, outcome.then] } : { seen: [outcome.result] };
        visit({ ...from, ...rest, state: outcome.next }, longer);
      }
    }
  }
}

export function* modelTransitions(suite: Suite): Generator<Transition> {
  for (const [start, { state }] of Object.entries(suite.starts)) yield* transitionsFrom(suite, start, state);
}

export interface ModelReport {
  readonly depth: number;
  readonly states: number;
  readonly transitions: number;
  /** The invariants that have a law. */
  readonly laws: readonly string[];
  readonly breach: Breach | null;
}

export function searchModel(suite: Suite): ModelReport {
  const laws = Object.entries(suite.laws ?? {});
  const states = new Set<string>();
  let transitions = 0;
  let breach: Breach | null = null;
  for (const { start, before, operation, outcome, path } of modelTransitions(suite)) {
    transitions++;
    states.add(JSON.stringify(outcome.next));
    const [invariant] = laws.find(([, holds]) => !holds(before, operation, outcome)) ?? [];
    if (invariant === undefined) continue;
    const steps = path.map((step) => JSON.stringify(step)).join(", ");
    breach = { invariant, detail: `from "${start}", the model answers ${steps} with ${JSON.stringify(outcome)}` };
    break;
  }
  return { depth: MODEL_DEPTH, states: states.size, transitions, laws: laws.map(([id]) => id), breach };
}
