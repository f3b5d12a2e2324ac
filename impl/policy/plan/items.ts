/** The policy `own-subset` on an array: ours are appended, and nothing else moves. An object is merged three ways. */
import { membersOf, valueOf, type Member, type Node } from "../formats/tree.js";
import { claimKey, itemKey, type Claim, type ClaimOf } from "../store/ledger.js";
import { canonical, groupBy, isObject, pathKey, pathName, same, surfaceName, type Json, type Path } from "../values.js";
import type { Draft } from "./draft.js";
import { isExtension, isNamesake, namesIn, predecessors } from "./likeness.js";
import type { ItemsRule } from "./rules.js";
import { additionsTo, ThreeWay } from "./three-way.js";
import { FORMER_LIMIT } from "./values.js";

type ItemClaim = ClaimOf<"item">;

/** By the key of each item of `rule`, the claim among `claims` that is on it, or on its earlier version. */
export function itemLineage(claims: Iterable<Claim>, { path, items }: ItemsRule): Map<string, ItemClaim> {
  const key = pathKey(path);
  const own = [...claims].filter((one): one is ItemClaim => one.kind === "item" && pathKey(one.path) === key);
  const byKey = new Map(own.map((claim) => [claimKey(claim), claim]));
  const wanted = new Map(items.map((item) => [itemKey(path, item), item]));
  const lineage = new Map([...byKey].filter(([one]) => wanted.has(one)));
  const older = own.filter((claim) => isObject(claim.value) && !wanted.has(claimKey(claim)));
  const newer = [...wanted].filter(([one, item]) => isObject(item) && !byKey.has(one));
  const pairs = predecessors(
    older.map(({ value }) => value),
    newer.map(([, item]) => item),
  );
  for (const [to, from] of pairs) lineage.set(newer[to]?.[0] as string, older[from] as ItemClaim);
  return lineage;
}

/** Puts the claim on an object's earlier version under its new one, so that it is upgraded where it stands. */
export function carryItems(draft: Draft, rule: ItemsRule): void {
  if (!rule.items.some(isObject)) return;
  const wanted = new Map(rule.items.map((item) => [itemKey(rule.path, item), item]));
  const list = draft.editor.peek(rule.path)?.value;
  const present = new Set(list?.kind === "array" ? (valueOf(list) as Json[]).map(canonical) : []);
  for (const [key, claim] of itemLineage(draft.earlier.values(), rule)) {
    const [old, value] = [claimKey(claim), wanted.get(key) as Json];
    if (old === key || draft.rivals.on(old).length > 0 || present.has(canonical(value))) continue;
    const former = [...(claim.former ?? []), claim.value].filter((one) => !same(one, value)).slice(-FORMER_LIMIT);
    draft.earlier.delete(old);
    draft.earlier.set(key, { ...claim, value, base: claim.base ?? claim.value, former });
  }
}

interface Element {
  readonly member: Member;
  readonly value: Json;
}

/** The elements of a list, each of which can be found as one item only. */
class Elements {
  readonly #exact: Map<string, Element[]>;
  /** The objects that are no item of anybody's word for word. */
  readonly #loose: Set<Element>;
  readonly #byName: Map<string, { element: Element }[]>;

  constructor(draft: Draft, path: Path, list: Node | undefined, items: readonly Json[]) {
    const all = (list ? membersOf(list) : []).map((member) => ({ member, value: valueOf(member.value) }));
    const keys = new Set(items.filter(isObject).map((item) => itemKey(path, item)));
    const isSpoken = (key: string): boolean =>
      keys.has(key) || draft.earlier.has(key) || draft.rivals.on(key).length > 0;
    this.#exact = groupBy(all, ({ value }) => canonical(value));
    this.#loose = new Set(
      keys.size === 0 ? [] : all.filter(({ value }) => isObject(value) && !isSpoken(itemKey(path, value))),
    );
    const names = [...this.#loose].flatMap((element) => namesIn(element.value).map((name) => ({ name, element })));
    this.#byName = groupBy(names, ({ name }) => name);
  }

