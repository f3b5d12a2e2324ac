/**
 * Explicit-state model checking: a depth-first search with state caching, through every interleaving and every
 * placement of faults within the bounds of a race, on the in-memory disk. A race may bound its preemptions, as in CHESS.
 */
import { CachingDisk } from "../disk/caching-disk.js";
import type { CopyableDisk } from "../disk/disk.js";
import { labelDigest, type Digest } from "../disk/tree-key.js";
import { Execution, type Stage } from "../engine/execution.js";
import { spoilsCall } from "../engine/injection.js";
import { Cache, runOf, type Run, type Simulator } from "../engine/run.js";
import { transcribe, type Move } from "../engine/scheduler.js";
import { hasClosingFaults, runsPrograms, type Subject } from "../engine/subject.js";
import { startNameOf } from "../suite/platforms.js";
import { countFault, faultKinds, task, type FaultCounts, type FaultKind, type Scenario } from "../suite/scenario.js";
import { diskOf, type Race } from "../suite/suite.js";
import { KeySet } from "./key-set.js";
import { isInvisible, visibilityOf, type Visibility } from "./reduction.js";

/** So many fill a table of 384 MiB. */
export const STATE_LIMIT = 25_000_000;

export interface Progress {
  states: number;
  steps: number;
  /** Why some states within the bounds were not visited, if so. */
  gaveUp: string | null;
  /** The bound on preemptions has kept some schedule from being tried. */
  bounded?: boolean;
  /** Some power cut could leave too many states to list, and representative ones were tried. */
  sampled?: boolean;
  /** Counts each fault that is injected, also where the state after it is known already and the run ends there. */
  faults?: FaultCounts;
}

export interface SearchOptions {
  readonly deadline?: number | undefined;
  readonly stateLimit?: number;
  /** How many states are visited between two looks at the clock. */
  readonly slice?: number | undefined;
  /** False turns all caching and reduction off, to check them against the plain search. */
  readonly caching?: boolean;
  /** False turns just the partial-order reduction off. */
  readonly reduction?: boolean;
  /** From an earlier search of the same race, whose work is then not repeated. */
  readonly cache?: Cache;
  /** The visited states, if other threads search the same race. */
  readonly table?: SharedArrayBuffer | undefined;
}

/** How to get to a state from the start. */
export type Path = readonly Move[];

interface Node {
  readonly execution: Execution<CopyableDisk>;
  readonly faultsLeft: number;
  readonly preemptionsLeft: number;
  readonly move: Move | undefined;
  readonly parent: Node | undefined;
}

/** Says that no fault will come any more. No actor moves. */
const NO_MORE_FAULTS: Move = { actor: -1 };
const PLAIN_MOVES: readonly Move[] = Array.from({ length: 26 }, (_, actor) => ({ actor }));
const FAULTS_LEFT = labelDigest("faults left");
const FAULTS_UNUSED = labelDigest("faults unused");
const CUT_MADE = labelDigest("cut made");

function pathTo(node: Node): Path {
  const moves: Move[] = [];
  for (let at: Node | undefined = node; at?.move; at = at.parent) moves.push(at.move);
  return moves.reverse();
}

export class Explorer {
  readonly #simulator: Simulator<Subject>;
  readonly #race: Race;
  readonly #stage: Stage;
  readonly #caching: boolean;
  readonly #root: Node;
  readonly #quiet: Scenario;
  readonly #visited: KeySet;
  /** The race's kinds of fault, those without power cuts, and those that depend on whose turn it is. */
  readonly #kinds: Readonly<Record<"all" | "uncut" | "personal", readonly FaultKind[]>>;
  /** With no faults left, and with some. Null without reduction. */
  readonly #visibility: readonly [Visibility, Visibility] | null;
  #stack: Node[] = [];

  constructor(simulator: Simulator<Subject>, race: Race, options: SearchOptions = {}) {
    const { caching = true, reduction = caching, cache = new Cache(), table } = options;
    const { subject } = simulator;
    const { actors: programs, faults: faultsLeft, preemptions: preemptionsLeft = Infinity } = race;
    const kinds = faultKinds(race.kinds);
    const start = startNameOf(race);
    const powerCuts = faultsLeft > 0 && kinds.includes("power-cut");
    const plain = (): ReturnType<Simulator["memoryDisk"]> => simulator.memoryDisk(start, powerCuts);
    const visibility = (possible: readonly FaultKind[]): Visibility =>
      visibilityOf(possible, diskOf(subject, start) === "windows", runsPrograms(subject));
    const uncut = kinds.filter((kind) => kind !== "power-cut");
    this.#simulator = simulator;
    this.#race = race;
    this.#caching = caching;
    this.#stage = {
      subject,
      start,
      outset: simulator.outsetOf(start),
      programs,
      powerCuts,
      shared: cache.shared,
      oracles: caching ? cache.oracles : undefined,
    };
    const execution = new Execution<CopyableDisk>(this.#stage, caching ? cache.disk(powerCuts, plain) : plain());
    this.#root = { execution, faultsLeft, preemptionsLeft, move: undefined, parent: undefined };
    this.#quiet = { start, actors: programs.map((program) => program.map((name) => task(name))), closing: [] };
    this.#visited = new KeySet(table);
    this.#kinds = { all: kinds, uncut, personal: uncut.filter((kind) => kind !== "clock-jump") };
    this.#visibility = reduction ? [visibility([]), visibility(kinds)] : null;
  }

