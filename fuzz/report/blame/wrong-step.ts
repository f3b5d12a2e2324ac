/** Where a run went wrong that no sync, lock or handling of a fault would have saved. Nothing here is advice. */
import { changes, changesData, looks } from "../acts.js";
import { cures, EXPERIMENT_LIMIT, type Inquiry } from "./experiment.js";
import { affects, hasAnswered, type TracedOperation, type Step, type Timeline } from "./timeline.js";
import { answering, doing, naming, type Diagnosis } from "./words.js";

/**
 * What showed the violation: the last answer, the last step, a descriptor that was left open, the files at the end, or a
 * judge of the whole run, which has found either the state wrong or else only some answer.
 */
export type Indication = "answer" | "step" | "leak" | "files" | "state" | "some answer";

/** It destroys a file that its operation has neither made, nor read before it wrote anything. */
export function destroysUnread({ destroys, paths, operation, at }: Step): boolean {
  const written = operation.steps.findLast((one) => one.at < at && changesData(one))?.at ?? at;
  const knows = (one: Step): boolean =>
    (one.action === "read" ? one.at < written : one.at < at && changes(one)) && one.paths.includes(paths.at(-1) ?? "");
  return destroys === true && !operation.steps.some(knows);
}

/**
 * The change before which the operation could still be killed with no harm done, and after which it could not. With
 * `observed`, the closing commands say what is harm, and otherwise the rest of the run does.
 */
export function* pointOfNoReturn({ steps }: TracedOperation, observed: boolean): Inquiry<Step | undefined> {
  const last = steps.at(-1);
  // Nothing can come between an operation's last step and its answer.
  if (last === undefined || (!changes(last) && (yield* cures({ stop: last.number, observed })))) return undefined;
  for (const step of steps.filter(changes).slice(-EXPERIMENT_LIMIT).reverse()) {
    const outcome = yield { stop: step.number, observed };
    if (outcome === undefined) return undefined;
    if (!outcome.cured) continue;
    // Nobody may miss a file at once, but it is lost when it goes unread.
    const before = steps.findLast((one) => one.at < step.at && changes(one));
    return before && !step.destroys && destroysUnread(before) ? before : step;
  }
  return undefined;
}

const isOurs = ({ stack }: Step): boolean => !stack?.length || stack.some(({ isOwn }) => isOwn);

/** Steps of the code under test come before those with which a suite looks at the files. */
function lastOf(steps: readonly Step[], fits: (step: Step) => boolean): Step | undefined {
  return steps.findLast((step) => fits(step) && isOurs(step)) ?? steps.findLast(fits);
}

/** The look that an operation's answer rests on, as far as can be told: at what another has changed, or else its last. */
function decidingLook(steps: readonly Step[], earlier: readonly Step[]): Step | undefined {
  const tells = (step: Step): boolean => looks(step) && (step.action !== "open" || step.refused !== undefined);
  const reads = (step: Step): boolean => step.action === "read" || step.action === "list";
  const isNews = (step: Step): boolean => earlier.some((change) => affects(change, step));
  return (
    lastOf(steps, (step) => reads(step) && isNews(step)) ??
    lastOf(steps, (step) => tells(step) && isNews(step)) ??
    lastOf(steps, reads) ??
    lastOf(steps, tells)
  );
}

/** The change that makes an operation's work visible, rather than one that prepares it or cleans up. */
function commitOf({ steps }: TracedOperation): Step | undefined {
  const isCleared = (step: Step): boolean =>
    steps.some(
      (one) => one.at > step.at && changes(one) && one.action === "remove" && one.paths[0] === step.paths.at(-1),
    );
  const lasts = (step: Step): boolean =>
    changes(step) && !isCleared(step) && (step.paths.length === 2 || changesData(step));
  return (
    lastOf(steps, (step) => lasts(step) && step.paths.length === 2) ??
    lastOf(steps, lasts) ??
    lastOf(steps, (step) => step.action === "run")
  );
}

function pastReturn(step: Step, { steps }: Timeline): Diagnosis {
  const earlier = steps.filter(({ at, operation }) => at < step.at && operation !== step.operation);
  const look = decidingLook(
    step.operation.steps.filter(({ at }) => at < step.at),
    earlier,
  );
  const loss = step.destroys ? ", which destroys what was there" : "";
  const story = `${doing(step)}${loss}. Until then the operation could have stopped with no harm done`;
  return look
    ? { step, story: `${story}, and it last ${doing(look)} in step ${look.number}`, related: [look] }
    : { step, story };
}

/** An operation has failed, and no fault was injected. */
function refusal(operation: TracedOperation, { steps }: Timeline): Diagnosis | null {
  const refused = operation.steps.filter((step) => step.refused);
  // Most absences are expected.
  const step = refused.findLast((one) => one.refused !== "ENOENT") ?? refused.at(-1);
  if (step === undefined) return null;
  const cause = steps.findLast((one) => one.at < step.at && one.operation !== operation && affects(one, step));
  const story = `${doing(step)}${cause ? ` after ${naming(cause)}` : ""}, and its operation ${answering(operation)}`;
  const goesOn = operation.steps.some((one) => one.at > step.at && changes(one) && one.action !== "remove");
  return { step, story, related: cause ? [cause] : [], isUnsure: goesOn };
}

