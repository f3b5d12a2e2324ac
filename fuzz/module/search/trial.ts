/** One script, as a subject that the engine can run and search. */
import { keyOf } from "../../oracle/answers.js";
import type { CopyableDisk } from "../../disk/disk.js";
import type { DiskProfile } from "../../disk/profiles.js";
import type { Process } from "../../engine/front-end.js";
import { Cache, Simulator, type Run } from "../../engine/run.js";
import type { JudgedPrograms } from "../../engine/subject.js";
import { OBSERVER } from "../../oracle/serial.js";
import { conditionOf, type Condition, type FindingId } from "../../scenario/conditions.js";
import { overlaps, roundsOf, type Script } from "../../scenario/script.js";
import { Errand, isDeath, type Event } from "../../suite/events.js";
import { canCrash, invariantsOf, PROGRESS } from "../../suite/invariants.js";
import { task, type FaultKind } from "../../suite/scenario.js";
import type { Race } from "../../suite/suite.js";
import { Cast } from "../judging/cast.js";
import { AGAIN, END, LATER } from "../judging/history.js";
import { Judge, type Court } from "../judging/judge.js";
import { anHourAfter, GAP_MS, soonAfter, type Beginning } from "../judging/quiet.js";
import { titleOf } from "../life.js";
import { actorAt, type ModulePlan } from "../plan.js";
import type { Resident } from "../processes.js";
import { Closing } from "./closing.js";

export const specOf = ({ name, verify, durable, faults, disk }: ModulePlan): JudgedPrograms["spec"] => ({
  name,
  invariants: invariantsOf({
    verify: verify && "verify accepts every run, and recover does not fail.",
    progress:
      `Every process comes to an end${canCrash(faults) ? ", and the store still works after a crash" : ""}.` +
      (disk === "windows" ? " None gives up because Windows has a file open for a moment." : ""),
    faults,
    durable,
  }),
});

const IDLE: Process = { next: { result: undefined }, answer: () => undefined };

function errandOf(command: string, resident: Resident | undefined): Errand {
  const [only, ...more] = resident?.parts ?? [];
  const what = more.length > 0 ? "starts" : only ? titleOf(only.invocation) : `${END}()`;
  const when = command.endsWith(LATER) ? `${command.startsWith(AGAIN) ? " again" : ""}, an hour later` : "";
  const who = resident?.pid === undefined || command.startsWith("actors") ? "" : ", with the same pid";
  return new Errand(command, what + when + who, more.length > 0);
}

export class Trial {
  readonly script: Script;
  readonly cast: Cast;
  readonly judge: Judge;
  readonly simulator: Simulator<JudgedPrograms>;
  readonly cache = new Cache();
  readonly #plan: ModulePlan;
  #quiet: Run | undefined;

  /** `from` is what the script's history leaves. */
  constructor(court: Court, script: Script, from: Beginning, disk: DiskProfile = court.processes.plan.disk) {
    const { processes } = court;
    const { plan } = processes;
    const cast = new Cast(script, processes);
    const judge = new Judge(court, cast, from);
    const closing = new Closing(processes, cast, judge);
    const commands = script.processes.map((_, index) => actorAt(index));
    const residents = new Map([
      ...commands.map((command, at) => [command, cast.residents[at]] as const),
      ...closing.residents,
    ]);
    const errands = new Map([...residents].map(([command, resident]) => [command, errandOf(command, resident)]));
    this.script = script;
    this.cast = cast;
    this.judge = judge;
    this.#plan = plan;
    const subject: JudgedPrograms = {
      spec: specOf(plan),
      starts: { setup: { state: null, image: from.image, now: from.now } },
      commands,
      bind: (command) => errands.get(command),
      closing: closing.commands.slice(0, 1),
      // Code with a recovery may count on its having run before anything else touches the files.
      recovery: plan.recover === undefined ? "none" : this.#recoversTwice() ? "restartable" : "once",
      progress: PROGRESS,
      disk,
      faults: plan.faults,
      rounds: roundsOf(script),
      sparesLaterRounds: script.form === "after a death",
      begins(round, now, left) {
        if (round === Infinity) return soonAfter(now);
        return script.form === "after a death" && closing.isHeldUp(left, now + GAP_MS)
          ? anHourAfter(now)
          : now + GAP_MS;
      },
      sequel: (story, left, now, events) => closing.next(story, left, now, () => judge.judge(story, left, events)),
      launch(errand, { now }) {
        const resident = residents.get((errand as Errand).command);
        return resident ? processes.launch(resident, now) : IDLE;
      },
      judge: (story, left, events) => closing.refusalIn(story) ?? judge.judge(story, left as CopyableDisk, events),
    };
    this.simulator = new Simulator(subject, "");
  }

  /** Up to `faults` of these kinds, in every schedule. */
  race(kinds: readonly FaultKind[], faults = Math.min(kinds.length, 1)): Race {
    return { start: "setup", actors: this.simulator.subject.commands.map((command) => [command]), faults, kinds };
  }

  /** The run with no fault and no preemption. */
  quietRun(): Run {
    const actors = this.simulator.subject.commands.map((command) => [task(command)]);
    return (this.#quiet ??= this.simulator.run({ start: "setup", actors, closing: [] }, "memory", {
      cache: this.cache,
    }));
  }

  /** What has really happened in `run`, which may be less than its search allowed. */
  conditionOf({ events }: Pick<Run, "events">): Condition {
    const faults = events.flatMap((event) => ("fault" in event && event.fault ? event.fault.kind : []));
    return conditionOf(overlaps(this.script) ? "overlap" : this.#hasRace(events) ? "race" : "alone", faults);
  }

  /** The engine's own breaches are processes that never end. */
  findingOf(run: Run): FindingId | undefined {
    return run.breach ? `${this.conditionOf(run)}:${run.breach.harm ?? "unusable"}` : undefined;
  }

  /** Whether a process has gone on after another had its turn. */
  #hasRace(events: readonly Event[]): boolean {
    const turns: number[] = [];
    for (const event of events) {
      if (event.type === "clock" || (event.type === "fault" && event.fault.kind === "power-cut")) continue;
      if (turns.at(-1) !== event.actor) turns.push(event.actor);
    }
    const isUnfinished = (actor: number): boolean => !events.some((event) => isEndOf(event, actor));
    const count = this.script.processes.length;
    const acting = turns.filter((actor) => actor < count);
    return new Set(acting).size < acting.length || acting.slice(0, -1).some(isUnfinished);
  }

  /** A second `recover` gives what the first did, so one that a fault has struck can be run again. */
  #recoversTwice(): boolean {
    if (this.#plan.faultLimit < 2 || this.script.after.length > 0) return false;
    const { runs, samples } = this.judge.serial;
    return samples.every(
      (order) => keyOf(runs.answer([...order, OBSERVER])) === keyOf(runs.answer([...order, OBSERVER, OBSERVER])),
    );
  }
}

const isEndOf = (event: Event, actor: number): boolean =>
  event.type !== "clock" &&
  event.actor === actor &&
  (event.type === "return" || event.type === "throw" || isDeath(event));
