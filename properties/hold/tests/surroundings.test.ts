import { appendFileSync, chownSync, existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import * as hold from "../../../impl/hold/index.js";
import { caseless } from "../../gate/tests/mounts.js";
import { run, scratch } from "../../tests/support/index.js";
import { failure, git, HELD, markOf, newRepo, setVariable, shellScript, wrapGit } from "./repositories.js";

const harness = (more = {}) => ({
  step: () => ({ calls: [{ id: "t1", name: "bash" }], answered: [] }),
  run: () => "done",
  commit() {},
  ...more,
});

describe.runIf(process.getuid() === 0)("HOLD-10: as root, in another user's repository", () => {
  function theirs(bare) {
    const top = bare ? newRepo() : scratch();
    if (!bare) git(top, ["init", "--quiet", "--template="]);
    const repo = bare ? top : join(top, ".git");
    const sign = join(scratch(), "ran");
    shellScript(join(repo, "hooks/reference-transaction"), `touch ${sign}`);
    run("chown", ["-R", "54321", top]);
    const config = join(scratch({ config: "" }), "config");
    setVariable("GIT_CONFIG_GLOBAL", config);
    return { top, repo, sign, config };
  }

  test.each([true, false])("every call is refused, no hook runs and nothing is made (bare: %s)", async (bare) => {
    const { repo, sign } = theirs(bare);
    const before = readdirSync(repo, { recursive: true });
    const refusal = { code: "git-failed", message: expect.stringContaining("safe.directory") };
    for (const act of [
      () => hold.setSync(repo, "a", markOf("t1")),
      () => hold.clearSync(repo, "a", "t1"),
      () => hold.showSync(repo, "a"),
      () => hold.listSync(repo),
      () => hold.beginSync(repo, "a", harness()),
      () => hold.resumeSync(repo, "a", harness()),
    ]) {
      expect(failure(act)).toMatchObject(refusal);
    }
    await expect(hold.begin(repo, "a", harness())).rejects.toMatchObject(refusal);
    expect([existsSync(sign), readdirSync(repo, { recursive: true })]).toEqual([false, before]);
  });

  test.each([true, false])("safe.directory lets it in, as it does git (bare: %s)", (bare) => {
    const { top, repo, sign, config } = theirs(bare);
    appendFileSync(config, `[safe]\ndirectory = ${top}\nbareRepository = explicit\n`);
    expect([hold.setSync(repo, "a", markOf("t1")).state, existsSync(sign)]).toEqual(["held", true]);
  });

  test("so does sudo by its owner", () => {
    const { repo } = theirs(true);
    setVariable("SUDO_UID", "54321");
    expect(hold.setSync(repo, "a", markOf("t1")).state).toBe("held");
  });

  test("a trusted repository above it vouches for nothing", () => {
    const repo = newRepo();
    git(dirname(repo), ["init", "--quiet", "--template="]);
    chownSync(repo, 54321, 0);
    expect(failure(() => hold.showSync(repo, "a")).code).toBe("git-failed");
  });
});

test("GIT_REFERENCE_BACKEND does not reach git, so the mark lands in the repository", () => {
  const repo = newRepo();
  const elsewhere = scratch();
  // For a git that is too old to know the variable.
  wrapGit('[ -z "$GIT_REFERENCE_BACKEND" ] || exit 99');
  setVariable("GIT_REFERENCE_BACKEND", `files://${elsewhere}`);
  hold.setSync(repo, "a", markOf("t1"));
  expect([existsSync(join(repo, HELD, "a")), readdirSync(elsewhere)]).toEqual([true, []]);
});

test("a repository that keeps its refs in another folder is refused, and a mere mention of that is not", () => {
  const repo = newRepo();
  appendFileSync(join(repo, "config"), "# refStorage\n");
  hold.setSync(repo, "a", markOf("t1"));
  appendFileSync(join(repo, "config"), `[Extensions]\r\n\tREFSTORAGE = "files://${scratch()}"\r\n`);
  for (const act of [() => hold.setSync(repo, "a", markOf("t2")), () => hold.clearSync(repo, "a", "t1")]) {
    expect(failure(act)).toMatchObject({ code: "unsupported", message: expect.stringContaining("refStorage") });
  }
});

test("HOLD-11: where letter case is ignored, an id or a namespace that differs only in it is refused", ({ skip }) => {
  const mount = caseless(skip);
  git(mount, ["init", "--quiet", "--bare", "--template=", "repo.git"]);
  const repo = join(mount, "repo.git");
  hold.setSync(repo, "Bob", markOf("t1"));
  hold.setSync(repo, "Émile", markOf("t1"));
  const inOtherNamespace = () => hold.setSync(repo, "x", markOf("t2"), { namespace: "refs/Litany/held" });
  expect(failure(inOtherNamespace).code).toBe("bad-input");
  for (const packed of [false, true]) {
    if (packed) git(repo, ["pack-refs", "--all"]);
    for (const twin of ["bob", "émile"]) {
      expect(failure(() => hold.setSync(repo, twin, markOf("t2"))).code).toBe("bad-input");
      expect(hold.clearSync(repo, twin, "t1")).toMatchObject({ cleared: false, state: "absent" });
    }
    expect(hold.listSync(repo).marks).toMatchObject(["Bob", "Émile"].map((agent) => ({ agent, mark: markOf("t1") })));
  }
  hold.clearSync(repo, "Bob", "t1");
  expect(hold.setSync(repo, "bob", markOf("t2")).state).toBe("held");
});

test("where letter case counts, ids that differ only in it have a mark each", () => {
  const repo = newRepo();
  for (const agent of ["Bob", "bob"]) hold.setSync(repo, agent, markOf(agent));
  expect(hold.listSync(repo).marks.map(({ mark }) => mark.tool_use_id)).toEqual(["Bob", "bob"]);
});
