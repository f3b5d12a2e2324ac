/** Turns the surfaces of one target into rules for the planner. */
import { isAbsolute, resolve } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import * as sys from "../sys/calls.js";
import { DENIED, HoldfastError } from "../sys/errors.js";
import { shellWord } from "../sys/terminal.js";
import { foreignFields, hookProblems, matcherKey, misspeltField } from "./claude-code/hooks.js";
import { initialItems } from "./claude-code/settings.js";
import { blockName, linesOf } from "./formats/text.js";
import type { Job } from "./job.js";
import { readJson } from "./load.js";
import type { ItemsRule, Rule } from "./plan/rules.js";
import { badPolicy, type Block, type Hook, type Surface } from "./schema.js";
import { plainWords, scriptsIn, wordsOf } from "./shell.js";
import { requireNoLure } from "./store/trust.js";
import { fieldOf, isObject, pathKey, pathName, prefixesOf } from "./values.js";

function* isFile(path: string): Op<boolean> {
  const found = yield* sys.stat(path, "ENOENT", "ENOTDIR", "ENAMETOOLONG", "ELOOP", ...DENIED);
  return typeof found !== "string" && found.kind === "file";
}

function* resolveHooks(hooks: readonly Hook[], warnings: string[]): Op<Hook[]> {
  const resolved = new Map<string, Hook>();
  for (const hook of hooks) {
    let { command } = hook;
    const mayBePath = !hook.args && hook.shell !== "powershell" && isAbsolute(command) && !command.includes("\0");
    // A command that is exactly a file's path means that file, even if a shell would split it.
    if (mayBePath && shellWord(command) !== command && (yield* isFile(command))) command = shellWord(command);
    const script = scriptsIn(hook.args ? plainWords([command, ...hook.args]) : wordsOf(command))[0]?.text;
    const missing = script !== undefined && isAbsolute(script) && !/[$\0]/.test(script) && !(yield* isFile(script));
    if (missing && hook.optional) continue;
    if (missing) warnings.push(`the hook ${hook.id} runs ${script}, which does not exist`);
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
  readonly mayBeClaudeCode: boolean;
}

function checkHooks({ source, runtime, mayBeClaudeCode }: Setting, hooks: readonly Hook[], warnings: string[]): void {
  for (const hook of hooks) {
    const field = runtime === "claude-code" ? foreignFields(hook)[0] : misspeltField(hook);
    if (field !== undefined) throw badPolicy(source, `the hook ${hook.id}: ${field}: no such field`);
    if (mayBeClaudeCode) warnings.push(...hookProblems(hook));
  }
}

export function* rulesOf(
  setting: Setting,
  surfaces: readonly (Surface | Block)[],
): Op<Pick<Job, "rules" | "warnings">> {
  const rules: Rule[] = [];
  const warnings: string[] = [];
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
      checkHooks(setting, surface.hooks, warnings);
      const hooks = yield* resolveHooks(surface.hooks, warnings);
      rules.push({ kind: "hooks", path, hooks, formerFolders: surface.formerFolders ?? [] });
    } else if (surface.items) {
      const { items, extensions: from } = surface;
      const more = from ? yield* readExtensions(resolve(setting.state, from.file), from.key) : { extensions: [] };
      rules.push({
        kind: "items",
        path,
        items,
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
