/** A protocol's public functions, as operations that the checker can step. */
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

/** `requests` has a `<name>Request` for each function `<name>` of the module. */
export function publicCalls<Module>(requests: object): (via: Via | undefined) => Calls<Module> {
  const direct = Object.entries(requests).map(([name, request]: [string, (...args: unknown[]) => { op: unknown }]) => [
    name.replace(/Request$/, ""),
    (...args: unknown[]) => request(...args).op,
  ]);
  const calls = Object.fromEntries(direct) as Calls<Module>;
  return () => calls;
}
