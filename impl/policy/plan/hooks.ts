/** The policy `own-subset` on hooks, in the shape that Claude Code, Codex and Gemini CLI share. */
import { matcherKey, selectsAll } from "../claude-code/hooks.js";
import type { Hook } from "../schema.js";
import { claimKey, type ClaimOf } from "../store/ledger.js";
import { equal, fieldOf, groupBy, pathName, surfaceName, type Json, type JsonObject, type Path } from "../values.js";
import type { Draft } from "./draft.js";
import { amendments, inFolder, MATCHER, removeHandler, repointed, setFields, unamend } from "./handler-edits.js";
import { commandKey, Handlers, type Command, type Handler } from "./handlers.js";
import type { HooksRule } from "./rules.js";
import { FORMER_LIMIT } from "./values.js";

type HookClaim = ClaimOf<"hook">;

export const hookName = (path: Path, { event, matcher }: Pick<Hook, "event" | "matcher">): string =>
  pathName([...path, event]) + (matcher ? `[matcher=${matcher}]` : "");

/** The fields of the handler besides its command. */
function fieldsOf(hook: Hook): JsonObject {
  const { id: _id, event: _event, matcher: _matcher, optional: _optional, command: _command, args: _, ...rest } = hook;
  return rest as JsonObject;
}

export function claimOn(path: Path, hook: Hook, added: boolean): HookClaim {
  const { id, event, matcher, command, args } = hook;
  const values = fieldsOf(hook);
  const fields = Object.keys(values);
  return { kind: "hook", path: [...path], added, id, event, matcher, command, args: args && [...args], fields, values };
}

export const handlerOf = ({ command, args }: Command, fields: JsonObject): JsonObject => ({
  ...{ type: "command", command, ...(args && { args }) },
  ...fields,
});

/** The earlier versions of a hook, once `earlier` has become `next`. */
export function formerOf({ presumed }: Draft, earlier: HookClaim | undefined, next: HookClaim): HookClaim["former"] {
  if (earlier === undefined) return undefined;
  const { event, matcher, command, args, values } = earlier;
  const keyOf = (one: NonNullable<HookClaim["former"]>[number]): string =>
    claimKey({ ...next, matcher: undefined, args: undefined, ...one });
  const all = new Map(
    [...(earlier.former ?? []), { event, matcher, command, args, values }].map((one) => [keyOf(one), one]),
  );
  all.delete(claimKey(next));
  for (const [key, one] of all) if (presumed.has(commandKey(one))) all.delete(key);
  return all.size === 0 ? undefined : [...all.values()].slice(-FORMER_LIMIT);
}

/** Equal for the claims of one hook across versions of a policy, as long as it can be changed where it stands. */
export const lineageOf = ({ path, id, event, matcher }: HookClaim): string =>
  JSON.stringify([path, id, event, matcherKey(event, matcher)]);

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

interface Match {
  readonly handler: Handler;
  /** The command by which it was found. */
  readonly as: Command;
}

/** The three-way merge of a handler's other fields. `values` is the base of the next one. */
function mergeFields(
  { draft, rule }: EventWork,
  { fields }: Handler,
  hook: Hook,
  earlier: HookClaim | undefined,
): FieldMerge {
  const wanted = fieldsOf(hook);
  const base = earlier?.values;
  const { restore } = draft.intent;
  const merge: FieldMerge = { set: {}, values: { ...wanted }, conflicts: [], edits: [], taken: [] };
  const inserted = earlier?.added
    ? earlier.fields
    : (earlier?.amended ?? []).flatMap(({ key, was }) => (was === null ? [key] : []));
  const narrowing = restore && earlier?.added ? ["if"] : [];
  for (const key of new Set([...inserted.filter((one) => one !== MATCHER), ...Object.keys(wanted), ...narrowing])) {
    const [old, found, next] = [fieldOf(base, key), fieldOf(fields, key), fieldOf(wanted, key)];
    if (equal(found, next)) continue;
    // With no record of what we wrote, a value may be the operator's or an earlier one of ours.
    const isTheirs = base ? !equal(found, old) : found !== undefined && earlier?.added === true;
    if (!isTheirs || !base || restore || rule.reset?.includes(key)) {
      merge.set[key] = next;
      if (isTheirs && found !== undefined) merge.taken.push(key);
    } else if (next !== undefined) {
      (equal(old, next) ? merge.edits : merge.conflicts).push(key);
      merge.values = { ...merge.values, [key]: old as Json };
    }
  }
  return merge;
}

