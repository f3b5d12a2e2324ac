import { decide } from "../../impl/briefing/directives.js";
import { classifyStaleness, renderBriefing, sessionStart, truncateToBudget } from "../../impl/briefing/index.js";

export const shipped = { classifyStaleness, truncateToBudget, renderBriefing, decide, sessionStart };

/** The functions that the laws are about. */
export type Implementation = typeof shipped;

export interface LawResult {
  readonly runs: number;
  /** How many of them were the invariant's witness: a case that puts it to the test. */
  readonly reached: number;
  /** What happens on the shrunk input, or null if the law held. */
  readonly counterexample: string | null;
}

/** A law about the whole hook gives a promise. */
export type Law = (implementation: Implementation, seed?: number) => LawResult | Promise<LawResult>;
