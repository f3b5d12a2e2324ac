/** The ways in which the suite calls the gate: as a generator, which is quick to search, or as a user does. */
import { callExport } from "../../fuzz/module/in-process.js";
import { readFile } from "../../impl/durable/read.js";
import * as operations from "../../impl/gate/operations.js";
import type { Request } from "../../impl/runtime/request.js";
import { HoldfastError } from "../../impl/sys/errors.js";
import { BUNDLE, FILE_LIMIT_BYTES } from "../../spec/gate/terms.js";
import type { Call, Op } from "../../spec/syscalls.js";
import { pretend, tamper, type Tampering } from "../tamper.js";
import { UNSOUND, type Form } from "./devices.js";

export const MODULE = import.meta.resolve("../../impl/gate/index.js");

type Operations = typeof operations;
type Returned<Name extends keyof Operations> = ReturnType<Operations[Name]> extends Request<infer T> ? T : never;

/** A publish with `from` gets a check that refuses the unsound bundle. */
export type Caller = <Name extends keyof Operations>(
  name: Name,
  ...args: Parameters<Operations[Name]>
) => Op<Returned<Name>>;

/** A check reads files by itself, which a simulated disk would not see. So the suite reads the folder that it is given. */
function* checking(call: Call<"invoke">): Op<unknown> {
  const [copy] = call.callback() as string[];
  const file = yield* readFile(`${copy}/${BUNDLE}`, FILE_LIMIT_BYTES);
  return file === null || Buffer.from(file.bytes).includes(UNSOUND) ? ["the bundle is unsound"] : [];
}

function asGenerator(name: keyof Operations, first: string, second: object): Op<unknown> {
  const request = operations[name] as (...args: unknown[]) => { op: Op<unknown> };
  if (name !== "publish" || !("from" in second)) return request(first, second).op;
  const { op } = request(first, { ...second, check: (copy: string) => [copy] });
  return tamper(op, (call) => (call.name === "invoke" ? checking(call) : undefined));
}

/** Only publishes that overlap would need seeds of their own. With one, later runs reuse the simulated process's steps. */
const withOneSeed: Tampering = ({ name }) => (name === "random" ? pretend("0".repeat(16)) : undefined);

function* asUser(root: string, name: string, args: readonly unknown[]): Op<unknown> {
  const script = import.meta.resolve("./as-user.js");
  const answer = yield* tamper(
    callExport({ root, module: MODULE, script, name: "call", args: [name, ...args] }),
    withOneSeed,
  );
  const { result, code } = answer as { result?: unknown; code?: string };
  if (code !== undefined) throw new HoldfastError(code, "the publish was refused");
  return result;
}

export function callerOf(root: string, form: Form | undefined): Caller {
  if (form === undefined) return asGenerator as Caller;
  return ((name: string, ...args: unknown[]) => asUser(root, form === "sync" ? `${name}Sync` : name, args)) as Caller;
}
