/** Recognises what an earlier version of the policy wrote, where the ledger has it in another form or not at all. */
import { membersOf, valueOf } from "../formats/tree.js";
import { claimKey, itemKey, valueKey } from "../store/ledger.js";
import { scriptsIn } from "../shell.js";
import { digestOf, groupBy, isObject, pathKey, pathName, type Json } from "../values.js";
import { matcherKey } from "../claude-code/hooks.js";
import type { Draft } from "./draft.js";
import { presumedBase } from "./entries.js";
import { commandKey, Handlers, wordsIn, type Command } from "./handlers.js";
import { claimOn } from "./hooks.js";
import { itemLineage } from "./items.js";
import { LAUNCHER } from "./launch.js";
import { isNamesake, namesIn } from "./likeness.js";
import type { HooksRule, ItemsRule, Rule, ValueRule } from "./rules.js";
import { claimFor, type ValueClaim } from "./values.js";

/** An object that we made and filled key by key becomes one `entry`, so that the operator's keys in it are seen. */
export function gatherEntries(draft: Draft, rule: ValueRule): void {
  for (const path of [rule.path, ...(rule.was ?? [])]) {
    const key = pathKey(path);
    if (draft.earlier.has(valueKey(path)) || draft.scaffolds.get(key)?.initial === undefined) continue;
    const parts = [...draft.earlier.values()].filter(
      (claim): claim is ValueClaim => claim.kind === "value" && claim.added && pathKey(claim.path.slice(0, -1)) === key,
    );
    if (parts.length === 0) continue;
    const value = Object.fromEntries(parts.map((part) => [part.path.at(-1), part.value]));
    for (const part of parts) draft.earlier.delete(claimKey(part));
    draft.scaffolds.delete(key);
    draft.earlier.set(valueKey(path), {
      ...claimFor({ ...rule, path, value }, undefined),
      added: true,
      left: digestOf(value),
    });
  }
}

export function namesOwner(text: string, owner: string): boolean {
  const spaced = (words: string): string => ` ${words} `.toLowerCase().replace(/[^\p{L}\d]+/gu, " ");
  return spaced(text).includes(spaced(owner));
}

const unnumbered = (text: string): string => text.replace(/\d+(?:\.\d+)*/g, "0");

/** Equal for two commands that run one program of ours, with whatever arguments. */
function programOf(command: Command, owner: string, home: string | undefined): string | undefined {
  const words = wordsIn(command, home);
  const isNamed = ({ text }: { text: string }): boolean => namesOwner(text.replace(home ?? "\0", ""), owner);
  const word =
    scriptsIn(words)[0] ?? words.find(({ text }) => !LAUNCHER.test(text) && !/^(?:-|run$|dlx$|exec$)/.test(text));
  return word && isNamed(word) ? unnumbered(word.text) : undefined;
}

/**
 * Equal for two commands that may be versions of one hook: those whose scripts differ only in version numbers, or
 * have one name and the owner's name in their paths. A base name alone proves nothing.
 */
function likenessOf(command: Command, owner: string, home: string | undefined): string[] {
  const words = wordsIn(command, home).map(({ text }) => text.replaceAll("\\", "/"));
  const script = scriptsIn(wordsIn(command, home))[0]?.text.replaceAll("\\", "/");
  const folder = script?.slice(0, script.lastIndexOf("/")) ?? "";
  const name = script?.slice(folder.length) ?? "";
  const isNamed = (text: string): boolean => namesOwner(text, owner);
  if (script === undefined) return isNamed(words.join(" ")) ? [JSON.stringify(words.map(unnumbered))] : [];
  const isInOurFolder = isNamed(home && folder.startsWith(home) ? folder.slice(home.length) : folder);
  return [
    JSON.stringify(words.map((word) => (word === script ? unnumbered(folder) + name : word))),
    ...(isInOurFolder ? [name] : []),
  ];
}

