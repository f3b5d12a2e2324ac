import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as mailbox from "../../../impl/mailbox/index.js";
import { clearRequest, pruneRequest } from "../../../impl/mailbox/requests.js";
import { driveSync } from "../../../impl/runtime/entry.js";
import { NOTE_LIMIT_BYTES, RECEIPTS_KEPT } from "../../../spec/mailbox.js";
import { tamper } from "../../tamper.js";
import { filesIn, onPath, run, scratch } from "../../tests/support/index.js";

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

test("a deep note that indenting would blow up is refused, and the pending one stays", () => {
  const home = scratch({ [LIVE]: "{}" });
  const deep = `{"a": ${"[".repeat(500)}${"0,".repeat(600_000)}0${"]".repeat(500)}}`;
  expect(() => mailbox.postSync(home, "job", deep, MERGE)).toThrow(failsWith("too-large", "merged note"));
  expect(filesIn(home)).toEqual({ [LIVE]: "{}" });
});

test("a burst of merges runs in the order made, each with the bytes that it was given", async () => {
  const home = scratch();
  const bytes = Buffer.from('{"guidance": "first"}');
  const answer = (_, index) =>
    mailbox.post(home, "job", `{"answers": {"t${index}": "yes"}}`, { ...MERGE, durability: "process" });
  const posts = [mailbox.post(home, "job", bytes), ...Array.from({ length: 300 }, answer)];
  bytes.fill(0);
  await Promise.all(posts);
  const { guidance, answers } = JSON.parse(mailbox.readSync(home, "job").note);
  expect([guidance, Object.keys(answers)]).toEqual(["first", Array.from({ length: 300 }, (_, index) => `t${index}`)]);
});

test("a read waits for a post of its own process, even into a folder that is not there yet", async () => {
  const home = join(scratch(), "later");
  const waiter = mailbox.read(home, "job", { waitMs: Infinity });
  const { sha } = await mailbox.post(home, "job", "note");
  expect(await waiter).toEqual({ note: "note", sha });
});

test("a wait ends at its cap or at a signal, and creates nothing", async () => {
  const home = scratch();
  expect(mailbox.readSync(home, "job", { waitMs: 30 })).toEqual({ note: null, sha: null });
  const signal = AbortSignal.timeout(30);
  await expect(mailbox.read(home, "job", { waitMs: Infinity, signal })).rejects.toEqual(failsWith("aborted"));
  await expect(mailbox.read(home, "job", { waitMs: "30" })).rejects.toEqual(failsWith("bad-input", "waitMs"));
  expect(fs.readdirSync(home)).toEqual([]);
});

test("a list has each id with a note or a claim once, and nothing else", async () => {
  const notes = ["b.json", "b.json.consuming", "a.json.consuming", "é\n.json", ".hidden.json", "B.json"];
  const others = ["c.json.writing.7", ".holdfast.d.json.post", "folder.json/x", ".json", "readme"];
  const home = scratch(Object.fromEntries([...notes, ...others].map((name) => [`steer/${name}`, "x"])));
  expect(await mailbox.list(home)).toEqual({ ids: [".hidden", "B", "a", "b", "é\n"] });
  expect(mailbox.listSync(join(home, "none"))).toEqual({ ids: [] });
});

test("a prune takes receipts by id, by age or all, and spares the ids that have a note", async () => {
  const home = scratch();
  const long = "x".repeat(240);
  for (const id of ["named", "old", "recent", "busy", long]) {
    mailbox.consumeSync(home, id, mailbox.postSync(home, id, id).sha);
  }
  for (const id of ["busy", long]) mailbox.postSync(home, id, "pending");
  fs.utimesSync(join(home, "steer/.holdfast.old.json.receipts-v1"), 1, 1);
  const kept = () => ["named", "old", "recent", "busy", long].filter((id) => mailbox.receiptSync(home, id).note);

  expect(await mailbox.prune(home, { id: "named" })).toEqual({ pruned: 1 });
  expect(kept()).toEqual(["old", "recent", "busy", long]);
  expect(mailbox.pruneSync(home, { olderThanMs: 3_600_000 })).toEqual({ pruned: 1 });
  expect(kept()).toEqual(["recent", "busy", long]);
  expect(mailbox.pruneSync(home)).toEqual({ pruned: 0 });
  expect(mailbox.pruneSync(home, { olderThanMs: 0 })).toEqual({ pruned: 1 });
  expect(kept()).toEqual(["busy", long]);

  for (const id of ["busy", long]) mailbox.clearSync(home, id);
  expect(mailbox.pruneSync(home, { olderThanMs: 0 })).toEqual({ pruned: 2 });
  expect(fs.readdirSync(join(home, "steer"))).toEqual([]);
});

test("clear removes both names and dead writers' files, and nothing of another id", () => {
  const others = {
    "steer/job2.json": "other",
    "steer/job.json.writing.1.json": "another id",
    "steer/job.json.writing.x": "",
  };
  const staged = { [`${LIVE}.writing.42`]: "x", "steer/.holdfast.job.json.post": "x" };
  const home = scratch({ [LIVE]: "a", [CLAIM]: "b", ...staged, ...others });
  expect(mailbox.clearSync(home, "job")).toEqual({ cleared: true });
  expect(filesIn(home)).toEqual(others);
});

