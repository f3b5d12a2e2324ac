import fs from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import * as gate from "../../../impl/gate/index.js";
import { DEPTH_LIMIT } from "../../../spec/gate/terms.js";
import { filesIn, holdfast, onPath, run, scratch } from "../../tests/support/index.js";
import { as, bundle, clock, repository, thrown, world } from "./support.js";

const SITE = { "index.html": "<p>é</p>", ".hidden": "", "a b/日本/deep.txt": "deep", "__proto__/x": "y" };

function site(files = SITE) {
  const made = world();
  const from = scratch(files);
  return {
    ...made,
    from,
    options: (more = {}) => as("ann", { repo: made.repo, from, ...more }),
    delivered: () => filesIn(join(made.repo, "delivery/job")),
  };
}

test("a folder is delivered whole, with its modes, links and empty folders, and replaces all that was there", () => {
  const { folder, repo, from, options, delivered } = site();
  gate.publishSync(folder, as("ann", { repo }));
  fs.mkdirSync(join(from, "empty"), { mode: 0o700 });
  fs.chmodSync(join(from, "index.html"), 0o750);
  fs.symlinkSync("index.html", join(from, "default.html"));
  const result = gate.publishSync(folder, options());
  expect(result).toMatchObject({ published: true, guard: "one-step", warnings: [] });
  expect(result.files).toEqual([".hidden", "__proto__/x", "a b/日本/deep.txt", "default.html", "index.html"]);
  expect(delivered()).toEqual(SITE);
  const modeOf = (name) => fs.statSync(join(result.path, name)).mode & 0o777;
  expect([modeOf("index.html"), modeOf("empty"), modeOf(".")]).toEqual([0o750, 0o700, 0o700]);
  expect(fs.readlinkSync(join(result.path, "default.html"))).toBe("index.html");
  const read = Object.entries(gate.readDeliverySync(repo, "job"));
  expect(Object.fromEntries(read.map(([name, bytes]) => [name, String(bytes)]))).toEqual(SITE);
});

test("GATE-15: each subfolder keeps its mode under a strict umask, and a read-only one is replaced like any other", () => {
  const modes = [0o755, 0o777, 0o750, 0o711, 0o555, 0o2775, 0o1777];
  const { folder, repo, from, options } = site(Object.fromEntries(modes.map((mode) => [`${mode}/page`, ""])));
  const chmodAll = (top, modeFor) => modes.forEach((mode) => fs.chmodSync(join(top, `${mode}`), modeFor(mode)));
  chmodAll(from, (mode) => mode);
  fs.chmodSync(from, 0o755);
  const umask = process.umask(0o077);
  onTestFinished(() => void process.umask(umask));
  gate.publishSync(folder, options());
  const { path } = gate.publishSync(folder, options());
  const kept = [".", ...modes].map((name) => fs.statSync(join(path, `${name}`)).mode & 0o7777);
  for (const top of [from, path]) chmodAll(top, () => 0o700);
  expect(kept).toEqual([0o755, ...modes]);
  expect(Object.keys(filesIn(repo))).toHaveLength(modes.length);
});

test.each([65_535, 65_536, 65_537, 3_000_000])("a file of %i bytes is copied exactly", async (size) => {
  const bytes = Buffer.alloc(size, "abcdefghijklm\xff", "latin1");
  const { folder, repo, options } = site({ big: bytes });
  await gate.publish(folder, options());
  expect(bytes.equals((await gate.readDelivery(repo, "job")).big)).toBe(true);
});

test("GATE-5: the check sees the copy, so a later change of the source is not published", async () => {
  const { folder, from, options, delivered } = site();
  const check = async (copy) => {
    fs.writeFileSync(join(from, "index.html"), "spoilt");
    expect(filesIn(copy)).toEqual(SITE);
    return [];
  };
  await gate.publish(folder, options({ check }));
  expect(delivered()).toEqual(SITE);
});

