/** Turns what the processes of a run did into the events that the oracle reads, and judges those. */
import type { View } from "../disk/disk.js";
import { actorName, bindingOf } from "../engine/actors.js";
import type { ProcessEvent, TracedBreach } from "../exec/stage/subject.js";
import { breachIn, type Outset } from "../oracle/judge.js";
import { storyOf, overlap, type Event } from "../suite/events.js";
import { bound } from "../suite/suite.js";
import { answerOf, type Answer } from "./answer.js";
import type { Casting, Role } from "./casting.js";
import { commandIn, type Turn } from "./job.js";

/** The invariant that `port` adds to a protocol's own. */
export const COMMAND_LINE = {
  id: "command-line",
  sentence: "Each command prints one JSON object, with the fields and the exit status that holdfast's has.",
} as const;

export class History {
  readonly events: Event[] = [];
  /** The wall clock, which only a sleep of holdfast's moves. */
  now: number;
  /** The first command that ended in a way which no model allows, and how many events came before. */
  flaw: (TracedBreach & { readonly at: number }) | undefined;
  readonly #casting: Casting;
  readonly #outset: Outset;
  readonly #running = new Map<number, Role>();
  readonly #results: { readonly actor: number; readonly result: unknown }[] = [];
  #hasCut = false;

  constructor(casting: Casting, outset: Outset, history: readonly ProcessEvent[]) {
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
  cast(turn: Turn, actor: number, task: number, isClosing = false): Role {
    const known = this.#results.filter((one) => one.actor === actor || (isClosing && !this.#hasCut));
    const seen = [...this.#outset.seen, ...known.map(({ result }) => result)];
    const binding = bindingOf(actorName(actor, isClosing), task, seen);
    return this.#casting.roleOf(turn, bound(this.#casting.dialect.suite, commandIn(turn), binding));
  }

  begin(actor: number, role: Role): void {
    this.#running.set(actor, role);
    this.events.push({ type: "begin", actor, operation: role.operation });
  }

  /** `faulted`: an error was injected into it, so it may fail in any way. */
  end(actor: number, answer: Answer, faulted = false): void {
    const role = this.#running.get(actor) as Role;
    const { progress } = this.#casting.dialect.suite;
    const who = `${role.isProgram ? "the program" : "holdfast"}'s ${role.invocation?.verb ?? "operation"}`;
    const at = this.events.length;
    if ("result" in answer) {
      this.#results.push({ actor, result: answer.result });
      this.events.push({ type: "return", actor, result: answer.result });
    } else if ("malformed" in answer) {
      if (faulted) return this.#die(actor);
      this.flaw ??= { at, invariant: COMMAND_LINE.id, harm: "wrong-answer", detail: `${who} ${answer.malformed}` };
    } else {
      const { code, message } = answer.failure;
      this.events.push({ type: "throw", actor, error: answer.failure });
      // The checker may have held a rival for longer than anybody waits for a lock.
      if (faulted || (code === "busy" && this.#hadRival(at))) return;
      const detail = `${who} failed with "${code}", though it met no fault: ${message}`;
      this.flaw ??= { at, invariant: progress, harm: "unusable", detail };
    }
  }

  passTime(now: number): void {
    if (now !== this.now) this.events.push({ type: "clock", now: (this.now = now) });
  }

  /** With a `view`, the files that the run has left are judged too. */
  breach(view?: View): TracedBreach | null {
    const { suite } = this.#casting.dialect;
    const { flaw } = this;
    const breach = breachIn(suite, this.#outset, this.events.slice(0, flaw?.at), flaw ? undefined : view);
    if (breach) return { ...breach, harm: breach.invariant === suite.durability ? "lost" : "wrong-answer" };
    return flaw ?? null;
  }

  /** Whether the first `count` events are already more than the model can explain. */
  isRejectedBy(count: number): boolean {
    return breachIn(this.#casting.dialect.suite, this.#outset, this.events.slice(0, count)) !== null;
  }

  #hadRival(end: number): boolean {
    const { history } = storyOf(this.events);
    const own = history.find((entry) => entry.end === end);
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
