/** Carries out the experiments that look for a culprit, on the runs of a suite or a module. */
import { constants } from "node:fs";
import { fileURLToPath } from "node:url";
import { Failure } from "../../spec/syscalls.js";
import { flagsOf, has } from "../disk/disk-call.js";
import type { Disk } from "../disk/disk.js";
import { nameOfPath, pathNamed } from "../disk/layout.js";
import type { Execution } from "../engine/execution.js";
import { Cache, type Run, type Simulator } from "../engine/run.js";
import { play, type Move } from "../engine/scheduler.js";
import { siteOf, traced, untraced } from "../engine/sites.js";
import { isModelled, type Subject } from "../engine/subject.js";
import type { Event, PendingCall } from "../suite/events.js";
import type { Scenario } from "../suite/scenario.js";
import { inquire, type Called, type Culprit, type Effect, type Experiment, type LastResort } from "./culprit.js";
import { rowsOf } from "./trace.js";

/** An experiment passes only if every state of its power cuts does. One with more states than this has not. */
const RUN_LIMIT = 400;
/** Like a start's set-up, an added sync belongs to no actor. */
const NOBODY = -1;

/** A move, with the number of the step that it made, or else of the last step before it. */
interface Made extends Move {
  readonly step: number;
  readonly isStep: boolean;
  readonly task: number;
  /** It stands for all the moves that its actor's operation has left. */
  readonly toEnd?: boolean;
  /** It is the kill that an experiment adds. */
  readonly stops?: boolean;
}

const EFFECTS: Readonly<Record<string, Effect>> = {
  write: "write",
  ftruncate: "truncate",
  mkdir: "create",
  symlink: "create",
  link: "move",
  rename: "move",
  renameNoReplace: "move",
  exchange: "move",
  unlink: "remove",
  rmdir: "remove",
  fsync: "sync",
};

function effectOf(call: PendingCall): Effect {
  if (call.name !== "open") return EFFECTS[call.name] ?? "other";
  const flags = flagsOf(call);
  return has(flags, constants.O_TRUNC) ? "truncate" : has(flags, constants.O_CREAT) ? "create" : "other";
}

function sourceOf(call: PendingCall): string | undefined {
  const site = siteOf(call)?.replace(/\?[^:]*/, "");
  const path = site?.startsWith("file:") ? fileURLToPath(site) : site;
  const here = `${process.cwd()}/`;
  return path?.startsWith(here) ? path.slice(here.length) : path;
}

function callsOf(events: readonly Event[], root: string): Called[] {
  const opened = new Map<string, string>();
  const begun = new Map<number, number>();
  return events.flatMap((event, at): Called[] => {
    if (event.type === "begin" || (event.type === "mark" && "title" in event.mark)) begun.set(event.actor, at);
    if (event.type !== "call") return [];
    const { actor, call, reply, fault } = event;
    if (call.name === "open") opened.set(`${actor} ${String(reply)}`, call.path);
    const subject = "path" in call ? call.path : "fd" in call ? opened.get(`${actor} ${call.fd}`) : undefined;
    const paths = [subject ?? [], "to" in call ? call.to : []].flat().map((path) => nameOfPath(root, path));
    const effect = reply instanceof Failure && !fault ? "other" : effectOf(call);
    return [{ strand: `${begun.get(actor)}`, effect, paths, source: sourceOf(call) }];
  });
}

function syncOn(disk: Disk, path: string): void {
  const open = (how: "write" | "folder"): unknown => disk.perform(NOBODY, { name: "open", path, how, mode: 0 });
  const folder = open("folder");
  const fd = typeof folder === "number" ? folder : open("write");
  if (typeof fd !== "number") return;
  for (const name of ["fsync", "close"] as const) disk.perform(NOBODY, { name, fd });
}

function reordered(moves: readonly Made[], experiment: Experiment): readonly Made[] {
  const placeOf = (number: number): number => moves.findIndex(({ step, isStep }) => isStep && step === number);
  if ("spare" in experiment) {
    const place = placeOf(experiment.spare);
    return moves.with(place, { ...(moves[place] as Made), fault: undefined });
  }
  if ("finish" in experiment) {
    const place = placeOf(experiment.finish);
    const { actor, task } = moves[place] as Made;
    const fault = moves.findIndex((move, index) => index > place && move.actor === actor && !move.isStep && move.fault);
    const kept = moves[fault]?.fault?.kind === "power-cut" ? 0 : 1;
    return moves.toSpliced(fault, kept, { actor, task, step: 0, isStep: false, toEnd: true });
  }
  if ("stop" in experiment) {
    const place = placeOf(experiment.stop);
    const { actor, task } = moves[place] as Made;
    const isDead = (move: Made): boolean =>
      move.actor === actor && move.task === task && move.fault?.kind !== "power-cut";
    const kill: Made = { actor, task, step: 0, isStep: false, stops: true, fault: { kind: "kill" } };
    return [...moves.slice(0, place), kill, ...moves.slice(place).filter((move) => !isDead(move))];
  }
  if (!("together" in experiment)) return moves;
  const [first, second] = experiment.together.map(placeOf) as [number, number];
  const between = moves.slice(first + 1, second + 1);
  const own = between.filter(({ actor }) => actor === moves[first]?.actor);
  const others = between.filter((move) => !own.includes(move));
  return moves.toSpliced(first + 1, between.length, ...own.filter(({ fault }) => fault?.kind !== "pause"), ...others);
}

