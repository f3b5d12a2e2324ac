/** Signals, the errors that each call can give, and whether the store works after a crash. */
import { expect, test } from "vitest";
import { check, checkByCommand, node, noting, python, seenIn } from "./support.js";

const idsOf = (scenario, files) => {
  const { suite } = check(scenario, files);
  expect(suite.doubts).toEqual([]);
  return suite.findings.map(({ id }) => id);
};

test.each(["INT", "TERM"])("a handler for SIG%s runs, its calls are steps, and the trace replays", (signal) => {
  const actor = `trap 'rm -f f; exit 0' ${signal}; echo new > t; mv t f`;
  const { suite, rows, replay } = checkByCommand({
    setup: "echo old > f",
    actors: [actor],
    faults: ["kill", "signal"],
  });
  expect(suite.conditions).toEqual({ alone: "pass", kill: "pass", signal: "violation" });
  expect(rows).toEqual(expect.arrayContaining([expect.stringContaining(`then SIG${signal} arrives`), "A: unlink f"]));
  expect(suite.counterexample.culprit.advice).toMatch(
    new RegExp(`removes .f., since SIG${signal} has arrived .*: let a handler`),
  );
  expect(replay().status).toBe(1);
});

test("a handler that exits 0 has not acknowledged the work", () => {
  const actor = "trap 'exit 0' INT TERM; echo new > t; mv t f";
  expect(idsOf({ setup: "echo old > f", actors: [actor], faults: ["signal"] })).toEqual([]);
});

test("a signal reaches every process of a pipeline", () => {
  expect(idsOf({ setup: "echo old > f", actors: ["cat f | tr o n > t && mv t f"], faults: ["signal"] })).toEqual([]);
});

test("Node's handlers run too", () => {
  const source = `
import fs from "node:fs";
process.on("SIGTERM", () => { fs.rmSync("f"); process.exit(1); });
await fs.promises.stat("f");
await new Promise(setImmediate);
fs.writeFileSync("g", "");`;
  const scenario = { setup: ": > f", actors: [node("a.mjs")], faults: ["signal"], verify: "[ -e f ]" };
  expect(idsOf(scenario, { "a.mjs": source })).toEqual(["signal:verify"]);
});

test("each call fails with the errors that it can give", () => {
  const source = `
import errno, os
def attempt(name, call):
    try: return call()
    except OSError as error: print(name, errno.errorcode[error.errno], end="", flush=True); os._exit(1)
fd = attempt("open", lambda: os.open("f", os.O_WRONLY))
attempt("fstat", lambda: os.fstat(fd))
attempt("write", lambda: os.write(fd, b"ab"[:os.write(fd, b"ab") % 2]))
attempt("rename", lambda: os.rename("f", "g"))`;
  const verify = noting(`cut -d'"' -f6 "$HOLDFAST_RESULTS" | tr -d '\\n'; [ "$(cat f)" = a ] && printf ' after half'`);
  const { folder } = check({ setup: ": > f", actors: [python("a.py")], faults: ["error"], verify }, { "a.py": source });
  const each = (call, errors) => errors.split(",").map((error) => `${call} ${error}`);
  expect(seenIn(folder)).toEqual([
    ...each("fstat", "EIO"),
    ...each("open", "EACCES,EIO,EMFILE"),
    ...each("rename", "EACCES,EBUSY,EIO,ENOSPC,EPERM,EXDEV"),
    ...each("write", "EIO,ENOSPC,ENOSPC after half"),
  ]);
});

test("a full disk reaches Node's caller, though libuv hides the first error after a short write", () => {
  const source = `try { fs.appendFileSync("f", "ab"); } catch (error) { console.log(error.code); }`;
  const verify = noting(`grep -q ENOSPC "$HOLDFAST_RESULTS" && printf 'full after "%s"' "$(cat f)"`);
  const actors = [`${process.execPath} -e '${source}'`];
  expect(seenIn(check({ setup: ": > f", actors, faults: ["error"], verify }).folder)).toContain('full after "a"');
});

