import { HoldfastError } from "../sys/errors.js";
import { estimateTokens, headOf, isHeading, isSpaceAt, linesOf, textOf, trim } from "./text.js";

export interface Truncation {
  readonly text: string;
  readonly truncated: boolean;
}

/** BRIEFING-4: cuts at the last whitespace within the budget. With none there, it has to cut inside the first word. */
export function cutAtSpace(text: string, budget: number): string {
  const head = headOf(text, budget);
  let end = head.length - 1;
  while (end > 0 && !isSpaceAt(head, end)) end--;
  return trim(end > 0 ? head.slice(0, end) : head);
}

/** BRIEFING-5: where the last section that fits ends, or 0 if the first does not. The whole text is over the budget. */
function endOfWholeSections(text: string, budget: number): number {
  let end = 0;
  let spent = 0;
  // Nothing past this can fit. The extra token shows a heading that follows a section which just does.
  for (const line of linesOf(headOf(text, budget + 1))) {
    if (line.start === 0 || !isHeading(line)) continue;
    spent +=
      end === 0
        ? estimateTokens(text.slice(0, line.start - 1))
        : estimateTokens(text.slice(end + 1, line.start - 1)) + 1;
    if (spent > budget) break;
    end = line.start - 1;
  }
  return end;
}

/**
 * Trims `content` and keeps as many whole sections as fit in `budget` tokens. A section starts at a `#` line.
 *
 * @throws {@link HoldfastError}
 * - `bad-input` if the content is not text, or the budget is not a number from 0 up.
 * @example
 * ```ts
 * const { text, truncated } = truncateToBudget(summary, 500);
 * ```
 * @see [The manual](../../docs/briefing.md#the-library) and [the specification](../../docs/spec/briefing.md)
 */
export function truncateToBudget(content: string | null | undefined, budget: number): Truncation {
  if (typeof budget !== "number" || !(budget >= 0)) {
    throw new HoldfastError("bad-input", `the budget must be a number of tokens, 0 or more, not ${String(budget)}`);
  }
  const tokens = Math.floor(budget);
  const text = trim(textOf(content));
  // BRIEFING-1, BRIEFING-4: text that fits stays whole, and of any other only a start within the budget is kept.
  if (headOf(text, tokens).length === text.length) return { text, truncated: false };
  const end = endOfWholeSections(text, tokens);
  return { text: end === 0 ? cutAtSpace(text, tokens) : trim(text.slice(0, end)), truncated: true };
}
