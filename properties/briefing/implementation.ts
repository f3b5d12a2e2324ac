import { decide } from "../../impl/briefing/directives.js";
import { classifyStaleness, renderBriefing, truncateToBudget } from "../../impl/briefing/index.js";

/** The pure part of the briefing, which the laws are about. */
export interface Implementation {
  readonly classifyStaleness: typeof classifyStaleness;
  readonly truncateToBudget: typeof truncateToBudget;
  readonly renderBriefing: typeof renderBriefing;
  readonly decide: typeof decide;
}

export const shipped: Implementation = { classifyStaleness, truncateToBudget, renderBriefing, decide };
