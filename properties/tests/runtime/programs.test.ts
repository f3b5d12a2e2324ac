import { getEventListeners } from "node:events";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { runProgram, runProgramSync } from "../../../impl/sys/programs.js";
import { scratch } from "../support/index.js";

const shell = (script, more = {}) => ({ command: "sh", args: ["-c", script], ...more });
const said = ({ status, stdout, stderr }) => [status, String(Buffer.from(stdout)), String(Buffer.from(stderr))];

describe.each([runProgram, runProgramSync])("%o", (run) => {
  test("gives a program its input, folder and variables, and collects what it says", async () => {
    const cwd = realpathSync(scratch());
    const program = shell('cat; pwd; echo "$GIVEN${HOME-}" >&2; exit 3', {
      ...{ cwd, stdin: Buffer.from("é"), env: { GIVEN: "yes", HOME: null } },
    });
    expect(said(await run(program))).toEqual([3, `é${cwd}\n`, "yes\n"]);
  });

  test("lets a program print up to its limit, and no more", async () => {
    expect(said(await run(shell("printf 123", { outputLimit: 3 })))).toEqual([0, "123", ""]);
    expect(await run(shell("printf 1234", { outputLimit: 3 }))).toMatchObject({ errno: "ENOBUFS" });
  });

  test("tells a program that is missing, a log that is, and a program that outlasts its time", async () => {
    expect(await run({ command: join(scratch(), "none"), args: [] })).toMatchObject({ errno: "ENOENT" });
    expect(await run(shell("", { log: { path: join(scratch(), "none") } }))).toMatchObject({ errno: "ENOENT" });
    expect(await run(shell("exec sleep 60", { timeoutMs: 1 }))).toMatchObject({ errno: "ETIMEDOUT" });
  });
});

test("a program that ends leaves no timer and no listener", async () => {
  const timers = () => process.getActiveResourcesInfo().filter((name) => name === "Timeout").length;
  const [{ signal }, before] = [new AbortController(), timers()];
  await runProgram(shell("", { timeoutMs: 3_600_000 }), signal);
  expect(timers()).toBeLessThanOrEqual(before);
  expect(getEventListeners(signal, "abort")).toEqual([]);
});

test("an abort kills the program, and lets go of pipes that its children still hold", async () => {
  expect(await runProgram(shell("exec sleep 60"), AbortSignal.abort())).toMatchObject({ errno: "ECANCELED" });
  const spawn = vi.spyOn(process.getBuiltinModule("node:child_process"), "spawn");
  onTestFinished(() => spawn.mockRestore());
  const [note, controller] = [join(scratch(), "pid"), new AbortController()];
  const running = runProgram(shell('sleep 60 & echo $! > "$NOTE"; wait', { env: { NOTE: note } }), controller.signal);
  await expect.poll(() => existsSync(note) && readFileSync(note, "utf8"), { timeout: 20_000 }).toMatch(/\n/);
  const grandchild = Number(readFileSync(note, "utf8"));
  onTestFinished(() => void process.kill(grandchild));
  controller.abort();
  expect(await running).toMatchObject({ errno: "ECANCELED" });
  const child = spawn.mock.results[0].value;
  expect([child.killed, child.stdout.destroyed]).toEqual([true, true]);
});
