import { expect, test } from "vitest";
import { drive, driveSync } from "../../../impl/runtime/entry.js";
import * as sys from "../../../impl/sys/calls.js";
import { drivePlainly } from "../../../impl/sys/driver.js";
import { afterCommit } from "../../../impl/sys/errors.js";
import { scratch } from "../support/index.js";
import { everyCall } from "./every-call.mjs";

test.each([drive, driveSync, drivePlainly])("%o makes every call", async (driver) => {
  const replies = [5, 4, 0o640, true, "ell", "a", "file", "symlink", "EEXIST", "ENOENT", "ENOENT", ["a", "c"]];
  expect(await driver(everyCall(sys, scratch()))).toEqual(replies);
});

test("a long run of quick calls gives the event loop turns, and loses no reply", async () => {
  const folder = scratch();
  let hasTurned = false;
  const looker = function* () {
    setImmediate(() => (hasTurned = true));
    const kinds = new Set();
    for (let count = 0; count < 1000; count++) kinds.add((yield* sys.lstat(folder)).kind);
    return [hasTurned, ...kinds];
  };
  expect(await drive(looker())).toEqual([true, "folder"]);
});

test("an abort ends a sleep, and the operation's clean-up still runs", async () => {
  const folder = scratch();
  const sleeper = function* () {
    try {
      yield* sys.sleep(1e9);
    } finally {
      yield* sys.mkdir(`${folder}/cleaned`, 0o700);
    }
  };
  await expect(drive(sleeper(), { signal: AbortSignal.timeout(5) })).rejects.toMatchObject({ code: "aborted" });
  expect(driveSync(sys.readdir(folder))).toEqual(["cleaned"]);
});

test("the plain driver waits for a lock until its deadline, and says when a change may have been made", () => {
  const folder = scratch();
  const locking = function* (timeoutMs) {
    const fd = yield* sys.open(folder, "folder");
    const got = yield* sys.invoke(() => drivePlainly(sys.flock(fd, "wait"), { durable: true, timeoutMs }));
    return [fd, got];
  };
  const [[holder, first], [waiter, second]] = [drivePlainly(locking(0)), drivePlainly(locking(20))];
  for (const fd of [holder, waiter]) drivePlainly(sys.close(fd));
  expect([first, second]).toEqual([true, false]);
  expect(() => drivePlainly(afterCommit(sys.rmdir(`${folder}/none`)))).toThrow(/may have been applied/);
});
