/** Calls the gate's public functions. A publish gets a check that refuses the unsound bundle, if it asks for one. */
import { callExport } from "../../fuzz/module/in-process.js";
import { readFile } from "../../impl/durable/read.js";
import * as gate from "../../impl/gate/index.js";
import { HoldfastError } from "../../impl/sys/errors.js";
import { BUNDLE, FILE_LIMIT_BYTES } from "../../spec/gate/terms.js";
import type { Call, Op } from "../../spec/syscalls.js";
import { publicCalls, type Manner } from "../public-calls.js";
import { pretend, tamper, type Tampering } from "../tamper.js";
import { UNSOUND } from "./devices.js";

export const MODULE = import.meta.resolve("../../impl/gate/index.js");

export const callsOf = publicCalls(gate, MODULE);

export type Publishing = gate.PublishOptions & { readonly from?: string };
type Published = gate.PublishResult | gate.PublishFolderResult;

/** A check reads files by itself, which a simulated disk would not see. So the suite reads the folder that it is given. */
function* checking(call: Call<"invoke">): Op<unknown> {
  const [copy] = call.callback() as string[];
  const file = yield* readFile(`${copy}/${BUNDLE}`, FILE_LIMIT_BYTES);
  return file === null || Buffer.from(file.bytes).includes(UNSOUND) ? ["the bundle is unsound"] : [];
}

/** Only publishes that overlap would need seeds of their own. With one, later runs reuse the simulated process's steps. */
const withOneSeed: Tampering = ({ name }) => (name === "random" ? pretend("0".repeat(16)) : undefined);

function* asUser(root: string, name: string, ...args: readonly unknown[]): Op<Published> {
  const script = import.meta.resolve("./as-user.js");
  const answer = yield* tamper(
    callExport({ root, module: MODULE, script, name: "call", args: [name, ...args] }),
    withOneSeed,
  );
  const { result, code } = answer as { result: Published; code?: string };
  if (code !== undefined) throw new HoldfastError(code, "the publish was refused");
  return result;
}

export function publish(
  root: string,
  manner: Manner,
  folder: string,
  options: Publishing,
  isChecked = false,
): Op<Published> {
  if (manner.driver) return asUser(root, manner.sync ? "publishSync" : "publish", folder, options);
  const op = callsOf(root, manner).publish(folder, {
    ...options,
    ...(isChecked && { check: (copy: string) => [copy] }),
  });
  return tamper(op, (call) => (call.name === "invoke" ? checking(call) : undefined));
}