class Laboratory {
  readonly #simulator: Simulator<Subject>;
  readonly #scenario: Scenario;
  readonly #cache = new Cache();
  readonly #moves: Made[] = [];
  readonly original: Run;

  constructor(simulator: Simulator<Subject>, scenario: Scenario) {
    this.#simulator = simulator;
    this.#scenario = scenario;
    this.original = traced(() => this.#drive((execution) => this.#record(execution), undefined));
  }

  #drive(driver: (execution: Execution) => void, cache: Cache | undefined): Run {
    const steer = (execution: Execution): boolean => (driver(execution), false);
    return this.#simulator.run(this.#scenario, this.#simulator.quickest, { steer, cache });
  }

  #record(execution: Execution): void {
    const move = (made: Move): void => {
      const before = execution.steps;
      const { task } = execution.actor(made.actor).assignment;
      execution.move(made);
      this.#moves.push({ ...made, task, step: execution.steps, isStep: execution.steps > before });
    };
    play(
      {
        ready: () => execution.ready(),
        position: (actor) => execution.position(actor),
        choices: (actor) => execution.choices(actor),
        fit: (actor, fault, pick) => execution.fit(actor, fault, pick),
        move,
      },
      this.#scenario,
    );
  }

  passes(experiment: Experiment): boolean {
    const moves = reordered(this.#moves, experiment);
    const waiting: number[][] = [[]];
    for (let runs = 0, choices = waiting.pop(); choices; choices = waiting.pop()) {
      const chosen = choices;
      const run = this.#drive((execution) => this.#repeat(execution, moves, experiment, chosen, waiting), this.#cache);
      if (run.breach || run.doubt || ++runs > RUN_LIMIT) return false;
    }
    return true;
  }

  /** The actors may now take other paths, so a move that cannot be made is left out. */
  #repeat(
    execution: Execution,
    moves: readonly Made[],
    experiment: Experiment,
    choices: number[],
    waiting: number[][],
  ): void {
    const runWhile = (goesOn: () => boolean, actor?: number): void => {
      for (let ready = execution.ready(); ready[0] !== undefined && goesOn(); ready = execution.ready()) {
        execution.move({ actor: actor !== undefined && ready.includes(actor) ? actor : ready[0] });
      }
    };
    let cuts = 0;
    for (const made of moves) {
      if (made.actor === this.#scenario.actors.length) runWhile(() => !execution.closing);
      const ready = execution.ready();
      if (made.fault?.kind === "power-cut" && ready[0] !== undefined) {
        if (cuts === choices.length) {
          for (let choice = execution.disk.cutCount() - 1; choice > 0; choice--) waiting.push([...choices, choice]);
          choices.push(0);
        }
        execution.move({ actor: ready[0], fault: { kind: "power-cut", choice: choices[cuts++] ?? 0 } });
      } else if (made.toEnd) {
        const { assignment } = execution.actor(made.actor);
        runWhile(() => execution.actor(made.actor).assignment === assignment, made.actor);
      } else if (made.stops && made.actor === this.#scenario.actors.length) {
        // The closing actor would only begin again, so stopping it ends the run.
        return;
      } else if (ready.includes(made.actor)) {
        const pick = (made.pick ?? 0) < execution.choices(made.actor) ? made.pick : 0;
        const move = {
          actor: made.actor,
          pick,
          fault: (made.fault && execution.fit(made.actor, made.fault, pick)) ?? undefined,
        };
        execution.move(move);
        for (const { after, path } of made.isStep && "syncs" in experiment ? experiment.syncs : []) {
          if (after === made.step) syncOn(execution.disk, pathNamed(execution.disk.root, path));
        }
      }
    }
    // Beyond the end of the trace, the closing actor could meet the same fault anew.
    const closer = this.#scenario.actors.length;
    const lastTask = moves.findLast(({ actor, fault }) => actor === closer && fault?.kind !== "power-cut")?.task ?? -1;
    runWhile(() => !execution.closing || execution.actor(closer).assignment.task <= lastTask);
  }
}

/** The closing actor of a suite is meant to repair what a dead one left. A look at the files afterwards blames nobody. */
function lastResortFor({ subject }: Simulator<Subject>, { events, breach }: Run): LastResort {
  if (!isModelled(subject)) return "interrupted";
  return events.at(-1)?.type === "call" || /^it (returned|failed)/.test(breach?.detail ?? "") ? "closing" : "nobody";
}

export function findCulprit(simulator: Simulator<Subject>, scenario: Scenario): Culprit | null {
  const laboratory = new Laboratory(simulator, scenario);
  const { original } = laboratory;
  // A failure that only the real folder has gives an experiment in memory nothing to cure.
  if (original.breach === null) return null;
  const inquiry = inquire(
    rowsOf(original),
    callsOf(original.events, original.root),
    lastResortFor(simulator, original),
  );
  let state = inquiry.next(false);
  while (!state.done) {
    const experiment = state.value;
    state = inquiry.next(untraced(() => laboratory.passes(experiment)));
  }
  return state.value;
}
