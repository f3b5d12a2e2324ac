/** The model's operations as `holdfast gate` commands, and their answers as its results. */
import * as v from "valibot";
import { defineDialect, optionWords, type CommandUse, type Reading } from "../../fuzz/port/dialect.js";
import type { Start, Suite } from "../../fuzz/suite/suite.js";
import type * as gate from "../../impl/gate/index.js";
import type { Caller, Terms } from "../../model/gate.js";
import { forRealProcesses } from "../dialects.js";
import { keyOf, optionsOf } from "./actors.js";
import type { Operation, Result, State } from "./devices.js";
import { DELIVERY, deliveryIn, SUBJECT } from "./files.js";
import { questionOf, termsOf, TIERS } from "./perform.js";
import { adviceOf, changeOf, publicationOf, statusOf, verdictOf } from "./results.js";
import { withoutExchange } from "./starts.js";
import suite from "./suite.js";

type Words = CommandUse["words"];

const [text, texts] = [v.string(), v.array(v.string())];
const holder = v.nullish(
  v.object({
    actor: v.optional(text),
    last_at: v.optional(text),
    idle_days: v.optional(v.number()),
    assignee: v.optional(text),
  }),
);
const standing = { effective_state: text, reason: text };

const STATUS = v.object({ ...standing, holder });
const CHANGE = v.variant("ok", [
  v.object({
    ok: v.literal(true),
    actor: text,
    branch: v.optional(text),
    superseded: v.optional(text),
    throttled: v.optional(v.boolean()),
  }),
  v.object({ ok: v.literal(false), reason: text, message: text, status: STATUS }),
]);
const VERDICT = v.object({ ok: v.boolean(), ...standing, holder, guidance: texts, warnings: texts });
const ADVICE = v.object({
  ...{ ok: v.boolean(), action: text, ...standing, holder, next_steps: texts },
  ...{ grace_seconds: v.optional(v.number()), resume_branch: v.optional(text) },
});
const PUBLISHED = v.variant("published", [
  v.object({
    ...{ published: v.literal(true), path: text, files: texts, ...standing, warnings: texts },
    guard: v.picklist(["one-step", "two-renames"]),
  }),
  v.object({ published: v.literal(false), reason: text }),
]);
const DELIVERED = v.object({ files: v.nullable(v.record(text, text)) });

/** A program may word its warning as it likes. That there is one, when it passes without a judgement, is what counts. */
const warned = ({ effective_state, warnings }: { effective_state: string; warnings: string[] }): Result => ({
  unchecked: effective_state === "not_evaluated" && warnings.length > 0,
});

function readVerdict(json: unknown): Reading<Result> {
  const answer = v.parse(VERDICT, json);
  const isSentence = !answer.ok && answer.effective_state !== "not_evaluated";
  const own = { unchecked: answer.ok && warned(answer).unchecked === true, ...(isSentence && { reason: null }) };
  return { result: { ...verdictOf(answer as gate.VerifyResult), ...own }, refused: !answer.ok };
}

function readPublication(json: unknown, root: string): Reading<Result> {
  const answer = v.parse(PUBLISHED, json);
  // Whether it can exchange two folders is the program's own affair.
  const guard = answer.published ? answer.guard : "one-step";
  const result = publicationOf(answer as gate.PublishResult, `${root}/${DELIVERY}`, guard);
  return { result: { ...result, ...(answer.published && warned(answer)) }, refused: !answer.published };
}

function termWords(terms: Terms & { reason?: string }): string[] {
  const { ttlSeconds, human, branch, reason } = termsOf(terms);
  return optionWords({ ttl: ttlSeconds, human, branch, reason });
}

function questionWords(caller: Caller): Words {
  const { assignee, precomputed, provider, strict, advisory, now } = questionOf(caller);
  const state = precomputed ? ["--state", { file: JSON.stringify(precomputed) }] : [];
  return [...optionWords({ assignee, provider, strict, advisory, now: now?.toISOString() }), ...state];
}

