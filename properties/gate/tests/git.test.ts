import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { claimSync, findDelivery, findDeliverySync, publishSync } from "../../../impl/gate/index.js";
import { subjectAt } from "../../../impl/gate/layout.js";
import { inquiryOf } from "../../../impl/gate/options.js";
import { publish } from "../../../impl/gate/publish.js";
import { filesIn, holdfast, run, scratch } from "../../tests/support/index.js";
import { as, bundle, repository, stepper, thrown, world } from "./support.js";

test("the root is the work tree around the subject, and never the working directory or a hook's repository", () => {
  const { repo } = repository({ "deep/work/job/trust.bundle": bundle("a") });
  const elsewhere = repository().repo;
  const options = { cwd: elsewhere, env: { GIT_DIR: join(elsewhere, ".git"), GIT_WORK_TREE: elsewhere } };
  const publishing = (folder) => holdfast(["gate", "publish", folder, "--actor", "ann", "--json"], options);
  expect(publishing(join(repo, "deep/work/job")).json.path).toBe(join(repo, "delivery/job"));
  expect(publishing(world().folder)).toMatchObject({ status: 0, json: { skipped: true, reason: "no-repository" } });
  expect(Object.keys(filesIn(elsewhere)).filter((path) => !path.startsWith(".git/"))).toEqual([]);
});

test("staging never shows in git status, at any step that changes the disk", () => {
  const { repo, git } = repository();
  const { folder } = world();
  claimSync(folder, as("ann"));
  const seen = new Set();
  for (let round = 0; round < 2; round++) {
    const publisher = stepper(publish(subjectAt(folder), { ...inquiryOf(as("ann")), repo }));
    while (publisher.until(({ name }) => ["mkdir", "write", "rename", "unlink"].includes(name))) {
      seen.add(git("status", "--porcelain", "--untracked-files=all")).add(git("status", "--porcelain"));
      publisher.advance(1);
    }
  }
  expect([...seen].sort()).toEqual(["", "?? delivery/", "?? delivery/job/trust.bundle"]);
});

/** `first` is the parent of `second` and of `side`, and `second` of `third`. */
function history() {
  const { repo, git, commit } = repository();
  const first = commit("first");
  const side = commit("side");
  git("reset", "--quiet", "--hard", first);
  const [second, third] = [commit("second"), commit("third")];
  const put = (path, value) => {
    mkdirSync(dirname(join(repo, "delivery", path)), { recursive: true });
    writeFileSync(join(repo, "delivery", path), typeof value === "string" ? value : JSON.stringify(value));
  };
  const deliver = (name, commit_sha) => {
    put(`${name}/trust.bundle`, bundle(name));
    put(`${name}/trust.checkpoint.json`, { commit_sha });
  };
  const find = (revision) => {
    const { path, owns } = findDeliverySync(repo, revision);
    return [relative(join(repo, "delivery"), path), owns];
  };
  return { repo, first, second, third, side, put, deliver, find };
}

test("the nearest ancestor owns a change, whatever the folders are called", () => {
  const { first, second, side, deliver, find } = history();
  deliver("a-side", side);
  deliver("b-older", first);
  deliver("c-newer", second.slice(0, 10));
  deliver("d-same", second);
  deliver("e-older", first);
  deliver("f-unknown", "0".repeat(40));
  deliver("g-a-name", "HEAD");
  expect(find("HEAD")).toEqual(["c-newer/trust.bundle", true]);
  expect(find(first)).toEqual(["b-older/trust.bundle", true]);
  expect(find(side)).toEqual(["a-side/trust.bundle", true]);
});

