/** Visits every interleaving and every placement of faults within the bounds of a race, on the in-memory disk. */
import { CachingDisk } from "../disk/caching-disk.js";
import type { CopyableDisk } from "../disk/disk.js";
import { Shared } from "../engine/actors.js";
import { Execution, type Stage } from "../engine/execution.js";
import { spoilsCall } from "../engine/injection.js";
import { KeySet } from "./key-set.js";
import { runOf, type Simulator, type Run } from "../engine/run.js";
import { task, type FaultKind } from "../suite/scenario.js";
import { transcribe, type Move } from "../engine/scheduler.js";
import type { Race } from "../suite/suite.js";

/** So many fill a table of 384 MiB. */
export const STATE_LIMIT = 25_000_000;

export interface Progress {
  states: number;
  steps: number;
  /** Why some states within the bounds were not visited, if so. */
  gaveUp: string | null;
}

export interface SearchOptions {
  readonly deadline?: number | undefined;
  /** False turns all caching off, to check it against the plain search. */
  readonly caching?: boolean;
}

interface Node {
  readonly execution: Execution<CopyableDisk>;
  readonly faultsLeft: number;
  readonly move: Move | undefined;
  readonly parent: Node | undefined;
}

function movesTo(node: Node): Move[] {
  const moves: Move[] = [];
  for (let at: Node | undefined = node; at?.move; at = at.parent) moves.push(at.move);
  return moves.reverse();
}

function movesFrom({ execution, faultsLeft }: Node, kinds: readonly FaultKind[]): Move[] {
  return execution.ready().flatMap((actor, index) => {
    // A power cut or a clock jump is the same whoever was about to move.
    const own = index === 0 ? kinds : kinds.filter((kind) => kind !== "powerCut" && kind !== "clockJump");
    const moves: Move[] = [];
    for (let pick = 0; pick === 0 || pick < execution.choices(actor); pick++) {
      moves.push({ actor, pick });
      for (const fault of faultsLeft === 0 ? [] : execution.faultsAt(actor, own, pick)) {
        if (pick === 0 || spoilsCall(fault)) moves.push({ actor, fault, pick });
      }
    }
    return moves;
  });
}

/** Equal for two nodes only if their power cuts lead to the same states. Null if that is not known. */
function cutKeyOf({ execution, faultsLeft }: Node): string | null {
  const [actor = 0] = execution.ready();
  const fault = faultsLeft > 0 && execution.fit(actor, { kind: "powerCut", choice: 0 });
  if (!fault || !(execution.disk instanceof CachingDisk)) return null;
  // What a cut does to the actors and the oracle is the same whichever state it leaves, so one cut stands for all.
  const after = execution.copy();
  after.move({ actor, fault });
  return `${faultsLeft} ${execution.disk.cutKey()} ${after.key()}`;
}

/** Yields each run that ends in a state not seen before, and keeps `progress` up to date. */
export function* search(
  simulator: Simulator,
  race: Race,
  progress: Progress,
  options: SearchOptions = {},
): Generator<Run> {
  const { deadline = Infinity, caching = true } = options;
  const powerCuts = race.faults > 0 && race.kinds.includes("powerCut");
  const butCuts = race.kinds.filter((kind) => kind !== "powerCut");
  const sharing = { shared: new Shared(), oracles: caching ? new Map() : undefined };
  const stage: Stage = { suite: simulator.suite, start: race.start, programs: race.actors, powerCuts, ...sharing };
  const begin = (cached: boolean): Execution<CopyableDisk> => {
    const disk = simulator.memoryDisk(race.start, powerCuts);
    return new Execution<CopyableDisk>(stage, cached ? CachingDisk.from(disk) : disk);
  };
  const quiet = {
    start: race.start,
    actors: race.actors.map((program) => program.map((name) => task(name))),
    closing: [],
  };
  const visited = new KeySet();
  const cutsMade = new KeySet();
  const stack: Node[] = [{ execution: begin(caching), faultsLeft: race.faults, move: undefined, parent: undefined }];

  for (let node = stack.pop(); node; node = stack.pop()) {
    if (++progress.states % 1024 === 0 && Date.now() > deadline) progress.gaveUp = "its time ran out";
    else if (visited.size > STATE_LIMIT) progress.gaveUp = `it has more than ${STATE_LIMIT} states`;
    if (progress.gaveUp) return;

    const cutKey = powerCuts ? cutKeyOf(node) : null;
    for (const move of movesFrom(node, cutKey === null || cutsMade.add(cutKey) ? race.kinds : butCuts)) {
      if (move.fault?.kind === "powerCut" && node.execution.disk.cutsTruncated) {
        progress.gaveUp = "a power cut could leave too many states";
      }
      const execution = node.execution.copy();
      const faultsLeft = node.faultsLeft - (move.fault ? 1 : 0);
      const child = { execution, faultsLeft, move, parent: node };
      // The closing actor runs alone, so there is seldom anything in it to branch on.
      const closes = execution.closing && !move.fault && !(simulator.suite.closingFaults && faultsLeft > 0);
      execution.move(move);
      let last = child;
      while (closes && execution.ready().length > 0 && execution.choices(move.actor) <= 1) {
        last = { ...child, move: { actor: move.actor }, parent: last };
        execution.move(last.move);
      }
      progress.steps += execution.steps - node.execution.steps;

      if (execution.ready().length === 0) {
        yield runOf(execution, execution.breach ? transcribe(begin(false), quiet, movesTo(last)) : quiet, "memory");
        continue;
      }
      if (powerCuts && move.fault && faultsLeft === 0) execution.stopTracking();
      if (!caching || visited.add(`${faultsLeft} ${execution.key()}`)) stack.push(last);
    }
  }
}
