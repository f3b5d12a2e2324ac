/**
 * Systematic fault injection from one start: each fault and each rival operation at every step of every operation,
 * and then a second fault at every step of the recovery from the first.
 */
import { hash } from "node:crypto";
import type { Call } from "../../spec/syscalls.js";
import { firstTimes, remembered } from "../base/remembered.js";
import type { CachingDisk } from "../disk/caching-disk.js";
import type { CutState } from "../disk/crash-states.js";
import { fingerprint, type Snapshot } from "../disk/disk.js";
import type { Execution } from "../engine/execution.js";
import { resume, type Cache, type Run, type Simulator, type Steer, type Where } from "../engine/run.js";
import { commandsFrom, lookFrom } from "../scenario/commands.js";
import { storyOf, type Event } from "../suite/events.js";
import { changesDisk } from "../suite/faults.js";
import { task, type Decision, type Fault, type FaultKind, type Scenario, type Task } from "../suite/scenario.js";
import { diskOf, faultKindsOf } from "../suite/suite.js";
import { isChange, signsIn } from "./behaviour.js";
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
const BUDGET = { positions: 800, steps: 2_000_000, realStep: 5 };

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

export type CutFilter = (cuts: readonly CutState[], choice: number, scenario: Scenario) => boolean;

/** By default every kill, error and power cut strikes, at every step. */
interface SecondFault {
  readonly onlyCuts?: boolean;
  /** It comes only when the command has ended. */
  readonly onlyAfterwards?: boolean;
  /** It leaves out a call that it has struck in the same state before. */
  readonly oncePerState?: boolean;
  /** Chooses among the states of a power cut. */
  readonly keepsCut?: CutFilter;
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

/** Calls that leave no trace for another actor. */
const UNSEEN: ReadonlySet<string> = new Set([
  "stat",
  "lstat",
  "fstat",
  "read",
  "readdir",
  "readlink",
  "realpath",
  "fsync",
  "listxattr",
  "getxattr",
]);

/** Whether the rival changed the files while the first actor stood still; and whether it also returned, and that one changed them after. */
function inBetween({ events }: Run): Record<"hasActed" | "isOvertaken", boolean> {
  const began = events.findIndex((event) => event.type === "begin" && event.actor === 1);
  const resumed = events.findIndex((event, at) => at > began && event.type === "call" && event.actor === 0);
  const [between, later] =
    resumed === -1 ? [events.slice(began), []] : [events.slice(began, resumed), events.slice(resumed)];
  const changes = (some: readonly Event[], actor: number): boolean =>
    some.some((event) => event.type === "call" && event.actor === actor && isChange(event.call));
  const hasActed = changes(between, 1);
  return { hasActed, isOvertaken: hasActed && between.some(({ type }) => type === "return") && changes(later, 0) };
}

/** A step that changes the files, or syncs them. */
export interface FaultPoint {
  /** The step before which its fault would come. A sync fails, a kill follows a change, and an append is cut short too. */
  readonly at: number;
  readonly fault: "error" | "kill" | "short-write";
  /** Tells it from the operation's other changes. */
  readonly sign: string;
  /** It only fills or syncs a file that the operation has made, and has not yet linked or renamed. */
  readonly isDraft: boolean;
  /** What a power cut could leave there. */
  readonly cuts: readonly Snapshot[];
}

export class Sweep {
  readonly start: string;
  readonly #simulator: Simulator;
  readonly #kinds: readonly FaultKind[];
  /** States from which the closing commands have run already. */
  readonly #closed = new Set<string>();
  readonly #quiet = new Set<string>();
  /** Whether a second fault has yet to strike at such a point. */
  readonly #isUnstruck = firstTimes();
  readonly #afterCuts = new WeakMap<Execution, Execution>();
  /** By the shape of the files that it leaves: the first faulted task, and the kill that leaves most unsynced. */
  readonly #leftovers = new Map<string, { readonly first: Leftover; leastSynced: Leftover }>();

  constructor(simulator: Simulator, start: string) {
    this.#simulator = simulator;
    this.start = start;
    this.#kinds = faultKindsOf(simulator.subject, start);
  }

  get #cache(): Cache {
    return this.#simulator.cacheOf(this.start);
  }

  #scenario(actors: Task[][], closing: Decision[] = []): Scenario {
    return { start: this.start, actors, closing };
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

