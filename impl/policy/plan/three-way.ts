/** A three-way merge of values: objects key by key, and lists as diff3 merges lines. */
import { diffArrays } from "diff";
import {
  canonical,
  equal,
  fieldOf,
  groupBy,
  isList,
  isObject,
  type Json,
  type JsonObject,
  type Path,
} from "../values.js";
import { boundFields, type ArgumentMerge } from "./launch.js";

/** Past this many differences, two lists count as wholly different. It bounds the time of the comparison. */
const EDIT_LIMIT = 2000;

/** The elements from `start` up to `end` of the older list give way to `inserted`. */
export interface Hunk {
  readonly start: number;
  end: number;
  readonly inserted: Json[];
}

export function align(older: readonly Json[], newer: readonly Json[]): Hunk[] {
  const changes = diffArrays(older.map(canonical), newer.map(canonical), { maxEditLength: EDIT_LIMIT });
  if (changes === undefined) return [{ start: 0, end: older.length, inserted: [...newer] }];
  const hunks: Hunk[] = [];
  let [old, next] = [0, 0];
  for (const { added, removed, count } of changes) {
    if ((added || removed) && hunks.at(-1)?.end !== old) hunks.push({ start: old, end: old, inserted: [] });
    if (added) for (const part of newer.slice(next, next + count)) hunks.at(-1)?.inserted.push(part);
    if (removed) (hunks.at(-1) as Hunk).end += count;
    if (!added) old += count;
    if (!removed) next += count;
  }
  return hunks;
}

const onlyInserts = (hunks: readonly Hunk[]): boolean => hunks.every(({ start, end }) => start === end);
const runOf = (parts: readonly Json[]): string => `\n${parts.map(canonical).join("\n")}\n`;

/** Whether `list` has an element at least as often as `other` has. */
function asOften(list: readonly Json[], other: readonly Json[]): (part: Json) => boolean {
  const [here, there] = [groupBy(list, canonical), groupBy(other, canonical)];
  return (part) => (here.get(canonical(part))?.length ?? 0) >= (there.get(canonical(part))?.length ?? 0);
}

/** The options that programs take many times. Short ones, such as docker's `-e`, often are. */
const REPEATABLE =
  /^--(?:env|volume|mount|publish|label|header|with|add|allow|deny|include|exclude|ignore|enable|disable)/;

/** Whether `merged` gives an option more often than any of `sides`, as `--port 1 --port 2` does. */
function doublesOption(merged: readonly Json[], sides: readonly (readonly Json[])[]): boolean {
  const optionsIn = (list: readonly Json[]): Map<string, string[]> =>
    groupBy(
      list.flatMap((part) => (typeof part === "string" && /^--\w[\w-]*(?==|$)/.exec(part)?.[0]) || []),
      (name) => name,
    );
  const before = sides.map(optionsIn);
  return [...optionsIn(merged)].some(
    ([name, { length }]) =>
      length === 2 && !REPEATABLE.test(name) && before.every((one) => (one.get(name)?.length ?? 0) < 2),
  );
}

/** Undefined if both sides changed one element or added one option, or if they changed an option and its value. Where both insert at one place, ours goes first. */
function mergeLists(base: readonly Json[], current: readonly Json[], wanted: readonly Json[]): Json[] | undefined {
  const theirs = align(base, current);
  const ours: Hunk[] = [];
  const isMoved = ({ start, end }: Hunk, hunks: readonly Hunk[]): boolean => {
    const inserted = new Set(hunks.flatMap((one) => (one.start === start ? [] : one.inserted.map(canonical))));
    return base.slice(start, end).some((part) => inserted.has(canonical(part)));
  };
  const [changes, isAdded] = [align(base, wanted), asOften(current, wanted)];
  for (const hunk of changes) {
    const rival = theirs.find(({ start, end }) => start < hunk.end && hunk.start < end);
    const hasIt = (one: Hunk): boolean => runOf(one.inserted).includes(runOf(hunk.inserted));
    if (rival) {
      const isSame = rival.start === hunk.start && rival.end === hunk.end;
      if (!isSame || !(hunk.inserted.length === 0 ? rival.inserted.length === 0 : hasIt(rival))) return undefined;
      // Both take it from here, but one side has only moved it.
      if (isMoved(hunk, theirs) !== isMoved(hunk, changes)) return undefined;
      continue;
    }
    const isOption = ({ start, end }: Hunk, value: Hunk): boolean =>
      start < end &&
      end === value.start &&
      value.start < value.end &&
      /^--?\w/.test(String(base[end - 1])) &&
      !/^-/.test(String(base[end]));
    if (theirs.some((one) => isOption(one, hunk) || isOption(hunk, one))) return undefined;
    // The operator may have added by hand what we now add. An element that they have only moved is not that.
    if (hunk.start < hunk.end || !theirs.some(hasIt) || !hunk.inserted.every(isAdded)) ours.push(hunk);
  }
  const merged: Json[] = [];
  let at = 0;
  for (const { start, end, inserted } of [...ours, ...theirs].sort(
    (one, other) => one.start - other.start || one.end - other.end,
  )) {
    for (const part of [...base.slice(at, start), ...inserted]) merged.push(part);
    at = Math.max(at, end);
  }
  const result = [...merged, ...base.slice(at)];
  return doublesOption(result, [base, current, wanted]) ? undefined : result;
}

