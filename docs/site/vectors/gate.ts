import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { sha256 } from "../../../impl/durable/names.js";
import * as gate from "../../../impl/gate/index.js";
import { subjectAt, subjectId } from "../../../impl/gate/layout.js";
import { addLines, type Summaries } from "../../../impl/gate/liveness/events.js";
import { formatIndex } from "../../../impl/gate/liveness/stream-index.js";
import { BUNDLE, CHECKPOINT, TRAIL_BATCH, TRAIL_KEPT } from "../../../spec/gate/terms.js";
import { EPOCH_MS, FOLDER, ROOT, type Changes, type Files } from "./folder.js";
import { commitIn, emptyRepository } from "./git-objects.js";
import { textAt, variations, withFields, without, type Args, type Script, type Step } from "./script.js";

interface Given extends Omit<gate.SupersedeOptions & gate.ClaimOptions & gate.StatusOptions, "precomputed"> {
  readonly subject: string;
  readonly repo: string;
  readonly revision: string;
  readonly ttl?: number;
  readonly grace?: number;
  readonly throttle?: number;
  readonly state?: string;
  readonly manifest?: string;
  readonly derived?: string;
}

const jsonIn = <T>(path: string | undefined): T | undefined => path && JSON.parse(readFileSync(path, "utf8"));

const optionsOf = (given: Given): gate.PublishOptions & gate.SupersedeOptions & gate.HeartbeatOptions => ({
  env: {},
  ...given,
  ttlSeconds: given.ttl,
  graceSeconds: given.grace,
  throttleSeconds: given.throttle,
  precomputed: jsonIn(given.state),
  manifest: jsonIn(given.manifest),
  derived: jsonIn(given.derived),
});

const calling =
  (run: (folder: string, options: ReturnType<typeof optionsOf>) => object) =>
  (given: Given): object =>
    run(given.subject, optionsOf(given));

const [RECORD, STREAM, SOURCE] = ["w/assignment/s.json", "w/liveness/events.jsonl", `w/s/${BUNDLE}`];
const LAPSED_MS = 1_800_000;

const as =
  (actor: string) =>
  (operation: string, args: Args = {}, laterMs?: number): Step => [operation, { actor, ...args }, laterMs];
const [ann, bob] = [as("ann"), as("bob")];
const FORCE = { force: true, reason: "gone" };
const supersede = (args: Args = {}): Step => bob("supersede", { grace: 0, ...args }, LAPSED_MS);
const READ: Step = ["read"];
const QUESTIONS = ["status", "verify", "takeover"];
const everyVerb = (who: typeof ann, laterMs?: number): Step[] =>
  [...QUESTIONS, "claim", "heartbeat", "release", "supersede", "publish"].map((verb) =>
    who(verb, verb === "supersede" ? { grace: 0 } : {}, laterMs),
  );
const about = (id: string, [operation, args]: Step): Step => [operation, { ...args, subject: `${ROOT}/w/${id}` }];

const stamp = (seconds: number): string => new Date(EPOCH_MS + seconds * 1000).toISOString();
const event = (type: string, at: string, more: object = {}): string =>
  JSON.stringify({ type, subjectId: "s", actor: "ann", at, ...more });
const stream = (...lines: string[]): Changes => ({ [STREAM]: lines.join("\n") });

const bundle = (claims: object[], evidence?: object[]): Changes => ({ [SOURCE]: JSON.stringify({ claims, evidence }) });
const claimOf = (status: string, more: object = {}): object => ({ id: "c1", claimType: "review", status, ...more });
const ran = (label?: string): object[] => [{ claimId: "c1", passing: true, execution: { label } }];
const WAIVED = { metadata: { waiver: { reason: "flaky", approved_by: "eve" } } };
const preflight = (args: Args = {}): Step => ["reconcile-preflight", args];

const SESSION = { runtime: "claude-code", session_id: "s/1", host: "box" };
const identify = (env: object, actor?: string): Step => ["identify", { env, actor }];

const GIT = "r/.git";
const FIRST = commitIn(GIT, "first");
const [SECOND, ASTRAY] = [commitIn(GIT, "second", FIRST), commitIn(GIT, "astray")];
const sealedAt = (commit: string): string => JSON.stringify({ commit_sha: commit });

