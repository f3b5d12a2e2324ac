/** Runs a module's processes one at a time and without faults: `setup`, and the orders that the serial oracle needs. */
import { MemoryDisk } from "../disk/memory-disk.js";
import { toText, type Snapshot, type View } from "../disk/disk.js";
import { storyOf, type Entry, type Story } from "../engine/events.js";
import { Execution } from "../engine/execution.js";
import { serialOrders, SerialOracle, type ActorEnd, type Outcome, type SerialRun } from "../oracle/serial.js";
import { defineProcessSuite, EPOCH_MS, UsageError } from "../suite/suite.js";
import type { Plan } from "./options.js";
import { commandOf, inOneOrder, LOAD, RECOVER, SETUP, type Launcher } from "./processes.js";
import { textOf } from "./values.js";

/** The check cannot come to a verdict. The message says why. */
export class Doubt extends Error {}

/** The folder and the time after `setup`. */
export interface Beginning {
  readonly snapshot: Snapshot;
  readonly now: number;
}

/** Between one process and the next, so that they do not all run in the same millisecond. */
const GAP_MS = 1;
/** Changes every digit of the time of day, and the day. */
const OTHER_TIME_MS = 90_061_111;
/** So many orders are run a second time, to see what they depend on. */
const REPEATED_ORDERS = 24;

/** No JSON text begins so. */
const THROWN = "the error ";

type Task = Readonly<Entry<unknown, unknown>>;

export const taskOf = ({ history }: Story, command: string): Task | undefined =>
  history.findLast(({ operation }) => (operation as { op: string }).op === command);

export const errorText = ({ error }: Task): string =>
  error?.message.startsWith(error.code) ? error.message : `${error?.code}: ${error?.message}`;

function endOf(task: Task | undefined): ActorEnd {
  if (task === undefined) return { ending: "unstarted" };
  if (task.ending === "returned") return { ending: "succeeded", result: textOf(task.result) };
  return task.ending === "threw" ? { ending: "failed", error: errorText(task) } : { ending: "interrupted" };
}

/** Bytes that are not UTF-8 would all read alike, so such a file is compared byte by byte. */
function contentsOf(snapshot: Snapshot): Map<string, string> {
  const shown = (content: string): string => (toText(content).includes("\uFFFD") ? content : toText(content));
  return new Map(
    [...snapshot].map(([path, entry]) => [
      path,
      entry.kind === "file" ? shown(entry.content) : entry.kind === "folder" ? "<folder>" : `<link to ${entry.text}>`,
    ]),
  );
}

export function outcomeOf(plan: Plan, story: Story, view: View): Outcome {
  const ends = plan.actors.map((_, actor) => endOf(taskOf(story, commandOf(actor))));
  const recovery = taskOf(story, RECOVER);
  if (recovery === undefined) return { ends, observation: contentsOf(view.snapshot()) };
  if (recovery.ending === "threw") return { ends, observation: THROWN + errorText(recovery) };
  const isSilent = recovery.result === undefined && plan.verify === undefined;
  return { ends, observation: textOf(recovery.result), files: isSilent ? contentsOf(view.snapshot()) : undefined };
}

interface Sequence {
  readonly story: Story;
  readonly view: View;
  readonly now: number;
}

/** Runs `order` of `commands` in turn. Each keeps its place as an actor, and with it the numbers of its inodes. */
function inTurn(
  plan: Plan,
  launch: Launcher,
  from: Beginning,
  commands: readonly string[],
  order: readonly number[],
  gapMs = 0,
): Sequence {
  const suite = defineProcessSuite({
    spec: { name: plan.name, invariants: {} },
    starts: { setup: { state: null, now: from.now } },
    commands,
    closing: [],
    progress: "progress",
    launch,
    judge: () => null,
  });
  // What is right is what the code does when no other program gets in its way.
  const disk = new MemoryDisk(undefined, { profile: plan.disk, scanner: false });
  disk.load(from.snapshot);
  disk.stopTracking();
  const programs = commands.map((command, actor) => (order.includes(actor) ? [command] : []));
  const execution = new Execution({ suite, start: "setup", programs, powerCuts: false }, disk);
  for (const actor of order) {
    while (execution.position(actor).task === 0) {
      execution.move({ actor });
      if (execution.doubt) throw new Doubt(execution.doubt);
      if (execution.breach)
        throw new Doubt(`${commands[actor]} does not end, even with no fault and no rival: ${execution.breach.detail}`);
    }
    if (gapMs > 0) execution.move({ actor, fault: { kind: "clock-jump", ms: gapMs } });
  }
  const events = execution.events();
  const now = events.findLast((event) => event.type === "clock")?.now ?? from.now;
  return { story: storyOf(events), view: disk, now };
}

