import { expect, test } from "vitest";
import { holdfast, holdfastCheck } from "./support/index.js";

const names = [...holdfast(["--help"]).stdout.matchAll(/^ {2}([a-z][a-z-]+) {2,}/gm)].map(([, name]) => name);

test("both commands have examples in their help, and a version", () => {
  expect(names).toContain("mailbox");
  for (const command of [holdfast, holdfastCheck]) {
    expect(command(["--help"]).stdout).toContain("Examples:");
    expect(command(["--version"]).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
  }
});

test.each(names)("holdfast %s --help has examples", (name) => {
  const { status, stdout } = holdfast([name, "--help"]);
  expect(status).toBe(0);
  expect(stdout).toContain("Examples:");
});

test("an unknown command is bad usage, in JSON too", () => {
  const { status, json } = holdfast(["frobnicate", "--json"]);
  expect({ status, code: json.code }).toEqual({ status: 2, code: "usage" });
});
