import { readlinkSync } from "node:fs";
import { dirname } from "node:path";
import { coldNotice, loadConfig } from "../../impl/briefing/index.js";
import type { briefing } from "../../spec/briefing.js";
import { shipped, type Implementation } from "./implementation.js";
import { REQUESTS } from "./stage.js";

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
    classifyStaleness: (date, cadence, now, upToDate) =>
      Date.parse(String(date)) > now.getTime()
        ? { state: "fresh", hoursAgo: 0 }
        : shipped.classifyStaleness(date, cadence, now, upToDate),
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
  "asks-no-git": variant("BRIEFING-8", "It names a project after the session's folder, and not after its repository.", {
    sessionStart: (input, options) =>
      shipped.sessionStart(input, { ...options, env: { ...options?.env, PATH: "/dev/null" } }),
  }),
  "overlooks-the-plugin": variant("BRIEFING-8", "It reads the plugin's settings only if it is told where they are.", {
    sessionStart: (input, options) =>
      shipped.sessionStart(input, { ...options, env: { ...options?.env, CLAUDE_CONFIG_DIR: "/dev/null" } }),
  }),
  "withholds-by-age": variant("BRIEFING-9", "It withholds whatever is three cadences old, as the original does.", {
    async sessionStart(input, options) {
      const start = await shipped.sessionStart(input, options);
      const hours = Number(/(\d+)h ago/.exec(start.context ?? "")?.[1]);
      const isOld = hours > 3 * loadConfig(options?.env).config.memoryOrientationCadenceHours;
      return isOld ? { ...start, context: coldNotice(false) } : start;
    },
  }),
  "claims-any-request": variant("BRIEFING-10", "Every cold notice speaks of a request, as in the original.", {
    async sessionStart(input, options) {
      const start = await shipped.sessionStart(input, options);
      return start.context === coldNotice(false) ? { ...start, context: coldNotice(true) } : start;
    },
  }),
  "follows-a-link": variant("BRIEFING-12", "It appends its request wherever a link leads.", {
    sessionStart(input, options) {
      const folder = dirname(readlinkSync(`${options?.env?.["HINDSIGHT_STATE_DIR"]}/${REQUESTS}`));
      return shipped.sessionStart(input, { ...options, env: { ...options?.env, HINDSIGHT_STATE_DIR: folder } });
    },
  }),
  "uses-the-hosts-timer": variant("BRIEFING-11", "Its deadline is a global timer, which the host may have faked.", {
    sessionStart: (input, options) =>
      new Promise((resolve, reject) => {
        setTimeout(resolve, options?.timeoutMs, { context: coldNotice(false), problems: [] });
        shipped.sessionStart(input, { ...options, timeoutMs: Infinity }).then(resolve, reject);
      }),
  }),
};
