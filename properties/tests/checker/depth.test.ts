import { expect, test } from "vitest";
import { check } from "../../../fuzz/campaign/check.js";
import { plan } from "../../../fuzz/campaign/jobs.js";
import { spread } from "../../../fuzz/campaign/spread.js";
import { Worker } from "../../../fuzz/campaign/worker.js";
import { fingerprint } from "../../../fuzz/disk/disk.js";
import { Simulator } from "../../../fuzz/engine/run.js";
import { search } from "../../../fuzz/search/exhaustive.js";
import { sharedTable } from "../../../fuzz/search/key-set.js";
import { sample, scenarios } from "../../../fuzz/search/random.js";
import { sweep } from "../../../fuzz/search/sweep.js";
import { overlap, storyOf } from "../../../fuzz/suite/events.js";
import * as sys from "../../../impl/sys/calls.js";
import { scratch } from "../support/index.js";
import { counter, get, race, unlocked } from "./counter.js";

const racy = { ...counter, perform: unlocked };
const two = [["increment"], ["increment"]];

/** The violations and the final files that a search meets. */
function endsOf(suite, bounds, options = {}) {
  const ends = new Set();
  const atEnd = (view) => (ends.add(fingerprint(view.snapshot())), null);
  const progress = { states: 0, steps: 0, gaveUp: null };
  for (const { breach } of search(new Simulator({ ...suite, atEnd }, scratch()), bounds, progress, options)) {
    if (breach) ends.add(breach.detail);
  }
  return { ends: [...ends].sort(), ...progress };
}

test.each([
  [racy, race([["increment", "get"], ["increment"]], { faults: 1, kinds: ["power-cut", "kill"] })],
  [racy, race(two, { faults: 2, kinds: ["error", "pause", "short-write"] })],
  [counter, race([...two, ["get"]], { faults: 1, kinds: ["kill", "pause"] })],
])("partial-order reduction finds just what the unreduced search finds, in fewer states: race %#", (suite, bounds) => {
  const [reduced, whole] = [endsOf(suite, bounds), endsOf(suite, bounds, { reduction: false })];
  expect(reduced.ends.length).toBeGreaterThan(1);
  expect(reduced.ends).toEqual(whole.ends);
  expect(reduced.states).toBeLessThan(whole.states);
});

test("a lost update takes one preemption, and a bound says when it has cut a schedule off", () => {
  const lost = (preemptions) => {
    const { ends, bounded } = endsOf(racy, race(two, { preemptions }));
    return { found: ends.some((end) => end.startsWith("it returned")), bounded };
  };
  expect(lost(0)).toEqual({ found: false, bounded: true });
  expect(lost(1)).toEqual({ found: true, bounded: true });
  expect(lost(50)).toEqual({ found: true, bounded: undefined });
});

test("the default check searches quick races to their ends, glances at others, and says so", () => {
  const large = race([...two, ["increment", "get"], ["get", "get"]], { faults: 2, kinds: ["kill", "power-cut"] });
  const races = [race(two, { quick: true }), large, race([["get"]], { quick: false })];
  const report = check({ ...counter, races }, { runs: 0 });
  expect(report.verdict).toBe("pass");
  expect(report.races.map(({ actors, complete }) => [actors.length, complete])).toEqual([
    [4, false],
    [2, true],
  ]);
  expect(report.notCovered).toContainEqual(expect.stringMatching(/larger races.*--exhaustive/));
});

test("a variant that only --exhaustive could find escapes", () => {
  const variants = { racy: { flaw: "It takes no lock.", breaks: "COUNT", perform: unlocked } };
  const blind = { ...counter, variants, runs: 0, sweep: { rivals: [] } };
  const verdictWith = (quick) => check({ ...blind, races: [race(two, { quick })] }, { mutants: true }).verdict;
  expect([verdictWith(true), verdictWith(false)]).toEqual(["pass", "violation"]);
});

test("threads that share a race all work, and visit its states once between them", async () => {
  const bounds = race([...two, ["get"]], { faults: 1, kinds: ["kill"] });
  const shared = async (suite) => {
    const table = sharedTable(100_000);
    const states = [0, 0, 0];
    const threads = states.map((_, index) => {
      const worker = new Worker(suite, scratch());
      return async (slice) => {
        const done = worker.slice(structuredClone({ ...slice, states: 30 }), table);
        states[index] += done.progress.states;
        return done;
      };
    });
    const job = { kind: "race", race: bounds, budget: null, suite: 0, seed: 1, deadline: null };
    return { ...(await spread(job, threads, () => false)), states };
  };
  const { races, states } = await shared(counter);
  expect(races).toMatchObject([{ complete: true, states: endsOf(counter, bounds).states }]);
  expect(Math.min(...states)).toBeGreaterThan(30);
  expect((await shared(racy)).counterexample.invariant).toBe("COUNT");
});

