// The serial oracle on recorded outcomes, each sound one beside one that is not.
import { expect, test } from "vitest";
import { serialOrders, SerialOracle } from "../../../fuzz/oracle/serial.js";

const ACTORS = {
  add: (count) => [count + 1, count + 1],
  get: (count) => [count, count],
  ensure: (count) => [Math.max(count, 1), "there"],
};

function oracleOf(names: string[], durable = true) {
  const runs = serialOrders(names.length).map((order) => {
    let count = 0;
    const ends = names.map(() => ({ ending: "unstarted" }));
    for (const actor of order) {
      const [next, result] = ACTORS[names[actor]](count);
      count = next;
      ends[actor] = { ending: "succeeded", result: String(result) };
    }
    return { order, ends, observation: String(count) };
  });
  return new SerialOracle(runs, { durable });
}

const endOf = (result) =>
  result === null ? { ending: "interrupted" } : { ending: "succeeded", result: String(result) };
const QUIET = { powerCut: false, faulted: false };
const KILL = { powerCut: false, faulted: true };
const CUT = { powerCut: true, faulted: true };

test.each([
  ["two adds in either order", ["add", "add"], [2, 1], 2, QUIET, undefined],
  ["a lost update", ["add", "add"], [1, 1], 1, QUIET, "serial-order"],
  ["a killed add that counts", ["add", "add"], [null, 2], 2, KILL, undefined],
  ["one that does not", ["add", "add"], [null, 1], 1, KILL, undefined],
  ["one that leaves garbage", ["add"], [null], 7, KILL, "atomicity"],
  ["an add that a power cut undoes", ["add"], [1], 0, CUT, "durability"],
  ["one whose number is then given again", ["add", "add"], [1, 1], 1, { ...CUT, afterCut: [1] }, "durability"],
  ["a reader of an unfinished add that is undone", ["add", "get"], [null, 1], 0, CUT, undefined],
  ["the same with no power cut", ["add", "get"], [null, 1], 0, KILL, "atomicity"],
  ["an actor that relied on it", ["add", "ensure"], [null, "there"], 0, CUT, "durability"],
])("%s", (_, names, results, count, faults, violated) => {
  const run = { ends: results.map(endOf), observation: String(count), ...faults };
  expect(oracleOf(names).judge(run)?.invariant).toBe(violated);
  expect(oracleOf(names, false).judge(run)?.invariant).toBe(violated === "durability" ? undefined : violated);
});

test("only names that a serial run leaves are observed", () => {
  const runOf = (order, files) => ({
    order,
    ends: [order.length > 0 ? endOf("") : { ending: "unstarted" }],
    observation: new Map(Object.entries(files)),
  });
  const oracle = new SerialOracle([runOf([], { f: "old" }), runOf([0], { f: "new" })]);
  const killed = (files) => oracle.judge({ ...runOf([], files), ends: [endOf(null)], ...KILL });
  expect(killed({ f: "old", temporary: "ne" })).toBeNull();
  expect(killed({ temporary: "new" })?.detail).toContain("no f");
  expect(oracle.unrepeatable(runOf([0], { f: "new" }))).toBeNull();
  expect(oracle.unrepeatable(runOf([0], { f: "new", 4711: "" }))).toContain("give a verify");
});
