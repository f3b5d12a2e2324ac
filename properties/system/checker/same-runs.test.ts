import { expect, test } from "vitest";
import { Cache, Simulator } from "../../../fuzz/engine/run.js";
import { rowsOf } from "../../../fuzz/report/trace.js";
import { sample, scenarios } from "../../../fuzz/search/random.js";
import { Sweep } from "../../../fuzz/search/sweep.js";
import { withVariant } from "../../../fuzz/suite/suite.js";
import files from "../../files/suite.js";
import mailbox from "../../mailbox/suite.js";
import { scratch } from "../../tests/support/index.js";

test.each([files, mailbox])("a random run of $spec.name is the same on both disks, and as played", (suite) => {
  const simulator = new Simulator(suite, scratch());
  for (const scenario of sample(scenarios(simulator), 7, 0, 150)) {
    const inMemory = simulator.run(scenario, "memory");
    expect(rowsOf(simulator.run(inMemory.scenario, "folder"))).toEqual(rowsOf(inMemory));
  }
});

test.each([files, mailbox])("a random run of $spec.name is the same with and without a warm cache", (suite) => {
  const simulator = new Simulator(suite, scratch());
  const caches = Object.fromEntries(Object.keys(suite.starts).map((start) => [start, new Cache()]));
  for (const scenario of sample(scenarios(simulator), 11, 0, 150)) {
    const [cached, plain] = [
      simulator.run(scenario, "memory", { cache: caches[scenario.start] }),
      simulator.run(scenario, "memory"),
    ];
    expect([rowsOf(cached), cached.breach]).toEqual([rowsOf(plain), plain.breach]);
  }
});

test("a run that the sweep branches off is the run that its scenario gives from the start", () => {
  const simulator = new Simulator(withVariant(files, "unordered-intent"), scratch());
  const runs = new Sweep(simulator, "empty folder → writeAtomic").alone(
    'updateSaved(savedDuring: "commit")',
    "memory",
    { steps: 0, killed: 0 },
  );
  const failed = [...runs].filter(({ breach }) => breach);
  expect(failed.length).toBeGreaterThan(0);
  for (const run of failed) expect(rowsOf(simulator.run(run.scenario, "folder"))).toEqual(rowsOf(run));
});
