/** Puts each fault, and each rival operation, at every step of every operation from one start. */
import { hash } from "node:crypto";
import type { CachingDisk } from "../disk/caching-disk.js";
import { fingerprint, type Snapshot } from "../disk/disk.js";
import type { Execution } from "../engine/execution.js";
import { changesDisk } from "../suite/faults.js";
import { remembered } from "../engine/remembered.js";
import { Cache, resume, type Simulator, type Run, type Steer, type Where } from "../engine/run.js";
import { task, type Decision, type Fault, type FaultKind, type Scenario, type Task } from "../suite/scenario.js";
import { commandsFrom, faultKindsOf } from "../suite/suite.js";

export interface Coverage {
  /** The steps that the operations make from this start, and how many of them a kill has preceded. */
  steps: number;
  killed: number;
}

/** Alone, these faults end an operation early, and so may leave something to recover from. */
const RECOVERY_KINDS: readonly FaultKind[] = ["kill", "error", "powerCut"];

interface Strike {
  readonly scenario: Scenario;
  /** In memory, the run as it stands just before the fault. */
  readonly from: Execution<CachingDisk> | undefined;
  readonly fault: Fault;
  /** How many states a power cut could leave there. */
  readonly cuts: number;
}

interface Leftover {
  readonly struck: Task;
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

class Sweep {
  readonly #simulator: Simulator;
  readonly #start: string;
  readonly #kinds: readonly FaultKind[];
  /** States from which the closing commands have run already. */
  readonly #closed = new Set<string>();
  readonly #cache = new Cache();
  readonly #afterCuts = new WeakMap<Execution, Execution>();
  /** By the shape of the files that it leaves: the first struck task, and the kill that leaves most unsynced. */
  readonly #leftovers = new Map<string, { readonly first: Leftover; leastSynced: Leftover }>();

  constructor(simulator: Simulator, start: string) {
    this.#simulator = simulator;
    this.#start = start;
    this.#kinds = faultKindsOf(simulator.suite);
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
  #strikes(tasks: Task[], command: string, kinds: readonly FaultKind[]): { steps: number; strikes: Strike[] } {
    const strikes: Strike[] = [];
    let steps = 0;
    let changed = true;
    const add = (execution: Execution, faults: readonly Fault[], place: (fault: Fault) => Scenario): void => {
      const from = this.#simulator.quickest === "memory" ? (execution as Execution<CachingDisk>).copy() : undefined;
      const cuts = execution.disk.cutCount();
      for (const fault of faults) strikes.push({ scenario: place(fault), from, fault, cuts });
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
      steps++;
      // A death leaves the same files as one a step earlier, unless that step changed them. First kills go everywhere.
      const fresh = changed ? kinds : kinds.filter((kind) => kind !== "powerCut" && (kind !== "kill" || index === 0));
      add(execution, execution.faultsAt(0, fresh), (fault) =>
        this.#scenario([[...tasks, task(command, { at: step, fault })]]),
      );
      const call = execution.nextCall(0);
      changed = call !== undefined && changesDisk(call);
      return true;
    };
    const options = { powerCuts: this.#kinds.includes("powerCut"), steer, cache: this.#cache };
    this.#simulator.run(this.#scenario([[...tasks, task(command)]]), this.#simulator.quickest, options);
    return { steps, strikes };
  }

  *alone(command: string, where: Where, coverage: Coverage): Generator<Run, number> {
    yield this.#simulator.run(this.#scenario([[task(command)]]), where);
    const { steps, strikes } = this.#strikes(
      [],
      command,
      this.#kinds.filter((kind) => kind !== "pause"),
    );
    coverage.steps += steps;
    for (const { scenario, cuts } of strikes) {
      let shape: string | undefined;
      const run = this.#run(scenario, where, (left) => (shape = fingerprint(left, false)));
      const struck = run.scenario.actors[0]?.[0];
      const [decision] = struck?.decisions ?? [];
      const kind = decision && "fault" in decision ? decision.fault.kind : undefined;
      if (kind === "kill") coverage.killed++;
      if (struck && shape && kind && RECOVERY_KINDS.includes(kind)) {
        this.#keep(shape, { struck, cuts: kind === "kill" ? cuts : 1 });
      }
      yield run;
    }
    return steps;
  }

  #keep(shape: string, leftover: Leftover): void {
    const kept = remembered(this.#leftovers, shape, () => ({ first: leftover, leastSynced: leftover }));
    if (leftover.cuts > kept.leastSynced.cuts) kept.leastSynced = leftover;
  }

  *againstRival(command: string, steps: number, rival: string): Generator<Run> {
    for (let at = 1; at < steps; at++) {
      yield this.#run(this.#scenario([[task(command, { at, switchTo: 1 })], [task(rival)]]));
      if (!this.#kinds.includes("pause")) continue;
      yield this.#run(this.#scenario([[task(command, { at, fault: { kind: "pause" } })], [task(rival)]]));
    }
  }

  *duringRecovery(command: string): Generator<Run> {
    const kinds = this.#kinds.filter((kind) => RECOVERY_KINDS.includes(kind));
    const cutsOnly = kinds.filter((kind) => kind === "powerCut");
    for (const { first, leastSynced } of this.#leftovers.values()) {
      yield this.#run(this.#scenario([[first.struck, task(command)]]));
      yield* this.#after(first, command, kinds);
      // Only a power cut can tell it from the first.
      if (leastSynced !== first) yield* this.#after(leastSynced, command, cutsOnly);
    }
  }

  *#after({ struck }: Leftover, command: string, kinds: readonly FaultKind[]): Generator<Run> {
    for (const { scenario, from, fault } of this.#strikes([struck], command, kinds).strikes) {
      if (from === undefined) yield this.#run(scenario);
      else if (!this.#isClosed(from, fault)) yield resume(from, scenario, this.#closingOnce(scenario, "memory"));
    }
  }

  /** Most of what a power cut may leave, it could have left a step earlier. That needs no run to tell. */
  #isClosed(from: Execution<CachingDisk>, fault: Fault): boolean {
    if (fault.kind !== "powerCut") return false;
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
  whole = false,
): Generator<Run> {
  const commands = commandsFrom(simulator.suite, start);
  const { rivals = commands, recovery = commands } = whole ? {} : (simulator.suite.sweep ?? {});
  const sweeping = new Sweep(simulator, start);
  for (const command of commands) {
    const steps = yield* sweeping.alone(command, where, coverage);
    for (const rival of rivals) if (commands.includes(rival)) yield* sweeping.againstRival(command, steps, rival);
  }
  for (const command of recovery) if (commands.includes(command)) yield* sweeping.duringRecovery(command);
}
