/** The policy `own-subset` on an array: ours are appended, and nothing else moves. */
import { membersOf, valueOf } from "../formats/tree.js";
import { itemKey, type Claim, type ClaimOf } from "../store/ledger.js";
import { canonical, groupBy, surfaceName, type Json, type Path } from "../values.js";
import type { Draft } from "./draft.js";
import type { ItemsRule } from "./rules.js";

export function assertItems(draft: Draft, { path, items, initial, extensions, problem }: ItemsRule): void {
  const about = { surface: surfaceName(path), path };
  draft.rivals.requireOutside(path);
  const list = draft.editor.container(path, "array");
  const found = list ? (valueOf(list) as Json[]) : initial;
  const claims = new Map<string, Claim>();
  const present = new Set(found.map(canonical));
  const missing: Json[] = [];
  for (const [index, value] of [...items, ...extensions].entries()) {
    const key = itemKey(path, value);
    if (claims.has(key)) continue;
    const absent = !present.has(canonical(value));
    if (absent) missing.push(value);
    const added = absent || draft.earlier.get(key)?.added === true;
    claims.set(key, { kind: "item", path: [...path], added, value, ...(index >= items.length && { extension: true }) });
  }
  if (missing.length > 0) draft.extend(path, missing, initial);
  for (const claim of claims.values()) draft.hold(claim);
  if (missing.length > 0) {
    draft.note({ ...about, action: "repaired", detail: `${missing.length} added`, items: missing });
  } else if (problem === undefined) draft.note({ ...about, action: "noop", detail: "" });
  if (problem !== undefined) draft.note({ ...about, action: "refused", detail: `extensions not read: ${problem}` });
}

export function retireItems(draft: Draft, path: Path, claims: readonly ClaimOf<"item">[]): void {
  const list = draft.editor.container(path, "array");
  if (list === undefined) return;
  const copies = groupBy(membersOf(list), ({ value }) => canonical(valueOf(value)));
  const items: Json[] = [];
  for (const { value } of claims) {
    // We added one copy. Any other is the operator's.
    const ours = copies.get(canonical(value))?.pop();
    if (ours === undefined) continue;
    draft.editor.remove(ours);
    items.push(value);
  }
  if (items.length === 0) return;
  draft.note({ surface: surfaceName(path), path, action: "removed", detail: `${items.length} removed`, items });
}
