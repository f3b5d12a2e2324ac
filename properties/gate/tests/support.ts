import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { readDeliverySync } from "../../../impl/gate/index.js";
import { subjectAt } from "../../../impl/gate/layout.js";
import { perform } from "../../../impl/sys/perform.js";
import { Failure } from "../../../spec/syscalls.js";
import { answering } from "../../tests/support/arrange.js";
import { run, scratch } from "../../tests/support/index.js";

export const NOW = "2030-03-10T12:00:00Z";
export const STREAM = "liveness/events.jsonl";
export const RECORD = "assignment/job.json";

export const ago = (seconds) => new Date(Date.parse(NOW) - seconds * 1000).toISOString();
export const as = (actor, more = {}) => ({ actor, env: {}, durability: "process", graceSeconds: 0, ...more });
export const bundle = (id, status = "verified") => JSON.stringify({ claims: [{ id, claimType: "check", status }] });
export const line = (type, actor, at, more = {}) =>
  `${JSON.stringify({ type, subjectId: "job", actor, at, ...more })}\n`;

export const record = (key, more = {}) =>
  JSON.stringify({
    schema_version: "1.0",
    role: "AssignmentClaimRecord",
    subject_id: "job",
    actor: { runtime: "cli", session_id: key, host: "box" },
    actor_key: key,
    claimed_at: ago(7200),
    ttl_seconds: 1800,
    branch: `agent/${key}/job`,
    artifact_dir: "job",
    status: "claimed",
    ...more,
  });

/** Stops the clock at NOW, and returns a way to move it. */
export function clock() {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.parse(NOW) });
  onTestFinished(() => void vi.useRealTimers());
  return (seconds) => vi.setSystemTime(Date.now() + seconds * 1000);
}

/** A root whose subject `job` has a sound bundle, and an empty repository root. */
export function world(files = {}) {
  const root = scratch({ "job/trust.bundle": bundle("first"), ...files });
  const folder = join(root, "job");
  const repo = scratch();
  return {
    root,
    folder,
    repo,
    subject: subjectAt(folder),
    read: (path) => readFileSync(join(root, path), "utf8"),
    write(path, text) {
      mkdirSync(join(root, path, ".."), { recursive: true });
      writeFileSync(join(root, path), text);
    },
  };
}

/** Runs an operation a stretch at a time, so that a test can act, or kill it, between two calls. */
export function stepper(op) {
  const settings = { durable: false, timeoutMs: 0 };
  const open = new Set();
  let state = op.next();
  const kill = () => {
    for (const fd of open) perform({ name: "close", fd }, settings);
    open.clear();
  };
  onTestFinished(kill);
  /** Stops before the first call that fits. False if the operation ended first. */
  const until = (fits) => {
    while (!state.done && !fits(state.value)) {
      const call = state.value;
      const reply = call.name === "sleep" ? undefined : perform(call, settings);
      if (call.name === "open" && typeof reply === "number") open.add(reply);
      if (call.name === "close") open.delete(call.fd);
      state = op.next(reply);
    }
    return !state.done;
  };
  return {
    until,
    kill,
    advance: (steps) => until(() => steps-- === 0),
    finish() {
      until(() => false);
      return state.value;
    },
  };
}

export const withoutExchange = ({ op }) => answering(op, "exchange", new Failure("EINVAL"), Infinity);
export const deliveredBundle = (repo, subject = "job") => String(readDeliverySync(repo, subject)?.["trust.bundle"]);

export const opensLock = (call) => call.name === "open" && call.path.endsWith(".lock");

export function thrown(action) {
  try {
    action();
  } catch (error) {
    return error;
  }
  throw new Error("nothing was thrown");
}

/** A new git repository, and a way to run git in it. */
export function repository(files = {}) {
  const repo = scratch(files);
  const git = (...args) => {
    const { status, stdout, stderr } = run(
      "git",
      ["-c", "user.name=test", "-c", "user.email=test@example.invalid", ...args],
      { cwd: repo },
    );
    if (status !== 0) throw new Error(stderr);
    return stdout.trim();
  };
  git("init", "--quiet", "--initial-branch=main");
  const commit = (message) => {
    git("commit", "--quiet", "--allow-empty", "--message", message);
    return git("rev-parse", "HEAD");
  };
  return { repo, git, commit };
}
