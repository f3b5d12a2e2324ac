/** What new processes do when those of a script have gone. They show the state, and that the store still works. */
import { remembered } from "../../base/remembered.js";
import type { CopyableDisk } from "../../disk/disk.js";
import type { Story } from "../../suite/events.js";
import { PROGRESS } from "../../suite/invariants.js";
import type { Breach } from "../../suite/suite.js";
import type { Cast } from "../judging/cast.js";
import { afterAt, AGAIN, commandOf, END, conclusionOf, LATER, RECOVER, type Told } from "../judging/history.js";
import { SHARING_ERRORS, type Judge } from "../judging/judge.js";
import { anHourAfter, conclusionsOf, soonAfter, tryAlone, type Conclusion } from "../judging/quiet.js";
import { answerOf } from "../judging/serial-runs.js";
import { actorAt } from "../plan.js";
import { SLOTS, type Processes, type Resident } from "../processes.js";

interface Next {
  readonly command: string;
  readonly at: number;
}

const HANGS = "never ends";

/** A failure without its pids, times and random names. */
const shapeOf = (words: string | null): string | null => words?.replace(/\w*\d\w*/g, "") ?? null;

export class Closing {
  /** In order. */
  readonly commands: readonly string[];
  /** By command. Undefined for one that does nothing. */
  readonly residents = new Map<string, Resident | undefined>();
  readonly #processes: Processes;
  readonly #cast: Cast;
  readonly #judge: Judge;
  readonly #tries = new Map<string, string | null>();
  readonly #usualFailures = new Map<string, Set<string | null>>();

  constructor(processes: Processes, cast: Cast, judge: Judge) {
    const { script, residents, recover, laterPid: pid } = cast;
    const count = script.processes.length;
    this.#processes = processes;
    this.#cast = cast;
    this.#judge = judge;
    for (const [index, resident] of residents.slice(count).entries()) this.residents.set(afterAt(index), resident);
    // Even with nothing to do, it gives the power a moment to fail after the last actor has returned.
    if (recover || this.residents.size === 0) this.residents.set(recover ? RECOVER : END, recover);
    this.commands = [...this.residents.keys()];
    for (const [index, { parts }] of processes.plan.actors ? residents.entries() : [])
      this.residents.set(AGAIN + actorAt(index), { slot: SLOTS.after, pid, parts, only: "oldest" });
    for (const [command, resident] of [...this.residents]) this.residents.set(command + LATER, resident);
  }

  /** A try that would change nothing about the verdict is left out of the run, so that a trace ends where it went wrong. */
  next(story: Story, disk: CopyableDisk, now: number, verdict: () => Breach | null): Next | undefined {
    const last = story.history.at(-1) as Told;
    const command = commandOf(last).replace(LATER, "");
    if (command.startsWith(AGAIN)) return undefined;
    const later = anHourAfter(now);
    const failure = command === commandOf(last) ? this.#failureIn([conclusionOf(last)], command) : null;
    if (failure !== null && shapeOf(this.#try(command, disk, [later])) !== shapeOf(failure))
      return { command: command + LATER, at: later };
    const following = this.commands[this.commands.indexOf(command) + 1];
    if (following !== undefined) return { command: following, at: soonAfter(now) };

    // Where the checker writes the scenarios, others have operations that come afterwards.
    if (this.#processes.plan.actors === undefined) return undefined;
    const stuck = this.#suspects(story).find((again) =>
      [[soonAfter(now), later], [later]].every((times) => this.#isRefused(again, disk, times)),
    );
    const harm = stuck && verdict()?.harm;
    const isNews = stuck !== undefined && (harm === undefined || harm === "lost" || harm === "wrong-answer");
    return isNews ? { command: stuck + LATER, at: later } : undefined;
  }

  /** Whether what a dead process has left makes the next one wait or fail. It may then go stale. */
  isHeldUp(disk: CopyableDisk, at: number): boolean {
    const { ending, conclusions, now } = tryAlone(
      this.#processes,
      this.#cast.residents[1] as Resident,
      disk.copy(),
      at,
      1,
    );
    return now > at || "crash" in ending || this.#failureIn(conclusions, actorAt(1)) !== null;
  }

  /** If an actor was run again, that is because it fails. */
  refusalIn({ history }: Story): Breach | undefined {
    const last = history.at(-1) as Told;
    const command = commandOf(last).replace(LATER, "");
    if (!command.startsWith(AGAIN)) return undefined;
    const count = this.residents.get(command)?.parts?.length ?? 1;
    const failure = this.#failureIn(conclusionsOf(count, last.marks ?? [], conclusionOf(last)), command) ?? "fails";
    const detail = `an hour later, ${command.slice(AGAIN.length)} still ${failure}, as it does after no serial run`;
    return { invariant: PROGRESS, harm: "unusable", detail };
  }

  /** The actors that a fault has struck, or else the first. */
  #suspects({ history, faults }: Story): string[] {
    const count = this.#cast.script.processes.length;
    if (faults.length === 0 && this.#cast.script.form !== "race") return [];
    const struck = history.filter(
      ({ actor, faults: met, ending }) => actor < count && (met.length > 0 || ending !== "returned"),
    );
    return (struck.length > 0 ? struck.map(({ actor }) => actor) : [0]).map((actor) => AGAIN + actorAt(actor));
  }

  #isRefused(command: string, disk: CopyableDisk, times: readonly number[]): boolean {
    const failure = this.#try(command, disk, times);
    const isWindows = this.#processes.plan.disk === "windows";
    if (failure === null || (isWindows && SHARING_ERRORS.some((code) => failure.includes(code)))) return false;
    // A leftover that is named by the pid is in the way of this one actor, and not of the store.
    if (failure.includes("EEXIST") && failure.includes(String(this.#cast.laterPid))) return false;
    const { runs, samples } = this.#judge.serial;
    const usual = remembered(this.#usualFailures, command, () => {
      const conclusions = samples.map((order) => runs.thereafter(order, this.residents.get(command) as Resident));
      return new Set(
        conclusions.map((conclusion) =>
          shapeOf(conclusion === "hangs" ? HANGS : this.#failureIn([conclusion], command)),
        ),
      );
    });
    return !usual.has(shapeOf(failure));
  }

  /** How the command would fail if it were tried at each of `times`, or null if one try would succeed. */
  #try(command: string, disk: CopyableDisk, times: readonly number[]): string | null {
    return remembered(this.#tries, `${command} ${times.join()} ${disk.key()}`, () => {
      const [resident, copy, closer] = [
        this.residents.get(command) as Resident,
        disk.copy(),
        this.#cast.script.processes.length,
      ];
      let failure: string | null = null;
      for (const at of times) {
        const { ending, conclusions } = tryAlone(this.#processes, resident, copy, at, closer);
        failure = "crash" in ending ? HANGS : this.#failureIn(conclusions, command);
        if (failure === null) break;
      }
      return failure;
    });
  }

  #failureIn(conclusions: readonly (Conclusion | undefined)[], command: string): string | null {
    const isOperation = command !== RECOVER && command !== END;
    return (
      conclusions.flatMap(
        (conclusion) => (conclusion && answerOf(this.#processes, conclusion, isOperation).failure) ?? [],
      )[0] ?? null
    );
  }
}
