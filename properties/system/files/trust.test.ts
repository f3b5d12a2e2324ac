/** FILES-9 and FILES-10, with real users, ACLs and attributes, with and without the addon. */
import fs from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { driveSync } from "../../../impl/runtime/entry.js";
import { isLocked } from "../../../impl/durable/lock.js";
import { sha256 } from "../../../impl/durable/names.js";
import { Failure } from "../../../spec/syscalls.js";
import { appending, CROWD, isRoot, textAt, writing } from "../../files/tests/support.js";
import { pretend, tamper } from "../../tamper.js";
import { onPath, run, scratch, script } from "../../tests/support/index.js";

const STRANGER = 1500;
const must = (command, ...args) => expect(run(command, args)).toMatchObject({ status: 0 });
const strangerReads = (path) =>
  run("setpriv", [`--reuid=${STRANGER}`, `--regid=${STRANGER}`, "--clear-groups", "cat", path]).status === 0;

function folderWith(mode, files) {
  const folder = scratch(files);
  fs.chmodSync(folder, mode);
  return folder;
}

const WRITE = `files.writeAtomicSync("f", "new")`;
const UPDATE = `files.updateTextSync("f", (text) => text + "+")`;

/** Runs each of `calls` in one fresh process, and gives "done" or the error's code for each. */
function outcomes(cwd, env, calls, prelude = "") {
  const tries = calls.map((call) => `try { ${call}; console.log("done") } catch (e) { console.log(e.code) }`);
  const source = `import * as files from "holdfast/files"; ${prelude}; ${tries.join("\n")}`;
  return run(process.execPath, script(source), { cwd, env }).stdout.trim().split("\n");
}

describe.runIf(isRoot && onPath("setpriv")).each(["1", "0"])("with HOLDFAST_ADDON=%s", (HOLDFAST_ADDON) => {
  const env = { HOLDFAST_ADDON };

  test.runIf(onPath("setfacl"))("a user whom an ACL shuts out of a 0644 file stays shut out", () => {
    const folder = folderWith(0o755, { f: "old", open: "old" });
    must("setfacl", "-m", `u:${STRANGER}:-`, join(folder, "f"));
    expect(outcomes(folder, env, [WRITE, UPDATE])).toEqual(["done", "done"]);
    expect(["f", "open"].map((name) => strangerReads(join(folder, name)))).toEqual([false, true]);
  });

  test.runIf(onPath("setfacl"))("a user whom an ACL shuts out during the callback stays shut out", () => {
    const folder = folderWith(0o755, { f: "old" });
    const denying = `files.updateTextSync("f", () => (execFileSync("setfacl", ["-m", "u:${STRANGER}:-", "f"]), "new"))`;
    expect(outcomes(folder, env, [denying], `import { execFileSync } from "node:child_process"`)).toEqual(["done"]);
    expect([textAt(join(folder, "f")), strangerReads(join(folder, "f"))]).toEqual(["new", false]);
  });

  test.each([0o000, 0o077])("members of a team take turns in its folder, under the umask %d", (umask) => {
    const folder = folderWith(0o755, { "team/f": "old" });
    for (const [name, mode] of Object.entries({ team: 0o2770, "team/f": 0o660 })) {
      fs.chownSync(join(folder, name), 0, 100);
      fs.chmodSync(join(folder, name), mode);
    }
    const as = (uid) => `process.seteuid(0); process.setegid(${uid}); process.seteuid(${uid}); ${UPDATE}`;
    const joining = `files.withLockSync("warm", () => {}); process.chdir("team"); process.setgroups([100]); process.umask(${umask})`;
    expect(outcomes(folder, env, [as(2000), as(2001)], joining)).toEqual(["done", "done"]);
    expect(fs.statSync(join(folder, "team/.holdfast.f.lock")).mode & 0o777).toBe(0o640);
  });

  test.runIf(onPath("setfacl"))("a colleague whom an ACL names never shuts the owner out", () => {
    const folder = folderWith(0o777, { f: "old" });
    fs.chownSync(join(folder, "f"), STRANGER, STRANGER);
    must("setfacl", "-m", "u:1000:r,u:2000:rw,g::-,o::-", join(folder, "f"));
    const colleague = `files.withLockSync("warm", () => {}); process.setgroups([]); process.setgid(2000); process.setuid(2000)`;
    const [outcome] = outcomes(folder, env, [WRITE], colleague);
    expect([outcome, strangerReads(join(folder, "f"))]).toEqual([
      HOLDFAST_ADDON === "1" ? "done" : "unsupported",
      true,
    ]);
  });

  test("root follows a user's link only to where that user may write", () => {
    const [home, roots] = [folderWith(0o755, { own: "old" }), folderWith(0o755, { secret: "old" })];
    fs.chownSync(home, STRANGER, STRANGER);
    const through = (destination) => {
      fs.rmSync(join(home, "f"), { force: true });
      fs.symlinkSync(destination, join(home, "f"));
      fs.lchownSync(join(home, "f"), STRANGER, STRANGER);
      return [...outcomes(home, env, [WRITE, UPDATE]), textAt(destination)];
    };
    expect(through(join(roots, "secret"))).toEqual(["untrusted", "untrusted", "old"]);
    expect(through(join(home, "own"))).toEqual(["done", "done", "new+"]);
  });

  test("who cannot read a file cannot open its lock", () => {
    const folder = folderWith(0o755, { f: "old", open: "old" });
    fs.chmodSync(join(folder, "f"), 0o600);
    expect(outcomes(folder, env, [UPDATE])).toEqual(["done"]);
    expect([".holdfast.f.lock", "open"].map((name) => strangerReads(join(folder, name)))).toEqual([false, true]);
  });

  test("in a sticky folder, a stranger's forged recovery, file and link are refused", () => {
    const folder = folderWith(0o1777, { f: "old", ".holdfast.f.swap": "planted", squatted: "theirs" });
    const intent = `1-${sha256("other").slice(0, 26)}-${sha256("old").slice(0, 26)}`;
    fs.symlinkSync(intent, join(folder, ".holdfast.f.intent"));
    fs.symlinkSync("f", join(folder, "link"));
    for (const name of [".holdfast.f.swap", ".holdfast.f.intent", "squatted", "link"]) {
      fs.lchownSync(join(folder, name), STRANGER, STRANGER);
    }
    const calls = [UPDATE, ...["squatted", "link"].map((name) => `files.writeAtomicSync("${name}", "secret")`)];
    expect(outcomes(folder, env, calls)).toEqual(["untrusted", "untrusted", "untrusted"]);
    expect(["f", "squatted"].map((name) => textAt(join(folder, name)))).toEqual(["old", "theirs"]);
  });
});

