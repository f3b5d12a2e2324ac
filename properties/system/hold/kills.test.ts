/** The steps inside git, which the checker leaves out: real kills of a real git. */
import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { clearSync, resumeSync, setSync, showSync } from "../../../impl/hold/index.js";
import { placeOf } from "../../../impl/hold/layout.js";
import * as writing from "../../../impl/hold/write.js";
import { BRANCH_LOCK, busyRepo, driveReal, JOURNAL } from "../../hold/tests/recovering.js";
import { expectSound, failure, gitLocksIn, HELD, markOf, newRepo, shellScript } from "../../hold/tests/repositories.js";
import { run, scratch, start } from "../../tests/support/index.js";

/** Whatever opens or changes a file. A kill before any other call leaves the same files as one of these. */
const FILE_OPERATIONS = "/^(open|creat|mkdir|write|f(data)?sync|link|rename|unlink|rmdir|f?chmod|utime|exit_group)";

describe.skipIf(run("strace", ["-o", "/dev/null", "true"]).status !== 0)("a kill before each file operation", () => {
  const setting = (place) => writing.set(place, markOf("t2"));

  test.each([
    ["hash-object", "set", setting, ["t1"], []],
    ["update-ref", "set", setting, ["t1", "t2"], [`${HELD}/a.lock`]],
    [
      "update-ref",
      "clear",
      (place) => writing.clear(place, "t1"),
      ["t1", "absent"],
      [`${HELD}/a.lock`, "packed-refs.lock", "packed-refs.new"],
    ],
  ])(
    "H1, H2: of git %s in a %s leaves a sound repository that blocks nobody",
    (command, _, operation, states, locks) => {
      const template = busyRepo();
      const folder = scratch();
      const [repo, trace] = [join(folder, "repo.git"), join(folder, "trace")];
      const attempt = (...options) => {
        rmSync(repo, { recursive: true, force: true });
        cpSync(template, repo, { recursive: true });
        return driveReal(operation(placeOf(repo, "a")), {
          command,
          strace: ["-o", trace, "-e", `trace=${FILE_OPERATIONS}`, ...options],
        });
      };
      expect(attempt()).not.toBe("killed");
      const calls = readFileSync(trace, "utf8").match(/^\w+(?=\()/gm);

      const seen = { states: new Set(), locks: new Set() };
      for (const [index, name] of calls.entries()) {
        const nth = calls.slice(0, index + 1).filter((other) => other === name).length;
        const where = `before ${name} number ${nth}`;
        expect(attempt("-e", `inject=${name}:signal=KILL:when=${nth}`), where).toBe("killed");
        for (const lock of gitLocksIn(repo)) seen.locks.add(lock);
        const { state, mark } = showSync(repo, "a");
        seen.states.add(mark?.tool_use_id ?? state);
        expectSound(repo);

        expect(driveReal(writing.clear(placeOf(repo, "b"), "b1")).cleared, where).toBe(true);
        expect(gitLocksIn(repo), where).toEqual([BRANCH_LOCK]);
        expect(driveReal(writing.set(placeOf(repo, "a"), markOf("t2"))), where).toEqual(showSync(repo, "a"));
      }
      expect(seen).toEqual({ states: new Set(states), locks: new Set([BRANCH_LOCK, ...locks]) });
    },
  );
});

/** Runs `body` once, inside the next git whose transaction reaches `state`. */
const when = (state, repo, body) =>
  shellScript(join(repo, "hooks/reference-transaction"), `[ "$1" = ${state} ] || exit 0\nrm "$0"\n${body}`);

test.each([
  ["prepared", "git-failed", "t1"],
  ["committed", "unconfirmed", "t2"],
])("a git that is killed alone once %s is cleaned up after at once, and gives %s", (state, code, call) => {
  const repo = busyRepo();
  when(state, repo, "echo 'fatal: from the hook'; kill -KILL $PPID");
  expect(failure(() => setSync(repo, "a", markOf("t2")))).toMatchObject({ code });
  expect([showSync(repo, "a").mark, gitLocksIn(repo)]).toEqual([markOf(call), [BRANCH_LOCK]]);
});

test("a git that outlives us keeps our lock, and so keeps its own", async () => {
  const repo = busyRepo();
  when("prepared", repo, "touch waiting; while [ -e waiting ]; do sleep 0.05; done");
  const { child, exited } = start(`import { setSync } from "holdfast/hold";
    setSync(${JSON.stringify(repo)}, "a", ${JSON.stringify(markOf("t2"))});`);
  await vi.waitFor(() => expect(existsSync(join(repo, "waiting"))).toBe(true), 60_000);
  child.kill("SIGKILL");
  await exited;

  expect(failure(() => clearSync(repo, "b", "b1", { timeoutMs: 50 }))).toMatchObject({
    code: "busy",
    path: join(repo, JOURNAL),
  });
  expect(gitLocksIn(repo)).toContain(`${HELD}/a.lock`);
  rmSync(join(repo, "waiting"));
  expect(clearSync(repo, "a", "t2").cleared).toBe(true);
  expectSound(repo);
});

test("a driver that is killed inside a tool frees the lease, and its call is answered unknown", async () => {
  const repo = newRepo();
  const step = { calls: ["t1", "t2"].map((id) => ({ id, name: "bash" })), answered: [] };
  setSync(repo, "a", markOf("t1"));
  const { child, spoke, exited } = start(`import { resume } from "holdfast/hold";
    await resume(${JSON.stringify(repo)}, "a", {
      step: () => (${JSON.stringify(step)}),
      run: () => (console.log("running"), new Promise((done) => setTimeout(done, 600_000))),
      commit() {},
    });`);
  await spoke;
  const harness = { step: () => step, run: vi.fn(), commit: vi.fn() };
  expect(resumeSync(repo, "a", harness)).toEqual({ outcome: "leased" });
  child.kill("SIGKILL");
  await exited;
  expect(resumeSync(repo, "a", harness).outcome).toBe("crashed");
  expect(harness.commit.mock.calls.map(([, { kind }]) => kind)).toEqual(["unknown", "unknown"]);
  expect(harness.run).not.toHaveBeenCalled();
});