  /** One actor performs `tasks`. `isNewState` is false if an earlier run from this start has left the same. */
  quietly(tasks: Task[]): { readonly run: Run; readonly isNewState: boolean } {
    const known = this.#quiet.size;
    let key = "";
    const scenario = this.#scenario([tasks]);
    const closingOnce = this.#closingOnce(scenario, "memory");
    const steer: Steer = (execution) => {
      if (execution.closing) key ||= closingKey("memory", execution, execution.disk.snapshot());
      return closingOnce(execution);
    };
    const run = this.#simulator.run(scenario, "memory", { steer, cache: this.#cache });
    return { run, isNewState: this.#quiet.add(key).size > known };
  }

  /** One actor performs `tasks`, and no closing commands follow. */
  unclosed(tasks: Task[]): { readonly run: Run; readonly left: Snapshot } {
    let left: Snapshot = new Map();
    const steer: Steer = (execution) => !execution.closing || ((left = execution.disk.snapshot()), false);
    return { run: this.#simulator.run(this.#scenario([tasks]), "memory", { steer, cache: this.#cache }), left };
  }

  changesOf(command: string): FaultPoint[] {
    const changes: FaultPoint[] = [];
    const signs: string[] = [];
    let made: Call | undefined;
    let isAppending = false;
    /** The last file that it has opened is one that it made, and no name has changed since. */
    let isDrafting = false;
    const steer: Steer = (execution) => {
      if (execution.closing) return false;
      const [disk, call] = [execution.disk as CachingDisk, execution.nextCall(0)];
      const note = (fault: FaultPoint["fault"], one: Call, cuts: readonly Snapshot[] = []): void => {
        const [kind = ""] = signsIn([{ call: one, reply: undefined }], disk.root);
        const sign = `${kind} ${signs.filter((other) => other === kind).length}`;
        signs.push(kind);
        changes.push({ at: execution.position(0).step, fault, sign, cuts, isDraft: isDrafting && "fd" in one });
      };
      if (made && isChange(made))
        note(
          "kill",
          made,
          disk.cuts().map(({ snapshot }) => snapshot),
        );
      if (call?.name === "fsync") note("error", call);
      isAppending ||= call?.name === "open" && call.how === "append";
      if (call?.name === "write" && isAppending) note("short-write", call);
      if (call?.name === "open") isDrafting = call.how === "create-new";
      else if (call && "to" in call) isDrafting = false;
      made = call;
      return true;
    };
    const options = { powerCuts: this.#kinds.includes("power-cut"), steer, cache: this.#cache };
    this.#simulator.run(this.#scenario([[task(command)]]), "memory", options);
    return changes;
  }

  /**
   * The ways to add one fault to `command`, which follows `tasks`, or a power cut after it. With `only`, a fault comes
   * before those steps, and a power cut also at any later one.
   */
  #injections(
    tasks: Task[],
    command: string,
    kinds: readonly FaultKind[],
    only?: ReadonlySet<number>,
    isWanted?: (execution: Execution, kind: FaultKind) => boolean,
  ): { steps: number; injections: Injection[] } {
    const injections: Injection[] = [];
    let steps = 0;
    let changed = true;
    const first = only ? Math.min(...only) : 0;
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
      if (index < tasks.length || step < first) return true;
      const isChosen = only?.has(step) ?? true;
      const call = execution.nextCall(0);
      if (isChosen && call) steps++;
      if (step >= BUDGET.positions) return true;
      // A death leaves the same files as one a step earlier, unless that step changed them. First kills go everywhere.
      const isFresh = (kind: FaultKind): boolean =>
        kind === "clock-jump"
          ? changed || call?.name === "now" || call?.name === "sleep"
          : changed || (kind !== "power-cut" && (kind !== "kill" || index === 0));
      const fresh = kinds.filter(
        (kind) => (isChosen || kind === "power-cut") && isFresh(kind) && isWanted?.(execution, kind) !== false,
      );
      add(execution, execution.faultsAt(0, fresh), (fault) =>
        this.#scenario([[...tasks, task(command, { at: step, fault })]]),
      );
      changed = call !== undefined && changesDisk(call);
      return true;
    };
    const options = { powerCuts: this.#kinds.includes("power-cut"), steer, cache: this.#cache };
    this.#simulator.run(this.#scenario([[...tasks, task(command)]]), this.#simulator.quickest, options);
    return { steps, injections };
  }

  *alone(command: string, where: Where, coverage: Coverage, only?: ReadonlySet<number>): Generator<Run, number> {
    yield this.#simulator.run(this.#scenario([[task(command)]]), where);
    const { steps, injections } = this.#injections(
      [],
      command,
      this.#kinds.filter((kind) => kind !== "pause"),
      only,
    );
    if (this.#kinds.includes("kill")) coverage.steps += steps;
    for (const { scenario, from, fault, cuts } of injections) {
      let shape: string | undefined;
      const look = (left: Snapshot): void => void (shape = fingerprint(left, false));
      // In memory the run goes on from just before the fault.
      if (where === "memory" && from && this.#isClosed(from, fault)) continue;
      const run =
        where === "memory" && from
          ? resume(from, scenario, this.#closingOnce(scenario, where, look))
          : this.#run(scenario, where, look);
      const faulted = run.scenario.actors[0]?.[0];
      const [decision] = faulted?.decisions ?? [];
      const kind = decision && "fault" in decision ? decision.fault.kind : undefined;
      if (kind === "kill") coverage.killed++;
      if (faulted && shape && kind && RECOVERY_KINDS.includes(kind)) {
        this.#keep(shape, { faulted, cuts: kind === "kill" ? cuts : 1 });
      }
      yield run;
      if (kind === "error" || kind === "sticky-error") yield* this.#cutAfterPassingOver(run);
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

  *againstRival(command: string, rival: string, only?: ReadonlySet<number>): Generator<Run> {
    const look = lookFrom(this.#simulator.subject, this.start);
    const shown = this.#stepsShown(command);
    for (const isPause of this.#kinds.includes("pause") ? [false, true] : [false]) {
      let hasActed = true;
      for (const [step, isShown] of shown.entries()) {
        // A rival that changed nothing a step earlier meets just the same again, unless that step showed.
        hasActed ||= isShown;
        if (!hasActed || only?.has(step + 1) === false) continue;
        const decision: Decision = isPause ? { at: step + 1, fault: { kind: "pause" } } : { at: step + 1, switchTo: 1 };
        const run = this.#run(this.#scenario([[task(command, decision)], [task(rival)]]));
        yield run;
        const between = inBetween(run);
        hasActed = between.hasActed;
        // Only a look in between can tell that the rival's change came first, if the other then goes ahead after all.
        if (look !== undefined && between.isOvertaken)
          yield this.#run(this.#scenario([[task(command, decision)], [task(rival), task(look)]]));
      }
    }
  }

  /** For each step of the command but its last: whether another actor could tell that it has been made. */
  #stepsShown(command: string): boolean[] {
    const { subject, quickest } = this.#simulator;
    const options = { steer: (execution: Execution) => !execution.closing, cache: this.#cache };
    const [entry] = storyOf(this.#simulator.run(this.#scenario([[task(command)]]), quickest, options).events).history;
    const calls = (entry?.calls ?? [])
      .slice(0, -1)
      .slice(0, BUDGET.positions - 1)
      .map(({ call }) => call);
    const locks = new Set(calls.flatMap((call) => (call.name === "flock" ? [call.fd] : [])));
    // On Windows an open file blocks a rename.
    const isSeenOpen = diskOf(subject, this.start) === "windows";
    return calls.map((call) => {
      if (call.name === "open") return isSeenOpen || (call.how !== "read" && call.how !== "folder");
      return call.name === "close" ? isSeenOpen || locks.has(call.fd) : !UNSEEN.has(call.name);
    });
  }

  *duringRecovery(command: string): Generator<Run> {
    for (const { first, leastSynced } of this.#leftovers.values()) {
      yield this.#run(this.#scenario([[first.faulted, task(command)]]));
      yield* this.after(first.faulted, command);
      // Only a power cut can tell it from the first.
      if (leastSynced !== first) yield* this.after(leastSynced.faulted, command, { onlyCuts: true });
    }
  }

  /** `command` follows `faulted`, and meets a second fault. */
  *after(faulted: Task, command: string, second: SecondFault = {}): Generator<Run> {
    const { onlyCuts, onlyAfterwards, oncePerState, keepsCut } = second;
    const kinds = this.#kinds.filter((kind) => (onlyCuts ? kind === "power-cut" : RECOVERY_KINDS.includes(kind)));
    const only = onlyAfterwards ? new Set<number>() : undefined;
    const isUnstruck = oncePerState ? this.#unstruckIn(command) : undefined;
    for (const { scenario, from, fault } of this.#injections([faulted], command, kinds, only, isUnstruck).injections) {
      if (from === undefined) yield this.#run(scenario);
      else if (fault.kind === "power-cut" && keepsCut?.(from.disk.cuts(), fault.choice, scenario) === false) continue;
      else if (!this.#isClosed(from, fault)) yield resume(from, scenario, this.#closingOnce(scenario, "memory"));
    }
  }

  /** Most first faults are repaired to the same state, and from there on the command has met its second faults already. */
  #unstruckIn(command: string): (execution: Execution, kind: FaultKind) => boolean {
    return (execution, kind) => {
      if (this.#simulator.quickest !== "memory") return true;
      const call = JSON.stringify({ ...execution.nextCall(0), bytes: undefined });
      return this.#isUnstruck(command, kind, call, (execution as Execution<CachingDisk>).worldDigest());
    };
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
    const left = from.disk.cuts()[fault.choice]?.snapshot;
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
    for (const rival of rivals) if (commands.includes(rival)) yield* sweeping.againstRival(command, rival);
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
