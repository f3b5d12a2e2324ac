import { appendFileSync, existsSync, mkdirSync, readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as gate from "../../../impl/gate/index.js";
import { requestOf } from "../../../impl/gate/options.js";
import { claim, supersede } from "../../../impl/gate/ownership.js";
import { ago, as, clock, line, NOW, opensLock, record, RECORD, stepper, STREAM, thrown, world } from "./support.js";

const { claimSync, heartbeatSync, releaseSync, statusSync, supersedeSync, takeoverSync, verifySync } = gate;

/** Ann's lease has lapsed. */
function lapsed() {
  const pass = clock();
  const made = world();
  claimSync(made.folder, as("ann", { ttlSeconds: 10, branch: "fix/login" }));
  pass(11);
  return { ...made, pass };
}

const bobSupersedes = (subject) => stepper(supersede(subject, { ...requestOf(as("bob")), graceSeconds: 60 }));
const holderOf = (folder) => statusSync(folder, as("observer")).holder?.actor;

test("a claim writes the original's record and event", () => {
  clock()(0.25);
  const { folder, read } = world();
  expect(claimSync(folder, as("ann", { host: "box" }))).toEqual({
    ok: true,
    actor: "ann",
    branch: "agent/ann/job",
    warnings: [],
  });
  const to_actor = { runtime: "explicit-override", session_id: "ann", host: "box" };
  const entry = {
    at: NOW,
    transition: "claim",
    from_actor: null,
    to_actor,
    reason: "claim",
    from_key: null,
    to_key: "ann",
  };
  expect(read(RECORD)).toBe(
    `${JSON.stringify(JSON.parse(record("ann", { actor: to_actor, claimed_at: NOW, audit_trail: [entry] })), null, 2)}\n`,
  );
  expect(read(STREAM)).toBe(line("claim", "ann", ago(-0.25), { ttlSeconds: 1800 }));
});

test("a successor inherits the branch, the lease's length, the trail and fields that we do not know", () => {
  const { folder, read, write } = lapsed();
  write(RECORD, JSON.stringify({ ...JSON.parse(read(RECORD)), ticket: 7 }));
  expect(takeoverSync(folder, as("bob")).resume_branch).toBe("fix/login");
  expect(supersedeSync(folder, as("bob"))).toMatchObject({ ok: true, superseded: "ann", branch: "fix/login" });
  expect(JSON.parse(read(RECORD))).toMatchObject({
    ticket: 7,
    ttl_seconds: 10,
    audit_trail: [{ transition: "claim" }, { transition: "supersede", from_key: "ann", to_key: "bob" }],
  });
  expect(heartbeatSync(folder, as("ann"))).toMatchObject({ ok: false, reason: "superseded" });
});

test("a heartbeat needs an open claim, and a throttled one records nothing", () => {
  const pass = clock();
  const { folder, read } = world();
  expect(heartbeatSync(folder, as("ann"))).toMatchObject({ ok: false, reason: "no-claim" });
  claimSync(folder, as("ann", { ttlSeconds: 100 }));
  const before = read(STREAM);
  pass(49);
  expect(heartbeatSync(folder, as("ann", { throttleSeconds: 60 })).throttled).toBe(true);
  expect(read(STREAM)).toBe(before);
  pass(1);
  expect(heartbeatSync(folder, as("ann", { throttleSeconds: 60 })).throttled).toBeUndefined();
  expect(read(STREAM)).not.toBe(before);
  releaseSync(folder, as("ann"));
  expect(heartbeatSync(folder, as("ann")).reason).toBe("no-claim");
  expect(statusSync(folder, as("bob")).effective_state).toBe("free");
});

test("a heartbeat or release under a mistyped root makes nothing", () => {
  const typo = join(world().root, "typo");
  expect([heartbeatSync, releaseSync].map((ask) => ask(join(typo, "job"), as("ann")).reason)).toEqual([
    "no-claim",
    "not-holder",
  ]);
  expect(existsSync(typo)).toBe(false);
});

test("an actor with only a claim event can keep it alive, and ifFree gives way to it", () => {
  clock();
  const { folder } = world({ [STREAM]: line("claim", "bob", ago(4000)) });
  expect(heartbeatSync(folder, as("bob")).ok).toBe(true);
  expect(claimSync(folder, as("ann", { ifFree: true })).reason).toBe("held-by-another");
  expect(claimSync(folder, as("ann")).ok).toBe(true);
});

test("the original's overrides set the lease and the grace", () => {
  const pass = clock();
  const { folder } = world();
  const env = { FLOW_AGENTS_LIVENESS_TTL_SECONDS: "5", FLOW_AGENTS_LIVENESS_HEARTBEAT_THROTTLE_SECONDS: "7" };
  claimSync(folder, { actor: "ann", env });
  pass(5);
  expect(takeoverSync(folder, { actor: "bob", env }).grace_seconds).toBe(7);
  expect(
    takeoverSync(folder, { actor: "bob", env: { FLOW_AGENTS_LIVENESS_HEARTBEAT_THROTTLE_SECONDS: "0" } }).grace_seconds,
  ).toBe(60);
});

test("G9: of many claims exactly one succeeds, whatever old lock lies there", async () => {
  const { root, folder, read } = world();
  mkdirSync(join(root, "assignment/.job.lockdir"), { recursive: true });
  const results = await Promise.all(["a", "b", "c", "d"].map((actor) => gate.claim(folder, as(actor))));
  const winners = results.filter(({ ok }) => ok).map(({ actor }) => actor);
  expect(winners).toHaveLength(1);
  expect(JSON.parse(read(RECORD)).audit_trail.map(({ to_key }) => to_key)).toEqual(winners);
});

test("G10: an owner that stalls inside the lock is never evicted", () => {
  const pass = clock();
  const { root, folder, subject } = world();
  const stalled = stepper(claim(subject, requestOf(as("ann"))));
  stalled.until(({ name }) => name === "write");
  utimesSync(join(root, "assignment/.holdfast.job.json.lock"), 0, 0);
  pass(3600);
  expect(thrown(() => claimSync(folder, as("bob", { timeoutMs: 0 }))).code).toBe("busy");
  expect(stalled.finish().ok).toBe(true);
  expect(claimSync(folder, as("bob")).ok).toBe(false);
});

test("G11: a change that is killed at any step leaves a whole record, and can be repeated", () => {
  const holders = new Set();
  for (let steps = 0, more = true; more; steps++) {
    const { folder, subject } = lapsed();
    const successor = bobSupersedes(subject);
    more = successor.advance(steps);
    successor.kill();
    holders.add(holderOf(folder));
    supersedeSync(folder, as("bob"));
    expect(statusSync(folder, as("ann"))).toMatchObject({
      reason: "fresh_liveness_heartbeat",
      holder: { actor: "bob" },
    });
  }
  expect([...holders]).toEqual(["ann", "bob"]);
});

test.each([
  ["no status", record("bob", { status: undefined })],
  ["a misspelt status", record("bob", { status: "Claimed" })],
  ["no actor", record("", { actor: null })],
  ["a trail that is no list", record("bob", { audit_trail: {} })],
  ["another subject's id", record("bob", { subject_id: "other" })],
  ["its id in other letters", record("bob", { subject_id: "JOB" })],
  ["no content", ""],
  ["a list", "[]"],
])("G12: a record with %s stops every operation, and is left as it is", (_, text) => {
  const { folder, repo, read } = world({ [RECORD]: text });
  for (const name of ["claim", "heartbeat", "release", "supersede", "status", "verify", "takeover", "publish"]) {
    expect(thrown(() => gate[`${name}Sync`](folder, as("ann", { repo }))).code).toBe("bad-record");
  }
  expect(read(RECORD)).toBe(text);
});

test("G13: an event after a torn line starts a line of its own", () => {
  const { root, folder, read } = lapsed();
  appendFileSync(join(root, STREAM), '{"type":"heartbeat","subjectId":"oth');
  heartbeatSync(folder, as("ann"));
  expect(JSON.parse(read(STREAM).split("\n").at(-2))).toMatchObject({ type: "heartbeat", actor: "ann" });
  expect(supersedeSync(folder, as("bob")).ok).toBe(false);
});

test.each([0, 30])("G14: a successor backs off from a heartbeat that came %i s before it locked", (seconds) => {
  const { folder, subject, pass } = lapsed();
  const successor = bobSupersedes(subject);
  successor.until(opensLock);
  heartbeatSync(folder, as("ann"));
  pass(seconds);
  expect(successor.finish()).toMatchObject({ ok: false, reason: "holder-alive" });
  expect(holderOf(folder)).toBe("ann");
});

test.each([as("pat", { human: "Pat" }), as("cy"), as("ann")])(
  "G15: only the judged hold is replaced, not a later one of $actor",
  (next) => {
    const { folder, subject, pass } = lapsed();
    const successor = bobSupersedes(subject);
    successor.until(opensLock);
    releaseSync(folder, as("ann"));
    claimSync(folder, next);
    pass(9000);
    expect(successor.finish()).toMatchObject({ ok: false, reason: "hold-changed" });
  },
);

test("G15: `from` refuses any other holder", () => {
  const { folder } = lapsed();
  expect(supersedeSync(folder, as("bob", { from: "cy" })).reason).toBe("hold-changed");
  expect(supersedeSync(folder, as("bob", { from: "ann" })).ok).toBe(true);
});

test("G16: a claim and a takeover each start a lease, and the grace is waited out", () => {
  const { folder, subject, read } = lapsed();
  const before = read(RECORD);
  const successor = stepper(supersede(subject, { ...requestOf(as("bob")), graceSeconds: 60 }));
  expect(successor.until(({ name, ms }) => name === "sleep" && ms === 60_000)).toBe(true);
  expect(read(RECORD)).toBe(before);
  expect(successor.finish().ok).toBe(true);
  expect(supersedeSync(folder, as("cy")).reason).toBe("not-reclaimable");
  const other = world().folder;
  claimSync(other, as("ann"));
  expect(supersedeSync(other, as("bob")).reason).toBe("not-reclaimable");
});

test("the grace can be aborted", async () => {
  const { folder } = lapsed();
  const waiting = gate.supersede(folder, as("bob", { graceSeconds: 60, signal: AbortSignal.timeout(20) }));
  await expect(waiting).rejects.toMatchObject({ code: "aborted" });
  expect(holderOf(folder)).toBe("ann");
});

test("G17: a stream that cannot be read is an error", () => {
  const { folder, read } = world({ [RECORD]: record("ann"), [`${STREAM}/x`]: "" });
  for (const ask of [statusSync, supersedeSync]) expect(thrown(() => ask(folder, as("bob"))).code).toBe("not-a-file");
  expect(read(RECORD)).toBe(record("ann"));
});

test.each([
  ["decades ahead", ["2090-01-01T00:00:00Z"], "reclaimable"],
  ["decades ahead, after a good one", [ago(10), "2090-01-01T00:00:00Z"], "held"],
  ["a word, before a good one", ["soon", ago(10)], "held"],
  ["a day that does not exist", ["2030-02-38T12:00:00Z", "2030-02-31T12:00:00Z"], "reclaimable"],
  ["within the skew", [ago(-300)], "held"],
  ["past the skew", [ago(-301)], "reclaimable"],
  ["later as text, earlier as an instant", [ago(10), "2030-03-10T15:00:00+09:00"], "held"],
  ["spelt another way", ["2030-03-10 06:59:50 -0500"], "held"],
])("G18: a stamp that is %s", (_, stamps, state) => {
  const { folder } = world({
    [RECORD]: record("ann"),
    [STREAM]: stamps.map((at) => line("heartbeat", "ann", at)).join(""),
  });
  expect(statusSync(folder, as("bob", { now: NOW })).effective_state).toBe(state);
});

test("G20: only the holder releases, and forcing needs a reason, is audited and fences", () => {
  const { folder, read } = world();
  claimSync(folder, as("ann"));
  expect(releaseSync(folder, as("bob")).reason).toBe("not-holder");
  expect(thrown(() => releaseSync(folder, as("bob", { force: true }))).code).toBe("bad-input");
  expect(releaseSync(folder, as("bob", { force: true, reason: "host is gone" })).superseded).toBe("ann");
  expect(JSON.parse(read(RECORD)).audit_trail.at(-1)).toMatchObject({
    forced_by: "bob",
    from_key: "ann",
    reason: "host is gone",
  });
  expect(statusSync(folder, as("bob")).effective_state).toBe("free");
  expect(verifySync(folder, as("ann")).ok).toBe(false);
});

test("G20: a person is superseded only by force", () => {
  const pass = clock();
  const { folder, read } = world();
  claimSync(folder, as("pat", { human: "Pat" }));
  claimSync(folder, as("pat"));
  pass(1e6);
  expect(supersedeSync(folder, as("bob"))).toMatchObject({ ok: false, status: { holder: { idle_days: 11 } } });
  expect(supersedeSync(folder, as("bob", { force: true, reason: "Pat agreed", graceSeconds: 60 })).ok).toBe(true);
  expect(JSON.parse(read(RECORD)).audit_trail.at(-1)).toMatchObject({ transition: "supersede", forced_by: "bob" });
  expect(verifySync(folder, as("bob")).reason).toBe("self_is_holder");
});

test("G21: keys lose nothing, and one key is one actor however it was given", () => {
  const { folder } = world();
  claimSync(folder, as("ann/1"));
  expect(claimSync(folder, as("ann1")).ok).toBe(false);
  releaseSync(folder, as("ann/1"));
  claimSync(folder, { env: { CODEX_SESSION_ID: "t-9" }, host: "box" });
  expect(verifySync(folder, as("codex:t-9:box")).reason).toBe("self_is_holder");
  expect(claimSync(folder, as("codex:t-9:box")).ok).toBe(true);
});

test.each([
  [`${"x".repeat(64)}1`, `${"x".repeat(64)}2`],
  ["bug #12", "bug12"],
  ["修正", "機能"],
  ["y".repeat(255), "y".repeat(254)],
])("G21: subjects that the original spells alike have a record each (%#)", (one, other) => {
  const { root } = world();
  expect(claimSync(join(root, one), as("ann")).ok).toBe(true);
  expect(claimSync(join(root, other), as("bob")).ok).toBe(true);
  expect([one, other].map((name) => holderOf(join(root, name)))).toEqual(["ann", "bob"]);
});

test("G21: a record under the original's file name counts, and is kept there", () => {
  const { root, read } = world({ "assignment/bug12.json": record("ann", { subject_id: "bug #12" }) });
  expect(claimSync(join(root, "bug #12"), as("bob")).ok).toBe(false);
  releaseSync(join(root, "bug #12"), as("ann"));
  expect(JSON.parse(read("assignment/bug12.json")).status).toBe("released");
  expect(readdirSync(join(root, "assignment")).filter((name) => name.endsWith(".json"))).toEqual(["bug12.json"]);
});

test.each([
  ["supersede", { actor: " " }],
  ["supersede", { actor: 7 }],
  ["supersede", { graceSeconds: -1 }],
  ["supersede", { from: " " }],
  ["claim", { ttlSeconds: 0 }],
  ["claim", { ttlSeconds: NaN }],
  ["claim", { branch: "x".repeat(5000) }],
  ["claim", { human: " " }],
  ["heartbeat", { throttleSeconds: -1 }],
  ["release", { force: true }],
  ["status", { now: "soon" }],
  ["status", { assignee: " " }],
  ["verify", { provider: " " }],
  ["takeover", { graceSeconds: -1 }],
  ["publish", { manifest: 1 }],
])("%s refuses a bad option before anything is written (%#)", async (name, options) => {
  const { root, folder } = world();
  expect(thrown(() => gate[`${name}Sync`](folder, as("ann", options))).code).toBe("bad-input");
  await expect(gate[name](folder, as("ann", options))).rejects.toMatchObject({ code: "bad-input" });
  expect(existsSync(join(root, "assignment"))).toBe(false);
});

test("a claim with no stable identity is warned that it may not count later", () => {
  expect(claimSync(world().folder, { env: {} }).warnings).toEqual([expect.stringContaining("no stable identity")]);
});

test.each(["local", "LOCAL", "#!"])("FLOW_AGENTS_ACTOR=%s is skipped with a warning", (value) => {
  const identity = gate.resolveActor({
    env: { FLOW_AGENTS_ACTOR: value, PI_SESSION_ID: "s", CLAUDECODE: "1" },
    host: "box",
  });
  expect(identity).toMatchObject({ key: "claude-code:s:box", warnings: [expect.stringContaining("ignored")] });
});

test("a CI marker with no id is unstable, even beside a later provider's id", () => {
  const env = { GITHUB_ACTIONS: "true", GITLAB_CI: "true", CI_JOB_ID: "1" };
  expect(gate.resolveActor({ env })).toMatchObject({ stable: false, key: expect.stringMatching(/:anc-[0-9a-f]{12}:/) });
});

test("a holder's repeated claims are counted in one entry of the trail, and any other claim has its own", () => {
  const pass = clock();
  const { folder, read } = world();
  for (let count = 0; count < 50; count++) gate.claimSync(folder, as("ann"));
  pass(60);
  for (const more of [{}, { reason: "back again" }, { reason: "back again", human: "Zoë" }]) {
    gate.claimSync(folder, as("ann", more));
  }
  expect(JSON.parse(read(RECORD)).audit_trail).toMatchObject([
    { at: NOW, repeats: 50, last_at: "2030-03-10T12:01:00Z" },
    { reason: "back again" },
    { to_actor: { human: "Zoë" } },
  ]);
});

test("a question comes after the changes that were asked for before it", async () => {
  const { folder } = world();
  const ask = () => gate.status(folder, as("bob"));
  const calls = [gate.claim(folder, as("ann", { durability: "power" })), ask(), gate.release(folder, as("ann")), ask()];
  expect(await Promise.all(calls)).toMatchObject([{}, { effective_state: "held" }, {}, { effective_state: "free" }]);
});

test("derived statuses that were not awaited are refused", () => {
  expect(thrown(() => gate.checkBundle({ claims: [] }, { derived: Promise.resolve({}) })).code).toBe("bad-input");
});

test("GATE-16: fields that we do not know outlast a release and a claim, and the last hold's terms do not", () => {
  const foreign = { work_item_ref: "tracker#7", nested: { list: [1] } };
  const { folder, read } = world({ [RECORD]: record("ann", { ...foreign, ttl_seconds: 5 }) });
  releaseSync(folder, as("ann"));
  claimSync(folder, as("bob"));
  expect(JSON.parse(read(RECORD))).toMatchObject({ ...foreign, ttl_seconds: 1800, branch: "agent/bob/job" });
});
