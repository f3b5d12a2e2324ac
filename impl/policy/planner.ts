/** The one planner behind every verb. It is pure: a text and a ledger go in, and a text and a ledger come out. */
import { Draft, Refusal, type Manner, type Step } from "./draft.js";
import { claimKey, itemKey, valueKey, type Claim, type ClaimOf, type Ledger } from "./ledger.js";
import { assertHooks, claimOn, lineageOf, retireHooks } from "./plan-hooks.js";
import { assertItems, retireItems } from "./plan-items.js";
import { assertValue, retireValue } from "./plan-values.js";
import type { Rule } from "./rules.js";
import type { Document } from "./syntax.js";
import { textOf, valueOf } from "./tree.js";
import { digestOf, groupBy, pathKey, prefixesOf, surfaceName, type Path } from "./values.js";

export interface Plan {
  readonly text: string;
  readonly steps: readonly Step[];
  readonly ledger: Ledger;
  /** The digest of the value at `path` in `text`, if there is one. */
  digestAt(path: Path): string | null;
}

export interface Intent extends Manner {
  readonly owner: string;
  /** None, to remove all that the owner has added. */
  readonly rules: readonly Rule[];
}

/** The value or the array that a claim is on. */
const placeOf = (claim: Claim): Path => (claim.kind === "hook" ? [...claim.path, claim.event] : claim.path);

/** The keys of the entries that `rule` asks for. */
function keysOf(rule: Rule): string[] {
  if (rule.kind === "value") return [valueKey(rule.path)];
  if (rule.kind === "items") return rule.items.map((item) => itemKey(rule.path, item));
  return rule.kind === "hooks" ? rule.hooks.map((hook) => claimKey(claimOn(rule.path, hook, true))) : [];
}

/** The containers that `rule` is about to use. */
function containersOf(rule: Rule): Path[] {
  if (rule.kind === "hooks") return rule.hooks.flatMap(({ event }) => prefixesOf([...rule.path, event]));
  if (rule.kind === "items") return rule.items.length + rule.extensions.length > 0 ? prefixesOf(rule.path) : [];
  return rule.kind === "value" ? prefixesOf(rule.path.slice(0, -1)) : [];
}

/** The earlier claims that no rule carries on. */
function droppedClaims(draft: Draft, rules: readonly Rule[]): Claim[] {
  const wanted = new Set(rules.flatMap(keysOf));
  const lists = new Set(rules.filter(({ kind }) => kind === "items").map(({ path }) => pathKey(path)));
  const hooks = rules.flatMap((rule) =>
    rule.kind === "hooks" ? rule.hooks.map((hook) => claimOn(rule.path, hook, true)) : [],
  );
  const successors = new Set(hooks.filter((hook) => !draft.earlier.has(claimKey(hook))).map(lineageOf));
  const carriedOn = (key: string, claim: Claim): boolean => {
    // An extension guards the operator, so a slip in its file must not lift it.
    if (claim.kind === "item") return claim.extension === true && lists.has(pathKey(claim.path));
    // A handler that was the operator's before us does not follow our moves.
    return claim.kind === "hook" && claim.added && successors.has(lineageOf(claim)) && draft.othersOn(key).length === 0;
  };
  return [...draft.earlier].filter(([key, claim]) => !wanted.has(key) && !carriedOn(key, claim)).map(([, one]) => one);
}

function retireAt(draft: Draft, claims: readonly Claim[]): void {
  const [first] = claims as [Claim];
  const path = placeOf(first);
  try {
    if (first.kind === "value") retireValue(draft, first);
    else if (first.kind === "item") retireItems(draft, path, claims as ClaimOf<"item">[]);
    else retireHooks(draft, path, claims as ClaimOf<"hook">[]);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // Behind a value of another type, our entries are gone already.
    if (!error.ambiguous) return;
    for (const claim of claims) draft.earlier.set(claimKey(claim), claim);
    draft.note({ surface: surfaceName(path), path, action: "refused", detail: error.message });
  }
}

/** POLICY-6: removes what we added and no longer want, unless another owner wants it or the operator now decides. */
function retire(draft: Draft, rules: readonly Rule[]): void {
  const ceded = new Set(rules.filter(({ kind }) => kind === "operator").map(({ path }) => pathKey(path)));
  const leaving: Claim[] = [];
  const shared: Claim[] = [];
  for (const claim of droppedClaims(draft, rules)) {
    draft.earlier.delete(claimKey(claim));
    const changed = claim.added || (claim.kind === "hook" && claim.amended !== undefined);
    if (!changed || prefixesOf(placeOf(claim)).some((one) => ceded.size > 0 && ceded.has(pathKey(one)))) continue;
    (draft.handOver(claim) ? shared : leaving).push(claim);
  }
  const places = groupBy(leaving, (claim) => claim.kind + pathKey(placeOf(claim)));
  for (const claims of places.values()) retireAt(draft, claims);
  for (const path of new Map(shared.map(placeOf).map((path) => [pathKey(path), path])).values()) {
    draft.note({ surface: surfaceName(path), path, action: "kept", detail: "another owner claims an entry" });
  }
  const emptied = draft.steps.filter(({ action }) => action === "removed").map(({ path }) => path);
  if (emptied.length > 0) draft.prune(emptied, new Set(rules.flatMap(containersOf).map(pathKey)));
}

/** Edits `document` in place. */
export function plan(document: Document, ledger: Ledger, { owner, rules, ...manner }: Intent): Plan {
  const holdings = ledger.holdings.map((holding) => ({
    ...holding,
    claims: holding.claims.map((one) => ({ ...one })),
  }));
  const draft = new Draft(document, { ...ledger, holdings }, owner, manner);
  retire(draft, rules);
  for (const rule of rules) {
    draft.attempt(surfaceName(rule.path), rule.path, () => {
      if (rule.kind === "value") assertValue(draft, rule);
      else if (rule.kind === "items") assertItems(draft, rule);
      else if (rule.kind === "hooks") assertHooks(draft, rule);
    });
  }

  const { steps } = draft;
  // What is left of the earlier claims is on surfaces that were refused, or on extensions that are no longer listed.
  const claims = [...draft.claims.values(), ...draft.earlier.values()];
  const refused = [...new Set(steps.filter(({ action }) => action === "refused").map(({ surface }) => surface))];
  const place = holdings.findIndex((holding) => holding.owner === owner);
  const ours = claims.length + refused.length > 0 ? [{ owner, claims, refused }] : [];
  const next = holdings.toSpliced(place === -1 ? holdings.length : place, 1, ...ours);
  const digests = new Map<string, string | null>();
  return {
    text: textOf(document),
    steps,
    ledger: { ...ledger, holdings: next, scaffolds: next.length === 0 ? [] : [...draft.scaffolds.values()] },
    digestAt(path) {
      const key = pathKey(path);
      const member = digests.has(key) ? undefined : draft.peek(path);
      if (member) digests.set(key, digestOf(valueOf(member.value)));
      return digests.get(key) ?? null;
    },
  };
}
