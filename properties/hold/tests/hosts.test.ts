/** Hold inside other people's programs. */
import childProcess from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { begin, clear, list, resume, screenEntry, set, show } from "../../../impl/hold/index.js";
import { scratch } from "../../tests/support/index.js";
import { HELD, markOf, newRepo, shellScript } from "./repositories.js";

const CALL = { id: "t1", name: "bash" };
const commandOf = (body) => ({ command: shellScript(join(scratch(), "control"), body) });
const harness = (control) => ({ step: () => ({ calls: [CALL], answered: [] }), run() {}, commit() {}, control });

afterEach(() => void vi.useRealTimers().restoreAllMocks());

test("no asynchronous call blocks the event loop on git or on a control", async () => {
  const repo = newRepo();
  const [blocking, started] = [vi.spyOn(childProcess, "spawnSync"), vi.spyOn(childProcess, "spawn")];
  const control = commandOf(`echo '{"verdict":"hold","reason":"why"}'`);
  await set(repo, "b", markOf("t1"));
  await begin(repo, "a", harness(control));
  await screenEntry(repo, "a", CALL, { control });
  await resume(repo, "a", harness());
  await Promise.all([show(repo, "b"), list(repo), clear(repo, "b", "t1")]);
  expect(started.mock.calls.map(([command]) => command)).toEqual(expect.arrayContaining(["git", control.command]));
  expect(blocking).not.toHaveBeenCalled();
});

test("under fake timers, the wait for another git's lock ends", async () => {
  const repo = newRepo();
  vi.useFakeTimers();
  await set(repo, "a", markOf("t1"));
  writeFileSync(join(repo, HELD, "a.lock"), "");
  await expect(clear(repo, "a", "t1")).rejects.toMatchObject({ code: "busy" });
});

test("under fake timers, a control runs out of time", async () => {
  const [repo, control] = [newRepo(), { ...commandOf("exec sleep 5"), timeoutMs: 50 }];
  vi.useFakeTimers();
  expect((await begin(repo, "a", harness(control))).reason).toContain("ran out of time");
});
