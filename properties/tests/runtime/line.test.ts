/** Taking turns for a lock, within one process: each descriptor stands for a process, and the tests move the clock. */
import fs from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { bind, flock, hasLibc } from "../../../impl/sys/addon.js";
import { close, open } from "../../../impl/sys/descriptors.js";
import { finish } from "../../../impl/sys/programs.js";
import { Contender } from "../../../impl/sys/waiting.js";
import { scratch } from "../support/index.js";

/** Longer than any of the tunings, so that a change to one of those changes no test. */
const LONG_MS = 5000;

let nowMs, path;

beforeEach(() => {
  [nowMs, path] = [1_000_000, join(scratch({ lock: "" }), "lock")];
  vi.spyOn(process.hrtime, "bigint").mockImplementation(() => BigInt(Math.round(nowMs * 1e6)));
  vi.spyOn(process, "uptime").mockImplementation(() => nowMs / 1000);
});
afterEach(() => vi.restoreAllMocks());

function descriptor() {
  const fd = open(path, "read", 0);
  onTestFinished(() => close(fd));
  return fd;
}

const newcomer = () => new Contender(descriptor(), Infinity);
const tries = (contender, isLast = false) => finish(contender.tryLock(isLast));

/** Somebody who has long stood in line. */
function waiter() {
  const contender = newcomer();
  contender.pause(1).next();
  nowMs += LONG_MS;
  return contender;
}

/** Takes the lock if it may, holds it for `ms`, and lets go. */
function turn(ms, isLast = false) {
  const fd = open(path, "read", 0);
  const got = tries(new Contender(fd, 0), isLast);
  if (got) nowMs += ms;
  close(fd);
  return got;
}

describe.runIf(process.platform === "linux" && hasLibc())("with the addon", () => {
  test("a free lock goes to whoever has waited longest, and to a newcomer once they have left", () => {
    const first = waiter();
    expect(turn(0)).toBe(false);
    first.leaveLine();
    expect(turn(0)).toBe(true);
    nowMs += LONG_MS;
    const [earlier, later] = [waiter(), waiter()];
    expect([tries(later), tries(earlier)]).toEqual([false, true]);
  });

  test("a last try takes a free lock, whoever is waiting", () => {
    waiter();
    expect(turn(0, true)).toBe(true);
  });

  test("a waiter that keeps leaving the lock free is passed over, and not for the time that it is held", () => {
    waiter();
    const [behind, holder] = [newcomer(), descriptor()];
    const look = () => ((nowMs += LONG_MS), tries(behind));
    flock(holder, "try");
    expect([look(), look(), look()]).toEqual([false, false, false]);
    flock(holder, "unlock");
    expect([look(), look()]).toEqual([false, true]);
  });

  test("a thread that keeps coming straight back stays away once, for waiters that cannot be seen", () => {
    expect([turn(LONG_MS), turn(0)]).toEqual([true, false]);
    nowMs += LONG_MS;
    expect(turn(0)).toBe(true);
  });

  test("another program's lock on the whole file is not taken for a waiter", () => {
    const fd = fs.openSync(path, "r");
    onTestFinished(() => fs.closeSync(fd));
    // A `struct flock` for a shared lock from the start to the end, as an open file description lock.
    expect(bind("int fcntl(int, int, void *)")(fd, 37, new BigInt64Array(4))).toBe(0);
    expect(turn(0)).toBe(true);
  });
});
