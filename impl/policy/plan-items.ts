/** The policy `own-subset` on an array: ours are appended, and nothing else moves. */
import { containerOf, type Draft } from "./draft.js";
import { itemKey, type ClaimOf } from "./ledger.js";
import type { ItemsRule } from "./rules.js";
import { membersOf, remove, valueOf } from "./tree.js";
import { canonical, groupBy, surfaceName, type Json, type Path } from "./values.js";

export function assertItems(draft: Draft, { path, items, initial, extensions, problem }: ItemsRule): void {
  const step = { surface: surfaceName(path), path };
  const member = draft.find(path);
  const found = member ? (valueOf(containerOf(member, "array", path)) as Json[]) : initial;
  const present = new Set(found.map(canonical));
  const missing: Json[] = [];
  for (const [index, value] of [...items, ...extensions].entries()) {
    const key = itemKey(path, value);
    if (draft.claims.has(key)) continue;
    const absent = !present.has(canonical(value));
    if (absent) missing.push(value);
    const added = absent || draft.earlier.get(key)?.added === true;
    draft.hold({ kind: "item", path: [...path], added, value, ...(index >= items.length && { extension: true }) });
  }
  if (missing.length > 0) {
    draft.extend(path, missing, initial);
    draft.note({ ...step, action: "repaired", detail: `${missing.length} added`, items: missing });
  } else if (problem === undefined) draft.note({ ...step, action: "noop", detail: "" });
  if (problem !== undefined) draft.note({ ...step, action: "refused", detail: `extensions not read: ${problem}` });
}

export function retireItems(draft: Draft, path: Path, claims: readonly ClaimOf<"item">[]): void {
  const member = draft.find(path);
  if (member === undefined) return;
  const list = containerOf(member, "array", path);
  const copies = groupBy(membersOf(list), ({ value }) => canonical(valueOf(value)));
  const items: Json[] = [];
  for (const { value } of claims) {
    // We added one copy. Any other is the operator's.
    const ours = copies.get(canonical(value))?.pop();
    if (ours === undefined) continue;
    remove(list, ours);
    items.push(value);
  }
  if (items.length === 0) return;
  draft.note({ surface: surfaceName(path), path, action: "removed", detail: `${items.length} removed`, items });
}
