import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { clear, clearSync, list, listSync, set, setSync, show, showSync } from "../../../impl/hold/index.js";
import { placeOf } from "../../../impl/hold/layout.js";
import { MARK_LIMIT_BYTES } from "../../../spec/hold.js";
import { filesIn, run, scratch } from "../../tests/support/index.js";
import {
  expectSound,
  failure,
  git,
  gitLocksIn,
  HELD,
  markOf,
  newRepo,
  overwrite,
  plainSet,
  REAL_GIT,
  setVariable,
  shellScript,
  wrapGit,
} from "./repositories.js";

const ABSENT = { state: "absent", mark: null };
const held = (call) => ({ state: "held", mark: markOf(call) });

describe("the original's format", () => {
  test("git cat-file reads our mark, byte for byte", () => {
    const repo = newRepo();
    setSync(repo, "a", { reason: 'é "q"\n\t\u0001\u007f😀', tool: "bash", tool_use_id: "t1", extra: 1 });
    expect(git(repo, ["cat-file", "blob", `${HELD}/a`])).toBe(
      '{"tool_use_id":"t1","tool":"bash","reason":"é \\"q\\"\\n\\t\\u0001\u007f😀"}',
    );
    expectSound(repo);
  });

  test.each([
    ["compact", JSON.stringify(markOf("t1"))],
    ["with a final newline", `${JSON.stringify(markOf("t1"))}\n`],
    ["with a BOM, tabs and CRLF", `\ufeff${JSON.stringify(markOf("t1"), null, "\t").replaceAll("\n", "\r\n")}`],
    ["with other fields, in another order", '{"reason":"why","at":1,"tool":"bash","tool_use_id":"t1"}'],
  ])("a mark written by plain git reads: %s", (_, blob) => {
    const repo = newRepo();
    plainSet(repo, "a", blob);
    expect(showSync(repo, "a")).toEqual(held("t1"));
  });

  test("a packed mark reads, is replaced, and does not return after a clear", () => {
    const repo = newRepo();
    setSync(repo, "a", markOf("t1"));
    git(repo, ["gc", "--quiet", "--prune=now"]);
    expect(existsSync(join(repo, HELD, "a"))).toBe(false);
    expect(setSync(repo, "a", markOf("t1"))).toEqual(showSync(repo, "a"));
    setSync(repo, "a", markOf("t2"));
    expect(clearSync(repo, "a", "t2")).toEqual({ cleared: true, ...held("t2") });
    expect(clearSync(repo, "a", "t2")).toEqual({ cleared: false, ...ABSENT });
  });

  test("SHA-256 repositories and other namespaces work", async () => {
    const repo = newRepo("--object-format=sha256");
    const options = { namespace: "refs/mine/" };
    await set(repo, "a", markOf("t1"), options);
    expect(git(repo, ["for-each-ref", "--format=%(refname)"])).toBe("refs/mine/a\n");
    expect(await show(repo, "a")).toEqual(ABSENT);
    expect(await list(repo, options)).toEqual({ marks: [{ agent: "a", ...held("t1") }] });
    expect(await clear(repo, "a", "t1", options)).toMatchObject({ cleared: true });
  });
});

