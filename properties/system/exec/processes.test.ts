import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { abiOf } from "../../../fuzz/exec/tracing/abi.js";
import { HOLDFAST_CHECK, scratch } from "../../tests/support/index.js";
import { check, node, processesWith, python } from "./support.js";

const shown = (actor, files) => check({ actors: [actor], verify: "false" }, files).rows.slice(1);

test("threads, children and paths of every form are followed", () => {
  const source = `
import os, subprocess, threading
thread = threading.Thread(target=os.mkdir, args=["d"])
thread.start(); thread.join()
os.symlink("d", "s")
subprocess.run("cd /; : > $OLDPWD/s/../child", shell=True)
fd = os.open("f", os.O_CREAT | os.O_WRONLY, dir_fd=os.open("s", os.O_RDONLY))
os.writev(fd, [b"one ", b"two"])
os.chmod(f"/proc/self/fd/{fd}", 0o600)`;
  expect(shown(python("a.py"), { "a.py": source }).filter((row) => !row.includes("stat"))).toEqual([
    "A: mkdir d",
    "A: symlink s",
    "A: open (truncate) child",
    "A: open d",
    "A: open (create) d/f",
    "A: write d/f ‹one two›",
    "A: chmod d/f",
    "A: exits 0",
  ]);
});

test("a child that outlives its shell is still part of the actor", () => {
  expect(shown("(sleep 0.05; : > late) &")).toEqual(["A: open (truncate) late", "A: exits 0"]);
});

test("two locks taken in opposite orders are a deadlock", () => {
  const both = (one, other) => `exec 8<${one} 9<${other}; flock 8; flock 9`;
  const { suite } = check({ setup: ": > a; : > b", actors: [both("a", "b"), both("b", "a")], verify: "true" });
  expect(suite.violated).toBe("progress");
  expect(suite.counterexample.detail).toContain("A waits for the lock on b, B waits for the lock on a");
});

test("a wait with a deadline is not a deadlock", () => {
  const { rows } = check({ setup: ": > a", actors: ["flock a flock -w 0.1 a true"], verify: "false" });
  expect(rows).toContain("A: flock a: EINTR");
  expect(rows.at(-1)).toBe("A: exits 1");
});

test("a lock that a kill leaves behind for ever is a deadlock", () => {
  const hold = "until mkdir lock 2>/dev/null; do sleep 0.01; done; rmdir lock";
  const { suite, rows } = check({ actors: [hold, hold], faults: ["kill"], verify: "true", timeout: 2, patience: 0.1 });
  expect(suite.violated).toBe("progress");
  expect(rows).toContainEqual(expect.stringContaining("keeps trying to mkdir lock"));
});

test("an fcntl lock excludes as flock does", () => {
  const source = `
import fcntl, os
fd = os.open("n", os.O_RDWR)
fcntl.lockf(fd, fcntl.LOCK_EX)
os.pwrite(fd, b"%d" % (int(os.pread(fd, 9, 0)) + 1), 0)`;
  const scenario = { setup: "printf 0 > n", actors: [python("a.py"), python("a.py")], verify: "grep -q 2 n" };
  expect(check(scenario, { "a.py": source })).toMatchObject({ status: 0, suite: { runs: 2 } });
});

test.each([
  ["io_uring", "import ctypes\nctypes.CDLL(None).syscall(425, 1, ctypes.create_string_buffer(120))"],
  ["FIFO", "import os\nos.mkfifo('pipe')"],
])("%s cannot be followed, and the verdict says so", (reason, source) => {
  const { status, suite } = check(
    { setup: "echo x > f", actors: [python("a.py")], verify: "true" },
    { "a.py": source },
  );
  expect(status).toBe(3);
  expect(suite.doubts[0]).toContain(reason);
});

test("Node's thread pool is followed", () => {
  const source = "import { writeFile } from 'node:fs/promises'; await writeFile('f', 'x');";
  expect(shown(node("a.mjs"), { "a.mjs": source })).toEqual(["A: open (truncate) f", "A: write f ‹x›", "A: exits 0"]);
});

test.each([
  ["actor A", { actors: ["setsid sleep 100 & while :; do :; done"], verify: "true" }],
  ["verify", { actors: ["true"], verify: "sleep 100" }],
])("%s is bounded in time, and leaves no process", (what, scenario) => {
  const { status, suite, folder } = check({ ...scenario, timeout: 1 });
  expect(status).toBe(3);
  expect(suite.doubts[0]).toContain(`${what} did not end within the time limit of 1 s`);
  expect(processesWith(folder)).toEqual([]);
});

test.each(["SIGINT", "SIGTERM", "SIGKILL"])("%s leaves no process", async (signal) => {
  const actor = 'setsid sleep 100 & mkdir d; chmod 0 d; : > "$HOLDFAST_SCENARIO_DIR/started"; sleep 100';
  const folder = scratch({ "s.json": JSON.stringify({ actors: [actor], verify: "true", timeout: 200 }) });
  const room = scratch();
  const child = spawn(process.execPath, [HOLDFAST_CHECK, "exec", join(folder, "s.json")], {
    env: { ...process.env, HOLDFAST_SCRATCH: room },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  await vi.waitUntil(() => existsSync(join(folder, "started")), 60_000);
  expect(processesWith(folder)).not.toEqual([]);
  child.kill(signal);
  const [status] = await once(child, "exit");
  await vi.waitUntil(() => processesWith(folder).length === 0, 10_000);
  if (signal === "SIGKILL") return;
  expect(status).toBe(signal === "SIGINT" ? 130 : 143);
  expect(readdirSync(room)).toEqual([]);
});

test("other systems get a clear error", () => {
  expect(() => abiOf("darwin", "arm64")).toThrow("exec needs Linux on x86-64 or arm64, and this is darwin on arm64");
  expect(() => abiOf("linux", "riscv64")).toThrow("riscv64");
});
