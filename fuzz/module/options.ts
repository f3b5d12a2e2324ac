/** The options of `checkModule`. Every complaint about them names the field. */
import { basename, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import * as v from "valibot";
import type { UsageError } from "../base/errors.js";
import { DISK_PROFILES, type DiskProfile } from "../disk/profiles.js";
import { requireSerialActors } from "../oracle/serial-specification.js";
import { OPTIONS } from "../suite/options.js";
import type { FaultKind } from "../suite/scenario.js";
import { badField, conditionFields, durable, flag, listOf, onlyFields, parse, text } from "../suite/schema.js";
import { filesOf, loadingFields } from "./load/options.js";

/** The faults that can be injected into a module's processes. */
export type ModuleFault = "kill" | "error" | "sticky-error" | "short-write" | "power-cut" | "pause";

/** What one process does. It gets its own copy of the module, and the folder that all processes share. */
export type ModuleFunction<Module, Result = unknown> = (module: Module, dir: string) => Result | Promise<Result>;

/** One run, as `verify` sees it. Each list has one item for each actor. */
export interface ModuleRun<Recovered = unknown> {
  /** What each actor returned, or undefined if it did not. */
  readonly results: unknown[];
  /** `interrupted` is a kill or a power cut, which may have come before the actor began. */
  readonly endings: ("returned" | "threw" | "interrupted")[];
  /** The code and message of what each actor threw. */
  readonly errors: ({ readonly code: string; readonly message: string } | undefined)[];
  /** What `recover` returned. */
  readonly recovered: Recovered;
  /** Whether the power was cut in this run. */
  readonly powerCut: boolean;
}

/* eslint-disable @typescript-eslint/no-explicit-any -- Without type arguments, a test should need no casts. */
/** What {@link checkModule} and `crashTest` check. */
export interface ModuleOptions<Module = any, Recovered = any> {
  /** A path or file URL of TypeScript or JavaScript, or a package's name. It is loaded afresh for each process. */
  readonly module: string | URL;
  /** Modules to load in place of others, such as `{ "./notify.js": "./test/quiet.js" }`. */
  readonly stubs?: Readonly<Record<string, string | URL>> | undefined;
  /** Changes to each process's environment. `undefined` removes a variable. */
  readonly env?: Readonly<Record<string, string | undefined>> | undefined;
  /** Runs first, alone and without faults. What it leaves is on the disk. */
  readonly setup?: ModuleFunction<Module> | undefined;
  /** The processes that run at once. */
  readonly actors: readonly ModuleFunction<Module>[];
  /** Runs last, in a new process. Without it, the files themselves are compared. */
  readonly recover?: ModuleFunction<Module, Recovered> | undefined;
  /** Throws if a run is wrong. By default a run must look like some run of one actor at a time. */
  readonly verify?: ((run: ModuleRun<Recovered>) => unknown) | undefined;
  /** By default none, which checks only the races. */
  readonly faults?: readonly ModuleFault[] | undefined;
  /** The most faults in one run. The default is 1. */
  readonly faultLimit?: number | undefined;
  /** The default is `weakest`. */
  readonly disk?: DiskProfile | undefined;
  /** False lets a power cut undo an actor that had finished. The default is true. */
  readonly durable?: boolean | undefined;
  /** Go on after a violation, and report each distinct culprit. */
  readonly all?: boolean | undefined;
  /** Search every schedule, however long that takes. By default a large search stops at a bound, and says which. */
  readonly exhaustive?: boolean | undefined;
  /** Names the report and its trace. The default is the name of the module's file. */
  readonly name?: string | undefined;
  /** The folder for the trace of a violation, or false to save none. The default is `holdfast-traces`. */
  readonly traces?: string | false | undefined;
  /** A saved trace, to run in place of the search. */
  readonly replay?: string | URL | undefined;
}
/* eslint-enable @typescript-eslint/no-explicit-any */

/** The options as they are used. */
export interface ModulePlan extends Pick<ModuleOptions<unknown, unknown>, "setup" | "actors" | "recover" | "verify"> {
  readonly module: string;
  readonly stubs: Readonly<Record<string, string>>;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly faults: readonly FaultKind[];
  readonly faultLimit: number;
  readonly disk: DiskProfile;
  readonly durable: boolean;
  readonly all: boolean;
  readonly exhaustive: boolean;
  readonly name: string;
  readonly traces: string | false;
  readonly replay: string | undefined;
}

const FAULTS = ["kill", "error", "sticky-error", "short-write", "power-cut", "pause"] as const;

const action = v.function("must be a function, such as (module, dir) => module.save(dir)");
const file = v.pipe(
  v.union([v.string(), v.instance(URL)], 'must be a path or a URL, such as new URL("./store.ts", import.meta.url)'),
  v.check((given) => given !== "" && (typeof given === "string" || given.protocol === "file:"), "must name a file"),
  v.transform((given) => (given instanceof URL || given.startsWith("file:") ? fileURLToPath(given) : resolve(given))),
);

const schema = onlyFields({
  ...loadingFields,
  setup: v.optional(action),
  actors: listOf(action, "functions"),
  recover: v.optional(action),
  verify: v.optional(v.function("must be a function that throws if a run is wrong")),
  ...conditionFields<ModuleFault, DiskProfile>(FAULTS, DISK_PROFILES),
  durable,
  exhaustive: v.optional(flag, false),
  all: v.optional(flag, false),
  name: v.optional(v.pipe(text, v.nonEmpty("must not be empty"))),
  traces: v.optional(v.union([v.string(), v.literal(false)], "must be a folder or false"), "holdfast-traces"),
  replay: v.optional(file),
});

export const badOption = (field: string, complaint: string): UsageError => badField(OPTIONS, field, complaint);

export function planOf(options: unknown): ModulePlan {
  const given = parse(schema, options, OPTIONS);
  if (given.verify === undefined) requireSerialActors(OPTIONS, given.actors.length);
  else if (given.verify.length > 1) {
    throw badOption(
      "verify",
      "gets one argument, { results, recovered }, and no folder: read what it needs in recover",
    );
  }
  return { ...given, ...filesOf(given), name: given.name ?? basename(given.module), replay: given.replay };
}
