/**
 * The rounds of a loop that sleeps: the steps from one sleep to the next. A loop that has made the same round for a day
 * may still be counting its tries, so it must be run on. Nobody else has done anything for that long, so the guest gives
 * itself the same answers again, and the search is spared a thousand rounds.
 */
import { Failure } from "../../spec/syscalls.js";
import { SIGNAL, type Answer } from "../engine/front-end.js";
import type { PendingCall } from "../suite/events.js";
import { changesDisk } from "../suite/faults.js";

export interface Turn {
  readonly calls: readonly PendingCall[];
  readonly answer: Answer;
}

/** Longer than any deadline. */
export const PATIENCE_MS = 24 * 3_600_000;
/** A longer round is work, and not a try. */
const ROUND_LIMIT = 200;

const callOf = ({ calls, answer }: Turn): PendingCall => calls[answer.index] as PendingCall;
const targetOf = (call: PendingCall): string => ("to" in call ? call.to : "path" in call ? call.path : "");
const namesOf = (calls: readonly PendingCall[]): string => calls.map(({ name }) => name).join();

/** It has no path, since each try may make a file with a new name. */
const keyOf = ({ calls, answer: { reply } }: Turn): string =>
  namesOf(calls) + (reply instanceof Failure ? reply.errno : "");
const changes = (turn: Turn): boolean => changesDisk(callOf(turn)) && !(turn.answer.reply instanceof Failure);

/** It has found a name taken. A `mkdir` that only makes sure of a folder looks at it next. */
function isRefusal(turn: Turn, next: Turn | undefined): boolean {
  const [call, { reply }] = [callOf(turn), turn.answer];
  if (!(reply instanceof Failure) || !["EEXIST", "ENOTEMPTY"].includes(reply.errno)) return false;
  return call.name !== "mkdir" || next === undefined || targetOf(callOf(next)) !== call.path;
}

export class Rounds {
  /** How many rounds in a row were the same, and were refused something. */
  refusals = 0;
  #previous: readonly Turn[] = [];
  #current: Turn[] = [];
  /** For each turn of the last round, whether it had the path that it had in the one before. */
  #fixed: readonly boolean[] = [];
  /** When the first of the rounds ended that were all the same. */
  #since = 0;
  #isStuck = false;

  note(turn: Turn): void {
    if (turn.answer.index === SIGNAL || this.#current.length > ROUND_LIMIT) return this.#forget();
    const round = this.#current;
    round.push(turn);
    const call = callOf(turn);
    if (call.name !== "sleep" || call.ms === 0) return;
    const previous = this.#previous;
    const isSame =
      round.length === previous.length && round.every((one, at) => keyOf(one) === keyOf(previous[at] as Turn));
    const fixed = round.map((one, at) => isSame && targetOf(callOf(one)) === targetOf(callOf(previous[at] as Turn)));
    this.#fixed = fixed;
    this.refusals = round.some((one, at) => fixed[at] && isRefusal(one, round[at + 1])) ? this.refusals + 1 : 0;
    const onlyLooks = round.length > 1 && round.every((one, at) => fixed[at] && !changes(one));
    if (this.refusals === 0 && !onlyLooks) this.#since = turn.answer.now;
    this.#isStuck = turn.answer.now - this.#since > PATIENCE_MS;
    [this.#previous, this.#current] = [round, []];
  }

  /**
   * The answer that the last round got, if the loop is stuck and makes the same calls. Once it makes others, this gives
   * the turns of its round that were only pretended, and which must be made first.
   */
  pretend(calls: readonly PendingCall[]): Answer | readonly Turn[] {
    if (!this.#isStuck) return [];
    const turn = this.#previous[this.#current.length];
    const isMoved =
      turn &&
      calls.length === turn.calls.length &&
      this.#fixed[this.#current.length] &&
      targetOf(callOf({ ...turn, calls })) !== targetOf(callOf(turn));
    if (turn && namesOf(calls) === namesOf(turn.calls) && !isMoved)
      return { ...turn.answer, now: (this.#previous.at(-1) as Turn).answer.now };
    const pretended = this.#current;
    this.#forget();
    return pretended;
  }

  #forget(): void {
    [this.#previous, this.#current, this.refusals, this.#isStuck] = [[], [], 0, false];
  }
}
