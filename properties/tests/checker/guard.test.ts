import fc from "fast-check";
import { expect, test } from "vitest";
import { check } from "../../../fuzz/campaign/check.js";
import { guardedSuite } from "../../../fuzz/campaign/guard.js";
import { counter, unlocked } from "./counter.js";

const { commands: _, ...rest } = counter;
const by = fc.record({ by: fc.constantFrom("é", "b") });
const listed = {
  ...rest,
  starts: { zero: { ...counter.starts.zero, reach: 0 } },
  operations: { increment: { args: by }, get: {} },
  faults: [],
};
const stepping = (step) => ({ model: { step } });

test("a bare name in closing or in a race takes the simplest arguments of its operation", () => {
  const races = [{ start: "zero", actors: [["increment"], ['increment(by: "b")']], faults: 0, kinds: [] }];
  const bind = (op, { label, args }) => ({ op, label: op === "get" ? label : label + args.by.trim() });
  const suite = { ...listed, bind, races, closing: ["increment", "get"] };
  expect(guardedSuite(suite)).toMatchObject({
    closing: ['increment(by: "é")', "get"],
    races: [{ actors: [['increment(by: "é")'], ['increment(by: "b")']] }],
  });
  expect(check(suite).verdict).toBe("pass");
});

test.each([
  [{ operations: { get: { arg: by } } }, '"operations.get.arg" is not known'],
  [{ atend: () => null }, '"atend" is not known'],
  [{ starts: { zero: { state: 0, fault: [] } } }, '"starts.zero.fault" is not known'],
  [{ starts: { zero: { files: {} } } }, '"starts.zero.state" is missing'],
  [{ closing: ["gte"] }, 'closing names "gte", which is none of its operations'],
  [{ operations: { get: { args: fc.record({ big: fc.bigInt() }) } } }, "must give objects of JSON data"],
  [stepping((next) => [{ next, result: next, durabel: true }]), "durabel: true"],
  [stepping((next) => ({ next, result: next })), "must return a list of outcomes"],
  [stepping((count) => count.a.b), /model\.step\(0, \{ op: .*\) threw TypeError.*guard\.test\.ts/],
  [{ bind: (_, { args }) => args.missing.trim() }, /bind\('\w+', \{ args: .*\) threw TypeError/],
  [{ perform: unlocked, blame: () => "CUONT" }, "blame gave 'CUONT'"],
])("a mistake in a suite is named, and never passes: %#", (changes, message) => {
  const checking = () => check({ ...listed, ...changes });
  expect(checking).toThrow(message);
  expect(checking).toThrow(expect.objectContaining({ code: "bad-input" }));
});
