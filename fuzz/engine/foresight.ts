/** Looks ahead for a process, so that one costly run of it finds all the steps that it would make alone. */
import type { Disk } from "../disk/disk.js";
import type { PendingCall } from "../suite/events.js";
import type { Foresight } from "./front-end.js";
import { answerable } from "./waiting.js";

/** `disk` is a copy that nothing else uses. */
export function foresightOf(disk: Disk, actor: number, from: number): Foresight {
  let now = from;
  return (calls) => {
    const [index = 0] = answerable(calls, actor, disk, now);
    const call = calls[index] as PendingCall;
    const name: string = call.name;
    if (name === "alive") return { index, reply: false, now };
    if (call.name === "sleep") disk.setClock?.((now = Math.max(now, call.until ?? now)));
    return { index, reply: name === "sleep" || name === "begin" ? undefined : disk.perform(actor, call), now };
  };
}
