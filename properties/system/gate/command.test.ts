import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ago, bundle, line, NOW, record, RECORD, STREAM, world } from "../../gate/tests/support.js";
import { filesIn, holdfast } from "../../tests/support/index.js";

function commands(files) {
  const made = world(files);
  const gate = (verb, actor, ...more) =>
    holdfast(["gate", verb, "job/", "--actor", actor, ...more], { cwd: made.root });
  return { ...made, gate };
}

test("a takeover from start to end", () => {
  const { gate, repo } = commands();
  expect(gate("claim", "ann", "--ttl", "0.001")).toMatchObject({
    status: 0,
    stdout: "claimed, on branch agent/ann/job\n",
  });
  expect(gate("claim", "bob", "--json")).toMatchObject({ status: 1, json: { ok: false, reason: "held-by-another" } });
  expect(gate("takeover", "bob")).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Resume the branch agent/ann/job"),
  });
  expect(gate("supersede", "bob", "--grace", "0.01", "--ttl", "600").stdout).toBe(
    "took over from ann, on branch agent/ann/job\n",
  );
  expect(gate("heartbeat", "bob", "--ttl", "5")).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("no effect"),
  });
  expect(gate("verify", "ann", "--json")).toMatchObject({ status: 1, json: { ok: false, holder: { actor: "bob" } } });
  expect(gate("publish", "bob", "--repo", repo).status).toBe(0);
  expect(gate("release", "bob").status).toBe(0);
  expect(gate("status", "ann", "--json").json).toEqual({
    effective_state: "free",
    reason: "no_assignment_no_liveness",
    holder: null,
  });
  expect(holdfast(["gate", "read", "job", "--repo", repo, "--json"]).json).toEqual({
    files: { "trust.bundle": bundle("first") },
  });
});

test.each([
  [
    "VERIFY_HOLD_NOT_FRESH_HOLDER",
    { [RECORD]: record("bob") },
    { effective_state: "reclaimable", holder: { actor: "bob" } },
  ],
  ["RECONCILE_PREFLIGHT_INVALID_SHAPE", { "job/trust.bundle": "{}" }, { issues: [{ type: "malformed-bundle" }] }],
  ["bad-record", { [RECORD]: "{" }, {}],
  ["not-a-file", { "job/trust.checkpoint.json/x": "" }, {}],
])("G7: a publish that fails with %s fails the command", (code, files, fields) => {
  const { gate, repo } = commands(files);
  expect(gate("publish", "ann", "--repo", repo, "--json")).toMatchObject({ status: 1, json: { code, ...fields } });
  expect(existsSync(join(repo, "delivery"))).toBe(false);
});

test("the manifest, derived statuses and a precomputed state are files of data, and nothing in them is run", () => {
  const evidence = [{ claimId: "a", passing: true, execution: { label: "touch ran" } }];
  const claims = [{ id: "b", claimType: "check", status: "verified" }];
  const { gate, root, repo } = commands({
    "job/trust.bundle": JSON.stringify({ claims, evidence }),
    "manifest.json": '\uFEFF["make"]\r\n',
    "derived.json": '{"b": "stale"}',
    "command.json": '"touch ran"',
    "state.json": '{"effective_state": "human-held", "reason": "assignee_without_claim_record"}',
  });
  const publish = (...more) => gate("publish", "ann", "--repo", repo, "--json", ...more);
  expect(publish("--manifest", "manifest.json", "--derived", "derived.json").json.issues).toMatchObject([
    { type: "not-run" },
    { type: "status-misassertion" },
  ]);
  expect(publish("--manifest", "command.json").status).toBe(2);
  expect(publish("--state", "state.json").json.effective_state).toBe("human-held");
  expect(existsSync(join(root, "ran"))).toBe(false);
});

test("an unstable caller is refused, or with --advisory warned on standard error, even with --json", () => {
  const { folder } = world({ [RECORD]: record("bob") });
  const env = {
    GITHUB_ACTIONS: "",
    GITLAB_CI: "",
    CIRCLECI: "",
    JENKINS_URL: "",
    TF_BUILD: "",
    BUILDKITE: "",
    OPENCODE_SESSION_ID: "",
    PI_SESSION_ID: "",
    CODEX_THREAD_ID: "",
  };
  const verify = (...more) => holdfast(["gate", "verify", folder, "--json", ...more], { env });
  expect(verify()).toMatchObject({ status: 1, json: { ok: false, holder: { actor: "bob" } } });
  expect(verify("--advisory")).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("WARNING"),
    json: { effective_state: "not_evaluated" },
  });
  expect(verify("--strict").status).toBe(1);
});

test("control characters from the files never reach the terminal", () => {
  const key = "\u001b[2Jbo\u009bb\nforged";
  const { gate } = commands({ [RECORD]: record(key), [STREAM]: line("claim", key, ago(1)) });
  expect(gate("status", "ann", "--now", NOW).stdout).toBe(`held: job is held by [2Jbobforged, last seen ${ago(1)}\n`);
});

test("a time without a zone is bad usage", () => {
  expect(commands().gate("status", "ann", "--now", "2030-03-10T12:00:00")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("zone"),
  });
});

test("a publish without a bundle fails, and one outside a repository only if it is strict", () => {
  const { gate, root, repo } = commands();
  expect([gate("publish", "ann").status, gate("publish", "ann", "--strict").status]).toEqual([0, 1]);
  rmSync(join(root, "job/trust.bundle"));
  const publish = (...more) => gate("publish", "ann", "--repo", repo, "--json", ...more);
  expect(publish()).toMatchObject({ status: 1, json: { published: false, reason: "no-bundle" } });
  expect(publish("--strict")).toMatchObject({ status: 1, json: { code: "no-bundle" } });
});

test("reconcile-preflight judges a bundle, whoever holds it, and writes nothing", () => {
  const { root } = world({
    [RECORD]: record("bob"),
    "bad/trust.bundle": bundle("a", "rejected"),
    "torn/trust.bundle": "{",
    "derived.json": "{}",
  });
  const before = filesIn(root);
  const preflight = (...args) => holdfast(["gate", "reconcile-preflight", ...args, "--json"], { cwd: root });
  expect(preflight("job")).toMatchObject({ status: 0, json: { ok: true, issues: [] } });
  expect(preflight("bad")).toMatchObject({ status: 1, json: { issues: [{ type: "session-local-failed" }] } });
  expect(preflight("job", "--derived", "derived.json").json.issues).toMatchObject([{ type: "status-underivable" }]);
  expect(preflight("torn")).toMatchObject({ status: 1, json: { code: "invalid-json" } });
  expect(preflight("none")).toMatchObject({ status: 1, json: { code: "no-bundle" } });
  expect(filesIn(root)).toEqual(before);
});
