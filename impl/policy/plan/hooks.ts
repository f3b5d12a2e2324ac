/** The policy `own-subset` on hooks, in the shape that Claude Code, Codex and Gemini CLI share. */
import { matcherKey, selectsAll } from "../claude-code/hooks.js";
import type { Hook } from "../schema.js";
import { claimKey, type ClaimOf } from "../store/ledger.js";
import { groupBy, pathName, surfaceName, type JsonObject, type Path } from "../values.js";
import type { Draft } from "./draft.js";
import { amendments, inFolder, removeHandler, repointed, setFields, unamend } from "./handler-edits.js";
import { commandKey, Handlers, type Command, type Handler } from "./handlers.js";
import type { HooksRule } from "./rules.js";

type HookClaim = ClaimOf<"hook">;

const hookName = (path: Path, { event, matcher }: Pick<Hook, "event" | "matcher">): string =>
  pathName([...path, event]) + (matcher ? `[matcher=${matcher}]` : "");

/** The fields of the handler besides its command. */
function fieldsOf(hook: Hook): JsonObject {
  const { id: _id, event: _event, matcher: _matcher, optional: _optional, command: _command, args: _, ...rest } = hook;
  return rest as JsonObject;
}

export function claimOn(path: Path, hook: Hook, added: boolean): HookClaim {
  const { id, event, matcher, command, args } = hook;
  const fields = Object.keys(fieldsOf(hook));
  return { kind: "hook", path: [...path], added, id, event, matcher, command, args: args && [...args], fields };
}

/** Equal for the claims of one hook across versions of a policy, as long as it can be changed where it stands. */
export const lineageOf = ({ path, id, event, matcher, args }: HookClaim): string =>
  JSON.stringify([path, id, event, matcherKey(event, matcher), args === undefined]);

const handlersAt = ({ editor, intent }: Draft, path: Path): Handlers =>
  new Handlers(String(path.at(-1)), editor.container(path, "array"), intent.home);

/** Why the host would not run `handler` wherever `hook` must run. */
function obstacle(handler: Handler, hook: Hook, earlier: HookClaim | undefined): string | undefined {
  if (handler.commentedOut) return "commented-out";
  if (handler.fields.type !== "command") return "other-type";
  if (handler.fields.if !== undefined && hook.if === undefined && !earlier?.fields.includes("if")) return "narrowed";
  return selectsAll(handler.matcher, matcherKey(hook.event, hook.matcher)) ? undefined : "other-matcher";
}

/** The work on one event. `reserved` gives a handler to the hook that it is, or was, exactly. */
interface EventWork {
  readonly draft: Draft;
  readonly rule: HooksRule;
  readonly path: Path;
  readonly handlers: Handlers;
  readonly reserved: Map<Handler, Hook>;
  readonly lineage: ReadonlyMap<string, HookClaim>;
}

function assertHook({ draft, rule, path, handlers, reserved, lineage }: EventWork, hook: Hook): void {
  const about = { surface: hookName(rule.path, hook), path };
  const fresh = claimOn(rule.path, hook, true);
  const earlier = (draft.earlier.get(claimKey(fresh)) as HookClaim | undefined) ?? lineage.get(lineageOf(fresh));
  const isFree = (handler: Handler): boolean => {
    const { matcher, command, args } = handler;
    const key = claimKey({ ...fresh, matcher, command, args: args && [...args] });
    // Another owner's handler would leave with them, unless it is the very entry that we claim too.
    const isTheirs = key !== claimKey(fresh) && draft.rivals.on(key).some(({ claim }) => claim.added);
    return !isTheirs && (reserved.get(handler) ?? hook) === hook;
  };
  const formerly = [...(earlier ? [earlier] : []), ...rule.formerFolders.flatMap((folder) => inFolder(hook, folder))];
  const matchesOf = (as: Command): { handler: Handler; as: Command }[] =>
    handlers.running(as).flatMap((handler) => (isFree(handler) ? [{ handler, as }] : []));
  // An earlier command may contain the new one, as when an argument is dropped, so exact matches come first.
  const matches = [hook, ...formerly.filter((old) => commandKey(old) !== commandKey(hook))].flatMap(matchesOf);
  const rank = ({ handler, as }: (typeof matches)[number]): number =>
    (commandKey(handler) === commandKey(as) ? 0 : 2) + (reserved.get(handler) === hook ? 0 : 1);
  matches.sort((one, other) => rank(one) - rank(other));
  const [best, ...rest] = matches.filter(({ handler }) => !obstacle(handler, hook, earlier));
  const settle = (claim: HookClaim): void => {
    if (earlier) draft.earlier.delete(claimKey(earlier));
    draft.hold(claim);
  };

  if (best === undefined) {
    const obstacles = matches.map(({ handler }) => obstacle(handler, hook, earlier));
    // Under a matcher that was never ours, the operator is using our script for a purpose of their own.
    const detail = obstacles.find((one) => one !== "other-matcher" || earlier?.added);
    if (detail !== undefined && !draft.intent.restore) return draft.note({ ...about, action: "unrepaired", detail });
    const handler = {
      type: "command",
      command: hook.command,
      ...(hook.args && { args: hook.args }),
      ...fieldsOf(hook),
    };
    draft.extend(path, [{ ...(hook.matcher !== undefined && { matcher: hook.matcher }), hooks: [handler] }]);
    settle(fresh);
    return draft.note({ ...about, action: "created", detail: "" });
  }

  const { handler, as } = best;
  reserved.set(handler, hook);
  const moved = as === hook ? undefined : repointed(handler, as, hook, draft.intent.home);
  const wanted = fieldsOf(hook);
  const amended = amendments(draft, handler, wanted, earlier?.amended);
  const inserted = earlier?.added ? earlier.fields : amended.flatMap(({ key, was }) => (was === null ? [key] : []));
  const dropped = Object.fromEntries(inserted.map((key) => [key, undefined]));
  const changed = setFields(draft, handler, { ...dropped, ...wanted, ...moved }, path);
  const repairs = new Set(changed.map((key) => (key === "command" || key === "args" ? "stale-root" : key)));
  const current = new Set([handler, ...matchesOf(hook).map((match) => match.handler)]);
  const others = rest.filter((match) => !current.has(match.handler));
  const ours = others.find(
    (match) => match.as === earlier && handlers.exactly(earlier).includes(match.handler),
  )?.handler;
  const stale = new Set(others.flatMap((match) => (match.as === earlier ? [] : [match.handler])));
  if (ours) {
    removeHandler(draft, ours);
    stale.delete(ours);
    repairs.add("stale-copy");
  }
  const added = moved !== undefined || (earlier?.added === true && !ours);
  settle({ ...fresh, added, ...(!added && amended.length > 0 && { amended }) });
  if (repairs.size > 0) draft.note({ ...about, action: "repaired", detail: [...repairs].join(",") });
  if (stale.size > 0) draft.note({ ...about, action: "unrepaired", detail: "stale-copy" });
  if (repairs.size + stale.size === 0) draft.note({ ...about, action: "noop", detail: "" });
}

