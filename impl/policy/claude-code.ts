/** What the merge knows of Claude Code's settings file. */
import { homedir } from "node:os";
import { join } from "node:path";
import type { Policy } from "./format.js";
import { pathName, type Json, type Path } from "./values.js";

const IGNORE_MATCHERS = ["Stop", "UserPromptSubmit", "CwdChanged"];

/** The user-level file that the host reads. */
export const settingsPath = (): string =>
  join(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"), "settings.json");

export function runtimeOf({ runtime, surfaces }: Policy): "claude-code" | "json" {
  const telling = /^(?:permissions\.(?:allow|ask|deny)$|(?:autoMode|statusLine|worktree)(?:\.|$))/;
  const shows = surfaces.some((surface) => "hooks" in surface || telling.test(pathName(surface.path)));
  return runtime ?? (shows ? "claude-code" : "json");
}

/** What a new list must start with. Without `$defaults`, the host drops its built-in rules for that list. */
export const initialItems = (path: Path): Json[] =>
  /^autoMode\.(?:allow|soft_deny|hard_deny|environment)$/.test(pathName(path)) ? ["$defaults"] : [];

/** Equal for two matchers that select the same tools, and empty for one that selects all. */
export function matcherKey(event: string, matcher: Json | undefined): string {
  if (IGNORE_MATCHERS.includes(event) || matcher === undefined || matcher === null || matcher === "*") return "";
  if (typeof matcher !== "string") return JSON.stringify(matcher);
  if (!/^[\w\s|,-]*$/.test(matcher)) return matcher;
  const names = matcher.split(/[|,]/).map((name) => name.trim().replace(/^Task$/, "Agent"));
  return [...new Set(names)].sort().join("|");
}

/** Whether the matcher with the key `wide` is sure to select all that `narrow` does. Patterns are never run. */
export function selectsAll(wide: string, narrow: string): boolean {
  if (wide === "" || wide === ".*" || wide === narrow) return true;
  return /^[\w|-]+$/.test(wide) && narrow.split("|").every((name) => wide.split("|").includes(name));
}
