import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import {
  begin,
  beginSync,
  resume,
  resumeSync,
  screenEntry,
  screenEntrySync,
  setSync,
  showSync,
} from "../../../impl/hold/index.js";
import { run, scratch } from "../../tests/support/index.js";
import { failure, git, HELD, markOf, newRepo, plainSet, shellScript, wrapGit } from "./repositories.js";

const CALLS = ["t1", "t2", "t3"].map((id) => ({ id, name: "bash", input: { id } }));
const PASS = { verdict: "pass" };
const HOLD = { verdict: "hold", reason: "why" };
const saying =
  (verdicts) =>
  ({ id }) =>
    verdicts[id] ?? PASS;

/** An agent whose transcript is in memory. `with` gives a harness for it. */
function newAgent(answers = {}) {
  const repo = newRepo();
  const ran = [];
  const harness = {
    step: () => ({ calls: CALLS, answered: Object.keys(answers) }),
    run: ({ id }) => `output ${ran.push(id)}`,
    commit({ id }, answer) {
      expect(answers).not.toHaveProperty(id);
      answers[id] = answer;
    },
  };
  const kinds = () => CALLS.map(({ id }) => answers[id]?.kind ?? "-").join(" ");
  return { repo, ran, answers, kinds, with: (more = {}) => ({ ...harness, ...more }) };
}

test("a step is held, held again, and resumed where it stopped", async () => {
  const agent = newAgent();
  const { repo } = agent;
  const holding = agent.with({ control: async (request) => saying({ t2: HOLD })(request) });
  expect(await begin(repo, "a", holding)).toEqual({ outcome: "held", mark: markOf("t2") });
  expect(await resume(repo, "a", holding)).toEqual({ outcome: "held", mark: markOf("t2") });
  expect(agent.answers).toEqual({ t1: { kind: "ran", output: "output 1" } });

  const whileRunning = [];
  const run = async ({ id }) => whileRunning.push(`${id} ${showSync(repo, "a").state}`);
  expect(await resume(repo, "a", agent.with({ run }))).toEqual({ outcome: "completed" });
  expect(whileRunning).toEqual(["t2 absent", "t3 absent"]);
  expect(await resume(repo, "a", agent.with({ run }))).toEqual({ outcome: "completed" });
  expect(agent.kinds()).toBe("ran ran ran");
});

test("a refusal clears the mark, and a tool that is not granted is not asked about", () => {
  const agent = newAgent();
  setSync(agent.repo, "a", markOf("t1"));
  const control = vi.fn(saying({ t1: { verdict: "refuse", reason: "no" } }));
  resumeSync(agent.repo, "a", agent.with({ control, granted: ({ id }) => id !== "t2" }));
  expect([agent.kinds(), agent.answers.t1.reason, agent.ran]).toEqual(["refused ungranted ran", "no", ["t3"]]);
  expect(control.mock.calls.map(([{ id }]) => id)).toEqual(["t1", "t3"]);
  expect(showSync(agent.repo, "a").state).toBe("absent");
});

describe("a resume without a live mark", () => {
  test.each([
    ["no mark", () => undefined, "absent"],
    ["the mark of an answered call", (repo) => setSync(repo, "a", markOf("t1")), "absent"],
    ["the mark of another step", (repo) => setSync(repo, "a", markOf("old")), "absent"],
    ["a corrupt mark", (repo) => plainSet(repo, "a", '{"tool_use_id":"t2"}'), "corrupt"],
  ])("answers unknown and runs nothing: %s", (_, prepare, state) => {
    const agent = newAgent({ t1: { kind: "ran" } });
    prepare(agent.repo);
    const corrupt = state === "corrupt";
    expect(resumeSync(agent.repo, "a", agent.with())).toEqual({ outcome: "crashed", unknown: ["t2", "t3"], corrupt });
    expect([agent.kinds(), agent.ran, showSync(agent.repo, "a").state]).toEqual(["ran unknown unknown", [], state]);
  });
});

