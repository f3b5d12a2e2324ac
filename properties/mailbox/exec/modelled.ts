/** A scenario that holds a `steer-read` program to the mailbox's model. */
import { basename, dirname } from "node:path";
import { fingerprint } from "../../../fuzz/disk/disk.js";
import { readSnapshot, writeSnapshot } from "../../../fuzz/disk/folder.js";
import { MemoryDisk } from "../../../fuzz/disk/memory-disk.js";
import { actorName } from "../../../fuzz/engine/actors.js";
import { setUp } from "../../../fuzz/engine/setup.js";
import type { ModelledScenario } from "../../../fuzz/exec/scenario/scenario-file.js";
import {
  CANNOT_RUN,
  type CommandEnding,
  type ProcessEvent,
  type Shell,
  type TracedSubject,
} from "../../../fuzz/exec/stage/subject.js";
import { breachIn, plainOutset } from "../../../fuzz/oracle/judge.js";
import { describeValue, type Row } from "../../../fuzz/report/trace.js";
import type { Harm } from "../../../fuzz/scenario/conditions.js";
import type { Event } from "../../../fuzz/suite/events.js";
import { task } from "../../../fuzz/suite/scenario.js";
import { badField } from "../../../fuzz/suite/schema.js";
import type { Breach, Start } from "../../../fuzz/suite/suite.js";
import type { Note, Operation, Result, State } from "../../../model/mailbox.js";
import { CLAIM, LIVE, textOf } from "../notes.js";
import suite from "../suite.js";
import { answerOf, CLOSING, COMMANDS, scriptOf } from "./steer-read.js";

const holding = (...pending: Note[]): State => ({ pending, receipts: [] });

/** What a scenario file may name. A history would have to be played by the program under test, so these are laid out. */
const STARTS: Readonly<Record<string, Start<State>>> = {
  pending: { state: holding("s"), files: { [LIVE]: textOf("s") } },
  "no folder": { state: holding() },
  stranded: { state: holding("s"), files: { [CLAIM]: textOf("s") } },
  "stranded behind a note": { state: holding("s", "t"), files: { [CLAIM]: textOf("s"), [LIVE]: textOf("t") } },
  "one note under both names": { state: holding("s"), files: { [CLAIM]: textOf("s"), [LIVE]: { link: CLAIM } } },
};

const startNamed = (name: string): Start<State> => STARTS[name] as Start<State>;

/** Turns what the processes did into the events that the oracle reads. */
class History {
  readonly events: Event[] = [];
  malformed: { readonly at: number; readonly detail: string } | undefined;
  readonly #running = new Map<number, Operation>();
  readonly #seen = new Map<number, Result[]>();

  constructor(history: readonly ProcessEvent[]) {
    for (const one of history) {
      if (one.type === "begin") this.begin(one.actor, this.bind(one.command, one.actor, one.task));
      else if (one.type === "end") this.end(one.actor, one, one.faulted);
      else {
        this.events.push({ type: "fault", actor: 0, fault: { kind: "power-cut", choice: 0 } });
        this.#running.clear();
      }
    }
  }

