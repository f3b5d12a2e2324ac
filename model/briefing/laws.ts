/** What the briefing's model must satisfy, and what any cut or framed text must, by invariant. */
import { CAP_TOKENS, CONTENT_BUDGET_TOKENS } from "../../spec/briefing/limits.js";
import { settingsOf, type Situation, type Start } from "../briefing.js";

const hoursOld = ({ answer }: Situation): number =>
  typeof answer === "object" ? (answer.ageMinutes ?? NaN) / 60 : NaN;
const cadenceOf = (situation: Situation): number => Number(settingsOf(situation).memoryOrientationCadenceHours);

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

interface Cut {
  readonly text: string;
  readonly truncated: boolean;
}

const CUT_MARKER = "\n\n(orientation truncated to fit context budget)";
const tokensIn = (text: string): number => Math.ceil([...text].length / 4);

/** BRIEFING-1. */
export const fits = (text: string, budget = CAP_TOKENS): boolean => tokensIn(text) <= budget;

/** BRIEFING-4. */
export function cutsBetweenWords(whole: string, budget: number, { text, truncated }: Cut): boolean {
  if (!whole.startsWith(text) || truncated !== (text !== whole) || truncated === fits(whole, budget)) return false;
  return !truncated || /\s/.test(whole.charAt(text.length)) || !/\s/.test(text);
}

/** BRIEFING-5. */
export function keepsSections(sections: readonly string[], budget: number, { text, truncated }: Cut): boolean {
  const costOf = (count: number): number => sections.slice(0, count).reduce((sum, one) => sum + tokensIn(one) + 1, -1);
  const kept = sections.filter((_, index) => costOf(index + 1) <= budget);
  return !truncated || kept.length === 0 || text === kept.join("\n");
}

const inFrame = (block: string): string | undefined =>
  /^<orientation source="memory">\n([^]*)\n<\/orientation>$/.exec(block)?.[1];

/** BRIEFING-6. */
export function hasOneFrame(block: string): boolean {
  const body = inFrame(block);
  return body !== undefined && !/<\s*(\/\s*)?orientation/i.test(body);
}

/** BRIEFING-7, for content that has no tag or fence. */
export function isStartOf(content: string, block: string): boolean {
  const body = inFrame(block) ?? "";
  if (fits(content, CONTENT_BUDGET_TOKENS)) return body === content;
  const kept = body.slice(0, -CUT_MARKER.length);
  return body.endsWith(CUT_MARKER) && content.startsWith(kept) && !fits(kept, CONTENT_BUDGET_TOKENS / 2);
}
