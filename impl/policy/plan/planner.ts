/**
 * The one planner behind every verb. It is pure, and knows no syntax: a text and a ledger go in, and a text and a
 * ledger come out.
 */
import { membersOf, Refusal, valueOf, type Document, type Member } from "../formats/tree.js";
import { holdingOf, isOurs, nameOf as installName } from "../installs/identity.js";
import type { Warning } from "../notices.js";
import {
  claimKey,
  itemKey,
  placeOf,
  valueKey,
  withoutQuotes,
  type Claim,
  type ClaimOf,
  type Holding,
  type Ledger,
} from "../store/ledger.js";
import { digestOf, groupBy, pathKey, pathName, prefixesOf, surfaceName, type Json, type Path } from "../values.js";
import { Draft, type Medium, type PlacedAction } from "./draft.js";
import { assertEntry, entryName, moveEntry, retireEntry } from "./entries.js";
import { commandKey } from "./handlers.js";
import { followReverts, moveHooks, withSuffixes } from "./hook-moves.js";
import { assertHooks, claimOn, lineageOf, retireHooks } from "./hooks.js";
import { assertItems, carryItems, retireItems } from "./items.js";
import { share } from "./kin.js";
import { adoptEarlierVersions, gatherEntries } from "./lineage.js";
import type { Intent, Rule } from "./rules.js";
import { warnOfStrays } from "./strays.js";
import { assertValue, retireValue } from "./values.js";

export interface Plan {
  readonly text: string;
  readonly actions: readonly PlacedAction[];
  readonly warnings: readonly Warning[];
  /** The rules and the earlier claims, which hold every word that is ours. */
  readonly ours: Json;
  /** By file, copies of what the change takes from the operator. */
  readonly copies: ReadonlyMap<string, string>;
  readonly ledger: Ledger;
  /** The digest of the value at `path` in `text`, if there is one. */
  digestAt(path: Path): string | null;
}

const isEntry = (one: { kind: string; policy?: string }): boolean => one.policy === "entry" || one.policy === "block";
const nameOf = (one: Rule | Claim, path = one.path): string =>
  one.kind === "value" ? entryName(one) : surfaceName(path);

/** The keys of the entries that `rule` asks for. */
function keysOf(rule: Rule): string[] {
  if (rule.kind === "value") return [valueKey(rule.path)];
  if (rule.kind === "items") return rule.items.map((item) => itemKey(rule.path, item));
  return rule.kind === "hooks" ? rule.hooks.map((hook) => claimKey(claimOn(rule.path, hook, true))) : [];
}

/** The containers that `rule` is about to use, each as its kind and its path. */
function containersOf(rule: Rule): string[] {
  const leadingTo = (path: Path): string[] =>
    path.map((step, depth) => (typeof step === "string" ? "object" : "array") + pathKey(path.slice(0, depth)));
  if (rule.kind === "hooks") return rule.hooks.flatMap(({ event }) => leadingTo([...rule.path, event, 0]));
  if (rule.kind === "items") return rule.items.length + rule.extensions.length > 0 ? leadingTo([...rule.path, 0]) : [];
  return rule.kind === "value" ? leadingTo(rule.path) : [];
}

/** The earlier claims that no rule carries on, by key. */
function droppedClaims(draft: Draft, rules: readonly Rule[]): [string, Claim][] {
  const wanted = new Set(rules.flatMap(keysOf));
  const lists = new Set(rules.filter(({ kind }) => kind === "items").map(({ path }) => pathKey(path)));
  const hooks = rules.flatMap((rule) =>
    rule.kind === "hooks" ? rule.hooks.map((hook) => claimOn(rule.path, hook, true)) : [],
  );
  const successors = new Set(hooks.filter((hook) => !draft.earlier.has(claimKey(hook))).map(lineageOf));
  const carriedOn = (key: string, claim: Claim): boolean => {
    // An extension guards the operator, so a slip in its file must not lift it.
    if (claim.kind === "item") return claim.extension === true && lists.has(pathKey(claim.path));
    // Only one handler can follow a hook.
    return claim.kind === "hook" && draft.rivals.on(key).length === 0 && successors.delete(lineageOf(claim));
  };
  return [...draft.earlier].filter(([key, claim]) => !wanted.has(key) && !carriedOn(key, claim));
}

