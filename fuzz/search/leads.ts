/** The deeper searches of a suite that lists its operations. Each kind of lead has a lane, and the lanes take turns. */
import type { Run, Simulator, Where } from "../engine/run.js";
import { firstTimes } from "../base/remembered.js";
import { untraced } from "../engine/sites.js";
import { shapeOf } from "../scenario/signs.js";
import { storyOf } from "../suite/events.js";
import { lineageOf } from "../suite/history.js";
import { task, type FaultKind, type Task } from "../suite/scenario.js";
import { faultKindsOf, type Race } from "../suite/suite.js";
import { behaviourIn, Novelty, shapesOf, type Behaviour } from "./behaviour.js";
import type { Pair } from "./pairing.js";
import { sample } from "./random.js";
import { Reach, type Lead } from "./reach.js";
import { aroundTrip } from "./round-trips.js";
import type { Coverage, CutFilter, Sweep } from "./sweep.js";
import { walks } from "./walks.js";

/** The states that one race may take. Two changes that take no lock can need two preemptions, and so get more. */
const STATES = { usual: 1200, unlocked: 15_000, whole: 30_000 };
/** A longer history takes too long to play in a real folder for each run. */
const REAL_HISTORY_LIMIT = 3;
/** For each further start that a listed one may reach. */
const WALKS_PER_START = 10;
const RACING_KINDS: readonly FaultKind[] = ["kill", "error", "power-cut", "clock-jump"];

/** What the search of one listed start is told, and whom it tells. */
export interface Commission {
  readonly start: string;
  readonly whole: boolean;
  readonly seed: number;
  /** It follows only one lead in `parts`. */
  readonly part: number;
  readonly parts: number;
  readonly where: Where;
  readonly coverage: Coverage;
  /** Searches a race as deep as so many states allow. */
  race(race: Race, states: number): Iterable<Run>;
}

class Leads {
  readonly reach: Reach;
  readonly #simulator: Simulator;
  readonly #commission: Commission;
  readonly #isNew = firstTimes();
  readonly #recoveries = new Novelty(true);

  constructor(simulator: Simulator, commission: Commission) {
    this.reach = new Reach(simulator, commission.start, commission.whole);
    this.#simulator = simulator;
    this.#commission = commission;
  }

  *follow(lead: Lead): Generator<Run> {
    const { sweep } = lead;
    const { where, coverage } = this.#commission;
    if (lead.kind === "faults") {
      const { command } = lead.behaviour;
      // The first of each operation keeps the simulated disk honest.
      const isReal = lead.isFirst && lineageOf(sweep.start).steps.length <= REAL_HISTORY_LIMIT;
      if (isReal) yield this.#simulator.run({ start: sweep.start, actors: [[task(command)]], closing: [] }, where);
      yield* sweep.alone(command, "memory", coverage, lead.steps);
    } else if (lead.kind === "aftermath") yield* this.#aftermath(lead);
    else if (lead.kind === "rival") yield* sweep.againstRival(lead.behaviour.command, lead.rival.command, lead.steps);
    else if (lead.kind === "round trip") {
      const { command, lateLocks } = lead.behaviour;
      for (const scenario of lateLocks.flatMap((at) => aroundTrip(sweep.start, command, at, lead.trip)))
        yield this.#simulator.run(scenario, "memory");
    } else yield* this.#race(lead);
  }

