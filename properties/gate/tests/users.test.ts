import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { claim, claimSync, publish, publishSync } from "../../../impl/gate/index.js";
import * as operations from "../../../impl/gate/operations.js";
import { filesIn, holdfast, onPath, run, scratch } from "../../tests/support/index.js";
import { as, bundle, RECORD, stepper, thrown, world } from "./support.js";

const [USER, STRANGER] = [1500, 1501];
const succeeds = (uid, ...words) => spawnSync(words[0], words.slice(1), { uid, gid: uid, cwd: "/" }).status === 0;

function usersRepo(files = {}) {
  const repo = scratch({ "job/trust.bundle": bundle("first"), "dist/inner/page": "x", ...files });
  run("chmod", ["-R", "u=rwX,go=rX", repo]);
  run("chown", ["-R", `${USER}:${USER}`, repo]);
  return { repo, folder: join(repo, "job"), from: join(repo, "dist") };
}

test("a publish of a folder comes after a claim that was not awaited", async () => {
  const { folder, repo } = world();
  const slow = as("ann", { durability: undefined });
  const calls = [claim(folder, slow), claim(folder, { ...slow, human: "Zoë" })];
  await expect(publish(folder, as("ann", { repo, from: folder }))).rejects.toMatchObject({
    effective_state: "human-held",
  });
  await Promise.all(calls);
});

test("a record that is made private during a change stays so", () => {
  const { folder, root } = world();
  claimSync(folder, as("ann"));
  const releasing = stepper(operations.release(folder, as("ann")).op);
  releasing.until((call) => call.name === "open" && call.how === "append");
  chmodSync(join(root, RECORD), 0o600);
  expect([releasing.finish().ok, statSync(join(root, RECORD)).mode & 0o777]).toEqual([true, 0o600]);
});

test("under a loose umask, nothing is open to more writers than the root is", () => {
  const { folder, root } = world();
  const umask = process.umask(0);
  try {
    claimSync(folder, as("ann"));
    publishSync(folder, as("ann", { repo: root }));
  } finally {
    process.umask(umask);
  }
  expect(readdirSync(root, { recursive: true }).filter((name) => statSync(join(root, name)).mode & 0o022)).toEqual([]);
});

test.each([0o022, 0o077])("in a team's root, the stream is the team's under the umask %d", (mask) => {
  const { folder, root } = world();
  chmodSync(root, 0o2775);
  const umask = process.umask(mask);
  try {
    claimSync(folder, as("ann"));
  } finally {
    process.umask(umask);
  }
  expect(statSync(join(root, "liveness/events.jsonl")).mode & 0o062).toBe(0o060);
});

describe.runIf(process.getuid?.() === 0)("with real users", () => {
  test.each([".holdfast.staging", ".holdfast.staging/.git", "assignment", "liveness", "delivery"])(
    "GATE-18: a link that is swapped in for %s at any step leads root nowhere",
    (name) => {
      const precious = { "0123456789abcdef/a": "a", ".git/0123456789abcdef/a": "a", "job/a": "a" };
      const behind = scratch(precious);
      for (let steps = 0, isRunning = true; isRunning; steps += 7) {
        const { repo, folder } = usersRepo({ [`${name}/kept`]: "" });
        const visit = stepper(
          (function* () {
            yield* operations.claim(folder, as("ann")).op;
            yield* operations.publish(folder, as("ann", { repo })).op;
          })(),
        );
        isRunning = visit.advance(steps);
        renameSync(join(repo, name), join(repo, `${name}-away`));
        symlinkSync(behind, join(repo, name));
        try {
          visit.finish();
        } catch (error) {
          expect(error.name).toBe("HoldfastError");
        }
        expect(filesIn(behind)).toEqual(precious);
      }
    },
  );

  test("GATE-18: a stranger's records in a sticky root are not believed", () => {
    const { folder, root } = world();
    chmodSync(root, 0o1777);
    expect(succeeds(STRANGER, "mkdir", dirname(join(root, RECORD)))).toBe(true);
    expect(thrown(() => claimSync(folder, as("ann"))).code).toBe("untrusted");
  });

  test("what root makes in a user's repository is that user's, unless the user could not read its source", () => {
    const { repo, folder, from } = usersRepo();
    mkdirSync(join(from, "private"), 0o700);
    claimSync(folder, as("ann"));
    publishSync(folder, as("ann", { repo, from }));
    const roots = readdirSync(repo, { recursive: true }).filter((name) => statSync(join(repo, name)).uid === 0);
    expect(roots.sort()).toEqual(["delivery/job/private", "dist/private"]);
  });

  test.each(["job/trust.checkpoint.json", "job/trust.bundle", "job", "linked"])(
    "GATE-19: root copies nothing through a user's link at %s",
    (name) => {
      const { repo, folder } = usersRepo();
      const roots = scratch({ "trust.bundle": bundle("secret") });
      rmSync(join(repo, name), { recursive: true, force: true });
      expect(
        succeeds(USER, "ln", "-s", name.includes("/") ? join(roots, "trust.bundle") : roots, join(repo, name)),
      ).toBe(true);
      const from = name === "linked" ? join(repo, name) : undefined;
      expect(thrown(() => publishSync(folder, as("ann", { repo, from }))).code).toBe("untrusted");
      expect(existsSync(join(repo, "delivery/job"))).toBe(false);
    },
  );

  test.runIf(onPath("setfattr"))("a copy keeps its source's extended attributes", () => {
    const { repo, folder, from } = usersRepo();
    run("setfattr", ["-n", "user.origin", "-v", "ours", join(from, "inner/page")]);
    publishSync(folder, as("ann", { repo, from }));
    const copy = join(repo, "delivery/job/inner/page");
    expect(run("getfattr", ["--only-values", "-n", "user.origin", copy]).stdout).toBe("ours");
  });

  test.runIf(onPath("setfacl")).each(["1", "0"])("GATE-19: a copy keeps an ACL, with HOLDFAST_ADDON=%s", (addon) => {
    const many = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`dist/${index}`, "x"]));
    const { repo, folder, from } = usersRepo(many);
    const deny = (name) => run("setfacl", ["-m", `u:${STRANGER}:-`, join(from, name)]);
    const args = ["gate", "publish", folder, "--actor", "ann", "--from", from, "--repo", repo];
    const publishing = () => holdfast(args, { env: { HOLDFAST_ADDON: addon } });
    const reads = (name) => succeeds(STRANGER, "cat", join(repo, "delivery/job", name));
    deny("7");
    expect([publishing().stderr, ...["6", "7", "inner/page"].map(reads)]).toEqual(["", true, false, true]);
    deny("inner");
    const { status, stderr } = publishing();
    // Without the addon, a folder's ACL may be beyond the system's tools.
    if (addon === "0" && status !== 0) expect(stderr).toMatch(/ACL, which cannot be kept/);
    else expect([status, reads("6"), reads("inner/page")]).toEqual([0, true, false]);
  });
});
