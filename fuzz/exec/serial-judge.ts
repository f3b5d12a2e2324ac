/** Judges a scenario that has no `verify`: it runs the actors one at a time, in every order, for the serial oracle. */
import { readSnapshot } from "../disk/folder.js";
import { SerialOracle, serialOrders, type ActorEnd, type Observation, type SerialRun } from "../oracle/serial.js";
import type { Breach } from "../suite/suite.js";
import { endingsOf, type Ending, type ProcessEvent, type Shell } from "./subject.js";
import { Inconclusive } from "./tracer.js";
import { complaintOf } from "./words.js";

export interface SerialScenario {
  readonly actors: readonly string[];
  readonly durable: boolean;
  setUp(shell: Shell): void;
  /** Runs `recover`, if there is one. */
  recovery(shell: Shell): Ending | undefined;
}

function endOf(ending: Ending | undefined, root: string): ActorEnd {
  if (ending === undefined) return { ending: "unstarted" };
  if (ending.exit === null) return { ending: "interrupted" };
  if (ending.exit !== 0) return { ending: "failed", error: `it ${complaintOf(ending)}` };
  return {
    ending: "succeeded",
    result: ending.stdout && `prints ${JSON.stringify(ending.stdout.replaceAll(root, "."))}`,
  };
}

function observe(recovered: Ending | undefined, root: string): Observation {
  if (recovered) {
    const printed = JSON.stringify(recovered.stdout.replaceAll(root, "."));
    return recovered.exit === 0 ? printed : `${printed} with the status ${recovered.exit}`;
  }
  const entries = Array.from(readSnapshot(root), ([path, entry]): [string, string] => {
    if (entry.kind === "folder") return [`${path}/`, ""];
    return entry.kind === "file" ? [path, entry.content] : [`${path} (a link)`, entry.text];
  });
  return new Map(entries);
}

export class SerialJudge {
  readonly #scenario: SerialScenario;
  #oracle: SerialOracle | undefined;

  constructor(scenario: SerialScenario) {
    this.#scenario = scenario;
  }

  /** It uses the folder for its own runs, so nothing is left of the run that it judges. */
  judge(history: readonly ProcessEvent[], recovered: Ending | undefined, shell: Shell): Breach | null {
    const { actors, durable } = this.#scenario;
    const powerCut = history.some(({ type }) => type === "powerCut");
    const run = {
      ends: endingsOf(history, actors.length).map((ending) => endOf(ending, shell.root)),
      observation: observe(recovered, shell.root),
      powerCut,
      faulted: powerCut || history.some((event) => event.type === "end" && (event.faulted || event.exit === null)),
    };
    const isFirst = this.#oracle === undefined;
    const oracle = (this.#oracle ??= new SerialOracle(this.#serialRuns(shell), { durable }));
    const breach = oracle.judge(run);
    // Again before a violation is reported, since output that holds the time of day differs only once that has moved on.
    if (isFirst || breach) {
      const [doubt] = [
        ...oracle.neverSucceeding(),
        ...this.#serialRuns(shell).flatMap((again) => oracle.unrepeatable(again) ?? []),
      ];
      if (doubt !== undefined) throw new Inconclusive(doubt);
    }
    return breach;
  }

  #serialRuns(shell: Shell): SerialRun[] {
    const { actors } = this.#scenario;
    return serialOrders(actors.length).map((order) => {
      shell.empty();
      this.#scenario.setUp(shell);
      const endings = new Map(
        order.map((actor) => [actor, shell.runToEnd("an actor that ran with no rival", actors[actor] ?? "")]),
      );
      const ends = actors.map((_, actor) => endOf(endings.get(actor), shell.root));
      return { order, ends, observation: observe(this.#scenario.recovery(shell), shell.root) };
    });
  }
}