  /** After the fault comes each command, and then a power cut. One that has something to repair meets cuts midway too. */
  *#aftermath({
    sweep,
    command,
    at,
    fault: kind,
    next: commands,
  }: Extract<Lead, { kind: "aftermath" }>): Generator<Run> {
    const death = kind === "short-write" ? [{ at: at + 1, fault: { kind: "kill" } } as const] : [];
    const faulted: Task = task(command, { at, fault: kind === "error" ? { kind, errno: "EIO" } : { kind } }, ...death);
    const { whole } = this.#commission;
    const signatures = new Set<string>();
    for (const next of commands) {
      // The closing commands cost most. After a kill they follow only a new shape of the folder, or new code. What another
      // fault spoils lies inside a file, where no shape shows it.
      const tasks = [faulted, task(next)];
      const run = whole || kind !== "kill" ? sweep.quietly(tasks).run : this.#closedIfNew(sweep, tasks, next);
      yield run;
      const behaviour = behaviourIn(run, next, 1);
      if (behaviour === undefined || signatures.size === signatures.add(behaviour.signature).size) continue;
      const isNew = this.#recoveries.stepsOf(behaviour, kind).size > 0;
      const cuts = { onlyCuts: true, onlyAfterwards: !isNew, keepsCut: this.#newLossesOf(behaviour, kind) };
      yield* sweep.after(faulted, next, whole ? { oncePerState: true } : cuts);
    }
  }

  #closedIfNew(sweep: Sweep, tasks: Task[], last: string): Run {
    const { run, left } = sweep.unclosed(tasks);
    const signs = [shapesOf(left).sort().join(), behaviourIn(run, last, 1)?.signature];
    return signs.filter((sign) => this.#isNew(sign)).length > 0 ? sweep.quietly(tasks).run : run;
  }

  /** Of the many states that two operations leave unsynced, those that lose a kind of change which none did before. */
  #newLossesOf({ op, effect }: Behaviour, fault: FaultKind): CutFilter {
    return (cuts, choice, { closing }) => {
      const lost = (cuts[choice]?.lost ?? []).map(shapeOf);
      const most = Math.max(...cuts.map((cut) => cut.lost.length));
      if (lost.length > 2 && lost.length < most - 1) return false;
      return this.#isNew(fault, op, effect, closing.length, ...lost);
    };
  }

  /** If the two drive each other into code that neither runs alone, the rival comes twice, and a fault joins them. */
  *#race({ sweep: { start }, behaviour, rival }: Pair): Generator<Run> {
    const { whole } = this.#commission;
    const [one, other] = [behaviour.command, rival.command];
    const search = (actors: string[][], kinds: readonly FaultKind[] = [], states = STATES.usual): Iterable<Run> =>
      this.#commission.race({ start, actors, faults: Math.min(kinds.length, 1), kinds }, whole ? STATES.whole : states);
    const isUnlocked = behaviour.effect && rival.effect && !(behaviour.locks[0] && rival.locks[0]);
    const states = isUnlocked && this.reach.starts.length > 1 ? STATES.unlocked : STATES.usual;
    const driven = new Set<string>();
    for (const run of search([[one], [other]], [], states)) {
      yield run;
      for (const [index, { actor }] of storyOf(run.events).history.slice(0, 2).entries()) {
        const { op, signs } = behaviourIn(run, actor === 0 ? one : other, index) ?? behaviour;
        if ([...signs].some((sign) => !this.reach.signs.has(`${op} ${sign}`))) driven.add(actor === 0 ? one : other);
      }
    }
    const kinds = faultKindsOf(this.#simulator.subject, start).filter((kind) => RACING_KINDS.includes(kind));
    for (const first of driven) {
      const second = first === one ? other : one;
      const isFirst = this.#isNew(
        "twice",
        first === one ? behaviour.op : rival.op,
        first === one ? rival.op : behaviour.op,
      );
      yield* search([[first], [second, second]], [], isFirst ? states : STATES.usual);
      if (whole) yield* search([[first], [second], [second]]);
    }
    // Only a third can show whether a lock still excludes once its file has been removed.
    for (const [holder, remover] of [
      [behaviour, rival],
      [rival, behaviour],
    ] as const) {
      if (holder.effect && holder.locks.some((path) => remover.removes.includes(path)))
        yield* search([[holder.command], [remover.command, holder.command]], [], STATES.unlocked);
    }
    if (kinds.length > 0 && (driven.size > 0 || (whole && (behaviour.effect || rival.effect))))
      yield* search([[one], [other]], kinds);
    // A repair is itself unfinished work for the next one, and no lock keeps this rival out of it.
    if (isUnlocked && (behaviour.repairs || rival.repairs) && kinds.includes("kill"))
      yield* search([[one], [other]], ["kill"], STATES.unlocked);
  }
}

const KINDS: readonly Lead["kind"][] = ["faults", "aftermath", "rival", "round trip", "race"];

/** The runs from one listed start and all that its histories reach. A fault that only one lane can show is not found last. */
export function* searchFrom(simulator: Simulator, commission: Commission): Generator<Run, Reach> {
  const { part, parts } = commission;
  const leads = new Leads(simulator, commission);
  const { reach } = leads;
  let isReached = false;
  /** Yields undefined while it waits for the next lead. */
  function* lane(kind: Lead["kind"]): Generator<Run | undefined> {
    const waiting = reach.leads[kind];
    for (let count = 0; !isReached || waiting.length > 0;) {
      // What is new in a race is known only once every operation has run by itself.
      const lead = kind === "race" && !isReached ? undefined : waiting.shift();
      if (lead === undefined) yield undefined;
      else if (count++ % parts === part) yield* leads.follow(lead);
    }
  }
  function* reaching(): Generator<Run | undefined> {
    for (const run of reach.explore()) yield part === 0 ? run : undefined;
    isReached = true;
  }
  function* walking(): Generator<Run> {
    const count = Math.ceil((WALKS_PER_START * reach.limit) / parts);
    if (count === 0) return;
    for (const scenario of sample(walks(simulator.subject, commission.start), commission.seed, part, count))
      yield untraced(() => simulator.run(scenario, simulator.quickest));
  }
  const lanes = new Set([reaching(), ...KINDS.map(lane), walking()]);
  while (lanes.size > 0) {
    for (const one of lanes) {
      const { done, value } = one.next();
      if (done) lanes.delete(one);
      else if (value) yield value;
    }
  }
  return reach;
}