function invocationOf(operation: Operation, root: string): CommandUse<Result> | undefined {
  if (operation.op === "read") {
    const read = (json: unknown): Reading<Result> => {
      const { files } = v.parse(DELIVERED, json);
      return { result: { delivery: deliveryIn(files ?? {}) }, refused: files === null };
    };
    return { verb: "read", words: [SUBJECT, "--repo", root], read };
  }
  if (!("actor" in operation)) return undefined;
  const { actor, env = {} } = optionsOf(operation.actor);
  // A session's key has the name of the machine in it, which no option sets.
  if (Object.keys(env).some((name) => name.endsWith("_SESSION_ID"))) return undefined;
  const folder = `${root}/${SUBJECT}`;
  const command = (verb: string, more: Words, read: CommandUse<Result>["read"]): CommandUse<Result> => ({
    verb,
    words: [folder, ...optionWords({ actor }), ...more],
    env: env as Record<string, string>,
    read,
  });
  const change = (verb: string, more: Words): CommandUse<Result> =>
    command(verb, more, (json) => {
      const answer = v.parse(CHANGE, json);
      return { result: changeOf(answer as gate.ChangeResult), refused: !answer.ok };
    });
  const forced = optionWords({ force: true, reason: "why" });

  switch (operation.op) {
    case "claim":
      return change("claim", [...termWords(operation), ...optionWords({ "if-free": operation.ifFree })]);
    case "heartbeat":
      return change("heartbeat", optionWords({ throttle: operation.throttleSeconds }));
    case "release":
      return change("release", optionWords({ reason: operation.reason }));
    case "forceRelease":
      return change("release", forced);
    case "supersede":
    case "forceSupersede": {
      // A grace is real time, and the run's clock stands still.
      if (operation.op === "supersede" && operation.graceMs > 0) return undefined;
      const { reason: _, ...unreasoned } = operation as typeof operation & { reason?: string };
      const how =
        operation.op === "supersede"
          ? [...termWords(operation), "--grace", "0"]
          : [...termWords(unreasoned), ...forced];
      return change("supersede", [...how, ...optionWords({ from: operation.from && keyOf(operation.from) })]);
    }
    case "status":
      return command("status", questionWords(operation), (json) => ({
        result: statusOf(v.parse(STATUS, json) as gate.Status),
      }));
    case "verify":
      return command("verify", questionWords(operation), readVerdict);
    case "takeover": {
      const words = [...questionWords(operation), ...optionWords({ grace: (operation.graceMs ?? 0) / 1000 })];
      return command("takeover", words, (json) => {
        const answer = v.parse(ADVICE, json);
        return { result: adviceOf(answer as gate.TakeoverResult), refused: !answer.ok };
      });
    }
    case "publish": {
      const words = [...questionWords(operation), ...optionWords({ repo: root, from: operation.whole && folder })];
      return {
        ...command("publish", words, (json) => readPublication(json, root)),
        refusal: ({ code }) => (Object.hasOwn(TIERS, code) ? { ok: false, refused: TIERS[code] as string } : undefined),
      };
    }
    default:
      return undefined;
  }
}

/** A program may deliver by two renames. Only a further publish undoes a crash between those, so one closes each run. */
function withTwoRenames(whole: Suite): Suite {
  const adapted = Object.entries(whole.starts).map(([name, start]) => [
    name,
    withoutExchange(start as Start<State>, name) ?? { ...start, closing: [...(start.closing ?? []), "neighbour"] },
  ]);
  return { ...whole, starts: Object.fromEntries(adapted) };
}

export default defineDialect<Operation, Result>({
  suite: withTwoRenames(forRealProcesses(suite, ["a link for the deliveries"])),
  verbs: {
    claim: "changes",
    heartbeat: "changes",
    release: "changes",
    supersede: "changes",
    publish: "changes",
    status: "looks",
    verify: "looks",
    takeover: "looks",
    read: "looks",
  },
  invocationOf,
  hidden:
    /^FLOW_AGENTS_|_(SESSION|THREAD)_ID$|^(CLAUDECODE|GITHUB_ACTIONS|GITLAB_CI|CIRCLECI|JENKINS_URL|TF_BUILD|BUILDKITE)$/,
  // To the model, the caller's check refuses an unsound folder. A command is given no check.
  mixes: (commands) => !(commands.some(({ args }) => args["whole"]) && commands.some(({ args }) => args["unsound"])),
  notCovered: ["a grace above 0 (GATE-7), an identity that comes from a session, find and reconcile-preflight"],
});
