import { chmodSync, existsSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readFolder } from "../../../impl/gate/delivery/read.js";
import * as gate from "../../../impl/gate/index.js";
import { inquiryOf } from "../../../impl/gate/options.js";
import { publish } from "../../../impl/gate/publish.js";
import { filesIn, scratch } from "../../tests/support/index.js";
import { as, bundle, clock, opensLock, record, RECORD, stepper, thrown, world } from "./support.js";

const { claimSync, publishSync, releaseSync, supersedeSync, verifySync } = gate;
const SIGNED = { "job/trust.checkpoint.json": "checkpoint", "job/trust.checkpoint.sig.json": "signature" };

function held(files = {}) {
  const pass = clock();
  const made = world(files);
  const { folder, repo, subject } = made;
  claimSync(folder, as("ann"));
  return {
    ...made,
    pass,
    publishAs: (actor) => publishSync(folder, as(actor, { repo })),
    operation: () => publish(subject, { ...inquiryOf(as("ann")), repo }),
    delivered: () => filesIn(join(repo, "delivery/job")),
  };
}

test("a holder that sleeps past its lease carries on if nobody took over", () => {
  const { pass, publishAs } = held();
  pass(86_400);
  expect(publishAs("ann")).toMatchObject({ published: true, reason: "self_is_holder", files: ["trust.bundle"] });
});

test("a holder that sleeps through a takeover is refused, and writes nothing", () => {
  const { root, folder, repo, pass, publishAs } = held();
  pass(86_400);
  supersedeSync(folder, as("bob"));
  const before = filesIn(root);
  const error = thrown(() => publishAs("ann"));
  expect(error).toBeInstanceOf(gate.NotFreshHolderError);
  expect(error).toMatchObject({
    code: "VERIFY_HOLD_NOT_FRESH_HOLDER",
    effective_state: "held",
    holder: { actor: "bob" },
  });
  expect(error.guidance).not.toEqual([]);
  expect(readdirSync(repo)).toEqual([]);
  expect(filesIn(root)).toEqual(before);
});

test("G1: staging blocks no takeover, and the holder that lost meanwhile is refused", () => {
  const { folder, repo, pass, write, publishAs, operation } = held();
  pass(3600);
  const zombie = stepper(operation());
  zombie.until(opensLock);
  expect(supersedeSync(folder, as("bob", { timeoutMs: 0 })).ok).toBe(true);
  write("job/trust.bundle", bundle("bob's"));
  publishAs("bob");
  expect(zombie.finish).toThrow(gate.NotFreshHolderError);
  expect(filesIn(repo)).toEqual({ "delivery/job/trust.bundle": bundle("bob's") });
});

test("G2: a superseded actor needs a new claim, however many have held and released since", () => {
  const { folder, pass, publishAs } = held();
  pass(3600);
  supersedeSync(folder, as("bob"));
  releaseSync(folder, as("bob"));
  expect(thrown(() => publishAs("ann"))).toMatchObject({
    effective_state: "free",
    code: "VERIFY_HOLD_NOT_FRESH_HOLDER",
  });
  claimSync(folder, as("cy"));
  releaseSync(folder, as("cy"));
  expect(() => publishAs("ann")).toThrow(gate.NotFreshHolderError);
  expect(publishAs("bob").published).toBe(true);
  claimSync(folder, as("ann"));
  releaseSync(folder, as("ann"));
  expect(publishAs("ann").published).toBe(true);
});

test("G2: a takeover that the original recorded fences too", () => {
  const from_actor = { runtime: "codex", session_id: "t-9", host: "box" };
  const { folder } = world({
    [RECORD]: record("bob", { status: "released", audit_trail: [{ transition: "supersede", from_actor }] }),
  });
  expect(["codex:t-9:box", "cy"].map((actor) => verifySync(folder, as(actor)).ok)).toEqual([false, true]);
});

