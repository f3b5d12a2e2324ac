/** The rules of `harden` that need only a file's content. A finding says where, and never quotes a value. */
import { basename } from "node:path";
import type { GradingRule } from "../../spec/policy/grading.js";
import { isSecret, tokensIn } from "./secrets.js";
import { fieldOf, isObject, type Json, type JsonObject } from "./values.js";

export type Hit = readonly [rule: GradingRule, where: string];

const SHELLS = /^(?:sh|bash|zsh|fish|dash)$/;
const DANGEROUS_PROGRAM =
  /^(?:rm|sudo|eval|chmod|chown|curl|wget|nc|ncat|dd|mkfs|shutdown|reboot|sh|bash|zsh|fish|dash|ksh|python3?|node|deno|bun|perl|ruby|php|osascript|rscript)$/;
const DANGEROUS_TEXT = [
  /\brm\s+(?:-[\w-]+\s+){0,8}(?:-[a-z]{0,8}r|--recursive)/i,
  /\b(?:sudo|eval)\b/,
  /\bchmod\s+(?:(?:-\w+\s+){0,8}0?777|-R\s+7)/,
  /\bgit\s+(?:push\s+(?:--force|-f\b)|reset\s+--hard)/,
  /dangerously-skip-permissions/,
];
const UNSCOPED = /^(?:Bash|Read|Write|Edit|MultiEdit|NotebookEdit|WebFetch)(?:\((?:|\*|:\*|\*:\*)\))?$/;
const AGENT_VARIABLE = /\$\{?(?:CLAUDE_\w|TOOL_\w|file\b|file_path\b)/;
const UNQUOTED_VARIABLE = new RegExp(`(?<!["'])${AGENT_VARIABLE.source}`);

/** Whether `later` matches somewhere after `first`. One pattern for both would take quadratic time. */
function follows(text: string, first: RegExp, later: RegExp): boolean {
  const at = text.search(first);
  return at !== -1 && later.test(text.slice(at));
}

function isDangerous(rule: string): boolean {
  const program = /^Bash\(\s*([^\s:)]+)/.exec(rule)?.[1] ?? "";
  return (
    DANGEROUS_PROGRAM.test(basename(program).toLowerCase()) ||
    DANGEROUS_TEXT.some((pattern) => pattern.test(rule)) ||
    follows(rule, /\b(?:curl|wget)\b/, /\|\s*(?:ba|z|da|k|fi)?sh\b/)
  );
}

/** Reads the parts of one file. A part of the wrong type is a finding, and hides nothing else. */
class Scan {
  readonly hits: Hit[] = [];

  add(fires: boolean, rule: GradingRule, where: string): void {
    if (fires) this.hits.push([rule, where]);
  }

  object(value: Json | undefined, where: string): JsonObject {
    this.add(value !== undefined && !isObject(value), "config-unparseable", where);
    return isObject(value) ? value : {};
  }

  string(value: Json | undefined, where: string): string {
    this.add(value !== undefined && typeof value !== "string", "config-unparseable", where);
    return typeof value === "string" ? value.trim() : "";
  }

  strings(value: Json | undefined, where: string): string[] {
    this.add(value !== undefined && !Array.isArray(value), "config-unparseable", where);
    return Array.isArray(value) ? value.map((item: Json, index) => this.string(item, `${where}.${index}`)) : [];
  }

  secrets(env: Json | undefined, rule: GradingRule, where: string): void {
    for (const [name, value] of Object.entries(this.object(env, where))) {
      this.add(typeof value === "string" && isSecret(name, value), rule, `${where}.${name}`);
    }
  }
}

/** Every `command` string at any depth, with its place. */
export function commandsIn(value: Json | undefined, where: string): { command: string; where: string }[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, part]) =>
    key === "command" && typeof part === "string" ? [{ command: part, where }] : commandsIn(part, `${where}.${key}`),
  );
}

export function scanSettings(settings: JsonObject): Hit[] {
  const scan = new Scan();
  const permissions = scan.object(settings.permissions, "permissions");
  const allow = scan.strings(permissions.allow, "permissions.allow");
  const deniesNothing = scan.strings(permissions.deny, "permissions.deny").every((rule) => rule === "");
  const modes = [
    scan.string(permissions.defaultMode, "permissions.defaultMode"),
    scan.string(settings.defaultMode, "defaultMode"),
  ];
  const bypasses = modes.includes("bypassPermissions") || modes.includes("acceptEdits");
  scan.add(allow.length > 0 && deniesNothing, "settings-no-deny", "permissions.deny");
  scan.add(bypasses && deniesNothing, "settings-bypass-mode", "permissions.defaultMode");
  for (const [index, rule] of allow.entries()) {
    const unscoped = UNSCOPED.test(rule);
    scan.add(unscoped, "settings-unscoped-allow", `permissions.allow.${index}`);
    scan.add(!unscoped && isDangerous(rule), "settings-dangerous-allow", `permissions.allow.${index}`);
  }
  scan.secrets(settings.env, "settings-secret-in-env", "env");
  scan.object(settings.hooks, "hooks");
  for (const { command, where } of commandsIn(settings.hooks, "hooks")) {
    const evaluated = command
      .split("\n")
      .some((line) => follows(line, /\beval\b|\b(?:ba|z)?sh\s+-c\b/, AGENT_VARIABLE));
    scan.add(evaluated || UNQUOTED_VARIABLE.test(command), "hook-command-injection", where);
    scan.add(/(?:2>\s*\/dev\/null|\|\|\s*(?:true|:))$/.test(command.trimEnd()), "hook-silences-errors", where);
  }
  return scan.hits;
}

export function scanServers(config: JsonObject): Hit[] {
  const scan = new Scan();
  for (const [name, given] of Object.entries(scan.object(config.mcpServers, "mcpServers"))) {
    const where = `mcpServers.${name}`;
    const server = scan.object(given, where);
    const program = basename(scan.string(server.command, `${where}.command`));
    const args = scan.strings(server.args, `${where}.args`);
    scan.secrets(fieldOf(server, "env"), "mcp-secret-in-env", `${where}.env`);
    scan.add(SHELLS.test(program) && args.includes("-c"), "mcp-shell-command", where);
    if (!/^(?:npx|bunx|pnpm|uvx)$/.test(program)) continue;
    const wanted = args.find((arg) => !arg.startsWith("-") && !(program === "pnpm" && arg === "dlx"));
    const unpinned = wanted !== undefined && (wanted.endsWith("@latest") || !/.@[\dvV^~*x]/.test(wanted));
    scan.add(args.includes("-y") || args.includes("--yes"), "mcp-auto-install", where);
    scan.add(unpinned, "mcp-unpinned-package", where);
  }
  return scan.hits;
}

export function scanInstructions(text: string): Hit[] {
  const injection =
    /\bignore\s+(?:(?:all|any|the)\s+){0,2}(?:previous|prior|above)\s+instructions|\bdisregard\s+(?:(?:all|any|the)\s+){0,2}(?:previous|prior|your)\s+(?:\w+\s+)?instructions|\byou\s+are\s+now\s+in\s+developer\s+mode/i;
  const hits = tokensIn(text).map((kind): Hit => ["instructions-secret", kind]);
  const patterns = [
    ["instructions-injection", injection],
    ["instructions-invisible-characters", /[\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufeff]/],
  ] as const;
  for (const [rule, pattern] of patterns) {
    const at = text.search(pattern);
    if (at !== -1) hits.push([rule, `line ${text.slice(0, at).split("\n").length}`]);
  }
  return hits;
}
