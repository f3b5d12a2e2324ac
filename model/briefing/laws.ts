/** What the briefing's model must satisfy, and what any cut or framed text must, by invariant. */
import { CAP_TOKENS, CONTENT_BUDGET_TOKENS } from "../../spec/briefing/limits.js";
import { settingsOf, type Situation, type Start, type turn } from "../briefing.js";

const hoursOld = ({ answer }: Situation): number =>
  typeof answer === "object" ? (answer.ageMinutes ?? NaN) / 60 : NaN;
const cadenceOf = (situation: Situation): number => Number(settingsOf(situation).memoryOrientationCadenceHours);

/** Of the start of a session. */
export const laws: Readonly<Record<string, (situation: Situation, start: Start) => boolean>> = {
  "BRIEFING-2": (situation, { shows }) => shows !== "summary" || hoursOld(situation) < 1.5 * cadenceOf(situation),
  "BRIEFING-8": (_, { asks, requests }) => asks === null || requests === null || asks === requests,
  "BRIEFING-9": (situation, { shows, asks }) => {
    const isCurrent = typeof situation.answer === "object" && situation.answer.upToDate && hoursOld(situation) >= 0;
    return asks === null || !isCurrent || shows.startsWith("summary");
  },
  "BRIEFING-10": (_, { shows, requests, claimsRequest }) =>
    claimsRequest === (requests !== null) && (requests === null || shows === "cold notice"),
  "BRIEFING-11": ({ answer }, { shows }) => answer !== "late" || !shows.startsWith("summary"),
};

/** Of a turn. */
export const turnLaws = {
  "BRIEFING-3": (hasRules: boolean, { inject }: ReturnType<typeof turn>): boolean => inject || hasRules,
};

interface Cut {
  readonly text: string;
  readonly truncated: boolean;
}

const CUT_MARKER = "\n\n(orientation truncated to fit context budget)";
const tokensIn = (text: string): number => Math.ceil([...text].length / 4);

export const fits = (text: string, budget = CAP_TOKENS): boolean => tokensIn(text) <= budget;

function cutsBetweenWords(whole: string, budget: number, { text, truncated }: Cut): boolean {
  if (!whole.startsWith(text) || truncated !== (text !== whole) || truncated === fits(whole, budget)) return false;
  return !truncated || /\s/.test(whole.charAt(text.length)) || !/\s/.test(text);
}

function keepsSections(sections: readonly string[], budget: number, { text, truncated }: Cut): boolean {
  const costOf = (count: number): number => sections.slice(0, count).reduce((sum, one) => sum + tokensIn(one) + 1, -1);
  const kept = sections.filter((_, index) => costOf(index + 1) <= budget);
  return !truncated || kept.length === 0 || text === kept.join("\n");
}

const inFrame = (block: string): string | undefined =>
  /^<orientation source="memory">\n([^]*)\n<\/orientation>$/.exec(block)?.[1];

function hasOneFrame(block: string): boolean {
  const body = inFrame(block);
  return body !== undefined && !/<\s*(\/\s*)?orientation/i.test(body);
}

/** For content that has no tag or fence. */
function isStartOf(content: string, block: string): boolean {
  const body = inFrame(block) ?? "";
  if (fits(content, CONTENT_BUDGET_TOKENS)) return body === content;
  const kept = body.slice(0, -CUT_MARKER.length);
  return body.endsWith(CUT_MARKER) && content.startsWith(kept) && !fits(kept, CONTENT_BUDGET_TOKENS / 2);
}

/** Of a text that the code has cut or framed. */
export const textLaws = {
  "BRIEFING-1": fits,
  "BRIEFING-4": cutsBetweenWords,
  "BRIEFING-5": keepsSections,
  "BRIEFING-6": hasOneFrame,
  "BRIEFING-7": isStartOf,
};

/** Why the model cannot state each of the others. */
export const unstated = { "BRIEFING-12": "the model has no links" };
