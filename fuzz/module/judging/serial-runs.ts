/** Performs the operations of a script one at a time, in any order that the serial oracle asks for. */
import { Inconclusive } from "../../base/errors.js";
import { remembered } from "../../base/remembered.js";
import type { MemoryDisk } from "../../disk/memory-disk.js";
import { contentsOf, type Answered, type Contents } from "../../oracle/answers.js";
import { OBSERVER, type SerialRuns } from "../../oracle/serial.js";
import { changesDisk } from "../../suite/faults.js";
import { UNSETTLED } from "../guest.js";
import { observedFiles } from "../machine.js";
import { badOption } from "../plan.js";
import { pidOf, type Processes, type Resident } from "../processes.js";
import { textOf } from "../values.js";
import type { Cast, Member } from "./cast.js";
import {
  errorText,
  GAP_MS,
  quietDisk,
  runAlone,
  soonAfter,
  tryAlone,
  type Beginning,
  type Conclusion,
} from "./quiet.js";

const failures = new WeakMap<Processes, Map<string, boolean>>();

function reportsFailure(processes: Processes, result: unknown): boolean {
  const { plan, values } = processes;
  if (plan.failed === undefined) return false;
  return remembered(
    remembered(failures, processes, () => new Map()),
    textOf(result),
    () => {
      try {
        return Boolean(plan.failed?.(values.valueOf(result)));
      } catch (error) {
        throw badOption("failed", `throws for the result ${textOf(result)}: ${String(error)}`);
      }
    },
  );
}

/** `isOperation` is false for `recover`, whose result is never a failure. */
export function answerOf(processes: Processes, conclusion: Conclusion, isOperation = true): Answered {
  if ("error" in conclusion) {
    const { error } = conclusion;
    const failure = error.code === UNSETTLED.code ? error.message : `throws ${errorText(error)}`;
    return { text: error.code, failure, data: { error: error.code, message: error.message } };
  }
  const { result: data } = conclusion;
  const text = data === undefined ? "" : textOf(data);
  return {
    text,
    data,
    failure: isOperation && reportsFailure(processes, data) ? `returns ${textOf(data)}` : undefined,
  };
}

/** A way to make the same serial runs. */
export interface Variation {
  /** When the process begins whose first operation is `id`, if not at the usual time. */
  readonly begins?: (id: number, usual: number) => number;
  readonly otherPids?: boolean;
  readonly otherSeeds?: boolean;
  /** Of the calls that a process has pending, the newest is made first. */
  readonly reversed?: boolean;
}

const OTHER = 1111;

interface Reached {
  readonly disk: MemoryDisk;
  readonly now: number;
  readonly conclusion?: Conclusion | undefined;
  /** By process: its last operations, which have changed nothing on the disk. */
  readonly unwritten: ReadonlyMap<number | undefined, readonly number[]>;
}

/**
 * Operations of one process that follow each other share that process, as they did in the run. After another's turn it starts
 * again, and so sees what is on the disk. It first repeats what it had done only in memory, such as to begin a transaction.
 */
export class ScriptRuns implements SerialRuns {
  readonly #processes: Processes;
  readonly #cast: Cast;
  readonly #from: Beginning;
  readonly #variation: Variation;
  readonly #reached = new Map<string, Reached>();

  constructor(processes: Processes, cast: Cast, from: Beginning, variation: Variation = {}) {
    this.#processes = processes;
    this.#cast = cast;
    this.#from = from;
    this.#variation = variation;
  }

  answer(order: readonly number[]): Answered {
    const { conclusion = { result: undefined } } = this.#reach(order);
    return answerOf(this.#processes, conclusion, order.at(-1) !== OBSERVER);
  }

  recovered(order: readonly number[]): Answered | undefined {
    return this.#cast.recover && this.answer([...order, OBSERVER]);
  }

  files(order: readonly number[]): Contents {
    return contentsOf(observedFiles(this.#reach(this.#cast.recover ? [...order, OBSERVER] : order).disk));
  }

  /** How `resident` fails, if it does, when it comes after all that, and after `recover`. */
  thereafter(order: readonly number[], resident: Resident): Conclusion | "hangs" | undefined {
    const { disk, now } = this.#reach(this.#cast.recover ? [...order, OBSERVER] : order);
    const { ending, conclusions } = tryAlone(this.#processes, resident, disk.copy(), soonAfter(now), this.#closer);
    return "crash" in ending
      ? "hangs"
      : conclusions.find((conclusion) => conclusion && answerOf(this.#processes, conclusion).failure !== undefined);
  }

  get #closer(): number {
    return this.#cast.script.processes.length;
  }

  #reach(order: readonly number[]): Reached {
    return remembered(this.#reached, order.join(), () => {
      if (order.length === 0)
        return { disk: quietDisk(this.#processes, this.#from.image), now: this.#from.now, unwritten: new Map() };
      const { members, residents, recover } = this.#cast;
      const process = this.#cast.processOf(order.at(-1) as number);
      const start =
        process === undefined
          ? order.length - 1
          : order.findLastIndex((id) => this.#cast.processOf(id) !== process) + 1;
      const before = this.#reach(order.slice(0, start));
      const own = [...(before.unwritten.get(process) ?? []), ...order.slice(start).filter((id) => id < members.length)];
      const resident =
        process === undefined
          ? recover
          : { ...residents[process], parts: own.map((id) => members[id] as Member), overlap: undefined };
      const isLater = process === undefined || this.#cast.isLater(process);
      const usual = isLater ? soonAfter(before.now) : before.now + (start === 0 ? 0 : GAP_MS);
      const began = this.#variation.begins?.(order[start] as number, usual) ?? usual;
      const disk = before.disk.copy();
      const run = runAlone(
        this.#processes,
        this.#varied(resident as Resident),
        disk,
        began,
        isLater ? this.#closer : process,
      );
      const conclusion = run.conclusions.at(-1) ?? (run.ending as Conclusion);
      if ("error" in conclusion && conclusion.error.code === UNSETTLED.code)
        throw new Inconclusive(
          `${members[own.at(-1) as number]?.label ?? "recover"} ${UNSETTLED.message}, even with no fault and no rival`,
        );
      const written = run.steps.findLast(({ call }) => changesDisk(call));
      const unwritten = process === undefined ? [] : own.slice(written ? (own.length > 1 ? written.begun : 1) : 0);
      return { disk, now: run.now, conclusion, unwritten: new Map(before.unwritten).set(process, unwritten) };
    });
  }

  #varied(resident: Resident): Resident {
    const { otherPids, otherSeeds, reversed } = this.#variation;
    if (!otherPids && !otherSeeds && !reversed) return resident;
    const { slot, pid = pidOf(slot), only } = resident;
    return {
      ...resident,
      slot: otherSeeds ? slot + OTHER : slot,
      pid: otherPids ? pid + OTHER : pid,
      only: only ?? (reversed ? "newest" : undefined),
    };
  }
}