/** Undefined stands for a key that is absent. */
type Side = Json | undefined;

const compareArguments: ArgumentMerge = (base, current, wanted) =>
  !mergeLists(base, current, wanted) ? "conflict" : onlyInserts(align(base, current)) ? "added" : "changed";

const objectsIn = (side: Side): number => (isList(side) && side.every(isObject) ? side.length : -1);

export class ThreeWay {
  /** The fields that both sides changed, and those of ours that only the operator changed. */
  readonly conflicts: Path[] = [];
  readonly edits: Path[] = [];
  readonly #force: boolean;

  /** With `force` our fields win. Without it the operator's do. */
  constructor(force: boolean) {
    this.#force = force;
  }

  /** The fields that must all come from one side. The operator's changes to them are conflicts. */
  #bind(base: Side, current: JsonObject, wanted: JsonObject, path: Path): string[] {
    const bound = boundFields(base, current, wanted, this.#force, compareArguments);
    const isTheirs = (key: string): boolean =>
      [base, wanted].every((side) => !equal(fieldOf(side, key), fieldOf(current, key)));
    for (const key of bound.filter(isTheirs)) this.conflicts.push([...path, key]);
    return bound;
  }

  /**
   * `base` is what we last wrote. Returns the merged value, and the base of the next merge: what we want, except that
   * a field in conflict keeps its base, so that it is reported until somebody settles it.
   */
  merge(base: Side, current: Side, wanted: Side, path: Path = []): [value: Side, base: Side] {
    if (equal(current, wanted) || equal(base, current)) return [wanted, wanted];
    if (base === undefined && wanted === undefined) return [current, wanted];
    if (isObject(current) && (isObject(wanted) || (wanted === undefined && isObject(base)))) {
      const keys = new Set([current, wanted, base].flatMap((side) => (isObject(side) ? Object.keys(side) : [])));
      const bound = this.#bind(base, current, wanted ?? {}, path);
      const parts = [...keys].map((key) => {
        const [old, found, next] = [fieldOf(base, key), fieldOf(current, key), fieldOf(wanted, key)];
        const whole = this.#force ? [next, next] : [found, old];
        return { key, sides: bound.includes(key) ? whole : this.merge(old, found, next, [...path, key]) };
      });
      const side = (index: 0 | 1): Json =>
        Object.fromEntries(
          parts.flatMap(({ key, sides }) => (sides[index] === undefined ? [] : [[key, sides[index]]])),
        );
      return [side(0), wanted && side(1)];
    }
    // A list of one object, as a hook's group has, is that object.
    if ([base, current, wanted].every((side) => objectsIn(side) === 1)) {
      const [old, found, next] = [base, current, wanted].map((side) => (side as Json[])[0]);
      return this.merge(old, found, next, [...path, 0]).map((side) => [side as Json]) as [Json[], Json[]];
    }
    if (isList(current) && isList(wanted)) {
      const isExtended = onlyInserts(align(isList(base) ? base : wanted, current));
      const merged = isList(base) ? mergeLists(base, current, wanted) : isExtended ? current : undefined;
      if (merged && !isExtended) this.edits.push(path);
      if (merged && (isExtended || !this.#force)) return [merged, wanted];
      if (this.#force) {
        if (!merged) this.conflicts.push(path);
        return [isList(base) ? withInsertions(base, current, wanted) : wanted, wanted];
      }
    }
    (equal(base, wanted) ? this.edits : this.conflicts).push(path);
    return this.#force ? [wanted, wanted] : [current, wanted === undefined ? wanted : base];
  }
}

/** `wanted`, with the elements that the operator has only added. */
function withInsertions(base: readonly Json[], current: readonly Json[], wanted: readonly Json[]): readonly Json[] {
  const [extended, isMoved] = [[...base], asOften(base, current)];
  for (const { start, end, inserted } of align(base, current).reverse()) {
    extended.splice(end, 0, ...inserted.slice(end - start).filter((part) => !isMoved(part)));
  }
  return mergeLists(base, extended, wanted) ?? wanted;
}

/** The places where `current` has something that `ours` does not. */
export function additionsTo(ours: Side, current: Json, path: Path = []): Path[] {
  if (isObject(ours) && isObject(current)) {
    return Object.entries(current).flatMap(([key, part]) => additionsTo(fieldOf(ours, key), part, [...path, key]));
  }
  if (isList(ours) && isList(current))
    return align(ours, current).some(({ inserted }) => inserted.length > 0) ? [path] : [];
  return equal(ours, current) ? [] : [path];
}
