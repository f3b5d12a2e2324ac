import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as mailbox from "../../../impl/mailbox/index.js";
import { asJsonNote } from "../../../impl/mailbox/merge.js";
import { postRequest } from "../../../impl/mailbox/requests.js";
import { driveSync } from "../../../impl/runtime/entry.js";
import { RECEIPT_AGE_MS } from "../../../spec/mailbox.js";
import { tamper } from "../../tamper.js";
import { filesIn, scratch } from "../../tests/support/index.js";

test("a prune with neither an id nor an age takes only old receipts", () => {
  const receipts = (id) => `steer/.holdfast.${id}.json.receipts-v1`;
  const home = scratch({ [`${receipts("old")}/000000000001`]: "a", [`${receipts("new")}/000000000001`]: "b" });
  const then = new Date(Date.now() - RECEIPT_AGE_MS - 60_000);
  fs.utimesSync(join(home, receipts("old")), then, then);
  expect(mailbox.pruneSync(home)).toEqual({ pruned: 1 });
  expect(mailbox.receiptSync(home, "new").note).toBe("b");
});

test.each([
  ["use the cache", { guidance: "use the cache", writtenAt: 1 }],
  ["{ not JSON", { guidance: "{ not JSON", writtenAt: 1 }],
  ["[1]", { guidance: "[1]", writtenAt: 1 }],
  ['\ufeff{"pause": true}\r\n', { pause: true }],
])("for Camus, %j becomes a JSON object", (text, note) => {
  expect(JSON.parse(String(asJsonNote(Buffer.from(text), 1000)))).toEqual(note);
});

test("a link in the place of steer/ is refused", () => {
  const home = scratch({ "elsewhere/job.json": "theirs" });
  fs.symlinkSync("elsewhere", join(home, "steer"));
  const untrusted = expect.objectContaining({ code: "untrusted" });
  expect(() => mailbox.clearSync(home, "job")).toThrow(untrusted);
  expect(() => mailbox.postSync(home, "job", "ours", { ifPending: "replace" })).toThrow(untrusted);
  expect(filesIn(join(home, "elsewhere"))).toEqual({ "job.json": "theirs" });
});

test("a mode that is narrowed during a replace stays narrow", () => {
  const home = scratch({ "steer/job.json": "old" });
  const live = join(home, "steer/job.json");
  const narrowing = (call) => void (call.name === "write" && fs.chmodSync(live, 0o600));
  driveSync(tamper(postRequest(home, "job", "new", { ifPending: "replace" }).op, narrowing));
  expect([fs.readFileSync(live, "utf8"), fs.statSync(live).mode & 0o777]).toEqual(["new", 0o600]);
});
