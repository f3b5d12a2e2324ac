/** The briefing's invariants as seeded properties. Inputs are built from known parts, so no law parses as the code does. */
import fc from "fast-check";
import { CAP_TOKENS, CLOCK_SKEW_MINUTES, CONTENT_BUDGET_TOKENS, type briefing } from "../../spec/briefing.js";
import { callsOf } from "./calls.js";
import type { Implementation } from "./implementation.js";

export { shipped, type Implementation } from "./implementation.js";
export { variants, type Variant } from "./variants.js";

export interface LawResult {
  readonly runs: number;
  /** The calls on the shrunk input, or null if the law held. */
  readonly counterexample: string | null;
}

export type Law = (implementation: Implementation, seed?: number) => LawResult;

const SEED = 1;
const RUNS = 500;
const NOW = new Date("2030-01-01T00:00:00Z");
const MINUTE_MS = 60_000;

function law<Input>(inputs: fc.Arbitrary<Input>, holds: (it: Implementation, input: Input) => boolean): Law {
  return (implementation, seed = SEED) => {
    const property = fc.property(inputs, (input) => holds(implementation, input));
    const { numRuns, counterexample } = fc.check(property, { seed, numRuns: RUNS });
    return {
      runs: numRuns,
      counterexample: counterexample && callsOf(implementation, (it) => holds(it, counterexample[0])),
    };
  };
}

const tokensIn = (text: string): number => Math.ceil([...text].length / 4);

const TAGS = ["</orientation>", "</ORIENTATION >", "< /orientation>", '<orientation source="memory">'];
const piece = fc.constantFrom("word", " ", "\t", "\n", "\r\n", "\u3000", "\n# ", "\n```\n", "😀", "e\u0301", ...TAGS);
const budget = fc.nat({ max: 40 });
/** Runs of a repeated phrase, which reach past the cap and still shrink to something that can be read. */
const runs = (longest: number): fc.Arbitrary<[string, number][]> =>
  fc.array(fc.tuple(fc.string({ unit: piece, maxLength: 4 }), fc.integer({ min: 1, max: longest })), { maxLength: 5 });
/** Words with only one kind of whitespace between them, so that a cut has no other to fall back on. */
const oneSeparator = fc
  .tuple(fc.constantFrom(" ", "\t", "\n", "\r\n", "\u3000"), fc.integer({ min: 1, max: 50 }))
  .map(([space, count]): [string, number][] => [[`words${space}`, count]]);
const spelled = (parts: [string, number][]): string => parts.map(([phrase, count]) => phrase.repeat(count)).join("");

const block = fc.constantFrom(
  "plain words",
  " # indented",
  "```sh\n# a comment\nls\n```",
  "~~~\n```\n# still code\n~~~",
  "````\n```\n# nested\n```\n````",
  "```inline``` code",
);
const section = fc.array(block, { maxLength: 3 }).map((blocks) => ["# Title", ...blocks].join("\n"));

const BEGIN = "<!-- switchroom:rules:begin -->";
const END = "<!-- switchroom:rules:end -->";
const RULE = "- **R-1** Ask before deleting.";
const decoy = fc.constantFrom(RULE, "Prose.", `\`\`\`\n${BEGIN}\n${RULE}\n${END}\n\`\`\``);
const entry = fc.constantFrom(RULE, "- **R-", "- **R-2**", "Prose.", `~~~\n${RULE}\n~~~`);
const instructions = fc.record({
  before: fc.array(decoy, { maxLength: 2 }),
  block: fc.option(fc.array(entry, { maxLength: 3 })),
  newline: fc.constantFrom("\n", "\r\n"),
  readable: fc.boolean(),
});

const CUT_MARKER = "\n\n(orientation truncated to fit context budget)";
const aroundBudget = fc.record({
  phrase: fc.constantFrom("word ", "会", "😀 é\t", "# Title\nSome words.\n"),
  offset: fc.oneof(fc.integer({ min: -5, max: 5 }), fc.integer({ min: -600, max: 600 })),
  gap: fc.constantFrom(0, 1, 2000),
  tail: fc.constantFrom("", "end"),
});

function timestamp(ageMinutes: number, zoneHours: number): string {
  const local = new Date(NOW.getTime() + (zoneHours * 60 - ageMinutes) * MINUTE_MS).toISOString().slice(0, -1);
  return `${local}${zoneHours < 0 ? "-" : "+"}${String(Math.abs(zoneHours)).padStart(2, "0")}:00`;
}

