/** Which of git's lock files a change removes, and which it waits for. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { set, setSync, showSync } from "../../../impl/hold/index.js";
import { placeOf } from "../../../impl/hold/layout.js";
import * as writing from "../../../impl/hold/write.js";
import { perform } from "../../../impl/sys/perform.js";
import { busyRepo, driveReal, JOURNAL } from "./recovering.js";
import { failure, gitLocksIn, HELD, markOf, newRepo, plainSet, REAL_GIT } from "./repositories.js";

const journal = (to, said) => `${JSON.stringify({ version: 1, ref: `${HELD}/a`, to })}\n${said}`;
const OURS = "1".repeat(40);
const [STARTED, PREPARED] = ["start: ok\n", "start: ok\nprepare: ok\n"];
const [REF_LOCK, PACKED_LOCK] = [`${HELD}/a.lock`, "packed-refs.lock"];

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
  ["with a set prepared", journal(OURS, PREPARED), { [REF_LOCK]: `${OURS}\n` }, []],
  ["as it wrote a value", journal(OURS, STARTED), { [REF_LOCK]: "111", [PACKED_LOCK]: "" }, [PACKED_LOCK]],
  ["in a power cut that zeroed its value", journal(OURS, STARTED), { [REF_LOCK]: "\0".repeat(40) }, []],
  ["with a clear prepared", journal(null, PREPARED), { [REF_LOCK]: "", [PACKED_LOCK]: "", "packed-refs.new": "#" }, []],
  ["after a hook's own fatal message", journal(null, `${STARTED}fatal: no tag\nprepare: ok\n`), { [REF_LOCK]: "" }, []],
  ["inside a talkative hook", journal(null, STARTED + "x".repeat(200_000)), { [REF_LOCK]: "", [PACKED_LOCK]: "" }, []],
  ["after it had deleted", journal(null, PREPARED), { [PACKED_LOCK]: "" }, []],
  ["before another took the ref", journal(null, PREPARED), { [REF_LOCK]: "222", [PACKED_LOCK]: "" }, [REF_LOCK]],
])("HOLD-7: after our git died %s, a change for another agent removes just its locks", (_, record, locks, left) => {
  const repo = newRepo();
  plainSet(repo, "a", markOf("t1"));
  for (const [name, content] of Object.entries({ ...locks, [JOURNAL]: record }))
    writeFileSync(join(repo, name), content);
  driveReal(writing.set(placeOf(repo, "b"), markOf("t2")));
  expect(gitLocksIn(repo)).toEqual(left);
});

describe("HOLD-8: another git's lock", () => {
  test.each([
    ["no journal", "", `${HELD}/a.lock`, ""],
    ["a torn journal", '{"version":1,"re', "packed-refs.lock", ""],
    ["a git that never began", journal(null, ""), `${HELD}/a.lock`, ""],
    ["a git that committed", journal(null, "start: ok\nprepare: ok\ncommit: ok\n"), "packed-refs.lock", ""],
    ["a git that gave up", journal(null, "start: ok\nfatal: prepare: cannot lock ref\n"), `${HELD}/a.lock`, ""],
    [
      "a git that committed after a talkative hook",
      journal(null, `${PREPARED.padEnd(65_530 - journal(null, "").length)}commit: ok\n`),
      PACKED_LOCK,
      "",
    ],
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

test("the journal of a later release is neither acted on nor erased", () => {
  const repo = newRepo();
  writeFileSync(join(repo, JOURNAL), '{"version":2}\n');
  expect(failure(() => setSync(repo, "a", markOf("t1"))).code).toBe("unsupported");
  expect(readFileSync(join(repo, JOURNAL), "utf8")).toBe('{"version":2}\n');
});
