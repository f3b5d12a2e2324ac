import fs from "node:fs";
import { expect, onTestFinished, vi } from "vitest";
import { asJson, asText } from "../../../impl/files/formats.js";
import { resultOf, updateRequest, writeRequest } from "../../../impl/files/requests.js";
import { perform } from "../../../impl/sys/perform.js";

export const isRoot = process.getuid() === 0;

export const failsWith = (code, message = "") =>
  expect.objectContaining({ code, message: expect.stringContaining(message) });

export const textAt = (path) => fs.readFileSync(path, "utf8");

/** Saves as an editor does: by rename, and without the lock. */
export function save(path, value) {
  fs.writeFileSync(`${path}.editor`, JSON.stringify(value));
  fs.renameSync(`${path}.editor`, path);
}

/** The steps of an `updateJson`, for a test that changes or interrupts them. */
export function* updating(path, update, options = {}, format = asJson) {
  return resultOf(yield* updateRequest(format, path, update, options).op(() => []));
}

/** The steps of an `updateText` that adds to the file, and those of a `writeAtomic`. */
export const appending = (path, added, options) => updating(path, (text = "") => text + added, options, asText);
export const writing = (path, text, options = {}) => writeRequest(path, Buffer.from(text), options).op;

/** Calls `before` at each sync of the thread pool. The sync waits for its promise, and fails if it gives an error. */
export function watchingSyncs(before) {
  const { fsync } = fs;
  const spy = vi.spyOn(fs, "fsync").mockImplementation(async (fd, done) => {
    const error = await before(fs.fstatSync(fd).isDirectory() ? "folder" : "file");
    return error ? done(error) : fsync(fd, done);
  });
  onTestFinished(() => spy.mockRestore());
}

/** Holds up the pool's syncs of a `file` or a `folder` until `resume` is called. The first one settles `reached`. */
export function stallingSyncs(stalled) {
  let reach, resume;
  const reached = new Promise((resolve) => (reach = resolve));
  const resumed = new Promise((resolve) => (resume = resolve));
  watchingSyncs((kind) => kind === stalled && (reach(), resumed));
  return { reached, resume };
}

/**
 * Runs `op` until `stop` accepts its next call, as if its process were paused there. `die` closes its descriptors, as
 * the kernel would. `make` makes one call, and may be another release's.
 */
export function runUntil(op, stop, make = perform) {
  const open = new Set();
  let state = op.next();
  const run = (until) => {
    for (let step = 0; !state.done && !until(state.value, step); step++) {
      const call = state.value;
      const reply = call.name === "invoke" ? call.callback() : make(call, { durable: false, timeoutMs: 0 });
      if (call.name === "open" && typeof reply === "number") open.add(reply);
      if (call.name === "close") open.delete(call.fd);
      state = op.next(reply);
    }
  };
  run(stop);
  return { done: state.done, resume: () => run(() => false), die: () => open.forEach((fd) => fs.closeSync(fd)) };
}

/** Enough names that the folder is no longer listed. */
export const CROWD = Object.fromEntries(
  Array.from({ length: 700 }, (_, index) => [`crowd-${index}`.padEnd(60, "-"), ""]),
);
export const besidesCrowd = (folder) =>
  fs
    .readdirSync(folder)
    .filter((name) => !(name in CROWD))
    .sort();