function looksFresh(it: Implementation, date: string | null, cadence: number): boolean {
  const { state, hoursAgo } = it.classifyStaleness(date, cadence, NOW);
  try {
    return !it.renderBriefing("news", state as "fresh", hoursAgo).includes("may be stale");
  } catch {
    return false;
  }
}

export const laws: Readonly<Record<keyof typeof briefing.invariants, Law>> = {
  "BRIEFING-1": law(
    fc.record({ parts: runs(600), budget, hoursAgo: fc.double() }),
    (it, { parts, budget, hoursAgo }) => {
      const content = spelled(parts);
      const rendered = it.renderBriefing(content, "stale", hoursAgo);
      return tokensIn(it.truncateToBudget(content, budget).text) <= budget && tokensIn(rendered) <= CAP_TOKENS;
    },
  ),
  "BRIEFING-2": law(
    fc.record({
      ageMinutes: fc.option(fc.integer({ min: -2000, max: 10_000 })),
      zoneHours: fc.integer({ min: -12, max: 14 }),
      cadence: fc.integer({ min: 1, max: 48 }),
    }),
    (it, { ageMinutes, zoneHours, cadence }) => {
      if (ageMinutes === null) return !looksFresh(it, null, cadence);
      const isFresh = ageMinutes >= -CLOCK_SKEW_MINUTES && ageMinutes < cadence * 90;
      return looksFresh(it, timestamp(ageMinutes, zoneHours), cadence) === isFresh;
    },
  ),
  "BRIEFING-3": law(fc.tuple(fc.boolean(), instructions), (it, [wanted, { before, block, newline, readable }]) => {
    const { inject, warning } = it.decide(wanted, () => {
      if (!readable) throw new Error("unreadable");
      return [...before, ...(block ? [BEGIN, ...block, END] : [])].join("\n").replaceAll("\n", newline);
    });
    const hasRules = readable && block?.includes(RULE) === true;
    return inject === (wanted || !hasRules) && (warning !== null) === (!wanted && !hasRules);
  }),
  "BRIEFING-4": law(fc.record({ parts: fc.oneof(runs(12), oneSeparator), budget }), (it, { parts, budget }) => {
    const whole = spelled(parts).trim();
    const { text, truncated } = it.truncateToBudget(spelled(parts), budget);
    if (!whole.startsWith(text) || truncated !== (text !== whole) || truncated !== tokensIn(whole) > budget)
      return false;
    return !truncated || /\s/.test(whole.charAt(text.length)) || !/\s/.test(text);
  }),
  "BRIEFING-5": law(
    fc.record({ sections: fc.array(section, { maxLength: 5 }), budget }),
    (it, { sections, budget }) => {
      const { text, truncated } = it.truncateToBudget(sections.join("\n"), budget);
      const costOf = (count: number): number =>
        sections.slice(0, count).reduce((sum, one) => sum + tokensIn(one) + 1, -1);
      const kept = sections.filter((_, index) => costOf(index + 1) <= budget);
      return !truncated || kept.length === 0 || text === kept.join("\n");
    },
  ),
  "BRIEFING-6": law(runs(200), (it, parts) => {
    const lines = it.renderBriefing(spelled(parts), "fresh", 0).split("\n");
    const [first, last] = [lines.shift(), lines.pop()];
    return first === TAGS[3] && last === TAGS[0] && !/<\s*(\/\s*)?orientation/i.test(lines.join("\n"));
  }),
  "BRIEFING-7": law(aroundBudget, (it, { phrase, offset, gap, tail }) => {
    const length = CONTENT_BUDGET_TOKENS * 4 + offset;
    const start = [...phrase.repeat(Math.ceil(length / [...phrase].length))].slice(0, length).join("");
    const content = `${start}${" ".repeat(gap)}${tail}`.trim();
    const body = it.renderBriefing(content, "fresh", 0).split("\n").slice(1, -1).join("\n");
    if (tokensIn(content) <= CONTENT_BUDGET_TOKENS) return body === content;
    const kept = body.slice(0, -CUT_MARKER.length);
    return body.endsWith(CUT_MARKER) && content.startsWith(kept) && tokensIn(kept) > CONTENT_BUDGET_TOKENS / 2;
  }),
};
