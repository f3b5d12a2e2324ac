import { chmodSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { run, scratch } from "../../tests/support/index.js";

export const HELD = "refs/litany/held";
export const LERNIE = "refs/lernie/held";
export const REAL_GIT = run("sh", ["-c", "command -v git"]).stdout.trim();

export const markOf = (call, reason = "why") => ({ tool_use_id: call, tool: "bash", reason });

/** Runs plain git, which must succeed, and returns what it printed. */
export function git(repo, args, input = "") {
  const { status, stdout, stderr } = run(REAL_GIT, ["-C", repo, ...args], { input });
  expect(status, stderr).toBe(0);
  return stdout;
}

export function newRepo(...options) {
  const workspace = scratch();
  git(workspace, ["init", "--quiet", "--bare", "--template=", ...options, "repo.git"]);
  return join(workspace, "repo.git");
}

/** Writes a mark as the original does, and returns the path of its blob. */
export function plainSet(repo, agent, blob, ref = `${HELD}/${agent}`) {
  const bytes = typeof blob === "string" || blob instanceof Uint8Array ? blob : JSON.stringify(blob);
  const oid = git(repo, ["hash-object", "-w", "--stdin"], bytes).trim();
  git(repo, ["update-ref", ref, oid]);
  return join(repo, "objects", oid.slice(0, 2), oid.slice(2));
}

/** Git makes its objects read-only. */
export function overwrite(path, content) {
  chmodSync(path, 0o644);
  writeFileSync(path, content);
}

export function expectSound(repo) {
  const { status, stdout, stderr } = run(REAL_GIT, ["-C", repo, "fsck", "--full", "--strict", "--no-dangling"]);
  expect({ status, said: (stdout + stderr).replace(/^notice: .*\n/gm, "") }).toEqual({ status: 0, said: "" });
}

export const gitLocksIn = (repo) =>
  readdirSync(repo, { recursive: true })
    .filter((path) => /\.(lock|new)$/.test(path) && !path.includes(".holdfast"))
    .sort();

export function shellScript(path, body) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return path;
}

export function setVariable(name, value) {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** Puts a script in front of git for the rest of the test. It ends by running the real one. */
export function wrapGit(body) {
  const wrapper = shellScript(join(scratch(), "git"), `GIT=${REAL_GIT}\n${body}\nexec $GIT "$@"`);
  setVariable("PATH", `${dirname(wrapper)}:${process.env.PATH}`);
}

export function failure(act) {
  try {
    act();
  } catch (error) {
    return error;
  }
  throw new Error("it did not fail");
}
