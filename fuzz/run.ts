/** Runs one scenario of one suite, on either disk. */
import { join } from "node:path";
import type { Disk, Snapshot } from "./disk/disk.js";
import { MemoryDisk } from "./disk/memory-disk.js";
import { RealDisk } from "./disk/real-disk.js";
import type { Event } from "./events.js";
import { Execution, type Shared } from "./execution.js";
import { hasPowerCut, type Scenario } from "./scenario.js";
import { play, type Machine } from "./scheduler.js";
import { setUp } from "./setup.js";
import { startOf, type Breach, type Suite } from "./suite.js";

export type Where = "folder" | "memory";

export interface Run {
  /** As played. */
  readonly scenario: Scenario;
  readonly where: Where;
  readonly root: string;
  readonly events: readonly Event[];
  readonly steps: number;
  readonly breach: Breach | null;
  /** What was left, if the run ended in a breach. */
  readonly files: Snapshot | null;
}

export const programsOf = ({ actors }: Scenario): string[][] =>
  actors.map((tasks) => tasks.map(({ command }) => command));

export function runOf(execution: Execution, scenario: Scenario, where: Where): Run {
  const { breach, steps, disk } = execution;
  return {
    scenario,
    where,
    root: disk.root,
    events: execution.events(),
    steps,
    breach,
    files: breach && disk.snapshot(),
  };
}

/** Gives a suite its disks. Real runs take turns in one folder below `scratch`. */
export class Rig {
  readonly suite: Suite;
  readonly #root: string;
  readonly #starts = new Map<string, MemoryDisk>();

  constructor(suite: Suite, scratch: string) {
    this.suite = suite;
    this.#root = join(scratch, "run");
  }

  /** The quicker disk, where the suite can use it. */
  get quickest(): Where {
    return this.suite.realFolderOnly ? "folder" : "memory";
  }

  memoryDisk(start: string, powerCuts: boolean): MemoryDisk {
    const key = `${powerCuts} ${start}`;
    let disk = this.#starts.get(key);
    if (disk === undefined) {
      disk = new MemoryDisk();
      setUp(disk, startOf(this.suite, start));
      if (!powerCuts) disk.stopTracking();
      this.#starts.set(key, disk);
    }
    return disk.copy();
  }

  run(scenario: Scenario, where: Where, options: RunOptions = {}): Run {
    const { powerCuts = hasPowerCut(scenario), steer, shared, realDisk } = options;
    const { start } = scenario;
    const real = where === "folder" ? (realDisk?.(this.#root) ?? new RealDisk(this.#root, powerCuts)) : undefined;
    try {
      if (real) setUp(real, startOf(this.suite, start));
      const disk: Disk = real ?? this.memoryDisk(start, powerCuts);
      const execution = new Execution(
        { suite: this.suite, start, programs: programsOf(scenario), powerCuts, shared },
        disk,
      );
      return runOf(execution, play(steer ? watched(execution, steer) : execution, scenario), where);
    } finally {
      real?.closeAll();
    }
  }
}

export interface RunOptions {
  /** Track what is unsynced even if the scenario has no power cut. */
  readonly powerCuts?: boolean;
  /** Shared by runs in memory whose states are to be compared. */
  readonly shared?: Shared;
  /** Makes the real disk, for a caller that has a truer way to cut its power. */
  readonly realDisk?: (root: string) => RealDisk;
  /** Called before each move. False ends the run there. */
  readonly steer?: (execution: Execution) => boolean;
}

function watched(execution: Execution, steer: (execution: Execution) => boolean): Machine {
  return {
    ready: () => (execution.ready().length > 0 && steer(execution) ? execution.ready() : []),
    position: (actor) => execution.position(actor),
    fit: (actor, fault) => execution.fit(actor, fault),
    move: (move) => execution.move(move),
  };
}
