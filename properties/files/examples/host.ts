/** What the driver asks of the real system and no simulated disk answers: programs, processes and permissions. */
import fs from "node:fs";
import { withScratch } from "../../../fuzz/disk/folder.js";
import { mayWrite } from "../../../impl/sys/access.js";
import * as sys from "../../../impl/sys/calls.js";
import { hasDied, processName } from "../../../impl/sys/processes.js";
import { runProgramSync } from "../../../impl/sys/programs.js";
import type { Example, Examples } from "../../examples/examples.js";
import { expect } from "../../examples/expect.js";

const onHost = (invariant: string, show: (folder: string) => void): Example => ({
  invariant,
  run: () => sys.invoke(() => withScratch(show)),
});

/** Runs `work` while the process says that it is somebody else. */
function seeming<T>(who: { getuid(): number; geteuid(): number; getgroups(): number[] }, work: () => T): T {
  const { getuid, geteuid, getgroups } = process;
  Object.assign(process, who);
  try {
    return work();
  } finally {
    Object.assign(process, { getuid, geteuid, getgroups });
  }
}

const hasOwnProc = (): boolean => fs.existsSync("/proc/self") && fs.readlinkSync("/proc/self") === `${process.pid}`;

export const host: Examples = {
  "a program that is missing, slow, or writes to a log": onHost("FILES-7", (folder) => {
    const run = (script: string, more = {}): unknown =>
      runProgramSync({ command: "sh", args: ["-c", script], ...more });
    expect("a missing program", runProgramSync({ command: `${folder}/none`, args: [] }), { errno: "ENOENT" });
    expect("a slow one", run("exec sleep 9", { timeoutMs: 1 }), { errno: "ETIMEDOUT" });
    const log = { path: `${folder}/log`, durable: true };
    expect("one without its log", run("", { log }), { errno: "ENOENT" });
    fs.writeFileSync(log.path, "");
    const lowestFree = (): number => {
      const fd = fs.openSync(folder, "r");
      return (fs.closeSync(fd), fd);
    };
    const before = lowestFree();
    expect("one with a log", run("echo said; exit 3", { log }), { status: 3 });
    expect("the log", fs.readFileSync(log.path, "utf8"), "said\n");
    expect("the lowest free descriptor", lowestFree(), before);
    for (const durable of hasOwnProc() ? [true, false] : []) {
      fs.writeFileSync(log.path, "");
      run("cat /proc/self/fdinfo/1", { log: { ...log, durable } });
      const flags = parseInt(/flags:\s*(\d+)/.exec(fs.readFileSync(log.path, "utf8"))?.[1] ?? "", 8);
      expect("whether each write to the log is synced", (flags & fs.constants.O_DSYNC) !== 0, durable);
    }
  }),
  "the name of a process": onHost("FILES-7", () => {
    // Elsewhere a process has no name, and nobody is taken for dead.
    if (!hasOwnProc() || process.ppid === 0) return void expect("a stranger's death", hasDied("another 1 0"), false);
    const name = processName(process.pid) ?? "";
    const names = [name, `${name}0`, `another${name}0`];
    expect("who has died, of us, an earlier one, and one out of sight", names.map(hasDied), [false, true, false]);
  }),
  "who may write, once root has become another user": onHost("FILES-9", (folder) => {
    const path = `${folder}/f`;
    fs.writeFileSync(path, "");
    const { uid, gid } = fs.statSync(path);
    const stranger = uid + 1;
    const cases = [
      [stranger, [], 0o664, "EACCES"],
      [stranger, [], 0o646, undefined],
      [stranger, [gid], 0o646, "EACCES"],
      [stranger, [gid], 0o660, undefined],
      [uid, [], 0o600, undefined],
      [0, [], 0o600, undefined],
    ] as const;
    for (const [user, groups, mode, errno] of cases) {
      fs.chmodSync(path, mode);
      const who = { getuid: () => -1, geteuid: () => user, getgroups: () => [...groups] };
      expect(`the answer to ${user} for ${mode.toString(8)}`, seeming(who, () => mayWrite(path))?.errno, errno);
    }
  }),
};
