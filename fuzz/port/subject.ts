/** One job as a subject of exec: the suite lays out its start, and the suite's model is its judge. */
import { DEFAULTS } from "../../impl/sys/driver.js";
import { Inconclusive, UsageError } from "../base/errors.js";
import { toText, type View } from "../disk/disk.js";
import { readSnapshot, writeSnapshot } from "../disk/folder.js";
import type { Simulator } from "../engine/run.js";
import {
  CANNOT_RUN,
  type CommandEnding,
  type ProcessEvent,
  type Shell,
  type TracedBreach,
  type TracedJudgement,
  type TracedSubject,
} from "../exec/stage/subject.js";
import { describeValue, type Row } from "../report/trace.js";
import type { Invariants } from "../suite/invariants.js";
import { task, type Fault } from "../suite/scenario.js";
import type { Suite } from "../suite/suite.js";
import { answerOf, type CommandAnswer } from "./answer.js";
import type { Casting, CastRole } from "./casting.js";
import { COMMAND_LINE, CommandHistory } from "./history.js";
import { inProcess } from "./in-process.js";
import type { Port, PortJob } from "./job.js";

/** Half as long as a command waits for a lock. */
const SLOW_MS = DEFAULTS.timeoutMs / 2;

/** What a worker keeps from job to job. */
export interface Bench {
  readonly port: Port;
  readonly casting: Casting;
  readonly simulator: Simulator;
  /** How many processes it has started. */
  processes: number;
}

export const invariantsOf = ({ spec }: Suite): Invariants => ({ ...spec.invariants, [COMMAND_LINE.id]: COMMAND_LINE });

function viewOf(root: string): View {
  const files = readSnapshot(root);
  const text = (path: string): string | null => {
    const entry = files.get(path);
    return entry?.kind === "file" ? toText(entry.content) : null;
  };
  return { text, snapshot: () => files };
}

/** Each errno costs a run, and a protocol treats all alike but those that it expects. */
const tries = (fault: Fault): boolean => fault.kind !== "error" || (fault.errno === "EIO" && !fault.short);

function requireRan({ exit, stderr }: CommandEnding): void {
  if (CANNOT_RUN.includes(exit)) throw new UsageError(`the program cannot be run: ${stderr.trim()}`);
}

function rowOf(answer: CommandAnswer): Row {
  if ("result" in answer) return { actor: "Z", kind: "return", text: `returns ${describeValue(answer.result)}` };
  if ("refusal" in answer && answer.refusal !== undefined) return rowOf({ result: answer.refusal });
  const text = "failure" in answer ? `fails with "${answer.failure.code}"` : "gives no answer";
  return { actor: "Z", kind: "throw", text };
}

export function subjectOf(bench: Bench, { start, actors, closing, kinds }: PortJob): TracedSubject {
  const { port, casting, simulator } = bench;
  const { dialect, root } = casting;
  const { suite } = dialect;
  const outset = simulator.outsetOf(start);
  let [began, isSlow] = [Infinity, false];
  const historyOf = (events: readonly ProcessEvent[]): CommandHistory =>
    new CommandHistory(casting, outset, events, isSlow);

  function answer(role: CastRole, history: CommandHistory, index: number, shell: Shell): CommandAnswer {
    if (!role.isProgram) {
      const { answer, now } = inProcess(() => suite.perform(role.operation, root), index, history.now);
      history.passTime(now);
      return answer;
    }
    bench.processes++;
    const { line, title, clockMs } = casting.scriptOf(role, history.now);
    const ending = shell.attemptAt(line, clockMs);
    if (ending === null)
      throw new Inconclusive(
        `${title} did not end within ${port.timeoutMs / 1000} s: if it needs more, raise "timeout"`,
      );
    requireRan(ending);
    return answerOf(role.invocation, ending);
  }

  /** `finished` is an operation that has just run alone, and to its end. */
  function breachOfFiles(finished: unknown): TracedBreach | null {
    const view = viewOf(root);
    const breach = suite.watch?.(view) ?? (finished === undefined ? null : dialect.after?.(finished, view));
    return breach ? { ...breach, harm: "corrupt" } : null;
  }

  function judge(actor: number, events: readonly ProcessEvent[], shell: Shell): TracedJudgement {
    for (const event of events) if (event.type === "end") requireRan(event);
    isSlow ||= performance.now() - began > SLOW_MS;
    began = Infinity;
    const history = historyOf(events);
    const [first, last] = history.events;
    const isLone = history.events.length === 2 && first?.type === "begin" && last?.type === "return";
    const early = history.breach() ?? breachOfFiles(isLone ? first.operation : undefined);
    if (early) return { breach: early };

    const rows: Row[] = [];
    /** The place of each closing command among the events. */
    const places: number[] = [];
    for (const [index, turn] of closing.entries()) {
      const role = history.cast(turn, actor, index, true);
      places.push(history.events.length);
      history.begin(actor, role);
      const given = answer(role, history, index, shell);
      history.end(actor, given);
      rows.push({ actor: "Z", kind: "begin", text: casting.titleOf(role) }, rowOf(given));
      if (history.flaw) break;
      // holdfast is quick, so it is not judged until the end.
      const harm = role.isProgram ? (history.breach() ?? breachOfFiles(role.operation)) : null;
      if (harm && !("at" in harm)) return { breach: harm, rows };
      if (harm) break;
    }
    const breach = history.breach(viewOf(root));
    // What follows the answer that the model rejects would only hide it.
    return { breach, rows: rows.slice(0, 2 * places.filter((place) => place < (breach?.at ?? Infinity)).length) };
  }

  return {
    name: `${port.protocol} port`,
    invariants: invariantsOf(suite),
    progress: suite.progress,
    races: [
      { scenario: { start, actors: actors.map((turns) => turns.map((turn) => task(turn))), closing: [] }, kinds },
    ],
    faultLimit: 1,
    accept: [],
    tellsHarms: false,
    disk: port.disk,
    timeoutMs: port.timeoutMs,
    // A wait for a lock lasts for seconds, and giving it up changes nothing.
    patienceMs: 0,
    fixedActors: false,
    tries,
    env: () => ({}),
    setUp() {
      writeSnapshot(root, simulator.memoryDisk(start, false).snapshot());
      began = performance.now();
    },
    script(turn, actor, index, events) {
      bench.processes++;
      return casting.scriptOf(historyOf(events).cast(turn, actor, index), outset.now);
    },
    summary(events) {
      const history = historyOf(events);
      return JSON.stringify([history.events, history.flaw]);
    },
    judge({ actors: { length } }, events, shell) {
      const judgement = judge(length, events, shell);
      // With no actors, the closing commands are the whole run.
      return length === 0 ? { ...judgement, files: readSnapshot(root) } : judgement;
    },
  };
}