test("a call before the mark whose result was lost is not run again", () => {
  const agent = newAgent();
  setSync(agent.repo, "a", markOf("t2"));
  resumeSync(agent.repo, "a", agent.with());
  expect(agent.kinds()).toBe("unknown ran ran");
});

test("HOLD-4: a mark that changes while the control thinks is kept, and nothing runs", () => {
  const agent = newAgent();
  setSync(agent.repo, "a", markOf("t1"));
  const control = () => (plainSet(agent.repo, "a", markOf("t1", "newer")), PASS);
  expect(resumeSync(agent.repo, "a", agent.with({ control }))).toEqual({ outcome: "superseded" });
  expect([agent.ran, showSync(agent.repo, "a").mark.reason]).toEqual([[], "newer"]);
});

test("HOLD-4: a stale mark that is replaced just before its clear is kept, and nothing is answered", () => {
  const agent = newAgent({ t1: { kind: "ran" } });
  plainSet(agent.repo, "a", markOf("t1"));
  plainSet(agent.repo, "b", markOf("t2"));
  wrapGit(`case "$*" in *update-ref*) $GIT update-ref ${HELD}/a ${HELD}/b;; esac`);
  expect(resumeSync(agent.repo, "a", agent.with())).toEqual({ outcome: "superseded" });
  expect([agent.kinds(), showSync(agent.repo, "a").mark]).toEqual(["ran - -", markOf("t2")]);
});

test("a call that is held again is never without its mark, which a crash would make unknown", () => {
  const agent = newAgent();
  setSync(agent.repo, "a", markOf("t1", "before"));
  wrapGit(`$GIT show-ref --verify --quiet ${HELD}/a || [ "$1" = --version ] || touch unmarked`);
  expect(resumeSync(agent.repo, "a", agent.with({ control: () => HOLD })).mark).toEqual(markOf("t1"));
  expect(existsSync(join(agent.repo, "unmarked"))).toBe(false);
});

test("a window keeps its mark in the namespace that it is given", () => {
  const agent = newAgent();
  const options = { namespace: "refs/other" };
  beginSync(agent.repo, "a", agent.with({ control: () => HOLD }), options);
  expect(git(agent.repo, ["for-each-ref", "--format=%(refname)"])).toBe("refs/other/a\n");
  expect(resumeSync(agent.repo, "a", agent.with(), options)).toEqual({ outcome: "completed" });
  expect(failure(() => resumeSync(agent.repo, "a", agent.with(), { namespace: "refs/heads" })).code).toBe("bad-input");
});

test("a window does nothing without a repository, or without the lease that it is told of", () => {
  const [agent, folder] = [newAgent(), scratch()];
  expect(failure(() => beginSync(folder, "a", agent.with())).code).toBe("not-a-repository");
  expect(failure(() => beginSync(agent.repo, "a", agent.with({ lease: join(folder, "none") }))).code).toBe("io");
  expect([agent.kinds(), readdirSync(folder)]).toEqual(["- - -", []]);
});

test.each([
  ["ran", beginSync, {}],
  ["ungranted", beginSync, { granted: () => false }],
  ["unknown", resumeSync, {}],
])("an error of holdfast's from the commit of %s comes out unchanged", (_, drive, more) => {
  const agent = newAgent();
  const commit = () => showSync("no such folder", "a");
  expect(failure(() => drive(agent.repo, "a", agent.with({ ...more, commit }))).code).toBe("not-a-repository");
});

test("a clear that fails lets nothing run", async () => {
  const agent = newAgent();
  setSync(agent.repo, "a", markOf("t1"));
  writeFileSync(join(agent.repo, HELD, "a.lock"), "");
  await expect(resume(agent.repo, "a", agent.with())).rejects.toMatchObject({ code: "busy", applied: "no" });
  expect([agent.kinds(), agent.ran]).toEqual(["- - -", []]);
});

test("a hold that cannot be set ends the window, with an error that admits what has run", async () => {
  const agent = newAgent();
  plainSet(agent.repo, "b", markOf("b1"));
  writeFileSync(join(agent.repo, HELD, "a.lock"), "");
  const beginning = begin(agent.repo, "a", agent.with({ control: saying({ t2: HOLD }) }));
  await expect(beginning).rejects.toMatchObject({ code: "unconfirmed", cause: { code: "busy" } });
  expect(agent.kinds()).toBe("ran - -");
});

