import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as mailbox from "../../../impl/mailbox/index.js";
import { NOTE_LIMIT_BYTES, RECEIPTS_KEPT } from "../../../spec/mailbox.js";
import { filesIn, run, scratch } from "../../tests/support/index.js";

const LIVE = "steer/job.json";
const CLAIM = `${LIVE}.consuming`;
const MERGE = { ifPending: "merge" };
const failsWith = (code, message = "") => expect.objectContaining({ code, message: expect.stringContaining(message) });

function take(home, options) {
  const { note, sha } = mailbox.readSync(home, "job");
  expect(mailbox.consumeSync(home, "job", sha, options)).toEqual({ consumed: true });
  return note;
}

test("of many asynchronous consumers, one wins and the receipt names it", async () => {
  const home = scratch();
  const { sha } = await mailbox.post(home, "job", "note");
  const results = await Promise.all(["a", "b", "c"].map((consumer) => mailbox.consume(home, "job", sha, { consumer })));
  const winners = ["a", "b", "c"].filter((_, index) => results[index].consumed);
  expect(winners).toHaveLength(1);
  expect(await mailbox.receipt(home, "job")).toEqual({ note: "note", sha, consumer: winners[0] });
  expect(await mailbox.read(home, "job")).toEqual({ note: null, sha: null });
  expect(await mailbox.clear(home, "job")).toEqual({ cleared: false });
});

test("M14: a dead consumer's note is still on a receipt after newer ones are consumed", () => {
  const home = scratch();
  const { sha } = mailbox.postSync(home, "job", "taken, never applied");
  take(home, { consumer: "dead" });
  for (let count = 1; count <= RECEIPTS_KEPT; count++) {
    expect(mailbox.receiptSync(home, "job", { sha }).note).toBe("taken, never applied");
    expect(mailbox.receiptSync(home, "job", { consumer: "dead" }).sha).toBe(sha);
    mailbox.postSync(home, "job", `newer ${count}`);
    take(home);
  }
  expect(mailbox.receiptSync(home, "job", { sha }).note).toBeNull();
  expect(Object.keys(filesIn(home))).toHaveLength(RECEIPTS_KEPT);
});

test("a stranded claim is served before the newer note, and blocks only a merge", () => {
  const home = scratch({ [CLAIM]: "older", [LIVE]: "newer" });
  expect(mailbox.postSync(home, "job", "{}", MERGE)).toEqual({ posted: false, reason: "stranded" });
  expect([take(home), take(home)]).toEqual(["older", "newer"]);
});

test("M2: one note under both names is served once", () => {
  const home = scratch({ [CLAIM]: "note" });
  fs.linkSync(join(home, CLAIM), join(home, LIVE));
  expect(take(home)).toBe("note");
  expect(mailbox.readSync(home, "job").note).toBeNull();
});

test("M18: identity is content, so an old hash consumes an identical later note", () => {
  const home = scratch();
  const { sha } = mailbox.postSync(home, "job", "same");
  mailbox.clearSync(home, "job");
  mailbox.postSync(home, "job", "same");
  expect(mailbox.consumeSync(home, "job", ` ${sha.toUpperCase()}\n`)).toEqual({ consumed: true });
});

test("a merge follows the original's rule and spelling, and keeps the order of keys and every digit", () => {
  const pending =
    '\ufeff{"answers":{"10":"a","2":"b"},"pause":true,\r\n"writtenAt":1,"id":12345678901234567890,"e":[]}';
  const home = scratch({ [LIVE]: pending });
  mailbox.postSync(home, "job", '{"answers": {"2": "newer", "1": "c"}, "pause": false}', MERGE);
  mailbox.postSync(home, "job", "café 🎉", MERGE);
  const expected = String.raw`{
  "answers": {
    "10": "a",
    "2": "newer",
    "1": "c"
  },
  "pause": true,
  "writtenAt": NOW,
  "id": 12345678901234567890,
  "e": [],
  "guidance": "caf\u00e9 \ud83c\udf89"
}
`;
  expect(filesIn(home)[LIVE].replace(/(?<="writtenAt": )\d{10}/, "NOW")).toBe(expected);
});

test.each([
  ["plain text", "{}", "not a JSON object"],
  [Buffer.from([0x7b, 0xff]), "{}", "not UTF-8"],
  ['{"a": 1, "a": 2}', "{}", "repeated"],
  ["{}", '{"pause": true', "the note to merge, line 1"],
])("a merge that would lose something is refused: case %#", (pending, part, cause) => {
  const home = scratch({ [LIVE]: pending });
  expect(() => mailbox.postSync(home, "job", part, MERGE)).toThrow(failsWith("invalid-json", cause));
  expect(filesIn(home, "hex")).toEqual({ [LIVE]: Buffer.from(pending).toString("hex") });
});

test("clear removes both names and dead writers' files, and nothing of another id", () => {
  const others = { "steer/job2.json": "other", "steer/job.json.writing.1.json": "another id" };
  const staged = { [`${LIVE}.writing.42`]: "x", "steer/.holdfast.job.json.post": "x" };
  const home = scratch({ [LIVE]: "a", [CLAIM]: "b", ...staged, ...others });
  expect(mailbox.clearSync(home, "job")).toEqual({ cleared: true });
  expect(filesIn(home)).toEqual(others);
});

const operations = (home, id) => [
  () => mailbox.postSync(home, id, "x"),
  () => mailbox.postSync(home, id, "x", { ifPending: "replace" }),
  () => mailbox.postSync(home, id, "x", MERGE),
  () => mailbox.readSync(home, id),
  () => mailbox.consumeSync(home, id, "0".repeat(64)),
  () => mailbox.clearSync(home, id),
];

test.each(["", ".", "..", "a/b", "../feats/f", "a\0b", "x".repeat(241)])("M17: the id %j is refused", (id) => {
  const home = scratch();
  for (const operation of operations(home, id)) expect(operation).toThrow(failsWith("bad-input", "id"));
  expect(fs.readdirSync(home)).toEqual([]);
});

test("the longest id works throughout", () => {
  const [home, id] = [scratch(), "x".repeat(240)];
  const { sha } = mailbox.postSync(home, id, "note", MERGE);
  expect(mailbox.consumeSync(home, id, sha, { consumer: "c".repeat(128) })).toEqual({ consumed: true });
});

test.each([
  ["mkfifo", LIVE, "FIFO"],
  ["mkfifo", CLAIM, "FIFO"],
  ["mkdir", LIVE, "a folder"],
])("%s at %s is named, and left as it is", (maker, path, cause) => {
  const home = scratch({ "steer/other.json": "" });
  run(maker, [join(home, path)]);
  for (const operation of operations(home, "job")) expect(operation).toThrow(failsWith("not-a-file", cause));
  expect(fs.readdirSync(join(home, "steer"))).toHaveLength(2);
});

test("a note at the limit is accepted, and a larger one is refused but can be cleared", () => {
  const home = scratch();
  expect(() => mailbox.postSync(home, "job", Buffer.alloc(NOTE_LIMIT_BYTES + 1))).toThrow(failsWith("too-large"));
  expect(fs.readdirSync(home)).toEqual([]);
  expect(mailbox.postSync(home, "job", Buffer.alloc(NOTE_LIMIT_BYTES)).posted).toBe(true);
  fs.truncateSync(join(home, LIVE), 2 ** 33);
  expect(() => mailbox.readSync(home, "job")).toThrow(failsWith("too-large"));
  expect(mailbox.clearSync(home, "job")).toEqual({ cleared: true });
});
