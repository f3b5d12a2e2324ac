/** What the worked examples of the policy suite share. */
import { beside } from "../../../impl/durable/names.js";
import * as hardening from "../../../impl/policy/claude-code/harden.js";
import type { Installer, Policy, Surface, Target, Verb } from "../../../impl/policy/index.js";
import * as inspecting from "../../../impl/policy/inspect.js";
import type { Install } from "../../../impl/policy/job.js";
import { merge, mergeAndPurge } from "../../../impl/policy/merge.js";
import type { Report } from "../../../impl/policy/report.js";
import { resolveInstall, type Invocation } from "../../../impl/policy/resolve.js";
import { auditPath } from "../../../impl/policy/store/audit.js";
import { manifestPath } from "../../../impl/policy/store/manifest.js";
import * as sys from "../../../impl/sys/calls.js";
import { HoldfastError } from "../../../impl/sys/errors.js";
import type { Op } from "../../../spec/syscalls.js";
import { put } from "../../examples/arrange.js";
import { expect, textAt } from "../../examples/expect.js";

/** The file of a policy without targets, the two files of an install in the order of their locks, and the state. */
export const [FILE, FIRST, SECOND, STATE] = ["host/f.json", "one/a.json", "two/b.json", "state"];
export const [LOG, MANIFEST] = [auditPath(STATE), manifestPath(STATE)];

/** One of holdfast's own files beside `file`. */
export const own = (suffix: string, file = FILE): string => beside(`/${file}`, suffix).slice(1);

export const ITEM: Surface = { path: ["deny"], policy: "own-subset", items: ["x"] };
export const THEIRS = '{"deny": ["s"]}';
export const BOTH_THEIRS = { [FIRST]: THEIRS, [SECOND]: THEIRS };

export const policyOf = (...surfaces: Surface[]): Policy => ({ owner: "acme", surfaces });
export const installerOf = (...targets: (string | Target)[]): Installer => ({
  owner: "acme",
  targets: targets.map((one) => (typeof one === "string" ? { file: one, surfaces: [ITEM] } : one)),
});
export const [POLICY, INSTALLER] = [policyOf(ITEM), installerOf(FIRST, SECOND)];

type Given = Policy | Installer | string;
type Run<T> = (root: string, policy?: Given, more?: Partial<Invocation>) => Op<T>;

function verb<T>(name: Verb, work: (install: Install) => Op<T>, manner: Partial<Invocation> = {}): Run<T> {
  return function* (root, given = POLICY, more = {}) {
    const policy = typeof given === "string" ? `${root}/${given}` : { policy: given, source: "it", folder: root };
    const target = typeof given !== "string" && "targets" in given ? undefined : `${root}/${FILE}`;
    const place = { cwd: root, env: { HOME: root, USERPROFILE: root }, state: `${root}/${STATE}` };
    return yield* work(yield* resolveInstall({ verb: name, policy, target, ...place, ...manner, ...more }));
  };
}

export const assert = verb("assert", merge);
export const remove = verb("remove", merge, { remove: true });
export const purge = verb("remove", mergeAndPurge, { remove: true });
export const plan = verb("plan", inspecting.preview);
export const status = verb("status", inspecting.status);
export const harden = verb("harden", hardening.harden);

/** Takes a report whose records are behind for a failure. */
export function* whole(op: Op<Report>): Op<Report> {
  const report = yield* op;
  if (report.pending !== null) throw new HoldfastError("unconfirmed", report.pending);
  return report;
}

/** Saves as an editor does, by a rename. */
export function* save(path: string, text: string): Op<void> {
  yield* put(`${path}~`, text);
  yield* sys.rename(`${path}~`, path);
}

export function* parses(path: string, expected: unknown): Op<void> {
  expect(path, JSON.parse((yield* textAt(path)) ?? "null"), expected);
}

export function* logs(root: string, ...lines: object[]): Op<void> {
  const text = (yield* textAt(`${root}/${LOG}`)) ?? "";
  expect("the audit log", JSON.parse(`[${text.trimEnd().split("\n").join()}]`), lines);
}
