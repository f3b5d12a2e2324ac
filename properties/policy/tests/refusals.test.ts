/** POLICY-7: files that a merge must leave alone, and what it says of them. */
import { linkSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as verbs from "../../../impl/policy/index.js";
import { PARSED_LIMIT_BYTES } from "../../../spec/policy/limits.js";
import { Failure } from "../../../spec/syscalls.js";
import { answering, failing } from "../../tests/support/arrange.js";
import { filesIn } from "../../tests/support/index.js";
import { ACME, drive, failure, host, own, policyOf, project, THEIRS } from "./support.js";

/** Root is refused nothing, so the answer is put in. */
const denied = (op, pattern) => drive(answering(op, pattern, new Failure("EACCES"), Infinity));

test("a list is refused where the policy needs an object", () => {
  const site = host("[]");
  expect([site.assert().refused, site.plan()]).toMatchObject(["not-an-object", { refused: "not-an-object", diff: "" }]);
  expect(site.text()).toBe("[]");
});

test("the size that a file would grow to is counted in bytes", () => {
  const large = policyOf(own(["k"], "é".repeat(PARSED_LIMIT_BYTES / 2)));
  expect(host(undefined, {}, "a.toml").plan(large).refused).toBe("oversized");
});

test.each(["host/a.json", "host/new/a.json"])("%s is refused below a folder that may not be written to", (file) => {
  const site = project({ "host/a.json": THEIRS });
  const report = denied(site.merging([file]), "access /host");
  expect([report.refused, readdirSync(site.at("host"))]).toEqual(["read-only", ["a.json"]]);
});

test.each(["lock", "ledger"])("a %s that is another user's is a refusal which says how to share the file", (name) => {
  const site = host(THEIRS, { [`.holdfast.settings.json.${name}`]: "" });
  const report = denied(site.merging(), `open .${name}`);
  expect(report).toMatchObject({ refused: "unreadable", error: expect.stringContaining("To share the file") });
  expect(() => drive(failing(site.merging(), `open .${name}`))).toThrow(failure("io"));
  expect(site.text()).toBe(THEIRS);
});

test.each([
  ["{", failure("invalid-json", /damaged.*--claim/)],
  ['{"version": 1}', failure("invalid-json", /damaged.*--claim/)],
  ['{"version": 2}', failure("invalid-json", /damaged.*--claim/)],
  ['{"version": 4}', failure("unsupported", /later release/)],
])("the ledger %s stops the merge", (ledger, error) => {
  const site = host(THEIRS, { ".holdfast.settings.json.ledger": ledger });
  expect(site.assert).toThrow(error);
  expect(site.text()).toBe(THEIRS);
});

test("a file with our entries that another program has just emptied is refused", () => {
  const site = host(THEIRS);
  site.assert();
  site.write("");
  expect(site.assert()).toMatchObject({ refused: "invalid-json", error: expect.stringContaining("rewriting") });
});

test("the wait for a half-written file can be aborted", async () => {
  const { target, state } = host("{");
  const planning = verbs.plan(ACME, { target, state, signal: AbortSignal.timeout(20) });
  await expect(planning).rejects.toEqual(failure("aborted"));
});

test("a refused install logs nothing, and still reports the conflicts of a file that it has merged before", () => {
  const site = project({ "a.json": THEIRS, "b.json": THEIRS });
  const targets = ["a.json", "b.json"];
  site.assert(targets);
  const files = { "a.json": THEIRS, "b.json": '{"deny": 1}', ".holdfast.a.json.kept/conflict-1": "{}" };
  for (const [name, text] of Object.entries(files)) writeFileSync(site.at(name), text);
  const before = filesIn(site.folder);
  for (const verb of [site.status, site.plan, site.assert]) {
    expect(verb(targets)).toMatchObject({
      changed: false,
      targets: [{ refused: "other-target" }, { refused: "surface" }],
      conflicts: [site.at(".holdfast.a.json.kept/conflict-1")],
    });
  }
  expect(filesIn(site.folder)).toEqual(before);
});

test("flags are read from a config with a second name, but not stored in it", () => {
  const site = host(undefined, { "state/config.json": "{}" });
  const policy = { ...policyOf(), flags: { strict: "boolean" } };
  const config = join(site.state, "config.json");
  linkSync(config, `${config}.twin`);
  expect(site.flags(policy).flags).toEqual({ strict: null });
  expect(() => site.flags(policy, { set: { strict: true } })).toThrow(failure("invalid-json", /hard link/));
});
