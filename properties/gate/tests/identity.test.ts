import fc from "fast-check";
import { describe, expect, test } from "vitest";
import * as gate from "../../../impl/gate/index.js";
import { IDENTITIES } from "../../../spec/gate/tables.js";
import { filesIn } from "../../tests/support/index.js";
import { ago, as, clock, line, record, RECORD, STREAM, thrown, world } from "./support.js";

const { claimSync, heartbeatSync, publishSync, releaseSync, resolveActor, statusSync, verifySync } = gate;
const within = (env, more = {}) => as(undefined, { env, host: "box", ...more });
const FORCED = as("bob", { force: true, reason: "why" });

describe("GATE-13: a caller with no stable identity", () => {
  const ADVISORY = { effective_state: "not_evaluated", warnings: [expect.stringContaining("NOT CHECKED")] };
  const person = { runtime: "cli", session_id: "anc-0123456789ab", host: "box", human: "Pat" };
  const tracked = (reason, actor) => ({ precomputed: { effective_state: "held", reason, holder: actor && { actor } } });

  test.each([
    ["a fresh holder", { [RECORD]: record("ann"), [STREAM]: line("claim", "ann", ago(1)) }, {}],
    ["a lapsed holder", { [RECORD]: record("codex:t-9:box") }, {}],
    ["a person", { [RECORD]: record("cli:anc-0123456789ab:box", { actor: person }) }, {}],
    ["an assignee", {}, { assignee: "Pat" }],
    ["a tracker's holder", {}, tracked("fresh_liveness_heartbeat")],
    ["the actor for whom a state was computed", {}, tracked("self_is_holder", "ann")],
  ])("is refused beside %s, unless it asks to be advised", (_, files, more) => {
    clock();
    const { folder, repo } = world(files);
    const options = within({}, { repo, ...more });
    expect(verifySync(folder, options)).toMatchObject({ ok: false, reason: expect.not.stringContaining("by you") });
    expect(() => publishSync(folder, options)).toThrow(gate.NotFreshHolderError);
    expect(filesIn(repo)).toEqual({});
    expect(publishSync(folder, { ...options, advisory: true })).toMatchObject({ published: true, ...ADVISORY });
  });

  test.each([null, "cli:anc-0123456789ab:box", "process-ancestry:anc-0123456789ab:box"])(
    "is only warned where %s holds, unless it is strict",
    (key) => {
      const { folder, repo } = world(key ? { [RECORD]: record(key) } : {});
      expect(() => publishSync(folder, within({}, { repo, strict: true }))).toThrow(gate.NotFreshHolderError);
      expect(publishSync(folder, within({}, { repo }))).toMatchObject(ADVISORY);
    },
  );

  test("is fenced if its very key was", () => {
    const { folder } = world();
    claimSync(folder, within({}));
    releaseSync(folder, FORCED);
    expect(verifySync(folder, within({})).ok).toBe(false);
  });

  test("is the only one that advisory lets through, and cannot also be strict", () => {
    const { folder } = world({ [RECORD]: record("ann") });
    expect(verifySync(folder, as("bob", { advisory: true })).ok).toBe(false);
    expect(thrown(() => verifySync(folder, within({}, { advisory: true, strict: true }))).code).toBe("bad-input");
  });
});

