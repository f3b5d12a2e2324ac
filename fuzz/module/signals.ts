/** The signals that a guest gets. As in Node, a handler runs from the event loop, and without one the process dies. */
import { constants } from "node:os";
import { EXIT, type Ending } from "../engine/front-end.js";
import type { Guest } from "./guest.js";

const INJECTED = ["SIGINT", "SIGTERM"];
const NONE: readonly string[] = [];

export class Signals {
  /** Whether the guest's `process` has a listener. */
  listens: (signal: string) => boolean = () => false;
  /** Set once a signal has come. An exit after that acknowledges nothing, whatever its status. */
  interruption: Ending | undefined;
  readonly #guest: Guest;

  constructor(guest: Guest) {
    this.#guest = guest;
  }

  /** Of those that the checker sends, the ones for which it has handlers now. */
  handled(): readonly string[] {
    return INJECTED.some(this.listens) ? INJECTED.filter(this.listens) : NONE;
  }

  arrives(signal: NodeJS.Signals | typeof EXIT): void {
    const guest = this.#guest;
    const interruption = { error: { code: signal, message: `it was ended by ${signal}`, applied: "maybe" } } as const;
    this.interruption = interruption;
    if (signal === EXIT) return guest.soon(() => guest.exit(1, interruption));
    if (!this.listens(signal)) guest.stop(guest.returned ?? this.interruption);
    guest.soon(() => guest.emit(signal, signal, constants.signals[signal]));
  }
}
