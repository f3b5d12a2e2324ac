/** Runs a module's processes one at a time and without faults: `setup`, and the orders that the serial oracle needs. */
import { isDeepStrictEqual } from "node:util";
import { Inconclusive, UsageError } from "../base/errors.js";
import type { View } from "../disk/disk.js";
import type { MemoryDisk } from "../disk/memory-disk.js";
import { Execution } from "../engine/execution.js";
import type { JudgedPrograms } from "../engine/subject.js";
import { SerialSpecification, type InTurn, type Recovered, type Seen } from "../oracle/serial-specification.js";
import { serialOrders, type ActorEnd } from "../oracle/serial.js";
import { storyOf, type Entry, type Story } from "../suite/events.js";
import { PROGRESS } from "../suite/invariants.js";
import { EPOCH_MS } from "../suite/suite.js";
import { emptyMachine, observedFiles, settled } from "./machine.js";
import type { ModulePlan } from "./options.js";
import { commandOf, inOneOrder, LOAD, RECOVER, SETUP, type Launcher } from "./processes.js";
import { textOf } from "./values.js";

/** The machine and the time after `setup`. */
export interface Beginning {
  readonly image: MemoryDisk;
  readonly now: number;
}

/** Between one process and the next, so that they do not all run in the same millisecond. */
const GAP_MS = 1;
/** Changes every digit of the time of day, and the day. */
const OTHER_TIME_MS = 90_061_111;
/** So many of the longest orders are run with a second `recover`. */
const TWICE_RECOVERED = 24;

type Task = Readonly<Entry<unknown, unknown>>;

export const taskOf = ({ history }: Story, command: string): Task | undefined =>
  history.findLast(({ operation }) => (operation as { op: string }).op === command);

export const errorText = ({ error }: Task): string =>
  error?.message.startsWith(error.code) ? error.message : `${error?.code}: ${error?.message}`;

/** To follow {@link errorText} where a person reads it. */
export const outputText = ({ error }: Task): string =>
  error?.output === undefined ? "" : `\nIts error output:\n${error.output.replace(/^/gm, "  ")}`;

function endOf(task: Task | undefined): ActorEnd {
  if (task === undefined) return { ending: "unstarted" };
  if (task.ending === "returned") return { ending: "succeeded", result: textOf(task.result) };
  return task.ending === "threw" ? { ending: "failed", error: errorText(task) } : { ending: "interrupted" };
}

function recoveredOf(task: Task): Recovered {
  if (task.ending === "threw") return { answer: "", failure: `throws ${errorText(task)}` };
  return { answer: task.result === undefined ? "" : textOf(task.result) };
}

export function seenOf(plan: ModulePlan, story: Story, view: View): Seen {
  const recovery = taskOf(story, RECOVER);
  return {
    ends: plan.actors.map((_, actor) => endOf(taskOf(story, commandOf(actor)))),
    recovered: recovery && recoveredOf(recovery),
    files: () => observedFiles(view),
  };
}

interface Sequence {
  readonly story: Story;
  readonly view: MemoryDisk;
  readonly now: number;
}

/** Runs `order` of `commands` in turn. Each keeps its place as an actor, and with it the numbers of its inodes. */
function inTurn(
  plan: ModulePlan,
  launch: Launcher,
  from: Beginning,
  commands: readonly string[],
  order: readonly number[],
  gapMs = 0,
): Sequence {
  const subject: JudgedPrograms = {
    spec: { name: plan.name, invariants: {} },
    starts: { setup: { state: null, now: from.now } },
    commands,
    bind: (op) => ({ op }),
    closing: [],
    progress: PROGRESS,
    races: [],
    recovery: "none",
    launch,
    judge: () => null,
  };
  // What is right is what the code does when no other program gets in its way.
  const disk = settled(from.image, { profile: plan.disk, scanner: false });
  disk.stopTracking();
  const programs = commands.map((command, actor) => (order.includes(actor) ? [command] : []));
  const execution = new Execution({ subject, start: "setup", programs, powerCuts: false }, disk);
  for (const actor of order) {
    while (execution.position(actor).task === 0) {
      execution.move({ actor });
      if (execution.doubt) throw new Inconclusive(execution.doubt);
      if (execution.breach)
        throw new Inconclusive(
          `${commands[actor]} does not end, even with no fault and no rival: ${execution.breach.detail}`,
        );
    }
    if (gapMs > 0) execution.move({ actor, fault: { kind: "clock-jump", ms: gapMs } });
  }
  const events = execution.events();
  const now = events.findLast((event) => event.type === "clock")?.now ?? from.now;
  return { story: storyOf(events), view: disk, now };
}

/** Loads the module once, so that a failure to load is not taken for a result, and then runs `setup`. */
export function begin(plan: ModulePlan, launch: Launcher): Beginning {
  const empty = { image: emptyMachine(), now: EPOCH_MS };
  const alone = (command: string, what: string): Sequence => {
    const sequence = inTurn(plan, launch, empty, [command], [0], GAP_MS);
    const task = taskOf(sequence.story, command);
    if (task?.ending === "threw") throw new UsageError(`${what} ${errorText(task)}${outputText(task)}`);
    return sequence;
  };
  alone(LOAD, `the module ${plan.name} cannot be loaded: it throws`);
  const { view, now } = alone(SETUP, 'the option "setup" throws');
  return { image: settled(view), now };
}

/** What the serial runs have shown of a module. */
export interface SerialFacts {
  readonly specification: SerialSpecification;
  /** Why the oracle cannot judge this code, if so. */
  readonly unrepeatable: string | null;
  /** A second `recover` gives what the first did, so one that a fault has struck can be run again. */
  readonly recoversTwice: boolean;
  /** The results or the files hold the time, so a run in which an actor waited matches no serial run. */
  readonly showsTime: boolean;
}

/** `otherPids` launches the same processes under other pids. */
export function specify(plan: ModulePlan, launch: Launcher, otherPids: Launcher, from: Beginning): SerialFacts {
  const count = plan.actors.length;
  const runner = ({ launcher = launch, now = from.now, gapMs = 0, recoveries = 1 } = {}): InTurn => {
    const closing = plan.recover ? Array.from({ length: recoveries }, (_, index) => count + index) : [];
    const commands = [...plan.actors.map((_, actor) => commandOf(actor)), ...closing.map(() => RECOVER)];
    return (order) => {
      const { story, view } = inTurn(plan, launcher, { ...from, now }, commands, [...order, ...closing], gapMs);
      return seenOf(plan, story, view);
    };
  };
  const atOneTime = new SerialSpecification(count, runner(), plan.durable);
  const recoversTwice =
    plan.recover !== undefined &&
    plan.faultLimit > 1 &&
    serialOrders(count)
      .slice(-TWICE_RECOVERED)
      .every((order) => isDeepStrictEqual(runner({ recoveries: 2 })(order).recovered, runner()(order).recovered));
  const showsTime = atOneTime.differenceWith(runner({ now: from.now + OTHER_TIME_MS })) !== null;
  const otherwise: Launcher = (operation, how) => inOneOrder(otherPids(operation, how), "newest");
  const unrepeatable = atOneTime.differenceWith(runner({ launcher: otherwise }));
  // If serial runs all had one millisecond, two files that are named by the time would collide in them too.
  const specification = showsTime ? atOneTime : new SerialSpecification(count, runner({ gapMs: GAP_MS }), plan.durable);
  return { specification, recoversTwice, unrepeatable, showsTime };
}