function retireAt(draft: Draft, claims: readonly Claim[]): void {
  const [first] = claims as [Claim];
  const path = placeOf(first);
  const noted = draft.actions.length;
  try {
    draft.editor.atomically(() => {
      if (first.kind === "value") (isEntry(first) ? retireEntry : retireValue)(draft, first);
      else if (first.kind === "item") retireItems(draft, path, claims as ClaimOf<"item">[]);
      else retireHooks(draft, path, claims as ClaimOf<"hook">[]);
    });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    draft.actions.length = noted;
    // Behind a value of another type, our entries are gone already.
    if (!error.ambiguous) return;
    for (const claim of claims) draft.earlier.set(claimKey(claim), claim);
    draft.note({ surface: nameOf(first, path), path, action: "refused", detail: error.message });
  }
}

/** A value can be put back only as it is written, so one that retiring has changed is read again before more is done. */
function mustReread({ editor, actions }: Draft, rules: readonly Rule[]): boolean {
  const changed = new Set(
    actions.filter(({ action }) => action === "removed").flatMap(({ path }) => prefixesOf(path).map(pathKey)),
  );
  return rules.some(
    (rule) => editor.hasRecalled || (changed.size > 0 && rule.kind === "value" && changed.has(pathKey(rule.path))),
  );
}

function prune(draft: Draft, rules: readonly Rule[]): void {
  const emptied = draft.actions.filter(({ action }) => action === "removed").map(({ path }) => path);
  // A container that is needed again stays, unless the text is about to be read again and would show it empty.
  const needed = emptied.length === 0 || mustReread(draft, rules) ? [] : rules.flatMap(containersOf);
  draft.prune(emptied, new Set(needed));
}

/** Retires the claims with `keep` if the file holds nothing else. Otherwise its host may still need them. */
function retireKept(draft: Draft, claims: readonly Claim[], rules: readonly Rule[]): void {
  const { editor } = draft;
  const kept = new Set(claims.map(({ path }) => editor.peek(path)));
  const leading = new Set(claims.flatMap(({ path }) => prefixesOf(path).map((prefix) => editor.peek(prefix))));
  const isOthers = (member: Member): boolean =>
    !kept.has(member) && (!leading.has(member) || membersOf(member.value).some(isOthers));
  const isNeeded = rules.length > 0 || isOthers(editor.document.root);
  for (const claim of claims) {
    if (!isNeeded) retireAt(draft, [claim]);
    else if (rules.length > 0) draft.earlier.set(claimKey(claim), claim);
    else if (editor.peek(claim.path)) {
      draft.note({
        surface: nameOf(claim),
        path: claim.path,
        action: "kept",
        detail: "the file has entries of others",
      });
    }
  }
  if (!isNeeded) prune(draft, rules);
}

/** An object that we made and filled, such as a server, may be of no use with only the operator's keys in it. */
function warnOfRemains(draft: Draft, removed: readonly Claim[]): void {
  const parents = removed
    .filter((claim) => claim.kind === "value" && claim.policy === "own")
    .map(({ path }) => path.slice(0, -1));
  for (const [key, path] of new Map(parents.map((one) => [pathKey(one), one]))) {
    const isMade = path.length > 1 && draft.scaffolds.get(key)?.initial !== undefined;
    const node = isMade && draft.rivals.within(path).length === 0 ? draft.editor.peek(path)?.value : undefined;
    const keys = node ? membersOf(node).map((member) => member.key) : [];
    if (keys.length > 0)
      draft.warn("left-behind", `${pathName(path)} stays, with only the operator's ${keys.join(", ")} in it`);
  }
}

