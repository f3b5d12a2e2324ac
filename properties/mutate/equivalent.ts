/** The mutants that change nothing that a caller could see. `equivalent.json` lists them by reason. */
import { readFileSync } from "node:fs";
import type { Mutant } from "./mutants.js";

/** The build does not copy the list, so it is read from the source. */
export function equivalentIn(root: string): Map<string, string> {
  const text = readFileSync(`${root}/properties/mutate/equivalent.json`, "utf8");
  const byReason = Object.entries(JSON.parse(text) as Record<string, string[]>);
  return new Map(byReason.flatMap(([reason, ids]) => ids.map((id) => [id, reason])));
}

/** The entries whose code has been edited or moved. They excuse nothing, so they are only worth a mention. */
export function staleIn(equivalent: ReadonlyMap<string, string>, mutants: readonly Pick<Mutant, "id">[]): string[] {
  const ids = new Set(mutants.map(({ id }) => id));
  return [...equivalent.keys()].filter((id) => !ids.has(id));
}