test("most random runs have two operations that overlap", () => {
  const simulator = new Simulator(counter, scratch());
  const overlapping = sample(scenarios(simulator), 1, 0, 200).filter((scenario) => {
    const { history } = storyOf(simulator.run(scenario, "memory").events);
    return history.some((one) => history.some((other) => overlap(one, other)));
  });
  expect(overlapping.length).toBeGreaterThan(140);
});

test("the sweep's rival looks after it has acted", () => {
  const runs = [...sweep(new Simulator(racy, scratch()), "zero", "memory", { steps: 0, killed: 0 })];
  const rivals = runs.map(({ scenario }) => scenario.actors[1]?.map(({ command }) => command).join());
  expect(rivals).toContain("increment,get");
  expect(rivals).not.toContain("get,get");
});

test("the sweep of a runaway operation ends, and says what it left out", () => {
  function* perform(_, root) {
    for (let step = 0; step < 1500; step++) yield { name: "now" };
    return yield* get(root);
  }
  const suite = { ...counter, commands: ["get"], closing: [], faults: ["kill"], disk: "windows", perform };
  const { verdict, steps, sweep: swept, notCovered } = check(suite, { runs: 0 });
  expect({ verdict, killed: swept.killed }).toEqual({ verdict: "pass", killed: 800 });
  expect(steps).toBeLessThan(3_000_000);
  expect(notCovered.join()).toContain('"get" beyond its first 800 steps');
});

test("a report counts the system-call sites, and names the one that never ran", () => {
  const { sites } = check(counter, { runs: 0 });
  expect(sites).toEqual({ total: 9, ran: 8, faulted: 8, neverRan: [expect.stringMatching(/counter\.ts:\d+ rmdir$/)] });
});

test("starts and races run on the back ends and disks that a suite names", () => {
  const met = new Set();
  function* perform(_, root) {
    const swapped = yield* sys.exchange(`${root}/count`, `${root}/count`, "EINVAL");
    const folded = yield* sys.stat(`${root}/COUNT`, "ENOENT");
    met.add(`${yield* sys.can("exchange")} ${swapped ?? "swapped"} ${folded === "ENOENT" ? "exact" : "folded"}`);
    return yield* get(root);
  }
  const metBy = (more, options = {}) => {
    met.clear();
    expect(check({ ...counter, commands: ["get"], perform, ...more }, options).verdict).toBe("pass");
    return [...met].sort();
  };
  const [addon, noAddon, windows] = ["true swapped exact", "false EINVAL exact", "false EINVAL folded"];
  const platforms = { "no-addon": { quick: ["zero"] }, windows: {} };
  expect(metBy({ platforms })).toEqual([noAddon, addon]);
  expect(metBy({ platforms }, { exhaustive: true })).toEqual([noAddon, windows, addon]);
  expect(metBy({ platforms: { windows: { quick: ["zero"], adapt: () => null } } })).toEqual([addon]);
  expect(metBy({ races: [race([["get"]], { disk: "windows" })] })).toEqual([windows, addon]);
  expect(metBy({ backEnd: "no-addon" })).toEqual([noAddon]);
});

test("a start with no commands runs its closing commands once", () => {
  const tour = (state) => ({ ...counter, starts: { tour: { state, files: { count: "0" }, commands: [] } } });
  expect(check(tour(0))).toMatchObject({ verdict: "pass", runs: 1, sites: { ran: 3 } });
  expect(check(tour(1)).counterexample).toMatchObject({ invariant: "COUNT", scenario: { actors: [] } });
});

test("every shard gets an even share of even a few random runs", () => {
  const runsOf = (index) =>
    [...plan([counter], { runs: 100, shard: { index, count: 4 } })].reduce((sum, { count = 0 }) => sum + count, 0);
  expect([1, 2, 3, 4].map(runsOf)).toEqual([25, 25, 25, 25]);
});

test.each([
  [{ perform: async () => 0 }, {}, '"perform" must be a generator'],
  [{ perform: () => Promise.reject(new Error("unheard")) }, {}, "must be generators"],
  [{ perform: () => 0 }, {}, "must be generators"],
  [{ starts: { zero: { state: 0, setup: async () => 0 } } }, {}, '"starts.zero.setup" must be a generator'],
  [{ atEnd: async () => null }, {}, '"atEnd" must not be async'],
  [{ faults: ["fire"] }, {}, '"faults[0]" is "fire", and must be one of kill'],
  [{ disk: "ext4" }, {}, '"disk" is "ext4", and must be one of weakest'],
  [{ platforms: { linux: {} } }, {}, '"platforms.linux" is no platform'],
  [{ commands: "get" }, {}, '"commands" must be a list'],
  [{ model: undefined }, {}, "it lacks model"],
  [{}, { runs: "10" }, '"runs" must be a whole number'],
  [{}, { shard: { index: 3, count: 2 } }, '"shard" must have an index from 1'],
])("a mistake is a usage error, and never a violation: %# ", (changes, options, message) => {
  const error = expect.objectContaining({ code: "bad-input", message: expect.stringContaining(message) });
  expect(() => check({ ...counter, ...changes }, options)).toThrow(error);
});
