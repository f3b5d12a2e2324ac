/** Leftovers for the starts. The code under test makes them, since the names of its side files are its own. */
import * as sys from "../../impl/sys/calls.js";
import type { Call, Op } from "../../spec/syscalls.js";
import { killedBefore, tamper } from "../tamper.js";
import { FILE } from "./contents.js";
import { perform, save } from "./perform.js";

const replacesFile = (call: Call): boolean => "to" in call && call.to.endsWith(FILE);

/** An update that adds `dead` is killed just after it has displaced the save `saved`. */
export function dyingOverSave(root: string): Op<unknown> {
  let hasDisplaced = false;
  function* savingFirst(call: Call): Op<unknown> {
    yield* save(root, "saved");
    const reply = yield call;
    hasDisplaced = true;
    return reply;
  }
  const update = perform({ op: "update", edits: ["dead"] }, root);
  return killedBefore(
    tamper(update, (call) => (replacesFile(call) ? savingFirst(call) : undefined)),
    () => hasDisplaced,
  );
}

/** A write in a large folder loses its staged file to a clean-up, stages again under a lease, and is killed. */
export function dyingWithLease(root: string): Op<unknown> {
  let isOvertaken = false;
  function* overtaking(call: Call<"rename">): Op<unknown> {
    yield* sys.unlink(call.path);
    const reply = yield call;
    isOvertaken = true;
    return reply;
  }
  const write = perform({ op: "write", label: "dead", on: "large" }, root);
  return killedBefore(
    tamper(write, (call) =>
      call.name === "rename" && replacesFile(call) && !isOvertaken ? overtaking(call) : undefined,
    ),
    (call) => isOvertaken && replacesFile(call),
  );
}