  /** How many states wait to be expanded. */
  get waiting(): number {
    return this.#stack.length;
  }

  /** Makes the state at the end of `path` wait to be expanded here. The empty path is the whole race. */
  take(path: Path): void {
    this.#stack.push(path.reduce((node, move) => this.#after(node, move), this.#root));
  }

  /** Leaves every other waiting state to another explorer, which so gets about half of the work at every depth. */
  give(): Path[] {
    const given = this.#stack.filter((_, index) => index % 2 === 1);
    this.#stack = this.#stack.filter((_, index) => index % 2 === 0);
    return given.map(pathTo);
  }

  /** Expands states until `progress` counts `until` of them or none waits. Yields each run that comes to an end. */
  *explore(progress: Progress, until: number): Generator<Run> {
    while (progress.states < until) {
      const node = this.#stack.pop();
      if (node === undefined) return;
      progress.states++;
      for (const move of this.#movesFrom(node, progress)) {
        const child = this.#runOn(this.#after(node, move));
        const { execution } = child;
        if (move.fault && progress.faults) countFault(progress.faults, move.fault.kind);
        progress.steps += execution.steps - node.execution.steps;
        if (execution.ready().length === 0) yield this.#runTo(child);
        else if (!this.#caching || this.#visited.add(this.#digestOf(child))) this.#stack.push(child);
      }
    }
  }

  /** A search that goes on after a violation asks for the scenarios of few. */
  #runTo(end: Node): Run {
    const run = runOf(end.execution, this.#quiet, "memory");
    let scenario: Scenario | undefined;
    const get = (): Scenario => (scenario ??= this.#scenarioOf(end));
    return run.breach ? Object.defineProperty(run, "scenario", { get, enumerable: true }) : run;
  }

  #scenarioOf(end: Node): Scenario {
    const { start, powerCuts } = this.#stage;
    const moves = pathTo(end).filter(({ actor }) => actor !== NO_MORE_FAULTS.actor);
    return transcribe(new Execution(this.#stage, this.#simulator.memoryDisk(start, powerCuts)), this.#quiet, moves);
  }

  #digestOf(node: Node): Digest {
    const digest = (node.execution as Execution<CachingDisk>).digest();
    if (node.faultsLeft > 0) digest.add(labelDigest(node.faultsLeft), FAULTS_LEFT);
    // Blame looks at the faults that a run has met, so one that met fewer is kept apart.
    if (node.move === NO_MORE_FAULTS) digest.add(labelDigest(node.parent?.faultsLeft ?? 0), FAULTS_UNUSED);
    if (node.preemptionsLeft !== Infinity && !node.execution.closing) {
      digest.add(labelDigest(node.preemptionsLeft), labelDigest(`running ${this.#running(node)}`));
    }
    return digest;
  }

  /** The actor that it would be a preemption to switch from, if there is one. */
  #running({ execution, move }: Node): number | undefined {
    const isRunning = move && execution.ready().includes(move.actor) && execution.actor(move.actor).begun;
    return isRunning ? move.actor : undefined;
  }

  #preemptionsIn(node: Node, { actor, pick, fault }: Move): number {
    if (node.preemptionsLeft === Infinity || node.execution.closing) return 0;
    if (fault?.kind === "power-cut" || fault?.kind === "clock-jump") return 0;
    return (this.#running(node) ?? actor) !== actor || pick ? 1 : 0;
  }

  #movesFrom(node: Node, progress: Progress): Move[] {
    const { execution, faultsLeft } = node;
    const ready = execution.ready();
    const first = this.#running(node) ?? ready[0];
    const kinds = faultsLeft > 0 && this.#isCutNew(node, progress) ? this.#kinds.all : this.#kinds.uncut;
    const isSpared = faultsLeft > 0 && execution.closing && !hasClosingFaults(this.#stage.subject);
    const moves: Move[] = isSpared ? [NO_MORE_FAULTS] : [];
    for (const actor of ready) {
      // A power cut or a clock jump is the same whoever was about to move.
      const own = actor === first ? kinds : this.#kinds.personal;
      for (let pick = 0, choices = execution.choices(actor); pick === 0 || pick < choices; pick++) {
        if (!isSpared) moves.push(pick === 0 ? (PLAIN_MOVES[actor] as Move) : { actor, pick });
        if (faultsLeft === 0 || own.length === 0) continue;
        for (const fault of execution.faultsAt(actor, own, pick)) {
          if (pick === 0 || spoilsCall(fault)) moves.push({ actor, fault, pick });
        }
      }
    }
    if (node.preemptionsLeft > 0) return moves;
    const free = moves.filter((move) => this.#preemptionsIn(node, move) === 0);
    if (free.length < moves.length) progress.bounded = true;
    return free;
  }

  /** False if a power cut here could only lead to states that an earlier one led to. */
  #isCutNew(node: Node, progress: Progress): boolean {
    const { execution } = node;
    const { disk } = execution;
    const [actor = 0] = execution.ready();
    const fault = this.#stage.powerCuts && execution.fit(actor, { kind: "power-cut", choice: 0 });
    if (!fault) return false;
    if (disk.cutsTruncated) progress.sampled = true;
    if (!(disk instanceof CachingDisk)) return true;
    // What a cut does to the actors and the oracle is the same whichever state it leaves, so one cut stands for all.
    const after = execution.copy();
    after.move({ actor, fault });
    const digest = this.#digestOf({ ...node, execution: after });
    digest.add(disk.cutDigest(), CUT_MADE);
    return this.#visited.add(digest);
  }

  #after(node: Node, move: Move): Node {
    const execution = node.execution.copy();
    const isStep = move.actor !== NO_MORE_FAULTS.actor;
    const faultsLeft = isStep ? node.faultsLeft - (move.fault ? 1 : 0) : 0;
    const preemptionsLeft = node.preemptionsLeft - this.#preemptionsIn(node, move);
    if (isStep) execution.move(move);
    const isLastFault = faultsLeft === 0 && node.faultsLeft > 0;
    if (isLastFault && this.#stage.powerCuts && execution.ready().length > 0) execution.stopTracking();
    return { execution, faultsLeft, preemptionsLeft, move, parent: node };
  }

  /** Takes the steps after `from`, a new node, between which there is nothing to branch on. */
  #runOn(from: Node): Node {
    const { execution, faultsLeft, preemptionsLeft, move } = from;
    if (move === undefined || move.actor === NO_MORE_FAULTS.actor) return from;
    const { actor } = move;
    const visible = this.#visibility?.[faultsLeft > 0 ? 1 : 0];
    // The state in which the closing actor starts is cached. From there it runs alone.
    const isAlone = actor === this.#race.actors.length && faultsLeft === 0 && !move.fault;
    let node = from;
    while (
      execution.ready().length > 0 &&
      (isAlone ? execution.choices(actor) <= 1 : visible && isInvisible(execution, actor, visible))
    ) {
      node = { execution, faultsLeft, preemptionsLeft, move: PLAIN_MOVES[actor] as Move, parent: node };
      execution.move(node.move as Move);
    }
    return node;
  }
}