/** POLICY-6: removes what we added and no longer want, unless another owner wants it or the operator now decides. */
function retire(draft: Draft, rules: readonly Rule[]): void {
  const ceded = new Set(rules.filter(({ kind }) => kind === "operator").map(({ path }) => pathKey(path)));
  const [leaving, shared, kept]: [Claim[], Claim[], Claim[]] = [[], [], []];
  for (const [key, claim] of droppedClaims(draft, rules)) {
    draft.earlier.delete(key);
    const changed =
      claim.added ||
      (claim.kind === "hook" ? claim.amended : claim.kind === "item" ? claim.overwritten : undefined) !== undefined;
    if (!changed || prefixesOf(placeOf(claim)).some((one) => ceded.size > 0 && ceded.has(pathKey(one)))) continue;
    const stays = claim.kind === "value" && claim.keep && claim.overwritten === undefined;
    (draft.rivals.handOver(claim, draft.editor.document) ? shared : stays ? kept : leaving).push(claim);
  }
  const places = groupBy(leaving, (claim) => claim.kind + pathKey(placeOf(claim)));
  for (const claims of places.values()) retireAt(draft, claims);
  for (const path of new Map(shared.map(placeOf).map((path) => [pathKey(path), path])).values()) {
    const who = draft.rivals.at(path).every(({ isKin }) => isKin) ? "install" : "owner";
    draft.note({ surface: surfaceName(path), path, action: "kept", detail: `another ${who} claims an entry` });
  }
  prune(draft, rules);
  if (kept.length > 0) retireKept(draft, kept, rules);
  if (rules.length === 0) warnOfRemains(draft, leaving);
}

function assertAll(draft: Draft, rules: readonly Rule[]): void {
  for (const rule of rules) {
    draft.attempt(nameOf(rule), rule.path, () => {
      if (rule.kind === "value") (isEntry(rule) ? assertEntry : assertValue)(draft, rule);
      else if (rule.kind === "items") assertItems(draft, rule);
      else if (rule.kind === "hooks") assertHooks(draft, rule);
    });
  }
}

/**
 * For a removal: finds the entries that match the policy and are not on record as ours, by a trial of a first assert.
 * They become ours with `claim`, and a block is ours by its markers. The others get a warning.
 */
function adoptMatches(draft: Draft, rules: readonly Rule[], trial: (rules: readonly Rule[]) => Draft): void {
  const { claim: claims } = draft.intent;
  const isUnsure = (key: string): boolean => !draft.earlier.get(key)?.added && draft.rivals.on(key).length === 0;
  const unsure = rules.filter((rule) => keysOf(rule).some(isUnsure));
  if (unsure.length === 0 && !claims) return;
  const { claims: found, actions } = trial(claims ? rules : unsure);
  const missing = new Set(actions.filter(({ action }) => action === "created").map(({ path }) => pathKey(path)));
  const strays = new Set(
    actions.filter(({ action, fields }) => action === "unrepaired" && fields).map(({ surface }) => surface),
  );
  for (const [key, claim] of found) {
    if (draft.earlier.get(key)?.added || draft.rivals.on(key).some(({ isKin }) => isKin)) continue;
    const isBlock = claim.kind === "value" && claim.policy === "block";
    const isMatch = claim.kind !== "value" || (!missing.has(pathKey(claim.path)) && claim.overwritten === undefined);
    if ((claims && isMatch) || isBlock) draft.earlier.set(key, claim);
    else if (!claims && !claim.added && isUnsure(key)) strays.add(nameOf(claim, placeOf(claim)));
  }
  if (strays.size === 0) return;
  const advice = "If an earlier install put them there, remove with --claim";
  draft.warn(
    "not-on-record",
    `entries in ${[...strays].join(", ")} match the policy, but are not on record as ours and stay. ${advice}`,
  );
}

/** A run in the wrong folder, or with another scope or variable, would otherwise pass over an install in silence. */
function warnOfKin(draft: Draft, ledger: Ledger): void {
  const { owner, remove } = draft.intent;
  if (!remove || holdingOf(ledger, draft.intent)) return;
  for (const holding of ledger.holdings.filter((one) => one.owner === owner))
    draft.warn("other-install", `${installName(holding)} is another install, and its entries stay`);
}