describe("the original's faults", () => {
  test("H3: a clear leaves the mark of another call", () => {
    const repo = newRepo();
    setSync(repo, "a", markOf("t2"));
    for (const call of ["t1", "t", "t20", "T2"]) {
      expect(clearSync(repo, "a", call)).toEqual({ cleared: false, ...held("t2") });
    }
    expect(showSync(repo, "a")).toEqual(held("t2"));
  });

  test("H4: writes in one process never swap marks, and leave no staging file", async () => {
    const repo = newRepo();
    const agents = ["a", "b", "c", "d", "e", "f"];
    await Promise.all(agents.map((agent) => set(repo, agent, markOf(`call-${agent}`), { timeoutMs: 60_000 })));
    expect(listSync(repo).marks).toEqual(agents.map((agent) => ({ agent, ...held(`call-${agent}`) })));
    expect(readdirSync(repo).sort()).toEqual([".holdfast.hold.lock", "HEAD", "config", "objects", "refs"]);
  });

  const DAMAGE = {
    "H5, an emptied blob": (blob) => overwrite(blob, ""),
    "a blob cut short": (blob) => overwrite(blob, readFileSync(blob).subarray(0, 30)),
    "a blob of zeros": (blob) => overwrite(blob, Buffer.alloc(60)),
    "a missing blob": (blob) => rmSync(blob),
    "H6, an emptied ref": (_, repo) => writeFileSync(join(repo, HELD, "a"), ""),
    "a ref of zero bytes": (_, repo) => writeFileSync(join(repo, HELD, "a"), Buffer.alloc(41)),
    "a ref of zero digits": (_, repo) => writeFileSync(join(repo, HELD, "a"), `${"0".repeat(40)}\n`),
    "a blob that is no JSON": (_, repo) => plainSet(repo, "a", '{"tool_use_id":"t1"'),
    "a blob without a field": (_, repo) => plainSet(repo, "a", { tool_use_id: "t1", tool: "bash" }),
    "a blob that is not UTF-8": (_, repo) => plainSet(repo, "a", Buffer.from(JSON.stringify(markOf("é")), "latin1")),
    "a tree": (_, repo) => git(repo, ["update-ref", `${HELD}/a`, git(repo, ["mktree"]).trim()]),
  };

  test.each(Object.entries(DAMAGE))("%s is corrupt, and both set and clear repair it", (_, damage) => {
    for (const repair of ["set", "clear"]) {
      const repo = newRepo();
      plainSet(repo, "a", markOf("older"));
      plainSet(repo, "b", markOf("t9"));
      git(repo, ["pack-refs", "--all"]);
      damage(plainSet(repo, "a", markOf("t1")), repo);
      const corrupt = { state: "corrupt", mark: null, problem: expect.any(String) };
      if (repair === "set") {
        expect(listSync(repo).marks).toEqual([
          { agent: "a", ...corrupt },
          { agent: "b", ...held("t9") },
        ]);
        setSync(repo, "a", markOf("t1"));
        expectSound(repo);
      } else expect(clearSync(repo, "a", "any")).toEqual({ cleared: true, ...corrupt });
      expect(showSync(repo, "a")).toEqual(repair === "set" ? held("t1") : ABSENT);
    }
  });

  test("H5: a damaged blob that no ref points to is not trusted either", () => {
    const repo = newRepo();
    const blob = plainSet(repo, "a", markOf("t1"));
    clearSync(repo, "a", "t1");
    overwrite(blob, "");
    setSync(repo, "a", markOf("t1"));
    expect(showSync(repo, "a")).toEqual(held("t1"));
  });

  test.each([
    "x.lock",
    "a..b",
    "a^{}",
    "a@{0}",
    "",
    ".",
    "..",
    "a/b",
    "a\\b",
    "a\0",
    "a b",
    "a\n",
    "*",
    "x".repeat(251),
    7,
  ])("H7: the id %j is refused", (agent) =>
    expect(failure(() => showSync("repo.git", agent))).toMatchObject({ code: "bad-input" }),
  );

  test("H7: an id is accepted exactly when git accepts it", () => {
    const unit = fc.constantFrom("a", "é", ".", "@", "{", "-", ".lock", '"', "#", "]", "~", "\u00a0");
    for (const agent of fc.sample(fc.string({ unit, minLength: 1, maxLength: 4 }), { seed: 1, numRuns: 80 })) {
      const valid = run(REAL_GIT, ["check-ref-format", `${HELD}/${agent}`]).status === 0;
      if (valid) expect(placeOf("repo.git", agent).ref).toBe(`${HELD}/${agent}`);
      else expect(() => placeOf("repo.git", agent), agent).toThrow("agent id");
    }
  });

  test.each(["-x", '"q"', "@", "é\u00a0\u2028", "x".repeat(250)])("the odd id %j works", (agent) => {
    const repo = newRepo();
    setSync(repo, agent, markOf("t1"));
    expect(listSync(repo).marks).toEqual([{ agent, ...held("t1") }]);
    expect(clearSync(repo, agent, "t1").cleared).toBe(true);
  });

  test("H8: a tag, a longer name or a deeper ref is not the mark", () => {
    const repo = newRepo();
    for (const ref of [`refs/tags/${HELD}/a`, `${HELD}/ab`, `${HELD}/a/below`]) plainSet(repo, "", markOf("t1"), ref);
    expect(showSync(repo, "a")).toEqual(ABSENT);
    expect(clearSync(repo, "a", "t1")).toEqual({ cleared: false, ...ABSENT });
    expect(listSync(repo).marks.map(({ agent }) => agent)).toEqual(["ab"]);
  });

  test("H9: a blob that is pruned before its ref is written is written again", () => {
    const repo = newRepo();
    wrapGit('case "$*" in *update-ref*) [ -e pruned ] || $GIT prune --expire=now -v >pruned;; esac');
    setSync(repo, "a", markOf("t1"));
    expect(readFileSync(join(repo, "pruned"), "utf8")).toMatch(/ blob\n$/);
    expect(showSync(repo, "a")).toEqual(held("t1"));
  });
});

