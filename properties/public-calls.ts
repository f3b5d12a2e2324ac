/** A protocol's public functions, as operations that the checker can step. */
import { callExport } from "../fuzz/module/in-process.js";
import type { Race } from "../fuzz/suite/suite.js";
import type { Op } from "../spec/syscalls.js";

/** Which form of the public function is called. Without one, its work runs with no driver, which is far quicker. */
export type Via = "async" | "sync";

export type Calls<Module> = {
  readonly [Key in keyof Module as Key extends `${infer Name}Sync` ? Name : never]: Module[Key] extends (
    ...args: infer Args
  ) => infer Result
    ? (...args: Required<Args>) => Op<Result>
    : never;
};

type Requests = Readonly<Record<string, (...args: unknown[]) => { op: unknown }>>;

/** `module` is the URL of the protocol's index, and `requests` has a `<name>Request` for each of its functions. */
export function publicCalls<Module>(module: string, requests: object): (root: string, via?: Via) => Calls<Module> {
  const names = Object.keys(requests).flatMap((key) => /^(\w+)Request$/.exec(key)?.[1] ?? []);
  const callsBy = (call: (name: string, args: unknown[]) => unknown): Calls<Module> =>
    Object.fromEntries(names.map((name) => [name, (...args: unknown[]) => call(name, args)])) as Calls<Module>;
  const direct = callsBy((name, args) => (requests as Requests)[`${name}Request`]?.(...args).op);
  return (root, via) =>
    via === undefined
      ? direct
      : callsBy((name, args) => callExport({ root, module, name: via === "sync" ? `${name}Sync` : name, args }));
}

/** What the last word of a command says about the form of its call. */
export const VIA_SUFFIXES = { Async: { via: "async" }, Sync: { via: "sync" } } as const;

/** These commands through the asynchronous functions, and then through the blocking ones. */
export const inBothForms = (...commands: string[]): string[] =>
  Object.keys(VIA_SUFFIXES).flatMap((suffix) => commands.map((command) => command + suffix));

/** Shows that each driver really makes and awaits its syncs, and that its lock keeps the other out. */
export function throughDrivers(start: string, ...commands: [async: string, blocking: string]): Race[] {
  return [
    ...commands.map((command): Race => ({ start, actors: [[command]], faults: 1, kinds: ["power-cut"], quick: true })),
    { start, actors: commands.map((command) => [command]), faults: 0, kinds: [], preemptions: 1, quick: true },
  ];
}
