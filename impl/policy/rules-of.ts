/** Turns the surfaces of one target into rules for the planner. */
import { isAbsolute, resolve } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import * as sys from "../sys/calls.js";
import { DENIED, HoldfastError } from "../sys/errors.js";
import { shellWord } from "../sys/terminal.js";
import { blockName } from "./blocks/markers.js";
import { hookProblems, matcherKey, misspeltField } from "./claude-code/hooks.js";
import { initialItems } from "./claude-code/settings.js";
import { linesOf } from "./formats/text.js";
import type { Job } from "./job.js";
import { readJson } from "./load.js";
import type { Warning } from "./notices.js";
import type { HooksRule, ItemsRule, Rule } from "./plan/rules.js";
import { appliesOn, badPolicy, type Block, type Hook, type Surface, type System } from "./schema.js";
import { plainWords, scriptsIn, wordsOf } from "./shell.js";
import { requireNoLure } from "./store/trust.js";
import { fieldOf, isObject, pathKey, pathName, prefixesOf } from "./values.js";

/** The names that hosts give to their lists of permissions. */
const GRANTING =
  /^(?:allow|always_?allow|auto_?approve|trusted|additionalDirectories$|enabledMcpjsonServers$)|allow_?list$/i;

function* isFile(path: string): Op<boolean> {
  const found = yield* sys.stat(path, "ENOENT", "ENOTDIR", "ENAMETOOLONG", "ELOOP", ...DENIED);
  return typeof found !== "string" && found.kind === "file";
}

/** The script that `hook` runs, if that is named in full and is not there. */
function* missingScript({ command, args }: Hook): Op<string | undefined> {
  const script = scriptsIn(args ? plainWords([command, ...args]) : wordsOf(command))[0]?.text;
  const isNamed = script !== undefined && isAbsolute(script) && !/[$\0]/.test(script);
  return isNamed && !(yield* isFile(script)) ? script : undefined;
}

/** `hook` with each of the other `suffixes` on its script. */
function* twinsOf(hook: Hook, suffixes: readonly string[]): Op<NonNullable<HooksRule["twins"]>[string]> {
  const words = [hook.command, ...(hook.args ?? [])];
  const own = suffixes.find((suffix) => words.some((word) => word.includes(suffix)));
  const twins: { hook: Hook; exists: boolean }[] = [];
  for (const suffix of suffixes) {
    if (own === undefined || suffix === own) continue;
    const place = words.findIndex((word) => word.includes(own));
    const [command = "", ...args] = words.map((word, index) => {
      const at = word.lastIndexOf(own);
      return index === place ? word.slice(0, at) + suffix + word.slice(at + own.length) : word;
    });
    // Which shell suits a script goes by its suffix, so the handler keeps the one that it has.
    const { shell: _, ...rest } = hook;
    const twin = { ...rest, command, ...(hook.args && { args }) };
    twins.push({ hook: twin, exists: (yield* missingScript(twin)) === undefined });
  }
  return twins;
}

function* resolveHooks(hooks: readonly Hook[], warnings: Warning[]): Op<Hook[]> {
  const resolved = new Map<string, Hook>();
  for (const hook of hooks) {
    let { command } = hook;
    const mayBePath = !hook.args && hook.shell !== "powershell" && isAbsolute(command) && !command.includes("\0");
    // A command that is exactly a file's path means that file, even if a shell would split it.
    if (mayBePath && shellWord(command) !== command && (yield* isFile(command))) command = shellWord(command);
    const missing = yield* missingScript({ ...hook, command });
    if (missing && hook.optional) continue;
    if (missing)
      warnings.push({ code: "missing-script", message: `the hook ${hook.id} runs ${missing}, which does not exist` });
    // The host runs identical handlers once.
    const key = JSON.stringify([hook.event, matcherKey(hook.event, hook.matcher), command, hook.args]);
    if (!resolved.has(key)) resolved.set(key, { ...hook, command });
  }
  return [...resolved.values()];
}

