import { describe, expect, test } from "vitest";
import { readPages, staleIn, writePages } from "../../../docs/site/committed.js";
import { gapsOf } from "../../../docs/site/evidence.js";
import { machineOf } from "../../../docs/site/machine.js";
import { recordingsOf } from "../../../docs/site/recording.js";
import { lanes } from "../../../fuzz/report/lanes.js";
import files from "../../files/suite.js";
import mailbox from "../../mailbox/suite.js";
import { scratch } from "../../tests/support/index.js";

describe("gaps in the evidence", () => {
  const spec = { name: "p", invariants: { "P-1": { sentence: "It holds.", check: "We look." } } };
  const caught = { variant: "v", finding: null, invariant: "P-1", counterexample: {} };
  const whole = { spec, suite: { spec, witnesses: { "P-1": {} } }, catches: [caught], lawCatches: [] };

  test.each([
    [{}, []],
    [{ spec: { ...spec, invariants: { "P-1": { check: " " } } } }, ["P-1 lacks a check"]],
    [{ suite: { spec } }, ["P-1 lacks a witness"]],
    [{ suite: undefined }, ["P-1 lacks a check", "P-1 lacks a witness"]],
    [{ catches: [] }, ["P-1 lacks a caught variant"]],
    [{ catches: [caught, { ...caught, variant: "w", counterexample: null }] }, ["w was not caught violating P-1"]],
    [{ catches: [caught, { ...caught, invariant: "P-2" }] }, ["v breaks P-2, which is unspecified"]],
    [{ counts: { report: { violated: "P-1", doubts: [] }, laws: {} } }, ["the shipped code violates P-1"]],
    [{ suite: undefined, laws: { laws: { "P-1": () => ({}) } }, catches: [], lawCatches: [caught] }, []],
  ])("%j gives %j", (change, gaps) => {
    expect(gapsOf({ ...whole, ...change })).toEqual(gaps.map((gap) => `p: ${gap}`));
  });
});

test("an edited, missing or leftover page is out of date until the pages are written", () => {
  const folder = scratch({ "same.md": "one\r\n", "edited.md": "one\ntwo\n", "old/left.svg": "" });
  const wanted = new Map(Object.entries({ "same.md": "one\n", "edited.md": "one\n2\n", "new/made.svg": "" }));
  expect(staleIn(readPages(folder), wanted)).toEqual([
    "edited.md is out of date from line 2, which should be: 2",
    "new/made.svg is missing",
    "old/left.svg is no longer generated",
  ]);
  writePages(folder, wanted);
  expect(readPages(folder)).toEqual(wanted);
});

test("a diagram erases labels and counters, and keeps a model's own words", () => {
  const step = ({ writes }, { op, label }) => [
    { next: { value: op === "put" ? label : "spoiled", writes: writes + 1 }, result: { writes } },
  ];
  const { states, steps } = machineOf({
    model: { step },
    starts: { empty: { state: { value: null, writes: 0 } } },
    commands: ["put", "spoil"],
    bind: (op, { label }) => ({ op, label }),
  });
  expect(states).toEqual([
    { fields: ["value: none"], isStart: true },
    { fields: ["value: set"], isStart: false },
    { fields: ["value: spoiled"], isStart: false },
  ]);
  expect(steps).toHaveLength(6);
  expect(steps).toContainEqual({ from: 2, operation: "put", outcome: "writes: set", to: 1 });
});

test("the picture of an endless operation is folded, and still numbers its last step", () => {
  const rows = Array.from({ length: 2000 }, () => ({ actor: "A", kind: "call", text: "sleep" }));
  const svg = lanes({ invariant: "P-1", detail: "it never ends", rows });
  expect(svg.match(/>sleep</g)).toHaveLength(1);
  expect(svg).toMatch(/1999 steps[^]*>2000</);
});

const alone = (suite, start, operation) => ({
  ...suite,
  starts: { one: { ...suite.starts[start], operations: { [operation]: {} } } },
  platforms: {},
});

test("recovery's changes are shown even where the usual work makes the same ones", () => {
  const [{ kills }] = recordingsOf(alone(files, "neighbours", "updateJson"));
  const exchanged = kills.find(({ left }) => left.some(({ path }) => path === "state/data.json"));
  expect(exchanged.recovery).toMatchObject([
    {
      name: "update",
      calls: [
        { text: expect.stringMatching(/^rename .*intent → /) },
        { text: "unlink state/.holdfast.data.json.swap" },
      ],
    },
  ]);
});

test("the kills of a consume cover every step, and show the claim being put back", () => {
  const [{ whole, kills }] = recordingsOf(alone(mailbox, "through the drivers", "consume"));
  expect(kills.map(({ first }) => first)).toEqual([0, ...kills.slice(0, -1).map(({ last }) => last + 1)]);
  expect(kills.at(-1)).toMatchObject({ last: whole.calls.length, seen: "done", recovery: [] });
  expect(kills.find(({ left }) => left.some(({ path }) => path.endsWith(".consuming")))).toMatchObject({
    seen: "undone",
    recovery: [{ name: "read", calls: [{ text: "renameNoReplace steer/job.json.consuming → steer/job.json" }] }],
  });
});
