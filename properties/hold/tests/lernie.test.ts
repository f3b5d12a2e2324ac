/** HOLD-12: the marks that litany stored under its former name. */
import { execFileSync } from "node:child_process";
import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { clearSync, listSync, resumeSync, setSync, showSync } from "../../../impl/hold/index.js";
import { scratch } from "../../tests/support/index.js";
import { git, HELD, LERNIE, markOf, newRepo, plainSet } from "./repositories.js";

const refsIn = (repo) => git(repo, ["for-each-ref", "--format=%(refname)"]).split("\n").filter(Boolean);
const harness = (more) => ({
  step: () => ({ calls: [{ id: "t1", name: "bash" }], answered: [] }),
  run: vi.fn(),
  commit() {},
  ...more,
});

function parkedByLernie() {
  const repo = newRepo();
  plainSet(repo, "a", markOf("t1"), `${LERNIE}/a`);
  return repo;
}

test.each([HELD, LERNIE])("an agent that is parked under %s resumes", (namespace) => {
  const [repo, agent] = [newRepo(), harness()];
  plainSet(repo, "a", markOf("t1"), `${namespace}/a`);
  expect(resumeSync(repo, "a", agent)).toEqual({ outcome: "completed" });
  expect([agent.run.mock.calls.length, refsIn(repo)]).toEqual([1, []]);
});

test.each([
  ["loose", () => undefined],
  ["packed", (repo) => git(repo, ["pack-refs", "--all"])],
  ["damaged", (repo) => writeFileSync(join(repo, LERNIE, "a"), "")],
])("a set moves a %s mark to where litany looks", (_, prepare) => {
  const repo = parkedByLernie();
  prepare(repo);
  setSync(repo, "a", markOf("t1"));
  expect(refsIn(repo)).toEqual([`${HELD}/a`]);
  git(repo, ["update-ref", "-d", `${HELD}/a`]);
  expect(showSync(repo, "a").state).toBe("absent");
});

test.each([
  ["show", (repo) => showSync(repo, "a").mark, null],
  ["list", (repo) => listSync(repo).marks, []],
])("a %s does not uncover a hidden mark when a clear comes between git's reads of the two", (_, read, nothing) => {
  const repo = parkedByLernie();
  // This git answers as one that had read the hidden mark, and then found the other gone.
  const real = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
  const clear = `case "$*" in *for-each-ref*) "${real}" update-ref -d ${LERNIE}/a;; esac`;
  const bin = scratch({ git: `#!/bin/sh\n"${real}" "$@" || exit\n${clear}\n` });
  chmodSync(join(bin, "git"), 0o755);
  vi.stubEnv("PATH", `${bin}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(read(repo)).toEqual(nothing);
});

test("of two marks litany's counts, and a clear removes both", () => {
  const repo = parkedByLernie();
  plainSet(repo, "a", markOf("t2"));
  plainSet(repo, "b", markOf("t3"), `${LERNIE}/b`);
  expect(listSync(repo).marks.map(({ agent, mark }) => `${agent} ${mark.tool_use_id}`)).toEqual(["a t2", "b t3"]);
  expect([clearSync(repo, "a", "t1").cleared, clearSync(repo, "a", "t2").cleared]).toEqual([false, true]);
  expect(refsIn(repo)).toEqual([`${LERNIE}/b`]);
});

test("a newer mark that litany sets while the control thinks is kept, and nothing runs", () => {
  const repo = parkedByLernie();
  const agent = harness({ control: () => (plainSet(repo, "a", markOf("t1", "newer")), { verdict: "pass" }) });
  expect(resumeSync(repo, "a", agent)).toEqual({ outcome: "superseded" });
  expect([agent.run.mock.calls, showSync(repo, "a").mark.reason]).toEqual([[], "newer"]);
});

test("any other namespace stands alone, and lernie's own shares the lease", () => {
  const repo = parkedByLernie();
  expect(showSync(repo, "a", { namespace: "refs/mine" }).state).toBe("absent");
  setSync(repo, "a", markOf("t1", "again"), { namespace: LERNIE });
  expect(refsIn(repo)).toEqual([`${LERNIE}/a`]);
  const agent = harness({ run: vi.fn(() => resumeSync(repo, "a", harness(), { namespace: LERNIE })) });
  resumeSync(repo, "a", agent);
  expect(agent.run).toHaveReturnedWith({ outcome: "leased" });
});