function* readExtensions(path: string, key: string): Op<Pick<ItemsRule, "extensions" | "problem">> {
  try {
    yield* requireNoLure(path);
    const value = yield* readJson(path);
    const list = value === undefined ? [] : fieldOf(value, key);
    if (Array.isArray(list) && list.every((item) => typeof item === "string")) {
      return { extensions: list.filter((item) => item.trim() !== "") };
    }
    return { extensions: [], problem: `${path} must hold an array of strings under ${JSON.stringify(key)}` };
  } catch (error) {
    if (!(error instanceof HoldfastError) || error.code === "aborted") throw error;
    return { extensions: [], problem: error.message.replace(/\. Nothing was changed\.$/, "") };
  }
}

/** Two rules for one place would undo each other on every run. */
export function requireApart(source: string, rules: readonly Rule[]): void {
  const taken = new Set<string>();
  for (const { path } of rules.toSorted((one, other) => one.path.length - other.path.length)) {
    const outer = prefixesOf(path).find((prefix) => taken.has(pathKey(prefix)));
    if (outer) throw badPolicy(source, `the surfaces "${pathName(outer)}" and "${pathName(path)}" overlap`);
    taken.add(pathKey(path));
  }
}

/** `source` names the policy in errors. `mayBeClaudeCode` is set while nothing says that the host is another. */
export interface Setting extends Pick<Job, "owner" | "runtime" | "state"> {
  readonly source: string;
  readonly system: System;
  readonly mayBeClaudeCode: boolean;
}

function checkHooks({ source, mayBeClaudeCode }: Setting, hooks: readonly Hook[], warnings: Warning[]): void {
  for (const hook of hooks) {
    const field = misspeltField(hook);
    if (field !== undefined) throw badPolicy(source, `the hook ${hook.id}: ${field}: no such field`);
    if (mayBeClaudeCode) warnings.push(...hookProblems(hook));
  }
}

export function* rulesOf(
  setting: Setting,
  surfaces: readonly (Surface | Block)[],
): Op<Pick<Job, "rules" | "warnings">> {
  const rules: Rule[] = [];
  const warnings: Warning[] = [];
  for (const surface of surfaces) {
    if (surface.policy === "block") {
      rules.push({
        kind: "value",
        path: [blockName(setting.owner, surface.id)],
        policy: "block",
        value: linesOf(surface.text),
      });
      continue;
    }
    const { path } = surface;
    if (surface.policy === "operator") rules.push({ kind: "operator", path });
    else if (surface.policy !== "own-subset") {
      const { policy, keep } = surface;
      const selector = path.at(-1);
      const value = isObject(selector) && isObject(surface.value) ? { ...selector, ...surface.value } : surface.value;
      rules.push({ kind: "value", path, policy, value, keep, was: policy === "entry" ? surface.was : undefined });
    } else if (surface.hooks) {
      const { formerFolders = [], suffixes, reset } = surface;
      const applying = surface.hooks.flatMap(({ systems, ...hook }) =>
        appliesOn(setting.system, { systems }) ? [hook] : [],
      );
      checkHooks(setting, applying, warnings);
      const hooks = yield* resolveHooks(applying, warnings);
      const twins: [string, NonNullable<HooksRule["twins"]>[string]][] = [];
      for (const hook of suffixes ? hooks : []) twins.push([hook.id, yield* twinsOf(hook, suffixes ?? [])]);
      rules.push({ kind: "hooks", path, hooks, formerFolders, reset, twins: suffixes && Object.fromEntries(twins) });
    } else if (surface.items) {
      const { items, extensions: from } = surface;
      const more = from ? yield* readExtensions(resolve(setting.state, from.file), from.key) : { extensions: [] };
      rules.push({
        kind: "items",
        path,
        items,
        grants: surface.grants ?? GRANTING.test(String(path.at(-1))),
        initial: setting.runtime === "claude-code" ? initialItems(path) : [],
        ...more,
      });
    } else {
      for (const [key, value] of Object.entries(surface.entries ?? {})) {
        rules.push({ kind: "value", path: [...path, key], policy: "own", value });
      }
    }
  }
  const former = rules.flatMap((rule) =>
    rule.kind === "value" ? (rule.was ?? []).map((path) => ({ ...rule, path })) : [],
  );
  requireApart(setting.source, [...rules, ...former]);
  return { rules, warnings };
}