function beginEvent(
  draft: Draft,
  rule: HooksRule,
  hooks: Hook[],
  path: Path,
  lineage: EventWork["lineage"],
): EventWork {
  const event = String(path.at(-1));
  draft.rivals.requireOutside(path);
  const handlers = handlersAt(draft, path);
  const reserved = new Map<Handler, Hook>();
  for (const hook of hooks) {
    const earlier = lineage.get(lineageOf(claimOn(rule.path, hook, true)));
    for (const handler of [...handlers.exactly(hook), ...(earlier ? handlers.exactly(earlier) : [])]) {
      if (handler.matcher === matcherKey(event, hook.matcher)) reserved.set(handler, hook);
    }
  }
  return { draft, rule, path, handlers, reserved, lineage };
}

export function assertHooks(draft: Draft, rule: HooksRule): void {
  draft.editor.container(rule.path, "object");
  const claims = [...draft.earlier.values()].filter((claim) => claim.kind === "hook");
  const wanted = new Set(rule.hooks.map((hook) => claimKey(claimOn(rule.path, hook, true))));
  const lineage = new Map(claims.filter((one) => !wanted.has(claimKey(one))).map((one) => [lineageOf(one), one]));
  for (const [event, hooks] of groupBy(rule.hooks, ({ event }) => event)) {
    const path = [...rule.path, event];
    let work: EventWork | undefined;
    for (const hook of hooks)
      draft.attempt(hookName(rule.path, hook), path, () =>
        assertHook((work ??= beginEvent(draft, rule, hooks, path, lineage)), hook),
      );
  }
  const disabled = draft.editor.peek([...rule.path.slice(0, -1), "disableAllHooks"])?.value;
  if (rule.hooks.length > 0 && disabled?.scalar === true) {
    draft.note({ surface: surfaceName(rule.path), path: rule.path, action: "unrepaired", detail: "disableAllHooks" });
  }
}

/** Removes hooks of the event at `path`. */
export function retireHooks(draft: Draft, path: Path, claims: readonly HookClaim[]): void {
  const event = String(path.at(-1));
  const handlers = handlersAt(draft, path);
  for (const claim of claims) {
    const about = { surface: hookName(claim.path, claim), path };
    const matcher = matcherKey(event, claim.matcher);
    const ours = handlers.exactly(claim).findLast((one) => one.matcher === matcher && !one.commentedOut);
    if (!claim.added) {
      if (!handlers.running(claim).some((handler) => unamend(draft, handler, claim.amended ?? []))) continue;
      draft.note({ ...about, action: "removed", detail: "our fields in the operator's handler" });
    } else if (ours) {
      removeHandler(draft, ours);
      draft.note({ ...about, action: "removed", detail: claim.id, items: [claim.command] });
    } else if (handlers.running(claim).length > 0) {
      draft.note({ ...about, action: "kept", detail: "the operator has changed it" });
    }
  }
}