describe("GATE-14", () => {
  const piece = fc.constantFrom("a", "1", "-", "/", ":", "é", "日", "unknown", "x".repeat(64));
  const id = fc.array(piece, { maxLength: 3 }).map((pieces) => pieces.join(""));

  test.each([{ variables: ["FLOW_AGENTS_ACTOR"] }, ...IDENTITIES])(
    "no two values of $variables and the host have one key",
    ({ marker = "CI", variables }) => {
      const owners = new Map();
      const ids = fc.array(id, { minLength: variables.length, maxLength: variables.length });
      for (const [values, host] of fc.sample(fc.tuple(ids, fc.constantFrom("box", "bo x")), {
        seed: 1,
        numRuns: 1500,
      })) {
        const env = { [marker]: "true", ...Object.fromEntries(variables.map((name, index) => [name, values[index]])) };
        const { key, stable, source } = resolveActor({ env, host });
        const owner = JSON.stringify([values, source === "override" || host]);
        if (stable) owners.set(key, new Set(owners.get(key)).add(owner));
      }
      expect(owners.size).toBeGreaterThan(100);
      expect([...owners].filter(([, all]) => all.size > 1)).toEqual([]);
    },
  );

  const UUID = "6f1c2a9e-0b7d-4c55-9a10-3e8f7d2b4c61";
  test.each([
    ["github-actions", { GITHUB_ACTIONS: "true", GITHUB_RUN_ID: "7", GITHUB_RUN_ATTEMPT: "1", GITHUB_JOB: "ship-it" }],
    ["circleci", { CIRCLECI: "true", CIRCLE_WORKFLOW_ID: UUID, CIRCLE_JOB: "ship-it", CIRCLE_NODE_INDEX: "0" }],
    ["jenkins", { JENKINS_URL: "u", JOB_NAME: "ship-it", BUILD_ID: "7" }],
    ["azure-pipelines", { TF_BUILD: "True", BUILD_BUILDID: "7", SYSTEM_JOBID: UUID }],
  ])("a usual job of %s has the original's key", (runtime, env) => {
    expect(resolveActor(within(env)).key).toBe(`${runtime}:${Object.values(env).slice(1).join("-")}:box`);
  });

  test("the override is the same actor as that name given outright, and is recorded as the original does", () => {
    const { folder, read } = world();
    claimSync(folder, within({ FLOW_AGENTS_ACTOR: " ann@example ", CLAUDECODE: "1" }));
    expect(JSON.parse(read(RECORD)).actor).toEqual({
      runtime: "explicit-override",
      session_id: "ann@example",
      host: "box",
    });
    expect(["ann@example", "annexample"].map((name) => verifySync(folder, as(name)).ok)).toEqual([true, false]);
    releaseSync(folder, FORCED);
    claimSync(folder, as("ann1"));
    releaseSync(folder, FORCED);
    expect(verifySync(folder, within({ FLOW_AGENTS_ACTOR: "ann/1" })).ok).toBe(true);
    expect(thrown(() => resolveActor(within({ FLOW_AGENTS_ACTOR: "x".repeat(5000) }))).code).toBe("bad-input");
  });
});

describe("a hold that is stored under another spelling", () => {
  function stored(key, runtime, session_id) {
    clock();
    const actor = { runtime, session_id, host: "box" };
    return world({ [RECORD]: record(key, { actor }), [STREAM]: line("claim", key, ago(3600)) });
  }
  const thread = (CODEX_THREAD_ID) => ({ CODEX_SESSION_ID: "s", CODEX_THREAD_ID });

  describe.each([
    ["pi:a1:box", "pi", "a/1", { PI_SESSION_ID: "a/1" }, { PI_SESSION_ID: "a1" }],
    ["codex:s:box", "codex", "s", thread("s"), thread("other")],
  ])("%s", (key, runtime, session, own, other) => {
    test("is its actor's, under that spelling, and nobody else's", () => {
      const { folder } = stored(key, runtime, session);
      const asks = [verifySync, heartbeatSync, claimSync, releaseSync];
      expect(asks.map((ask) => ask(folder, within(other)).ok)).toEqual([false, false, false, false]);
      for (const ask of asks.slice(0, 3)) expect(ask(folder, within(own)).ok).toBe(true);
      expect(statusSync(folder, as("bob"))).toMatchObject({
        reason: "fresh_liveness_heartbeat",
        holder: { actor: key },
      });
      expect(verifySync(folder, within(other)).ok).toBe(false);
      expect(releaseSync(folder, within(own)).ok).toBe(true);
      expect(statusSync(folder, as("bob")).effective_state).toBe("free");
    });

    test("gives a fresh lease to the other if it takes over by force", () => {
      const { folder } = stored(key, runtime, session);
      gate.supersedeSync(folder, within(other, { force: true, reason: "why" }));
      expect(statusSync(folder, within(own)).reason).toBe("fresh_liveness_heartbeat");
    });
  });

  test("is not given to a name that only may be its holder's, who is told what to do", () => {
    const { folder } = stored("ann1", "cli", "ann1");
    const { ok, guidance } = verifySync(folder, within({ FLOW_AGENTS_ACTOR: "ann/1" }));
    expect([ok, guidance.at(-1)]).toEqual([false, expect.stringContaining("--actor")]);
  });

  test.each([
    ["pi:a1:box", "pi", "a/1", { PI_SESSION_ID: "a/1" }],
    ["codex:s:box", "codex", "s", thread("s")],
    ["codex:s:box", "codex", "s", thread("other")],
    ["ann1", "cli", "ann1", { FLOW_AGENTS_ACTOR: "ann/1" }],
  ])(
    "GATE-3: once taken from %s, fences whoever it may have been until a new claim (%#)",
    (key, runtime, session, env) => {
      const { folder } = stored(key, runtime, session);
      releaseSync(folder, FORCED);
      expect(verifySync(folder, within(env)).ok).toBe(false);
      for (const ask of [claimSync, releaseSync, verifySync]) expect(ask(folder, within(env)).ok).toBe(true);
    },
  );
});