/** The last change of another operation that `operation` could have met, or the lock with which one kept it out. */
function* causeOf(
  operation: TracedOperation,
  { steps }: Timeline,
): Inquiry<{ step: Step; isProven: boolean } | undefined> {
  const others = steps.filter((one) => one.operation !== operation && !one.isForeign);
  const wait = operation.steps.findLast(({ action, refused }) => action === "lock" && refused);
  const lock = others.findLast(
    ({ action, paths, refused }) => action === "lock" && !refused && paths[0] === wait?.paths[0],
  );
  const writers = [
    ...new Set(
      others
        .filter(changes)
        .reverse()
        .map((one) => one.operation),
    ),
  ];
  for (const writer of writers) {
    const step =
      (yield* pointOfNoReturn(writer, false)) ??
      (writer === writers[0] ? yield* pointOfNoReturn(writer, true) : undefined);
    if (step) return { step, isProven: writer === writers[0] };
  }
  const step = lock ?? (writers[0] && (commitOf(writers[0]) ?? writers[0].steps.findLast(changes)));
  return step && { step, isProven: false };
}

/** The last step that an operation's answer rests on. `others` may have misled it. */
function basisOf(operation: TracedOperation, others: readonly Step[]): Diagnosis | null {
  const look = decidingLook(
    operation.steps,
    others.filter((one) => one.operation !== operation),
  );
  const commit = commitOf(operation);
  const latest = commit && look && look.at > commit.at ? look : commit;
  const step = latest ?? operation.steps.findLast(destroysUnread) ?? look;
  if (step === undefined) return null;
  const related = look && look.at < step.at ? [look] : [];
  const after = related.map((one) => `, after its ${naming(one)}`).join();
  return { step, story: `${doing(step)}${after}, and its operation ${answering(operation)}`, related };
}

function* wrongAnswer(timeline: Timeline, operation: TracedOperation): Inquiry<Diagnosis | null> {
  const own = operation.isForeign ? undefined : yield* pointOfNoReturn(operation, true);
  if (own) return pastReturn(own, timeline);
  if (operation.last?.ends === "failed" && !operation.isForeign) return refusal(operation, timeline);
  const { step: cause, isProven = false } = (yield* causeOf(operation, timeline)) ?? {};
  // No later code can bring back what was removed. What was replaced may have been replaced rightly.
  if (cause && isProven && (operation.isForeign || (cause.destroys && cause.paths.length === 1)))
    return pastReturn(cause, timeline);

  const basis = basisOf(operation, (cause?.operation ?? timeline).steps);
  if (cause === undefined) return basis;
  if (basis === null) return { ...pastReturn(cause, timeline), isUnsure: true };
  const story = `${basis.story}. Either that operation is wrong, or it was misled by ${naming(cause)}`;
  return { ...basis, story, related: [cause, ...(basis.related ?? [])], isUnsure: true };
}

/** The state is right, so the operation is to blame without whose answer the run passes. */
function* someAnswer(timeline: Timeline): Inquiry<Diagnosis | null> {
  const endingIn = (ends: string): TracedOperation[] =>
    timeline.operations.filter((one) => one.last?.ends === ends && !one.isForeign).reverse();
  for (const operation of [...endingIn("failed"), ...endingIn("well")]) {
    const last = operation.steps.at(-1);
    if (last === undefined || operation.actor === "Z" || !(yield* cures({ stop: last.number }))) continue;
    return operation.last?.ends === "failed" ? refusal(operation, timeline) : basisOf(operation, timeline.steps);
  }
  return null;
}

export function* wrongStep(timeline: Timeline, indication: Indication): Inquiry<Diagnosis | null> {
  const { steps, operations, rows } = timeline;
  const last = steps.at(-1);
  if (indication === "some answer") return yield* someAnswer(timeline);
  if (indication === "step" && last && changes(last))
    return { step: last, story: `${doing(last)}, which leaves the files wrong` };
  const leak = indication === "leak" ? steps.findLast(({ leaks }) => leaks) : undefined;
  if (leak) return { step: leak, story: `${doing(leak)}, and nothing closes it` };
  const spoiler = steps.find(({ spoils }) => spoils);
  if (spoiler) {
    const story = `${doing(spoiler)}, which ${spoiler.destroys ? "destroys what was there and " : ""}leaves the files wrong`;
    // What was only added, somebody else may have been meant to clear away or complete.
    const onlyAdds = ["append", "create", "claim"].includes(spoiler.action);
    return { step: spoiler, story, isUnsure: !spoiler.destroys && (onlyAdds || !hasAnswered(spoiler.operation)) };
  }
  const answered =
    operations.find(({ end }) => end === rows.length - 1) ?? operations.findLast(({ last }) => last?.ends === "failed");
  if (indication === "answer" && answered) return yield* wrongAnswer(timeline, answered);
  for (const operation of operations.filter(({ actor, isForeign }) => actor !== "Z" && !isForeign).reverse()) {
    const step = yield* pointOfNoReturn(operation, false);
    if (step) return pastReturn(step, timeline);
  }
  return null;
}
