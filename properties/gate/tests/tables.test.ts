import { hash } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import * as gate from "../../../impl/gate/index.js";
import { CHANGES, IDENTITIES, JOIN, SHAPE, TIERS } from "../../../spec/gate/tables.js";
import { filesIn } from "../../tests/support/index.js";
import { ago, as, bundle, clock, line, NOW, record, RECORD, STREAM, world } from "./support.js";

const either = (value) => (value === null ? [true, false] : [value]);
const person = record("bob", { actor: { runtime: "cli", session_id: "bob", host: "box", human: "Bob" } });
const seen = (actor, fresh) => line("claim", actor, ago(fresh ? 10 : 3600));
const lostByAnn = { audit_trail: [{ transition: "supersede", from_key: "ann", to_key: "cy" }] };

describe.each(JOIN)("the join: $reason", (row) => {
  const records = {
    none: (more) => record("cy", { status: "released", ...more }),
    assignee: (more) => record("cy", { status: "released", ...more }),
    human: () => person,
    caller: (more) => record("ann", more),
    other: (more) => record("bob", more),
  };
  const options = as("ann", { now: NOW, assignee: row.assignment === "assignee" ? "pat" : undefined });
  const worldOf = (fresh, more = {}) =>
    world({ [RECORD]: records[row.assignment](more), [STREAM]: seen("ann", fresh) + seen("bob", fresh) });

  test.each(either(row.fresh))("status, verify, takeover and publish agree with it when fresh is %s", (fresh) => {
    clock();
    const { folder, repo } = worldOf(fresh);
    const { state: effective_state, reason } = row;
    expect(gate.statusSync(folder, options)).toMatchObject({ effective_state, reason });
    expect(gate.verifySync(folder, options)).toMatchObject({ effective_state, ok: row.verify !== "block" });
    expect(gate.takeoverSync(folder, options)).toMatchObject({ reason, action: row.takeover, ok: row.takeoverOk });
    const publish = () => gate.publishSync(folder, { ...options, repo });
    if (row.verify === "block") expect(publish).toThrow(gate.NotFreshHolderError);
    else expect(publish()).toMatchObject({ published: true, effective_state, reason });
  });

  test("a caller that was once superseded passes only as the holder", () => {
    expect(gate.verifySync(worldOf(row.fresh, lostByAnn).folder, options).ok).toBe(row.verify === "pass");
  });

  test("a precomputed state gives the same answers, whatever the files say", () => {
    const { folder } = world({ [RECORD]: "not JSON" });
    const given = as("ann", { provider: "github", precomputed: { effective_state: row.state, reason: row.reason } });
    expect(gate.verifySync(folder, given).ok).toBe(row.verify !== "block");
    expect(gate.takeoverSync(folder, given)).toMatchObject({ action: row.takeover, ok: row.takeoverOk });
  });
});

describe.each(CHANGES)("when the holder is $holder", (row) => {
  const files = {
    nobody: {},
    "the caller": { [RECORD]: record("ann"), [STREAM]: seen("ann", false) },
    "another, fresh": { [RECORD]: record("bob"), [STREAM]: seen("bob", true) },
    "another, stale": { [RECORD]: record("bob"), [STREAM]: seen("bob", false) },
    "a person": { [RECORD]: person },
  }[row.holder];

  test.each(["claim", "release", "supersede"])(
    "%s is decided by the table, and a refusal writes nothing",
    async (name) => {
      clock();
      const { root, folder } = world(files);
      const kept = () => [filesIn(root)[RECORD], filesIn(root)[STREAM]];
      const before = kept();
      expect((await gate[name](folder, as("ann"))).ok).toBe(row[name]);
      expect(kept().map((text, index) => text !== before[index])).toEqual([row[name], row[name]]);
    },
  );
});

describe.each(TIERS)("the tiers: $outcome", (row) => {
  const cases = either(row.repository).flatMap((repository) =>
    either(row.shape).flatMap((shape) => either(row.hold).map((hold) => ({ repository, shape, hold }))),
  );
  test.each(cases)("repository $repository, shape $shape, hold $hold", async ({ repository, shape, hold }) => {
    const { folder, repo } = world({
      "job/trust.bundle": bundle("a", shape ? "verified" : "rejected"),
      [RECORD]: record(hold ? "ann" : "bob"),
    });
    if (!row.bundle) rmSync(join(folder, "trust.bundle"));
    const outcome = await gate.publish(folder, as("ann", { repo: repository ? repo : undefined })).then(
      (result) => (result.published ? "published" : result.reason),
      (error) => error.code,
    );
    expect(outcome).toBe(row.outcome);
    expect(Object.keys(filesIn(repo))).toEqual(outcome === "published" ? ["delivery/job/trust.bundle"] : []);
  });
});

