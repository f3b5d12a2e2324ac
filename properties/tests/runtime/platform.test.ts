import { chmodSync, chownSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { withLockSync, writeAtomicSync } from "../../../impl/files/index.js";
import { driveSync } from "../../../impl/runtime/entry.js";
import * as sys from "../../../impl/sys/calls.js";
import { toFailure } from "../../../impl/sys/errors.js";
import { stateFolder } from "../../../impl/sys/home.js";
import { quoteFor } from "../../../impl/sys/shells.js";
import { Failure } from "../../../spec/syscalls.js";
import { pretend, tamper } from "../../tamper.js";
import { scratch } from "../support/index.js";

test.each([
  ["sh", "C:\\Ann's", `'C:\\Ann'\\''s'`],
  ["powershell", "C:\\Ann's $x", "& 'C:\\Ann''s $x'"],
  ["cmd", "C:\\a & b\\", '"C:\\a & b\\\\"'],
])("a command is quoted for %s", (shell, word, quoted) => {
  expect(quoteFor(shell, word, true)).toBe(quoted);
});

test("what cmd.exe would expand is refused", () => {
  expect(() => quoteFor("cmd", "%PATH%")).toThrow(/cannot quote/);
});

test("a relative XDG_STATE_HOME is ignored", () => {
  expect(stateFolder({ HOME: "/home/ann", XDG_STATE_HOME: "state" })).toBe("/home/ann/.local/state");
});

test("an errno that Node has no name for gets the system's", () => {
  expect(toFailure({ code: "Unknown system error -122", errno: -122 }).errno).toBe("EDQUOT");
});

test("a sharing violation is retried to a deadline on Windows, and not at all elsewhere", () => {
  function waitedMs(isWindows) {
    let total = 0;
    const refusing = (call) => {
      if (call.name === "sleep") total += call.ms;
      return pretend(call.name === "can" ? !isWindows : call.name === "sleep" ? undefined : new Failure("EBUSY"));
    };
    expect(() => driveSync(tamper(sys.rename("/a", "/b"), refusing))).toThrow(/EBUSY/);
    return Math.round(total / 1000) * 1000;
  }
  expect([waitedMs(true), waitedMs(false)]).toEqual([2000, 0]);
});

test("whoever may write in a folder can open its lock files, under any umask", () => {
  const [folder, umask] = [scratch(), process.umask(0o077)];
  onTestFinished(() => void process.umask(umask));
  chmodSync(folder, 0o770);
  withLockSync(join(folder, "f"), () => undefined);
  expect(statSync(join(folder, ".holdfast.f.lock")).mode & 0o777).toBe(0o640);
});

test.runIf(process.getuid() === 0)("folders that root makes in a user's folder are that user's", () => {
  const folder = scratch();
  chownSync(folder, 4321, 4321);
  writeAtomicSync(join(folder, "a/b/f"), "");
  expect(["a", "a/b"].map((name) => statSync(join(folder, name)).uid)).toEqual([4321, 4321]);
});
