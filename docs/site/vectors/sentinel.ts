import { basename } from "node:path";
import * as sentinel from "../../../impl/sentinel/index.js";
import { slotOf } from "../../../impl/sentinel/layout.js";
import { processName } from "../../../impl/sys/processes.js";
import { bytes, EPOCH_MS, FOLDER, ROOT, type Changes } from "./folder.js";
import { textAt, variations, withFields, without, type Script, type Step } from "./script.js";

interface Given {
  readonly dir: string;
  readonly key: string;
  readonly ticket: string;
  readonly text: string;
  readonly query?: string;
  readonly telemetry?: Record<string, unknown>;
  readonly lease?: number;
  readonly after?: string;
}

const prepared = ({ text, query = "", telemetry = {} }: Given): sentinel.Prepared => ({
  context: text,
  query,
  telemetry,
});

/** The clock stands still while a scene is made, so its tickets follow each other. */
const ticket = (count: number): string => String(BigInt(EPOCH_MS) * 1_000_000n + BigInt(count));
const [FIRST, SECOND] = [ticket(0), ticket(1)];

const [PAYLOAD, SENTINEL, LEDGER] = ["b/k.buffer.json", "b/k.buffer.done", "b/.holdfast.k.ledger"];
const FLOOR = "b/.holdfast.~.floor-v1";
const DAY_MS = 86_400_000;

const ODD_KEY = "Café/日本";
const odd = ([operation, args, laterMs]: Step): Step => [operation, { ...args, key: ODD_KEY }, laterMs];

/** Its letter came with Unicode 15.0. */
const NEWER_KEY = "k\u{31350}";
const newer = ([operation, args, laterMs]: Step): Step => [operation, { ...args, key: NEWER_KEY }, laterMs];
const UNDER_FORMER_NAME: Changes = {
  [`b/.holdfast.${NEWER_KEY}.lock`]: "",
  [`b/.holdfast.${NEWER_KEY}.ledger`]: JSON.stringify({
    ...{ version: 1, last: SECOND, open: [SECOND], written: FIRST },
    ...{ fence: null, revoked: null, cursor: null, leases: {} },
  }),
  [`b/${NEWER_KEY}.buffer.json`]: JSON.stringify({ schema: 1, session_id: NEWER_KEY, context: "old", token: FIRST }),
  [`b/${NEWER_KEY}.buffer.done`]: `{"schema":1,"token":${FIRST},"holdfast":1}`,
};

const BEGIN: Step = ["begin"];
const BEGIN_EARLIER: Step = ["begin", {}, -DAY_MS];
const TAKE: Step = ["take"];
const PEEK: Step = ["peek"];
const PEEK_ALL: Step = ["peek", { after: "0" }];
const EXISTS: Step = ["exists"];
const INVALIDATE: Step = ["invalidate"];
const PRUNE: Step = ["prune"];
const publish = (one: string, text = "new"): Step => ["publish", { ticket: one, text }];
const write = (one: string): Step => ["write", { ticket: one, text: "draft" }];
const seal = (one: string): Step => ["seal", { ticket: one }];
const abandon = (one: string): Step => ["abandon", { ticket: one }];
const FULL: Step = ["publish", { ticket: FIRST, text: "Ann likes tea ☕\n", query: "Ann", telemetry: { hits: 2 } }];

const UNTICKETED = [PEEK_ALL, TAKE, EXISTS, BEGIN, BEGIN_EARLIER, INVALIDATE, PRUNE];
const ticketed = (one: string): Step[] => [publish(one), write(one), seal(one), abandon(one)];
const ALL = [...UNTICKETED, ...ticketed(FIRST), ...ticketed(SECOND)];

const original = (name: string, key: unknown, token: string | number): Changes => ({
  [`b/${name}.buffer.json`]: JSON.stringify({ schema: 1, session_id: key, context: "theirs", telemetry: {} }),
  [`b/${name}.buffer.done`]: `{"schema": 1, "token": ${token}}`,
});
const nested = (levels: number): object => (levels === 1 ? {} : { a: nested(levels - 1) });