const STATES_BETWEEN_CLOCK_READS = 256;

export const OUT_OF_TIME = "its time ran out";
export const tooManyStates = (limit: number): string => `it has more than ${limit} states`;

/** Only the runs, for a caller that never puts a search aside. */
export function* runsIn(searching: Iterable<Run | undefined>): Generator<Run> {
  for (const run of searching) if (run) yield run;
}

/** Searches a race in this thread. Yields each run that comes to an end, and keeps `progress` up to date. */
export const search = (...given: Parameters<typeof searchInSlices>): Generator<Run> => runsIn(searchInSlices(...given));

/** Also yields undefined after each slice of states. */
export function* searchInSlices(
  simulator: Simulator<Subject>,
  race: Race,
  progress: Progress,
  options: SearchOptions = {},
): Generator<Run | undefined> {
  const { deadline = Infinity, stateLimit = STATE_LIMIT, slice = STATES_BETWEEN_CLOCK_READS } = options;
  const explorer = new Explorer(simulator, race, options);
  explorer.take([]);
  while (progress.gaveUp === null) {
    yield* explorer.explore(progress, Math.min(progress.states + slice, stateLimit));
    if (explorer.waiting === 0) return;
    if (progress.states >= stateLimit) progress.gaveUp = tooManyStates(stateLimit);
    else if (Date.now() > deadline) progress.gaveUp = OUT_OF_TIME;
    else yield undefined;
  }
}