describe("the surroundings", () => {
  test("the variables of a git hook do not redirect us", () => {
    const [repo, other] = [newRepo(), newRepo()];
    const before = filesIn(other);
    for (const name of ["GIT_DIR", "GIT_COMMON_DIR", "GIT_QUARANTINE_PATH"]) setVariable(name, other);
    setVariable("GIT_OBJECT_DIRECTORY", join(other, "objects"));
    setSync(repo, "a", markOf("t1"));
    expect(showSync(repo, "a")).toEqual(held("t1"));
    expect(filesIn(other)).toEqual(before);
  });

  test("a folder that is no repository is an error and is left alone, even inside a repository", async () => {
    const folder = scratch({ "plain/file": "" });
    git(folder, ["init", "--quiet"]);
    const before = filesIn(folder);
    for (const path of ["plain", "plain/file", "missing", "."].map((name) => join(folder, name))) {
      expect(failure(() => setSync(path, "a", markOf("t1")))).toMatchObject({ code: "not-a-repository", path });
      await expect(show(path, "a")).rejects.toMatchObject({ code: "not-a-repository" });
    }
    expect(filesIn(folder)).toEqual(before);
    expect(failure(() => listSync(folder)).message).toContain(`give ${folder}/.git`);
    expect(setSync(join(folder, ".git"), "a", markOf("t1"))).toEqual(held("t1"));
  });

  test("a missing or old git is named", () => {
    const repo = newRepo();
    wrapGit('[ "$1" = --version ] && exec echo git version 2.34.1');
    expect(failure(() => showSync(repo, "a"))).toMatchObject({
      code: "unsupported",
      message: expect.stringMatching(/2\.36.*2\.34\.1/),
    });
    setVariable("PATH", scratch());
    expect(failure(() => showSync(repo, "a")).message).toContain("no git on PATH");
  });

  test("a git of a later major version is accepted", () => {
    const repo = newRepo();
    wrapGit('[ "$1" = --version ] && exec echo git version 3.0.0');
    expect(showSync(repo, "a")).toEqual(ABSENT);
  });

  test.each([
    ["cannot write the blob", "*hash-object*) exit 128", "git-failed"],
    ["ends without a word", "*update-ref*) exit 1", "git-failed"],
    [
      "gives up once it has its locks",
      "*update-ref*) printf 'start: ok\\nprepare: ok\\nfatal: no\\n'; exit 128",
      "unconfirmed",
    ],
  ])("a git that %s is an error, and blocks no later change", (_, arm, code) => {
    const repo = newRepo();
    wrapGit(`[ -e mended ] || case "$*" in ${arm};; esac`);
    expect(failure(() => setSync(repo, "a", markOf("t1"))).code).toBe(code);
    writeFileSync(join(repo, "mended"), "");
    expect(setSync(repo, "a", markOf("t1"))).toEqual(showSync(repo, "a"));
  });

  test.skipIf(process.getuid() === 0).each(["blob", "ref"])("a %s that we may not read is not corrupt", (which) => {
    const repo = newRepo();
    const blob = plainSet(repo, "a", markOf("t1"));
    chmodSync(which === "blob" ? blob : join(repo, HELD, "a"), 0);
    expect(failure(() => clearSync(repo, "a", "t9")).applied).toBe("no");
  });

  test("with the durability of a process, git is not asked to sync", () => {
    const repo = newRepo();
    wrapGit('case "$*" in *core.fsync=*) exit 1;; esac');
    expect(setSync(repo, "a", markOf("t1"), { durability: "process" })).toEqual(held("t1"));
  });

  test("a git that fails is an error, never an absent or corrupt mark", () => {
    const repo = newRepo();
    setSync(repo, "a", markOf("t1"));
    wrapGit('case "$*" in *raw*|*cat-file*) kill -KILL $$;; esac');
    expect(failure(() => showSync(repo, "a"))).toMatchObject({ code: "git-failed" });
    writeFileSync(join(repo, "packed-refs"), "garbage\n");
    expect(failure(() => listSync(repo)).message).toContain("packed-refs");
  });

  test("a hook that rejects the change is quoted, and nothing is applied", () => {
    const repo = newRepo();
    shellScript(join(repo, "hooks/reference-transaction"), "echo not today; exit 1");
    const error = failure(() => setSync(repo, "a", markOf("t1")));
    expect(error).toMatchObject({ code: "git-failed", applied: "no", message: expect.stringContaining("not today") });
    expect([showSync(repo, "a"), gitLocksIn(repo)]).toEqual([ABSENT, []]);
  });

  test("reading writes nothing", () => {
    const repo = newRepo();
    plainSet(repo, "a", markOf("t1"));
    const before = filesIn(repo);
    expect(listSync(repo).marks).toEqual([{ agent: "a", ...showSync(repo, "a") }]);
    expect(filesIn(repo)).toEqual(before);
  });

  test("a group's repository gets a lock that the group can write", () => {
    const repo = newRepo("--shared=group");
    setSync(repo, "a", markOf("t1"));
    expect(statSync(join(repo, ".holdfast.hold.lock")).mode & 0o060).toBe(0o060);
  });

  test("bad namespaces, bad marks and reftable are refused before anything is written", () => {
    const repo = newRepo();
    const before = filesIn(dirname(repo));
    for (const namespace of ["held", "refs", "refs/../x", "refs/heads", "refs/tags/x", 7]) {
      expect(failure(() => clearSync(repo, "main", "t1", { namespace })).code).toBe("bad-input");
    }
    for (const mark of [null, markOf(""), markOf("t1", 7), markOf("t1", "\ud800")]) {
      expect(failure(() => setSync(repo, "a", mark)).code).toBe("bad-input");
    }
    expect(failure(() => setSync(repo, "a", markOf("t1", "x".repeat(MARK_LIMIT_BYTES)))).code).toBe("too-large");
    mkdirSync(join(repo, "reftable"));
    expect(failure(() => setSync(repo, "a", markOf("t1"))).code).toBe("unsupported");
    expect(filesIn(dirname(repo))).toEqual(before);
  });

  test("a large mark reads, and one past the limit is an error", async () => {
    const repo = newRepo();
    const mark = markOf("t1", "x\n".repeat(1_000_000));
    await set(repo, "a", mark);
    expect((await show(repo, "a")).mark.reason === mark.reason).toBe(true);
    plainSet(repo, "a", Buffer.alloc(2 * MARK_LIMIT_BYTES + 1));
    await expect(show(repo, "a")).rejects.toMatchObject({ code: "too-large" });
  });
});

test("a read comes after the changes that were asked for before it", async () => {
  const repo = newRepo();
  const calls = [set(repo, "a", markOf("t1")), show(repo, "a"), clear(repo, "a", "t1"), list(repo)];
  expect(await Promise.all(calls)).toMatchObject([{}, { state: "held" }, { cleared: true }, { marks: [] }]);
});
