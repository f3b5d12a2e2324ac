import { describe, expect, test } from "vitest";
import * as mailbox from "../../../impl/mailbox/index.js";
import { expectSameAfterEachKill, first, QUICK } from "./killed-release.js";

const oldMailbox = first("mailbox/index");

describe("what the first release leaves opens whole", () => {
  const ID = "Job: é";
  const { post } = first("mailbox/post");

  test.each([
    ["replace", (box) => post(box, Buffer.from("newer"), "replace")],
    ["merge", (box) => post(box, Buffer.from("more"), "merge")],
    ["consume", (box, sha) => first("mailbox/consume").consume(box, sha, "runner/1")],
    ["clear", (box) => first("mailbox/clear").clear(box)],
  ])("a mailbox %s", (_, operation) => {
    const prepare = (dir) => {
      oldMailbox.consumeSync(dir, ID, oldMailbox.postSync(dir, ID, "earlier", QUICK).sha, QUICK);
      return operation(
        first("mailbox/layout").boxOf(dir, ID),
        oldMailbox.postSync(dir, ID, '{"pause":true}', QUICK).sha,
      );
    };
    const observe = (library, dir) => {
      const listed = library.listSync?.(dir).ids;
      const { note, sha } = library.readSync(dir, ID, QUICK);
      if (listed) expect(listed).toEqual(note === null ? [] : [ID]);
      const receipt = library.receiptSync(dir, ID, QUICK);
      const consumed = library.consumeSync(dir, ID, sha ?? "none", QUICK);
      return [note?.replace(/\d{10}/, "NOW"), receipt, consumed, library.postSync(dir, ID, "next", QUICK)];
    };
    expectSameAfterEachKill(prepare, observe, oldMailbox, mailbox);
  });
});
