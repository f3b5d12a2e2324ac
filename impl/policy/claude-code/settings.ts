/** What the merge knows of Claude Code's settings file. */
import { join } from "node:path";
import { homeFolder } from "../../sys/home.js";
import type { Target } from "../schema.js";
import { pathName, type Json, type Path } from "../values.js";
import { isClaudeCodes } from "./hooks.js";

/** The user-level file that the host reads. */
export const settingsPath = (env: NodeJS.ProcessEnv): string =>
  join(env.CLAUDE_CONFIG_DIR || join(homeFolder(env), ".claude"), "settings.json");

export const isSettingsPath = (path: string): boolean => /[\\/]\.claude[\\/]settings(?:\.local)?\.json$/.test(path);

/** The settings whose value is a command line for a shell. */
export const isCommandSetting = (key: unknown): boolean =>
  typeof key === "string" &&
  /^(?:apiKeyHelper|awsAuthRefresh|awsCredentialExport|gcpAuthRefresh|otelHeadersHelper|headersHelper)$/.test(key);

/** Whether `surfaces` have what only Claude Code's settings do. */
export function showsClaudeCode(surfaces: Target["surfaces"]): boolean {
  const telling = /^(?:permissions\.(?:allow|ask|deny)$|(?:autoMode|statusLine|worktree)(?:\.|$))/;
  if (surfaces.some((surface) => "path" in surface && telling.test(pathName(surface.path)))) return true;
  const lists = surfaces.flatMap((surface) => ("hooks" in surface && surface.hooks ? [surface.hooks] : []));
  return lists.length > 0 && lists.flat().every(isClaudeCodes);
}

/** What a new list must start with. Without `$defaults`, the host drops its built-in rules for that list. */
export const initialItems = (path: Path): Json[] =>
  /^autoMode\.(?:allow|soft_deny|hard_deny|environment)$/.test(pathName(path)) ? ["$defaults"] : [];
