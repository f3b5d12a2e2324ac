/** The branches that depend on the system, each with that system's answers put in the place of this one's. */
import fs from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { scratch } from "../support/index.js";

const childProcess = process.getBuiltinModule("node:child_process");
const PLATFORM = "../../../impl/io/platform";

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  vi.doUnmock(`${PLATFORM}/addon.js`);
});

/** Loads modules of `platform` afresh. `functions` are those of the addon's C library, and null means no addon. */
function on(system, functions, ...names) {
  vi.resetModules();
  vi.spyOn(process, "platform", "get").mockReturnValue(system);
  const func = (signature) => functions[/(\w+)\(/.exec(signature)[1]];
  const addon = functions && { load: () => ({ func }), errno: () => functions.errno };
  vi.doMock(`${PLATFORM}/addon.js`, () => ({ addon: () => addon, isAddonLoaded: () => addon !== null }));
  return names.reduce(async (all, name) => ({ ...(await all), ...(await import(`${PLATFORM}/${name}.ts`)) }), {});
}

const failure = (code) => () => {
  throw Object.assign(new Error(code), { code, errno: -1 });
};

describe("locks without the addon", () => {
  test("on Linux, what the program flock says is told apart", async () => {
    const { tryLock } = await on("linux", null, "locks");
    const answer = (exit) => (vi.spyOn(childProcess, "spawnSync").mockReturnValue(exit), tryLock(3));
    const failed = (code) => ({ error: Object.assign(new Error(`spawn ${code}`), { code, errno: -1 }) });
    const exits = [
      { status: 0 },
      { status: 1, stderr: "" },
      { status: 1, stderr: "no" },
      failed("ENOENT"),
      failed("EMFILE"),
    ];
    expect(exits.map(answer).map((reply) => reply.errno ?? reply)).toEqual([true, false, "ENOLCK", "ENOLCK", "EMFILE"]);
  });

  test("on Linux, a waiter that was refused waits in the program flock", async () => {
    const { Contender } = await on("linux", null, "waiting");
    const sync = vi.spyOn(childProcess, "spawnSync").mockReturnValue({ status: 1, stderr: "" });
    const child = { on: () => child, kill() {} };
    const started = vi.spyOn(childProcess, "spawn").mockReturnValue(child);
    const contender = new Contender(3);
    const waits = () => (contender.waitSync(0), contender.wait(0, () => undefined)());
    waits();
    expect([sync.mock.calls.length, started.mock.calls.length]).toEqual([0, 0]);
    contender.tryLock(false);
    waits();
    expect([sync.mock.lastCall[1], started.mock.lastCall[1]]).toEqual([["3"], ["3"]]);
  });

  test("on macOS, a second descriptor takes the lock as it opens, and closes with the first", async () => {
    const { tryLock, open, close } = await on("darwin", null, "locks", "descriptors");
    const path = join(scratch({ lock: "", other: "" }), "lock");
    const fd = open(path, "read", 0);
    const [opening, closing] = [vi.spyOn(fs, "openSync"), vi.spyOn(fs, "closeSync")];
    const replies = ["EAGAIN", "ENOTSUP", "EIO"].map(
      (code) => (opening.mockImplementationOnce(failure(code)), tryLock(fd)),
    );
    expect(replies.map((reply) => reply.errno ?? reply)).toEqual([false, "ENOLCK", "EIO"]);
    const stranger = fs.openSync(join(path, "../other"));
    opening.mockReturnValueOnce(stranger);
    expect([tryLock(fd), closing.mock.calls]).toEqual([true, [[stranger]]]);
    expect([tryLock(fd), opening.mock.lastCall[1] & 0x20]).toEqual([true, 0x20]);
    const twin = opening.mock.results.at(-1).value;
    opening.mockClear();
    expect([tryLock(fd), opening.mock.calls]).toEqual([true, []]);
    close(fd);
    expect([closing.mock.calls.slice(1), tryLock(fd).errno]).toEqual([[[twin], [fd]], "EBADF"]);
  });

  test("on Windows, the lock is a file that nobody else may open, beside the real folder", async () => {
    const { tryLock, descriptors } = await on("win32", null, "locks", "descriptors");
    const folder = fs.realpathSync(scratch({ "real/file": "" }));
    fs.symlinkSync("real", join(folder, "link"));
    const opening = vi.spyOn(fs, "openSync");
    const locking = (how, opened) => {
      descriptors.set(3, { path: join(folder, "link"), how });
      opening.mockImplementationOnce(opened);
      const reply = tryLock(3);
      return [reply.errno ?? reply, opening.mock.lastCall[0].slice(folder.length)];
    };
    expect(locking("folder", () => 4)).toEqual([true, "/.holdfast.real.held"]);
    expect(locking("read", failure("EBUSY"))).toEqual([false, "/.holdfast.link.held"]);
    expect(locking("read", failure("EIO"))[0]).toBe("EIO");
  });
});

describe("the addon's calls", () => {
  test("macOS has its own call for each rename, and no attribute that holds an ACL", async () => {
    const functions = { renamex_np: vi.fn(() => 0) };
    const { renameWithFlag, onAttribute } = await on("darwin", functions, "native/libc", "attributes");
    expect(["exchange", "renameNoReplace"].map((kind) => renameWithFlag(kind, "a", "b"))).toEqual([
      undefined,
      undefined,
    ]);
    expect(functions.renamex_np.mock.calls.map(([, , flag]) => flag)).toEqual([2, 4]);
    expect(onAttribute({ name: "getxattr", path: "a", attribute: "b" }).errno).toBe("ENOTSUP");
  });

  test("only a lack is reported as one", async () => {
    const functions = { syscall: () => -1, flock: () => -1, errno: 5 };
    const { renameWithFlag, tryLock } = await on("linux", functions, "native/libc", "locks");
    expect([renameWithFlag("exchange", "a", "b").errno, tryLock(3).errno]).toEqual(["EIO", "EIO"]);
  });

  test("an attribute is read, set and removed, and may go between the two looks", async () => {
    const getxattr = vi.fn((_path, _name, buffer) => (buffer?.set([7, 8]), 2));
    const functions = { getxattr, fsetxattr: vi.fn(() => 0), fremovexattr: vi.fn(() => 0), errno: 61 };
    const { onAttribute } = await on("linux", functions, "attributes");
    const call = { path: "a", fd: 3, attribute: "b", bytes: Uint8Array.of(1) };
    const read = () => onAttribute({ ...call, name: "getxattr" });
    expect(read()).toEqual(Uint8Array.of(7, 8));
    for (const first of [2, -1]) {
      getxattr.mockClear().mockReturnValueOnce(first).mockReturnValue(-1);
      expect([read().errno, getxattr.mock.calls.length]).toEqual(["ENODATA", first === 2 ? 2 : 1]);
    }
    for (const name of ["fsetxattr", "fremovexattr"]) {
      expect([onAttribute({ ...call, name }), functions[name].mock.calls.length]).toEqual([undefined, 1]);
    }
  });

  test("without them, ls can only show that there is no ACL", async () => {
    const { onAttribute } = await on("linux", null, "attributes");
    const ls = vi.spyOn(childProcess, "spawnSync");
    const ask = (mode, more) => {
      ls.mockReturnValue({ status: 0, stdout: `${mode} 1` });
      return onAttribute({ name: "getxattr", path: "a", attribute: "system.posix_acl_access", ...more }).errno;
    };
    expect([ask("-rw-r-----"), ask("-rw-r-----+")]).toEqual(["ENODATA", "ENOSYS"]);
    for (const more of [{ ifCheap: true }, { attribute: "user.a" }, { name: "fsetxattr" }]) {
      expect(ask("-rw-r-----", more)).toBe("ENOSYS");
    }
  });
});

test("a process has a name only where /proc is Linux's, and is its own", async () => {
  expect((await on("darwin", null, "processes")).processName(process.pid)).toBeUndefined();
  expect((await on("linux", null, "processes")).processName(process.pid)).toContain(` ${process.pid} `);
  const { processName } = await on("linux", null, "processes");
  vi.spyOn(process, "pid", "get").mockReturnValue(process.pid + 1);
  expect(processName(1)).toBeUndefined();
});

test("a descriptor is not closed while the thread pool may still write to it", async () => {
  const { open, close, descriptors } = await on("linux", null, "descriptors");
  const fd = open(join(scratch(), "file"), "create-new", 0o600);
  let finish;
  descriptors.get(fd).pooledWrite = new Promise((resolve) => (finish = resolve));
  const later = vi.spyOn(fs, "close");
  close(fd);
  expect([descriptors.has(fd), fs.fstatSync(fd).isFile()]).toEqual([false, true]);
  finish();
  await expect.poll(() => later.mock.calls.length).toBe(1);
});

test("an append goes to the end, and a descriptor that we did not open can be written to", async () => {
  const { open, close, write } = await on("linux", null, "descriptors");
  const path = join(scratch({ file: "" }), "file");
  const fd = open(path, "write", 0);
  fs.writeSync(fd, "a");
  write(fd, Buffer.from("b"));
  close(fd);
  const foreign = fs.openSync(path, "a");
  write(foreign, Buffer.from("c"));
  fs.closeSync(foreign);
  expect(fs.readFileSync(path, "utf8")).toBe("abc");
});

test("a file that is missing may not be written to, and its owner is judged by the owner's bits", async () => {
  const { mayWrite } = await on("linux", null, "access");
  const path = join(scratch({ file: "" }), "file");
  expect(() => mayWrite(`${path}.none`)).toThrow(/ENOENT/);
  vi.spyOn(fs, "statSync").mockReturnValue({ uid: 7, gid: -1, mode: 0o600 });
  const answer = (user) => (vi.spyOn(process, "geteuid").mockReturnValue(user), mayWrite(path)?.errno);
  expect([7, 8, 0].map(answer)).toEqual([undefined, "EACCES", undefined]);
});
