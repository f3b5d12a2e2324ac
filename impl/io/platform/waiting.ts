import type { Failure } from "../../../spec/syscalls.js";
import { tryLock } from "./locks.js";

/** One caller's tries for a lock that another process may hold. */
export class Contender {
  readonly #fd: number;
  #pauseMs = 0.125;

  constructor(fd: number) {
    this.#fd = fd;
  }

  tryLock(): boolean | Failure {
    return tryLock(this.#fd);
  }

  /** Short and uneven, so that a long waiter does no worse than a newcomer. */
  nextPauseMs(): number {
    this.#pauseMs = Math.min(this.#pauseMs * 2, 4);
    return this.#pauseMs * (0.5 + Math.random());
  }
}
