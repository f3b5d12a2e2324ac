/** Judges a scenario that has no `verify`: it runs the actors one at a time, in every order, for the serial oracle. */
import { readSnapshot } from "../disk/folder.js";
import { SerialOracle, serialOrders, type ActorEnd, type Outcome, type SerialRun } from "../oracle/serial.js";
import { endingsOf, type Ending, type Judgement, type ProcessEvent, type Shell } from "./subject.js";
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

function contentsOf(root: string): Map<string, string> {
  const entries = Array.from(readSnapshot(root), ([path, entry]): [string, string] => {
    if (entry.kind === "folder") return [`${path}/`, ""];
    return entry.kind === "file" ? [path, entry.content] : [`${path} (a link)`, entry.text];
  });
  return new Map(entries);
}

function observe(recovered: Ending | undefined, root: string): Omit<Outcome, "ends"> {
  if (recovered === undefined) return { observation: contentsOf(root) };
  const printed = JSON.stringify(recovered.stdout.replaceAll(root, "."));
  if (recovered.exit !== 0) return { observation: `${printed} with the status ${recovered.exit}` };
  return { observation: printed, files: recovered.stdout === "" ? contentsOf(root) : undefined };
}

export class SerialJudge {
  readonly #scenario: SerialScenario;
  #oracle: SerialOracle | undefined;

  constructor(scenario: SerialScenario) {
    this.#scenario = scenario;
  }

  /** It uses the folder for its own runs, so nothing is left of the run that it judges. */
  judge(history: readonly ProcessEvent[], recovered: Ending | undefined, shell: Shell): Judgement {
    const { actors, durable } = this.#scenario;
    const powerCut = history.some(({ type }) => type === "power-cut");
    const run = {
      ends: endingsOf(history, actors.length).map((ending) => endOf(ending, shell.root)),
      ...observe(recovered, shell.root),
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
    return { breach, doubt: breach ? null : oracle.unobserved(run) };
  }

  #serialRuns(shell: Shell): SerialRun[] {
    const { actors } = this.#scenario;
    const recoveries: (Ending | undefined)[] = [];
    const runs = serialOrders(actors.length).map((order) => {
      shell.empty();
      this.#scenario.setUp(shell);
      const endings = new Map(
        order.map((actor) => [actor, shell.runToEnd("an actor that ran with no rival", actors[actor] ?? "")]),
      );
      const ends = actors.map((_, actor) => endOf(endings.get(actor), shell.root));
      recoveries.push(this.#scenario.recovery(shell));
      return { order, ends, ...observe(recoveries.at(-1), shell.root) };
    });
    // It would give the same after any run, and so make each look sound.
    const [first] = recoveries;
    if (first && recoveries.every((one) => one?.exit !== 0 && one?.exit === first.exit && one.stdout === first.stdout))
      throw new Inconclusive(`recover never succeeds, even with no fault and no rival: it ${complaintOf(first)}`);
    return runs;
  }
}
