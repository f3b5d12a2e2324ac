/** What the kernel keeps for each process. */
import { perGuest } from "../guest.js";

export const PARENT_PID = 3000;

export const place = perGuest((guest) => ({
  cwd: guest.aside(() => process.cwd()),
  umask: undefined as number | undefined,
}));
