/** One lock, whoever takes it: a process with the addon, one without it, and `flock`. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { isLocked, lock, withLock } from "../../../impl/files/index.js";
import { onPath, ROOT, run, scratch, script, start } from "../../tests/support/index.js";

const KINDS = {
  addon: (name) => `const ${name} = await import("${ROOT}/dist/impl/${name}/index.js");`,
  "no addon": (name) => `process.env.HOLDFAST_ADDON = "0"; ${KINDS.addon(name)}`,
};
const NAMES = Object.keys(KINDS);
const HOLD = `console.log("held"); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);`;
const printed = (source) => run(process.execPath, script(source)).stdout.trim();

test.each(NAMES)("a holder (%s) keeps out the others and flock(1), until it is killed", async (kind) => {
  const folder = scratch();
  const file = join(folder, "f");
  const holder = start(`${KINDS[kind]("files")} files.withLockSync("${file}", () => { ${HOLD} });`);
  await holder.spoke;
  const attempt = (rival) => `${KINDS[rival]("files")}
    console.log(await files.withLock("${file}", () => "in", { timeoutMs: 20 }).catch(({ code }) => code));`;
  for (const rival of NAMES.filter((other) => other !== kind)) expect(printed(attempt(rival))).toBe("busy");
  expect(run("flock", ["-n", join(folder, ".holdfast.f.lock"), "true"]).status).toBe(1);
  holder.child.kill("SIGKILL");
  await holder.exited;
  expect(printed(attempt(kind))).toBe("in");
});

test("processes with and without the addon lose none of each other's updates, notes or tickets", async () => {
  const folder = scratch();
  const work = (kind) => `${["files", "mailbox", "sentinel"].map(KINDS[kind]).join("")}
    const options = { durability: "process", timeoutMs: 60_000 };
    console.log("ready");
    await new Promise((go) => process.stdin.once("end", go).resume());
    for (let turn = 0; turn < 20; turn++) {
      const { ticket } = sentinel.beginSync("${folder}/buffers", "key", options);
      await files.updateJson("${folder}/f", (tickets = []) => [...tickets, String(ticket)], options);
      mailbox.postSync("${folder}", "job", JSON.stringify({ ["${kind}" + turn]: 1 }), { ...options, ifPending: "merge" });
    }`;
  const processes = NAMES.map((kind) => start(work(kind)));
  await Promise.all(processes.map(({ spoke }) => spoke));
  for (const { child } of processes) child.stdin.end();
  expect(await Promise.all(processes.map(({ exited }) => exited))).toEqual([0, 0]);
  const json = (name) => JSON.parse(readFileSync(join(folder, name), "utf8"));
  expect([
    new Set(json("f")).size,
    Object.keys(json("steer/job.json")).filter((key) => /\d$/.test(key)).length,
  ]).toEqual([40, 40]);
});

test.each(NAMES.flatMap((holder) => NAMES.map((waiter) => [holder, waiter])))(
  "a holder (%s) that comes straight back lets a waiter (%s) in",
  async (holder, waiter) => {
    const file = join(scratch(), "f");
    const hog = start(`${KINDS[holder]("files")} console.log("begun");
    const block = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150);
    for (;;) files.withLockSync("${file}", block, { timeoutMs: Infinity });`);
    await hog.spoke;
    const source = `${KINDS[waiter]("files")} files.withLockSync("${file}", () => {}); console.log("in");`;
    expect(printed(source)).toBe("in");
  },
);

/** Resolves once `count` waiters show their tickets, which the kernel lists with the file's inode. */
async function lineOf(file, count) {
  const inode = run("stat", ["-c%i", file]).stdout.trim();
  const isTicket = (line) => line.includes("OFDLCK") && line.includes(`:${inode} `);
  while (readFileSync("/proc/locks", "utf8").split("\n").filter(isTicket).length < count) await pause(10);
}

