/** FILES-9, with real ACLs and real users. */
import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { updateJsonSync, updateTextSync, writeAtomicSync } from "../../../impl/files/index.js";
import { onPath, run, scratch, script } from "../../tests/support/index.js";
import { besidesCrowd, CROWD, isRoot, textAt } from "../../files/tests/support.js";

const setfacl = (...args) => expect(run("setfacl", args)).toMatchObject({ status: 0 });
const aclOf = (path) => run("getfacl", ["-cnpE", path]).stdout.trim().split("\n").join();
const modeOf = (path) => fs.statSync(path).mode & 0o7777;

function fileWith(mode, others = {}) {
  const folder = scratch({ file: "1", ...others });
  fs.chmodSync(join(folder, "file"), mode);
  return { folder, path: join(folder, "file") };
}

/** Runs `code` in a fresh process, and gives "done" or the error's code. */
const fresh = (cwd, code, env = {}) =>
  run(
    process.execPath,
    script(
      `import * as files from "holdfast/files"; try { ${code}; console.log("done") } catch (e) { console.log(e.code) }`,
    ),
    {
      cwd,
      env,
    },
  ).stdout.trim();

const becoming = (uid) =>
  `files.withLockSync("warm", () => {}); process.setgroups([]); process.setgid(${uid}); process.setuid(${uid});`;
const CHANGES = {
  writeAtomic: (path) => writeAtomicSync(path, "2"),
  updateJson: (path) => updateJsonSync(path, () => 2),
  updateText: (path) => updateTextSync(path, () => "2"),
};

describe.runIf(onPath("setfacl"))("with an ACL", () => {
  test.each(Object.keys(CHANGES))("%s keeps it, and takes nothing from the folder's default ACL", (name) => {
    const { folder, path } = fileWith(0o600, { plain: "1" });
    const plain = join(folder, "plain");
    fs.chmodSync(plain, 0o640);
    setfacl("-m", "u:1500:rw", path);
    setfacl("-d", "-m", "u:1600:rw", folder);
    const before = [aclOf(path), aclOf(plain)];
    for (const one of [path, plain]) CHANGES[name](one);
    expect([aclOf(path), aclOf(plain), textAt(path)]).toEqual([...before, "2"]);
  });

  test("an entry that denies is kept by an update, and by a write under the lock", () => {
    const { folder, path } = fileWith(0o644);
    setfacl("-m", "u:1500:-", path);
    expect(
      fresh(
        folder,
        `files.updateJsonSync("file", () => 2); files.withLockSync("file", () => files.writeAtomicSync("file", "3"))`,
      ),
    ).toBe("done");
    expect(aclOf(path)).toContain("user:1500:---");
  });

  test("the mode option moves the mask, as chmod does", () => {
    const { folder, path } = fileWith(0o600);
    setfacl("-m", "u:1500:rw", path);
    expect(fresh(folder, `files.writeAtomicSync("file", "2", { mode: 0o640 })`)).toBe("done");
    expect(aclOf(path)).toBe("user::rw-,user:1500:rw-,group::---,mask::r--,other::---");
  });

  test("without the addon, the system's tools copy it, and leave out the folder's default ACL", () => {
    const { folder, path } = fileWith(0o600, { plain: "1", "below/plain": "1" });
    for (const name of ["plain", "below/plain"]) fs.chmodSync(join(folder, name), 0o660);
    setfacl("-m", "u:1500:rw", path);
    setfacl("-d", "-m", "u:1600:rw", join(folder, "below"));
    const names = ["file", "below/plain", "plain"];
    const acls = () => names.map((name) => aclOf(join(folder, name)));
    const before = acls();
    const outcomes = names.map((name) =>
      fresh(folder, `files.writeAtomicSync("${name}", "2")`, { HOLDFAST_ADDON: "0" }),
    );
    expect([outcomes, textAt(path), acls()]).toEqual([["done", "done", "done"], "2", before]);
  });

  test.runIf(isRoot)("a named user's write does not pass the group's access to that user's own group", () => {
    const { folder, path } = fileWith(0o660);
    fs.chmodSync(folder, 0o777);
    setfacl("-m", "u:1500:rw,u:1600:r", path);
    expect(fresh(folder, `${becoming(1500)} files.writeAtomicSync("file", "2")`)).toBe("done");
    expect(aclOf(path)).toBe("user::rw-,user:1500:rw-,user:1600:r--,group::---,mask::rw-,other::---");
  });
});

test.runIf(isRoot)("with another owner, a group that was shut out does not become 'others', and set-id bits go", () => {
  const { folder, path } = fileWith(0o4606);
  fs.chmodSync(folder, 0o777);
  expect(fresh(folder, `${becoming(1500)} files.writeAtomicSync("file", "2")`)).toBe("done");
  expect(modeOf(path)).toBe(0o600);
});

test.runIf(isRoot)("what another user left in a large shared folder does not stop a write", () => {
  const { folder, path } = fileWith(0o666, { ...CROWD, ".holdfast.staging/.holdfast.file.tmp-0123456789abcdef": "" });
  fs.chmodSync(folder, 0o777);
  expect(fresh(folder, `${becoming(1500)} files.writeAtomicSync("file", "2")`)).toBe("done");
  expect(textAt(path)).toBe("2");
  writeAtomicSync(path, "3");
  expect(besidesCrowd(folder)).toEqual([".holdfast.file.lock", ".holdfast.warm.lock", "file"]);
});