test("where branches merge, the first owner wins unless a later one descends from it", () => {
  const { repo, first, second, side, deliver, find } = history();
  const commitOn = (name, ...parents) => {
    const args = ["commit-tree", `${first}^{tree}`, "-m", name, ...parents.flatMap((id) => ["-p", id])];
    return run("git", ["-C", repo, "-c", "user.name=a", "-c", "user.email=a@a", ...args]).stdout.trim();
  };
  const [onSide, unmerged] = [commitOn("on the side", side), commitOn("unmerged", second)];
  const commits = [commitOn("on the unmerged", unmerged), unmerged, first, side, second, onSide];
  commits.forEach((commit, index) => deliver(`d${index}`, commit));
  expect(find(commitOn("merge", second, onSide))).toEqual(["d5/trust.bundle", true]);
  expect(find(commitOn("earlier merge", second, side))).toEqual(["d3/trust.bundle", true]);
  expect(find(second)).toEqual(["d4/trust.bundle", true]);
});

test("the flat layout comes first, and a bundle's own commit wins over its checkpoint's", () => {
  const { first, second, third, put, deliver, find } = history();
  deliver("a", first);
  deliver(".", first);
  expect(find("HEAD")).toEqual(["trust.bundle", true]);
  put("a/trust.bundle", { commit_sha: second });
  expect(find(third)).toEqual(["a/trust.bundle", true]);
});

test("with no owner the first candidate is stale, and a torn bundle leaves only its checkpoint", async () => {
  const { repo, side, third, put, deliver, find } = history();
  expect(await findDelivery(repo, "HEAD")).toBeNull();
  deliver("a", side);
  expect(find("HEAD")).toEqual(["a/trust.bundle", false]);
  deliver("b", third);
  put("b/trust.bundle", '{"claims":');
  expect(find("HEAD")).toEqual(["b/trust.checkpoint.json", true]);
  expect(holdfast(["gate", "find", "--repo", repo, "--json"])).toMatchObject({
    status: 1,
    json: { kind: "checkpoint" },
  });
});

test("what was published is found", () => {
  const { repo, second } = history();
  const { folder } = world({ "job/trust.checkpoint.json": JSON.stringify({ commit_sha: second }) });
  const { path } = publishSync(folder, as("ann", { repo }));
  expect(holdfast(["gate", "find", "main", "--repo", repo])).toMatchObject({
    status: 0,
    stdout: `${path}/trust.bundle\n`,
  });
});

test("an unknown revision, or a folder that is no repository, is an error", () => {
  const { repo } = history();
  for (const revision of ["nowhere", "--help", "HEAD\nHEAD"])
    expect(thrown(() => findDeliverySync(repo, revision)).code).toBe("bad-input");
  expect(thrown(() => findDeliverySync(scratch(), "HEAD")).message).toContain("not a git repository");
});

test("in a partial clone, a commit that is missing owns nothing, and is not fetched", () => {
  const origin = repository();
  origin.commit("one");
  origin.git("config", "uploadpack.allowFilter", "true");
  origin.git("config", "uploadpack.allowAnySHA1InWant", "true");
  const clone = join(scratch(), "clone");
  origin.git("clone", "--quiet", "--filter=blob:none", `file://${origin.repo}`, clone);
  const sealed = JSON.stringify({ claims: [], commit_sha: origin.commit("two") });
  publishSync(world({ "job/trust.bundle": sealed }).folder, as("ann", { repo: clone }));
  const before = filesIn(join(clone, ".git"), "latin1");
  expect(findDeliverySync(clone, "HEAD")).toMatchObject({ kind: "bundle", owns: false });
  expect(filesIn(join(clone, ".git"), "latin1")).toEqual(before);
});

test.runIf(process.getuid() === 0)("root is refused in another user's repository, even from inside a hook", () => {
  const { repo, commit } = repository({ "work/job/trust.bundle": bundle("a") });
  commit("one");
  run("chown", ["-R", "54321", repo]);
  vi.stubEnv("GIT_DIR", join(repo, ".git"));
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(() => findDeliverySync(repo, "HEAD")).toThrow(/dubious ownership/);
  expect(() => publishSync(join(repo, "work/job"), as("ann"))).toThrow(/dubious ownership/);
});