  namesakesOf(item: Json): Element[] {
    const named = this.#byName.get(namesIn(item)[0] ?? "") ?? [];
    return named.map(({ element }) => element).filter((one) => this.#loose.has(one));
  }

  #edited(item: Json, claim: ItemClaim | undefined): (Element & { base?: Json }) | undefined {
    if (!claim) return this.namesakesOf(item).find(({ value }) => isExtension(value, item));
    const loose = [...this.#loose].reverse();
    const fits = (base: Json, test: typeof isNamesake): (Element & { base: Json }) | undefined => {
      const element = loose.find(({ value }) => test(value, base));
      return element && Object.assign(element, { base });
    };
    // A checkout may have brought back an earlier version.
    const versions = [claim.base ?? item, item, ...(claim.former ?? []).toReversed()];
    for (const test of claim.isCrowded ? [same, isExtension] : [same, isExtension, isNamesake])
      for (const version of versions.filter((one) => Object.keys(one as object).length > 0)) {
        const found = fits(version, test);
        if (found) return found;
      }
    return undefined;
  }

  /** The element that is `item`, with the version of it that the operator began from. We added the last copy. */
  take(item: Json, claim: ItemClaim | undefined): (Element & { base?: Json }) | undefined {
    const found = this.#exact.get(canonical(item))?.pop() ?? (isObject(item) ? this.#edited(item, claim) : undefined);
    if (found) this.#loose.delete(found);
    return found;
  }
}

const fieldNames = (paths: readonly Path[]): string[] => paths.map(pathName);

/** Returns what the claim must say of an object that is there in another form. */
function mergeItem(draft: Draft, { member, value: found }: Element, base: Json, claim: ItemClaim): Partial<ItemClaim> {
  const { path, value, added } = claim;
  const about = { surface: surfaceName(path), path };
  const { restore = false } = draft.intent;
  const threeWay = new ThreeWay(restore);
  const [merged = value, next = value] = threeWay.merge(base, found, value);
  const [conflicts, edits] = [fieldNames(threeWay.conflicts), fieldNames(threeWay.edits)];
  const changes = !same(merged, found);
  const overwritten = claim.overwritten ?? (changes && !added ? draft.editor.document.spell(member) : undefined);
  const keepCopy = changes && restore && conflicts.length + edits.length > 0 ? draft.copy(member) : undefined;
  draft.editor.patch(member, merged, path);
  const copy = keepCopy?.();
  if (copy)
    draft.warn("copied", `the operator's changes to an item of ${about.surface} are overwritten: a copy is in ${copy}`);
  if (changes)
    draft.note({ ...about, action: "repaired", detail: copy ? "overwritten" : "updated", ...(copy && { copy }) });
  if (!restore) draft.noteEdits(about, conflicts, edits);
  return { base: same(next, value) ? undefined : next, overwritten };
}

export function assertItems(draft: Draft, { path, items, initial, extensions, problem, grants }: ItemsRule): void {
  const about = { surface: surfaceName(path), path };
  const noted = draft.actions.length;
  draft.rivals.requireOutside(path);
  const list = draft.editor.container(path, "array");
  const elements = new Elements(draft, path, list, items);
  const given = new Set(list ? [] : initial.map(canonical));
  const claims = new Map<string, Claim>();
  const [missing, withdrawn]: [Json[], Json[]] = [[], []];
  for (const [index, value] of [...items, ...extensions].entries()) {
    const key = itemKey(path, value);
    if (claims.has(key)) continue;
    const earlier = draft.earlier.get(key) as ItemClaim | undefined;
    const extension = index >= items.length || undefined;
    const claim: ItemClaim = {
      ...earlier,
      kind: "item",
      path: [...path],
      added: earlier?.added ?? false,
      value,
      extension,
    };
    const element = elements.take(value, earlier);
    const hindrance = element || draft.intent.restore ? undefined : draft.heldBack.get(key);
    if (hindrance !== undefined) {
      draft.note({ ...about, action: "unrepaired", detail: hindrance });
      continue;
    }
    if (element?.base !== undefined) Object.assign(claim, mergeItem(draft, element, element.base, claim));
    else if (element || given.has(canonical(value))) claim.base = undefined;
    else if (grants && earlier && !earlier.base && !draft.intent.restore && !draft.intent.isNew) withdrawn.push(value);
    else {
      const isCrowded = elements.namesakesOf(value).length > 0 || undefined;
      Object.assign(claim, { added: true, base: undefined, overwritten: undefined, isCrowded });
      missing.push(value);
    }
    claims.set(key, claim);
  }
  if (missing.length > 0) draft.extend(path, missing, initial);
  for (const claim of claims.values()) draft.hold(claim);
  if (missing.length > 0)
    draft.note({ ...about, action: "repaired", detail: `${missing.length} added`, items: missing });
  if (withdrawn.length > 0)
    draft.note({
      ...about,
      action: "adopted-skip",
      detail: `the operator has withdrawn ${withdrawn.length}`,
      items: withdrawn,
    });
  if (problem !== undefined) draft.note({ ...about, action: "refused", detail: `extensions not read: ${problem}` });
  if (draft.actions.length === noted) draft.note({ ...about, action: "noop", detail: "" });
}

export function retireItems(draft: Draft, path: Path, claims: readonly ItemClaim[]): void {
  const list = draft.editor.container(path, "array");
  if (list === undefined) return;
  const about = { surface: surfaceName(path), path, action: "removed" } as const;
  const elements = new Elements(
    draft,
    path,
    list,
    claims.map(({ value }) => value),
  );
  const items: Json[] = [];
  for (const claim of claims) {
    const { member, value, base = claim.value } = elements.take(claim.value, claim) ?? {};
    if (member === undefined || value === undefined) continue;
    const { overwritten } = claim;
    const before = overwritten === undefined ? base : valueOf(draft.editor.document.recall(overwritten));
    const theirs = new Set(fieldNames(additionsTo(before, value)));
    const fields = fieldNames(additionsTo(base, value)).filter((field) => theirs.has(field));
    const keepCopy = fields.length > 0 ? draft.copy(member) : undefined;
    if (overwritten !== undefined && !claim.added) draft.editor.recall(member, overwritten);
    else draft.editor.remove(member);
    if (keepCopy) draft.noteTaken({ ...about, items: [claim.value] }, fields, keepCopy());
    else items.push(claim.value);
  }
  if (items.length > 0) draft.note({ ...about, detail: `${items.length} removed`, items });
}
