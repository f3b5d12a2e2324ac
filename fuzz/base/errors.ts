/** The two ways in which a check ends without judging the code. */
import { HoldfastError } from "../../impl/sys/errors.js";

/** Something is wrong with a suite or a trace, or with how the checker was called. */
export class UsageError extends HoldfastError {
  constructor(message: string) {
    super("bad-input", message);
  }
}

/** The code did something that the checker cannot follow or judge. The message says what. It is never a violation. */
export class Inconclusive extends Error {}
