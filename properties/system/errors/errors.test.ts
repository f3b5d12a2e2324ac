/**
 * A function's `@throws` is held from two sides. Each code that it lists has been seen to come out, and each code that
 * has been seen, or that the function's source can construct, is listed.
 */
import { describe, expect, test, vi } from "vitest";
import { parseThrows, readMeanings } from "../../../docs/site/throws.js";
import { driveSync } from "../../../impl/runtime/entry.js";
import { protocolsOf } from "../../../impl/vendor/upstream.js";
import { provoke } from "./provoke.js";
import { readSource, type Catchers } from "./source.js";
import { OPERATIONS, USES } from "./uses.js";

// So that a few calls use up the descriptors.
vi.mock("../../../impl/sys/descriptors.js", async (real) => ({ ...(await real()), descriptorLimit: () => 16 }));

/** The functions that turn an error into a result, or into another error. Provocations show that they do. */
const CATCHERS: Catchers = {
  afterCommit: "all",
  bestEffort: "all",
  // briefing
  loadConfig: "all",
  decide: "all",
  sessionStart: "all",
  "sessionStart > refresherFor": "all",
  // gate
  readAt: ["invalid-json"],
  // hold
  looseRefs: ["untrusted"],
  // policy
  unlessShutOut: ["untrusted"],
  readExtensions: ["untrusted"],
  locate: ["untrusted"],
  readManifest: ["untrusted"],
  // sentinel
  readFields: ["not-a-file", "too-large", "untrusted"],
  isOursAt: ["untrusted"],
};

const indexOf = (protocol) => `impl/${protocol}/index.ts`;
const source = readSource([...protocolsOf().map(indexOf), ...Object.keys(OPERATIONS)]);

function listedFor(file: string, name: string): string[] {
  const { throws } = source[file]![name]!;
  const { codes } = throws ? parseThrows(throws) : parseThrows(source[file]![name.replace(/Sync$/, "")]!.throws, true);
  return [...codes.keys()];
}

async function expectListed(file: string, forms, use): Promise<void> {
  for (const [name, thrown] of Object.entries(await provoke(forms, use))) {
    const listed = listedFor(file, name);
    const unlisted = (found) => [...found].filter(([code]) => !listed.includes(code)).map((one) => one.join(": "));
    expect.soft(unlisted(thrown), `${name} throws what it does not list`).toEqual([]);
    expect
      .soft(unlisted(source[file]![name]!.constructed(CATCHERS)), `${name} can make what it does not list`)
      .toEqual([]);
    expect
      .soft(
        listed.filter((code) => !thrown.has(code)),
        `${name} lists what nothing made it throw`,
      )
      .toEqual([]);
  }
}

describe.each(protocolsOf())("%s", (protocol) => {
  const file = indexOf(protocol);
  const names = Object.keys(source[file]!);

  test.each(names.filter((name) => !name.endsWith("Sync")))("%s lists the codes that it throws", async (name) => {
    const module = await import(`../../../impl/${protocol}/index.ts`);
    const forms = [name, `${name}Sync`].filter((form) => names.includes(form)).map((form) => [form, module[form]]);
    expect(USES[protocol], "a new function needs a use in uses.ts").toHaveProperty(name);
    await expectListed(file, Object.fromEntries(forms), USES[protocol]![name]);
  });
});

test.each(Object.entries(OPERATIONS))("the operation in %s lists the codes that it throws", async (file, [op, use]) => {
  await expectListed(file, { [op.name]: (...args) => driveSync(op(...args), { timeoutMs: 0 }) }, use);
});

test("the page of errors explains every code that is listed, and no other", () => {
  const listed = protocolsOf()
    .map(indexOf)
    .flatMap((file) => Object.keys(source[file]!).flatMap((name) => listedFor(file, name)));
  expect([...readMeanings().keys()].sort()).toEqual([...new Set(listed)].sort());
});

test("the source shows a code however deep it is made, unless something stops it on the way", () => {
  const { peek } = source[indexOf("sentinel")]!;
  expect(peek!.constructed({}).get("too-large")).toMatch(/^peek > .* > readFields > .* > requireWithin$/);
  expect(peek!.constructed(CATCHERS).has("too-large")).toBe(false);
});
