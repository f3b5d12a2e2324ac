/** The mailbox and the sentinel beside the first release: its files, killed at each step, and its locks. */
import { closeSync } from "node:fs";
import { createRequire } from "node:module";
import { describe, expect, test } from "vitest";
import * as mailbox from "../../impl/mailbox/index.js";
import * as sentinel from "../../impl/sentinel/index.js";
import { ROOT, scratch, start } from "./support/index.js";
import { firstRelease } from "./support/release.js";

const first = (path) => createRequire(import.meta.url)(`${firstRelease()}/dist/impl/${path}.js`);
const [oldMailbox, oldSentinel, { performSync }] = ["mailbox/index", "sentinel/index", "io/sync-driver"].map(first);
const QUICK = { durability: "process" };

/** Makes an operation's calls until `stopsBefore` one. `kill` closes its descriptors, as the kernel would. */
function runUntil(op, stopsBefore) {
  const open = new Set();
  let state = op.next();
  for (let step = 0; !state.done && !stopsBefore(step); step++) {
    const call = state.value;
    const reply = performSync(call, { durable: false, timeoutMs: 0 });
    if (call.name === "open" && typeof reply === "number") open.add(reply);
    if (call.name === "close") open.delete(call.fd);
    state = op.next(reply);
  }
  return { done: state.done, kill: () => open.forEach((fd) => closeSync(fd)) };
}

/** Kills the first release at each step in two folders. It then looks at one, and today's code at the other. */
function expectSameAfterEachKill(prepare, observe, old, today) {
  const outcomes = new Set();
  for (let last = 0, done = false; !done; last++) {
    const [theirs, ours] = [old, today].map((library) => {
      const dir = scratch();
      const run = runUntil(prepare(dir), (step) => step === last);
      run.kill();
      done = run.done;
      return observe(library, dir);
    });
    expect(ours, `killed before step ${last}`).toEqual(theirs);
    outcomes.add(JSON.stringify(ours));
  }
  expect(outcomes.size).toBeGreaterThan(1);
}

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

  const KEY = "Session/1";
  const content = { context: "newer", query: "q", telemetry: { ms: 1 } };

  test.each([
    ["publish", (slot, ticket) => first("sentinel/produce").publish(slot, ticket, content)],
    ["abandon", (slot, ticket) => first("sentinel/produce").abandon(slot, ticket)],
    ["take", (slot) => first("sentinel/take").take(slot, 0)],
    ["invalidate", (slot) => first("sentinel/invalidate").invalidate(slot)],
  ])("a sentinel %s", (_, operation) => {
    let ticket;
    const prepare = (dir) => {
      oldSentinel.publishSync(dir, KEY, oldSentinel.beginSync(dir, KEY, QUICK).ticket, "older", QUICK);
      ({ ticket } = oldSentinel.beginSync(dir, KEY, QUICK));
      return operation(first("sentinel/layout").slotOf(dir, KEY), ticket);
    };
    const observe = (library, dir) => {
      const taken = library.takeSync(dir, KEY, QUICK);
      const late = library.publishSync(dir, KEY, ticket, "late", QUICK);
      library.publishSync(dir, KEY, library.beginSync(dir, KEY, QUICK).ticket, "next", QUICK);
      // The first release must read what today's code has added, too.
      return [{ ...taken, token: null }, late.reason, oldSentinel.takeSync(dir, KEY, QUICK).context];
    };
    expectSameAfterEachKill(prepare, observe, oldSentinel, sentinel);
  });
});

/** A process that makes the calls of a read or a begin up to its lock, and stays there. */
function holderOf(root, protocol, dir) {
  const [file, name, layout] = { mailbox: ["read", "read", "boxOf"], sentinel: ["produce", "begin", "slotOf"] }[
    protocol
  ];
  return start(`import { performSync } from "${root}/dist/impl/io/sync-driver.js";
    import { ${layout} } from "${root}/dist/impl/${protocol}/layout.js";
    import { ${name} } from "${root}/dist/impl/${protocol}/${file}.js";
    const op = ${name}(${layout}("${dir}", "a"));
    for (let call, reply; call?.name !== "flock"; ) {
      call = op.next(reply).value;
      reply = performSync(call, { durable: false, timeoutMs: 0 });
    }
    console.log("locked");
    process.stdin.resume();`);
}

test.each([
  ["an old", "mailbox", mailbox.readSync],
  ["a new", "mailbox", oldMailbox.readSync],
  ["an old", "sentinel", sentinel.beginSync],
  ["a new", "sentinel", oldSentinel.beginSync],
])("%s %s process keeps the other release out until it dies", async (age, protocol, rival) => {
  const dir = scratch({ "steer/a.json": "note" });
  const { child, spoke, exited } = holderOf(age === "an old" ? firstRelease() : ROOT, protocol, dir);
  await spoke;
  expect(() => rival(dir, "a", { timeoutMs: 0 })).toThrow(expect.objectContaining({ code: "busy" }));
  child.kill("SIGKILL");
  await exited;
  expect(rival(dir, "a", { timeoutMs: 0 })).toBeDefined();
});
