/** A suite binds a model to an implementation. It is all that the checker knows about a protocol. */
import { BACK_ENDS, type BackEnd } from "../../spec/back-ends.js";
import type { Laws, Model } from "../../spec/model.js";
import type { CallName, Op } from "../../spec/syscalls.js";
import { UsageError } from "../base/errors.js";
import { remembered } from "../base/remembered.js";
import type { Snapshot, View } from "../disk/disk.js";
import type { MemoryDisk } from "../disk/memory-disk.js";
import type { DiskProfile } from "../disk/profiles.js";
import { parseCommand, type Args } from "./commands.js";
import type { Story } from "./events.js";
import { listedOf } from "./history.js";
import type { Harm, Invariants } from "./invariants.js";
import { onPlatform, splitPlatform, type Placement, type Platform } from "./platforms.js";
import { SUITE_FAULTS, faultKinds, type FaultKind, type FaultName } from "./scenario.js";

/** The wall clock at the start of every run, in Unix milliseconds. */
export const EPOCH_MS = Date.UTC(2030, 0, 1);

/** A file's content, or something else to put at a path. A path that ends in `/` is a folder. */
export type StartFile =
  | string
  | { readonly symlink: string }
  /** A second name for the file at this path, which must be listed earlier. */
  | { readonly link: string }
  /** The same, not yet on the disk. */
  | { readonly unsyncedLink: string }
  /** A file whose name is on the disk and whose content is not yet. */
  | { readonly unsynced: string };

export const DEFAULT_REACH = 30;

/** A fast-check arbitrary. Versions 4 and 5 both fit. */
export interface Arbitrary<Value> {
  generate(...drawing: never[]): { readonly value: Value };
}

/** What an actor can be told to do, by name. `args` gives objects of JSON data, as `fc.record` does. */
export type Operations = Readonly<Record<string, { readonly args?: Arbitrary<object> | undefined }>>;

export interface Start<State> extends Placement {
  /** The model's state that corresponds to the files. */
  readonly state: State;
  /** A settled machine to begin with. The files and the set-up below are then not used. */
  readonly image?: MemoryDisk;
  /** Files to begin with, as a disk once held them. */
  readonly snapshot?: Snapshot;
  /** By path relative to the root. Folders are made as needed. */
  readonly files?: Readonly<Record<string, StartFile>>;
  /** Runs after `files` are written, without faults. What it leaves is durable. */
  readonly setup?: (root: string) => Op<unknown>;
  /** The wall clock when a run begins, in Unix milliseconds. The default is the first of January 2030. */
  readonly now?: number;
  /** Its set-up or its operations use `asUser`, or extended attributes. It runs on the simulated disk alone. */
  readonly users?: boolean;
  /** Calls that this filesystem does not support. */
  readonly lacks?: readonly CallName[];
  /**
   * Replaces the suite's commands, or its closing commands, in runs from this start. With no commands, the closing
   * commands run once, without faults.
   */
  readonly commands?: readonly string[];
  readonly closing?: readonly string[];
  /** These replace the suite's, in runs from this start. */
  readonly operations?: Operations;
  readonly faults?: readonly FaultName[];
  /** How many further starts the histories from this one may reach. The default is 30. */
  readonly reach?: number;
  /** How often a cycle of operations that makes the folder grow is repeated. Set it above any limit on a count. The default is 80. */
  readonly repeats?: number;
  /** A run from it has one operation, and no history or rival. So many such runs are drawn, beside the samples. */
  readonly alone?: number;
}

/** How a suite runs on another platform. `--exhaustive` runs every start there. */
export interface PlatformPlan<State> {
  /** The starts that the default check runs there too. */
  readonly quick?: readonly string[];
  /** What a start becomes there, such as one with fewer commands, or null if it cannot occur. The default is itself. */
  adapt?(start: Start<State>, name: string): Start<State> | null;
}

export interface Binding<Result> {
  /** Unique within a run, such as `a1` or `c2`: use it to give each write its own value. */
  readonly label: string;
  /** `A`, `B` and so on. The closing actor is `Z`. */
  readonly actor: string;
  /** What the last operations of the start's history returned, and then this actor's earlier ones. */
  readonly seen: readonly Result[];
  /** The operation's arguments, in a suite that lists `operations`. */
  readonly args: Args;
}