test("issues refuse the publish before the hold does, and leave the old delivery alone", () => {
  const { folder, repo, options } = site();
  gate.publishSync(folder, as("bob", { repo }));
  gate.claimSync(folder, as("bob"));
  const check = () => ["no title\n\x1b[2Jpublished", { type: "links", message: "a dead link" }];
  const error = thrown(() => gate.publishSync(folder, options({ check })));
  expect(error).toBeInstanceOf(gate.InvalidBundleShapeError);
  expect(error.issues).toMatchObject([{ type: "check-failed" }, { type: "links", message: "a dead link" }]);
  expect(error.message.split("\n").slice(1)).toEqual(["  check-failed: no title [2Jpublished", "  links: a dead link"]);
  expect(() => gate.publishSync(folder, options({ check: () => [] }))).toThrow(gate.NotFreshHolderError);
  expect(filesIn(repo)).toEqual({ "delivery/job/trust.bundle": bundle("first") });
});

test("a holder that is superseded during its own check is refused", async () => {
  const pass = clock();
  const { folder, repo, options } = site();
  gate.claimSync(folder, as("ann"));
  pass(3600);
  const check = async () => ((await gate.supersede(folder, as("bob"))).ok ? [] : ["no takeover"]);
  await expect(gate.publish(folder, options({ check }))).rejects.toThrow(gate.NotFreshHolderError);
  expect(filesIn(repo)).toEqual({});
});

test.each([undefined, false, "wrong", [42], [{}], Promise.resolve([])])(
  "a check that returns %j opens no gate",
  (value) => {
    const { folder, repo, options } = site();
    expect(thrown(() => gate.publishSync(folder, options({ check: () => value }))).code).toBe("bad-input");
    expect(filesIn(repo)).toEqual({});
  },
);

test("what a check throws comes out unchanged, and its copy is removed", async () => {
  const { folder, repo, options } = site();
  const mine = new RangeError("mine");
  await expect(gate.publish(folder, options({ check: () => Promise.reject(mine) }))).rejects.toBe(mine);
  expect(filesIn(repo)).toEqual({});
});

test("a check without a folder is a further check of the bundle", () => {
  const { folder, repo } = world();
  const error = thrown(() => gate.publishSync(folder, as("ann", { repo, check: (copy) => fs.readdirSync(copy) })));
  expect(error.issues).toEqual([{ type: "check-failed", message: "trust.bundle" }]);
});

test("a folder that is missing, holds its own delivery or lies in it is refused", () => {
  const { folder, repo, from, options } = site();
  gate.publishSync(folder, options());
  const link = join(scratch(), "link");
  fs.symlinkSync(join(repo, "delivery/job/a b"), link);
  const before = filesIn(repo);
  const inRepo = ["", "delivery", "delivery/job", "delivery/job/a b"].map((name) => join(repo, name));
  for (const wrong of [join(from, "typo"), join(from, "index.html"), link, ...inRepo, 7, ""]) {
    expect(thrown(() => gate.publishSync(folder, options({ from: wrong }))).code, wrong).toBe("bad-input");
  }
  for (const more of [{ check: "lint" }, { manifest: [] }, { strict: "no" }]) {
    expect(thrown(() => gate.publishSync(folder, options(more))).code).toBe("bad-input");
  }
  expect(filesIn(repo)).toEqual(before);
});

test("a FIFO, a name that is not UTF-8 and too many levels are each named", () => {
  const { folder, options } = site();
  const [fifo, latin, deep] = [scratch(), scratch(), scratch({ [`${"d/".repeat(DEPTH_LIMIT + 1)}f`]: "" })];
  run("mkfifo", [join(fifo, "pipe")]);
  fs.writeFileSync(Buffer.from(`${latin}/caf\xe9`, "latin1"), "");
  const messages = [fifo, latin, deep].map((from) => thrown(() => gate.publishSync(folder, options({ from }))).message);
  expect(messages).toEqual([/pipe is a FIFO/, /not UTF-8/, /100 levels/].map((part) => expect.stringMatching(part)));
});

test("a folder with no files wipes no delivery, and a link that leads out is told of and not followed", () => {
  const { folder, from, options, delivered } = site();
  fs.symlinkSync(scratch({ secret: "kept" }), join(from, "out"));
  const { path, warnings } = gate.publishSync(folder, options());
  expect(warnings).toEqual([expect.stringContaining('"out"')]);
  expect(fs.lstatSync(join(path, "out")).isSymbolicLink()).toBe(true);
  expect(gate.publishSync(folder, options({ from: scratch() }))).toMatchObject({ skipped: true, reason: "no-files" });
  expect(delivered()).toMatchObject(SITE);
});

