/** The rules of `harden` that need only a file's content. A finding says where, and never quotes a value. */
import type { GradingRule } from "../../../spec/policy/grading.js";
import { isSecret, tokensIn } from "../secrets.js";
import { scriptAmong } from "../shell-quoting.js";
import { programName, wordsOf } from "../shell.js";
import { fieldOf, isList, isObject, type Json, type JsonObject } from "../values.js";
import { SHELLS } from "./hooks.js";
import { follows, isDangerous, isIgnored, isUnscoped } from "./permissions.js";

export type Hit = readonly [rule: GradingRule, where: string];

/** The top-level keys that the rules read. */
export const SCANNED_KEYS = { settings: ["permissions", "defaultMode", "env", "hooks"], servers: ["mcpServers"] };

const AGENT_VARIABLE = /\$\{?(?:env:)?(?:CLAUDE_\w|TOOL_\w|file\b|file_path\b)/;
const QUOTED = /\\[^]|'[^']*'|"(?:[^"\\$`]|\\[^]|\$(?!\())*"|"\$\{?\w+\}?"/g;
const EVALUATES = /\beval\b|\b(?:ba|z|da|k)?sh\s+(?:-\w+\s+){0,4}-\w*c\b|\b(?:iex|Invoke-Expression)\b/i;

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

  /** The secrets of something that is reached over HTTP. */
  remote({ headers, url }: JsonObject, rule: GradingRule, where: string): void {
    this.secrets(headers, rule, `${where}.headers`);
    this.add(typeof url === "string" && tokensIn(url).length > 0, rule, `${where}.url`);
  }
}

interface Placed {
  readonly fields: JsonObject;
  readonly where: string;
}

/** Every object at any depth, with its place. */
function objectsIn(value: Json | undefined, where: string, found: Placed[] = []): Placed[] {
  if (typeof value !== "object" || value === null) return found;
  if (isObject(value)) found.push({ fields: value, where });
  for (const [key, part] of Object.entries(value)) objectsIn(part, `${where}.${key}`, found);
  return found;
}

interface HookCommand {
  readonly command: string;
  /** With these, the host runs `command` without a shell. */
  readonly args: readonly Json[] | undefined;
  readonly shell: Json | undefined;
  readonly where: string;
}

export function commandsIn(hooks: Json | undefined, place: string): HookCommand[] {
  return objectsIn(hooks, place).flatMap(({ fields: { command, args, shell }, where }) =>
    typeof command === "string" ? [{ command, args: isList(args) ? args : undefined, shell, where }] : [],
  );
}

function scanCommand(scan: Scan, { command, args, shell, where }: HookCommand): void {
  const inner = args && scriptAmong(command, args);
  const script = args ? String((inner && args[inner.index]) ?? "") : command;
  const isEvaluated = inner
    ? AGENT_VARIABLE.test(script)
    : script.split("\n").some((line) => follows(line, EVALUATES, AGENT_VARIABLE));
  // PowerShell does not split a variable's value into words.
  const isSplit = shell !== "powershell" && AGENT_VARIABLE.test(script.replace(QUOTED, ""));
  scan.add(isEvaluated || isSplit, "hook-command-injection", where);
  scan.add(
    /(?:(?:2|&)>\s*(?:\/dev\/null|\$null)|\/dev\/null\s+2>&1|\|\|\s*(?:true|:|exit 0))$/.test(script.trimEnd()),
    "hook-silences-errors",
    where,
  );
  scan.add(tokensIn([command, ...(args ?? [])].join(" ")).length > 0, "settings-secret-in-env", where);
  // The host sets aside a file that breaks its schema, with all the deny rules in it.
  scan.add(shell !== undefined && !SHELLS.includes(shell as string), "config-unparseable", `${where}.shell`);
}

export function scanSettings(settings: JsonObject): Hit[] {
  const scan = new Scan();
  const permissions = scan.object(settings.permissions, "permissions");
  const allow = scan.strings(permissions.allow, "permissions.allow");
  const deniesNothing = scan.strings(permissions.deny, "permissions.deny").every(isIgnored);
  const modes = [
    scan.string(permissions.defaultMode, "permissions.defaultMode"),
    scan.string(settings.defaultMode, "defaultMode"),
  ];
  const bypasses = modes.includes("bypassPermissions") || modes.includes("acceptEdits");
  scan.add(allow.length > 0 && deniesNothing, "settings-no-deny", "permissions.deny");
  scan.add(bypasses && deniesNothing, "settings-bypass-mode", "permissions.defaultMode");
  for (const [index, rule] of allow.entries()) {
    const unscoped = isUnscoped(rule);
    scan.add(unscoped, "settings-unscoped-allow", `permissions.allow.${index}`);
    scan.add(!unscoped && isDangerous(rule), "settings-dangerous-allow", `permissions.allow.${index}`);
  }
  scan.secrets(settings.env, "settings-secret-in-env", "env");
  scan.object(settings.hooks, "hooks");
  for (const command of commandsIn(settings.hooks, "hooks")) scanCommand(scan, command);
  for (const { fields, where } of objectsIn(settings.hooks, "hooks"))
    scan.remote(fields, "settings-secret-in-env", where);
  return scan.hits;
}

export function scanServers(config: JsonObject): Hit[] {
  const scan = new Scan();
  for (const [name, value] of Object.entries(scan.object(config.mcpServers, "mcpServers"))) {
    const where = `mcpServers.${name}`;
    const server = scan.object(value, where);
    const command = scan.string(server.command, `${where}.command`);
    const given = scan.strings(server.args, `${where}.args`);
    const words = server.args === undefined ? wordsOf(command).map(({ text }) => text) : [command, ...given];
    // `cmd /c` is how Windows starts `npx`, and says nothing of the server.
    const isWrapped = /^cmd$/i.test(programName(words[0] ?? "")) && /^\/c$/i.test(words[1] ?? "");
    const [path = "", ...args] = words.slice(isWrapped ? 2 : 0);
    const program = programName(path);
    scan.remote(server, "mcp-secret-in-env", where);
    scan.add(tokensIn(given.join(" ")).length > 0, "mcp-secret-in-env", `${where}.args`);
    scan.secrets(fieldOf(server, "env"), "mcp-secret-in-env", `${where}.env`);
    scan.add(scriptAmong(path, args) !== undefined, "mcp-shell-command", where);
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
