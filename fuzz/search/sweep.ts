/**
 * Systematic fault injection from one start: each fault and each rival operation at every step of every operation,
 * and then a second fault at every step of the recovery from the first.
 */
import { hash } from "node:crypto";
import type { Call } from "../../spec/syscalls.js";
import { remembered } from "../base/remembered.js";
import type { CachingDisk } from "../disk/caching-disk.js";
import { fingerprint, type Snapshot } from "../disk/disk.js";
import type { Execution } from "../engine/execution.js";
import { Cache, resume, type Run, type Simulator, type Steer, type Where } from "../engine/run.js";
import { changesDisk } from "../suite/faults.js";
import { task, type Decision, type Fault, type FaultKind, type Scenario, type Task } from "../suite/scenario.js";
import { commandsFrom, faultKindsOf, lookFrom } from "../suite/suite.js";
import { cutsAfter } from "./final-cuts.js";

export interface Coverage {
  /** The steps that the operations make from this start, and how many of them a kill has preceded. */
  steps: number;
  killed: number;
}

/** Alone, these faults end an operation early, and so may leave something to recover from. */
const RECOVERY_KINDS: readonly FaultKind[] = ["kill", "error", "power-cut"];

/**
 * What the sweep may spend on one operation, so that a runaway one cannot stall it: faults and rivals go into its
 * first `positions` steps, and its runs may make `steps` in all. A step in a real folder counts as several.
 */
const BUDGET = { positions: 400, steps: 2_000_000, realStep: 5 };

export interface SweepOptions {
  /** Use every command as rival and as recovery, with no budget of steps. */
  readonly whole?: boolean;
  /** Gets a line for each operation that outran its budget. */
  readonly notCovered?: string[];
}

interface Injection {
  readonly scenario: Scenario;
  /** In memory, the run as it stands just before the fault. */
  readonly from: Execution<CachingDisk> | undefined;
  readonly fault: Fault;
  /** How many states a power cut could leave there. */
  readonly cuts: number;
}

interface Leftover {
  readonly faulted: Task;
  /** How many states a power cut could leave after it. */
  readonly cuts: number;
}

const digests = new WeakMap<Snapshot, string>();

function digestOf(files: Snapshot): string {
  return remembered(digests, files, () => {
    const modes = [...files.values()].map((entry) => "mode" in entry && entry.mode);
    return hash("sha1", fingerprint(files) + modes.join(), "base64");
  });
}

const closingKey = (where: Where, execution: Execution, left: Snapshot): string =>
  `${where} ${execution.historyKey()} ${digestOf(left)}`;

/** Whether the rival changed the files and returned while the first actor stood still, and that one changed them after. */
function hasActedInBetween({ events }: Run): boolean {
  const began = events.findIndex((event) => event.type === "begin" && event.actor === 1);
  const ended = events.findIndex((event) => event.type === "return" && event.actor === 1);
  const callsOf = (actor: number, from: number, to?: number): Call[] =>
    events.slice(from, to).flatMap((event) => (event.type === "call" && event.actor === actor ? [event.call] : []));
  const changes = (call: Call): boolean => changesDisk(call) && call.name !== "fsync";
  if (ended === -1 || callsOf(0, began, ended).length > 0) return false;
  return callsOf(1, began, ended).some(changes) && callsOf(0, ended).some(changes);
}

class Sweep {
  readonly #simulator: Simulator;
  readonly #start: string;
  readonly #kinds: readonly FaultKind[];
  /** States from which the closing commands have run already. */
  readonly #closed = new Set<string>();
  readonly #cache = new Cache();
  readonly #afterCuts = new WeakMap<Execution, Execution>();
  /** By the shape of the files that it leaves: the first faulted task, and the kill that leaves most unsynced. */
  readonly #leftovers = new Map<string, { readonly first: Leftover; leastSynced: Leftover }>();

  constructor(simulator: Simulator, start: string) {
    this.#simulator = simulator;
    this.#start = start;
    this.#kinds = faultKindsOf(simulator.subject);
  }

  #scenario(actors: Task[][], closing: Decision[] = []): Scenario {
    return { start: this.#start, actors, closing };
  }

