/** Before the hooks are asserted: finds each one where the file has it, and takes it to where the policy wants it. */
import { matcherKey } from "../claude-code/hooks.js";
import { membersOf, Refusal } from "../formats/tree.js";
import type { Hook } from "../schema.js";
import { claimKey, type ClaimOf } from "../store/ledger.js";
import { pathKey, same, type Path } from "../values.js";
import type { Draft } from "./draft.js";
import { amendments, fieldIn, inFolder, MATCHER, removeHandler } from "./handler-edits.js";
import { Handlers, type Handler } from "./handlers.js";
import { claimOn, formerOf, handlerOf, hookName } from "./hooks.js";
import type { HooksRule, Rule } from "./rules.js";

type HookClaim = ClaimOf<"hook">;

/** Reads the handlers of each event once, until `forget` says that they have changed. */
class Events {
  readonly #draft: Draft;
  readonly #known = new Map<string, Handlers>();

  constructor(draft: Draft) {
    this.#draft = draft;
  }

  at(path: Path, event: string): Handlers {
    const key = pathKey([...path, event]);
    const groups = this.#known.has(key) ? undefined : this.#draft.editor.peek([...path, event])?.value;
    const handlers =
      this.#known.get(key) ??
      new Handlers(event, groups?.kind === "array" ? groups : undefined, this.#draft.intent.home);
    this.#known.set(key, handlers);
    return handlers;
  }

  forget(): void {
    this.#known.clear();
  }
}

const hookClaims = ({ earlier }: Draft): HookClaim[] => [...earlier.values()].filter((one) => one.kind === "hook");

function rekey(draft: Draft, claim: HookClaim, changes: Partial<HookClaim>): void {
  const next = { ...claim, ...changes };
  draft.earlier.delete(claimKey(claim));
  draft.earlier.set(claimKey(next), { ...next, former: formerOf(draft, claim, next) });
}

/** `rules`, with each hook's script under the suffix that the file has it with. */
export function withSuffixes(draft: Draft, rules: readonly Rule[]): Rule[] {
  const events = new Events(draft);
  function chosen({ path, twins, formerFolders }: HooksRule, hook: Hook): Hook {
    const isThere = (one: Hook, mayMove: boolean): boolean =>
      [one, ...(mayMove ? formerFolders : []).flatMap((folder) => inFolder(one, folder))].some(
        (command) => events.at(path, hook.event).running(command).length > 0,
      );
    if (isThere(hook, false)) return hook;
    const all = twins?.[hook.id] ?? [];
    const twin = all.find((one) => isThere(one.hook, one.exists));
    if (twin) return twin.hook;
    // It cannot follow to a script that is not there, and ours beside it would run twice.
    if (all.some((one) => isThere(one.hook, true)))
      draft.heldBack.set(claimKey(claimOn(path, hook, true)), "stale-root");
    return hook;
  }
  return rules.map((rule) =>
    rule.kind === "hooks" && rule.twins ? { ...rule, hooks: rule.hooks.map((hook) => chosen(rule, hook)) } : rule,
  );
}

/** A checkout or a backup may have brought back an earlier version of a hook, which is then the one on record. */
export function followReverts(draft: Draft): void {
  const events = new Events(draft);
  for (const claim of hookClaims(draft)) {
    if (!claim.former || events.at(claim.path, claim.event).running(claim, true).length > 0) continue;
    const found = claim.former.findLast((old) => {
      const key = claimKey({ ...claim, matcher: undefined, args: undefined, ...old });
      const isUnder = ({ matcher }: Handler): boolean => matcher === matcherKey(old.event, old.matcher);
      return (
        !draft.earlier.has(key) &&
        draft.rivals.on(key).length === 0 &&
        events.at(claim.path, old.event).running(old).some(isUnder)
      );
    });
    const fields = Object.keys(found?.values ?? {});
    if (found) rekey(draft, claim, { matcher: undefined, args: undefined, values: undefined, ...found, fields });
  }
}

/** Changes the matcher of a group that has no other handler. Returns what a removal must undo. */
function rematch(draft: Draft, handler: Handler, claim: HookClaim, { matcher }: Hook): HookClaim["amended"] {
  const [{ editor }, { group }] = [draft, handler];
  const member = fieldIn(handler, MATCHER);
  const amended = claim.added ? undefined : amendments(draft, handler, { [MATCHER]: matcher ?? "" }, claim.amended);
  if (!member) editor.add(group.value, "matcher", matcher ?? "", membersOf(group.value)[0]);
  else if (matcher === undefined && claim.added) editor.remove(member);
  else editor.replace(member, matcher ?? "");
  return amended;
}

function move(draft: Draft, claim: HookClaim, hook: Hook, handlers: Handlers): void {
  const { path } = claim;
  const running = handlers.running(claim, true).filter(({ commentedOut }) => !commentedOut);
  const handler = running.findLast(({ matcher }) => matcher === matcherKey(claim.event, claim.matcher));
  const [staysOn, to] = [claim.event === hook.event, { event: hook.event, matcher: hook.matcher }];
  const about = { surface: hookName(path, claim), path: [...path, claim.event] };
  // The operator has given it a matcher of their own, which stays.
  if (!handler) return void (staysOn && running.length > 0 && claim.added && rekey(draft, claim, to));
  if (staysOn && membersOf(handler.list).length === 1) {
    rekey(draft, claim, { ...to, amended: rematch(draft, handler, claim, hook) });
    return draft.note({ ...about, surface: hookName(path, hook), action: "repaired", detail: "matcher" });
  }
  if (!claim.added) {
    const advice = "If an earlier install put it there, --claim takes it over";
    return draft.warn(
      "not-on-record",
      `${about.surface} has an earlier version of the hook ${hook.id}, which is the operator's and stays. ${advice}`,
    );
  }
  // With nothing of the operator's in it, it is simply removed and added.
  if (same(handler.fields, handlerOf(claim, claim.values ?? {}))) return;
  const keepCopy = draft.editor.holdsComments(handler.member.value) ? draft.copy(handler.member) : undefined;
  removeHandler(draft, handler);
  draft.extend(
    [...path, hook.event],
    [{ ...(hook.matcher !== undefined && { matcher: hook.matcher }), hooks: [handler.fields] }],
  );
  rekey(draft, claim, to);
  const copy = keepCopy?.();
  if (copy) draft.warn("copied", `the comments in ${about.surface} could not move with it: a copy is in ${copy}`);
  draft.note({ ...about, action: "removed", detail: `moved to ${hookName(path, hook)}`, ...(copy && { copy }) });
}

/** Takes each hook whose event or matcher has changed to its new place, with all that the operator has done to it. */
export function moveHooks(draft: Draft, rule: HooksRule): void {
  const events = new Events(draft);
  const wanted = new Set(rule.hooks.map((hook) => claimKey(claimOn(rule.path, hook, true))));
  const movable = hookClaims(draft).filter(
    (one) => pathKey(one.path) === pathKey(rule.path) && !wanted.has(claimKey(one)),
  );
  const byId = new Map(movable.map((claim) => [claim.id, claim]));
  for (const hook of rule.hooks) {
    const claim = byId.get(hook.id);
    const matcher = matcherKey(hook.event, hook.matcher);
    if (!claim || (claim.event === hook.event && matcherKey(claim.event, claim.matcher) === matcher)) continue;
    const keys = [claimOn(rule.path, hook, true), { ...claim, event: hook.event, matcher: hook.matcher }].map(claimKey);
    const isThere = events
      .at(rule.path, hook.event)
      .exactly(hook)
      .some((one) => one.matcher === matcher);
    if (isThere || keys.some((key) => draft.earlier.has(key)) || draft.rivals.on(claimKey(claim)).length > 0) continue;
    try {
      draft.editor.atomically(() =>
        move(draft, draft.intent.claim ? { ...claim, added: true } : claim, hook, events.at(rule.path, claim.event)),
      );
    } catch (error) {
      // The assert meets the same obstacle, and reports it.
      if (!(error instanceof Refusal)) throw error;
    }
    events.forget();
  }
}
