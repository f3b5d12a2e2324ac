/** In a large namespace we read a ref's file ourselves. Every answer must be the one that git gives in a small one. */
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { clearSync, setSync, showSync } from "../../../impl/hold/index.js";
import { FORMER_NAMESPACE } from "../../../spec/hold.js";
import { git, HELD, markOf, newRepo, wrapGit } from "./repositories.js";

const [REF, FORMER] = [`${HELD}/a`, `${FORMER_NAMESPACE}/a`];
const QUICKLY = { durability: "process" };
const write = (repo, ref, text) => writeFileSync(join(repo, ref), text);
const oidIn = (repo) => readFileSync(join(repo, REF), "utf8").trim();
const moveTo = (ref) => (repo) => (git(repo, ["update-ref", ref, oidIn(repo)]), rmSync(join(repo, REF)));
const pack = (repo) => git(repo, ["pack-refs", "--all"]);

function crowd(repo, oid) {
  mkdirSync(join(repo, HELD), { recursive: true });
  for (let agent = 0; agent < 250; agent++) write(repo, `${HELD}/another-parked-agent-${agent}`, `${oid}\n`);
}

test.each([
  ["loose", "held", () => undefined],
  ["packed", "held", pack],
  ["loose in front of a packed one", "held", (repo) => (pack(repo), setSync(repo, "a", markOf("t2"), QUICKLY))],
  ["in the former namespace", "held", moveTo(FORMER)],
  ["packed in the former namespace", "held", (repo) => (moveTo(FORMER)(repo), pack(repo))],
  ["symbolic", "held", (repo) => (moveTo("refs/other")(repo), write(repo, REF, "ref: refs/other\n"))],
  ["a link", "held", (repo) => (moveTo("refs/other")(repo), symlinkSync("../../other", join(repo, REF)))],
  ["only a packed tag", "absent", (repo) => (moveTo(`refs/tags/${REF}`)(repo), pack(repo))],
  ["empty", "corrupt", (repo) => write(repo, REF, "")],
  ["all zeros", "corrupt", (repo) => write(repo, REF, `${"0".repeat(40)}\n`)],
  ["of another hash", "corrupt", (repo) => write(repo, REF, `${"1".repeat(64)}\n`)],
  ["without its blob", "corrupt", (repo) => write(repo, REF, `${"1".repeat(40)}\n`)],
])("a ref that is %s is %s among few and among many", (_, state, change) => {
  const repo = newRepo();
  setSync(repo, "a", markOf("t1"), QUICKLY);
  const oid = oidIn(repo);
  change(repo);
  const amongFew = showSync(repo, "a");
  crowd(repo, oid);
  expect([amongFew.state, showSync(repo, "a")]).toEqual([state, amongFew]);
});

test.each([
  [
    "its packed line is cut short",
    (repo) => write(repo, "packed-refs", readFileSync(join(repo, "packed-refs"), "utf8").replace(/ refs.*/, "")),
  ],
  ["the configuration is broken", (repo) => (rmSync(join(repo, "packed-refs")), write(repo, "config", "[core"))],
])("a mark is never absent among many because %s", (_, damage) => {
  const repo = newRepo();
  setSync(repo, "a", markOf("t1"), QUICKLY);
  const oid = oidIn(repo);
  pack(repo);
  damage(repo);
  crowd(repo, oid);
  expect(() => showSync(repo, "a")).toThrow(expect.objectContaining({ code: "git-failed" }));
});

test("among many, git is not asked to list them, and a clear also removes the mark that is hidden", () => {
  const repo = newRepo();
  setSync(repo, "a", markOf("t1"), QUICKLY);
  git(repo, ["update-ref", FORMER, oidIn(repo)]);
  crowd(repo, oidIn(repo));
  wrapGit('case "$*" in *for-each-ref*) exit 1;; esac');
  expect(clearSync(repo, "a", "t1").cleared).toBe(true);
  expect(showSync(repo, "a").state).toBe("absent");
  setSync(repo, "a", markOf("t2"));
  expect(showSync(repo, "a").mark).toEqual(markOf("t2"));
});