test("G3, G4: killed at any step, a publish leaves the old set or the new, and a retry leaves only the new", () => {
  const seen = new Set();
  const fresh = { "trust.bundle": bundle("second"), "trust.checkpoint.json": "checkpoint" };
  for (let steps = 0, more = true; more; steps++) {
    const { folder, repo, write, publishAs, operation, delivered } = held(SIGNED);
    publishAs("ann");
    const old = delivered();
    write("job/trust.bundle", bundle("second"));
    rmSync(join(folder, "trust.checkpoint.sig.json"));
    const publisher = stepper(operation());
    more = publisher.advance(steps);
    publisher.kill();
    expect([old, fresh]).toContainEqual(delivered());
    expect(readdirSync(join(repo, "delivery"))).toEqual(["job"]);
    seen.add(delivered()["trust.bundle"]);
    publishAs("ann");
    expect(Object.values(filesIn(repo)).sort()).toEqual(Object.values(fresh).sort());
  }
  expect(seen.size).toBe(2);
});

test("G3: a reader that a publish overtakes still returns one set", () => {
  const { repo, write, publishAs } = held(SIGNED);
  expect(gate.readDeliverySync(repo, "job")).toBeNull();
  publishAs("ann");
  const reader = stepper(readFolder(join(repo, "delivery/job")));
  reader.until(({ path }) => path?.endsWith("checkpoint.json"));
  write("job/trust.bundle", bundle("second"));
  write("job/trust.checkpoint.json", "second checkpoint");
  publishAs("ann");
  expect([...reader.finish().values()].map(({ bytes }) => String(bytes))).toEqual([
    bundle("second"),
    "second checkpoint",
    "signature",
  ]);
  expect(String(gate.readDeliverySync(repo, "job")["trust.checkpoint.json"])).toBe("second checkpoint");
});

test("G4: whatever else was in the old delivery goes, and no link in it is followed", () => {
  const { repo, publishAs } = held();
  const outside = scratch({ precious: "kept" });
  mkdirSync(join(repo, "delivery/job/deep/er"), { recursive: true });
  symlinkSync(outside, join(repo, "delivery/job/deep/link"));
  publishAs("ann");
  expect(readdirSync(join(repo, "delivery/job"))).toEqual(["trust.bundle"]);
  expect(readdirSync(join(repo, ".holdfast.staging/.git"))).toEqual([]);
  expect(filesIn(outside)).toEqual({ precious: "kept" });
});

test("G5: a bundle that is replaced after the check is not the one published", () => {
  const { write, operation, delivered } = held();
  const publisher = stepper(operation());
  publisher.until(({ name }) => name === "mkdir");
  write("job/trust.bundle", bundle("bad", "rejected"));
  publisher.finish();
  expect(delivered()).toEqual({ "trust.bundle": bundle("first") });
});

test("G6: another subject's publish disturbs neither a delivery nor a publisher in mid-copy", () => {
  const { root, repo, operation } = held({ "other/trust.bundle": bundle("other") });
  const publisher = stepper(operation());
  publisher.until(({ name }) => name === "write");
  publishSync(join(root, "other"), as("bob", { repo }));
  writeFileSync(join(repo, "delivery/trust.bundle"), "flat");
  publisher.finish();
  expect(filesIn(join(repo, "delivery"))).toEqual({
    "job/trust.bundle": bundle("first"),
    "other/trust.bundle": bundle("other"),
    "trust.bundle": "flat",
  });
});

test.each(["{}", "[]", "42", "null", '{"claims":"x"}'])("G8: the bundle %s is a shape error", (text) => {
  const { repo, publishAs } = held({ "job/trust.bundle": text });
  const error = thrown(() => publishAs("ann"));
  expect(error).toBeInstanceOf(gate.InvalidBundleShapeError);
  expect(error.issues).toMatchObject([{ type: "malformed-bundle" }]);
  expect(readdirSync(repo)).toEqual([]);
});

test("G19: a provider without a state is not evaluated, and passes only if advisory", () => {
  const { folder } = held();
  const unknown = { effective_state: "not_evaluated", reason: "provider_not_evaluated" };
  expect(verifySync(folder, as("bob", { provider: "github", advisory: true }))).toMatchObject({ ok: true, ...unknown });
  expect(verifySync(folder, as("bob", { provider: "github" }))).toMatchObject({ ok: false, ...unknown });
});

test.each([
  null,
  "free",
  {},
  { effective_state: "free" },
  { effective_state: "free", reason: "fresh_liveness_heartbeat" },
  { effective_state: "held", reason: "fresh_liveness_heartbeat", holder: { actor: 7 } },
  { effective_state: "held", reason: "self_is_holder", holder: { actor: "ann" } },
])("G19: the precomputed state %j is an error", (precomputed) => {
  expect(() => verifySync(world().folder, as("bob", { provider: "github", precomputed }))).toThrow(/malformed/);
});