export interface Breach {
  readonly invariant: string;
  /** What was seen, for the report. */
  readonly detail: string;
  /** For a module or exec. */
  readonly harm?: Harm;
}

/** What a judge says of a run: nothing is wrong, an invariant is violated, or it cannot tell. */
export type Judgement = Breach | { readonly inconclusive: string } | null;

/** A result that no order of the operations so far can explain. */
export interface Mismatch<State, Operation, Result> extends Story<Operation, Result> {
  readonly operation: Operation;
  readonly result: Result;
  /** What the model would have accepted, and the states that it could have been in. */
  readonly expected: readonly Result[];
  readonly states: readonly State[];
}

/** A situation that puts an invariant to the test. If no run reaches it, the verdict is `inconclusive`. */
export interface Witness<Operation, Result> {
  readonly situation: string;
  reached(story: Story<Operation, Result>): boolean;
}

/** Bounds within which a search visits every interleaving and every placement of faults. */
export interface Race extends Placement {
  readonly start: string;
  readonly actors: readonly (readonly string[])[];
  /** At most this many faults in a run, of these kinds. */
  readonly faults: number;
  readonly kinds: readonly FaultName[];
  /** At most this many switches away from an actor that could go on with its operation. The default is no bound. */
  readonly preemptions?: number;
  /**
   * `--exhaustive` searches every race to its end. With true the default check does too, and with false it leaves
   * the race out. Otherwise it searches 5,000 states, of the schedules with the fewest preemptions.
   */
  readonly quick?: boolean;
}

/**
 * An operation that the model leaves out. Each of its calls fails in turn, in memory. It must end, close what it
 * opened, and throw nothing but a `HoldfastError`. A success must give the result that it gives with no failure.
 */
export interface Probe extends Pick<Start<unknown>, "files" | "setup" | "lacks"> {
  /** The invariant that it violates otherwise. */
  readonly invariant: string;
  run(root: string): Op<unknown>;
  /**
   * Paths, relative to the root. An error that says "not applied" must leave them as they were. A success must leave
   * them as it does with no failure, and as safe from a power cut. The default is none.
   */
  readonly kept?: RegExp;
}

/** A fault that the checker must find in a broken variant. */
export interface Symptom<Operation, Result> {
  readonly invariant: string;
  /** Tells this fault from others that violate the same invariant. It only recognises, and never steers. */
  shows?(story: Story<Operation, Result>): boolean;
}

/** A broken implementation, which shows that the checker can fail. */
export interface Variant<State, Operation, Result> {
  /** What is wrong with it. */
  readonly flaw: string;
  /** The invariant that it must be caught violating, or several findings by name. */
  readonly breaks: string | Readonly<Record<string, Symptom<Operation, Result>>>;
  perform(operation: Operation, root: string): Op<Result>;
  /** Its flaw shows only under a real power cut, so `--mutants` leaves it to the power-cut script. */
  readonly realPowerCutOnly?: boolean;
  /** For a variant that has only some of the operations, or its own files. */
  readonly overrides?: Partial<
    Pick<
      Suite<State, Operation, Result>,
      | "model"
      | "starts"
      | "operations"
      | "commands"
      | "closing"
      | "faults"
      | "races"
      | "watch"
      | "atEnd"
      | "platforms"
      | "sweep"
      | "runs"
    >
  >;
}

