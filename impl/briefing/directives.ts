import { statSync } from "node:fs";
import { inside } from "../durable/names.js";
import { requireType } from "../runtime/entry.js";
import { readText, type Environment } from "./local-files.js";
import { linesOf } from "./text.js";

const BEGIN = "<!-- switchroom:rules:begin -->";
const END = "<!-- switchroom:rules:end -->";
/** An id, and then some text. */
const RULE = /^- \*\*R-[\w.-]+[^\w.\n-].*[\p{L}\p{N}]/mu;
const WARNING = "injectDirectives is false, but CLAUDE.md has no rules block with a rule in it: injecting directives";

export interface Decision {
  readonly inject: boolean;
  /** A line to log when directives are injected against the setting. */
  readonly warning: string | null;
}

function hasRules(markdown: string): boolean {
  const prose: string[] = [];
  for (const { text, isCode } of linesOf(markdown)) if (!isCode) prose.push(text);
  const text = prose.join("\n");
  const begin = text.indexOf(BEGIN);
  const end = text.indexOf(END, begin);
  return begin !== -1 && end !== -1 && RULE.test(text.slice(begin + BEGIN.length, end));
}

/** BRIEFING-3: directives are left out only if rules are seen to take their place. */
export function decide(injectDirectives: boolean, readInstructions: () => string | null): Decision {
  if (injectDirectives !== false) return { inject: true, warning: null };
  try {
    return hasRules(readInstructions() ?? "") ? { inject: false, warning: null } : { inject: true, warning: WARNING };
  } catch (error) {
    return { inject: true, warning: `${WARNING} (${(error as Error).message})` };
  }
}

function isFolder(path: string | undefined): path is string {
  try {
    return statSync(path ?? "").isDirectory();
  } catch {
    return false;
  }
}

/**
 * Whether this turn gets directives. It reads `CLAUDE.md` in `CLAUDE_PROJECT_DIR`, or else in `cwd`.
 *
 * @throws {@link HoldfastError}
 * - `bad-input` if `env` is not an object.
 *
 * A file that cannot be read gives a warning instead.
 * @example
 * ```ts
 * const { inject, warning } = decideDirectives(config.injectDirectives, input.cwd);
 * ```
 * @see [The manual](../../docs/briefing.md#the-library) and [the specification](../../docs/spec/briefing.md)
 */
export function decideDirectives(injectDirectives: boolean, cwd?: string, env: Environment = process.env): Decision {
  requireType("env", env, "object");
  return decide(injectDirectives, () => {
    const folder = [env["CLAUDE_PROJECT_DIR"], cwd].find(isFolder);
    return folder === undefined ? null : readText(inside(folder, "CLAUDE.md"));
  });
}