test("a clear and a prune of one id do not list a large folder, and a prune of all takes what they leave", () => {
  const notes = Object.fromEntries(Array.from({ length: 900 }, (_, id) => [`steer/${"n".repeat(20)}${id}.json`, "x"]));
  const [old, recent, others] = [`${LIVE}.writing.1`, `${LIVE}.writing.2`, "steer/.holdfast.other.json.post"];
  const own = { "steer/.holdfast.job.json.post": "x", "steer/.holdfast.job.json.pruned-v1/1": "x" };
  const home = scratch({ ...notes, ...own, [LIVE]: "a", [old]: "x", [recent]: "x", [others]: "x" });
  fs.utimesSync(join(home, old), 1, 1);
  const listed = [];
  const watching = (call) => void (call.name === "readdir" && listed.push(call.path));
  const left = () => Object.keys(filesIn(home)).filter((path) => !(path in notes));

  for (const { op } of [clearRequest(home, "job"), pruneRequest(home, { id: "job" })]) driveSync(tamper(op, watching));
  expect(listed.filter((path) => path.endsWith("steer"))).toEqual([]);
  expect(left().sort()).toEqual([others, old, recent]);
  mailbox.pruneSync(home);
  expect(left()).toEqual([recent]);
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

test("a link in the place of a note is refused and not listed, and what it leads to stays", () => {
  const home = scratch({ target: "secret", "steer/README": "" });
  fs.symlinkSync("../target", join(home, LIVE));
  for (const operation of operations(home, "job")) expect(operation).toThrow(failsWith("not-a-file"));
  expect([mailbox.listSync(home).ids, filesIn(home).target]).toEqual([[], "secret"]);
});

test("a note or a claim that has a second name elsewhere is pending", () => {
  const home = scratch({ [CLAIM]: "claimed", "steer/other.json": "live" });
  fs.linkSync(join(home, CLAIM), join(home, "one"));
  fs.linkSync(join(home, "steer/other.json"), join(home, "another"));
  expect([mailbox.listSync(home).ids, take(home)]).toEqual([["job", "other"], "claimed"]);
});

test("a hash or a consumer's name that is almost right does not match", () => {
  const home = scratch();
  const { sha } = mailbox.postSync(home, "job", "note");
  const almost = sha.replace(/.$/, (last) => (last === "0" ? "1" : "0"));
  expect(mailbox.consumeSync(home, "job", almost)).toEqual({ consumed: false, reason: "changed", sha });
  take(home, { consumer: "anna" });
  const notes = ["anna", "ann", "annabel", "Anna"].map(
    (consumer) => mailbox.receiptSync(home, "job", { consumer }).note,
  );
  expect(notes).toEqual(["note", null, null, null]);
});

test("a private note that was stranded stays private when it is replaced", () => {
  const home = scratch({ [CLAIM]: "old" });
  fs.chmodSync(join(home, CLAIM), 0o600);
  mailbox.postSync(home, "job", "new", { ifPending: "replace" });
  expect([filesIn(home), fs.statSync(join(home, LIVE)).mode & 0o777]).toEqual([{ [LIVE]: "new" }, 0o600]);
});

test("a prune with an age of 0 takes receipts from the future too, and does not count an id that has none", () => {
  const receipts = (id) => `steer/.holdfast.${id}.json.receipts-v1`;
  const home = scratch({ [`${receipts("job")}/000000000001`]: "note" });
  fs.mkdirSync(join(home, receipts("empty")));
  fs.utimesSync(join(home, receipts("job")), 2 ** 32, 2 ** 32);
  expect([mailbox.pruneSync(home, { olderThanMs: 0 }), fs.readdirSync(join(home, "steer"))]).toEqual([
    { pruned: 1 },
    [],
  ]);
});

test.each([
  ["post", ["job", "note"], { ifPending: "keep" }],
  ["consume", ["job", "0".repeat(64)], { consumer: "" }],
  ["receipt", ["job"], { sha: " " }],
  ["prune", [], { id: "a/b" }],
  ["prune", [], { olderThanMs: -1 }],
])("%s(%j) refuses the options %j", async (name, args, options) => {
  await expect(mailbox[name](scratch(), ...args, options)).rejects.toEqual(failsWith("bad-input"));
  expect(() => mailbox[`${name}Sync`](scratch(), ...args, options)).toThrow(failsWith("bad-input"));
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

test.runIf(onPath("setfacl")).each(["merge", "replace"])("nobody gains access to a note by a %s", (ifPending) => {
  const home = scratch({ [LIVE]: "{}" });
  const accessTo = () => run("getfacl", ["-n", join(home, LIVE)]).stdout;
  fs.chmodSync(join(home, LIVE), 0o600);
  run("setfacl", ["-m", "u:1234:rw", join(home, LIVE)]);
  run("setfacl", ["-d", "-m", "u:4321:rw", join(home, "steer")]);
  const before = accessTo();
  expect(before).toContain("user:1234:rw-\ngroup::---");
  expect(mailbox.postSync(home, "job", "more", { ifPending }).posted).toBe(true);
  expect(accessTo()).toBe(before);
});