interface FieldMerge {
  /** Undefined deletes a field. */
  readonly set: Record<string, Json | undefined>;
  values: JsonObject;
  readonly conflicts: string[];
  readonly edits: string[];
  /** The fields that lose a value of the operator's. */
  readonly taken: string[];
}

/** The handlers that run some version of `hook`, best first. */
function matchesFor(work: EventWork, hook: Hook, earlier: HookClaim | undefined): Match[] {
  const { draft, rule, handlers, reserved } = work;
  const fresh = claimOn(rule.path, hook, true);
  const isFree = (handler: Handler): boolean => {
    const { matcher, command, args } = handler;
    const key = claimKey({ ...fresh, matcher, command, args: args && [...args] });
    // Another owner's handler would leave with them, unless it is the very entry that we claim too.
    const isTheirs = key !== claimKey(fresh) && draft.rivals.on(key).some(({ claim }) => claim.added);
    return !isTheirs && (reserved.get(handler) ?? hook) === hook;
  };
  const formerly = [...(earlier ? [earlier] : []), ...rule.formerFolders.flatMap((folder) => inFolder(hook, folder))];
  const matchesOf = (as: Command): Match[] =>
    handlers
      .running(as, earlier !== undefined && commandKey(as) === commandKey(earlier))
      .flatMap((handler) => (isFree(handler) ? [{ handler, as }] : []));
  // An earlier command may contain the new one, as when an argument is dropped, so exact matches come first.
  const matches = [hook, ...formerly.filter((old) => commandKey(old) !== commandKey(hook))].flatMap(matchesOf);
  const rank = ({ handler, as }: Match): number =>
    (commandKey(handler) === commandKey(as) ? 0 : 2) + (reserved.get(handler) === hook ? 0 : 1);
  return matches.sort((one, other) => rank(one) - rank(other));
}

/** Brings the handler of `best` up to date. `rest` are further handlers that run a version of `hook`. */
function repair(
  work: EventWork,
  hook: Hook,
  earlier: HookClaim | undefined,
  [best, ...rest]: [Match, ...Match[]],
): HookClaim {
  const { draft, rule, path, handlers, reserved } = work;
  const about = { surface: hookName(rule.path, hook), path };
  const { handler, as } = best;
  reserved.set(handler, hook);
  const moved = as === hook ? undefined : repointed(handler, as, hook, draft.intent.home);
  const { set, values, conflicts, edits, taken } = mergeFields(work, handler, hook, earlier);
  const amended = amendments(draft, handler, { ...set, ...moved }, earlier?.amended);
  const keepCopy = taken.length > 0 ? draft.copy(handler.member) : undefined;
  const changed = setFields(draft, handler, { ...set, ...moved }, path);
  const repairs = new Set(changed.map((key) => (key === "command" || key === "args" ? "stale-root" : key)));
  const current = new Set([handler, ...rest.flatMap((match) => (match.as === hook ? [match.handler] : []))]);
  const others = rest.filter((match) => !current.has(match.handler));
  const isExact = (match: Match): boolean => match.as === earlier && handlers.exactly(earlier).includes(match.handler);
  const ours = earlier?.added ? others.find(isExact)?.handler : undefined;
  const stale = new Set(others.flatMap((match) => (match.as === earlier ? [] : [match.handler])));
  if (ours) {
    removeHandler(draft, ours);
    stale.delete(ours);
    repairs.add("stale-copy");
  }
  const copy = keepCopy?.();
  if (copy)
    draft.warn(
      "reset",
      `in ${about.surface}, ${taken.join(", ")} may have been the operator's, and is reset: a copy is in ${copy}`,
    );
  if (repairs.size > 0)
    draft.note({ ...about, action: "repaired", detail: [...repairs].join(","), ...(copy && { copy }) });
  if (stale.size > 0) draft.note({ ...about, action: "unrepaired", detail: "stale-copy" });
  draft.noteEdits(about, conflicts, edits);
  // A handler that was there before us follows our upgrades, and a removal gives it back.
  const added = (moved !== undefined && as !== earlier) || (earlier?.added === true && !ours);
  return { ...claimOn(rule.path, hook, added), values, ...(!added && amended.length > 0 && { amended }) };
}

