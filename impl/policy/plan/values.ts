/** The policies `own` and `seed`: one value at one path. */
import { membersOf, Refusal, valueOf, type Member } from "../formats/tree.js";
import { claimKey, itemKey, valueKey, type ClaimOf } from "../store/ledger.js";
import {
  canonical,
  covers,
  digestOf,
  fieldOf,
  isList,
  isObject,
  pathKey,
  same,
  surfaceName,
  type Json,
  type Path,
} from "../values.js";
import type { Draft } from "./draft.js";
import { memberNamed } from "./editor.js";
import { differInWay, isWay } from "./launch.js";
import type { ValueRule } from "./rules.js";

export type ValueClaim = ClaimOf<"value">;

export const FORMER_LIMIT = 16;
const shortDigest = (value: Json): string => digestOf(value).slice(0, 16);

/** The fields of a claim that come from its rule, with the digests of the values that earlier versions had. */
export function claimFor(
  { path, policy, value, keep }: ValueRule,
  earlier: ValueClaim | undefined,
): Omit<ValueClaim, "added" | "left"> {
  const older = earlier && !same(earlier.value, value) ? [shortDigest(earlier.value)] : [];
  const former = [...new Set([...(earlier?.former ?? []), ...older])].slice(-FORMER_LIMIT);
  return {
    kind: "value",
    path: [...path],
    policy,
    value,
    keep: keep || undefined,
    former: former.length > 0 ? former : undefined,
  };
}

/** Refuses `rule` where it would fight with another owner's claim. */
export function requireUnrivalled({ rivals }: Draft, { path, policy, value }: ValueRule, fits: boolean): void {
  const key = valueKey(path);
  const rival = rivals
    .on(key)
    .find(({ claim }) => claim.kind === "value" && claim.policy !== "seed" && !same(claim.value, value));
  const advice = rival?.isKin ? ": remove that install, or restore to give both this one" : "";
  if (rival && !fits) throw new Refusal(`${rival.owner} owns it, with another value${advice}`);
  rivals.requireOutside(path, key);
  if (policy !== "seed") rivals.requireNoneInside(path, key);
}

/**
 * Whether any part of `found` is as `ours` has it, so that it is our value edited, and not a new one of theirs.
 * A `type` proves nothing, since theirs would have the same.
 */
function stemsFrom(found: Json | undefined, ours: Json): boolean {
  if (isObject(ours)) {
    const parts = Object.entries(ours).filter(([key], _, all) => key !== "type" || all.length === 1);
    return parts.some(([key, part]) => stemsFrom(fieldOf(found, key), part));
  }
  // Our command, with words of theirs around it.
  if (typeof ours === "string" && typeof found === "string") return ` ${found} `.includes(` ${ours} `);
  if (!isList(ours) || !isList(found)) return found !== undefined && same(found, ours);
  const parts = new Set(ours.map(canonical));
  return found.some((part) => parts.has(canonical(part)));
}

function overwrite(draft: Draft, rule: ValueRule, member: Member, earlier: ValueClaim | undefined): void {
  const { path, policy, value } = rule;
  const { editor, rivals } = draft;
  const surface = surfaceName(path);
  const found = valueOf(member.value);
  const ours = earlier?.added ? earlier : undefined;
  const untouched =
    ours !== undefined && (ours.left === digestOf(found) || !!ours.former?.includes(shortDigest(found)));
  // A seed of ours to which the operator has added keys is partly theirs, and the overlay keeps those.
  const shared = policy === "seed" && !untouched && ours !== undefined && covers(found, ours.value);
  // This is never put back, since it would bring back an old version of ours.
  const edited = !untouched && !shared && ours !== undefined && stemsFrom(found, ours.value);
  const isTheirs = !untouched && !shared && !edited;
  const overwritten = isTheirs ? editor.document.spell(member) : ours?.overwritten;
  const copy = edited || (shared && differInWay(found, value)) ? draft.copy(member) : undefined;

  // The new value may change the layout of what holds it, as an added one may.
  const key = path.at(-1);
  if (isTheirs) draft.open(path.slice(0, -1), typeof key === "string" ? "object" : "array");
  const isAlone = rivals.within(path).length === rivals.on(valueKey(path)).length;
  const isWhole =
    policy === "own" || (isAlone && ((untouched && overwritten === undefined) || differInWay(found, value)));
  if (!isWhole) editor.overlay(member, value, path, (inner) => rivals.requireNoneInside(inner, valueKey(path)));
  else if (isTheirs) editor.replace(member, value);
  else editor.patch(member, value, path);

  // While the operator's keys are in a seed, `left` must not match, or a removal would take them along.
  const left =
    !isWhole && (shared || edited) ? (shared ? ours.left : digestOf(value)) : digestOf(valueOf(member.value));
  draft.hold({ ...claimFor(rule, earlier), added: true, left, overwritten });
  const action = policy === "seed" && !untouched && !shared ? "reseeded" : "repaired";
  const file = copy?.();
  if (file) draft.warn("copied", `the operator's changes to ${surface} are overwritten: a copy is in ${file}`);
  draft.note({
    surface,
    path,
    action,
    detail: untouched || shared ? "updated" : "overwritten",
    ...(file && { copy: file }),
  });
}