test.runIf(onPath("setfattr"))("a write and an update keep extended attributes", () => {
  const folder = scratch({ f: "old" });
  must("setfattr", "-n", "user.origin", "-v", "kept", join(folder, "f"));
  expect(outcomes(folder, {}, [WRITE, UPDATE])).toEqual(["done", "done"]);
  expect(run("getfattr", ["--only-values", "-n", "user.origin", join(folder, "f")]).stdout).toBe("kept");
});

test.runIf(isRoot && ["busybox", "setfacl", "setpriv"].every(onPath))("BusyBox's ls hides no ACL", () => {
  const [folder, tools] = [folderWith(0o755, { f: "old" }), scratch()];
  const busybox = run("sh", ["-c", "command -v busybox"]).stdout.trim();
  for (const name of ["ls", "cp"]) fs.symlinkSync(busybox, join(tools, name));
  must("setfacl", "-m", `u:${STRANGER}:-`, join(folder, "f"));
  expect(outcomes(folder, { HOLDFAST_ADDON: "0", PATH: tools }, [WRITE])).toEqual(["unsupported"]);
  expect([textAt(join(folder, "f")), strangerReads(join(folder, "f"))]).toEqual(["old", false]);
});

test("a clean-up does not follow a link that stands for the staging folder", () => {
  const bait = ".holdfast.f.tmp-0123456789abcdef";
  const [folder, elsewhere] = [scratch(CROWD), scratch({ [bait]: "" })];
  fs.symlinkSync(elsewhere, join(folder, ".holdfast.staging"));
  for (const op of [writing, appending]) driveSync(op(join(folder, "f"), "x"));
  expect([textAt(join(folder, "f")), fs.readdirSync(elsewhere)]).toEqual(["xx", [bait]]);
});

describe("FILES-11: a write that an update would not find", () => {
  /** Where each rename took its file from, and whether the lock was held then. */
  function renamesOf(folder, meanwhile = () => undefined) {
    const [path, renames] = [join(folder, "f"), []];
    const watching = (call) => {
      if (call.name === "write") meanwhile();
      if (call.name === "rename") renames.push([dirname(call.path), driveSync(isLocked(path))]);
    };
    driveSync(tamper(writing(path, "x"), watching));
    expect(textAt(path)).toBe("x");
    return renames;
  }

  test("takes the lock, in a large folder whose staging folder is not ours", () => {
    const folder = scratch(CROWD);
    fs.symlinkSync(scratch(), join(folder, ".holdfast.staging"));
    expect(renamesOf(folder)).toEqual([[folder, true]]);
  });

  test("stages again, in a folder that has grown large meanwhile", () => {
    const folder = scratch();
    const grow = () => Object.keys(CROWD).forEach((name) => fs.writeFileSync(join(folder, name), ""));
    expect(renamesOf(folder, grow).at(-1)).toEqual([join(folder, ".holdfast.staging"), false]);
  });
});

test("under a loose umask, the staging folder is no more open than its parent", () => {
  const folder = folderWith(0o750, CROWD);
  const umask = process.umask(0);
  onTestFinished(() => void process.umask(umask));
  const modes = [];
  const watching = ({ name }) =>
    void (name === "write" && modes.push(fs.statSync(join(folder, ".holdfast.staging")).mode & 0o777));
  driveSync(tamper(writing(join(folder, "f"), "x"), watching));
  expect(modes).toEqual([0o750]);
});

test("a file is made in a folder whose parent refuses us with EPERM, as a home on Windows does", () => {
  const home = scratch();
  const refusing = ({ name, path }) =>
    name === "open" && path === dirname(home) ? pretend(new Failure("EPERM")) : undefined;
  driveSync(tamper(writing(join(home, "written"), "x"), refusing));
  driveSync(tamper(appending(join(home, "updated"), "y"), refusing));
  expect(["written", "updated"].map((name) => textAt(join(home, name)))).toEqual(["x", "y"]);
});

test.runIf(isRoot)("a folder that an overlay has merged is never listed", ({ skip }) => {
  const [lower, top] = [scratch(CROWD), scratch()];
  const [upper, work, merged] = ["upper", "work", "merged"].map((name) => join(top, name));
  for (const folder of [upper, work, merged]) fs.mkdirSync(folder);
  const options = `lowerdir=${lower},upperdir=${upper},workdir=${work}`;
  if (run("mount", ["-t", "overlay", "overlay", "-o", options, merged]).status !== 0) skip();
  const listed = [];
  try {
    const watching = ({ name, path }) => void (name === "readdir" && listed.push(path));
    for (const op of [writing, appending]) driveSync(tamper(op(join(merged, "f"), "x"), watching));
    expect([textAt(join(merged, "f")), listed.includes(merged)]).toEqual(["xx", false]);
  } finally {
    must("umount", merged);
  }
});
