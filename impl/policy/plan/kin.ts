/**
 * The installs of one owner share an entry that they all want, and it stays until the last one leaves. An upgrade by
 * one moves it for all, since each would otherwise wait for the others for ever.
 */
import { differInVersion, nameOf } from "../installs/identity.js";
import { claimKey, placeOf, valueKey, type Claim, type Holding } from "../store/ledger.js";
import { canonical, pathKey, pathName, type Json } from "../values.js";
import type { Draft } from "./draft.js";
import { claimOn } from "./hooks.js";
import { itemLineage } from "./items.js";
import type { Intent, Rule } from "./rules.js";

/** What a claim asks the file to hold. */
const wishOf = (claim: Claim): Json => (claim.kind === "hook" ? [claimKey(claim), claim.values ?? {}] : claim.value);

interface Slot {
  readonly claim: Claim;
  readonly wanted: Json;
}

/** By the key of each entry that `rules` ask for: the claim among `claims` on some version of it. */
function slotsOf(claims: readonly Claim[], rules: readonly Rule[]): Map<string, Slot> {
  const slots = new Map<string, Slot>();
  const idOf = (claim: Claim): string =>
    claim.kind === "hook" ? `${pathKey(claim.path)} ${claim.id}` : claimKey(claim);
  const byId = new Map(claims.map((claim) => [idOf(claim), claim]));
  const fill = (key: string, claim: Claim | undefined, wanted: Json): unknown =>
    claim && slots.set(key, { claim, wanted });
  for (const rule of rules) {
    if (rule.kind === "value") fill(valueKey(rule.path), byId.get(valueKey(rule.path)), rule.value);
    if (rule.kind === "items")
      for (const [key, claim] of itemLineage(claims, rule))
        fill(key, claim, key === claimKey(claim) ? claim.value : key);
    if (rule.kind !== "hooks") continue;
    for (const hook of rule.hooks.map((one) => claimOn(rule.path, one, true)))
      fill(claimKey(hook), byId.get(idOf(hook)), wishOf(hook));
  }
  return slots;
}

export interface Sharing {
  /** The claims to plan with: ours, with those that we take over, and the other holdings without them. */
  readonly claims: readonly Claim[];
  readonly others: readonly Holding[];
  /** The other holdings, with the shared claims as `draft` has left them. */
  settle(draft: Draft): Holding[];
}

export function share(ours: readonly Claim[], others: readonly Holding[], intent: Intent): Sharing {
  const { owner, rules, installation, restore, remove } = intent;
  const kin = remove ? [] : others.filter((holding) => holding.owner === owner);
  const own = kin.length > 0 ? slotsOf(ours, rules) : new Map<string, Slot>();
  const claims = [...ours];
  const shared = new Map<Claim, string>();
  for (const holding of kin) {
    for (const [key, { claim, wanted }] of slotsOf(holding.claims, rules)) {
      const mine = own.get(key)?.claim;
      const isSame = canonical(wishOf(claim)) === canonical(mine ? wishOf(mine) : wanted);
      const isVersion = differInVersion(holding.install, installation?.identity, [wishOf(claim), wanted]);
      if (!isSame && (mine || !(isVersion || (restore && claim.kind === "value")))) continue;
      shared.set(claim, key);
      if (mine) mine.added ||= claim.added;
      else own.set(key, { claim: claims[claims.push({ ...claim }) - 1] as Claim, wanted });
    }
  }
  function settle(draft: Draft): Holding[] {
    const after = (holding: Holding, claim: Claim): Claim => {
      const next = shared.has(claim) ? draft.claims.get(shared.get(claim) as string) : undefined;
      if (next && canonical(wishOf(next)) !== canonical(wishOf(claim)))
        draft.warn("other-install", `${nameOf(holding)} shares ${pathName(placeOf(claim))}, which changes for it too`);
      return next ?? claim;
    };
    return others.map((holding) => ({ ...holding, claims: holding.claims.map((claim) => after(holding, claim)) }));
  }
  const rest = others.map((holding) => ({ ...holding, claims: holding.claims.filter((claim) => !shared.has(claim)) }));
  return { claims, others: rest, settle };
}
