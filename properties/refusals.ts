/** For broken variants: two wrong ways to treat a call that fails. */
import { Failure, type Call, type Op } from "../spec/syscalls.js";
import { pretend, type Tampering } from "./tamper.js";

export function* ignoringFailure(call: Call): Op<unknown> {
  const reply = yield call;
  return reply instanceof Failure ? undefined : reply;
}

/** The code then takes a sharing violation on Windows for a lasting error. */
export const withoutSharingRetry: Tampering = (call) =>
  call.name === "can" && call.capability === "replaceOpenFiles" ? pretend(true) : undefined;
