/** The line of waiters, within one process: each descriptor stands for a process, and the tests move the clock. */
import fs from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { watchBlocking } from "../../../impl/io/platform/native/wake.js";
import { flock, native } from "../../../impl/sys/addon.js";
import { close, open } from "../../../impl/sys/descriptors.js";
import { Contender, dropTicket, Place, showTicket, ticketBetween } from "../../../impl/sys/waiting.js";
import { scratch } from "../support/index.js";

let nowMs, path, sleep;

beforeEach(() => {
  [nowMs, path] = [1000, join(scratch({ lock: "" }), "lock")];
  vi.spyOn(process.hrtime, "bigint").mockImplementation(() => BigInt(Math.round(nowMs * 1e6)));
  sleep = vi.spyOn(Atomics, "wait").mockReturnValue("timed-out");
});
afterEach(() => vi.restoreAllMocks());

function descriptor(name = path) {
  const fd = open(name, "read", 0);
  onTestFinished(() => close(fd));
  return fd;
}

const anyTicket = () => ticketBetween(descriptor(), 0, 2 ** 40);

/** Somebody who has stood in line for `ms`. */
function waiter(ms = 3, name = path) {
  const place = new Place(descriptor(name), name);
  place.block(0);
  nowMs += ms;
  return place;
}

const newcomer = (name = path) => new Place(descriptor(name), name);

