/** What the kernel keeps for each process. */
import { perGuest } from "../guest.js";

export const PARENT_PID = 3000;
/** A process's pid is this and its seed, unless it has got that of a dead one. */
export const FIRST_PID = 4000;

export const place = perGuest((guest) => ({
  cwd: guest.aside(() => process.cwd()),
  umask: undefined as number | undefined,
}));
