/** The parts that order one thread's calls: turns on a file, slots, holds and the waits for them. */
import { fstatSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { afterEach, expect, test, vi } from "vitest";
import { newFrame } from "../../../impl/runtime/callbacks.js";
import { acquire, release } from "../../../impl/runtime/holds.js";
import { takeSlot } from "../../../impl/runtime/slots.js";
import { Queue } from "../../../impl/runtime/turns.js";
import { open } from "../../../impl/sys/descriptors.js";
import { scratch } from "../support/index.js";

afterEach(() => vi.restoreAllMocks());

function ticketIn(queue, more = {}) {
  const ticket = { admitted: false, deadline: Infinity, admit: vi.fn(() => (ticket.admitted = true)), ...more };
  return (queue.add(ticket), ticket);
}

const newQueue = () => Queue.of(join(scratch(), "file"));

test("a queue admits each ticket once, and is gone with its last", () => {
  const path = join(scratch(), "file");
  const queue = Queue.of(path);
  const tickets = [ticketIn(queue), ticketIn(queue)];
  for (const ticket of tickets) queue.remove(ticket);
  expect(tickets.map(({ admit }) => admit.mock.calls.length)).toEqual([1, 1]);
  const next = Queue.of(path);
  expect(next).not.toBe(queue);
  queue.remove(tickets[0]);
  expect(Queue.of(path)).toBe(next);
});

test("only a call inside the running callback goes out of turn, as soon as that one waits", () => {
  const [queue, frame] = [newQueue(), newFrame(undefined, true)];
  const first = ticketIn(queue);
  const [elsewhere, inside] = [newFrame(undefined, true), frame].map((within) => ticketIn(queue, { within }));
  first.frame = frame;
  queue.stall()();
  expect([elsewhere.admitted, inside.admitted]).toEqual([false, true]);
  // The inner call waits for the lock of the very callback that it is in.
  inside.blockedBy = { holder: first };
  expect(queue.next()).toBe(inside);
});

test("behind a handle, a call that needs no lock goes ahead, unless it has left", () => {
  const queue = newQueue();
  const first = ticketIn(queue);
  queue.remove(ticketIn(queue, { lockFree: true }));
  const write = ticketIn(queue, { lockFree: true });
  const path = lockFile();
  const handle = taken(path, { ended: true });
  const waiting = open(path, "read", 0);
  first.blockedBy = acquire({}, waiting, 1000).next().value.hold;
  expect(queue.next()).toBe(write);
  // Once the handle has let go, the first is about to be woken, and nobody may pass it.
  release(handle);
  expect(queue.next()).toBe(first);
  release(waiting);
});

test("a call that polls for a lock does not put off the deadline of the one behind it", async () => {
  const queue = newQueue();
  ticketIn(queue);
  const expire = vi.fn();
  ticketIn(queue, { deadline: 0, expire });
  for (let polls = 0; polls < 100_000 && expire.mock.calls.length === 0; polls++) {
    const end = queue.stall();
    await setImmediate();
    end();
  }
  expect(expire).toHaveBeenCalledOnce();
});

test("a queue's clock runs once while any call waits, and expires a ticket that came meanwhile", async () => {
  let nowMs = 0;
  vi.spyOn(process, "uptime").mockImplementation(() => nowMs / 1000);
  const queue = newQueue();
  ticketIn(queue);
  const endFirst = queue.stall();
  nowMs += 10;
  const endSecond = queue.stall();
  nowMs += 10;
  endFirst();
  nowMs += 10;
  expect(queue.clock).toBeCloseTo(30);
  await new Promise((expire) => ticketIn(queue, { deadline: 29, expire }));
  endSecond();
});

test("a slot that was withdrawn, or freed twice, changes nothing for the others", () => {
  const granted = [];
  const take = (name, within = undefined) => takeSlot({ within }, () => granted.push(name));
  const working = [];
  while (granted.length === working.length) working.push(take("working"));
  working.pop().free();
  const frame = newFrame(undefined, true);
  const [withdrawn, ...waiting] = [take("withdrawn"), take("first"), take("second")];
  const borrowers = ["a", "b", "c"].map((name) => take(name, frame));
  withdrawn.free();
  borrowers[0].free();
  borrowers[0].free();
  // A borrower is at work too, so it takes two to make room.
  for (const slot of working.slice(0, 2)) slot.free();
  expect(granted.slice(working.length)).toEqual(["a", "b", "first"]);
  for (const slot of [...borrowers, ...waiting, ...working]) slot.free();
});

const lockFile = () => join(scratch({ lock: "" }), "lock");

/** Takes the lock, which must be free or on loan, and gives its descriptor. */
function taken(path, holder) {
  const fd = open(path, "read", 0);
  expect(acquire(holder, fd, 0).next()).toEqual({ done: true, value: true });
  return fd;
}

test("a section lends its lock to one call at a time, and keeps it until the loan is back", () => {
  const [path, frame] = [lockFile(), newFrame(undefined, true)];
  const lender = taken(path, { frame });
  const borrower = taken(path, { within: frame });
  const second = open(path, "read", 0);
  expect(acquire({ within: frame }, second, 1000).next().value.hold.fd).toBe(borrower);
  release(second);
  release(lender);
  expect(fstatSync(lender).isFile()).toBe(true);
  release(borrower);
  expect(() => fstatSync(lender)).toThrow(/EBADF/);
});

test("an update's callback cannot borrow its lock", () => {
  const [path, frame] = [lockFile(), newFrame(undefined, false)];
  const fds = [taken(path, { frame }), open(path, "read", 0)];
  expect(() => acquire({ within: frame }, fds[1], 0).next()).toThrow(/inside the callback of an update/);
  for (const fd of fds) release(fd);
});
