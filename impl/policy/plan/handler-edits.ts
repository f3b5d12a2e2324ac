/** The changes that are made to one handler, each as small as it can be. */
import { shellWord } from "../../sys/terminal.js";
import { isEmpty, membersNamed, valueOf, type Member } from "../formats/tree.js";
import type { Hook } from "../schema.js";
import { scriptsIn } from "../shell.js";
import type { ClaimOf } from "../store/ledger.js";
import { fieldOf, same, type Json, type Path } from "../values.js";
import type { Draft } from "./draft.js";
import { memberNamed } from "./editor.js";
import { commandKey, placeIn, wordsIn, type Command, type Handler } from "./handlers.js";

type Amendment = NonNullable<ClaimOf<"hook">["amended"]>[number];

/** The command of `hook` as it would be with its script in `folder`. */
export function inFolder(hook: Hook, folder: string): Command[] {
  const [script] = scriptsIn(wordsIn(hook));
  if (script === undefined) return [];
  const moved = folder.replace(/[\\/]+$/, "") + (/[\\/][^\\/]*$/.exec(script.text)?.[0] ?? `/${script.text}`);
  if (!hook.args) return [{ command: spliced(hook.command, script.start, script.end, shellWord(moved)) }];
  const [command = "", ...args] = [hook.command, ...hook.args].map((word) => (word === script.text ? moved : word));
  return [{ command, args }];
}

const spliced = (text: string, start: number, end: number, piece: string): string =>
  text.slice(0, start) + piece + text.slice(end);

/** The fields that make `handler` run `hook` in place of `old`, with all that stands around it kept. */
export function repointed(
  handler: Handler,
  old: Command,
  hook: Hook,
  home?: string,
): Record<string, Json | undefined> | undefined {
  const isBare = handler.words.length === wordsIn(old).length && !handler.args === !old.args;
  if (isBare || commandKey(handler) === commandKey(old)) return { command: hook.command, args: hook.args };
  const stretch = placeIn(handler, wordsIn(old, home)) ?? [];
  const [first, last] = [stretch[0], stretch.at(-1)];
  if (!first || !last) return undefined;
  if (!handler.args) {
    const piece = hook.args ? [hook.command, ...hook.args].map(shellWord).join(" ") : hook.command;
    return { command: spliced(handler.command, first.start, last.end, piece) };
  }
  const words = handler.words.toSpliced(handler.words.indexOf(first), stretch.length, ...wordsIn(hook));
  const [command = "", ...args] = words.map(({ text }) => text);
  return { command, args };
}

/** Sets each field, or deletes it for undefined. Returns the names of those that changed. */
export function setFields(
  draft: Draft,
  handler: Handler,
  wanted: Record<string, Json | undefined>,
  path: Path,
): string[] {
  const node = handler.member.value;
  const changes = Object.entries(wanted)
    .filter(([key, value]) => !same([fieldOf(handler.fields, key) ?? null], [value ?? null]))
    .map(([key, value]) => ({ key, value, member: memberNamed(node, key, path) }));
  for (const { key, value, member } of changes) {
    if (value === undefined) draft.editor.remove(member as Member);
    else if (member) draft.editor.replace(member, value);
    else draft.editor.add(node, key, value);
  }
  return changes.map(({ key }) => key);
}

/** Among a handler's amendments, this key stands for the matcher of its group. */
export const MATCHER = "../matcher";

export const fieldIn = ({ member, group }: Handler, key: string): Member | undefined =>
  membersNamed((key === MATCHER ? group : member).value, key === MATCHER ? "matcher" : key).at(-1);

/** What to undo in a handler of the operator's, once it has been given the `wanted` fields. */
export function amendments(
  draft: Draft,
  handler: Handler,
  wanted: Record<string, Json | undefined>,
  earlier: readonly Amendment[] = [],
): Amendment[] {
  const known = new Map(earlier.map((one) => [one.key, one]));
  for (const [key, left] of Object.entries(wanted)) {
    const found = fieldIn(handler, key);
    if (left === undefined) continue;
    if (found && same(valueOf(found.value), left)) continue;
    const before = known.get(key);
    const isOurs = before && (!found || same(valueOf(found.value), before.left));
    known.set(key, { key, left, was: isOurs ? before.was : found ? draft.editor.document.spell(found) : null });
  }
  return [...known.values()];
}

/** Returns whether any field was still as we had left it. */
export function unamend({ editor }: Draft, handler: Handler, amended: readonly Amendment[]): boolean {
  let undone = false;
  for (const { key, was, left } of amended) {
    const field = fieldIn(handler, key);
    if (field === undefined || !same(valueOf(field.value), left)) continue;
    if (was === null) editor.remove(field);
    else editor.recall(field, was);
    undone = true;
  }
  return undone;
}

export function removeHandler({ editor }: Draft, { group, list, member }: Handler): void {
  editor.remove(member);
  if (isEmpty(list) && !editor.holdsComments(group.value)) editor.remove(group);
}
