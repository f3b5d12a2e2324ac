import { spawnSync } from "node:child_process";
import { chmodSync, chownSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { beginSync, setSync } from "../../../impl/hold/index.js";
import { filesIn, scratch } from "../../tests/support/index.js";
import { markOf, newRepo } from "./repositories.js";

const STRANGER = 1501;
const JOURNAL = ".holdfast.hold.lock";
const UNTRUSTED = expect.objectContaining({ code: "untrusted" });
const idle = { step: () => ({ calls: [], answered: [] }), run() {}, commit() {} };

test("HOLD-13: a link under the name of the journal, or of the leases, is refused", () => {
  const [repo, behind] = [newRepo(), scratch({ file: "precious" })];
  symlinkSync(join(behind, "file"), join(repo, JOURNAL));
  symlinkSync(behind, join(repo, ".holdfast.leases"));
  expect(() => setSync(repo, "a", markOf("t1"))).toThrow(UNTRUSTED);
  expect(() => beginSync(repo, "a", idle)).toThrow(UNTRUSTED);
  expect(filesIn(behind)).toEqual({ file: "precious" });
});

describe.runIf(process.getuid?.() === 0)("with real users", () => {
  test("HOLD-13: a stranger's journal in a sticky repository is not believed", () => {
    const repo = newRepo();
    chmodSync(repo, 0o1777);
    writeFileSync(join(repo, JOURNAL), "");
    chownSync(join(repo, JOURNAL), STRANGER, STRANGER);
    expect(() => setSync(repo, "a", markOf("t1"))).toThrow(UNTRUSTED);
  });

  test.each([
    [0o711, false],
    [0o755, true],
  ])("only who may read the repository can open its locks (mode %d)", (mode, opens) => {
    const repo = newRepo();
    for (const folder of [dirname(repo), repo]) chmodSync(folder, mode);
    setSync(repo, "b", markOf("t1"));
    beginSync(repo, "a", idle);
    const locks = readdirSync(repo, { recursive: true }).filter((name) => name.endsWith(".lock"));
    const reads = (name) => spawnSync("cat", [join(repo, name)], { uid: STRANGER, gid: STRANGER }).status === 0;
    expect(locks.map(reads)).toEqual([opens, opens]);
  });
});
