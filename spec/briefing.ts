import { CAP_TOKENS, CLOCK_SKEW_MINUTES, CONTENT_BUDGET_TOKENS, DEADLINE_MS } from "./briefing/limits.js";
import type { Specification } from "./specification.js";

export * from "./briefing/limits.js";

export const briefing = {
  name: "briefing",
  purpose:
    "An agent starts each session knowing nothing of the last. A *briefing* is a dated summary that is fetched from " +
    "a Hindsight memory server and put in front of it, within a token cap and never looking fresher than it is. " +
    "The server keeps the summary as a *model* in a *bank*, and is meant to refresh it once per *cadence*. When there " +
    "is nothing fit to show, the agent gets a *cold notice* that says so. The configuration, requests and output are " +
    "those of the orientation hook of switchroom, an agent harness that this page calls *the original*.",
  files: {
    "$CLAUDE_PLUGIN_ROOT/settings.json": "The configuration of Hindsight's plugin. Only read.",
    "~/.claude/plugins/installed_plugins.json": "Says where that plugin is, if the variable is not set. Only read.",
    "~/.hindsight/claude-code.json": "Configuration, which overrides the plugin's. Only read.",
    "$HINDSIGHT_STATE_DIR/orientation-refresh-pending.jsonl":
      "Gets one line for each cold notice, to ask for a refresh.",
    "CLAUDE.md": "Searched for a rules block, when directives are turned off. Only read.",
  },
  operations: {
    estimateTokens: "A quarter of the number of code points, rounded up.",
    classifyStaleness: "Gives the state and age of a timestamp, by [a table](briefing/tables.md#staleness).",
    truncateToBudget:
      "Trims, then keeps whole sections in order while they fit. A first section that is over the budget is cut at " +
      "its last whitespace within it, or at the budget itself if there is none.",
    renderBriefing:
      "Puts `fresh` or `stale` content in its *frame*, a pair of `<orientation>` tags, and refuses any other state. If only headings would survive, it fills the " +
      "budget from the next section. It closes a code fence that its cut has left open.",
    coldNotice: "What is shown in place of a briefing. It mentions a refresh only if one was recorded.",
    fetchBriefing:
      "Goes through the bank's list of models page by page, and reads the first with the wanted name, all under one " +
      "deadline. A model that the server is still generating comes back with no content and no date.",
    loadConfig: "Merges the defaults, the two files and the environment, and checks every value.",
    sessionStart: "The hook: nothing if it is off, and otherwise a briefing or, after any failure, the cold notice.",
    decideDirectives:
      "Says whether a turn gets *directives*, the standing orders that the server keeps, or can do without because " +
      "`CLAUDE.md` holds them as *rules*. It warns if they are turned off and the rules are missing.",
  },
  invariants: {
    "BRIEFING-1": {
      sentence: `Truncated text is never over its budget, and a rendered briefing is never over ${CAP_TOKENS} tokens.`,
      check:
        "Random documents are truncated and rendered, and the result is measured. They hold emoji, and tags that grow " +
        "when escaped, and their sizes lie on both sides of the budget.",
    },
    "BRIEFING-2": {
      sentence: "Content that is old, undated or dated in the future never looks fresh.",
      check: "A known age is spelled in a random zone, classified and rendered. It must be labelled or refused.",
    },
    "BRIEFING-3": {
      sentence: "Every turn has directives or rules.",
      check: "Files are built with and without a real rule. Without one, directives must be injected, with a warning.",
    },
    "BRIEFING-4": {
      sentence: "Truncation keeps a prefix, says exactly when it has cut, and splits a word only if it is the first.",
      check: "The result is compared with the document that it came from, and the next character must be whitespace.",
    },
    "BRIEFING-5": {
      sentence: "If the first section fits, truncation keeps whole sections, and a line in a code fence starts none.",
      check: "Documents are built from known sections. The result must be as many of them as fit.",
    },
    "BRIEFING-6": {
      sentence: "Content cannot close the frame, or open another.",
      check: "Documents hold the tags in several spellings. The output must have one of each, first and last.",
    },
    "BRIEFING-7": {
      sentence: "A rendered briefing is the start of its content, and says that it was cut exactly when it was.",
      check:
        "Documents are built to end just below, at and above the budget, and far above it, some with long runs of " +
        "whitespace there. The text in the frame is compared with the document.",
    },
    "BRIEFING-8": {
      sentence: "The hook asks for the bank that Hindsight's plugin chooses for the same settings and session.",
      check:
        "The whole hook runs on generated settings, in a repository, its subfolder, a worktree, a link and a plain " +
        "folder. The bank that a local server is asked about must be the model's.",
    },
    "BRIEFING-9": {
      sentence:
        "A dated summary is shown until it is three cadences old, and after that while the server has no newer memories for it.",
      check:
        "The server answers with ages on both sides of each edge, and with failures. What is shown must be the model's.",
    },
    "BRIEFING-10": {
      sentence: "A refresh is requested only with a cold notice, which mentions it exactly when it was recorded.",
      check: "In some runs the file of requests cannot be made. That file and the notice must be the model's.",
    },
    "BRIEFING-11": {
      sentence: "A call ends at its deadline, even if its host has faked the timers.",
      check: "Global timers never fire, and the server answers after the deadline. The cold notice must be shown.",
    },
    "BRIEFING-12": {
      sentence: "No request is written through a link.",
      check:
        "A link stands under the name of the file of requests. Nothing may appear behind it, and no request be claimed.",
    },
  },
  crashes: [
    "The hook changes no file but the refresh requests, which it appends to and does not sync. A power cut may lose " +
      "a request, and the next cold start makes another.",
  ],
  assumptions: [
    `The server's clock is at most ${CLOCK_SKEW_MINUTES} minutes ahead of ours.`,
    "Something else reads the refresh requests, and empties their file.",
  ],
  notPromised: [
    "That the estimate is any model's real token count. (BRIEFING-1)",
    "That the content is true or harmless. Only the frame's own tags are escaped. (BRIEFING-6)",
  ],
  limits: [
    `Content is cut to ${CONTENT_BUDGET_TOKENS} tokens.`,
    `The wait for a turn, the search for the bank, the health check and all reads share one deadline of ${DEADLINE_MS / 1000} seconds.`,
    "The first 100,000 models of a bank are searched.",
    "A response has at most 32 MiB. A configuration file, `CLAUDE.md` or the hook's input has at most 16 MiB.",
  ],
  differences: [
    "A wrongly shaped answer or configuration gives the cold notice, not silence, and its cause goes to standard error.",
    "The deadline covers all requests together, not each wait on a socket.",
    `A timestamp more than ${CLOCK_SKEW_MINUTES} minutes in the future is \`unknown\`.`,
    "Every page of the list of models is searched, and a model that is still being generated gives the cold notice.",
    "A model that the server does not call stale is shown at any age, since the server would never refresh it.",
    "A cut falls at any whitespace, and lines in code fences are not headings.",
    "`<orientation` and `</orientation` in content are escaped with `&lt;`.",
    "A rule counts only outside code fences, and only with an id and some text.",
  ],
  tables: [
    {
      title: "Staleness",
      columns: ["Age", "State", "The hook shows"],
      rows: [
        ["Below 1.5 cadences", "`fresh`", "The briefing"],
        ["From 1.5 cadences, below 3", "`stale`", "The briefing, with its age"],
        ["From 3 cadences, if the server says `is_stale: false`", "`stale`", "The briefing, with its age"],
        ["From 3 cadences otherwise", "`degraded`", "The cold notice"],
        ["No date, or one in the future", "`unknown`", "The cold notice"],
      ],
    },
    {
      title: "Directives",
      columns: ["`injectDirectives`", "Rules block", "Inject", "Warn"],
      rows: [
        ["true", "Not checked", "Yes", "No"],
        ["false", "Present", "No", "No"],
        ["false", "Absent, empty or unreadable", "Yes", "Yes"],
      ],
    },
  ],
} as const satisfies Specification;
