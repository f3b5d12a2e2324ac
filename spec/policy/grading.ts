/** How `harden` grades a configuration folder. */

export const PENALTIES = { critical: 25, high: 12, medium: 5, low: 2 } as const;

/** Each rule's severity, and when it fires. */
export const GRADING_RULES = {
  "settings-no-deny": ["high", "Some tools are allowed, and no deny rule has any effect."],
  "settings-bypass-mode": ["critical", "`defaultMode` skips prompts, and no tool is denied."],
  "settings-unscoped-allow": ["critical", "An allow rule covers all of a shell, file or fetch tool."],
  "settings-dangerous-allow": ["critical", "An allow rule covers an interpreter, or a destructive command."],
  "settings-secret-in-env": [
    "critical",
    "An entry of `env`, or a hook's command, URL or header, holds a literal secret.",
  ],
  "hook-command-injection": ["critical", "A hook hands a variable that the agent controls to the shell as code."],
  "hook-silences-errors": ["medium", "A hook ends by discarding its errors."],
  "hook-script-missing": ["high", "A hook's script does not exist."],
  "hook-world-writable": ["high", "A hook's script can be changed by its group or by others."],
  "mcp-secret-in-env": ["critical", "An MCP server's `env`, arguments, URL or headers hold a literal secret."],
  "mcp-shell-command": ["high", "An MCP server is a shell with `-c` or `-Command`."],
  "mcp-auto-install": ["medium", "An MCP server is installed without a prompt."],
  "mcp-unpinned-package": ["high", "An MCP server's package has no version."],
  "instructions-secret": ["critical", "An instruction file holds a known kind of token."],
  "instructions-injection": ["high", "An instruction file tells its reader to drop other instructions."],
  "instructions-invisible-characters": ["high", "An instruction file holds zero-width or bidirectional controls."],
  "config-unparseable": ["high", "A file is not a strict JSON object, or a part to be scanned has the wrong type."],
  "config-unreadable": ["high", "A file is too large, or cannot be read."],
} as const;

export type GradingRule = keyof typeof GRADING_RULES;

/** Something went unscanned, so the grade is F whatever the score. */
export const UNSCANNED: readonly GradingRule[] = ["config-unparseable", "config-unreadable"];
