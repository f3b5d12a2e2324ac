/**
 * Model-based testing in fast-check's own form, `fc.commands`: long sequences of whole operations in a real folder,
 * each of which may crash at a chosen step. The model is the suite's, and so is the way to carry out a command.
 *
 * ```ts
 * test.prop([sequences(suite)], { seed: 1, numRuns: 40 })("long sequences keep the model", (sequence) => {
 *   runSequence(suite, sequence);
 * });
 * ```
 */
import { join } from "node:path";
import fc from "fast-check";
import { withScratch } from "../fuzz/disk/folder.js";
import { RealDisk } from "../fuzz/disk/real-disk.js";
import { Execution } from "../fuzz/engine/execution.js";
import { lay } from "../fuzz/engine/outset.js";
import { traceLines } from "../fuzz/report/text.js";
import { describeFault, rowsOf } from "../fuzz/report/trace.js";
import { drawnCommands } from "../fuzz/scenario/commands.js";
import { mixedStarts } from "../fuzz/search/random.js";
import { storyOf, type Story } from "../fuzz/suite/events.js";
import type { Fault, FaultKind } from "../fuzz/suite/scenario.js";
import { diskOf, faultKindsOf, type Suite } from "../fuzz/suite/suite.js";

/** The actors take turns, so that a suite's commands can tell one caller from another. */
const ACTORS = [[], [], []];

export interface SequenceOptions {
  /** The default is every start that has commands and that a real folder can hold. */
  readonly starts?: readonly string[];
  /** Makes command names for the suite's `bind`, which may carry values. The default is the start's commands. */
  readonly commands?: (start: string) => fc.Arbitrary<string>;
  /** The default is 30. */
  readonly maxCommands?: number;
  /** A crash is put at a step below this, and is dropped if the operation ends first. The default is 40. */
  readonly maxStep?: number;
}

const CRASHES: Partial<Record<FaultKind, fc.Arbitrary<Fault>>> = {
  kill: fc.constant({ kind: "kill" }),
  error: fc.constant({ kind: "error", errno: "EIO" }),
  "power-cut": fc.nat(1023).map((choice) => ({ kind: "power-cut", choice })),
};

interface Crash {
  readonly step: number;
  readonly fault: Fault;
}

/** The execution carries the model along with the folder, so fast-check's own model has nothing to hold. */
class Operate implements fc.Command<object, Execution> {
  readonly #actor: number;
  readonly #command: string;
  readonly #crash: Crash | undefined;

  constructor(actor: number, command: string, crash: Crash | undefined) {
    this.#actor = actor;
    this.#command = command;
    this.#crash = crash;
  }

  check(): boolean {
    return true;
  }

  run(_model: object, execution: Execution): void {
    const actor = this.#actor;
    let crash = this.#crash;
    execution.assign(actor, this.#command);
    while (execution.ready().includes(actor)) {
      const fault = crash && execution.position(actor).step >= crash.step && execution.fit(actor, crash.fault);
      if (fault) crash = undefined;
      execution.move({ actor, fault: fault || undefined });
    }
    requireSound(execution);
  }

  toString(): string {
    const crash = this.#crash && `, ${describeFault(this.#crash.fault)} at step ${this.#crash.step}`;
    return `[${"ABC"[this.#actor]}: ${this.#command}${crash ?? ""}]`;
  }
}

function requireSound(execution: Execution): void {
  const { breach, doubt, disk } = execution;
  if (breach === null && doubt === null) return;
  const scenario = { start: "", actors: ACTORS, closing: [] };
  const trace = traceLines(rowsOf({ events: execution.events(), root: disk.root, scenario }), 132);
  throw new Error([breach ? `${breach.invariant} is violated: ${breach.detail}` : doubt, ...trace].join("\n"));
}

export interface Sequence {
  readonly start: string;
  readonly commands: Iterable<fc.Command<object, Execution>>;
}

export function sequences(suite: Suite, options: SequenceOptions = {}): fc.Arbitrary<Sequence> {
  const { maxCommands = 30, maxStep = 40 } = options;
  const {
    starts = Object.keys(suite.starts).filter(
      (start) =>
        diskOf(suite, start) !== "windows" && !suite.starts[start]?.users && mixedStarts(suite).includes(start),
    ),
  } = options;
  const from = (start: string): fc.Arbitrary<Sequence> => {
    const faults = faultKindsOf(suite, start).flatMap((kind) => CRASHES[kind] ?? []);
    const crash =
      faults.length > 0 ? fc.record({ step: fc.nat(maxStep - 1), fault: fc.oneof(...faults) }) : fc.constant(undefined);
    const name = options.commands?.(start) ?? drawnCommands(suite, start);
    const operate = fc
      .tuple(fc.nat(ACTORS.length - 1), name, fc.option(crash, { nil: undefined, freq: 2 }))
      .map((parts) => new Operate(...parts));
    return fc.record({ start: fc.constant(start), commands: fc.commands([operate], { maxCommands, size: "max" }) });
  };
  return fc.oneof(...starts.map(from));
}

/** Runs `sequence` and then the suite's closing commands. Throws at a violation, with the trace. */
export function runSequence(suite: Suite, { start, commands }: Sequence): Story {
  return withScratch((scratch) => {
    const powerCuts = faultKindsOf(suite).includes("power-cut");
    const disk = new RealDisk(join(scratch, "run"), powerCuts, { profile: diskOf(suite, start) });
    try {
      const outset = lay(disk, suite, start);
      const execution = new Execution({ subject: suite, start, outset, programs: ACTORS, powerCuts }, disk);
      fc.modelRun(() => ({ model: {}, real: execution }), commands);
      for (let [actor] = execution.ready(); actor !== undefined; [actor] = execution.ready()) execution.move({ actor });
      requireSound(execution);
      return storyOf(execution.events());
    } finally {
      disk.closeAll();
    }
  });
}
