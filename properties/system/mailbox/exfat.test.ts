/** A real filesystem that ignores letter case, and has neither hard links nor modes. */
import { expect, test } from "vitest";
import * as mailbox from "../../../impl/mailbox/index.js";
import * as sentinel from "../../../impl/sentinel/index.js";
import { caseless } from "../../gate/tests/mounts.js";

const NAMES = ["Job", "job", "JOB", "é", "É", "a:b", "con"];

test("on exFAT, ids and keys that differ only in case stay apart", ({ skip }) => {
  const dir = caseless(skip);
  for (const id of NAMES) mailbox.postSync(dir, id, `for ${id}`);
  expect(mailbox.listSync(dir).ids).toEqual(NAMES.toSorted());
  for (const id of NAMES) expect(mailbox.consumeSync(dir, id, mailbox.readSync(dir, id).sha).consumed).toBe(true);
  expect(NAMES.map((id) => mailbox.receiptSync(dir, id).note)).toEqual(NAMES.map((id) => `for ${id}`));
  expect(mailbox.pruneSync(dir, { olderThanMs: 0 })).toEqual({ pruned: NAMES.length });

  for (const key of NAMES) sentinel.publishSync(dir, key, sentinel.beginSync(dir, key).ticket, `for ${key}`);
  expect(NAMES.map((key) => sentinel.takeSync(dir, key).context)).toEqual(NAMES.map((key) => `for ${key}`));
  for (const key of NAMES) sentinel.invalidateSync(dir, key);
  expect(sentinel.pruneSync(dir)).toEqual({ pruned: NAMES.length });
});