/** What the engine needs in order to run something, however it is judged. */
export interface Workload<State = unknown, Operation = unknown, Result = unknown> extends Placement {
  readonly spec: {
    readonly name: string;
    readonly invariants: Invariants;
  };
  /** Simplest first: the shrinker moves counterexamples towards the front. */
  readonly starts: Readonly<Record<string, Start<State>>>;
  /** The checker makes up their arguments, the starts that they lead to, and their races. */
  readonly operations?: Operations | undefined;
  /** In place of `operations`: the names of what an actor can be told to do, from the listed starts alone. */
  readonly commands?: readonly string[];
  /** Makes a command, or the name of one of `operations`, into an operation of the model. */
  bind(command: string, binding: Binding<Result>): Operation;
  /** What a fresh actor does after every run, without faults. It should observe the whole state, and change it. */
  readonly closing: readonly string[];
  /** The invariant violated by an error without a fault, an endless operation or a descriptor left open. */
  readonly progress: string;
  /** The invariant violated when a lock lets in a second holder. The default is `progress`. */
  readonly exclusion?: string;
  /** Looks at the files after every change to them. */
  watch?(view: View): Breach | null;
  readonly races?: readonly Race[];
  /** Other back ends and disks on which to run the starts too. */
  readonly platforms?: Readonly<Partial<Record<Platform, PlatformPlan<State>>>>;
  /** The default is every kind, with clock jumps only if `clockJumpsMs` lists some. */
  readonly faults?: readonly FaultName[];
  readonly clockJumpsMs?: readonly number[];
  /** How far the clock moves during a pause. The default is an hour. */
  readonly pauseMs?: number;
  /** For an implementation that runs programs, which no simulated disk can follow. It gets no simulated power cuts. */
  readonly realFolderOnly?: boolean;
  /**
   * In place of `realFolderOnly`, if what each program does depends only on its arguments and the folder in which it runs.
   * The simulated disk then runs it once and remembers its effect. It gets no simulated power cuts either.
   */
  readonly repeatablePrograms?: boolean;
}

/** A workload that a model judges. */
export interface Suite<State = unknown, Operation = unknown, Result = unknown> extends Workload<
  State,
  Operation,
  Result
> {
  readonly model: Model<State, Operation, Result>;
  /**
   * Carries out an operation in the folder `root`. It must depend on nothing but its arguments and the replies to
   * its calls, since the search runs it again to get back to a state.
   */
  perform(operation: Operation, root: string): Op<Result>;
  /** The invariant that a result violates when the model cannot explain it. */
  blame(mismatch: Mismatch<State, Operation, Result>): string;
  /** Whether an operation stands for another program, such as an editor. A report does not blame its steps. */
  isForeign?(operation: Operation): boolean;
  /** The invariant violated when the only explanation is that a power cut took back a durable result. */
  readonly durability?: string;
  /** Looks at the files after the closing commands. It must accept one of the states that the model could be in. */
  atEnd?(view: View, state: State): Breach | null;
  /** By invariant: what every step of the model itself must satisfy. */
  readonly laws?: Laws<State, Operation, Result>;
  readonly witnesses?: Readonly<Record<string, Witness<Operation, Result>>>;
  readonly variants?: Readonly<Record<string, Variant<State, Operation, Result>>>;
  readonly probes?: Readonly<Record<string, Probe>>;
  /** How many random runs to make unless told otherwise. The default is 1,000. */
  readonly runs?: number;
  /** The most actors in a random run. The default is 4. */
  readonly actorLimit?: number;
  /**
   * Which of `commands` the sweep runs as rivals, and as recovery under a second fault. The default is all. An
   * exhaustive check runs all in any case, unless the suite is `realFolderOnly`.
   */
  readonly sweep?: {
    readonly rivals?: readonly string[];
    readonly recovery?: readonly string[];
    /** What a rival runs after it has changed something, while the other still waits. The default is `closing[0]`. */
    readonly look?: string;
  };
  /** The files and folders whose system-call sites a report counts. The default is each file that made a call. */
  readonly sources?: readonly (string | URL)[];
}

/**
 * Checks a suite's types, and then forgets them, since the checker treats all values alike.
 *
 * @throws Nothing. A mistake in the suite is reported when it is checked.
 * @example
 * ```ts
 * export default defineSuite({ spec, model, starts, operations, bind, perform, closing, blame, progress });
 * ```
 * @see [Writing a suite](../../docs/suites.md)
 */
export function defineSuite<State, Operation, Result>(suite: Suite<State, Operation, Result>): Suite {
  return suite as unknown as Suite;
}

