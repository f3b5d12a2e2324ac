/** The options of `checkModule`, as users write them. */
import type { Model } from "../../spec/model.js";
import type { DiskProfile } from "../disk/profiles.js";
import type { Arbitrary } from "../scenario/arguments.js";
import type { Acceptance, ConditionFault } from "../scenario/conditions.js";

/** The faults that can be injected into a module's processes. */
export type ModuleFault = ConditionFault;

/** What a process does. It gets its own copy of the module, or what `open` made of that, and the shared folder. */
export type ModuleFunction<Module, Result = unknown> = (module: Module, dir: string) => Result | Promise<Result>;

/** A function, or one with a fast-check arbitrary for its third parameter. */
export type ModuleOperation<Opened, Args> =
  | ModuleFunction<Opened>
  | { readonly args?: Arbitrary<Args>; readonly run: (opened: Opened, dir: string, args: Args) => unknown };

/** One run, as `verify` sees it. Each list has one item for each actor, or else for each operation. */
export interface ModuleRun<Recovered = unknown> {
  /** What each returned, or undefined if it did not. For an actor that is a list, a list. */
  readonly results: unknown[];
  /** `interrupted` is a kill, a signal or a power cut, which may have come before it began. */
  readonly endings: ("returned" | "threw" | "interrupted")[];
  /** The code and message of what each threw. */
  readonly errors: ({ readonly code: string; readonly message: string } | undefined)[];
  /** Which each is. An actor's `op` is its place, such as `actors[0]`. */
  readonly operations: { readonly op: string; readonly args?: unknown }[];
  /** What `recover` returned. */
  readonly recovered: Recovered;
  /** Whether the power was cut in this run. */
  readonly powerCut: boolean;
}

/* eslint-disable @typescript-eslint/no-explicit-any -- Without type arguments, a test should need no casts. */
/** What callers may see. Its operations are `{ op, args }`, and `{ op: "recover" }`. */
export interface ModuleModel<State = any> extends Model<State, { readonly op: string; readonly args?: any }, unknown> {
  /** The state after `setup`. */
  readonly initial: State;
}

/** What {@link checkModule} and `crashTest` check. Give `operations` or `actors`. */
export interface ModuleOptions<Module = any, Recovered = any, Opened = Module, Args = Record<string, any>> {
  /** A path or file URL of TypeScript or JavaScript, or a package's name. It is loaded afresh for each process. */
  readonly module: string | URL;
  /** Modules to load in place of others, such as `{ "./notify.js": "./test/quiet.js" }`. */
  readonly stubs?: Readonly<Record<string, string | URL>> | undefined;
  /** Changes to each process's environment. `undefined` removes a variable. */
  readonly env?: Readonly<Record<string, string | undefined>> | undefined;
  /** Each process calls it first. The other functions get its result in place of the module. */
  readonly open?: ModuleFunction<Module, Opened> | undefined;
  /** Each process that survives calls it last. */
  readonly close?: ModuleFunction<Opened> | undefined;
  /** Runs first, alone and without faults. What it leaves is on the disk. */
  readonly setup?: ModuleFunction<Opened> | undefined;
  /** What callers can do, by name. The checker makes up the scenarios. */
  readonly operations?: { readonly [Name in keyof Args]: ModuleOperation<Opened, Args[Name]> } | undefined;
  /** One scenario of your own: the processes that run at once. Each function of a list is acknowledged on its own. */
  readonly actors?: readonly (ModuleFunction<Opened> | readonly ModuleFunction<Opened>[])[] | undefined;
  /** Runs last, in a new process, and returns the state as plain data. Without it, the files themselves are compared. */
  readonly recover?: ModuleFunction<Opened, Recovered> | undefined;
  /** What is right. By default that is what the code does with one operation at a time. */
  readonly model?: ModuleModel | undefined;
  /** Throws if a run is wrong. It takes the place of the serial runs. */
  readonly verify?: ((run: ModuleRun<Recovered>) => unknown) | undefined;
  /** Whether an operation's result reports a failure. */
  readonly failed?: ((result: any) => boolean) | undefined;
  /** Findings, or whole conditions, that are reported and do not fail the check. */
  readonly accept?: readonly Acceptance[] | undefined;
  /** By default `kill`, `signal`, `error`, `short-write`, `power-cut` and `clock`. */
  readonly faults?: readonly ModuleFault[] | undefined;
  /** The most faults in one run. The default is 1. */
  readonly faultLimit?: number | undefined;
  /** The default is `weakest`. */
  readonly disk?: DiskProfile | undefined;
  /** False lets a power cut undo an operation that was acknowledged. The default is true. */
  readonly durable?: boolean | undefined;
  /** The most seconds that the check takes. The default is 60. */
  readonly time?: number | undefined;
  /**
   * The units of work that a condition does beyond its verdict. The default is 3,000. There is no limit with
   * `actors`, `exhaustive` or `all`, or if `time`, `runs` or `faultLimit` is raised.
   */
  readonly work?: number | undefined;
  /** How many larger scenarios are drawn, besides the small ones. The default is 100. */
  readonly runs?: number | undefined;
  /** Decides the arguments and the larger scenarios. The default is 1. */
  readonly seed?: number | undefined;
  /** Report each distinct culprit, and not only one counterexample for each finding. */
  readonly all?: boolean | undefined;
  /** Search every schedule, however long that takes. By default a large search stops at a bound, and says which. */
  readonly exhaustive?: boolean | undefined;
  /** Names the report and its traces. The default is the name of the module's file. */
  readonly name?: string | undefined;
  /** The folder for the traces of findings, or false to save none. The default is `holdfast-traces`. */
  readonly traces?: string | false | undefined;
  /** A saved trace, to run in place of the search. */
  readonly replay?: string | URL | undefined;
}

/** Options that have an `open`. */
export interface OpeningOptions<Module, Recovered, Opened, Args> extends ModuleOptions<
  Module,
  Recovered,
  Opened,
  Args
> {
  readonly open: ModuleFunction<Module, Opened>;
}