function indexOf(files: Files): Changes {
  const summaries: Summaries = new Map();
  const text = textAt(files, STREAM);
  addLines(summaries, text, EPOCH_MS);
  const index = formatIndex(summaries, Buffer.byteLength(text), sha256("another stream"));
  return { "w/liveness/.holdfast.events.jsonl.index": Buffer.from(index).toString() };
}

export const script: Script = {
  isCommand: true,
  common: { subject: `${ROOT}/w/s`, repo: `${ROOT}/r`, host: "box" },
  operations: {
    claim: calling(gate.claimSync),
    heartbeat: calling(gate.heartbeatSync),
    release: calling(gate.releaseSync),
    supersede: calling(gate.supersedeSync),
    status: calling(gate.statusSync),
    verify: calling(gate.verifySync),
    takeover: calling(gate.takeoverSync),
    publish: calling(gate.publishSync),
    "reconcile-preflight"(given: Given) {
      const issues = gate.checkBundle(jsonIn(join(given.subject, BUNDLE)), optionsOf(given));
      return { ok: issues.length === 0, issues };
    },
    read({ repo, subject }: Given) {
      const delivery = gate.readDeliverySync(repo, basename(subject));
      const texts = Object.entries(delivery ?? {}).map(([name, bytes]) => [name, Buffer.from(bytes).toString()]);
      return { files: delivery && Object.fromEntries(texts) };
    },
    find: ({ repo, revision }: Given) =>
      gate.findDeliverySync(repo, revision) ?? { path: null, kind: null, commit: null, owns: false },
    identify(given: Given) {
      const { key, stable, actor } = gate.resolveActor(optionsOf(given));
      return { key, stable, actor };
    },
  },
  isRefusal: (_, { ok, published, files, owns, kind }) =>
    [ok, published, owns].includes(false) || files === null || kind === "checkpoint",
  essence(answer) {
    const isBlock = answer["ok"] === false && "guidance" in answer && answer["effective_state"] !== "not_evaluated";
    return without(answer, "message", "warnings", "guidance", "next_steps", "guard", ...(isBlock ? ["reason"] : []));
  },
  json: ["^w/assignment/", "\\.jsonl$"],
  ignored: ["/\\.holdfast\\.staging/", "/\\.holdfast\\.events\\.jsonl\\."],
  ids: [
    "s",
    "Fix-1.2_a",
    "a b",
    "a:b",
    "tâche",
    "日本",
    "😀x",
    "x".repeat(65),
    ".a",
    "",
    "..",
    ".git",
    ".holdfast-x",
    "a/b",
  ],
  namesOf: (id) => ({
    record: basename(subjectAt(`/w/${subjectId(id)}`).record),
    second: `.holdfast.${sha256(id)}.json`,
  }),
  scenes: [
    {
      name: "no root",
      probes: [
        ...everyVerb(ann),
        READ,
        ann("claim", { ttl: 0 }),
        ann("release", { force: true }),
        ann("status", { assignee: "eve" }),
        ann("verify", { provider: "tracker" }),
        ann("verify", { provider: "tracker", advisory: true }),
        identify({ FLOW_AGENTS_ACTOR: "eve" }, "Zoë Z"),
        identify({ FLOW_AGENTS_ACTOR: " eve ", CLAUDE_CODE_SESSION_ID: "s1" }),
        identify({ FLOW_AGENTS_ACTOR: "Local", CLAUDE_CODE_SESSION_ID: "s1" }),
        identify({ CLAUDE_CODE_SESSION_ID: "s/é", PI_SESSION_ID: "p" }),
        identify({ CODEX_THREAD_ID: "t1", CODEX_SESSION_ID: "s1" }),
        identify({ CLAUDECODE: "1", OPENCODE_SESSION_ID: "s1" }),
        identify({ GITHUB_ACTIONS: "true", GITHUB_RUN_ID: "7", GITHUB_RUN_ATTEMPT: "1", GITHUB_JOB: "unit-test" }),
        identify({ JENKINS_URL: "x", JOB_NAME: "a", BUILD_ID: "1-2" }),
        identify({ TF_BUILD: "True", BUILD_BUILDID: "7", SYSTEM_JOBID: "a-b" }),
      ],
    },
    {
      name: "free",
      edits: { ...bundle([]), r: FOLDER },
      probes: [...everyVerb(ann), ann("claim", { ttl: 0.5, branch: "b", reason: "mine" }, 1234)],
    },
    {
      name: "claimed",
      from: "free",
      steps: [ann("claim")],
      probes: [
        ...[...everyVerb(ann), ...everyVerb(bob), ...everyVerb(bob, LAPSED_MS), bob("status", {}, LAPSED_MS - 1)],
        ...[ann("verify", {}, LAPSED_MS), supersede({ from: "eve" }), bob("supersede", FORCE), bob("release", FORCE)],
        ...[59_999, 60_000].map((ms) => ann("heartbeat", { throttle: 60 }, ms)),
        ann("heartbeat", { throttle: 9999 }, LAPSED_MS / 2),
      ],
    },
    { name: "released", from: "claimed", steps: [ann("release")], probes: [...everyVerb(ann), bob("verify")] },
    {
      name: "superseded",
      from: "claimed",
      steps: [supersede()],
      probes: ["verify", "heartbeat", "publish"].map((verb) => ann(verb, {}, LAPSED_MS)),
    },
    {
      name: "forced out",
      from: "claimed",
      steps: [bob("release", FORCE)],
      probes: [ann("verify"), ann("heartbeat"), ann("publish"), ann("claim"), bob("verify")],
    },
    { name: "back again", from: "forced out", steps: [ann("claim"), ann("release")], probes: [ann("verify")] },
    {
      name: "held by a person",
      from: "free",
      steps: [ann("claim", { human: "Eve É" })],
      probes: [ann("verify"), bob("takeover"), bob("status", {}, 200_000_000), supersede(), ann("claim")],
    },
    {
      name: "two subjects with one spelling",
      from: "free",
      steps: [about("日本", ann("claim")), about("中国", bob("claim"))],
      probes: [...["日本", "中国", "한국"].map((id) => about(id, ann("status"))), about("中国", bob("release"))],
    },
    {
      name: "the original's record",
      from: "free",
      edits: {
        [RECORD]: JSON.stringify({ schema_version: "1.0", status: "claimed", actor: SESSION, ttl_seconds: 9, own: 1 }),
      },
      probes: [bob("takeover"), supersede(), as("claude-code:s1:box")("claim")],
    },
    {
      name: "a long trail",
      from: "claimed",
      edits: withFields(RECORD, {
        audit_trail: Array.from({ length: TRAIL_KEPT + TRAIL_BATCH }, (_, n) =>
          n === 1 ? { transition: "supersede", from_key: "bob" } : { n },
        ),
      }),
      probes: [ann("release"), bob("heartbeat")],
    },
    { name: "an archived trail", from: "a long trail", steps: [ann("release")], probes: [bob("verify")] },
    ...variations("claimed", [ann("status"), ann("claim")], {
      "a torn record": (files) => ({ [RECORD]: textAt(files, RECORD).slice(0, 40) }),
      "a newer record": { [RECORD]: '{"schema_version":"2.0","status":"released"}' },
    }),
    ...variations("free", [ann("verify")], {
      "a record of an unknown status": { [RECORD]: '{"schema_version":"1.0","status":"paused"}' },
      "a record without an actor": { [RECORD]: '{"schema_version":"1.0","status":"claimed","actor_key":" "}' },
      "a record of another subject": { [RECORD]: '{"schema_version":"1.0","status":"released","subject_id":"t"}' },
      "a superseded record": { [RECORD]: '{"schema_version":"1.0","status":"superseded","actor_key":"ann"}' },
      "a folder for the stream": { [STREAM]: FOLDER },
    }),
    ...variations("free", [bob("status")], {
      "an event from the future": stream(event("claim", stamp(302))),
      "an event from the near future": stream(event("claim", stamp(301))),
      "events out of order": stream(event("heartbeat", stamp(0)), event("claim", stamp(-9), { ttlSeconds: 5 })),
      "a release with an older stamp": stream(event("claim", stamp(0)), event("release", stamp(-9))),
      "a heartbeat after a release": stream(event("release", stamp(0)), event("heartbeat", stamp(-9))),
      "an event of an unknown type": stream(event("ping", "2030-01-01 01:00 +0100")),
      "malformed events": stream(
        ...["2030-01-01T00:00:00", "2029-11-31T00:00:00Z", "1"].map((at) => event("claim", at, { ttlSeconds: 1e9 })),
        ...[event("claim", stamp(0), { actor: "" }), "[]", "", "junk"],
      ),
      "an event behind a torn one": stream(`{"type":"cla${event("claim", stamp(0))}\r`, ""),
    }),
    { name: "an index of another stream", from: "claimed", edits: indexOf, probes: [bob("status")] },
    ...variations("claimed", [bob("status", { state: `${ROOT}/state.json` })], {
      "a provider's state": {
        "state.json": '{"effective":{"effective_state":"free","reason":"no_assignment_no_liveness"}}',
      },
      "a provider's malformed state": { "state.json": '{"effective_state":"free","reason":"self_is_holder"}' },
    }),
    ...variations("no root", [preflight()], {
      "a bundle without claims": { [SOURCE]: "{}" },
      "a claim with a run": bundle([claimOf("verified")], ran("npm test")),
      "a claim whose run has no command": bundle([claimOf("verified")], ran()),
      "a run that masks its exit code": bundle([claimOf("verified")], ran("npm test ||  true")),
      "a waiver on a run": bundle([claimOf("verified", WAIVED)], ran("npm test")),
      "an assumed claim": bundle([claimOf("assumed")]),
      "a waived claim": bundle([claimOf("assumed", WAIVED)]),
      "a disputed claim": bundle([claimOf("disputed", WAIVED)]),
      "a retired claim": bundle([claimOf("disputed", { metadata: { superseded_by: "c2" } })]),
      "a passing claim of no status": bundle([claimOf("unknown", { value: "pass" })]),
    }),
    {
      name: "a manifest and derived statuses",
      edits: {
        ...bundle(
          ["c1", "c2", "c3"].map((id) => claimOf("verified", { id })),
          ran("make"),
        ),
        "manifest.json": '["npm  test"]',
        "derived.json": '{"c2":"assumed"}',
      },
      probes: [preflight({ manifest: `${ROOT}/manifest.json`, derived: `${ROOT}/derived.json` })],
    },
    ...variations("free", [ann("publish")], {
      "a torn bundle": { [SOURCE]: '{"claims":' },
      "a bundle of a bad shape": bundle([claimOf("assumed")]),
      "a file for the delivery": { "r/delivery/s": "" },
    }),
    {
      name: "published",
      from: "free",
      steps: [ann("publish")],
      edits: { [SOURCE]: '{"claims":[],"n":2}', [`w/s/${CHECKPOINT}`]: "{}", "out/é/a.txt": "a", "out/b": "" },
      probes: [READ, ann("publish"), ann("publish", { from: `${ROOT}/out` }), ann("publish", { from: `${ROOT}/none` })],
    },
    {
      name: "deliveries in a repository",
      edits: {
        ...{ ...emptyRepository(GIT, false), ...FIRST.file, ...SECOND.file, ...ASTRAY.file },
        [`r/delivery/a/${BUNDLE}`]: sealedAt(FIRST.id),
        [`r/delivery/b/${BUNDLE}`]: "{}",
        [`r/delivery/b/${CHECKPOINT}`]: sealedAt(SECOND.id.slice(0, 8)),
      },
      probes: [FIRST, SECOND, ASTRAY].map(({ id }): Step => ["find", { revision: id }]),
    },
  ],
  kills: [
    { from: "free", step: ann("claim"), probes: [bob("status"), ann("heartbeat"), bob("claim", { ifFree: true })] },
    { from: "claimed", step: ann("release"), probes: [bob("status"), ann("heartbeat")] },
    { from: "claimed", step: supersede(), probes: [ann("verify", {}, LAPSED_MS), bob("heartbeat", {}, LAPSED_MS)] },
    { from: "published", step: ann("publish"), probes: [READ, ann("publish")] },
  ],
};
