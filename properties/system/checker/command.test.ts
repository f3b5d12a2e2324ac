import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { escapeXml } from "../../../fuzz/report/junit.js";
import { HOLDFAST_CHECK, holdfastCheck, ROOT, run, scratch } from "../../tests/support/index.js";

test("search alone finds M1, M2, M5 and M6 in the original, in at most 25 steps, and each replays in a new shell", () => {
  const { status, json } = holdfastCheck([
    "mailbox",
    "--variant",
    "original",
    "--json",
    "--traces",
    join(scratch(), "it's here"),
  ]);
  const { catches } = json.suites[0];
  expect(status).toBe(0);
  expect(catches.map(({ finding }) => finding.slice(0, 2))).toEqual(["M1", "M2", "M5", "M6"]);
  for (const { counterexample } of catches) {
    expect(counterexample.steps).toBeLessThanOrEqual(25);
    const again = run("sh", ["-c", `umask 077; ${counterexample.replay} --json`], { cwd: "/" });
    expect(again.status).toBe(1);
    // A line's path begins at the working folder.
    const unplaced = (one) => JSON.stringify(one).replace(/"source":"[^"]*\/(impl|properties)\//g, "$1/");
    expect(unplaced(again.json.suites[0].counterexample)).toBe(unplaced(counterexample));
  }
});

function savedTrace() {
  const cwd = scratch();
  holdfastCheck(["files", "--variant", "no-folder-sync"], { cwd });
  const [name] = fs.readdirSync(join(cwd, "holdfast-traces"));
  return join(cwd, "holdfast-traces", name);
}

test("a failure names the invariant, what the power cut lost, the files left and the replay, in JUnit too", () => {
  const junit = join(scratch(), "out/report.xml");
  const { status, stdout } = holdfastCheck(["--replay", savedTrace(), "--junit", junit]);
  expect(status).toBe(1);
  for (const part of [
    "FILES-2 is violated: An acknowledged write",
    "POWER CUT",
    "lost: rename",
    "Files left:",
    "Replay: ",
  ]) {
    expect(stdout).toContain(part);
  }
  const reader =
    "import sys, xml.dom.minidom as m; print(m.parse(sys.argv[1]).getElementsByTagName('failure')[0].getAttribute('message'))";
  expect(run("python3", ["-c", reader, junit]).stdout).toBe("FILES-2 is violated\n");
  expect(escapeXml('<a b="\x1b\ud800">&')).toBe("&#60;a b=&#34;\\u001b\ufffd&#34;&#62;&#38;");
});

test("a trace that no longer fits the code is an error, never a pass, and one resaved by an editor still fits", () => {
  const path = savedTrace();
  const text = fs.readFileSync(path, "utf8");
  const replayed = (content) => {
    fs.writeFileSync(path, content);
    const { status, json } = holdfastCheck(["--replay", path, "--json"]);
    return `${status} ${json.error ?? json.verdict}`;
  };
  const edited = (changes) => JSON.stringify({ ...JSON.parse(text), ...changes });
  expect(replayed(`\ufeff${text.replaceAll("\n", "\r\n")}`)).toBe("1 violation");
  expect(replayed(edited({ variant: undefined }))).toMatch(/^2 the trace no longer fits the code: its line \d+/);
  expect(replayed(edited({ scenario: { start: "present" } }))).toMatch(/^2 .*scenario\.actors/);
  expect(replayed(text.slice(0, 50))).toMatch(/^2 .*line \d+, column \d+/);
});

test.each([
  [["nonesuch"]],
  [["--runs", "many"]],
  [["--shard", "3/2"]],
  [["--replay", "absent.json"]],
  [["files", "--variant", "nonesuch"]],
])("%j is bad usage", (args) => {
  const { status, json } = holdfastCheck([...args, "--json"]);
  expect({ status, error: typeof json.error }).toEqual({ status: 2, error: "string" });
});

test("a spent budget exits 3", () => {
  const { status, json } = holdfastCheck(["mailbox", "--exhaustive", "--time", "0", "--json"]);
  expect({ status, verdict: json.verdict }).toEqual({ status: 3, verdict: "inconclusive" });
});

test("a counterexample is reported without waiting for another worker's long race", () => {
  const cwd = scratch();
  const suite = `
    import files from ${JSON.stringify(join(ROOT, "dist/properties/files/suite.js"))};
    const starts = { present: { ...files.starts.neighbours, faults: ["error", "power-cut"] } };
    const long = { start: "present", actors: [["writeAtomic"], ["writeAtomic"], ["writeAtomic"]], faults: 2, kinds: ["error"] };
    const short = { start: "present", actors: [["writeAtomic"]], faults: 1, kinds: ["power-cut"] };
    export default { ...files, starts, platforms: {}, perform: files.variants["no-folder-sync"].perform, races: [long, short] };`;
  fs.writeFileSync(join(cwd, "suite.mjs"), suite);
  const { status, json } = holdfastCheck(["./suite.mjs", "--exhaustive", "--workers", "2", "--json"], { cwd });
  expect(status).toBe(1);
  expect(json.suites[0].races).toMatchObject([{ kinds: ["power-cut"], complete: false }]);
});

test("an interrupt leaves no scratch folder", async () => {
  const HOLDFAST_SCRATCH = scratch();
  const child = spawn(process.execPath, [HOLDFAST_CHECK, "files", "--time", "60"], {
    env: { ...process.env, HOLDFAST_SCRATCH },
  });
  await vi.waitFor(
    () => expect(fs.readdirSync(HOLDFAST_SCRATCH, { recursive: true }).length).toBeGreaterThan(2),
    60_000,
  );
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([130, null]);
  expect(fs.readdirSync(HOLDFAST_SCRATCH)).toEqual([]);
});

test("a large race is spread over threads, which visit all of its states and print nothing into the JSON", () => {
  const suite = `export default {
    spec: { name: "idle", invariants: {} }, model: { step: () => [{ next: 0, result: 0 }] },
    starts: { empty: { state: 0 } }, commands: [], closing: [], runs: 0, blame: () => "", progress: "", bind: () => ({}),
    *perform() { for (let step = 0; step < 52; step++) yield { name: "now" }; return 0; },
    races: [{ start: "empty", actors: [["idle"], ["idle"], ["idle"]], faults: 0, kinds: [], quick: true }],
  };
  if (!(await import("node:worker_threads")).isMainThread) console.log("in a thread");`;
  const cwd = scratch({ "suite.mjs": suite });
  const checkWith = (workers) => holdfastCheck(["./suite.mjs", "--workers", workers, "--json"], { cwd });
  const [{ status, json, stderr }, alone] = [checkWith("2"), checkWith("1")];
  const [race] = json.suites[0].races;
  expect({ status, complete: race.complete, threads: stderr.match(/in a thread/g) }).toEqual({
    status: 0,
    complete: true,
    threads: ["in a thread", "in a thread"],
  });
  // Two threads may now and then both take one state for new.
  expect(race.states / alone.json.suites[0].races[0].states).toBeCloseTo(1, 2);
});
