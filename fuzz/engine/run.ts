/** Runs one scenario of one subject, on either disk. */
import { join } from "node:path";
import { remembered } from "../base/remembered.js";
import { CachingDisk } from "../disk/caching-disk.js";
import type { CopyableDisk, Disk, Snapshot } from "../disk/disk.js";
import { MemoryDisk } from "../disk/memory-disk.js";
import { RealDisk } from "../disk/real-disk.js";
import type { Oracle } from "../oracle/linearizability.js";
import type { Event } from "../suite/events.js";
import { hasPowerCut, type Scenario } from "../suite/scenario.js";
import { backEndOf, diskOf, startOf, type Breach, type Suite } from "../suite/suite.js";
import { Shared } from "./actors.js";
import { Execution } from "./execution.js";
import { play, type Machine } from "./scheduler.js";
import { setUp } from "./setup.js";
import { isModelled, type Subject } from "./subject.js";

export type Where = "folder" | "memory";

export interface Run {
  /** As played. */
  readonly scenario: Scenario;
  readonly where: Where;
  readonly root: string;
  readonly events: readonly Event[];
  readonly steps: number;
  readonly breach: Breach | null;
  /** Why it could not be followed or judged, if so. */
  readonly doubt: string | null;
  /** What was left, if the run ended in a breach. */
  readonly files: Snapshot | null;
}

export const programsOf = ({ actors }: Scenario): string[][] =>
  actors.map((tasks) => tasks.map(({ command }) => command));

export function runOf(execution: Execution, scenario: Scenario, where: Where): Run {
  const { breach, doubt, steps, disk } = execution;
  return {
    scenario,
    where,
    root: disk.root,
    events: execution.events(),
    steps,
    breach,
    doubt,
    files: breach && disk.snapshot(),
  };
}

/** For many runs from one start, which have most of their steps in common. It grows with them. */
export class Cache {
  readonly shared = new Shared();
  readonly oracles = new Map<string, Oracle>();
  readonly #disks = new Map<boolean, CachingDisk>();

  disk(powerCuts: boolean, start: () => MemoryDisk): CachingDisk {
    return remembered(this.#disks, powerCuts, () => CachingDisk.from(start())).copy();
  }
}

/** Gives a subject its disks. Real runs take turns in one folder below `scratch`. */
export class Simulator<S extends Subject = Suite> {
  readonly subject: S;
  readonly #root: string;
  readonly #starts = new Map<string, MemoryDisk>();

  constructor(subject: S, scratch: string) {
    this.subject = subject;
    this.#root = join(scratch, "run");
  }

  /** The quicker disk, where the subject can use it. */
  get quickest(): Where {
    return this.subject.realFolderOnly ? "folder" : "memory";
  }

  memoryDisk(start: string, powerCuts: boolean): MemoryDisk {
    const key = `${powerCuts} ${start}`;
    let disk = this.#starts.get(key);
    if (disk === undefined) {
      const [{ image }, options] = [startOf(this.subject, start), { profile: diskOf(this.subject, start) }];
      disk = image?.settled(options) ?? new MemoryDisk(undefined, options);
      if (!image) setUp(disk, startOf(this.subject, start), backEndOf(this.subject, start));
      if (!powerCuts) disk.stopTracking();
      this.#starts.set(key, disk);
    }
    return disk.copy();
  }

  /** Where a run from `start` really takes place. No folder here behaves as one on Windows does. */
  placeOf(start: string, wanted: Where): Where {
    const isSimulated = diskOf(this.subject, start) === "windows" || startOf(this.subject, start).users;
    return !isModelled(this.subject) || isSimulated ? "memory" : wanted;
  }

  run(scenario: Scenario, wanted: Where, options: RunOptions = {}): Run {
    const { powerCuts = hasPowerCut(scenario), steer, cache, realDisk } = options;
    const { start } = scenario;
    const profile = diskOf(this.subject, start);
    const where = this.placeOf(start, wanted);
    const real =
      where === "folder" ? (realDisk?.(this.#root) ?? new RealDisk(this.#root, powerCuts, { profile })) : undefined;
    try {
      if (real) setUp(real, startOf(this.subject, start), backEndOf(this.subject, start));
      const plain = (): MemoryDisk => this.memoryDisk(start, powerCuts);
      const disk: Disk = real ?? cache?.disk(powerCuts, plain) ?? plain();
      const sharing = { shared: real ? undefined : cache?.shared, oracles: cache?.oracles };
      const execution = new Execution(
        { subject: this.subject, start, programs: programsOf(scenario), powerCuts, ...sharing },
        disk,
      );
      return runOf(execution, play(steer ? watched(execution, steer) : execution, scenario), where);
    } finally {
      real?.closeAll();
    }
  }
}

/** Runs the rest of `scenario` on a copy of `from`, which is in memory and has come as far as its last decision. */
export function resume(from: Execution<CopyableDisk>, scenario: Scenario, steer: Steer): Run {
  const execution = from.copy();
  play(watched(execution, steer), scenario);
  return runOf(execution, scenario, "memory");
}

/** Called before each move. False ends the run there. */
export type Steer = (execution: Execution) => boolean;

export interface RunOptions {
  /** Track what is unsynced even if the scenario has no power cut. */
  readonly powerCuts?: boolean;
  readonly cache?: Cache;
  /** Makes the real disk, for a caller that has a truer way to cut its power. */
  readonly realDisk?: (root: string) => RealDisk;
  readonly steer?: Steer;
}

function watched(execution: Execution, steer: Steer): Machine {
  return {
    ready: () => (execution.ready().length > 0 && steer(execution) ? execution.ready() : []),
    position: (actor) => execution.position(actor),
    choices: (actor) => execution.choices(actor),
    fit: (actor, fault, pick) => execution.fit(actor, fault, pick),
    move: (move) => execution.move(move),
  };
}
