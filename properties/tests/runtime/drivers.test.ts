import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { drive, driveSync } from "../../../impl/runtime/entry.js";
import * as sys from "../../../impl/sys/calls.js";
import { onPath, ROOT, run, scratch, script } from "../support/index.js";

/** Makes each call on files once, and returns the replies that are the same in any folder. */
function* everyCall(sys, folder) {
  const [a, b, c] = ["a", "b", "c"].map((name) => `${folder}/${name}`);
  const fd = yield* sys.create(a, "append", 0o600);
  const replies = [yield* sys.write(fd, Buffer.from("hello"))];
  yield* sys.ftruncate(fd, 4);
  yield* sys.fchmod(fd, 0o640);
  const { uid, gid, size, mode } = yield* sys.fstat(fd);
  yield* sys.fchown(fd, uid, gid);
  yield* sys.fsync(fd);
  replies.push(size, mode, yield* sys.flock(fd, "wait"), String(yield* sys.read(fd, 9, 1)));
  yield* sys.close(fd);
  yield* sys.link(a, b);
  yield* sys.unlink(b);
  yield* sys.symlink("a", b);
  replies.push(yield* sys.readlink(b), (yield* sys.stat(b)).kind, (yield* sys.lstat(b)).kind);
  replies.push(yield* sys.renameNoReplace(a, b, "EEXIST"), yield* sys.exchange(a, c, "ENOENT"));
  yield* sys.exchange(a, b);
  yield* sys.rename(b, c);
  yield* sys.mkdir(b, 0o700);
  yield* sys.rmdir(b);
  replies.push(yield* sys.lstat(b, "ENOENT"), yield* sys.readdir(folder));
  return replies;
}

test.each([drive, driveSync])("%o makes every call", async (driver) => {
  const replies = [5, 4, 0o640, true, "ell", "a", "file", "symlink", "EEXIST", "ENOENT", "ENOENT", ["a", "c"]];
  expect(await driver(everyCall(sys, scratch()))).toEqual(replies);
});

/** For each yield, the calls on files that strace saw. `access` on a made-up path marks where one yield ends. */
function straced(driver, options) {
  const [folder, logs] = [scratch(), scratch()];
  const source = `import fs from "node:fs";
    import * as sys from "${ROOT}/dist/impl/io/sys.js";
    import { drive } from "${ROOT}/dist/impl/io/async-driver.js";
    import { driveSync } from "${ROOT}/dist/impl/io/sync-driver.js";
    import { tamper } from "${ROOT}/dist/properties/tamper.js";
    ${String(everyCall)}
    const marking = (call) => void fs.existsSync("/holdfast-yield/" + call.name);
    await ${driver}(tamper(everyCall(sys, "${folder}"), marking), ${JSON.stringify(options)});`;
  const log = join(logs, "strace");
  expect(
    run("strace", ["-f", "-y", "-o", log, process.execPath, ...script(source)], { env: { UV_USE_IO_URING: "0" } })
      .status,
  ).toBe(0);
  const yields = [];
  for (const line of readFileSync(log, "utf8").split("\n")) {
    const [, marker] = /^\d+ +f?access.*"\/holdfast-yield\/(\w+)"/.exec(line) ?? [];
    const [, syscall] = /^\d+ +(\w+)\(/.exec(line) ?? [];
    if (marker) yields.push({ name: marker, syscalls: [] });
    // A look at the line of waiters changes nothing that another process can see.
    else if (syscall && line.includes(folder) && !line.includes("F_OFD_GETLK")) yields.at(-1)?.syscalls.push(syscall);
  }
  return yields;
}

test.runIf(onPath("strace")).each(["drive", "driveSync"])(
  "with %s one yield is one system call, except readdir",
  (driver) => {
    const yields = straced(driver, {});
    expect(yields).toHaveLength(24);
    expect(yields.filter(({ syscalls }) => syscalls.length !== 1).map(({ name }) => name)).toEqual(["readdir"]);
  },
);

test.runIf(onPath("strace"))('durability "process" makes no sync', () => {
  expect(straced("driveSync", { durability: "process" }).find(({ name }) => name === "fsync").syscalls).toEqual([]);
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
