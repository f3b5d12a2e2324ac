/** Puts each fault, and each rival operation, at every step of every operation from one start. */
import { fingerprint } from "./disk/disk.js";
import type { MemoryDisk } from "./disk/memory-disk.js";
import { Shared, type Execution } from "./execution.js";
import { changesDisk } from "./faults.js";
import { remembered } from "./remembered.js";
import type { Rig, Run, Where } from "./run.js";
import { hasPowerCut, task, type Decision, type FaultKind, type Scenario, type Task } from "./scenario.js";
import { commandsFrom, faultKindsOf } from "./suite.js";

export interface Coverage {
  /** The steps that the operations make from this start, and how many of them a kill has preceded. */
  steps: number;
  killed: number;
}

/** Alone, these faults end an operation early, and so may leave something to recover from. */
const RECOVERY_KINDS: readonly FaultKind[] = ["kill", "error", "powerCut"];

interface Leftover {
  readonly struck: Task;
  /** How many states a power cut could leave after it. */
  readonly cuts: number;
}

interface Strikes {
  readonly scenarios: Scenario[];
  /** For each step, how many states a power cut could leave before it. */
  readonly cuts: number[];
}

class Sweep {
  readonly #rig: Rig;
  readonly #start: string;
  readonly #kinds: readonly FaultKind[];
  /** States from which the closing commands have run already. */
  readonly #closed = new Set<string>();
  readonly #shared = new Shared();
  /** By the shape of the files that it leaves: the first struck task, and the kill that leaves most unsynced. */
  readonly #leftovers = new Map<string, { readonly first: Leftover; leastSynced: Leftover }>();

  constructor(rig: Rig, start: string) {
    this.#rig = rig;
    this.#start = start;
    this.#kinds = faultKindsOf(rig.suite);
  }

  #scenario(actors: Task[][], closing: Decision[] = []): Scenario {
    return { start: this.#start, actors, closing };
  }

  #quickly(scenario: Scenario): Run {
    if (this.#rig.quickest === "folder") return this.#rig.run(scenario, "folder");
    let closingMoves = 0;
    const steer = (execution: Execution): boolean => {
      // The state counts once the last power cut, if any, is behind it.
      if (!execution.closing || closingMoves++ !== scenario.closing.length) return true;
      const inMemory = execution as Execution<MemoryDisk>;
      if (hasPowerCut(scenario)) inMemory.stopTracking();
      return this.#closed.size < this.#closed.add(inMemory.key()).size;
    };
    return this.#rig.run(scenario, "memory", { steer, shared: this.#shared });
  }

  /** The scenarios that add one fault to the last of `tasks`, or a power cut after it. */
  #struck(tasks: Task[], command: string, kinds: readonly FaultKind[]): Strikes {
    const scenarios: Scenario[] = [];
    const cuts: number[] = [];
    let changed = true;
    const steer = (execution: Execution): boolean => {
      if (execution.closing) {
        for (const fault of execution.faultsAt(1, kinds)) {
          scenarios.push(this.#scenario([[...tasks, task(command)]], [{ at: 0, fault }]));
        }
        return false;
      }
      const { task: index, step } = execution.position(0);
      if (index < tasks.length) return true;
      cuts.push(execution.disk.cutCount());
      // A death leaves the same files as one a step earlier, unless that step changed them. First kills go everywhere.
      const fresh = changed ? kinds : kinds.filter((kind) => kind !== "powerCut" && (kind !== "kill" || index === 0));
      for (const fault of execution.faultsAt(0, fresh)) {
        scenarios.push(this.#scenario([[...tasks, task(command, { at: step, fault })]]));
      }
      const call = execution.nextCall(0);
      changed = call !== undefined && changesDisk(call);
      return true;
    };
    const powerCuts = this.#kinds.includes("powerCut");
    this.#rig.run(this.#scenario([[...tasks, task(command)]]), this.#rig.quickest, { powerCuts, steer });
    return { scenarios, cuts };
  }

  *alone(command: string, where: Where, coverage: Coverage): Generator<Run, number> {
    yield this.#rig.run(this.#scenario([[task(command)]]), where);
    const { scenarios, cuts } = this.#struck(
      [],
      command,
      this.#kinds.filter((kind) => kind !== "pause"),
    );
    coverage.steps += cuts.length;
    for (const scenario of scenarios) {
      let shape: string | undefined;
      const steer = (execution: Execution): boolean => {
        if (execution.closing) shape ??= fingerprint(execution.disk.snapshot(), false);
        return true;
      };
      const run = this.#rig.run(scenario, where, { steer });
      const struck = run.scenario.actors[0]?.[0];
      const [decision] = struck?.decisions ?? [];
      const kind = decision && "fault" in decision ? decision.fault.kind : undefined;
      if (kind === "kill") coverage.killed++;
      if (struck && shape && kind && RECOVERY_KINDS.includes(kind)) {
        this.#keep(shape, { struck, cuts: kind === "kill" ? (cuts[decision?.at ?? 0] ?? 1) : 1 });
      }
      yield run;
    }
    return cuts.length;
  }

  #keep(shape: string, leftover: Leftover): void {
    const kept = remembered(this.#leftovers, shape, () => ({ first: leftover, leastSynced: leftover }));
    if (leftover.cuts > kept.leastSynced.cuts) kept.leastSynced = leftover;
  }

  *againstRival(command: string, steps: number, rival: string): Generator<Run> {
    for (let at = 1; at < steps; at++) {
      yield this.#quickly(this.#scenario([[task(command, { at, switchTo: 1 })], [task(rival)]]));
      if (!this.#kinds.includes("pause")) continue;
      yield this.#quickly(this.#scenario([[task(command, { at, fault: { kind: "pause" } })], [task(rival)]]));
    }
  }

  *duringRecovery(command: string): Generator<Run> {
    const kinds = this.#kinds.filter((kind) => RECOVERY_KINDS.includes(kind));
    const cutsOnly = kinds.filter((kind) => kind === "powerCut");
    for (const { first, leastSynced } of this.#leftovers.values()) {
      yield this.#quickly(this.#scenario([[first.struck, task(command)]]));
      for (const scenario of this.#struck([first.struck], command, kinds).scenarios) yield this.#quickly(scenario);
      if (leastSynced === first) continue;
      // Only a power cut can tell it from the first.
      for (const scenario of this.#struck([leastSynced.struck], command, cutsOnly).scenarios)
        yield this.#quickly(scenario);
    }
  }
}

/** Single faults run `where` the caller says. The far more numerous pairs run on the quicker disk. */
export function* sweep(rig: Rig, start: string, where: Where, coverage: Coverage): Generator<Run> {
  const commands = commandsFrom(rig.suite, start);
  const { rivals = commands, recovery = commands } = rig.suite.sweep ?? {};
  const sweeping = new Sweep(rig, start);
  for (const command of commands) {
    const steps = yield* sweeping.alone(command, where, coverage);
    for (const rival of rivals) if (commands.includes(rival)) yield* sweeping.againstRival(command, steps, rival);
  }
  for (const command of recovery) if (commands.includes(command)) yield* sweeping.duringRecovery(command);
}
