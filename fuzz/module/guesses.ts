/** Guesses the answers of one execution from those of earlier ones, where there is no disk to look ahead on. */
import { Failure } from "../../spec/syscalls.js";
import type { Answer } from "../engine/front-end.js";
import type { PendingCall } from "../suite/events.js";

/** Calls that nearly always succeed, and then say nothing. */
const SILENT = new Set(["close", "fsync", "ftruncate", "fchmod", "fchown", "futimes", "sleep", "begin"]);

export function signatureOf(call: PendingCall): string {
  const subject = "path" in call ? call.path : "fd" in call ? call.fd : "";
  return `${call.name} ${subject} ${call.name === "read" ? `${call.length} ${call.position}` : ""}`;
}

export class Guesses {
  readonly #replies: Map<string, unknown>;
  /** The latest reply to each call in this execution. */
  readonly #latest = new Map<string, unknown>();
  readonly #occurrences = new Map<string, number>();

  /** All executions of a process share `replies`. */
  constructor(replies: Map<string, unknown>) {
    this.#replies = replies;
  }

  note(call: PendingCall, reply: unknown): void {
    const occasion = this.#occasion(call);
    const injected = reply instanceof Failure && ["EIO", "ENOSPC"].includes(reply.errno);
    if (!injected) this.#replies.set(occasion, reply);
    this.#latest.set(signatureOf(call), reply);
  }

  /** What the call was answered at this point of another execution, or else the last time in this one. */
  guess(call: PendingCall, before: number): Answer | undefined {
    const occasion = this.#occasion(call);
    const now = call.name === "sleep" ? Math.max(before, call.until ?? 0) : before;
    if (call.name === "write") return { index: 0, reply: call.bytes.length, now };
    const [known, key] = this.#replies.has(occasion) ? [this.#replies, occasion] : [this.#latest, signatureOf(call)];
    return SILENT.has(call.name) || known.has(key) ? { index: 0, reply: known.get(key), now } : undefined;
  }

  #occasion(call: PendingCall): string {
    const signature = signatureOf(call);
    const count = (this.#occurrences.get(signature) ?? 0) + 1;
    this.#occurrences.set(signature, count);
    return `${count} ${signature}`;
  }
}