describe.runIf(process.platform === "linux" && native())("with the addon", () => {
  test("a ticket is seen strictly between two others, until it is dropped", () => {
    const [ours, theirs] = [descriptor(), descriptor()];
    expect(showTicket(theirs, 10)).toBe(true);
    const seen = [9, 11, 10, 12, 8, 10, 5, 6, 12, 9].flatMap((_, at, all) =>
      at % 2 ? [] : [ticketBetween(ours, all[at], all[at + 1])],
    );
    expect(seen).toEqual([10, undefined, undefined, undefined, undefined]);
    // Two tickets of one descriptor merge into a range, which is what another program's lock looks like.
    showTicket(theirs, 11);
    expect(ticketBetween(ours, 0, 20)).toBeUndefined();
    dropTicket(theirs, 10);
    expect(ticketBetween(ours, 0, 20)).toBe(11);
  });

  test("a newcomer may pass a waiter for a moment, and a holder may come back for its slice", () => {
    const first = waiter(1);
    expect(newcomer().isOurTurn(0)).toBe(true);
    nowMs += 2;
    expect([0, 9, 10].map((streakMs) => newcomer().isOurTurn(streakMs))).toEqual([false, true, false]);
    expect(first.isOurTurn(0)).toBe(true);
    first.leave();
    expect(newcomer().isOurTurn(0)).toBe(true);
  });

  function turnsOf(place, looks) {
    return Array.from({ length: looks }, () => ((nowMs += 25), place.isOurTurn(0)));
  }

  test("a waiter that leaves the lock free twice running is passed over, and not while the lock is held", () => {
    waiter();
    const [behind, holder] = [newcomer(), descriptor()];
    flock(holder, "try");
    expect(turnsOf(behind, 3)).toEqual([false, false, false]);
    flock(holder, "unlock");
    expect(turnsOf(behind, 2)).toEqual([false, true]);
    expect(newcomer().isOurTurn(0)).toBe(true);
  });

  test("stopped waiters are remembered for other locks too, up to a limit", () => {
    const passOver = (name) => (fs.writeFileSync(name, ""), waiter(3, name), turnsOf(newcomer(name), 2));
    for (let index = 0; index < 300; index++) {
      passOver(`${path}${index}`);
      if (index === 1) expect(newcomer(`${path}0`).isOurTurn(0)).toBe(true);
    }
    expect(newcomer(`${path}0`).isOurTurn(0)).toBe(false);
  });

  test("a blocked waiter is woken by a close, and the first in line then gives the kernel a moment", () => {
    const place = newcomer();
    expect([place.block(0.5), place.block(1), place.isOurTurn(0)]).toEqual([false, true, true]);
    fs.closeSync(fs.openSync(path, "r"));
    place.block(60_000);
    expect(sleep).not.toHaveBeenCalled();
    place.block(60_000);
    expect(sleep).toHaveBeenCalledOnce();
    const watches = () =>
      fs.readdirSync("/proc/self/fdinfo").filter((fd) => {
        const info = `/proc/self/fdinfo/${fd}`;
        return (
          fs.existsSync(info) && fs.readFileSync(info, "utf8").includes(`ino:${fs.statSync(path).ino.toString(16)} `)
        );
      }).length;
    expect(watches()).toBe(1);
    place.leave();
    expect([watches(), anyTicket()]).toEqual([0, undefined]);
    expect(watchBlocking(`${path}.none`)).toBeNull();
  });

  test("a holder rings for a waiter that watches, until that one leaves", async () => {
    const [watch, woken] = [vi.spyOn(fs, "watch"), vi.fn()];
    const [holder, waiting] = [new Contender(descriptor()), new Contender(descriptor())];
    expect([holder.tryLock(false), waiting.tryLock(false)]).toEqual([true, false]);
    waiting.wait(0, () => undefined)();
    const stop = waiting.wait(60_000, () => undefined);
    stop();
    expect(watch).toHaveBeenCalledOnce();
    const watcher = watch.mock.results[0].value.on("change", woken);
    const [closed, released] = [vi.spyOn(watcher, "close"), vi.fn()];
    nowMs += 3;
    holder.release(released);
    await expect.poll(() => woken.mock.calls.length, { timeout: 20_000 }).toBeGreaterThan(0);
    waiting.leaveLine();
    expect([released.mock.calls.length, closed.mock.calls.length, anyTicket()]).toEqual([1, 1, undefined]);
  });

  /** Takes the lock if it may, holds it for `ms`, and lets go. */
  function turn(ms, isLast = false, name = path) {
    const fd = open(name, "read", 0);
    const contender = new Contender(fd);
    const got = contender.tryLock(isLast);
    if (got) nowMs += ms;
    if (got) contender.release(() => close(fd));
    else close(fd);
    return got;
  }

  test("a thread that keeps coming straight back stays away once, for waiters that only poll", () => {
    expect([turn(300), turn(101), turn(0), turn(0), turn(0, true)]).toEqual([true, true, false, false, true]);
    nowMs += 8;
    expect(turn(0)).toBe(true);
  });

  test("a streak ends when somebody else goes first, and is forgotten among very many locks", () => {
    turn(300);
    const first = waiter();
    expect(turn(0)).toBe(false);
    first.leave();
    expect([turn(300), turn(101), turn(0)]).toEqual([true, true, false]);
    for (let index = 0; index < 300; index++) {
      fs.writeFileSync(`${path}${index}`, "");
      turn(0, false, `${path}${index}`);
      if (index === 0) expect(turn(0)).toBe(false);
    }
    expect(turn(0)).toBe(true);
  });

  test("a waiter that was refused starts no streak from its last turn", () => {
    turn(399);
    const [holder, contender] = [descriptor(), new Contender(descriptor())];
    flock(holder, "try");
    expect(contender.tryLock(false)).toBe(false);
    flock(holder, "unlock");
    nowMs += 5;
    expect(contender.tryLock(false)).toBe(true);
  });

  test("a blocking waiter sleeps only while its pauses are too short to watch", () => {
    const contender = new Contender(descriptor());
    vi.spyOn(Math, "random").mockReturnValue(0.5);
    for (let count = 0; count < 5; count++) contender.waitSync(2);
    expect(sleep.mock.calls.map(([, , , ms]) => ms)).toEqual([0.2, 0.4, 0.8]);
    contender.leaveLine();
  });
});
