/** The processes of one check: `setup`, each actor and `recover`, as commands that the engine can launch. */
import { remembered } from "../base/remembered.js";
import { hasEnded, type Launch, type Process } from "../engine/front-end.js";
import type { PendingCall } from "../suite/events.js";
import { Executions } from "./executions.js";
import { running } from "./guest.js";
import type { ModuleGraph } from "./load/graph.js";
import { load } from "./load/loader.js";
import { machineEnvironment } from "./machine.js";
import type { ModuleFunction, ModulePlan } from "./options.js";
import type { Values } from "./values.js";

/** Only loads the module. */
export const LOAD = "load";
export const SETUP = "setup";
export const RECOVER = "recover";
/** Takes the place of `recover` if there is none, and does nothing. */
export const END = "end";

/** As the user would point to it in the options. */
export const commandOf = (actor: number): string => `actors[${actor}]`;

export type Launcher = (operation: { readonly op: string }, launch: Launch) => Process;

export const FIRST_PID = 4000;

/** Of the calls that `process` has pending, it offers only the oldest or the newest. A timer comes after them. */
export function inOneOrder(process: Process, first: "oldest" | "newest"): Process {
  const chosen = (calls: readonly PendingCall[]): number =>
    first === "oldest"
      ? 0
      : Math.max(
          calls.findLastIndex(({ name }) => name !== "sleep"),
          0,
        );
  return {
    get next() {
      const { next } = process;
      return hasEnded(next) ? next : next.slice(chosen(next), chosen(next) + 1);
    },
    get returned() {
      return process.returned;
    },
    answer: (_, reply, now) => process.answer(chosen(process.next as readonly PendingCall[]), reply, now),
  };
}

/** All such values look alike, so every run would seem to end as the serial ones do. */
function refuseOpaque(kind: string): never {
  return running().stop({ inconclusive: `recover returns ${kind}, which cannot be compared: return plain data` });
}

/** Each process has its own pid, from `firstPid` on, and its own random values. */
export function launcherOf(plan: ModulePlan, graph: ModuleGraph, values: Values, firstPid = FIRST_PID): Launcher {
  const functions = new Map<string, ModuleFunction<unknown> | undefined>([
    [LOAD, undefined],
    [SETUP, plan.setup],
    ...plan.actors.map((actor, index) => [commandOf(index), actor] as const),
    [RECOVER, plan.recover],
    [END, undefined],
  ]);
  const commands = [...functions.keys()];
  const peers = new Map(commands.map((command, index) => [firstPid + index, command]));
  // The disk answers as Linux does, also on macOS.
  const platform = plan.disk === "windows" ? "win32" : "linux";
  const common = {
    peers,
    platform,
    inSuite: false,
    env: { ...machineEnvironment(platform), ...plan.env },
    modes: { restricted: false },
  } as const;
  const known = new Map<string, Executions>();
  const executionsOf = (command: string, root: string): Executions => {
    const seed = commands.indexOf(command);
    const action = (): unknown => load(graph, (module) => functions.get(command)?.(module, root));
    return new Executions({ ...common, root, seed, pid: firstPid + seed }, (guest) =>
      guest.perform(action, (value) => {
        if (command === SETUP) return values.keep(value);
        return command === RECOVER
          ? values.keep(value, refuseOpaque)
          : values.keepResult(value, command, plan.verify !== undefined);
      }),
    );
  };
  return ({ op }, { root, now }) => {
    const process = remembered(known, op, () => executionsOf(op, root)).launch(now);
    // It only observes, and each of its orders would multiply every run before it.
    return op === RECOVER ? inOneOrder(process, "oldest") : process;
  };
}
