import { expect, test } from "vitest";
import { check } from "../../../fuzz/campaign/check.js";
import { plan } from "../../../fuzz/campaign/jobs.js";
import { fingerprint } from "../../../fuzz/disk/disk.js";
import { Simulator } from "../../../fuzz/engine/run.js";
import { rowsOf } from "../../../fuzz/report/trace.js";
import { search } from "../../../fuzz/search/exhaustive.js";
import { KeySet } from "../../../fuzz/search/key-set.js";
import { searchModel } from "../../../fuzz/search/model-search.js";
import { withVariant } from "../../../fuzz/suite/suite.js";
import files from "../../files/suite.js";
import mailbox from "../../mailbox/suite.js";
import { scratch } from "../support/index.js";

/** The violations and the final files that a search meets. */
function endsOf(suite, race, caching) {
  const ends = new Set();
  const atEnd = (view) => (ends.add(fingerprint(view.snapshot())), null);
  const progress = { states: 0, steps: 0, gaveUp: null };
  for (const { breach } of search(new Simulator({ ...suite, atEnd }, scratch()), race, progress, { caching })) {
    // Apart, since blame reads the whole history, and of the histories that meet in one state just one goes on.
    if (breach) ends.add(breach.invariant).add(breach.detail);
  }
  return { ends: [...ends].sort(), states: progress.states };
}

test.each([
  [
    withVariant(mailbox, "original"),
    { start: "pending", actors: [["steerConsume"], ["clear"]], faults: 2, kinds: ["kill", "error", "power-cut"] },
  ],
  [
    withVariant(mailbox, "original"),
    { start: "pending", actors: [["steerConsume"], ["steerRead"]], faults: 0, kinds: [] },
  ],
  [
    mailbox,
    {
      start: "no folder → post → consume [kill at 17]",
      actors: [["consume"], ["clear"]],
      faults: 1,
      kinds: ["kill", "error", "power-cut"],
      preemptions: 1,
    },
  ],
])("state caching finds just what the plain search finds, in fewer states: race %#", (suite, race) => {
  const [cached, plain] = [endsOf(suite, race, true), endsOf(suite, race, false)];
  expect(cached.ends.length).toBeGreaterThan(1);
  expect(cached.ends).toEqual(plain.ends);
  expect(cached.states).toBeLessThan(plain.states);
});

test("the set of visited states forgets none and invents none as it grows", () => {
  const set = new KeySet();
  const keys = Array.from({ length: 20_000 }, (_, index) => `state ${index}`);
  expect(keys.filter((key) => set.add(key))).toHaveLength(keys.length);
  expect(keys.filter((key) => set.add(key))).toEqual([]);
  expect(set.size).toBe(keys.length);
});

test("a counterexample of the search runs again as a scenario, in a real folder", () => {
  const simulator = new Simulator(withVariant(mailbox, "original"), scratch());
  const race = {
    start: "pending",
    actors: [["steerConsume"], ["steerRead"], ["clear"]],
    faults: 1,
    kinds: ["kill", "power-cut"],
  };
  const failed = [...search(simulator, race, { states: 0, steps: 0, gaveUp: null })].filter(({ breach }) => breach);
  expect(failed.length).toBeGreaterThan(50);
  for (const run of failed.filter((_, index) => index % 10 === 0))
    expect(rowsOf(simulator.run(run.scenario, "folder"))).toEqual(rowsOf(run));
});

test("shards never share a job, and between them have all", () => {
  const jobsOf = (shard) => [...plan([files, mailbox], { exhaustive: true, shard })];
  const shards = [1, 2, 3].map((index) => jobsOf({ index, count: 3 }));
  const sharesOf = (jobs) => {
    const shares = {};
    for (const { part: _, parts = 1, ...work } of jobs)
      shares[JSON.stringify(work)] = (shares[JSON.stringify(work)] ?? 0) + 12 / parts;
    return shares;
  };
  expect(shards.flat().some(({ parts }) => parts > 1)).toBe(true);
  expect(sharesOf(shards.flat())).toEqual(sharesOf(jobsOf(undefined)));
  expect(new Set(shards.flat().map((job) => JSON.stringify(job))).size).toBe(shards.flat().length);
  expect(Math.min(...shards.map(({ length }) => length))).toBeGreaterThan(10);
});

test("a model that breaks its own law is found without any implementation", () => {
  const step = (state, operation, now) =>
    mailbox.model.step(state, operation.op === "post" ? { ...operation, op: "land" } : operation, now);
  expect(searchModel({ ...mailbox, model: { step } }).breach.invariant).toBe("MAILBOX-4");
});

const reading = { ...mailbox.starts["through the drivers"], operations: { read: {} }, faults: ["kill"] };
const small = { ...mailbox, starts: { reading }, platforms: {}, probes: {}, witnesses: {} };

test("a witness that is never reached, or a spent budget, is inconclusive and never a pass", () => {
  expect(check(small, { runs: 5 }).verdict).toBe("pass");
  expect(check({ ...small, witnesses: mailbox.witnesses }, { runs: 5 }).verdict).toBe("inconclusive");
  expect(check({ ...mailbox, witnesses: {} }, { runs: 5, time: 0 }).verdict).toBe("inconclusive");
});

test("always answering busy, looping for ever and leaking a descriptor each violate progress", async () => {
  const { busyError } = await import("../../../impl/sys/errors.js");
  const flaws = {
    "although no fault struck": function* () {
      yield { name: "now" };
      throw busyError("anywhere");
    },
    "without ending": function* () {
      for (;;) yield { name: "now" };
    },
    "left a descriptor open": function* (operation, root) {
      yield { name: "open", path: root, how: "folder", mode: 0 };
      return yield* mailbox.perform(operation, root);
    },
  };
  for (const [detail, perform] of Object.entries(flaws)) {
    const { counterexample } = check({ ...small, perform }, { runs: 0 });
    expect(counterexample).toMatchObject({ invariant: "MAILBOX-6", detail: expect.stringContaining(detail) });
  }
});