test("GATE-11: the bundle's form names what it leaves out, even when it finds no bundle", () => {
  const { folder, repo } = world({ "job/index.html": "", "job/evil\n\x1b[2J": "", "job/.holdfast.x.lock": "" });
  const warnings = [expect.stringMatching(/^not published: "evil\[2J", "index.html"\. .*--from/)];
  expect(gate.publishSync(folder, as("ann", { repo }))).toMatchObject({ published: true, warnings });
  fs.rmSync(join(folder, "trust.bundle"));
  expect(gate.publishSync(folder, as("ann", { repo }))).toMatchObject({ reason: "no-bundle", warnings });
});

test("the command publishes a folder for a subject that has none, and reads back a binary file", () => {
  const { repo } = repository({ "dist/index.html": "page", "dist/logo": Buffer.from([0xff, 0]) });
  const published = holdfast(["gate", "publish", "work/site", "--from", "dist", "--actor", "ann"], { cwd: repo });
  expect(published).toMatchObject({ status: 0, stdout: `published ${repo}/delivery/site\n`, stderr: "" });
  expect(holdfast(["gate", "read", "site", "--repo", repo, "--json"]).json).toMatchObject({
    files: { "index.html": "page" },
    base64: { logo: "/wA=" },
  });
});

test.runIf(onPath("setfacl"))("a copy and a replaced record keep their ACL, so that their group gains nothing", () => {
  const { root, folder, repo, from, options } = site();
  gate.claimSync(folder, as("ann"));
  const [page, record] = [join(from, "index.html"), join(root, "assignment/job.json")];
  run("chmod", ["go=", page, record, join(folder, "trust.bundle")]);
  run("setfacl", ["-m", "u:54321:rx", from, page, record, join(folder, "trust.bundle")]);
  const aclOf = (path) => run("getfacl", ["--omit-header", "--numeric", path]).stdout;
  const before = [from, page, record].map(aclOf);
  expect(before).toEqual(Array(3).fill(expect.stringContaining("user:54321:r-x\ngroup::---")));
  gate.claimSync(folder, as("ann"));
  const { path } = gate.publishSync(folder, options());
  expect([path, join(path, "index.html"), record].map(aclOf)).toEqual(before);
  gate.publishSync(folder, as("ann", { repo }));
  expect(aclOf(join(path, "trust.bundle"))).toBe(before[1]);
});

test("a burst of publishes lands in the order made, and a slow check holds up no heartbeat", async () => {
  const { folder, options, delivered } = site();
  await gate.claim(folder, as("ann"));
  let finish;
  const slow = new Promise((resolve) => (finish = resolve));
  const sources = Array.from({ length: 20 }, (_, count) => scratch({ count: `${count}` }));
  const all = sources.map((from) => gate.publish(folder, options({ from, check: () => slow, timeoutMs: 0 })));
  expect((await gate.heartbeat(folder, as("ann"))).ok).toBe(true);
  finish([]);
  await Promise.all(all);
  expect(delivered()).toEqual({ count: "19" });
});

test("the event loop runs while a large file is copied, so an abort can end the publish", async () => {
  const { folder, repo } = world();
  const from = scratch({ large: Buffer.alloc(4 * 1024 * 1024) });
  const stop = new AbortController();
  const publishing = gate.publish(folder, as("ann", { repo, from, signal: stop.signal }));
  // The publish starts in this turn of the event loop, just before the abort.
  setImmediate(() => stop.abort());
  await expect(publishing).rejects.toMatchObject({ code: "aborted" });
  expect(gate.readDeliverySync(repo, "job")).toBeNull();
});

test("an abort during the check publishes nothing", async () => {
  const { folder, repo, options } = site();
  const stop = new AbortController();
  const check = async () => (stop.abort(), []);
  const publishing = gate.publish(folder, options({ check, signal: stop.signal }));
  await expect(publishing).rejects.toMatchObject({ code: "aborted" });
  expect(gate.readDeliverySync(repo, "job")).toBeNull();
});
