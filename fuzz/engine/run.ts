/** Runs one scenario of one subject, on either disk. */
import { join } from "node:path";
import { remembered } from "../base/remembered.js";
import { CachingDisk } from "../disk/caching-disk.js";
import type { CopyableDisk, Disk, Snapshot } from "../disk/disk.js";
import { MemoryDisk } from "../disk/memory-disk.js";
import { RealDisk } from "../disk/real-disk.js";
import { plainOutset, type Outset } from "../oracle/judge.js";
import type { Oracle } from "../oracle/linearizability.js";
import type { Event } from "../suite/events.js";
import { isCutStep, lineageOf, reachedName } from "../suite/history.js";
import { hasPowerCut, type Scenario } from "../suite/scenario.js";
import { backEndOf, diskOf, startOf, type Breach, type Suite } from "../suite/suite.js";
import { Shared } from "./actors.js";
import { Execution } from "./execution.js";
import { advance, lay } from "./outset.js";
import { play, watched } from "./scheduler.js";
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

/** A start on the simulated disk. */
interface Laid {
  readonly disk: MemoryDisk;
  readonly outset: Outset;
  untracked?: MemoryDisk;
}

/** Random runs bring a new history each. */
const START_LIMIT = 3000;
/** A few searches take turns, each from a start of its own. */
const CACHE_LIMIT = 5;
/** Some hundreds of megabytes. */
const THREAD_LIMIT = 400_000;

/** Gives a subject its disks. Real runs take turns in one folder below `scratch`. */
export class Simulator<S extends Subject = Suite> {
  readonly subject: S;
  readonly #root: string;
  readonly #starts = new Map<string, Laid>();
  readonly #caches = new Map<string, Cache>();

  constructor(subject: S, scratch: string) {
    this.subject = subject;
    this.#root = join(scratch, "run");
  }

  /** The quicker disk, where the subject can use it. */
  get quickest(): Where {
    return this.subject.realFolderOnly ? "folder" : "memory";
  }

  memoryDisk(start: string, powerCuts: boolean): MemoryDisk {
    const laid = this.#laid(start);
    if (powerCuts) return laid.disk.copy();
    if (laid.untracked === undefined) (laid.untracked = laid.disk.copy()).stopTracking();
    return laid.untracked.copy();
  }

  /** Only those of the starts that were asked for last are kept, and only until they are full. */
  cacheOf(start: string): Cache {
    const known = this.#caches.get(start);
    const cache = known && known.shared.size < THREAD_LIMIT ? known : new Cache();
    this.#caches.delete(start);
    if (this.#caches.size === CACHE_LIMIT) this.#caches.delete(this.#caches.keys().next().value as string);
    this.#caches.set(start, cache);
    return cache;
  }

  outsetOf(start: string): Outset {
    return this.#laid(start).outset;
  }

  #laid(start: string): Laid {
    if (this.#starts.size > START_LIMIT) this.#starts.clear();
    return remembered(this.#starts, start, () => {
      const { listed, steps } = lineageOf(start);
      if (steps.length > 0 && !Object.hasOwn(this.subject.starts, start)) {
        const before = this.#laid(reachedName({ listed, steps: steps.slice(0, -1) }));
        const disk = before.disk.copy();
        return { disk, outset: advance(disk, this.subject, { listed, steps }, before.outset) };
      }
      const [own, options] = [startOf(this.subject, start), { profile: diskOf(this.subject, start) }];
      const disk = own.image?.settled(options) ?? new MemoryDisk(undefined, options);
      if (!own.image) setUp(disk, own, backEndOf(this.subject, start));
      return { disk, outset: plainOutset(own) };
    });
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
    const makeReal = (): RealDisk =>
      realDisk?.(this.#root) ??
      new RealDisk(this.#root, powerCuts || lineageOf(start).steps.some(isCutStep), { profile });
    const real = where === "folder" ? makeReal() : undefined;
    try {
      const outset = real ? lay(real, this.subject, start) : this.outsetOf(start);
      const plain = (): MemoryDisk => this.memoryDisk(start, powerCuts);
      const disk: Disk = real ?? cache?.disk(powerCuts, plain) ?? plain();
      const sharing = { shared: real ? undefined : cache?.shared, oracles: cache?.oracles };
      const execution = new Execution(
        { subject: this.subject, start, outset, programs: programsOf(scenario), powerCuts, ...sharing },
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
