import { createHash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn, holdfast, HOLDFAST, run, scratch, script } from "../../tests/support/index.js";
import cases from "./steer-read-cases.json";

const bytesOf = (content) => (typeof content === "string" ? Buffer.from(content) : Buffer.from(content.hex, "hex"));
const mapValues = (object, convert) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, convert(value)]));
const mailboxIn = (home) => (args, options) => holdfast(["mailbox", ...args, "--dir", home, "--json"], options);

test.each(cases)("steer-read answers as the Camus reader does: $name", ({ before, argv, stdout, after }) => {
  const home = scratch(mapValues(before, bytesOf));
  const { status, json } = holdfast(["steer-read", ...argv], { env: { CAMUS_HOME: home } });
  expect(status).toBe(0);
  expect(json).toEqual(mapValues(stdout, (value) => (value === "<message>" ? expect.stringMatching(/./) : value)));
  const theirs = Object.entries(filesIn(home, "hex")).filter(([path]) => !path.includes(".holdfast"));
  expect(Object.fromEntries(theirs)).toEqual(mapValues(after, (content) => bytesOf(content).toString("hex")));
  expect(fs.existsSync(join(home, "steer"))).toBe(Object.keys(before).length > 0);
});

test("steer-read takes the last hash, minds its case, and exits 0 without an id", () => {
  const env = { CAMUS_HOME: scratch({ "steer/f.json": "note" }) };
  const { sha } = holdfast(["steer-read", "f", "--expect-sha", "ignored"], { env }).json;
  const consume = (...args) => holdfast(["steer-read", "f", "--consume", ...args], { env }).json;
  expect(consume("--expect-sha", sha.toUpperCase())).toEqual({ consumed: false, reason: "changed", sha });
  expect(consume("--expect-sha=old", "--expect-sha", sha)).toEqual({ consumed: true });
  expect(holdfast(["steer-read"], { env })).toMatchObject({ status: 0, json: { read: false } });
});

test("a note is posted, read, consumed and found again on its receipt", () => {
  const mailbox = mailboxIn(scratch());
  expect(mailbox(["post", "job"], { input: "first\r\n" })).toMatchObject({ status: 0, json: { posted: true } });
  expect(mailbox(["post", "job", "second"])).toMatchObject({ status: 1, json: { posted: false, reason: "pending" } });
  const { note, sha } = mailbox(["read", "job"]).json;
  expect(note).toBe("first\r\n");
  const consume = ["consume", "job", "--expect-sha", sha, "--consumer", "runner/1"];
  expect(mailbox(consume)).toMatchObject({ status: 0, json: { consumed: true } });
  expect(mailbox(consume)).toMatchObject({ status: 1, json: { consumed: false, reason: "absent" } });
  expect(mailbox(["receipt", "job"]).json).toEqual({ note, sha, consumer: "runner/1" });
  expect(mailbox(["clear", "job"])).toMatchObject({ status: 0, json: { cleared: false } });
});

test("list prints one line for each id, read waits, and prune counts", () => {
  const home = scratch({
    "steer/a\nb.json": "x",
    "steer/c.json": "y",
    "steer/.holdfast.d.json.receipts-v1/000000000001": "z",
  });
  expect(holdfast(["mailbox", "list", "--dir", home]).stdout).toBe("a\\nb\nc\n");
  expect(holdfast(["mailbox", "list", "--dir", join(home, "none")])).toMatchObject({ status: 0, stdout: "" });
  expect(mailboxIn(home)(["prune", "--older-than", "0"]).json).toEqual({ pruned: 1 });
  const postSoon = `sleep 0.3; printf late > "$2/late"; mv "$2/late" "$2/steer/e.json"`;
  const read = (wait) => `"$0" "$1" mailbox read e ${wait} --dir "$2" &`;
  const both = `${read("--wait 60000")} ${read("--wait=60000")} ${postSoon}; wait`;
  expect(run("sh", ["-c", both, process.execPath, HOLDFAST, home]).stdout).toMatch(/^(sha \w{64}\nlate\n){2}$/);
});

test.each(["", "é".repeat(40_000)])(
  "the quick read gives the library's hash, with and without the addon (%#)",
  (note) => {
    const home = scratch({ "steer/job.json": note });
    const sha = createHash("sha256").update(note).digest("hex");
    for (const env of [{}, { HOLDFAST_ADDON: "0" }])
      expect(mailboxIn(home)(["read", "job"], { env }).json).toEqual({ note, sha });
  },
);

test("the writer and the reader agree on CAMUS_HOME, and a note cannot drive the terminal", () => {
  const env = { CAMUS_HOME: scratch() };
  holdfast(["mailbox", "post", "plain", "use the cache"], { env });
  expect(JSON.parse(holdfast(["steer-read", "plain"], { env }).json.note).guidance).toBe("use the cache");
  fs.writeFileSync(join(env.CAMUS_HOME, "steer/job.json"), "\x1b[2Jhello");
  expect(holdfast(["mailbox", "read", "job"], { env }).stdout).toMatch(/^sha \w{64}\n\\u001b\[2Jhello\n$/);
});

test.each([
  [["post"], "usage"],
  [["post", "job", "x", "--replace", "--merge"], "usage"],
  [["consume", "job"], "usage"],
  [["frobnicate"], "usage"],
  [["post", "../feats/f", "x"], "bad-input"],
])("%j is bad usage, told as JSON, and creates nothing", (args, code) => {
  const home = scratch();
  expect(mailboxIn(home)(args)).toMatchObject({ status: 2, json: { code } });
  expect(fs.readdirSync(home)).toEqual([]);
});

test("an endless input is refused at the limit", () => {
  const home = scratch();
  const { status, json } = run("sh", [
    "-c",
    `yes | "$0" "${HOLDFAST}" mailbox post job --dir "$1" --json`,
    process.execPath,
    home,
  ]);
  expect({ status, code: json.code }).toEqual({ status: 1, code: "too-large" });
  expect(fs.readdirSync(home)).toEqual([]);
});

test("in an unwritable folder a note can be read, and every change fails with the cause", () => {
  const home = scratch({ "steer/job.json": "note" });
  fs.chmodSync(home, 0o755);
  fs.chmodSync(join(home, "steer"), 0o555);
  // Root ignores modes, so it becomes another user once the code has loaded.
  const source = `import * as mailbox from "holdfast/mailbox";
    const { sha } = mailbox.readSync(".", "job");
    if (process.getuid() === 0) process.setuid(65534);
    const attempt = (change) => { try { return change() } catch (error) { return error.errno + " " + error.applied } };
    console.log(JSON.stringify([
      mailbox.readSync(".", "job").note,
      attempt(() => mailbox.postSync(".", "job", "new", { ifPending: "replace" })),
      attempt(() => mailbox.consumeSync(".", "job", sha)),
      attempt(() => mailbox.clearSync(".", "job")),
    ]));`;
  const { json } = run(process.execPath, script(source), { cwd: home });
  fs.chmodSync(join(home, "steer"), 0o755);
  expect(json).toEqual(["note", "EACCES no", "EACCES no", "EACCES no"]);
  expect(filesIn(home)).toEqual({ "steer/job.json": "note" });
});
