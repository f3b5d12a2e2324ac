import { CONTENT_BUDGET_TOKENS } from "../../spec/briefing/limits.js";
import { HoldfastError } from "../sys/errors.js";
import { headOf, isHeading, linesOf, textOf, trim } from "./text.js";
import { cutAtSpace, truncateToBudget } from "./truncate.js";

const CUT_MARKER = "(orientation truncated to fit context budget)";
const COLD = "orientation model not yet built or refreshed — booting without a briefing";
const FRAME_TAG = /<(?=[\s/]*orientation)/gi;
/** Enough to see a tag or a heading that begins just within the budget. */
const LOOKAHEAD_TOKENS = 64;
/** A longer one stays open: closing it could pass the cap. */
const FENCE_LIMIT = 100;

const framed = (...lines: string[]): string => ['<orientation source="memory">', ...lines, "</orientation>"].join("\n");

function roundHalfToEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

function staleLabel(hoursAgo: number | null): string {
  if (hoursAgo === null || !Number.isFinite(hoursAgo)) return "(orientation staleness unknown — may be stale)";
  return `(orientation last refreshed ${roundHalfToEven(hoursAgo)}h ago — may be stale)`;
}

const hasBody = (text: string): boolean =>
  [...linesOf(text)].some((line) => !isHeading(line) && trim(line.text) !== "");

/** Otherwise the marker, and the end of the frame, would read as code. */
function withFenceClosed(text: string): string {
  const fence = [...linesOf(text)].at(-1)?.openFence;
  return fence && fence.length <= FENCE_LIMIT ? `${text}\n${fence}` : text;
}

function bodyOf(content: string): string {
  // Escaping only makes text longer, so nothing far past the budget can matter, and the rest is never scanned.
  const whole = trim(content);
  const head = headOf(whole, CONTENT_BUDGET_TOKENS + LOOKAHEAD_TOKENS);
  // BRIEFING-7: the mark keeps a cut that falls in whitespace from being trimmed into text that seems to fit.
  const kept = head.length < whole.length ? `${head}…` : head;
  // BRIEFING-6. Before the cut, since escaping makes text longer (BRIEFING-1).
  const escaped = kept.replace(FRAME_TAG, "&lt;");
  const { text, truncated } = truncateToBudget(escaped, CONTENT_BUDGET_TOKENS);
  // BRIEFING-7: the marker is there exactly when something was cut.
  if (!truncated) return text;
  // Headings alone say nothing. The last cut is for scripts that are written without spaces.
  const cuts = [text, cutAtSpace(escaped, CONTENT_BUDGET_TOKENS), trim(headOf(escaped, CONTENT_BUDGET_TOKENS))];
  return `${withFenceClosed(cuts.find(hasBody) ?? text)}\n\n${CUT_MARKER}`;
}

/**
 * The block to inject. Only `fresh` and `stale` content may be shown: for the rest, use {@link coldNotice}.
 *
 * @throws {@link HoldfastError}
 * - `bad-input` if the content is not text, or the state is any other.
 * @example
 * ```ts
 * const block = renderBriefing("# Now\nShip it.", "stale", 80);
 * ```
 * @see [The manual](../../docs/briefing.md#the-library) and [the specification](../../docs/spec/briefing.md)
 */
export function renderBriefing(
  content: string | null | undefined,
  state: "fresh" | "stale",
  hoursAgo: number | null,
): string {
  // BRIEFING-2: what is too old or undated is never rendered, and what is stale gets its label.
  if (state !== "fresh" && state !== "stale") {
    throw new HoldfastError("bad-input", `a briefing that is ${String(state)} would look fresh: show the cold notice`);
  }
  const body = bodyOf(textOf(content));
  return state === "stale" ? framed(staleLabel(hoursAgo), body) : framed(body);
}

/**
 * The block to inject when there is no briefing to show.
 *
 * @throws Nothing.
 * @example
 * ```ts
 * const block = coldNotice(false);
 * ```
 * @see [The manual](../../docs/briefing.md#the-library) and [the specification](../../docs/spec/briefing.md)
 */
export function coldNotice(refreshRequested: boolean): string {
  return framed(refreshRequested ? `${COLD} (a background refresh has been requested)` : COLD);
}
