/** What a check of a port has covered, what it has not, and whether that is enough for a pass. */
import { remembered } from "../base/remembered.js";
import { counted, number } from "../report/text.js";
import { CONDITIONS, faultOf, isRace, type Condition } from "../scenario/conditions.js";
import { COUNT_FIELDS } from "../suite/scenario.js";
import type { Dialect } from "./dialect.js";
import type { Examined } from "./examine.js";
import { isHoldfasts, PORT_FAULTS, type Port } from "./job.js";
import { LANES, type Candidate, type Lane, type PortTimetable } from "./timetable.js";

/** The conditions that a job of each lane is there for. */
const AIMS: Readonly<Record<Lane, readonly Condition[]>> = {
  answers: ["alone"],
  sequences: ["alone"],
  crashes: ["kill", "power-cut"],
  recoveries: ["kill"],
  errors: ["error", "short-write"],
  races: ["race"],
  "deep races": ["race"],
  "races with crashes": ["race+kill", "race+power-cut"],
};

const NEVER = [
  "every start, command and pair that is not among the scenarios above",
  "runs with two faults, three actors or a moving clock, signals, and any errno but EIO and a full disk",
  "most states of a power cut at a moment that has more than 128, where representative ones are tried",
  "races of threads in memory, giving up a wait for a lock, and anything outside the folder",
  "other users, links under the protocol's names, Windows, and filesystems that lack a call",
];

interface Count {
  /** Its search had no run left to make. */
  whole: number;
  partial: number;
}

export class PortCoverage {
  readonly #port: Port;
  readonly #dialect: Dialect;
  /** By verb and condition: the scenarios. */
  readonly #counts = new Map<string, Count>();
  readonly #done = new Map<Lane, number>();
  readonly #starts = new Set<string>();
  readonly #races = { holdfast: 0, itself: 0 };
  /** Those whose every schedule was searched. */
  #deepRaces = 0;

  constructor(port: Port, dialect: Dialect) {
    this.#port = port;
    this.#dialect = dialect;
  }

  add({ lane, job, verbs }: Candidate, { tally, finished }: Examined): void {
    // A search that has got no further than its quiet runs has tried no fault and no race. One may also end with no
    // place for its fault.
    const wasTried = (condition: Condition): boolean => {
      const fault = faultOf(condition);
      const isInjected = fault === undefined || tally.faults[COUNT_FIELDS[fault]] > 0;
      return isInjected && (finished.includes(condition) || tally.runs > (isRace(condition) ? 2 : 0));
    };
    const tried = AIMS[lane].filter(wasTried);
    if (tried.length === 0) return;
    for (const condition of tried)
      for (const verb of verbs) this.#count(verb, condition)[finished.includes(condition) ? "whole" : "partial"]++;
    this.#done.set(lane, (this.#done.get(lane) ?? 0) + 1);
    if (lane === "deep races" && finished.includes("race")) this.#deepRaces++;
    this.#starts.add(job.start);
    if (job.actors.length > 1) this.#races[job.actors.flat().some(isHoldfasts) ? "holdfast" : "itself"]++;
  }

  /** The least that a pass needs: each verb alone and in a race, and each that changes something under each kind of crash. */
  lacking(condition: Condition): string[] {
    const { verbs, faults } = this.#port;
    const isCrash = (condition === "kill" || condition === "power-cut") && faults.includes(condition);
    const needs = (verb: string): boolean =>
      condition === "alone" || condition === "race" || (isCrash && this.#dialect.verbs[verb] === "changes");
    return verbs.filter((verb) => needs(verb) && this.#total(verb, condition) === 0);
  }

  /** Those that were tried, or should have been. */
  get conditions(): Condition[] {
    const wasTried = (condition: Condition): boolean =>
      this.#port.verbs.some((verb) => this.#total(verb, condition) > 0);
    return CONDITIONS.filter((condition) => wasTried(condition) || this.lacking(condition).length > 0);
  }

  /** A few lines, with a table of verbs and conditions. */
  scope(processes: number): string {
    const { conditions } = this;
    const cell = (verb: string, condition: Condition): string => {
      const { whole, partial } = this.#count(verb, condition);
      return partial > 0 ? `${whole}+${partial}` : whole > 0 ? String(whole) : "-";
    };
    const rows = [
      ["", ...conditions],
      ...this.#port.verbs.map((verb) => [verb, ...conditions.map((one) => cell(verb, one))]),
    ];
    const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
    const table = rows.map((row) =>
      row.map((text, at) => (at === 0 ? text.padEnd(widthOf(0)) : text.padStart(widthOf(at)))),
    );
    const done = [...this.#done.values()].reduce((sum, count) => sum + count, 0);
    const { holdfast, itself } = this.#races;
    return [
      `${counted(done, "scenario")} from ${counted(this.#starts.size, "start")}, in ${number(processes)} processes; ` +
        `${counted(holdfast, "race")} against holdfast, and ${number(itself)} against the program itself`,
      "scenarios by verb (a+b: a were searched to their end, and b in part):",
      ...table.map((row) => `  ${row.join("  ")}`),
    ].join("\n  ");
  }

  notCovered(timetable: PortTimetable, isPlanned: boolean): string[] {
    const { verbs, faults, disk } = this.#port;
    const others = Object.keys(this.#dialect.verbs).filter((verb) => !verbs.includes(verb));
    const deep = this.#deepRaces;
    const absent = PORT_FAULTS.filter((kind) => !this.conditions.some((condition) => faultOf(condition) === kind));
    const left = (Object.keys(LANES) as Lane[]).flatMap((lane) => {
      const [done, waiting] = [this.#done.get(lane) ?? 0, timetable.waitingIn(lane)];
      return waiting > 0 && lane !== "sequences" ? `${number(waiting)} of ${number(done + waiting)} ${lane}` : [];
    });
    return [
      others.length > 0 && `the verbs that holdfast did in the program's place: ${others.join(", ")}`,
      left.length > 0 &&
        `the scenarios that were written and not run, those least unlike the others: ${left.join(", ")}`,
      !isPlanned &&
        "an unknown number of scenarios of longer histories, which were not yet written when the check ended",
      absent.length > 0 && `faults that were not injected: ${absent.join(", ")}`,
      disk === "ordered" && faults.includes("power-cut") && 'the states that only the "weakest" disk leaves',
      `schedules with more than one preemption${deep > 0 ? `, in all but ${counted(deep, "race")}` : ""}`,
      "whether each invariant met the situation that tests it: every answer is held to the model, but no witness is looked for",
      ...this.#dialect.notCovered,
      ...NEVER,
    ].filter((gap) => typeof gap === "string");
  }

  #count(verb: string, condition: Condition): Count {
    return remembered(this.#counts, `${verb} ${condition}`, () => ({ whole: 0, partial: 0 }));
  }

  #total(verb: string, condition: Condition): number {
    const { whole, partial } = this.#count(verb, condition);
    return whole + partial;
  }
}
