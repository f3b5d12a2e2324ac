/** The policies `entry` and `block`: a value of ours that the operator may add to, merged three ways. */
import { Refusal, valueOf, type Member } from "../formats/tree.js";
import { valueKey } from "../store/ledger.js";
import {
  canonical,
  digestOf,
  fieldOf,
  isList,
  isObject,
  pathKey,
  pathName,
  same,
  surfaceName,
  type Json,
  type Path,
} from "../values.js";
import { ADVICE, type Draft } from "./draft.js";
import type { ValueRule } from "./rules.js";
import { additionsTo, ThreeWay } from "./three-way.js";
import { claimFor, requireUnrivalled, withdraw, type ValueClaim } from "./values.js";

export const entryName = ({ policy, path }: Pick<ValueRule, "policy" | "path">): string =>
  policy === "block" ? `block:${String(path[0]).replace(/^[^:]*:/, "")}` : surfaceName(path);

const namesOf = (paths: readonly Path[], policy: ValueRule["policy"]): string[] =>
  paths.map((path) => pathName(path) || (policy === "block" ? "its lines" : "its value"));

/** The part of `found` that an older installer would have written, going by the fields of `wanted`. */
export function presumedBase(found: Json, wanted: Json): Json {
  if (isList(found) && isList(wanted)) {
    // Further elements are the operator's only where ours stand before them, perhaps in another version.
    const unnumbered = (parts: readonly Json[]): string => canonical(parts).replace(/\d+(?:\.\d+)*/g, "0");
    const start = found.slice(0, wanted.length);
    const ours = new Set(wanted.map(canonical));
    const known = found.filter((part) => ours.has(canonical(part)));
    return known.length >= wanted.length ? known : unnumbered(start) === unnumbered(wanted) ? start : found;
  }
  if (!isObject(found) || !isObject(wanted)) return found;
  const common = Object.entries(found).filter(([key]) => Object.hasOwn(wanted, key));
  return Object.fromEntries(common.map(([key, part]) => [key, presumedBase(part, fieldOf(wanted, key) as Json)]));
}

/** Moves the entry from the first of its earlier paths that has it, with all that the operator has added. */
export function moveEntry(draft: Draft, rule: ValueRule): void {
  const { editor, rivals } = draft;
  const { path, was = [] } = rule;
  if (was.length === 0 || editor.find(path) !== undefined) return;
  for (const from of was) {
    const member = editor.peek(from);
    const earlier = draft.earlier.get(valueKey(from)) as ValueClaim | undefined;
    if (member === undefined || rivals.within(from).length > 0 || earlier?.overwritten !== undefined) continue;
    if (!earlier?.added && !draft.intent.claim) {
      draft.warn(
        "not-on-record",
        `${surfaceName(from)} is not on record as ours, so it stays. If it is an earlier version, --claim moves it`,
      );
      continue;
    }
    requireUnrivalled(draft, rule, false);
    const [old, next] = [from.at(-1), path.at(-1)];
    // A selector's fields name the element, so they move with it.
    const named = (value: Json): Json => (isObject(value) && isObject(next) ? { ...value, ...next } : value);
    const found = named(valueOf(member.value));
    const isBeside = pathKey(from.slice(0, -1)) === pathKey(path.slice(0, -1)) && typeof old === typeof next;
    let copy: string | undefined;
    if (isBeside && typeof next === "string") editor.rename(draft.open(path.slice(0, -1), "object"), member, next);
    else if (isBeside) editor.patch(member, found, from);
    else {
      const keepCopy = editor.holdsComments(member.value) ? draft.copy(member) : undefined;
      editor.remove(member);
      draft.create(path, found);
      copy = keepCopy?.();
    }
    if (copy) draft.warn("copied", `the comments in ${surfaceName(from)} could not move with it: a copy is in ${copy}`);
    const value = earlier ? named(earlier.value) : presumedBase(found, rule.value);
    draft.earlier.delete(valueKey(from));
    draft.earlier.set(valueKey(path), { ...claimFor(rule, undefined), value, added: true, left: digestOf(value) });
    return draft.note({
      surface: surfaceName(from),
      path: from,
      action: "removed",
      detail: `moved to ${pathName(path)}`,
      ...(copy && { copy }),
    });
  }
}

/** A block whose markers are broken is there, but cannot be read. */
function findEntry(draft: Draft, { path, policy }: Pick<ValueRule, "policy" | "path">): Member | undefined {
  const member = draft.editor.find(path);
  if (policy === "block" && member?.obstacle) throw new Refusal(member.obstacle, true);
  return member;
}

/** Two objects with no field in common are not two versions of one entry. A selector's fields prove nothing. */
function isUnrelated(found: Json, wanted: Json, selector: Path[number] | undefined): boolean {
  const keysOf = (value: Json): string[] =>
    Object.keys(isObject(value) ? value : {}).filter((key) => fieldOf(selector as Json, key) === undefined);
  const [theirs, ours] = [keysOf(found), new Set(keysOf(wanted))];
  return theirs.length > 0 && ours.size > 0 && !theirs.some((key) => ours.has(key));
}