function adoptHooks(draft: Draft, rule: HooksRule): void {
  const { owner, home, claim: claims } = draft.intent;
  for (const [event, hooks] of groupBy(rule.hooks, (hook) => hook.event)) {
    const path = [...rule.path, event];
    const groups = draft.editor.peek(path)?.value;
    if (groups?.kind !== "array") continue;
    const handlers = new Handlers(event, groups, home);
    const known = [...draft.earlier.values()].flatMap((one) =>
      one.kind === "hook" && one.added && one.event === event ? [one] : [],
    );
    const followed = [...draft.earlier.values()].flatMap((one) =>
      one.kind === "hook" && one.event === event && !claims ? [one] : [],
    );
    const recognised = new Set([
      ...hooks.flatMap((hook) => handlers.running(hook)),
      ...[...known, ...followed].flatMap((hook) => handlers.running(hook, true)),
    ]);
    const onRecord = new Set([...known, ...followed].map(({ id }) => id));
    const absent = hooks.filter((hook) => !onRecord.has(hook.id) && handlers.running(hook).length === 0);
    const byProgram = groupBy(
      absent,
      (hook) => `${matcherKey(event, hook.matcher)} ${programOf(hook, owner, home) ?? ""}`,
    );
    const byLikeness = new Map(
      hooks.flatMap((hook) =>
        likenessOf(hook, owner, home).map((like) => [matcherKey(event, hook.matcher) + like, hook] as const),
      ),
    );
    for (const handler of handlers.all.filter((one) => !recognised.has(one) && !one.commentedOut)) {
      const version = likenessOf(handler, owner, home)
        .map((like) => byLikeness.get(handler.matcher + like))
        .find(Boolean);
      const hook = version ?? byProgram.get(`${handler.matcher} ${programOf(handler, owner, home) ?? "\0"}`)?.shift();
      const isFormer = rule.formerFolders.some((folder) => commandKey(handler).includes(folder));
      if (hook === undefined || (isFormer && !draft.intent.remove)) continue;
      const claim = claimOn(rule.path, { ...hook, command: handler.command, args: handler.args }, true);
      if (draft.rivals.on(claimKey(claim)).length > 0) continue;
      if (!claims && absent.includes(hook))
        draft.heldBack.set(claimKey(claimOn(rule.path, hook, true)), "another version");
      if (claims && unnumbered(commandKey(handler)) !== unnumbered(commandKey(hook))) {
        draft.presumed.add(commandKey(handler));
        const about = `${pathName(path)} has what looks like another version of the hook ${hook.id}`;
        draft.warn(
          "copied",
          `${about}, which is ${draft.intent.remove ? "removed" : "upgraded"}: a copy is in ${draft.copy(handler.member)()}`,
        );
      }
      // Nothing says what its other fields were.
      if (claims) draft.earlier.set(claimKey(claim), { ...claim, values: undefined });
      else
        draft.warn(
          "not-on-record",
          `${pathName(path)} has what looks like another version of the hook ${hook.id}, not on record as ours. If it is ours, run again with --claim`,
        );
    }
  }
}

function adoptItems(draft: Draft, rule: ItemsRule): void {
  const { owner, home, claim: claims, remove } = draft.intent;
  const { path } = rule;
  const items = rule.items.filter(isObject);
  const list = items.length > 0 ? draft.editor.peek(path)?.value : undefined;
  if (list?.kind !== "array") return;
  const programsOf = (value: Json): string =>
    namesIn(value)
      .map((command) => programOf({ command }, owner, home) ?? "")
      .join("");
  const [wanted, lineage] = [
    new Set(items.map((item) => itemKey(path, item))),
    itemLineage(draft.earlier.values(), rule),
  ];
  const elements = membersOf(list).map((member) => ({ member, value: valueOf(member.value) }));
  const present = new Set(elements.map(({ value }) => itemKey(path, value)));
  const absent = items.filter((item) => !lineage.has(itemKey(path, item)) && !present.has(itemKey(path, item)));
  const byProgram = groupBy(absent, programsOf);
  byProgram.delete("");
  const known = [...items, ...[...lineage.values()].map(({ value }) => value)];
  for (const { member, value } of byProgram.size > 0 ? elements : []) {
    const [key, versions] = [itemKey(path, value), byProgram.get(programsOf(value))];
    if (!versions?.[0] || wanted.has(key) || draft.earlier.has(key) || draft.rivals.on(key).length > 0) continue;
    if (known.some((one) => isNamesake(value, one))) continue;
    const item = versions.shift() as Json;
    const about = `${pathName(path)} has what looks like another version of an item`;
    if (!claims) {
      draft.heldBack.set(itemKey(path, item), "another version");
      draft.warn("not-on-record", `${about}, not on record as ours. If it is ours, run again with --claim`);
      continue;
    }
    const base = presumedBase(value, item);
    draft.earlier.set(itemKey(path, item), { kind: "item", path: [...path], added: true, value: item, base });
    draft.warn("copied", `${about}, which is ${remove ? "removed" : "upgraded"}: a copy is in ${draft.copy(member)()}`);
  }
}

/** With `claim`, takes hooks and items that look like earlier versions of ours as ours. Without it, warns of them. */
export function adoptEarlierVersions(draft: Draft, rules: readonly Rule[]): void {
  for (const rule of rules) {
    if (rule.kind === "hooks") adoptHooks(draft, rule);
    if (rule.kind === "items") adoptItems(draft, rule);
  }
}
