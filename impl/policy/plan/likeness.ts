/** Tells which element of a list is an object of ours, once the operator or an upgrade has changed it. */
import { programName, programsIn, wordsOf } from "../shell.js";
import { canonical, equal, fieldOf, isList, isObject, same, type Json } from "../values.js";

const NAMING = ["command", "url", "name", "id"];
/** Past this many pairs, an upgrade takes out the old objects and adds the new ones. It bounds the time. */
const PAIR_LIMIT = 250_000;

/** The texts that say what an object is, at any depth. */
export function namesIn(value: Json): string[] {
  if (isList(value)) return value.flatMap(namesIn);
  return Object.entries(isObject(value) ? value : {}).flatMap(([key, part]) =>
    typeof part === "string" && NAMING.includes(key) ? [part] : namesIn(part),
  );
}

/** Whether `found` is `ours`, perhaps with more fields and elements. */
export function isExtension(found: Json | undefined, ours: Json): boolean {
  if (isList(found) && isList(ours)) return ours.every((part) => found.some((one) => isExtension(one, part)));
  if (!isObject(found) || !isObject(ours)) return equal(found, ours);
  return Object.entries(ours).every(([key, part]) => isExtension(fieldOf(found, key), part));
}

/** Whether `found` has all the names of `ours`. A command may have the operator's words around it. */
export function isNamesake(found: Json, ours: Json): boolean {
  const [theirs, names] = [namesIn(found), namesIn(ours)];
  return names.length > 0 && names.every((name) => theirs.some((one) => ` ${one} `.includes(` ${name} `)));
}

/** What two versions of one item may share: a field, or the name of a program. */
function traitsOf(item: Json): string[] {
  const fields = Object.entries(item as object).filter(([key, part]) => key !== "type" && typeof part !== "boolean");
  const programs = namesIn(item).flatMap((name) => programsIn(wordsOf(name)).map(({ text }) => programName(text)));
  const words = namesIn(item).flatMap((name) => name.split(/\s+/).slice(1));
  const traits = [...fields.map(canonical), ...programs, ...words.map((word) => `${programs.join()} ${word}`)];
  return [...new Set(traits)];
}

/** For each of the `newer` objects that has one, the place among the `older` of its earlier version. */
export function predecessors(older: readonly Json[], newer: readonly Json[]): Map<number, number> {
  const pairs = new Map<number, number>();
  if (older.length * newer.length > PAIR_LIMIT) return pairs;
  const olds = older.map((one) => new Set(traitsOf(one)));
  const scored = newer.flatMap((item, to) => {
    const traits = traitsOf(item);
    return olds.map((old, from) => ({ from, to, score: traits.filter((trait) => old.has(trait)).length }));
  });
  const taken = new Set<number>();
  for (const { from, to, score } of scored.sort((one, other) => other.score - one.score)) {
    if (score === 0 || pairs.has(to) || taken.has(from) || same(older[from] as Json, newer[to] as Json)) continue;
    pairs.set(to, from);
    taken.add(from);
  }
  return pairs;
}
