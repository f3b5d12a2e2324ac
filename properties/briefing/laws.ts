/** The briefing's invariants as seeded properties. Inputs are built from known parts, so no law parses as the code does. */
import fc from "fast-check";
import { showing, turn, type Start } from "../../model/briefing.js";
import { fits, textLaws } from "../../model/briefing/laws.js";
import { CONTENT_BUDGET_TOKENS, type briefing } from "../../spec/briefing.js";
import { callsOf } from "./calls.js";
import type { Implementation, Law } from "./implementation.js";
import { sessionLaws } from "./sessions.js";

export { shipped, type Implementation, type Law, type LawResult } from "./implementation.js";
export { variants, type Variant } from "./variants.js";

const SEED = 1;
const RUNS = 500;
const NOW = new Date("2030-01-01T00:00:00Z");
const MINUTE_MS = 60_000;

function law<Input>(
  inputs: fc.Arbitrary<Input>,
  holds: (it: Implementation, input: Input) => boolean,
  witness: (input: Input) => boolean,
): Law {
  return (implementation, seed = SEED) => {
    let reached = 0;
    const property = fc.property(inputs, (input) => {
      if (witness(input)) reached++;
      return holds(implementation, input);
    });
    const { numRuns, counterexample } = fc.check(property, { seed, numRuns: RUNS });
    return {
      runs: numRuns,
      reached,
      counterexample: counterexample && callsOf(implementation, (it) => holds(it, counterexample[0])),
    };
  };
}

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

const aroundBudget = fc
  .record({
    phrase: fc.constantFrom("word ", "会", "😀 é\t", "# Title\nSome words.\n"),
    offset: fc.oneof(fc.integer({ min: -5, max: 5 }), fc.integer({ min: -600, max: 600 })),
    gap: fc.constantFrom(0, 1, 2000),
    tail: fc.constantFrom("", "end"),
  })
  .map(({ phrase, offset, gap, tail }) => {
    const length = CONTENT_BUDGET_TOKENS * 4 + offset;
    const start = [...phrase.repeat(Math.ceil(length / [...phrase].length))].slice(0, length).join("");
    return `${start}${" ".repeat(gap)}${tail}`.trim();
  });

function timestamp(ageMinutes: number, zoneHours: number): string {
  const local = new Date(NOW.getTime() + (zoneHours * 60 - ageMinutes) * MINUTE_MS).toISOString().slice(0, -1);
  return `${local}${zoneHours < 0 ? "-" : "+"}${String(Math.abs(zoneHours)).padStart(2, "0")}:00`;
}

function shownBy(it: Implementation, date: string | null, cadence: number, upToDate: boolean): Start["shows"] {
  const { state, hoursAgo } = it.classifyStaleness(date, cadence, NOW, upToDate);
  try {
    return it.renderBriefing("news", state as "fresh", hoursAgo).includes("may be stale")
      ? "summary with its age"
      : "summary";
  } catch {
    return "cold notice";
  }
}

export const laws: Readonly<Record<keyof typeof briefing.invariants, Law>> = {
  "BRIEFING-1": law(
    fc.record({ content: runs(600).map(spelled), budget, hoursAgo: fc.double() }),
    (it, { content, budget, hoursAgo }) =>
      textLaws["BRIEFING-1"](it.truncateToBudget(content, budget).text, budget) &&
      textLaws["BRIEFING-1"](it.renderBriefing(content, "stale", hoursAgo)),
    ({ content }) => !fits(content),
  ),
  "BRIEFING-2": law(
    fc.record({
      ageMinutes: fc.option(fc.integer({ min: -2000, max: 10_000 })),
      upToDate: fc.boolean(),
      zoneHours: fc.integer({ min: -12, max: 14 }),
      cadence: fc.integer({ min: 1, max: 48 }),
    }),
    (it, { zoneHours, cadence, ...summary }) => {
      const date = summary.ageMinutes === null ? null : timestamp(summary.ageMinutes, zoneHours);
      return shownBy(it, date, cadence, summary.upToDate) === showing(summary, cadence);
    },
    (summary) => showing(summary, summary.cadence) !== "summary",
  ),
  "BRIEFING-3": law(
    fc.tuple(fc.boolean(), instructions),
    (it, [wanted, { before, block, newline, readable }]) => {
      const { inject, warning } = it.decide(wanted, () => {
        if (!readable) throw new Error("unreadable");
        return [...before, ...(block ? [BEGIN, ...block, END] : [])].join("\n").replaceAll("\n", newline);
      });
      const expected = turn(wanted, readable && block?.includes(RULE) === true);
      return inject === expected.inject && (warning !== null) === expected.warns;
    },
    ([wanted, { block, readable }]) => !wanted && readable && block?.includes(RULE) === false,
  ),
  "BRIEFING-4": law(
    fc.record({ content: fc.oneof(runs(12), oneSeparator).map(spelled), budget }),
    (it, { content, budget }) => textLaws["BRIEFING-4"](content.trim(), budget, it.truncateToBudget(content, budget)),
    ({ content, budget }) => !fits(content.trim(), budget),
  ),
  "BRIEFING-5": law(
    fc.record({ sections: fc.array(section, { maxLength: 5 }), budget }),
    (it, { sections, budget }) =>
      textLaws["BRIEFING-5"](sections, budget, it.truncateToBudget(sections.join("\n"), budget)),
    ({ sections, budget }) => fits(sections[0] ?? "", budget) && !fits(sections.join("\n"), budget),
  ),
  "BRIEFING-6": law(
    runs(200).map(spelled),
    (it, content) => textLaws["BRIEFING-6"](it.renderBriefing(content, "fresh", 0)),
    (content) => TAGS.some((tag) => content.includes(tag)),
  ),
  "BRIEFING-7": law(
    aroundBudget,
    (it, content) => textLaws["BRIEFING-7"](content, it.renderBriefing(content, "fresh", 0)),
    (content) => !fits(content, CONTENT_BUDGET_TOKENS),
  ),
  ...sessionLaws,
};
