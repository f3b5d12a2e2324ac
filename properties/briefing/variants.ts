import type { briefing } from "../../spec/briefing.js";
import { shipped, type Implementation } from "./implementation.js";

export interface Variant {
  readonly flaw: string;
  readonly breaks: keyof typeof briefing.invariants;
  readonly implementation: Implementation;
}

const variant = (breaks: Variant["breaks"], flaw: string, changes: Partial<Implementation>): Variant => ({
  flaw,
  breaks,
  implementation: { ...shipped, ...changes },
});

/** Truncates as if the code could not see `hidden`, by putting a character of the same width in its place. */
const blindTo =
  (hidden: string): Implementation["truncateToBudget"] =>
  (content, budget) => {
    const { text, truncated } = shipped.truncateToBudget(content?.trim().replaceAll(hidden, "¤"), budget);
    return { text: text.replaceAll("¤", hidden), truncated };
  };

export const variants: Readonly<Record<string, Variant>> = {
  "escapes-after-cutting": variant("BRIEFING-1", "It escapes the tags after the cut, which makes the text longer.", {
    renderBriefing: (content, ...rest) =>
      shipped.renderBriefing(content?.replaceAll("<", "¤"), ...rest).replaceAll("¤", "&lt;"),
  }),
  "future-is-fresh": variant("BRIEFING-2", "Any date in the future has the age 0, as in the original.", {
    classifyStaleness: (date, cadence, now) =>
      Date.parse(String(date)) > now.getTime()
        ? { state: "fresh", hoursAgo: 0 }
        : shipped.classifyStaleness(date, cadence, now),
  }),
  "renders-any-state": variant("BRIEFING-2", "Only `stale` is labelled, and nothing refused, as in the original.", {
    renderBriefing: (content, state, hoursAgo) =>
      shipped.renderBriefing(content, state === "stale" ? state : "fresh", hoursAgo),
  }),
  "ignores-zone": variant("BRIEFING-2", "Every timestamp is read as UTC.", {
    classifyStaleness: (date, ...rest) =>
      shipped.classifyStaleness(String(date).replace(/[+-]\d\d:\d\d$/, ""), ...rest),
  }),
  "trusts-any-block": variant("BRIEFING-3", "A bare `- **R-`, or an example, counts as a rule, as in the original.", {
    decide: (inject, read) =>
      shipped.decide(inject, () => (read() ?? "").replace(/```|~~~/g, "").replaceAll("- **R-", "- **R-1** x")),
  }),
  "cuts-at-spaces-only": variant("BRIEFING-4", "A tab is no place to cut, as in the original.", {
    truncateToBudget: blindTo("\t"),
  }),
  "blind-to-fences": variant("BRIEFING-5", "A `#` line in a code fence starts a section, as in the original.", {
    truncateToBudget: blindTo("`"),
  }),
  "copies-tags": variant("BRIEFING-6", "Content is copied as it is, as in the original.", {
    renderBriefing: (...args) => shipped.renderBriefing(...args).replaceAll("&lt;", "<"),
  }),
  "cuts-silently": variant("BRIEFING-7", "It looks only at the start of long content, which may then seem to fit.", {
    renderBriefing: (content, ...rest) => shipped.renderBriefing(content?.slice(0, 8000), ...rest),
  }),
};
