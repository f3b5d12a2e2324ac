/** The processes and operations of one script, by number. */
import { actorName } from "../../engine/actors.js";
import { overlaps, type Invocation, type Script } from "../../scenario/script.js";
import { titleOf, type Part } from "../life.js";
import { pidOf, SLOTS, type Processes, type Resident } from "../processes.js";
import { partsOf } from "./quiet.js";

/** One operation. Its id is its place among all. */
export interface Member extends Part {
  /** Its place in {@link Cast.residents}. */
  readonly process: number;
  readonly label: string;
}

export class Cast {
  readonly script: Script;
  /** The script's processes, and then one for each operation that comes after them. */
  readonly residents: readonly Resident[];
  readonly members: readonly Member[];
  readonly recover: Resident | undefined;
  /** The pid of every process that comes later, if that is the first one's. */
  readonly laterPid: number | undefined;

  constructor(script: Script, { recover }: Processes) {
    const { processes, after, form, first = 0, samePid } = script;
    const pid = samePid ? pidOf(SLOTS.actors + first) : undefined;
    const overlap = overlaps(script) ? (form as "together" | "staggered") : undefined;
    const later = (invocation: Invocation, index: number): Resident => ({
      ...{ slot: SLOTS.after + index, pid, parts: partsOf([invocation]), only: "oldest" },
    });
    this.script = script;
    this.laterPid = pid;
    this.residents = [
      ...processes.map((list, index) => ({ slot: SLOTS.actors + index, pid, parts: partsOf(list), overlap })),
      ...after.map(later),
    ];
    this.recover = recover && (pid === undefined ? recover : { ...recover, pid });
    this.members = this.residents.flatMap(({ parts = [] }, process) =>
      parts.map((part) => {
        const who = actorName(process, process >= processes.length);
        return { ...part, process, label: `${who}'s ${titleOf(part.invocation)}` };
      }),
    );
  }

  /** Whether `process` comes after the script's own. */
  isLater(process: number): boolean {
    return process >= this.script.processes.length;
  }

  /** Stands for what `process` does as it loads and opens, which may take effect without any of its operations. */
  openingOf(process: number): number {
    return this.members.length + process;
  }

  /** Undefined for the observer. */
  processOf(id: number): number | undefined {
    return id >= this.members.length ? id - this.members.length : this.members[id]?.process;
  }

  /** The ids of the operations of `process`. */
  idsOf(process: number): number[] {
    return [...this.members.keys()].filter((id) => this.members[id]?.process === process);
  }
}
