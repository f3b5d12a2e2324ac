import { mayWrite } from "./platform/access.js";
import { runProgram, runProgramSync } from "./programs.js";

interface Performers {
  mayWrite: typeof mayWrite;
  runProgram: typeof runProgram;
  runProgramSync: typeof runProgramSync;
}

/** How the drivers make the calls `access` and `run`, which few protocols use. Empty until {@link demand}. */
export const onDemand = {} as Performers;

/** Whatever may lead to one of those calls runs this first. A bundle with no such code then leaves theirs out. */
export function demand(): void {
  Object.assign(onDemand, { mayWrite, runProgram, runProgramSync });
}