function mergeEntry(draft: Draft, rule: ValueRule, member: Member, earlier: ValueClaim | undefined): void {
  const { path, policy, value } = rule;
  const { restore = false, claim } = draft.intent;
  const about = { surface: entryName(rule), path };
  const found = valueOf(member.value);
  const isBlock = policy === "block";
  const isTakeover = claim === true && earlier === undefined && !isBlock;
  const force = restore || isTakeover;
  const threeWay = new ThreeWay(force);
  const base = earlier?.value ?? (isBlock ? found : claim ? presumedBase(found, value) : undefined);
  const [result = value, nextBase = value] = threeWay.merge(base, found, value);
  const isAnother = earlier === undefined && isUnrelated(found, value, path.at(-1));
  const merged = (isBlock && restore) || isAnother ? value : result;
  const [conflicts, edits] = [namesOf(threeWay.conflicts, policy), namesOf(threeWay.edits, policy)];
  if (isAnother && conflicts.length === 0) conflicts.push(...Object.keys(found as object));
  if (base === undefined && conflicts.length > 0 && !restore) {
    draft.warn(
      "not-on-record",
      `${about.surface} is there already with another ${conflicts.join(", ")}, and is left alone. If it is an earlier version, --claim takes it over`,
    );
    return draft.note({
      ...about,
      action: "unrepaired",
      detail: "the operator has another entry of this name",
      fields: conflicts,
    });
  }

  const changes = !same(merged, found);
  const isOurs = earlier?.added === true || isBlock || claim === true;
  const overwritten = changes && !isOurs ? draft.editor.document.spell(member) : earlier?.overwritten;
  const mayLose = restore ? conflicts.length + edits.length > 0 || (isBlock && !same(found, base ?? null)) : !earlier;
  const keepCopy = changes && isOurs && mayLose ? draft.copy(member) : undefined;
  draft.editor.patch(member, merged, path);
  const left = isOurs && earlier && earlier.left !== digestOf(found) ? earlier.left : digestOf(merged);
  draft.hold({ ...claimFor(rule, earlier), value: nextBase, added: isOurs || changes, left, overwritten });

  const copy = keepCopy?.();
  if (copy)
    draft.warn(
      "copied",
      `${about.surface} may have held the operator's changes, and is overwritten: a copy is in ${copy}`,
    );
  if (changes)
    draft.note({ ...about, action: "repaired", detail: copy ? "overwritten" : "updated", ...(copy && { copy }) });
  const isEdited = !restore && (isBlock ? !same(merged, value) : edits.length > 0);
  const isOpen = conflicts.length > 0 && !force;
  if (isBlock && isEdited && !isOpen)
    draft.warn("edited", `the operator has edited ${about.surface}. The edits stay; ${ADVICE}`);
  if (isOpen || isEdited) draft.noteEdits(about, isOpen ? conflicts : [], isBlock ? ["its lines"] : edits);
  else if (!changes) draft.note({ ...about, action: "noop", detail: "" });
}

/** An earlier release put every block at the end, where it may never run or may hide a failure. */
function replaceBlock(draft: Draft, rule: ValueRule, member: Member): void {
  const { problem, mayMove } = member.misplacement?.() ?? {};
  const about = { surface: entryName(rule), path: rule.path };
  if (problem === undefined) return;
  if (!mayMove) return draft.warn("block-misplaced", `${about.surface} should be moved up: where it is, ${problem}`);
  draft.editor.remove(member);
  draft.create(rule.path, valueOf(member.value));
  draft.note({ ...about, action: "repaired", detail: "moved to where it runs" });
}

export function assertEntry(draft: Draft, rule: ValueRule): void {
  const { path, value } = rule;
  const earlier = draft.earlier.get(valueKey(path)) as ValueClaim | undefined;
  const member = findEntry(draft, rule);
  requireUnrivalled(draft, rule, false);
  if (member) {
    mergeEntry(draft, rule, member, earlier);
    return replaceBlock(draft, rule, member);
  }
  draft.create(path, value);
  draft.hold({ ...claimFor(rule, earlier), added: true, left: digestOf(value) });
  draft.note({ surface: entryName(rule), path, action: "created", detail: "" });
}

/** Takes the entry out whole. What the operator had put into it is named, and kept in a copy. */
export function retireEntry(draft: Draft, claim: ValueClaim): void {
  const { path, policy, value, left, overwritten } = claim;
  const member = findEntry(draft, claim);
  if (member === undefined) return;
  const about = { surface: entryName(claim), path, action: "removed" } as const;
  const found = valueOf(member.value);
  const isAsLeft = overwritten !== undefined && digestOf(found) === left;
  const fields = isAsLeft ? [] : namesOf(additionsTo(value, found), policy);
  if (draft.editor.holdsComments(member.value) && !isAsLeft) fields.push("comments");
  const keepCopy = fields.length > 0 ? draft.copy(member) : undefined;
  const detail = withdraw(draft, member, claim);
  if (keepCopy === undefined) return draft.note({ ...about, detail });
  draft.noteTaken(about, fields, keepCopy());
}
