/** Judges a scenario that has no `verify`, by the serial oracle. */
import { Inconclusive } from "../../base/errors.js";
import { readSnapshot } from "../../disk/folder.js";
import { SerialSpecification, type ActorEnd, type Recovered, type Seen } from "../../oracle/serial-specification.js";
import { complaintOf } from "../run/words.js";
import {
  endingsOf,
  type CommandEnding,
  type ProcessEvent,
  type Shell,
  type TracedJudgement,
} from "../stage/subject.js";

export interface SerialScenario {
  readonly actors: readonly string[];
  readonly durable: boolean;
  setUp(shell: Shell): void;
  /** Runs `recover`, if there is one. */
  recovery(shell: Shell): CommandEnding | undefined;
}

function endOf(ending: CommandEnding | undefined, root: string): ActorEnd {
  if (ending === undefined) return { ending: "unstarted" };
  if (ending.exit === null) return { ending: "interrupted" };
  if (ending.exit !== 0) return { ending: "failed", error: `it ${complaintOf(ending)}` };
  return {
    ending: "succeeded",
    result: ending.stdout && `prints ${JSON.stringify(ending.stdout.replaceAll(root, "."))}`,
  };
}

function recoveredOf(ending: CommandEnding, root: string): Recovered {
  const printed = JSON.stringify(ending.stdout.replaceAll(root, "."));
  if (ending.exit === 0) return { answer: ending.stdout && printed };
  return { answer: `${printed} with the status ${ending.exit}`, failure: complaintOf(ending) };
}

const seenOf = (
  endings: readonly (CommandEnding | undefined)[],
  recovery: CommandEnding | undefined,
  root: string,
): Seen => ({
  ends: endings.map((ending) => endOf(ending, root)),
  recovered: recovery && recoveredOf(recovery, root),
  files: () => readSnapshot(root),
});

export class SerialJudge {
  readonly #scenario: SerialScenario;
  #specification: SerialSpecification | undefined;

  constructor(scenario: SerialScenario) {
    this.#scenario = scenario;
  }

  /** It uses the folder for its own runs, so nothing is left of the run that it judges. */
  judge(
    history: readonly ProcessEvent[],
    recovery: CommandEnding | undefined,
    shell: Shell,
    reported: boolean,
  ): TracedJudgement {
    const { actors, durable } = this.#scenario;
    const inTurn = (order: readonly number[]): Seen => this.#inTurn(order, shell);
    const isFirst = this.#specification === undefined;
    let seen = seenOf(endingsOf(history, actors.length), recovery, shell.root);
    if (isFirst) {
      const left = seen.files();
      seen = { ...seen, files: () => left };
    }
    const specification = (this.#specification ??= new SerialSpecification(actors.length, inTurn, durable));
    const powerCut = history.some(({ type }) => type === "power-cut");
    const faulted = powerCut || history.some((event) => event.type === "end" && (event.faulted || event.exit === null));
    const verdict = specification.judge(seen, { powerCut, faulted });
    // Again before a violation is reported, since output that holds the time of day differs only once that has moved on.
    const doubt =
      isFirst || (reported && verdict.breach)
        ? (specification.objection ?? specification.differenceWith(inTurn))
        : null;
    if (doubt !== null) throw new Inconclusive(doubt);
    return verdict;
  }

  #inTurn(order: readonly number[], shell: Shell): Seen {
    const { actors, setUp, recovery } = this.#scenario;
    shell.empty();
    setUp(shell);
    const endings = new Map(
      order.map((actor) => [actor, shell.runToEnd("an actor that ran with no rival", actors[actor] ?? "")]),
    );
    return seenOf(
      actors.map((_, actor) => endings.get(actor)),
      recovery(shell),
      shell.root,
    );
  }
}