/** Loads the module once, so that a failure to load is not taken for a result, and then runs `setup`. */
export function begin(plan: Plan, launch: Launcher): Beginning {
  const empty = { snapshot: new Map(), now: EPOCH_MS };
  const alone = (command: string, what: string): Sequence => {
    const sequence = inTurn(plan, launch, empty, [command], [0], GAP_MS);
    const task = taskOf(sequence.story, command);
    if (task?.ending === "threw") throw new UsageError(`${what} ${errorText(task)}`);
    return sequence;
  };
  alone(LOAD, `the module ${plan.name} cannot be loaded: it throws`);
  const { view, now } = alone(SETUP, 'the option "setup" throws');
  // The actors number their inodes from 0.1 too.
  const entries = [...view.snapshot()].map(
    ([path, entry]) => [path, { ...entry, inode: `setup.${entry.inode}` }] as const,
  );
  return { snapshot: new Map(entries), now };
}

function serialRun(
  plan: Plan,
  launch: Launcher,
  from: Beginning,
  order: readonly number[],
  gapMs: number,
  recoveries = 1,
): SerialRun {
  const closing = plan.recover ? Array.from({ length: recoveries }, (_, index) => plan.actors.length + index) : [];
  const commands = [...plan.actors.map((_, actor) => commandOf(actor)), ...closing.map(() => RECOVER)];
  const { story, view } = inTurn(plan, launch, from, commands, [...order, ...closing], gapMs);
  return { order, ...outcomeOf(plan, story, view) };
}

export interface Specification {
  readonly oracle: SerialOracle;
  /** Why the oracle cannot judge this code, if so. */
  readonly unrepeatable: string | null;
  /** A second `recover` gives what the first did, so one that a fault has struck can be run again. */
  readonly recoversTwice: boolean;
  /** Says so if `recover` throws after every serial run. */
  readonly neverRecovers: string[];
  /** The results or the files hold the time, so a run in which an actor waited matches no serial run. */
  readonly showsTime: boolean;
}

/** `otherPids` launches the same processes under other pids. */
export function specify(plan: Plan, launch: Launcher, otherPids: Launcher, from: Beginning): Specification {
  const orders = serialOrders(plan.actors.length);
  const runsWith = (gapMs: number): SerialRun[] => orders.map((order) => serialRun(plan, launch, from, order, gapMs));
  const repeated =
    orders.length <= REPEATED_ORDERS ? orders : [...orders.slice(0, REPEATED_ORDERS), ...orders.slice(-1)];
  const difference = (oracle: SerialOracle, again: Launcher, now: number): string | null =>
    repeated.reduce<string | null>(
      (found, order) => found ?? oracle.unrepeatable(serialRun(plan, again, { ...from, now }, order, 0)),
      null,
    );

  const runs = runsWith(0);
  const errors = runs.flatMap(({ observation }) =>
    String(observation).startsWith(THROWN) ? [String(observation)] : [],
  );
  const neverRecovers = errors.length === runs.length ? [`recover never succeeds: it gives ${errors.at(-1)}`] : [];
  const recoversTwice =
    plan.recover !== undefined &&
    plan.faultLimit > 1 &&
    runs
      .slice(-REPEATED_ORDERS)
      .every(({ order, observation }) => serialRun(plan, launch, from, order, 0, 2).observation === observation);
  const atOneTime = new SerialOracle(runs, plan);
  const showsTime = difference(atOneTime, launch, from.now + OTHER_TIME_MS) !== null;
  const otherwise: Launcher = (operation, how) => inOneOrder(otherPids(operation, how), "newest");
  const unrepeatable = difference(atOneTime, otherwise, from.now);
  // If serial runs all had one millisecond, two files that are named by the time would collide in them too.
  const oracle = showsTime ? atOneTime : new SerialOracle(runsWith(GAP_MS), plan);
  return { oracle, neverRecovers, recoversTwice, unrepeatable, showsTime };
}