/** `document` is `text` as `medium` has read it, and is edited in place. */
export function plan(medium: Medium, text: string, document: Document, ledger: Ledger, intent: Intent): Plan {
  const { owner, remove, installation, siblings } = intent;
  const { scaffolds } = ledger;
  const copied = (claims: readonly Claim[] = []): Claim[] => claims.map((one) => ({ ...one }));
  const others = (): Holding[] =>
    ledger.holdings
      .filter((one) => !isOurs(one, owner, installation))
      .map((one) => ({ ...one, claims: copied(one.claims) }));
  const sharing = share(copied(holdingOf(ledger, intent)?.claims), others(), intent);
  const draft = new Draft(medium, text, document, { ...sharing, scaffolds }, intent);
  const listed = withSuffixes(draft, intent.rules);
  const rules = remove ? [] : listed;
  followReverts(draft);
  // POLICY-16: what is only presumed to be ours may have the operator's words in it.
  const known = [listed, [...draft.earlier.values()].map(withoutQuotes)] as unknown as Json;
  adoptEarlierVersions(draft, listed);
  if (remove) {
    adoptMatches(draft, listed, (some) => {
      const trial = new Draft(medium, text, medium.parse(text), { claims: [], others: others(), scaffolds }, intent);
      assertAll(trial, some);
      return trial;
    });
  }
  for (const rule of rules) {
    if (rule.kind === "hooks") moveHooks(draft, rule);
    if (rule.kind === "items") carryItems(draft, rule);
    if (rule.kind !== "value" || rule.policy !== "entry") continue;
    gatherEntries(draft, rule);
    draft.attempt(nameOf(rule), rule.path, () => moveEntry(draft, rule));
  }
  const unmoved = new Set(draft.actions.filter(({ action }) => action === "refused").map(({ path }) => pathKey(path)));
  // An entry that could not move stays on record where it is.
  const stuck = rules.flatMap((rule) =>
    rule.kind === "value" && unmoved.has(pathKey(rule.path)) ? (rule.was ?? []).map((path) => ({ ...rule, path })) : [],
  );
  retire(draft, [...rules, ...stuck]);
  if (mustReread(draft, rules)) draft.reread();
  assertAll(
    draft,
    rules.filter(({ path }) => unmoved.size === 0 || !unmoved.has(pathKey(path))),
  );

  // A container that was kept for a surface which has now been refused must go after all.
  if (rules.length > 0 && draft.actions.some(({ action }) => action === "refused")) prune(draft, []);

  if (intent.claim) warnOfStrays(draft);
  warnOfKin(draft, ledger);

  const { actions, warnings, copies } = draft;
  // What is left of the earlier claims is on surfaces that were refused, or on entries that stay though not listed.
  const claims = [...draft.claims.values(), ...draft.earlier.values()].filter(
    (one) => one.kind !== "hook" || !draft.presumed.has(commandKey(one)),
  );
  const refused = [...new Set(actions.filter(({ action }) => action === "refused").map(({ surface }) => surface))];
  const place = ledger.holdings.findIndex((holding) => isOurs(holding, owner, installation));
  const holding = {
    owner,
    install: installation?.identity,
    claims,
    refused,
    siblings: siblings?.length ? siblings : undefined,
  };
  const ours = claims.length + refused.length > 0 ? [holding] : [];
  const next = sharing.settle(draft).toSpliced(place === -1 ? Infinity : place, 0, ...ours);
  const digests = new Map<string, string | null>();
  return {
    ...{ text: draft.text(), actions, warnings, copies, ours: known },
    ledger: { ...ledger, holdings: next, scaffolds: next.length === 0 ? [] : [...draft.scaffolds.values()] },
    digestAt(path) {
      const key = pathKey(path);
      const member = digests.has(key) ? undefined : draft.editor.peek(path);
      if (member) digests.set(key, digestOf(valueOf(member.value)));
      return digests.get(key) ?? null;
    },
  };
}