export const script: Script = {
  isCommand: true,
  common: { dir: `${ROOT}/b`, key: "k" },
  operations: {
    begin: ({ dir, key, lease }: Given) => sentinel.beginSync(dir, key, { leaseMs: lease }),
    write: (given: Given) => sentinel.writeSync(given.dir, given.key, given.ticket, prepared(given)),
    seal: (given: Given) => sentinel.sealSync(given.dir, given.key, given.ticket),
    publish: (given: Given) => sentinel.publishSync(given.dir, given.key, given.ticket, prepared(given)),
    abandon: (given: Given) => sentinel.abandonSync(given.dir, given.key, given.ticket),
    peek: ({ dir, key, after }: Given) => sentinel.peekSync(dir, key, { after }),
    take: ({ dir, key }: Given) => sentinel.takeSync(dir, key),
    exists: ({ dir, key }: Given) => ({ exists: sentinel.existsSync(dir, key) }),
    invalidate: ({ dir, key }: Given) => sentinel.invalidateSync(dir, key),
    prune: ({ dir }: Given) => sentinel.pruneSync(dir),
  },
  isRefusal: (_, { published, written }) => published === false || written === false,
  essence: (answer) => without(answer, "detail"),
  json: ["\\.(buffer\\.json|buffer\\.done|ledger|floor-v1)$"],
  ignored: [],
  // The library puts this process's name on a ticket. The command does not, unless it is given `--pid`.
  tidy: (files) =>
    Object.fromEntries(
      Object.entries(files).map(([path, entry]) => [
        path,
        typeof entry === "string" ? entry.replaceAll(`,"${processName(process.pid)}"`, "") : entry,
      ]),
    ),
  ids: [
    ...["k", "a-b_c.9", "0b7e6c1a-52f4-4d0e-9c58-3f1b2a7d9e10", ".", "unknown", "é", "日本語", "٣"],
    ...["", "K", "a/b", "a b", "a..b", "a...b", "..", "a~b", 'say "hi"\\', "tab\there\u0001\u007f\u2028"],
    ...["É", "e\u0301", "ß", "ς", "οδος", "οδοσ", "ﬁ", "①", "İ", "ı", "😀", "𝒜b", ODD_KEY, `${"x".repeat(31)}😀`],
    ...[NEWER_KEY, "\u{1e7e0}", "\u0295", "a\u0378"],
    ...["x".repeat(200), "x".repeat(201), "é".repeat(100), "é".repeat(121), "é".repeat(122), "x".repeat(4097)],
  ],
  namesOf(key) {
    const { payload, shared } = slotOf("/", key);
    const nameOf = (path: string): string => basename(path).slice(0, -".buffer.json".length);
    return { name: nameOf(payload), shared: shared[0] ? nameOf(shared[0].payload) : null };
  },
  scenes: [
    {
      name: "no folder",
      probes: [...UNTICKETED, ...ticketed(FIRST), publish("soon"), ["peek", { after: "-1" }], ["begin", { lease: 5 }]],
    },
    {
      name: "begun",
      steps: [BEGIN],
      probes: [...ALL, FULL, ...[29_999, 30_000, -29_999, -30_000].map((ms): Step => ["peek", {}, ms])],
    },
    { name: "begun twice", from: "begun", steps: [BEGIN], probes: [...ALL, ["prune", {}, 30_000]] },
    { name: "written", from: "begun", steps: [write(FIRST)], probes: ALL },
    { name: "abandoned", from: "begun", steps: [abandon(FIRST)], probes: [PEEK, PRUNE, ...ticketed(FIRST)] },
    {
      name: "published",
      from: "begun",
      steps: [FULL],
      probes: [...ALL, PEEK, ["peek", { after: FIRST }], ["take", { key: "K" }]],
    },
    { name: "taken", from: "published", steps: [TAKE], probes: [...UNTICKETED, PEEK, ...ticketed(FIRST)] },
    { name: "published and begun", from: "published", steps: [BEGIN], probes: [TAKE, ...ticketed(SECOND)] },
    { name: "taken and begun", from: "taken", steps: [BEGIN], probes: [TAKE, publish(SECOND)] },
    { name: "published and written", from: "published and begun", steps: [write(SECOND)], probes: ALL },
    { name: "overtaken", from: "begun twice", steps: [publish(SECOND)], probes: [PEEK, ...ticketed(FIRST)] },
    { name: "invalidated", from: "published and begun", steps: [INVALIDATE], probes: ALL },
    { name: "pruned", from: "invalidated", steps: [PRUNE], probes: [...UNTICKETED, publish(SECOND), seal(ticket(2))] },
    { name: "a hashed key", steps: [odd(BEGIN), odd(FULL)], probes: UNTICKETED.map(odd) },
    { name: "a plain key that is not ASCII", steps: [["begin", { key: "é" }]], probes: [["peek", { key: "é" }]] },
    { name: "the original's", edits: original("k", "k", SECOND), probes: [...UNTICKETED, publish(FIRST)] },
    { name: "the original's, taken", from: "the original's", steps: [TAKE], probes: [TAKE, PEEK_ALL, BEGIN_EARLIER] },
    {
      name: "the original's, invalidated and written again",
      from: "the original's",
      steps: [INVALIDATE],
      edits: original("k", "k", SECOND),
      probes: [TAKE],
    },
    {
      name: "the original's, under a shared name",
      edits: original("Café_日本", ODD_KEY, SECOND),
      probes: [
        ...UNTICKETED.map(odd),
        ...["take", "exists", "invalidate"].map((one): Step => [one, { key: "Café 日本" }]),
      ],
    },
    {
      name: "the original's, under a shared name and taken",
      from: "the original's, under a shared name",
      steps: [odd(TAKE)],
      probes: [odd(TAKE), PRUNE],
    },
    { name: "a newer letter", steps: [newer(BEGIN), newer(FULL)], probes: [TAKE, INVALIDATE].map(newer) },
    {
      name: "a newer letter, under the former name",
      edits: UNDER_FORMER_NAME,
      probes: [TAKE, EXISTS, BEGIN, publish(SECOND), INVALIDATE].map(newer),
    },
    {
      name: "a newer letter, under both names",
      from: "a newer letter",
      edits: UNDER_FORMER_NAME,
      probes: [TAKE, INVALIDATE].map(newer),
    },
    {
      name: "a newer letter, under two names of the original's",
      edits: { ...original(NEWER_KEY, NEWER_KEY, SECOND), ...original("k_", NEWER_KEY, FIRST) },
      probes: [TAKE, EXISTS, INVALIDATE].map(newer),
    },
    ...variations("a hashed key", [TAKE, BEGIN_EARLIER, INVALIDATE].map(odd), {
      "ours, and a newer one under the shared name": original("Café_日本", ODD_KEY, SECOND),
      "ours, and an older one under the shared name": original("Café_日本", ODD_KEY, 7),
    }),
    ...variations("invalidated", [TAKE], {
      "the original's, with a token below the fence": original("k", "k", 7),
      "the original's, for another key": original("k", "other", 7),
      "the original's, for no key": original("k", null, 7),
      "the original's, with a token of 31 digits": original("k", "k", "1".repeat(31)),
    }),
    ...variations("begun", [PEEK_ALL, publish(FIRST), abandon(FIRST)], {
      "a ticket that the original has overtaken": original("k", "k", SECOND),
    }),
    ...variations("begun", [PEEK, PRUNE], {
      "a lease of a process out of sight": withFields(LEDGER, { leases: { [FIRST]: [EPOCH_MS, 5000, "far:1 7 99"] } }),
      "a malformed lease": withFields(LEDGER, { leases: { [FIRST]: [EPOCH_MS, "long"] } }),
      "a ledger without leases": withFields(LEDGER, { leases: undefined }),
    }),
    ...variations("published", [INVALIDATE], {
      "temporary files of the original's": {
        [`${PAYLOAD}.tmp.42`]: "{",
        [`${SENTINEL}.tmp.42`]: "",
        [`${PAYLOAD}.tmp.x`]: "stays",
        "b/k2.buffer.json.tmp.42": "stays",
      },
    }),
    ...variations("published and begun", [TAKE, EXISTS, publish(SECOND)], {
      "an empty sentinel": { [SENTINEL]: "" },
      "no payload": { [PAYLOAD]: null },
      "a torn payload": (files) => ({ [PAYLOAD]: textAt(files, PAYLOAD).slice(0, 30) }),
    }),
    ...variations("published", [PEEK], {
      "a sentinel of schema 2": { [SENTINEL]: `{"schema":2,"token":${FIRST},"holdfast":1}` },
      "a sentinel with its numbers as strings": { [SENTINEL]: `{"schema":"1","token":"${FIRST}","holdfast":null}` },
      "a sentinel with a fraction": { [SENTINEL]: `{"token":${FIRST}.0,"holdfast":1}` },
      "a sentinel with a negative token": { [SENTINEL]: '{"token":-1,"holdfast":1}' },
      "a sentinel that is a list": { [SENTINEL]: "[]" },
      "a sentinel with a byte-order mark": (files) => ({ [SENTINEL]: `\ufeff${textAt(files, SENTINEL)}` }),
      "a sentinel of the original's over our payload": { [SENTINEL]: `{"schema":1,"token":${SECOND}}` },
      "a folder for a sentinel": { [SENTINEL]: FOLDER },
      "a payload that is not UTF-8": { [PAYLOAD]: bytes('{"context":"', [0xff], `","token":"${FIRST}"}`) },
      "a payload with NaN": { [PAYLOAD]: `{"context":"","telemetry":{"a":NaN},"token":"${FIRST}"}` },
      "a payload of schema 2": withFields(PAYLOAD, { schema: 2 }),
      "a payload whose schema is true": withFields(PAYLOAD, { schema: true }),
      "a payload without a context": withFields(PAYLOAD, { context: undefined }),
      "a payload with an empty context, and nulls": withFields(PAYLOAD, { context: "", query: null, telemetry: null }),
      "a payload with a null token": withFields(PAYLOAD, { token: null }),
      "a payload without a token": withFields(PAYLOAD, { token: undefined }),
      "a payload of another key": withFields(PAYLOAD, { session_id: "other" }),
      "telemetry of 64 levels": withFields(PAYLOAD, { telemetry: nested(64) }),
      "telemetry of 65 levels": withFields(PAYLOAD, { telemetry: nested(65) }),
      "a ledger with a number for a token": withFields(LEDGER, { cursor: 7 }),
      "a ledger with a line break in a token": withFields(LEDGER, { cursor: "7\n" }),
    }),
    ...variations("published and begun", [TAKE, BEGIN_EARLIER, publish(SECOND), INVALIDATE, PRUNE], {
      "a torn ledger": (files) => ({ [LEDGER]: textAt(files, LEDGER).slice(0, 30) }),
      "a ledger without a field": withFields(LEDGER, { revoked: undefined }),
      "a newer ledger": { [LEDGER]: '{"version":2}\n' },
      "no ledger": { [LEDGER]: null },
    }),
    { name: "a repaired ledger", from: "a torn ledger", steps: [BEGIN], probes: [TAKE, publish(SECOND)] },
    ...variations("published", [TAKE, BEGIN], { "a ledger with a field of its own": withFields(LEDGER, { more: 1 }) }),
    ...variations("pruned", [BEGIN_EARLIER, seal(FIRST)], { "a damaged floor": { [FLOOR]: '{"floor":7}' } }),
    ...variations("invalidated", [PRUNE], { "a higher floor": { [FLOOR]: `{"floor":"${ticket(9)}"}\n` } }),
  ],
  kills: [
    { from: "no folder", step: BEGIN, probes: [TAKE, BEGIN, publish(FIRST), PRUNE] },
    { from: "published and begun", step: publish(SECOND), probes: [TAKE, publish(SECOND), seal(SECOND), INVALIDATE] },
    { from: "begun", step: abandon(FIRST), probes: [PEEK, publish(FIRST), ["prune", {}, 30_000]] },
    { from: "published", step: TAKE, probes: [TAKE] },
    { from: "published and begun", step: INVALIDATE, probes: [PEEK_ALL, EXISTS, publish(SECOND), INVALIDATE, PRUNE] },
    { from: "the original's", step: INVALIDATE, probes: [TAKE, BEGIN_EARLIER] },
    { from: "invalidated", step: PRUNE, probes: [BEGIN_EARLIER, publish(SECOND), PRUNE] },
  ],
};
