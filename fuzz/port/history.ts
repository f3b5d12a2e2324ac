/** Turns what the processes of a run did into the events that the oracle reads, and judges those. */
import type { View } from "../disk/disk.js";
import { actorName, bindingOf } from "../engine/actors.js";
import type { ProcessEvent, TracedBreach } from "../exec/stage/subject.js";
import { breachIn, type Outset } from "../oracle/judge.js";
import { storyOf, overlap, type Event } from "../suite/events.js";
import type { Harm } from "../suite/invariants.js";
import { bound, type Breach } from "../suite/suite.js";
import { answerOf, type CommandAnswer } from "./answer.js";
import type { Casting, CastRole } from "./casting.js";
import { commandIn, type CastTurn } from "./job.js";

/** The invariant that `port` adds to a protocol's own. */
export const COMMAND_LINE = {
  id: "command-line",
  sentence: "Each command prints one JSON object, with the fields and the exit status that holdfast's has.",
} as const;

/** `at` is the place of the event that shows it, or infinity if the files do. */
export type Flaw = TracedBreach & { readonly at: number };

export class CommandHistory {
  readonly events: Event[] = [];
  /** The wall clock, which only a sleep of holdfast's moves. */
  now: number;
  /** The first command that ended in a way which no model allows. */
  flaw: Flaw | undefined;
  readonly #casting: Casting;
  readonly #outset: Outset;
  readonly #running = new Map<number, CastRole>();
  readonly #results: { readonly actor: number; readonly result: unknown }[] = [];
  readonly #ends: { readonly at: number; readonly who: string }[] = [];
  readonly #isSlow: boolean;
  #hasCut = false;

  /** `isSlow`: the run may have taken so long that a wait for a lock has timed out. */
  constructor(casting: Casting, outset: Outset, history: readonly ProcessEvent[], isSlow: boolean) {
    this.#isSlow = isSlow;
    this.#casting = casting;
    this.#outset = outset;
    this.now = outset.now;
    for (const event of history) {
      const role = event.type === "end" && this.#running.get(event.actor);
      if (event.type === "begin") this.begin(event.actor, this.cast(event.command, event.actor, event.task));
      else if (event.type === "power-cut") this.#cut();
      else if (role && event.exit === null) this.#die(event.actor);
      else if (role) this.end(event.actor, answerOf(role.invocation, event), event.faulted);
    }
  }

  /** The closing actor is told what all others were, so that it uses their tickets too. A power cut may have taken that back. */
  cast(turn: CastTurn, actor: number, task: number, isClosing = false): CastRole {
    const known = this.#results.filter((one) => one.actor === actor || (isClosing && !this.#hasCut));
    const seen = [...this.#outset.seen, ...known.map(({ result }) => result)];
    const binding = bindingOf(actorName(actor, isClosing), task, seen);
    return this.#casting.roleOf(turn, bound(this.#casting.dialect.suite, commandIn(turn), binding));
  }

  begin(actor: number, role: CastRole): void {
    this.#running.set(actor, role);
    this.events.push({ type: "begin", actor, operation: role.operation });
  }

  /** `faulted`: an error was injected into it, so it may fail in any way. */
  end(actor: number, answer: CommandAnswer, faulted = false): void {
    const role = this.#running.get(actor) as CastRole;
    const who = `${role.isProgram ? "the program" : "holdfast"}'s ${role.invocation?.verb ?? "operation"}`;
    const at = this.events.length;
    this.#ends.push({ at, who });
    if ("malformed" in answer) {
      if (faulted) return this.#die(actor);
      this.flaw ??= { at, invariant: COMMAND_LINE.id, harm: "wrong-answer", detail: `${who} ${answer.malformed}` };
      return;
    }
    if ("result" in answer) return this.#answer(actor, answer.result);
    const { failure, refusal } = answer;
    // The checker holds a rival in the middle of its work, which no model foresees. An operation may then give up on it.
    const mayGiveUp = !role.invocation || (failure.code === "busy" && (refusal !== undefined || this.#isSlow));
    const isExcused = mayGiveUp && this.#hasRival(actor);
    if (refusal !== undefined && !isExcused) return this.#answer(actor, refusal);
    this.events.push({ type: "throw", actor, error: failure });
    if (faulted || isExcused) return;
    const detail = `${who} failed with "${failure.code}", though it met no fault: ${failure.message}`;
    this.flaw ??= { at, invariant: this.#casting.dialect.suite.progress, harm: "unusable", detail };
  }

  passTime(now: number): void {
    if (now !== this.now) this.events.push({ type: "clock", now: (this.now = now) });
  }

  /** With a `view`, the files that the run has left are judged too. */
  breach(view?: View): Flaw | null {
    const { suite } = this.#casting.dialect;
    const before = (count: number | undefined, files?: View): Breach | null =>
      breachIn(suite, this.#outset, this.events.slice(0, count), files);
    const breach = before(this.flaw?.at, this.flaw ? undefined : view);
    if (breach === null) return this.flaw ?? null;
    const rejected = this.#ends.find(({ at }) => before(at + 1));
    const harms: Record<string, Harm> = { [suite.progress]: "unusable", [suite.durability ?? ""]: "lost" };
    return {
      invariant: breach.invariant,
      detail: rejected ? breach.detail.replace(/^it /, `${rejected.who} `) : breach.detail,
      harm: harms[breach.invariant] ?? (rejected ? "wrong-answer" : "corrupt"),
      at: rejected?.at ?? Infinity,
    };
  }

  #answer(actor: number, result: unknown): void {
    this.#results.push({ actor, result });
    this.events.push({ type: "return", actor, result });
  }

  /** Whether another operation has overlapped the one that `actor` is running. */
  #hasRival(actor: number): boolean {
    const { history } = storyOf(this.events);
    const own = history.findLast((entry) => entry.actor === actor);
    return own !== undefined && history.some((other) => overlap(own, other));
  }

  #die(actor: number): void {
    this.events.push({ type: "fault", actor, fault: { kind: "kill" } });
  }

  #cut(): void {
    this.events.push({ type: "fault", actor: 0, fault: { kind: "power-cut", choice: 0 } });
    this.#running.clear();
    this.#hasCut = true;
  }
}
