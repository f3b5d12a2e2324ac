/** The steps inside git, which the checker leaves out: real kills of a real git. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { clearSync, set, setSync, showSync } from "../../../impl/hold/index.js";
import { placeOf } from "../../../impl/hold/layout.js";
import * as writing from "../../../impl/hold/write.js";
import { perform } from "../../../impl/sys/perform.js";
import { tamper } from "../../tamper.js";
import { run, scratch, start } from "../../tests/support/index.js";
import {
  expectSound,
  failure,
  git,
  gitLocksIn,
  HELD,
  markOf,
  newRepo,
  plainSet,
  REAL_GIT,
  shellScript,
} from "./repositories.js";

const JOURNAL = ".holdfast.hold.lock";
const BRANCH_LOCK = "refs/heads/main.lock";
/** Whatever opens or changes a file. A kill before any other call leaves the same files as one of these. */
const FILE_OPERATIONS = "/^(open|creat|mkdir|write|f(data)?sync|link|rename|unlink|rmdir|f?chmod|utime|exit_group)";

/**
 * Runs an operation for real, but without its pauses. With `strace`, the git that runs `command` is traced, and if
 * that kills it, the operation dies with it.
 */
function driveReal(op, { command, strace } = {}) {
  const open = new Set();
  for (let state = op.next(), reply; ; state = op.next(reply)) {
    if (state.done) return state.value;
    let call = state.value;
    const traced = call.name === "run" && call.program.args.includes(command);
    if (traced)
      call = {
        ...call,
        program: { ...call.program, command: "strace", args: [...strace, REAL_GIT, ...call.program.args] },
      };
    reply = call.name === "sleep" ? undefined : perform(call, { durable: true, timeoutMs: 0 });
    if (call.name === "open" && typeof reply === "number") open.add(reply);
    if (call.name === "close") open.delete(call.fd);
    if (!traced || reply.status !== null) continue;
    for (const fd of open) closeSync(fd);
    return "killed";
  }
}

/** Agent `a` is held at t1, over a packed t0. Agent `b` is held too, and someone has a branch locked. */
function busyRepo() {
  const repo = newRepo();
  plainSet(repo, "a", markOf("t0"));
  plainSet(repo, "b", markOf("b1"));
  git(repo, ["pack-refs", "--all"]);
  setSync(repo, "a", markOf("t1"));
  writeFileSync(join(repo, BRANCH_LOCK), "");
  return repo;
}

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

/** A live git that has taken the locks for `change`. Calling the result makes it commit. */
async function preparedGit(repo, change) {
  const child = spawn(REAL_GIT, ["-C", repo, "update-ref", "--stdin"]);
  onTestFinished(() => void child.kill("SIGKILL"));
  let said = "";
  child.stdout.on("data", (chunk) => (said += chunk));
  child.stdin.write(`start\n${change}\nprepare\n`);
  await vi.waitFor(() => expect(said).toContain("prepare: ok"), 60_000);
  return async () => {
    child.stdin.end("commit\n");
    expect(await once(child, "exit")).toEqual([0, null]);
  };
}

