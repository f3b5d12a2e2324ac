// The serial oracle on recorded outcomes, each sound one beside one that is not.
import { expect, test } from "vitest";
import { compare } from "../../../fuzz/oracle/likeness.js";
import { SerialSpecification } from "../../../fuzz/oracle/serial-specification.js";

const ACTORS = {
  add: (count) => [count + 1, count + 1],
  get: (count) => [count, count],
  ensure: (count) => [Math.max(count, 1), "there"],
};

const endOf = (result) =>
  result === null ? { ending: "interrupted" } : { ending: "succeeded", result: String(result) };
const seen = (ends, count) => ({ ends, recovered: { answer: String(count) }, files: () => new Map() });

function specificationOf(names: string[], durable = true) {
  const inTurn = (order) => {
    let count = 0;
    const ends = names.map(() => ({ ending: "unstarted" }));
    for (const actor of order) {
      const [next, result] = ACTORS[names[actor]](count);
      [count, ends[actor]] = [next, endOf(result)];
    }
    return seen(ends, count);
  };
  return new SerialSpecification(names.length, inTurn, durable);
}

const QUIET = { powerCut: false, faulted: false };
const KILL = { powerCut: false, faulted: true };
const CUT = { powerCut: true, faulted: true };

test.each([
  ["two adds in either order", ["add", "add"], [2, 1], 2, QUIET, undefined, undefined],
  ["a lost update", ["add", "add"], [1, 1], 1, QUIET, "serial-order", "lost"],
  ["one number given twice", ["add", "add"], [2, 2], 2, QUIET, "serial-order", "wrong-answer"],
  ["a killed add that counts", ["add", "add"], [null, 2], 2, KILL, undefined, undefined],
  ["one that does not", ["add", "add"], [null, 1], 1, KILL, undefined, undefined],
  ["one that leaves garbage", ["add"], [null], 7, KILL, "atomicity", "corrupt"],
  ["an add that a power cut undoes", ["add"], [1], 0, CUT, "durability", "lost"],
  ["a reader of an unfinished add that is undone", ["add", "get"], [null, 1], 0, CUT, undefined, undefined],
  ["the same with no power cut", ["add", "get"], [null, 1], 0, KILL, "atomicity", "wrong-answer"],
  ["an actor that relied on it", ["add", "ensure"], [null, "there"], 0, CUT, "durability", "lost"],
])("%s", (_, names, results, count, faults, invariant, harm) => {
  const judged = (durable) => specificationOf(names, durable).judge(seen(results.map(endOf), count), faults).breach;
  expect([judged(true)?.invariant, judged(true)?.harm]).toEqual([invariant, harm]);
  expect(judged(false)?.invariant).toBe(invariant === "durability" ? undefined : invariant);
});

test("only names that a serial run leaves are observed", () => {
  const leaving = (end, files) => ({
    ends: [end],
    files: () => new Map(Object.entries(files).map(([name, content]) => [name, { kind: "file", content }])),
  });
  const inTurn = (more) => (order) =>
    order.length > 0 ? leaving(endOf(""), { f: "new", ...more }) : leaving({ ending: "unstarted" }, { f: "old" });
  const specification = new SerialSpecification(1, inTurn({}), true);
  const killed = (files) => specification.judge(leaving(endOf(null), files), KILL).breach;
  expect(killed({ f: "old", temporary: "ne" })).toBeNull();
  expect(killed({ temporary: "new" })?.detail).toContain("no f");
  expect(specification.differenceWith(inTurn({}))).toBeNull();
  expect(specification.differenceWith(inTurn({ 4711: "" }))).toContain("give a verify");
});

test.each([
  ["another time", '[["a",7],["b",8]]', "alike"],
  ["another order", '[["b",7],["a",8]]', "unclear"],
  ["another name", '[["a",7],["c",8]]', "different"],
  ["a missing entry", '[["a",7]]', "different"],
])("beside two serial runs that differ in their times, %s is %s", (_, text, likeness) => {
  expect(compare({ text }, { text: '[["a",1],["b",2]]' }, { text: '[["a",3],["b",4]]' })).toBe(likeness);
});
