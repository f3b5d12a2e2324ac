/** Turns a policy into rules. Whatever depends on the machine is settled here, so that the planner is pure. */
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { POLICY_LIMIT_BYTES } from "../../spec/policy/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { readFile } from "../files/read.js";
import { HoldfastError } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { shellWord } from "../io/terminal.js";
import { initialItems, matcherKey, runtimeOf } from "./claude-code.js";
import { badPolicy, checkPolicy, type Hook, type Policy, type Surface } from "./format.js";
import { plainWords, scriptsIn, wordsOf } from "./shell.js";
import { decode, parse } from "./syntax.js";
import { valueOf } from "./tree.js";
import { fieldOf, isObject, pathKey, pathName, prefixesOf, type Json, type Path } from "./values.js";

export interface ValueRule {
  readonly kind: "value";
  readonly path: Path;
  readonly policy: "own" | "seed";
  readonly value: Json;
}

export interface ItemsRule {
  readonly kind: "items";
  readonly path: Path;
  readonly items: readonly Json[];
  /** What the list starts with, if it has to be made. */
  readonly initial: readonly Json[];
  readonly extensions: readonly string[];
  /** Why the extensions could not be read. */
  readonly problem?: string;
}

export interface HooksRule {
  readonly kind: "hooks";
  readonly path: Path;
  readonly hooks: readonly Hook[];
  readonly formerFolders: readonly string[];
}

export type Rule = ValueRule | ItemsRule | HooksRule | { readonly kind: "operator"; readonly path: Path };

export interface Rules {
  readonly owner: string;
  readonly runtime: "claude-code" | "json";
  readonly rules: readonly Rule[];
  readonly warnings: readonly string[];
}

export interface Loaded {
  readonly policy: Policy;
  /** The policy's path, or words for one that was given as a value. */
  readonly source: string;
  readonly folder: string;
}

function* readJson(path: string): Op<Json | undefined> {
  const file = yield* readFile(path, POLICY_LIMIT_BYTES);
  return file ? valueOf(parse(path, decode(path, file.bytes), { uniqueKeys: true }).root.value) : undefined;
}

export function* loadPolicy(given: string | Policy): Op<Loaded> {
  if (typeof given !== "string") {
    return { policy: checkPolicy("the argument", given), source: "the argument", folder: process.cwd() };
  }
  const value = yield* readJson(given);
  if (value === undefined) throw new HoldfastError("bad-input", `the policy ${given} does not exist`, { path: given });
  return { policy: checkPolicy(given, value), source: given, folder: dirname(given) };
}

function expand({ policy, source, folder }: Loaded, state: string, given: Readonly<Record<string, string>>): Surface[] {
  const declared = policy.variables;
  const unknown = Object.keys(given).find((name) => !Object.hasOwn(declared ?? {}, name));
  if (unknown !== undefined) throw new HoldfastError("bad-input", `${source} has no variable named ${unknown}`);
  if (declared === undefined) return [...policy.surfaces];

  const known = new Map(Object.entries({ home: homedir(), here: folder, state }));
  const fill = (text: string, quoted: boolean): string =>
    text.replace(/\{\{(\w+)\}\}/g, (_, name: string) => {
      const value = known.get(name);
      if (value === undefined) throw badPolicy(source, `{{${name}}} is not defined before its use`);
      return quoted ? shellWord(value) : value;
    });
  for (const [name, value] of Object.entries(declared)) {
    const filled = Object.hasOwn(given, name) ? String(given[name]) : fill(value, false);
    if (filled.length > 65_536) throw badPolicy(source, `{{${name}}} has more than 65,536 characters`);
    known.set(name, filled);
  }
  const walk = (value: Json, quoted: boolean): Json => {
    if (typeof value === "string") return fill(value, quoted);
    if (Array.isArray(value)) return value.map((part: Json) => walk(part, false));
    if (!isObject(value)) return value;
    const forShell = (key: string): boolean => key === "command" && !("args" in value);
    return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, walk(part, forShell(key))]));
  };
  return walk(policy.surfaces as unknown as Json, false) as unknown as Surface[];
}

function* isFile(path: string): Op<boolean> {
  const found = yield* sys.stat(path, "ENOENT", "ENOTDIR", "ENAMETOOLONG", "EACCES", "ELOOP");
  return typeof found !== "string" && found.kind === "file";
}

function* resolveHooks(hooks: readonly Hook[], warnings: string[]): Op<Hook[]> {
  const resolved = new Map<string, Hook>();
  for (const hook of hooks) {
    let { command } = hook;
    const mayBePath = !hook.args && command.startsWith("/") && !command.includes("\0");
    // A command that is exactly a file's path means that file, even if a shell would split it.
    if (mayBePath && shellWord(command) !== command && (yield* isFile(command))) command = shellWord(command);
    const script = scriptsIn(hook.args ? plainWords([command, ...hook.args]) : wordsOf(command))[0]?.text;
    const missing = script !== undefined && /^\/[^$\0]*$/.test(script) && !(yield* isFile(script));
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
function requireApart(source: string, rules: readonly Rule[]): void {
  const taken = new Set<string>();
  for (const { path } of rules.toSorted((one, other) => one.path.length - other.path.length)) {
    const outer = prefixesOf(path).find((prefix) => taken.has(pathKey(prefix)));
    if (outer) throw badPolicy(source, `the surfaces "${pathName(outer)}" and "${pathName(path)}" overlap`);
    taken.add(pathKey(path));
  }
}

export function* rulesOf(loaded: Loaded, state: string, variables: Readonly<Record<string, string>> = {}): Op<Rules> {
  const runtime = runtimeOf(loaded.policy);
  const rules: Rule[] = [];
  const warnings: string[] = [];
  for (const surface of expand(loaded, state, variables)) {
    const { path } = surface;
    if (surface.policy === "operator") rules.push({ kind: "operator", path });
    else if (surface.policy !== "own-subset") {
      rules.push({ kind: "value", path, policy: surface.policy, value: surface.value });
    } else if (surface.hooks) {
      const hooks = yield* resolveHooks(surface.hooks, warnings);
      rules.push({ kind: "hooks", path, hooks, formerFolders: surface.formerFolders ?? [] });
    } else if (surface.items) {
      const { items, extensions: from } = surface;
      const more = from ? yield* readExtensions(resolve(state, from.file), from.key) : { extensions: [] };
      rules.push({ kind: "items", path, items, initial: runtime === "claude-code" ? initialItems(path) : [], ...more });
    } else {
      for (const [key, value] of Object.entries(surface.entries ?? {})) {
        rules.push({ kind: "value", path: [...path, key], policy: "own", value });
      }
    }
  }
  requireApart(loaded.source, rules);
  return { owner: loaded.policy.owner, runtime, rules, warnings };
}
