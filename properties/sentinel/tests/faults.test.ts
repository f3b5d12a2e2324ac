/** A call is refused, or another process acts at the worst moment. */
import { chmodSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { driveSync } from "../../../impl/runtime/entry.js";
import { beginSync, invalidateSync, peekSync, publishSync, takeSync } from "../../../impl/sentinel/index.js";
import * as requests from "../../../impl/sentinel/requests.js";
import { failing, interrupted } from "../../tests/support/arrange.js";
import { scratch } from "../../tests/support/index.js";

const failure = (code) => expect.objectContaining({ code });

function sealed() {
  const dir = scratch();
  publishSync(dir, "k", beginSync(dir, "k").ticket, "old");
  return dir;
}

function* producing(dir, request) {
  const { ticket } = yield* requests.beginRequest(dir, "k", {}).op;
  yield* request(dir, "k", ticket, "new").op;
}

test.each([".ledger", ".done"])("a %s that may not be read is an error, and not damage to repair", (name) => {
  const dir = sealed();
  const begin = failing(requests.beginRequest(dir, "k", {}).op, `open ${name}`, "EACCES");
  expect(() => driveSync(begin)).toThrow(failure("io"));
  expect(takeSync(dir, "k").context).toBe("old");
});

test("SENTINEL-4: a buffer whose files an invalidation could not remove is a miss that says so", () => {
  const dir = sealed();
  expect(() => driveSync(failing(requests.invalidateRequest(dir, "k").op, "unlink"))).toThrow(failure("unconfirmed"));
  expect(peekSync(dir, "k").reason).toBe("invalidated");
});

test("SENTINEL-7: a producer that begins and writes during a look is in progress", () => {
  const dir = sealed();
  const look = interrupted(
    requests.peekRequest(dir, "k", {}).op,
    "open k.buffer.json",
    producing(dir, requests.writeRequest),
  );
  expect(driveSync(look)).toMatchObject({ reason: "unsealed", inProgress: true });
});

test("SENTINEL-11: in a folder whose mode may not be changed, the payload is private all the same", () => {
  const dir = join(scratch({ ".hindsight/prefetch-buffer/other": "" }), ".hindsight/prefetch-buffer");
  chmodSync(dir, 0o755);
  driveSync(failing(producing(dir, requests.publishRequest), `fchmod ${dir}`, "EPERM"));
  expect([takeSync(dir, "k").context, statSync(join(dir, "k.buffer.json")).mode & 0o077]).toEqual(["new", 0]);
});

test("SENTINEL-2: a prune spares a key that is used and invalidated again meanwhile", () => {
  const dir = sealed();
  invalidateSync(dir, "k");
  function* usingAgain() {
    yield* producing(dir, requests.publishRequest);
    yield* requests.invalidateRequest(dir, "k").op;
  }
  expect(driveSync(interrupted(requests.pruneRequest(dir).op, "open .k.lock", usingAgain()))).toEqual({ pruned: 0 });
});