test("a fallback that only one errno reaches is checked", () => {
  const source = `
import errno, os
os.write(os.open("t", os.O_CREAT | os.O_WRONLY), b"new")
try: os.rename("t", "f")
except OSError as error:
    if error.errno == errno.EPERM: os.unlink("f")
    raise`;
  const scenario = { setup: "echo old > f", actors: [python("a.py")], faults: ["error"], verify: "[ -e f ]" };
  expect(idsOf(scenario, { "a.py": source })).toEqual(["error:verify"]);
});

const locking = (take, fields) => ({
  setup: "echo old > f",
  actors: [`${take}; echo new > t; mv t f; rm -r lock`],
  faults: ["kill"],
  verify: "grep -q . f",
  ...fields,
});
const refusing = "mkdir lock || exit 1";
const clearingIf = (stale) => `if [ -e lock ] && ${stale}; then rm -r lock; fi`;
const BY_AGE = clearingIf('[ -n "$(find lock -prune -mmin +10)" ]');
const BY_CONTENT = clearingIf("[ $(($(date +%s) - $(cat lock))) -gt 600 ]");

test("a lock that a crash leaves for ever makes the store unusable, and the trace replays", () => {
  const { suite, rows, replay } = checkByCommand(locking(refusing));
  expect(suite).toMatchObject({ violated: "progress", findings: [{ id: "kill:unusable" }] });
  expect(suite.counterexample.detail).toMatch(/an hour after the crash, actor A still fails.*File exists/);
  expect([rows.at(-1), replay().status]).toEqual(["Z: exits 1", 1]);
});

test.each([
  [["kill:unusable"], "is waited for", locking("until mkdir lock; do sleep 0.05; done", { timeout: 1 })],
  [["power-cut:unusable"], "outlasts a power cut", locking(refusing, { faults: ["power-cut"], verify: "true" })],
  [["kill:unusable"], "makes recover fail", locking("mkdir -p lock", { recover: "[ ! -e lock ]" })],
  [
    ["kill:unusable"],
    "fails a recover that shows the state",
    locking("mkdir -p lock", { recover: "[ ! -e lock ] && cat f", verify: undefined }),
  ],
  [[], "goes stale by its age", locking(`${BY_AGE}; ${refusing}`)],
  [[], "goes stale by the time that it holds", locking(`${BY_CONTENT}; date +%s > new; ln new lock || exit 1; rm new`)],
  [[], "recover removes", locking(refusing, { recover: "rm -rf lock" })],
  [
    [],
    "recover removes once it is stale",
    locking(refusing, { recover: `${BY_AGE}; [ ! -e lock ] && cat f`, verify: undefined }),
  ],
])("%j: a lock that %s", (ids, _, scenario) => {
  expect(idsOf(scenario)).toEqual(ids);
});

test("one that a leftover lock keeps from its only run is told apart from one whose work is done", () => {
  const actor = "mkdir lock || exit 1; mv a b; status=$?; rmdir lock; exit $status";
  expect(idsOf({ setup: ": > a", actors: [actor], faults: ["kill"] })).toEqual(["kill:unusable"]);
  expect(
    idsOf({ setup: ": > a", actors: [": > t$$; mv a b && rm t$$ || { rm t$$; false; }"], faults: ["kill"] }),
  ).toEqual([]);
});

test("an actor that can run only once says nothing by failing again, and the report names it", () => {
  const { status, suite } = check({ setup: ": > a", actors: ["mv a b"], faults: ["kill"] });
  expect(status).toBe(0);
  expect(suite.notCovered).toContainEqual(expect.stringContaining("whether actor A can run again after a crash"));
  expect(suite.notCovered).toContainEqual(expect.stringContaining("cannot inject: clock"));
});
