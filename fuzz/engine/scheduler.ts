/** Turns a scenario into moves and back. It knows nothing of what an actor is: see {@link Machine}. */
import type { Decision, Fault, Priorities, Scenario } from "../suite/scenario.js";

export interface Position {
  readonly task: number;
  /** How many steps of that task have been made. */
  readonly step: number;
}

/** One actor makes its next step, or meets a fault. */
export interface Move {
  readonly actor: number;
  readonly fault?: Fault | undefined;
  /** Which of its pending calls is answered. The default is 0, the oldest. */
  readonly pick?: number | undefined;
  /** For an experiment: the process exits on the signal, as if it had a handler for that. */
  readonly exits?: boolean;
}

/** Actors that advance one step at a time. The closing actor, if there is one, comes after the scenario's own. */
export interface Machine {
  /** The actors that can move, in order. Empty once the run is over. */
  ready(): readonly number[];
  position(actor: number): Position;
  /** How many calls `actor` has pending, on a machine where that can be more than one. */
  choices?(actor: number): number;
  /** `fault` as it would be injected into `actor` now, or null if it cannot be. */
  fit(actor: number, fault: Fault, pick?: number): Fault | null;
  move(move: Move): void;
}

/** Runs `machine` to its end, and returns `scenario` with just the decisions that `choose` took. */
function conduct(
  machine: Machine,
  scenario: Scenario,
  choose: (usual: number, ready: readonly number[]) => Move,
): Scenario {
  const actors = scenario.actors.map((tasks) => tasks.map(({ command }) => ({ command, decisions: [] as Decision[] })));
  const closing: Decision[] = [];
  const record = (actor: number, what: { switchTo: number } | { pick: number } | { fault: Fault }): void => {
    const { task, step } = machine.position(actor);
    (actors[actor]?.[task]?.decisions ?? closing).push({ at: step, ...what });
  };
  let last = 0;
  for (let ready = machine.ready(); ready[0] !== undefined; ready = machine.ready()) {
    // An actor keeps running until it cannot, so every other switch is a preemption that the scenario must name.
    const usual = ready.includes(last) ? last : ready[0];
    const move = choose(usual, ready);
    if (move.actor !== usual) record(usual, { switchTo: move.actor });
    if (move.pick) record(move.actor, { pick: move.pick });
    if (move.fault) record(move.actor, { fault: move.fault });
    machine.move(move);
    last = move.actor;
  }
  return { start: scenario.start, actors, closing };
}

/** Follows `priorities` in choosing among the ready actors. */
function prioritize(machine: Machine, { order, changes, picks }: Priorities): (ready: readonly number[]) => Move {
  const ranked = [...order];
  let contested = 0;
  let draw = picks + 1;
  return (ready) => {
    const highest = (): number => ranked.find((actor) => ready.includes(actor)) ?? (ready[0] as number);
    if (ready.length > 1 && machine.position(highest()).step > 0 && changes.includes(contested++)) {
      ranked.push(...ranked.splice(ranked.indexOf(highest()), 1));
    }
    const actor = highest();
    const choices = machine.choices?.(actor) ?? 1;
    // The Park-Miller generator.
    return choices > 1 ? { actor, pick: (draw = (draw * 48_271) % 2_147_483_647) % choices } : { actor };
  };
}

/** Runs `scenario`, and returns it as played: without idle decisions, and each of the rest at its exact step. */
export function play(machine: Machine, scenario: Scenario): Scenario {
  const unused = [...scenario.actors, [{ decisions: scenario.closing }]].map((tasks) =>
    tasks.map(({ decisions }) => [...decisions]),
  );
  const choose = (actor: number, ready: readonly number[], drawn?: number): Move => {
    const { task, step } = machine.position(actor);
    const decisions = unused[actor]?.[task] ?? [];
    let pick = drawn;
    for (let index = 0; index < decisions.length; index++) {
      const decision = decisions[index] as Decision;
      if (decision.at > step) continue;
      if ("switchTo" in decision) {
        if (pick || decision.switchTo === actor || !ready.includes(decision.switchTo)) continue;
        decisions.splice(index, 1);
        return choose(decision.switchTo, ready);
      }
      if ("pick" in decision) {
        if (pick || decision.pick >= (machine.choices?.(actor) ?? 1)) continue;
        decisions.splice(index--, 1);
        pick = decision.pick;
        continue;
      }
      const fault = machine.fit(actor, decision.fault, pick);
      if (fault === null) continue;
      decisions.splice(index, 1);
      return pick ? { actor, fault, pick } : { actor, fault };
    }
    return pick ? { actor, pick } : { actor };
  };
  const next = scenario.priorities && prioritize(machine, scenario.priorities);
  return conduct(machine, scenario, (usual, ready) => {
    const move = next?.(ready);
    return choose(move?.actor ?? usual, ready, move?.pick);
  });
}

/** The scenario that makes exactly `moves`, and then goes on quietly. */
export function transcribe(machine: Machine, scenario: Scenario, moves: readonly Move[]): Scenario {
  let next = 0;
  return conduct(machine, scenario, (usual) => moves[next++] ?? { actor: usual });
}

/** `machine`, which ends its run at the first move before which `goesOn` is false. */
export function watched<M extends Required<Machine>>(machine: M, goesOn: (machine: M) => boolean): Machine {
  return {
    ready: () => (machine.ready().length > 0 && goesOn(machine) ? machine.ready() : []),
    position: (actor) => machine.position(actor),
    choices: (actor) => machine.choices(actor),
    fit: (actor, fault, pick) => machine.fit(actor, fault, pick),
    move: (move) => machine.move(move),
  };
}
