/** Just below each limit a file is merged in a heap of 1 GB, and past it the refusal needs a quarter of that. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { PARSED_LIMIT_MARKS as MARKS, PART_LIMIT } from "../../../spec/policy/limits.js";
import { block, entry, group, hooks, host, policyOf, STOP } from "../../policy/tests/support.js";
import { HOLDFAST, run, scratch } from "../../tests/support/index.js";

const each = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("");

function merged(name, text, heapMb) {
  const surface = name.endsWith(".sh") ? block("a", "true") : entry(["servers", "tool"], { command: "tool" });
  const policy = JSON.stringify({ owner: "tool", targets: [{ file: name, surfaces: [surface] }] });
  const cwd = scratch({ [name]: text, policy });
  const args = ["policy", "assert", "policy", "--state", join(cwd, "state"), "--claim", "--json"];
  return run(process.execPath, [`--max-old-space-size=${heapMb}`, HOLDFAST, ...args], { cwd }).json;
}

test.each([
  ["keys.toml", () => each(MARKS - 10, (index) => `k${index} = "value"\n`)],
  ["string.toml", () => `a = "${"é\\n".repeat(1_000_000)}"\n`],
  ["keys.yaml", () => each(MARKS - 10, (index) => `k${index}: value\n`)],
  ["keys.json", () => `{${each(PART_LIMIT - 10, (index) => `"k${index}":0,`)}"z":0}`],
  ["history.json", () => `{"history": [${"0,".repeat(20 * PART_LIMIT)}0]}`],
  ["lines.sh", () => "true\n".repeat(PART_LIMIT - 10)],
  ["escapes.sh", () => `a="${"\\a".repeat(PART_LIMIT)}"; exit\n`],
])("%s is merged", (name, text) => {
  expect(merged(name, text(), 1024)).toMatchObject({ ok: true, changed: true });
});

test.each([
  ["list.toml", "oversized", () => `a = [${"0,".repeat(2_000_000)}0]\n`],
  ["list.yaml", "oversized", () => `a: [${"0,".repeat(2_000_000)}0]\n`],
  ["brackets.yaml", "invalid-yaml", () => `a: ${"]".repeat(1_900_000)}`],
  ["escapes.yaml", "invalid-yaml", () => `a: "${"\\q".repeat(2_000_000)}"`],
  ["comments.json", "oversized", () => `{${"/**/".repeat(PART_LIMIT + 1)}}`],
  ["lines.sh", "oversized", () => "\n".repeat(PART_LIMIT + 1)],
  ["escapes.sh", "oversized", () => `a="${"\\a".repeat(20 * PART_LIMIT)}"\n`],
])("%s is refused as %s", (name, refused, text) => {
  expect(merged(name, text(), 256).refused).toBe(refused);
});

test("a hook of the operator's with too many escapes is refused", () => {
  const site = host({ hooks: { Stop: [group(`run ${"\\a".repeat(PART_LIMIT)}`)] } });
  expect(site.assert(policyOf(hooks(STOP)))).toMatchObject({
    refused: "oversized",
    error: expect.stringMatching(/escapes/),
  });
});

test("JSON with too many values on the policy's path is refused", () => {
  expect(merged("a.json", `{"servers": {"tool": [${"0,".repeat(20_000_000)}0]}}`, 1024).refused).toBe("oversized");
});
