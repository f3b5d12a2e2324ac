/** The branches that depend on the system, each with that system's answers put in the place of this one's. */
import fs from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { scratch } from "../support/index.js";

const childProcess = process.getBuiltinModule("node:child_process");

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

/** Loads modules of `impl/sys` afresh. `functions` are those of the addon's libraries, and null means no addon. */
async function on(system, functions, ...names) {
  vi.resetModules();
  vi.spyOn(process, "platform", "get").mockReturnValue(system);
  vi.stubEnv("HOLDFAST_ADDON", functions ? "1" : "0");
  const all = {};
  for (const name of ["addon", "programs", ...names]) Object.assign(all, await import(`../../../impl/sys/${name}.ts`));
  const func = (signature) => functions[/(\w+)\(/.exec(signature)[1]];
  all.loadAddon(() => ({ load: () => ({ func }), errno: () => functions.errno }));
  const finishing = (work) => (argument) => all.finish(work(argument));
  return {
    ...all,
    tryLock: finishing(all.tryLock),
    isLocked: finishing(all.isLocked),
    copyAcl: finishing(all.copyAcl),
  };
}

/** Has each tool answer with `reply`, which gets its command line and gives its output, or null to fail. */
function toolsSay(reply) {
  return vi.spyOn(childProcess, "spawnSync").mockImplementation((command, args) => {
    const stdout = reply([command, ...args].join(" "));
    return { status: stdout === null ? 1 : 0, stdout: Buffer.from(stdout ?? ""), stderr: Buffer.from("") };
  });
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

  test("on macOS, a second descriptor takes the lock as it opens, and closes with the first", async () => {
    const { tryLock, open, close, runProgramSync } = await on("darwin", null, "locks", "descriptors");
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
    const spawning = toolsSay(() => "");
    runProgramSync({ command: "git", args: [], inherit: [fd] });
    expect(spawning.mock.lastCall[2].stdio[3], "a child gets the descriptor that has the lock").toBe(twin);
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

  test.each([
    ["darwin", "EAGAIN"],
    ["win32", "EBUSY"],
  ])("on %s, a look at a lock creates nothing and takes no exclusive lock", async (system, errno) => {
    const { isLocked, open, close } = await on(system, null, "locks", "descriptors");
    const folder = scratch({ lock: "" });
    const fd = open(join(folder, "lock"), "read", 0);
    const opening = vi.spyOn(fs, "openSync");
    expect([isLocked(fd), opening.mock.lastCall[1] & (0x20 | 0x1000_0000), fs.readdirSync(folder)]).toEqual([
      false,
      0,
      ["lock"],
    ]);
    opening.mockImplementationOnce(failure(errno));
    expect(isLocked(fd)).toBe(true);
    close(fd);
  });
});

describe("the addon's calls", () => {
  test("macOS has its own call for each rename, and no attribute that holds an ACL", async () => {
    const functions = { renamex_np: vi.fn(() => 0) };
    const { renameWithFlag, onAttribute } = await on("darwin", functions, "access");
    expect(["exchange", "renameNoReplace"].map((kind) => renameWithFlag(kind, "a", "b"))).toEqual([
      undefined,
      undefined,
    ]);
    expect(functions.renamex_np.mock.calls.map(([, , flag]) => flag)).toEqual([2, 4]);
    expect(onAttribute({ name: "getxattr", path: "a", attribute: "b" }).errno).toBe("ENOTSUP");
  });

  test("only a lack is reported as one", async () => {
    const functions = { syscall: () => -1, flock: () => -1, errno: 5 };
    const { renameWithFlag, tryLock } = await on("linux", functions, "locks");
    expect([renameWithFlag("exchange", "a", "b").errno, tryLock(3).errno]).toEqual(["EIO", "EIO"]);
  });

  test("an attribute is read, set and removed, and may go between the two looks", async () => {
    const getxattr = vi.fn((_path, _name, buffer) => (buffer?.set([7, 8]), 2));
    const functions = { getxattr, fsetxattr: vi.fn(() => 0), fremovexattr: vi.fn(() => 0), errno: 61 };
    const { onAttribute } = await on("linux", functions, "access");
    const call = { path: "a", fd: 3, attribute: "b", bytes: Uint8Array.of(1) };
    const read = () => onAttribute({ ...call, name: "getxattr" });
    expect([...read()]).toEqual([7, 8]);
    for (const first of [2, -1]) {
      getxattr.mockClear().mockReturnValueOnce(first).mockReturnValue(-1);
      expect([read().errno, getxattr.mock.calls.length]).toEqual(["ENODATA", first === 2 ? 2 : 1]);
    }
    for (const name of ["fsetxattr", "fremovexattr"]) {
      expect([onAttribute({ ...call, name }), functions[name].mock.calls.length]).toEqual([undefined, 1]);
    }
  });
});

describe("FILES-9: copying an ACL that is no attribute", () => {
  async function copying(system, functions) {
    const { copyAcl, open, close } = await on(system, functions, "access", "descriptors");
    const folder = scratch({ old: "", new: "" });
    fs.chmodSync(join(folder, "old"), 0o644);
    const fd = open(join(folder, "new"), "read", 0);
    onTestFinished(() => close(fd));
    return (mode = 0o644) => copyAcl({ name: "copyAcl", path: join(folder, "old"), fd, mode })?.errno;
  }

  test("on Linux, only a tool that would have shown an ACL proves that there is none", async () => {
    const copy = await copying("linux", null);
    // BusyBox has no getfacl, and its ls refuses an option of GNU's.
    toolsSay((line) => (/--author|getfacl/.test(line) ? null : "-rw-r--r-- 1\n"));
    expect([copy(), copy(0o600)]).toEqual(["ENOSYS", undefined]);
    toolsSay((line) => (line.startsWith("getfacl") ? "" : null));
    expect(copy()).toBeUndefined();
    toolsSay(() => null);
    vi.stubEnv("HOLDFAST_ACL", "0");
    expect(copy()).toBeUndefined();
  });

  test("on Linux, cp copies an ACL, unless the file is to get another mode", async () => {
    const copy = await copying("linux", null);
    const tools = toolsSay(() => "-rw-r--r--  1\n-rw-------+ 1\n");
    expect([copy(), tools.mock.lastCall[0], copy(0o640)]).toEqual([undefined, "cp", "ENOSYS"]);
  });

  test.each([
    ["darwin", (line, rule) => `-rw-r--r--+ ${line}\n 0: ${rule}\n`],
    [
      "win32",
      (line, rule) =>
        ((path) => `${path} ${rule}\r\n${" ".repeat(path.length)} SYSTEM:(F)\r\n`)(line.split(" ").at(-1)),
    ],
  ])("on %s without the addon, the new file must have inherited the same rules", async (system, listing) => {
    const copy = await copying(system, null);
    toolsSay((line) => listing(line, "ann allow read"));
    expect(copy()).toBeUndefined();
    toolsSay((line) => listing(line, line.endsWith("old") ? "ann allow read" : "everyone allow read"));
    expect(copy()).toBe("ENOSYS");
  });

  test("on macOS, the old ACL is set, and an empty one if there was none", async () => {
    const calls = {
      acl_init: () => 2,
      acl_free: vi.fn(() => 0),
      acl_set_fd_np: vi.fn(() => 0),
      copyfile: vi.fn(() => 0),
    };
    const functions = { ...calls, acl_get_file: vi.fn().mockReturnValueOnce(1).mockReturnValue(0), errno: 2 };
    const copy = await copying("darwin", functions);
    expect([copy(), copy(), calls.acl_set_fd_np.mock.calls.map(([, acl]) => acl)]).toEqual([
      undefined,
      undefined,
      [1, 2],
    ]);
    expect([calls.acl_free.mock.calls.flat(), calls.copyfile.mock.lastCall[3]]).toEqual([[1, 2], 4]);
    functions.errno = 5;
    expect(copy()).toBe("ENOSYS");
  });

  test("on Windows, the old descriptor is set, and goes on following its folder", async () => {
    const GetFileSecurityW = (_path, _parts, descriptor) => (descriptor.writeUInt16LE(0x8404, 2), 1);
    const SetFileSecurityW = vi.fn(() => 1);
    expect((await copying("win32", { GetFileSecurityW, SetFileSecurityW }))()).toBeUndefined();
    const [path, parts, descriptor] = SetFileSecurityW.mock.lastCall;
    expect([path.endsWith("new"), parts, descriptor.readUInt16LE(2)]).toEqual([true, 4, 0x8504]);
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
  const { perform } = await on("linux", null, "perform");
  const mayWrite = (path) => perform({ name: "access", path }, {});
  const path = join(scratch({ file: "" }), "file");
  expect(mayWrite(`${path}.none`).errno).toBe("ENOENT");
  vi.spyOn(fs, "statSync").mockReturnValue({ uid: 7, gid: -1, mode: 0o600 });
  const answer = (user) => (vi.spyOn(process, "geteuid").mockReturnValue(user), mayWrite(path)?.errno);
  expect([7, 8, 0].map(answer)).toEqual([undefined, "EACCES", undefined]);
});
