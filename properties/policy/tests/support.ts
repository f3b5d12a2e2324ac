import { existsSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import * as verbs from "../../../impl/policy/index.js";
import { merge } from "../../../impl/policy/merge.js";
import { resolveInstall } from "../../../impl/policy/resolve.js";
import { checkPolicy } from "../../../impl/policy/schema.js";
import { driveSync } from "../../../impl/runtime/entry.js";
import { ROOT, scratch } from "../../tests/support/index.js";

export const EXAMPLES = join(ROOT, "docs/examples/policy");
export const ARKAOS = join(EXAMPLES, "arkaos.json");

export const policyOf = (...surfaces) => ({ owner: "acme", surfaces });
export const hooks = (...list) => ({ path: ["hooks"], policy: "own-subset", hooks: list });
export const deny = (...items) => ({ path: ["permissions", "deny"], policy: "own-subset", items });
export const own = (path, value) => ({ path, policy: "own", value });
export const seed = (path, value) => ({ path, policy: "seed", value });

export const entry = (path, value, more = {}) => ({ path, policy: "entry", value, ...more });
export const block = (id, text) => ({ policy: "block", id, text });

/** Makes a file look long untouched. */
export const age = (path) => utimesSync(path, 1e9, 1e9);

export const STOP = { id: "stop", event: "Stop", command: "/opt/acme/stop.sh", timeout: 5 };
export const GUARD = { id: "guard", event: "PreToolUse", matcher: "Bash", command: "/opt/acme/guard.sh", timeout: 10 };
export const STATUS_LINE = { type: "command", command: "/opt/acme/statusline.sh" };
export const ACME = policyOf(
  hooks(STOP, GUARD),
  deny("Bash(sudo *)", "Read(~/.ssh/**)"),
  seed(["statusLine"], STATUS_LINE),
  own(["env", "ACME_HOME"], "/opt/acme"),
);

/** A group with one handler, as the host stores it. */
export const group = (command, fields = {}, matcher = undefined) => ({
  matcher,
  hooks: [{ type: "command", command, ...fields }],
});

/** Each action but `noop`, in a few words. */
export const said = ({ actions }) =>
  actions.filter(({ action }) => action !== "noop").map((one) => `${one.action} ${one.surface} ${one.detail}`.trim());

/** A settings file with `content`, which is text, bytes or a value, and the verbs aimed at it. */
export function host(content = undefined, files = {}, name = "settings.json") {
  const folder = scratch(files);
  const target = join(folder, name);
  const state = join(folder, "state");
  const log = join(state, "audit/harness-mutations.jsonl");
  const write = (next) =>
    writeFileSync(target, typeof next === "string" || Buffer.isBuffer(next) ? next : JSON.stringify(next, null, 2));
  if (content !== undefined) write(content);
  const aimed =
    (name) =>
    (policy = ACME, options = {}) =>
      verbs[`${name}Sync`](policy, { target, state, durability: "process", ...options });
  const text = () => readFileSync(target, "utf8");
  return {
    ...{ folder, target, state, log, write, text },
    ...Object.fromEntries(
      ["status", "plan", "assert", "restore", "remove", "harden", "flags"].map((n) => [n, aimed(n)]),
    ),
    value: () => JSON.parse(text()),
    edit(change) {
      const value = JSON.parse(text());
      change(value);
      write(value);
    },
    commands: (event) => JSON.parse(text()).hooks[event].flatMap((one) => one.hooks.map(({ command }) => command)),
    logged: () =>
      existsSync(log)
        ? readFileSync(log, "utf8")
            .trimEnd()
            .split("\n")
            .map((line) => JSON.parse(line))
        : [],
    manifest: () => JSON.parse(readFileSync(join(state, "ownership.json"), "utf8")),

    interrupted: (before) => interrupted(ACME, { target, state }, before),
    merging: (policy = ACME, verb = "assert") => merging(policy, { verb, target, state }),
  };
}

export const failure = (code, words = "") => expect.objectContaining({ code, message: expect.stringMatching(words) });

export const ITEM = { path: ["deny"], policy: "own-subset", items: ["x"] };
export const THEIRS = '{"deny": ["s"]}';

/** A folder with `files`, and the verbs for a policy whose targets are in it. A target may be just a file's name. */
export function project(files = {}) {
  const folder = scratch(files);
  const at = (name) => join(folder, name);
  const state = at("state");
  const installer = (targets, owner = "acme") => ({
    owner,
    targets: targets
      .map((one) => (typeof one === "string" ? { file: one } : one))
      .map((one) => ({ surfaces: [ITEM], ...one, file: at(one.file) })),
  });
  const aimed =
    (name) =>
    (targets, { owner, ...options } = {}) =>
      verbs[`${name}Sync`](installer(targets, owner), { state, durability: "process", ...options });
  const text = (name) => readFileSync(at(name), "utf8");
  return {
    ...{ folder, at, text },
    ...Object.fromEntries(["status", "plan", "assert", "remove", "harden"].map((name) => [name, aimed(name)])),
    value: (name) => JSON.parse(text(name)),
    merging: (targets, owner) => merging(installer(targets, owner), { state }),
  };
}

/** A verb that writes, as an operation whose calls a test can answer. */
export function merging(policy, call) {
  const loaded = { policy: checkPolicy("the test", policy), source: "the test", folder: "/" };
  const invocation = { policy: loaded, cwd: "/", env: process.env, verb: "assert", remove: call.verb === "remove" };
  return merge(driveSync(resolveInstall({ ...invocation, ...call })));
}

export const drive = (op) => driveSync(op, { durability: "process" });

/** Runs a verb that writes, and shows each call to `before` first. If that returns "kill", the run ends there. */
export const interrupted = (policy, call, before) => drive(watched(merging(policy, call), before));

function* watched(op, before) {
  const open = new Set();
  let step = op.next();
  while (!step.done) {
    const call = step.value;
    if (before(call) === "kill") {
      for (const fd of open) yield { name: "close", fd };
      return "killed";
    }
    const reply = yield call;
    if (call.name === "open" && typeof reply === "number") open.add(reply);
    if (call.name === "close") open.delete(call.fd);
    step = op.next(reply);
  }
  return step.value;
}

/** For `interrupted`: does `act` before the first call that fits. */
export function once(fits, act) {
  let done = false;
  return (call) => (!done && (done = fits(call)) ? act() : undefined);
}
