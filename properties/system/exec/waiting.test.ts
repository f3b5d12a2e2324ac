/** Waiting may postpone a schedule, and never drops it. */
import { expect, test } from "vitest";
import { check, checkByCommand, python, verdictOf } from "./support.js";

const ADD = "read n < n; echo $((n + 1)) > t$$; mv t$$ n";
const counter = (actors, fields) => ({
  setup: "echo 0 > n; : > lock",
  actors,
  verify: "grep -qx 2 n",
  patience: 0.3,
  ...fields,
});

test.each([
  ["looks forty times", `i=0; while [ $((i += 1)) -le 40 ]; do [ -e stop ]; done; ${ADD}`],
  ["looks and sleeps", `for i in 1 2 3 4; do [ -e stop ]; sleep 0.01; done; ${ADD}`],
])("an actor that %s before it races is still raced", (_, late) => {
  expect(verdictOf(counter([late, late], { patience: 3 }))).toBe("violation");
});

test("a waiter that gives up and goes on without the lock is caught", () => {
  const add = `for i in 1 2 3 4 5; do mkdir held 2>/dev/null && break; sleep 0.5; done; ${ADD}; rmdir held`;
  const { status, rows, replay } = checkByCommand(counter([add, add], { patience: 3 }));
  expect(status).toBe(1);
  expect(rows).toContainEqual(expect.stringContaining("keeps trying to mkdir held, until it stops waiting"));
  expect(replay().status).toBe(1);
});

test("so is one whose wait for a lock has a deadline", () => {
  const add = (flags) => `exec 9<lock; flock ${flags} 9; ${ADD}`;
  expect(verdictOf(counter([add("-w 0.2"), add("-w 0.2")], { patience: 3 }))).toBe("violation");
  expect(verdictOf(counter([add(""), add("")]))).toBe("pass");
});

test("a waiter that does not give up in time passes, and the report says where it waited", () => {
  const add = `until mkdir held 2>/dev/null; do :; done; read n < n; echo $((n + 1)) > n; rmdir held`;
  const { status, suite } = check(counter([add, add]));
  expect(status).toBe(0);
  expect(suite.notCovered).toContainEqual(
    expect.stringMatching(/after more than 0.3 s, where .* waits at "mkdir held"/),
  );
});

test("a waiter that outwaits a named holder is still let give up on a lock file that is empty", () => {
  const wait = `read who < lock || [ $((i += 1)) -lt 6 ] || exit 1`;
  const hold = `until mkdir held 2>/dev/null; do ${wait}; done; echo > lock; rmdir held`;
  expect(verdictOf(counter([hold, hold], { verify: `! grep -q '"exit":1' "$HOLDFAST_RESULTS"` }))).toBe("violation");
});

test("only one round of a refused poll is raced, and a race inside that round is found", () => {
  const add = (look) => `until mkdir held 2>/dev/null; do ${look}; done; read n < n; echo $((n + 1)) > n; rmdir held`;
  const patient = add("[ -e held ]; [ -d held ]; [ -w held ]");
  const { status, suite } = check(counter([patient, patient]));
  expect(status).toBe(0);
  expect(suite.runs).toBeLessThan(16);
  const hasty = add("[ -e held ] && ! [ -d held ] && echo 9 > n");
  expect(verdictOf(counter([hasty, hasty]))).toBe("violation");
});

test("a pass says so if a waiter was let give up at one moment only", () => {
  const add = `i=0; until mkdir held 2>/dev/null; do [ $((i += 1)) -lt 5 ] || exit 1; done; rmdir held`;
  const { suite } = check(counter([`${add}; ${add}`, add], { verify: "true" }));
  expect(suite.notCovered).toContainEqual(expect.stringContaining("other moments at which a waiter could give up"));
});

test("a loop that takes a lock each time round is waiting too", () => {
  const source = `
import fcntl, os, time
fd = os.open("lock", os.O_RDWR)
while True:
    fcntl.lockf(fd, fcntl.LOCK_SH, 1, 0)
    try:
        fcntl.lockf(fd, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, 1)
        break
    except OSError:
        fcntl.lockf(fd, fcntl.LOCK_UN, 1, 0)
        time.sleep(0.001)
n = os.open("n", os.O_RDWR)
os.pwrite(n, b"%d" % (int(os.pread(n, 1, 0)) + 1), 0)`;
  const { status, suite } = check(counter([python("a.py"), python("a.py")]), { "a.py": source });
  expect(status).toBe(0);
  expect(suite.runs).toBeLessThan(20);
});