/** Refuses to give a server of the operator's a URL beside its command, or a command beside its URL. */
function requireOneWay(draft: Draft, path: Path): void {
  const [server, ours] = [path.slice(0, -1), { [String(path.at(-1))]: true }];
  if (server.length === 0 || !isWay(path.at(-1))) return;
  const node = draft.editor.peek(server)?.value;
  const isWanted = (key = ""): boolean =>
    draft.intent.rules.some((rule) => pathKey(rule.path) === pathKey([...server, key]));
  const theirs = (node ? membersOf(node) : []).filter(({ key }) => isWay(key) && !isWanted(key));
  if (theirs.some(({ key = "" }) => differInWay({ [key]: true }, ours)))
    throw new Refusal("the server would have both a command and a URL");
}

export function assertValue(draft: Draft, rule: ValueRule): void {
  const { path, policy, value } = rule;
  const about = { surface: surfaceName(path), path };
  const earlier = draft.earlier.get(valueKey(path)) as ValueClaim | undefined;
  const member = draft.editor.find(path);
  const found = member && valueOf(member.value);
  const fits = found !== undefined && (policy === "own" ? same(found, value) : covers(found, value));
  const outdated = earlier?.added === true && covers(found, earlier.value);

  if (member && !fits && policy === "seed" && !outdated && !draft.intent.restore) {
    // The earlier claim stays, in case the operator goes back to our value.
    if (earlier) draft.hold({ ...earlier, policy, keep: rule.keep || undefined });
    return draft.note({ ...about, action: "adopted-skip", detail: "the operator has another value" });
  }
  requireUnrivalled(draft, rule, fits);
  if (member === undefined) {
    requireOneWay(draft, path);
    draft.create(path, value);
    draft.hold({ ...claimFor(rule, earlier), added: true, left: digestOf(value) });
    draft.note({ ...about, action: "created", detail: "" });
  } else if (fits) {
    // The operator may have made our upgrade by hand.
    const left = earlier && !same(found, value) ? earlier.left : digestOf(value);
    draft.hold({ added: false, ...earlier, ...claimFor(rule, earlier), left });
    draft.note({ ...about, action: "noop", detail: "" });
  } else overwrite(draft, rule, member, earlier);
}

/** Takes the parts of `ours` out of `member`, and hands those that other owners claim over to them. */
function subtract(draft: Draft, member: Member, ours: Json, path: Path): void {
  const { editor, rivals } = draft;
  const node = member.value;
  if (rivals.within(path).length === 0) return same(valueOf(node), ours) ? editor.remove(member) : undefined;
  const heirs = rivals.at(path).map(({ claim }) => claim);
  for (const heir of heirs) {
    if (heir.kind === "hook" && JSON.stringify(ours).includes(JSON.stringify(heir.command))) heir.added = true;
    if (heir.kind !== "value") continue;
    if (heir.overwritten === undefined) heir.added ||= same(valueOf(node), ours);
    else if (same(valueOf(editor.document.recall(heir.overwritten)), ours)) heir.overwritten = undefined;
  }
  if (heirs.some(({ kind }) => kind === "value")) return;
  if (isObject(ours) && node.kind === "object") {
    for (const [key, part] of Object.entries(ours)) {
      const inner = memberNamed(node, key, path);
      if (inner) subtract(draft, inner, part, [...path, key]);
    }
  } else if (isList(ours) && node.kind === "array") {
    const isNeeded = (part: Json): boolean =>
      heirs.some((heir) => heir.kind === "hook" && JSON.stringify(part).includes(JSON.stringify(heir.command))) ||
      rivals.on(itemKey(path, part)).filter(({ claim }) => (claim.added = true)).length > 0;
    for (const part of ours.filter((one) => !isNeeded(one))) {
      const element = membersOf(node).find(({ value }) => same(valueOf(value), part));
      if (element && rivals.within(path).length === heirs.length) editor.remove(element);
    }
  } else return;
  draft.scaffolds.set(pathKey(path), { path: [...path], initial: [] });
}

/** Removes our value, or puts back the one that it overwrote. Returns the action's detail. */
export function withdraw(draft: Draft, member: Member, { path, overwritten, former }: ValueClaim): string {
  const { editor } = draft;
  const isFormer =
    overwritten !== undefined && former?.includes(shortDigest(valueOf(editor.document.recall(overwritten))));
  if (overwritten === undefined || (isFormer && draft.intent.claim)) {
    editor.remove(member);
    return "";
  }
  editor.recall(member, overwritten);
  if (isFormer) {
    const advice = "If an older installer wrote it, delete it, or remove with that version's policy and --claim";
    draft.warn(
      "left-behind",
      `${surfaceName(path)} is again as it was before the first assert, which is as an earlier policy had it. ${advice}`,
    );
  }
  return "the earlier value is back";
}

export function retireValue(draft: Draft, claim: ValueClaim): void {
  const { path, left, overwritten } = claim;
  const member = draft.editor.find(path);
  if (member === undefined) return;
  const about = { surface: surfaceName(path), path };
  const isShared = draft.rivals.within(path).some((rival) => claimKey(rival.claim) !== claimKey(claim));
  if (isShared && overwritten === undefined) {
    subtract(draft, member, claim.value, path);
    return draft.note({ ...about, action: "removed", detail: "but for what another owner claims in it" });
  }
  if (!isShared && digestOf(valueOf(member.value)) === left) {
    return draft.note({ ...about, action: "removed", detail: withdraw(draft, member, claim) });
  }
  // The ledger is about to forget the value that we overwrote.
  const copy = overwritten && draft.copy({ key: undefined, value: draft.editor.document.recall(overwritten) })();
  if (copy)
    draft.warn("copied", `the value that ${about.surface} had before us cannot be put back: a copy is in ${copy}`);
  const detail = isShared ? "another owner claims an entry" : "the operator has changed it";
  draft.note({ ...about, action: "kept", detail, ...(copy && { copy }) });
}
