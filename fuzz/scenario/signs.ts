/** Tells when an operation has reached new code: it makes a kind of call that it has not made before. */
import { Failure, type Call } from "../../spec/syscalls.js";
import { changesDisk } from "../suite/faults.js";

/** A name with its numbers and ids left out. */
export const shapeOf = (name: string): string => name.replace(/[\w-]+/g, (word) => (/\d/.test(word) ? "#" : word));

export const signOf = (call: Call, reply: unknown, kindOf: (path: string) => string): string =>
  [
    call.name,
    "path" in call && kindOf(call.path),
    "how" in call && call.how,
    reply instanceof Failure && reply.errno,
    "program" in call && call.program.args.map(shapeOf),
  ].join();

/** Which calls are made, on what kind of name and with what outcome, and which changes are made more than once. */
export function signsOf(
  steps: readonly { readonly call: Call; readonly reply: unknown }[],
  kindOf: (path: string) => string,
): Set<string> {
  const signs = new Set<string>();
  for (const { call, reply } of steps) {
    const sign = signOf(call, reply, kindOf);
    if (signs.has(sign) && changesDisk(call)) signs.add(`${sign} again`);
    signs.add(sign);
  }
  return signs;
}