function assertHook(work: EventWork, hook: Hook): void {
  const { draft, rule, path, lineage } = work;
  const about = { surface: hookName(rule.path, hook), path };
  const { restore } = draft.intent;
  const fresh = claimOn(rule.path, hook, true);
  const earlier = (draft.earlier.get(claimKey(fresh)) as HookClaim | undefined) ?? lineage.get(lineageOf(fresh));
  const matches = matchesFor(work, hook, earlier);
  const obstacles = matches.map(({ handler }) => obstacle(handler, hook, earlier));
  const settle = (claim: HookClaim): void => {
    if (earlier) draft.earlier.delete(claimKey(earlier));
    draft.hold({ ...claim, former: formerOf(draft, earlier, claim) });
  };
  const [best, ...rest] = matches.filter((_, place) => !obstacles[place]);
  // Our own handler still follows an upgrade where the operator has only chosen when it runs.
  const narrowed = obstacles.findIndex(
    (one) => earlier?.added && (one === "narrowed" || (one === "other-matcher" && !restore)),
  );
  const found = best ?? matches[narrowed];
  // Under a matcher that was never ours, the operator is using our script for a purpose of their own.
  const hindrance =
    obstacles.find((one) => one !== "other-matcher" || earlier?.added) ?? draft.heldBack.get(claimKey(fresh));
  const noted = draft.actions.length;
  if (found) settle(repair(work, hook, earlier, [found, ...rest]));
  if (!best && hindrance !== undefined && !restore) draft.note({ ...about, action: "unrepaired", detail: hindrance });
  else if (!found) {
    draft.extend(path, [
      { ...(hook.matcher !== undefined && { matcher: hook.matcher }), hooks: [handlerOf(hook, fieldsOf(hook))] },
    ]);
    settle(fresh);
    draft.note({ ...about, action: "created", detail: "" });
  }
  if (draft.actions.length === noted) draft.note({ ...about, action: "noop", detail: "" });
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
      if (!handlers.running(claim, true).some((handler) => unamend(draft, handler, claim.amended ?? []))) continue;
      draft.note({ ...about, action: "removed", detail: "our fields in the operator's handler" });
    } else if (ours) {
      const isOurs = (key: string): boolean =>
        ["type", "command", "args"].includes(key) ||
        (claim.values ? equal(fieldOf(claim.values, key), ours.fields[key]) : claim.fields.includes(key));
      const fields = Object.keys(ours.fields).filter((key) => !isOurs(key));
      if (draft.editor.holdsComments(ours.member.value)) fields.push("comments");
      const keepCopy = fields.length > 0 ? draft.copy(ours.member) : undefined;
      removeHandler(draft, ours);
      const items = draft.presumed.has(commandKey(claim)) ? [] : [claim.command];
      if (keepCopy) draft.noteTaken({ ...about, items }, fields, keepCopy());
      else draft.note({ ...about, action: "removed", detail: claim.id, items });
    } else if (handlers.running(claim, true).length > 0) {
      draft.warn(
        "left-behind",
        `${about.surface} still runs the hook ${claim.id}, since the operator has changed it: delete it by hand`,
      );
      draft.note({ ...about, action: "kept", detail: "the operator has changed it" });
    }
  }
}