/** Undefined if the suite has no such start, on that platform if the name has one. A reached one gives its listed one. */
export function findStart(suite: Workload, name: string): Start<unknown> | undefined {
  if (Object.hasOwn(suite.starts, name)) return suite.starts[name];
  const listed = listedOf(name);
  if (listed !== name) return findStart(suite, listed);
  return remembered(
    remembered(movedStarts, suite, () => new Map()),
    name,
    () => movedStart(suite, name),
  );
}

const movedStarts = new WeakMap<Workload, Map<string, Start<unknown> | undefined>>();

function movedStart(suite: Workload, name: string): Start<unknown> | undefined {
  const moved = splitPlatform(name);
  const base = moved && findStart(suite, moved.base);
  if (!moved || !base) return undefined;
  const { adapt = (start: Start<unknown>) => start } = suite.platforms?.[moved.platform] ?? {};
  const adapted = adapt(base, moved.base);
  return adapted ? { ...adapted, ...moved.placement } : undefined;
}

export function startOf(suite: Workload, name: string): Start<unknown> {
  const start = findStart(suite, name);
  if (start === undefined) throw new UsageError(`the suite ${suite.spec.name} has no start named "${name}"`);
  return start;
}

/** The suite's own starts, and then those on other platforms: the quick ones, or `all`. */
export function startsOf(suite: Workload, all: boolean): string[] {
  const own = Object.keys(suite.starts);
  const moved = Object.entries(suite.platforms ?? {}).flatMap(([platform, { quick = [] }]) =>
    (all ? own : quick).map((name) => onPlatform(name, platform as Platform)),
  );
  return [...own, ...moved.filter((name) => findStart(suite, name))];
}

export function diskOf(suite: Workload, start: string): DiskProfile {
  const { backEnd = suite.backEnd, disk = suite.disk } = startOf(suite, start);
  return disk ?? (backEnd === "windows" ? "windows" : "weakest");
}

export function backEndOf(suite: Workload, start: string): BackEnd {
  const { backEnd = suite.backEnd } = startOf(suite, start);
  return BACK_ENDS[backEnd ?? (diskOf(suite, start) === "windows" ? "windows" : "addon")];
}

/** Undefined where commands are listed by hand. */
export function operationsFrom(suite: Workload, start: string): Operations | undefined {
  const { commands, operations = suite.operations } = startOf(suite, start);
  return commands ? undefined : operations;
}

/** The operation of the model that a command stands for. */
export function bound(suite: Workload, command: string, binding: Omit<Binding<unknown>, "args">): unknown {
  const { name, args } = suite.operations ? parseCommand(command) : { name: command, args: {} };
  return suite.bind(name, { ...binding, args });
}

/** Whether a simulated disk can tell what a power cut would leave. */
export const canCut = (suite: Workload): boolean => !suite.realFolderOnly && !suite.repeatablePrograms;

export function faultKindsOf(suite: Workload, start?: string): readonly FaultKind[] {
  const kinds = faultKinds(suite.faults ?? SUITE_FAULTS);
  const own = faultKinds((start === undefined ? undefined : startOf(suite, start).faults) ?? kinds);
  return kinds.filter(
    (kind) =>
      own.includes(kind) &&
      (kind !== "power-cut" || canCut(suite)) &&
      (kind !== "clock-jump" || suite.clockJumpsMs?.length),
  );
}

export function variantOf(suite: Suite, name: string): Variant<unknown, unknown, unknown> {
  const variant = suite.variants && Object.hasOwn(suite.variants, name) ? suite.variants[name] : undefined;
  if (variant === undefined) throw new UsageError(`the suite ${suite.spec.name} has no variant named "${name}"`);
  return variant;
}

/** `suite` with the named variant as its implementation. */
export function withVariant(suite: Suite, name: string): Suite {
  const { overrides, perform } = variantOf(suite, name);
  // A probe calls the shipped code itself.
  const { probes: _probes, ...rest } = suite;
  const { commands } = overrides ?? {};
  const races = suite.races?.filter(({ actors }) => actors.flat().every((name) => commands?.includes(name) ?? true));
  return { ...rest, races: races ?? [], ...overrides, perform };
}
