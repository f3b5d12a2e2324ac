/** A protocol's public functions, as operations that the checker can step. A suite knows no other name of the code. */
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { seam, system } from "../fuzz/disk/seam.js";
import { HISTORY_ACTOR } from "../fuzz/engine/actors.js";
import { callExport } from "../fuzz/module/in-process.js";
import type { Args } from "../fuzz/suite/commands.js";
import type { Binding, Operations } from "../fuzz/suite/suite.js";
import type { Op } from "../spec/syscalls.js";
import { instead, pretend, tamper } from "./tamper.js";

/** How a public function is called. The default is its asynchronous form, with the checker in the driver's place. */
export interface Manner {
  readonly sync?: true;
  /** It runs in a simulated process, with the real runtime and driver. That is far slower. */
  readonly driver?: true;
}

export type Calls<Module> = {
  readonly [Key in keyof Module as Key extends `${infer Name}Sync` ? Name : never]: Module[Key] extends (
    ...args: infer Args
  ) => infer Result
    ? (...args: Args) => Op<Result>
    : never;
};

type Take = NonNullable<typeof seam.take>;
type Work = Parameters<Take>[0];

const TAKEN = Symbol("taken");

function taking<T>(take: Take, call: () => T): T {
  seam.take = take;
  try {
    return call();
  } finally {
    seam.take = undefined;
  }
}

function begun({ begin, settings, perform }: Work): Op<unknown> {
  system.perform = perform;
  const { durable, timeoutMs } = settings;
  if (durable && timeoutMs > 0) return begin();
  return tamper(begin(), (call) => {
    if (call.name === "flock" && timeoutMs === 0) return instead({ ...call, wait: false });
    if (durable) return undefined;
    return call.name === "durable" ? pretend(false) : call.name === "fsync" ? pretend() : undefined;
  });
}

/** A function cannot be suspended. So it is stopped where it hands its work over, and is called again with the result. */
export function* stepped<T>(call: () => T): Op<T> {
  const results: unknown[] = [];
  for (;;) {
    let [count, next]: [number, Op<unknown> | undefined] = [0, undefined];
    const take: Take = (work) => {
      if (count < results.length) return results[count++];
      next = begun(work);
      throw TAKEN;
    };
    try {
      return taking(take, call);
    } catch (error) {
      if (error !== TAKEN) throw error;
    }
    results.push(yield* next as unknown as Op<unknown>);
  }
}

/** The work is the asynchronous form's. No promise settles within a step, so the Sync form makes the result of it. */
function* steppedAsync<T>(later: () => unknown, now: () => T): Op<T> {
  let handed: Work | undefined;
  const promise = taking((work) => ((handed = work), new Promise(() => undefined)), later);
  // It has refused its arguments, which the Sync form can tell at once.
  if (handed === undefined) return (void Promise.resolve(promise).catch(() => undefined), yield* stepped(now));
  const result = yield* begun(handed);
  return taking(() => result, now);
}

/** `module` is the URL of `library`, the protocol's index. */
export function publicCalls<Module extends object>(
  library: Module,
  module: string,
): (root: string, manner: Manner) => Calls<Module> {
  const functions = library as Record<string, (...args: unknown[]) => unknown>;
  const names = Object.keys(library).flatMap((key) => /^(\w+)Sync$/.exec(key)?.[1] ?? []);
  function call(root: string, { sync, driver }: Manner, name: string, args: unknown[]): Op<unknown> {
    if (driver) return callExport({ root, module, name: sync ? `${name}Sync` : name, args });
    const now = (): unknown => functions[`${name}Sync`]?.(...args);
    return sync ? stepped(now) : steppedAsync(() => functions[name]?.(...args), now);
  }
  return (root, manner) =>
    Object.fromEntries(
      names.map((name) => [name, (...args: unknown[]) => call(root, manner, name, args)]),
    ) as Calls<Module>;
}

/** Whether the code under test is our own, whose command line has operations that no copy needs. */
export const isShipped = (module: string): boolean => module.startsWith(new URL("../impl/", import.meta.url).href);

/** Each operation under its own name, and with `Sync`. */
export const inBothForms = (operations: Operations): Operations =>
  Object.fromEntries(
    Object.entries(operations).flatMap(([name, one]) => [name, `${name}Sync`].map((form) => [form, one])),
  );

/** Undoes {@link inBothForms}. */
export function formOf(command: string, { driver }: Args): { readonly name: string; readonly manner: Manner } {
  const name = command.replace(/Sync$/, "");
  return { name, manner: { ...(name !== command && { sync: true }), ...(driver === true && { driver }) } };
}

/** The history of a start, and the closing commands, run with nobody beside them. */
export const isAlone = ({ actor }: Pick<Binding<unknown>, "actor">): boolean =>
  actor === HISTORY_ACTOR || actor === "Z";

/** Any of these fields, or none. */
export const options = <Fields>(fields: { [Key in keyof Fields]: fc.Arbitrary<Fields[Key]> }): fc.Arbitrary<
  Partial<Fields>
> => fc.record(fields, { requiredKeys: [], noNullPrototype: true }) as fc.Arbitrary<Partial<Fields>>;

export const YES = fc.constant(true as const);

/** The operations of these names, each with the `fixed` arguments beside its own. */
export function some(operations: Operations, names: readonly string[], fixed: Args = {}): Operations {
  // The shrinker asks through this whether the arbitrary could have given a value.
  const without = (all: unknown): object => {
    if (!isDeepStrictEqual(all, { ...(all as object), ...fixed })) throw new Error("it lacks a fixed argument");
    return Object.fromEntries(Object.entries(all as object).filter(([name]) => !Object.hasOwn(fixed, name)));
  };
  const withFixed = (name: string): Operations[string] => {
    const own = (operations[name]?.args ?? options({})) as fc.Arbitrary<object>;
    return { args: own.map((args) => ({ ...args, ...fixed }), without) };
  };
  return Object.fromEntries(names.map((name) => [name, withFixed(name)]));
}
