/** The policies `own` and `seed`: one value at one path. */
import { Refusal, memberNamed, type Draft } from "./draft.js";
import { valueKey, type ClaimOf } from "./ledger.js";
import type { ValueRule } from "./rules.js";
import { parse, type Member, type Style } from "./syntax.js";
import { append, holdsComments, print, replace, valueOf } from "./tree.js";
import { covers, digestOf, isObject, same, surfaceName, type Json, type Path } from "./values.js";

/** The edits that set what `value` names, and leave the other keys of its objects. */
function overlay(member: Member, value: Json, path: Path, style: Style): (() => void)[] {
  const node = member.value;
  if (covers(valueOf(node), value)) return [];
  if (node.kind !== "object" || !isObject(value)) return [() => replace(member, value, style)];
  return Object.entries(value).flatMap(([key, part]) => {
    const inner = memberNamed(node, key, path);
    return inner ? overlay(inner, part, [...path, key], style) : [() => void append(member, key, part, style)];
  });
}

export function assertValue(draft: Draft, { path, policy, value }: ValueRule): void {
  const surface = surfaceName(path);
  const earlier = draft.earlier.get(valueKey(path)) as ClaimOf<"value"> | undefined;
  const claim = { kind: "value", path: [...path] as (string | number)[], policy, value } as const;
  const member = draft.find(path);
  const found = member && valueOf(member.value);
  const fits = found !== undefined && (policy === "own" ? same(found, value) : covers(found, value));
  const untouched = found !== undefined && earlier?.added === true && earlier.left === digestOf(found);
  const outdated = earlier?.added === true && covers(found, earlier.value);

  if (member && !fits && policy === "seed" && !outdated && !draft.manner.restore) {
    // The earlier claim stays, in case the operator goes back to our value.
    if (earlier) draft.hold({ ...earlier, policy });
    return draft.note({ surface, path, action: "adopted-skip", detail: "the operator has another value" });
  }
  const rival = draft
    .othersOn(valueKey(path))
    .find(({ claim: theirs }) => theirs.kind === "value" && theirs.policy === "own" && !same(theirs.value, value));
  if (rival && !fits) throw new Refusal(`${rival.owner} owns it, with another value`);

  if (member === undefined) {
    draft.create(path, value);
    draft.hold({ ...claim, added: true, left: digestOf(value) });
    return draft.note({ surface, path, action: "created", detail: "" });
  }
  if (fits) {
    draft.hold({ added: false, left: digestOf(value), ...earlier, ...claim });
    return draft.note({ surface, path, action: "noop", detail: "" });
  }
  const text = print(member.value, draft.style);
  const whole = policy === "own" || (untouched && earlier.overwritten === undefined && !holdsComments(member.value));
  if (whole) replace(member, value, draft.style);
  else for (const edit of overlay(member, value, path, draft.style)) edit();

  // A seed of ours to which the operator has added keys is partly theirs, so `left` must go on not matching.
  const shared = policy === "seed" && outdated && !untouched;
  const overwritten = untouched || shared ? earlier.overwritten : text;
  draft.hold({ ...claim, added: true, left: shared ? earlier.left : digestOf(valueOf(member.value)), overwritten });
  const action = policy === "seed" && !outdated ? "reseeded" : "repaired";
  draft.note({ surface, path, action, detail: untouched || shared ? "updated" : "overwritten" });
}

export function retireValue(draft: Draft, claim: ClaimOf<"value">): void {
  const { path, left, overwritten } = claim;
  const member = draft.find(path);
  if (member === undefined) return;
  const step = { surface: surfaceName(path), path };
  if (digestOf(valueOf(member.value)) !== left) {
    return draft.note({ ...step, action: "kept", detail: "the operator has changed it" });
  }
  if (overwritten === undefined) draft.delete(path);
  else member.value = parse(`the recorded value of ${step.surface}`, overwritten).root.value;
  draft.note({ ...step, action: "removed", detail: overwritten === undefined ? "" : "the earlier value is back" });
}
