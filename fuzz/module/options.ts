/** The options of `checkModule`. Every complaint about them names the field. */
import { readdirSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";
import * as v from "valibot";
import { DISK_PROFILES, type DiskProfile } from "../disk/profiles.js";
import { SERIAL_ACTOR_LIMIT } from "../oracle/serial.js";
import type { FaultKind } from "../suite/scenario.js";
import { UsageError } from "../suite/suite.js";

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
  /** A path or file URL of TypeScript or JavaScript. It is loaded afresh for each process. */
  readonly module: string | URL;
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
export interface Plan extends Pick<ModuleOptions<unknown, unknown>, "setup" | "actors" | "recover" | "verify"> {
  readonly module: string;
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

const ACTOR_LIMIT = 16;
const FAULT_LIMIT = 8;

const FAULTS: Readonly<Record<ModuleFault, FaultKind>> = {
  kill: "kill",
  error: "error",
  "sticky-error": "sticky-error",
  "short-write": "short-write",
  "power-cut": "power-cut",
  pause: "pause",
};

const squashed = (name: unknown): string =>
  String(name)
    .toLowerCase()
    .replace(/[\s_-]/g, "");
const kindOf = (name: unknown): FaultKind | undefined =>
  Object.values(FAULTS).find((kind) => squashed(kind) === squashed(name));
const oneOf =
  (names: readonly string[]) =>
  ({ input }: { input: unknown }) =>
    `is ${inspect(input)}, and must be one of ${names.join(", ")}`;

const action = v.function("must be a function, such as (module, dir) => module.save(dir)");
const file = v.pipe(
  v.union([v.string(), v.instance(URL)], 'must be a path or a URL, such as new URL("./store.ts", import.meta.url)'),
  v.check((given) => given !== "" && (typeof given === "string" || given.protocol === "file:"), "must name a file"),
  v.transform((given) => (given instanceof URL || given.startsWith("file:") ? fileURLToPath(given) : resolve(given))),
);
const wholeNumber = `must be a whole number from 0 to ${FAULT_LIMIT}`;

const fields = {
  module: file,
  setup: v.optional(action),
  actors: v.pipe(
    v.array(action, "must be a list of functions"),
    v.minLength(1, "must not be empty"),
    v.maxLength(ACTOR_LIMIT, `may list at most ${ACTOR_LIMIT}`),
  ),
  recover: v.optional(action),
  verify: v.optional(v.function("must be a function that throws if a run is wrong")),
  faults: v.optional(
    v.pipe(
      v.array(
        v.custom((name) => kindOf(name) !== undefined, oneOf(Object.keys(FAULTS))),
        'must be a list, such as ["kill"]',
      ),
      v.transform((names) => [...new Set(names.flatMap((name) => kindOf(name) ?? []))]),
    ),
    [],
  ),
  faultLimit: v.optional(
    v.pipe(
      v.number(wholeNumber),
      v.integer(wholeNumber),
      v.minValue(0, wholeNumber),
      v.maxValue(FAULT_LIMIT, wholeNumber),
    ),
    1,
  ),
  disk: v.optional(v.picklist(DISK_PROFILES, oneOf(DISK_PROFILES)), "weakest"),
  durable: v.optional(v.boolean("must be true or false"), true),
  exhaustive: v.optional(v.boolean("must be true or false"), false),
  all: v.optional(v.boolean("must be true or false"), false),
  name: v.optional(v.pipe(v.string("must be text"), v.nonEmpty("must not be empty"))),
  traces: v.optional(v.union([v.string(), v.literal(false)], "must be a folder or false"), "holdfast-traces"),
  replay: v.optional(file),
};

export const badOption = (field: string, complaint: string): UsageError =>
  new UsageError(`the option "${field}" ${complaint}`);

/** TypeScript names a `.ts` file by the `.js` file that it will become. */
function existing(path: string): string {
  const found = [path, path.replace(/js(x?)$/, "ts$1")].find((one) => statSync(one, { throwIfNoEntry: false }));
  if (found === undefined) throw badOption("module", `names ${path}, which does not exist`);
  if (statSync(found).isDirectory() && !readdirSync(found).some((name) => /^(index\.|package\.json$)/.test(name)))
    throw badOption("module", `names the folder ${path}, and must name a file`);
  return found;
}

export function planOf(options: unknown): Plan {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw new UsageError("the options must be an object, with at least module and actors");
  }
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(fields, name));
  if (unknown !== undefined)
    throw badOption(unknown, `is not known. The options are ${Object.keys(fields).join(", ")}`);
  const parsed = v.safeParse(v.object(fields, "is missing"), options, { abortEarly: true });
  if (!parsed.success) {
    const [{ message, path = [] }] = parsed.issues;
    throw badOption(path.map(({ key }) => (typeof key === "number" ? `[${key}]` : String(key))).join(""), message);
  }
  const { output } = parsed;
  if (output.verify !== undefined && output.verify.length > 1)
    throw badOption(
      "verify",
      "gets one argument, { results, recovered }, and no folder: read what it needs in recover",
    );
  if (output.verify === undefined && output.actors.length > SERIAL_ACTOR_LIMIT) {
    throw badOption(
      "actors",
      `may list at most ${SERIAL_ACTOR_LIMIT} without a verify, since every order of them is run`,
    );
  }
  return {
    ...output,
    module: existing(output.module),
    name: output.name ?? basename(output.module),
    replay: output.replay,
  };
}
