/** The gate's results in the model's words. Of a sentence for people, only whether it is there is judged. */
import { isDeepStrictEqual } from "node:util";
import type * as gate from "../../impl/gate/index.js";
import type { Standing } from "../../model/gate.js";
import { BUNDLE, CHECKPOINT } from "../../spec/gate/terms.js";
import { nameOf } from "./actors.js";
import type { Result } from "./devices.js";

function standingOf(state: string, reason: string, holder: gate.Holder | null | undefined): Standing {
  const { actor, last_at, idle_days, assignee } = holder ?? {};
  // A person's hold names its actor in another spelling.
  const name = idle_days === undefined && actor !== undefined ? nameOf(actor) : undefined;
  const all = { state, reason, holder: name, seen: last_at && Date.parse(last_at), idleDays: idle_days, assignee };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined)) as unknown as Standing;
}

export const statusOf = ({ effective_state, reason, holder }: gate.Status): Result => ({
  status: standingOf(effective_state, reason, holder),
});

export function changeOf(result: gate.ChangeResult): Result {
  if (!result.ok) return { ok: false, refused: result.message && result.reason, ...statusOf(result.status) };
  const { actor, branch, superseded, throttled = false } = result;
  const own = branch?.startsWith("agent/") ? null : branch;
  return { ok: true, actor: nameOf(actor), branch: own, superseded: superseded && nameOf(superseded), throttled };
}

const saysUnchecked = (warnings: readonly string[]): boolean =>
  warnings.some((warning) => /not checked/i.test(warning));

export function verdictOf({ ok, effective_state, reason, holder, guidance, warnings }: gate.VerifyResult): Result {
  const word = /^[\w-]+$/.test(reason) ? reason : null;
  return {
    ...{ ok, state: effective_state, reason: word, holder: standingOf("", "", holder).holder },
    ...{ unchecked: saysUnchecked(warnings), advised: guidance.length > 0 },
  };
}

export function adviceOf(result: gate.TakeoverResult): Result {
  const { ok, action, effective_state, reason, holder, next_steps, grace_seconds, resume_branch } = result;
  return {
    ...{ ok, action, status: standingOf(effective_state, reason, holder), advised: next_steps.length > 0 },
    graceMs: grace_seconds === undefined ? undefined : grace_seconds * 1000,
    branch: resume_branch?.startsWith("agent/") ? null : resume_branch,
  };
}

/** `path` is where the delivery belongs, and `guard` how it was seen to get there. */
export function publicationOf(
  result: gate.PublishResult | gate.PublishFolderResult,
  path: string,
  guard: gate.Guard,
): Result {
  if (!result.published) return { ok: false, refused: result.reason };
  const { files, warnings, effective_state: state, reason } = result;
  const isSet = isDeepStrictEqual([...files].sort(), [BUNDLE, CHECKPOINT].sort());
  const hasAll = [BUNDLE, CHECKPOINT, "site/é.html", "todo.txt"].every((name) => (files as string[]).includes(name));
  return {
    ...{ ok: true, state, reason, unchecked: saysUnchecked(warnings) },
    leftOut: warnings.some((warning) => /(?<![\w/-])site\b/.test(warning)),
    listed: result.path !== path || result.guard !== guard ? "wrongly" : isSet ? "the set" : hasAll ? "all" : "wrongly",
  };
}
