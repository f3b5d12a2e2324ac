/** The processes of one check. All its scenarios share what each has been seen to do. */
import { remembered } from "../base/remembered.js";
import { MEMORY_ROOT } from "../disk/layout.js";
import type { Foresight, Process } from "../engine/front-end.js";
import { textOf, type Invocation } from "../scenario/script.js";
import { ACTOR_LIMIT } from "../suite/schema.js";
import { Executions, type Meter } from "./executions.js";
import { FIRST_PID } from "./fs/place.js";
import { running, type Identity } from "./guest.js";
import { live, type Code, type Life } from "./life.js";
import { ModuleGraph } from "./load/graph.js";
import { machineEnvironment } from "./machine.js";
import { fewReads, newest, offering, oldest, type Offer } from "./offering.js";
import { actorAt, type ModulePlan } from "./plan.js";
import { packageOf } from "./sources.js";
import { Values } from "./values.js";

/** A process: what it does, and who it is. */
export interface Resident extends Life {
  /** Decides its random values and, unless `pid` is given, its pid. */
  readonly slot: number;
  readonly pid?: number | undefined;
  /** Of the calls that it has pending, only this one can be made. */
  readonly only?: "oldest" | "newest" | undefined;
}

export const pidOf = (slot: number): number => FIRST_PID + slot;

/** The slots of the processes that do not take part in a race. */
export const SLOTS = { load: 0, setup: 1, actors: 2, after: 30, history: 40 } as const;

/** A node takes some hundred bytes. Past so many in all, what the processes have done is forgotten. */
const NODE_LIMIT = 1_500_000;
const COUNTED_EVERY = 200;

const named = (name: string, run: ModulePlan["setup"]): Invocation | undefined =>
  run && { operation: { name, run: (opened, dir) => run(opened, dir) } };

export class Processes {
  readonly plan: ModulePlan;
  readonly values = new Values();
  /** Each call that a process makes is a unit of work, in a replay too. So is each state that a search visits. */
  readonly work: Meter = { units: 0 };
  readonly setup: Invocation | undefined;
  /** It only observes, and each of its orders would multiply every run before it. */
  readonly recover: Resident | undefined;
  /** Some order of reads that were pending together has been left out. */
  hasSkippedReads = false;
  readonly #fewReads: Offer = (calls) => {
    const places = fewReads(calls);
    if (places.length < calls.length) this.hasSkippedReads = true;
    return places;
  };
  readonly #code: Code;
  readonly #identity: Omit<Identity, "pid" | "seed">;
  readonly #known = new Map<string, Executions>();
  readonly #keys = new WeakMap<Resident, string>();

  constructor(plan: ModulePlan, graph = new ModuleGraph(plan.module, { stubs: plan.stubs })) {
    const recover = named("recover", plan.recover);
    const slot = SLOTS.actors + (plan.actors?.length ?? ACTOR_LIMIT);
    // All such values look alike, so every run would seem to end as the serial ones do.
    const refuseOpaque = (kind: string): never =>
      running().stop({ inconclusive: `recover returns ${kind}, which cannot be compared: return plain data` });
    // The disk answers as Linux does, also on macOS.
    const platform = plan.disk === "windows" ? "win32" : "linux";
    this.plan = plan;
    this.setup = named("setup", plan.setup);
    this.recover = recover && { slot, parts: [{ invocation: recover, place: 0 }], only: "oldest" };
    this.#code = {
      graph,
      open: plan.open,
      close: plan.close,
      toResult: (value, invocation) => {
        if (invocation === this.setup) return undefined;
        if (invocation === recover) return this.values.keep(value, refuseOpaque);
        return this.values.keepResult(value, invocation.operation.name, plan.verify !== undefined);
      },
    };
    this.#identity = {
      root: MEMORY_ROOT,
      home: packageOf(plan.module),
      peers: new Map(Array.from({ length: ACTOR_LIMIT }, (_, index) => [pidOf(SLOTS.actors + index), actorAt(index)])),
      platform,
      inSuite: false,
      env: { ...machineEnvironment(platform), ...plan.env },
      modes: { restricted: false },
    };
  }

  launch(resident: Resident, now: number, foresee?: () => Foresight): Process {
    const { slot, pid = pidOf(slot), parts, overlap, only } = resident;
    const key = remembered(this.#keys, resident, () =>
      JSON.stringify([slot, pid, overlap, parts?.map(({ invocation, place }) => [textOf(invocation), place])]),
    );
    const executions = remembered(this.#known, key, () => {
      this.#forgetIfFull();
      const identity = { ...this.#identity, pid, seed: slot };
      return new Executions(identity, (guest) => live(guest, resident, this.#code), this.work);
    });
    const process = executions.launch(now, only === "newest" ? undefined : foresee);
    if (only) return offering(process, { oldest, newest }[only]);
    return this.plan.exhaustive ? process : offering(process, this.#fewReads);
  }

  #forgetIfFull(): void {
    if (this.#known.size % COUNTED_EVERY !== 0) return;
    if ([...this.#known.values()].reduce((sum, { size }) => sum + size, 0) > NODE_LIMIT) this.#known.clear();
  }
}
