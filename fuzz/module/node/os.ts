/** What `node:os` says of the simulated machine. */
import os from "node:os";
import { HOME } from "../../disk/layout.js";
import { EPOCH_MS } from "../../suite/suite.js";
import { running } from "../guest.js";
import { frozen } from "./gauges.js";
import { guestProcess } from "./process.js";
import type { Members } from "./sorting.js";

const { homedir, userInfo } = os;
const UPTIME_S = 86_400;

/** As the system's table of users has it, whatever the environment says. */
const ownHome = (): string => (running().identity.inSuite ? homedir() : HOME);
const isWindows = (): boolean => running().identity.platform === "win32";

export const OS: Members = {
  ...frozen(os, "cpus", "freemem", "loadavg"),
  homedir: () => guestProcess().env[isWindows() ? "USERPROFILE" : "HOME"] ?? ownHome(),
  tmpdir(): string {
    const { TMPDIR, TMP, TEMP } = guestProcess().env;
    return ((isWindows() ? TEMP || TMP : TMPDIR || TMP || TEMP) || "/tmp").replace(/(.)\/$/, "$1");
  },
  userInfo: (options?: { encoding: "buffer" }) => ({
    ...userInfo(options as never),
    homedir: options?.encoding === "buffer" ? Buffer.from(ownHome()) : ownHome(),
  }),
  platform: () => running().identity.platform,
  type: () => (isWindows() ? "Windows_NT" : running().identity.platform === "darwin" ? "Darwin" : "Linux"),
  uptime: () => UPTIME_S + (running().clock.read() - EPOCH_MS) / 1000,
  setPriority: () => undefined,
};

// As in Node, `${os.tmpdir}` is the folder.
for (const read of [OS["homedir"], OS["tmpdir"], OS["platform"], OS["type"], OS["uptime"]])
  Object.assign(read as object, { [Symbol.toPrimitive]: read });
