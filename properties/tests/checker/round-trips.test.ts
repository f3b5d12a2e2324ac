import { expect, test } from "vitest";
import { Simulator } from "../../../fuzz/engine/run.js";
import { locked, readFile, replaceFile } from "../../../fuzz/index.js";
import { Reach } from "../../../fuzz/search/reach.js";
import { aroundTrip, roundTripOf } from "../../../fuzz/search/round-trips.js";
import { scratch } from "../support/index.js";

const EMPTY = { value: null, old: false };

function* read(path) {
  return JSON.parse(Buffer.from((yield* readFile(path, 100)).bytes).toString());
}

function* change(path, how) {
  const { next, result } = how(yield* read(path));
  yield* replaceFile(path, Buffer.from(JSON.stringify(next)));
  return result;
}

function step(item, { op, label }) {
  if (op === "put") return { next: { value: label, old: false }, result: null };
  if (op === "age") return { next: { ...item, old: item.value !== null }, result: null };
  return item.old ? { next: EMPTY, result: item.value } : { next: item, result: null };
}

/** `expire` looks before it takes the lock. If it `trusts` that look, it checks again only that some item is old. */
const shelf = (trusts) => ({
  spec: { name: "shelf", invariants: { SHELF: { sentence: "An expiry returns the item that it removes." } } },
  model: { step: (item, operation) => [step(item, operation)] },
  starts: { empty: { state: EMPTY, files: { item: JSON.stringify(EMPTY) }, reach: 4 } },
  operations: { put: {}, age: {}, expire: {} },
  bind: (op, { label }) => ({ op, label }),
  *perform(operation, root) {
    const path = `${root}/item`;
    const seen = operation.op === "expire" ? yield* read(path) : undefined;
    if (seen?.old === false) return null;
    const how = (item) => step(trusts && seen && item.old ? seen : item, operation);
    return yield* locked(path, change(path, how));
  },
  closing: ["expire"],
  blame: () => "SHELF",
  progress: "SHELF",
  faults: [],
});

function breachesAroundTrips(suite) {
  const simulator = new Simulator(suite, scratch());
  const reach = new Reach(simulator, "empty", false);
  expect([...reach.explore()].filter(({ breach }) => breach)).toEqual([]);
  return reach.leads["round trip"].flatMap(({ sweep, behaviour: { command, lateLocks }, trip }) =>
    lateLocks
      .flatMap((at) => aroundTrip(sweep.start, command, at, trip))
      .map((scenario) => simulator.run(scenario, "memory").breach?.invariant),
  );
}

test("a round trip misleads an operation that trusts what it read before its lock, and no other", () => {
  expect(breachesAroundTrips(shelf(true))).toContain("SHELF");
  expect(new Set(breachesAroundTrips(shelf(false)))).toEqual(new Set([undefined]));
});

test.each([
  ["empty → a → b → c → d", ["b", "c", "d"]],
  ["empty → a", undefined],
  ["empty → a [kill at 3] → b", undefined],
  ["empty → a → [clock 5] → b", undefined],
])("the round trip of %s", (start, trip) => expect(roundTripOf(start)).toEqual(trip));
