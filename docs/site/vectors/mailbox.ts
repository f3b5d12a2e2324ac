import { basename } from "node:path";
import { sha256 } from "../../../impl/durable/names.js";
import * as mailbox from "../../../impl/mailbox/index.js";
import { boxOf, escapedBox } from "../../../impl/mailbox/layout.js";
import { RECEIPT_AGE_MS, RECEIPTS_KEPT } from "../../../spec/mailbox/limits.js";
import { bytes, FOLDER, ROOT } from "./folder.js";
import { variations, type Script, type Step } from "./script.js";

interface Given {
  readonly dir: string;
  readonly id: string;
  readonly text: string;
  readonly replace?: true;
  readonly merge?: true;
  readonly expectSha: string;
  readonly sha?: string;
  readonly consumer?: string;
  readonly olderThan?: number;
}

const [LIVE, CLAIM] = ["h/steer/job.json", "h/steer/job.json.consuming"];
const RECEIPTS = "h/steer/.holdfast.job.json.receipts-v1";
const [OLD, NEW] = ['{"guidance": "old"}', '{"guidance": "new"}'];

/** Each names its id, since `prune` takes one or none. */
const on = (operation: string, args: object = {}): Step => [operation, { id: "job", ...args }];
const READ = on("read");
const POST = on("post", { text: NEW });
const REPLACE = on("post", { text: NEW, replace: true });
const merge = (text: string): Step => on("post", { text, merge: true });
const MERGE = merge('{"pause": true}');
const consume = (note: string, consumer?: string): Step => on("consume", { expectSha: sha256(note), consumer });
const CLEAR = on("clear");
const RECEIPT = on("receipt");
const LIST: Step = ["list"];
const PRUNE: Step = ["prune", { olderThan: 0 }];

const ALL = [READ, POST, REPLACE, MERGE, consume(OLD), consume(NEW), CLEAR, RECEIPT, LIST, PRUNE];
const AFTER_KILL = [READ, POST, consume(OLD), CLEAR, RECEIPT, PRUNE];
const of = (id: string, [operation, args]: Step): Step => [operation, { ...args, id }];
const ODD_ID = "tâche 日本";

