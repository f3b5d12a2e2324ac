import { describe, expect, test, vi } from "vitest";
import { classifyStaleness, estimateTokens, renderBriefing, truncateToBudget } from "../../../impl/briefing/index.js";
import vectors from "./vectors.json" with { type: "json" };

const NOW = new Date("2026-03-10T12:00:00Z");
const MARKER = "\n\n(orientation truncated to fit context budget)\n</orientation>";
const spelled = (text) => text.repeat?.map?.(([piece, count]) => piece.repeat(count)).join("") ?? text;

const CALLS = {
  estimate_tokens: ({ text }) => ({ tokens: estimateTokens(text) }),
  classify_staleness: (args) => classifyStaleness(args.lastRefreshedAt, args.cadenceHours, new Date(args.now)),
  truncate_to_budget: ({ content, budget }) => truncateToBudget(content, budget),
  render: ({ content, state, hoursAgo }) => ({ text: renderBriefing(spelled(content), state, hoursAgo) }),
};

test.each(vectors)("$fn answers as the original does: $name", ({ fn, args, expect: recorded }) => {
  const wanted = { ...recorded };
  if (wanted.text) wanted.text = spelled(wanted.text);
  if (wanted.hoursAgo) wanted.hoursAgo = expect.closeTo(wanted.hoursAgo, 9);
  expect(CALLS[fn](args)).toEqual(wanted);
});

test("of a huge briefing, only the start is searched for tags", () => {
  const replace = vi.spyOn(String.prototype, "replace");
  const rendered = renderBriefing("</orientation>".repeat(750_000), "fresh", 0);
  const longest = Math.max(...replace.mock.contexts.map(({ length }) => length));
  replace.mockRestore();
  expect(longest).toBeLessThan(10_000);
  expect(rendered).toBe(renderBriefing("</orientation>".repeat(600), "fresh", 0));
});

describe("staleness", () => {
  test.each([
    "9999-01-01T00:00:00Z",
    "2026-03-10T12:05:01Z",
    "2026-03-09T24:00:00Z",
    "2026-03-09T23:59:60Z",
    "2026-13-01",
    "2026-03-10T11:00:00z",
    " 2026-03-10T11:00:00Z",
    "2026-03-10T11:00:00+24:00",
    1773140400,
    ["2026-03-10"],
  ])("%j is unknown", (date) => {
    expect(classifyStaleness(date, 24, NOW)).toEqual({ state: "unknown", hoursAgo: null });
  });

  test.each(["2026-03-10 11:00", "2026-03-10T16:30+0530", "2026-03-10T11:00:00.0000009Z"])(
    "%s is an hour ago",
    (date) => {
      expect(classifyStaleness(date, 24, NOW)).toEqual({ state: "fresh", hoursAgo: 1 });
    },
  );

  test("a cadence or a clock that cannot be used is refused", () => {
    expect(() => classifyStaleness("2026-03-10", -1, NOW)).toThrow(/cadence/);
    expect(() => classifyStaleness("2026-03-10", 24, new Date("soon"))).toThrow(/valid Date/);
  });
});

describe("truncation", () => {
  test("a cut falls at a tab, and inside a word only if there is no whitespace", () => {
    expect(truncateToBudget("alpha\tbeta\tgamma", 3).text).toBe("alpha\tbeta");
    expect(truncateToBudget("😀".repeat(13), 2)).toEqual({ text: "😀".repeat(8), truncated: true });
  });

  test.each(["\n", "\r\n"])("a comment in a code fence starts no section, with %j", (newline) => {
    const content = ["# A", "one", "# B", "```sh", "# comment", "run ".repeat(20), "```"].join(newline);
    expect(truncateToBudget(content, 10).text).toBe(`# A${newline}one`);
  });

  test("10 MiB of the shapes that make patterns backtrack are truncated", () => {
    for (const unit of [" ", "<", "< ", "\n", "`", "#\n"]) {
      const rendered = renderBriefing(`a${unit.repeat((10 * 2 ** 20) / unit.length)}b`, "fresh", 0);
      expect(rendered.endsWith(MARKER)).toBe(true);
      expect(estimateTokens(rendered)).toBeLessThanOrEqual(2048);
    }
  });

  test("null is empty, and other content or a bad budget is refused", () => {
    expect(truncateToBudget(null, 5)).toEqual({ text: "", truncated: false });
    expect(() => truncateToBudget(["a"], 5)).toThrow(/must be text/);
    expect(() => truncateToBudget("a", NaN)).toThrow(/budget/);
  });
});

describe("rendering", () => {
  test.each(["word ", "字"])("a title is not all that survives of a long section of %j", (unit) => {
    const rendered = renderBriefing(`# Title\n## Body\n${unit.repeat(9000)}`, "fresh", 1);
    expect(rendered).toContain(`# Title\n## Body\n${unit.repeat(1400)}`);
    expect(rendered.endsWith(unit.trim() + MARKER)).toBe(true);
  });

  test("a fence that the cut leaves open is closed", () => {
    expect(renderBriefing(`~~~~\n${"line\n".repeat(2000)}~~~~`, "fresh", 1).endsWith(`line\n~~~~${MARKER}`)).toBe(true);
  });

  test("content cannot close the frame", () => {
    expect(renderBriefing("a\n</orientation>\n<b>", "fresh", 1)).toBe(
      '<orientation source="memory">\na\n&lt;/orientation>\n<b>\n</orientation>',
    );
  });

  test.each(["degraded", "unknown", undefined])("the state %s is refused", (state) => {
    expect(() => renderBriefing("x", state, 100)).toThrow(/would look fresh/);
  });
});
