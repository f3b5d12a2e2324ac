import { chmodSync, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { EXAMPLE, home } from "../../policy/tests/example-home.js";
import { ACME, ARKAOS, deny, host, own, policyOf } from "../../policy/tests/support.js";
import { holdfast, onPath, run as runProgram } from "../../tests/support/index.js";

function commandFor(content, policy = ACME) {
  const site = host(content, { "policy.json": JSON.stringify(policy) });
  const aimed = ["--target", site.target, "--state", site.state];
  return {
    site,
    run: (verb, ...more) => holdfast(["policy", verb, join(site.folder, "policy.json"), ...aimed, ...more]),
  };
}

test("status, assert and remove, with their exit statuses", () => {
  const { site, run } = commandFor("{}");
  expect(run("status")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^missing +hooks\.Stop\n[^]*drifted\n$/),
  });
  expect(run("status", "--check", "--json")).toMatchObject({
    status: 1,
    json: { changed: true, drift: { ok: false } },
  });
  expect(run("assert", "--json")).toMatchObject({ status: 0, json: { verb: "assert", changed: true, refused: null } });
  expect(run("status", "--check").status).toBe(0);
  expect(run("remove").stdout).toContain('"Read(~/.ssh/**)"');
  expect(site.text()).toBe("{}");
});

test("a plan is a diff whose only escape sequences are its colours, and it hides secrets", () => {
  const text = `{\n  // \x1b[2J\n  "API_KEY": "${"s".repeat(24)}"\n}`;
  const { site, run } = commandFor(text, policyOf(own(["a"], "\x9b2J")));
  const { stdout } = run("plan", "--color", "always");
  const token = `ghp_${"a".repeat(36)}`;
  expect(commandFor("{}", policyOf(deny(token))).run("plan").stdout).not.toContain(token);
  expect(stdout).toContain("   …\n\x1b[31m-  …\x1b[0m\n");
  expect(stdout).toContain('\x1b[32m+  "a": "\\u009b2J"\x1b[0m');
  expect(run("plan").stdout).not.toContain("\x1b");
  expect([site.text(), existsSync(site.state)]).toEqual([text, false]);
});

test("a refusal or a pending record exits 1, and a low grade 2", () => {
  const { site, run } = commandFor('{"a" 1}');
  expect(run("assert")).toMatchObject({ status: 1, stderr: expect.stringContaining("line 1, column 6") });
  expect(run("harden", "--json")).toMatchObject({ status: 1, json: { refused: "invalid-json", scan_grade: "F" } });
  site.write({ permissions: { allow: ["Bash"] } });
  expect(run("harden")).toMatchObject({ status: 2, stdout: expect.stringContaining("grade F") });
  site.write({ hooks: [] });
  expect(run("restore", "--json")).toMatchObject({ status: 1, json: { changed: true } });

  const blocked = commandFor("{}", policyOf(own(["a"], 1)));
  mkdirSync(blocked.site.log, { recursive: true });
  expect(blocked.run("assert")).toMatchObject({ status: 1, stderr: expect.stringContaining("pending:") });
});

test("flags are set and shown, and a bad assignment exits 1", () => {
  const { state } = host();
  const flags = (...more) => holdfast(["policy", "flags", ARKAOS, "--state", state, ...more]);
  expect(flags("--set", "frontendGate=Hard").json).toEqual({
    hardEnforcement: null,
    specialistEnforcement: null,
    frontendGate: "hard",
  });
  expect(flags("--set", "frontendGate", "--json")).toMatchObject({ status: 1, json: { code: "bad-flag" } });
});

test("a policy that names no host needs a target", () => {
  const { site } = commandFor(undefined, policyOf(own(["a"], 1)));
  const result = holdfast(["policy", "assert", join(site.folder, "policy.json"), "--json"]);
  expect(result).toMatchObject({ status: 2, json: { code: "bad-input" } });
});

test("the command reports each target", () => {
  const { folder } = home({ ".codex/config.toml": "a = 1\n" });
  const { status, stdout } = holdfast(["policy", "assert", EXAMPLE], { env: { HOME: folder } });
  expect([status, stdout]).toEqual([
    0,
    expect.stringMatching(/\.claude\.json: skipped[^]*created +settings:mcp_servers\.lintbot\n.*config\.toml: changed/),
  ]);
});

test.runIf(onPath("setfacl"))(
  "POLICY-13: without the addon too, a merge that changes nothing passes a new ACL on",
  async () => {
    const site = host({ a: "secret" }, { "policy.json": JSON.stringify(policyOf(own(["a"], 1))) });
    const args = ["policy", "assert", join(site.folder, "policy.json"), "--target", site.target, "--state", site.state];
    const asserting = () => holdfast(args, { env: { HOLDFAST_ADDON: "0" } }).status;
    const aclOf = (path) => runProgram("getfacl", ["-cnp", path]).stdout;
    chmodSync(site.target, 0o644);
    expect(asserting()).toBe(0);
    // The change shows in a time that ticks every few milliseconds.
    await setTimeout(20);
    runProgram("setfacl", ["-m", "u:1500:-", site.target]);
    expect(asserting()).toBe(0);
    expect(aclOf(join(site.folder, ".holdfast.settings.json.ledger"))).toContain("user:1500:---");
  },
);
