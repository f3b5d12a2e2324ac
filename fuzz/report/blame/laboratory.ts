/** Carries out the experiments that look for a culprit, on the runs of a suite or a module. */
import type { Disk } from "../../disk/disk.js";
import { pathNamed } from "../../disk/layout.js";
import type { Execution } from "../../engine/execution.js";
import { Cache, type Run, type Simulator } from "../../engine/run.js";
import { play, type Move } from "../../engine/scheduler.js";
import { untraced } from "../../engine/sites.js";
import { withStacks } from "../../engine/stacks.js";
import { runsPrograms, type Subject } from "../../engine/subject.js";
import { isMilder } from "../../suite/invariants.js";
import type { Scenario } from "../../suite/scenario.js";
import { rowsOf } from "../trace.js";
import { callsOf, indicationOf } from "./calls.js";
import { Consequences } from "./consequences.js";
import { inquire, type Blame } from "./culprit.js";
import { stepOf, type Experiment, type Outcome } from "./experiment.js";
import { movesFor, type Made } from "./moves.js";
import { timelineOf, type Step } from "./timeline.js";

/** An experiment passes only if every state of its power cuts does. One with more states than this has not. */
const RUN_LIMIT = 400;
/** Like a start's set-up, an added sync belongs to no actor. */
const NOBODY = -1;

function syncOn(disk: Disk, path: string): void {
  const open = (how: "write" | "folder"): unknown => disk.perform(NOBODY, { name: "open", path, how, mode: 0 });
  const folder = open("folder");
  const fd = typeof folder === "number" ? folder : open("write");
  if (typeof fd !== "number") return;
  for (const name of ["fsync", "close"] as const) disk.perform(NOBODY, { name, fd });
}

/** The calls that are pending may have changed, so an operation among several is found by its part. */
function pickFor(execution: Execution, { actor, pick = 0, part }: Made): number | undefined {
  const picks = Array.from({ length: execution.choices(actor) }, (_, at) => at);
  if (part === undefined) return picks.includes(pick) ? pick : 0;
  return [pick, ...picks].find((one) => execution.nextCall(actor, one)?.part === part);
}

class Laboratory {
  readonly #simulator: Simulator<Subject>;
  readonly #scenario: Scenario;
  readonly #cache = new Cache();
  readonly #moves: Made[] = [];
  readonly consequences = new Consequences();
  readonly original: Run;

  constructor(simulator: Simulator<Subject>, scenario: Scenario) {
    this.#simulator = simulator;
    this.#scenario = scenario;
    this.original = withStacks(() => this.#drive((execution) => this.#record(execution), new Cache()));
  }

  #drive(driver: (execution: Execution) => void, cache: Cache): Run {
    const steer = (execution: Execution): boolean => (driver(execution), false);
    return this.#simulator.run(this.#scenario, this.#simulator.quickest, { steer, cache });
  }

  #record(execution: Execution): void {
    const move = (made: Move): void => {
      const [before, call] = [execution.steps, execution.nextCall(made.actor, made.pick)];
      const { task } = execution.actor(made.actor).assignment;
      this.consequences.around(execution, call, () => execution.move(made));
      this.#moves.push({ ...made, task, part: call?.part, step: execution.steps, isStep: execution.steps > before });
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

  /** Code that can lose an operation has still been cured of corrupting its files. */
  #isHarmed({ breach, doubt }: Run): boolean {
    return doubt !== null || (breach !== null && !isMilder(breach.harm, this.original.breach?.harm));
  }