test("a bundle with a byte-order mark and CRLF is published byte for byte, and no more readable than it was", () => {
  const text = `\uFEFF${JSON.stringify(JSON.parse(bundle("a")), null, "\t").replaceAll("\n", "\r\n")}`;
  const { folder, repo, publishAs, delivered } = held({ "job/trust.bundle": text });
  chmodSync(join(folder, "trust.bundle"), 0o600);
  publishAs("ann");
  expect(delivered()).toEqual({ "trust.bundle": text });
  expect(statSync(join(repo, "delivery/job/trust.bundle")).mode & 0o777).toBe(0o600);
});

test("a bundle that is not JSON is refused with its line", () => {
  const error = thrown(() => held({ "job/trust.bundle": '{\n"claims": [,]}' }).publishAs("ann"));
  expect(error).toMatchObject({ code: "invalid-json", message: expect.stringContaining("line 2") });
});

test("a file in the delivery's place, a missing root and a subject inside its own delivery are refused", () => {
  const { folder } = held();
  const repo = scratch({
    "delivery/job": "a flat file",
    "delivery/self/trust.bundle": bundle("a"),
    "delivery/self/notes": "kept",
  });
  const before = filesIn(repo);
  expect(thrown(() => publishSync(folder, as("ann", { repo }))).code).toBe("not-a-file");
  expect(thrown(() => publishSync(join(repo, "delivery/self"), as("ann", { repo }))).code).toBe("bad-input");
  expect(thrown(() => publishSync(folder, as("ann", { repo: join(repo, "typo") }))).message).toContain(
    "does not exist",
  );
  expect(filesIn(repo)).toEqual(before);
  expect(existsSync(join(repo, "typo"))).toBe(false);
});

test("of a delivery that another program made, a linked bundle is read, and companions alone are nothing", () => {
  const { folder } = world();
  const repo = scratch({ "delivery/companions/trust.checkpoint.json": "", "delivery/file": "" });
  mkdirSync(join(repo, "delivery/job"));
  symlinkSync(join(folder, "trust.bundle"), join(repo, "delivery/job/trust.bundle"));
  symlinkSync("nowhere", join(repo, "delivery/job/trust.checkpoint.json"));
  expect(Object.keys(gate.readDeliverySync(repo, "job"))).toEqual(["trust.bundle"]);
  expect(["companions", "file"].map((name) => gate.readDeliverySync(repo, name))).toEqual([null, null]);
});

test("a state may come inside the report of the original's provider", () => {
  const report = (effective) => as("ann", { provider: "github", precomputed: { role: "AssignmentStatus", effective } });
  const verify = (reason, actor) =>
    verifySync(world().folder, report({ effective_state: "held", reason, holder: { actor } }));
  expect([verify("self_is_holder", "ann").ok, verify("fresh_liveness_heartbeat", "bob").ok]).toEqual([true, false]);
  expect(() => verifySync(world().folder, report({ effective_state: null, reason: "not computed" }))).toThrow(
    /malformed/,
  );
});

test("a strict publish fails where another would be skipped", () => {
  const { root, folder, repo } = world();
  const codeOf = (subject, more) => thrown(() => publishSync(subject, as("ann", { strict: true, ...more }))).code;
  expect(codeOf(join(root, "typo"), { repo })).toBe("no-bundle");
  expect(codeOf(folder, { repo, from: scratch() })).toBe("no-files");
  expect(codeOf(folder, {})).toBe("no-repository");
});

test.each(["before the publish", "during its check"])(
  "GATE-17: a delivery/ that became a link %s is refused",
  (when) => {
    const { folder, repo } = world();
    const outside = scratch({ "job/precious": "kept" });
    const link = () => (symlinkSync(outside, join(repo, "delivery")), []);
    const check = when === "during its check" ? link : void link();
    expect(thrown(() => publishSync(folder, as("ann", { repo, check }))).code).toBe("not-a-file");
    expect(filesIn(outside)).toEqual({ "job/precious": "kept" });
  },
);