export const script: Script = {
  isCommand: true,
  common: { dir: `${ROOT}/h` },
  operations: {
    post: ({ dir, id, text, replace, merge }: Given) =>
      mailbox.postSync(dir, id, text, { ifPending: replace ? "replace" : merge ? "merge" : "refuse" }),
    read: ({ dir, id }: Given) => mailbox.readSync(dir, id),
    consume: ({ dir, id, expectSha, consumer }: Given) => mailbox.consumeSync(dir, id, expectSha, { consumer }),
    clear: ({ dir, id }: Given) => mailbox.clearSync(dir, id),
    receipt: ({ dir, id, sha, consumer }: Given) => mailbox.receiptSync(dir, id, { sha, consumer }),
    list: ({ dir }: Given) => mailbox.listSync(dir),
    prune: ({ dir, id, olderThan }: Given) => mailbox.pruneSync(dir, { id, olderThanMs: olderThan }),
  },
  isRefusal: (_, { posted, consumed }) => posted === false || consumed === false,
  essence: (answer) => answer,
  json: [],
  ignored: [],
  ids: [
    ...["job", "Job", "a.json", "a:b%", "con", ".hidden", "line\nbreak", "é", "e\u0301", ODD_ID, "😀"],
    ...["x".repeat(195), "x".repeat(196), "é".repeat(120), "é".repeat(121), "", ".", "..", "a/b", "a\0b"],
  ],
  namesOf(id) {
    const { live, receipts, folder } = boxOf("/", id);
    return { note: basename(live), receipts: basename(receipts), escaped: basename(escapedBox(folder, id).live) };
  },
  scenes: [
    {
      name: "no folder",
      probes: [
        ...ALL,
        ...["", "not JSON ☕\r\n"].map((text) => on("post", { text })),
        ...["say é\u007f😀", "[1]", " {", '{"a":1,"a":2}', '\ufeff {"writtenAt":1,"b":[]}'].map(merge),
        of("a/b", READ),
        on("consume", { expectSha: " " }),
        consume(OLD, ""),
      ],
    },
    {
      name: "posted",
      steps: [on("post", { text: OLD })],
      probes: [...ALL, consume(OLD, "runner é?"), on("consume", { expectSha: ` ${sha256(OLD).toUpperCase()}\n` })],
    },
    {
      name: "merged",
      steps: [merge('{"answers":{"t1":"oui","t2":{}},"pause":true,"cost":1.50}'), merge("prends le cache, né")],
      probes: [READ, ...['{"answers":{"t3":[1e3,null],"t1":"\\/"},"pause":false}', '{"answers":7}'].map(merge)],
    },
    {
      name: "consumed",
      from: "posted",
      steps: [consume(OLD, "runner-1")],
      probes: [
        ...ALL,
        on("prune"),
        of("other", ["prune"]),
        ["prune", {}, RECEIPT_AGE_MS - 1],
        ["prune", {}, RECEIPT_AGE_MS],
      ],
    },
    { name: "consumed and posted", from: "consumed", steps: [POST], probes: [READ, consume(NEW), RECEIPT, PRUNE] },
    {
      name: "consumed twice",
      from: "consumed and posted",
      steps: [consume(NEW)],
      probes: [{}, { sha: sha256(OLD) }, { consumer: "runner-1" }, { sha: sha256(NEW), consumer: "runner-1" }].map(
        (query) => on("receipt", query),
      ),
    },
    {
      name: "as many receipts as are kept",
      from: "posted",
      edits: Object.fromEntries([
        ...Array.from({ length: RECEIPTS_KEPT }, (_, n) => [`${RECEIPTS}/${String(n + 3).padStart(12, "0")}`, `${n}`]),
        [`${RECEIPTS}/notes.txt`, "no receipt"],
      ]),
      probes: [consume(OLD), RECEIPT],
    },
    {
      name: "several ids",
      from: "posted",
      steps: [ODD_ID, "😀", "ｚ", "a.json"].map((id) => of(id, POST)),
      edits: { "h/steer/b.json.consuming": OLD, "h/steer/c.json": FOLDER, "h/steer/d.txt": "", "h/steer/.json": "" },
      probes: [LIST, ...[READ, consume(NEW), CLEAR].map((step) => of(ODD_ID, step))],
    },
    ...variations("no folder", ALL, {
      "a stranded claim beside a newer note": { [CLAIM]: OLD, [LIVE]: NEW },
      "two equal notes": { [LIVE]: OLD, [CLAIM]: OLD },
      "a consumed note that a power cut has left as the claim": {
        [`${RECEIPTS}/000000000001`]: OLD,
        [CLAIM]: { sameAs: `${RECEIPTS}/000000000001` },
      },
    }),
    ...variations("no folder", [READ, MERGE], {
      "an empty note": { [LIVE]: "" },
      "a torn note": { [LIVE]: OLD.slice(0, 9) },
      "a note that is not UTF-8": { [LIVE]: bytes("a", [0xe2, 0x82], "b", [0xff, 0xc0]) },
      "a note with a byte-order mark": { [LIVE]: `\ufeff${OLD}\r\n` },
      "a note with a repeated key": { [LIVE]: '{"a":{"b":1,"b":2}}' },
    }),
    ...variations("no folder", [READ, POST, CLEAR, LIST], {
      "a folder for a note": { [LIVE]: FOLDER },
      "a file for the folder": { "h/steer": "" },
    }),
    ...variations("posted", [consume(OLD), RECEIPT], { "a file for the receipts": { [RECEIPTS]: "" } }),
    ...variations("no folder", [RECEIPT, PRUNE, LIST], {
      "receipts of a newer format": { "h/steer/.holdfast.job.json.receipts-v2/000000000001": OLD },
    }),
    ...variations("posted", [CLEAR, PRUNE], {
      "temporary files of the original's": {
        [`${LIVE}.writing.42`]: "{",
        [`${LIVE}.writing.x`]: "stays",
        "h/steer/job2.json.writing.42": "stays",
      },
    }),
  ],
  kills: [
    { from: "no folder", step: on("post", { text: OLD }), probes: [...AFTER_KILL, REPLACE] },
    { from: "posted", step: REPLACE, probes: [READ, REPLACE, CLEAR] },
    { from: "posted", step: MERGE, probes: [READ, POST, MERGE, CLEAR, LIST] },
    { from: "posted", step: consume(OLD, "runner-1"), probes: AFTER_KILL },
    { from: "a stranded claim beside a newer note", step: consume(OLD), probes: [READ, RECEIPT] },
    { from: "a stranded claim beside a newer note", step: CLEAR, probes: [READ] },
    { from: "consumed twice", step: PRUNE, probes: [RECEIPT, PRUNE] },
  ],
};