test.each(IDENTITIES.map((row, index) => ({ ...row, index })))(
  "$variables make a stable key, and win over every later row",
  ({ variables, runtime, hashedAfter, index }) => {
    const entries = IDENTITIES.slice(index).flatMap(({ marker, variables }) => [
      ...(marker ? [[marker, "True"]] : []),
      ...variables.map((name) => [name, ` ${name.slice(-8)} `]),
    ]);
    const id = variables.map((name) => name.slice(-8)).join("-");
    const key = `${runtime}:${hashedAfter ? `thread-${hash("sha256", hashedAfter + id).slice(0, 24)}` : id}:box`;
    expect(gate.resolveActor({ env: Object.fromEntries(entries), host: "box" })).toMatchObject({ key, stable: true });
  },
);

describe("shape issues", () => {
  const claim = (id, status, more = {}) => ({ id, claimType: "check", status, ...more });
  const ran = (claimId, label) => ({ claimId, passing: true, execution: { label } });
  const waiver = { metadata: { waiver: { reason: "no simulator", approved_by: "pat" } } };
  /** One for each row after the first, in the table's order. */
  const examples = [
    { claims: [claim("a", "verified", waiver)], evidence: [ran("a", "make")] },
    { claims: [claim("b", "verified", { claimType: "workflow.check.command" })] },
    { claims: [], evidence: [ran("nobody", "make; true")] },
    { claims: [], evidence: [ran("nobody", "make other")] },
    { claims: [claim("toString", "verified")] },
    { claims: [claim("f", "verified")] },
    { claims: [claim("g", "rejected", waiver)] },
    { claims: [claim("h", "assumed", { metadata: { waiver: { reason: "no simulator" } } })] },
    { claims: [claim("i", "proposed", { value: "pass" })] },
  ];
  const rules = {
    manifest: [{ id: "m", command: "make" }],
    derived: { f: "stale", g: "rejected", h: "assumed", i: "proposed" },
  };
  const typesIn = (value, given = rules) => gate.checkBundle(value, given).map(({ type }) => type);

  test.each(SHAPE.map((row, index) => ({ ...row, index })))("$type: $rule", ({ type, index }) => {
    expect(typesIn([{ claims: [], evidence: "x" }, ...examples][index])).toEqual([type]);
  });

  test("they are reported in the table's order", () => {
    const all = {
      claims: examples.flatMap(({ claims }) => claims),
      evidence: examples.flatMap(({ evidence = [] }) => evidence),
    };
    expect(typesIn(all)).toEqual(SHAPE.slice(1).map(({ type }) => type));
  });

  test.each(["a||b", "a | true", "a|true", "a;true", "a ;  :", "a; : ; b", "a; exit 0", "a;/bin/true"])(
    "%s launders",
    (label) => {
      expect(typesIn({ claims: [], evidence: [ran("a", label)] }, {})).toEqual(["laundering"]);
    },
  );

  test.each(["a && true", "a | truecolor", "a; :x", "a; exit 1", "a | tee log"])("%s does not launder", (label) => {
    expect(typesIn({ claims: [], evidence: [ran("a", label)] }, {})).toEqual([]);
  });

  test("a repeated id is examined once, and entries that are not objects are passed over", () => {
    const claims = [
      null,
      7,
      claim("a", "rejected", { metadata: { superseded_by: "b" } }),
      claim("a", "assumed"),
      claim("a", "assumed"),
    ];
    expect(typesIn({ claims, evidence: [null, "x"] }, {})).toEqual(["unwaived-assumed"]);
  });

  test.each([{ manifest: "make ci" }, { manifest: [{}] }, { derived: ["a"] }, { derived: { a: 1 } }])(
    "%j is bad input",
    (given) => {
      expect(() => gate.checkBundle({ claims: [] }, given)).toThrow(/must be/);
    },
  );
});