test("an exception from a tool comes out unchanged, frees the lease, and leaves the outcome unknown", () => {
  const agent = newAgent();
  const error = new Error("boom");
  const run = () => {
    throw error;
  };
  expect(failure(() => beginSync(agent.repo, "a", agent.with({ run })))).toBe(error);
  expect(resumeSync(agent.repo, "a", agent.with()).outcome).toBe("crashed");
});

test("the lease can be the original's, a folder that other programs flock", () => {
  const agent = newAgent();
  const lease = scratch();
  const tries = [];
  const tryLease = () => tries.push(run("flock", ["--nonblock", lease, "true"]).status);
  beginSync(agent.repo, "a", agent.with({ lease, run: tryLease }));
  tryLease();
  expect(tries).toEqual([1, 1, 1, 0]);
});

test.each([
  [{ step: () => ({ calls: [CALLS[0], CALLS[0]], answered: [] }) }],
  [{ step: () => ({ calls: CALLS, answered: [{ id: "t1" }] }) }],
  [{ step: () => ({ calls: [{ id: "t1" }], answered: [] }) }],
  [{ step: () => undefined }],
  [{ step: async () => ({ calls: CALLS, answered: [] }) }],
  [{ commit: undefined }],
  [{ control: "./check" }],
  [{ control: null }],
  [{ control: { command: "check", timeoutMs: 0 } }],
])("a bad harness is refused before anything runs: %#", (bad) => {
  const agent = newAgent();
  expect(failure(() => beginSync(agent.repo, "a", agent.with(bad))).code).toBe("bad-input");
  expect(agent.ran).toEqual([]);
});

describe("a control that is a command", () => {
  const commandOf = (body) => ({ command: shellScript(join(scratch(), "control"), body) });

  test("gets the original's input, folder and variables", () => {
    const agent = newAgent();
    const workspace = dirname(agent.repo);
    const control = commandOf(
      `{ cat; echo " $# $LITANY_CONV_REPO $LITANY_CONV_BRANCH $LERNIE_CONV_REPO $LERNIE_CONV_BRANCH"; } >asked; echo '${JSON.stringify(HOLD)}'`,
    );
    expect(beginSync(agent.repo, "a", agent.with({ control, role: "worker" })).outcome).toBe("held");
    expect(readFileSync(join(workspace, "asked"), "utf8")).toBe(
      `{"id":"t1","name":"bash","input":{"id":"t1"},"role":"worker","agent_id":"a"} 0 ${workspace} a ${workspace} a\n`,
    );
  });

  test("may print a BOM, CRLF and blank lines, and leave its input unread", async () => {
    const agent = newAgent();
    const control = commandOf(String.raw`printf '\357\273\277\r\n{\t"verdict": "pass"}\r\n\r\n'`);
    const step = () => ({ calls: [{ ...CALLS[0], input: "x".repeat(1_000_000) }], answered: [] });
    expect(await begin(agent.repo, "a", agent.with({ control, step }))).toEqual({ outcome: "completed" });
  });

  const passing = `echo '{"verdict":"pass"}'`;
  test.each([
    ["cannot start", null],
    ["was killed", `${passing}; kill -KILL $$`],
    ["exited with 3: oops", `${passing}; echo oops >&2; exit 3`],
    ["no JSON", "true"],
    ["no JSON", `${passing}; ${passing}`],
    ["no JSON", "echo null"],
    ["unknown field", `echo '{"verdict":"pass","also":1}'`],
    ["no verdict", `echo '{"verdict":"PASS"}'`],
    ["reason with pass", `echo '{"verdict":"pass","reason":"fine"}'`],
    ["no reason with hold", `echo '{"verdict":"hold"}'`],
    ["no reason with refuse", `echo '{"verdict":"refuse","reason":7}'`],
    ["twice", `echo '{"verdict":"hold","verdict":"pass"}'`],
    ["printed more than", "exec yes"],
    ["ran out of time", `${passing}; exec sleep 600`, 200],
  ])("HOLD-3: lets nothing through if it %s", async (said, body, timeoutMs) => {
    const agent = newAgent();
    plainSet(agent.repo, "a", markOf("t1"));
    const control = body === null ? { command: join(scratch(), "missing") } : { ...commandOf(body), timeoutMs };
    const expected = { outcome: "control-failed", call: "t1", reason: expect.stringContaining(said) };
    expect(resumeSync(agent.repo, "a", agent.with({ control }))).toEqual(expected);
    expect(await resume(agent.repo, "a", agent.with({ control }))).toEqual(expected);
    expect([agent.kinds(), agent.ran, showSync(agent.repo, "a").state]).toEqual(["- - -", [], "held"]);
  });

  test("is killed by a requested stop, which answers every call and clears the mark", async () => {
    const agent = newAgent();
    setSync(agent.repo, "a", markOf("t1"));
    const stop = new AbortController();
    const control = commandOf("touch asked; exec sleep 600");
    const resuming = resume(agent.repo, "a", agent.with({ control }), { signal: stop.signal });
    await vi.waitFor(() => expect(existsSync(join(dirname(agent.repo), "asked"))).toBe(true), 60_000);
    stop.abort();
    expect(await resuming).toEqual({ outcome: "stopped" });
    expect([agent.kinds(), showSync(agent.repo, "a").state]).toEqual(["interrupted interrupted interrupted", "absent"]);
    expect(resumeSync(agent.repo, "a", agent.with())).toEqual({ outcome: "completed" });
    expect(showSync(agent.repo, "a").state).toBe("absent");
  });
});