test("waiters get the lock in order of arrival, and one that is stopped holds nobody up", async () => {
  const folder = scratch();
  const file = join(folder, "f");
  const held = await lock(file);
  const waiters = [];
  for (const [index, call] of ["updateJson", "updateJsonSync", "updateJson", "updateJsonSync"].entries()) {
    const update = `(order = []) => [...order, ${index}], { timeoutMs: Infinity, durability: "process" }`;
    waiters.push(start(`${KINDS.addon("files")} await files.${call}("${file}", ${update});`));
    await lineOf(join(folder, ".holdfast.f.lock"), index + 1);
  }
  waiters[2].child.kill("SIGSTOP");
  await held.release();
  await waiters[3].exited;
  waiters[2].child.kill("SIGCONT");
  await Promise.all(waiters.map(({ exited }) => exited));
  expect(JSON.parse(readFileSync(file, "utf8"))).toEqual([0, 1, 3, 2]);
});

test("flock(1) keeps us out", async () => {
  const folder = scratch();
  const holder = spawn("flock", [join(folder, ".holdfast.f.lock"), "-c", "echo held; cat"]);
  onTestFinished(() => void holder.stdin.end());
  await once(holder.stdout, "data");
  expect(await isLocked(join(folder, "f"))).toBe(true);
  const waiter = withLock(join(folder, "f"), () => "in");
  holder.stdin.end();
  expect(await waiter).toBe("in");
});

test.runIf(onPath("strace")).each(NAMES)("with no kernel lock (%s) a write works, and an update says so", (kind) => {
  const file = join(scratch(), "f");
  const source = `${KINDS[kind]("files")} files.writeAtomicSync("${file}", "1");
    console.log(await files.updateJson("${file}", () => 2).catch(({ code, errno }) => code + " " + errno));`;
  const tracing = ["-f", "--seccomp-bpf", "-o", "/dev/null", "-e", "trace=flock", "-e", "inject=flock:error=ENOSYS"];
  expect(run("strace", [...tracing, process.execPath, ...script(source)]).stdout).toBe("unsupported ENOLCK\n");
  expect(readFileSync(file, "utf8")).toBe("1");
});

/** Holds the lock of `f` with flock(1), until the returned function is called. */
async function heldByShell(folder, ...flags) {
  const holder = spawn("flock", [...flags, join(folder, ".holdfast.f.lock"), "-c", "echo held; cat"]);
  onTestFinished(() => void holder.stdin.end());
  await once(holder.stdout, "data");
  return () => holder.stdin.end();
}

test.each(NAMES)(
  "FILES-12: one who only looks at a lock (%s) is no holder, to a contender or to another look",
  async (kind) => {
    const folder = scratch();
    // A share of the lock is what `isLocked` has for an instant.
    const endLook = await heldByShell(folder, "--shared");
    const contender = start(`${KINDS[kind]("files")} console.log(await files.isLocked("${folder}/f"));
    process.exitCode = await files.withLock("${folder}/f", () => 0, { timeoutMs: 0 }).catch(() => 1);`);
    expect(String(await contender.spoke).trim()).toBe("false");
    await pause(100);
    endLook();
    expect(await contender.exited).toBe(0);
  },
);

test("without the addon, a Sync call goes ahead of its own thread's waiter", async () => {
  const folder = scratch();
  const letGo = await heldByShell(folder);
  const child = start(`${KINDS["no addon"]("files")}
    const add = (word) => (words = []) => [...words, word];
    const waiter = files.updateJson("${folder}/f", add("async"));
    await new Promise((resolve) => setTimeout(resolve, 300));
    console.log("blocking");
    files.updateJsonSync("${folder}/f", add("sync"));
    await waiter;`);
  await child.spoke;
  await pause(100);
  letGo();
  expect([await child.exited, JSON.parse(readFileSync(join(folder, "f"), "utf8"))]).toEqual([0, ["sync", "async"]]);
});