test.each([
  ["prepared", "git-failed", "t1"],
  ["committed", "unconfirmed", "t2"],
])("a git that is killed alone once %s is cleaned up after at once, and gives %s", (state, code, call) => {
  const repo = busyRepo();
  when(state, repo, "kill -KILL $PPID");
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

describe("HOLD-8: another git's lock", () => {
  const journal = (to, said) => `${JSON.stringify({ version: 1, ref: `${HELD}/a`, to })}\n${said}`;
  const OURS = "1".repeat(40);

  test.each([
    ["no journal", "", `${HELD}/a.lock`, ""],
    ["a torn journal", '{"version":1,"re', "packed-refs.lock", ""],
    ["a git that never began", journal(null, ""), `${HELD}/a.lock`, ""],
    ["a git that committed", journal(null, "start: ok\nprepare: ok\ncommit: ok\n"), "packed-refs.lock", ""],
    ["a git that gave up", journal(null, "start: ok\nfatal: prepare: cannot lock ref\n"), `${HELD}/a.lock`, ""],
    ["a set, which takes no such lock", journal(OURS, "start: ok\nprepare: ok\n"), "packed-refs.lock", ""],
    ["a clear that never reached it", journal(null, "start: ok\n"), "packed-refs.lock", ""],
    ["a set of another value", journal(OURS, "start: ok\n"), `${HELD}/a.lock`, `${"2".repeat(40)}\n`],
    ["a set that had filled its own", journal(OURS, "start: ok\nprepare: ok\n"), `${HELD}/a.lock`, ""],
    ["a clear, whose lock is empty", journal(null, "start: ok\nprepare: ok\n"), "packed-refs.lock", "content"],
  ])("is named and left, beside %s", (_, record, lock, content) => {
    const repo = newRepo();
    plainSet(repo, "a", markOf("t1"));
    writeFileSync(join(repo, JOURNAL), record);
    writeFileSync(join(repo, lock), content);
    const error = failure(() => driveReal(writing.clear(placeOf(repo, "a"), "t1")));
    expect(error).toMatchObject({ code: "busy", path: join(repo, lock), message: expect.stringContaining(lock) });
    expect(gitLocksIn(repo)).toEqual([lock]);
  });

  test("is not taken for ours if its git finishes while recovery watches", async () => {
    const repo = busyRepo();
    writeFileSync(join(repo, JOURNAL), journal(null, "start: ok\nprepare: ok\n"));
    const commit = await preparedGit(repo, `delete ${HELD}/b`);
    const op = writing.set(placeOf(repo, "a"), markOf("t2"));
    const made = [];
    for (let state = op.next(); !state.done;) {
      made.push(state.value.name);
      state = op.next(
        state.value.name === "sleep" ? await commit() : perform(state.value, { durable: true, timeoutMs: 0 }),
      );
    }
    expect([made.includes("sleep"), made.includes("unlink")]).toEqual([true, false]);
    expect(showSync(repo, "b").state).toBe("absent");
  });

  test("is waited for", async () => {
    const repo = busyRepo();
    const commit = await preparedGit(repo, `delete ${HELD}/a`);
    await Promise.all([set(repo, "a", markOf("t2")), new Promise((wake) => setTimeout(wake, 100)).then(commit)]);
    expect(showSync(repo, "a").mark).toEqual(markOf("t2"));
  });
});

// A real power cut on btrfs once kept the second removal without the first, which left every clear blocked.
test("HOLD-7: the removal of packed-refs.lock is on the disk before the ref's lock, its evidence, is removed", () => {
  const repo = busyRepo();
  writeFileSync(join(repo, JOURNAL), `{"version":1,"ref":"${HELD}/b","to":null}\nstart: ok\n`);
  for (const lock of ["packed-refs.lock", `${HELD}/b.lock`]) writeFileSync(join(repo, lock), "");
  const steps = [];
  const noting = (call, pathOf) => {
    if (call.name === "unlink" || call.name === "fsync")
      steps.push(`${call.name} ${basename(call.path ?? pathOf(call.fd))}`);
  };
  driveReal(tamper(writing.clear(placeOf(repo, "a"), "t1"), noting));
  expect(steps.slice(0, 3)).toEqual(["unlink packed-refs.lock", "fsync repo.git", "unlink b.lock"]);
});

test("the journal of a later release is neither acted on nor erased", () => {
  const repo = newRepo();
  writeFileSync(join(repo, JOURNAL), '{"version":2}\n');
  expect(failure(() => setSync(repo, "a", markOf("t1"))).code).toBe("unsupported");
  expect(readFileSync(join(repo, JOURNAL), "utf8")).toBe('{"version":2}\n');
});