  bind(command: string, actor: number, index: number): Operation {
    const name = actorName(actor, false);
    const binding = { label: `${name.toLowerCase()}${index + 1}`, actor: name, seen: this.#seen.get(actor) ?? [] };
    if (command === "steerConsumeStale") return { op: "steerConsume", expect: "old", consumer: null };
    return suite.bind(command, { ...binding, args: {} }) as Operation;
  }

  begin(actor: number, operation: Operation): void {
    this.#running.set(actor, operation);
    this.events.push({ type: "begin", actor, operation });
  }

  end(actor: number, ending: CommandEnding, faulted: boolean): Result | undefined {
    const operation = this.#running.get(actor);
    if (operation === undefined) return undefined;
    const answer = ending.exit === null ? undefined : answerOf(operation, ending);
    if (answer === undefined) this.events.push({ type: "fault", actor, fault: { kind: "kill" } });
    else if ("malformed" in answer) this.malformed ??= { at: this.events.length, detail: answer.malformed };
    else if ("error" in answer && faulted) {
      // The command line does not say whether a failure came before the commit point.
      this.events.push({ type: "throw", actor, error: { code: "io", message: answer.error, applied: "maybe" } });
    } else {
      const result: Result = "result" in answer ? answer.result : { halted: true };
      this.#seen.set(actor, [...(this.#seen.get(actor) ?? []), result]);
      this.events.push({ type: "return", actor, result });
      return result;
    }
    return undefined;
  }

  breach(start: string): Breach | null {
    const breach = breachIn(suite, plainOutset(startNamed(start)), this.events.slice(0, this.malformed?.at));
    return breach ?? (this.malformed ? { invariant: suite.progress, detail: this.malformed.detail } : null);
  }
}

/** The model sees only answers, so it cannot tell a damaged store from a wrong one. */
function harmOf({ invariant, detail }: Breach, { malformed }: History): Harm {
  if (invariant === suite.durability) return "lost";
  return invariant === suite.progress && detail !== malformed?.detail ? "unusable" : "wrong-answer";
}

function requireKnown(path: string, { races }: ModelledScenario): void {
  const require = (field: string, given: string, known: readonly string[]): void => {
    if (known.includes(given)) return;
    throw badField(path, field, `is "${given}", and must be one of ${known.map((one) => `"${one}"`).join(", ")}`);
  };
  for (const [race, { start, actors }] of races.entries()) {
    require(`races[${race}].start`, start, Object.keys(STARTS));
    for (const [actor, commands] of actors.entries()) {
      for (const [index, one] of commands.entries())
        require(`races[${race}].actors[${actor}][${index}]`, one, COMMANDS);
    }
  }
}

export function modelled(path: string, content: ModelledScenario): TracedSubject {
  requireKnown(path, content);
  const { program, races, faults, faultLimit, disk, timeout, patience } = content;
  /** Most runs leave the same few sets of files, and the closing actor's answers depend on nothing else. */
  const closings = new Map<string, CommandEnding[]>();

  const close = (history: History, actor: number, start: string, shell: Shell): Row[] => {
    const files = fingerprint(readSnapshot(shell.root));
    const endings = closings.get(files) ?? [];
    const rows: Row[] = [];
    for (const [index, command] of CLOSING.entries()) {
      if (history.breach(start)) return rows;
      const operation = history.bind(command, actor, index);
      const { line, title } = scriptOf(program, operation);
      const ending = (endings[index] ??= shell.run("program", line));
      history.begin(actor, operation);
      const result = history.end(actor, ending, false);
      const text = result ? `returns ${describeValue(result)}` : `exits ${ending.exit}`;
      rows.push({ actor: "Z", kind: "begin", text: title }, { actor: "Z", kind: "return", text });
    }
    closings.set(files, endings);
    return rows;
  };

  return {
    name: basename(path, ".json"),
    invariants: suite.spec.invariants,
    progress: suite.progress,
    races: races.map(({ start, actors, faults: kinds = faults }) => ({
      scenario: { start, actors: actors.map((commands) => commands.map((command) => task(command))), closing: [] },
      kinds,
    })),
    faultLimit,
    accept: content.accept,
    tellsHarms: false,
    disk,
    patienceMs: patience * 1000,
    timeoutMs: timeout * 1000,
    fixedActors: false,
    env: (root) => ({ HOLDFAST_SCENARIO_DIR: dirname(path), CAMUS_HOME: root }),
    setUp(start, { root }) {
      const memory = new MemoryDisk();
      setUp(memory, startNamed(start));
      writeSnapshot(root, memory.snapshot());
    },
    script: (command, actor, index, history) => scriptOf(program, new History(history).bind(command, actor, index)),
    summary: (history) => JSON.stringify(new History(history).events),
    judge({ start, actors }, events, shell) {
      for (const one of events) {
        if (one.type !== "end" || !CANNOT_RUN.includes(one.exit)) continue;
        throw badField(path, "program", `cannot be run from a scratch folder: ${one.stderr.trim()}`);
      }
      const history = new History(events);
      const rows = close(history, actors.length, start, shell);
      const breach = history.breach(start);
      return { breach: breach && { ...breach, harm: harmOf(breach, history) }, rows };
    },
  };
}