test("a stop during a tool keeps that tool's result", async () => {
  const agent = newAgent();
  const stop = new AbortController();
  const result = await begin(agent.repo, "a", agent.with({ run: () => stop.abort() }), { signal: stop.signal });
  expect([result.outcome, agent.kinds()]).toEqual(["stopped", "ran interrupted interrupted"]);
});

test("HOLD-3: a function that throws, rejects or returns nothing lets nothing through", async () => {
  const agent = newAgent();
  for (const control of [() => JSON.parse("{"), () => Promise.reject(new Error("down")), () => undefined, () => true]) {
    expect((await begin(agent.repo, "a", agent.with({ control }))).outcome).toBe("control-failed");
  }
  expect(beginSync(agent.repo, "a", agent.with({ control: async () => PASS })).outcome).toBe("control-failed");
  expect(agent.ran).toEqual([]);
});

test("in an envelope, a hold becomes a refusal and sets no mark", async () => {
  const repo = newRepo();
  const control = saying({ t2: HOLD, t3: {} });
  expect(screenEntrySync(repo, "a", CALLS[0], { control })).toEqual(PASS);
  expect(await screenEntry(repo, "a", CALLS[1], { control })).toEqual({ verdict: "refuse", reason: "why" });
  await expect(screenEntry(repo, "a", CALLS[2], { control })).rejects.toMatchObject({ code: "control-failed" });
  expect(showSync(repo, "a").state).toBe("absent");
});

test("an error of holdfast's that the harness throws comes out unchanged", async () => {
  const broken = { control: () => "no verdict" };
  const { repo, with: harness } = newAgent();
  const beginning = begin(repo, "a", harness({ run: (call) => screenEntry(repo, "a", call, broken) }));
  await expect(beginning).rejects.toMatchObject({ code: "control-failed" });
  const blocking = harness({ run: (call) => screenEntrySync(repo, "a", call, broken) });
  expect(failure(() => beginSync(repo, "a", blocking)).code).toBe("control-failed");
});

test("an abort just after a screening was asked for is no fault of the control", async () => {
  const stop = new AbortController();
  const screening = screenEntry(scratch(), "a", CALLS[0], { control: () => PASS, signal: stop.signal });
  stop.abort();
  await expect(screening).rejects.toMatchObject({ code: "aborted" });
});
