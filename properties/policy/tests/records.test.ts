/** What a merge keeps besides the file: copies, the audit log and the manifest. */
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { failing } from "../../tests/support/arrange.js";
import { filesIn } from "../../tests/support/index.js";
import { drive, entry, host, ITEM, own, policyOf, project, THEIRS } from "./support.js";

const POLICY = policyOf(ITEM);
const modeOf = (path) => fs.statSync(path).mode & 0o777;
const actionsIn = (site) => site.logged().map(({ action }) => action);

describe("copies", () => {
  test("a copy has what the operator added, and is open only to those who may write the file", () => {
    const site = host({});
    const policy = policyOf(entry(["server"], { k: 1 }));
    site.assert(policy);
    site.edit((value) => (value.server.mine = "é"));
    fs.chmodSync(site.target, 0o664);
    const [{ copy }] = site.remove(policy).actions;
    expect([JSON.parse(fs.readFileSync(copy, "utf8")), modeOf(copy)]).toEqual([{ k: 1, mine: "é" }, 0o660]);
  });

  test("each value that cannot be put back gets one, even after a failed try", () => {
    const site = host({ a: "first", b: "second" });
    const policy = policyOf(own(["a"], "ours"), own(["b"], "ours"));
    site.assert(policy);
    site.write({ a: "edited", b: "edited" });
    expect(() => drive(failing(site.merging(policy, "remove"), "rename → *copy-*"))).toThrow("EIO");
    const { changed, actions } = site.remove(policy);
    const copies = actions.map(({ copy }) => JSON.parse(fs.readFileSync(copy, "utf8")));
    expect([changed, ...copies]).toEqual([false, "first", "second"]);
  });
});

describe("the audit log", () => {
  test("a claim is no change, and the removal after it is", () => {
    const site = host({ deny: ["x"] });
    expect([site.assert(POLICY, { claim: true }).changed, site.logged()]).toEqual([false, []]);
    expect([site.remove(POLICY).changed, actionsIn(site)]).toEqual([true, ["removed"]]);
  });

  test.each(["write", "fsync"])("after a failed %s the change stands, and the next run logs it once", (name) => {
    const site = host(THEIRS);
    const report = drive(failing(site.merging(POLICY), `${name} .jsonl`));
    expect(report).toMatchObject({ changed: true, pending: expect.stringContaining("EIO") });
    expect(site.plan(POLICY).pending).not.toBeNull();
    expect([site.remove(POLICY).pending, ...actionsIn(site)]).toEqual([null, "repaired", "removed"]);
  });

  test("lines wait for their own state folder, and the log is private", () => {
    const site = host(THEIRS);
    drive(failing(site.merging(POLICY), "mkdir audit"));
    site.assert(POLICY, { state: join(site.folder, "other") });
    expect(fs.existsSync(join(site.folder, "other/audit"))).toBe(false);
    site.assert(POLICY);
    expect([actionsIn(site), modeOf(site.log)]).toEqual([["repaired"], 0o600]);
  });

  test("a log too large to read holds up no ordinary merge", () => {
    const site = host(THEIRS);
    site.assert(POLICY);
    fs.truncateSync(site.log, 2 ** 29);
    expect(site.remove(POLICY)).toMatchObject({ changed: true, pending: null });
  });
});

describe("the manifest", () => {
  test("it has a stamp for each surface that is ours, and keeps those of others", () => {
    const stamp = (surface) => ({ surface, policy: "own-subset", last_asserted: null, content_sha256: null });
    const before = { version: 1, runtime: "json", surfaces: [stamp("settings:deny"), stamp("settings:theirs")] };
    const site = host(THEIRS, { "state/ownership.json": JSON.stringify(before) });
    site.assert(policyOf(ITEM, entry(["servers", { name: "a" }], {}), { path: ["theme"], policy: "operator" }));
    expect(site.manifest().surfaces).toMatchObject([
      stamp("settings:theirs"),
      { surface: "settings:deny", owner: "acme", content_sha256: expect.stringMatching(/^[0-9a-f]{64}$/) },
      { surface: expect.stringMatching(/^settings:servers.*a/), policy: "entry" },
    ]);
  });

  test.each([
    [{}, "missing"],
    [{ "state/ownership.json": "" }, "invalid-json"],
    [{ "state/ownership.json": '{"version": 2}' }, "later-version"],
  ])("status says why there is none: %j", (files, manifest_error) => {
    expect(host(THEIRS, files).status(POLICY)).toMatchObject({ manifest: null, manifest_error });
  });

  test("one of a later version is left alone", () => {
    const site = host(THEIRS, { "state/ownership.json": '{"version": 2}' });
    expect(site.assert(POLICY)).toMatchObject({ changed: true, pending: expect.stringContaining("later release") });
    expect(site.manifest()).toEqual({ version: 2 });
  });
});

test("flags are nobody's: reading makes nothing, and setting leaves no ledger or manifest", () => {
  const site = host();
  const policy = { ...policyOf(), flags: { strict: "boolean" } };
  expect([site.flags(policy), filesIn(site.folder)]).toEqual([
    { flags: { strict: null }, changed: false, pending: null },
    {},
  ]);
  expect(site.flags(policy, { set: { strict: true } }).changed).toBe(true);
  expect(Object.keys(filesIn(site.state)).filter((name) => /ledger$|^ownership/.test(name))).toEqual([]);
});

test("a removal with nothing to remove makes nothing", () => {
  const site = host(THEIRS);
  expect(site.remove(POLICY)).toMatchObject({ ok: true, changed: false });
  expect(fs.readdirSync(site.folder)).toEqual(["settings.json"]);
});

test("a purge leaves what another owner needs", () => {
  const theirs = { "one/a.json": THEIRS, "two/b.json": THEIRS };
  const site = project(theirs);
  site.assert(Object.keys(theirs));
  site.assert(["two/b.json"], { owner: "beta" });
  site.remove(Object.keys(theirs), { purge: true });
  expect(fs.readdirSync(site.at("one"))).toEqual(["a.json"]);
  const records = ["kept", "ledger", "lock"].map((suffix) => `.holdfast.b.json.${suffix}`);
  expect(fs.readdirSync(site.at("two"))).toEqual([...records, "b.json"]);
  expect(fs.existsSync(site.at("state/audit/harness-mutations.jsonl"))).toBe(true);
  site.remove(["two/b.json"], { owner: "beta", purge: true });
  expect([filesIn(site.folder), fs.existsSync(site.at("state"))]).toEqual([theirs, false]);
});
