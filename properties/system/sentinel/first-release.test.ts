import { describe, test } from "vitest";
import * as sentinel from "../../../impl/sentinel/index.js";
import { expectSameAfterEachKill, first, QUICK } from "../mailbox/killed-release.js";

const oldSentinel = first("sentinel/index");

describe("what the first release leaves opens whole", () => {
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
      // These tickets have no lease, so today nobody waits for them.
      return [{ ...taken, token: null, inProgress: null }, late.reason, library.takeSync(dir, KEY, QUICK).context];
    };
    expectSameAfterEachKill(prepare, observe, oldSentinel, sentinel);
  });
});
