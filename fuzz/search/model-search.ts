/** Explores a model alone, with no implementation, and holds each of its steps against the suite's laws. */
import type { Outcome } from "../../spec/model.js";
import { seeded } from "../base/seeded.js";
import { commandsFrom } from "../scenario/commands.js";
import { bound, EPOCH_MS, operationsFrom, type Breach, type Suite } from "../suite/suite.js";

/** How many operations or clock jumps a path has, and how many operations may be midway at once. */
export const MODEL_DEPTH = 4;
const MIDWAY_LIMIT = 2;
/** Transitions for each start that has operations. */
const QUICK_BUDGET = 5000;
export const EXHAUSTIVE_BUDGET = 200_000;

export interface Transition {
  readonly start: string;
  readonly before: unknown;
  readonly operation: unknown;
  readonly outcome: Outcome<unknown, unknown, unknown>;
  readonly now: number;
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

interface Place {
  readonly node: Node;
  readonly path: readonly unknown[];
}

/** A kill and a jump of the clock make no transition. */
type Move = Place & { readonly transition?: Transition };

/** What can happen next. Each choice gives its outcomes only when asked. */
function* choicesAt(suite: Suite, start: string, { node, path }: Place): Generator<() => Move[]> {
  const stepping = (operation: unknown, from: Node) => (): Move[] =>
    [...suite.model.step(node.state, operation, node.now)].map((outcome) => {
      const rest = "then" in outcome ? { midway: [...from.midway, outcome.then] } : { seen: [outcome.result] };
      const transition = { start, before: node.state, operation, outcome, now: node.now, path: [...path, operation] };
      return { node: { ...from, ...rest, state: outcome.next }, path: transition.path, transition };
    });
  for (const [index, operation] of node.midway.entries()) {
    const from = { ...node, midway: node.midway.toSpliced(index, 1) };
    // A kill ends an operation where it stands.
    yield () => [{ node: from, path }];
    yield stepping(operation, from);
  }
  if (node.depth === MODEL_DEPTH || node.midway.length === MIDWAY_LIMIT) return;
  const from = { ...node, depth: node.depth + 1 };
  const actor = node.depth % 2 === 0 ? "A" : "B";
  const binding = { label: `${actor.toLowerCase()}${from.depth}`, actor, seen: node.seen };
  for (const ms of suite.clockJumpsMs ?? [])
    yield () => [{ node: { ...from, now: node.now + ms }, path: [...path, { clockJumpMs: ms }] }];
  for (const command of commandsFrom(suite, start)) yield () => stepping(bound(suite, command, binding), from)();
}

/** The paths with the fewest operations come first. Returns up to how many operations it has taken them all. */
function* everyPath(suite: Suite, start: string, first: Place, budget: number): Generator<Transition, number> {
  const known = new Set([JSON.stringify(first.node)]);
  const levels = Array.from({ length: MODEL_DEPTH + 1 }, (_, depth): Place[] => (depth === 0 ? [first] : []));
  for (const [depth, level] of levels.entries()) {
    for (const place of level) {
      if (budget <= 0) return Math.max(0, depth - 1);
      for (const choice of choicesAt(suite, start, place)) {
        for (const move of choice()) {
          budget--;
          if (move.transition) yield move.transition;
          if (known.size < known.add(JSON.stringify(move.node)).size) levels[move.node.depth]?.push(move);
        }
      }
    }
  }
  return MODEL_DEPTH;
}

function* drawnPaths(suite: Suite, start: string, first: Place, steps: number): Generator<Transition> {
  const random = seeded();
  const oneOf = <T>(all: readonly T[]): T | undefined => all[Math.floor(random() * all.length)];
  for (let place = first; steps > 0; steps--) {
    const moves = oneOf([...choicesAt(suite, start, place)])?.() ?? [];
    for (const { transition } of moves) if (transition) yield transition;
    place = oneOf(moves) ?? first;
  }
}

/**
 * Listed commands are few, and all their paths are taken. Generated ones have millions: a start spends `budget`
 * transitions on the shortest, and as many on drawn ones. Returns up to how many operations every path was taken.
 */
export function* modelTransitions(suite: Suite, budget = QUICK_BUDGET): Generator<Transition, number> {
  let least = MODEL_DEPTH;
  for (const [start, { state }] of Object.entries(suite.starts)) {
    const first = { node: { state, now: EPOCH_MS, depth: 0, midway: [], seen: [] }, path: [] };
    const depth = yield* everyPath(suite, start, first, operationsFrom(suite, start) ? budget : Infinity);
    if (depth < MODEL_DEPTH) yield* drawnPaths(suite, start, first, budget);
    least = Math.min(least, depth);
  }
  return least;
}

export interface ModelReport {
  /** Every path of up to so many operations was taken. */
  readonly depth: number;
  readonly states: number;
  readonly transitions: number;
  /** The invariants that have a law. */
  readonly laws: readonly string[];
  readonly breach: Breach | null;
}

export function searchModel(suite: Suite, budget = QUICK_BUDGET): ModelReport {
  const laws = Object.entries(suite.laws ?? {});
  const states = new Set<string>();
  let transitions = 0;
  const report = (depth: number, breach: Breach | null): ModelReport => ({
    depth,
    states: states.size,
    transitions,
    laws: laws.map(([id]) => id),
    breach,
  });
  for (const search = modelTransitions(suite, budget); ; transitions++) {
    const { done, value } = search.next();
    if (done) return report(value, null);
    const { start, before, operation, outcome, now, path } = value;
    states.add(JSON.stringify(outcome.next));
    const [invariant] = laws.find(([, holds]) => !holds(before, operation, outcome, now)) ?? [];
    if (invariant === undefined) continue;
    const steps = path.map((step) => JSON.stringify(step)).join(", ");
    const detail = `from "${start}", the model answers ${steps} with ${JSON.stringify(outcome)}`;
    return report(0, { invariant, detail });
  }
}
