/**
 * Decides which run comes next. Each finished run suggests others: the same with two conflicting steps the other way
 * round, or with one more fault. A suggestion that some run has already covered is dropped, and of the rest the one
 * with the fewest preemptions and faults goes first. When none is left, every order of conflicting steps has been run.
 */
import type { Move } from "../engine/scheduler.js";
import {
  faultKey,
  faultsIn,
  follows,
  idsAt,
  orderOf,
  type Counts,
  type Order,
  type Placed,
  type Step,
} from "./steps.js";

/** Repeat the steps `kept` of an earlier run, make `move`, and go on quietly. */
export interface Branch {
  readonly race: number;
  readonly from: Order;
  readonly kept: Counts;
  readonly move: Move;
}

function countsOf(order: Order, keeps: (step: Placed) => boolean): Counts {
  return order.byActor.map((steps) => steps.findLastIndex(keeps) + 1);
}

/** An order for the branch's steps that switches actors seldom, and how many of its switches are preemptions. */
export function scheduleOf({ from, kept, move }: Branch): { moves: Move[]; preemptions: number } {
  const done = kept.map(() => 0);
  const nextOf = (actor: number): Placed | undefined => from.byActor[actor]?.[done[actor] ?? 0];
  const isDue = (step: Placed | undefined): boolean =>
    step?.past.every((count, actor) => actor === step.actor || count <= (done[actor] ?? 0)) ?? false;
  const canMove = (actor: number): boolean => (done[actor] ?? 0) < (kept[actor] ?? 0) && isDue(nextOf(actor));
  // Best is an actor that can make all its kept steps in one go. The one that has the last move is best left till then.
  const rank = (actor: number): number =>
    (actor === move.actor ? 1 : 0) + (isDue(from.byActor[actor]?.[(kept[actor] ?? 0) - 1]) ? 0 : 2);

  const moves: Move[] = [];
  let preemptions = 0;
  const make = ({ actor, fault }: Move): void => {
    const last = moves.at(-1)?.actor ?? actor;
    const left = nextOf(last);
    const waits = left === undefined || (!isDue(left) && (left.awaits !== undefined || left.notBefore !== -1));
    if (last !== actor && !waits) preemptions++;
    moves.push({ actor, fault });
    done[actor] = (done[actor] ?? 0) + 1;
  };
  for (;;) {
    const last = moves.at(-1)?.actor ?? -1;
    const [actor] = canMove(last) ? [last] : [...kept.keys()].filter(canMove).sort((a, b) => rank(a) - rank(b));
    if (actor === undefined) break;
    make(nextOf(actor) as Placed);
  }
  make(move);
  return { moves, preemptions };
}

/** Whether `order` has made the steps that the branch keeps. */
function contains(order: Order, { from, kept }: Branch): boolean {
  return kept.every((count, actor) => order.byActor[actor]?.[count - 1]?.id === from.byActor[actor]?.[count - 1]?.id);
}

function covers(order: Order, branch: Branch): boolean {
  const { kept, move } = branch;
  const step = order.byActor[move.actor]?.[kept[move.actor] ?? 0];
  if (step === undefined || faultKey(step.fault) !== faultKey(move.fault)) return false;
  const isKept = (count: number, actor: number): boolean => count <= (kept[actor] ?? 0);
  // A run with a further fault says nothing of what would have happened without it.
  if (!order.faulted.every((one) => one === step || isKept(one.past[one.actor] ?? 0, one.actor))) return false;
  return step.past.every((count, actor) => actor === move.actor || isKept(count, actor)) && contains(order, branch);
}

/** One race's part of the search. */
interface Explored {
  readonly actors: number;
  readonly orders: Order[];
  readonly suggested: Set<string>;
  readonly states: Set<string>;
  waiting: number;
}

export class Frontier {
  readonly #races: readonly Explored[];
  readonly #faultLimit: number;
  /** By cost, each oldest first. */
  readonly #queues: { readonly branches: Branch[]; taken: number }[] = [];

  /** `actors` gives the number of actors in each race. */
  constructor(actors: readonly number[], faultLimit: number) {
    this.#faultLimit = faultLimit;
    this.#races = actors.map((count) => ({
      actors: count,
      orders: [],
      suggested: new Set(),
      states: new Set(),
      waiting: 0,
    }));
  }

  progressOf(race: number): { states: number; complete: boolean } {
    const { states, orders, waiting } = this.#races[race] as Explored;
    return { states: states.size, complete: orders.length > 0 && waiting === 0 };
  }

  /** The next branch to run, and its preemptions and faults together. It stays open until it is given to `add`. */
  take(): { branch: Branch; cost: number } | undefined {
    for (const [cost, queue] of this.#queues.entries()) {
      for (let branch = queue.branches[queue.taken]; branch; branch = queue.branches[queue.taken]) {
        queue.taken++;
        const race = this.#races[branch.race] as Explored;
        const wanted = branch;
        if (!race.orders.some((order) => covers(order, wanted))) return { branch, cost };
        race.waiting--;
      }
    }
    return undefined;
  }

  /** Learns from a finished run. False if it did not repeat the steps that its branch kept. */
  add(race: number, steps: readonly Step[], branch?: Branch): boolean {
    const explored = this.#races[race] as Explored;
    const order = orderOf(steps, explored.actors);
    if (branch) explored.waiting--;
    // Its last move could not be made, as when a third actor holds the lock.
    if (branch && steps.length <= branch.kept.reduce((sum, count) => sum + count)) return contains(order, branch);
    explored.orders.push(order);
    const before = order.byActor.map(() => 0);
    // What follows a power cut is only the judge, and what precedes it was seen in the run that suggested it.
    const cut = steps.some(({ fault }) => fault?.kind === "powerCut");
    for (const step of order.steps) {
      if (!cut) this.#suggestAt(race, order, step, [...before]);
      before[step.actor] = step.past[step.actor] ?? 0;
      explored.states.add(idsAt(order, before).join());
    }
    return branch === undefined || contains(order, branch);
  }

  #suggestAt(race: number, from: Order, step: Placed, before: Counts): void {
    const { suggested } = this.#races[race] as Explored;
    const { actor } = step;
    const suggestWithout = (dropped: Placed, move: Move): void => {
      // The shorter branch is cheaper. The longer one makes the search complete, and is mostly covered by then.
      const all = countsOf(from, (other) => !follows(other, dropped) && !follows(other, step));
      const earlier = all.map((count, other) => Math.min(count, before[other] ?? 0));
      for (const kept of [earlier, all]) this.#suggest({ race, from, kept, move });
    };
    for (const index of step.overtakes) suggestWithout(from.steps[index] as Placed, { actor, fault: step.fault });
    for (const fault of step.faults) suggestWithout(step, { actor, fault });
    for (const [choice, key] of step.cuts.entries()) {
      if (suggested.has(key)) continue;
      suggested.add(key);
      this.#suggest({ race, from, kept: before, move: { actor, fault: { kind: "powerCut", choice } } });
    }
  }

  #suggest(branch: Branch): void {
    const { from, kept, move } = branch;
    const race = this.#races[branch.race] as Explored;
    const key = [...idsAt(from, kept), move.actor, faultKey(move.fault)].join();
    if (race.suggested.has(key)) return;
    race.suggested.add(key);
    const { moves, preemptions } = scheduleOf(branch);
    const faults = faultsIn(moves);
    if (faults > this.#faultLimit) return;
    while (this.#queues.length <= preemptions + faults) this.#queues.push({ branches: [], taken: 0 });
    this.#queues[preemptions + faults]?.branches.push(branch);
    race.waiting++;
  }
}
