/** The calls of one actor's threads and children are run in every order. */
import { expect, test } from "vitest";
import { check, checkByCommand, node, python, verdictOf } from "./support.js";

const counter = (actor) => ({ setup: "printf 0 > n; : > other", actors: [actor], verify: "grep -qx 2 n" });

const threads = (body) => ({
  "a.py": `
import os, threading, time
mutex = threading.Lock()
def add():
    fd = os.open("n", os.O_RDWR)
    os.pwrite(fd, b"%d" % (int(os.pread(fd, 1, 0)) + 1), 0)
def work(second):
    ${body}
both = [threading.Thread(target=work, args=[second]) for second in (False, True)]
for thread in both: thread.start()
for thread in both: thread.join()
os.stat("n")`,
});

test.each([
  ["violation", "one looks around first", 'second and [os.stat("other") for _ in range(3)]; add()'],
  ["violation", "one sleeps first", "time.sleep(0.4 * second); add()"],
  [
    "violation",
    "one looks and sleeps in turn",
    'second or [(os.access("other", 0), time.sleep(0.05)) for _ in range(4)]; add()',
  ],
  ["violation", "the other does", 'second and [(os.stat("other"), time.sleep(0.05)) for _ in range(4)]; add()'],
  ["pass", "they hold a mutex", 'os.stat("other")\n    with mutex: add()'],
])("%s: two threads add, and %s", (verdict, _, body) => {
  expect(verdictOf(counter(python("a.py")), threads(body))).toBe(verdict);
});

test("a pass says so if a thread slept for too long to be waited for", () => {
  const { suite } = check({ ...counter(python("a.py")), patience: 0.1 }, threads("time.sleep(1.5 * second); add()"));
  expect(suite.notCovered).toContainEqual(expect.stringContaining("a thread that sleeps for more than 0.1 s"));
});

test("a heartbeat does not make the search endless", () => {
  const source = `
import os, threading, time
def beat():
    while True: os.utime("other"); time.sleep(0.25)
threading.Thread(target=beat, daemon=True).start()
os.mkdir("a")`;
  const { suite } = check({ ...counter(python("a.py")), verify: "[ -d a ]" }, { "a.py": source });
  expect(suite.counterexample).toBeNull();
  expect(suite.runs).toBeLessThan(20);
});

test("threads take a mutex in both orders", () => {
  const body =
    'os.stat("other")\n    with mutex: os.write(os.open("n", os.O_WRONLY | os.O_APPEND), b"ab"[second:second + 1])';
  expect(verdictOf({ ...counter(python("a.py")), verify: "grep -qx 0ab n" }, threads(body))).toBe("violation");
});

const pool = (last) => ({
  "a.mjs": `
import fs from "node:fs/promises";
const add = async (name) => {
  const file = await fs.open(name, "r+");
  const { buffer } = await file.read(Buffer.alloc(1), 0, 1, 0);
  await file.write(String(Number(buffer) + 1), 0);
  await file.close();
};
${last}`,
});

test("the calls of Node's thread pool race, and their trace replays", () => {
  const { status, replay } = checkByCommand(counter(node("a.mjs")), pool('await Promise.all([add("n"), add("./n")]);'));
  expect(status).toBe(1);
  expect(replay().status).toBe(1);
});

test("what follows a join does not race with what precedes it", () => {
  const source = pool('await Promise.all([add("n"), add("other")]); await add("n");');
  expect(verdictOf(counter(node("a.mjs")), source)).toBe("pass");
});

test("a shell's background jobs race", () => {
  const add = "{ read n < n; printf $((n + 1)) 1<> n; }";
  expect(verdictOf(counter(`${add} & ${add} & wait`))).toBe("violation");
  expect(verdictOf(counter(`${add} & wait; ${add} & wait`))).toBe("pass");
});

test("a thread that its process does not wait for may never write", () => {
  const source = `
import os, threading
threading.Thread(target=os.mkdir, args=["a"], daemon=True).start()
os.mkdir("b")
os._exit(0)`;
  expect(verdictOf({ actors: [python("a.py")], verify: "[ -d a ]" }, { "a.py": source })).toBe("violation");
});

test("the power can go when either thread is ahead, but never past a join that has not happened", () => {
  const save = (name) => `{ : > ${name}/f; sync ${name}; }`;
  const scenario = { setup: "mkdir data more mark", faults: ["power-cut"], verify: "[ ! -e mark/f ] || [ -e data/f ]" };
  expect(verdictOf({ ...scenario, actors: [`${save("data")} & ${save("mark")} & wait`] })).toBe("violation");
  expect(verdictOf({ ...scenario, actors: [`${save("data")} & ${save("more")} & wait; ${save("mark")}`] })).toBe(
    "pass",
  );
});