  /** Ends a run where the closing commands would start from a state that they have already run from. */
  #closingOnce({ closing }: Scenario, where: Where, look?: (left: Snapshot) => void): Steer {
    let closingMoves = 0;
    return (execution) => {
      // The state counts once the last power cut, if any, is behind it.
      if (!execution.closing || closingMoves++ !== closing.length) return true;
      const left = execution.disk.snapshot();
      look?.(left);
      if (where === "memory") (execution as Execution<CachingDisk>).stopTracking();
      return this.#closed.size < this.#closed.add(closingKey(where, execution, left)).size;
    };
  }

  #run(scenario: Scenario, where: Where = this.#simulator.quickest, look?: (left: Snapshot) => void): Run {
    return this.#simulator.run(scenario, where, {
      steer: this.#closingOnce(scenario, where, look),
      cache: this.#cache,
    });
  }

  /** The ways to add one fault to `command`, which follows `tasks`, or a power cut after it. */
  #injections(tasks: Task[], command: string, kinds: readonly FaultKind[]): { steps: number; injections: Injection[] } {
    const injections: Injection[] = [];
    let steps = 0;
    let changed = true;
    const add = (execution: Execution, faults: readonly Fault[], place: (fault: Fault) => Scenario): void => {
      const from = this.#simulator.quickest === "memory" ? (execution as Execution<CachingDisk>).copy() : undefined;
      const cuts = execution.disk.cutCount();
      for (const fault of faults) injections.push({ scenario: place(fault), from, fault, cuts });
    };
    const steer: Steer = (execution) => {
      if (execution.closing) {
        add(execution, execution.faultsAt(1, kinds), (fault) =>
          this.#scenario([[...tasks, task(command)]], [{ at: 0, fault }]),
        );
        return false;
      }
      const { task: index, step } = execution.position(0);
      if (index < tasks.length) return true;
      if (++steps > BUDGET.positions) return true;
      // A death leaves the same files as one a step earlier, unless that step changed them. First kills go everywhere.
      const fresh = changed ? kinds : kinds.filter((kind) => kind !== "power-cut" && (kind !== "kill" || index === 0));
      add(execution, execution.faultsAt(0, fresh), (fault) =>
        this.#scenario([[...tasks, task(command, { at: step, fault })]]),
      );
      const call = execution.nextCall(0);
      changed = call !== undefined && changesDisk(call);
      return true;
    };
    const options = { powerCuts: this.#kinds.includes("power-cut"), steer, cache: this.#cache };
    this.#simulator.run(this.#scenario([[...tasks, task(command)]]), this.#simulator.quickest, options);
    return { steps, injections };
  }

  *alone(command: string, where: Where, coverage: Coverage): Generator<Run, number> {
    yield this.#simulator.run(this.#scenario([[task(command)]]), where);
    const { steps, injections } = this.#injections(
      [],
      command,
      this.#kinds.filter((kind) => kind !== "pause"),
    );
    coverage.steps += steps;
    for (const { scenario, cuts } of injections) {
      let shape: string | undefined;
      const run = this.#run(scenario, where, (left) => (shape = fingerprint(left, false)));
      const faulted = run.scenario.actors[0]?.[0];
      const [decision] = faulted?.decisions ?? [];
      const kind = decision && "fault" in decision ? decision.fault.kind : undefined;
      if (kind === "kill") coverage.killed++;
      if (faulted && shape && kind && RECOVERY_KINDS.includes(kind)) {
        this.#keep(shape, { faulted, cuts: kind === "kill" ? cuts : 1 });
      }
      yield run;
      if (kind === "error") yield* this.#cutAfterPassingOver(run);
    }
    return steps;
  }

  /** An operation may succeed in spite of a failed call, such as a sync. Only a power cut shows whether it should. */
  *#cutAfterPassingOver({ scenario, events }: Run): Generator<Run> {
    if (!this.#kinds.includes("power-cut") || !events.some((event) => event.type === "return" && event.actor === 0))
      return;
    for (const cut of cutsAfter(this.#simulator, scenario, this.#cache)) yield this.#run(cut);
  }

  #keep(shape: string, leftover: Leftover): void {
    const kept = remembered(this.#leftovers, shape, () => ({ first: leftover, leastSynced: leftover }));
    if (leftover.cuts > kept.leastSynced.cuts) kept.leastSynced = leftover;
  }

  *againstRival(command: string, steps: number, rival: string): Generator<Run> {
    const look = lookFrom(this.#simulator.subject, this.#start);
    for (let at = 1; at < Math.min(steps, BUDGET.positions); at++) {
      const decisions: Decision[] = [{ at, switchTo: 1 }];
      if (this.#kinds.includes("pause")) decisions.push({ at, fault: { kind: "pause" } });
      for (const decision of decisions) {
        const run = this.#run(this.#scenario([[task(command, decision)], [task(rival)]]));
        yield run;
        // Only a look in between can tell that the rival's change came first, if the other then goes ahead after all.
        if (look === undefined || !hasActedInBetween(run)) continue;
        yield this.#run(this.#scenario([[task(command, decision)], [task(rival), task(look)]]));
      }
    }
  }

  *duringRecovery(command: string): Generator<Run> {
    const kinds = this.#kinds.filter((kind) => RECOVERY_KINDS.includes(kind));
    const cutsOnly = kinds.filter((kind) => kind === "power-cut");
    for (const { first, leastSynced } of this.#leftovers.values()) {
      yield this.#run(this.#scenario([[first.faulted, task(command)]]));
      yield* this.#after(first, command, kinds);
      // Only a power cut can tell it from the first.
      if (leastSynced !== first) yield* this.#after(leastSynced, command, cutsOnly);
    }
  }

  *#after({ faulted }: Leftover, command: string, kinds: readonly FaultKind[]): Generator<Run> {
    for (const { scenario, from, fault } of this.#injections([faulted], command, kinds).injections) {
      if (from === undefined) yield this.#run(scenario);
      else if (!this.#isClosed(from, fault)) yield resume(from, scenario, this.#closingOnce(scenario, "memory"));
    }
  }

  /** Most of what a power cut may leave, it could have left a step earlier. That needs no run to tell. */
  #isClosed(from: Execution<CachingDisk>, fault: Fault): boolean {
    if (fault.kind !== "power-cut") return false;
    // What a cut does to the actors and the oracle is the same whichever state it leaves.
    const after = remembered(this.#afterCuts, from, () => {
      const copy = from.copy();
      copy.move({ actor: from.ready()[0] ?? 0, fault });
      return copy;
    });
    const left = from.disk.afterCut(fault.choice);
    return after.closing && left !== undefined && this.#closed.has(closingKey("memory", after, left));
  }
}

/** Single faults run `where` the caller says. The far more numerous pairs run on the quicker disk. */
export function* sweep(
  simulator: Simulator,
  start: string,
  where: Where,
  coverage: Coverage,
  { whole = false, notCovered = [] }: SweepOptions = {},
): Generator<Run> {
  const commands = commandsFrom(simulator.subject, start);
  const { rivals = commands, recovery = commands } = whole ? {} : (simulator.subject.sweep ?? {});
  const sweeping = new Sweep(simulator, start);
  function* withRivals(command: string): Generator<Run> {
    const steps = yield* sweeping.alone(command, simulator.placeOf(start, where), coverage);
    if (steps > BUDGET.positions)
      notCovered.push(`the sweep of "${command}" beyond its first ${BUDGET.positions} steps`);
    for (const rival of rivals) if (commands.includes(rival)) yield* sweeping.againstRival(command, steps, rival);
  }
  function* withinBudget(runs: Generator<Run>, what: string): Generator<Run> {
    let left = whole ? Infinity : BUDGET.steps;
    for (const run of runs) {
      yield run;
      left -= run.steps * (run.where === "folder" ? BUDGET.realStep : 1);
      if (left < 0) return void notCovered.push(`the end of the sweep of ${what} from "${start}": add --exhaustive`);
    }
  }
  if (commands.length === 0) yield simulator.run({ start, actors: [], closing: [] }, where);
  for (const command of commands) yield* withinBudget(withRivals(command), `"${command}"`);
  for (const command of recovery.filter((name) => commands.includes(name))) {
    yield* withinBudget(sweeping.duringRecovery(command), `"${command}" as recovery`);
  }
}
