/** Hooks as Claude Code's hooks reference describes them: events, matchers, and what makes a handler never run. */
import type { Warning } from "../notices.js";
import type { Hook } from "../schema.js";
import type { Json } from "../values.js";

const IGNORE_MATCHERS = [
  ...["UserPromptSubmit", "PostToolBatch", "Stop", "TeammateIdle", "TaskCreated", "TaskCompleted"],
  ...["WorktreeCreate", "WorktreeRemove", "MessageDisplay", "CwdChanged"],
];
/** Only these evaluate `if`. On any other event, a handler that has one never runs. */
const TOOL_EVENTS = ["PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "PermissionDenied"];
const EVENTS = [
  ...[...IGNORE_MATCHERS, ...TOOL_EVENTS, "SessionStart", "SessionEnd", "Setup", "UserPromptExpansion", "Notification"],
  ...["SubagentStart", "SubagentStop", "StopFailure", "InstructionsLoaded", "ConfigChange", "FileChanged"],
  ...["DirectoryAdded", "PreCompact", "PostCompact", "PreModelSwitch", "PostModelSwitch", "Elicitation"],
  ...["ElicitationResult", "Interrupt", "PreSkillShellCommand"],
];
const FIELDS = [
  "id",
  "event",
  "matcher",
  "command",
  "args",
  "timeout",
  "if",
  "statusMessage",
  "async",
  "asyncRewake",
  "shell",
  "optional",
  "once",
  "onFailure",
  "systems",
];
export const SHELLS: readonly string[] = ["bash", "powershell"];

/** The Levenshtein distance. */
function distance(one: string, other: string): number {
  let row = Array.from({ length: other.length + 1 }, (_, index) => index);
  for (const [at, letter] of [...one].entries()) {
    const next = [at + 1];
    for (let index = 0; index < other.length; index++) {
      const [diagonal = 0, above = 0] = row.slice(index);
      next.push(Math.min(diagonal + Number(letter !== other[index]), above + 1, (next[index] ?? 0) + 1));
    }
    row = next;
  }
  return row.at(-1) ?? 0;
}

const nearest = (word: string, known: readonly string[]): string | undefined =>
  known.find((one) => word.length < 40 && distance(word.toLowerCase(), one.toLowerCase()) <= (one.length > 5 ? 2 : 1));

const foreignFields = (hook: Hook): string[] => Object.keys(hook).filter((field) => !FIELDS.includes(field));

/** A field that no host can mean, because it is one of the usual ones misspelt. `timeoutMs` is none. */
export const misspeltField = (hook: Hook): string | undefined =>
  foreignFields(hook).find(
    (field) => field === "type" || (!/^[a-z]{4,}[A-Z][a-z]$/.test(field) && nearest(field, FIELDS)),
  );

/** Whether `hook` seems meant for Claude Code. Hosts such as Cursor start their events in lower case. */
export const isClaudeCodes = (hook: Hook): boolean =>
  foreignFields(hook).length === 0 &&
  (EVENTS.includes(hook.event) || (/^[A-Z]/.test(hook.event) && nearest(hook.event, EVENTS) !== undefined));

const isList = (event: string, matcher: string): boolean =>
  (event === "FileChanged" || event === "StopFailure" ? /^[\w|]*$/ : /^[\w\s|,-]*$/).test(matcher);

function matcherProblem({ event, matcher }: Hook): string | undefined {
  if (!matcher || matcher === "*" || event === "FileChanged") return undefined;
  if (IGNORE_MATCHERS.includes(event)) return `has a matcher, which ${event} ignores: it runs every time`;
  if (TOOL_EVENTS.includes(event) && /^(?:Bash|Edit|Read|Write)\(.*\)$/.test(matcher)) {
    return 'has a permission rule as its matcher, which sees only the name of the tool: put the rule into "if"';
  }
  try {
    return void (isList(event, matcher) || new RegExp(matcher));
  } catch {
    return "has a matcher that is not a regular expression, so it never runs";
  }
}

/** Why Claude Code would not run `hook` as its author expects. */
export function hookProblems(hook: Hook): Warning[] {
  const { event, shell } = hook;
  const meant = nearest(event, EVENTS);
  const advice = meant ? `did you mean ${meant}?` : "it is registered as it is";
  const unknown = `the hook ${hook.id} is on ${event}, which holdfast does not know of Claude Code: ${advice}`;
  const problems = [
    shell !== undefined &&
      !SHELLS.includes(shell) &&
      `has the shell ${shell}, and Claude Code knows only ${SHELLS.join(" and ")}`,
    hook.if !== undefined &&
      EVENTS.includes(event) &&
      !TOOL_EVENTS.includes(event) &&
      `has "if", so on ${event} it never runs`,
    matcherProblem(hook),
  ].flatMap((one): Warning[] => (one ? [{ code: "hook-never-runs", message: `the hook ${hook.id} ${one}` }] : []));
  return EVENTS.includes(event) ? problems : [{ code: "unknown-event", message: unknown }, ...problems];
}

/** Equal for two matchers that select the same tools, and empty for one that selects all. */
export function matcherKey(event: string, matcher: Json | undefined): string {
  if (IGNORE_MATCHERS.includes(event) || matcher === undefined || matcher === null || matcher === "*") return "";
  if (typeof matcher !== "string") return JSON.stringify(matcher);
  if (!isList(event, matcher)) return matcher;
  const names = matcher.split(/[|,]/).map((name) => name.trim().replace(/^Task$/, "Agent"));
  return [...new Set(names)].sort().join("|");
}

/** Whether the matcher with the key `wide` is sure to select all that `narrow` does. Patterns are never run. */
export function selectsAll(wide: string, narrow: string): boolean {
  if (wide === "" || wide === ".*" || wide === narrow) return true;
  return /^[\w|-]+$/.test(wide) && narrow.split("|").every((name) => wide.split("|").includes(name));
}