  make(experiment: Experiment): Outcome {
    const moves = movesFor(experiment, this.#moves);
    const waiting: number[][] = [[]];
    for (let runs = 0; ; runs++) {
      const choices = waiting.pop() as number[];
      const repeat = (cache: Cache): Run =>
        this.#drive((execution) => this.#repeat(execution, moves, experiment, choices, waiting), cache);
      const run = repeat(this.#cache);
      if (this.#isHarmed(run) || runs === RUN_LIMIT) return { cured: false };
      if (waiting.length > 0) continue;
      if (!("finish" in experiment || "spare" in experiment || "exit" in experiment)) return { cured: true };
      return {
        cured: true,
        sequel: this.#sequelIn(
          withStacks(() => repeat(new Cache())),
          stepOf(experiment),
        ),
      };
    }
  }

  #sequelIn(run: Run, number: number): Step[] {
    const step = timelineOf(rowsOf(run), callsOf(run, this.#simulator.subject)).steps[number - 1];
    return step?.operation.steps.filter((one) => one.number > number) ?? [];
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
    const closer = this.#scenario.actors.length;
    const isObserved = "observed" in experiment && experiment.observed;
    let cuts = 0;
    for (const made of moves) {
      if (made.actor === closer && made.fault?.kind !== "power-cut") runWhile(() => !execution.closing);
      const ready = execution.ready();
      if (made.fault?.kind === "power-cut" && ready[0] !== undefined) {
        if (made.actor === closer && !("cutBefore" in experiment || "resume" in experiment))
          runWhile(() => !execution.closing);
        if ("finish" in experiment || "resume" in experiment) execution.disk.syncAll();
        if (cuts === choices.length) {
          for (let choice = execution.disk.cutCount() - 1; choice > 0; choice--) waiting.push([...choices, choice]);
          choices.push(0);
        }
        const [actor] = execution.ready();
        if (actor !== undefined) execution.move({ actor, fault: { kind: "power-cut", choice: choices[cuts++] ?? 0 } });
      } else if (made.toEnd) {
        runWhile(() => execution.actor(made.actor).assignment.task === made.task, made.actor);
      } else if ("stop" in experiment && made.isAdded && made.actor === closer) {
        // The closing actor would only begin again, so stopping it ends the run.
        return;
      } else if (ready.includes(made.actor)) this.#move(execution, made, experiment);
    }
    // Beyond the end of the trace, the closing actor could meet the same fault anew.
    const isWhole = isObserved || runsPrograms(this.#simulator.subject);
    const lastTask = moves.findLast(({ actor, fault }) => actor === closer && fault?.kind !== "power-cut")?.task ?? -1;
    runWhile(() => isWhole || !execution.closing || execution.actor(closer).assignment.task <= lastTask);
  }

  #move(execution: Execution, made: Made, experiment: Experiment): void {
    const { actor, exits = false, fault, isAdded, isStep, step } = made;
    const pick = pickFor(execution, made);
    if (pick === undefined) return;
    const fitted = isAdded ? fault : fault && execution.fit(actor, fault, pick);
    execution.move({ actor, pick, exits, fault: fitted ?? undefined });
    for (const { after, path } of isStep && "syncs" in experiment ? experiment.syncs : []) {
      if (after === step) syncOn(execution.disk, pathNamed(execution.disk.root, path));
    }
  }
}

export function findBlame(simulator: Simulator<Subject>, scenario: Scenario): Blame {
  const laboratory = new Laboratory(simulator, scenario);
  const { original, consequences } = laboratory;
  // A failure that only the real folder has gives an experiment in memory nothing to cure.
  if (original.breach === null) return { culprit: null };
  const { subject } = simulator;
  const spoiler = consequences.spoilerIn(subject, original.breach);
  const calls = callsOf(original, subject).map((call, at) => ({
    ...call,
    destroys: consequences.destroyed.has(at + 1),
    spoils: at + 1 === spoiler,
    ...(consequences.onlyLooks[at] && { action: "read" as const }),
  }));
  const inquiry = inquire(
    rowsOf(original, consequences.existed),
    calls,
    indicationOf(original, subject, spoiler !== undefined),
  );
  let state = inquiry.next();
  while (!state.done) {
    const experiment = state.value;
    state = inquiry.next(untraced(() => laboratory.make(experiment)));
  }
  return state.value;
}
